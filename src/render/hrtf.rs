//! Measured ears: the built-in set, and SOFA files.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use glam::Vec3;

use super::convolver::Filter;
use super::magls::{Measurement, design};
use crate::units::SAMPLE_RATE;

/// The left ear of MIT's KEMAR. `assets/NOTICE.md` has the credit, and `tools/extract_hrirs.py` the format.
const KEMAR: &[u8] = include_bytes!("../../assets/kemar.bin");
const KEMAR_FRAMES: usize = 160;
/// The largest SOFA file that is read, in bytes.
const MAX_FILE: u64 = 512 << 20;
/// Each of the four level directions must have a measurement within the angle that has this cosine (30°).
const COVERAGE: f32 = 0.866;

/// A SOFA file that can't be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct HrtfError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: String,
}

/// A head-related transfer function, made into a diffuse-field-equalised decoder. Clones share their filters.
#[derive(Clone)]
pub struct Hrtf {
    pub(super) ears: [Arc<[Filter]>; 2],
}

impl fmt::Debug for Hrtf {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Hrtf")
    }
}

impl Hrtf {
    /// The KEMAR dummy head, as Bill Gardner and Keith Martin measured it at the MIT Media Laboratory.
    pub fn kemar() -> Self {
        static BUILT: LazyLock<Hrtf> = LazyLock::new(|| Hrtf::new(&kemar()));
        BUILT.clone()
    }

    /// From a SOFA file of free-field impulse responses (`SimpleFreeFieldHRIR`), at any rate.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, HrtfError> {
        let path = path.as_ref();
        read_sofa(path).map(|measured| Self::new(&measured)).map_err(|cause| HrtfError { path: path.into(), cause })
    }

    fn new(measured: &[Measurement]) -> Self {
        Self { ears: design(measured).map(|responses| responses.iter().map(|taps| Filter::new(taps)).collect()) }
    }
}

pub(super) fn kemar() -> Vec<Measurement> {
    let numbers: Vec<f32> = KEMAR.as_chunks().0.iter().map(|&bytes| f32::from(i16::from_le_bytes(bytes))).collect();
    let records: Vec<_> =
        numbers.chunks(3 + KEMAR_FRAMES).map(|r| (Vec3::from_slice(r).normalize(), &r[3..])).collect();
    let with_mirror = |&(direction, left): &(Vec3, &[f32])| {
        let mirror = direction.with_x(-direction.x);
        let right = records.iter().find(|(other, _)| other.abs_diff_eq(mirror, 1e-3)).map_or(left, |record| record.1);
        Measurement { direction, responses: [left.to_vec(), right.to_vec()], delays: [0.0; 2] }
    };
    records.iter().map(with_mirror).collect()
}

fn read_sofa(path: &Path) -> Result<Vec<Measurement>, String> {
    let path = &crate::files::locate(path);
    let metadata = path.metadata().map_err(|error| error.to_string())?;
    if !metadata.is_file() || metadata.len() > MAX_FILE {
        return Err(format!("not a file of at most {} MB", MAX_FILE >> 20));
    }
    let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
    // The library indexes by what the file says, so a damaged one can make it panic.
    let open = || sofar::reader::OpenOptions::new().sample_rate(SAMPLE_RATE as f32).open_data(&bytes);
    let sofa = std::panic::catch_unwind(open)
        .map_err(|_| "the SOFA file is damaged")?
        .map_err(|_| "not a SOFA file of head-related impulse responses, or a damaged one")?;
    let set = sofa.hrtf();
    let (count, frames) = (set.m() as usize, set.n() as usize);
    let (samples, places, delays) = (&set.data_ir.values, &set.source_position.values, &set.data_delay.values);
    if set.r() != 2 || frames == 0 || samples.len() != count * 2 * frames || places.len() != count * 3 {
        return Err("it must have a SourcePosition, and a Data.IR for two ears, for each measurement".into());
    } else if ![0, 2, 2 * count].contains(&delays.len()) {
        return Err("Data.Delay must have one pair of delays, or a pair for each measurement".into());
    } else if !samples.iter().chain(places).chain(delays).all(|number| number.is_finite()) {
        return Err("it holds numbers that aren't finite".into());
    } else if samples.iter().all(|&sample| sample == 0.0) {
        return Err("Data.IR is silent".into());
    }

    // The first receiver is the left ear by convention. ReceiverPosition isn't used: files often have its sign wrong.
    let measurement = |(index, (place, ears)): (usize, (&[f32], &[f32]))| Measurement {
        // SOFA's axes are +X ahead, +Y left and +Z up.
        direction: Vec3::new(-place[1], place[2], -place[0]).normalize_or_zero(),
        responses: [ears[..frames].to_vec(), ears[frames..].to_vec()],
        delays: [0, 1].map(|ear| delays.get((2 * index + ear) % delays.len().max(1)).copied().unwrap_or(0.0)),
    };
    let measured: Vec<_> = places.chunks(3).zip(samples.chunks(2 * frames)).enumerate().map(measurement).collect();
    for (toward, name) in [(Vec3::NEG_Z, "front"), (Vec3::Z, "back"), (Vec3::NEG_X, "left"), (Vec3::X, "right")] {
        if !measured.iter().any(|measurement| measurement.direction.dot(toward) > COVERAGE) {
            return Err(format!("it has no measurement within 30° of the {name}"));
        }
    }
    Ok(measured)
}
