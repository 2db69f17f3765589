//! Axes, listeners and sources.

use std::mem::MaybeUninit;

use bytemuck::CheckedBitPattern;
use nextroom_client::{Axes, Axis, Directivity, Emission, Voicing};

use crate::connection::{NrClient, change, with};
use crate::given::{constant, list, needed};
use crate::result::{BANDS, NrResult, Outcome};

/// A point in the game's world, within 1,000 km of the level's middle.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct NrPlace {
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

impl From<NrPlace> for [f64; 3] {
    #[inline]
    fn from(NrPlace { x, y, z }: NrPlace) -> Self {
        [x, y, z]
    }
}

impl From<[f64; 3]> for NrPlace {
    fn from([x, y, z]: [f64; 3]) -> Self {
        Self { x, y, z }
    }
}

/// A quaternion. With {0, 0, 0, 1}, a listener or a source faces NrAxes.forward.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct NrTurn {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub w: f32,
}

impl From<NrTurn> for [f32; 4] {
    #[inline]
    fn from(NrTurn { x, y, z, w }: NrTurn) -> Self {
        [x, y, z, w]
    }
}

/// A direction along one of the game's axes.
#[derive(Clone, Copy, CheckedBitPattern)]
#[expect(dead_code, reason = "C makes them")]
#[repr(u32)]
pub enum NrAxis {
    NrPlusX,
    NrMinusX,
    NrPlusY,
    NrMinusY,
    NrPlusZ,
    NrMinusZ,
}

/// How a game's coordinates lie in a level's, which are glTF's: right-handed metres with +Y up.
#[repr(C)]
pub struct NrAxes {
    /// The game's axis along the level's +X.
    pub x: MaybeUninit<NrAxis>,
    /// The game's axis along the level's +Y, which is up.
    pub y: MaybeUninit<NrAxis>,
    /// The game's axis along the level's +Z.
    pub z: MaybeUninit<NrAxis>,
    /// The game's axis that an unturned listener or source faces.
    pub forward: MaybeUninit<NrAxis>,
    pub metres_per_unit: f64,
}

/// An engine's axes and units, which agree with its glTF exporter.
#[derive(Clone, Copy, CheckedBitPattern)]
#[expect(dead_code, reason = "C makes them")]
#[repr(u32)]
pub enum NrPreset {
    /// Right-handed metres, +Y up, facing -Z. A new client has these.
    NrAxesGodot,
    /// The same.
    NrAxesBevy,
    /// Left-handed metres, +Y up, facing +Z.
    NrAxesUnity,
    /// Left-handed centimetres, +Z up, facing +X.
    NrAxesUnreal,
    /// Right-handed, +Z up, facing +X, with 32 units to a metre.
    NrAxesQuake,
}

/// Declares the axes and units of all places, turns and lengths from here on, in both directions.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_axes(client: NrClient, axes: Option<&NrAxes>) -> NrResult {
    use Axis::*;
    let axis = |name, given| constant(name, given).map(|axis: NrAxis| [X, NegX, Y, NegY, Z, NegZ][axis as usize]);
    with(client, |client| {
        let given = needed("axes", axes)?;
        let (x, y, z) = (axis("x", &given.x)?, axis("y", &given.y)?, axis("z", &given.z)?);
        let forward = axis("forward", &given.forward)?;
        client.set_axes(Axes { x, y, z, forward, metres_per_unit: given.metres_per_unit });
        Ok(())
    })
}

/// The same, with an engine's.
#[unsafe(no_mangle)]
pub extern "C" fn nr_preset_axes(client: NrClient, preset: MaybeUninit<NrPreset>) -> NrResult {
    with(client, |client| {
        client.set_axes(match constant("preset", &preset)? {
            NrPreset::NrAxesGodot => Axes::GODOT,
            NrPreset::NrAxesBevy => Axes::BEVY,
            NrPreset::NrAxesUnity => Axes::UNITY,
            NrPreset::NrAxesUnreal => Axes::UNREAL,
            NrPreset::NrAxesQuake => Axes::QUAKE,
        });
        Ok(())
    })
}

/// Says that the game has moved its origin to this place, and taken that off all its coordinates. Nothing is heard.
#[unsafe(no_mangle)]
pub extern "C" fn nr_shift_origin(client: NrClient, to: NrPlace) -> NrResult {
    change(client, |client| client.shift_origin(to.into()))
}

/// Gives the turn, in the client's axes, that faces along a vector with its top as near as can be to `up`.
#[unsafe(no_mangle)]
pub extern "C" fn nr_facing(
    client: NrClient,
    forward: NrPlace,
    up: NrPlace,
    turn: Option<&mut MaybeUninit<NrTurn>>,
) -> NrResult {
    let [forward, up] = [forward, up].map(|vector| <[f64; 3]>::from(vector).map(|part| part as f32));
    with(client, |client| {
        let [x, y, z, w] = client.facing(forward, up);
        needed("turn", turn).map(|turn| _ = turn.write(NrTurn { x, y, z, w }))
    })
}

/// Places listener 0.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_listener(client: NrClient, place: NrPlace, turn: NrTurn) -> NrResult {
    nr_place_listener(client, 0, place, turn, None)
}

/// Places any of listeners 0 to 3, or adds it. Each source is played as heard by the one to whom it is loudest.
/// `place` decides distances and what is in the way. `camera`, unless it is NULL, decides directions.
#[unsafe(no_mangle)]
pub extern "C" fn nr_place_listener(
    client: NrClient,
    listener: u8,
    place: NrPlace,
    turn: NrTurn,
    camera: Option<&NrPlace>,
) -> NrResult {
    change(client, |client| client.place_listener(listener, place.into(), turn.into(), camera.map(|&at| at.into())))
}

