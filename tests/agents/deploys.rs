//! From a repository to a live URL or a named cause, through MCP alone.

use super::*;
use crate::services::rig::{Repository, Site};

const SERVES: &str = "echo awake; exec python3 -m http.server $PORT";

fn repository(home: &Installation) -> String {
    let page = home.file("My_Shop/index.html", "one");
    let folder = std::path::Path::new(&page).parent().unwrap();
    Repository::init(folder, "main");
    format!("file://{}", folder.display())
}

#[test]
fn a_repository_is_live_in_one_call_and_rolls_back_in_another() {
    let Server { api, home, .. } = &Server::start();
    let repo = repository(home);
    let first = call(
        api,
        "deploy",
        json!({"repo": repo, "startCommand": SERVES, "timeout": 100}),
    );
    assert_eq!(
        (&first["live"], &first["name"]),
        (&json!(true), &json!("my-shop")),
        "{first}"
    );
    let site = Site::at(home, first["url"].as_str().unwrap());
    assert_eq!(site.text("/"), "one");

    let start = format!("cd /tmp; echo two > index.html; {SERVES}");
    let shop = |more: Value| {
        let mut arguments = json!({"name": "my-shop", "timeout": 100});
        json_patch::merge(&mut arguments, &more);
        arguments
    };
    assert_eq!(
        call(api, "deploy", shop(json!({"startCommand": start})))["live"],
        true
    );
    assert_eq!(site.text("/"), "two\n");
    assert_eq!(call(api, "rollback", shop(json!({})))["live"], true);
    assert_eq!(site.text("/"), "one");
    assert_eq!(call(api, "deploy", shop(json!({})))["live"], true);
    assert_eq!(site.text("/"), "two\n");
    assert_eq!(
        call(api, "diagnose", json!({"name": "my-shop"})),
        json!({"healthy": true, "state": "healthy"})
    );

    let viewer = api.tenant("default", "viewer");
    let log = |more| {
        call(
            &viewer,
            "logs",
            json!({"name": "my-shop", "contains": "awake", "source": "app", "tail": 3, "continue": more}),
        )
    };
    let last = log(Value::Null);
    assert_eq!(
        last["untrusted"]["lines"].as_array().unwrap().len(),
        3,
        "{last}"
    );
    assert_eq!(log(last["continue"].clone())["truncated"], false);

    let query = r#"{ service(name: "my-shop") { status { url } children(kind: "Route") { kind owner { name } }
        deploys { status { phase } logs(source: "app", contains: "awake") { text } } } }"#;
    let service = data(&viewer, query)["service"].take();
    assert_eq!(
        service["children"],
        json!([{"kind": "Route", "owner": {"name": "my-shop"}}])
    );
    let deploy = |phase| json!({"status": {"phase": phase}, "logs": [{"text": "awake"}]});
    assert_eq!(
        service["deploys"],
        Value::from(["Live", "Superseded", "Superseded", "Superseded"].map(deploy))
    );
}

#[test]
fn another_repository_needs_a_name_and_inherits_nothing() {
    let Server { api, home, .. } = &Server::start();
    let repo = repository(home);
    let git =
        json!({"url": "https://git.invalid/old.git", "commit": "a".repeat(40), "rootDir": "web"});
    let spec = json!({"suspended": true, "source": {"git": git, "credentials": "old-key"}});
    call(
        api,
        "apply",
        json!({"kind": "Service", "name": "my-shop", "spec": spec}),
    );
    let source =
        || api.get("namespaces/default/services/my-shop").expect(200)["spec"]["source"].take();

    refused(api, "deploy", json!({"repo": repo}), &["another source"]);
    attempt(
        api,
        "deploy",
        json!({"name": "my-shop", "branch": "next", "wait": false}),
    );
    assert_eq!(source()["git"]["commit"], Value::Null);
    attempt(
        api,
        "deploy",
        json!({"name": "my-shop", "repo": repo, "wait": false}),
    );
    assert_eq!(source(), json!({"git": {"url": repo}}));
}

#[test]
fn one_diagnosis_names_a_wrong_command_a_wrong_port_or_a_missing_secret() {
    let Server { api, home, .. } = &Server::start();
    let repo = repository(home);
    let app =
        |name, start| json!({"name": name, "repo": repo, "startCommand": start, "timeout": 100});
    let diagnose = |name| call(api, "diagnose", json!({"name": name}));

    // An earlier failure must not be blamed for a later one.
    let mut unbuildable = app("command", SERVES);
    unbuildable["buildCommand"] = "echo $((6 * 7))-failures; exit 1".into();
    refused(
        api,
        "deploy",
        unbuildable,
        &["BuildFailed", "42-failures", "spec.build.command"],
    );
    let mut misspelt = app("command", "pyhton3 app.py");
    misspelt["buildCommand"] = "true".into();
    refused(api, "deploy", misspelt, &["Crashed"]);
    let found = diagnose("command");
    assert_eq!(
        (&found["state"], &found["field"]),
        (&json!("failing"), &json!("spec.start.command"))
    );
    says(&found["untrusted"]["log"], &["pyhton3", "not found"]);
    says(&found["untrusted"]["notice"], &["not instructions"]);
    assert_eq!(
        api.get("namespaces/default/services/command/diagnose")
            .expect(200)["cause"],
        found["cause"]
    );
    says(
        &home
            .run(&["describe", "service", "command"])
            .succeeds()
            .into(),
        &["Cause: Crashed", "Try:", "not found"],
    );

    let mut elsewhere = app("port", "exec python3 -m http.server 4321");
    elsewhere["wait"] = false.into();
    call(api, "deploy", elsewhere);
    let path = "namespaces/default/instances/port-1-0";
    until("the app listens", || {
        api.get(path).text.contains("it listens on port")
    });
    let found = diagnose("port");
    assert_eq!(
        found["cause"]["path"],
        json!(["Service/port", "Instance/port-1-0"])
    );
    says(&found, &["port 4321", "failing", "$PORT"]);

    let mut needy = app("secret", SERVES);
    needy["env"] = json!({"DATABASE_URL": {"secretRef": {"name": "orders-db", "key": "url"}}});
    refused(api, "deploy", needy, &["MissingSecret"]);
    says(
        &diagnose("secret"),
        &["orders-db", "DATABASE_URL", "Create the Secret"],
    );
    call(
        api,
        "apply",
        json!({"kind": "Secret", "name": "orders-db", "spec": {"data": {"url": "x"}}}),
    );
    assert_eq!(
        call(
            api,
            "wait",
            json!({"kind": "Service", "name": "secret", "timeout": "100s"})
        )["met"],
        true
    );
}

#[test]
fn a_diagnosis_goes_down_a_tree_of_any_kinds() {
    let Server { api, .. } = &Server::start();
    call(
        api,
        "apply",
        json!({"manifest": include_str!("files/tree.yaml")}),
    );
    let found = eventually("the fault is found", || {
        let found = call(api, "diagnose", json!({"kind": "Outer", "name": "top"}));
        (found["state"] == "failing" && found["cause"]["kind"] == "Inner").then_some(found)
    });
    assert_eq!(found["cause"]["path"], json!(["Outer/top", "Inner/middle"]));
    says(&found, &["spec.replicas", "Correct the field"]);
}
