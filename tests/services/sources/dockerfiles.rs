//! Apps that are built from a Dockerfile.

use super::publisher::{Layer, Publisher, architecture, login};
use super::*;
use crate::authoring::registry::Access;

const TOKEN: &str = "marker-of-a-secret";

fn repository(home: &Installation, dockerfile: &str) -> Repository {
    home.file("app/Dockerfile", dockerfile);
    home.file("app/index.html", "one");
    fs::copy("/bin/busybox", home.file("app/busybox", "")).unwrap();
    Repository::init(home.scratch.path().join("app"), "main")
}

/// How many steps' layers the Service's cache holds.
fn cached_layers(server: &Server) -> usize {
    let caches = entries(server, "machine/cache/default");
    let list = fs::read(caches[0].join("layers/overlay-images/images.json")).unwrap();
    serde_json::from_slice::<Vec<Value>>(&list).unwrap().len()
}

#[test]
fn a_dockerfile_is_detected_and_built_from_a_cache_that_does_not_grow() {
    if !has("buildah") {
        return;
    }
    let server = Server::start();
    let (api, home) = (&server.api, &server.home);
    let repository = repository(home, include_str!("Dockerfile"));
    secret(api, "build", json!({"token": TOKEN}));
    let files = json!({"app.conf": {"secretRef": {"name": "build", "key": "token"}}});
    let env = json!({"TOKEN": {"secretRef": {"name": "build", "key": "token"}}, "LD_PRELOAD": "/none.so"});
    let spec = json!({"source": {"git": {"url": repository.0}}, "env": env, "secretFiles": files, "autoDeploy": false, "retain": 1});
    let site = serving(&server, &declare(api, SHOP, spec));
    assert_eq!(site.text("/"), "one");
    assert_eq!(
        [site.text("/arguments"), site.text("/mounted")],
        ["18 /none.so\n", "18\n"]
    );
    assert_eq!(site.text("/file"), TOKEN);
    let (made, layers) = (site.text("/made"), cached_layers(&server));

    for version in ["two", "three"] {
        home.file("app/index.html", version);
        repository.commit();
        assert_says(
            &log_of(api, &deploy(api, json!({}))),
            &["Runtime: docker", "Using cache"],
        );
        assert_eq!([site.text("/"), site.text("/made")], [version, &made]);
    }
    assert_eq!(cached_layers(&server), layers);
    until("only the live image and the one before it are left", || {
        images_on_disk(&server) == 2
    });
    let afresh = log_of(api, &deploy(api, json!({"clearCache": true})));
    assert_says(&afresh, &["Cleared the build cache"]);
    assert_ne!(site.text("/made"), made);

    home.file(
        "app/docker/broken",
        "FROM scratch\nARG TOKEN\nCOPY $TOKEN /\n",
    );
    std::os::unix::fs::symlink("/etc/passwd", repository.0.join("linked")).unwrap();
    repository.commit();
    let broken = change(
        api,
        json!({"autoDeploy": true, "build": {"dockerfile": "docker/broken", "context": "docker"}}),
    );
    assert_says(failure(&broken), &["the build failed"]);
    let said = log(api, SHOP) + &api.get("events?since=0").text;
    assert_says(&said, &["COPY $TOKEN", "***"]);
    assert!(!said.contains(TOKEN), "{said}");
    let linked = change(api, json!({"build": {"dockerfile": "linked"}}));
    assert_says(failure(&linked), &["leads out of the repository"]);
    for (build, path) in [
        (json!({"context": "../.."}), "spec.build.context"),
        (json!({"command": "make"}), "spec.build.command"),
    ] {
        assert_says(
            &api.patch(SHOP, &json!({"spec": {"build": build}})).text,
            &[path],
        );
    }
    assert_eq!(site.text("/"), "three");

    declare(
        api,
        "namespaces/default/services/other",
        json!({"source": {"git": {"url": repository.0}}, "type": "static"}),
    );
    api.delete(SHOP);
    until("its cache is gone", || {
        entries(&server, "machine/cache/default").is_empty()
    });
}

