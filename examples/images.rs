//! Prints the image sources that the simulation validates, as JSON: `images LEVEL X,Y,Z X,Y,Z` for a listener and a
//! source. `tools/compare_images.py` checks them against pyroomacoustics'.

use glam::{DVec3, Quat};
use nextroom::scene::{LoadOptions, Material, Scene};
use nextroom::simulation::{Acoustics, Simulation};
use nextroom::snapshot::SourceId;
use nextroom::trace::Tracer;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [level, listener, source] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: images LEVEL LISTENER SOURCE".into());
    };
    let point = |text: &str| serde_json::from_str::<DVec3>(&format!("[{text}]"));
    let options = LoadOptions { material: Some(Material::uniform(0.2, 0.3)), ..LoadOptions::default() };
    let mut tracer = Tracer::cpu();
    let mut simulation = Simulation::new(Acoustics::new(Scene::load(level, &options)?.level, &mut tracer), tracer);
    simulation.set_listener(point(listener)?, Quat::IDENTITY)?;
    simulation.set_source(SourceId(0), point(source)?)?;
    for _ in 0..60 {
        simulation.update();
    }
    println!("{}", serde_json::to_string(&simulation.images(SourceId(0)))?);
    Ok(())
}
