//! Private repositories, and those that hold more than one app.

use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::*;

const TOKEN: &str = "token-that-is-right";
const WRONG: &str = "token-that-is-wrong";
const SSHD: &str = "/usr/sbin/sshd";

struct Daemon(Child);

impl Daemon {
    fn start(command: &mut Command, port: u16) -> Self {
        let daemon = Self(command.stderr(Stdio::null()).spawn().unwrap());
        until("it listens", || {
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        daemon
    }

    /// Serves the scratch folder's repositories at the URL that it returns.
    fn git(home: &Installation) -> (Self, String) {
        let port = free_port();
        let mut python = Command::new("python3");
        python.arg(home.file("git_server.py", include_str!("git_server.py")));
        python
            .arg(home.scratch.path())
            .args([&port.to_string(), TOKEN]);
        (
            Self::start(&mut python, port),
            format!("http://127.0.0.1:{port}"),
        )
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// coollabsio/coolify#10767: no credential shows, raw or in base64, whether the clone works or not.
#[track_caller]
fn assert_unsaid(server: &Server, secrets: &[&str]) {
    let api = &server.api;
    let mut said =
        server.log() + &fs::read_to_string(server.home.data_dir.join("machine.log")).unwrap();
    for path in [
        "events?since=0",
        SHOP,
        DEPLOYS,
        "namespaces/default/builds",
        "namespaces/default/branches",
    ] {
        said += &api.get(path).expect(200).to_string();
    }
    for deploy in names(&api.get(DEPLOYS).expect(200)) {
        said += &log(api, &format!("{DEPLOYS}/{deploy}"));
    }
    for secret in secrets {
        let encoded = [secret.to_string(), format!("x-access-token:{secret}")]
            .map(|it| BASE64_STANDARD.encode(it));
        for form in [*secret, &encoded[0], &encoded[1]] {
            assert!(!said.contains(form), "{form} is in: {said}");
        }
    }
}

#[test]
fn a_token_opens_a_repository_and_shows_nowhere() {
    let server = Server::start();
    let (api, home) = (&server.api, &server.home);
    Repository::init(page(home, "site", "private"), "main");
    let (_git, url) = Daemon::git(home);
    secret(api, "git", json!({"token": WRONG}));
    let spec = json!({"source": {"git": {"url": format!("{url}/site")}, "credentials": "git"}});
    assert_says(
        failure(&declare(api, SHOP, spec)),
        &["no access", "credentials"],
    );

    // Mending the Secret is enough.
    secret(api, "git", json!({"token": format!("{TOKEN}\n")}));
    await_condition(api, SHOP, "Ready", "True");
    assert_eq!(
        serving(&server, &api.get(SHOP).expect(200)).text("/"),
        "private"
    );

    let tactless = change(
        api,
        json!({"source": {"git": {"url": format!("{url}/tactless")}}}),
    );
    assert_says(failure(&tactless), &["who is x-access-token:*** or ***"]);
    assert_unsaid(&server, &[TOKEN, WRONG]);
}

#[test]
fn a_deploy_key_opens_a_repository_on_a_known_host_only() {
    if !has(SSHD) {
        return;
    }
    let server = Server::start_in(Installation::new(), &["--allow-private", "127.0.0.0/8"]);
    let (api, home) = (&server.api, &server.home);
    let repository = Repository::init(page(home, "site", "by ssh"), "main");
    let [host, deployer, stranger] = ["host", "deployer", "stranger"].map(|name| {
        let file = home.scratch.path().join(name);
        let made = Command::new("ssh-keygen")
            .args(["-q", "-t", "ed25519", "-N", "", "-f"])
            .arg(&file)
            .output();
        Ran::from(made.unwrap()).succeeds();
        file
    });
    let text = |file: &Path| fs::read_to_string(file).unwrap();
    let port = free_port();
    // Started by root, sshd wants the folder that its service would make.
    _ = fs::create_dir("/run/sshd");
    let mut sshd = Command::new(SSHD);
    sshd.args([
        "-D",
        "-e",
        "-p",
        &port.to_string(),
        "-f",
        &home.file("sshd_config", include_str!("sshd_config")),
    ]);
    sshd.arg("-h")
        .arg(&host)
        .arg(format!("-oAuthorizedKeysFile={}.pub", deployer.display()));
    // The short form of a URL has no port, and only root may listen on 22.
    let own_address = format!("127.77.{}.{}", port >> 8, port & 255);
    let has_port_22 = std::net::TcpListener::bind((own_address.as_str(), 22)).is_ok();
    if has_port_22 {
        sshd.arg(format!("-oListenAddress={own_address}:22"));
    }
    let _sshd = Daemon::start(&mut sshd, port);

    let user = Ran::from(Command::new("id").arg("-un").output().unwrap()).succeeds();
    let url = format!(
        "ssh://{}@localhost:{port}{}",
        user.trim(),
        repository.0.display()
    );
    let keyless = json!({"source": {"git": {"url": url}}});
    assert_says(
        &api.put(&format!("{SHOP}/spec"), &keyless).text,
        &["spec.source.credentials", "deploy key"],
    );
    let known = |key: &Path| format!("[localhost]:{port} {}", text(&key.with_extension("pub")));
    secret(
        api,
        "impostor",
        json!({"sshKey": text(&deployer), "knownHosts": known(&stranger)}),
    );
    secret(
        api,
        "stranger",
        json!({"sshKey": text(&stranger), "knownHosts": known(&host)}),
    );
    secret(
        api,
        "garbled",
        json!({"sshKey": "not a key at all", "knownHosts": known(&host)}),
    );
    secret(
        api,
        "deployer",
        json!({"sshKey": text(&deployer), "knownHosts": known(&host)}),
    );
    let with = |name: &str| {
        declare(
            api,
            SHOP,
            json!({"source": {"git": {"url": url}, "credentials": name}}),
        )
    };
    assert_says(failure(&with("impostor")), &["host key", "knownHosts"]);
    assert_says(failure(&with("stranger")), &["no access", "deploy key"]);
    assert_says(failure(&with("garbled")), &["sshKey cannot be read"]);
    assert_eq!(serving(&server, &with("deployer")).text("/"), "by ssh");

    if has_port_22 {
        let known = format!("{own_address} {}", text(&host.with_extension("pub")));
        secret(
            api,
            "short",
            json!({"sshKey": text(&deployer), "knownHosts": known}),
        );
        let url = format!("{}@{own_address}:{}", user.trim(), repository.0.display());
        serving(
            &server,
            &declare(
                api,
                SHOP,
                json!({"source": {"git": {"url": url}, "credentials": "short"}}),
            ),
        );
    }

    let (right, wrong) = (text(&deployer), text(&stranger));
    assert_unsaid(
        &server,
        &[right.lines().nth(3).unwrap(), wrong.lines().nth(3).unwrap()],
    );
}

fn monorepo(home: &Installation) -> Repository {
    page(home, "mono/web", "one");
    home.file("mono/api/main.py", "");
    Repository::init(home.scratch.path().join("mono"), "main")
}

#[test]
fn a_followed_commit_that_touches_nothing_of_the_service_makes_no_deploy() {
    let server = Server::start();
    let (api, home) = (&server.api, &server.home);
    let repository = monorepo(home);
    let (_git, url) = Daemon::git(home);
    secret(api, "git", json!({"username": "dev", "password": TOKEN}));
    let source = |root: &str| json!({"git": {"url": format!("{url}/mono"), "rootDir": root}, "credentials": "git"});
    let site = serving(
        &server,
        &declare(api, SHOP, json!({"source": source("web")})),
    );
    let first = api.get(SHOP).expect(200)["status"]["commit"].clone();

    home.file("mono/api/main.py", "changed");
    home.file("mono/web/notes/README.md", "ignored");
    change(api, json!({"source": {"paths": {"ignore": ["**/*.md"]}}}));
    repository.commit();
    // A changed Secret starts the watch anew, so its next answer is about the new head.
    secret(api, "git", json!({"token": TOKEN}));
    let version =
        api.get("namespaces/default/secrets/git").expect(200)["metadata"]["resourceVersion"]
            .clone();
    let branch = "namespaces/default/branches/shop";
    until("the watch has begun again", || {
        api.get(branch).expect(200)["spec"]["credentialsVersion"] == version
    });
    assert_eq!(
        api.get(&format!("{branch}?wait=Ready&timeout=100s"))
            .expect(200)["status"]["commit"],
        first
    );
    assert_eq!(deploy_count(api), 1);

    page(home, "mono/web", "two");
    repository.commit();
    until("the change is served", || site.text("/") == "two");
    assert_eq!(deploy_count(api), 2);
}

#[test]
fn a_push_that_touches_nothing_of_the_service_makes_no_deploy() {
    let server = Server::start();
    let (api, home) = (&server.api, &server.home);
    let repository = monorepo(home);
    let paths = json!({"include": ["web/**", "shared/*.css"], "ignore": ["web/drafts"]});
    let source = json!({"hosted": {"branch": "main", "rootDir": "web"}, "paths": paths});
    declare(api, SHOP, json!({"source": source}));
    let push = || {
        repository.commit();
        let pushed = repository.git(&["push", &remote(api, "shop"), "main"]);
        assert_eq!(pushed.code, Some(0), "{}", pushed.stderr);
        pushed.stderr
    };
    assert_says(&push(), &["Live at"]);
    for (file, deploys) in [
        ("api/a", false),
        ("web/drafts/a", false),
        ("shared/a.js", false),
        ("shared/a.css", true),
        ("web/a/b", true),
    ] {
        let before = deploy_count(api);
        home.file(&format!("mono/{file}"), "changed");
        assert_says(
            &push(),
            &[if deploys {
                "Live at"
            } else {
                "changes nothing"
            }],
        );
        assert_eq!(deploy_count(api), before + usize::from(deploys), "{file}");
    }
    home.file("mono/api/a", "changed again");
    let before = deploy_count(api);
    home.run(&["up", repository.0.to_str().unwrap(), "--name", "shop"])
        .succeeds();
    assert_eq!(deploy_count(api), before);
    let outside = json!({"spec": {"source": {"paths": {"include": ["../a"]}}}});
    assert_says(
        &api.patch(SHOP, &outside).text,
        &["spec.source.paths.include[0]"],
    );
}
