//! Voices that are changed as they play, streams and music.

use std::sync::Arc;

use glam::{Quat, Vec3};
use nextroom::client::Bearing;
use nextroom::render::{
    self, BLOCK, Control, Handle, Layout, Mixer, Outlet, Play, RenderError, Renderer, Signal, Start,
};
use nextroom::snapshot::{Heard, Snapshot};
use nextroom::sound::{Clip, Feed, SoundFault};
use nextroom::units::Seconds;

use crate::measure::*;
use crate::scene::*;

/// Frames that the echo is late by: 1/8 s, which is exact.
const ECHO: usize = 6000;

struct Desk {
    mixer: Mixer,
    renderer: Renderer,
    snapshot: Snapshot,
    voice: Handle,
}

impl Desk {
    /// With the direct sound on the left speaker, and an echo on the right.
    fn new(signal: Signal, play: Play) -> Self {
        let (mut mixer, renderer) = rig(Layout::Stereo);
        let snapshot = only(dry(&[arrival(0, 0.0, 1.0, Vec3::NEG_X), arrival(1, 0.125, 1.0, Vec3::X)]));
        let voice = mixer.start(Outlet::Source(SOURCE), signal, play, Start::After(0)).unwrap();
        Self { mixer, renderer, snapshot, voice }
    }

    fn control(&mut self, control: Control) -> &mut Self {
        self.mixer.control(&self.voice, control).unwrap();
        self
    }

    /// Publishes, and renders some blocks, interleaved.
    fn run(&mut self, blocks: usize) -> Vec<f32> {
        self.mixer.publish(&self.snapshot).unwrap();
        take(&mut self.renderer, blocks * BLOCK)
    }

    fn direct(&mut self, blocks: usize) -> Vec<f32> {
        split(&self.run(blocks), 2).remove(0)
    }
}

/// Each sample is its own frame's number, counting from 1.
fn counter(frames: usize) -> Signal {
    Signal::Clip(Arc::new(Clip::new((1..=frames).map(|frame| frame as f32).collect())))
}

fn assert_tone(samples: &[f32], hertz: f64, purity: f64) {
    let (level, stray) =
        (decibels(2.0 * energy(samples) / samples.len() as f64), outside(samples, hertz - 60.0, hertz + 60.0));
    assert!(level.abs() < 0.1 && stray < purity, "{hertz} Hz is at {level:.2} dB, with {stray:.0} dB besides");
}

#[test]
fn a_pitch_holds_from_the_first_sample_and_changes_as_it_plays() {
    let mut desk = Desk::new(Signal::Clip(tone(2000)), LOOP);
    for pitch in [1.5, 0.0625, 0.93, 1.0, 8.0] {
        assert_tone(&desk.control(Control::Pitch(pitch)).direct(40), 2000.0 * f64::from(pitch), -58.0);
    }
    let mut desk = Desk::new(counter(4800), Play::default());
    let sound = desk.control(Control::Pitch(2.0)).direct(20);
    assert!((sound[1000] - 2001.0).abs() < 0.01 && sound[2399] > 4000.0 && energy(&sound[2400..]) == 0.0);
}

#[test]
fn an_echo_repeats_every_change_and_none_clicks() {
    let (mut desk, mut random, mut sound) =
        (Desk::new(Signal::Clip(tone(200)), LOOP), fastrand::Rng::with_seed(1), Vec::new());
    for update in 0..200 {
        desk.control(Control::Gain(0.2 + random.f32(), Seconds(0.1 * random.f32())));
        desk.control(Control::Pitch(1.0 + 0.3 * (update as f32 * 0.1).sin()));
        desk.control(Control::Pause(update % 11 == 5));
        if update % 7 == 3 {
            desk.control(Control::Seek(random.u64(..100_000)));
        }
        desk.snapshot.sources[0].epoch = update / 50;
        sound.extend(desk.run(3));
    }
    let [direct, echo] = <[_; 2]>::try_from(split(&sound, 2)).unwrap();
    assert!(energy(&direct) > 1e4 && outside(&direct, 0.0, 2000.0) < -70.0, "{}", outside(&direct, 0.0, 2000.0));
    assert!(direct.iter().zip(&echo[ECHO..]).all(|(direct, echo)| (direct - echo).abs() < 1e-3));
}

