mod admission;
mod cel;
mod compilation;
mod corpus;
mod limits;
mod rules;
mod strings;

use serde_json::{Value, json};
use setpoint_schema::{FieldError, Schema, UnknownFields};

/// The schema of an object whose `spec` has the given schema.
fn with_spec(spec: Value) -> Value {
    json!({"type": "object", "properties": {"spec": spec}})
}

fn lines(errors: Vec<FieldError>) -> String {
    errors
        .iter()
        .map(FieldError::to_string)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Writes `spec`, over `old` if there is one. Gives what would be stored, or the errors, one a line.
fn write(schema: &Value, spec: Value, old: Option<Value>) -> Result<Value, String> {
    let schema = Schema::compile(&with_spec(schema.clone())).unwrap();
    let mut object = json!({"spec": spec});
    let old = old.map(|spec| json!({"spec": spec}));
    schema
        .admit(&mut object, old.as_ref(), UnknownFields::Refuse)
        .map_err(lines)?;
    Ok(object["spec"].take())
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, String>, expected: &str) {
    let errors = outcome.expect_err(expected);
    assert!(
        errors.contains(expected),
        "{expected:?} is not in {errors:?}"
    );
}
