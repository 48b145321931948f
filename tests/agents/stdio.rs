//! `setpoint mcp`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::*;

#[test]
fn calls_and_subscriptions_outlast_a_restart_and_the_end_of_input_is_answered() {
    let mut server = serve();
    let mut command = server.home.command(&["mcp"]);
    let mut bridge = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = bridge.stdin.take().unwrap();
    let lines = BufReader::new(bridge.stdout.take().unwrap()).lines();
    let mut output = lines.map(|line| line.unwrap().parse::<Value>().unwrap());
    let request = |method, params| json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
    let uri = json!({"uri": "setpoint://namespaces/default/widgets/a"});

    writeln!(input, "not JSON").unwrap();
    assert_eq!(output.next().unwrap()["error"]["code"], -32700);
    writeln!(
        input,
        "{}",
        request("resources/subscribe", json!({"uri": "other://a"}))
    )
    .unwrap();
    says(&output.next().unwrap()["error"], &["no such resource"]);
    writeln!(input, "{}", request("resources/subscribe", uri.clone())).unwrap();
    assert_eq!(output.next().unwrap()["result"], json!({}));
    server.crash_and_restart();
    // The first notice is for whatever it may have missed.
    assert_eq!(output.next().unwrap()["params"], uri);
    call(
        &server.api,
        "apply",
        json!({"object": widget("a", json!({}))}),
    );
    assert_eq!(output.next().unwrap()["params"], uri);

    let get = json!({"name": "get", "arguments": {"kind": "Widget", "name": "a"}});
    writeln!(input, "{}", request("tools/call", get)).unwrap();
    drop(input);
    assert_eq!(
        output.next().unwrap()["result"]["structuredContent"]["spec"]["colour"],
        "grey"
    );
    assert!(bridge.wait().unwrap().success());
}