#[test]
fn changes_that_outrun_a_long_delay_are_thinned_and_the_last_one_holds() {
    let mut desk = Desk::new(Signal::Clip(tone(200)), LOOP);
    desk.snapshot.sources[0].arrivals[1].delay = Seconds(2.0);
    let mut sound = Vec::new();
    for block in 0..800 {
        sound.extend(desk.control(Control::Pitch(1.0 + block.min(500) as f32 / 500.0)).run(1));
    }
    let [direct, echo] = <[_; 2]>::try_from(split(&sound, 2)).unwrap();
    assert!(direct.iter().zip(&echo[96_000..]).all(|(direct, echo)| (direct - echo).abs() < 1e-3));
    assert_tone(&direct[600 * BLOCK..], 400.0, -60.0);
}

#[test]
fn an_echo_that_appears_finds_the_past_of_a_changing_voice() {
    let (mut desk, mut sound) = (Desk::new(Signal::Clip(tone(200)), LOOP), Vec::new());
    let echo = desk.snapshot.sources[0].arrivals.pop();
    for update in 0..60 {
        desk.snapshot.sources[0].arrivals.extend(echo.filter(|_| update == 40));
        sound.extend(desk.control(Control::Pitch(1.0 + 0.01 * update as f32)).run(4));
    }
    let [direct, echo] = <[_; 2]>::try_from(split(&sound, 2)).unwrap();
    let faded_in = 165 * BLOCK;
    assert!(direct[faded_in - ECHO..].iter().zip(&echo[faded_in..]).all(|(direct, echo)| (direct - echo).abs() < 1e-3));
}

#[test]
fn a_voice_pauses_seeks_leaves_its_loop_and_says_when_it_has_finished() {
    let mut desk = Desk::new(counter(5000), LOOP);
    assert_eq!(energy(&desk.control(Control::Pause(true)).direct(2)), 0.0);
    assert_eq!(desk.control(Control::Pause(false)).direct(4)[..2], [1.0, 2.0]);
    assert_eq!(energy(&desk.control(Control::Pause(true)).direct(9)[480..]), 0.0);
    assert_eq!(desk.voice.position(), 1024);
    assert_eq!(desk.control(Control::Pause(false)).direct(4)[600], 1625.0);
    assert_eq!(desk.control(Control::Seek(4000)).direct(8)[999..1001], [5000.0, 1.0]);
    assert_eq!(desk.voice.position(), 1048);
    desk.control(Control::Loop(false)).run(15);
    assert!(!desk.voice.is_finished());
    assert_eq!(desk.direct(1)[111..113], [5000.0, 0.0]);
    assert!(desk.voice.is_finished() && desk.voice.position() == 5000 && desk.mixer.is_playing(SOURCE));
    assert_eq!(energy(&desk.control(Control::Seek(0)).direct(40)), 0.0);
    desk.run(1);
    assert!(!desk.mixer.is_busy());
}

#[test]
fn a_stop_takes_as_long_as_its_fade_whatever_else_is_asked() {
    let mut desk = Desk::new(Signal::Clip(Arc::new(Clip::new(vec![1.0; 100]))), LOOP);
    desk.run(1);
    let mut sound = desk.control(Control::Stop(Seconds(0.25))).direct(10);
    sound.extend(desk.control(Control::Gain(5.0, Seconds(0.0))).control(Control::Stop(Seconds(9.0))).direct(36));
    assert!(!desk.voice.is_finished());
    sound.extend(desk.direct(2));
    assert!(desk.voice.is_finished() && sound.is_sorted_by(|a, b| a + 1e-6 >= *b));
    assert!((sound[6000] - 0.5).abs() < 1e-3 && sound[11_900] > 0.0 && energy(&sound[12_000..]) == 0.0);
}

