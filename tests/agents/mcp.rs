//! MCP by hand: the tools, their limits, and who may do what.

use std::io::{BufRead, BufReader};

use super::*;

fn tools(api: &Api) -> Vec<Value> {
    let listed = rpc(api, "tools/list", json!({}));
    listed["result"]["tools"].as_array().unwrap().clone()
}

/// The messages of a stream, as they come.
fn messages(request: RequestBuilder) -> impl Iterator<Item = Value> {
    let response = request.send().unwrap();
    assert_eq!(response.status(), 200);
    let lines = BufReader::new(response).lines().map_while(Result::ok);
    lines.filter_map(|line| line.strip_prefix("data:")?.parse().ok())
}

#[test]
fn the_tool_list_is_small_and_a_viewer_is_offered_and_allowed_no_write() {
    let Server { api, .. } = &serve();
    let all = tools(api);
    let size = json!({"tools": all}).to_string().len();
    assert!(size < 11_000, "{size}");
    for tool in &all {
        assert!(tool["outputSchema"]["properties"].is_object(), "{tool}");
        for hint in ["readOnlyHint", "destructiveHint", "idempotentHint"] {
            assert!(tool["annotations"][hint].is_boolean(), "{tool}");
        }
    }
    let viewer = api.tenant("default", "viewer");
    let offered: Vec<_> = tools(&viewer)
        .iter()
        .map(|tool| tool["name"].clone())
        .collect();
    assert_eq!(
        offered,
        [
            "discover", "schema", "get", "list", "wait", "changes", "logs", "diagnose"
        ]
    );
    refused(
        &viewer,
        "apply",
        json!({"object": widget("a", json!({}))}),
        &["403", "may not create"],
    );

    api.create_namespace("team");
    let developer = api.tenant("team", "developer");
    let made = call(
        &developer,
        "apply",
        json!({"object": widget("a", json!({}))}),
    );
    assert_eq!(made["items"][0]["namespace"], "team");
    refused(
        &viewer,
        "get",
        json!({"kind": "Widget", "name": "a", "namespace": "team"}),
        &["403"],
    );
    assert_eq!(
        call(&viewer, "list", json!({"kind": "Widget"}))["items"],
        json!([])
    );
    says(
        &rpc(
            &viewer,
            "resources/read",
            json!({"uri": "setpoint://namespaces/team/widgets/a"}),
        )["error"],
        &["may not get"],
    );

    let policy = json!({"pluginRef": {"name": "required-labels"}, "match": {"kinds": ["Widget"]}, "settings": {"labels": ["team"]}});
    call(
        api,
        "apply",
        json!({"kind": "Policy", "name": "owned", "spec": policy}),
    );
    let denied = refused(
        &developer,
        "apply",
        json!({"object": widget("b", json!({}))}),
        &["metadata.labels"],
    );
    assert_eq!(denied["error"]["policy"], "owned");
}

#[test]
fn a_refusal_names_the_field_the_cause_and_what_is_accepted() {
    let Server { api, .. } = &serve();
    let before = api.head();
    let spec = |spec| json!({"kind": "Widget", "name": "a", "spec": spec});
    let database =
        json!({"apiVersion": "setpoint/v1", "kind": "Postgres", "metadata": {"name": "db"}});
    for (tool, arguments, words) in [
        (
            "apply",
            spec(json!({"sise": 1})),
            &["spec.sise", "size"][..],
        ),
        (
            "apply",
            spec(json!({"replicas": 11})),
            &["spec.replicas", "10"],
        ),
        (
            "apply",
            json!({"object": widget("a", json!({})), "dryrun": true}),
            &["dryrun", "dryRun"],
        ),
        ("apply", json!({}), &["exactly one of"]),
        (
            "apply",
            json!({"object": database}),
            &["unsupported", "Secret"],
        ),
        ("schema", json!({"kind": "Database"}), &["unsupported"]),
        (
            "deploy",
            json!({"name": "db", "type": "redis"}),
            &["unsupported"],
        ),
        (
            "apply",
            json!({"kind": "Service", "name": "db", "spec": {"type": "postgres"}}),
            &["spec.type", "unsupported"],
        ),
        (
            "apply",
            json!({"kind": "Service", "name": "db", "spec": {"database": {}}}),
            &["spec.database", "unsupported"],
        ),
        (
            "deploy",
            json!({"name": "shop", "postgres": true}),
            &["unsupported"],
        ),
        ("deploy", json!({"name": "shop"}), &["repo", "git URL"]),
        (
            "get",
            json!({"kind": "Widgit", "name": "a"}),
            &["did you mean", "Widget"],
        ),
        ("get", json!({"kind": "Widget"}), &["name: is required"]),
        (
            "get",
            json!({"kind": "Widget", "name": "a", "namespace": "A b"}),
            &["namespace", "lower-case"],
        ),
        (
            "list",
            json!({"kind": "Widget", "limit": "many"}),
            &["limit", "whole number"],
        ),
        (
            "schema",
            json!({"kind": "Widget", "field": "spec.x"}),
            &["colour"],
        ),
        (
            "wait",
            json!({"kind": "Widget", "name": "a", "timeout": "soon"}),
            &["timeout", "30s"],
        ),
    ] {
        refused(api, tool, arguments, words);
    }
    let several = json!([widget("a", json!({})), widget("b", json!({"size": -1}))]);
    refused(api, "apply", json!({"objects": several}), &["spec.size"]);
    assert_eq!(api.head(), before);
    assert_eq!(
        rpc(api, "tools/call", json!({"name": "nothing"}))["error"]["code"],
        -32602
    );
    let garbled = Answer::from(api.request(Method::POST, "/mcp").body("{"));
    assert_eq!(garbled.expect(400)["error"]["code"], -32700);
}

