//! What a sound card's callback, or a game's own mixer, gets.

use std::time::Duration;

use glam::Vec3;
use nextroom::client::{LinkSettings, Shape};
use nextroom::output::Converter;
use nextroom::render::{BLOCK, Layout, Play};
use nextroom::service::{self, Settings};
use nextroom::sound::{Clip, Feed};
use nextroom::trace::Backend;

use crate::lifetimes::without_the_heap;
use crate::measure::*;
use crate::scene::*;

/// A second of a click in a room, with a faint tone at 200 Hz.
fn played(rate: u32, frames: usize) -> Vec<f32> {
    let ((mut mixer, mut renderer), mut samples) = (rig(Layout::Omni), vec![0.0; rate as usize]);
    let mut converter = Converter::new(Layout::Omni, 1, rate).unwrap();
    mixer.play(SOURCE, impulse(), Play::default()).unwrap();
    mixer
        .start(
            nextroom::render::Outlet::Music,
            nextroom::render::Signal::Clip(tone(200)),
            Play { gain: 1e-4, ..LOOP },
            nextroom::render::Start::After(0),
        )
        .unwrap();
    mixer.publish(&only(wet(room(0.7, Vec3::ZERO)))).unwrap();
    without_the_heap(|| {
        samples.chunks_mut(frames).for_each(|buffer| converter.fill(buffer, &mut |block| renderer.process(block)));
    });
    samples
}

#[test]
fn any_callback_gets_the_same_samples_and_any_rate_the_same_pitch_and_decay() {
    for rate in [44_100, 48_000, 96_000] {
        let samples = played(rate, 4096);
        assert!([1, 279, 682].into_iter().all(|frames| played(rate, frames) == samples));
        let clip = Clip::from_rate(samples, rate).unwrap();
        let Decay { level, t20, .. } = Decay::of(clip.samples(), MIDS);
        assert!(level.abs() < 0.2 && (t20 / 0.7 - 1.0).abs() < 0.03, "at {rate} Hz: {level} dB and {t20} s");
        let tone = at_frequency(&clip.samples()[36_000..45_600], 200.0).norm() / 4800.0;
        assert!((tone / 1e-4 - 1.0).abs() < 0.05, "at {rate} Hz the tone is {tone}");
    }
}

#[test]
fn neither_end_of_a_link_uses_the_heap() {
    let mut feed = Feed::new(48_000, 1).unwrap();
    without_the_heap(|| (0..1000).for_each(|_| feed.keep_time(&[0.5; BLOCK])));
    assert_eq!(feed.queued(), 1000 * BLOCK as u64);

    let (output, layout) = (Some("null".into()), Some(Layout::Omni));
    let mut game =
        service::in_process(Settings { output, layout, backend: Some(Backend::Cpu), ..Settings::default() }).unwrap();
    let shape = Shape { inputs: 1, channels: 1, period: 100 };
    let (mut link, _) = game.open_link(0, &LinkSettings { shape, layout: "omni".into(), wet: false }).unwrap();
    game.set_listener([0.0; 3], [0.0, 0.0, 0.0, 1.0]);
    game.set_source(0, [2.0, 0.0, 0.0]);
    game.route(0, 0, Some(0));
    game.commit();
    let mut out = [0.0; 100];
    without_the_heap(|| {
        for _ in 0..30_000 {
            link.send(0, &[0.5; 100]).unwrap();
            link.receive(&mut out).unwrap();
            if out[0] > 0.24 {
                break;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    });
    assert!((out[99] - 0.25).abs() < 0.02, "{}", out[99]);
}
