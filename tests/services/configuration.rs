//! Env groups, secret files, generated values and references, and what follows when they change.

use std::process::Command;

use serde_json::{Value, json};

use super::cutover::under_load;
use super::rig::*;
use crate::harness::*;

const SECRET: &str = "namespaces/default/secrets/db";
const GROUP: &str = "namespaces/default/envgroups/common";

fn from_db(key: &str) -> Value {
    json!({"secretRef": {"name": "db", "key": key}})
}

fn env(site: &Site) -> Value {
    site.get("/env").expect(200)
}

fn await_env(api: &Api, site: &Site, name: &str, value: &str) {
    until(&format!("{name} is {value}"), || env(site)[name] == value);
    await_condition(api, SHOP, "Ready", "True");
}

#[test]
fn a_changed_secret_or_group_rolls_what_uses_it_with_no_rebuild_and_no_lost_request() {
    let (server, site) = running_shop();
    let (home, api) = (&server.home, &server.api);
    let data = json!({"url": "postgres://a%40b:p%2Fw@db.example.com/shop?ssl=true", "key": "line 1\nline 2\n"});
    api.put(SECRET, &json!({"spec": {"data": data}}))
        .expect(201);
    let group = json!({"env": {"SHARED": "one", "OWN": "group"}, "secretFiles": {"key.pem": from_db("key")}});
    api.put(GROUP, &json!({"spec": group})).expect(201);
    let parts = ["host", "port", "user", "password", "database"];
    let mut own = json!({"OWN": "service"});
    for part in parts {
        own[part] = json!({"secretRef": {"name": "db", "key": "url", "part": part}});
    }
    let build = json!({"command": "(echo $SHARED; cat /etc/secrets/key.pem) > VERSION"});
    change(
        api,
        json!({"envGroups": ["common"], "env": own, "build": build}),
    );
    let seen = env(&site);
    assert_eq!(
        parts.map(|part| seen[part].clone()),
        ["db.example.com", "5432", "a@b", "p/w", "shop"]
    );
    assert_eq!(seen["OWN"], "service");
    let file = || site.text("/read?path=/etc/secrets/key.pem");
    assert_eq!(file(), "line 1\nline 2\n");

    under_load(home, &site, || {
        let data = json!({"url": "postgres://a:new@db.example.com:6432/shop", "key": "renewed"});
        api.patch(SECRET, &json!({"spec": {"data": data}}))
            .expect(200);
        await_env(api, &site, "password", "new");
        assert_eq!(file(), "renewed");
        api.patch(GROUP, &json!({"spec": {"env": {"SHARED": "two"}}}))
            .expect(200);
        await_env(api, &site, "SHARED", "two");

        // A value that cannot be used fails its Deploy, and the corrected one rolls out.
        change(
            api,
            json!({"healthCheck": {"timeoutSeconds": 8}, "build": null}),
        );
        api.patch(SECRET, &json!({"spec": {"data": {"url": "no URL"}}}))
            .expect(200);
        assert_says(
            &await_condition(api, SHOP, "Stalled", "True"),
            &["is not a URL", "shop-5 still serves"],
        );
        api.patch(
            SECRET,
            &json!({"spec": {"data": {"url": "mysql://a:third@db/shop"}}}),
        )
        .expect(200);
        await_env(api, &site, "port", "3306");
    });
    let rolled = deploy(api, "shop-4");
    assert_eq!(rolled["spec"]["trigger"], "secret");
    assert_eq!(rolled["status"]["build"], "shop-2");

    let later = json!({"annotations": {"setpoint/deploy-later": "true"}});
    api.patch(
        GROUP,
        &json!({"metadata": later, "spec": {"env": {"SHARED": "three"}}}),
    )
    .expect(200);
    assert_says(
        &await_condition(api, SHOP, "Stalled", "True"),
        &["EnvGroup common", "not deployed yet"],
    );
    home.run(&["restart", "shop"]).succeeds();
    assert_eq!(env(&site)["SHARED"], "two");
    api.patch(
        SECRET,
        &json!({"metadata": later, "spec": {"data": {"key": "held"}}}),
    )
    .expect(200);
    api.get(&format!("{SHOP}?wait=Ready")).expect(200);
    assert_eq!((file(), deploy_count(api)), ("renewed".into(), 8));
    home.run(&["deploy", "shop", "--skip-build"]).succeeds();
    await_env(api, &site, "SHARED", "three");
    assert_eq!(file(), "held");

    home.run(&["rollback", "service", "shop", "--to", "shop-2"])
        .succeeds();
    assert_eq!(site.text("/"), "one\nline 1\nline 2\n");
}

