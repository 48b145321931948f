//! Which of a Run's input and outputs stay out of its record.

use serde_json::{Map, Value};
use setpoint_model::kinds::{MASK, TemplateSpec};

use super::record::Run;
use super::references::{Path, Piece, paths, pieces};
use super::settings::percent_encoded;
use crate::Scope;

/// Stands in a path for every item of a list, or every value of a map.
const ANY: &str = "*";

/// What is marked as secret, a minted token, and whatever a step puts into a Secret.
pub(super) fn secret_paths(template: &TemplateSpec) -> Vec<Path> {
    let mut found = Vec::new();
    if let Some(schema) = &template.input {
        write_only(schema, vec!["input".into()], &mut found);
    }
    for step in &template.steps {
        for output in step
            .secret_outputs
            .iter()
            .map(String::as_str)
            .chain(["token"])
        {
            let path = ["steps", &step.name].into_iter().chain(output.split('.'));
            found.push(path.map(String::from).collect());
        }
        for value in step.settings.values() {
            read_for_secret(value, false, &mut found);
        }
    }
    found
}

fn write_only(schema: &Value, path: Path, found: &mut Vec<Path>) {
    if schema["writeOnly"] == true {
        return found.push(path);
    }
    let named = schema["properties"].as_object().into_iter().flatten();
    let others = ["items", "additionalProperties"].map(|keyword| schema.get(keyword));
    let others = others.into_iter().flatten().map(|inner| (ANY, inner));
    for (name, inner) in named
        .map(|(name, inner)| (name.as_str(), inner))
        .chain(others)
    {
        write_only(inner, [&path[..], &[name.into()]].concat(), found);
    }
}

fn read_for_secret(value: &Value, is_in_secret: bool, found: &mut Vec<Path>) {
    match value {
        Value::Object(fields) => {
            for (name, field) in fields {
                let opens = value["kind"] == "Secret" && name != "metadata";
                read_for_secret(field, is_in_secret || opens, found);
            }
        }
        Value::Array(items) => {
            (items.iter()).for_each(|item| read_for_secret(item, is_in_secret, found))
        }
        Value::String(text) if is_in_secret => {
            for piece in pieces(text).unwrap_or_default() {
                if let Piece::Expression(source) = piece {
                    found.extend(paths(source).into_iter().filter(|path| path[0] != "run"));
                }
            }
        }
        _ => {}
    }
}

impl Run {
    /// The texts in its input and outputs that are secret, the longest first.
    pub(super) fn secrets(&self) -> Vec<String> {
        let mut variables = self.sealed.variables.clone();
        let mut secrets = mask(&mut variables, &self.sealed.secret_paths);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets
    }
}

/// Masks what is at the paths, and returns the texts that were there.
pub(super) fn mask(variables: &mut Value, secret_paths: &[Path]) -> Vec<String> {
    let mut taken = Vec::new();
    for path in secret_paths {
        mask_at(variables, path, &mut taken);
    }
    taken
}

/// Every text, number and truth at or below the path becomes a mask, so the shape still shows.
fn mask_at(value: &mut Value, path: &[String], taken: &mut Vec<String>) {
    let (name, rest) = match path.split_first() {
        Some((name, rest)) => (name.as_str(), rest),
        None => (ANY, path),
    };
    let fields = |fields: &mut Map<String, Value>, taken: &mut Vec<String>| {
        for (_, field) in (fields.iter_mut()).filter(|(own, _)| name == ANY || *own == name) {
            mask_at(field, rest, taken);
        }
    };
    match value {
        Value::Object(inner) => fields(inner, taken),
        Value::Array(items) => {
            let below = if name == ANY { rest } else { path };
            items
                .iter_mut()
                .for_each(|item| mask_at(item, below, taken));
        }
        Value::Null => {}
        _ if !path.is_empty() => {}
        leaf => match std::mem::replace(leaf, MASK.into()) {
            Value::String(text) if text != MASK => taken.push(text),
            Value::Number(number) => taken.push(number.to_string()),
            _ => {}
        },
    }
}

/// To be called once the action has returned: sooner, it would be given masks in a server's answer.
pub(super) fn conceal(scope: &Scope, secrets: &[String]) {
    for secret in secrets {
        scope.conceal(secret);
        scope.conceal(&percent_encoded(secret));
    }
}
