//! A step that applies an object, and so hands it over to the loop.

use std::collections::BTreeMap;

use setpoint_sdk::prelude::*;
use setpoint_sdk::resources::Applied;

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// A whole object, as in a file. It goes in the Run's namespace unless it names another.
    object: BTreeMap<String, Value>,
}

fn check(run: Run<Input>) -> Result<Preview, Failure> {
    let object = json!(run.input.object);
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let (kind, metadata) = (text(&object["kind"]), &object["metadata"]);
    let name = match metadata["name"].as_str() {
        Some(name) => name.to_owned(),
        None => text(&metadata["generateName"]) + "*",
    };
    Ok(Preview::repeatable(match resources::apply(&object)? {
        Applied::Stored(_) => format!("apply {kind} {name}"),
        Applied::Held(_) => format!("apply {kind} {name}, once that is approved"),
    }))
}

#[action(check = check)]
fn apply(run: Run<Input>) -> Result<Progress<Value>, Failure> {
    let stored = match resources::apply(&json!(run.input.object))? {
        Applied::Stored(stored) => stored,
        Applied::Held(name) => {
            return Ok(Progress::waiting(format!("held in Approval {name}")));
        }
    };
    let mut output = json!({"apiVersion": stored["apiVersion"], "kind": stored["kind"]});
    for field in ["name", "namespace", "uid"] {
        output[field] = stored["metadata"][field].clone();
    }
    if let Some(token) = stored.get("token") {
        output["token"] = token.clone();
    }
    Ok(Progress::Done(output))
}
