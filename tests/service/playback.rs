//! Voices, streams and links, from a game's side.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use nextroom::client::{
    Bearing, Client, Control, Event, Link, LinkError, LinkSettings, Outlet, Play, Shape, Sound, Start, VoiceId,
};
use nextroom::protocol::{self, link, playback};

use super::{AHEAD, Server, complaints, eventually, launch, listen, samples_of, signal, status_when};

/// All that happens to voices until these have finished.
fn until_finished(game: &mut Client, voices: &[VoiceId]) -> Vec<Event> {
    let mut events = Vec::new();
    eventually(|| {
        events.extend(game.events());
        voices.iter().all(|&voice| events.contains(&Event::Playback(playback::Event::Finished(voice)))).then_some(())
    });
    events
}

fn played(voice: VoiceId, frames: u64) -> Event {
    Event::Playback(playback::Event::Played { voice, frames })
}

#[test]
fn one_frames_music_stream_and_one_shot_are_heard_on_their_samples_and_report_their_ends() {
    let wav = tempfile::NamedTempFile::new().unwrap();
    let mut game = launch(&["--layout=stereo", "--wav", wav.path().to_str().unwrap()]);
    game.load_clip(0, Sound::Stereo { rate: 48_000, samples: vec![0.5, -0.25] });
    game.load_clip(1, Sound::Samples { rate: 48_000, samples: vec![0.5] });
    game.set_listener([0.0; 3], AHEAD);
    let music = game.start(Play::clip(0, Outlet::Music));
    let chat = game.start(Play { start: Start::After(1000), gain: 0.5, ..Play::stream(48_000, 1, Outlet::Music) });
    game.queue(chat, &[0.25, 0.5]);
    game.control(chat, Control::EndStream);
    game.play_at([3.43, 0.0, 0.0], 1, 1.0);
    let refused = game.start(Play { pitch: 100.0, ..Play::clip(1, Outlet::Music) });
    game.commit();
    let events = until_finished(&mut game, &[music, chat, refused]);
    assert!(events.contains(&played(chat, 2)));
    assert!(events.iter().any(|event| matches!(event, Event::Refused(why) if why.contains("pitch is 100"))));
    game.control(music, Control::Pause(true));
    assert_eq!(status_when(&mut game, |status| status.sources == 0).refused, 1);
    game.close().unwrap();

    let samples: Vec<f32> = hound::WavReader::open(wav.path()).unwrap().samples().map(Result::unwrap).collect();
    let sound = &samples[samples.iter().position(|&sample| sample != 0.0).unwrap()..];
    assert_eq!(sound[..2], [0.5, -0.25]);
    assert!((sound[2 * 480 + 1] - 0.5 / 3.43).abs() < 0.02 && sound[2 * 480].abs() < 1e-3);
    assert!(sound[2000..2004].iter().zip([0.125, 0.125, 0.25, 0.25]).all(|(a, b)| (a - b).abs() < 1e-3));
}

#[test]
fn a_new_service_takes_up_a_paused_voice_a_stream_and_a_link() {
    let mut game = launch(&[]);
    game.load_clip(0, Sound::Samples { rate: 48_000, samples: vec![0.1; 96_000] });
    let mut link = open(&mut game, false);
    let voice = game.start(Play { paused: true, follow: true, ..Play::clip(0, Outlet::Music) });
    let chat = game.start(Play::stream(16_000, 1, Outlet::Source(0)));
    game.control(voice, Control::Seek(1.875));
    game.queue(chat, &[0.1; 160]);
    game.commit();
    eventually(|| game.events().find(|event| *event == played(chat, 160)));
    turns(&mut link, 20, None);

    let process = game.status().wait().unwrap().process.to_string();
    assert!(std::process::Command::new("kill").args(["-KILL", &process]).status().unwrap().success());
    eventually(|| game.events().find(|event| *event == Event::Restored));
    let position = Event::Playback(playback::Event::Position { voice, seconds: 1.875 });
    eventually(|| game.events().find(|event| *event == position));
    game.control(voice, Control::Pause(false));
    game.queue(chat, &[0.1; 40]);
    game.control(chat, Control::EndStream);
    game.commit();
    assert!(until_finished(&mut game, &[voice, chat]).contains(&played(chat, 200)));
    (0..8).for_each(|_| _ = link.receive(&mut [0.0; PERIOD]));
    assert!(turns(&mut link, 20, Some(0)).iter().any(|&sample| sample > 0.2));
}

