//! The platform as a git remote.

use std::io::Write;

use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;

use super::rig::*;
use crate::harness::*;

fn site(home: &Installation) -> Site {
    Site::at(
        home,
        &format!("https://shop.default.localhost:{}", home.https_port),
    )
}

#[track_caller]
fn push(work: &Repository, api: &Api, what: &[&str]) -> String {
    let ran = work.git(&[&["push", &remote(api, "shop")], what].concat());
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    ran.stderr
}

fn head(work: &Repository, api: &Api) -> String {
    let listing = work
        .git(&["ls-remote", &remote(api, "shop"), "HEAD"])
        .stdout;
    listing.split('\t').next().unwrap().into()
}

#[test]
fn a_push_deploys_and_the_pusher_sees_how_it_went() {
    let server = Server::start();
    let (home, api) = (&server.home, &server.api.tenant("default", "developer"));
    let work = Repository::init(app(home, "work", "one"), "master");
    let site = site(home);
    assert_says(
        &push(&work, api, &["master"]),
        &[
            "remote:     Runtime: ",
            &format!("remote: Live at {}", site.url),
        ],
    );
    assert_eq!(site.text("/"), "one");
    assert_eq!(
        api.get(SHOP).expect(200)["spec"]["source"],
        json!({"hosted": {"branch": "master"}})
    );

    app(home, "work", "crash");
    let crash = work.commit();
    let said = push(&work, api, &["master"]);
    assert_says(
        &said,
        &[
            "cannot find the database",
            "keeps exiting",
            "shop-1 still serves",
        ],
    );
    assert!(!said.contains('\x1b'), "{said:?}");
    assert_eq!((head(&work, api), site.text("/")), (crash, "one".into()));

    // Over git's buffer, so that it comes in chunks.
    let mut random = fastrand::Rng::with_seed(1);
    home.file(
        "work/large",
        std::iter::repeat_with(|| random.u8(..))
            .take(2 << 20)
            .collect::<Vec<_>>(),
    );
    app(home, "work", "two");
    let commit = work.commit();
    assert_says(
        &push(&work, api, &["master:draft"]),
        &["draft is stored, and does not deploy"],
    );
    assert_eq!(deploy_count(api), 2);
    push(&work, api, &["master", ":draft"]);
    assert_eq!(site.text("/"), "two");
    let live = api.get(SHOP).expect(200)["status"]["liveDeploy"].clone();
    let deploy = api
        .get(&format!("{DEPLOYS}/{}", live.as_str().unwrap()))
        .expect(200);
    assert_eq!(
        deploy["spec"],
        json!({"service": "shop", "trigger": "push", "commit": commit})
    );
    work.git(&["push", &remote(api, "shop"), ":master"])
        .fails_with(&["the branch that deploys"]);

    work.git(&["clone", "--depth=1", &remote(api, "shop"), "../copy"])
        .succeeds();
    let copy = Repository(app(home, "copy", "three").into());
    let commit = copy.commit();
    push(&copy, api, &["master"]);
    assert_eq!(site.text("/"), "three");
    work.git(&["-c", "protocol.version=0", "pull", &remote(api, "shop")])
        .succeeds();
    assert_eq!(work.git(&["rev-parse", "HEAD"]).succeeds().trim(), commit);
}

#[test]
fn a_shallow_clone_can_push_to_a_service_that_was_applied_first() {
    let mut server = Server::start();
    let work = Repository::init(page(&server.home, "work", "one"), "trunk");
    let commit = work.commit();
    work.git(&[
        "clone",
        "--depth=1",
        &format!("file://{}", work.0.display()),
        "../copy",
    ])
    .succeeds();
    let copy = Repository(server.home.scratch.path().join("copy"));
    server
        .api
        .put(&format!("{SHOP}/spec"), &json!({"source": {"hosted": {}}}))
        .expect(201);
    assert_says(&push(&copy, &server.api, &["trunk"]), &["Live at"]);
    server.crash_and_restart();
    assert_eq!(head(&work, &server.api), commit);
}

#[test]
fn a_push_needs_its_rights_before_any_repository_is_made() {
    let server = Server::start();
    let (home, api) = (&server.home, &server.api);
    let work = Repository::init(page(home, "work", "one"), "main");
    api.create_namespace("other");
    let role = json!({"rules": [{"resources": ["deploys"], "verbs": ["create"]}]});
    api.put("namespaces/default/roles/releaser/spec", &role)
        .expect(201);
    let releaser = api.tenant("default", "releaser");
    for (client, reason) in [
        (&api.with_token("wrong"), "token is unknown"),
        (&api.tenant("default", "viewer"), "may not create deploys"),
        (&api.tenant("other", "admin"), "may not create deploys"),
        (&releaser, "may not create services"),
    ] {
        assert_says(
            &work.git(&["push", &remote(client, "shop"), "main"]).stderr,
            &[reason],
        );
    }
    assert!(!home.data_dir.join("repos/default").exists());

    push(&work, api, &["main"]);
    work.commit();
    assert_says(&push(&work, &releaser, &["main"]), &["Live at"]);
    let refs = "/git/default/shop.git/info/refs?service=git-upload-pack";
    assert_eq!(api.tenant("other", "admin").get(refs).status, 403);
    assert_eq!(
        api.with_token("wrong").get(refs).headers["www-authenticate"],
        "Basic realm=\"setpoint\""
    );
}

