use super::*;

#[test]
fn a_claim_of_a_v1_xrd_is_a_namespaced_composite() {
    let server = Server::start();
    let api = &server.api;
    api.define_widgets();
    let file = server.home.file("claim.yaml", include_str!("claim.yaml"));
    server
        .home
        .run(&["apply", "-f", &file, "--wait"])
        .succeeds();
    let widgets = api
        .get(&format!(
            "{WIDGETS}?labelSelector=crossplane.io/claim-name=photos"
        ))
        .expect(200);
    assert_eq!(
        widgets["items"][0]["spec"],
        json!({"size": 3, "note": "default", "colour": "grey"})
    );
    assert_eq!(
        api.get("namespaces/default/secrets/photos").expect(200)["spec"]["data"],
        json!({"endpoint": "********"})
    );
}
