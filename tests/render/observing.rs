//! Logs, log streams and metrics.

use super::*;

#[test]
fn logs_are_filtered_and_labelled_and_metrics_follow_the_traffic() {
    let space = Workspace::start_with(&["--sample-seconds", "1"]);
    let start = format!("echo level=warn careful; {START}");
    let off = json!({"enabled": false, "percentage": 0});
    let scaling = json!({"enabled": true, "min": 1, "max": 1, "criteria": {"cpu": {"enabled": true, "percentage": 50}, "memory": off}});
    let details = json!({"plan": "starter", "autoscaling": scaling, "envSpecificDetails": {"startCommand": start}});
    let (api, made) = (
        &space.server.api,
        space.live("shop", json!({"serviceDetails": details})),
    );
    let site = space.site(&made);
    assert_eq!(["/", "/none"].map(|path| site.get(path).status), [200, 404]);
    let ask = |path: &str, query: &str| {
        api.get(&format!(
            "/v1/logs{path}?ownerId={}&resource={}&{query}",
            space.owner, made.id
        ))
    };
    let lines = |query: &str| each(&ask("", query).expect(200)["logs"], "/message");
    until("the requests are logged", || {
        ask("/values", "label=statusCode").expect(200) == json!(["200", "404"])
    });
    until("the app's line is logged", || {
        lines("type=app&level=warning") == ["level=warn careful"]
    });
    assert_eq!(lines("statusCode=4*&method=GET").len(), 1);
    let instance = text(&api.get(&format!("{}/instances", made.path)).expect(200)[0]["id"]);
    assert_eq!(
        lines(&format!("instance={instance}&text=*CAREFUL*")).len(),
        1
    );
    assert!(lines(&format!("instance={}-00000", made.id)).is_empty());
    for pattern in ["warn*ful", "/^level=w.rn (careful|other)$/"] {
        assert_eq!(
            lines(&format!("type=app&text={pattern}")),
            ["level=warn careful"]
        );
    }
    refused(ask("", "text=/(/"), 400, "text");
    assert_eq!(ask("", "limit=1").expect(200)["hasMore"], true);
    refused(ask("", "type=other"), 400, "type");
    refused(ask("/subscribe", ""), 400, "WebSocket");

    let ask = |metric: &str| {
        api.get(&format!(
            "/v1/metrics/{metric}&resource={}&resolutionSeconds=3600.0",
            made.id
        ))
    };
    let series = |metric: &str| ask(metric).expect(200);
    let last = |metric: &str| series(metric)[0]["values"].as_array()?.last()?["value"].as_f64();
    until("the requests are sampled", || {
        series("http-requests?aggregateBy=statusCode")
            .get(1)
            .is_some()
    });
    assert_eq!(
        each(
            &series("http-requests?aggregateBy=statusCode"),
            "/labels/2/value"
        ),
        ["200", "404"]
    );
    assert_eq!(
        each(&series("http-latency?quantile=0.5&quantile=0.99"), "/unit"),
        ["ms"; 2]
    );
    until("the instance is sampled", || {
        each(&series("cpu?"), "/labels/2/value") == [&*instance]
    });
    assert!(last("memory?aggregationMethod=MAX").is_some() && last("instance-count?") > Some(0.0));
    let levels = ["cpu-limit?", "cpu-target?", "memory-limit?"].map(last);
    assert_eq!(levels, [0.5, 0.25, 536_870_912.0].map(Some));
    for unset in ["memory-target?", "disk-usage?", "disk-capacity?"] {
        assert_eq!(series(unset), json!([]));
    }
    assert_eq!(series("bandwidth?")[0]["unit"], "mb");
    assert_eq!(
        each(
            &series("bandwidth-sources?")["data"],
            "/labels/trafficSource"
        ),
        ["total", "http"]
    );
    refused(ask("http-requests?path=/"), 400, "path");

    let criteria = json!({"cpu": off, "memory": {"enabled": true, "percentage": 50}});
    let more = json!({"enabled": true, "min": 2, "max": 2, "criteria": criteria});
    api.put(&format!("{}/autoscaling", made.path), &more)
        .expect(200);
    assert_eq!(
        await_event(api, &made.path, "autoscaling_started")["toInstances"],
        2
    );
    assert_eq!(last("memory-target?"), Some(268_435_456.0));
}

#[test]
fn a_services_own_log_stream_takes_the_place_of_its_workspaces() {
    let (space, peer) = (
        Workspace::start_with(&["--allow-private", "127.0.0.0/8"]),
        Peer::start(),
    );
    let (api, owner) = (
        &space.server.api,
        format!("/v1/logs/streams/owner/{}", space.owner),
    );
    api.get(&owner).expect(404);
    let all = json!({"endpoint": peer.reply("/all", 200), "token": "key", "preview": "send"});
    api.put(&owner, &all).expect(200);
    api.put(&owner, &json!({"preview": "drop"})).expect(200);
    assert_eq!(
        api.get(&owner).expect(200),
        json!({"ownerId": space.owner, "endpoint": all["endpoint"], "preview": "drop"})
    );
    let made = space.live("shop", json!({}));
    let (own, site) = (
        format!("/v1/logs/streams/resource/{}", made.id),
        space.site(&made),
    );
    let has = |path: &str, word: &str| peer.received(path).iter().any(|it| it.body.contains(word));
    let reaches = |path: &str, word: &str| {
        site.get(&format!("/{word}"));
        until("the line is sent", || has(path, word));
    };
    reaches("/all", "first");
    assert_eq!(
        peer.received("/all")[0].headers["authorization"],
        "Bearer key"
    );

    api.put(
        &own,
        &json!({"setting": "send", "endpoint": peer.reply("/own", 200), "token": "own"}),
    )
    .expect(200);
    reaches("/own", "second");
    assert!(!has("/all", "second"));
    assert_eq!(
        each(
            &api.get("/v1/logs/streams/resource?setting=send")
                .expect(200),
            "/resourceId"
        ),
        [made.id.as_str()]
    );
    api.put(&own, &json!({"setting": "drop"})).expect(200);
    assert_eq!(
        api.get(&own).expect(200),
        json!({"resourceId": made.id, "setting": "drop"})
    );
    api.delete(&own).expect(204);
    reaches("/all", "third");
    assert!(!has("/own", "third"));
    api.delete(&owner).expect(204);
    api.get(&own).expect(404);
}