#[test]
fn a_refused_push_says_why_and_moves_nothing() {
    let server = Server::start();
    let (home, api) = (&server.home, &server.api);
    let work = Repository::init(page(home, "work", "one"), "main");
    let refused = |words: &[&str]| {
        work.git(&["push", &remote(api, "shop"), "main"])
            .fails_with(words)
    };
    let require_labels = |kind| {
        let policy = json!({"pluginRef": {"name": "required-labels"}, "match": {"kinds": [kind]}, "settings": {"labels": ["team"]}});
        assert!(api.put("policies/owned/spec", &policy).status < 300);
    };
    for kind in ["Service", "Deploy"] {
        require_labels(kind);
        refused(&["remote rejected", "policy owned", "team"]);
        until("the Service is gone", || api.get(SHOP).status == 404);
        until("the repository is gone", || {
            !home.data_dir.join("repos/default").exists()
        });
    }

    require_labels("Secret");
    push(&work, api, &["main"]);
    let first = head(&work, api);
    require_labels("Deploy");
    work.commit();
    refused(&["remote rejected", "policy owned", "team"]);
    assert_eq!((head(&work, api), deploy_count(api)), (first, 1));

    require_labels("Secret");
    change(
        api,
        json!({"source": {"hosted": null, "git": {"url": work.0}}}),
    );
    assert_says(
        &work.git(&["push", &remote(api, "shop"), "main"]).stderr,
        &["spec.source.git"],
    );
}

#[test]
fn a_body_may_be_compressed_but_not_endless_or_malformed() {
    let server = Server::start();
    up(&server.home, &page(&server.home, "shop", "one"));
    let post = |service: &str, body: &[u8]| -> Answer {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(body).unwrap();
        let request = server
            .api
            .request(Method::POST, &format!("/git/default/shop.git/{service}"));
        let request = request
            .header("Content-Encoding", "gzip")
            .header("Git-Protocol", "version=2");
        request.body(gzip.finish().unwrap()).into()
    };
    assert_says(
        &post("git-upload-pack", b"0014command=ls-refs\n0000").text,
        &["refs/heads/main"],
    );
    assert_eq!(post("git-upload-pack", &vec![b'0'; 11 << 20]).status, 413);
    assert_eq!(post("git-receive-pack", b"nonsense").status, 400);
    let command = format!(
        "{} {} refs/heads/other\0report-status",
        "0".repeat(40),
        "1".repeat(40)
    );
    let no_pack = format!("{:04x}{command}0000PACK", command.len() + 4);
    assert_says(
        &post("git-receive-pack", no_pack.as_bytes()).text,
        &["ng refs/heads/other"],
    );
    assert_eq!(
        server
            .api
            .get("/git/..%2Fdefault/shop.git/info/refs?service=git-upload-pack")
            .status,
        404
    );
}

#[test]
fn a_repository_never_passes_to_a_later_service_of_its_name() {
    let mut server = Server::start();
    let repository = server.home.data_dir.join("repos/default/shop.git");
    let kept = server.home.scratch.path().join("kept");
    up(&server.home, &page(&server.home, "shop", "private"));
    let copied = std::process::Command::new("cp")
        .arg("-r")
        .args([&repository, &kept])
        .output();
    Ran::from(copied.unwrap()).succeeds();
    server
        .api
        .delete(&format!("{SHOP}?wait=Deleted"))
        .expect(200);
    let later = json!({"source": {"hosted": {}}});
    let later = server
        .api
        .put(&format!("{SHOP}/spec?wait=Ready"), &later)
        .expect(201);
    assert_says(
        &condition(&later, "Ready").to_string(),
        &["nothing has been pushed"],
    );

    // As if the server had died before it could remove the repository.
    server.stop(Signal::KILL);
    std::fs::create_dir_all(repository.parent().unwrap()).unwrap();
    std::fs::rename(kept, &repository).unwrap();
    server.resume();
    assert!(!repository.exists());

    server.api.create_namespace("team");
    server
        .home
        .run(&["up", &page(&server.home, "shop", "private"), "-n", "team"])
        .succeeds();
    server
        .api
        .delete("namespaces/team?wait=Deleted")
        .expect(200);
    until("the namespace's repositories are gone", || {
        !server.home.data_dir.join("repos/team").exists()
    });
}
