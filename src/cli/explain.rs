//! `nextroom explain`.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use glam::{DVec3, Quat};
use nextroom::design::Explanation;
use nextroom::scene::{Scene, ScriptedDoor};
use nextroom::simulation::{ListenerId, PartId, Simulation};
use nextroom::snapshot::SourceId;
use nextroom::units::BAND_CENTRES;

use super::Outcome;
use super::options::{Reading, Tracing, check_listener, point};

#[derive(Args)]
pub struct Explain {
    /// A mesh (OBJ, glTF, GLB) or a scene file
    level: PathBuf,
    /// In metres [default: the scene's]
    #[arg(long, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = point)]
    listener: Option<DVec3>,
    /// Give it once for each source [default: the scene's own]
    #[arg(long = "source", value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = point)]
    sources: Vec<DVec3>,
    /// One of the scene's groups, for those sources to be in
    #[arg(long, value_name = "NAME", requires = "sources")]
    group: Option<String>,
    /// Takes the scene's doors, sources and listener as they are this many seconds in
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = moment)]
    time: f64,
    /// Lists each reflection's losses too
    #[arg(long, conflicts_with = "json")]
    all: bool,
    /// Prints everything as JSON on one line. A source's level_db is for 1 to 4 kHz, and -200 if it is silent
    #[arg(long)]
    json: bool,
    /// Ordinary updates to run first
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    updates: u32,
    #[command(flatten)]
    tracing: Tracing,
    #[command(flatten)]
    reading: Reading,
}

fn moment(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|time: &f64| time.is_finite() && *time >= 0.0).ok_or("it must be a number, 0 or more")
}

/// One source of the JSON.
#[derive(serde::Serialize)]
struct Entry {
    name: String,
    level_db: f32,
    #[serde(flatten)]
    explanation: Explanation,
}

impl Explain {
    pub fn run(self) -> Outcome {
        let mut scene = self.reading.load(&self.level)?;
        let own_listener = scene.script.listener.as_ref().map(|listener| listener.position_at(self.time));
        let listener = self.listener.or(own_listener).ok_or("give --listener, as the level has no [listener]")?;
        if self.sources.is_empty() && scene.script.sources.is_empty() {
            return Err("give --source, as the level has no [[source]]".into());
        }
        let groups = &scene.level.design.groups;
        if let Some(group) = self.group.as_ref().filter(|group| !groups.contains_key(*group)) {
            return Err(format!("--group: {group:?} isn't among the scene's groups, {:?}", groups.keys()).into());
        }
        check_listener(&scene.level, listener);
        let mut simulation = self.tracing.simulation(std::mem::take(&mut scene.level))?;
        simulation.set_listener(listener, Quat::IDENTITY).map_err(|error| format!("--listener: {error}"))?;
        self.move_doors(&mut simulation, &scene.doors)?;
        let names = self.place_sources(&mut simulation, &scene)?;
        (0..self.updates).for_each(|_| _ = simulation.update());

        let entries = (0..).zip(names).filter_map(|(id, name)| {
            let explanation = simulation.explain(SourceId(id), ListenerId::FIRST)?;
            Some(Entry { name, level_db: explanation.level.mid, explanation })
        });
        self.print(&entries.collect::<Vec<_>>())
    }

    fn move_doors(&self, simulation: &mut Simulation, doors: &[ScriptedDoor]) -> Outcome {
        if doors.iter().any(|door| door.openness_at(self.time) != door.openness_at(0.0)) {
            simulation.hang_doors(doors)?;
            for (id, scripted) in (0..).zip(doors) {
                simulation.set_door(PartId(id), &scripted.door, scripted.openness_at(self.time))?;
            }
            simulation.finish_editing();
        }
        Ok(())
    }

    /// Returns their names.
    fn place_sources(&self, simulation: &mut Simulation, scene: &Scene) -> Outcome<Vec<String>> {
        let mut names = Vec::new();
        for (id, &place) in (0..).map(SourceId).zip(&self.sources) {
            simulation.set_source(id, place).map_err(|error| format!("--source: {error}"))?;
            simulation.set_group(id, self.group.as_deref())?;
            names.push(format!("source {}", id.0 + 1));
        }
        for (id, source) in (0..).map(SourceId).zip(&scene.script.sources).filter(|_| self.sources.is_empty()) {
            simulation.set_source(id, source.position_at(self.time))?;
            simulation.turn_source(id, source.motion.orientation_at(self.time))?;
            simulation.set_scripted(id, source)?;
            names.push(source.name.clone());
        }
        Ok(names)
    }

    fn print(&self, entries: &[Entry]) -> Outcome {
        let mut text = String::new();
        if self.json {
            // Not through `json!`, which would widen each number to seventeen digits.
            let (bands, sources) = (serde_json::to_string(&BAND_CENTRES)?, serde_json::to_string(entries)?);
            writeln!(text, r#"{{"bands_hz":{bands},"sources":{sources}}}"#)?;
        }
        for Entry { name, explanation, .. } in entries.iter().filter(|_| !self.json) {
            let table = if self.all { format!("{explanation:#}") } else { explanation.to_string() };
            writeln!(text, "{}\n{table}", name.replace(char::is_control, " "))?;
        }
        Ok(io::stdout().write_all(text.as_bytes())?)
    }
}
