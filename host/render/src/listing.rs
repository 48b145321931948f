//! A page of a list: a bare array with a cursor on each item, short only at the end.

use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as CURSOR;
use jiff::Timestamp;
use serde_json::Value;
use setpoint_model::ObjectKey;
use setpoint_model::kinds::Verb;
use setpoint_store::{Entry, Range};

use crate::call::{Call, Sort};
use crate::query::Query;
use crate::reply::{Refusal, Reply, Result, Shown};

/// Each time that `…Before` and `…After` can ask about.
const TIMES: [&str; 5] = ["created", "updated", "started", "finished", "sent"];

pub struct Listing {
    /// The key that wraps each item. With none, the items are bare.
    wrapper: Option<&'static str>,
    limit: usize,
    /// The position of the last item of the page before.
    pub after: Option<String>,
    /// A JSON pointer into an item, and the values that it may have.
    fields: Vec<(&'static str, Vec<String>)>,
    times: Vec<(String, Option<Timestamp>, Option<Timestamp>)>,
    count: usize,
    body: Vec<u8>,
}

impl Listing {
    /// `filters` has each parameter with the JSON pointer that it is about. Any other that is left is refused.
    pub fn new(
        query: &mut Query,
        wrapper: Option<&'static str>,
        filters: &[(&str, &'static str)],
    ) -> Result<Self> {
        let decode = |cursor: String| String::from_utf8(CURSOR.decode(cursor).ok()?).ok();
        let after = query
            .one("cursor")?
            .map(|cursor| decode(cursor).ok_or_else(bad_cursor));
        let mut listing = Self {
            wrapper,
            limit: query.limit()?,
            after: after.transpose()?,
            fields: filters
                .iter()
                .map(|(name, at)| (*at, query.list(name)))
                .collect(),
            ..Self::whole("")
        };
        listing.fields.retain(|(_, wanted)| !wanted.is_empty());
        for time in TIMES {
            let (after, before) = (
                query.one(&format!("{time}After"))?,
                query.one(&format!("{time}Before"))?,
            );
            listing.times.extend(
                after
                    .or(before)
                    .map(|_| (format!("{time}At"), after, before)),
            );
        }
        query.finish()?;
        Ok(listing)
    }

    /// With no limit.
    pub fn whole(wrapper: &'static str) -> Self {
        Self {
            wrapper: Some(wrapper),
            limit: usize::MAX,
            after: None,
            fields: Vec::new(),
            times: Vec::new(),
            count: 0,
            body: b"[".into(),
        }
    }

    pub fn is_full(&self) -> bool {
        self.count == self.limit
    }

    /// Adds the item, unless the page is full or a filter leaves it out.
    pub fn offer(&mut self, position: &str, item: &Shown) {
        if self.is_full() || !self.selects(item) {
            return;
        }
        let (comma, cursor) = (
            if self.count == 0 { "" } else { "," },
            CURSOR.encode(position),
        );
        self.body
            .extend(format!(r#"{comma}{{"cursor":"{cursor}","#).bytes());
        match self.wrapper {
            Some(key) => [b"\"", key.as_bytes(), b"\":", &item.0, b"}"]
                .iter()
                .for_each(|part| self.body.extend(*part)),
            None => self.body.extend(&item.0[1..]),
        }
        self.count += 1;
    }

    fn selects(&self, item: &Shown) -> bool {
        if self.fields.is_empty() && self.times.is_empty() {
            return true;
        }
        let item = item.value();
        let has = |(at, wanted): &(&str, Vec<String>)| {
            let found = item.pointer(at).and_then(Value::as_str);
            wanted.iter().any(|value| Some(&**value) == found)
        };
        let is_within =
            |(field, after, before): &(String, Option<Timestamp>, Option<Timestamp>)| {
                let time = item[field]
                    .as_str()
                    .and_then(|time| time.parse::<Timestamp>().ok());
                time.is_some_and(|time| {
                    after.is_none_or(|after| time > after)
                        && before.is_none_or(|before| time < before)
                })
            };
        self.fields.iter().all(has) && self.times.iter().all(is_within)
    }

    /// Offers items that are already in the order of their positions.
    pub fn of(mut self, items: impl IntoIterator<Item = (String, Shown)>) -> Result {
        for (position, item) in items {
            if self.after.as_ref().is_none_or(|after| position > *after) {
                self.offer(&position, &item);
            }
            if self.is_full() {
                break;
            }
        }
        self.reply()
    }

    pub fn reply(mut self) -> Result {
        self.body.push(b']');
        Reply::ok(Shown(self.body.into()))
    }

    /// Offers the stored objects of these workspaces, or of all that the caller has.
    pub async fn of_stored(
        mut self,
        call: &Call,
        sort: Sort,
        owners: &[String],
        show: impl Fn(&Arc<Entry>) -> Option<Shown>,
    ) -> Result {
        let store = call.engine().store();
        let mut after = self
            .after
            .as_deref()
            .map(|key| ObjectKey::parse(key).ok_or_else(bad_cursor))
            .transpose()?;
        for namespace in call.namespaces(sort, owners).await? {
            let range = Range {
                resource: sort.resource,
                namespace: namespace.as_deref(),
            };
            while !self.is_full() {
                let page = store
                    .page(range, store.head(), after.as_ref(), self.limit)
                    .await;
                let page = page.map_err(setpoint_engine::Error::from)?;
                let Some(last) = page.last() else { break };
                after = Some(last.key.clone());
                for entry in page.iter().filter(|entry| !entry.flags.deleting) {
                    show(entry).inspect(|item| self.offer(entry.key.as_str(), item));
                }
                tokio::task::coop::consume_budget().await;
            }
        }
        self.reply()
    }
}

impl Call {
    /// In order. None stands for all.
    async fn namespaces(&self, sort: Sort, owners: &[String]) -> Result<Vec<Option<String>>> {
        let mut names = Vec::new();
        for owner in owners {
            let name = self.namespace(owner).await?;
            self.require(Verb::List, sort.resource, &name)?;
            names.push(name);
        }
        if owners.is_empty() {
            match self.engine().namespaces_of(&self.caller) {
                Some(own) => names.extend(
                    own.into_iter()
                        .filter(|name| self.may(Verb::List, sort.resource, name)),
                ),
                None => {
                    return self
                        .require(Verb::List, sort.resource, "")
                        .map(|()| vec![None]);
                }
            }
        }
        names.sort();
        names.dedup();
        Ok(names.into_iter().map(Some).collect())
    }
}

pub fn bad_cursor() -> Refusal {
    Refusal::invalid("cursor is not from this list: send the last item's cursor as it was given")
}
