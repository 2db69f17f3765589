//! What has happened, and what the service is doing.

use std::mem::MaybeUninit;

use nextroom_client::protocol::{design, hearing, playback};
use nextroom_client::{Event, Status};

use crate::connection::{CLIENTS, NrClient};
use crate::given::{Text, needed};
use crate::hearing::NrAlerts;
use crate::lent::Lent;
use crate::playback::NrVoice;
use crate::result::{NrResult, guard};
use crate::tickets::{NrTicket, ask, read};

/// What has happened, and which of an NrEvent's fields say more.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum NrEventKind {
    /// `text` says why a frame's first bad change was left out, or why a load with no ticket failed.
    NrEventRefused,
    /// `text` says why the service was lost. The client is getting it back, and calls still return at once.
    NrEventLost,
    /// The service is back, and has the world again.
    NrEventRestored,
    /// `count` events were dropped, as the game wasn't taking them.
    NrEventMissed,
    /// `voice` has emitted its last sample, or was stopped, or was refused. Each named voice has one, as its last.
    NrEventFinished,
    /// The stream `voice` has played `count` frames in all.
    NrEventPlayed,
    /// The followed `voice` is `seconds` into its clip.
    NrEventPosition,
    /// `alerts` says who heard the sounds of one nr_emit(), even if nobody did. They come in order.
    NrEventAlerts,
    /// The level's files have been read again. `count` is 1 if its geometry, materials or air changed, else 0.
    NrEventReloaded,
    /// `text` says what is wrong with the level's files as they now are. The old scene plays on.
    NrEventReloadFailed,
}

/// Something that has happened. Fields that its kind doesn't name are 0, or "".
#[repr(C)]
pub struct NrEvent {
    pub kind: NrEventKind,
    pub text: Text,
    pub voice: NrVoice,
    pub count: u64,
    pub seconds: f64,
    pub alerts: NrAlerts,
}

fn event(event: Event, lent: &mut Lent) -> Option<NrEvent> {
    use NrEventKind::*;
    let of = |kind| NrEvent {
        kind,
        text: Text::lend(c"".as_ptr()),
        voice: 0,
        count: 0,
        seconds: 0.0,
        alerts: NrAlerts::none(),
    };
    Some(match event {
        Event::Refused(why) => NrEvent { text: lent.text(why), ..of(NrEventRefused) },
        Event::Lost(why) => NrEvent { text: lent.text(why), ..of(NrEventLost) },
        Event::Restored => of(NrEventRestored),
        Event::Missed(count) => NrEvent { count, ..of(NrEventMissed) },
        Event::Playback(playback::Event::Finished(voice)) => NrEvent { voice: voice.0, ..of(NrEventFinished) },
        Event::Playback(playback::Event::Played { voice, frames }) => {
            NrEvent { voice: voice.0, count: frames, ..of(NrEventPlayed) }
        }
        Event::Playback(playback::Event::Position { voice, seconds }) => {
            NrEvent { voice: voice.0, seconds, ..of(NrEventPosition) }
        }
        Event::Design(design::Event::Reloaded { level }) => NrEvent { count: level.into(), ..of(NrEventReloaded) },
        Event::Design(design::Event::ReloadFailed(why)) => NrEvent { text: lent.text(why), ..of(NrEventReloadFailed) },
        Event::Hearing(hearing::Event::Alerts(report)) => {
            NrEvent { alerts: NrAlerts::new(report, lent), ..of(NrEventAlerts) }
        }
        Event::Watch(_) | Event::Parameters(_) => return None,
    })
}

/// Takes the oldest event, or gives NR_NOT_YET. Call it once a frame until it does. What the event points to lasts until
/// this is next called on the client, or nr_close().
#[unsafe(no_mangle)]
pub extern "C" fn nr_next_event(client: NrClient, next: Option<&mut MaybeUninit<NrEvent>>) -> NrResult {
    guard(|| {
        CLIENTS.with(client, |open| {
            let next = needed("next", next)?;
            open.event = Lent::default();
            next.write(open.client.events().find_map(|taken| event(taken, &mut open.event)).ok_or(NrResult::NrNotYet)?);
            Ok(())
        })
    })
}

/// What the service is doing.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NrStatus {
    /// What traces the rays, in words, and why if that isn't the GPU.
    pub backend: Text,
    /// Where the sound goes, in words.
    pub output: Text,
    /// What is wrong with the level's files, if they have changed and can't be read; else NULL.
    pub scene_error: Text,
    /// The system's number for the service's process.
    pub process: u32,
    /// Games and windows that are connected.
    pub connections: u32,
    /// Sources that exist, of all connections.
    pub sources: u32,
    /// Sources that sounded in the last block.
    pub voices: u32,
    /// Playing sources that are too quiet to hear. They cost nothing, and keep their place.
    pub voices_inaudible: u32,
    /// Those that have only one arrival and their reverberation, as the audio thread is short of time.
    pub voices_reduced: u32,
    /// Those that are silent for the same reason.
    pub voices_dropped: u32,
    /// The level's triangles, with its parts'.
    pub triangles: u32,
    /// The rooms, and tiles of open air, that are known.
    pub cells: u32,
    /// The openings between them.
    pub portals: u32,
    /// Whether a change of geometry has yet to be analysed.
    pub analysing: bool,
    /// Updates so far.
    pub updates: u64,
    /// Their mean length over about the last second, in milliseconds.
    pub update_ms: f32,
    /// The audio thread's mean share of one core.
    pub audio_load: f32,
    /// Ray segments traced so far.
    pub segments: u64,
    /// Frames of sound rendered so far, at 48 kHz.
    pub frames: u64,
    /// Times that the output has run dry.
    pub underruns: u64,
    /// Changes that were left out, of all connections.
    pub refused: u64,
}

fn status(status: Status, lent: &mut Lent) -> NrStatus {
    NrStatus {
        backend: lent.text(status.backend),
        output: lent.text(status.output),
        scene_error: lent.optional(status.scene_error),
        process: status.process,
        connections: status.connections,
        sources: status.sources,
        voices: status.voices,
        voices_inaudible: status.voices_inaudible,
        voices_reduced: status.voices_reduced,
        voices_dropped: status.voices_dropped,
        triangles: status.triangles,
        cells: status.cells,
        portals: status.portals,
        analysing: status.analysing,
        updates: status.updates,
        update_ms: status.update_ms,
        audio_load: status.audio_load,
        segments: status.segments,
        frames: status.frames,
        underruns: status.underruns,
        refused: status.refused,
    }
}

/// Asks what the service is doing, once it has done all that was asked before.
#[unsafe(no_mangle)]
pub extern "C" fn nr_status(client: NrClient, ticket: Option<&mut MaybeUninit<NrTicket>>) -> NrResult {
    ask(client, ticket, status, |client| Ok(client.status()))
}

/// As nr_wait(), and with NR_OK gives the answer.
#[unsafe(no_mangle)]
pub extern "C" fn nr_read_status(
    ticket: NrTicket,
    milliseconds: u32,
    answer: Option<&mut MaybeUninit<NrStatus>>,
) -> NrResult {
    read(ticket, milliseconds, answer)
}
