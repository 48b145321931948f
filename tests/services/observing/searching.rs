//! Queries, pages, following and bounds.

use std::fs;
use std::path::Path;

use super::*;

#[test]
fn a_log_is_searched_and_paged_and_outlives_its_build_but_not_its_service() {
    let rig = Rig::start(&[]);
    let (api, home) = (&rig.server.api, &rig.server.home);
    let first = json!({"retain": 0, "build": {"command": "echo first build"}});
    let site = rig.run("shop", first);
    rig.say("shop", &site, "Early", 250);
    rig.run(
        "shop",
        json!({"retain": 0, "replicas": 2, "env": {"WHO": "two"}}),
    );
    until("the first build is collected", || {
        api.get("namespaces/default/builds/shop-1").status == 404
    });

    let built = rig.texts("shop", "deploy=shop-1&source=build");
    assert_eq!(built.last().unwrap(), "first build");
    assert_eq!(
        rig.texts("shop", "text=early+24&limit=2"),
        ["Early 24", "Early 240"]
    );
    assert_eq!(rig.texts("shop", "instance=shop-2-1"), ["hello from two"]);
    let early = rig.lines("shop", "text=early");
    let [since, until_] = [3, 5].map(|place| early[place]["time"].as_str().unwrap());
    let between = rig.texts("shop", &format!("since={since}&until={until_}"));
    assert_eq!(between, ["Early 3", "Early 4", "Early 5"]);
    for (direction, edge) in [("forward", "after"), ("backward", "before")] {
        let query = format!("text=early&limit=99&direction={direction}");
        let mut all = rig.lines("shop", &query);
        for count in [99, 52, 0] {
            let cursor = all.last().unwrap()["cursor"].as_str().unwrap();
            let page = rig.lines("shop", &format!("{query}&{edge}={cursor}"));
            assert_eq!(page.len(), count);
            all.extend(page);
        }
        if direction == "backward" {
            all.reverse();
        }
        assert_eq!(all, early);
    }

    site.get("/status/404?password=hunter2");
    _ = site.client.post(format!("{}/status/503", site.url)).send();
    let failed = eventually("both requests are logged", || {
        Some(rig.lines("shop", "status=404,5xx")).filter(|lines| lines.len() == 2)
    });
    let (line, request) = (&failed[0], &failed[0]["request"]);
    assert_eq!([&line["source"], &line["deploy"]], ["request", "shop-2"]);
    assert_eq!(
        [&request["method"], &request["path"]],
        ["GET", "/status/404"]
    );
    assert_eq!([&request["status"], &request["bytes"]], [404, 2]);
    assert!(line["instance"].as_str().unwrap().starts_with("shop-2-"));
    assert!(!line.to_string().contains("hunter2"));
    assert_eq!(rig.lines("shop", "method=post&host=shop.*"), failed[1..]);
    assert_eq!(rig.lines("shop", "path=/status/*"), failed);
    assert_eq!(rig.lines("shop", "host=other.example").len(), 0);
    let printed = |flags: &[&str]| home.run(&[&["logs", "shop"], flags].concat()).succeeds();
    assert!(
        printed(&["--status", "5xx"]).starts_with("POST shop.default.localhost /status/503 503")
    );
    assert_eq!(
        printed(&["--grep", "early 249", "--since", "1h"]),
        "Early 249\n"
    );
    for (query, word) in [
        ("status=teapot", "status"),
        ("after=yesterday", "cursor"),
        ("since=yesterday", "since"),
        ("limit=0", "limit"),
        ("follow=true&direction=backward", "following"),
        ("source=build&path=/", "only requests"),
    ] {
        api.get(&format!("{SHOP}/logs?{query}"))
            .refused(400, &[word]);
    }

    let uid = api.get(SHOP).expect(200)["metadata"]["uid"].clone();
    let folder = home
        .data_dir
        .join("machine/logs")
        .join(uid.as_str().unwrap());
    assert!(folder.exists());
    rig.delete("shop");
    rig.run("shop", json!({}));
    assert_eq!(
        rig.texts("shop", "source=app,request,build"),
        ["hello from the app"]
    );
    until("the old log is deleted", || !folder.exists());
}

#[test]
fn a_follower_has_no_gap_or_repeat_when_either_process_restarts() {
    let mut rig = Rig::start(&[]);
    let site = rig.run("shop", json!({}));
    let query = "follow=true&source=app&text=line";
    let mut lines = rig.stream("shop", query);
    rig.say("shop", &site, "line-a", 6000);
    machine(&rig.server.home).signal(Signal::KILL);
    until("the app has started again", || {
        let log = rig.server.api.get(&format!("{SHOP}/logs?text=hello"));
        log.text.matches("hello from").count() == 2 && answers(&site)
    });
    rig.say("shop", &site, "line-b", 100);
    let mut seen: Vec<_> = lines.by_ref().take(6050).collect();

    rig.server.stop(Signal::KILL);
    site.text("/say/line-c/100");
    rig.server.resume();
    let cursor = seen.last().unwrap()["cursor"].as_str().unwrap();
    seen.extend(
        rig.stream("shop", &format!("{query}&after={cursor}"))
            .take(150),
    );
    let all = [("line-a", 6000), ("line-b", 100), ("line-c", 100)];
    let all = all.map(|(word, count)| numbered(word, count)).concat();
    assert!(seen.iter().map(text).eq(all));
}

fn bytes_in(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|it| bytes_in(&it.path())).sum(),
        Err(_) => fs::metadata(path).map_or(0, |file| file.len()),
    }
}

#[test]
fn a_talkative_app_and_heavy_traffic_push_out_only_their_own_oldest_lines() {
    let rig = Rig::start(&["--log-mib", "1"]);
    let team = json!({"metadata": {"name": "team"}});
    rig.server.api.post("namespaces", &team).expect(201);
    rig.run("team/quiet", json!({}));
    let site = rig.run("loud", json!({"build": {"command": "echo built"}}));
    let word = "x".repeat(900);
    rig.say("loud", &site, &word, 4000);
    for number in 0..400 {
        site.text(&format!("/{word}/{number}"));
    }
    until("the last request is logged", || {
        rig.lines("loud", "path=*/399").len() == 1
    });
    assert_eq!(rig.lines("loud", "path=*/0").len(), 0);
    let kept = rig.texts("loud", "source=app");
    assert!(kept.len() > 800 && numbered(&word, 4000).ends_with(&kept));
    assert_eq!(rig.texts("loud", "source=build").last().unwrap(), "built");
    assert_eq!(
        rig.texts("team/quiet", "source=app"),
        ["hello from the app"]
    );
    assert!(bytes_in(&rig.server.home.data_dir.join("machine/logs")) < 1400 << 10);
}
