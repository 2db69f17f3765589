//! The output's channels, and how a direction is spread over them.

use std::f32::consts::{FRAC_PI_2, TAU};
use std::fmt;
use std::str::FromStr;

use glam::Vec3;

use super::lanes::{Lanes, floats_mut};

/// The most channels that sound is mixed in: third-order ambisonics.
pub(super) const MIX_CHANNELS: usize = 16;
/// A gain for each channel of the mix.
pub(super) type Pan = [Lanes; 2];

/// What the output's channels are. Speakers come in the order of WAV files, and the LFE channel is silent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// Left and right ear, for headphones.
    #[default]
    Binaural,
    /// One channel, as an omnidirectional microphone hears it.
    Omni,
    /// First-order AmbiX (ACN order, SN3D), turning with the head: W, Y, Z, X.
    Ambix1,
    /// Second-order AmbiX: 9 channels.
    Ambix2,
    /// Third-order AmbiX: 16 channels.
    Ambix3,
    /// Left and right speaker.
    Stereo,
    /// Front left and right, back left and right.
    Quad,
    /// Left, right, centre, LFE, left and right surround.
    Surround51,
    /// Left, right, centre, LFE, back left and right, side left and right.
    Surround71,
}

const NAMES: [(Layout, &str); 9] = [
    (Layout::Binaural, "binaural"),
    (Layout::Omni, "omni"),
    (Layout::Ambix1, "ambix1"),
    (Layout::Ambix2, "ambix2"),
    (Layout::Ambix3, "ambix3"),
    (Layout::Stereo, "stereo"),
    (Layout::Quad, "quad"),
    (Layout::Surround51, "5.1"),
    (Layout::Surround71, "7.1"),
];

/// A name that is no [`Layout`]'s.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a channel layout; there are {names}", names = NAMES.map(|(_, name)| name).join(", "))]
pub struct UnknownLayout(pub String);

impl FromStr for Layout {
    type Err = UnknownLayout;
    fn from_str(text: &str) -> Result<Self, UnknownLayout> {
        let found = NAMES.into_iter().find(|(_, name)| name.eq_ignore_ascii_case(text));
        found.map(|(layout, _)| layout).ok_or_else(|| UnknownLayout(text.into()))
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(NAMES.into_iter().find(|(layout, _)| layout == self).map_or("", |(_, name)| name))
    }
}

impl Layout {
    /// Samples to a frame.
    pub fn channels(self) -> usize {
        match self {
            Self::Omni => 1,
            Self::Binaural | Self::Stereo => 2,
            Self::Ambix1 | Self::Quad => 4,
            Self::Surround51 => 6,
            Self::Surround71 => 8,
            Self::Ambix2 => 9,
            Self::Ambix3 => 16,
        }
    }

    /// How many channels sound is mixed in.
    pub(super) fn mix_channels(self) -> usize {
        if self == Self::Binaural { MIX_CHANNELS } else { self.channels() }
    }

    pub(super) fn is_ambisonic(self) -> bool {
        matches!(self, Self::Binaural | Self::Ambix1 | Self::Ambix2 | Self::Ambix3)
    }

    /// The channels that have a speaker in a direction.
    pub(super) fn speakers(self) -> impl Iterator<Item = usize> {
        self.ring().iter().map(|&(channel, _)| channel)
    }

