//! Which speaker each channel is for, in WAV files and on sound cards.

use std::f32::consts::FRAC_1_SQRT_2;

use crate::render::Layout;

/// The values are the bits of a WAV file's channel mask.
#[derive(Clone, Copy, PartialEq)]
enum Speaker {
    Left = 0x1,
    Right = 0x2,
    Centre = 0x4,
    Lfe = 0x8,
    BackLeft = 0x10,
    BackRight = 0x20,
    SideLeft = 0x200,
    SideRight = 0x400,
}
use Speaker::*;

const WAV_ORDER: [Speaker; 8] = [Left, Right, Centre, Lfe, BackLeft, BackRight, SideLeft, SideRight];
const ALSA_ORDER: [Speaker; 8] = [Left, Right, BackLeft, BackRight, Centre, Lfe, SideLeft, SideRight];

/// None for ambisonics.
fn of_layout(layout: Layout) -> &'static [Speaker] {
    match layout {
        Layout::Omni => &[Centre],
        Layout::Quad => &ALSA_ORDER[..4],
        Layout::Binaural | Layout::Stereo | Layout::Surround51 | Layout::Surround71 => &WAV_ORDER[..layout.channels()],
        Layout::Ambix1 | Layout::Ambix2 | Layout::Ambix3 => &[],
    }
}

fn of_device(channels: usize) -> &'static [Speaker] {
    let order = if cfg!(target_os = "linux") { &ALSA_ORDER } else { &WAV_ORDER };
    match channels {
        0 | 1 => &[Centre],
        2 | 3 => &order[..2],
        4 | 5 => &ALSA_ORDER[..4],
        6 | 7 => &order[..6],
        _ => order,
    }
}

pub(super) fn channel_mask(layout: Layout) -> u32 {
    of_layout(layout).iter().map(|&speaker| speaker as u32).sum()
}

/// Each channel of a layout, a channel of the device that plays it, and the gain. Speakers that the device lacks are
/// folded into their neighbours. None if it has too few channels for ambisonics.
pub(super) fn routes(layout: Layout, channels: usize) -> Option<Vec<(usize, usize, f32)>> {
    if of_layout(layout).is_empty() {
        return (channels >= layout.channels()).then(|| (0..layout.channels()).map(|c| (c, c, 1.0)).collect());
    }
    let (mut routes, mut waiting) =
        (Vec::new(), Vec::from_iter((0..).zip(of_layout(layout)).map(|(c, &s)| (c, s, 1.0))));
    while let Some((from, speaker, gain)) = waiting.pop() {
        if let Some(to) = of_device(channels).iter().position(|&other| other == speaker) {
            routes.push((from, to, gain));
            continue;
        }
        let instead: &[Speaker] = match speaker {
            Left | Right => &[Centre],
            Centre => &[Left, Right],
            Lfe => &[],
            BackLeft => &[Left],
            BackRight => &[Right],
            SideLeft => &[BackLeft],
            SideRight => &[BackRight],
        };
        let share = if matches!(speaker, SideLeft | SideRight) { 1.0 } else { FRAC_1_SQRT_2 };
        waiting.extend(instead.iter().map(|&other| (from, other, gain * share)));
    }
    Some(routes)
}
