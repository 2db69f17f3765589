//! Figures for a game's own mixer.

use std::mem::MaybeUninit;

use nextroom_client::protocol::parameters::{Path, SourceParameters};

use crate::connection::{CLIENTS, NrClient, change};
use crate::given::needed;
use crate::result::{NrResult, guard};

/// The sources that report, after one update.
///
/// Gains are factors on the amplitude, and include distance: a source 1 m away in the open has 1. Directions point from
/// the listener toward the sound, in the game's world and not the head's.
#[repr(C)]
pub struct NrParameters {
    /// The update's number.
    pub update: u64,
    /// One for each listener and reporting source, by listener.
    pub sources: *const SourceParameters,
    pub source_count: usize,
    /// All their reflections. Each source's are together, loudest first.
    pub reflections: *const Path,
    pub reflection_count: usize,
}

/// Has a source's figures sent after each update, with up to 12 of its reflections. It needn't play anything.
#[unsafe(no_mangle)]
pub extern "C" fn nr_report(client: NrClient, source: u32, reflections: u8) -> NrResult {
    change(client, |client| client.report(source, Some(reflections)))
}

/// Stops that.
#[unsafe(no_mangle)]
pub extern "C" fn nr_stop_reporting(client: NrClient, source: u32) -> NrResult {
    change(client, |client| client.report(source, None))
}

/// Gives the newest figures. If none have come since the last call, it gives the same again, with NR_NOT_YET. The
/// arrays last until this is next called on the client, or nr_close().
#[unsafe(no_mangle)]
pub extern "C" fn nr_parameters(client: NrClient, parameters: Option<&mut MaybeUninit<NrParameters>>) -> NrResult {
    guard(|| {
        CLIENTS.with(client, |open| {
            let out = needed("parameters", parameters)?;
            let fresh = open.client.parameters().map(|newest| open.parameters = newest);
            let (sources, reflections) = (&open.parameters.sources, &open.parameters.reflections);
            out.write(NrParameters {
                update: open.parameters.update,
                sources: sources.as_ptr(),
                source_count: sources.len(),
                reflections: reflections.as_ptr(),
                reflection_count: reflections.len(),
            });
            fresh.ok_or(NrResult::NrNotYet)
        })
    })
}
