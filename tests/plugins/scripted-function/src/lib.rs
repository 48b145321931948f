//! Composes what its composite's spec lists, so that a test can ask for any output.

use setpoint_sdk::prelude::*;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Input {
    /// Ready exactly while a Widget of the composite's name exists.
    gate: bool,
    /// Put in every child's `spec.note`.
    note: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Listed {
    name: String,
    object: Value,
    after: Vec<String>,
    /// Left out while this sibling is not ready, as a template might do.
    only_with: Option<String>,
    /// Its `spec.note` is blank while this sibling is not ready.
    note_with: Option<String>,
    /// Its `spec.note` is that of the Widget with this name.
    note_from: Option<String>,
}

fn widget(name: &str, needed: bool) -> Requirement {
    Requirement {
        key: name.into(),
        api_version: "example.com/v1".into(),
        kind: "Widget".into(),
        matcher: Matcher::Name(name.into()),
        namespace: None,
        needed,
    }
}

#[function]
fn compose(request: Compose<Input>) -> Result<Composed, Failure> {
    let (mut answer, spec) = (request.pass_on(), &request.composite.spec);
    let found = |name: &str| {
        request
            .required
            .get(name)
            .and_then(|objects| objects.first())
    };
    if request.input.gate {
        let name = &request.composite.metadata.name;
        answer.requirements.push(widget(name, false));
        let status = if found(name).is_some() {
            Truth::True
        } else {
            Truth::False
        };
        answer.conditions.push(Condition {
            r#type: "Ready".into(),
            status,
            reason: "Gate".into(),
            message: String::new(),
        });
    }
    let is_ready = |name: &String| {
        let sibling = request.observed.iter().find(|child| child.name == *name);
        let conditions = sibling.and_then(|child| child.object.status["conditions"].as_array());
        conditions
            .into_iter()
            .flatten()
            .any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
    };
    let is_first_step = answer.desired.children.is_empty();
    for mut listed in Vec::<Listed>::deserialize(&spec["children"])
        .unwrap_or_default()
        .into_iter()
        .filter(|_| is_first_step)
    {
        if let Some(name) = &listed.note_from {
            answer.requirements.push(widget(name, true));
            listed.object["spec"]["note"] =
                found(name).map_or(json!(""), |source| source.spec["note"].clone());
        }
        if !listed.note_with.as_ref().is_none_or(is_ready) {
            listed.object["spec"]["note"] = json!("");
        }
        if listed.only_with.as_ref().is_none_or(is_ready) {
            answer
                .desired
                .children
                .push(Child::new(listed.name, listed.object).after(listed.after));
        }
    }
    for child in answer
        .desired
        .children
        .iter_mut()
        .filter(|_| request.input.note.is_some())
    {
        child.object["spec"]["note"] = json!(
            request
                .input
                .note
                .as_ref()
                .map(|note| note.replace("UID", &request.composite.metadata.uid))
        );
    }
    for (name, source) in spec["connection"].as_object().into_iter().flatten() {
        let value = match source.as_str().unwrap_or_default() {
            "generated" => ConnectionValue::Generated,
            text => match text.split_once('/') {
                Some((child, key)) => ConnectionValue::Child(SecretRef {
                    name: child.into(),
                    key: key.into(),
                }),
                None => ConnectionValue::Text(text.into()),
            },
        };
        answer.desired.connection.push(ConnectionDetail {
            name: name.clone(),
            value,
        });
    }
    if let Some(message) = spec["warn"].as_str() {
        answer.results.push(Remark {
            severity: Severity::Warning,
            message: message.into(),
        });
    }
    Ok(answer)
}
