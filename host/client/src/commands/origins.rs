//! `explain KIND NAME`: which step of a composite's pipeline set each field.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde_json::Value;

use crate::Error;
use crate::api::{ApiPath, Client};
use crate::render::{Data, Table, brief, indent, items, text};
use crate::terminal::{note, print};

pub(super) async fn explain(
    client: &Client,
    object: ApiPath,
    record: Option<&Path>,
    output: Option<Data>,
) -> Result<(), Error> {
    let path = object.join("explain");
    if let Some(file) = record {
        let recording = client.get(&path.clone().query("recording", true)).await?;
        let saved = File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(file)
            .and_then(|mut out| out.write_all(recording.to_string().as_bytes()));
        saved
            .map_err(|error| Error::Failed(format!("cannot write {}: {error}", file.display())))?;
        note(&format!(
            "run it again anywhere with: setpoint replay {}",
            file.display()
        ));
    }
    show_explanation(&client.get(&path).await?, output)
}

/// Prints where each field came from, and fails unless the replay gave what was recorded.
pub fn show_explanation(explanation: &Value, output: Option<Data>) -> Result<(), Error> {
    if let Some(format) = output {
        format.print(explanation)?;
    } else {
        let mut parts = Vec::new();
        if !items(&explanation["steps"]).is_empty() {
            let mut steps = Table::new(&["STEP", "FUNCTION", "DIGEST"]);
            items(&explanation["steps"]).iter().for_each(|step| {
                steps.push(["step", "function", "digest"].map(|field| text(&step[field])))
            });
            parts.push(format!(
                "Revision {}:\n{}",
                text(&explanation["revision"]),
                indent(&steps.take())
            ));
        }
        for child in items(&explanation["children"]) {
            let [name, kind, object] =
                ["name", "kind", "objectName"].map(|field| text(&child[field]));
            parts.push(format!(
                "Child {name} ({kind} {object}):\n{}",
                fields(&child["fields"])
            ));
        }
        if !items(&explanation["status"]).is_empty() {
            parts.push(format!("Status:\n{}", fields(&explanation["status"])));
        }
        parts.extend(items(&explanation["results"]).iter().map(|result| {
            format!(
                "{} from {}: {}",
                text(&result["severity"]),
                text(&result["step"]),
                text(&result["message"])
            )
        }));
        if explanation["identical"] == true {
            parts.push(format!(
                "A replay of the recorded pass gives the same bytes: {}",
                text(&explanation["output"])
            ));
        }
        print(&parts.join("\n\n"))?;
    }
    if explanation["identical"] == true {
        Ok(())
    } else {
        Err(Error::Failed(
            "a replay of the recorded pass gave other bytes than the pass did".into(),
        ))
    }
}

fn fields(fields: &Value) -> String {
    let mut table = Table::new(&["FIELD", "SET BY", "VALUE"]);
    items(fields).iter().for_each(|field| {
        table.push([
            text(&field["path"]),
            text(&field["step"]),
            brief(&field["value"]),
        ])
    });
    indent(&table.take())
}
