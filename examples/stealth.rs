//! A stealth game with no window and no sound card: a guard comes to look for footsteps, unless the door is shut or a
//! machine covers them.
//!
//! `cargo run --release --example stealth`

use std::collections::VecDeque;
use std::error::Error;
use std::time::Duration;

use glam::DVec3;
use nextroom::client::{Client, Event};
use nextroom::hearing::{Alert, Ears, Noise, Passage, Report};
use nextroom::protocol::hearing;
use nextroom::service::{Settings, in_process};
use nextroom::trace::Backend;

const LEVEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/stealth.toml");
/// The game's own numbers.
const GUARD: u32 = 0;
const DOOR: u16 = 0;
const MACHINE: u32 = 0;
const FOOTSTEP: u32 = 1;
/// Decibels at 1 m, and at the guard's ears.
const FOOTSTEP_LEVEL: f32 = 55.0;
const MACHINE_LEVEL: f32 = 75.0;
const THRESHOLD: f32 = 38.0;
/// The game's steps, in each of which the thief takes one of her own, and the metres that the guard goes in one.
const TURNS: u32 = 24;
const STRIDE: f64 = 0.8;
/// Metres at which the guard catches her.
const ARMS_LENGTH: f64 = 1.5;
const POST: DVec3 = DVec3::new(2.0, 1.7, 1.5);
const EAR_HEIGHT: f64 = POST.y;

/// What the thief does first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Plan {
    /// Nothing.
    WalkIn,
    /// She shuts the door behind her.
    ShutTheDoor,
    /// She starts the machine in the hall.
    StartTheMachine,
}

/// A dedicated server: the engine in this process, with no GPU and no sound card.
pub fn server() -> Result<Client, Box<dyn Error>> {
    let mut audio =
        in_process(Settings { output: Some("null".into()), backend: Some(Backend::Cpu), ..Settings::default() })?;
    audio.load_level(LEVEL).wait()?;
    Ok(audio)
}

/// The alerts of the last `emit`. A real game would take them in a later frame, and not wait.
pub fn alerts(audio: &mut Client) -> Result<Report<Alert>, Box<dyn Error>> {
    loop {
        match audio.events().next() {
            Some(Event::Hearing(hearing::Event::Alerts(report))) => return Ok(report),
            Some(Event::Refused(why) | Event::Lost(why)) => return Err(why.into()),
            Some(_) => {}
            None => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}

/// Plays one round, and gives the turn in which the thief is caught, if she is.
pub fn play(audio: &mut Client, plan: Plan) -> Result<Option<u32>, Box<dyn Error>> {
    audio.set_door(DOOR, if plan == Plan::ShutTheDoor { 0.0 } else { 1.0 });
    audio.set_noise(
        MACHINE,
        Noise::new([1.0, 1.0, 5.0], if plan == Plan::StartTheMachine { MACHINE_LEVEL } else { -100.0 }),
    );
    audio.set_guard(GUARD, POST.into());
    audio.set_ears(GUARD, Ears::new(THRESHOLD));
    audio.settle_hearing().wait()?;

    let (mut guard, mut errand) = (POST, VecDeque::new());
    for turn in 0..TURNS {
        let thief = DVec3::new(14.0 - 0.1 * f64::from(turn), 0.1, 1.0);
        audio.set_guard(GUARD, guard.into());
        audio.emit(&[Noise::new(thief.into(), FOOTSTEP_LEVEL).tagged(FOOTSTEP)]);
        audio.commit();

        // The guard knows only what he hears: the doorways that it came by, or else its direction.
        let report = alerts(audio)?;
        if let Some(Alert { heard, .. }) = report.items.iter().find(|alert| alert.tag == FOOTSTEP && errand.is_empty())
        {
            let toward = guard + DVec3::from(heard.direction.map(f64::from)) * STRIDE;
            let doorways = report
                .way(heard)
                .take_while(|step| step.passage == Passage::Open)
                .map(|step| DVec3::from(step.position));
            errand.extend(
                doorways.map(|place| place.with_y(EAR_HEIGHT)).filter(|place| place.distance(guard) > 0.5 * STRIDE),
            );
            errand.extend(errand.is_empty().then_some(toward.with_y(EAR_HEIGHT)));
            println!("  turn {turn}: the guard hears a step at {:.0} dB, and makes for {:.1}", heard.level, errand[0]);
        }
        if let Some(&place) = errand.front() {
            guard = guard.move_towards(place, STRIDE);
            errand.retain(|&place| place != guard);
        }
        if guard.distance(thief.with_y(EAR_HEIGHT)) < ARMS_LENGTH {
            return Ok(Some(turn));
        }
    }
    Ok(None)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut audio = server()?;
    for plan in [Plan::WalkIn, Plan::ShutTheDoor, Plan::StartTheMachine] {
        println!("{plan:?}");
        match play(&mut audio, plan)? {
            Some(turn) => println!("  turn {turn}: caught"),
            None => println!("  she gets away"),
        }
    }
    Ok(())
}
