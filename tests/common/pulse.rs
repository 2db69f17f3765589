//! A private PulseAudio server with one null sink, which stands in for a sound card.

use std::ffi::OsString;
use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// The server's own folder, which has its socket. The server isn't running until [`Self::start`].
pub struct Pulse {
    folder: TempDir,
    server: Option<Running>,
}

/// A child that ends when this is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Polls for up to 20 s.
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(20), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Pulse {
    pub fn prepare() -> Self {
        let pulse = Self { folder: tempfile::tempdir().unwrap(), server: None };
        let alsa = format!("pcm.!default {{ type pulse server \"unix:{}\" }}\n", pulse.socket());
        std::fs::write(pulse.folder.path().join("alsa.conf"), alsa).unwrap();
        std::fs::write(pulse.folder.path().join("client.conf"), "autospawn = no\n").unwrap();
        pulse
    }

    fn socket(&self) -> String {
        self.folder.path().join("socket").display().to_string()
    }

    /// The variables that make this server a process's only sound output.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        let inside = |name: &str| self.folder.path().join(name).into_os_string();
        vec![
            ("ALSA_CONFIG_PATH", inside("alsa.conf")),
            ("PULSE_SERVER", format!("unix:{}", self.socket()).into()),
            ("PULSE_CLIENTCONFIG", inside("client.conf")),
            ("PULSE_COOKIE", inside("cookie")),
            ("PULSE_RUNTIME_PATH", inside("run")),
            ("PULSE_STATE_PATH", inside("state")),
            ("DBUS_SYSTEM_BUS_ADDRESS", "disabled:".into()),
            ("DBUS_SESSION_BUS_ADDRESS", "disabled:".into()),
        ]
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.envs(self.environment()).env("HOME", self.folder.path()).env_remove("DISPLAY");
        command.env_remove("XDG_CONFIG_HOME").stdin(Stdio::null()).stderr(Stdio::null());
        command
    }

    /// Starts the server, and waits until it answers.
    pub fn start(&mut self) {
        let mut command = self.command("pulseaudio");
        command.args(["-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm=yes"]);
        // Without rewinds the sink never runs far ahead, and its monitor has just what was played.
        command.arg("--load=module-null-sink sink_name=card format=float32le rate=48000 channels=2 norewinds=1");
        command.arg(format!("--load=module-native-protocol-unix auth-anonymous=1 socket={}", self.socket()));
        self.server = Some(Running(command.spawn().expect("pulseaudio must be installed")));
        wait_until("PulseAudio answers", || {
            self.command("pactl").arg("info").output().expect("pulseaudio-utils must be installed").status.success()
        });
    }

    /// Ends the server abruptly, as pulling out a sound card would.
    pub fn stop(&mut self) {
        self.server = None;
    }

    /// Starts recording what the sink plays.
    pub fn monitor(&self) -> Monitor {
        let mut command = self.command("parec");
        command.args([
            "--device=card.monitor",
            "--format=float32le",
            "--rate=48000",
            "--channels=2",
            "--latency-msec=50",
        ]);
        let mut recorder = Running(command.stdout(Stdio::piped()).spawn().expect("parec must be installed"));
        let mut pipe = recorder.0.stdout.take().unwrap();
        let mut bytes = vec![0; 8];
        pipe.read_exact(&mut bytes).expect("parec records");
        let reader = std::thread::spawn(move || pipe.read_to_end(&mut bytes).map(|_| bytes).unwrap());
        Monitor { recorder, reader }
    }
}

/// A recording in progress.
pub struct Monitor {
    recorder: Running,
    reader: JoinHandle<Vec<u8>>,
}

impl Monitor {
    /// The left and right sample of each frame, at 48 kHz.
    pub fn finish(self) -> Vec<[f32; 2]> {
        drop(self.recorder);
        let bytes = self.reader.join().unwrap();
        let samples: Vec<f32> = bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        samples.as_chunks().0.to_vec()
    }
}
