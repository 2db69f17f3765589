//! Being told to stop.

use std::io;

/// Ready on an interrupt, on SIGTERM, or when the terminal closes. It must be made within a tokio runtime.
pub fn stop() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate, mut hang_up) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate, mut hang_up) = {
        use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
        (ctrl_c()?, ctrl_break()?, ctrl_close()?)
    };
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
        }
    })
}

/// From now on, being told to stop deletes what is half written and ends the process.
pub fn tidy_up_on_stop() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let stopped = {
        let _within = runtime.enter();
        stop()?
    };
    std::thread::spawn(move || {
        runtime.block_on(stopped);
        nextroom::save::discard_unfinished();
        // What shells report for an interrupt.
        std::process::exit(130);
    });
    Ok(())
}
