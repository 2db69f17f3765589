//! The service on threads of the game's own process, behind the same client.

use std::io;
use std::thread::JoinHandle;

use tokio::sync::oneshot;

use super::{Service, ServiceError, Settings, Socket};
use crate::client::{Client, ClientError, Host, Launch};
use crate::protocol::Stream;
use crate::scene::LoadOptions;

/// Bytes on their way in each direction: a few frames of a thousand sources.
const CHANNEL: usize = 256 << 10;

/// Runs the engine within this process, for platforms that forbid a second one. It needs no socket and no `nextroom`
/// program. If it panics it is started again, but a crash in a driver takes the game with it. Logs go to the game's
/// own `tracing` subscriber.
pub fn in_process(settings: Settings) -> Result<Client, ClientError> {
    Client::with_host(Embedded { settings, starts: 0, running: None }, Launch::default().patience)
}

struct Embedded {
    settings: Settings,
    starts: u32,
    running: Option<Running>,
}

/// It ends when the sender is dropped.
type Running = (oneshot::Sender<()>, JoinHandle<Result<(), ServiceError>>);

impl Host for Embedded {
    fn open(&mut self) -> io::Result<Box<dyn Stream>> {
        // One that is stuck can't be killed, and isn't waited for.
        self.running = None;
        let settings = self.settings.clone().restarted(self.starts);
        self.starts += 1;
        let ((near, far), (stop, stopped)) = (tokio::io::duplex(CHANNEL), oneshot::channel());
        let (tell, told) = std::sync::mpsc::channel();
        let thread = std::thread::Builder::new().name("nextroom service".into()).spawn(move || {
            let service = Service::start(&settings, None, LoadOptions::default())?;
            super::block_on(async {
                let socket = settings.socket.as_deref().map(Socket::bind).transpose()?;
                let _ = tell.send(());
                service.run(socket, Some(Box::new(far)), async { drop(stopped.await) }).await
            })
        })?;
        self.running = Some((stop, thread));
        if told.recv().is_err() {
            self.close()?;
        }
        Ok(Box::new(near))
    }

    fn close(&mut self) -> io::Result<()> {
        let Some((stop, thread)) = self.running.take() else { return Ok(()) };
        drop(stop);
        thread.join().map_err(|_| io::Error::other("the service panicked"))?.map_err(io::Error::other)
    }
}
