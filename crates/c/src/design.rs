//! The designer's controls.

use std::mem::MaybeUninit;

use bytemuck::CheckedBitPattern;
use nextroom_client::design::{CellDesign, Compression, Curve, PortalDesign, Scope, SoundDesign};

use crate::connection::{NrClient, change, with};
use crate::given::{Text, constant, list};
use crate::result::{BANDS, NrResult, Outcome};
use crate::world::NrPlace;

/// A number that may be left unset: `{true, 0.5f}` sets it, and zeros don't.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NrSetting {
    pub set: bool,
    pub value: f32,
}

impl NrSetting {
    fn get(self) -> Option<f32> {
        self.set.then_some(self.value)
    }
}

/// A source's level by the length of the way that its sound takes.
#[derive(Clone, Copy, CheckedBitPattern)]
#[expect(dead_code, reason = "C makes them")]
#[repr(u32)]
pub enum NrCurve {
    /// Its group's, or that for all.
    NrCurveUnset,
    /// The inverse-square law.
    NrCurvePhysical,
    /// 0 dB up to `near_length`, and falling by `rolloff` from there.
    NrCurveRolloff,
    /// By `points`.
    NrCurvePoints,
}

/// A choice that may be left unset.
#[derive(Clone, Copy, CheckedBitPattern)]
#[expect(dead_code, reason = "C makes them")]
#[repr(u32)]
pub enum NrSwitch {
    NrSwitchUnset,
    NrSwitchOff,
    NrSwitchOn,
}

/// Settings for one source, a group or all. All zeros set nothing. docs/design.md is the manual.
///
/// The gains of the three add up, and their factors on Doppler shift multiply. Each other setting is the source's own
/// if it has one, else its group's, else that for all. Levels are in decibels relative to the free field at 1 m.
#[repr(C)]
pub struct NrSoundDesign {
    pub curve: MaybeUninit<NrCurve>,
    /// Where a rolloff starts.
    pub near_length: f32,
    /// Decibels for each doubling of the length. Physics has 6.
    pub rolloff: f32,
    /// Where a rolloff is silent. It fades out over the last quarter of the way from `near_length`.
    pub far_length: NrSetting,
    /// A length and decibels for each of up to 64 points, joined by straight lines. Beyond either end the level holds.
    pub points: *const f32,
    pub point_count: usize,
    /// A factor, up to 4, on the decibels that walls and shut doors take.
    pub occlusion: NrSetting,
    /// A factor, up to 4, on the decibels that the direct sound loses in bending round edges.
    pub diffraction: NrSetting,
    /// Decibels on the direct sound, from -120 to 24.
    pub dry: NrSetting,
    /// Decibels on the reflections that are heard on their own.
    pub early: NrSetting,
    /// Decibels on the reverberation.
    pub late: NrSetting,
    /// A factor on the Doppler shift, up to 4.
    pub doppler: NrSetting,
    /// Decibels louder than it is that it counts as, from -100 to 100. With 100, it is never dropped.
    pub priority: NrSetting,
    /// The level of its loudest octave at which it is silent, and costs nothing. It fades out over the 6 dB above.
    pub cutoff: NrSetting,
    /// Narrows the dynamic range: a source that is this many decibels from the pivot ends up 1 dB from it.
    pub compression_ratio: NrSetting,
    /// With a ratio, the level that stays as it is. Unset, it is -12.
    pub compression_pivot: NrSetting,
    /// With a ratio, the most decibels that it adds. Unset, it is 24.
    pub compression_boost: NrSetting,
    /// Whether it fills its room, and spills through that room's portals, in place of being a point.
    pub ambience: MaybeUninit<NrSwitch>,
}