#[test]
fn generated_values_stay_and_services_refer_to_each_other() {
    let mut server = Server::start();
    let work = Repository::init(app(&server.home, "work", "one"), "main");
    let (api, generate) = (server.api.clone(), json!({"generate": true}));
    let of =
        |name: &str, property: &str| json!({"serviceRef": {"name": name, "property": property}});
    let service = |env: Value| json!({"source": {"git": {"url": work.0}}, "envGroups": ["common"], "env": env});
    api.put(GROUP, &json!({"spec": {"env": {"SALT": generate}}}))
        .expect(201);
    let token = json!({"serviceRef": {"name": "back", "envVar": "TOKEN"}});
    let front = json!({"KEY": generate, "TOKEN": token, "URL": of("back", "url"), "AT": of("back", "hostport"), "SELF": of("shop", "url")});
    api.put(&format!("{SHOP}/spec"), &service(front))
        .expect(201);
    until("the missing Service is named", || {
        let service = api.get(SHOP).expect(200);
        condition(&service, "Ready")["message"]
            .to_string()
            .contains("does not exist")
    });
    let (path, back) = (
        "namespaces/default/services/back",
        json!({"TOKEN": generate, "PORT": 8000, "FRONT": of("shop", "url")}),
    );
    api.put(&format!("{path}/spec"), &service(back)).expect(201);
    let [site, back] = [SHOP, path].map(|path| {
        await_condition(&api, path, "Ready", "True");
        Site::at(
            &server.home,
            api.get(path).expect(200)["status"]["url"].as_str().unwrap(),
        )
    });
    let (first, theirs) = (env(&site), env(&back));
    assert_eq!(
        [
            &first["URL"],
            &first["SELF"],
            &first["AT"],
            &theirs["FRONT"]
        ],
        [&back.url, &site.url, "back:8000", &site.url]
    );
    assert!(first["SALT"] == theirs["SALT"] && first["TOKEN"] == theirs["TOKEN"]);
    let key = first["KEY"].as_str().unwrap();
    assert!(key.len() == 44 && first["SALT"] != key && first["TOKEN"] != key);
    assert!(!api.get(&format!("{SHOP}/tree")).text.contains(key));

    server.crash_and_restart();
    change(&api, json!({"env": {"ANOTHER": generate}}));
    api.patch(path, &json!({"spec": {"env": {"PORT": 9000}}}))
        .expect(200);
    await_env(&api, &site, "AT", "back:9000");
    let later = env(&site);
    assert!(
        ["KEY", "SALT", "TOKEN"]
            .iter()
            .all(|name| later[name] == first[name])
    );
    assert_eq!(live_deploy(&api)["status"]["number"], 3);

    api.delete("namespaces/default/secrets/shop.generated-key")
        .expect(200);
    until("the value is renewed", || env(&site)["KEY"] != key);
    assert_eq!(env(&site)["ANOTHER"], later["ANOTHER"]);
}

#[test]
fn a_value_is_in_no_log_or_event_and_a_secret_is_in_no_file() {
    let server = Server::start();
    let (home, api) = (&server.home, &server.api);
    let (plain, secret, file) = (
        "marker-plain-91c4",
        "marker-secret-27be",
        "marker-file-63ad",
    );
    api.put(
        SECRET,
        &json!({"spec": {"data": {"token": secret, "key": file}}}),
    )
    .expect(201);
    // With a package.json, the detected build runs npm.
    home.file(
        "shop/package.json",
        json!({"scripts": {"build": "test -s /etc/secrets/key || true"}}).to_string(),
    );
    let site = up(home, &app(home, "shop", "one"));
    change(
        api,
        json!({"env": {"PLAIN": plain, "TOKEN": from_db("token")}, "secretFiles": {"key": from_db("key")}}),
    );
    assert_eq!(
        [&env(&site)["PLAIN"], &env(&site)["TOKEN"]],
        [plain, secret]
    );
    assert_eq!(site.text("/read?path=/etc/secrets/key"), file);
    assert_says(
        &site.text("/read?path=/proc/mounts"),
        &["tmpfs /etc/secrets tmpfs"],
    );
    change(api, json!({"build": {"command": "false"}}));

    let told = [
        home.run(&["logs", "deploy", "shop-2", "--build"])
            .succeeds(),
        home.run(&["logs", "shop"]).succeeds(),
        api.get("events?since=0").expect(200).to_string(),
        server.log(),
        std::fs::read_to_string(home.data_dir.join("machine.log")).unwrap(),
    ];
    assert_says(&told.concat(), &["npm", "starting one", "shop-3 failed"]);
    assert!(
        told.iter().all(|text| !text.contains("marker-")),
        "{told:?}"
    );
    let holders = |marker| {
        let grep = Command::new("grep")
            .args(["-rlaF", "-D", "skip", marker])
            .arg(home.scratch.path())
            .output();
        Ran::from(grep.unwrap()).stdout
    };
    // The spec is stored as it was written, which shows that the search works.
    assert_ne!(holders(plain), "");
    assert_eq!([holders(secret), holders(file)], ["", ""]);
}

#[test]
fn a_bad_env_name_or_reference_gets_a_clear_error_and_the_running_version_stays() {
    let (server, site) = running_shop();
    let (api, id) = (&server.api, site.text("/id"));
    let bad_part = json!({"secretRef": {"name": "db", "key": "url", "part": "path"}});
    api.put(GROUP, &json!({"spec": {}})).expect(201);
    for (spec, words) in [
        (
            json!({"env": {"1ST-NAME": "x"}}),
            ["spec.env.1ST-NAME", "starts with a letter"],
        ),
        (
            json!({"env": {"A": bad_part}}),
            ["spec.env.A", "password or database"],
        ),
        (
            json!({"env": {"A": {"serviceRef": {"name": "b"}}}}),
            ["spec.env.A", "either envVar or a property"],
        ),
        (
            json!({"env": {"A": {"generate": false}}}),
            ["spec.env.A", "{generate: true}"],
        ),
        (
            json!({"secretFiles": {"../passwd": from_db("key")}}),
            ["spec.secretFiles", "no folder"],
        ),
    ] {
        for path in [SHOP, GROUP] {
            api.patch(path, &json!({"spec": spec})).refused(403, &words);
        }
    }
    assert_eq!((site.text("/id"), deploy_count(api)), (id, 1));
}
