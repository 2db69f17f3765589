//! Measures rendered sound as ISO 3382 does, and judges it against brute-force tracing of the same level.

mod brute;
mod echogram;
mod figures;
mod motion;
mod plot;
mod validation;

pub use brute::{Traced, brute_force};
pub use echogram::{Echogram, STEP};
pub use figures::{Figure, Figures, Unmeasurable};
pub use motion::{Lag, Running};
pub use plot::{Panel, plot_decays};
pub use validation::{Comparison, Errors, Pair, Validation, spread_sources};

/// The octaves from 500 Hz to 4 kHz, which stand for all where one number is wanted.
pub const MIDDLE_BANDS: std::ops::Range<usize> = 2..6;

/// The bands' names in tables and plots.
const BAND_NAMES: [&str; crate::units::BANDS] = ["125 Hz", "250 Hz", "500 Hz", "1 kHz", "2 kHz", "4 kHz", "8 kHz"];
