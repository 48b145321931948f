//! Tenants, roles and tokens.

use jiff::{SignedDuration, Timestamp};

use super::*;
use crate::harness::*;

const BINDINGS: &str = "namespaces/default/rolebindings";
const TOKENS: &str = "namespaces/default/tokens";

fn mint(api: &Api, name: &str, spec: Value) -> Answer {
    api.post(TOKENS, &json!({"metadata": {"name": name}, "spec": spec}))
}

fn holder(api: &Api, minted: Answer) -> Api {
    api.with_token(minted.expect(201)["token"].as_str().unwrap())
}

fn role(api: &Api, name: &str, resources: &[&str], verbs: &[&str]) -> Answer {
    let spec = json!({"rules": [{"resources": resources, "verbs": verbs}]});
    api.put(&format!("namespaces/default/roles/{name}/spec"), &spec)
}

#[track_caller]
fn ends_with(mut stream: Stream, status: u16) {
    let last = stream.change();
    assert_eq!(
        (last.event.as_str(), &last.data["status"]),
        ("error", &json!(status))
    );
    assert_eq!(stream.next(), None);
}

#[test]
fn each_built_in_role_does_its_share_in_its_namespace_and_discovery_says_so() {
    let Server { api, .. } = &serve(&[]);
    let all = json!(["get", "list", "watch", "create", "update", "delete"]);
    let reads = json!(["get", "list", "watch"]);
    for (role, write, tokens, verbs) in [
        ("viewer", 403, 403, &reads),
        ("developer", 201, 403, &all),
        ("admin", 201, 200, &all),
    ] {
        let tenant = api.tenant("default", role);
        tenant.get(WIDGETS).expect(200);
        tenant.get("namespaces/default").expect(200);
        tenant.put(&at(role), &json!({})).expect(write);
        tenant.get(TOKENS).expect(tokens);
        tenant
            .get("widgets.example.com")
            .refused(403, &["all namespaces", role]);
        tenant.put("namespaces/mine", &json!({})).refused(403, &[]);
        tenant
            .delete("definitions/widgets.example.com")
            .refused(403, &[]);
        let discovery = tenant.get("/api/v1").expect(200);
        let mut kinds = discovery["kinds"].as_array().unwrap().iter();
        assert_eq!(
            &kinds.find(|kind| kind["kind"] == "Widget").unwrap()["verbs"],
            verbs
        );
    }
}

#[test]
fn a_refusal_does_not_tell_another_tenant_whether_an_object_exists() {
    let Server { api, .. } = &serve(&[]);
    api.create_namespace("other");
    resize(api, "present", 1);
    let stranger = api.tenant("other", "admin");
    let refusals = |name| {
        let (path, body) = (&at(name), &json!({}));
        [
            stranger.get(path),
            stranger.put(path, body),
            stranger.patch(path, body),
            stranger.delete(path),
        ]
        .map(|answer| answer.refused(403, &[]))
    };
    assert_eq!(refusals("present"), refusals("absent"));
}

#[test]
fn a_binding_gives_a_role_at_once_and_its_removal_ends_open_watches() {
    let Server { api, .. } = &serve(&[]);
    api.create_namespace("other");
    let guest = api.tenant("other", "viewer");
    let user = guest.get("/api/v1").expect(200)["user"]["name"].clone();
    role(api, "maker", &["widgets.example.com"], &["create", "watch"]).expect(201);
    guest.put(&at("a"), &json!({})).refused(403, &[]);
    let binding = bind(api, BINDINGS, "maker", "User", user.as_str().unwrap());
    resize(&guest, "a", 1);
    guest
        .patch(&at("a"), &json!({}))
        .refused(403, &["update", "maker"]);
    guest
        .get("namespaces/default/secrets?watch=true")
        .refused(403, &[]);
    let stream = guest.watch(&format!("{WIDGETS}?watch=true&since={}", api.head()));
    api.delete(binding.headers["location"].to_str().unwrap())
        .expect(200);
    resize(api, "later", 1);
    ends_with(stream, 403);
}

