//! An Instance on a cluster: a Deployment of one pod, whose address the machine routes to.

use paas_kinds::{InstanceSpec, InstanceStatus};
use setpoint_sdk::machine::{EndpointSpec, Kind, Phase, Probe, Spec};
use setpoint_sdk::prelude::*;

use super::place::{DEPLOYMENT, OF_OBJECT, Place, condition, is_going};
use super::pod::{self, Pod, container};
use super::tenancy;
use crate::unit::{Step, Survey};

pub fn survey(place: &Place, object: &Object) -> Result<Survey, Failure> {
    let (spec, name): (InstanceSpec, _) = (object.spec.parse()?, &object.metadata.name);
    let deploy = name.rsplit_once('-').map_or(&**name, |(deploy, _)| deploy);
    let wanted = match Pod::new(object, &spec, deploy) {
        Ok(wanted) => wanted,
        Err(why) => return Ok(Survey::waiting("Unstartable", why)),
    };
    let pods = pod::all(place, object)?;
    for pod in &pods {
        pod::copy_log(place, pod, object, deploy)?;
    }
    let deployment = place.get(DEPLOYMENT, &pod::name(object))?;
    let obstacle = match &deployment {
        Some(_) => None,
        None if spec.disk.is_some() && !pods.is_empty() => {
            Some("waiting for the end of its last run, which has the disk".into())
        }
        None => tenancy::obstacle(place)?,
    };

    // Pods of a deleted Deployment are about to go.
    let staying = pods
        .iter()
        .filter(|it| deployment.is_some() && !is_going(it));
    let age = |pod: &Value| pod["metadata"]["creationTimestamp"].to_string();
    let chosen = staying.min_by_key(|pod| (!is_ready(pod), age(pod)));
    let mut steps = Vec::new();
    let running = chosen.filter(|pod| container(pod)["state"]["running"].is_object());
    let unreached = route_to(running, name, &spec, &mut steps)?;
    if obstacle.is_none() {
        steps.extend(wanted.secret(place, object)?);
        let manifest = manifest(object, &spec, wanted);
        steps.extend(place.keep(DEPLOYMENT, &pod::name(object), manifest, Vec::new())?);
    }

    let mut survey = match chosen {
        Some(pod) => report(pod, unreached),
        None => {
            let refusal = deployment.as_ref().and_then(|it| {
                let cause = condition(it, "ReplicaFailure")["message"].as_str()?;
                Some(format!("the cluster does not take it: {cause:.300}"))
            });
            let why = obstacle.or(refusal).unwrap_or(match pods.is_empty() {
                true => "starting".into(),
                false => "it was stopped on the cluster, and is being replaced".into(),
            });
            Survey::waiting("Starting", why)
        }
    };
    survey.steps = steps;
    Ok(survey)
}

fn manifest(object: &Object, spec: &InstanceSpec, pod: Pod) -> Value {
    let strategy = match spec.disk {
        Some(_) => json!({"type": "Recreate"}),
        // So that a change by someone else, and its repair, leave the pod alone.
        None => {
            json!({"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}})
        }
    };
    json!({"spec": {
        "replicas": 1,
        "paused": false,
        "revisionHistoryLimit": 1,
        "selector": {"matchLabels": {OF_OBJECT: object.metadata.uid}},
        "strategy": strategy,
        "template": pod.template,
    }})
}

fn is_ready(pod: &Value) -> bool {
    condition(pod, "Ready")["status"] == "True"
}

/// Keeps the machine's endpoint at the running pod. Says why the gateway does not use it, if it should.
fn route_to(
    pod: Option<&Value>,
    name: &str,
    spec: &InstanceSpec,
    steps: &mut Vec<Step>,
) -> Result<Option<String>, Failure> {
    if !spec.listens {
        return Ok(None);
    }
    let state = machine::get(Kind::Process, name)?;
    let Some((pod, address)) = pod.and_then(|pod| Some((pod, pod["status"]["podIP"].as_str()?)))
    else {
        let is_routed = state.is_some_and(|state| state.phase != Phase::Stopping);
        steps.extend(is_routed.then_some(Step::Remove(Kind::Process)));
        return Ok(Some("starting".into()));
    };
    let tag = format!("{address} {}", container(pod)["containerID"]);
    match state.filter(|state| state.tag == tag) {
        Some(state) if state.phase == Phase::Ready => Ok(None),
        Some(state) => {
            // The address is still its own, so it may be tried anew.
            steps.extend((state.phase == Phase::Failed).then_some(Step::Remove(Kind::Process)));
            Ok(Some(
                match is_ready(pod) && state.message.contains("gets no") {
                    true => format!(
                        "{}, though the cluster finds it healthy; can the gateway reach the cluster's pods?",
                        state.message
                    ),
                    false => state.message,
                },
            ))
        }
        None => {
            let endpoint = EndpointSpec {
                address: address.into(),
                port: spec.pod_port(),
                probe: spec.health_path.clone().map_or(Probe::Connect, Probe::Http),
                is_site: spec.image.as_ref().is_some_and(|image| image.is_site),
            };
            steps.push(Step::Put(tag, Spec::Endpoint(endpoint)));
            Ok(Some("starting".into()))
        }
    }
}

fn report(pod: &Value, unreached: Option<String>) -> Survey {
    let container = container(pod);
    let is_running = container["state"]["running"].is_object();
    let ends = [&container["state"], &container["lastState"]];
    let end = ends
        .map(|it| &it["terminated"])
        .into_iter()
        .find(|it| it.is_object());
    let restarts = container["restartCount"].as_u64().unwrap_or(0) as u32;
    let status = InstanceStatus {
        exits: restarts + u32::from(!is_running && end.is_some()),
        asleep: false,
        shortage: end.and_then(pod::shortage),
    };
    let ready = match (end, unreached) {
        (Some(end), _) if !is_running => {
            let reason = status
                .shortage
                .as_ref()
                .map_or("Unhealthy", |it| &it.reason);
            Condition::ready(false, reason, pod::describe_end(end))
        }
        _ if !is_running => Condition::ready(false, "Starting", pod::describe_wait(pod)),
        (_, Some(why)) => Condition::ready(false, "Starting", why),
        _ if is_ready(pod) => Condition::ready(true, "Healthy", "healthy"),
        _ => Condition::ready(false, "Starting", "the cluster does not find it healthy"),
    };
    Survey::new(status, ready)
}
