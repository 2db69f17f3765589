//! Starts, stops, jumps, limits and bad input, and the audio thread's rules.

use std::alloc::{GlobalAlloc, System};
use std::cell::Cell;
use std::sync::Arc;

use glam::{Quat, Vec3};
use nextroom::emission::Voicing;
use nextroom::render::{
    self, BLOCK, Control, Layout, MAX_ARRIVALS, MAX_OVERLAP, Play, RenderError, Settings, Signal, Start,
};
use nextroom::snapshot::{Behind, Doorway, Heard, Reverberation, Snapshot, SourceId};
use nextroom::sound::{Clip, Feed};
use nextroom::units::{Energy, Seconds};

use crate::measure::*;
use crate::scene::*;

thread_local! {
    static HEAP_CALLS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it passes every call on to the system's allocator. The provided methods call these two.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: std::alloc::Layout) -> *mut u8 {
        HEAP_CALLS.set(HEAP_CALLS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: std::alloc::Layout) {
        HEAP_CALLS.set(HEAP_CALLS.get() + 1);
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Fails if the work allocates or frees on this thread.
#[track_caller]
pub fn without_the_heap(work: impl FnOnce()) {
    let before = HEAP_CALLS.get();
    work();
    assert_eq!(HEAP_CALLS.get(), before, "the audio thread used the heap");
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Sources that come, go, jump, play, stream, change and stop at random, behind doors and against tight limits. The
/// renderer is given buffers of `frames`, and sometimes misses updates.
fn turmoil(layout: Layout, frames: usize) -> Vec<f32> {
    let (mut mixer, mut renderer) = render::new(&Settings { layout, max_voices: 6, budget: 70, ..Settings::default() });
    let (mut random, mut epochs, mut samples) = (fastrand::Rng::with_seed(4), [0; 8], Vec::new());
    let (kept, mut handles, mut feeds) = (impulse(), Vec::new(), Vec::<Feed>::new());
    for revision in 0..200 {
        let door = |id| Doorway { id: id + revision / 60, direction: Vec3::X, passes: Energy::splat(random.f32()) };
        let doors = (0..3).map(door).collect();
        let mut snapshot = Snapshot { orientation: Quat::from_rotation_y(random.f32()), sources: Vec::new(), doors };
        for (id, epoch) in (0..).map(SourceId).zip(&mut epochs) {
            let noise = Arc::new(Clip::new((0..random.usize(..3000)).map(|_| random.f32() - 0.5).collect()));
            let play = Play { looping: random.bool(), offset: random.usize(..3000), gain: 1.0 };
            let head = render::Outlet::Head(nextroom::client::Bearing { right: 1.0, up: random.f32(), ahead: 0.0 });
            let outlet =
                [render::Outlet::Music, head].into_iter().nth(random.usize(..8)).unwrap_or(render::Outlet::Source(id));
            let start = Start::After(random.u64(..900));
            match random.u8(..14) {
                0 => mixer.stop(id),
                1 => *epoch += 1,
                2 => continue,
                3 => _ = mixer.play(id, kept.clone(), play),
                4 => _ = mixer.play(id, noise, play),
                5..7 => handles.extend(mixer.start(outlet, Signal::Clip(noise), play, start)),
                7 => {
                    feeds.push(Feed::new(random.u32(4000..192_000), 2).unwrap());
                    let signal = [Signal::Stream, Signal::Input][random.usize(..2)](feeds[feeds.len() - 1].stream());
                    handles.extend(mixer.start(outlet, signal, play, start));
                }
                _ => feeds.iter_mut().rev().take(3).for_each(|feed| feed.queue(&[0.1; 90]).unwrap()),
            }
            for handle in handles.iter().rev().take(6) {
                let (fade, flag) = (Seconds(0.05 * random.f32()), random.bool());
                let controls = [
                    Control::Gain(random.f32(), fade),
                    Control::Pitch(0.1 + 7.9 * random.f32()),
                    Control::Pause(flag),
                    Control::Seek(random.u64(..4000)),
                    Control::Loop(flag),
                    Control::Stop(fade),
                ];
                controls
                    .into_iter()
                    .filter(|_| random.u8(..40) == 0)
                    .for_each(|control| mixer.control(handle, control).unwrap());
            }
            let (count, direction) = (random.usize(..=MAX_ARRIVALS), Vec3::new(random.f32() - 0.5, 0.1, random.f32()));
            let mut any = |_| arrival(random.u64(..40), random.f32() * 0.03, random.f32(), direction);
            let arrivals = (0..count).map(&mut any).collect();
            let reverberation = Reverberation { revision, ..room(0.2 + random.f32(), direction) };
            let door = Some(Behind { door: random.u64(..8), passed: Energy::splat(random.f32()), revision });
            let (radius, travel_delay, doppler) = (9.0 * random.f32(), random.f32(), random.f32());
            let voicing = Voicing { radius, travel_delay, doppler, ..Voicing::default() };
            snapshot.sources.push(Heard { source: id, epoch: *epoch, arrivals, reverberation, door, voicing });
        }
        mixer.publish(&snapshot).unwrap();
        let from = samples.len();
        samples.resize(from + random.usize(..4) * 300 * layout.channels(), 0.0);
        without_the_heap(|| {
            samples[from..].chunks_mut(frames * layout.channels()).for_each(|buffer| renderer.process(buffer));
            renderer.note_load(0.5);
        });
    }
    handles.iter().for_each(|handle| mixer.control(handle, Control::Stop(Seconds(0.0))).unwrap());
    for _ in 0..2 {
        mixer.publish(&Snapshot::default()).unwrap();
        take(&mut renderer, 9600);
    }
    assert_eq!((Arc::strong_count(&kept), mixer.statistics().voices), (1, 0), "a clip was never given back");
    assert!(!mixer.is_busy() && handles.iter().all(render::Handle::is_finished));
    samples
}

#[test]
fn any_buffer_size_gives_the_same_limited_samples_without_the_heap() {
    let expected = turmoil(Layout::Binaural, 4096);
    let peak = expected.iter().fold(0.0, |peak: f32, sample| peak.max(sample.abs()));
    assert!((0.8..0.9).contains(&peak), "the peak is {peak}");
    assert!([1, 279, 682].into_iter().all(|frames| turmoil(Layout::Binaural, frames) == expected));
    assert!(energy(&turmoil(Layout::Surround71, 256)) > 1.0);
}

#[test]
fn a_reused_source_starts_in_its_new_place_and_leaves_nothing_from_the_old() {
    let (mut mixer, mut renderer) = rig(Layout::Ambix1);
    let mut samples = Vec::new();
    // Each click is still on its way when the source has moved on twice.
    let places = [Some((0.03125, Vec3::X)), None, Some((0.0625, Vec3::NEG_X)), None];
    for (epoch, place) in (0..200).zip(places.iter().cycle()) {
        let arrivals: Vec<_> = place.iter().map(|&(delay, direction)| arrival(0, delay, 1.0, direction)).collect();
        mixer.play(SOURCE, impulse(), Play::default()).unwrap();
        mixer.publish(&only(Heard { epoch, ..dry(&arrivals) })).unwrap();
        samples.extend(take(&mut renderer, 3 * BLOCK));
    }
    samples.extend(take(&mut renderer, 4000));
    let mut expected = vec![0.0; samples.len()];
    for round in 0..50 {
        expected[(round * 12 * BLOCK + 1500) * 4..][..2].copy_from_slice(&[1.0, -1.0]);
        expected[((round * 12 + 6) * BLOCK + 3000) * 4..][..2].copy_from_slice(&[1.0, 1.0]);
    }
    assert!(samples == expected);
}

#[test]
fn a_loop_carries_on_through_a_jump() {
    let still = |jumps: f32| {
        let at = |time: f32| only(Heard { epoch: (time * jumps) as u32, ..dry(&[arrival(0, 0.05, 1.0, Vec3::X)]) });
        follow(Layout::Omni, tone(440), 1.0, at).remove(0)
    };
    assert!(still(0.0).iter().zip(still(20.0)).all(|(a, b)| (a - b).abs() < 1e-4));
}

#[test]
fn a_source_that_is_removed_as_its_clip_ends_still_sounds_whole() {
    let heard = Heard { reverberation: room(0.8, Vec3::ZERO), ..dry(&[arrival(0, 0.4, 1.0, Vec3::X)]) };
    let [kept, removed] = [only(heard.clone()), Snapshot::default()].map(|after| {
        let (mut mixer, mut renderer) = rig(Layout::Omni);
        mixer.play(SOURCE, Arc::new(Clip::new(tone(500).samples()[..960].to_vec())), Play::default()).unwrap();
        mixer.publish(&only(heard.clone())).unwrap();
        take(&mut renderer, 960);
        mixer.publish(&after).unwrap();
        take(&mut renderer, 48_000)
    });
    assert!(energy(&kept) > 500.0 && kept == removed);
}

#[test]
fn a_stop_fades_without_a_click_and_only_with_the_next_publish() {
    let ((mut mixer, mut renderer), snapshot) = (rig(Layout::Omni), only(dry(&[arrival(0, 0.0, 1.0, Vec3::X)])));
    mixer.play(SOURCE, tone(200), LOOP).unwrap();
    assert_eq!(energy(&take(&mut renderer, BLOCK)), 0.0);
    mixer.publish(&snapshot).unwrap();
    mixer.stop(SOURCE);
    let mut samples = take(&mut renderer, 19 * BLOCK);
    assert_eq!((mixer.statistics().voices, mixer.statistics().taps, mixer.statistics().blocks), (1, 1, 20));
    mixer.publish(&snapshot).unwrap();
    samples.extend(take(&mut renderer, 19 * BLOCK));
    assert!(outside(&samples, 0.0, 2000.0) < -80.0);
    assert_eq!(energy(&samples[21 * BLOCK..]), 0.0);
    mixer.publish(&snapshot).unwrap();
    assert!(!mixer.is_playing(SOURCE));
}

#[test]
fn nonsense_in_one_source_is_reported_and_leaves_the_others_unchanged() {
    let good = Heard { reverberation: room(0.3, Vec3::X * 0.5), ..dry(&[arrival(0, 0.01, 0.1, Vec3::NEG_X)]) };
    let expected = response(Layout::Binaural, &only(good.clone()), 0.2);
    for arrival in [arrival(0, f32::NAN, 1.0, Vec3::X), arrival(0, 0.0, -1.0, Vec3::X), arrival(0, 0.0, 1.0, Vec3::NAN)]
    {
        let reverberation = Reverberation { envelope: [Energy::splat(f32::NAN); 32], ..room(1.0, Vec3::NAN) };
        let bad = Heard { source: SourceId(1), reverberation, ..dry(&[arrival]) };
        let (mut mixer, mut renderer) = rig(Layout::Binaural);
        [SOURCE, bad.source].into_iter().for_each(|id| mixer.play(id, impulse(), Play::default()).unwrap());
        let result = mixer.publish(&Snapshot {
            orientation: Quat::NAN,
            sources: vec![bad, good.clone()],
            ..Snapshot::default()
        });
        assert!(matches!(result, Err(RenderError::Unsound { id: SourceId(1), .. })));
        assert!(split(&take(&mut renderer, 9600), 2) == expected);
    }
}

#[test]
fn the_renderer_recovers_from_samples_that_overflow() {
    let (mut mixer, mut renderer) = render::new(&Settings::default());
    let snapshot = only(Heard { reverberation: room(0.2, Vec3::ZERO), ..dry(&[arrival(0, 0.0, 100.0, Vec3::ZERO)]) });
    mixer.play(SOURCE, Arc::new(Clip::new(vec![f32::MAX, 1e30, -1e18])), Play::default()).unwrap();
    mixer.play(SOURCE, tone(300), Play { gain: 0.01, ..LOOP }).unwrap();
    mixer.publish(&snapshot).unwrap();
    let samples = take(&mut renderer, 4 * 48_000);
    assert!(samples.iter().all(|sample| sample.abs() < 0.9));
    assert!(outside(&split(&samples, 2)[0][150_000..], 290.0, 310.0) < -60.0);
}

#[test]
fn the_limiter_leaves_quiet_sound_alone_and_keeps_a_loud_tone_pure() {
    let play = |gain: f32, limiter: bool| {
        let (mut mixer, mut renderer) = render::new(&Settings { layout: Layout::Omni, limiter, ..Settings::default() });
        mixer.play(SOURCE, tone(60), Play { gain, ..LOOP }).unwrap();
        mixer.publish(&only(dry(&[arrival(0, 0.0, 1.0, Vec3::X)]))).unwrap();
        take(&mut renderer, 48_000)
    };
    assert!(play(0.88, true)[render::LIMITER_DELAY..] == play(0.88, false)[..48_000 - render::LIMITER_DELAY]);
    let loud = play(30.0, true);
    assert!(loud.iter().all(|sample| sample.abs() < 0.9) && outside(&loud[4800..], 50.0, 70.0) < -70.0);
}

#[test]
fn a_swelling_tone_meets_the_limiter_without_a_click() {
    let (mut mixer, mut renderer) = render::new(&Settings { layout: Layout::Omni, ..Settings::default() });
    let swell = (0..48_000).map(|frame| f64::from(frame) / 12_000.0 * (f64::from(frame) * 0.026).sin());
    mixer.play(SOURCE, Arc::new(Clip::new(swell.map(|sample| sample as f32).collect())), Play::default()).unwrap();
    mixer.publish(&only(dry(&[arrival(0, 0.0, 1.0, Vec3::X)]))).unwrap();
    let limited = take(&mut renderer, 47_000);
    assert!(limited.iter().all(|sample| sample.abs() < 0.9) && outside(&limited, 0.0, 2000.0) < -80.0);
}

#[test]
fn a_play_starts_on_the_frame_that_it_asks_for_even_across_a_jump() {
    let (mut mixer, mut renderer) =
        render::new(&Settings { layout: Layout::Omni, limiter: false, ..Settings::default() });
    let mut snapshot = only(dry(&[arrival(0, 0.0, 1.0, Vec3::X)]));
    mixer.play_at(1234, SOURCE, impulse(), Play::default()).unwrap();
    mixer.publish(&snapshot).unwrap();
    let mut samples = take(&mut renderer, 512);
    snapshot.sources[0].epoch += 1;
    mixer.publish(&snapshot).unwrap();
    samples.extend(take(&mut renderer, 2000));
    assert_eq!((samples[1234], samples.iter().sum::<f32>()), (1.0, 1.0));
}

#[test]
fn limits_are_errors_and_pass_when_there_is_room_again() {
    let settings = Settings { layout: Layout::Omni, max_voices: 1, ..Settings::default() };
    let (mut mixer, mut renderer) = render::new(&settings);
    assert!(matches!(mixer.play(SOURCE, impulse(), Play { gain: f32::NAN, ..LOOP }), Err(RenderError::Gain(_))));
    (0..MAX_OVERLAP).for_each(|_| mixer.play(SOURCE, impulse(), Play::default()).unwrap());
    assert_eq!(mixer.play(SOURCE, impulse(), LOOP), Err(RenderError::TooMuchOverlap(SOURCE)));
    assert_eq!(mixer.play(SourceId(1), impulse(), LOOP), Err(RenderError::TooManyVoices(1)));
    let crowd = only(dry(&[arrival(0, 0.0, 1.0, Vec3::X); MAX_ARRIVALS + 1]));
    assert_eq!(mixer.publish(&crowd), Err(RenderError::TooManyArrivals(SOURCE)));
    take(&mut renderer, 4800);
    assert_eq!(mixer.play(SourceId(1), impulse(), LOOP), Ok(()));
}
