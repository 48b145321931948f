//! Public cases that a real kube-apiserver answers as stated.

use std::path::Path;

use serde_json::Value;
use setpoint_schema::{FieldError, Schema, UnknownFields};

fn write(schema: &Schema, case: &Value) -> Result<Value, Vec<FieldError>> {
    let mut created = case["create"].clone();
    let outcome = schema.admit(&mut created, None, UnknownFields::Drop);
    let Some(mut updated) = case.get("update").cloned() else {
        return outcome.map(|()| created);
    };
    assert_eq!(
        outcome,
        Ok(()),
        "the create before the update of {}",
        case["name"]
    );
    schema
        .admit(&mut updated, Some(&created), UnknownFields::Drop)
        .map(|()| updated)
}

#[test]
fn every_case_of_the_corpus_gets_kubernetes_answer() {
    let Some(corpus) = std::env::var_os("SETPOINT_CORPUS") else {
        return eprintln!("skipped: SETPOINT_CORPUS does not name the corpus");
    };
    let (mut cases, mut wrong) = (0, Vec::new());
    for entry in Path::new(&corpus).join("schemas").read_dir().unwrap() {
        let file: Value =
            serde_json::from_slice(&std::fs::read(entry.unwrap().path()).unwrap()).unwrap();
        let schema = match Schema::compile(
            &file["definition"]["versions"][0]["schema"]["openAPIV3Schema"],
        ) {
            Ok(schema) => schema,
            Err(errors) => {
                wrong.push(format!("{}: {errors:?}", file["name"]));
                continue;
            }
        };
        for case in file["cases"].as_array().unwrap() {
            cases += 1;
            let outcome = write(&schema, case);
            let is_right = match &outcome {
                Ok(stored) => {
                    case["accepted"] == true
                        && case.get("spec").is_none_or(|spec| *spec == stored["spec"])
                }
                Err(_) => case["accepted"] == false,
            };
            if !is_right {
                wrong.push(format!("{} {}: {outcome:?}", file["name"], case["name"]));
            }
        }
    }
    assert!(
        wrong.is_empty(),
        "{} wrong of {cases}:\n{}",
        wrong.len(),
        wrong.join("\n")
    );
    assert!(cases >= 300, "only {cases} cases were found");
}
