//! What a service is like. Each setting is an option of `nextroom serve`, a key in a settings file, and a field here.

use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::ValueEnum;
use serde::{Deserialize, Deserializer, de};

use super::ServiceError;
use crate::render::Layout;
use crate::simulation::Effort;
use crate::trace::{Backend, MOST_ORDER};

/// The version of the file that this program reads.
const VERSION: i64 = 1;
/// The most bytes in the file.
const LONGEST: u64 = 64 << 10;

/// `None` leaves a setting at its default.
#[derive(Clone, Debug, Default, clap::Args, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    /// The Unix socket to listen on; on Windows, a pipe such as \\.\pipe\nextroom
    #[arg(long, value_name = "PATH")]
    pub socket: Option<PathBuf>,
    /// A sound card that `nextroom devices` lists, or null for a clock of its own in place of one [default: the system's, or null if it has none]
    #[arg(long, value_name = "NAME")]
    pub output: Option<String>,
    /// Frames at 48 kHz that the sound card takes at a time, from 64 to 16384
    #[arg(long, value_name = "FRAMES")]
    pub period: Option<u32>,
    /// binaural, stereo, quad, 5.1, 7.1, omni, ambix1, ambix2 or ambix3 [default: binaural]
    #[arg(long)]
    #[serde(deserialize_with = "parsed")]
    pub layout: Option<Layout>,
    /// A SOFA file of the ears for binaural sound [default: KEMAR]
    #[arg(long, value_name = "FILE")]
    pub hrtf: Option<PathBuf>,
    /// What traces the rays [default: auto]
    #[arg(long, value_enum)]
    #[serde(deserialize_with = "backend")]
    pub backend: Option<Backend>,
    /// Part of the name of a GPU that `nextroom devices` lists [default: the fastest]
    #[arg(long, value_name = "NAME")]
    pub adapter: Option<String>,
    /// Threads for updates. The default is half the cores, and at most 4.
    #[arg(skip)]
    pub threads: Option<usize>,
    /// The share of the ray budgets that an update spends, from 0.05 to 1 [default: 1]
    #[arg(long, value_name = "SHARE")]
    pub effort: Option<f32>,
    /// Milliseconds that the GPU may be busy in an update [default: 1]
    #[arg(long, value_name = "MS")]
    pub gpu_ms: Option<f32>,
    /// The highest order of reflection that image sources deliver. Rays take the rest [default: 4]
    #[arg(long, value_name = "N")]
    pub image_order: Option<u32>,
    /// A folder for the last few levels' analyses, so that each is ready at once the next time
    #[arg(long, value_name = "FOLDER")]
    pub cache: Option<PathBuf>,
    /// Also writes all that is played to this WAV file, which is complete when the service ends
    #[arg(long, value_name = "FILE")]
    pub wav: Option<PathBuf>,
    /// Keeps the run's messages, levels and clips in this file, for `nextroom replay`
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Adds the log to this .log or .txt file, in place of standard error
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
}

fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(text: D) -> Result<Option<T>, D::Error> {
    String::deserialize(text)?.parse().map(Some).map_err(de::Error::custom)
}

fn backend<'de, D: Deserializer<'de>>(text: D) -> Result<Option<Backend>, D::Error> {
    let name = String::deserialize(text)?;
    let unknown = |_| de::Error::custom(format!("{name:?} is not a back end; there are auto, gpu and cpu"));
    Backend::from_str(&name, true).map(Some).map_err(unknown)
}

impl Settings {
    /// Reads a TOML file. Paths in it are relative to it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ServiceError> {
        let path = path.as_ref();
        let mut settings =
            Self::read(path).map_err(|why| ServiceError::Settings(format!("{}: {why}", path.display())))?;
        let Self { socket, hrtf, cache, wav, record, log, .. } = &mut settings;
        for named in [socket, hrtf, cache, wav, record, log].into_iter().flatten() {
            *named = path.with_file_name("").join(&*named);
        }
        Ok(settings)
    }

    fn read(path: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        let mut text = String::new();
        if !path.metadata()?.is_file() {
            return Err("it isn't an ordinary file".into());
        } else if std::fs::File::open(path)?.take(LONGEST + 1).read_to_string(&mut text)? as u64 > LONGEST {
            return Err(format!("it is past the limit of {LONGEST} bytes").into());
        }
        // Before the keys are checked: a later version's new keys aren't misspellings.
        let mut table = toml::de::DeTable::parse(&text)?;
        let version = table.get_mut().remove("version").ok_or(format!("it must have `version = {VERSION}`"))?;
        if i64::deserialize(toml::de::ValueDeserializer::from(version)).ok() != Some(VERSION) {
            return Err(format!("this program reads only settings of version {VERSION}").into());
        }
        let settings = Self::deserialize(toml::de::Deserializer::from(table)).map_err(|mut error| {
            error.set_input(Some(&text));
            error
        })?;
        Ok(settings.check().map(|()| settings)?)
    }

    /// These, with the others' for whatever they leave out.
    pub fn or(self, others: Self) -> Self {
        macro_rules! either {
            ($($field:ident)*) => { Self { $($field: self.$field.or(others.$field)),* } };
        }
        either!(socket output period layout hrtf backend adapter threads effort gpu_ms image_order cache wav record log)
    }

    /// For a service that takes over from some that died: it doesn't write over their sound or their recordings.
    pub fn restarted(mut self, times: u32) -> Self {
        for file in [&mut self.wav, &mut self.record].into_iter().flatten().filter(|_| times > 0) {
            let mut name = file.file_stem().unwrap_or_default().to_owned();
            name.push(format!("-restart{times}"));
            *file = file.with_file_name(name).with_added_extension(file.extension().unwrap_or_default());
        }
        self
    }

    pub(super) fn effort(&self) -> Effort {
        let usual = Effort::default();
        Effort { share: self.effort.unwrap_or(usual.share), gpu_ms: self.gpu_ms.unwrap_or(usual.gpu_ms) }
    }

    /// Says what is wrong with them.
    pub fn check(&self) -> Result<(), ServiceError> {
        // A name with no extension will do.
        let misnamed = |path: &&PathBuf, ends: [&str; 2]| {
            path.extension().is_some_and(|end| !ends.iter().any(|wanted| end.eq_ignore_ascii_case(wanted)))
        };
        let why = if self.hrtf.is_some() && self.layout.unwrap_or_default() != Layout::Binaural {
            "hrtf is for the binaural layout".into()
        } else if let Some(threads) = self.threads.filter(|threads| !(1..=1024).contains(threads)) {
            format!("threads is {threads}, and must be from 1 to 1024")
        } else if let Some(order) = self.image_order.filter(|&order| order > MOST_ORDER as u32) {
            format!("the image order is {order}, and must be from 0 to {MOST_ORDER}")
        } else if let Some(wav) = self.wav.as_ref().filter(|wav| misnamed(wav, ["wav", "amb"])) {
            format!("{}: the name must end in .wav or .amb", wav.display())
        } else if let Some(log) = self.log.as_ref().filter(|log| misnamed(log, ["log", "txt"])) {
            // It is written to before a level names its files, so only this keeps it out of a mesh or a sound.
            format!("{}: the log's name must end in .log or .txt", log.display())
        } else if self.wav.is_some() && self.wav == self.record {
            "wav and record name the same file".into()
        } else {
            return self.effort().check().map_err(|error| ServiceError::Settings(error.to_string()));
        };
        Err(ServiceError::Settings(why))
    }
}
