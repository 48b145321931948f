//! A preview of a service that runs an image.

use serde::Deserialize;
use serde_json::json;
use setpoint_model::{STALLED, SYNCED, Truth};

use crate::call::{Call, Sort, document};
use crate::edit::Draft;
use crate::reply::{Refusal, Reply, Result};
use crate::services::plan;

pub async fn create(call: Call) -> Result {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, rename_all = "camelCase")]
    struct Asked {
        image_path: String,
        name: Option<String>,
        plan: Option<String>,
    }
    let service = call.subject(Sort::SERVICE).await?;
    let (asked, spec): (Asked, _) = (call.json()?, document(&service)["spec"].take());
    if spec["source"]["image"].is_null() {
        return Err(Refusal::invalid(
            "this is for a service that runs an image: preview a branch with `setpoint preview`",
        ));
    }
    if (asked.plan).is_some_and(|asked| asked != plan(&spec["resources"])) {
        return Err(Refusal::invalid(
            "plan: a preview has its service's plan, so leave this out",
        ));
    }
    let (namespace, own) = (service.key.namespace(), service.key.name());
    let name = asked.name.filter(|name| !name.is_empty());
    let name = name.unwrap_or_else(|| call.record_name(own));
    let mut draft = Draft::new(Sort::PREVIEW, "Preview", namespace, &name)?;
    draft.patch(&json!({"service": own, "image": asked.image_path}));
    let (store, key) = (
        call.engine().store(),
        Sort::SERVICE.key(namespace, draft.key.name()),
    );
    if (store.get(&key)).is_some_and(|other| other.owner.as_ref() != Some(&draft.key)) {
        return Err(Refusal::conflict(format!("a service is named {name:?}")));
    }
    let preview = call.create(draft).await?;
    let failure = |preview: &setpoint_store::Entry| {
        let object = preview.object();
        let said = |name, status| object.condition(name).filter(|it| it.status == status);
        let found = said(SYNCED, Truth::False).or(said(STALLED, Truth::True));
        found.map(|found| found.message)
    };
    let planned = call.settled(&preview.key, |preview| {
        preview.flags.has_status && store.get(&key).is_some() || failure(preview).is_some()
    });
    let why = planned.await.as_deref().and_then(failure);
    let Some(copy) = call.settled(&key, |copy| copy.flags.has_status).await else {
        call.delete(&preview).await?;
        return Err(Refusal::invalid(
            why.unwrap_or("the preview's service was not made: try again".into()),
        ));
    };
    let first = call.door.deploys_of(&copy).pop();
    let deploy_id = first.map(|(_, deploy)| Sort::DEPLOY.id(&deploy));
    Reply::ok(json!({"service": call.door.show_service(&copy).value(), "deployId": deploy_id}))
}
