use std::path::PathBuf;

use serde_json::{Value, json};

use crate::api::{ApiPath, Client};
use crate::blueprint::{Home, check_plan};
use crate::render::{Data, brief, indent, items, text};
use crate::selection::Place;
use crate::terminal::{one_line, print};
use crate::{Error, manifests};

#[derive(Debug, clap::Args)]
pub struct Plan {
    /// A YAML or JSON file, a folder of them, or - for stdin; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "PATH", required_unless_present = "id", num_args = 1..)]
    paths: Vec<PathBuf>,
    /// Also read the folders inside a folder
    #[arg(short = 'R', long)]
    recursive: bool,
    /// Show a recent plan again, or the one that an object is held for
    #[arg(long, conflicts_with = "paths")]
    id: Option<String>,
    /// Print the plan as the API gives it
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Data>,
    #[command(flatten)]
    home: Home,
    #[command(flatten)]
    place: Place,
}

impl Plan {
    pub async fn run(self) -> Result<(), Error> {
        let plans = ApiPath::global("plans");
        let plan = match &self.id {
            Some(id) => {
                Client::connect(&self.place.connection)?
                    .get(&plans.join(id))
                    .await?
            }
            None => {
                let body = batch(&self.paths, self.recursive, &self.home, &self.place)?;
                Client::connect(&self.place.connection)?
                    .post(&plans, &body)
                    .await?
                    .object
            }
        };
        match self.output {
            Some(format) => format.print(&plan)?,
            None => show_plan(&plan)?,
        }
        match items(&plan["verdicts"])
            .iter()
            .find(|verdict| verdict["result"] == "denied")
        {
            Some(verdict) => Err(Error::Failed(format!(
                "policy {} would deny {}",
                text(&verdict["policy"]),
                text(&verdict["subject"])
            ))),
            None => check_plan(&plan),
        }
    }
}

/// The body of a plan of these files.
pub(super) fn batch(
    paths: &[PathBuf],
    recursive: bool,
    home: &Home,
    place: &Place,
) -> Result<Value, Error> {
    let manifests = manifests::read_at(paths, recursive, home)?;
    let mut objects = Vec::new();
    for manifest in manifests {
        let own = manifest.object["metadata"]["namespace"].as_str();
        if let Some((own, flag)) = own
            .zip(place.namespace.as_deref())
            .filter(|(own, flag)| own != flag)
        {
            return Err(Error::Failed(format!(
                "{}: its namespace is {own:?} but -n says {flag:?}: drop one of the two",
                manifest.origin
            )));
        }
        objects.push(manifest.object);
    }
    Ok(json!({"items": objects, "namespace": place.namespace()}))
}

/// A paragraph for each change, notable verdict and problem.
pub(super) fn describe_plan(plan: &Value) -> Vec<String> {
    let mut parts: Vec<_> = items(&plan["changes"]).iter().map(change).collect();
    let notable = items(&plan["verdicts"])
        .iter()
        .filter(|verdict| verdict["result"] != "passed");
    parts.extend(notable.map(|verdict| {
        format!(
            "! {}: policy {}: {}",
            label(verdict),
            text(&verdict["policy"]),
            text(&verdict["result"])
        )
    }));
    parts.extend(
        items(&plan["problems"])
            .iter()
            .map(|problem| format!("! {}: {}", label(problem), text(&problem["message"]))),
    );
    parts
}

/// Prints a plan for a person to review.
pub fn show_plan(plan: &Value) -> Result<(), Error> {
    let (changes, mut parts) = (items(&plan["changes"]), describe_plan(plan));
    let count = |action: &str| {
        changes
            .iter()
            .filter(|change| change["action"] == action)
            .count()
    };
    let counts = ["create", "update", "replace", "delete"]
        .map(|action| format!("{} to {action}", count(action)));
    let (id, passed) = (
        text(&plan["id"]),
        items(&plan["verdicts"])
            .iter()
            .filter(|verdict| verdict["result"] == "passed")
            .count(),
    );
    parts.push(match changes {
        [] => "No changes.".into(),
        _ => format!("Plan {id}: {}. Policy checks passed: {passed}.\nTo do exactly this: setpoint apply --plan {id}", counts.join(", ")),
    });
    print(&parts.join("\n\n"))
}

fn label(about: &Value) -> String {
    let namespace = about["namespace"]
        .as_str()
        .map(|namespace| format!("{namespace}/"))
        .unwrap_or_default();
    format!(
        "{} {namespace}{}",
        text(&about["kind"]),
        text(&about["name"])
    )
}

fn change(change: &Value) -> String {
    let action = text(&change["action"]);
    let sign = match action.as_str() {
        "create" => "+",
        "delete" => "-",
        "replace" => "-/+",
        _ => "~",
    };
    let warning = if change["holdsState"] == true {
        " (it holds state)"
    } else {
        ""
    };
    let mut lines = vec![format!("{sign} {action} {}{warning}", label(change))];
    if action != "delete" {
        lines.extend(
            items(&change["diff"])
                .iter()
                .map(|field| indent(&indent(&self::field(field)))),
        );
    }
    for (number, step) in (1..).zip(items(&change["steps"])) {
        let [name, action, summary] = ["name", "action", "summary"].map(|it| text(&step[it]));
        lines.push(one_line(&format!(
            "    {number}. {name} ({action}): {summary}"
        )));
    }
    if let Some(outside) = change
        .get("external")
        .filter(|outside| action != "create" || outside["action"] != "create")
    {
        lines.push(format!(
            "    its driver would {} it",
            text(&outside["action"])
        ));
        lines.extend(
            items(&outside["diff"])
                .iter()
                .map(|field| indent(&indent(&indent(&self::field(field))))),
        );
    }
    lines.join("\n")
}

fn field(field: &Value) -> String {
    let path = text(&field["path"]);
    match (field.get("old").map(brief), field.get("new").map(brief)) {
        (Some(old), Some(new)) => format!("~ {path}: {old} -> {new}"),
        (None, new) => format!("+ {path}: {}", new.unwrap_or_default()),
        (Some(old), None) => format!("- {path}: {old}"),
    }
}
