//! A service as a client sends it. What is absent stays as it is.

use paas_kinds::render;
use serde::Deserialize;
use serde_json::{Value, json};

use super::details::Details;
use super::view::{TYPES, default_branch};
use crate::call::{Call, Sort, document};
use crate::edit::Draft;
use crate::reply::{Refusal, Result};
use crate::values::{Change, Given, Shelf};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Form {
    pub r#type: Option<String>,
    pub name: Option<String>,
    pub owner_id: Option<String>,
    environment_id: Option<String>,
    repo: Option<String>,
    branch: Option<String>,
    root_dir: Option<String>,
    image: Option<Image>,
    build_filter: Option<BuildFilter>,
    auto_deploy: Option<YesOrNo>,
    auto_deploy_trigger: Option<String>,
    env_vars: Option<Vec<Given>>,
    secret_files: Option<Vec<Given>>,
    #[serde(default)]
    service_details: Details,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Image {
    image_path: String,
    owner_id: Option<String>,
    registry_credential_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct BuildFilter {
    #[serde(default)]
    paths: Vec<String>,
    #[serde(default)]
    ignored_paths: Vec<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum YesOrNo {
    Yes,
    No,
}

/// For a merge patch: Render's clients clear a field by sending it empty.
pub fn or_none(text: &str) -> Value {
    json!(Some(text).filter(|text| !text.is_empty()))
}

impl Form {
    /// Checks the ids that it names, and puts each credential's Secret in place of its id.
    pub async fn resolve(&mut self, call: &Call, namespace: &str) -> Result<()> {
        let owners = [
            self.owner_id.as_ref(),
            self.image
                .as_ref()
                .and_then(|image| image.owner_id.as_ref()),
        ];
        for owner in owners.into_iter().flatten().filter(|id| !id.is_empty()) {
            if call.namespace(owner).await? != namespace {
                return Err(Refusal::invalid(
                    "ownerId: a service stays in its workspace",
                ));
            }
        }
        if let Some(id) = self.environment_id.as_ref().filter(|id| !id.is_empty()) {
            call.find_in(Sort::ENVIRONMENT, id, namespace).await?;
        }
        let of_image = self
            .image
            .as_mut()
            .and_then(|image| image.registry_credential_id.as_mut());
        for id in of_image
            .into_iter()
            .chain(self.service_details.credential())
        {
            if !id.is_empty() {
                *id = call
                    .find_in(Sort::CREDENTIAL, id, namespace)
                    .await?
                    .key
                    .name()
                    .into();
            }
        }
        Ok(())
    }

    pub fn apply(&self, call: &Call, draft: &mut Draft) -> Result<()> {
        if let Some(given) = &self.r#type {
            let found = TYPES.iter().find(|(_, theirs, _)| theirs == given);
            let (ours, ..) = found.ok_or_else(|| {
                Refusal::invalid(format!(
                    "type must be one of {}",
                    TYPES.map(|(_, theirs, _)| theirs).join(", ")
                ))
            })?;
            if draft.stored.is_some() && draft.object["spec"]["type"] != *ours {
                return Err(Refusal::invalid(
                    "type cannot be changed: create another service",
                ));
            }
            draft.patch(&json!({"type": ours}));
        }
        if let Some(name) = &self.name {
            draft.rename(name)?;
        }
        if let Some(id) = &self.environment_id {
            draft.annotate(render::ENVIRONMENT, or_none(id).as_str());
        }
        let auto_deploy = match self.auto_deploy_trigger.as_deref() {
            None => self.auto_deploy.map(|given| given == YesOrNo::Yes),
            Some(trigger @ ("commit" | "off")) => Some(trigger == "commit"),
            Some(_) => {
                return Err(Refusal::invalid(
                    "autoDeployTrigger must be commit or off: to deploy when checks pass, call a deploy hook from CI",
                ));
            }
        };
        if let Some(auto_deploy) = auto_deploy {
            draft.patch(&json!({"autoDeploy": auto_deploy}));
        }
        self.apply_source(draft)?;
        self.service_details.apply(call, draft)?;
        let shelves = [
            (Shelf::Env, &self.env_vars),
            (Shelf::Files, &self.secret_files),
        ];
        let changes = shelves
            .into_iter()
            .filter_map(|(shelf, given)| Some((shelf, Change::Declare(given.as_ref()?))));
        call.write_values(draft, changes)
    }

    fn apply_source(&self, draft: &mut Draft) -> Result<()> {
        let repo = self.repo.as_ref().filter(|repo| !repo.is_empty());
        match (repo, &self.image) {
            (Some(_), Some(_)) => return Err(Refusal::invalid("give repo or image, not both")),
            (Some(url), None) => {
                let was_image = draft.object["spec"]["source"]["image"].is_string();
                draft.patch(
                    &json!({"source": {"git": {"url": url}, "hosted": null, "image": null}}),
                );
                if was_image {
                    draft.patch(&json!({"source": {"credentials": null}}));
                }
            }
            (None, Some(image)) => {
                let credentials = image.registry_credential_id.as_deref().map(or_none);
                draft.object["spec"]["source"] = json!({});
                draft.patch(&json!({"source": {"image": image.image_path, "credentials": credentials}, "build": null}));
            }
            (None, None) if draft.stored.is_none() => {
                return Err(Refusal::invalid("repo or image is required"));
            }
            (None, None) => {}
        }
        let source = &draft.object["spec"]["source"];
        let holder = ["git", "hosted"]
            .into_iter()
            .find(|holder| source[holder].is_object());
        // The default branch, sent back as it was read, is no change.
        let is_as_read = |given: &String| {
            let stored = draft.stored.as_deref().map(document).unwrap_or_default();
            holder.is_some_and(|holder| source[holder]["branch"].is_null())
                && stored["spec"]["source"] == *source
                && default_branch(&stored) == given
        };
        let branch = self.branch.clone().filter(|given| !is_as_read(given));
        for (field, given) in [("branch", &branch), ("rootDir", &self.root_dir)] {
            match (given, holder) {
                (Some(given), Some(holder)) => {
                    draft.patch(&json!({"source": {field: null, holder: {field: or_none(given)}}}))
                }
                (Some(given), None) if !given.is_empty() => {
                    return Err(Refusal::invalid(format!(
                        "{field} is for a service with a repo"
                    )));
                }
                _ => {}
            }
        }
        if let Some(BuildFilter {
            paths,
            ignored_paths,
        }) = &self.build_filter
        {
            let is_set = !paths.is_empty() || !ignored_paths.is_empty();
            draft.patch(&json!({"source": {"paths": is_set.then(|| json!({"include": paths, "ignore": ignored_paths}))}}));
        }
        Ok(())
    }
}
