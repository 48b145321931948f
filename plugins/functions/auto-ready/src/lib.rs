//! `function-auto-ready`: marks the children whose `Ready` condition is true.

use serde_json::Map;
use setpoint_sdk::prelude::*;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[expect(dead_code, reason = "Crossplane's inputs have these fields")]
struct Input {
    api_version: Option<String>,
    kind: Option<String>,
    metadata: Option<Map<String, Value>>,
    /// The longest that an answer may be cached. None ever is.
    ttl: Option<String>,
}

#[function]
fn compose(mut request: Compose<Input>) -> Result<Composed, Failure> {
    for child in &mut request.desired.children {
        if child.ready.is_some() {
            continue;
        }
        let observed = request.observed.iter().find(|one| one.name == child.name);
        let ready = observed.and_then(|observed| observed.object.condition(Condition::READY));
        // Anything else is left to the host, for which plain data is ready without a condition.
        child.ready = ready.and_then(|ready| (ready.status == Truth::True).then_some(true));
    }
    Ok(Composed {
        desired: request.desired,
        context: request.context,
        ..Composed::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unjudged_child_with_a_current_true_condition_is_marked() {
        let mut request = Compose::new(json!({}), Input::default()).unwrap();
        for (name, said, status, generation) in [
            ("ready", None, "True", 1),
            ("unready", None, "False", 1),
            ("stale", None, "True", 2),
            ("judged", Some(false), "True", 1),
        ] {
            let conditions = json!([{"type": "Ready", "status": status}]);
            let object = json!({
                "metadata": {"generation": generation},
                "status": {"observedGeneration": 1, "conditions": conditions},
            });
            request.observed.push(Observed {
                name: name.into(),
                object: Object::deserialize(object).unwrap(),
            });
            let mut child = Child::new(name, json!({}));
            child.ready = said;
            request.desired.children.push(child);
        }
        request.desired.children.push(Child::new("new", json!({})));
        let children = compose(request).unwrap().desired.children;
        let marks: Vec<_> = children.iter().map(|child| child.ready).collect();
        assert_eq!(marks, [Some(true), None, None, Some(false), None]);
    }
}
