//! The launcher, with maps of our own and a script in the game's place.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use nextroom_client::Client;

use crate::rig::{alone, service, until};

/// A floor with a liquid over it, a curved patch if asked, and a door of 128 x 128 units that opens upward.
fn map(curved: bool) -> Vec<u8> {
    let words = |words: &[u32]| bytemuck::cast_slice::<_, u8>(words).to_vec();
    let shader = |contents| [&b"textures/gothic_wall/a"[..], &[0; 42], &words(&[0, contents])].concat();
    let floor = [[-512, -512, 0], [512, -512, 0], [512, 512, 0], [-512, 512, 0]];
    let leaf = [[0, -64, 0], [0, 64, 0], [0, 64, 128], [0, -64, 128]];
    let patch = (0..9).map(|point| [400 + point % 3 % 2 * 64, point % 3 * 64, point / 3 * 64]);
    let vertex = |place: [i32; 3]| [words(&place.map(|part| (part as f32).to_bits())), vec![0; 32]].concat();
    let face = |shader, kind, first, count| {
        [words(&[shader, 0, kind, first, count, 0, 6]), vec![0; 68], words(&[3, 3])].concat()
    };
    let model = |first, count| words(&[0, 0, 0, 0, 128f32.to_bits(), 128f32.to_bits(), first, count, 0, 0]);
    let mut lumps = vec![Vec::new(); 17];
    lumps[0] = br#"{ "classname" "worldspawn" } { "classname" "func_door" "angle" "-1" "model" "*1" }"#.into();
    lumps[1] = [shader(1), shader(32)].concat();
    lumps[7] = [model(0, 2 + u32::from(curved)), model(3, 1)].concat();
    lumps[10] = floor.into_iter().chain(leaf).chain(patch).flat_map(vertex).collect();
    lumps[11] = words(&[0, 1, 2, 0, 2, 3]);
    lumps[13] = [face(0, 1, 0, 4), face(1, 1, 4, 4), face(0, 2, 8, 9), face(0, 1, 4, 4)].concat();
    let (mut file, mut at) = ([b"IBSP".to_vec(), words(&[46])].concat(), 8 + 17 * 8);
    for lump in &lumps {
        file.extend(words(&[at, lump.len() as u32]));
        at += lump.len() as u32;
    }
    [file, lumps.concat()].concat()
}

/// The "game" says where the service is, and then logs what it is told.
fn launcher(folder: &Path, first: &str) -> Command {
    let packs = [("a.pk3", "one", map(true)), ("B.pk3", "One", map(false)), ("c.pk3", "two", map(true))];
    for (pack, name, bytes) in packs.into_iter().chain([("d.pk3", "cut", map(true)[..600].into())]) {
        let mut zip = rawzip::ZipArchiveWriter::new(File::create(folder.join(pack)).unwrap());
        let name = format!("maps/{name}.bsp");
        let (mut entry, sums) =
            zip.new_file(&name).compression_method(rawzip::CompressionMethod::DEFLATE).start().unwrap();
        let mut writer = sums.wrap(flate2::write::DeflateEncoder::new(&mut entry, flate2::Compression::fast()));
        writer.write_all(&bytes).unwrap();
        let (encoder, sums) = writer.finish().unwrap();
        encoder.finish().unwrap();
        entry.finish(sums).unwrap();
        zip.finish().unwrap();
    }
    let script = "#!/bin/sh\ngrep -q nextroom_openal /proc/$$/maps && ln -s \"$NEXTROOM_SOCKET\" link && cat >&2\n";
    fs::write(folder.join("game"), script).unwrap();
    fs::set_permissions(folder.join("game"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(folder.join("audio.toml"), "version = 1\noutput = 'null'\nbackend = 'cpu'\n").unwrap();
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths([service().with_file_name("")].into_iter().chain(std::env::split_paths(&path)));
    let mut command = Command::new(env!("CARGO_BIN_EXE_nextroom-openarena"));
    command.current_dir(folder).env("PATH", path.unwrap()).args([
        first,
        "--game=./game",
        "--data=.",
        "--settings=audio.toml",
    ]);
    command
}

#[test]
fn doors_and_maps_follow_the_games_log() {
    let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
    let mut game = launcher(folder.path(), "one").stdin(Stdio::piped()).spawn().unwrap();
    until(|| folder.path().join("link").exists());
    let mut watcher = Client::connect(folder.path().join("link")).unwrap();
    let mut after = |lines: &str, triangles: u32| {
        writeln!(game.stdin.as_mut().unwrap(), "{lines}").unwrap();
        until(|| watcher.status().wait().unwrap().triangles == triangles);
    };
    after(
        "Server: one\n 12: #0   eType:4 modelindex:2\n 31: #0   pos.trDelta[2]:48000 eType:4 modelindex:1  (60 bits)",
        4,
    );
    after(" 68:ET_MOVER    func_plat\n 70:ET_MOVER    func_door", 4);
    after("  7:  delta: 70\n  9: #0   pos.trTime:5000 pos.trDelta[2]:400 pos.trType:3", 2);
    after("  7:  delta: 70\n  9: #0   pos.trDelta[2]:-400.000031 pos.trType:3", 4);
    after("Server: two", 22);
    after("Server: missing", 0);
    assert!(game.wait().unwrap().success());
}

#[test]
fn a_map_that_is_missing_or_damaged_is_named() {
    let _turn = alone();
    for (name, words) in
        [("three", "has maps/three.bsp"), ("cut", "d.pk3: it is cut short"), ("a;quit", "only letters")]
    {
        let folder = tempfile::tempdir().unwrap();
        let output = launcher(folder.path(), name).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && said.contains(words), "{said}");
    }
}
