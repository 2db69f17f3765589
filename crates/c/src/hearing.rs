//! Hearing as gameplay.

use std::mem::MaybeUninit;

use nextroom_client::hearing::{
    Alert, Audibility, Ears, Listening, Noise, Passage, Query, Reading, Report, Rules, SoundEvent, Step,
};
use nextroom_client::protocol::{Answer, Change, Question, hearing};

use crate::connection::{NrClient, change, with};
use crate::given::{list, needed};
use crate::lent::Lent;
use crate::result::{BANDS, NrResult};
use crate::tickets::{NrTicket, ask, order, read};
use crate::world::NrPlace;

/// The index of no step.
pub const NR_NO_STEP: u32 = 0xFFFF_FFFF;

/// A sound as guards know it. Levels are in decibels on a scale that the game chooses, such as dB SPL.
/// docs/hearing.md is the manual.
#[repr(C)]
pub struct NrNoise {
    pub place: NrPlace,
    /// At 1 m in the free field, all bands together.
    pub level: f32,
    /// Decibels by band, relative to each other. All zeros are pink noise.
    pub tone: [f32; BANDS],
    /// Whether it takes the designer's settings of `source`.
    pub has_source: bool,
    pub source: u32,
}

impl NrNoise {
    fn get(&self) -> Noise {
        let source = self.has_source.then_some(self.source);
        Noise { position: self.place.into(), level: self.level, tone: self.tone, source }
    }
}

/// A sound that means something.
#[repr(C)]
pub struct NrSoundEvent {
    /// The game's name for what it means.
    pub tag: u32,
    pub noise: NrNoise,
}

/// What would a listener here hear of a source there?
#[repr(C)]
pub struct NrQuery {
    pub listener: NrPlace,
    pub noise: NrNoise,
}

/// What a guard or a player can do beyond what physics allows. With zeros, nothing.
#[repr(C)]
pub struct NrListening {
    /// How near to a shut door it must be to hear what is behind it: up to 2 m.
    pub door_reach: f32,
    /// Decibels, up to 40, by which NrHearingRules.quiet_tags rise while it stands still.
    pub quiet_boost: f32,
}

impl NrListening {
    fn get(self) -> Listening {
        Listening { door_reach: self.door_reach, quiet_boost: self.quiet_boost }
    }
}

/// What holds for all guards and players.
#[repr(C)]
pub struct NrHearingRules {
    /// Decibels. A band of an event is masked if it is less than this above all other sound there. It is -6 at first.
    pub masking_margin: f32,
    /// Up to 256 sounds that rise for a listener who stands still.
    pub quiet_tags: *const u32,
    pub quiet_tag_count: usize,
    /// How long they take to rise. It is 2 at first.
    pub quiet_seconds: f32,
}

/// A sound where it is heard.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NrAudibility {
    /// Decibels, all bands together.
    pub level: f32,
    /// Seconds that it takes by its loudest way.
    pub delay: f32,
    /// The unit vector toward where it comes from. It is zero at the source itself.
    pub direction: [f32; 3],
    /// The index of the first step of the way back to it. Within a room, it is NR_NO_STEP.
    pub way: u32,
}

impl From<Audibility> for NrAudibility {
    fn from(Audibility { level, delay, direction, way }: Audibility) -> Self {
        Self { level, delay, direction, way: way.unwrap_or(NR_NO_STEP) }
    }
}

/// What a way goes through.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum NrPassage {
    /// A portal.
    NrPassageOpen,
    /// A shut door, or something as thin.
    NrPassageDoor,
    /// A wall, a floor or a ceiling.
    NrPassageWall,
}

/// One place on the way back to a sound. Ways that meet share their steps from there on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NrStep {
    /// The middle of the opening.
    pub place: NrPlace,
    pub passage: NrPassage,
    /// The index of the next step toward the sound, or NR_NO_STEP.
    pub next: u32,
}

