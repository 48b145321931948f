use super::*;

#[test]
fn cel_rules_read_the_object_the_old_one_and_the_user() {
    let server = start();
    let api = &server.api;
    let rules = json!([
        {"expression": "object.spec.size <= 5 || user.admin", "message": "too big", "path": "spec.size"},
        {"expression": "oldObject == null || object.spec.size >= oldObject.spec.size", "message": "it only grows"},
    ]);
    set(
        api,
        "policies/size",
        &on_widgets("cel", json!({"rules": rules})),
    );
    let named = json!([{"expression": "object.metadata.name.matches('^[a-z]+$')"}]);
    set(
        api,
        "policies/name",
        &on_widgets("cel", json!({"rules": named})),
    );
    let tenant = api.tenant("default", "developer");
    let put = |api: &Api, name, spec| api.put(&format!("{WIDGETS}/{name}/spec"), &spec);

    let problem = put(&tenant, "w", json!({"size": 6})).refused(403, &["policy size"]);
    assert_eq!(
        problem["errors"],
        json!([{"path": "spec.size", "message": "too big"}])
    );
    put(&tenant, "w1", json!({"size": 3})).refused(403, &["policy name", "must satisfy"]);
    put(&tenant, "w", json!({})).refused(403, &["no such key: size"]);
    put(&tenant, "w", json!({"size": 3})).expect(201);
    put(&tenant, "w", json!({"size": 2})).refused(403, &["it only grows"]);
    put(api, "w", json!({"size": 6})).expect(200);
}

#[test]
fn a_cel_rule_that_does_not_compile_is_refused_when_it_is_written() {
    let server = start();
    for place in ["policies/p/spec", "namespaces/default/guards/g/spec"] {
        for expression in ["object.spec.", "objet.spec.size > 1", "1 + 1"] {
            let rules = json!({"rules": [{"expression": "true"}, {"expression": expression}]});
            let answer = server.api.put(place, &on_widgets("cel", rules));
            let problem = answer.refused(422, &["does not compile"]);
            assert_eq!(
                problem["errors"][0]["path"],
                "spec.settings.rules[1].expression"
            );
        }
    }
}

#[test]
fn only_addresses_plainly_under_an_allowed_one_pass() {
    let server = Server::start();
    let api = &server.api;
    let free = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    api.post("definitions", &definition("Widget", free))
        .expect(201);
    let write = |settings| {
        api.put(
            "policies/sources/spec",
            &on_widgets("allowed-sources", settings),
        )
    };
    write(json!({})).refused(422, &["set git, registries or both"]);
    write(json!({"git": ["https://*.example.com"]})).refused(422, &["spec.settings.git[0]"]);
    write(json!({
        "git": ["https://example.com", "ssh://git.test/acme", "https://git.test/acme/", "https://git.test/one/repo"],
        "registries": ["registry.test/acme", "docker.io/library"],
        "imagePaths": ["spec.containers.image"],
    }))
    .expect(201);

    for line in include_str!("sources.txt").lines() {
        let [verdict, what, address] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        let (spec, path) = match what {
            "git" => (
                json!({"source": {"git": {"url": address}}}),
                "spec.source.git.url",
            ),
            _ => (
                json!({"containers": [{}, {"image": address}]}),
                "spec.containers[1].image",
            ),
        };
        let answer = api.put(&format!("{WIDGETS}/w/spec"), &spec);
        assert_eq!(
            answer.status < 300,
            verdict == "allow",
            "{line}: {}",
            answer.text
        );
        if verdict == "deny" {
            assert_eq!(answer.expect(403)["errors"][0]["path"], path);
        }
    }
}