#[test]
fn bad_controls_are_refused_by_name() {
    let mut desk = Desk::new(counter(10), LOOP);
    let mut refusal = |control| desk.mixer.control(&desk.voice, control).unwrap_err();
    assert_eq!(refusal(Control::Pitch(0.0)), RenderError::Pitch(0.0));
    assert_eq!(refusal(Control::Stop(Seconds(-1.0))), RenderError::Fade(-1.0));
    assert!(matches!(refusal(Control::Gain(f32::NAN, Seconds(0.0))), RenderError::Gain(_)));
    assert_eq!(desk.control(Control::Seek(u64::MAX)).direct(1)[0], 6.0);
}

#[test]
fn a_stream_plays_each_sample_once_and_waits_when_it_runs_out() {
    let (mut feed, mut random) = (Feed::new(48_000, 1).unwrap(), fastrand::Rng::with_seed(2));
    let (mut desk, mut sound) = (Desk::new(Signal::Stream(feed.stream()), Play::default()), Vec::new());
    for update in 0..300 {
        let frames = if update == 100 { 60_000 } else { random.usize(..2) * random.usize(..2000) };
        feed.queue(&(feed.queued()..).take(frames).map(|frame| (frame + 1) as f32 / 1024.0).collect::<Vec<_>>())
            .unwrap();
        desk.snapshot.sources[0].epoch = u32::from(update > 150);
        sound.extend(desk.run(3));
        assert!(feed.played() <= feed.queued() && !desk.voice.is_finished());
    }
    feed.close();
    while !desk.voice.is_finished() {
        feed.top_up();
        sound.extend(desk.run(30));
    }
    sound.extend(desk.run(30));
    assert_eq!((feed.played(), desk.voice.position()), (feed.queued(), feed.queued()));
    for channel in split(&sound, 2) {
        let heard: Vec<_> =
            channel.iter().map(|sample| (sample * 1024.0).round() as u64).filter(|&frame| frame > 0).collect();
        assert!(heard.into_iter().eq(1..=feed.queued()));
    }
    assert!(matches!(feed.queue(&[0.0]), Err(SoundFault::Closed)));
}

#[test]
fn a_stream_at_another_rate_keeps_its_pitch_and_refuses_too_much() {
    for rate in [8000, 22_050, 44_100, 192_000] {
        let mut feed = Feed::new(rate, 1).unwrap();
        let step = std::f64::consts::TAU * 1000.0 / f64::from(rate);
        feed.queue(&(0..rate / 2).map(|frame| (step * f64::from(frame)).sin() as f32).collect::<Vec<_>>()).unwrap();
        assert_tone(&Desk::new(Signal::Stream(feed.stream()), Play::default()).direct(60), 1000.0, -55.0);
        assert_eq!(feed.played(), u64::from(rate) * 60 * BLOCK as u64 / 48_000);
    }
    assert!(matches!(Feed::new(4000, 1).unwrap().queue(&vec![0.0; 250_000]), Err(SoundFault::TooMuchQueued)));
    assert!(matches!(Feed::new(48_000, 2).unwrap().queue(&[0.0]), Err(SoundFault::HalfFrame)));
}

#[test]
fn music_keeps_its_two_channels_untouched_and_starts_on_its_frame() {
    let frames = [0.5, 0.0, 0.0, -0.25];
    let mut feed = Feed::new(48_000, 2).unwrap();
    feed.queue(&frames).unwrap();
    let [clip, _] = Clip::both_from_rate(frames.into(), 2, 48_000).unwrap();
    let (mut mixer, mut renderer) = rig(Layout::Binaural);
    mixer.start(Outlet::Music, Signal::Clip(clip.clone()), Play::default(), Start::After(301)).unwrap();
    mixer.start(Outlet::Music, Signal::Stream(feed.stream()), Play::default(), Start::At(1000)).unwrap();
    mixer.publish(&Snapshot::default()).unwrap();
    let mut expected = vec![0.0; 4000];
    [602, 2000].into_iter().for_each(|at| expected[at..][..4].copy_from_slice(&frames));
    assert_eq!(take(&mut renderer, 2000), expected);

    let (mut mixer, mut renderer) = rig(Layout::Ambix1);
    mixer.start(Outlet::Music, Signal::Clip(clip), Play::default(), Start::After(0)).unwrap();
    mixer.publish(&Snapshot::default()).unwrap();
    assert!(intensity(&split(&take(&mut renderer, 1), 4)).abs_diff_eq(Vec3::new(-0.5, 0.0, -0.866), 1e-3));
}