/// Removes a listener other than 0.
#[unsafe(no_mangle)]
pub extern "C" fn nr_remove_listener(client: NrClient, listener: u8) -> NrResult {
    change(client, |client| client.remove_listener(listener))
}

/// Moves a source, or makes it if the number is new.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_source(client: NrClient, source: u32, place: NrPlace) -> NrResult {
    change(client, |client| client.set_source(source, place.into()))
}

/// The same for `count` sources, each with the place at its own index. It is the quickest way to move many.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nr_set_sources(
    client: NrClient,
    sources: *const u32,
    places: *const NrPlace,
    count: usize,
) -> NrResult {
    with(client, |client| {
        // SAFETY: the header's rule for pointers.
        let (sources, places) = unsafe { (list("sources", sources, count)?, list("places", places, count)?) };
        sources.iter().zip(places).for_each(|(&source, &place)| client.set_source(source, place.into()));
        Ok(())
    })
}

/// Turns a source.
#[unsafe(no_mangle)]
pub extern "C" fn nr_turn_source(client: NrClient, source: u32, turn: NrTurn) -> NrResult {
    change(client, |client| client.turn_source(source, turn.into()))
}

/// The same for `count` sources.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nr_turn_sources(
    client: NrClient,
    sources: *const u32,
    turns: *const NrTurn,
    count: usize,
) -> NrResult {
    with(client, |client| {
        // SAFETY: the header's rule for pointers.
        let (sources, turns) = unsafe { (list("sources", sources, count)?, list("turns", turns, count)?) };
        sources.iter().zip(turns).for_each(|(&source, &turn)| client.turn_source(source, turn.into()));
        Ok(())
    })
}

/// Stops a source and forgets it. What it has emitted is still heard.
#[unsafe(no_mangle)]
pub extern "C" fn nr_remove_source(client: NrClient, source: u32) -> NrResult {
    change(client, |client| client.remove_source(source))
}

/// A source's level by direction.
#[derive(Clone, Copy, CheckedBitPattern)]
#[expect(dead_code, reason = "C makes them")]
#[repr(u32)]
pub enum NrPattern {
    /// The same all round.
    NrPatternOmni,
    /// The amplitude is |1 - weight + weight * cos(angle)| to a power.
    NrPatternCardioid,
    /// Full level within one cone, a lower level outside another, and decibels in even steps between.
    NrPatternCone,
    /// Decibels along six axes, mixed between them.
    NrPatternSamples,
}

/// How a source gives out its sound. Start from nr_default_emission(). docs/sources.md is the manual.
#[repr(C)]
pub struct NrEmission {
    pub pattern: MaybeUninit<NrPattern>,
    /// A cardioid's: 0 is omni, 0.5 a cardioid and 1 a figure of eight.
    pub weight: [f32; BANDS],
    /// A cardioid's, up to 16: more than 1 narrows it.
    pub power: [f32; BANDS],
    /// A cone's degrees from side to side.
    pub inner: f32,
    /// From `inner` to 360, and at least 10.
    pub outer: f32,
    /// Decibels outside a cone.
    pub outside: [f32; BANDS],
    /// Decibels to the front, back, left, right, up and down.
    pub samples: [[f32; BANDS]; 6],
    /// A larger source sounds wider, casts softer shadows, and gets no louder inside.
    pub radius: f32,
    /// A factor on the time until a clip is first heard, from 0 to 4.
    pub travel_delay: f32,
    /// A factor on the Doppler shift, from 0 to 4.
    pub doppler: f32,
    /// Decibels, from -100 to 100, that are added to its loudness if there is no time to render all voices.
    pub priority: f32,
    /// Whether it keeps all its detail even then, as dialogue should.
    pub is_protected: bool,
}

impl NrEmission {
    fn get(&self) -> Outcome<Emission> {
        let &Self { weight, power, inner, outer, outside, radius, travel_delay, doppler, priority, .. } = self;
        let directivity = match constant("pattern", &self.pattern)? {
            NrPattern::NrPatternOmni => Directivity::Omni,
            NrPattern::NrPatternCardioid => Directivity::Cardioid { weight, power },
            NrPattern::NrPatternCone => Directivity::Cone { inner, outer, outside },
            NrPattern::NrPatternSamples => Directivity::Samples(self.samples),
        };
        let voicing = Voicing { radius, travel_delay, doppler, priority, protected: self.is_protected };
        Ok(Emission { directivity, voicing })
    }
}

/// What a new source has: it is a physical point that radiates alike in all directions.
#[unsafe(no_mangle)]
pub extern "C" fn nr_default_emission() -> NrEmission {
    let Voicing { radius, travel_delay, doppler, priority, protected } = Voicing::default();
    NrEmission {
        pattern: MaybeUninit::new(NrPattern::NrPatternOmni),
        weight: [0.5; 7],
        power: [1.0; 7],
        inner: 360.0,
        outer: 360.0,
        outside: [0.0; 7],
        samples: [[0.0; 7]; 6],
        radius,
        travel_delay,
        doppler,
        priority,
        is_protected: protected,
    }
}

/// Gives a source its directivity, size and timing, which it keeps until it is removed.
#[unsafe(no_mangle)]
pub extern "C" fn nr_set_emission(client: NrClient, source: u32, emission: Option<&NrEmission>) -> NrResult {
    with(client, |client| needed("emission", emission)?.get().map(|emission| client.set_emission(source, emission)))
}
