use super::*;

fn start_shop() -> (Server, Api) {
    let server = start();
    server.api.create_namespace("shop");
    let admin = server.api.tenant("shop", "admin");
    (server, admin)
}

/// A policy component with a digest of its own.
fn variant(number: usize) -> Vec<u8> {
    wat::parse_str(ALLOW.replace("1024", &(1024 + 8 * number).to_string())).unwrap()
}

#[test]
fn only_a_namespaces_admin_sets_a_guard_and_it_judges_that_namespace_only() {
    let (mut server, admin) = start_shop();
    let developer = server.api.tenant("shop", "developer");
    let (path, guard) = ("namespaces/shop/guards/owned", needs_label("team"));
    developer.put(&format!("{path}/spec"), &guard).expect(403);
    upload(&developer, "namespaces/shop/blobs", variant(0)).expect(403);
    admin
        .put("namespaces/default/guards/owned/spec", &guard)
        .expect(403);
    upload(&admin, "namespaces/default/blobs", variant(0)).expect(403);
    let mut wide = guard.clone();
    wide["match"]["namespaces"] = json!(["default"]);
    admin
        .put(&format!("{path}/spec"), &wide)
        .refused(422, &["own namespace"]);
    set(&admin, path, &guard);
    developer.get(path).expect(200);
    developer.delete(path).expect(403);

    put_widget(&developer, "shop", "w", json!({})).refused(403, &["guard/owned", "labels.team"]);
    put_widget(&server.api, "default", "w", json!({})).expect(201);
    server.crash_and_restart();
    put_widget(&server.api, "shop", "w", json!({})).refused(403, &["guard/owned"]);
}

#[test]
fn a_tenant_ships_its_own_component_which_cannot_lock_anyone_in() {
    let (server, admin) = start_shop();
    let developer = server.api.tenant("shop", "developer");
    put_widget(&admin, "shop", "kept", json!({})).expect(201);
    let file = setpoint_test_plugins::policy();
    let mut command = server
        .home
        .command(&["guard", "install", file.to_str().unwrap()]);
    command.args([
        "-n",
        "shop",
        "--name",
        "own",
        "--settings",
        r#"{"mode": "trap"}"#,
    ]);
    command
        .env("SETPOINT_URL", &admin.url)
        .env("SETPOINT_TOKEN", &admin.token);
    let mut install = || Ran::from(command.output().unwrap()).succeeds();
    assert_eq!(install(), "guard/own created\n");
    let every = json!({"spec": {"match": {"operations": ["create", "update", "delete"]}}});
    let guard = admin
        .patch("namespaces/shop/guards/own", &every)
        .expect(200);
    assert_eq!(install(), "guard/own unchanged\n");
    put_widget(&admin, "shop", "w", json!({})).refused(403, &["guard/own", "trapped"]);
    admin
        .delete("namespaces/shop/widgets.example.com/kept")
        .expect(403);

    let borrowed = server
        .api
        .put("namespaces/default/guards/g/spec", &guard["spec"]);
    borrowed.refused(422, &["no such component"]);
    set(&admin, "namespaces/shop/guards/second", &guard["spec"]);
    admin.delete("namespaces/shop/guards/second").expect(200);
    let tokens = admin.get("namespaces/shop/tokens").expect(200);
    for name in names(&tokens) {
        server
            .api
            .delete(&format!("namespaces/shop/tokens/{name}"))
            .expect(200);
    }
    developer.get("namespaces/shop/guards").expect(401);
    server
        .api
        .delete("namespaces/shop?wait=Deleted&timeout=100s")
        .expect(200);
    server.api.get("namespaces/shop").expect(404);
    let blobs = server.home.data_dir.join("blobs/namespaces/shop");
    until("its components are gone", || {
        blobs.read_dir().unwrap().next().is_none()
    });
}

#[test]
fn a_tenants_components_are_policies_and_are_bounded_like_its_guards() {
    let (_server, admin) = start_shop();
    let send = |component| upload(&admin, "namespaces/shop/blobs", component);
    let limits = admin.get("/api/v1").expect(200)["limits"].take();
    let limit = |name: &str| limits[name].as_u64().unwrap() as usize;
    send(vec![0; limit("guardComponentBytes") + 1]).expect(413);
    let function = std::fs::read(setpoint_test_plugins::function()).unwrap();
    send(function).refused(422, &["a Guard needs a policy"]);
    let import = r#"(import "setpoint:plugin/machine@0.1.0" (instance (export "call" (func))))"#;
    send(wat::parse_str(ALLOW.replace(";; IMPORTS", import)).unwrap()).refused(422, &["pure"]);

    let place = |number: usize| format!("namespaces/shop/guards/g{number}");
    let specs = Vec::from_iter((0..limit("guardComponentsPerNamespace")).map(|number| {
        let spec = json!({"digest": send(variant(number)).expect(201)["digest"]});
        set(&admin, &place(number), &spec);
        spec
    }));
    send(variant(99)).refused(409, &["delete a Guard"]);
    admin.delete(&place(0)).expect(200);
    send(variant(99)).expect(201);
    admin
        .put(&(place(0) + "/spec"), &specs[0])
        .refused(422, &["no such component"]);

    (1..=limit("guardsPerNamespace")).for_each(|number| set(&admin, &place(number), &specs[1]));
    admin
        .put(&(place(0) + "/spec"), &specs[1])
        .refused(409, &["at most"]);
    put_widget(&admin, "shop", "w", json!({})).expect(201);
}
