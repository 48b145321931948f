//! Disks. Render's are one thing; here a Disk has the size, and the Service that names it the path.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_model::kinds::Verb;
use setpoint_store::Entry;

use crate::call::{Call, Sort, document, name_of};
use crate::edit::Draft;
use crate::listing::Listing;
use crate::reply::{Refusal, Reply, Result};
use crate::services::{gigabytes, service_id};

const FILTERS: &[(&str, &str)] = &[
    ("diskId", "/id"),
    ("name", "/name"),
    ("serviceId", "/serviceId"),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Asked {
    name: Option<String>,
    #[serde(rename = "sizeGB")]
    size: Option<u32>,
    mount_path: Option<String>,
    service_id: Option<String>,
}

/// The Service whose spec names the Disk.
pub fn user_of(store: &setpoint_store::Store, disk: &Entry) -> Option<Arc<Entry>> {
    crate::users::scan(store, &disk.key).pop()
}

async fn show(call: &Call, disk: &Entry) -> Value {
    let users = call.door.index.users(call.engine().store()).await;
    show_with(disk, users(&disk.key).pop())
}

fn show_with(disk: &Entry, service: Option<Arc<Entry>>) -> Value {
    let mount = |service: &Entry| document(service)["spec"]["disk"]["mountPath"].take();
    json!({
        "id": Sort::DISK.id(disk),
        "name": name_of(disk),
        "sizeGB": gigabytes(&document(disk)["spec"]["size"]),
        "mountPath": service.as_deref().map_or(json!(""), mount),
        "serviceId": service.as_deref().map(service_id),
        "createdAt": disk.metadata().creation_timestamp,
        "updatedAt": disk.at,
    })
}

pub async fn list(mut call: Call) -> Result {
    let owners = call.query.list("ownerId");
    let listing = Listing::new(&mut call.query, Some("disk"), FILTERS)?;
    let users = call.door.index.users(call.engine().store()).await;
    let show = |disk: &Arc<Entry>| Some(show_with(disk, users(&disk.key).pop()).into());
    listing.of_stored(&call, Sort::DISK, &owners, show).await
}

pub async fn get(call: Call) -> Result {
    Reply::ok(show(&call, &*call.subject(Sort::DISK).await?).await)
}

pub async fn create(call: Call) -> Result {
    let Asked {
        name: Some(name),
        size: Some(size),
        mount_path: Some(mount_path),
        service_id: Some(id),
    } = call.json()?
    else {
        return Err(Refusal::invalid(
            "name, sizeGB, mountPath and serviceId are required",
        ));
    };
    let service = call.find(Sort::SERVICE, &id).await?;
    let (namespace, own) = (service.key.namespace(), service.key.name());
    let key = Draft::new(Sort::DISK, "Disk", namespace, &call.record_name(own))?.key;
    let attached = call.edit(&service, |draft| {
        match draft.object["spec"]["disk"]["name"].as_str() {
            None => {}
            Some(made) if made == key.name() => return Ok(()),
            Some(_) => return Err(Refusal::conflict("the service has a disk already")),
        }
        let mut disk = Draft::at(key.clone(), "Disk", &name)?;
        disk.patch(&json!({"size": format!("{size}Gi")}));
        draft.patch(&json!({"disk": {"name": key.name(), "mountPath": mount_path}}));
        draft.others.push(disk.intent());
        Ok(())
    });
    attached.await?;
    Reply::created(show(&call, &*call.engine().get(&call.caller, &key)?).await)
}

pub async fn update(call: Call) -> Result {
    let disk = call.subject(Sort::DISK).await?;
    let asked: Asked = call.json()?;
    let service = user_of(call.engine().store(), &disk);
    if asked.service_id.is_some() && asked.service_id != service.as_deref().map(service_id) {
        return Err(Refusal::invalid("serviceId cannot be changed"));
    }
    let changed = call.edit(&disk, |draft| {
        if let Some(name) = &asked.name {
            draft.rename(name)?;
        }
        let shown = gigabytes(&draft.object["spec"]["size"]);
        if let Some(size) = asked.size.filter(|size| Some(u64::from(*size)) != shown) {
            draft.patch(&json!({"size": format!("{size}Gi")}));
        }
        if let Some(path) = &asked.mount_path {
            let mut user = Draft::of(
                user_of(call.engine().store(), &disk)
                    .ok_or_else(|| Refusal::invalid("mountPath: no service has this disk"))?,
            );
            if user.object["spec"]["disk"]["mountPath"] != *path {
                user.patch(&json!({"disk": {"mountPath": path}}));
                user.refuse_if_managed()?;
                draft.others.push(user.intent());
            }
        }
        Ok(())
    });
    let changed = changed.await?;
    Reply::ok(show(&call, &changed).await)
}

/// Takes it out of its Service first, and waits for the Deploy that runs without it.
pub async fn delete(call: Call) -> Result {
    let disk = call.subject(Sort::DISK).await?;
    call.require(Verb::Delete, Sort::DISK.resource, disk.key.namespace())?;
    let (store, name) = (call.engine().store(), disk.key.name());
    if let Some(service) = user_of(store, &disk) {
        let detached = call.edit(&service, |draft| {
            draft.patch(&json!({"disk": null}));
            Ok(())
        });
        detached.await?;
        let is_rid = |service: &Entry| {
            document(service)["status"]["memory"]["live"]["template"]["disk"]["name"] != name
        };
        call.settled(&service.key, is_rid).await;
        for child in store.children(&service.key) {
            let is_rid = |child: &Entry| document(child)["spec"]["disk"]["name"] != name;
            call.settled(&child.key, is_rid).await;
        }
    }
    call.delete(&disk).await
}