#[test]
fn plans_pages_changes_and_cuts_say_what_they_leave_out() {
    let Server { api, .. } = &serve();
    let since = call(api, "discover", json!({}))["revision"].clone();
    let manifest = (0..120).map(|number| {
        widget(&format!("w{number:03}"), json!({"note": "x".repeat(1000)})).to_string()
    });
    let plan = call(
        api,
        "plan",
        json!({"manifest": manifest.collect::<Vec<_>>().join("\n---\n")}),
    );
    assert_eq!(
        (&plan["truncated"], &plan["changes"][0]["action"]),
        (&json!(true), &json!("create"))
    );
    assert_eq!(
        call(api, "apply", json!({"plan": plan["id"]}))["items"][119]["result"],
        "created"
    );

    let (mut listed, mut cursor) = (0, Value::Null);
    while listed == 0 || cursor.is_string() {
        let page = call(
            api,
            "list",
            json!({"kind": "Widget", "full": "true", "limit": 100, "continue": cursor}),
        );
        assert!(page.to_string().len() < 34_000);
        assert_eq!(names(&page)[0], format!("w{listed:03}"));
        assert_eq!(page["truncated"], page["continue"].is_string());
        (listed, cursor) = (listed + names(&page).len(), page["continue"].clone());
    }
    assert_eq!(listed, 120);
    let first = rpc(api, "resources/list", json!({}))["result"].take();
    let rest = rpc(
        api,
        "resources/list",
        json!({"cursor": first["nextCursor"]}),
    )["result"]
        .take();
    let count = |page: &Value| {
        page["resources"]
            .to_string()
            .matches("widgets.example.com/w")
            .count()
    };
    assert_eq!(
        (count(&first) + count(&rest), &rest["nextCursor"]),
        (120, &Value::Null)
    );

    let changes = call(
        api,
        "changes",
        json!({"since": since, "kind": "Widget", "limit": 100}),
    );
    assert_eq!(changes["truncated"], true);
    let later = call(
        api,
        "changes",
        json!({"since": changes["revision"], "kind": "Widget"}),
    );
    assert_eq!(
        (&later["items"][0]["name"], &later["truncated"]),
        (&json!("w100"), &json!(false))
    );

    let one = json!({"kind": "Widget", "name": "w000"});
    call(
        api,
        "apply",
        json!({"object": widget("w000", json!({"size": 7, "note": "\"é".repeat(200_000)}))}),
    );
    let cut = call(api, "get", one.clone());
    assert!(cut.to_string().len() < 34_000);
    assert_eq!(
        (&cut["cut"], &cut["spec"]["size"]),
        (&json!(["spec.note"]), &json!(7))
    );
    let never = json!({"kind": "Widget", "name": "w000", "condition": "Shipped"});
    assert_eq!(call(api, "wait", never)["met"], false);
    call(api, "rollback", one.clone());
    assert_eq!(
        call(api, "get", one),
        api.get(&format!("{WIDGETS}/w000")).expect(200)
    );
}

#[test]
fn a_session_belongs_to_its_token_and_its_streams_end_with_it() {
    let Server { api, .. } = &serve();
    let made = call(
        api,
        "apply",
        json!({"kind": "Token", "name": "agent", "spec": {"role": "viewer"}}),
    );
    let agent = api.with_token(made["items"][0]["token"].as_str().unwrap());
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let opened = Answer::from(message(&agent, "initialize", hello));
    let session = opened.headers["mcp-session-id"].to_str().unwrap();
    let within = |request: RequestBuilder| request.header("mcp-session-id", session);
    let uri = json!({"uri": "setpoint://namespaces/default/widgets"});
    let stream =
        |api: &Api| within(api.request(Method::GET, "/mcp")).header("accept", "text/event-stream");
    Answer::from(within(message(api, "ping", json!({})))).refused(404, &["no such session"]);
    Answer::from(stream(api)).refused(404, &[]);
    Answer::from(within(api.request(Method::DELETE, "/mcp"))).refused(404, &[]);

    let mut old = messages(stream(&agent));
    assert_eq!(
        messages(within(message(&agent, "resources/subscribe", uri.clone())))
            .next()
            .unwrap()["result"],
        json!({})
    );
    let listen = |uri: &Value| {
        let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
        message(
            &agent,
            "subscriptions/listen",
            json!({"_meta": meta, "notifications": {"resourceSubscriptions": [uri]}}),
        )
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", "subscriptions/listen")
    };
    says(
        &Answer::from(listen(&json!("setpoint://namespaces/other/widgets"))).expect(200)["error"],
        &["may not watch"],
    );
    let mut new = messages(listen(&uri["uri"])).skip(1);
    call(api, "apply", json!({"object": widget("a", json!({}))}));
    assert_eq!(old.next().unwrap()["params"], uri);
    assert_eq!(new.next().unwrap()["params"]["uri"], uri["uri"]);

    call(api, "delete", json!({"kind": "Token", "name": "agent"}));
    assert_eq!(old.next(), None);
    says(&new.next().unwrap()["error"], &["revoked"]);
    Answer::from(within(message(&agent, "ping", json!({})))).refused(401, &[]);

    for (header, value) in [("origin", "https://example.com"), ("host", "example.com")] {
        Answer::from(message(api, "ping", json!({})).header(header, value)).refused(403, &[]);
    }
}

#[test]
fn a_server_away_from_loopback_answers_to_any_name() {
    let home = Installation::new();
    let listen = format!("--listen=0.0.0.0:{}", home.api_port);
    let Server { api, .. } = &Server::start_in(home, &[&listen]);
    let ping = message(api, "ping", json!({})).header("host", "setpoint.example.com");
    assert_eq!(Answer::from(ping).expect(200)["result"], json!({}));
}
