//! Faulty clients, a socket that is taken, and a GPU that isn't there.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use nextroom::client::Sound;
use nextroom::protocol::{self, Change, MOST_CHANGES, Question, Reply, Request, VERSION};

use crate::*;

fn bytes(requests: &[Request]) -> Vec<u8> {
    requests.iter().flat_map(|request| protocol::encode(request).unwrap()).collect()
}

const HELLO: Request = Request::Hello { version: VERSION };

/// Reads until the service says why it closes the connection.
fn closing(mut stream: &UnixStream) -> String {
    loop {
        let mut length = [0; 4];
        stream.read_exact(&mut length).unwrap();
        let mut body = vec![0; u32::from_le_bytes(length) as usize];
        stream.read_exact(&mut body).unwrap();
        if let Reply::Closing(why) = protocol::decode(&body).unwrap() {
            return why;
        }
    }
}

#[test]
fn the_bytes_are_those_in_the_manual() {
    let frame = Request::Frame(vec![Change::Source { source: 300, position: [1.0, 0.0, -2.0] }]);
    let page = include_str!("../../docs/protocol.md");
    for request in [HELLO, frame, Request::Ask { ticket: 7, question: Question::Status }] {
        let text: Vec<_> = bytes(&[request]).iter().map(|byte| format!("{byte:02X}")).collect();
        assert!(page.contains(&format!("`{}`", text.join(" "))), "{text:?}");
    }
}

#[test]
fn a_bad_change_is_named_and_the_rest_of_its_frame_is_made() {
    let mut game = embed();
    assert!(refusal(game.load_clip(0, Sound::BuiltIn("kazoo".into()))).contains("kazoo"));
    assert!(
        refusal(game.load_clip(0, Sound::Samples { rate: 48_000, samples: vec![0.0; 17 << 20] })).contains("limit")
    );
    game.set_source(41, [f64::NAN, 0.0, 0.0]);
    // More than fit in one message.
    (0..2 * MOST_CHANGES).for_each(|_| game.set_source(2, [1.0, 0.0, 0.0]));
    assert!(complaints(&mut game)[0].contains("source 41"));
    assert_eq!(game.status().wait().unwrap().sources, 1);
}

#[test]
fn each_game_has_its_own_numbers_and_a_tool_may_act_for_one() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path());
    let [mut game, mut other, mut tool] = [(); 3].map(|()| server.connect());
    for (client, x) in [(&mut game, 2.0), (&mut other, 4.0)] {
        client.set_listener([0.0; 3], AHEAD);
        client.set_source(0, [x, 0.0, 0.0]);
        client.set_part(0, mesh_of(&[([50.0; 3], [51.0; 3])]), Default::default());
        client.report(0, Some(0));
        assert!((figures(client).sources[0].direct.length - x as f32).abs() < 1e-3);
    }
    tool.remove_source(0);
    assert!(complaints(&mut tool)[0].contains("no source 0"));
    tool.act_for(game.game());
    tool.set_source(0, [3.0, 0.0, 0.0]);
    assert_eq!(complaints(&mut tool), [""; 0]);
    drop((tool, other));
    status_when(&mut game, |status| (status.connections, status.sources, status.triangles) == (1, 1, 12));
    assert!((figures(&mut game).sources[0].direct.length - 3.0).abs() < 1e-3);
}

#[test]
fn a_faulty_client_is_told_why_and_harms_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path());
    let mut game = server.connect();
    let send = |bytes: &[u8]| {
        let mut stream = UnixStream::connect(&server.1).unwrap();
        stream.write_all(bytes).unwrap();
        stream
    };
    let slow =
        [(send(&[200, 0]), "no Hello"), (send(&[&bytes(&[HELLO])[..], &[200, 0, 0, 0, 1]].concat()), "half a message")];
    for (bytes, cause) in [
        (vec![255; 4], "limit"),
        (vec![1, 0, 0, 0, 99], "malformed"),
        (bytes(&[Request::Pulse]), "must be Hello"),
        (bytes(&[HELLO, HELLO]), "already"),
        (bytes(&[Request::Hello { version: 77 }]), "version 77"),
        (bytes(&[HELLO, Request::Frame(vec![Change::ActFor(None); MOST_CHANGES + 1])]), "past its limit"),
    ] {
        assert!(closing(&send(&bytes)).contains(cause), "{cause}");
    }
    game.set_source(0, HERE);
    assert_eq!(step(&mut game, 2).sources, 1);
    slow.iter().for_each(|(stream, cause)| assert!(closing(stream).contains(cause), "{cause}"));
}

#[test]
fn a_client_that_floods_and_never_reads_is_cut_off_and_harms_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path());
    let (mut game, mut stream) = (server.connect(), UnixStream::connect(&server.1).unwrap());
    // The refusal quotes the material's name, so each reply is as long as its question.
    let question = protocol::geometry::Question::AddDoor { door: 0, position: HERE, material: "?".repeat(100_000) };
    let ask = Request::Ask { ticket: 1, question: Question::Geometry(question) };
    let flood =
        [bytes(&[ask]), bytes(&vec![Request::Frame(vec![Change::Source { source: 0, position: HERE }]); 20])].concat();
    stream.write_all(&bytes(&[HELLO])).unwrap();
    let flooding = std::thread::spawn(move || (0..4000).any(|_| stream.write_all(&flood).is_err()));
    while !flooding.is_finished() {
        step(&mut game, 5);
    }
    assert!(flooding.join().unwrap(), "it was never cut off");
    status_when(&mut game, |status| (status.connections, status.sources) == (1, 0));
    assert_eq!(game.events().next(), None);
}

#[test]
fn the_seventeenth_connection_is_told_of_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path());
    let mut games = Vec::from_iter((0..16).map(|_| eventually(|| Client::connect(&server.1).ok())));
    assert!(closing(&UnixStream::connect(&server.1).unwrap()).contains("16 connections"));
    games.pop();
    eventually(|| Client::connect(&server.1).ok());
}

#[test]
fn the_socket_is_private_and_is_taken_over_only_when_stale() {
    let folder = tempfile::tempdir().unwrap();
    let refused = |socket: &Path, cause: &str| {
        let (code, message) = run(&mut Server::command(socket));
        assert!(code == Some(1) && message.contains(cause), "{message}");
    };
    let first = Server::start(folder.path());
    assert_eq!(fs::metadata(&first.1).unwrap().permissions().mode() & 0o777, 0o600);
    refused(&first.1, "another service");
    let status = Command::new(PROGRAM).args(["status", "--socket"]).arg(&first.1).output().unwrap();
    assert_eq!(serde_json::from_slice::<Status>(&status.stdout).unwrap().process, first.0.id());
    drop(first);

    let mut second = Server::start(folder.path());
    signal("TERM", second.0.id());
    assert!(second.0.wait().unwrap().success() && !second.1.exists());
    fs::write(&second.1, "precious").unwrap();
    refused(&second.1, "isn't a socket");
    assert_eq!(fs::read(&second.1).unwrap(), b"precious");
}

#[test]
fn without_the_adapter_that_was_named_the_cpu_traces_and_the_status_says_why() {
    let settings = Settings { backend: Some(Backend::Auto), adapter: Some("Voodoo 2".into()), ..quiet() };
    let mut game = service::in_process(settings).unwrap();
    game.load_level(mesh_of(&[SHELL]));
    game.set_source(0, HERE);
    let status = step(&mut game, 2);
    assert!(
        status.backend.starts_with("CPU") && status.backend.contains("Voodoo 2") && status.segments > 0,
        "{status:?}"
    );
}
