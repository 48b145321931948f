//! Env groups, and the services that are linked to them.

use std::sync::Arc;

use paas_kinds::render;
use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_model::kinds::Verb;
use setpoint_store::Entry;

use crate::call::{Call, Sort, document, name_of};
use crate::edit::Draft;
use crate::listing::Listing;
use crate::reply::{Reply, Result};
use crate::services::{TYPES, service_id};
use crate::values::{Change, Given, Shelf};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Links {
    #[serde(default)]
    env_groups: Vec<String>,
}

fn show(call: &Call, group: &Entry, linked: &[Arc<Entry>]) -> Value {
    let link = |service: &Arc<Entry>| {
        let r#type = document(service)["spec"]["type"].take();
        let short = TYPES
            .iter()
            .find(|(ours, ..)| r#type == *ours)
            .map(|(.., short)| short);
        json!({"id": service_id(service), "name": name_of(service), "type": short})
    };
    json!({
        "id": Sort::GROUP.id(group),
        "name": name_of(group),
        "ownerId": call.door.owner_id(group.key.namespace()),
        "environmentId": group.metadata().annotations.get(render::ENVIRONMENT),
        "createdAt": group.metadata().creation_timestamp,
        "updatedAt": group.at,
        "serviceLinks": Vec::from_iter(linked.iter().map(link)),
    })
}

pub async fn show_whole(call: &Call, group: &Entry) -> Result<Value> {
    let users = call.door.index.users(call.engine().store()).await;
    let mut shown = show(call, group, &users(&group.key));
    shown["envVars"] = call.show_values(group, Shelf::Env).await?;
    shown["secretFiles"] = call.show_values(group, Shelf::Files).await?;
    Ok(shown)
}

pub async fn list(mut call: Call) -> Result {
    let owners = call.query.list("ownerId");
    let listing = Listing::new(
        &mut call.query,
        None,
        &[("name", "/name"), ("environmentId", "/environmentId")],
    )?;
    let users = call.door.index.users(call.engine().store()).await;
    listing
        .of_stored(&call, Sort::GROUP, &owners, |group| {
            Some(show(&call, group, &users(&group.key)).into())
        })
        .await
}

pub async fn get(call: Call) -> Result {
    Reply::ok(show_whole(&call, &*call.subject(Sort::GROUP).await?).await?)
}

pub async fn create(call: Call) -> Result {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, rename_all = "camelCase")]
    struct Asked {
        name: String,
        owner_id: String,
        environment_id: Option<String>,
        #[serde(default)]
        env_vars: Vec<Given>,
        #[serde(default)]
        secret_files: Vec<Given>,
        #[serde(default)]
        service_ids: Vec<String>,
    }
    let asked: Asked = call.json()?;
    let namespace = call.namespace(&asked.owner_id).await?;
    let mut draft = Draft::new(Sort::GROUP, "EnvGroup", &namespace, &asked.name)?;
    if let Some(id) = asked.environment_id.filter(|id| !id.is_empty()) {
        call.find_in(Sort::ENVIRONMENT, &id, &namespace).await?;
        draft.annotate(render::ENVIRONMENT, Some(&id));
    }
    let mut services = Vec::new();
    for id in &asked.service_ids {
        services.push(call.find_in(Sort::SERVICE, id, &namespace).await?);
    }
    let values = [
        (Shelf::Env, &asked.env_vars),
        (Shelf::Files, &asked.secret_files),
    ];
    call.write_values(
        &mut draft,
        values.map(|(shelf, given)| (shelf, Change::Replace(given))),
    )?;
    let group = call.create(draft).await?;
    for service in services {
        set_link(&call, &group, &service, true).await?;
    }
    Reply::created(show_whole(&call, &group).await?)
}

pub async fn rename(call: Call) -> Result {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Asked {
        name: String,
    }
    let group = call.subject(Sort::GROUP).await?;
    let renamed = call
        .edit(&group, |draft| draft.rename(&call.json::<Asked>()?.name))
        .await?;
    Reply::ok(show_whole(&call, &renamed).await?)
}

/// A service that named it would wait for it at its next deploy.
pub async fn delete(call: Call) -> Result {
    let group = call.subject(Sort::GROUP).await?;
    call.require(Verb::Delete, Sort::GROUP.resource, group.key.namespace())?;
    for service in crate::users::scan(call.engine().store(), &group.key) {
        set_link(&call, &group, &service, false).await?;
    }
    call.delete(&group).await
}

/// The change deploys, and takes the place of a Deploy that is under way.
async fn set_link(call: &Call, group: &Entry, service: &Entry, is_linked: bool) -> Result<()> {
    let name = group.key.name();
    let change = |draft: &mut Draft| {
        let mut names = Links::deserialize(&draft.object["spec"])
            .map(|links| links.env_groups)
            .unwrap_or_default();
        if names.iter().any(|linked| linked == name) != is_linked {
            names.retain(|linked| linked != name);
            names.extend(is_linked.then(|| name.into()));
            draft.patch(&json!({"envGroups": Some(names).filter(|names| !names.is_empty())}));
        }
        Ok(())
    };
    call.edit(service, change).await.map(drop)
}

async fn relink(call: &Call, is_linked: bool) -> Result<Arc<Entry>> {
    let group = call.subject(Sort::GROUP).await?;
    let service = call
        .find_in(Sort::SERVICE, &call.params[1], group.key.namespace())
        .await?;
    set_link(call, &group, &service, is_linked)
        .await
        .map(|()| group)
}

pub async fn link(call: Call) -> Result {
    Reply::ok(show_whole(&call, &*relink(&call, true).await?).await?)
}

pub async fn unlink(call: Call) -> Result {
    relink(&call, false).await.map(|_| Reply::DELETED)
}
