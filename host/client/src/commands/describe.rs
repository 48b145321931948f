use jiff::Timestamp;
use serde_json::Value;

use super::events;
use crate::Error;
use crate::api::Client;
use crate::error::Failures;
use crate::readiness::{holds, obstacle};
use crate::render::{Table, age, indent, items, text, yaml};
use crate::selection::{Selection, Target};
use crate::terminal::{note, one_line, print};

const EVENTS_SHOWN: usize = 10;

#[derive(Debug, clap::Args)]
pub struct Describe {
    #[command(flatten)]
    selection: Selection,
}

impl Describe {
    pub async fn run(self) -> Result<(), Error> {
        let (client, targets) = self.selection.targets().await?;
        if targets.is_empty() {
            note("Nothing found.");
        }
        let (mut failures, mut gap) = (Failures::default(), "");
        for target in &targets {
            if let Some(description) =
                failures.check(&target.label(), describe(&client, target).await)?
            {
                print(&format!("{gap}{description}"))?;
                gap = "\n\n";
            }
        }
        failures.finish()
    }
}

async fn describe(client: &Client, target: &Target) -> Result<String, Error> {
    let (object_path, tree_path) = (target.path(), target.path().join("tree"));
    let events_path = events::path(
        Some(&target.namespace),
        Some(&target.kind),
        Some(&target.name),
    );
    let diagnosis_path = target.path().join("diagnose");
    let (object, tree, diagnosis, events) = tokio::join!(
        client.get(&object_path),
        client.get(&tree_path),
        client.get(&diagnosis_path),
        events::fetch(client, &events_path, None, EVENTS_SHOWN),
    );
    let (object, now) = (object?, Timestamp::now());

    let mut parts = vec![heading(&object, now)];
    // The object is worth showing to someone who may not read what surrounds it.
    let mut section = |title: &str, body: Result<String, Error>| {
        let body = body.unwrap_or_else(|error| format!("not available: {error}"));
        if !body.is_empty() {
            parts.push(format!("{title}:\n{}", indent(&body)));
        }
    };
    section("Labels", fields(&object["metadata"]["labels"], &[]));
    section(
        "Annotations",
        fields(&object["metadata"]["annotations"], &[]),
    );
    section("Spec", fields(&object["spec"], &[]));
    section(
        "Content",
        fields(
            &object,
            &["apiVersion", "kind", "metadata", "spec", "status"],
        ),
    );
    section("Status", fields(&object["status"], &["conditions"]));
    section("Conditions", Ok(conditions(&object, now)));
    section("Children", tree.map(|tree| children(&tree, now)));
    section(
        "Events",
        events.map(|events| {
            if events.is_empty() {
                String::new()
            } else {
                events::table(&events, false)
            }
        }),
    );
    let evidence = diagnosis.as_ref().map(|found| found["untrusted"].clone());
    let evidence = evidence.unwrap_or_default();
    section("Diagnosis", diagnosis.map(|found| explanation(&found)));
    let log: Vec<_> = items(&evidence["log"]).iter().map(text).collect();
    section(
        &format!("Log of {}", text(&evidence["deploy"])),
        Ok(log.join("\n")),
    );
    Ok(parts.join("\n"))
}

