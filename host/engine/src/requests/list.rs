//! Lists. All the pages of one are of the same revision.

use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use setpoint_model::kinds::Verb;
use setpoint_model::{ObjectKey, Revision};
use setpoint_store::{Entry, Range};

use crate::{Caller, Engine, Error, Filter};

/// How many objects a filter is given at a time.
const SCAN: usize = 1024;

#[derive(Default)]
pub struct List<'a> {
    pub resource: &'a str,
    /// Empty for a global kind, or for all namespaces.
    pub namespace: &'a str,
    pub filter: Filter,
    pub limit: Option<usize>,
    /// [`Page::resume`] of the page before.
    pub resume: Option<&'a str>,
}

pub struct Page {
    pub items: Vec<Arc<Entry>>,
    pub revision: Revision,
    /// Present when there are more.
    pub resume: Option<String>,
}

pub(super) fn range<'a>(resource: &'a str, namespace: &'a str) -> Range<'a> {
    Range {
        resource,
        namespace: Some(namespace).filter(|namespace| !namespace.is_empty()),
    }
}

impl Engine {
    pub async fn list(&self, caller: &Caller, list: List<'_>) -> Result<Page, Error> {
        self.authorize(
            caller,
            Verb::List,
            self.catalog().kind(list.resource)?,
            list.namespace,
        )?;
        let range = range(list.resource, list.namespace);
        let (revision, mut after) = match list.resume {
            Some(token) => decode(token, &list).map(|(revision, key)| (revision, Some(key)))?,
            None => (self.store.head(), None),
        };
        let limit = list.limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let scan = if list.filter.is_empty() {
            limit.saturating_add(1)
        } else {
            SCAN
        };
        let mut items = Vec::new();
        loop {
            let scanned = self
                .store
                .page(range, revision, after.as_ref(), scan)
                .await?;
            let is_last = scanned.len() < scan;
            after = scanned.last().map(|entry| entry.key.clone());
            items.extend(
                scanned
                    .into_iter()
                    .filter(|entry| list.filter.matches(entry)),
            );
            if is_last || items.len() > limit {
                break;
            }
            tokio::task::yield_now().await;
        }
        let resume = (items.len() > limit).then(|| {
            BASE64_URL_SAFE_NO_PAD.encode(format!("{revision} {}", items[limit - 1].key.as_str()))
        });
        items.truncate(limit);
        Ok(Page {
            items,
            revision,
            resume,
        })
    }
}

fn decode(token: &str, list: &List<'_>) -> Result<(Revision, ObjectKey), Error> {
    let read = || {
        let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
        let (revision, key) = text.split_once(' ')?;
        let key = ObjectKey::parse(key)?;
        let is_of_list =
            key.resource() == list.resource && [key.namespace(), ""].contains(&list.namespace);
        Some((revision.parse().ok().filter(|_| is_of_list)?, key))
    };
    read().ok_or_else(|| {
        Error::Unreadable(
            "continue is not from a page of this list: use metadata.continue as it was given"
                .into(),
        )
    })
}
