//! Webhooks from forges, deploy hooks, and the Previews that they make.

use std::fs;

use reqwest::Method;
use ring::hmac;
use serde_json::{Value, json};

use super::gitea::Gitea;
use super::rig::*;
use crate::harness::*;

const PREVIEWS: &str = "namespaces/default/previews";
const SERVE: &str = "echo \"$SECRET,$SHARED,$STAGE\" > env.txt; exec python3 -m http.server $PORT";

pub struct Hooks {
    url: String,
    secret: String,
    deploy: String,
}

fn make_hooks(home: &Installation) -> Hooks {
    make_hooks_of(home, "shop")
}

pub fn make_hooks_of(home: &Installation, service: &str) -> Hooks {
    let printed = home.run(&["hooks", service]).succeeds();
    let mut values = printed
        .lines()
        .map(|line| line.split_once(": ").unwrap().1.into());
    let mut next = || values.next().unwrap();
    Hooks {
        url: next(),
        secret: next(),
        deploy: next(),
    }
}

fn site(home: &Installation, name: &str) -> Site {
    Site::at(
        home,
        &format!("https://{name}.default.localhost:{}", home.https_port),
    )
}

fn serves(home: &Installation, name: &str, page: &str) {
    let site = site(home, name);
    until(&format!("{name} serves {page}"), || {
        let answer = site.client.get(&site.url).send();
        answer.is_ok_and(|answer| answer.text().is_ok_and(|text| text == page))
    });
}

fn commit(work: &Repository, page: &str) -> String {
    fs::write(work.0.join("index.html"), page).unwrap();
    work.commit()
}

fn create_shop(api: &Api, spec: Value) {
    let shop = api.put(&format!("{SHOP}/spec?wait=Ready&timeout=100s"), &spec);
    assert_eq!(
        condition(&shop.expect(201), "Ready")["status"],
        "True",
        "{}",
        shop.text
    );
}

/// Only the Service `shop` and what is its own are left.
fn await_no_copy(api: &Api) {
    until("nothing of a preview is left", || {
        ["services", "deploys", "builds", "instances", "routes"]
            .iter()
            .all(|resource| {
                let list = api
                    .get(&format!("namespaces/default/{resource}"))
                    .expect(200);
                names(&list)
                    .iter()
                    .all(|name| !name.contains("-pr-") && !name.contains("-topic"))
            })
    });
}

fn await_reason(api: &Api, preview: &str, reason: &str) {
    until(&format!("{preview} is {reason}"), || {
        let answer = api.get(&format!("{PREVIEWS}/{preview}"));
        answer.status == 200 && condition(&answer.expect(200), "Ready")["reason"] == reason
    });
}

#[test]
fn a_real_forge_deploys_pushes_and_previews_pull_requests_and_a_fork_needs_approval() {
    let server = Server::start();
    let (home, api) = (&server.home, &server.api);
    let Some(forge) = Gitea::start(home) else {
        return;
    };
    let work = Repository::init(page(home, "work", "one"), "main");
    let push = |user, refspec| work.git(&["push", &forge.remote(user), refspec]).succeeds();
    forge.call("owner", Method::POST, "user/repos", json!({"name": "shop"}));
    push("owner", "main");
    for name in ["production", "shared"] {
        let path = format!("namespaces/default/secrets/{name}/spec");
        api.put(&path, &json!({"data": {"value": name}}))
            .expect(201);
    }
    let secret = |name| json!({"secretRef": {"name": name, "key": "value"}});
    create_shop(
        api,
        json!({
            "source": {"git": {"url": forge.url("owner/shop.git")}},
            "start": {"command": SERVE},
            "env": {"SECRET": secret("production"), "SHARED": secret("shared"), "STAGE": "live"},
            "previews": {"pullRequests": true, "secrets": ["shared"], "env": {"STAGE": "preview"}},
        }),
    );
    let hooks = make_hooks(home);
    let config = json!({"url": hooks.url, "secret": hooks.secret, "content_type": "form"});
    let hook = json!({"type": "gitea", "active": true, "config": config, "events": ["push", "delete", "pull_request"]});
    forge.call("owner", Method::POST, "repos/owner/shop/hooks", hook);

    let pushed = commit(&work, "two");
    push("owner", "main");
    until("the webhook arrives", || {
        api.get(SHOP).expect(200)["metadata"]["annotations"]["setpoint/pushed"] == pushed
    });
    serves(home, "shop", "two");

    let open = |user, head| {
        let pull = json!({"title": "A change", "base": "main", "head": head});
        forge.call(user, Method::POST, "repos/owner/shop/pulls", pull);
    };
    commit(&work, "three");
    push("owner", "main:topic");
    open("owner", "topic");
    serves(home, "shop-pr-1", "three");
    assert_eq!(
        site(home, "shop-pr-1").text("/env.txt"),
        ",shared,preview\n"
    );
    assert_eq!(
        site(home, "shop").text("/env.txt"),
        "production,shared,live\n"
    );

    forge.call(
        "stranger",
        Method::POST,
        "repos/owner/shop/forks",
        json!({}),
    );
    let read = commit(&work, "fork");
    push("stranger", "main:idea");
    open("stranger", "stranger:idea");
    await_reason(api, "shop-pr-2", "NeedsApproval");
    api.get("namespaces/default/services/shop-pr-2").expect(404);
    let approve = |commit| home.run(&["preview", "shop-pr-2", "--approve", commit]);
    let url = approve(&read).succeeds();
    assert_eq!(Site::at(home, url.trim()).text("/"), "fork");
    let unread = commit(&work, "unread");
    push("stranger", "main:idea");
    await_reason(api, "shop-pr-2", "NeedsApproval");
    approve(&read).fails_with(&[&unread]);
    assert_eq!(site(home, "shop-pr-2").text("/"), "fork");

    for number in [1, 2] {
        let path = format!("repos/owner/shop/pulls/{number}");
        forge.call("owner", Method::PATCH, &path, json!({"state": "closed"}));
    }
    await_no_copy(api);
    assert_eq!(site(home, "shop").text("/"), "two");
}

