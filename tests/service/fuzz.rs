//! Seeded fuzzing. Whatever bytes come, a decoder gives a value or an error, and the engine takes any value.

use fastrand::Rng;
use nextroom::client::{Pose, Sound};
use nextroom::protocol::{self, Change, Question, Reply, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::*;

/// Bytes that are often a message: small numbers for variants and names, and floats both plain and awkward.
fn plausible(random: &mut Rng) -> Vec<u8> {
    let floats = [0.0, 0.0, 1.0, 1.0, 0.5, 2.0, 3.0, -1.0, 1e-40, 1e5, 1e30, -1e300, f64::INFINITY, f64::NAN];
    let mut bytes = vec![random.u8(..16), random.u8(..8)];
    while bytes.len() < 400 {
        let float = floats[random.usize(..floats.len())];
        match random.u8(..20) {
            0..8 => bytes.push(random.u8(..3)),
            8 => bytes.push(random.u8(..)),
            9 => bytes.extend([255, 255, 255, 255, 15]),
            10..16 => bytes.extend((float as f32).to_le_bytes().repeat(random.usize(1..8))),
            _ => bytes.extend(float.to_le_bytes().repeat(random.usize(1..4))),
        }
    }
    bytes
}

fn any<T: DeserializeOwned>(random: &mut Rng) -> T {
    std::iter::repeat_with(|| postcard::take_from_bytes(&plausible(random)).map(|(value, _)| value))
        .flatten()
        .next()
        .unwrap()
}

pub fn damage(bytes: &mut Vec<u8>, random: &mut Rng) {
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..=bytes.len());
        match random.u8(..8) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, random.u8(..)),
            2 => drop(bytes.splice(at..at, [255; 9])),
            _ => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte = random.u8(..)),
        }
    }
}

fn decodes_or_says_why<T: Serialize + DeserializeOwned>(seed: u64) {
    let (random, mut counts) = (&mut Rng::with_seed(seed), [0; 2]);
    for _ in 0..20_000 {
        let mut bytes = protocol::encode(&any::<T>(random)).unwrap().split_off(4);
        let again = protocol::decode::<T>(&bytes).unwrap();
        assert_eq!(protocol::encode(&again).unwrap()[4..], bytes);
        damage(&mut bytes, random);
        let decoded = protocol::decode::<T>(&bytes).inspect_err(|why| assert!(why.to_string().contains("malformed")));
        counts[usize::from(decoded.is_ok())] += 1;
    }
    assert!(counts.iter().all(|&count| count > 1000), "{counts:?}");
}

#[test]
fn any_bytes_are_a_message_or_an_error() {
    decodes_or_says_why::<Request>(1);
    decodes_or_says_why::<Reply>(2);
}

#[test]
fn any_changes_and_queries_leave_the_engine_running_and_its_sound_finite() {
    let folder = tempfile::tempdir().unwrap();
    let wav = folder.path().join("heard.wav");
    let mut game = service::in_process(Settings { wav: Some(wav.clone()), ..quiet() }).unwrap();
    game.load_level(two_rooms());
    let random = &mut Rng::with_seed(std::env::var("NEXTROOM_SEED").map_or(3, |seed| seed.parse().unwrap()));
    for _ in 0..40 {
        game.set_axes(Default::default());
        game.act_for(None);
        for number in 0..3 {
            game.load_clip(number, Sound::Samples { rate: 48_000, samples: vec![0.1; 500] });
            game.set_source(number, THERE);
        }
        game.set_part(0, mesh_of(&[([1.0; 3], [1.5; 3])]), Pose::default());
        // The window's changes would switch to a GPU, and questions that load would open whatever file they named.
        let changes: Vec<Change> = std::iter::repeat_with(|| any(random))
            .filter(|change| !matches!(change, Change::Watch(_)))
            .take(150)
            .collect();
        changes.into_iter().for_each(|change| game.change(change));
        for question in (0..10).map(|_| any::<Question>(random)).filter(|question| question.loads().is_none()) {
            assert!(!matches!(game.ask(question, Some).wait(), Err(ClientError::Lost)));
        }
        step(&mut game, 1);
        for event in game.events() {
            assert!(!matches!(&event, Event::Lost(_)), "{event:?}");
        }
    }
    game.close().unwrap();
    assert!(samples_of(&wav).iter().all(|sample| sample.abs() <= 1.0));
}
