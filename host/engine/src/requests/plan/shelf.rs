//! Remembers what recent plans were about, so that an id alone can apply one. It is memory only.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Intent;

const MAX_AGE: Duration = Duration::from_hours(24);
/// Of the intents as text. Parsed, they are several times that.
const MAX_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct Shelf(Mutex<VecDeque<Kept>>);

struct Kept {
    id: String,
    intents: Vec<Intent>,
    bytes: usize,
    at: Instant,
}

impl Shelf {
    pub(super) fn keep(&self, id: &str, intents: Vec<Intent>) {
        let bytes = 1024
            + intents
                .iter()
                .filter_map(|intent| intent.essence().ok())
                .map(|essence| essence.to_string().len())
                .sum::<usize>();
        let mut shelf = self.0.lock();
        shelf.retain(|kept| kept.id != id && kept.at.elapsed() < MAX_AGE);
        let mut total = bytes + shelf.iter().map(|kept| kept.bytes).sum::<usize>();
        while total > MAX_BYTES
            && let Some(oldest) = shelf.pop_front()
        {
            total -= oldest.bytes;
        }
        shelf.push_back(Kept {
            id: id.into(),
            intents,
            bytes,
            at: Instant::now(),
        });
    }

    pub(crate) fn get(&self, id: &str) -> Option<Vec<Intent>> {
        let shelf = self.0.lock();
        shelf
            .iter()
            .find(|kept| kept.id == id && kept.at.elapsed() < MAX_AGE)
            .map(|kept| kept.intents.clone())
    }
}
