//! A real window on a display of its own, with real input.
//!
//! At the trace level the window logs where each thing is and what it says, which is how a test reads it.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::PROGRAM;

const SIZE: [usize; 2] = [960, 600];
/// Only keeps a failure from hanging.
const PATIENCE: Duration = Duration::from_secs(180);

#[derive(Clone, Default)]
struct Frame {
    number: u64,
    landmarks: Vec<(String, [i32; 2])>,
}

pub struct Desktop {
    pub window: Child,
    server: Child,
    display: String,
    /// Has the screen's pixels.
    folder: TempDir,
    /// The last that was drawn whole.
    frame: Arc<Mutex<Frame>>,
}

impl Desktop {
    pub fn open(subject: &Path, options: &[&str]) -> Self {
        let (folder, [width, height]) = (tempfile::tempdir().unwrap(), SIZE);
        let mut server = Command::new("Xvfb");
        server.args([
            "-displayfd",
            "1",
            "-nolisten",
            "tcp",
            "-noreset",
            "-screen",
            "0",
            &format!("{width}x{height}x24"),
            "-fbdir",
        ]);
        let mut server =
            server.arg(folder.path()).stdout(Stdio::piped()).spawn().expect("the tests need Xvfb: see tools/setup");
        let number = BufReader::new(server.stdout.take().unwrap()).lines().next().expect("Xvfb didn't start").unwrap();
        let display = format!(":{number}");

        let mut window = Command::new(PROGRAM);
        window.args(["view", &format!("--size={width}x{height}")]).args(options).arg(subject).stderr(Stdio::piped());
        window.env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
        window.envs([("DISPLAY", &*display), ("WINIT_X11_SCALE_FACTOR", "1"), ("NEXTROOM_LOG", "trace")]);
        let mut window = window.spawn().unwrap();
        let (log, frame) = (BufReader::new(window.stderr.take().unwrap()), Arc::new(Mutex::new(Frame::default())));
        let shared = frame.clone();
        std::thread::spawn(move || {
            let mut drawing = Frame::default();
            for line in log.lines().map_while(Result::ok) {
                match line
                    .strip_prefix("TRACE landmark ")
                    .map(|rest| rest.splitn(3, ' ').collect::<Vec<_>>())
                    .as_deref()
                {
                    Some([_, _, "frame"]) => {
                        let next = Frame { number: drawing.number + 1, landmarks: Vec::new() };
                        *shared.lock().unwrap() = std::mem::replace(&mut drawing, next);
                    }
                    Some([x, y, name]) => {
                        drawing.landmarks.push((name.to_string(), [x, y].map(|text| text.parse().unwrap_or(-1))))
                    }
                    _ => eprintln!("{line}"),
                }
            }
        });
        Self { window, server, display, folder, frame }
    }

    #[track_caller]
    fn until<T>(&self, what: &str, mut attempt: impl FnMut(&Frame) -> Option<T>) -> T {
        let began = Instant::now();
        loop {
            let frame = self.frame.lock().unwrap().clone();
            if let Some(found) = attempt(&frame) {
                return found;
            }
            assert!(began.elapsed() < PATIENCE, "the window never showed {what:?}, but only {:?}", frame.landmarks);
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Waits for something whose name starts so, and for the rest of that to be as wanted. Gives its place too.
    #[track_caller]
    pub fn read<T>(&self, start: &str, wanted: impl Fn(&str) -> Option<T>) -> (T, [i32; 2]) {
        self.until(start, |frame| {
            frame.landmarks.iter().find_map(|(name, at)| Some((wanted(name.strip_prefix(start)?)?, *at)))
        })
    }

    #[track_caller]
    pub fn see(&self, start: &str) -> [i32; 2] {
        self.read(start, |_| Some(())).1
    }

    pub fn shows(&self, start: &str) -> bool {
        self.frame.lock().unwrap().landmarks.iter().any(|(name, _)| name.starts_with(start))
    }

    /// Runs xdotool, and waits until the window has drawn a frame that began after that.
    #[track_caller]
    pub fn input(&self, words: &str) {
        let status = Command::new("xdotool").args(words.split(' ')).env("DISPLAY", &self.display).status();
        assert!(status.expect("the tests need xdotool: see tools/setup").success(), "xdotool {words}");
        let before = self.frame.lock().unwrap().number;
        self.until("another frame", |frame| (frame.number > before + 1).then_some(()));
    }

    /// Clicks on one thing until another is shown. On a busy machine a click can be so slow that it is none.
    #[track_caller]
    pub fn click(&self, thing: &str, shown: &str) {
        self.press(1, thing, shown);
    }

    #[track_caller]
    pub fn press(&self, button: u8, thing: &str, shown: &str) {
        let (mut pointer, mut clicked) = (None, None);
        self.until(shown, |frame| {
            if clicked.is_some() && frame.landmarks.iter().any(|(name, _)| name.starts_with(shown)) {
                return Some(());
            }
            let (_, at) = frame.landmarks.iter().find(|(name, _)| name.starts_with(thing))?;
            if pointer.replace(*at) != Some(*at) {
                self.input(&format!("mousemove {} {}", at[0], at[1]));
            } else if clicked.is_none_or(|clicked| frame.number > clicked + 12) {
                self.input(&format!("click {button}"));
                clicked = Some(self.frame.lock().unwrap().number);
            }
            None
        });
    }

    pub fn drag(&self, [x, y]: [i32; 2], [right, down]: [i32; 2]) {
        self.input(&format!("mousemove {x} {y}"));
        self.input("mousedown 1");
        self.input(&format!("mousemove {} {}", x + right, y + down));
        self.input("mouseup 1");
    }

    /// There is no window manager to do it.
    pub fn focus(&self) {
        self.input("search --name Nextroom windowfocus");
    }

    /// Waits until a count of the pixels of one colour, in the picture of the level, is as wanted.
    #[track_caller]
    pub fn pixels(&self, [red, green, blue]: [u8; 3], wanted: impl Fn(usize) -> bool) {
        let [x, y] = self.see("the level").map(|side| side as usize);
        self.until("the wanted pixels", |_| {
            let file = std::fs::read(self.folder.path().join("Xvfb_screen0")).unwrap();
            let rows = file[file.len() - 4 * SIZE[0] * SIZE[1]..].chunks(4 * SIZE[0]).skip(y - 150).take(300);
            let pixels = rows.flat_map(|row| row.chunks(4).skip(x - 220).take(440));
            wanted(pixels.filter(|pixel| pixel[..3] == [blue, green, red]).count()).then_some(())
        });
    }
}

impl Drop for Desktop {
    fn drop(&mut self) {
        let _ = (self.window.kill(), self.window.wait());
        // Killed outright, it would leave its lock and its socket behind.
        super::signal("TERM", self.server.id());
        let _ = self.server.wait();
    }
}
