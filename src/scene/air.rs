//! Absorption of sound by air, after ISO 9613-1.

use crate::units::BANDS;

/// Kilopascals.
const REFERENCE_PRESSURE: f64 = 101.325;
/// Kelvins.
const REFERENCE_TEMPERATURE: f64 = 293.15;
/// Of water, in kelvins.
const TRIPLE_POINT: f64 = 273.16;

/// The weather, as far as sound cares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Air {
    /// Degrees Celsius.
    pub temperature: f64,
    /// Relative humidity, in per cent.
    pub humidity: f64,
    /// Kilopascals.
    pub pressure: f64,
}

impl Default for Air {
    fn default() -> Self {
        Self { temperature: 20.0, humidity: 50.0, pressure: REFERENCE_PRESSURE }
    }
}

impl Air {
    /// The value for [`Level::air`](super::Level::air), at each band's exact middle frequency.
    pub fn absorption(&self) -> [f32; BANDS] {
        std::array::from_fn(|band| self.absorption_at(1000.0 * 10f64.powf(0.3 * (band as f64 - 3.0))) as f32)
    }

    /// `m` in the share `exp(-m x)` of a tone's energy that is left after `x` metres.
    fn absorption_at(&self, hertz: f64) -> f64 {
        let kelvins = self.temperature + 273.15;
        let (warmth, pressure) = (kelvins / REFERENCE_TEMPERATURE, self.pressure / REFERENCE_PRESSURE);
        let saturation = 10f64.powf(4.6151 - 6.8346 * (TRIPLE_POINT / kelvins).powf(1.261));
        let vapour = self.humidity * saturation / pressure;

        // The frequencies at which the two gases' vibrations relax.
        let oxygen = pressure * (24.0 + 4.04e4 * vapour * (0.02 + vapour) / (0.391 + vapour));
        let nitrogen =
            pressure / warmth.sqrt() * (9.0 + 280.0 * vapour * (-4.17 * (warmth.cbrt().recip() - 1.0)).exp());

        let squared = hertz * hertz;
        let classical = 1.84e-11 * warmth.sqrt() / pressure;
        let relaxation = 0.01275 * (-2239.1 / kelvins).exp() / (oxygen + squared / oxygen)
            + 0.1068 * (-3352.0 / kelvins).exp() / (nitrogen + squared / nitrogen);
        // The standard gives nepers of pressure; energy falls twice as fast.
        2.0 * squared * (classical + relaxation / warmth.powf(2.5))
    }
}
