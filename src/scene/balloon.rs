//! Measured directivity: a table of decibels, with a row for each direction and a column for each band.

use std::path::Path;

use csv_core::{ReadFieldResult, ReaderBuilder};
use glam::Vec3;

use super::error::{Fault, SceneError, invalid};
use super::input;
use super::limits::MAX_DIRECTIVITY_BYTES;
use crate::emission::{Directivity, LEVELS, SAMPLE_AXES};
use crate::units::{BAND_CENTRES, BANDS};

/// Degrees from each axis within which there must be a measurement.
const COVERAGE: f32 = 15.0;
/// The ratio within which a column's frequency is an octave's. It takes exact centres, and no neighbouring third.
const SAME_BAND: f32 = 1.06;
/// Columns past this many are ignored.
const MOST_COLUMNS: usize = 4096;
const SIDES: [&str; 6] = ["front", "back", "left", "right", "top", "bottom"];

/// The columns of the azimuth, the elevation and each band.
type Columns = [usize; 2 + BANDS];

/// Reads a CSV file, as `docs/sources.md` describes it, and keeps its six samples relative to the front.
pub fn load_directivity(path: impl AsRef<Path>) -> Result<Directivity, SceneError> {
    let path = path.as_ref();
    let in_file = |fault: Fault| fault.in_file(path);
    let text = String::from_utf8(input::read(path, MAX_DIRECTIVITY_BYTES).map_err(in_file)?);
    let text = text.map_err(|error| in_file(invalid!("it must be saved as UTF-8 ({error})")))?;

    // The header is the first row that names both angles, whichever sign divides its cells.
    let headed = [b',', b';', b'\t'].into_iter().find_map(|delimiter| {
        let mut rows = rows(&text, delimiter);
        let header = rows.find(|(_, row)| angles(row).is_some())?;
        Some((header, rows, delimiter))
    });
    let ((line, header), rows, delimiter) =
        headed.ok_or_else(|| in_file(invalid!("no row names the columns `azimuth` and `elevation`")))?;
    let columns = columns(&header).map_err(|fault| fault.on_line(path, line))?;

    let mut nearest = [(COVERAGE.to_radians().cos() - 1e-4, None); SAMPLE_AXES.len()];
    for (line, row) in rows.filter(|(_, row)| row.iter().any(|cell| !cell.is_empty()) && *row != header) {
        let (direction, levels) =
            measurement(&row, &header, &columns, delimiter != b',').map_err(|fault| fault.on_line(path, line))?;
        for (nearest, axis) in nearest.iter_mut().zip(SAMPLE_AXES) {
            if direction.dot(axis) > nearest.0 {
                *nearest = (direction.dot(axis), Some(levels));
            }
        }
    }
    let mut samples = [[0.0; BANDS]; SAMPLE_AXES.len()];
    for ((sample, (_, levels)), side) in samples.iter_mut().zip(nearest).zip(SIDES) {
        let missing = || in_file(invalid!("it has no row within {COVERAGE}° of the {side}; angles must be in degrees"));
        *sample = levels.ok_or_else(missing)?;
    }
    let relative = |level: f32, band: usize| (level - samples[0][band]).clamp(*LEVELS.start(), *LEVELS.end());
    Ok(Directivity::Samples(samples.map(|levels| std::array::from_fn(|band| relative(levels[band], band)))))
}

/// Each row's line and trimmed cells.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = (usize, Vec<String>)> {
    let (mut reader, mut rest) = (ReaderBuilder::new().delimiter(delimiter).build(), text.as_bytes());
    let mut buffer = vec![0; text.len() + 1];
    std::iter::from_fn(move || {
        let blanks = rest.iter().take_while(|byte| b"\r\n".contains(byte)).filter(|&&byte| byte == b'\n').count();
        let (line, mut cells, mut length) = (reader.line() as usize + blanks, Vec::new(), 0);
        loop {
            let (result, read, written) = reader.read_field(rest, &mut buffer[length..]);
            (rest, length) = (&rest[read..], length + written);
            match result {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::End | ReadFieldResult::OutputFull => return None,
                ReadFieldResult::Field { record_end } => {
                    let cell = String::from_utf8_lossy(&buffer[..std::mem::take(&mut length)]);
                    cells.extend((cells.len() < MOST_COLUMNS).then(|| cell.trim().to_owned()));
                    if record_end {
                        return Some((line, cells));
                    }
                }
            }
        }
    })
}

