//! One game's connection: reads its requests, and does the slow ones away from the engine's thread.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{Mutex, oneshot};

use super::engine::{Command, Task};
use crate::bake;
use crate::protocol::{self, Reply, Request, Sound, VERSION};
use crate::scene::{LoadOptions, Material, Scene};
use crate::sound::{self, Clip};
use crate::trace::Tracer;

pub struct Connection {
    pub id: u64,
    pub engine: mpsc::Sender<Command>,
    /// One level is loaded at a time.
    pub loader: Arc<Mutex<(Tracer, LoadOptions)>>,
}

impl Connection {
    pub async fn serve(self, mut stream: impl AsyncRead + AsyncWrite + Unpin) {
        tracing::debug!(self.id, "connected");
        match self.converse(&mut stream).await {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                tracing::warn!("closed connection {}: {error}", self.id);
                let _ = send(&mut stream, &Reply::Failed(error.to_string())).await;
            }
            _ => tracing::debug!(self.id, "disconnected"),
        }
        let _ = self.engine.send(Command::Disconnected(self.id));
    }

    async fn converse(&self, stream: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> io::Result<()> {
        let mut body = Vec::new();
        let refuse = |why: String| Err(io::Error::new(io::ErrorKind::InvalidData, why));
        match receive(stream, &mut body).await? {
            Request::Hello { version: VERSION } => send(stream, &Reply::Done).await?,
            Request::Hello { version } => {
                return refuse(format!("the client speaks version {version}, and the service {VERSION}"));
            }
            _ => return refuse("the first message must be Hello".into()),
        }
        loop {
            let task = match receive(stream, &mut body).await? {
                Request::Hello { .. } => Err("Hello was said already".into()),
                Request::Frame(changes) => Ok(Task::Frame(changes)),
                Request::Status => Ok(Task::Status),
                Request::AddDoor { door, position, material } => Material::named(&material)
                    .map(|material| Task::Door(door, position, material))
                    .map_err(|error| error.to_string()),
                Request::LoadLevel(path) => self.load_level(path).await?,
                Request::LoadClip { clip, sound } => {
                    tokio::task::spawn_blocking(move || load_clip(clip, sound)).await?
                }
            };
            let reply = match task {
                Ok(task) => self.ask(task).await?,
                Err(why) => Reply::Failed(why),
            };
            send(stream, &reply).await?;
        }
    }

    async fn load_level(&self, path: PathBuf) -> io::Result<Result<Task, String>> {
        let mut loader = self.loader.clone().lock_owned().await;
        let load = move || {
            let (tracer, options) = &mut *loader;
            let scene = Scene::load(&path, options).map_err(|error| error.to_string())?;
            scene.hints.iter().for_each(|hint| tracing::warn!("{hint}"));
            Ok(Task::Level(Box::new(bake::acoustics(scene.level, tracer)), scene.doors))
        };
        Ok(tokio::task::spawn_blocking(load).await?)
    }

    async fn ask(&self, task: Task) -> io::Result<Reply> {
        let (reply, answer) = oneshot::channel();
        let _ = self.engine.send(Command::Do { connection: self.id, task, reply });
        answer.await.map_err(io::Error::other)
    }
}

fn load_clip(id: u32, sound: Sound) -> Result<Task, String> {
    let clip = match sound {
        Sound::File(path) => Clip::load_both(path).map_err(|error| error.to_string())?,
        Sound::Samples { rate, samples } => {
            Clip::both_from_rate(samples, rate).map_err(|error| format!("clip {id}: {error}"))?
        }
        Sound::BuiltIn(name) => {
            sound::synthesise(&name).map(Arc::new).map(|clip| [clip.clone(), clip]).ok_or_else(|| {
                format!(
                    "no sound called {name:?} is built in; there are {}",
                    sound::synthesised_names().collect::<Vec<_>>().join(", ")
                )
            })?
        }
    };
    Ok(Task::Clip(id, clip))
}

async fn receive(stream: &mut (impl AsyncRead + Unpin), body: &mut Vec<u8>) -> io::Result<Request> {
    let mut header = [0; 4];
    stream.read_exact(&mut header).await?;
    let length = protocol::length(header)?;
    // Memory grows with what arrives, not with what the header claims.
    body.clear();
    if stream.take(length as u64).read_to_end(body).await? < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    protocol::decode(body)
}

async fn send(stream: &mut (impl AsyncWrite + Unpin), reply: &Reply) -> io::Result<()> {
    stream.write_all(&protocol::encode(reply)?).await
}
