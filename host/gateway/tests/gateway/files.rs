//! Static sites.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use rustix::fs::{CWD, FileType, Mode, mknodat};
use setpoint_gateway::Target;

use crate::fixture::{HOST, Site, text};

/// The site's folder is beside the CA's key, which makes a fine thing to try for.
fn site(files: &[(&str, &str)]) -> (Site, PathBuf) {
    let site = Site::start();
    let root = site.data.path().join("site");
    for (name, content) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), content).unwrap();
    }
    publish(&site, &root);
    (site, root)
}

fn publish(site: &Site, root: &Path) {
    let folder = Dir::open_ambient_dir(root, cap_std::ambient_authority()).unwrap();
    site.serve(Target::Files(setpoint_gateway::Site::new(folder)));
}

#[tokio::test]
async fn files_and_indexes_are_served_with_their_types() {
    let files = [
        ("index.html", "home"),
        ("a b/index.html", "sub"),
        ("app.css", "css"),
        (".well-known/x", "known"),
    ];
    let (site, root) = site(&files);
    symlink("app.css", root.join("link.css")).unwrap();
    let mut client = site.client().await;
    for (path, content, kind) in [
        ("/", "home", "text/html; charset=utf-8"),
        ("/a%20b/?q", "sub", "text/html; charset=utf-8"),
        ("/link.css", "css", "text/css; charset=utf-8"),
        ("/.well-known/x", "known", "application/octet-stream"),
    ] {
        let answer = client.get(path).await;
        assert_eq!(
            (
                text(&answer),
                answer.headers()["content-type"].to_str().unwrap()
            ),
            (content, kind)
        );
    }
    let head = client.send("HEAD", "/", &[], "").await;
    assert!(head.headers()["content-length"] == "4" && head.body().is_empty());
    assert!(
        site.exchange(&format!("HEAD / HTTP/1.1\nhost: {HOST}"))
            .await
            .contains("content-length: 4\r\n")
    );
    assert_eq!(client.send("POST", "/", &[], "").await.status(), 405);
}

#[tokio::test]
async fn a_folder_redirects_within_the_site() {
    let (site, _) = site(&[("example.com/index.html", "")]);
    let mut client = site.client().await;
    for (path, location) in [
        ("/example.com?q=1", "/example.com/?q=1"),
        ("//example.com", "/example.com/"),
    ] {
        assert_eq!(client.get(path).await.headers()["location"], location);
    }
}

#[tokio::test]
async fn nothing_hidden_special_or_outside_is_served() {
    let (site, root) = site(&[
        ("404.html", "lost"),
        (".env", ""),
        (".git/config", ""),
        ("sub/file", ""),
    ]);
    symlink("../ca.key", root.join("relative")).unwrap();
    symlink(site.data.path().join("ca.key"), root.join("absolute")).unwrap();
    symlink("circle", root.join("circle")).unwrap();
    mknodat(CWD, root.join("pipe"), FileType::Fifo, Mode::RUSR, 0).unwrap();
    let mut client = site.client().await;
    let long = "/x".repeat(3000);
    for path in [
        "/.env",
        "/%2eenv",
        "/.git/config",
        "/../ca.key",
        "/sub/%2e%2e%2f%2e%2e%2fca.key",
        "/relative",
        "/absolute",
        "/circle",
        "/pipe",
        "/sub/",
        "/sub",
        "/sub//file",
        "/sub/file/",
        "/%00",
        "/%ff",
        "/absent",
        &long,
    ] {
        let answer = client.get(path).await;
        assert_eq!(
            (answer.status().as_u16(), text(&answer)),
            (404, "lost"),
            "{path}"
        );
    }
}

#[tokio::test]
async fn an_etag_holds_until_the_file_changes() {
    let (site, root) = site(&[("file", "one")]);
    let mut client = site.client().await;
    let etag = client.get("/file").await.headers()["etag"]
        .to_str()
        .unwrap()
        .to_owned();
    publish(&site, &root);
    let condition = format!("\"other\", W/{etag}");
    assert_eq!(
        client
            .send("GET", "/file", &[("if-none-match", &condition)], "")
            .await
            .status(),
        304
    );
    fs::write(root.join("file"), "three").unwrap();
    publish(&site, &root);
    assert_eq!(
        text(
            &client
                .send("GET", "/file", &[("if-none-match", &condition)], "")
                .await
        ),
        "three"
    );
    assert_eq!(
        text(
            &client
                .send(
                    "GET",
                    "/file",
                    &[("if-range", &etag), ("range", "bytes=1-")],
                    ""
                )
                .await
        ),
        "three"
    );
}

#[tokio::test]
async fn a_large_file_is_served_whole_and_in_ranges() {
    let content: String = (0..500_000).map(|n| format!("{n:06}")).collect();
    let (site, _) = site(&[("big", &content)]);
    let mut client = site.client().await;
    assert!(text(&client.get("/big").await) == content);
    for (first, last) in [(6, 11), (1000, 700_000)] {
        let answer = client
            .send(
                "GET",
                "/big",
                &[("range", &format!("bytes={first}-{last}"))],
                "",
            )
            .await;
        assert!(answer.status() == 206 && text(&answer) == &content[first..=last]);
        assert_eq!(
            answer.headers()["content-range"],
            format!("bytes {first}-{last}/3000000")
        );
    }
    let answer = client
        .send("GET", "/big", &[("range", "bytes=3000000-")], "")
        .await;
    assert!(answer.status() == 416 && answer.headers()["content-range"] == "bytes */3000000");
}
