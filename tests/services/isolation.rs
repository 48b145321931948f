//! What an app and a tenant are given, and what they are not.

use serde_json::json;

use super::processes::{apps, processes};
use super::rig::*;
use crate::harness::*;

#[test]
fn a_secret_reaches_the_app_and_its_absence_is_named() {
    let (server, site) = running_shop();
    let (api, secret) = (&server.api, "namespaces/default/secrets/db");
    let env = json!({"URL": {"secretRef": {"name": "db", "key": "url"}}});
    api.patch(SHOP, &json!({"spec": {"env": env}})).expect(200);
    let is_named = || {
        condition(&api.get(SHOP).expect(200), "Ready")["message"]
            .as_str()
            .unwrap()
            .contains("Secret \"db\"")
    };
    until("the missing Secret is named", is_named);
    api.put(
        &format!("{secret}/spec"),
        &json!({"data": {"url": "hunter2"}}),
    )
    .expect(201);
    await_condition(api, SHOP, "Ready", "True");
    assert_eq!(site.get("/env").expect(200)["URL"], "hunter2");
    assert!(!api.get(&format!("{SHOP}/tree")).text.contains("hunter2"));

    api.delete(secret).expect(200);
    until("the deleted Secret is named", is_named);
    assert_eq!(site.text("/"), "one");
}

#[test]
fn an_app_sees_no_data_folder_no_host_secret_and_no_other_service() {
    let home = Installation::new();
    home.file("other/private.txt", "private");
    let mut first = home.command(&["up", &app(&home, "other", "other")]);
    let other = Site::printed(
        &home,
        first
            .env("CLOUD_PASSWORD", "hunter2")
            .output()
            .unwrap()
            .into(),
    );
    other.text("/touch?path=/tmp/private.txt");
    let site = up(&home, &app(&home, "shop", "one"));
    for path in ["/app/private.txt", "/tmp/private.txt"] {
        let probe = format!("/exists?path={path}");
        assert_eq!(
            (other.text(&probe), site.text(&probe)),
            ("true".into(), "false".into())
        );
    }
    for path in [home.data_dir.as_path(), home.scratch.path()] {
        assert_eq!(
            site.text(&format!("/exists?path={}", path.display())),
            "false"
        );
    }
    let env = site.text("/env");
    assert!(
        env.contains("PORT") && !env.contains("hunter2") && !env.contains("SETPOINT_"),
        "{env}"
    );
}

#[test]
fn without_isolation_an_app_sees_the_host_and_still_ends_with_down() {
    let home = Installation::new();
    let site = Site::printed(
        &home,
        home.run(&["up", &app(&home, "shop", "one"), "--no-isolation"]),
    );
    assert_eq!(
        site.text(&format!("/exists?path={}", home.scratch.path().display())),
        "true"
    );
    let app = apps(&home).remove(0);
    home.run(&["down"]).succeeds();
    assert!(!app.is_running() && processes(&home).is_empty());
}

#[test]
fn a_tenant_cannot_name_a_local_repository_and_the_policy_that_says_so_stays_on() {
    let mut server = Server::start();
    let work = Repository::init(page(&server.home, "work", "private"), "main");
    let tenant = server.api.tenant("default", "admin").token;
    let is_refused = |server: &Server| {
        for url in [
            format!("file://{}", work.0.display()),
            work.0.display().to_string(),
        ] {
            let spec = json!({"source": {"git": {"url": url}}});
            let answer = server
                .api
                .with_token(&tenant)
                .put(&format!("{SHOP}/spec"), &spec);
            answer.refused(403, &["services.setpoint", "administrator"]);
        }
    };
    is_refused(&server);

    let policy = "policies/services.setpoint";
    server
        .api
        .patch(policy, &json!({"spec": {"mode": "audit"}}))
        .refused(403, &["built in"]);
    server.api.delete(policy).refused(403, &["built in"]);
    is_refused(&server);

    server.crash_and_restart();
    is_refused(&server);
}

#[test]
fn a_build_never_reads_the_repository_of_an_earlier_service_of_its_name() {
    let server = Server::start();
    let site = up(&server.home, &page(&server.home, "shop", "earlier"));
    assert_eq!(site.text("/"), "earlier");

    // As it is between a Service's deletion and the removal of its repository.
    let repository = server.home.data_dir.join("repos/default/shop.git");
    std::fs::write(repository.join("service-uid"), "an-earlier-uid").unwrap();
    let service = change(&server.api, json!({"env": {"AGAIN": "yes"}}));
    let message = condition(&service, "Ready")["message"].to_string();
    assert_says(&message, &["nothing has been pushed"]);
}
