//! Who may call each operation, and the manual's table of them.

use super::*;

fn operations(api: &Api) -> Vec<(String, String)> {
    let routes = api.get("/api/v1").expect(200)["routes"].take();
    let routes = each(&routes, "").into_iter();
    let own = routes.filter(|route| route.contains(" /v1/") && !route.contains('*'));
    own.map(|route| {
        route
            .split_once(' ')
            .map(|(method, path)| (method.into(), path.into()))
            .unwrap()
    })
    .collect()
}

#[test]
fn a_stranger_finds_nothing_and_a_viewer_changes_nothing() {
    let space = Workspace::start();
    let api = &space.server.api;
    let made = space.create(&space.web(
        "shop",
        json!({"envVars": [{"key": "x", "value": "hidden"}]}),
    ));
    space.await_deploy(&made.deploy, "live");
    let group = json!({"name": "common", "ownerId": space.owner, "envVars": [{"key": "x", "value": "hidden"}]});
    let group = text(&api.post("/v1/env-groups", &group).expect(201)["id"]);
    api.create_namespace("other");
    let (stranger, viewer) = (
        api.tenant("other", "admin"),
        api.tenant("default", "viewer"),
    );
    let ids = [
        ("{ownerId}", &space.owner),
        ("{serviceId}", &made.id),
        ("{deployId}", &made.deploy),
        ("{envGroupId}", &group),
        ("{cronJobId}", &made.id),
        ("{resourceId}", &made.id),
    ];
    let before = api.head();
    for (method, route) in operations(api) {
        let path = route
            .split('/')
            .map(|part| match ids.iter().find(|(name, _)| *name == part) {
                Some((_, id)) => id,
                None if part.starts_with('{') => "x",
                None => part,
            });
        let path = Vec::from_iter(path).join("/");
        let send = |caller: &Api| {
            caller
                .request(method.parse().unwrap(), &path)
                .json(&json!({}))
                .send()
                .unwrap()
        };
        assert_eq!(send(&api.with_token("")).status(), 401, "{method} {path}");
        let answer = Answer::from(
            stranger
                .request(method.parse().unwrap(), &path)
                .json(&json!({})),
        );
        assert!(
            answer.status >= 400 || !route.contains('{') && !answer.text.contains(&space.owner),
            "{method} {path}"
        );
        let answer = send(&viewer);
        assert!(
            method == "GET" || route.ends_with("/validate") || answer.status().is_client_error(),
            "{method} {path}"
        );
        assert!(
            route.ends_with("/watch") || !answer.text().unwrap().contains("hidden"),
            "{method} {path}"
        );
    }
    assert_eq!(writes_since(api, before), [] as [Value; 0]);
    assert_eq!(
        each(&viewer.get("/v1/owners").expect(200), "/owner/name"),
        ["default"]
    );
    assert_eq!(
        viewer
            .get(&format!("/v1/owners/{}", space.owner))
            .expect(200)["type"],
        "team"
    );
    let members = api
        .get(&format!("/v1/owners/{}/members", space.owner))
        .expect(200);
    assert_eq!(each(&members, "/role"), ["WORKSPACE_VIEWER"]);
    refused(
        viewer.post("/v1/services", &space.web("new", json!({}))),
        403,
        "create",
    );
    let developer = api.tenant("default", "developer");
    refused(
        developer.post("/v1/services", &space.web("new", json!({}))),
        400,
        "administrator",
    );
}

/// `UPDATE_DOCS=1` rewrites the table.
#[test]
fn the_manual_lists_every_operation() {
    const HEAD: &str = "| Path below `/v1` | Methods |\n|---|---|\n";
    let mut rows = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (method, path) in operations(&Server::start().api) {
        rows.entry(path[3..].to_owned()).or_default().push(method);
    }
    let table: String = rows
        .iter()
        .map(|(path, methods)| format!("| `{path}` | {} |\n", methods.join(", ")))
        .collect();
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/render.md");
    let manual = std::fs::read_to_string(file).unwrap();
    let (prose, listed) = manual.split_once(HEAD).unwrap();
    match std::env::var_os("UPDATE_DOCS") {
        Some(_) => std::fs::write(file, format!("{prose}{HEAD}{table}")).unwrap(),
        None => assert_eq!(listed, table, "run this test with UPDATE_DOCS=1"),
    }
}
