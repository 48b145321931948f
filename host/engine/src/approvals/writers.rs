//! Who is behind a change that a Composition makes, as the events tell it.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::Deserialize;
use setpoint_model::{Revision, Truth};
use setpoint_store::{Entry, EventFilter};

use crate::access::Identity;
use crate::{Engine, Error};

const PAGE: usize = 10_000;

/// The part of an event that says who wrote.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Audit {
    user: String,
    minted_by: Vec<String>,
    action: String,
    ready: Option<Truth>,
}

struct Write {
    revision: Revision,
    by: Identity,
    /// The composite has not been ready since.
    is_open: bool,
}

impl Audit {
    fn of(text: &str) -> Self {
        serde_json::from_str(text).unwrap_or_default()
    }

    fn writer(self) -> Option<Identity> {
        let is_host = self.user.starts_with("system:") || self.user.starts_with("composition:");
        (!is_host && matches!(&*self.action, "created" | "updated"))
            .then(|| Identity::of_event(self.user, self.minted_by))
    }
}

impl Engine {
    /// The users who have written a composite, its owners or what it `read` since it was last ready,
    /// or else the last one who did. The latest comes last. Also returns the revision that was
    /// counted from, which a composite that stays ready while it is held must give back as `known`.
    pub(super) async fn writers(
        &self,
        line_of_owners: &[Arc<Entry>],
        read: &[Arc<Entry>],
        known: Option<Revision>,
    ) -> Result<(Revision, Vec<Identity>), Error> {
        let (mut writes, mut since) = (Vec::new(), None);
        for entry in line_of_owners {
            let (ready_at, all) = self.writes_of(entry).await?;
            let from = match since {
                None => *since.insert(known.unwrap_or(ready_at)),
                Some(_) => ready_at,
            };
            writes.extend(all.into_iter().map(|(revision, by)| Write {
                revision,
                by,
                is_open: revision >= from,
            }));
        }
        let since = since.unwrap_or_default();
        let mut edits: Vec<_> = (read.iter().flat_map(|entry| entry.history.to_vec())).collect();
        edits.sort_by_key(|revision| Reverse(*revision));
        edits.dedup();
        let mut latest = writes.iter().map(|write| write.revision).max();
        for revision in edits {
            let is_open = revision >= since;
            if !is_open && Some(revision) < latest {
                break;
            }
            let row = self.store.entry_at(revision).await?;
            if let Some(by) = row.and_then(|(_, audit)| Audit::of(&audit).writer()) {
                latest = latest.max(Some(revision));
                writes.push(Write {
                    revision,
                    by,
                    is_open,
                });
            }
        }
        writes.retain(|write| write.is_open || Some(write.revision) == latest);
        writes.sort_by_key(|write| write.revision);
        let mut writers: Vec<Identity> = Vec::new();
        for Write { by, .. } in writes {
            writers.retain(|earlier| earlier.lineage() != by.lineage());
            writers.push(by);
        }
        Ok((since, writers))
    }

    /// When the object was last seen ready, or else created, and each user's write of it.
    async fn writes_of(
        &self,
        entry: &Entry,
    ) -> Result<(Revision, Vec<(Revision, Identity)>), Error> {
        let filter = EventFilter {
            resource: Some(entry.key.resource().into()),
            namespace: Some(entry.key.namespace().into()),
            name: Some(entry.key.name().into()),
        };
        let (mut ready_at, mut writes, mut after) = (Revision::default(), Vec::new(), None);
        loop {
            let (events, upto) = self.store.events(&filter, after, PAGE).await?;
            for event in &events {
                let audit = Audit::of(&event.audit);
                if audit.action == "created" {
                    writes.clear();
                }
                if audit.action == "created" || audit.ready == Some(Truth::True) {
                    ready_at = event.revision;
                }
                writes.extend(audit.writer().map(|by| (event.revision, by)));
            }
            if events.len() < PAGE {
                return Ok((ready_at, writes));
            }
            after = Some(upto);
        }
    }
}
