use std::fmt;

use serde_json::Value;

use crate::error::{Errors, FieldError};
use crate::node::{Node, Place};
use crate::normalize::Pruning;
use crate::path::Path;
use crate::validate::Validator;
use crate::{compile, rules};

/// What becomes of a field that the schema does not list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UnknownFields {
    /// An error that suggests the nearest known name.
    #[default]
    Refuse,
    Drop,
}

/// A compiled `openAPIV3Schema`.
pub struct Schema {
    root: Node,
}

impl Schema {
    /// Refuses a schema that is not structural, or has a bad pattern, default or rule.
    /// Error paths start at the schema's root: `properties.spec.type`.
    pub fn compile(open_api_v3: &Value) -> Result<Schema, Vec<FieldError>> {
        compile::root(open_api_v3).map(|root| Schema { root })
    }

    /// Prunes, defaults and validates a whole object, giving at most 100 errors.
    ///
    /// `apiVersion`, `kind` and `metadata` are never pruned. `status` is visible to rules at the root, and otherwise
    /// left alone. `old` enables transition rules, and excuses values that are invalid but unchanged.
    pub fn admit(
        &self,
        object: &mut Value,
        old: Option<&Value>,
        unknown: UnknownFields,
    ) -> Result<(), Vec<FieldError>> {
        admit(&self.root, object, old, unknown, &Path::ROOT, Place::Root)
    }

    /// Whether a stored object, given its defaults, fits this schema. Nothing is excused for being
    /// unchanged, and rules that use `oldSelf` are skipped, since they judge writes.
    pub fn check_stored(&self, mut object: Value) -> Result<(), Vec<FieldError>> {
        let (mut errors, root, path) = (Errors::default(), &self.root, &Path::ROOT);
        Pruning::Refuse(&mut errors).normalize(root, &mut object, path, Place::Root);
        if Validator::run(root, &object, None, path, Place::Root, &mut errors) {
            rules::run_at_rest(root, &object, &mut errors);
        }
        errors.finish()
    }

    /// Like [`Schema::admit`] for a value that is not an object of the API. Error paths start with `at`.
    pub fn admit_value(&self, value: &mut Value, at: &str) -> Result<(), Vec<FieldError>> {
        admit(
            &self.root,
            value,
            None,
            UnknownFields::Refuse,
            &Path::Start(at),
            Place::Within,
        )
    }

    /// Fills in defaults and drops nulls that the schema does not allow, except under the root's `status`.
    pub fn apply_defaults(&self, object: &mut Value) {
        Pruning::Keep.normalize(&self.root, object, &Path::ROOT, Place::Root);
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schema").finish_non_exhaustive()
    }
}

fn admit(
    node: &Node,
    value: &mut Value,
    old: Option<&Value>,
    unknown: UnknownFields,
    path: &Path,
    place: Place,
) -> Result<(), Vec<FieldError>> {
    let mut errors = Errors::default();
    let mut pruning = match unknown {
        UnknownFields::Refuse => Pruning::Refuse(&mut errors),
        UnknownFields::Drop => Pruning::Drop,
    };
    pruning.normalize(node, value, path, place);
    if Validator::run(node, value, old, path, place, &mut errors) {
        rules::run(node, value, old, path, place, &mut errors);
    }
    errors.finish()
}
