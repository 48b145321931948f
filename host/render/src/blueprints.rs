//! Blueprints, their syncs, and the check of a file.

use blueprint_file::{Fault, File};
use http::header::CONTENT_TYPE;
use paas_kinds::{API_VERSION, BlueprintSpec, BlueprintStatus, fingerprint, is_refusal, render};
use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_model::kinds::{SECRETS, Verb};
use setpoint_model::{ObjectKey, SYNCED};
use setpoint_store::Entry;

use crate::call::{Call, Sort, document, name_of};
use crate::edit::Draft;
use crate::listing::Listing;
use crate::reply::{Refusal, Reply, Result};
use crate::services::{TYPES, service_id};

const BLUEPRINT: Sort = Sort::new("blueprints", &["exs"]);

struct Blueprint {
    spec: BlueprintSpec,
    status: BlueprintStatus,
    /// None until the loop has seen this generation.
    is_refused: Option<bool>,
}

impl Blueprint {
    fn of(entry: &Entry) -> Self {
        let object = document(entry);
        let synced = entry.object().condition(SYNCED);
        Self {
            spec: BlueprintSpec::deserialize(&object["spec"]).unwrap_or_default(),
            status: BlueprintStatus::deserialize(&object["status"]).unwrap_or_default(),
            is_refused: synced.map(|synced| is_refusal(&synced.message)),
        }
    }
}

fn show(entry: &Entry) -> Value {
    let Blueprint {
        spec,
        status,
        is_refused,
    } = Blueprint::of(entry);
    let state = match is_refused {
        _ if !spec.auto_sync => "paused",
        Some(true) => "error",
        _ if entry.object().condition("Following").is_some() => "error",
        _ if status.content.is_none() => "created",
        None => "syncing",
        Some(false) => "in_sync",
    };
    json!({
        "id": BLUEPRINT.id(entry),
        "name": name_of(entry),
        "status": state,
        "autoSync": spec.auto_sync,
        "repo": spec.repo.unwrap_or_default(),
        "branch": spec.branch.or(status.branch).unwrap_or_default(),
        "path": spec.path,
        "lastSync": status.syncs.last().map(|last| &last.at),
    })
}

pub async fn list(mut call: Call) -> Result {
    let owners = call.query.list("ownerId");
    let listing = Listing::new(&mut call.query, Some("blueprint"), &[])?;
    listing
        .of_stored(&call, BLUEPRINT, &owners, |entry| Some(show(entry).into()))
        .await
}

