//! Shared memory, for a game that has a mixer of its own.

use std::mem::MaybeUninit;

use nextroom_client::protocol::link::Shape;
use nextroom_client::{Link, LinkSettings};

use crate::connection::{CLIENTS, Connection, NrClient, change};
use crate::given::{Text, list, needed, zeroed};
use crate::handles::Table;
use crate::result::{NrResult, Outcome, bad, guard};
use crate::tickets::{NrTicket, order};

/// The audio thread's end of shared memory, through which a game's own mixer sends dry samples and gets their sound
/// back. Calls that take it never wait, allocate or call the system. They are for one thread at a time.
pub type NrLink = u64;

pub(crate) static LINKS: Table<Link> = Table::new("link");

/// What a link is like. Its samples are at 48 kHz.
#[repr(C)]
pub struct NrLinkSettings {
    /// Signals of one channel that the game sends, from 1 to 1,024.
    pub inputs: u32,
    /// Channels that it gets back: as many as the layout has.
    pub channels: u32,
    /// The most frames in one turn of its mixer, from 1 to 4,096.
    pub period: u32,
    /// binaural, stereo, omni, quad, 5.1, 7.1, or ambix1 to ambix3. NULL is binaural.
    pub layout: Text,
    /// Whether only reflections and reverberation come back, for a game that plays the direct sound itself.
    pub wet: bool,
}

impl Connection {
    fn drop_link(&mut self, number: u32) -> Outcome {
        self.links.extract_if(.., |(open, _)| *open == number).try_for_each(|(_, link)| LINKS.remove(link).map(drop))
    }
}

/// Makes a link, in place of any that had the number. It gives silence until the ticket's answer has come.
#[unsafe(no_mangle)]
pub extern "C" fn nr_open_link(
    client: NrClient,
    number: u32,
    settings: Option<&NrLinkSettings>,
    link: Option<&mut MaybeUninit<NrLink>>,
    ticket: Option<&mut MaybeUninit<NrTicket>>,
) -> NrResult {
    let link = link.map(|link| link.write(0));
    order(client, ticket, |open| {
        let (link, &NrLinkSettings { inputs, channels, period, layout, wet }) =
            (needed("link", link)?, needed("settings", settings)?);
        let layout = layout.optional("layout")?.map_or(LinkSettings::default().layout, Into::into);
        let settings = LinkSettings { shape: Shape { inputs, channels, period }, layout, wet };
        let (made, pending) = open.client.open_link(number, &settings)?;
        open.drop_link(number)?;
        *link = LINKS.add(made)?;
        open.links.push((number, *link));
        Ok(pending)
    })
}

/// Makes a source emit what one of a link's inputs is sent. What is sent before this takes effect isn't heard.
#[unsafe(no_mangle)]
pub extern "C" fn nr_route(client: NrClient, number: u32, input: u32, source: u32) -> NrResult {
    change(client, |client| client.route(number, input, Some(source)))
}

/// Makes no source emit it.
#[unsafe(no_mangle)]
pub extern "C" fn nr_unroute(client: NrClient, number: u32, input: u32) -> NrResult {
    change(client, |client| client.route(number, input, None))
}

/// Closes a link. Its NrLink is stale from then on.
#[unsafe(no_mangle)]
pub extern "C" fn nr_close_link(client: NrClient, number: u32) -> NrResult {
    guard(|| CLIENTS.with(client, |open| open.drop_link(number).map(|()| open.client.close_link(number))))
}

/// Gives an input its samples for this turn of the mixer. What it isn't given is silence.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nr_link_send(link: NrLink, input: u32, samples: *const f32, count: usize) -> NrResult {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let samples = unsafe { list("samples", samples, count) }?;
        LINKS.at_once(link, |link| link.send(input as usize, samples).map_err(bad))
    })
}

/// Ends the turn, and fills `out` with `count` samples in whole interleaved frames. It is NR_NOT_YET if some are
/// silence because the service is late, or lost. With a stale link, all are silence.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nr_link_receive(link: NrLink, out: *mut f32, count: usize) -> NrResult {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let out = unsafe { zeroed("out", out, count) }?;
        LINKS.at_once(link, |link| link.receive(out).map_err(bad))?.then_some(()).ok_or(NrResult::NrNotYet)
    })
}

/// NR_OK if the service has made all of a next turn of this many frames, else NR_NOT_YET. A mixer that renders offline
/// waits for this.
#[unsafe(no_mangle)]
pub extern "C" fn nr_link_ready(link: NrLink, frames: u32) -> NrResult {
    guard(|| LINKS.at_once(link, |link| link.is_ready(frames as usize).then_some(()).ok_or(NrResult::NrNotYet)))
}

/// How a link is getting on.
#[repr(C)]
pub struct NrLinkStatus {
    /// Frames from sending a sample to receiving it from a source at the listener. It never changes.
    pub latency: u32,
    /// How many frames have been silence because the service hadn't made them in time.
    pub late_frames: u64,
}

/// Says how a link is getting on.
#[unsafe(no_mangle)]
pub extern "C" fn nr_link_status(link: NrLink, status: Option<&mut MaybeUninit<NrLinkStatus>>) -> NrResult {
    guard(|| {
        let (status, of) = (needed("status", status)?, |link: &mut Link| Ok((link.latency(), link.late_frames())));
        let (latency, late_frames) = LINKS.at_once(link, of)?;
        status.write(NrLinkStatus { latency: latency as u32, late_frames });
        Ok(())
    })
}
