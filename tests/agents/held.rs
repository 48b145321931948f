//! Approvals and workflows, as an agent meets them.

use super::*;

#[test]
fn a_held_write_and_a_waiting_run_name_their_approval_and_go_on_after_it() {
    let Server { api, .. } = &serve();
    for manifest in [
        include_str!("../../examples/approvals/agent.yaml"),
        include_str!("files/greet.yaml"),
    ] {
        call(api, "apply", json!({"manifest": manifest}));
    }
    let mint = |namespace, name| {
        let token = json!({"kind": "Token", "namespace": namespace, "name": name, "spec": {"role": "admin"}});
        api.with_token(
            call(api, "apply", token)["items"][0]["token"]
                .as_str()
                .unwrap(),
        )
    };
    let (agent, alice) = (&mint("preview", "agent"), &mint("production", "alice"));
    let approve = |person: &Api, approval: &Value| {
        let [namespace, name] =
            ["namespace", "name"].map(|field| approval[field].as_str().unwrap());
        person
            .post(
                &format!("namespaces/{namespace}/approvals/{name}/approve"),
                &json!({}),
            )
            .expect(200);
    };

    let target = json!({"kind": "Widget", "namespace": "production", "name": "a"});
    call(
        agent,
        "apply",
        json!({"object": widget("a", json!({})), "namespace": "production"}),
    );
    let held = call(agent, "delete", target.clone());
    says(&held, &["held", "nothing has changed", "setpoint approve"]);
    let asked = ask(
        agent,
        r#"mutation { deleteWidget(namespace: "production", name: "a") }"#,
        json!({}),
    );
    let extensions = &asked["errors"][0]["extensions"];
    assert_eq!(extensions["code"], "NEEDS_APPROVAL");
    assert_eq!(
        extensions["approval"]["metadata"]["name"],
        held["approval"]["name"]
    );
    call(agent, "get", target.clone());
    approve(alice, &held["approval"]);
    assert_eq!(call(agent, "wait", held["approval"].clone())["met"], true);
    refused(agent, "get", target, &["404"]);

    let run = |input| json!({"template": "greet", "namespace": "preview", "input": input, "idempotencyKey": "once", "timeout": 100});
    refused(agent, "run_workflow", run(json!({})), &["who", "required"]);
    let (mut dry, before) = (run(json!({"who": "bob"})), api.head());
    dry["dryRun"] = true.into();
    says(&call(agent, "run_workflow", dry)["changes"], &["bob"]);
    assert_eq!(api.head(), before);
    let waiting = call(agent, "run_workflow", run(json!({"who": "bob"})));
    assert_eq!(waiting["phase"], "Waiting");
    approve(api, &waiting["approval"]);
    let of_run = json!({"kind": "Run", "namespace": "preview", "name": waiting["name"]});
    assert_eq!(call(agent, "wait", of_run)["met"], true);
    let again = call(agent, "run_workflow", run(json!({"who": "bob"})));
    assert_eq!(
        (&again["name"], &again["steps"][1]["phase"]),
        (&waiting["name"], &json!("Succeeded"))
    );
}
