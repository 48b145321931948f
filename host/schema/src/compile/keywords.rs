//! Reads the keywords of one schema object, and refuses those of the wrong type or unknown.

use serde_json::{Map, Number, Value};

use crate::error::{Errors, nearest};
use crate::path::Path;

/// Allowed everywhere.
const CONSTRAINTS: &[&str] = &[
    "properties",
    "items",
    "required",
    "enum",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
];

/// These give a value its structure, so they may not be under `allOf`, `anyOf`, `oneOf` or `not`.
const STRUCTURE: &[&str] = &[
    "type",
    "additionalProperties",
    "default",
    "nullable",
    "title",
    "description",
    "writeOnly",
    "x-kubernetes-preserve-unknown-fields",
    "x-kubernetes-embedded-resource",
    "x-kubernetes-int-or-string",
    "x-kubernetes-list-type",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-map-type",
    "x-kubernetes-validations",
];

/// Constraints of JSON Schema that a structural schema cannot have.
const UNSUPPORTED: &[&str] = &[
    "additionalItems",
    "const",
    "contains",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "if",
    "patternProperties",
    "prefixItems",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
];

pub(super) fn refuse_unknown(
    schema: &Map<String, Value>,
    nested: bool,
    path: &Path,
    errors: &mut Errors,
) {
    for (keyword, value) in schema {
        let keyword = keyword.as_str();
        let at = path.field(keyword);
        if STRUCTURE.contains(&keyword) {
            if nested && !matches!(value, Value::Null | Value::Bool(false)) {
                errors.add(&at, || "may not be under allOf, anyOf, oneOf or not in a structural schema; put it on the field itself");
            }
        } else if matches!(keyword, "$ref" | "$defs" | "definitions") {
            errors.add(
                &at,
                || "references are not supported; write the schema out in place",
            );
        } else if UNSUPPORTED.contains(&keyword) {
            errors.add(&at, || "is not supported in a structural schema; say it with enum or x-kubernetes-validations");
        } else if !CONSTRAINTS.contains(&keyword)
            // Real CRDs carry annotations for other tools, so only what looks like a slip is refused.
            && let Some(near) = nearest(keyword, CONSTRAINTS.iter().chain(STRUCTURE).copied())
            && near.len().abs_diff(keyword.len()) <= 2
        {
            errors.add(&at, || format!("unknown keyword; did you mean {near:?}?"));
        }
    }
}

pub(super) struct Keywords<'a, 'e> {
    pub schema: &'a Map<String, Value>,
    pub path: &'e Path<'e>,
    pub errors: &'e mut Errors,
}

impl<'a> Keywords<'a, '_> {
    pub fn refuse(&mut self, keyword: &str, message: impl Into<String>) {
        self.errors.add(&self.path.field(keyword), || message);
    }

    pub fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.schema.get(keyword).filter(|value| !value.is_null())
    }

    fn read<T>(
        &mut self,
        keyword: &str,
        wanted: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Option<T> {
        let value = read(self.get(keyword)?);
        if value.is_none() {
            self.refuse(keyword, format!("must be {wanted}"));
        }
        value
    }

    pub fn flag(&mut self, keyword: &str) -> bool {
        self.read(keyword, "true or false", Value::as_bool)
            .unwrap_or(false)
    }

    pub fn text(&mut self, keyword: &str) -> Option<&'a str> {
        self.read(keyword, "a string", Value::as_str)
    }

    pub fn number(&mut self, keyword: &str) -> Option<Number> {
        self.read(keyword, "a number", Value::as_number).cloned()
    }

    pub fn count(&mut self, keyword: &str) -> Option<usize> {
        self.read(keyword, "a whole number, 0 or more", |value| {
            let count = u64::try_from(crate::json::as_integer(value.as_number()?)?).ok()?;
            Some(count.try_into().unwrap_or(usize::MAX))
        })
    }

    pub fn list(&mut self, keyword: &str) -> &'a [Value] {
        self.read(keyword, "a list", Value::as_array)
            .map_or(&[], Vec::as_slice)
    }

    pub fn names(&mut self, keyword: &str) -> Vec<String> {
        let read = |value: &Value| {
            value
                .as_array()?
                .iter()
                .map(|name| name.as_str().map(String::from))
                .collect()
        };
        self.read(keyword, "a list of field names", read)
            .unwrap_or_default()
    }

    pub fn object(&mut self, keyword: &str) -> Option<&'a Map<String, Value>> {
        self.read(keyword, "an object", Value::as_object)
    }
}
