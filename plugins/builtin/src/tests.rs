//! The built-ins, checked by the host's own sandbox and schemas.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use setpoint_model::Digest;
use setpoint_sandbox::Sandbox;
use setpoint_sandbox::wit::{compose, review};
use setpoint_schema::{Schema, UnknownFields};

use super::*;

fn admit(object: &mut Value) -> Result<(), String> {
    let mut manifests = MANIFESTS
        .iter()
        .map(|json| serde_json::from_str::<Value>(json).unwrap());
    let definition = manifests
        .find(|manifest| manifest["spec"]["names"]["kind"] == object["kind"])
        .unwrap();
    let schema =
        Schema::compile(&definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]).unwrap();
    schema
        .admit(object, None, UnknownFields::Refuse)
        .map_err(|errors| format!("{errors:?}"))
}

async fn load(name: &str) -> Arc<setpoint_sandbox::Component> {
    let built_in = COMPONENTS
        .iter()
        .find(|component| component.name == name)
        .unwrap();
    let digest = Digest::of(built_in.bytes);
    assert_eq!(digest.hex(), built_in.sha256);
    let sandbox = Sandbox::new(Path::new(env!("OUT_DIR")).join("compiled"), Vec::new()).unwrap();
    let component = sandbox
        .load(digest, || Ok(built_in.bytes.into()))
        .await
        .unwrap();
    let settings = component.describe().await.unwrap().settings_schema.unwrap();
    Schema::compile(&serde_json::from_str(&settings).unwrap()).unwrap();
    component
}

fn example() -> Value {
    let mut service =
        serde_saphyr::from_str(include_str!("../../../examples/service.yaml")).unwrap();
    admit(&mut service).unwrap();
    service
}

fn creation(object: &Value, settings: Value) -> review::Request {
    review::Request {
        operation: review::Operation::Create,
        object: object.to_string(),
        old_object: None,
        user: review::User {
            name: "someone".into(),
            groups: Vec::new(),
            admin: false,
            minted_by: Vec::new(),
        },
        settings: settings.to_string(),
        required: Vec::new(),
    }
}

#[test]
fn every_definition_compiles_and_requires_a_spec() {
    for kind in ["Service", "Deploy", "Branch", "Build", "Instance", "Route"] {
        let mut object =
            json!({"apiVersion": "setpoint/v1", "kind": kind, "metadata": {"name": "a"}});
        assert!(admit(&mut object).unwrap_err().contains("spec"));
    }
}

#[test]
fn a_service_needs_one_source_and_a_name_that_fits_a_host_name() {
    let mut both = example();
    both["spec"]["source"]["git"] = json!({"url": "https://example.com/a"});
    assert!(admit(&mut both).unwrap_err().contains("exactly one"));
    let mut dotted = example();
    dotted["metadata"]["name"] = "a.b".into();
    assert!(admit(&mut dotted).unwrap_err().contains("metadata.name"));
}

#[tokio::test]
async fn the_policies_judge_the_example() {
    let (labels, paas) = (load("required-labels").await, load("paas-policy").await);
    for (policy, settings, allowed) in [
        (&labels, json!({"labels": ["team"]}), true),
        (&labels, json!({"labels": ["tier"]}), false),
        (&paas, json!({}), true),
    ] {
        let verdict = policy
            .review("default", &creation(&example(), settings))
            .await
            .unwrap()
            .unwrap();
        assert_eq!(verdict == review::Verdict::Allow, allowed);
    }
}

#[tokio::test]
async fn the_functions_children_fit_their_definitions() {
    let mut service = example();
    service["spec"]["source"] = json!({"git": {"url": "https://example.com/a"}});
    let request = compose::Request {
        composite: service.to_string(),
        observed: Vec::new(),
        desired: compose::Desired {
            status: "{}".into(),
            children: Vec::new(),
            discard: Vec::new(),
            connection: Vec::new(),
        },
        context: "{}".into(),
        input: None,
        required: Vec::new(),
        now: 0,
    };
    let response = load("paas-function")
        .await
        .compose(&request)
        .await
        .unwrap()
        .unwrap();
    assert_eq!(response.desired.children.len(), 3);
    for child in response.desired.children {
        let wanted: Value = serde_json::from_str(&child.object).unwrap();
        let mut stored = wanted.clone();
        admit(&mut stored).unwrap();
        // A default would make the stored child differ from the wanted one on every pass.
        assert_eq!(stored["spec"], wanted["spec"]);
    }
}
