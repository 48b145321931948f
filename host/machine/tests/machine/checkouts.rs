use std::fs;

use setpoint_machine::protocol::*;
use setpoint_machine::{Client, Error};

use crate::rig::*;

#[tokio::test]
async fn a_checkout_has_the_files_of_its_commit_and_no_repository() {
    let rig = Rig::new().await;
    let first = git(&rig.repo, &["rev-parse", "HEAD"]);
    fs::write(rig.repo.join("new"), "new").unwrap();
    let second = commit(&rig.repo, "Second\n\nBody");
    let hosted = rig.settings.data_dir.join("repos/team/shop.git");
    git(
        &rig.repo,
        &["clone", "-q", "--bare", ".", hosted.to_str().unwrap()],
    );

    for origin in [rig.origin(), Origin::Hosted("shop".into())] {
        let state = rig.check_out("c", origin.clone(), Some("main"), None).await;
        assert_eq!(
            (state.commit, state.subject),
            (Some(second.clone()), Some("Second".into()))
        );
        let names = rig.client.list_dir(NS, "c", "").await.unwrap().unwrap();
        assert_eq!(names, ["app.py", "new", "public"]);
        for id in [&first, &first[..8]] {
            let state = rig.check_out("c", origin.clone(), None, Some(id)).await;
            assert_eq!(state.commit.as_ref(), Some(&first), "{state:?}");
            assert_eq!(rig.client.read_file(NS, "c", "new").await, Ok(None));
        }
    }
    assert_eq!(rig.client.get("other", Kind::Checkout, "c").await, Ok(None));
    rig.remove(Kind::Checkout, "c").await;
    let folder = rig
        .settings
        .data_dir
        .join(setpoint_machine::backup_folders()[0]);
    eventually(|| fs::read_dir(&folder).unwrap().count() == 1).await;
}

#[tokio::test]
async fn a_failed_checkout_names_the_cause() {
    let rig = Rig::new().await;
    git(rig.folder.path(), &["init", "-q", "--bare", "empty"]);
    let beside = |name| Origin::Trusted(format!("file://{}/{name}", rig.folder.path().display()));
    let absent = "0123456789".repeat(4);
    for (origin, branch, commit, cause) in [
        (beside("absent"), None, None, "no such repository"),
        (beside("empty"), None, None, "nothing has been pushed"),
        (
            Origin::Hosted("shop".into()),
            None,
            None,
            "nothing has been pushed",
        ),
        (rig.origin(), Some("dev"), None, "no such branch \"dev\""),
        (rig.origin(), None, Some(absent.as_str()), "no such commit"),
        (rig.origin(), Some("--upload-pack=true"), None, "not valid"),
        (
            Origin::Trusted("ext::true".into()),
            None,
            None,
            "must start with",
        ),
        (
            Origin::Remote(format!("file://{}", rig.repo.display())),
            None,
            None,
            "must start with",
        ),
    ] {
        let state = rig.check_out("c", origin, branch, commit).await;
        assert!(
            state.phase == Phase::Failed && state.message.contains(cause),
            "{state:?}"
        );
    }
}

#[tokio::test]
async fn a_remote_is_reached_only_where_allowed_and_its_password_is_never_shown() {
    let rig = Rig::new().await;
    let absent = listener("404 Not Found".into());
    let moved = listener(format!("302 Found\r\nLocation: http://127.0.0.1:{absent}/"));
    let fails = async |port, cause| {
        let origin = Origin::Remote(format!("http://me:hunter2@localhost:{port}/a.git"));
        let message = rig.check_out("c", origin, None, None).await.message;
        assert!(
            message.contains(cause) && !message.contains("hunter2"),
            "{message}"
        );
    };
    fails(absent, "private address").await;
    let mut settings = rig.settings.clone();
    settings.egress.allowed = vec!["127.0.0.0/8".parse().unwrap(), "::1/128".parse().unwrap()];
    Client::start(settings).await.unwrap();
    fails(absent, "no such repository").await;
    fails(moved, "redirects elsewhere").await;
}

#[tokio::test]
async fn a_branch_is_followed() {
    let rig = Rig::new().await;
    rig.put(
        "b",
        Spec::Branch(BranchSpec {
            origin: rig.origin(),
            branch: Some("dev".into()),
            ..Default::default()
        }),
    )
    .await;
    let absent = rig.says(Kind::Branch, "b", "no such branch").await;
    assert!(absent.phase == Phase::Ready && absent.commit.is_none());
    git(&rig.repo, &["checkout", "-qb", "dev"]);
    let head = Some(commit(&rig.repo, "Next"));
    rig.until(Kind::Branch, "b", |state| state.unwrap().commit == head)
        .await;
}

#[tokio::test]
async fn no_link_leads_out_of_a_checkout() {
    let rig = Rig::new().await;
    let outside = rig.repo.display();
    rig.succeeds(&format!("ln -s {outside} out; ln -s .. up; ln -s app.py in; mkfifo pipe; head -c 1048577 /dev/zero >big")).await;
    let read = async |path| rig.client.read_file(NS, "src", path).await;
    assert!(read("in").await.unwrap().is_some());
    for path in ["out/app.py", "up/record.json", "pipe", "public"] {
        assert_eq!(read(path).await, Ok(None), "{path}");
    }
    for path in ["../record.json", "big"] {
        assert!(matches!(read(path).await, Err(Error::Invalid(_))));
    }
    assert_eq!(rig.client.list_dir(NS, "src", "out").await, Ok(None));

    let files = |dir: &str| {
        Spec::Route(
            Backend::Files(Files {
                checkout: "src".into(),
                dir: dir.into(),
            })
            .into(),
        )
    };
    rig.put("site", files("public")).await;
    let refused = rig.client.put(NS, "site", "2", files("out")).await;
    assert!(matches!(refused, Err(Error::NotFound(_))));
    assert_eq!(rig.fetch("/").await, "static");
}
