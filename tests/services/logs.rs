//! Logs, and a deploy's progress.

use std::io::{BufRead, BufReader};

use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::rig::*;
use crate::harness::*;

fn lines(api: &Api, path: &str) -> impl Iterator<Item = Value> + use<> {
    let response = api.request(Method::GET, path).send().unwrap();
    assert_eq!(response.status(), 200);
    let deadline = std::time::Instant::now() + PATIENCE;
    let lines = BufReader::new(response).lines().map(Result::unwrap);
    lines
        .inspect(move |_| assert!(std::time::Instant::now() < deadline, "the stream goes on"))
        .filter(|line| !line.is_empty())
        .map(|line| serde_json::from_str(&line).unwrap())
}

#[test]
fn logs_are_selected_by_source_and_progress_replays_from_its_start() {
    let (server, site) = running_shop();
    let api = &server.api;
    change(api, json!({"build": {"command": "seq 3"}}));
    let sources = |query: &str| {
        let lines = lines(api, &format!("{DEPLOYS}/shop-2/logs?{query}"));
        lines
            .map(|line| line["source"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(sources("source=app,platform"), ["platform", "app"]);
    assert_eq!(sources("tail=2"), ["build", "app"]);
    assert!(!sources("source=build").contains(&"app".into()));
    let last = lines(api, &format!("{SHOP}/logs?tail=1")).next().unwrap();
    assert_eq!(
        (&last["deploy"], &last["instance"]),
        (&json!("shop-2"), &json!("shop-2-0"))
    );
    api.get(&format!("{SHOP}/logs?source=other"))
        .refused(400, &["source"]);

    let progress = || lines(api, &format!("{DEPLOYS}/shop-2/progress")).collect::<Vec<_>>();
    let steps = progress();
    let texts: Vec<_> = steps
        .iter()
        .filter_map(|step| step["log"]["text"].as_str())
        .collect();
    assert!(texts.ends_with(&["1", "2", "3"]), "{texts:?}");
    let done = &steps.last().unwrap()["done"];
    assert_eq!(
        (&done["live"], &done["url"]),
        (&json!(true), &json!(site.url))
    );
    assert_eq!(progress(), steps);
}

#[test]
fn following_carries_on_into_new_deploys_until_access_lapses_or_the_server_stops() {
    let (mut server, _) = running_shop();
    let follow = format!("{SHOP}/logs?follow=true&source=app,platform");
    let token = json!({"metadata": {"name": "reader"}, "spec": {"role": "viewer"}});
    let token = server
        .api
        .post("namespaces/default/tokens", &token)
        .expect(201);
    let mut tenants = lines(
        &server.api.with_token(token["token"].as_str().unwrap()),
        &follow,
    );
    let admins = lines(&server.api, &follow);

    up(&server.home, &app(&server.home, "shop", "two"));
    server
        .home
        .run(&["up", &app(&server.home, "shop", "crash")])
        .fails_with(&["cannot find the database"]);
    for awaited in ["starting one", "starting two", "keeps exiting"] {
        assert!(
            tenants.any(|line| line["text"].as_str().unwrap().contains(awaited)),
            "{awaited}"
        );
    }
    server
        .api
        .delete("namespaces/default/tokens/reader")
        .expect(200);
    tenants.for_each(drop);

    assert!(server.stop(Signal::TERM).success());
    let starts = admins.filter(|line| line["text"].as_str().unwrap().ends_with("starting two"));
    assert_eq!(starts.count(), 1);
}
