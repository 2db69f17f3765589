//! `nextroom hear`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use nextroom::drive::{Moment, overhear};
use nextroom::hearing::{Passage, Step};
use nextroom::simulation::{Acoustics, Simulation};
use nextroom::trace::Tracer;

use super::Outcome;
use super::options::Reading;

#[derive(Args)]
pub struct Hear {
    /// A scene file with a [[guard]], and a [[source]] that has a `tag` and a `loudness`
    scene: PathBuf,
    /// Prints one JSON object on a line for each sound that a guard hears
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

fn described(step: &Step) -> String {
    let what = match step.passage {
        Passage::Open => "the opening",
        Passage::Door => "the shut door",
        Passage::Wall => "the wall",
    };
    format!(", through {what} at {:.1?}", step.position)
}

impl Hear {
    pub fn run(self) -> Outcome {
        let scene = self.reading.load(&self.scene)?;
        let (script, mut out) = (&scene.script, io::stdout().lock());
        let meant = script.audience.meanings.iter().any(|meaning| meaning.tag.is_some() && meaning.loudness.is_some());
        if script.audience.guards.is_empty() || !meant {
            return Err(format!(
                "{}: it needs a [[guard]], and a [[source]] that has a `tag` and a `loudness`",
                self.scene.display()
            )
            .into());
        }
        let mut tracer = Tracer::cpu();
        let simulation = Simulation::new(Acoustics::new(scene.level.clone(), &mut tracer), tracer);
        overhear(&scene, simulation, |Moment { time, sources, report }| -> Outcome {
            for (event, &source) in (0..).zip(&sources) {
                let (source, mut alerts) = (
                    &script.sources[source].name,
                    Vec::from_iter(report.items.iter().filter(|alert| alert.event == event)),
                );
                alerts.sort_by_key(|alert| alert.guard);
                if alerts.is_empty() && !self.json {
                    writeln!(out, "{time:7.2} s  nobody hears {source:?}")?;
                }
                for alert in alerts {
                    let (guard, heard) = (&script.audience.guards[alert.guard as usize].name, &alert.heard);
                    if self.json {
                        let way = Vec::from_iter(
                            report
                                .way(heard)
                                .map(|step| serde_json::json!({ "position": step.position, "passage": step.passage })),
                        );
                        let line = serde_json::json!({
                            "time": time, "guard": guard, "source": source, "tag": alert.tag, "level_db": heard.level,
                            "delay": heard.delay, "direction": heard.direction, "way": way,
                        });
                        writeln!(out, "{line}")?;
                    } else {
                        let (way, delay) = (String::from_iter(report.way(heard).map(described)), 1e3 * heard.delay);
                        writeln!(
                            out,
                            "{time:7.2} s  {guard:?} hears {source:?} at {:.1} dB after {delay:.0} ms{way}",
                            heard.level
                        )?;
                    }
                }
            }
            Ok(())
        })
    }
}
