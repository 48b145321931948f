use jiff::Timestamp;
use serde_json::Value;

use crate::Error;
use crate::render::{Data, Table, age, brief, items, text};
use crate::selection::One;
use crate::terminal::print;

const CHANGES_SHOWN: usize = 3;

#[derive(Debug, clap::Args)]
pub struct History {
    #[command(flatten)]
    object: One,
    /// Print each generation whole, with all of its changes
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Data>,
}

impl History {
    pub async fn run(self) -> Result<(), Error> {
        let (client, target) = self.object.connect().await?;
        let history = client.get(&target.path().join("history")).await?;
        if let Some(data) = self.output {
            return data.print(&history);
        }
        let mut table = Table::new(&["REVISION", "GENERATION", "AGE", "USER", "CHANGES"]);
        for item in items(&history["items"]) {
            table.push([
                text(&item["revision"]),
                text(&item["generation"]),
                age(&item["time"], Timestamp::now()),
                text(&item["user"]),
                if item["generation"] == 1 {
                    "created".into()
                } else {
                    summary(items(&item["diff"]))
                },
            ]);
        }
        print(&table.take())
    }
}

fn summary(diff: &[Value]) -> String {
    let describe = |change: &Value| match (text(&change["path"]), &change["old"], &change["new"]) {
        (path, Value::Null, new) => format!("{path}: {}", brief(new)),
        (path, _, Value::Null) => format!("{path} removed"),
        (path, old, new) => format!("{path}: {} -> {}", brief(old), brief(new)),
    };
    let mut parts: Vec<_> = diff.iter().take(CHANGES_SHOWN).map(describe).collect();
    if diff.len() > CHANGES_SHOWN {
        parts.push(format!("{} more", diff.len() - CHANGES_SHOWN));
    }
    parts.join("; ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_summary_gives_the_first_changes_and_counts_the_rest() {
        let diff = json!([{"path": "a", "old": 1, "new": 2}, {"path": "b", "new": "x"}, {"path": "c", "old": 1}, {}]);
        assert_eq!(
            summary(items(&diff)),
            "a: 1 -> 2; b: \"x\"; c removed; 1 more"
        );
    }
}
