//! A render.yaml among the files, as the Blueprint that holds it.

use std::path::Path;

use blueprint_file::File;
use paas_kinds::render::slug;
use paas_kinds::{ADOPTS, API_VERSION, BlueprintSpec, DECLARED, refusal_in};
use serde_json::{Value, json};

use crate::Error;
use crate::api::{ApiPath, Client};
use crate::render::{items, text};
use crate::terminal::note;

pub const FILE: &str = "render.yaml";
const ROOT_KEYS: [&str; 6] = [
    "services",
    "databases",
    "envVarGroups",
    "projects",
    "ungrouped",
    "previews",
];

/// Where a render.yaml belongs.
#[derive(Debug, Default, clap::Args)]
pub struct Home {
    /// The git repository of a render.yaml. It is followed, and its services are built from it
    #[arg(long, value_name = "URL")]
    pub repo: Option<String>,
    /// The branch of that repository [default: its default branch]
    #[arg(long, requires = "repo")]
    pub branch: Option<String>,
    /// The Secret that opens that repository
    #[arg(long, value_name = "SECRET", requires = "repo")]
    pub credentials: Option<String>,
    /// The name of a render.yaml's Blueprint [default: the repository's or the folder's]
    #[arg(long)]
    pub name: Option<String>,
}

impl Home {
    /// It has to be told without parsing, since a broken file is refused as what it was meant to be.
    pub(crate) fn takes(&self, file: &Path, bytes: &[u8]) -> bool {
        let content = String::from_utf8_lossy(bytes);
        let keys = || {
            content
                .trim_start_matches('\u{feff}')
                .lines()
                .filter_map(|line| Some(line.split_once(':')?.0))
        };
        let is_native = keys()
            .any(|key| key.trim_matches([' ', '-', '{', '[', '"']) == "apiVersion")
            || content.contains("\"apiVersion\"");
        let is_named = file.file_stem().is_some_and(|stem| stem == "render");
        !is_native
            && (is_named || self.repo.is_some() || keys().any(|key| ROOT_KEYS.contains(&key)))
    }

    /// Tells the user of each warning. `shown` is the file's name in messages.
    pub fn blueprint(
        &self,
        file: &Path,
        shown: &str,
        bytes: &[u8],
    ) -> Result<(Value, File), Error> {
        let read = File::read(bytes).map_err(|fault| Error::Failed(format!("{shown}:{fault}")))?;
        for warning in &read.warnings {
            note(&format!("warning: {shown}:{warning}"));
        }
        let path = file
            .file_name()
            .filter(|name| *name != "-")
            .map(|name| name.to_string_lossy());
        let spec = BlueprintSpec {
            content: Some(String::from_utf8_lossy(bytes).into()),
            repo: self.repo.clone(),
            branch: self.branch.clone(),
            credentials: self.credentials.clone(),
            path: path.map_or(FILE.into(), Into::into),
            ..BlueprintSpec::default()
        };
        let name = self.name.clone().unwrap_or_else(|| self.usual_name(file));
        let metadata = json!({"name": name, "annotations": {ADOPTS: read.namesakes()}});
        let object = json!({"apiVersion": API_VERSION, "kind": "Blueprint", "metadata": metadata, "spec": spec});
        Ok((object, read))
    }

    fn usual_name(&self, file: &Path) -> String {
        let whole = std::path::absolute(file).unwrap_or_default();
        let folder = whole
            .parent()
            .and_then(|folder| folder.canonicalize().ok())
            .unwrap_or_default();
        let place = self.repo.as_deref().map_or(folder.as_path(), |url| {
            Path::new(url.trim_end_matches('/').trim_end_matches(".git"))
        });
        let stem = file
            .file_stem()
            .filter(|stem| *stem != "render" && *stem != "-");
        let parts = place
            .file_name()
            .into_iter()
            .chain(stem)
            .map(|part| part.to_string_lossy());
        slug(&Vec::from_iter(parts).join("-"))
    }
}

/// Fails if the plan says that a Blueprint could not write its objects.
pub fn check_plan(plan: &Value) -> Result<(), Error> {
    match refusal_in(plan) {
        Some(cause) => Err(Error::Failed(format!(
            "it cannot be applied: {}",
            crate::plain(cause)
        ))),
        None => Ok(()),
    }
}

/// Refuses before the write what the loop would refuse after it.
pub async fn rehearse(client: &Client, path: ApiPath, blueprint: &Value) -> Result<(), Error> {
    let plan = client.put(&path.query("dryRun", true), blueprint).await?;
    check_plan(&plan.object)?;
    for change in items(&plan.object["changes"]) {
        let is_of_owner = |field: &Value| {
            let path = text(&field["path"]);
            path.ends_with(DECLARED) && field.get("old").is_none()
                || path.ends_with("setpoint/standalone")
        };
        if change["action"] == "update" && items(&change["diff"]).iter().any(is_of_owner) {
            let [kind, name] = ["kind", "name"].map(|field| text(&change[field]));
            note(&format!("The Blueprint takes over the {kind} {name}."));
        }
    }
    Ok(())
}

/// Gives the command for each Secret that the file leaves to its user. Says whether there is none.
pub async fn ask_for_secrets(client: &Client, namespace: &str, file: &File) -> bool {
    let keys = Vec::from_iter(file.secret_keys());
    let mut is_complete = true;
    for keys in keys.chunk_by(|a, b| a.0 == b.0) {
        let name = &keys[0].0;
        let secret = client
            .get(&ApiPath::namespaced(namespace, "secrets").join(name))
            .await;
        let data = &secret.unwrap_or_default()["spec"]["data"];
        let mut holder = Value::Null;
        if let Some((resource, own)) = blueprint_file::holder_of(name) {
            let path = ApiPath::namespaced(namespace, resource).join(own);
            holder = client.get(&path).await.unwrap_or_default();
        }
        // A variable that had a value before the file named it keeps that.
        let is_set = |key: &String| {
            (holder["spec"]["env"].get(key)).is_some_and(|set| set["secretRef"]["name"] != *name)
        };
        let missing = (keys.iter()).filter(|(_, key)| data.get(key).is_none() && !is_set(key));
        let missing = Vec::from_iter(missing.map(|(_, key)| format!("{key}=VALUE"))).join(" ");
        if !missing.is_empty() {
            is_complete = false;
            note(&format!(
                "Services wait for the Secret {name}: setpoint secret {name} {missing} -n {namespace}"
            ));
        }
    }
    is_complete
}
