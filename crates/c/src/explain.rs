//! Why a source sounds as it does.

use std::mem::MaybeUninit;

use nextroom_client::explanation::{Decibels, Explanation, Loss, Path, Tail};

use crate::connection::NrClient;
use crate::given::Text;
use crate::lent::Lent;
use crate::result::{BANDS, NrResult};
use crate::tickets::{NrTicket, ask, read};
use crate::world::NrPlace;

/// A level relative to the free field at 1 m, or a change in one. Silence is -200.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NrDecibels {
    /// For white noise in the 1, 2 and 4 kHz octaves together.
    pub mid: f32,
    pub bands: [f32; BANDS],
}

impl From<Decibels> for NrDecibels {
    fn from(Decibels { mid, bands }: Decibels) -> Self {
        Self { mid, bands }
    }
}

/// Something that changes a level.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NrLoss {
    /// As the table shows it, such as "distance", "air", "edge", "wall", "door" or "design: gain".
    pub cause: Text,
    /// The material of an edge, a wall, a door or a mirror; else "".
    pub material: Text,
    /// Where it is, or NULL if it isn't in one place.
    pub place: *const NrPlace,
    /// What it takes. It is negative if it adds.
    pub loss: NrDecibels,
}

/// A way that sound takes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NrExplainedPath {
    /// "straight", "bent", "through walls", "reflected" or "ambience".
    pub kind: Text,
    /// From the source to the listener, with each bend or reflection between.
    pub points: *const NrPlace,
    pub point_count: usize,
    /// Metres, whatever units the points are in.
    pub length: f32,
    /// Seconds.
    pub delay: f32,
    /// What arrives: 0 dB less all the losses.
    pub level: NrDecibels,
    pub losses: *const NrLoss,
    pub loss_count: usize,
}

/// All that arrives within a span of an echogram. Later spans are longer, so divide by the length to draw power.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NrSpan {
    /// Seconds from emission.
    pub start: f32,
    pub end: f32,
    pub level: NrDecibels,
}

/// A source's reverberation.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NrTail {
    /// What arrives: 0 dB less all the losses.
    pub level: NrDecibels,
    pub losses: *const NrLoss,
    pub loss_count: usize,
    /// Seconds from emission until it starts.
    pub onset: f32,
    /// Seconds for 60 dB, by band.
    pub decay: [f32; BANDS],
    /// The mean direction that it comes from. Its length is 1 from one far door, and 0 from all round.
    pub direction: [f32; 3],
    pub echogram: *const NrSpan,
    pub span_count: usize,
}

/// One source, as one listener hears it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NrExplanation {
    /// All of it as lines of text, as `nextroom explain` prints it.
    pub table: Text,
    /// Why it isn't heard, or NULL if it is. The rest says what would be heard, were it playing.
    pub silence: Text,
    /// Where the source is heard from, which is clear of any surface that it was put on.
    pub source: NrPlace,
    /// Likewise for the listener.
    pub listener: NrPlace,
    /// Its group, or NULL.
    pub group: Text,
    /// The paths, the reverberation and the interference together.
    pub level: NrDecibels,
    /// What paths add by arriving in step, or take by arriving out of step.
    pub interference: NrDecibels,
    /// The direct sound, then the reflections, each kind loudest first.
    pub paths: *const NrExplainedPath,
    pub path_count: usize,
    /// NULL if there is none.
    pub reverberation: *const NrTail,
}

fn losses(losses: &[Loss], lent: &mut Lent) -> *const NrLoss {
    let convert = |loss: &Loss| NrLoss {
        cause: lent.text(loss.cause.name()),
        material: lent.text(&loss.material),
        place: loss.at.map_or(std::ptr::null(), |place| lent.list(vec![place.into()])),
        loss: loss.loss.into(),
    };
    let converted = losses.iter().map(convert).collect();
    lent.list(converted)
}

fn path(path: &Path, lent: &mut Lent) -> NrExplainedPath {
    NrExplainedPath {
        kind: lent.text(path.kind.name()),
        points: lent.list(path.points.iter().map(|&point| point.into()).collect()),
        point_count: path.points.len(),
        length: path.length,
        delay: path.delay,
        level: path.level.into(),
        losses: losses(&path.losses, lent),
        loss_count: path.losses.len(),
    }
}

fn tail(tail: &Tail, lent: &mut Lent) -> NrTail {
    let spans = tail.echogram.iter().map(|span| NrSpan { start: span.start, end: span.end, level: span.level.into() });
    NrTail {
        level: tail.level.into(),
        losses: losses(&tail.losses, lent),
        loss_count: tail.losses.len(),
        onset: tail.onset,
        decay: tail.decay,
        direction: tail.direction,
        echogram: lent.list(spans.collect()),
        span_count: tail.echogram.len(),
    }
}

fn explanation(explanation: Explanation, lent: &mut Lent) -> NrExplanation {
    let paths = explanation.paths.iter().map(|each| path(each, lent)).collect();
    let reverberation = explanation.reverberation.as_ref().map(|found| tail(found, lent));
    NrExplanation {
        table: lent.text(&explanation),
        silence: lent.optional(explanation.silence),
        source: explanation.position.into(),
        listener: explanation.listener.into(),
        group: lent.optional(explanation.group),
        level: explanation.level.into(),
        interference: explanation.interference.into(),
        paths: lent.list(paths),
        path_count: explanation.paths.len(),
        reverberation: reverberation.map_or(std::ptr::null(), |tail| lent.list(vec![tail])),
    }
}

/// Asks why a source sounds as it does to a listener, or why it isn't heard.
#[unsafe(no_mangle)]
pub extern "C" fn nr_explain(
    client: NrClient,
    source: u32,
    listener: u8,
    ticket: Option<&mut MaybeUninit<NrTicket>>,
) -> NrResult {
    ask(client, ticket, explanation, |client| Ok(client.explain(source, listener)))
}

/// Asks how a source of a group, or with NULL of none, would sound between any two places. That is a simulation of its
/// own, so the answer takes about as long as 30 updates.
#[unsafe(no_mangle)]
pub extern "C" fn nr_explain_places(
    client: NrClient,
    source: NrPlace,
    listener: NrPlace,
    group: Text,
    ticket: Option<&mut MaybeUninit<NrTicket>>,
) -> NrResult {
    ask(client, ticket, explanation, |client| {
        Ok(client.explain_places(source.into(), listener.into(), group.optional("group")?))
    })
}

/// As nr_wait(), and with NR_OK gives the answer to either.
#[unsafe(no_mangle)]
pub extern "C" fn nr_read_explanation(
    ticket: NrTicket,
    milliseconds: u32,
    answer: Option<&mut MaybeUninit<NrExplanation>>,
) -> NrResult {
    read(ticket, milliseconds, answer)
}
