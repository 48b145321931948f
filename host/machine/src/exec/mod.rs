//! Another command inside a running workload. Its init starts it, so it has the same namespaces, limits, user
//! and environment as the app.
//!
//! The client's socket is handed to init. Each frame on it is a 32-bit length, a channel and the bytes. The first
//! is an [`Exec`], with no channel.

mod inbox;
mod session;
mod sessions;
mod terminal;

use serde::{Deserialize, Serialize};
use tokio::net::UnixStream;
use tokio_util::codec::{Framed, LengthDelimitedCodec};

pub(crate) use {inbox::Inbox, sessions::Sessions};

/// To the command. An empty one ends its input.
pub const STDIN: u8 = 0;
pub const STDOUT: u8 = 1;
pub const STDERR: u8 = 2;
/// The last frame: an [`End`] as JSON.
pub const END: u8 = 3;
/// To the command: a [`Size`] as JSON.
pub const RESIZE: u8 = 4;
pub const MAX_FRAME: usize = 1 << 20;

pub type Frames = Framed<UnixStream, LengthDelimitedCodec>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exec {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// With one, all output comes as [`STDOUT`].
    pub terminal: Option<Size>,
    /// Folders below the working folder that go before the rest of `PATH`.
    pub path: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Size {
    pub columns: u16,
    pub rows: u16,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum End {
    /// As a shell has it: 128 and the number, for a signal.
    ExitCode(i32),
    Error(String),
}

impl End {
    pub fn frame(&self) -> Vec<u8> {
        [vec![END], serde_json::to_vec(self).unwrap_or_default()].concat()
    }
}

pub(crate) fn frames(socket: UnixStream) -> Frames {
    let mut codec = LengthDelimitedCodec::builder();
    codec.max_frame_length(MAX_FRAME).new_framed(socket)
}
