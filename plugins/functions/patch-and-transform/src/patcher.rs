//! Carries patches' values between the composite, the environment and a child.

use function_fields::{Merge, Segment};
use serde_json::Map;
use setpoint_sdk::prelude::*;

use crate::input::{PatchSet, given};
use crate::patch::PatchType::*;
use crate::patch::{Made, Patch, Source};

pub struct Patcher<'a> {
    pub composite: &'a Object,
    pub patch_sets: &'a [PatchSet],
    /// The composite's desired status.
    pub status: Map<String, Value>,
    pub environment: Value,
    pub warnings: Vec<String>,
}

/// A patch, and how messages find it.
struct Placed<'a> {
    patch: &'a Patch,
    set: Option<&'a str>,
    index: usize,
}

impl Placed<'_> {
    fn say(&self, text: &str) -> String {
        let set = self.set.map(|name| format!("patch set {name:?}: "));
        let (index, fields) = (self.index, self.patch.describe());
        format!(
            "{}patches[{index}]{fields}: {text}",
            set.unwrap_or_default()
        )
    }
}

fn placed<'a>(patches: &'a [Patch], set: Option<&'a str>) -> impl Iterator<Item = Placed<'a>> {
    (patches.iter().enumerate()).map(move |(index, patch)| Placed { patch, set, index })
}

/// What became of a patch that did not fail.
enum Outcome<'a> {
    Done,
    /// Its source is required, and has nothing at this path.
    Lacks(&'a str),
    /// It writes to a part of the composite that a function cannot change.
    OutsideStatus,
}

const OUTSIDE_STATUS: &str = "it is skipped, since only the composite's status can be patched";

impl<'a> Patcher<'a> {
    pub fn patch_environment(&mut self, patches: &[Patch]) -> Result<(), String> {
        for at in placed(patches, None) {
            let outcome = match at.patch.r#type {
                FromCompositeFieldPath | CombineFromComposite | ToEnvironmentFieldPath => copy(
                    at.patch,
                    Source::Stored(self.composite),
                    &mut self.environment,
                ),
                ToCompositeFieldPath | CombineToComposite | FromEnvironmentFieldPath => {
                    copy_to_status(
                        at.patch,
                        Source::Environment(&self.environment),
                        &mut self.status,
                    )
                }
                _ => Err("this type is only for a resource's patches".into()),
            };
            match outcome.map_err(|cause| at.say(&cause))? {
                Outcome::Done => {}
                Outcome::Lacks(field) => return Err(at.say(&format!("{field} is required"))),
                Outcome::OutsideStatus => {
                    (self.warnings).push(format!("environment: {}", at.say(OUTSIDE_STATUS)));
                }
            }
        }
        Ok(())
    }

    /// Returns the required field that a new child must wait for, if there is one.
    pub fn patch_child(
        &mut self,
        child: &mut Child,
        observed: Option<&Object>,
        patches: &[Patch],
    ) -> Result<Option<String>, String> {
        if let Some(observed) = observed {
            keep_identity(&mut child.object, observed);
        }
        for at in self.with_sets(patches)? {
            let outcome = self.apply(at.patch, &mut child.object, observed);
            let warning = match (outcome.map_err(|cause| at.say(&cause))?, observed) {
                (Outcome::Done, _) => continue,
                (Outcome::Lacks(field), None) => return Ok(Some(field.into())),
                (Outcome::Lacks(field), Some(observed)) => {
                    keep_field(at.patch, &mut child.object, observed)
                        .map_err(|cause| at.say(&cause))?;
                    at.say(&format!("{field} is required, and absent"))
                }
                (Outcome::OutsideStatus, _) => at.say(OUTSIDE_STATUS),
            };
            self.warnings
                .push(format!("resource {:?}: {warning}", child.name));
        }
        Ok(None)
    }

    fn with_sets<'p>(&self, patches: &'p [Patch]) -> Result<Vec<Placed<'p>>, String>
    where
        'a: 'p,
    {
        let mut all = Vec::with_capacity(patches.len());
        for at in placed(patches, None) {
            if at.patch.r#type != PatchSet {
                all.push(at);
                continue;
            }
            let name = given(&at.patch.patch_set_name, "patchSetName");
            let name = name.map_err(|cause| at.say(&cause))?;
            let set = self.patch_sets.iter().rfind(|set| set.name == *name);
            let set = set.ok_or_else(|| at.say(&format!("there is no patch set {name:?}")))?;
            all.extend(placed(&set.patches, Some(name)));
        }
        Ok(all)
    }

    fn apply<'p>(
        &mut self,
        patch: &'p Patch,
        child: &mut Value,
        observed: Option<&Object>,
    ) -> Result<Outcome<'p>, String> {
        match (patch.r#type, observed.map(Source::Stored)) {
            (FromCompositeFieldPath | CombineFromComposite, _) => {
                copy(patch, Source::Stored(self.composite), child)
            }
            (FromEnvironmentFieldPath | CombineFromEnvironment, _) => {
                copy(patch, Source::Environment(&self.environment), child)
            }
            (PatchSet, _) => Err("a patch set cannot use another".into()),
            (_, None) => Ok(Outcome::Done),
            (ToCompositeFieldPath | CombineToComposite, Some(observed)) => {
                copy_to_status(patch, observed, &mut self.status)
            }
            (ToEnvironmentFieldPath | CombineToEnvironment, Some(observed)) => {
                copy(patch, observed, &mut self.environment)
            }
        }
    }
}

fn copy<'p>(patch: &'p Patch, from: Source, to: &mut Value) -> Result<Outcome<'p>, String> {
    match patch.make(from)? {
        Made::Value(value) => patch.write(to, value).map(|()| Outcome::Done),
        Made::Absent(field) if patch.is_required() => Ok(Outcome::Lacks(field)),
        Made::Absent(_) => Ok(Outcome::Done),
    }
}

fn copy_to_status<'p>(
    patch: &'p Patch,
    from: Source,
    status: &mut Map<String, Value>,
) -> Result<Outcome<'p>, String> {
    if patch.target()?.segments().first() != Some(&Segment::Field("status")) {
        return Ok(Outcome::OutsideStatus);
    }
    let mut composite = Value::Null;
    composite["status"] = std::mem::take(status).into();
    let outcome = copy(patch, from, &mut composite)?;
    match composite["status"].take() {
        Value::Object(patched) => *status = patched,
        _ => return Err("the composite's status must be a map".into()),
    }
    Ok(outcome)
}

/// A child that exists stays where it is, unless a patch moves it.
fn keep_identity(child: &mut Value, observed: &Object) {
    let (ours, theirs) = (&mut child["metadata"], &observed.metadata);
    for (field, value) in [("name", &theirs.name), ("namespace", &theirs.namespace)] {
        if !value.is_empty() && (ours.is_object() || ours.is_null()) {
            ours[field] = value.as_str().into();
        }
    }
}

/// A child is not emptied because what it was made from is absent for a while.
fn keep_field(patch: &Patch, child: &mut Value, observed: &Object) -> Result<(), String> {
    let is_to_child = matches!(
        patch.r#type,
        FromCompositeFieldPath
            | CombineFromComposite
            | FromEnvironmentFieldPath
            | CombineFromEnvironment
    );
    let path = patch.target()?;
    if is_to_child && let Ok(Some(value)) = path.read(observed) {
        path.set(child, value, Merge::Replace)?;
    }
    Ok(())
}