#[test]
fn an_inaudible_voice_is_not_rendered_but_keeps_its_place() {
    let mut desk = Desk::new(counter(100_000), Play::default());
    let far = Heard { reverberation: room(0.5, Vec3::ZERO), ..dry(&[arrival(0, 0.0, 1e-14, Vec3::NEG_X)]) };
    let near = std::mem::replace(&mut desk.snapshot, only(far));
    desk.snapshot.sources[0].reverberation.envelope.iter_mut().for_each(|bin| *bin *= 1e-14);
    assert_eq!(energy(&desk.run(100)), 0.0);
    let render::Statistics { voices, taps, inaudible, .. } = desk.mixer.statistics();
    assert_eq!((voices, taps, inaudible), (0, 0, 1));
    assert!(desk.voice.position().abs_diff(96 * BLOCK as u64) <= 4 * BLOCK as u64);
    desk.snapshot.sources[0].arrivals.clone_from(&near.sources[0].arrivals);
    assert!((desk.direct(8)[2000] - (100 * BLOCK + 2001) as f32).abs() < 0.1);
}

#[test]
fn a_sound_on_the_head_keeps_its_bearing_however_the_listener_turns_until_it_is_moved() {
    let (mut mixer, mut renderer) = rig(Layout::Ambix1);
    let start = |mixer: &mut Mixer, outlet| mixer.start(outlet, Signal::Clip(tone(1000)), LOOP, Start::After(0));
    let left = Bearing { right: -3.0, ..Bearing::default() };
    let voice = start(&mut mixer, Outlet::Head(left)).unwrap();
    for (bearing, direction) in [(left, Vec3::NEG_X), (Bearing { ahead: 0.1, ..Bearing::default() }, Vec3::NEG_Z)] {
        mixer.set_bearing(&voice, bearing).unwrap();
        mixer.publish(&Snapshot { orientation: Quat::from_rotation_y(2.0), ..Snapshot::default() }).unwrap();
        take(&mut renderer, 8 * BLOCK);
        let heard = split(&take(&mut renderer, 9600), 4);
        assert_tone(&heard[0], 1000.0, -50.0);
        assert!(intensity(&heard).abs_diff_eq(direction, 1e-3), "{}", intensity(&heard));
    }
    assert_eq!(mixer.set_bearing(&voice, Bearing::default()), Err(RenderError::Bearing));
    let music = start(&mut mixer, Outlet::Music).unwrap();
    assert_eq!(mixer.set_bearing(&music, left), Err(RenderError::NotOnHead));
    let refused = (0..render::MAX_ON_HEAD).filter_map(|_| start(&mut mixer, Outlet::Head(left)).err());
    assert_eq!(Vec::from_iter(refused), [RenderError::TooManyOnHead]);
}

#[test]
fn the_master_gain_holds_from_the_first_sample_and_takes_a_sounding_tail_without_a_click() {
    let tail = |gains: [f32; 2]| {
        let ((mut mixer, mut renderer), snapshot) = (rig(Layout::Omni), only(wet(room(2.0, Vec3::ZERO))));
        mixer.play(SOURCE, impulse(), Play::default()).unwrap();
        gains.map(|gain| {
            mixer.set_master_gain(gain).unwrap();
            mixer.publish(&snapshot).unwrap();
            take(&mut renderer, 40 * BLOCK)
        })
    };
    let (whole, turned) = (tail([1.0; 2]), tail([0.5, 0.0]));
    assert!(energy(&whole[0]) > 0.1 && whole[0].iter().zip(&turned[0]).all(|(whole, half)| 0.5 * whole == *half));
    let gains = Vec::from_iter(turned[1].iter().zip(&whole[1]).map(|(turned, whole)| turned / whole));
    assert!(gains[0] > 0.499 && gains[5 * BLOCK] < 0.05 && gains[30 * BLOCK] == 0.0);
    assert!(gains.windows(2).all(|pair| (pair[0] - pair[1]).abs() < 1e-3));
}
