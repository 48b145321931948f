//! A checkout's log. Builds and apps fill separate files, so that a talkative app cannot push out its build.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::sync::mpsc;

use crate::protocol::{Kind, LogLine, LogQuery, LogSource};

/// Each source keeps the file that it writes and the one before.
const FILE_BYTES: u64 = 2 << 20;
const LINE_BYTES: usize = 8 << 10;

pub struct Log {
    folder: PathBuf,
    writer: Mutex<Writer>,
}

#[derive(Default)]
struct Writer {
    cursor: u64,
    followers: Vec<mpsc::Sender<Arc<LogLine>>>,
    closed: bool,
}

pub struct Reading {
    pub lines: Vec<LogLine>,
    /// Of the last line that existed, whether selected or not.
    pub cursor: u64,
    /// All later lines, when the query follows.
    pub live: Option<mpsc::Receiver<Arc<LogLine>>>,
}

fn source(kind: Kind) -> LogSource {
    match kind {
        Kind::Process => LogSource::App,
        _ => LogSource::Build,
    }
}

impl LogQuery {
    pub(crate) fn selects(&self, line: &LogLine) -> bool {
        self.only.is_none_or(|only| only == source(line.kind))
            && self.after.is_none_or(|after| line.cursor > after)
            && self.since.is_none_or(|since| line.time >= since)
    }
}

impl Log {
    pub fn new(folder: PathBuf) -> Arc<Self> {
        let writer = Mutex::default();
        Arc::new(Self { folder, writer })
    }

    /// The older file, then the current one.
    fn files(&self, source: LogSource) -> [PathBuf; 2] {
        let names = match source {
            LogSource::Build => ["build.1.log", "build.log"],
            LogSource::App => ["app.1.log", "app.log"],
        };
        names.map(|name| self.folder.join(name))
    }

    /// A full disk loses lines, but stops no workload.
    pub fn write(&self, kind: Kind, name: &str, text: &str) {
        let mut writer = self.writer.lock();
        let mut bytes = Vec::new();
        for text in text.split('\n').map(|text| text.trim_end_matches('\r')) {
            let time = Timestamp::now();
            // Following the clock, cursors also grow from one run of the machine to the next.
            writer.cursor = (time.as_microsecond() as u64).max(writer.cursor + 1);
            let text = match text.len() > LINE_BYTES {
                true => format!("{}…", &text[..text.floor_char_boundary(LINE_BYTES)]),
                false => text.into(),
            };
            let line = Arc::new(LogLine {
                cursor: writer.cursor,
                time,
                kind,
                name: name.into(),
                text,
            });
            bytes.extend(crate::wire::encode(&*line).unwrap_or_default());
            writer
                .followers
                .retain(|follower| follower.try_send(line.clone()).is_ok());
        }
        let [older, current] = self.files(source(kind));
        if fs::metadata(&current).is_ok_and(|file| file.len() >= FILE_BYTES) {
            let _ = fs::rename(&current, older);
        }
        if let Ok(mut file) = File::options().create(true).append(true).open(current) {
            let _ = file.write_all(&bytes);
        }
    }

    /// Copies a workload's output to the log until it ends.
    pub async fn pump(self: Arc<Self>, kind: Kind, name: String, output: impl AsyncRead + Unpin) {
        let mut output = BufReader::new(output);
        let mut in_long_line = false;
        loop {
            let mut bytes = Vec::new();
            let mut limited = (&mut output).take(LINE_BYTES as u64 + 1);
            if !matches!(limited.read_until(b'\n', &mut bytes).await, Ok(1..)) {
                return;
            }
            if std::mem::replace(&mut in_long_line, !bytes.ends_with(b"\n")) {
                continue;
            }
            // Whole lines that have arrived already go out in the same write.
            if !in_long_line && let Some(end) = output.buffer().iter().rposition(|b| *b == b'\n') {
                bytes.extend(&output.buffer()[..=end]);
                output.consume(end + 1);
            }
            let text = String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(&bytes));
            self.write(kind, &name, &text);
            tokio::task::yield_now().await;
        }
    }

    pub fn read(&self, query: &LogQuery) -> Reading {
        let mut writer = self.writer.lock();
        let sources = [LogSource::Build, LogSource::App].map(|source| {
            let wanted = query.only.is_none_or(|only| only == source);
            let files = self.files(source).into_iter().filter(|_| wanted);
            let as_it_is_now = |file: File| Some((file.metadata().ok()?.len(), file));
            files
                .filter_map(|path| as_it_is_now(File::open(path).ok()?))
                .collect::<Vec<_>>()
        });
        let live = (query.follow).then(|| {
            let (sender, receiver) = mpsc::channel(1024);
            writer.followers.retain(|follower| !follower.is_closed());
            if !writer.closed {
                writer.followers.push(sender);
            }
            receiver
        });
        let mut cursor = writer.cursor;
        drop(writer);

        let tail = query.tail.unwrap_or(usize::MAX);
        let mut lines = Vec::new();
        for files in sources {
            let mut bytes = Vec::new();
            for (length, file) in files {
                let _ = file.take(length).read_to_end(&mut bytes);
            }
            let newest_first = bytes.rsplit(|b| *b == b'\n');
            let parsed =
                newest_first.filter_map(|line| serde_json::from_slice::<LogLine>(line).ok());
            let seen = parsed.inspect(|line| cursor = cursor.max(line.cursor));
            lines.extend(seen.take_while(|line| query.selects(line)).take(tail));
        }
        lines.sort_by_key(|line| line.cursor);
        lines.drain(..lines.len().saturating_sub(tail));
        Reading {
            lines,
            cursor,
            live,
        }
    }

    pub fn close(&self) {
        let mut writer = self.writer.lock();
        writer.closed = true;
        writer.followers.clear();
    }

    pub fn is_closed(&self) -> bool {
        self.writer.lock().closed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(log: &Log, query: LogQuery) -> Vec<String> {
        log.read(&query)
            .lines
            .into_iter()
            .map(|line| line.text)
            .collect()
    }

    #[tokio::test]
    async fn a_long_line_is_cut_and_its_neighbours_are_whole() {
        let folder = tempfile::tempdir().unwrap();
        let log = Log::new(folder.path().into());
        let output = format!("a\r\n{}\n\nb", "x".repeat(50_000));
        log.clone()
            .pump(Kind::Job, "j".into(), output.as_bytes())
            .await;
        let cut = format!("{}…", "x".repeat(LINE_BYTES));
        assert_eq!(texts(&log, LogQuery::default()), ["a", &cut, "", "b"]);
    }

    #[test]
    fn a_talkative_app_is_bounded_and_leaves_the_build_log() {
        let folder = tempfile::tempdir().unwrap();
        let log = Log::new(folder.path().into());
        log.write(Kind::Job, "j", "built");
        for _ in 0..700 {
            log.write(Kind::Process, "p", &"x".repeat(8000));
        }
        log.write(Kind::Process, "p", "last");
        let all = texts(&log, LogQuery::default());
        assert!(all.len() < 540 && all[0] == "built");
        let tail = Some(1);
        assert_eq!(
            texts(
                &log,
                LogQuery {
                    tail,
                    ..Default::default()
                }
            ),
            ["last"]
        );
    }
}
