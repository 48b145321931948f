//! What ties a child to its composite: its name, its namespace, and the marks that Crossplane's users expect.

use serde_json::{Value, json};
use setpoint_model::{Digest, Labels, Metadata, Object};
use setpoint_sandbox::wit::compose::DesiredChild;
use setpoint_store::Entry;

use crate::reconcile::Failure;
use crate::reconcile::drive::management::STEERING;

/// On a child: the name that it was composed under.
pub(super) const CHILD_NAME: &str = "crossplane.io/composition-resource-name";
/// On a child: the children that it depends on, by those names, with commas between.
const DEPENDS_ON: &str = "setpoint/depends-on";

/// On a child: which of the annotations that steer its driver came from its Composition.
const STEERED: &str = "setpoint/composed-annotations";

/// A desired child, parsed.
pub(super) struct Child {
    pub name: String,
    pub document: Value,
    pub ready: Option<bool>,
    pub depends_on: Vec<String>,
}

impl Child {
    pub fn parse(
        DesiredChild {
            name,
            object,
            ready,
            mut depends_on,
        }: DesiredChild,
    ) -> Result<Self, Failure> {
        let unusable = |cause: String| {
            Failure::stalled(
                "BadPluginOutput",
                format!("child {name:?} is not an object: {cause}"),
            )
        };
        let document =
            setpoint_documents::from_json(object.as_bytes()).and_then(setpoint_documents::adopt);
        let document = document.map_err(|error| unusable(error.to_string()))?;
        let metadata = &document["metadata"];
        let is_map = |value: &&Value| value.is_object() || value.is_null();
        if !document.is_object()
            || ![metadata, &metadata["annotations"], &metadata["labels"]]
                .iter()
                .all(is_map)
        {
            return Err(unusable(
                "it, its metadata, its labels and its annotations must each be a map".into(),
            ));
        }
        for declared in names(metadata["annotations"][DEPENDS_ON].as_str()) {
            if !depends_on.iter().any(|known| known == declared) {
                depends_on.push(declared.into());
            }
        }
        Ok(Self {
            name,
            document,
            ready,
            depends_on,
        })
    }

    /// The same for a composite of the same name, so that a plan shows the name that will be used.
    pub fn object_name(&self, parent: &Object) -> String {
        let given = |field| {
            self.document["metadata"][field]
                .as_str()
                .filter(|text| !text.is_empty())
        };
        given("name").map(String::from).unwrap_or_else(|| {
            let Metadata {
                name, namespace, ..
            } = &parent.metadata;
            let suffix =
                Digest::of(format!("{} {namespace} {name} {}", parent.kind, self.name).as_bytes())
                    .hex();
            let stem = given("generateName").unwrap_or(name);
            format!(
                "{}-{}",
                stem[..stem.floor_char_boundary(52)].trim_end_matches(['.', '-']),
                &suffix[..10]
            )
        })
    }

    /// A person must be able to pause a composed child or settle a doubt about it, so such an
    /// annotation stays unless the Composition is where it came from.
    pub fn keep_steering(&mut self, stored: Option<&Entry>) {
        let annotations = &mut self.document["metadata"]["annotations"];
        let composed: Vec<_> = STEERING
            .into_iter()
            .filter(|key| !annotations[key].is_null())
            .collect();
        if let Some(before) = stored.map(|stored| &stored.metadata().annotations) {
            let was_composed =
                |key| names(before.get(STEERED).map(String::as_str)).any(|name| name == key);
            for key in STEERING
                .into_iter()
                .filter(|key| !composed.contains(key) && !was_composed(*key))
            {
                if let Some(value) = before.get(key) {
                    annotations[key] = json!(value);
                }
            }
        }
        if !composed.is_empty() {
            annotations[STEERED] = json!(composed.join(","));
        }
    }

    pub fn mark(&mut self, inherited: &Labels) {
        let metadata = &mut self.document["metadata"];
        if let Value::Object(fields) = metadata {
            // A function may hand back an object that it observed.
            fields.retain(|name, _| {
                !matches!(name.as_str(), "resourceVersion" | "uid" | "ownerReferences")
            });
        }
        metadata["annotations"][CHILD_NAME] = json!(self.name);
        if !self.depends_on.is_empty() {
            metadata["annotations"][DEPENDS_ON] = json!(self.depends_on.join(","));
        }
        for (key, value) in inherited {
            metadata["labels"][key] = json!(value);
        }
    }
}

fn names(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.into_iter()
        .flat_map(|list| list.split(','))
        .map(str::trim)
        .filter(|name| !name.is_empty())
}

/// A record has no annotation, since a user may have made it.
pub(in crate::reconcile) fn child_name(child: &Entry) -> &str {
    child
        .metadata()
        .annotations
        .get(CHILD_NAME)
        .map_or(child.key.name(), String::as_str)
}

pub(super) fn dependencies(child: &Entry) -> impl Iterator<Item = &str> {
    names(
        child
            .metadata()
            .annotations
            .get(DEPENDS_ON)
            .map(String::as_str),
    )
}

/// The composite as Crossplane would show it to a function, and the labels that its children inherit.
/// A claim is shown as the composite kind that it claims.
pub(super) fn as_crossplane_has_it(composite: &Object, claim_of: Option<&str>) -> (Object, Labels) {
    let mut view = composite.clone();
    let Metadata {
        name,
        namespace,
        labels,
        ..
    } = &composite.metadata;
    let mut inherited = Labels::from([("crossplane.io/composite".into(), name.clone())]);
    if let Some(kind) = claim_of {
        inherited.insert("crossplane.io/claim-name".into(), name.clone());
        inherited.insert("crossplane.io/claim-namespace".into(), namespace.clone());
        view.kind = kind.into();
        if let Value::Object(spec) = view.content.entry("spec").or_insert(json!({})) {
            let reference = json!({"apiVersion": composite.api_version, "kind": composite.kind, "name": name, "namespace": namespace});
            spec.insert("claimRef".into(), reference);
        }
    }
    // A nested composite passes on those of the one at the top.
    let passed_on = [
        "crossplane.io/composite",
        "crossplane.io/claim-name",
        "crossplane.io/claim-namespace",
    ];
    if composite.metadata.is_controlled() {
        inherited.extend(
            passed_on
                .into_iter()
                .filter_map(|key| Some((key.into(), labels.get(key)?.clone()))),
        );
    }
    view.metadata.labels.extend(inherited.clone());
    inherited.retain(|_, value| value.len() <= 63);
    (view, inherited)
}