impl NrSoundDesign {
    fn get(&self) -> Outcome<SoundDesign> {
        let curve = match constant("curve", &self.curve)? {
            NrCurve::NrCurveUnset => None,
            NrCurve::NrCurvePhysical => Some(Curve::Physical),
            NrCurve::NrCurveRolloff => {
                Some(Curve::Rolloff { near: self.near_length, rolloff: self.rolloff, far: self.far_length.get() })
            }
            NrCurve::NrCurvePoints => {
                // SAFETY: the header's rule for pointers. An array of two has the layout of two items.
                Some(Curve::Points(unsafe { list("points", self.points.cast::<[f32; 2]>(), self.point_count) }?.into()))
            }
        };
        let usual = Compression::default();
        let pivot = self.compression_pivot.get().unwrap_or(usual.pivot);
        let boost = self.compression_boost.get().unwrap_or(usual.boost);
        Ok(SoundDesign {
            curve,
            occlusion: self.occlusion.get(),
            diffraction: self.diffraction.get(),
            dry: self.dry.get(),
            early: self.early.get(),
            late: self.late.get(),
            doppler: self.doppler.get(),
            priority: self.priority.get(),
            cutoff: self.cutoff.get(),
            compression: self.compression_ratio.get().map(|ratio| Compression { ratio, pivot, boost }),
            ambience: match constant("ambience", &self.ambience)? {
                NrSwitch::NrSwitchUnset => None,
                NrSwitch::NrSwitchOff => Some(false),
                NrSwitch::NrSwitchOn => Some(true),
            },
        })
    }
}

fn sound(client: NrClient, design: Option<&NrSoundDesign>, scope: impl FnOnce() -> Outcome<Scope>) -> NrResult {
    with(client, |client| {
        client.design_sound(scope()?, design.map(NrSoundDesign::get).transpose()?.unwrap_or_default());
        Ok(())
    })
}

/// Sets how all sources sound, in place of what was last set for all. What it leaves unset is as the scene file has it.
/// In this call and the next two, `design` may be NULL, which sets nothing.
#[unsafe(no_mangle)]
pub extern "C" fn nr_design_all(client: NrClient, design: Option<&NrSoundDesign>) -> NrResult {
    sound(client, design, || Ok(Scope::All))
}

/// The same for the sources of a group.
#[unsafe(no_mangle)]
pub extern "C" fn nr_design_group(client: NrClient, group: Text, design: Option<&NrSoundDesign>) -> NrResult {
    sound(client, design, || Ok(Scope::Group(group.get("group")?.into())))
}

/// The same for one source, until it is removed.
#[unsafe(no_mangle)]
pub extern "C" fn nr_design_source(client: NrClient, source: u32, design: Option<&NrSoundDesign>) -> NrResult {
    sound(client, design, || Ok(Scope::Source(source)))
}

/// Moves a source to a group, or with NULL to none.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_group(client: NrClient, source: u32, group: Text) -> NrResult {
    with(client, |client| group.optional("group").map(|group| client.set_group(source, group)))
}

/// How a room's reflections and reverberation differ from its physics.
#[repr(C)]
pub struct NrCellDesign {
    /// Decibels on them.
    pub wet: f32,
    /// A factor on the decay time, from 0.25 to 4. 1 changes nothing.
    pub decay: f32,
    /// More decibels on them, by band.
    pub tone: [f32; BANDS],
}

/// Designs the room that holds a place, until another level is loaded. NULL gives back the scene file's design.
#[unsafe(no_mangle)]
pub extern "C" fn nr_design_cell(client: NrClient, place: NrPlace, design: Option<&NrCellDesign>) -> NrResult {
    let design = design.map(|&NrCellDesign { wet, decay, tone }| CellDesign { wet, decay, tone });
    change(client, |client| client.design_cell(place.into(), design))
}

/// What a doorway, a window or a door does to all the sound that passes it.
#[repr(C)]
pub struct NrPortalDesign {
    /// Decibels.
    pub gain: f32,
    /// More decibels, by band.
    pub filter: [f32; BANDS],
}

/// A design whose filter is 3 dB down at a frequency, and falls by 12 dB an octave above it.
#[unsafe(no_mangle)]
pub extern "C" fn nr_low_pass(hertz: f32) -> NrPortalDesign {
    NrPortalDesign { gain: 0.0, filter: PortalDesign::low_pass(hertz) }
}

/// As nr_design_cell(), for the doorway, window or door that is nearest to a place, and within 2 m.
#[unsafe(no_mangle)]
pub extern "C" fn nr_design_portal(client: NrClient, place: NrPlace, design: Option<&NrPortalDesign>) -> NrResult {
    let design = design.map(|&NrPortalDesign { gain, filter }| PortalDesign { gain, filter });
    change(client, |client| client.design_portal(place.into(), design))
}
