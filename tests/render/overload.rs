//! More voices than there is time for.

use glam::Vec3;
use nextroom::emission::Voicing;
use nextroom::render::{self, BLOCK, Detail, Layout, Mixer, Settings};
use nextroom::snapshot::{Heard, Snapshot, SourceId};

use crate::measure::*;
use crate::scene::*;

/// Voices of four taps, each quieter than the last and with a tone of its own.
fn crowd(mixer: &mut Mixer, count: u32) -> Snapshot {
    let heard = |id: u32| {
        let tap = |path| arrival(path, 0.0, if path == 0 { 1.0 / (1.0 + id as f32) } else { 0.0 }, Vec3::X);
        Heard { source: SourceId(id), ..dry(&[0, 1, 2, 3].map(tap)) }
    };
    let tones: Vec<_> = (0..count.min(100)).map(|id| tone(100 + 50 * id)).collect();
    (0..count).zip(tones.iter().cycle()).for_each(|(id, tone)| mixer.play(SourceId(id), tone.clone(), LOOP).unwrap());
    Snapshot { sources: (0..count).map(heard).collect(), ..Snapshot::default() }
}

#[test]
fn detail_goes_by_priority_and_protected_dialogue_stays() {
    let settings = Settings { layout: Layout::Omni, limiter: false, budget: 40, ..Settings::default() };
    let (mut mixer, mut renderer) = render::new(&settings);
    let mut snapshot = crowd(&mut mixer, 100);
    snapshot.sources[99].voicing.protected = true;
    snapshot.sources[98].voicing = Voicing { priority: 30.0, ..Voicing::default() };
    snapshot.sources[0].voicing.priority = -60.0;
    mixer.publish(&snapshot).unwrap();
    let sound = take(&mut renderer, 4800);
    let render::Statistics { voices, taps, reduced, dropped, .. } = mixer.statistics();
    assert_eq!((voices, taps, reduced, dropped), (25, 40, 20, 75));
    for (id, detail) in [
        (99, Detail::Full),
        (98, Detail::Full),
        (1, Detail::Full),
        (20, Detail::Reduced),
        (50, Detail::Silent),
        (0, Detail::Silent),
    ] {
        let energy = (at_frequency(&sound, f64::from(100 + 50 * id)).norm() / 2400.0).powi(2) * f64::from(1 + id);
        assert_eq!(mixer.detail(SourceId(id)), Some(detail));
        assert!((energy - f64::from(detail != Detail::Silent)).abs() < 1e-3, "voice {id} has {energy} of its energy");
    }

    // With room again, a dropped voice fades in where it would have been.
    snapshot.sources.retain(|heard| heard.source == SourceId(0));
    mixer.publish(&snapshot).unwrap();
    let back = take(&mut renderer, 4800);
    assert!(back[2400..].iter().zip(&tone(100).samples()[7200..]).all(|(a, b)| (a - b).abs() < 1e-4));
    assert_eq!((mixer.statistics().reduced, mixer.statistics().dropped), (0, 0));
}

#[test]
fn a_slow_machine_sheds_work_until_it_keeps_up_and_takes_it_back_later() {
    let (mut mixer, mut renderer) = rig(Layout::Omni);
    let snapshot = crowd(&mut mixer, 1000);
    // The load is made up from the work, so the test holds on any machine.
    let mut load_after = |windows: usize, per_tap: f32| {
        let mut load = 0.0;
        for _ in 0..windows {
            mixer.publish(&snapshot).unwrap();
            take(&mut renderer, 6 * BLOCK);
            load = 0.1 + per_tap * mixer.statistics().taps as f32;
            (0..16).for_each(|block| renderer.note_load(if block % 5 == 0 { 9.0 } else { load }));
        }
        (load, mixer.statistics().reduced + mixer.statistics().dropped)
    };
    assert_eq!(load_after(2, 1e-4).1, 0, "a few blocks that the system held up are no overload");
    let (load, shed) = load_after(6, 5e-4);
    assert!((0.6..0.8).contains(&load) && shed > 500, "{load} and {shed}");
    assert_eq!(load_after(30, 1e-4).1, 0);
}
