//! The quantities that every stage shares: octave bands, energy and time.

use std::ops::{Add, AddAssign, Index, IndexMut, Mul, MulAssign};

use bytemuck::{Pod, Zeroable};

/// Metres a second, in air at 20 °C.
pub const SOUND_SPEED: f32 = 343.0;
/// Frames a second of all rendered sound.
pub const SAMPLE_RATE: u32 = 48_000;
/// How many octave bands are simulated.
pub const BANDS: usize = 7;
/// The bands' nominal centres, in hertz.
pub const BAND_CENTRES: [f32; BANDS] = [125.0, 250.0, 500.0, 1000.0, 2000.0, 4000.0, 8000.0];

/// A time or a delay.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, serde::Serialize, serde::Deserialize)]
pub struct Seconds(pub f32);

impl Seconds {
    /// The time that sound takes to travel this far.
    #[inline]
    pub fn to_travel(metres: f32) -> Self {
        Self(metres / SOUND_SPEED)
    }
}

/// Energy, or a ratio of energies, by octave band. A source 1 m away in the free field gives 1.
///
/// An eighth lane pads the bands to one vector register, and means nothing.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable, serde::Serialize, serde::Deserialize)]
#[repr(C, align(32))]
pub struct Energy(pub [f32; 8]);

impl Energy {
    /// Silence.
    pub const ZERO: Self = Self::splat(0.0);
    /// No loss.
    pub const ONE: Self = Self::splat(1.0);

    /// The same in every band.
    #[inline]
    pub const fn splat(value: f32) -> Self {
        Self([value; 8])
    }

    /// From a function of the band's index.
    #[inline]
    pub fn from_fn(mut band: impl FnMut(usize) -> f32) -> Self {
        Self(std::array::from_fn(|b| if b < BANDS { band(b) } else { 0.0 }))
    }

    /// The bands, lowest first.
    #[inline]
    pub fn bands(&self) -> [f32; BANDS] {
        std::array::from_fn(|b| self.0[b])
    }

    /// The mean over the bands: what budgets rank by.
    #[inline(always)]
    pub fn mean(&self) -> f32 {
        // Pairwise, which takes three steps and not six.
        let [a, b, c, d, e, f, g, _] = self.0;
        (((a + e) + (c + g)) + ((b + f) + d)) * (1.0 / BANDS as f32)
    }
}

impl PartialEq for Energy {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.bands() == other.bands()
    }
}

impl Index<usize> for Energy {
    type Output = f32;
    #[inline]
    fn index(&self, band: usize) -> &f32 {
        &self.0[band]
    }
}

impl IndexMut<usize> for Energy {
    #[inline]
    fn index_mut(&mut self, band: usize) -> &mut f32 {
        &mut self.0[band]
    }
}

impl Add for Energy {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|b| self.0[b] + other.0[b]))
    }
}

impl AddAssign for Energy {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul for Energy {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self(std::array::from_fn(|b| self.0[b] * other.0[b]))
    }
}

impl Mul<f32> for Energy {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: f32) -> Self {
        self * Self::splat(factor)
    }
}

impl<T> MulAssign<T> for Energy
where
    Self: Mul<T, Output = Self>,
{
    #[inline(always)]
    fn mul_assign(&mut self, factor: T) {
        *self = *self * factor;
    }
}

/// A ratio of energies in decibels, with a floor at -200 so that silence stays finite.
#[inline]
pub fn decibels(energy: f32) -> f32 {
    10.0 * energy.max(1e-20).log10()
}