fn angles(row: &[String]) -> Option<[usize; 2]> {
    let column = |name: &str| row.iter().position(|cell| cell.to_lowercase().contains(name));
    // With the wrong delimiter, one cell names both.
    Some([column("azimuth")?, column("elevation")?]).filter(|[azimuth, elevation]| azimuth != elevation)
}

/// The frequency in a heading such as `1000`, `1,000`, `1k` or `1 kHz`.
fn hertz(heading: &str) -> Option<f32> {
    let heading = heading.to_lowercase();
    let number = heading.strip_suffix("hz").unwrap_or(&heading).trim();
    let (number, unit) = number.strip_suffix('k').map_or((number, 1.0), |number| (number, 1e3));
    // No band is as low as a few hertz, so a sign before three digits groups thousands.
    let grouped = number.split_once([',', '.', ' ', '\u{a0}', '\u{202f}']);
    let grouped = grouped.filter(|(thousands, rest)| unit == 1.0 && thousands.len() <= 2 && rest.len() == 3);
    let number = grouped.map_or_else(|| number.trim().to_owned(), |(thousands, rest)| [thousands, rest].concat());
    Some(number.parse::<f32>().ok()? * unit)
}

fn columns(header: &[String]) -> Result<Columns, Fault> {
    let mut columns = Columns::default();
    columns[..2].copy_from_slice(&angles(header).unwrap_or_default());
    for (column, centre) in columns[2..].iter_mut().zip(BAND_CENTRES) {
        let is_band = |heading: &str| hertz(heading).is_some_and(|f| f < centre * SAME_BAND && f * SAME_BAND > centre);
        let mut found = header.iter().enumerate().filter(|(_, heading)| is_band(heading));
        *column = match (found.next(), found.next()) {
            (Some((column, _)), None) => column,
            (None, _) => {
                return Err(invalid!("no column is headed {centre}; each octave from 125 to 8000 Hz needs one"));
            }
            _ => return Err(invalid!("two columns are for {centre} Hz")),
        };
    }
    Ok(columns)
}

/// A row's direction in the source's axes, and its levels.
fn measurement(
    row: &[String],
    header: &[String],
    columns: &Columns,
    decimal_commas: bool,
) -> Result<(Vec3, [f32; BANDS]), Fault> {
    if row.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
        return Err(invalid!(
            "it has {} cells and the header has {}; is a comma a decimal sign?",
            row.len(),
            header.len()
        ));
    }
    let mut numbers = [0.0; 2 + BANDS];
    for (number, &column) in numbers.iter_mut().zip(columns) {
        let cell = row.get(column).map_or("", String::as_str);
        let plain = cell.replace('−', "-").replace(',', if decimal_commas { "." } else { "," });
        let parsed = plain.parse().ok().filter(|number: &f32| number.abs() <= 1e3);
        *number = parsed
            .ok_or_else(|| invalid!("`{}` is {cell:?}, but must be a number from -1000 to 1000", header[column]))?;
    }
    let [azimuth, elevation, levels @ ..] = numbers;
    if elevation.abs() > 90.0 {
        return Err(invalid!("the elevation is {elevation}, but must be from -90 (down) to 90 (up)"));
    }
    let ((left, ahead), (up, level)) = (azimuth.to_radians().sin_cos(), elevation.to_radians().sin_cos());
    Ok((Vec3::new(-left * level, up, -ahead * level), levels))
}
