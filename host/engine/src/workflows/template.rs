//! A Template is checked as far as it can be without an input.

use serde_json::{Value, json};
use setpoint_model::FieldError;
use setpoint_model::kinds::{TemplateSpec, TemplateStep};
use setpoint_sandbox::World;
use setpoint_schema::{Expression, Schema};

use super::references::{VARIABLES, paths};
use super::settings::Settings;
use crate::Error;
use crate::admission::Stage;
use crate::error::suggest;

/// A Template without one takes no input.
pub(super) fn input_schema(template: &TemplateSpec) -> Result<Schema, Vec<FieldError>> {
    let none = json!({"type": "object"});
    let schema = template.input.as_ref().unwrap_or(&none);
    Schema::compile(schema).map_err(|mut errors| {
        for error in &mut errors {
            error.path = format!("spec.input.{}", error.path);
        }
        errors
    })
}

impl Stage<'_> {
    pub(crate) async fn check_template(
        &self,
        namespace: &str,
        template: TemplateSpec,
    ) -> Result<(), Error> {
        let mut faults = input_schema(&template).err().unwrap_or_default();
        let input = template.input.as_ref().unwrap_or(&Value::Null);
        for (field, choices) in &template.choices {
            let checked = check_field(input, field)
                .and_then(|()| super::choices::source(&self.catalog, choices).map(drop));
            let at = format!("spec.choices.{field}");
            faults.extend(checked.err().map(|cause| FieldError::new(at, cause)));
        }
        let _turn = self.engine.workflows.checks.take(namespace).await;
        for (index, step) in template.steps.iter().enumerate() {
            let at = |field| format!("spec.steps[{index}].{field}");
            let earlier = &template.steps[..index];
            if earlier.iter().any(|other| other.name == step.name) {
                faults.push(FieldError::new(at("name"), "is that of an earlier step"));
            }
            let loaded = self
                .engine
                .plugin(&self.catalog, &step.action, World::Action);
            match loaded.await {
                Ok(action) => {
                    let check = |source: &str| check_expression(source, input, earlier);
                    let at = at("settings");
                    let settings = Settings::of(&action, &step.settings, &at, &check).await;
                    faults.extend(settings.err().unwrap_or_default());
                }
                Err(failure) => faults.push(FieldError::new(at("action"), failure.message)),
            }
        }
        if faults.is_empty() {
            Ok(())
        } else {
            Err(faults.into())
        }
    }
}

fn check_expression(
    source: &str,
    input: &Value,
    earlier: &[TemplateStep],
) -> Result<Option<Value>, String> {
    for path in paths(source) {
        let [variable, name, ..] = &path[..] else {
            continue;
        };
        let names = || earlier.iter().map(|step| step.name.as_str());
        match variable.as_str() {
            "input" => check_field(input, name)?,
            "steps" if names().all(|known| known != name) => {
                let hyphened = names().find(|known| known.starts_with(&format!("{name}-")));
                let hint = hyphened.map(|known| format!(": write steps['{known}']"));
                let hint = hint.unwrap_or_else(|| suggest(name, names()));
                return Err(format!("no earlier step is named {name:?}{hint}"));
            }
            _ => {}
        }
    }
    let compiled = Expression::compile(source, &VARIABLES);
    compiled.map(|_| None).map_err(|error| error.to_string())
}

fn check_field(input: &Value, name: &str) -> Result<(), String> {
    let is_open = [
        "additionalProperties",
        "x-kubernetes-preserve-unknown-fields",
    ]
    .iter()
    .any(|keyword| input.get(keyword).is_some());
    if is_open || input["properties"].get(name).is_some() {
        return Ok(());
    }
    let known = input["properties"].as_object().into_iter().flatten();
    let hint = suggest(name, known.map(|(name, _)| name.as_str()));
    Err(format!("the input has no field {name:?}{hint}"))
}
