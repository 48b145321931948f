//! Paging and selectors.

use std::collections::BTreeSet;

use super::*;
use crate::harness::*;

#[test]
fn all_pages_are_of_one_snapshot_whatever_is_written_meanwhile_even_across_a_restart() {
    let mut server = serve(&[]);
    for n in 0..30 {
        resize(&server.api, &format!("w{n:02}"), 0);
    }
    let whole = server.api.get(WIDGETS).expect(200);
    let mut page = server.api.get(&format!("{WIDGETS}?limit=7")).expect(200);
    let mut items = Vec::new();
    for round in 1.. {
        assert_eq!(revision(&page), revision(&whole));
        items.extend(page["items"].as_array().unwrap().clone());
        let Some(token) = page["metadata"]["continue"].as_str() else {
            break;
        };
        if round == 3 {
            server.crash_and_restart();
        }
        let api = &server.api;
        api.delete(&at(&format!("w{}", 30 - round))).expect(200);
        resize(api, &format!("w2{round}-new"), 0);
        let next = format!("{WIDGETS}?limit=7&continue={token}");
        page = std::thread::scope(|scope| {
            for n in 14..22 {
                scope.spawn(move || resize(api, &format!("w{n}"), round));
            }
            api.get(&next).expect(200)
        });
    }
    assert_eq!(json!(items), whole["items"]);
}

#[test]
fn a_continue_token_works_only_for_its_list_and_only_while_its_revision_is_kept() {
    let Server { api, .. } = &serve(&["--retain-revisions", "3"]);
    resize(api, "a", 0);
    resize(api, "b", 0);
    let page = api.get(&format!("{WIDGETS}?limit=1")).expect(200);
    let token = page["metadata"]["continue"].as_str().unwrap();
    api.get(&format!("namespaces/default/secrets?continue={token}"))
        .refused(400, &["continue"]);
    api.get(&format!("{WIDGETS}?continue=nonsense"))
        .refused(400, &["continue"]);
    for size in 1..10 {
        resize(api, "b", size);
    }
    api.get(&format!("{WIDGETS}?continue={token}"))
        .refused(410, &["list again"]);
}

#[test]
fn selectors_choose_by_label_and_by_field_and_page_like_any_list() {
    let Server { api, .. } = &serve(&[]);
    for (name, labels) in [
        ("a", json!({"tier": "web", "live": "yes"})),
        ("b", json!({"tier": "db"})),
        ("c", json!({})),
        ("d", json!({"tier": "web"})),
    ] {
        store(api, name, json!({"labels": labels}), json!({}));
    }
    let list = |query: &str| api.get(&format!("{WIDGETS}?{query}"));
    for (query, expected) in [
        ("labelSelector=tier=web", "ad"),
        ("labelSelector=tier==web,!live", "d"),
        ("labelSelector=tier!=web", "bc"),
        ("labelSelector=tier in (db,web)", "abd"),
        ("labelSelector=tier notin (web)", "bc"),
        ("labelSelector=live", "a"),
        ("fieldSelector=metadata.name!=b", "acd"),
    ] {
        assert_eq!(
            names(&list(query).expect(200)).concat(),
            expected,
            "{query}"
        );
    }
    let first = list("labelSelector=tier=web&limit=1").expect(200);
    let token = first["metadata"]["continue"].as_str().unwrap();
    let last = list(&format!("labelSelector=tier=web&limit=1&continue={token}")).expect(200);
    assert_eq!([names(&first), names(&last)], [["a"], ["d"]]);
    assert!(last["metadata"]["continue"].is_null());
    list("labelSelector=tier in web").refused(400, &[]);
    list("fieldSelector=spec.size=1").refused(400, &["metadata.name"]);

    api.create_namespace("default-2");
    api.put("namespaces/default-2/widgets.example.com/e", &json!({}))
        .expect(201);
    assert_eq!(names(&list("").expect(200)).concat(), "abcd");
    assert_eq!(
        names(&api.get("widgets.example.com").expect(200)).concat(),
        "abcde"
    );
}

#[test]
fn a_list_reflects_every_write_acknowledged_before_it_began_even_across_a_crash() {
    let mut server = serve(&[]);
    let listed = |api: &Api| -> BTreeSet<String> {
        let list = api.get(WIDGETS).expect(200);
        names(&list).into_iter().map(String::from).collect()
    };
    let mut written = BTreeSet::new();
    for round in 0..2 {
        let api = &server.api;
        std::thread::scope(|scope| {
            for writer in 0..4 {
                let own: Vec<_> = (0..8).map(|n| format!("w{round}-{writer}-{n}")).collect();
                written.extend(own.clone());
                scope.spawn(move || {
                    for name in own {
                        resize(api, &name, 0);
                        assert!(listed(api).contains(&name));
                    }
                });
            }
        });
        server.crash_and_restart();
        assert_eq!(listed(&server.api), written);
    }
}
