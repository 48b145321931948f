//! Values that can be written, but not read back.

use super::*;
use crate::harness::*;

const PATH: &str = "namespaces/default/secrets/db";
const MARKER: &str = "a-marker-nobody-may-see";

fn holding(data: Value) -> Value {
    json!({"spec": {"data": data}})
}

#[test]
fn a_mask_sent_back_keeps_the_stored_value() {
    let Server { api, .. } = &Server::start();
    let created = api.put(PATH, &holding(json!({"url": "one"}))).expect(201);
    let mask = &created["spec"]["data"]["url"];
    assert_eq!(mask, "********");
    assert_eq!(api.put(PATH, &created).expect(200), created);
    api.patch(PATH, &holding(json!({"other": "two"})))
        .expect(200);
    let result = |data| api.put(PATH, &holding(data)).headers["setpoint-result"].clone();
    assert_eq!(result(json!({"url": "one", "other": "two"})), "unchanged");
    assert_eq!(result(json!({"url": "three", "other": mask})), "updated");
    api.post(&format!("{PATH}/rollback"), &json!({}))
        .expect(200);
    assert_eq!(result(json!({"url": "one", "other": "two"})), "unchanged");
    api.patch(PATH, &holding(json!({"new": mask})))
        .refused(422, &["spec.data.new"]);
}

#[test]
fn a_value_is_in_no_answer_event_history_log_or_file() {
    let server = Server::start();
    let api = &server.api;
    let mut watch = api.watch("secrets?watch=true");
    let body = json!({"metadata": {"name": "db"}, "spec": {"data": {"url": MARKER}}});
    let create = api.request(reqwest::Method::POST, "namespaces/default/secrets");
    let answers = [
        (
            201,
            create.header("idempotency-key", "k").json(&body).into(),
        ),
        (
            200,
            api.patch(PATH, &holding(json!({"url": format!("{MARKER}-2")}))),
        ),
        (422, api.put(PATH, &holding(json!({"url": [MARKER]})))),
        (422, api.put(PATH, &holding(json!(MARKER)))),
        (200, api.get("secrets")),
        (200, api.get(&format!("{PATH}/history"))),
        (200, api.get(&format!("{PATH}/tree"))),
        (200, api.get("events")),
    ];
    let mut seen =
        Vec::from_iter(answers.map(|(status, answer)| answer.expect(status).to_string()));
    seen.extend([
        watch.change().data.to_string(),
        watch.change().data.to_string(),
        server.log(),
    ]);
    let files = server.home.data_dir.read_dir().unwrap().flatten();
    let files = files.filter(|file| file.file_name().to_string_lossy().starts_with("store.db"));
    let stored: Vec<_> = files
        .flat_map(|file| std::fs::read(file.path()).unwrap())
        .collect();
    let stored = String::from_utf8_lossy(&stored).into_owned();
    assert!(stored.contains("secrets default db") && !stored.contains(&api.token));
    seen.push(stored);
    assert_eq!(seen.iter().position(|text| text.contains(MARKER)), None);
}
