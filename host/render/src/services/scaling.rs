//! How many instances run.

use paas_kinds::render::instance_id;
use serde::Deserialize;
use serde_json::{Value, json};

use super::service_id;
use crate::call::{Call, Sort, document};
use crate::edit::Draft;
use crate::reply::{Refusal, Reply, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Autoscaling {
    enabled: bool,
    min: u32,
    max: u32,
    criteria: Criteria,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Criteria {
    cpu: Criterion,
    memory: Criterion,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Criterion {
    enabled: bool,
    percentage: u32,
}

impl Autoscaling {
    pub fn apply(&self, draft: &mut Draft) {
        let percent = |criterion: &Criterion| criterion.enabled.then_some(criterion.percentage);
        let (cpu, memory) = (percent(&self.criteria.cpu), percent(&self.criteria.memory));
        let settings =
            json!({"min": self.min, "max": self.max, "cpuPercent": cpu, "memoryPercent": memory});
        draft.patch(&json!({"autoscaling": self.enabled.then_some(settings)}));
    }
}

pub fn show_autoscaling(settings: &Value) -> Value {
    let number = |field| settings[field].as_u64().unwrap_or_default();
    let criterion = |field| json!({"enabled": number(field) > 0, "percentage": number(field)});
    let criteria = json!({"cpu": criterion("cpuPercent"), "memory": criterion("memoryPercent")});
    json!({"enabled": settings.is_object(), "min": number("min"), "max": number("max"), "criteria": criteria})
}

async fn patch(call: &Call, spec: Value) -> Result<()> {
    let service = call.subject(Sort::SERVICE).await?;
    let change = |draft: &mut Draft| {
        draft.patch(&spec);
        Ok(())
    };
    call.edit(&service, change).await.map(drop)
}

pub async fn suspend(call: Call) -> Result {
    patch(&call, json!({"suspended": true}))
        .await
        .map(|()| Reply::ACCEPTED)
}

pub async fn resume(call: Call) -> Result {
    patch(&call, json!({"suspended": null}))
        .await
        .map(|()| Reply::ACCEPTED)
}

pub async fn stop_autoscaling(call: Call) -> Result {
    patch(&call, json!({"autoscaling": null}))
        .await
        .map(|()| Reply::DELETED)
}

pub async fn scale(call: Call) -> Result {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, rename_all = "camelCase")]
    struct Asked {
        num_instances: u32,
    }
    let service = call.subject(Sort::SERVICE).await?;
    call.edit(&service, |draft| {
        if matches!(
            draft.object["spec"]["type"].as_str(),
            Some("static" | "cron")
        ) {
            return Err(Refusal::invalid(
                "a static site or a cron job has no instances to scale",
            ));
        }
        draft.patch(&json!({"replicas": call.json::<Asked>()?.num_instances}));
        Ok(())
    })
    .await?;
    Ok(Reply::ACCEPTED)
}

pub async fn autoscale(call: Call) -> Result {
    let service = call.subject(Sort::SERVICE).await?;
    let changed = call
        .edit(&service, |draft| {
            call.json::<Autoscaling>().map(|asked| asked.apply(draft))
        })
        .await?;
    Reply::ok(show_autoscaling(&document(&changed)["spec"]["autoscaling"]))
}

pub async fn instances(call: Call) -> Result {
    let service = call.subject(Sort::SERVICE).await?;
    let (id, children) = (
        service_id(&service),
        call.engine().store().children(&service.key),
    );
    let running = children
        .iter()
        .filter(|child| child.key.resource() == "instances" && !child.flags.deleting);
    let shown = running.map(|it| json!({"id": instance_id(&id, it.key.name()), "createdAt": it.metadata().creation_timestamp}));
    Reply::ok(shown.collect::<Value>())
}