fn steps(steps: &[Step], lent: &mut Lent) -> *const NrStep {
    let convert = |step: &Step| NrStep {
        place: step.position.into(),
        passage: match step.passage {
            Passage::Open => NrPassage::NrPassageOpen,
            Passage::Door => NrPassage::NrPassageDoor,
            Passage::Wall => NrPassage::NrPassageWall,
        },
        next: step.next.unwrap_or(NR_NO_STEP),
    };
    lent.list(steps.iter().map(convert).collect())
}

/// A guard has heard an event.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NrAlert {
    pub guard: u32,
    /// The event's index among those that were emitted together.
    pub event: u32,
    pub tag: u32,
    /// The level is that of the bands that aren't masked.
    pub heard: NrAudibility,
}

/// Who heard the events of one nr_emit().
#[repr(C)]
pub struct NrAlerts {
    /// In order of event, and then of guard.
    pub items: *const NrAlert,
    pub count: usize,
    pub steps: *const NrStep,
    pub step_count: usize,
}

impl NrAlerts {
    pub(crate) fn none() -> Self {
        Self { items: std::ptr::null(), count: 0, steps: std::ptr::null(), step_count: 0 }
    }

    pub(crate) fn new(report: Report<Alert>, lent: &mut Lent) -> Self {
        let convert = |Alert { guard, event, tag, heard }| NrAlert { guard, event, tag, heard: heard.into() };
        Self {
            count: report.items.len(),
            items: lent.list(report.items.into_iter().map(convert).collect()),
            steps: steps(&report.steps, lent),
            step_count: report.steps.len(),
        }
    }
}

/// The answer to an NrQuery. No threshold, masking or NrListening comes into it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NrReading {
    /// Its level is -300 if it is over 100 dB under the source's.
    pub heard: NrAudibility,
    /// Decibels by band.
    pub bands: [f32; BANDS],
}

/// The answers to one nr_query().
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NrReadings {
    /// In the order of their queries.
    pub items: *const NrReading,
    pub count: usize,
    pub steps: *const NrStep,
    pub step_count: usize,
}

fn readings(report: Report<Reading>, lent: &mut Lent) -> NrReadings {
    let convert = |Reading { heard, bands }| NrReading { heard: heard.into(), bands };
    NrReadings {
        count: report.items.len(),
        items: lent.list(report.items.into_iter().map(convert).collect()),
        steps: steps(&report.steps, lent),
        step_count: report.steps.len(),
    }
}

/// Moves an AI listener, or makes it with a threshold of 30 dB if the number is new.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_guard(client: NrClient, guard: u32, place: NrPlace) -> NrResult {
    change(client, |client| client.set_guard(guard, place.into()))
}

/// The same for `count` guards, each with the place at its own index.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nr_set_guards(
    client: NrClient,
    guards: *const u32,
    places: *const NrPlace,
    count: usize,
) -> NrResult {
    with(client, |client| {
        // SAFETY: the header's rule for pointers.
        let (guards, places) = unsafe { (list("guards", guards, count)?, list("places", places, count)?) };
        guards.iter().zip(places).for_each(|(&guard, &place)| client.set_guard(guard, place.into()));
        Ok(())
    })
}

/// Sets how well a guard hears: nothing quieter than `threshold`.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_ears(client: NrClient, guard: u32, threshold: f32, listening: NrListening) -> NrResult {
    change(client, |client| client.set_ears(guard, Ears { threshold, listening: listening.get() }))
}

/// Removes a guard.
#[unsafe(no_mangle)]
pub extern "C" fn nr_remove_guard(client: NrClient, guard: u32) -> NrResult {
    change(client, |client| client.remove_guard(guard))
}

/// Starts, moves or changes a steady sound, such as a machine's. No guard reports it, but it masks events. It plays
/// nothing.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_noise(client: NrClient, number: u32, noise: Option<&NrNoise>) -> NrResult {
    with(client, |client| needed("noise", noise).map(|noise| client.set_noise(number, noise.get())))
}

/// Stops one.
#[unsafe(no_mangle)]
pub extern "C" fn nr_remove_noise(client: NrClient, number: u32) -> NrResult {
    change(client, |client| client.remove_noise(number))
}

