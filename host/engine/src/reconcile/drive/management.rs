//! What an object lets its driver do, in our annotations or in Crossplane's words.

use serde_json::Value;
use setpoint_model::Object;

use super::external::External;
use crate::reconcile::Failure;

/// The annotations by which a person steers a driver.
pub(in crate::reconcile) const STEERING: [&str; 7] = [
    EXTERNAL_ID,
    CREATE_AGAIN,
    ORPHAN,
    OBSERVE_ONLY,
    PAUSED,
    EXTERNAL_NAME,
    CROSSPLANE_PAUSED,
];

pub(super) const EXTERNAL_ID: &str = "setpoint/external-id";
pub(super) const CREATE_AGAIN: &str = "setpoint/create-again";
pub(super) const ORPHAN: &str = "setpoint/orphan";
const OBSERVE_ONLY: &str = "setpoint/observe-only";
const PAUSED: &str = "setpoint/paused";
const EXTERNAL_NAME: &str = "crossplane.io/external-name";
const CROSSPLANE_PAUSED: &str = "crossplane.io/paused";

const POLICIES: [&str; 6] = [
    "*",
    "Observe",
    "Create",
    "Update",
    "Delete",
    "LateInitialize",
];

#[derive(Debug)]
pub(super) struct Management {
    pub creates: bool,
    pub updates: bool,
    pub deletes: bool,
    pub import: Option<String>,
    /// Crossplane's external name is also the name to create the resource under.
    pub import_must_exist: bool,
    /// The time of the intent that a user says came to nothing.
    pub create_again: Option<String>,
}

impl Management {
    /// Fails for a paused object, and for a value that could be a slip: a guess might delete something.
    pub fn of(object: &Object) -> Result<Self, Failure> {
        let annotation = |name: &str| {
            let value = object.metadata.annotations.get(name);
            value.filter(|value| !value.is_empty()).cloned()
        };
        let is_set = |name: &str| match annotation(name).as_deref() {
            None | Some("false") => Ok(false),
            Some("true") => Ok(true),
            Some(_) => Err(invalid(
                &format!("the annotation {name}"),
                "\"true\" or \"false\"",
            )),
        };
        let policies: Vec<_> = match object.spec().get("managementPolicies") {
            Some(Value::Array(listed)) => listed
                .iter()
                .map(|one| one.as_str().unwrap_or_default())
                .collect(),
            _ => vec!["*"],
        };
        if !policies.iter().all(|policy| POLICIES.contains(policy)) {
            let expected = format!("a list of {}", POLICIES.join(", "));
            return Err(invalid("spec.managementPolicies", &expected));
        }
        let has = |policy| policies.contains(&policy) || policies.contains(&"*");
        for name in [PAUSED, CROSSPLANE_PAUSED] {
            if is_set(name)? {
                return Err(paused(&format!("remove the annotation {name}")));
            }
        }
        if !has("Observe") {
            return Err(paused("add Observe to spec.managementPolicies"));
        }
        let orphans = match object.spec().get("deletionPolicy").and_then(Value::as_str) {
            None | Some("Delete") => is_set(ORPHAN)?,
            Some("Orphan") => true,
            Some(_) => return Err(invalid("spec.deletionPolicy", "Delete or Orphan")),
        };
        let acts = !is_set(OBSERVE_ONLY)?;
        Ok(Self {
            creates: acts && has("Create"),
            updates: acts && has("Update"),
            deletes: acts && has("Delete") && !orphans,
            import_must_exist: annotation(EXTERNAL_ID).is_some(),
            import: annotation(EXTERNAL_ID).or(annotation(EXTERNAL_NAME)),
            create_again: annotation(CREATE_AGAIN),
        })
    }

    pub fn only_observes(&self) -> bool {
        !(self.creates || self.updates || self.deletes)
    }

    /// An id in an annotation that has not led to a resource yet.
    pub fn new_import(&self, external: &External) -> Option<String> {
        let is_new = ![&external.imported_as, &external.id].contains(&&self.import);
        self.import.clone().filter(|_| is_new)
    }

    /// What to look for when no id is stored, or the stored one is gone.
    pub fn id_to_try(&self, external: &External) -> Option<String> {
        if self.import_must_exist && self.creates {
            self.new_import(external)
        } else {
            self.import.clone()
        }
    }
}

fn invalid(what: &str, expected: &str) -> Failure {
    Failure::stalled("Invalid", format!("{what} must be {expected}"))
}

fn paused(remedy: &str) -> Failure {
    let message = format!("it is paused, so nothing is observed, changed or deleted: {remedy}");
    Failure::stalled("Paused", message)
}
