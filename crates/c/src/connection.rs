//! Opening and closing a client, and ending a frame.

use std::mem::MaybeUninit;
use std::time::Duration;

use nextroom_client::{Client, Launch, Parameters};

use crate::given::{Text, list, needed};
use crate::handles::Table;
use crate::lent::Lent;
use crate::link::{LINKS, NrLink};
use crate::result::{NrResult, Outcome, guard};

/// A connection to the service. If that dies or is stuck, the client gets another and gives it the world as it now is.
pub type NrClient = u64;

/// How to start the service. All zeros are the defaults.
#[repr(C)]
pub struct NrLaunch {
    /// The `nextroom` program. NULL is the one beside the game's own, or else the one on the PATH.
    pub program: Text,
    /// More options for `nextroom serve`, such as "--backend=cpu" or "--settings=audio.toml".
    pub options: *const Text,
    pub option_count: usize,
    /// How long it may say nothing before it is taken to be stuck, and replaced. It speaks every second. 0 is 10 s.
    pub patience_ms: u32,
}

pub(crate) struct Connection {
    pub client: Client,
    /// What the last event points to.
    pub event: Lent,
    pub parameters: Parameters,
    /// With the game's number for each.
    pub links: Vec<(u32, NrLink)>,
}

pub(crate) static CLIENTS: Table<Connection> = Table::new("client");

/// The body of a call that checks its arguments.
#[inline]
pub(crate) fn with(client: NrClient, call: impl FnOnce(&mut Client) -> Outcome) -> NrResult {
    guard(|| CLIENTS.with(client, |connection| call(&mut connection.client)))
}

/// The body of one whose arguments can't be wrong.
#[inline]
pub(crate) fn change(client: NrClient, call: impl FnOnce(&mut Client)) -> NrResult {
    with(client, |client| {
        call(client);
        Ok(())
    })
}

fn open(handle: Option<&mut MaybeUninit<NrClient>>, open: impl FnOnce() -> Outcome<Client>) -> NrResult {
    guard(|| {
        let handle = needed("client", handle)?.write(0);
        let (event, parameters, links) = Default::default();
        *handle = CLIENTS.add(Connection { client: open()?, event, parameters, links })?;
        Ok(())
    })
}

/// Starts a service as a hidden child, which ends when this process does. `launch` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn nr_launch(launch: Option<&NrLaunch>, client: Option<&mut MaybeUninit<NrClient>>) -> NrResult {
    open(client, || {
        let mut how = Launch::default();
        if let Some(launch) = launch {
            how.program = launch.program.optional("program")?.map_or(how.program, Into::into);
            // SAFETY: the header's rule for pointers.
            for option in unsafe { list("options", launch.options, launch.option_count) }? {
                how.options.push(option.get("options")?.into());
            }
            if launch.patience_ms > 0 {
                how.patience = Duration::from_millis(launch.patience_ms.into());
            }
        }
        Ok(Client::launch(&how)?)
    })
}

/// Connects to a service that is running. If that goes, it connects to the next that listens there.
#[unsafe(no_mangle)]
pub extern "C" fn nr_connect(socket: Text, client: Option<&mut MaybeUninit<NrClient>>) -> NrResult {
    open(client, || Ok(Client::connect(socket.get("socket")?)?))
}

/// Runs the engine within this process, for platforms that forbid a second one. `settings_file` is a TOML file as for
/// `nextroom serve --settings`, or NULL. It is NR_REFUSED unless the library was built with `--features engine`.
#[unsafe(no_mangle)]
pub extern "C" fn nr_embed(settings_file: Text, client: Option<&mut MaybeUninit<NrClient>>) -> NrResult {
    open(client, || embed(settings_file.optional("settings_file")?))
}

#[cfg(feature = "engine")]
fn embed(file: Option<&str>) -> Outcome<Client> {
    use nextroom::service::{Settings, in_process};
    let settings = file.map(Settings::load).transpose().map_err(|error| NrResult::NrRefused.because(error))?;
    Ok(in_process(settings.unwrap_or_default())?)
}

#[cfg(not(feature = "engine"))]
fn embed(_: Option<&str>) -> Outcome<Client> {
    Err(NrResult::NrRefused.because("this library has no engine; build it with `--features engine`"))
}

/// Sends the changes since the last commit, to take effect together. Call it once a frame.
#[unsafe(no_mangle)]
pub extern "C" fn nr_commit(client: NrClient) -> NrResult {
    change(client, Client::commit)
}

/// Disconnects. All that the client made goes, with its tickets and links, even if this fails. A service that it
/// started ends, and has finished its files when this returns.
#[unsafe(no_mangle)]
pub extern "C" fn nr_close(client: NrClient) -> NrResult {
    guard(|| {
        let connection = CLIENTS.remove(client)?;
        crate::tickets::forget_all(client);
        connection.links.iter().try_for_each(|&(_, link)| LINKS.remove(link).map(drop))?;
        Ok(connection.client.close()?)
    })
}
