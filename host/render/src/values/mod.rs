//! The env vars and secret files of a Service or a group.

mod reading;
mod writing;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_model::kinds::Verb;
use setpoint_store::Entry;

pub use writing::{Change, random};

use crate::call::{Call, Sort, document};
use crate::listing::Listing;
use crate::reply::{Refusal, Reply, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Shelf {
    Env,
    Files,
}

impl Shelf {
    /// Of the spec.
    fn field(self) -> &'static str {
        match self {
            Self::Env => "env",
            Self::Files => "secretFiles",
        }
    }

    fn wrapper(self) -> &'static str {
        match self {
            Self::Env => "envVar",
            Self::Files => "secretFile",
        }
    }

    fn item(self, name: &str, value: &str) -> Value {
        match self {
            Self::Env => json!({"key": name, "value": value}),
            Self::Files => json!({"name": name, "content": value}),
        }
    }
}

/// A variable or a file, as a client sends it.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Given {
    #[serde(default, alias = "name")]
    key: String,
    #[serde(alias = "content")]
    value: Option<String>,
    #[serde(default)]
    generate_value: bool,
}

/// What the path is about.
async fn place(call: &Call) -> Result<(Arc<Entry>, Shelf)> {
    let parts = Vec::from_iter(call.parts.uri.path().split('/'));
    let sort = if parts[2] == "services" {
        Sort::SERVICE
    } else {
        Sort::GROUP
    };
    let shelf = if parts[4] == "env-vars" {
        Shelf::Env
    } else {
        Shelf::Files
    };
    Ok((call.subject(sort).await?, shelf))
}

async fn change(
    call: &Call,
    holder: &Entry,
    shelf: Shelf,
    change: Change<'_>,
) -> Result<Arc<Entry>> {
    call.edit(holder, |draft| {
        call.write_values(draft, [(shelf, change)])?;
        // As on Render, a group's change rolls its services, and a service's own waits for a deploy.
        if holder.key.resource() == Sort::SERVICE.resource {
            draft.deploy_later();
        }
        Ok(())
    })
    .await
}

fn page(listing: Listing, shelf: Shelf, values: Vec<(String, String)>) -> Result {
    listing.of(values
        .into_iter()
        .map(|(name, value)| (name.clone(), shelf.item(&name, &value).into())))
}

pub async fn list(mut call: Call) -> Result {
    let (holder, shelf) = place(&call).await?;
    let listing = Listing::new(&mut call.query, Some(shelf.wrapper()), &[])?;
    call.require(Verb::Reveal, holder.key.resource(), holder.key.namespace())?;
    page(
        listing,
        shelf,
        call.read_values(&holder, shelf, None).await?,
    )
}

pub async fn replace(call: Call) -> Result {
    let (holder, shelf) = place(&call).await?;
    call.require(Verb::Update, holder.key.resource(), holder.key.namespace())?;
    let given: Vec<Given> = call.json()?;
    let changed = change(&call, &holder, shelf, Change::Replace(&given)).await?;
    page(
        Listing::whole(shelf.wrapper()),
        shelf,
        call.read_values(&changed, shelf, None).await?,
    )
}

async fn one(call: &Call, holder: &Entry, shelf: Shelf) -> Result<Value> {
    let name = &call.params[1];
    let found = call.read_values(holder, shelf, Some(name)).await?.pop();
    found
        .map(|(_, value)| shelf.item(name, &value))
        .ok_or_else(|| Refusal::not_found(name))
}

pub async fn get(call: Call) -> Result {
    let (holder, shelf) = place(&call).await?;
    call.require(Verb::Reveal, holder.key.resource(), holder.key.namespace())?;
    Reply::ok(one(&call, &holder, shelf).await?)
}

pub async fn put(call: Call) -> Result {
    let (holder, shelf) = place(&call).await?;
    let given = Given {
        key: call.params[1].clone(),
        ..call.json()?
    };
    let changed = change(&call, &holder, shelf, Change::Set(&given)).await?;
    if holder.key.resource() == Sort::GROUP.resource {
        return Reply::ok(crate::groups::show_whole(&call, &changed).await?);
    }
    let item = match &given.value {
        Some(value) => shelf.item(&given.key, value),
        None => one(&call, &changed, shelf).await?,
    };
    if shelf == Shelf::Env {
        Reply::ok(item)
    } else {
        Reply::created(item)
    }
}

pub async fn delete(call: Call) -> Result {
    let ((holder, shelf), name) = (place(&call).await?, &call.params[1]);
    call.require(Verb::Update, holder.key.resource(), holder.key.namespace())?;
    if document(&holder)["spec"][shelf.field()].get(name).is_none() {
        return Err(Refusal::not_found(name));
    }
    change(&call, &holder, shelf, Change::Remove(name))
        .await
        .map(|_| Reply::DELETED)
}

impl Call {
    pub async fn show_values(&self, holder: &Entry, shelf: Shelf) -> Result<Value> {
        let values = self.read_values(holder, shelf, None).await?;
        Ok(values
            .iter()
            .map(|(name, value)| shelf.item(name, value))
            .collect())
    }
}
