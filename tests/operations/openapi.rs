use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::*;

fn references<'a>(value: &'a Value, found: &mut BTreeSet<&'a str>) {
    found.extend(value["$ref"].as_str());
    let fields = value
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values());
    for child in fields.chain(value.as_array().into_iter().flatten()) {
        references(child, found);
    }
}

#[test]
fn the_document_follows_what_is_installed_in_json_schema_2020() {
    let server = Server::start();
    let api = &server.api;
    let fields = json!({
        "share": {"type": "number", "minimum": 0, "exclusiveMinimum": true, "maximum": 1, "exclusiveMaximum": false},
        "port": {"x-kubernetes-int-or-string": true, "nullable": true},
        "tier": {"type": "string", "enum": ["a"], "nullable": true},
        "nullable": {"type": "array", "items": {"type": "string", "nullable": true}},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    });
    let gadget = definition("Gadget", json!({"type": "object", "properties": fields}));
    api.post("definitions", &gadget).expect(201);

    let document = api
        .tenant("default", "viewer")
        .get("openapi.json")
        .expect(200);
    assert_eq!(document["openapi"], "3.1.0");
    assert_eq!(
        document["components"]["schemas"]["example.com.Gadget.Spec"],
        json!({"type": "object", "additionalProperties": false, "properties": {
            "share": {"type": "number", "exclusiveMinimum": 0, "maximum": 1},
            "port": {"x-kubernetes-int-or-string": true, "type": ["integer", "string", "null"]},
            "tier": {"anyOf": [{"type": "string", "enum": ["a"]}, {"type": "null"}]},
            "nullable": {"type": "array", "items": {"type": ["string", "null"]}},
            "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        }})
    );
    let object = "/api/v1/namespaces/{namespace}/gadgets.example.com/{name}";
    assert!(document["paths"][object]["put"].is_object());
    assert!(document["paths"][format!("{object}/scale")].is_null());
    let mut found = BTreeSet::new();
    references(&document, &mut found);
    for reference in found {
        assert!(
            document.pointer(&reference[1..]).is_some(),
            "{reference} leads nowhere"
        );
    }

    api.delete("definitions/gadgets.example.com?wait=Deleted")
        .expect(200);
    assert!(api.get("openapi.json").expect(200)["paths"][object].is_null());
    api.with_token("wrong").get("openapi.json").expect(401);
}

#[test]
fn every_route_is_documented_and_every_documented_operation_has_a_route() {
    let server = Server::start();
    let api = &server.api;
    let mut global = definition(
        "Pool",
        json!({"type": "object", "properties": {"replicas": {"type": "integer"}}}),
    );
    global["spec"]["scope"] = "Cluster".into();
    global["spec"]["composite"] = true.into();
    api.post("definitions", &global).expect(201);
    let (document, discovery) = (
        api.get("openapi.json").expect(200),
        api.get("/api/v1").expect(200),
    );

    let mut operations = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        let methods = item
            .as_object()
            .unwrap()
            .keys()
            .filter(|key| *key != "parameters");
        operations.extend(methods.map(|method| format!("{} {path}", method.to_uppercase())));
    }
    let routes = discovery["routes"].as_array().unwrap().iter();
    let routes: Vec<_> = routes.map(|route| route.as_str().unwrap()).collect();
    // Only `{resource}` stands for a part that the document spells out.
    let serves = |route: &str, operation: &str| {
        let (route, operation): (Vec<_>, Vec<_>) =
            (route.split('/').collect(), operation.split('/').collect());
        route.len() == operation.len()
            && route.iter().zip(operation).all(|(part, given)| {
                *part == given
                    || *part == "{resource}"
                    || (part.contains('{') && given.contains('{'))
            })
    };
    let only_refuses = |route: &str| route.ends_with("/status") && !route.starts_with("GET");
    let mut undocumented = routes.clone();
    // Render documents its own API.
    undocumented.retain(|route| !route.contains(" /v1/"));
    undocumented
        .retain(|route| !only_refuses(route) && !operations.iter().any(|it| serves(route, it)));
    assert!(
        undocumented.is_empty(),
        "add to host/api/src/openapi: {undocumented:#?}"
    );
    operations.retain(|operation| !routes.iter().any(|route| serves(route, operation)));
    assert!(operations.is_empty(), "no route serves {operations:#?}");
}