fn deliver(api: &Api, hooks: &Hooks, headers: &[(&str, &str)], payload: &Value) -> Answer {
    let path = &hooks.url[api.url.len()..];
    let request = api.with_token("").request(Method::POST, path);
    let request = headers.iter().fold(request, |request, (name, value)| {
        request.header(*name, *value)
    });
    request.body(payload.to_string()).into()
}

fn sign(key: &[u8], message: &str) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), message.as_bytes())
}

pub fn from_github(api: &Api, hooks: &Hooks, event: &str, payload: &Value) -> Answer {
    let tag = sign(hooks.secret.as_bytes(), &payload.to_string());
    let digits: String = tag
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let signature = format!("sha256={digits}");
    deliver(
        api,
        hooks,
        &[
            ("X-GitHub-Event", event),
            ("X-Hub-Signature-256", &signature),
        ],
        payload,
    )
}

#[test]
fn closing_a_pull_request_at_any_stage_leaves_nothing_of_it_and_other_deploys_go_on() {
    let server = Server::start();
    let (home, api) = (&server.home, &server.api);
    let work = Repository::init(page(home, "work", "one"), "main");
    create_shop(
        api,
        json!({
            "source": {"git": {"url": work.0, "branch": "main"}},
            "build": {"command": "test ! -e slow || sleep 600"},
            "start": {"command": SERVE},
            "previews": {"pullRequests": true},
        }),
    );
    let hooks = make_hooks(home);
    work.git(&["checkout", "-b", "topic"]).succeeds();
    fs::write(work.0.join("slow"), "").unwrap();
    let slow = work.commit();
    let github = |number: u64, state: &str, second: u8| {
        let side = |name| json!({"ref": name, "sha": slow, "repo": {"id": 1}});
        let time = format!("2027-01-01T00:00:0{second}Z");
        let pull = json!({"number": number, "state": state, "updated_at": time, "head": side("topic"), "base": side("main")});
        from_github(api, &hooks, "pull_request", &json!({"pull_request": pull})).expect(200);
    };
    let gitlab = |state: &str, second: u8| {
        let merge = json!({
            "iid": 4, "state": state, "updated_at": format!("2027-01-01 00:00:0{second} UTC"), "target_branch": "main",
            "source_project_id": 1, "target_project_id": 1, "last_commit": {"id": slow},
        });
        let headers = [
            ("X-Gitlab-Event", "Merge Request Hook"),
            ("X-Gitlab-Token", &hooks.secret),
        ];
        deliver(api, &hooks, &headers, &json!({"object_attributes": merge})).expect(200);
    };
    // At once; told in the wrong order; and while it builds.
    github(1, "open", 0);
    github(1, "closed", 1);
    github(2, "closed", 1);
    github(2, "open", 0);
    gitlab("opened", 0);
    until("the preview builds", || {
        api.get("namespaces/default/builds/shop-pr-4-1")
            .text
            .contains(r#""recipe""#)
    });
    gitlab("merged", 1);
    for name in ["shop-pr-1", "shop-pr-2", "shop-pr-4"] {
        await_reason(api, name, "Closed");
    }
    await_no_copy(api);
    work.git(&["checkout", "main"]).succeeds();
    commit(&work, "two");
    serves(home, "shop", "two");

    // With no webhook, a preview still ends with its branch.
    work.git(&["branch", "topic-2"]).succeeds();
    let url = home
        .run(&["preview", "shop", "--branch", "topic-2"])
        .succeeds();
    assert_eq!(Site::at(home, url.trim()).text("/"), "two");
    work.git(&["branch", "-D", "topic-2"]).succeeds();
    await_no_copy(api);
    api.delete(SHOP).expect(200);
    until("the Previews go with their Service", || {
        names(&api.get(PREVIEWS).expect(200))
            .iter()
            .all(|name| *name == "shop-pr-2")
    });
}

#[test]
fn a_hook_takes_only_its_own_key_and_policies_judge_what_it_does() {
    use base64::Engine;
    let server = Server::start();
    let (home, api) = (&server.home, &server.api);
    let work = Repository::init(page(home, "work", "one"), "main");
    let first = work.commit();
    create_shop(
        api,
        json!({"source": {"git": {"url": work.0, "branch": "main"}}}),
    );
    let (old, hooks) = (make_hooks(home), make_hooks(home));
    let push = json!({"ref": "refs/heads/main", "after": commit(&work, "two")});
    let head = |headers: &[(&str, &str)]| deliver(api, &hooks, headers, &push).status;
    assert_eq!(head(&[("X-GitHub-Event", "push")]), 401);
    assert_eq!(
        head(&[
            ("X-Gitlab-Event", "Push Hook"),
            ("X-Gitlab-Token", &old.secret)
        ]),
        401
    );
    from_github(api, &old, "push", &push).expect(401);
    from_github(api, &hooks, "push", &json!({})).refused(400, &["lacks fields"]);
    from_github(api, &hooks, "ping", &json!({})).expect(200);
    from_github(api, &hooks, "push", &push).expect(200);
    serves(home, "shop", "two");

    let tag = sign(hooks.secret.as_bytes(), &push.to_string());
    let digits = String::from_iter(tag.as_ref().iter().map(|byte| format!("{byte:02x}")));
    for (digits, status) in [(&digits[..], 200), (&digits[2..], 401)] {
        let signed = [("X-Gitea-Event", "push"), ("X-Gitea-Signature", digits)];
        assert_eq!(head(&signed), status);
    }

    let encode = |bytes: &[u8]| base64::prelude::BASE64_STANDARD.encode(bytes);
    let token = json!({"spec": {"data": {"push": format!("whsec_{}", encode(b"signing"))}}});
    api.patch("namespaces/default/secrets/shop.hooks", &token)
        .expect(200);
    let signature = format!(
        "v1,{}",
        encode(sign(b"signing", &format!("id.1.{push}")).as_ref())
    );
    for (id, status) in [("id", 200), ("other", 401)] {
        let signed = [
            ("webhook-id", id),
            ("webhook-timestamp", "1"),
            ("webhook-signature", &signature),
        ];
        assert_eq!(
            head(&[&signed[..], &[("X-Gitlab-Event", "Push Hook")]].concat()),
            status
        );
    }

    let call = |url: &str| api.with_token("").post(&url[api.url.len()..], &json!({}));
    call(&old.deploy).expect(401);
    call(&hooks.deploy.replace("/shop/", "/absent/")).expect(401);
    let made = call(&format!("{}&ref={first}", hooks.deploy)).expect(201);
    serves(home, "shop", "one");
    let name = made["deploy"]["name"].as_str().unwrap();
    let events = api
        .get(&format!("events?resource=deploys&name={name}"))
        .expect(200);
    assert_eq!(events["items"][0]["user"], "hook:default/shop");
    let rule =
        json!({"expression": "!user.name.startsWith('hook:')", "message": "deploys are frozen"});
    let policy = json!({"pluginRef": {"name": "cel"}, "match": {"kinds": ["Deploy"]}, "settings": {"rules": [rule]}});
    api.put("policies/freeze/spec", &policy).expect(201);
    call(&hooks.deploy).refused(403, &["deploys are frozen"]);
}

#[test]
fn a_pushed_branch_gets_a_copy_until_it_is_deleted_or_its_time_is_up() {
    let server = Server::start();
    let (home, api) = (&server.home, &server.api.tenant("default", "developer"));
    let work = Repository::init(page(home, "work", "one"), "main");
    let push = |refspec| work.git(&["push", &remote(api, "shop"), refspec]).stderr;
    push("main");
    change(api, json!({"previews": {"branches": true}}));
    commit(&work, "two");
    let said = push("main:topic");
    let name = names(&api.get(PREVIEWS).expect(200))[0].to_owned();
    assert_says(&said, &[&format!("preview {name} is created")]);
    serves(home, &name, "two");
    commit(&work, "three");
    push("main:topic");
    serves(home, &name, "three");
    assert_eq!(site(home, "shop").text("/"), "one");
    let refused = work.git(&["push", &remote(api, &name), "main"]);
    assert_says(&refused.stderr, &["builds from the repository of \"shop\""]);
    push(":topic");
    await_no_copy(api);

    push("main:topic");
    serves(home, &name, "three");
    change(api, json!({"previews": {"expireAfterSeconds": 1}}));
    api.get(&format!("{PREVIEWS}/{name}?wait=Deleted&timeout=100s"))
        .expect(404);
    await_no_copy(api);
}
