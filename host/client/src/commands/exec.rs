use std::io::{self, IsTerminal, Write};

use futures::{Sink, SinkExt, StreamExt};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::signal::unix::{SignalKind, signal};
use tokio_tungstenite::tungstenite::Message;

use crate::Error;
use crate::api::{ApiPath, Client};
use crate::render::text;
use crate::selection::Place;

/// The first byte of each message.
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const END: u8 = 3;
const RESIZE: u8 = 4;

#[derive(Debug, clap::Args)]
pub struct Exec {
    /// The service
    service: String,
    /// The instance [default: the first of the live deploy]
    #[arg(long)]
    instance: Option<String>,
    /// Pass stdin to the command
    #[arg(short = 'i', long)]
    stdin: bool,
    /// Give the command a terminal
    #[arg(short, long)]
    tty: bool,
    /// The program and its arguments [default: sh, with stdin, and a terminal if this is one]
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten)]
    place: Place,
}

/// Our terminal, passing on every key, until this is dropped.
struct Raw(Termios);

impl Raw {
    fn enter() -> Option<Self> {
        let before = tcgetattr(io::stdin()).ok()?;
        let mut raw = before.clone();
        raw.make_raw();
        tcsetattr(io::stdin(), OptionalActions::Now, &raw).ok()?;
        Some(Self(before))
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}

/// Columns and rows.
fn size() -> (u16, u16) {
    let size = tcgetwinsize(io::stdout()).or_else(|_| tcgetwinsize(io::stdin()));
    let size = size.ok().filter(|size| size.ws_col > 0);
    size.map_or((80, 24), |size| (size.ws_col, size.ws_row))
}

impl Exec {
    pub async fn run(self) -> Result<(), Error> {
        let is_shell = self.command.is_empty();
        let reads = self.stdin || is_shell;
        let has_terminal = self.tty || is_shell && io::stdin().is_terminal();
        let (columns, rows) = size();
        let path = ApiPath::namespaced(self.place.namespace(), "services")
            .join(&self.service)
            .join("exec")
            .query_if("instance", self.instance)
            .query_if(
                "terminal",
                has_terminal.then(|| format!("{columns}x{rows}")),
            );
        let words = self.command.iter();
        let path = words.fold(path, |path, word| path.query("command", word));
        let client = Client::connect(&self.place.connection)?;
        let (sink, mut messages) = client.websocket(&path).await?.split();
        let _raw = (has_terminal && reads).then(Raw::enter);

        let output = async {
            while let Some(Ok(message)) = messages.next().await {
                let Message::Binary(frame) = message else {
                    continue;
                };
                match frame.split_first() {
                    Some((&STDOUT, bytes)) => pass(io::stdout(), bytes).map_err(Error::Stdout)?,
                    Some((&STDERR, bytes)) => _ = pass(io::stderr(), bytes),
                    Some((&END, end)) => return outcome(&serde_json::from_slice(end)?),
                    _ => {}
                }
            }
            Err(Error::Failed(
                "the connection closed before the command ended".into(),
            ))
        };
        let input = async {
            feed(sink, reads, has_terminal).await;
            std::future::pending().await
        };
        tokio::select! {
            outcome = output => outcome,
            never = input => never,
        }
    }
}

/// As it is: the command may be sending a file, or drawing on the terminal.
fn pass(mut output: impl Write, bytes: &[u8]) -> io::Result<()> {
    output.write_all(bytes).and_then(|()| output.flush())
}

fn outcome(end: &Value) -> Result<(), Error> {
    match end["exitCode"].as_i64() {
        Some(0) => Ok(()),
        Some(code) => Err(Error::Exited(
            u8::try_from(code).unwrap_or(1),
            format!("the command exited with status {code}"),
        )),
        None => Err(Error::Failed(text(&end["error"]))),
    }
}

/// Returns when there is nothing more to send, or the connection takes no more.
async fn feed(
    mut sink: impl Sink<Message> + Unpin,
    mut reads: bool,
    has_terminal: bool,
) -> Option<()> {
    let message = |channel, bytes: &[u8]| Message::binary([&[channel], bytes].concat());
    let mut resizes = signal(SignalKind::window_change()).ok()?;
    let (mut stdin, mut buffer) = (tokio::io::stdin(), vec![0; 32 << 10]);
    if !reads && !has_terminal {
        sink.send(message(STDIN, &[])).await.ok()?;
    }
    loop {
        let next = tokio::select! {
            read = stdin.read(&mut buffer), if reads => {
                let length = read.unwrap_or(0);
                reads = length > 0;
                message(STDIN, &buffer[..length])
            }
            _ = resizes.recv(), if has_terminal => {
                let (columns, rows) = size();
                message(RESIZE, json!({"columns": columns, "rows": rows}).to_string().as_bytes())
            }
            else => return None,
        };
        sink.send(next).await.ok()?;
    }
}
