//! One play of a source, as the service has it.

use glam::DVec3;
use nextroom_client::design::{GAINS, Scope, SoundDesign};
use nextroom_client::emission::{FACTORS, NARROWEST_CONE};
use nextroom_client::protocol::playback::{self, Bearing, Control, Event, Outlet, PITCHES, Play, VoiceId};
use nextroom_client::{Client, Directivity, Emission, Voicing};

use crate::buffer::{Buffers, Format};
use crate::distance::Falloff;
use crate::names::AL_PAUSED;
use crate::source::Source;

/// Seconds of a queue that the service has ahead of its sound. They count as processed, so a game that queues little
/// (some keep 90 ms) still has time to hear of it and refill.
const LEAD: f32 = 0.15;
/// Frames that a stream's resampler may hold back until it knows what follows.
const HELD_BACK: u64 = 256;

/// What all of a context's sources share.
#[derive(Clone, Copy)]
pub struct Shared {
    pub model: i32,
    pub doppler: f32,
    /// The longest way that a curve may name, in the game's units.
    pub reach: f32,
}

pub struct Voice {
    pub id: VoiceId,
    /// What it was started for. If the source no longer has the same, it needs another voice.
    take: u64,
    format: Format,
    /// Each play has a source of its own in the service, as its sound is still travelling when the game uses the
    /// OpenAL source for something else. With none, it bypasses propagation.
    emitter: Option<Emitter>,
    /// Where it is heard from, if it is relative to the listener.
    bearing: Option<Bearing>,
    /// A stream's frames that have been sent, and played.
    stream: Option<[u64; 2]>,
    gain: f32,
    pitch: f32,
    paused: bool,
    looping: bool,
}

/// What was last sent.
#[derive(Default)]
struct Emitter {
    number: u32,
    position: Option<[f64; 3]>,
    direction: [f64; 3],
    emission: Emission,
    falloff: Option<Falloff>,
}

/// Whether it changed.
fn update<T: PartialEq>(sent: &mut T, wanted: T) -> bool {
    std::mem::replace(sent, wanted) != *sent
}

impl Emitter {
    fn follow(&mut self, source: &Source, shared: &Shared, client: &mut Client) {
        if update(&mut self.position, Some(source.position)) {
            client.set_source(self.number, source.position);
        }
        let [inner, outer, gain] = source.cone;
        let directivity = if source.direction == [0.0; 3] || inner == 360.0 {
            Directivity::Omni
        } else {
            let outside = [(20.0 * gain.log10()).max(*GAINS.start()); 7];
            Directivity::Cone { inner, outer: outer.max(inner).max(NARROWEST_CONE), outside }
        };
        let voicing = Voicing { doppler: shared.doppler.min(*FACTORS.end()), ..Voicing::default() };
        if update(&mut self.emission, Emission { directivity, voicing }) {
            client.set_emission(self.number, self.emission.clone());
        }
        if update(&mut self.direction, source.direction) {
            client.turn_source(self.number, client.facing(source.direction.map(|part| part as f32), [0.0; 3]));
        }
        let falloff = Falloff { model: shared.model, ..source.falloff }.shape();
        if update(&mut self.falloff, Some(falloff)) {
            let design = SoundDesign { curve: Some(falloff.curve(shared.reach)), ..SoundDesign::default() };
            client.design_sound(Scope::Source(self.number), design);
        }
    }
}

/// The specification places only sounds of one channel.
fn is_placed(source: &Source, format: Format) -> bool {
    !source.relative && format.channels == 1
}

/// A sound that is relative to the listener has a direction, unless it is right there.
fn bearing(source: &Source, format: Format) -> Option<Bearing> {
    let [right, up, back] = DVec3::from(source.position).try_normalize()?.as_vec3().into();
    (source.relative && format.channels == 1).then_some(Bearing { right, up, ahead: -back })
}

fn gain_and_pitch(source: &Source, format: Format, shared: &Shared) -> (f32, f32) {
    let falloff = Falloff { model: shared.model, ..source.falloff };
    let follows_listener = source.relative && format.channels == 1;
    let gain = if follows_listener {
        falloff.gain_at(DVec3::from(source.position).length() as f32)
    } else {
        falloff.plain_gain()
    };
    (gain.min(*playback::GAINS.end()), source.pitch.clamp(*PITCHES.start(), *PITCHES.end()))
}