#[test]
fn nobody_grants_more_than_they_hold() {
    let Server { api, .. } = &serve(&[]);
    role(api, "clerk", &["roles", "rolebindings", "tokens"], &["*"]).expect(201);
    let clerk = api.tenant("default", "clerk");
    let more = ["cannot grant more"];
    mint(&clerk, "up", json!({"role": "viewer"})).refused(403, &more);
    bind(&clerk, BINDINGS, "admin", "Group", "friends").refused(403, &more);
    role(&clerk, "clerk", &["*"], &["*"]).refused(403, &more);
    role(&clerk, "early", &["futures.example.com"], &["get"]).refused(403, &more);
    bind(&clerk, BINDINGS, "unwritten", "Group", "friends").refused(422, &["no role"]);
    bind(api, BINDINGS, "admin", "User", "token:default/chief").expect(201);
    mint(&clerk, "chief", json!({"role": "clerk"})).refused(403, &more);
    mint(&clerk, "peer", json!({"role": "clerk"})).expect(201);
    clerk
        .patch(
            &format!("{TOKENS}/peer"),
            &json!({"spec": {"role": "admin"}}),
        )
        .refused(422, &["cannot be changed"]);

    let admin = api.tenant("default", "admin");
    role(&admin, "viewer", &["*"], &["*"]).refused(422, &["built-in"]);
    admin
        .put("globaltokens/up/spec", &json!({"role": "viewer"}))
        .refused(403, &[]);
    bind(&admin, "globalrolebindings", "viewer", "Group", "friends").refused(403, &[]);
}

#[test]
fn revoking_a_token_refuses_it_and_ends_its_open_watches() {
    let mut server = serve(&[]);
    let api = &server.api;
    let viewer = holder(api, mint(api, "ci", json!({"role": "viewer"})));
    assert!(
        !api.get(&format!("{TOKENS}/ci"))
            .text
            .contains(&viewer.token)
    );
    let stream = viewer.watch(&format!("{WIDGETS}?watch=true"));
    api.delete(&format!("{TOKENS}/ci")).expect(200);
    resize(api, "later", 1);
    ends_with(stream, 401);
    server.crash_and_restart();
    let refusal = server.api.with_token(&viewer.token).get(WIDGETS);
    refusal.refused(401, &["revoked"]);
    assert!(refusal.headers.contains_key("www-authenticate"));
}

#[test]
fn expiry_ends_a_token_its_watches_and_the_tokens_that_it_made() {
    let Server { api, .. } = &serve(&[]);
    let from_now = |seconds| Timestamp::now() + SignedDuration::from_secs(seconds);
    let brief = holder(
        api,
        mint(
            api,
            "brief",
            json!({"role": "admin", "expiresAt": from_now(5)}),
        ),
    );
    let stream = brief.watch(&format!("{WIDGETS}?watch=true"));
    mint(
        &brief,
        "long",
        json!({"role": "viewer", "expiresAt": from_now(600)}),
    )
    .refused(403, &["outlives"]);
    let heir = holder(api, mint(&brief, "heir", json!({"role": "viewer"})));
    ends_with(stream, 401);
    for expired in [brief, heir] {
        expired.get(WIDGETS).refused(401, &["expired"]);
    }
}

#[test]
fn tenants_can_read_an_internal_kind_but_no_role_lets_them_write_it() {
    let Server { api, .. } = &serve(&[]);
    api.patch(
        "definitions/widgets.example.com",
        &json!({"spec": {"internal": true}}),
    )
    .expect(200);
    resize(api, "a", 1);
    role(api, "all", &["*", "widgets.example.com"], &["*"]).expect(201);
    for role in ["admin", "all"] {
        let tenant = api.tenant("default", role);
        tenant.get(&at("a")).expect(200);
        tenant.put(&at("b"), &json!({})).refused(403, &["internal"]);
        tenant
            .patch(&at("a"), &json!({}))
            .refused(403, &["internal"]);
        tenant.delete(&at("a")).refused(403, &["internal"]);
        tenant
            .post("namespaces/default/instances", &json!({}))
            .refused(403, &["internal"]);
    }
}

#[test]
fn not_even_an_administrator_writes_status() {
    let Server { api, .. } = &serve(&[]);
    let claim = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    let created = api.put(&at("a"), &claim).expect(201);
    assert!(created["status"].is_null());
    assert_eq!(api.patch(&at("a"), &claim).expect(200), created);
    api.put(&at("a/status"), &claim)
        .refused(403, &["only the loop"]);
    api.patch(&at("a/status"), &claim)
        .refused(403, &["only the loop"]);
}

#[test]
fn a_token_over_its_rate_limit_is_told_when_to_retry_and_slows_no_other() {
    let Server { api, .. } = &serve(&["--rate-limit", "1"]);
    let [busy, calm] = [(); 2].map(|()| api.tenant("default", "viewer"));
    let limited = (0..200)
        .map(|_| busy.get(WIDGETS))
        .find(|answer| answer.status != 200);
    let limited = limited.expect("a refusal");
    limited.refused(429, &["rate limit"]);
    calm.get(WIDGETS).expect(200);
    assert!((0..20).all(|_| api.get(WIDGETS).status == 200));
    let seconds = limited.headers["retry-after"]
        .to_str()
        .unwrap()
        .parse()
        .unwrap();
    std::thread::sleep(std::time::Duration::from_secs(seconds));
    busy.get(WIDGETS).expect(200);
}