pub async fn get(call: Call) -> Result {
    let entry = call.subject(BLUEPRINT).await?;
    let (store, mut resources) = (call.engine().store(), Vec::new());
    for child in store
        .children(&entry.key)
        .iter()
        .filter(|child| !child.flags.deleting)
    {
        let (id, r#type) = match child.key.resource() {
            "envgroups" => (Sort::GROUP.id(child), Some("environment_group")),
            "services" => {
                let ours = document(child)["spec"]["type"].take();
                (
                    service_id(child),
                    TYPES.iter().find(|it| ours == it.0).map(|it| it.1),
                )
            }
            _ => continue,
        };
        resources.push(json!({"id": id, "name": name_of(child), "type": r#type}));
    }
    let content = Blueprint::of(&entry).status.content.unwrap_or_default();
    // A store is a resource once its Secret exists.
    for it in File::read(content.as_bytes()).unwrap_or_default().stores {
        let (prefix, r#type) = if it.is_database {
            ("dpg", "postgres")
        } else {
            ("red", "key_value")
        };
        let secret = call.engine().get(
            &call.caller,
            &ObjectKey::new(SECRETS, entry.key.namespace(), &it.name),
        );
        let id = secret
            .ok()
            .map(|secret| render::id(prefix, &secret.metadata().uid));
        resources.extend(id.map(|id| json!({"id": id, "name": it.title, "type": r#type})));
    }
    let mut shown = show(&entry);
    shown["resources"] = resources.into();
    Reply::ok(shown)
}

pub async fn update(call: Call) -> Result {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, rename_all = "camelCase")]
    struct Asked {
        name: Option<String>,
        auto_sync: Option<bool>,
        path: Option<String>,
    }
    let (entry, asked) = (call.subject(BLUEPRINT).await?, call.json::<Asked>()?);
    let mut patch = json!({"autoSync": asked.auto_sync, "path": asked.path});
    crate::reply::drop_nulls(&mut patch);
    let change = |draft: &mut Draft| {
        draft.patch(&patch);
        asked.name.iter().try_for_each(|name| draft.rename(name))
    };
    Reply::ok(show(&*call.edit(&entry, change).await?))
}

/// What it made stays.
pub async fn disconnect(call: Call) -> Result {
    let entry = call.subject(BLUEPRINT).await?;
    call.require(Verb::Delete, BLUEPRINT.resource, entry.key.namespace())?;
    let change = |draft: &mut Draft| {
        draft.patch(&json!({"disconnected": true}));
        Ok(())
    };
    call.edit(&entry, change).await?;
    call.settled(&entry.key, |now| Blueprint::of(now).is_refused.is_some())
        .await;
    let children = call.engine().store().children(&entry.key);
    match children
        .iter()
        .find(|child| child.key.resource() != "branches" && !child.flags.deleting)
    {
        Some(child) => Err(Refusal::conflict(format!(
            "it has not let go of {}: see `setpoint describe blueprint {}`",
            child.key,
            entry.key.name()
        ))),
        None => call.delete(&entry).await,
    }
}

pub async fn syncs(mut call: Call) -> Result {
    let entry = call.subject(BLUEPRINT).await?;
    let listing = Listing::new(&mut call.query, Some("sync"), &[])?;
    let syncs = Blueprint::of(&entry)
        .status
        .syncs
        .into_iter()
        .rev()
        .map(|sync| {
            let digits =
                [0, 1].map(|half| fingerprint(&(&entry.metadata().uid, sync.number, half)));
            let shown = json!({
                "id": render::id("exe", &digits.concat()),
                "commit": {"id": sync.commit.unwrap_or_default()},
                "startedAt": sync.at,
                "completedAt": sync.at,
                "state": if sync.error.is_some() { "error" } else { "success" },
                "message": sync.error,
            });
            (format!("{:020}", u64::MAX - sync.number), shown.into())
        });
    listing.of(syncs)
}

pub async fn validate(call: Call) -> Result {
    let (owner, bytes) = form(&call).await?;
    let namespace = call.namespace(&owner).await?;
    call.require(Verb::Create, BLUEPRINT.resource, &namespace)?;
    let shown = |fault: &Fault| {
        let path = Some(&fault.path).filter(|path| !path.is_empty());
        json!({"path": path, "error": fault.cause, "line": fault.line, "column": fault.column})
    };
    let file = match File::read(&bytes) {
        Ok(file) => file,
        Err(fault) => return Reply::ok(json!({"valid": false, "errors": [shown(&fault)]})),
    };
    if let Some(error) = refusal(&call, namespace, &file, &bytes).await? {
        return Reply::ok(json!({"valid": false, "errors": [{"error": error}]}));
    }
    let stores = |databases: bool| {
        Vec::from_iter(
            file.stores
                .iter()
                .filter(|it| it.is_database == databases)
                .map(|it| &it.title),
        )
    };
    let plan = json!({
        "services": Vec::from_iter(file.services.iter().map(|it| &it.title)),
        "databases": stores(true),
        "keyValue": stores(false),
        "envGroups": Vec::from_iter(file.groups.iter().map(|it| &it.title)),
        "totalActions": file.services.len() + file.stores.len() + file.groups.len(),
    });
    Reply::ok(
        json!({"valid": true, "plan": plan, "warnings": Vec::from_iter(file.warnings.iter().map(shown))}),
    )
}

/// Plans the file, as the next version of the Blueprint that has one of its services if there is one.
async fn refusal(
    call: &Call,
    namespace: String,
    file: &File,
    bytes: &[u8],
) -> Result<Option<Value>> {
    let store = call.engine().store();
    let owners = file.services.iter().filter_map(|it| {
        store
            .get(&Sort::SERVICE.key(&namespace, &it.name))?
            .owner
            .clone()
    });
    let owner = owners
        .filter(|owner| owner.resource() == BLUEPRINT.resource)
        .find_map(|owner| store.get(&owner));
    let mut object = owner.map_or_else(
        || json!({"apiVersion": API_VERSION, "kind": "Blueprint", "metadata": {"generateName": "blueprint-"}}),
        |owner| Draft::of(owner).object,
    );
    object["spec"]["content"] = String::from_utf8_lossy(bytes).into();
    object["metadata"]["annotations"][paas_kinds::ADOPTS] = file.namesakes().into();
    let intent = setpoint_engine::Intent::Put {
        object,
        namespace: Some(namespace),
    };
    let plan = match Box::pin(call.engine().plan(&call.caller, vec![intent]))
        .await
        .map_err(Refusal::from)
    {
        Ok(plan) => json!({"changes": plan.changes, "problems": plan.problems}),
        Err(refusal) if refusal.status.is_client_error() => {
            return Ok(Some(refusal.message.into()));
        }
        Err(refusal) => return Err(refusal),
    };
    Ok(paas_kinds::refusal_in(&plan).map(Into::into))
}

async fn form(call: &Call) -> Result<(String, bytes::Bytes)> {
    let unreadable = |error: multer::Error| {
        Refusal::invalid(format!(
            "send multipart/form-data with ownerId and file: {error}"
        ))
    };
    let r#type = call
        .parts
        .headers
        .get(CONTENT_TYPE)
        .and_then(|it| it.to_str().ok());
    let boundary = multer::parse_boundary(r#type.unwrap_or_default()).map_err(unreadable)?;
    let body = futures::stream::iter([Ok::<_, std::convert::Infallible>(call.body.clone())]);
    let (mut parts, mut owner, mut file) = (multer::Multipart::new(body, boundary), None, None);
    while let Some(field) = parts.next_field().await.map_err(unreadable)? {
        let name = field.name().unwrap_or_default().to_owned();
        let value = field.bytes().await.map_err(unreadable)?;
        match &*name {
            "ownerId" => owner = Some(String::from_utf8_lossy(&value).into_owned()),
            "file" => file = Some(value),
            _ => {
                return Err(Refusal::invalid(format!(
                    "this operation has no field {name:?}"
                )));
            }
        }
    }
    owner
        .zip(file)
        .ok_or_else(|| Refusal::invalid("ownerId and file are required"))
}
