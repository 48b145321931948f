//! Turns a Composition of Crossplane's older form into the pipeline that does the same.

use serde_json::{Map, Value, json};

use crate::Error;

type Fields = Map<String, Value>;

/// What is malformed is passed on as it is, for the function's schema to name.
pub(crate) fn to_pipeline(spec: &mut Fields) -> Result<(), Error> {
    // It serves only a composite's `publishConnectionDetailsTo`, which is refused where it is written.
    spec.remove("publishConnectionDetailsWithStoreConfigRef");
    let has_pipeline = spec.get("pipeline").is_some_and(|steps| !is_empty(steps));
    let is_pipeline = match take(spec, "mode") {
        None => has_pipeline,
        Some(mode) if mode == "Pipeline" => true,
        Some(mode) if mode == "Resources" && !has_pipeline => false,
        Some(_) => {
            let cause = "must be Pipeline, or Resources in a Composition without a pipeline";
            return Err(Error::unsupported("spec.mode", cause));
        }
    };
    let mut patching = Fields::new();
    for field in ["resources", "patchSets"] {
        let Some(value) = take(spec, field) else {
            continue;
        };
        if is_pipeline {
            return Err(Error::unsupported(
                &format!("spec.{field}"),
                "a pipeline does not read this: move it into a function-patch-and-transform step",
            ));
        }
        patching.insert(field.into(), value);
    }
    let mut steps = Vec::new();
    if let Some(mut environment) = take(spec, "environment") {
        if let Value::Object(fields) = &mut environment {
            let patches = take(fields, "patches").map(|patches| json!({"patches": patches}));
            patching.extend(patches.map(|patches| ("environment".into(), patches)));
            // A selector is always resolved afresh here, as it is in Crossplane's own conversion.
            if let Some(Value::Object(policy)) = fields.get_mut("policy") {
                policy.remove("resolve");
            }
        }
        if environment != json!({}) {
            let input = json!({
                "apiVersion": "environmentconfigs.fn.crossplane.io/v1beta1",
                "kind": "Input",
                "spec": environment,
            });
            steps.push(step(
                "environment-configs",
                "function-environment-configs",
                input,
            ));
        }
    }
    if !patching.is_empty() {
        let name = if is_pipeline {
            "environment-patches"
        } else {
            "patch-and-transform"
        };
        steps.push(step(
            name,
            "function-patch-and-transform",
            patch_input(patching),
        ));
    }
    if !steps.is_empty() {
        match take(spec, "pipeline") {
            Some(Value::Array(own)) => steps.extend(own),
            Some(_) => return Err(Error::unsupported("spec.pipeline", "must be a list")),
            None => {}
        }
        spec.insert("pipeline".into(), steps.into());
    }
    Ok(())
}

fn step(name: &str, function: &str, input: Value) -> Value {
    json!({"step": name, "functionRef": {"name": function}, "input": input})
}

/// Fills in what the older API's defaults did.
fn patch_input(mut input: Fields) -> Value {
    input.insert("apiVersion".into(), "pt.fn.crossplane.io/v1beta1".into());
    input.insert("kind".into(), "Resources".into());
    for (index, resource) in each(&mut input, "resources").enumerate() {
        fill(resource, "name", &format!("resource-{index}"));
        fill_patches(resource);
        each(resource, "connectionDetails").for_each(fill_connection_detail);
    }
    each(&mut input, "patchSets").for_each(fill_patches);
    each(&mut input, "environment").for_each(fill_patches);
    input.into()
}

fn fill_patches(owner: &mut Fields) {
    for patch in each(owner, "patches") {
        fill(patch, "type", "FromCompositeFieldPath");
        for transform in each(patch, "transforms") {
            each(transform, "math").for_each(|math| fill(math, "type", "Multiply"));
            each(transform, "string").for_each(|string| fill(string, "type", "Format"));
            for matching in each(transform, "match") {
                each(matching, "patterns").for_each(|pattern| fill(pattern, "type", "literal"));
            }
        }
    }
}

fn fill_connection_detail(detail: &mut Fields) {
    let types = [
        ("value", "FromValue"),
        ("fromConnectionSecretKey", "FromConnectionSecretKey"),
        ("fromFieldPath", "FromFieldPath"),
    ];
    if let Some((_, name)) = types.iter().find(|(field, _)| detail.contains_key(*field)) {
        fill(detail, "type", name);
    }
    if let Some(Value::String(key)) = detail.get("fromConnectionSecretKey").cloned() {
        fill(detail, "name", &key);
    }
}

/// The map in this field, or the maps of the list in it.
fn each<'a>(owner: &'a mut Fields, field: &str) -> impl Iterator<Item = &'a mut Fields> + use<'a> {
    let items = match owner.get_mut(field) {
        Some(Value::Array(items)) => items.as_mut_slice(),
        Some(one) => std::slice::from_mut(one),
        None => &mut [],
    };
    items.iter_mut().filter_map(Value::as_object_mut)
}

fn fill(fields: &mut Fields, name: &str, default: &str) {
    let value = fields.entry(name).or_insert(Value::Null);
    if is_empty(value) {
        *value = default.into();
    }
}

fn take(fields: &mut Fields, name: &str) -> Option<Value> {
    fields.remove(name).filter(|value| !is_empty(value))
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || *value == "" || value.as_array().is_some_and(Vec::is_empty)
}
