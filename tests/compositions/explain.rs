use super::*;

#[test]
fn explain_names_the_step_behind_each_field_and_its_recording_replays_with_no_server() {
    let mut server = start();
    let api = server.api.clone();
    let step =
        |name, input| json!({"step": name, "functionRef": {"name": "scripted"}, "input": input});
    let pipeline = json!({"spec": {"pipeline": [step("list", json!({})), step("stamp", json!({"note": "stamped"}))]}});
    api.patch("compositions/stack", &pipeline).expect(200);
    api.post(WIDGETS, &widget("source", json!({"note": "copied"})))
        .expect(201);
    api.stack("s", json!({"children": [with(child("Widget", "w", json!({"size": 3})), json!({"noteFrom": "source"}))]}));

    let file = server.home.file("pass.json", "");
    let shown = server
        .home
        .run(&["explain", "stack", "s", "--record", &file])
        .succeeds();
    let row = |field| {
        shown
            .lines()
            .find(|line| line.contains(field))
            .unwrap()
            .split_whitespace()
            .skip(1)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (row("spec.size"), row("spec.note")),
        (vec!["list", "3"], vec!["stamp", "\"stamped\""])
    );
    let live = api.get(&format!("{STACKS}/s/explain")).expect(200);
    let tenant = api.tenant("default", "viewer");
    assert_eq!(tenant.get(&format!("{STACKS}/s/explain")).expect(200), live);
    tenant
        .get(&format!("{STACKS}/s/explain?recording=true"))
        .refused(403, &[]);

    server.stop(rustix::process::Signal::TERM);
    let replayed: Value = server
        .home
        .run(&["replay", &file, "-o", "json"])
        .succeeds()
        .parse()
        .unwrap();
    assert_eq!(
        (&replayed["identical"], &replayed["output"]),
        (&json!(true), &live["output"])
    );
    let edited = server.home.file(
        "edited.json",
        std::fs::read_to_string(&file)
            .unwrap()
            .replace(r#"\"size\":3"#, r#"\"size\":4"#),
    );
    server
        .home
        .run(&["replay", &edited])
        .fails_with(&["other bytes"]);
}

#[test]
fn compose_needs_no_server_and_takes_defaults_observed_and_required_objects() {
    let home = Installation::new();
    let listed = [
        child("Gate", "first", json!({})),
        with(
            child("Widget", "second", json!({})),
            json!({"onlyWith": "first", "noteFrom": "source"}),
        ),
    ];
    let xr = home.file("xr.json", json!({"apiVersion": "example.com/v1", "kind": "Stack", "metadata": {"name": "s"}, "spec": {"children": listed}}).to_string());
    let composition = home.file(
        "composition.json",
        composition("stack", "Stack", json!({})).to_string(),
    );
    let function = format!(
        "scripted={}",
        setpoint_test_plugins::scripted_function().display()
    );
    let compose = |more: &[&str]| {
        home.run(
            &[
                &["compose", &xr, &composition, "--function", &function],
                more,
            ]
            .concat(),
        )
    };
    home.run(&["compose", &xr, &composition])
        .fails_with(&["scripted", "--function"]);
    compose(&[]).fails_with(&["source", "--required"]);

    let required = home.file(
        "required.json",
        widget("source", json!({"note": "copied"})).to_string(),
    );
    let ready = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    let observed = home.file(
        "observed.json",
        with(child("Gate", "first", json!({}))["object"].clone(), ready).to_string(),
    );
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {"warn": {"type": "string", "default": "defaulted"}}});
    let definition = home.file("definition.json", definition("Stack", schema).to_string());
    let printed = compose(&[
        "--required",
        &required,
        "--observed",
        &observed,
        "--definition",
        &definition,
    ])
    .succeeds();
    let documents: Vec<_> = setpoint_documents::read_all(printed.as_bytes())
        .unwrap()
        .into_iter()
        .map(|document| document.value)
        .collect();
    assert_eq!(
        documents
            .iter()
            .map(|document| &document["kind"])
            .collect::<Vec<_>>(),
        ["Stack", "Gate", "Widget"]
    );
    assert_eq!(
        (&documents[0]["spec"]["warn"], &documents[2]["spec"]["note"]),
        (&json!("defaulted"), &json!("copied"))
    );
    assert!(!home.data_dir.exists());
}
