//! Series and usage.

use super::*;

const USAGE: &str = "namespaces/default/usage";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(0.0)
}

fn sum(points: &Value, pointer: &str) -> f64 {
    let points = points.as_array().into_iter().flatten();
    points
        .filter_map(|it| it.pointer(pointer))
        .map(number)
        .sum()
}

#[test]
fn series_show_what_an_app_does_and_usage_outlives_a_reboot_and_the_service() {
    let mut rig = Rig::start(&["--sample-seconds", "1"]);
    let disk = json!({"size": "100Mi"});
    (rig.server
        .api
        .put("namespaces/default/disks/data/spec", &disk))
    .expect(201);
    let spec = json!({
        "build": {"command": "sleep 0.2"},
        "start": {"command": "head -c 3000000 /dev/urandom > /data/file; python3 app.py"},
        "disk": {"name": "data", "mountPath": "/data"},
    });
    let site = rig.run("shop", spec);
    let metrics = |rig: &Rig, query: &str| {
        let since = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(20);
        let path = format!("{SHOP}/metrics?since={since}&{query}");
        rig.server.api.get(&path).expect(200)
    };
    for path in ["/grow/60", "/burn/on", "/status/500", "/sleep/400"] {
        site.get(path);
    }
    until("a point shows the load", || {
        let points = metrics(&rig, "step=1")["points"].take();
        points.as_array().unwrap().iter().any(|point| {
            (0.02..1.5).contains(&number(&point["cpu"]))
                && (60e6..150e6).contains(&number(&point["memoryBytes"]))
                && (2.9e6..4e6).contains(&number(&point["diskBytes"]))
                && (0.95..1.05).contains(&number(&point["instances"]))
        }) && sum(&points, "/requests") == 4.0
    });
    site.text("/burn/off");
    let before = eventually("the last request is counted", || {
        let all = metrics(&rig, "step=600&byInstance=true");
        (sum(&all["points"], "/requests") == 5.0).then_some(all)
    });
    for points in [&before["points"], &before["instances"]["shop-1-0"]] {
        let sums = ["/statuses/200", "/statuses/500", "/bytes"].map(|it| sum(points, it));
        assert_eq!(sums, [4.0, 1.0, 10.0]);
        assert!(sum(points, "/latencyMs/p99") > 370.0, "{points}");
    }
    assert_eq!(
        sum(&metrics(&rig, "instance=none")["points"], "/requests"),
        0.0
    );
    let api = rig.server.api.clone();
    for (query, word) in [
        ("step=1", "at least 3"),
        ("since=2999-01-01T00:00:00Z", "before"),
    ] {
        (api.get(&format!("{SHOP}/metrics?{query}"))).refused(400, &[word]);
    }
    let printed = |args: &[&str]| rig.server.home.run(args).succeeds();
    assert_says(&printed(&["top"]), &["MEMORY", "\nshop ", "Mi"]);
    assert_says(&printed(&["top", "shop"]), &["\nshop-1-0 "]);
    assert_says(
        &printed(&["metrics", "shop", "--step", "5m"]),
        &["P99", "ms"],
    );

    rig.reboot();
    assert_eq!(sum(&metrics(&rig, "")["points"], "/requests"), 5.0);
    rig.delete("shop");
    let viewer = rig.server.api.tenant("default", "viewer");
    let usage = viewer.get(USAGE).expect(200);
    assert_eq!([&usage["requests"], &usage["bytes"]], [5, 10]);
    for (field, least) in [
        ("cpuSeconds", 0.02),
        ("memoryByteSeconds", 30e6),
        ("diskByteSeconds", 2e6),
        ("instanceSeconds", 1.0),
        ("buildSeconds", 0.1),
    ] {
        assert!(number(&usage[field]) > least, "{field}: {usage}");
    }
    let later = format!("{USAGE}?since={}", usage["until"].as_str().unwrap());
    assert_eq!(viewer.get(&later).expect(200)["requests"], 0);
    assert_says(
        &rig.server.home.run(&["usage"]).succeeds(),
        &["Requests    5"],
    );
    let team = json!({"metadata": {"name": "team"}});
    rig.server.api.post("namespaces", &team).expect(201);
    let theirs = rig.server.api.get("namespaces/team/usage").expect(200);
    assert_eq!(theirs["cpuSeconds"], 0.0);
}