const PERIOD: usize = 682;

/// A link to one microphone, whose input 2 is on a source 3.43 m away.
fn open(game: &mut Client, wet: bool) -> Link {
    let settings =
        LinkSettings { shape: Shape { inputs: 3, channels: 1, period: PERIOD as u32 }, layout: "omni".into(), wet };
    let (link, opened) = game.open_link(wet.into(), &settings).unwrap();
    opened.wait().unwrap();
    game.set_listener([5.0, 2.5, 4.0], AHEAD);
    game.set_source(0, [8.43, 2.5, 4.0]);
    game.route(wet.into(), 2, Some(0));
    game.commit();
    game.status().wait().unwrap();
    link
}

/// Turns of uneven length, as an offline mixer takes them. The first has a click at a frame.
fn turns(link: &mut Link, count: usize, click: Option<usize>) -> Vec<f32> {
    let mut sound = Vec::new();
    for (turn, frames) in [PERIOD, 1, 279].into_iter().cycle().take(count).enumerate() {
        let mut buffer = vec![0.0; frames];
        click.filter(|_| turn == 0).into_iter().for_each(|frame| buffer[frame] = 1.0);
        link.send(2, &buffer).unwrap();
        link.send(0, &vec![1.0; frames]).unwrap();
        // Only a new service may skip what a lost one left.
        (0..2000).take_while(|_| !link.is_ready(frames)).for_each(|_| std::thread::sleep(Duration::from_millis(1)));
        link.receive(&mut buffer).unwrap();
        sound.extend(buffer);
    }
    sound
}

#[test]
fn a_link_gives_back_the_mix_or_its_wet_part_at_the_stated_latency() {
    let folder = tempfile::tempdir().unwrap();
    let (level, wav) = (folder.path().join("room.toml"), folder.path().join("heard.wav"));
    fs::write(&level, "version = 1\n[[box]]\nmin = [0, 0, 0]\nmax = [12, 5, 9]\n").unwrap();
    let mut game = launch(&["--wav", wav.to_str().unwrap()]);
    game.load_level(&level);
    let [mut whole, mut wet] = [false, true].map(|wet| open(&mut game, wet));
    let [mix, wet] = [&mut whole, &mut wet].map(|link| turns(link, 45, Some(100)));
    let direct = 100 + whole.latency() + 480;
    assert_eq!((whole.latency(), whole.late_frames()), (PERIOD + 528, 0));
    assert!((mix[direct] - 1.0 / 3.43).abs() < 0.02 && mix[..direct - 3].iter().all(|sample| sample.abs() < 1e-3));
    let energy = |samples: &[f32]| samples.iter().map(|sample| sample * sample).sum::<f32>();
    assert!(wet[direct].abs() < 0.03 && (energy(&wet[direct + 20..]) / energy(&mix[direct + 20..]) - 1.0).abs() < 0.3);
    assert_eq!(whole.send(3, &[]), Err(LinkError::NoInput(3)));
    assert_eq!(whole.receive(&mut [0.0; PERIOD + 1]), Err(LinkError::TooLong(PERIOD + 1)));
    game.close().unwrap();
    assert!(hound::WavReader::open(wav).unwrap().samples::<f32>().all(|sample| sample.unwrap() == 0.0));
    (0..4).for_each(|_| _ = whole.receive(&mut [0.0; PERIOD]));
    assert_eq!(whole.receive(&mut [0.0; PERIOD]), Ok(false));
}

