//! What someone who moves over from Render counts on: adoption, preview environments, and finding each instance.

use super::blueprints::variable;
use super::*;
use crate::services::previews::{from_github, make_hooks_of};

const SERVICES: &str = "namespaces/default/services";
const ENV: &str = "env > index.html; exec python3 -m http.server $PORT";

fn site(home: &Installation, name: &str) -> Site {
    let url = format!("https://{name}.default.localhost:{}", home.https_port);
    Site::at(home, &url)
}

#[test]
fn a_blueprint_takes_over_a_namesake_and_keeps_its_id_and_values() {
    let space = Workspace::start();
    let Server { api, home, .. } = &space.server;
    let values = ["TOKEN", "SALT", "GREETING"].map(|key| json!({"key": key, "value": "old"}));
    let details = json!({"plan": "standard", "envSpecificDetails": {"startCommand": ENV}});
    let made = space.live(
        "shop",
        json!({"envVars": values, "serviceDetails": details}),
    );
    let read = eventually("its branch is known", || {
        Some(api.get(&made.path).expect(200)).filter(|read| read["branch"] == "main")
    });
    let generation = api.get(SHOP).expect(200)["metadata"]["generation"].take();
    let resent = api.put(&format!("{}/spec", made.path), &read).expect(200);
    assert_eq!(resent["generation"], generation);

    let values = json!([
        {"key": "TOKEN", "sync": false},
        {"key": "SALT", "generateValue": true},
        {"key": "GREETING", "value": "new"},
    ]);
    let shop = json!({"type": "web", "name": "shop", "runtime": "python", "startCommand": ENV, "initialDeployHook": "true", "envVars": values});
    let content = json!({"services": [shop]}).to_string();

    let rule = json!({"resources": ["blueprints"], "verbs": ["get", "create", "update"]});
    api.put(
        "namespaces/default/roles/planner/spec",
        &json!({"rules": [rule]}),
    )
    .expect(201);
    let blueprint = |annotations: Value| json!({"metadata": {"annotations": annotations}, "spec": {"content": content}});
    let (planner, other) = (
        api.tenant("default", "planner"),
        "namespaces/default/blueprints/other",
    );
    planner
        .put(
            other,
            &blueprint(json!({"setpoint/adopts": "services/shop"})),
        )
        .refused(403, &["update"]);
    planner.put(other, &blueprint(json!({}))).expect(201);
    assert_says(
        &await_condition(api, other, "Synced", "False"),
        &["is not this object's child"],
    );

    let (file, repo) = (
        home.file("work/render.yaml", &content),
        space.repo.0.to_str().unwrap(),
    );
    let ran = home.run(&["apply", "-f", &file, "--repo", repo, "--wait"]);
    assert_says(&ran.stderr, &["takes over the Service shop"]);
    assert!(
        !ran.stderr.contains("wait for the Secret"),
        "{}",
        ran.stderr
    );
    ran.succeeds();
    let page = space.site(&made);
    until("the file's value serves", || {
        variable(&page, "GREETING").as_deref() == Some("new")
    });
    for (name, value) in [
        ("TOKEN", "old"),
        ("SALT", "old"),
        ("RENDER_SERVICE_ID", &made.id),
        ("RENDER_CPU_COUNT", "1"),
    ] {
        assert_eq!(variable(&page, name).as_deref(), Some(value), "{name}");
    }
    let deploys = api.get(&format!("{}/deploys", made.path)).expect(200);
    assert_eq!(
        each(&deploys, "/deploy/trigger"),
        ["blueprint_sync", "manual"]
    );
    assert!(names(&api.get("jobs").expect(200)).is_empty());
    home.run(&["apply", "-f", &file, "--name", "rival"])
        .fails_with(&["cannot be applied", "shop"]);
}

#[test]
fn a_pull_request_gets_copies_that_refer_to_each_other_and_to_no_real_database() {
    let space = Workspace::start();
    let Server { api, home, .. } = &space.server;
    let file = home.file("work/render.yaml", include_str!("files/environment.yaml"));
    home.run(&["secret", "db", "url=postgres://real/shop"])
        .succeeds();
    home.run(&[
        "apply",
        "-f",
        &file,
        "--repo",
        space.repo.0.to_str().unwrap(),
        "--wait",
    ])
    .succeeds();
    let hook_of = |name: &str| {
        let service = api.get(&format!("/v1/services?name={name}")).expect(200);
        let path = format!("/v1/services/{}", text(&service[0]["service"]["id"]));
        let events = eventually("its hook has run", || {
            let types = "initial_deploy_hook_started,initial_deploy_hook_ended";
            let events = api.get(&format!("{path}/events?type={types}")).expect(200);
            events.get(1).is_some().then_some(events)
        });
        (path, events[0]["event"]["details"].clone())
    };
    let (path, ended) = hook_of("api");
    assert_eq!(ended["status"], "succeeded");
    assert_eq!(
        space.await_deploy(&text(&ended["deployId"]), "live")["trigger"],
        "blueprint_sync"
    );
    let again = api.post(&format!("{path}/deploys"), &json!({})).expect(201);
    space.await_deploy(&text(&again["id"]), "live");
    assert_eq!(names(&api.get("jobs").expect(200)), ["api-first"]);

    space.repo.git(&["checkout", "-b", "topic"]).succeeds();
    let commit = space.repo.commit();
    space.repo.git(&["checkout", "main"]).succeeds();
    let side = |name| json!({"ref": name, "sha": commit, "repo": {"id": 1}});
    let pull = json!({"number": 7, "state": "open", "updated_at": "2027-01-01T00:00:00Z", "head": side("topic"), "base": side("main")});
    let delivery = json!({"pull_request": pull, "repository": {"default_branch": "main"}});
    from_github(
        api,
        &make_hooks_of(home, "front"),
        "pull_request",
        &delivery,
    )
    .expect(200);
    until("the copy asks for a database", || {
        (api.get(&format!("{SERVICES}/api-pr-7")).text).contains("setpoint secret db.preview url=")
    });
    home.run(&["secret", "db.preview", "url=postgres://spare/shop"])
        .succeeds();
    for name in ["api", "front"] {
        let preview = format!("namespaces/default/previews/{name}-pr-7");
        await_condition(api, &preview, "Ready", "True");
    }
    let (front, back) = (site(home, "front-pr-7"), site(home, "api-pr-7"));
    for (site, name, value) in [
        (&front, "API", "api-pr-7"),
        (&front, "API_URL", &back.url),
        (&front, "RENDER_GIT_BRANCH", "topic"),
        (&back, "DB", "spare:5432"),
        (&back, "RENDER_CPU_COUNT", "1"),
    ] {
        assert_eq!(variable(site, name).as_deref(), Some(value), "{name}");
    }
    assert_eq!(hook_of("api-pr-7").1["status"], "failed");
}

#[test]
fn the_discovery_name_leads_to_each_instance() {
    let space = Workspace::start();
    let (api, start) = (
        &space.server.api,
        "echo $RENDER_INSTANCE_ID > index.html; exec python3 -m http.server $PORT",
    );
    let details = json!({"numInstances": 2, "envSpecificDetails": {"startCommand": start}});
    let made = space.live("shop", json!({"serviceDetails": details}));
    let script = include_str!("files/discover.py");
    let found = (space.server.home).run(&["exec", "shop", "--", "python3", "-c", script]);
    let mut ids = each(
        &api.get(&format!("{}/instances", made.path)).expect(200),
        "/id",
    );
    ids.sort();
    assert_eq!(Vec::from_iter(found.succeeds().lines()), ids);
}
