//! Finished requests, kept in bounded batches until they are taken.

use std::net::IpAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tokio::sync::Notify;

/// Threads write to batches of their own, so that they do not wait for each other.
const BATCHES: usize = 16;
const MAX_ROWS: usize = 1 << 16;
const MAX_TEXT_BYTES: usize = 8 << 20;
const MAX_FIELD_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub struct Finished<'a> {
    /// When it ended.
    pub time: SystemTime,
    pub namespace: &'a str,
    pub route: &'a str,
    /// The label of the release that it went to.
    pub release: &'a str,
    pub host: &'a str,
    /// The name of the upstream that it went to. Empty if the gateway answered alone.
    pub upstream: &'a str,
    pub method: &'a str,
    /// Without the query, which may hold a secret, and cut at 1 KiB.
    pub path: &'a str,
    pub client: IpAddr,
    /// 499 if the client left before the answer.
    pub status: u16,
    /// Of the answer's body.
    pub bytes: u64,
    /// From the request's head to the answer's last byte.
    pub duration: Duration,
}

/// A [`Finished`] whose texts lie one after the other in its batch.
struct Row {
    time: SystemTime,
    duration: Duration,
    bytes: u64,
    start: u32,
    lengths: [u16; 7],
    status: u16,
    client: IpAddr,
}

#[derive(Default)]
struct Batch {
    rows: Vec<Row>,
    text: String,
    dropped: u64,
}

impl Batch {
    fn read(&self, row: &Row) -> Finished<'_> {
        let mut rest = &self.text[row.start as usize..];
        let [namespace, route, release, host, upstream, method, path] = row.lengths.map(|length| {
            let field;
            (field, rest) = rest.split_at(length.into());
            field
        });
        Finished {
            time: row.time,
            namespace,
            route,
            release,
            host,
            upstream,
            method,
            path,
            client: row.client,
            status: row.status,
            bytes: row.bytes,
            duration: row.duration,
        }
    }
}

/// What was taken at once.
pub struct Requests(Vec<Batch>);

impl Requests {
    /// In the order of their times.
    pub fn iter(&self) -> impl Iterator<Item = Finished<'_>> {
        let rows = (self.0.iter()).flat_map(|batch| batch.rows.iter().map(move |row| (batch, row)));
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|(_, row)| row.time);
        rows.into_iter().map(|(batch, row)| batch.read(row))
    }

    /// How many more found no room. A thread keeps 65,536 between two takes.
    pub fn dropped(&self) -> u64 {
        self.0.iter().map(|batch| batch.dropped).sum()
    }
}

/// On a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Shelf(Mutex<Batch>);

#[derive(Default)]
pub(crate) struct Records {
    shelves: [Shelf; BATCHES],
    begun: Notify,
    filling: Notify,
}

impl Records {
    pub fn push(&self, request: &Finished<'_>) {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static SHELF: usize = THREADS.fetch_add(1, Ordering::Relaxed) % BATCHES);
        let batch = &mut *self.shelves[SHELF.with(|shelf| *shelf)].0.lock();
        if batch.rows.len() >= MAX_ROWS || batch.text.len() >= MAX_TEXT_BYTES {
            batch.dropped += 1;
            return;
        }
        if batch.rows.is_empty() {
            self.begun.notify_one();
        }
        if batch.rows.len() >= MAX_ROWS / 4 || batch.text.len() >= MAX_TEXT_BYTES / 4 {
            self.filling.notify_one();
        }
        let start = batch.text.len() as u32;
        let fields = [
            request.namespace,
            request.route,
            request.release,
            request.host,
            request.upstream,
            request.method,
            request.path,
        ];
        let lengths = fields.map(|field| {
            let length = field.floor_char_boundary(MAX_FIELD_BYTES);
            batch.text.push_str(&field[..length]);
            length as u16
        });
        batch.rows.push(Row {
            time: request.time,
            duration: request.duration,
            bytes: request.bytes,
            start,
            lengths,
            status: request.status,
            client: request.client,
        });
    }

    pub fn take(&self) -> Requests {
        let take = |shelf: &Shelf| std::mem::take(&mut *shelf.0.lock());
        Requests(self.shelves.iter().map(take).collect())
    }

    pub async fn waiting(&self) {
        self.begun.notified().await;
    }

    pub async fn filling(&self) {
        self.filling.notified().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_taken_stays_bounded_and_the_loss_is_counted() {
        let (records, path) = (Records::default(), "é".repeat(2000));
        let request = Finished {
            time: SystemTime::now(),
            namespace: "team",
            route: "shop",
            release: "",
            host: "shop.example",
            upstream: "",
            method: "GET",
            path: &path,
            client: [127, 0, 0, 1].into(),
            status: 200,
            bytes: 0,
            duration: Duration::ZERO,
        };
        (0..10_000).for_each(|_| records.push(&request));
        let taken = records.take();
        assert!(taken.dropped() > 0);
        assert_eq!(taken.iter().count() as u64 + taken.dropped(), 10_000);
        assert!((taken.iter()).all(|it| it.path == &path[..1024] && it.host == "shop.example"));
        assert_eq!(records.take().iter().count(), 0);
    }
}
