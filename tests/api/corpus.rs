//! Public cases that a real kube-apiserver answers as stated.

use std::path::Path;

use super::*;

#[test]
fn every_case_of_the_corpus_gets_kubernetes_answer_over_http() {
    let Some(corpus) = std::env::var_os("SETPOINT_CORPUS") else {
        return eprintln!("skipped: SETPOINT_CORPUS does not name the corpus");
    };
    let Server { api, .. } = &Server::start();
    let (mut cases, mut wrong) = (0, Vec::new());
    for entry in Path::new(&corpus).join("schemas").read_dir().unwrap() {
        let text = std::fs::read(entry.unwrap().path()).unwrap();
        let file: Value = serde_json::from_slice(&text).unwrap();
        let spec = &file["definition"];
        let parts = [&spec["names"]["plural"], &spec["group"]];
        let resource = parts.map(|part| part.as_str().unwrap()).join(".");
        api.put(&format!("definitions/{resource}/spec"), spec)
            .expect(201);
        for case in file["cases"].as_array().unwrap() {
            cases += 1;
            api.create_namespace(&format!("case-{cases}"));
            let collection = format!("namespaces/case-{cases}/{resource}");
            let mut last = api.post(
                &format!("{collection}?fieldValidation=Ignore"),
                &case["create"],
            );
            if let Some(update) = case.get("update") {
                let created = last.expect(201);
                let name = created["metadata"]["name"].as_str().unwrap();
                last = api.put(
                    &format!("{collection}/{name}?fieldValidation=Ignore"),
                    update,
                );
            }
            let is_right = match last.status {
                status @ (200 | 201) if case["accepted"] == true => {
                    let stored = last.expect(status);
                    case.get("spec").is_none_or(|spec| *spec == stored["spec"])
                }
                status => status == 422 && case["accepted"] == false,
            };
            if !is_right {
                wrong.push(format!("{resource} {}: {}", case["name"], last.text));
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