    /// Each speaker's channel and degrees to the left of ahead (ITU-R BS.775 and BS.2051), in rising order.
    fn ring(self) -> &'static [(usize, f32)] {
        match self {
            Self::Stereo => &[(0, 30.0), (1, 330.0)],
            Self::Quad => &[(0, 45.0), (2, 135.0), (3, 225.0), (1, 315.0)],
            Self::Surround51 => &[(2, 0.0), (0, 30.0), (4, 110.0), (5, 250.0), (1, 330.0)],
            Self::Surround71 => &[(2, 0.0), (0, 30.0), (6, 90.0), (4, 140.0), (5, 220.0), (7, 270.0), (1, 330.0)],
            _ => &[],
        }
    }

    /// The gains for a unit direction in the head's axes. Speakers share a constant power.
    #[inline(always)]
    pub(super) fn pan(self, direction: Vec3) -> Pan {
        let mut pan = Pan::default();
        let gains = floats_mut(&mut pan);
        match self {
            Self::Omni => gains[0] = 1.0,
            Self::Binaural | Self::Ambix1 | Self::Ambix2 | Self::Ambix3 => gains.copy_from_slice(&harmonics(direction)),
            Self::Stereo => {
                let right = (0.5 + 0.5 * direction.x).clamp(0.0, 1.0);
                (gains[0], gains[1]) = ((1.0 - right).sqrt(), right.sqrt());
            }
            Self::Quad | Self::Surround51 | Self::Surround71 => pan_round(self.ring(), direction, gains),
        }
        pan
    }

    /// How each of the diffuse field's independent noises goes into the mix. For headphones there are two, which go
    /// past the mix to the decoder.
    pub(super) fn diffuse_pans(self) -> Vec<Pan> {
        let one_hot = |channel: usize, gain: f32| {
            let mut pan = Pan::default();
            floats_mut(&mut pan)[channel] = gain;
            pan
        };
        // Four plane waves, each a different sum of the noises. Together they leave only the first noise in W.
        let waves = |directions: [Vec3; 4], noise: usize| {
            let mut sum = Pan::default();
            for (wave, direction) in directions.into_iter().enumerate() {
                let gain = if (wave & noise).count_ones() == 1 { -0.25 } else { 0.25 };
                let pan = self.pan(direction.normalize());
                floats_mut(&mut sum).iter_mut().zip(super::lanes::floats(&pan)).for_each(|(sum, g)| *sum += gain * g);
            }
            sum
        };
        let tetrahedron = [[1.0, 1.0, 1.0], [1.0, -1.0, -1.0], [-1.0, 1.0, -1.0], [-1.0, -1.0, 1.0]].map(Vec3::from);
        match self {
            Self::Omni => vec![one_hot(0, 1.0)],
            Self::Binaural => vec![Pan::default(); 2],
            Self::Stereo | Self::Quad => {
                (0..self.channels()).map(|channel| one_hot(channel, (self.channels() as f32).sqrt().recip())).collect()
            }
            Self::Ambix1 | Self::Ambix2 | Self::Ambix3 => (0..4).map(|noise| waves(tetrahedron, noise)).collect(),
            Self::Surround51 | Self::Surround71 => {
                (0..4).map(|noise| waves(tetrahedron.map(|corner| corner.with_y(0.0)), noise)).collect()
            }
        }
    }
}

/// Pans between the two nearest speakers of a ring. Sound from above or below spreads over all of them.
fn pan_round(ring: &[(usize, f32)], direction: Vec3, gains: &mut [f32]) {
    let azimuth = (-direction.x).atan2(-direction.z).rem_euclid(TAU).to_degrees();
    let next = ring.partition_point(|&(_, degrees)| degrees <= azimuth);
    let (before, after) = (ring[(next + ring.len() - 1) % ring.len()], ring[next % ring.len()]);
    let along = (azimuth - before.1).rem_euclid(360.0) / (after.1 - before.1).rem_euclid(360.0);
    let (spread, share) = (direction.y.powi(2).min(1.0), (along * FRAC_PI_2).sin().powi(2));
    gains[before.0] = (1.0 - spread) * (1.0 - share);
    gains[after.0] = (1.0 - spread) * share;
    for &(channel, _) in ring {
        gains[channel] = (gains[channel] + spread / ring.len() as f32).sqrt();
    }
}

/// The real spherical harmonics to third order, in ACN order with SN3D weights, for the head's axes.
#[inline(always)]
pub(super) fn harmonics(direction: Vec3) -> [f32; MIX_CHANNELS] {
    let (x, y, z) = (-direction.z, -direction.x, direction.y);
    let (xx, yy, zz) = (x * x, y * y, z * z);
    let [root3, root15, root5_8, root3_8] = [3.0, 15.0, 0.625, 0.375].map(f32::sqrt);
    [
        1.0,
        y,
        z,
        x,
        root3 * x * y,
        root3 * y * z,
        1.5 * zz - 0.5,
        root3 * x * z,
        0.5 * root3 * (xx - yy),
        root5_8 * y * (3.0 * xx - yy),
        root15 * x * y * z,
        root3_8 * y * (5.0 * zz - 1.0),
        z * (2.5 * zz - 1.5),
        root3_8 * x * (5.0 * zz - 1.0),
        0.5 * root15 * z * (xx - yy),
        root5_8 * x * (xx - 3.0 * yy),
    ]
}