impl Voice {
    /// `number` is for a new source in the service.
    pub fn start(source: &Source, number: u32, shared: &Shared, buffers: &mut Buffers, client: &mut Client) -> Self {
        let format = source.format();
        source.clip().into_iter().for_each(|clip| buffers.send(clip, client));
        let mut emitter = is_placed(source, format).then(|| Emitter { number, ..Emitter::default() });
        emitter.iter_mut().for_each(|emitter| emitter.follow(source, shared, client));
        let bearing = bearing(source, format);
        let outlet =
            if emitter.is_some() { Outlet::Source(number) } else { bearing.map_or(Outlet::Music, Outlet::Head) };
        let ((gain, pitch), paused, looping) =
            (gain_and_pitch(source, format, shared), source.state == AL_PAUSED, source.looping);
        let offset = source.cursor as f64 / f64::from(format.rate);
        let play = match source.clip() {
            Some(clip) => Play { offset, looping, follow: true, ..Play::clip(clip, outlet) },
            None => Play::stream(format.rate, format.channels, outlet),
        };
        let (id, stream) =
            (client.start(Play { gain, pitch, paused, ..play }), source.clip().is_none().then_some([0; 2]));
        Self { id, take: source.take, format, emitter, bearing, stream, gain, pitch, paused, looping }
    }

    /// Whether it can go on playing a source as that now is.
    pub fn suits(&self, source: &Source) -> bool {
        self.take == source.take
            && self.emitter.is_some() == is_placed(source, self.format)
            && self.bearing.is_some() == bearing(source, self.format).is_some()
            && [self.format, Format::NONE].contains(&source.format())
    }

    /// Sends what has changed.
    pub fn follow(&mut self, source: &mut Source, shared: &Shared, client: &mut Client) {
        self.emitter.iter_mut().for_each(|emitter| emitter.follow(source, shared, client));
        let (gain, pitch) = gain_and_pitch(source, self.format, shared);
        let controls = [
            update(&mut self.gain, gain).then_some(Control::Gain { gain, fade: 0.0 }),
            update(&mut self.pitch, pitch).then_some(Control::Pitch(pitch)),
            bearing(source, self.format).filter(|&now| update(&mut self.bearing, Some(now))).map(Control::Bearing),
            update(&mut self.paused, source.state == AL_PAUSED).then_some(Control::Pause(self.paused)),
            (self.stream.is_none() && update(&mut self.looping, source.looping)).then_some(Control::Loop(self.looping)),
        ];
        controls.into_iter().flatten().for_each(|control| client.control(self.id, control));

        let Some([sent, played]) = self.stream.as_mut().filter(|_| !self.paused) else { return };
        let wanted = *played + (LEAD * pitch * self.format.rate as f32) as u64 + 2 * HELD_BACK;
        let mut samples = Vec::new();
        while *sent < wanted {
            if source.looping && source.current().is_none() {
                source.cursor = 0;
            }
            let Some((index, within)) = source.current() else { break };
            let frames = (source.queue[index].frames() - within).min((wanted - *sent) as usize);
            samples.extend(source.queue[index].floats(within..within + frames));
            (source.cursor, *sent) = (source.cursor + frames, *sent + frames as u64);
        }
        source.unplayed = sent.saturating_sub(*played) as usize;
        if !samples.is_empty() {
            client.queue(self.id, &samples);
        }
    }

    /// Whether a stream has run dry, which in OpenAL stops it.
    pub fn is_dry(&self, source: &Source) -> bool {
        !self.paused
            && source.current().is_none()
            && self.stream.is_some_and(|[sent, played]| sent <= played + HELD_BACK)
    }

    /// Takes in one of its events.
    pub fn hear(&mut self, event: Event, source: &mut Source) {
        match event {
            _ if self.take != source.take => {}
            Event::Finished(_) => source.stop(),
            Event::Played { frames, .. } => self.stream.iter_mut().for_each(|[_, played]| *played = frames),
            // One may still be on its way when the game pauses.
            Event::Position { .. } if source.state == AL_PAUSED => {}
            Event::Position { seconds, .. } => {
                source.cursor = (seconds * f64::from(self.format.rate)).round() as usize % source.frames().max(1);
            }
        }
    }

    /// `how` is to stop it, or to let a stream play out.
    pub fn end(self, how: Control, client: &mut Client) {
        client.control(self.id, how);
        self.emitter.into_iter().for_each(|emitter| client.release_source(emitter.number));
    }
}
