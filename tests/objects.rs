//! Creating, reading, changing and deleting objects.

use serde_json::json;

use crate::harness::*;

#[test]
fn an_object_is_stored_with_its_defaults_and_the_same_put_again_changes_nothing() {
    let server = Server::start();
    let api = &server.api;
    api.define_widgets();
    let (path, body) = (format!("{WIDGETS}/a"), widget("a", json!({"size": 1})));
    let created = api.put(&path, &body).expect(201);
    assert_eq!(created["spec"], json!({"size": 1, "colour": "grey"}));
    assert_eq!(api.put(&path, &body).expect(200), created);
    assert_eq!(
        api.put(&format!("{path}/spec"), &body["spec"]).expect(200),
        created
    );
    assert_eq!(api.get(&path).expect(200), created);
    assert_eq!(api.head(), revision(&created));
    api.post(WIDGETS, &body).refused(409, &["already exists"]);
}