/// Makes up to 1,024 sounds for the guards, all at once, so that they mask one another. It plays nothing. Who heard them
/// comes as one NR_EVENT_ALERTS.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nr_emit(client: NrClient, events: *const NrSoundEvent, count: usize) -> NrResult {
    with(client, |client| {
        // SAFETY: the header's rule for pointers.
        let events = unsafe { list("events", events, count) }?.iter();
        // This and the query below don't use the client's own calls, which would copy the list again.
        let events = events.map(|event| SoundEvent { tag: event.tag, noise: event.noise.get() }).collect();
        client.change(Change::Hearing(hearing::Change::Emit(events)));
        Ok(())
    })
}

/// Lets some of the game's time pass, in which guards that aren't moved stand still.
#[unsafe(no_mangle)]
pub extern "C" fn nr_pass_time(client: NrClient, seconds: f32) -> NrResult {
    change(client, |client| client.pass_time(seconds))
}

/// Sets the rules of masking and of listening quietly. NULL gives back the scene file's.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_hearing_rules(client: NrClient, rules: Option<&NrHearingRules>) -> NrResult {
    let get = |&NrHearingRules { masking_margin, quiet_tags, quiet_tag_count, quiet_seconds }| {
        // SAFETY: the header's rule for pointers.
        let tags = unsafe { list("quiet_tags", quiet_tags, quiet_tag_count) };
        tags.map(|tags| Rules { masking_margin, quiet_tags: tags.into(), quiet_seconds })
    };
    with(client, |client| rules.map(get).transpose().map(|rules| client.set_hearing_rules(rules)))
}

/// Asks up to 16,384 queries. Those with the same noise share most of their cost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nr_query(
    client: NrClient,
    queries: *const NrQuery,
    count: usize,
    ticket: Option<&mut MaybeUninit<NrTicket>>,
) -> NrResult {
    let get = |query: &NrQuery| Query { listener: query.listener.into(), noise: query.noise.get() };
    ask(client, ticket, readings, |client| {
        // SAFETY: the header's rule for pointers.
        let queries = unsafe { list("queries", queries, count) }?.iter().map(get).collect();
        Ok(client.ask(Question::Hearing(hearing::Question::Query(queries)), |answer| match answer {
            Answer::Hearing(hearing::Answer::Readings(readings)) => Some(readings),
            _ => None,
        }))
    })
}

/// As nr_wait(), and with NR_OK gives the answers.
#[unsafe(no_mangle)]
pub extern "C" fn nr_read_query(
    ticket: NrTicket,
    milliseconds: u32,
    answer: Option<&mut MaybeUninit<NrReadings>>,
) -> NrResult {
    read(ticket, milliseconds, answer)
}

/// Is answered once guards hear by the geometry as it now is. A server that must give the same answers each time waits
/// for it after each change of geometry.
#[unsafe(no_mangle)]
pub extern "C" fn nr_settle_hearing(client: NrClient, ticket: Option<&mut MaybeUninit<NrTicket>>) -> NrResult {
    order(client, ticket, |open| Ok(open.client.settle_hearing()))
}

/// Lets a player listen at doors, or listen quietly.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_listening(client: NrClient, listener: u8, listening: NrListening) -> NrResult {
    change(client, |client| client.set_listening(listener, listening.get()))
}

/// Gives a source a tag, or with NULL none. If it is a quiet tag, the source rises for a player who listens quietly.
#[unsafe(no_mangle)]
pub extern "C" fn nr_tag_source(client: NrClient, source: u32, tag: Option<&u32>) -> NrResult {
    change(client, |client| client.tag_source(source, tag.copied()))
}

/// Places remote microphone 0 to 3. What it hears is added to the players' sound, with a gain in decibels.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_microphone(client: NrClient, microphone: u8, place: NrPlace, gain: f32) -> NrResult {
    change(client, |client| client.set_microphone(microphone, place.into(), gain))
}

/// Removes one.
#[unsafe(no_mangle)]
pub extern "C" fn nr_remove_microphone(client: NrClient, microphone: u8) -> NrResult {
    change(client, |client| client.remove_microphone(microphone))
}
