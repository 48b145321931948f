//! How a resource differs from its description. What the server adds is no difference.

use setpoint_sdk::prelude::*;

use crate::spec::{Spec, at, child};

/// What the host leaves in an answer where a secret was.
const MASK: &str = "********";

pub fn plan(spec: &Spec, resource: &Value) -> Proposal {
    let body = Value::from(spec.body.clone());
    let everything = [String::new()];
    let mut changes = Vec::new();
    let paths = spec.compare.as_deref().unwrap_or(&everything);
    for path in paths.iter().chain(&spec.replace_on) {
        if !spec.secret_fields.contains_key(path) {
            if let Some(wanted) = body.pointer(path) {
                differences(spec, path, at(resource, path), wanted, &mut changes);
            }
        } else if at(resource, path) != MASK {
            // It is an earlier secret, which the host no longer knows to mask.
            changes.extend(Change::between(path, "another secret", MASK));
        }
    }
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    changes.dedup();
    let forces = |change: &Change| {
        spec.replace_on
            .iter()
            .any(|path| is_within(&change.path, path))
    };
    if changes.iter().any(forces) {
        let action = Action::Replace;
        return Proposal { action, changes };
    }
    Proposal::update(changes)
}

fn is_within(path: &str, outer: &str) -> bool {
    let rest = path.strip_prefix(outer);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn differences(spec: &Spec, path: &str, seen: &Value, wanted: &Value, changes: &mut Vec<Change>) {
    if spec.secret_fields.contains_key(path)
        || spec.ignore.iter().any(|outer| is_within(path, outer))
    {
        return;
    }
    match (seen, wanted) {
        (Value::Object(_) | Value::Null, Value::Object(fields)) => {
            for (name, wanted) in fields {
                differences(spec, &child(path, name), &seen[name], wanted, changes);
            }
        }
        (Value::Array(seen), Value::Array(wanted)) if seen.len() == wanted.len() => {
            for (index, (seen, wanted)) in seen.iter().zip(wanted).enumerate() {
                differences(spec, &format!("{path}/{index}"), seen, wanted, changes);
            }
        }
        (Value::Null, Value::Array(wanted)) if wanted.is_empty() => {}
        (Value::Number(a), Value::Number(b))
            if (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64() => {}
        // A server adds defaults to a document that it takes as text, such as a policy, too.
        (Value::String(a), Value::String(b))
            if let (Some(a), Some(b)) = (document(a), document(b)) =>
        {
            differences(spec, path, &a, &b, changes)
        }
        _ => changes.extend(Change::between(path, seen, wanted)),
    }
}

fn document(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().filter(Value::is_object)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn planned(spec: Value, resource: Value) -> (Action, Vec<String>) {
        let proposal = plan(&serde_json::from_value(spec).unwrap(), &resource);
        let paths = proposal.changes.into_iter().map(|change| change.path);
        (proposal.action, paths.collect())
    }

    #[test]
    fn what_the_server_adds_or_spells_otherwise_is_no_difference() {
        let body = json!({"n": 1, "rules": [{"port": 80}], "policy": r#"{"a": 1}"#, "tags": [], "gone": null});
        let resource = json!({"id": 7, "n": 1.0, "rules": [{"port": 80, "tcp": true}], "policy": r#"{"Version":"2","a":1}"#});
        assert_eq!(
            planned(json!({"body": body}), resource),
            (Action::None, vec![])
        );
    }

    #[test]
    fn only_compared_fields_count_and_some_force_a_replacement() {
        let body = json!({"zone": {"id": "a"}, "zoned": 1, "size": 2});
        let resource = json!({"zone": {"id": "b"}, "zoned": 0, "size": 3});
        let spec = json!({"body": body, "compare": ["/size"], "replaceOn": ["/zone"]});
        let paths = vec!["/size".into(), "/zone/id".into()];
        assert_eq!(planned(spec, resource.clone()), (Action::Replace, paths));
        let spec = json!({"body": body, "ignore": ["/zone", "/size"], "replaceOn": ["/zone"]});
        assert_eq!(
            planned(spec, resource),
            (Action::Update, vec!["/zoned".into()])
        );
    }

    #[test]
    fn an_earlier_secret_is_a_change_that_does_not_show_it() {
        let spec =
            json!({"secretFields": {"/word": {"name": "a", "key": "b"}}, "compare": ["/word"]});
        assert_eq!(planned(spec.clone(), json!({"word": MASK})).0, Action::None);
        let proposal = plan(
            &serde_json::from_value(spec).unwrap(),
            &json!({"word": "old-one"}),
        );
        assert_eq!(proposal.action, Action::Update);
        assert!(!format!("{proposal:?}").contains("old-one"));
    }
}
