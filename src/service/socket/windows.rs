//! A named pipe.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use tokio::net::windows::named_pipe::{NamedPipeServer, ServerOptions};
use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;

/// Where games connect.
pub struct Socket {
    path: PathBuf,
    next: NamedPipeServer,
}

/// A pipe goes with its process, so none is ever stale.
pub fn check(path: &Path) -> io::Result<()> {
    File::open(path).map_or(Ok(()), |_| Err(io::Error::other("another service is listening there")))
}

/// By default everyone may read a pipe. This one is its owner's alone, and refuses other machines.
fn create(path: &Path, first: bool) -> io::Result<NamedPipeServer> {
    let (rights, mut descriptor) = (windows_sys::w!("D:P(A;;GA;;;OW)"), null_mut());
    // SAFETY: the text ends in a zero, and the call writes only to `descriptor`.
    if unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(rights, SDDL_REVISION_1, &mut descriptor, null_mut())
    } == 0
    {
        return Err(io::Error::last_os_error());
    }
    let length = size_of::<SECURITY_ATTRIBUTES>() as u32;
    let mut attributes = SECURITY_ATTRIBUTES { nLength: length, lpSecurityDescriptor: descriptor, bInheritHandle: 0 };
    let mut options = ServerOptions::new();
    options.first_pipe_instance(first).reject_remote_clients(true);
    // SAFETY: the attributes and their descriptor outlive the call, which copies them; the descriptor is freed once.
    unsafe {
        let pipe = options.create_with_security_attributes_raw(path, (&raw mut attributes).cast());
        LocalFree(descriptor);
        pipe
    }
}

impl Socket {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { path: path.into(), next: create(path, true)? })
    }

    pub(crate) async fn accept(&mut self) -> io::Result<NamedPipeServer> {
        let connected = self.next.connect().await;
        let pipe = std::mem::replace(&mut self.next, create(&self.path, false)?);
        connected.map(|()| pipe)
    }
}
