//! The report as a page of text.

use std::fmt::{self, Display, Formatter};

use super::Report;

/// Rows of a table that are shown, unless the alternate form (`{:#}`) asks for all.
const SHOWN: usize = 25;
/// The bands that a room's decay is shown in: 125 Hz, 1 kHz and 4 kHz.
const SHOWN_BANDS: [usize; 3] = [0, 3, 5];

fn place([x, y, z]: [f64; 3]) -> String {
    format!("{x:.1}, {y:.1}, {z:.1}")
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A user's name for something, with nothing in it that a terminal would obey.
fn plain(name: &str) -> String {
    name.replace(char::is_control, "\u{fffd}")
}

/// A heading that starts with `>` sets its column to the right.
fn table<const N: usize>(
    f: &mut Formatter,
    title: &str,
    headings: [&str; N],
    mut rows: Vec<[String; N]>,
) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    let hidden = if f.alternate() { 0 } else { rows.len().saturating_sub(SHOWN) };
    rows.truncate(rows.len() - hidden);
    rows.insert(0, headings.map(|heading| heading.trim_start_matches('>').into()));
    let widths: [usize; N] = std::array::from_fn(|i| rows.iter().map(|row| row[i].chars().count()).max().unwrap_or(0));
    writeln!(f, "\n{title}")?;
    for row in rows {
        let entries =
            row.iter().zip(widths).zip(headings).map(|((entry, width), heading)| match heading.starts_with('>') {
                true => format!("  {:>width$}", plain(entry)),
                false => format!("  {:width$}", plain(entry)),
            });
        writeln!(f, "{}", entries.collect::<String>().trim_end())?;
    }
    if hidden > 0 { writeln!(f, "  and {hidden} more (--all shows them)") } else { Ok(()) }
}

impl Report {
    fn cell_label(&self, id: u32) -> String {
        match &self.cells[id as usize] {
            super::CellRow { name: Some(name), .. } => format!("{id} {name}"),
            cell if cell.outdoors => "outside".into(),
            cell if cell.hollow => "a solid".into(),
            _ => id.to_string(),
        }
    }

    fn pair_label(&self, [a, b]: [u32; 2]) -> String {
        format!("{} to {}", self.cell_label(a), self.cell_label(b))
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut rooms: Vec<_> =
            (0..).zip(&self.cells).filter(|(_, cell)| !(cell.outdoors || cell.hollow) || cell.name.is_some()).collect();
        let mut portals: Vec<_> = self.portals.iter().enumerate().filter(|(_, portal)| portal.narrows).collect();
        let [x, y, z] = [0, 1, 2].map(|axis| self.bounds.max[axis] - self.bounds.min[axis]);
        writeln!(
            f,
            "{}, {x:.1} x {y:.1} x {z:.1} m, from {}",
            count(self.triangles, "triangle"),
            place(self.bounds.min)
        )?;
        let solids = self.cells.iter().filter(|cell| cell.hollow).count();
        let (tiles, seams) = (self.cells.len() - rooms.len() - solids, self.portals.len() - portals.len());
        portals.retain(|(_, portal)| portal.cells.iter().any(|&cell| !self.cells[cell as usize].hollow));
        write!(f, "{}, {}; ", count(rooms.len(), "room"), count(portals.len(), "portal"))?;
        write!(f, "{} of open air, {}; ", count(tiles, "tile"), count(seams, "seam"))?;
        write!(f, "{}; ", count(solids, "hollow solid"))?;
        writeln!(f, "{}, {}", count(self.leaks.len(), "leak"), count(self.blocks.len(), "block"))?;
        self.hints.iter().try_for_each(|hint| writeln!(f, "Hint: {}", plain(hint)))?;

        // Sealed spaces last: many are the insides of thick solids.
        rooms.sort_by_key(|(_, cell)| (cell.name.is_none(), cell.portals.is_empty(), -cell.volume as i64));
        let rows = rooms.iter().map(|&(id, cell)| {
            let [low, middle, high] =
                SHOWN_BANDS.map(|band| cell.decay.map_or("-".into(), |t| format!("{:.2}", t[band])));
            let ways = if cell.portals.is_empty() { "sealed".into() } else { cell.portals.len().to_string() };
            [self.cell_label(id), place(cell.centre), format!("{:.0}", cell.volume), low, middle, high, ways]
        });
        let headings = ["room", "centre", ">m³", ">125 Hz", ">1 kHz", ">4 kHz", ">portals"];
        table(f, "Rooms, with decay times in seconds", headings, rows.collect())?;

        portals.sort_by_key(|(_, portal)| (portal.name.is_none(), portal.cells[0].min(portal.cells[1])));
        let rows = portals.iter().map(|&(id, portal)| {
            let label = format!("{id} {}", portal.name.as_deref().unwrap_or_default());
            [label, self.pair_label(portal.cells), place(portal.centre), format!("{:.2}", portal.area)]
        });
        table(f, "Portals", ["portal", "joins", "centre", ">m²"], rows.collect())?;

        let leaks = self.leaks.iter();
        let rows =
            leaks.map(|leak| [self.pair_label(leak.cells), place(leak.place), format!("{:.0}", leak.area * 1e4)]);
        table(f, "Leaks: ways out of a room that are no portal", ["from", "at", ">about cm²"], rows.collect())?;

        let rows = (self.blocks.iter()).map(|block| {
            [block.name.clone(), place(block.place), format!("{:.0}%", block.open * 100.0), block.problem.into()]
        });
        table(f, "Blocks: placed portals that don't work", ["portal", "at", ">open", "problem"], rows.collect())?;

        let rows = self.materials.iter().map(|material| {
            let [low, middle, high] = SHOWN_BANDS.map(|band| format!("{:.2}", material.absorption[band]));
            [material.name.clone(), format!("{:.0}", material.area), low, middle, high]
        });
        table(f, "Materials, with absorption", ["material", ">m²", ">125 Hz", ">1 kHz", ">4 kHz"], rows.collect())?;

        let rows = self.names.iter().map(|row| {
            let name = if row.name.is_empty() { "(no name)".into() } else { row.name.clone() };
            [name, format!("{:.0}", row.area), row.material.clone().unwrap_or("(left out)".into()), row.reason.clone()]
        });
        table(f, "Material names in the meshes", ["name", ">m²", "became", "by"], rows.collect())
    }
}