#[test]
fn a_game_that_scribbles_on_its_memory_and_cuts_it_short_harms_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path());
    let [mut good, mut bad] = [0, 1].map(|_| Client::connect(&server.1).unwrap());
    let mut link = open(&mut good, false);
    let before = turns(&mut link, 30, Some(0));

    let (path, shape) = (folder.path().join("memory"), Shape { inputs: 2, channels: 1, period: 256 });
    let mut ask = || {
        let question =
            playback::Question::OpenLink { link: 0, memory: path.clone(), shape, layout: "omni".into(), wet: false };
        bad.order(protocol::Question::Playback(question)).wait()
    };
    let mut bytes = vec![7; 4 * shape.words()];
    fs::write(&path, &bytes).unwrap();
    assert!(ask().unwrap_err().to_string().contains("isn't the memory of a link"));
    assert!(fs::read(&path).unwrap() == bytes);
    let file = File::options().write(true).open(&path).unwrap();
    file.write_all_at(&link::MAGIC.to_ne_bytes(), 0).unwrap();
    ask().unwrap();
    bad.set_source(0, [6.0, 2.5, 4.0]);
    bad.route(0, 1, Some(0));
    bad.commit();
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..40 {
        random.fill(&mut bytes);
        file.write_all_at(&bytes[4..], 4).unwrap();
        if round == 30 {
            // The service has then rendered rubbish, and finds its header but no samples.
            eventually(|| Some(()).filter(|()| fs::read(&path).unwrap()[4..] != bytes[4..]));
        }
        if round >= 30 {
            file.set_len(8).unwrap();
        }
        turns(&mut link, 1, None);
    }
    file.set_len(0).unwrap();
    let after = turns(&mut link, 30, Some(0));
    assert!(before.iter().zip(&after).all(|(a, b)| (a - b).abs() < 1e-4) && after.iter().any(|&sample| sample > 0.2));
    assert_eq!(bad.status().wait().unwrap().process, server.0.id());
}

#[test]
fn a_new_service_has_the_master_gain_and_the_bearing_that_were_last_accepted() {
    let folder = tempfile::tempdir().unwrap();
    let mut game = launch(&["--layout=stereo", "--wav", folder.path().join("heard.wav").to_str().unwrap()]);
    let side = |right| Bearing { right, ..Bearing::default() };
    game.load_clip(0, Sound::Samples { rate: 48_000, samples: vec![0.5; 100] });
    let voice = game.start(Play { looping: true, ..Play::clip(0, Outlet::Head(side(-1.0))) });
    for (gain, right) in [(0.25, 1.0), (-1.0, 0.0)] {
        game.set_master_gain(gain);
        game.control(voice, Control::Bearing(side(right)));
    }
    assert!(complaints(&mut game)[0].starts_with("the master gain"));
    signal("KILL", game.status().wait().unwrap().process);
    eventually(|| game.events().find(|event| *event == Event::Restored));
    assert_eq!(listen(&mut game, 0.2).refused, 0);
    game.close().unwrap();
    let heard = samples_of(&folder.path().join("heard-restart1.wav"));
    let peak = |channel| heard.iter().skip(channel).step_by(2).copied().fold(0.0, f32::max);
    assert!(peak(0) < 1e-3 && (peak(1) - 0.125).abs() < 2e-3, "{} {}", peak(0), peak(1));
}

#[test]
fn a_game_that_leaves_muted_gives_the_master_gain_back_as_it_was() {
    let wav = tempfile::NamedTempFile::new().unwrap();
    let mut game = launch(&["--layout=omni", "--wav", wav.path().to_str().unwrap()]);
    game.load_clip(0, Sound::Samples { rate: 48_000, samples: vec![0.5] });
    let click = |game: &mut Client| {
        let voice = game.start(Play::clip(0, Outlet::Music));
        game.commit();
        until_finished(game, &[voice]);
        listen(game, 0.05);
    };
    for _ in 0..2 {
        let mut muted = Client::connect(game.socket().unwrap()).unwrap();
        muted.set_master_gain(0.0);
        assert!(complaints(&mut muted).is_empty());
        click(&mut game);
        drop(muted);
        status_when(&mut game, |status| status.connections == 1);
        click(&mut game);
        game.set_master_gain(0.25);
        assert!(complaints(&mut game).is_empty());
    }
    game.close().unwrap();
    assert_eq!(Vec::from_iter(samples_of(wav.path()).into_iter().filter(|&sample| sample != 0.0)), [0.5, 0.125]);
}
