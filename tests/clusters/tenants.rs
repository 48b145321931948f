use super::*;

const SITE: &str = "namespaces/shop/sites.example.com/a";
/// It is in the manifest, and nowhere in what the tenant wrote.
const PRIVATE: &str = "only-in-the-manifest";

#[test]
fn a_composition_emits_a_manifest_that_its_tenant_sees_through_no_door() {
    let Some(kube) = Kube::api_server() else {
        return;
    };
    let server = Server::start_in(Installation::new(), &["--allow-private", "127.0.0.1/32"]);
    let (api, namespace, receiver) = (&server.api, kube.namespace("tenants"), Peer::start());
    kube.onboard(api, "east");
    api.create_namespace("shop");
    let tenant = api.tenant("shop", "admin");
    let schema = json!({"type": "object", "properties": {"key": {"type": "string"}}});
    api.post("definitions", &definition("Site", schema))
        .expect(201);
    let composition = include_str!("site-composition.yaml").replace("NAMESPACE", &namespace);
    let composition: Value = serde_saphyr::from_str(&composition).unwrap();
    api.post("compositions", &composition).expect(201);

    put_secret(
        &tenant,
        "shop",
        "hook",
        json!({"key": format!("whsec_{}", "A".repeat(32))}),
    );
    let hook =
        json!({"url": receiver.reply("/", 204), "secretRef": {"name": "hook", "key": "key"}});
    tenant
        .put("namespaces/shop/webhooks/all/spec", &hook)
        .expect(201);
    let rules = |rule: Value| json!({"pluginRef": {"name": "cel"}, "match": {"kinds": ["KubernetesObject"]}, "settings": {"rules": [rule]}});
    let guard = rules(json!({"expression": "false", "message": "a Guard saw it"}));
    tenant
        .put("namespaces/shop/guards/spy/spec", &guard)
        .expect(201);

    let mut shown = vec![
        tenant
            .put(&format!("{SITE}/spec?dryRun=true"), &json!({"key": "a"}))
            .expect(200),
    ];
    tenant
        .put(&format!("{SITE}/spec"), &json!({"key": "a"}))
        .expect(201);
    shown.push(ready(&tenant, SITE));
    let remote = format!("/api/v1/namespaces/{namespace}/configmaps/site");
    assert_eq!(
        kube.get(&remote).expect(200)["data"][format!("{PRIVATE}-a")],
        "yes"
    );
    // The cluster's refusal quotes the manifest.
    tenant
        .put(&format!("{SITE}/spec"), &json!({"key": "no key"}))
        .expect(200);
    mentions(
        &failure(api, "namespaces/shop/kubernetesobjects/site", "Invalid"),
        &[PRIVATE],
    );
    shown.push(await_condition(
        &tenant, SITE, "Synced", "reason", "Invalid",
    ));
    let hold =
        rules(json!({"expression": "false", "otherwise": "needsApproval", "message": "ask"}));
    api.put("policies/held/spec", &hold).expect(201);
    tenant
        .put(&format!("{SITE}/spec"), &json!({"key": "b"}))
        .expect(200);
    shown.push(await_condition(
        &tenant,
        SITE,
        "Synced",
        "reason",
        "NeedsApproval",
    ));

    let objects = "namespaces/shop/kubernetesobjects";
    for path in ["", "/site", "/site/history", "?watch=true"] {
        tenant
            .get(&format!("{objects}{path}"))
            .refused(403, &["administrators"]);
    }
    tenant.get("clusters/east").expect(403);
    let own = on("east", config_map(&namespace, "own", json!({})));
    tenant.put(&format!("{objects}/own"), &own).expect(403);
    for path in ["tree", "explain", "history"].map(|door| format!("{SITE}/{door}")) {
        shown.push(tenant.get(&path).expect(200));
    }
    shown.push(tenant.get("namespaces/shop/approvals").expect(200));
    let query = json!({"query": "{ resources(kind: \"KubernetesObject\", namespace: \"shop\") { items { name } } }"});
    mentions(&tenant.post("/graphql", &query).text, &["administrators"]);
    let shown = Value::from(shown).to_string();
    assert!(!shown.contains(PRIVATE), "{shown}");

    put_secret(&tenant, "shop", "last", json!({"a": "b"}));
    let delivered = eventually("the last event is delivered", || {
        let all = String::from_iter(receiver.received("/").into_iter().map(|one| one.body));
        all.contains("\"last\"").then_some(all)
    });
    for events in [delivered, tenant.get("events").expect(200).to_string()] {
        assert!(
            events.contains("sites.example.com") && !events.contains("kubernetesobjects"),
            "{events}"
        );
    }

    api.delete("policies/held");
    delete(&tenant, SITE);
    kube.get(&remote).expect(404);
}
