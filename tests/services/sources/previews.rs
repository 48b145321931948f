//! Previews of Services that have a disk, or run an image.

use super::publisher::{Layer, Publisher, architecture, login};
use super::*;
use crate::authoring::registry::Access;

const PREVIEWS: &str = "namespaces/default/previews";
const DISKS: &str = "namespaces/default/disks";

fn await_log(site: &Site, text: &str) {
    until(&format!("the disk holds {text:?}"), || {
        site.get("/log").text == text
    });
}

fn await_only_the_real_disk(server: &Server) {
    until("the copy's disk is gone, with its files", || {
        let disks = server.api.get(DISKS).expect(200);
        names(&disks) == ["data"] && entries(server, "machine/disks").len() == 1
    });
}

#[test]
fn a_branch_gets_an_empty_disk_that_outlasts_its_commits_and_goes_with_it() {
    let server = Server::start();
    let (home, api) = (&server.home, &server.api);
    let spec = json!({
        "source": {"hosted": {}},
        "start": {"command": "cat index.html >> /data/log; exec busybox httpd -f -p $PORT -h /data"},
        "disk": {"name": "data", "mountPath": "/data", "size": "20Mi"},
        "previews": {"branches": true, "replicas": 2},
    });
    api.put(&format!("{SHOP}/spec"), &spec).expect(201);
    let work = Repository::init(page(home, "work", "real "), "main");
    let push = |refspec| {
        work.git(&["push", &remote(api, "shop"), refspec])
            .succeeds()
    };
    let push_topic = |text| {
        page(home, "work", text);
        work.commit();
        push("HEAD:refs/heads/topic")
    };
    push("main");
    let real = serving(&server, &api.get(SHOP).expect(200));
    push_topic("first ");
    let name = names(&api.get(PREVIEWS).expect(200))[0].to_owned();
    let preview = api.get(&format!("{PREVIEWS}/{name}?wait=Ready&timeout=100s"));
    let copy = serving(&server, &preview.expect(200));
    assert_eq!(copy.text("/log"), "first ");

    // A smaller size leaves both disks as they are, and holds nothing up.
    change(api, json!({"disk": {"size": "10Mi"}}));
    push_topic("second ");
    await_log(&copy, "first second ");
    let own = format!("{DISKS}/{name}");
    assert_eq!(api.get(&own).expect(200)["spec"]["size"], "20Mi");
    api.delete(&own).refused(403, &[&name, "uses it"]);

    push(":topic");
    await_only_the_real_disk(&server);
    assert_eq!(real.text("/log"), "real ");
}

#[test]
fn a_developer_previews_another_tag_of_a_private_image_and_no_other_local_image() {
    if !has("docker-registry") {
        return;
    }
    let server = Server::start();
    let (home, api) = (&server.home, &server.api);
    let ca = fs::read(home.data_dir.join("ca.pem")).unwrap();
    let publisher = Publisher::start(Access::Password, &ca);
    for tag in ["one", "two"] {
        let script =
            format!("echo {tag} $KEY >> /data/log; exec busybox httpd -f -p $PORT -h /data");
        let config = json!({"Cmd": ["/bin/busybox", "sh", "-c", script], "User": "1000"});
        publisher.image(tag, architecture(), config, &[Layer::busybox().plain()]);
    }
    secret(api, "login", login());
    secret(api, "production", json!({"key": "secret"}));
    let spec = json!({
        "source": {"image": publisher.name("one"), "credentials": "login"},
        "env": {"KEY": {"secretRef": {"name": "production", "key": "key"}}},
        "disk": {"name": "data", "mountPath": "/data", "size": "20Mi"},
    });
    let real = serving(&server, &declare(api, SHOP, spec));
    let printed = home.run(&["preview", "shop", "--image", &publisher.name("two")]);
    assert_eq!(Site::printed(home, printed).text("/log"), "two\n");
    let name = names(&api.get(PREVIEWS).expect(200))[0].to_owned();

    let (developer, path) = (
        api.tenant("default", "developer"),
        format!("{PREVIEWS}/{name}"),
    );
    let preview = |image: String| {
        declare(
            &developer,
            &path,
            json!({"service": "shop", "image": image}),
        )
    };
    let copy = serving(&server, &preview(publisher.name("one")));
    await_log(&copy, "two\none\n");
    let other = format!("{}/other/app:one", publisher.registry.host);
    assert_says(
        failure(&preview(other)),
        &["private address", "another tag"],
    );
    assert_says(failure(&preview("A B".into())), &["lower-case"]);
    let branch = declare(
        &developer,
        &path,
        json!({"service": "shop", "branch": "main"}),
    );
    assert_says(failure(&branch), &["set spec.image"]);

    developer.delete(&path).expect(200);
    await_only_the_real_disk(&server);
    assert_eq!(real.text("/log"), "one secret\n");
}
