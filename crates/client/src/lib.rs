//! The game's side of Nextroom: its protocol and a client, with no GPU or sound-card code.
//!
//! ```no_run
//! use nextroom_client::{Client, Launch};
//!
//! let mut audio = Client::launch(&Launch::default())?;
//! audio.load_level("level.glb").wait()?;
//! loop {
//!     audio.set_listener([0.0, 1.7, 0.0], [0.0, 0.0, 0.0, 1.0]);
//!     audio.set_source(7, [12.0, 0.1, -3.0]);
//!     audio.commit();
//!     audio.events().for_each(|event| println!("{event:?}"));
//! }
//! # Ok::<(), nextroom_client::ClientError>(())
//! ```

mod client;
pub mod design;
pub mod emission;
pub mod explanation;
pub mod hearing;
pub mod protocol;
pub mod range;
pub mod units;

pub use client::*;
pub use emission::{Directivity, Emission, Voicing};
pub use protocol::geometry::{Geometry, Mesh, Pose, Surface};
pub use protocol::link::Shape;
pub use protocol::parameters::{Parameters, SourceParameters};
pub use protocol::playback::{Bearing, Content, Control, Outlet, Play, Sound, Start, VoiceId};
pub use protocol::{Axes, Axis, Event, Status};
