//! Runs of Templates, and writes that are held for approval.

mod approvals;
mod approvers;
mod crashes;
mod examples;
mod held;
mod runs;

use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

use crate::harness::*;

const RUNS: &str = "namespaces/default/runs";

/// A server that has the Widget kind.
fn serve() -> Server {
    let server = Server::start();
    server.api.define_widgets();
    server
}

/// Lets the `http` action reach the server at this URL.
fn grant(api: &Api, url: &str) {
    let grants = [url.replace("http://", "http=")];
    api.patch("plugins/http", &json!({"spec": {"grants": grants}}))
        .expect(200);
}

fn put_template(api: &Api, name: &str, spec: Value) -> Answer {
    api.put(&format!("namespaces/default/templates/{name}/spec"), &spec)
}

fn run_of(template: &str, input: Value) -> Value {
    json!({"metadata": {"generateName": "run-"}, "spec": {"template": template, "input": input}})
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

/// Of a Run or an Approval.
fn path_of(object: &Value) -> String {
    let resource = object["kind"].as_str().unwrap().to_lowercase() + "s";
    match object["metadata"]["namespace"].as_str() {
        Some(namespace) => format!("namespaces/{namespace}/{resource}/{}", name_of(object)),
        None => format!("{resource}/{}", name_of(object)),
    }
}

/// Posts to the object's subresource.
fn tell(api: &Api, object: &Value, what: &str, body: Value) -> Answer {
    api.post(&format!("{}/{what}", path_of(object)), &body)
}

fn approve(api: &Api, approval: &Value) -> Answer {
    tell(api, approval, "approve", json!({}))
}

/// The object once it is Ready or Stalled, which must be in this phase.
#[track_caller]
fn ends(api: &Api, object: &Value, phase: &str) -> Value {
    let path = format!("{}?wait=Ready&timeout=100s", path_of(object));
    let object = api.get(&path).expect(200);
    assert_eq!(object["status"]["phase"], phase, "{object:#}");
    object
}

/// The Approval that this step of the Run waits for.
fn awaited(api: &Api, run: &Value, step: usize) -> Value {
    let name = eventually("the step waits for an Approval", || {
        let run = api.get(&path_of(run)).expect(200);
        assert_ne!(run["status"]["phase"], "Failed", "{run:#}");
        let name = run["status"]["steps"][step]["approval"]["name"].as_str();
        name.map(String::from)
    });
    api.get(&format!("namespaces/default/approvals/{name}"))
        .expect(200)
}

/// A client with a token that `minter` makes in the default namespace.
fn mint(minter: &Api, name: &str, role: &str) -> Api {
    let token = json!({"metadata": {"name": name}, "spec": {"role": role}});
    let made = minter.post("namespaces/default/tokens", &token).expect(201);
    minter.with_token(made["token"].as_str().unwrap())
}

/// The spec of a Policy or a Guard that holds the matching writes for which the expression is false.
fn holding(matching: Value, expression: &str, approval: Value) -> Value {
    let rule =
        json!({"expression": expression, "otherwise": "needsApproval", "message": "ask first"});
    json!({"pluginRef": {"name": "cel"}, "match": matching, "approval": approval, "settings": {"rules": [rule]}})
}

fn set(api: &Api, path: &str, spec: &Value) {
    let answer = api.put(&format!("{path}/spec"), spec);
    assert!(matches!(answer.status, 200 | 201), "{}", answer.text);
}

fn run_as(server: &Server, api: &Api, args: &[&str]) -> Ran {
    let mut command = server.home.command(args);
    command.env("SETPOINT_TOKEN", &api.token);
    command.output().unwrap().into()
}

/// Runs SQL on the store of a server that is stopped.
fn alter_store(server: &Server, sql: String) {
    let url = format!("sqlite://{}/store.db", server.home.data_dir.display());
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut store = SqliteConnection::connect(&url).await.unwrap();
        let altered = sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut store).await;
        assert!(altered.unwrap().rows_affected() > 0);
        store.close().await.unwrap();
    });
}

/// Fails if the text is anywhere in the store's files.
#[track_caller]
fn assert_not_stored(server: &Server, text: &str) {
    let files = std::fs::read_dir(&server.home.data_dir).unwrap();
    let mut read = 0;
    for file in files.map(|file| file.unwrap().path()) {
        if file.file_name().unwrap().to_string_lossy().contains(".db") {
            let content = std::fs::read(&file).unwrap();
            assert!(
                !String::from_utf8_lossy(&content).contains(text),
                "{file:?}"
            );
            read += 1;
        }
    }
    assert!(read > 0, "no database was found");
}