#[test]
fn a_dockerfiles_steps_are_confined_and_a_cancel_ends_them() {
    if !has("buildah") {
        return;
    }
    let (server, peer) = (Server::start(), Peer::start());
    let (api, home) = (&server.api, &server.home);
    // It tells this test's `sleep` from all others.
    let seconds = (100_000 + u32::from(home.api_port)).to_string();
    let repository = repository(
        home,
        &include_str!("confined.Dockerfile").replace("1000", &seconds),
    );
    let env = json!({"DATA": home.data_dir, "PEER": peer.reply("/", 200)});
    api.put(
        &format!("{SHOP}/spec"),
        &json!({"source": {"git": {"url": repository.0}}, "env": env}),
    )
    .expect(201);
    let said = eventually("the last step runs", || {
        let (service, said) = (api.get(SHOP).text, log(api, SHOP));
        assert!(!service.contains("Stalled"), "{service}\n{said}");
        said.contains("WAITING").then_some(said)
    });
    assert!(
        !said.contains("GOT AWAY") && peer.received("/").is_empty(),
        "{said}"
    );
    assert!(said.contains("SETPOINT-") || !is_root(), "{said}");

    let sleeps = || {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let mut commands =
            processes.filter_map(|process| fs::read(process.path().join("cmdline")).ok());
        commands.any(|command| command == format!("sleep\0{seconds}\0").as_bytes())
    };
    until("the step sleeps", sleeps);
    assert!(
        api.post(&format!("{DEPLOYS}/shop-1/cancel"), &json!({}))
            .status
            < 300
    );
    until("the step has ended", || !sleeps());

    home.file("app/Dockerfile", include_str!("Dockerfile"));
    repository.commit();
    let build = json!({"target": "tools"});
    let start = json!({"command": "echo $((6 * 7)) > /index.html; httpd -f -p $PORT -h /"});
    let service = change(
        api,
        json!({"env": {"TOKEN": "x"}, "build": build, "start": start}),
    );
    assert_eq!(serving(&server, &service).text("/"), "42\n");
}

#[test]
fn a_private_base_image_needs_its_credentials_and_a_way_to_its_registry() {
    if !has("buildah") || !has("docker-registry") {
        return;
    }
    let authority = rcgen::generate_simple_self_signed(["unused".into()]).unwrap();
    let [reached, closed] = [Access::Password, Access::Open]
        .map(|access| Publisher::start(access, authority.cert.pem().as_bytes()));
    let mut home = Installation::new();
    // A mirror's port is the one way from a job to this machine's loopback.
    home.environment.push((
        "PIP_INDEX_URL",
        format!("http://{}/", reached.registry.host).into(),
    ));
    let server = Server::start_in(home, &[]);
    let (api, home) = (&server.api, &server.home);
    let config = json!({"Cmd": ["/bin/busybox", "httpd", "-f", "-p", "10000", "-h", "/www"]});
    for publisher in [&reached, &closed] {
        publisher.image(
            "base",
            architecture(),
            config.clone(),
            &[Layer::busybox().folder("www", 33).plain()],
        );
    }
    let repository = repository(home, "ARG BASE\nFROM $BASE\nCOPY index.html /www/\n");
    let spec =
        json!({"source": {"git": {"url": repository.0}}, "env": {"BASE": reached.name("base")}});
    failure(&declare(api, SHOP, spec));
    assert_says(&log(api, SHOP), &["authentication required"]);

    let mut data = login();
    data["registry"] = reached.registry.host.clone().into();
    secret(api, "registry", data);
    let site = serving(
        &server,
        &change(api, json!({"build": {"credentials": "registry"}})),
    );
    assert_eq!(site.text("/"), "one");
    assert!(!log(api, SHOP).contains("sesame"));

    failure(&change(api, json!({"env": {"BASE": closed.name("base")}})));
    assert_says(&log(api, SHOP), &["connection refused"]);
}

#[test]
fn a_dockerfile_builds_and_runs_where_there_is_a_single_user() {
    if !has("buildah") {
        return;
    }
    let home = Installation::new();
    let dockerfile = include_str!("Dockerfile")
        .replace("COPY index.html", "USER 1000\nCOPY --chown=1000 index.html");
    let repository = repository(&home, &dockerfile);
    let up = home.command(&["up", repository.0.to_str().unwrap()]);
    let mut alone = std::process::Command::new("unshare");
    alone
        .arg("--map-root-user")
        .arg(up.get_program())
        .args(up.get_args());
    alone.envs(
        up.get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    assert_eq!(
        Site::printed(&home, alone.output().unwrap().into()).text("/"),
        "one"
    );
}
