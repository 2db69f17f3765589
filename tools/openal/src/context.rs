//! The listener, the sources and the state that they share.

use std::collections::BTreeMap;

use nextroom_client::Client;
use nextroom_client::protocol::playback::{Control, Event, GAINS};

use crate::buffer::Buffers;
use crate::names::*;
use crate::source::{Source, finite, up_to};
use crate::voice::{Shared, Voice};
use crate::{Outcome, ensure};

/// Sources at once. Some games make them until that fails.
pub const MOST_SOURCES: usize = 256;

const STOP: Control = Control::Stop { fade: 0.0 };

pub struct Context {
    /// The first since the game last asked.
    pub error: i32,
    /// While it is, changes are held back, to take effect together.
    pub suspended: bool,
    shared: Shared,
    gain: f32,
    gain_sent: Option<f32>,
    position: [f64; 3],
    orientation: [f64; 6],
    /// Whether those two have been sent.
    placed: bool,
    /// These three are kept only to be read back: sound goes at 343 m/s, and Doppler shift follows from motion.
    velocity: [f64; 3],
    speed_of_sound: f32,
    doppler_velocity: f32,
    sources: BTreeMap<u32, Source>,
    /// By source.
    voices: BTreeMap<u32, Voice>,
    last_source: u32,
}

impl Context {
    pub fn new(reach: f32) -> Self {
        Self {
            error: AL_NO_ERROR,
            suspended: false,
            shared: Shared { model: AL_INVERSE_DISTANCE_CLAMPED, doppler: 1.0, reach },
            gain: 1.0,
            gain_sent: None,
            position: [0.0; 3],
            orientation: [0.0, 0.0, -1.0, 0.0, 1.0, 0.0],
            placed: false,
            velocity: [0.0; 3],
            speed_of_sound: 343.3,
            doppler_velocity: 1.0,
            sources: BTreeMap::new(),
            voices: BTreeMap::new(),
            last_source: 0,
        }
    }

    pub fn set_state(&mut self, property: i32, value: f64) -> Outcome {
        let positive = || ensure(value > 0.0, AL_INVALID_VALUE).and(up_to(f32::MAX, value));
        match (property, value as i32) {
            (AL_DOPPLER_FACTOR, _) => self.shared.doppler = up_to(f32::MAX, value)?,
            (AL_DOPPLER_VELOCITY, _) => self.doppler_velocity = positive()?,
            (AL_SPEED_OF_SOUND, _) => self.speed_of_sound = positive()?,
            (_, model @ (AL_NONE | AL_INVERSE_DISTANCE..=AL_EXPONENT_DISTANCE_CLAMPED)) => self.shared.model = model,
            _ => return Err(AL_INVALID_VALUE),
        }
        Ok(())
    }

    pub fn state(&self, property: i32) -> Outcome<f64> {
        match property {
            AL_DOPPLER_FACTOR => Ok(self.shared.doppler.into()),
            AL_DOPPLER_VELOCITY => Ok(self.doppler_velocity.into()),
            AL_SPEED_OF_SOUND => Ok(self.speed_of_sound.into()),
            AL_DISTANCE_MODEL => Ok(self.shared.model.into()),
            _ => Err(AL_INVALID_ENUM),
        }
    }

    pub fn set_listener(&mut self, property: i32, values: &[f64]) -> Outcome {
        let before = (self.position, self.orientation);
        match property {
            AL_GAIN => self.gain = up_to(f32::MAX, values[0])?,
            AL_POSITION => self.position = finite(values)?,
            AL_VELOCITY => self.velocity = finite(values)?,
            AL_ORIENTATION => self.orientation = finite(values)?,
            _ => return Err(AL_INVALID_ENUM),
        }
        self.placed &= before == (self.position, self.orientation);
        Ok(())
    }

    pub fn listener(&self, property: i32) -> Outcome<Vec<f64>> {
        match property {
            AL_GAIN => Ok(vec![self.gain.into()]),
            AL_POSITION => Ok(self.position.into()),
            AL_VELOCITY => Ok(self.velocity.into()),
            AL_ORIENTATION => Ok(self.orientation.into()),
            _ => Err(AL_INVALID_ENUM),
        }
    }

    pub fn make_sources(&mut self, count: usize) -> Outcome<Vec<u32>> {
        ensure(self.sources.len() + count <= MOST_SOURCES, AL_OUT_OF_MEMORY)?;
        let names: Vec<_> = (self.last_source + 1..).take(count).collect();
        self.last_source += count as u32;
        self.sources.extend(names.iter().map(|&name| (name, Source::new())));
        Ok(names)
    }

    pub fn source(&mut self, name: u32) -> Outcome<&mut Source> {
        self.sources.get_mut(&name).ok_or(AL_INVALID_NAME)
    }

    /// All or none.
    pub fn each(&mut self, names: &[u32], act: fn(&mut Source)) -> Outcome {
        ensure(names.iter().all(|name| self.sources.contains_key(name)), AL_INVALID_NAME)?;
        names.iter().try_for_each(|&name| self.source(name).map(act))
    }

    /// All or none.
    pub fn delete_sources(&mut self, names: &[u32]) -> Outcome {
        self.each(names, Source::stop).map(|()| self.sources.retain(|name, _| !names.contains(name)))
    }

    pub fn hear(&mut self, event: Event) {
        let (Event::Finished(id) | Event::Played { voice: id, .. } | Event::Position { voice: id, .. }) = event;
        if let Some((name, voice)) = self.voices.iter_mut().find(|(_, voice)| voice.id == id) {
            self.sources.get_mut(name).into_iter().for_each(|source| voice.hear(event, source));
        }
    }

    /// Tells the service of all that has changed. `plays` counts them, to number their sources there.
    pub fn send(&mut self, plays: &mut u32, buffers: &mut Buffers, client: &mut Client) {
        if !std::mem::replace(&mut self.placed, true) {
            let [forward, up] = [0, 3].map(|first| std::array::from_fn(|axis| self.orientation[first + axis] as f32));
            client.set_listener(self.position, client.facing(forward, up));
        }
        if self.gain_sent.replace(self.gain) != Some(self.gain) {
            client.set_master_gain(self.gain.min(*GAINS.end()));
        }
        let outdated =
            |name: &u32, voice: &mut Voice| !self.sources.get(name).is_some_and(|source| voice.suits(source));
        self.voices.extract_if(.., outdated).for_each(|(_, voice)| voice.end(STOP, client));
        for (&name, source) in self.sources.iter_mut().filter(|(_, source)| source.is_active()) {
            let voice = self.voices.entry(name).or_insert_with(|| {
                *plays = plays.wrapping_add(1);
                Voice::start(source, *plays, &self.shared, buffers, client)
            });
            voice.follow(source, &self.shared, client);
            if voice.is_dry(source) {
                source.stop();
                self.voices.remove(&name).into_iter().for_each(|voice| voice.end(Control::EndStream, client));
            }
        }
    }

    pub fn end(self, client: &mut Client) {
        self.voices.into_values().for_each(|voice| voice.end(STOP, client));
    }
}
