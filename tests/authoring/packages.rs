//! A package installs, upgrades and goes as one.

use serde_json::json;

use super::*;

fn install(server: &Server, folder: &str, flags: &[&str]) -> Ran {
    let args = [&["plugin", "install", folder], flags].concat();
    server.home.run(&args)
}

fn members(server: &Server) -> Vec<String> {
    let of = |resource| {
        let path = format!("{resource}?labelSelector=setpoint/package%3Dshop");
        let list = server.api.get(&path).expect(200);
        Vec::from_iter(names(&list).into_iter().map(String::from))
    };
    ["plugins", "definitions", "policies"].map(of).concat()
}

fn with_first_version() -> Server {
    let server = Server::start();
    let objects = [labelling("teams", "old", "team"), widgets()];
    let first = package(&server.home, "1", &["old"], &objects);
    install(&server, &first, &[]).succeeds();
    server
}

#[test]
fn an_upgrade_removes_what_the_new_version_dropped() {
    let server = with_first_version();
    let unlabelled = widget("a", json!({}));
    server
        .api
        .post(WIDGETS, &unlabelled)
        .refused(403, &["teams"]);

    let objects = [widgets(), labelling("tiers", "new", "tier")];
    let second = package(&server.home, "2", &["new"], &objects);
    assert_says(&install(&server, &second, &["--plan"]).succeeds(), "teams");
    assert_eq!(members(&server), ["old", "widgets.example.com", "teams"]);

    let report = install(&server, &second, &[]).succeeds();
    assert_says(&report, "policy/teams deleted");
    assert_eq!(members(&server), ["new", "widgets.example.com", "tiers"]);
    server
        .api
        .post(WIDGETS, &unlabelled)
        .refused(403, &["tiers"]);

    let list = server.home.run(&["plugin", "list"]).succeeds();
    let row: Vec<_> = list.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(row, ["shop", "2", "3", "<none>"]);
    let again = install(&server, &second, &[]).succeeds();
    assert_eq!(again.matches(" unchanged").count(), 3, "{again}");
}

#[test]
fn an_upgrade_whose_last_object_is_refused_changes_nothing() {
    let server = with_first_version();
    let mut faulty = labelling("tiers", "new", "tier");
    faulty["spec"]["settings"]["labels"] = 7.into();
    let second = package(&server.home, "2", &["new"], &[widgets(), faulty]);
    install(&server, &second, &[]).fails_with(&["labels"]);
    assert_eq!(members(&server), ["old", "widgets.example.com", "teams"]);
    let kept = server
        .api
        .get("definitions/widgets.example.com")
        .expect(200);
    assert_eq!(
        kept["metadata"]["annotations"]["setpoint/package-version"],
        "1"
    );
}

#[test]
fn a_package_goes_whole_and_only_once_its_kinds_are_unused() {
    let server = with_first_version();
    let mut labelled = widget("a", json!({}));
    labelled["metadata"]["labels"] = json!({"team": "web"});
    server.api.post(WIDGETS, &labelled).expect(201);
    let uninstall = |name| server.home.run(&["plugin", "uninstall", name]);
    uninstall("old").fails_with(&["part of the package shop"]);
    uninstall("shop").fails_with(&["strand"]);
    assert_eq!(members(&server).len(), 3);

    server.api.delete(&format!("{WIDGETS}/a")).expect(200);
    uninstall("shop").succeeds();
    assert_eq!(members(&server).len(), 0);
    uninstall("shop").fails_with(&["no package or plugin"]);
}

#[test]
fn a_package_grants_no_access_and_takes_over_only_when_told_to() {
    let server = Server::start();
    let binding = json!({"apiVersion": "setpoint/v1", "kind": "GlobalRoleBinding", "metadata": {"name": "me"}});
    let greedy = package(&server.home, "1", &[], &[binding]);
    install(&server, &greedy, &[]).fails_with(&["GlobalRoleBinding", "only Definitions"]);

    server.api.post("definitions", &widgets()).expect(201);
    let namesake = package(&server.home, "2", &[], &[widgets()]);
    install(&server, &namesake, &[]).fails_with(&["belongs to no package", "--adopt"]);
    install(&server, &namesake, &["--adopt"]).succeeds();
    install(&server, &namesake, &["--name", "other"]).fails_with(&["the package shop"]);
}