fn heading(object: &Value, now: Timestamp) -> String {
    let metadata = &object["metadata"];
    let when = |time: &Value| {
        time.as_str()
            .map(|at| format!("{at} ({} ago)", age(time, now)))
            .unwrap_or_default()
    };
    let owner = |owner: &Value| {
        format!(
            "{}/{}",
            text(&owner["kind"]).to_lowercase(),
            text(&owner["name"])
        )
    };
    let list = |values, show: &dyn Fn(&Value) -> String| {
        items(values)
            .iter()
            .map(show)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let mut table = Table::default();
    for (title, value) in [
        ("Name:", text(&metadata["name"])),
        ("Namespace:", text(&metadata["namespace"])),
        (
            "Kind:",
            format!(
                "{} ({})",
                text(&object["kind"]),
                text(&object["apiVersion"])
            ),
        ),
        ("Generation:", text(&metadata["generation"])),
        ("Revision:", text(&metadata["resourceVersion"])),
        ("Created:", when(&metadata["creationTimestamp"])),
        ("Deleting since:", when(&metadata["deletionTimestamp"])),
        ("Owner:", list(&metadata["ownerReferences"], &owner)),
        ("Finalizers:", list(&metadata["finalizers"], &text)),
    ] {
        if !value.is_empty() {
            table.push([title.into(), value]);
        }
    }
    table.take()
}

fn fields(value: &Value, except: &[&str]) -> Result<String, Error> {
    let mut fields = value.as_object().cloned().unwrap_or_default();
    fields.retain(|name, _| !except.contains(&name.as_str()));
    if fields.is_empty() {
        Ok(String::new())
    } else {
        yaml(&fields.into())
    }
}

fn conditions(object: &Value, now: Timestamp) -> String {
    let conditions = items(&object["status"]["conditions"]);
    let mut table = Table::new(&["TYPE", "STATUS", "REASON", "AGE", "MESSAGE"]);
    for one in conditions {
        let since = age(&one["lastTransitionTime"], now);
        table.push([
            text(&one["type"]),
            text(&one["status"]),
            text(&one["reason"]),
            since,
            text(&one["message"]),
        ]);
    }
    if conditions.is_empty() {
        String::new()
    } else {
        table.take()
    }
}

fn children(tree: &Value, now: Timestamp) -> String {
    fn add(table: &mut Table, parent: &Value, stem: &str, now: Timestamp) {
        let children = items(&parent["children"]);
        for (index, child) in children.iter().enumerate() {
            let (branch, below) = if index + 1 == children.len() {
                ("└─ ", "   ")
            } else {
                ("├─ ", "│  ")
            };
            let (object, metadata) = (&child["object"], &child["object"]["metadata"]);
            let name = format!(
                "{stem}{branch}{}/{}",
                text(&object["kind"]).to_lowercase(),
                text(&metadata["name"])
            );
            table.push([
                name,
                age(&metadata["creationTimestamp"], now),
                state(object),
            ]);
            add(table, child, &format!("{stem}{below}"), now);
        }
    }
    let mut table = Table::default();
    add(&mut table, tree, "", now);
    table.take()
}

fn state(object: &Value) -> String {
    let status = &object["status"];
    if !object["metadata"]["deletionTimestamp"].is_null() {
        "Deleting".into()
    } else if let Some(phase) = status["phase"].as_str() {
        one_line(&format!("{phase}: {}", text(&status["message"])))
            .trim_end_matches(':')
            .into()
    } else if holds(object, "Ready") {
        "Ready".into()
    } else if items(&status["conditions"]).is_empty() {
        "Exists".into()
    } else {
        format!("Not ready: {}", obstacle(object, "Ready"))
    }
}

/// Empty for an object that is well.
fn explanation(diagnosis: &Value) -> String {
    let cause = &diagnosis["cause"];
    if cause.is_null() {
        return String::new();
    }
    let path: Vec<_> = items(&cause["path"]).iter().map(text).collect();
    let mut lines = vec![
        format!("Where: {}", path.join(" > ")),
        format!(
            "Cause: {}: {}",
            text(&cause["reason"]),
            one_line(&text(&cause["message"]))
        ),
    ];
    lines.extend(
        items(&diagnosis["try"])
            .iter()
            .map(|step| format!("Try:   {}", text(step))),
    );
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_tree_gives_each_childs_state() {
        let node = |kind: &str, status: Value, children: Value| {
            let metadata = json!({"name": "a", "creationTimestamp": "1970-01-01T00:00:00Z"});
            json!({"object": {"kind": kind, "metadata": metadata, "status": status}, "children": children})
        };
        let crashed =
            json!({"conditions": [{"type": "Ready", "status": "False", "reason": "Crashed"}]});
        let tree = json!({"children": [
            node("Deploy", json!({"phase": "Live"}), json!([node("Instance", crashed, json!([]))])),
            node("Secret", Value::Null, json!([])),
        ]});
        let expected = [
            "├─ deploy/a        0s   Live",
            "│  └─ instance/a   0s   Not ready: Crashed",
            "└─ secret/a        0s   Exists",
        ];
        assert_eq!(children(&tree, Timestamp::UNIX_EPOCH), expected.join("\n"));
    }
}
