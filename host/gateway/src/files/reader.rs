//! Streams a part of a file that is too large to keep in memory.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use tokio::task::{JoinHandle, spawn_blocking};

const CHUNK_BYTES: u64 = 256 * 1024;

pub(crate) struct Reader {
    file: Arc<File>,
    left: Range<u64>,
    reading: Option<JoinHandle<io::Result<Vec<u8>>>>,
}

impl Reader {
    pub fn new(file: Arc<File>, part: Range<u64>) -> Self {
        Self {
            file,
            left: part,
            reading: None,
        }
    }

    pub fn remaining(&self) -> u64 {
        self.left.end - self.left.start
    }

    pub fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Bytes>> {
        let (start, length) = (self.left.start, self.remaining().min(CHUNK_BYTES));
        let reading = self.reading.get_or_insert_with(|| {
            let file = self.file.clone();
            spawn_blocking(move || {
                let mut chunk = vec![0; length as usize];
                file.read_exact_at(&mut chunk, start).map(|()| chunk)
            })
        });
        let chunk = ready!(Pin::new(reading).poll(cx));
        self.reading = None;
        let chunk = chunk??;
        self.left.start += length;
        Poll::Ready(Ok(chunk.into()))
    }
}
