//! One read and one write through MCP and GraphQL, over the same through REST.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::Result;
use crate::http::Connection;
use crate::load::Load;
use crate::objects::{self, Template, WIDGETS};
use crate::report::{PER_SECOND, Report, Side};
use crate::run::Run;
use crate::setpoint::Setpoint;
use crate::timing::{Samples, in_time, millis};

const FIELDS: &str = "metadata { name resourceVersion labels } spec { image replicas tier ports { name port } env notes }";

/// A request about one object. Both doors refuse with 200, so each answer must also hold a resourceVersion.
struct Call {
    method: &'static str,
    path: Template,
    body: Option<Template>,
    status: u16,
}

impl Call {
    fn rest(method: &'static str, body: Option<&Value>, status: u16) -> Self {
        Self {
            method,
            path: Template::of_text(&format!("{WIDGETS}/{}", objects::name(0))),
            body: body.map(Template::new),
            status,
        }
    }

    fn post(path: &str, body: &Value) -> Self {
        Self {
            path: Template::of_text(path),
            ..Self::rest("POST", Some(body), 200)
        }
    }

    fn mcp(tool: &str, arguments: &Value) -> Self {
        let params = json!({"name": tool, "arguments": arguments});
        Self::post(
            "/mcp",
            &json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}),
        )
    }

    fn graphql(query: &str, variables: &Value) -> Self {
        Self::post("/graphql", &json!({"query": query, "variables": variables}))
    }

    async fn make(&self, connection: &mut Connection, number: usize) -> Result {
        let path = String::from_utf8(self.path.body(number))?;
        let body = self
            .body
            .as_ref()
            .map(|body| body.body(number))
            .unwrap_or_default();
        let answer = str::from_utf8(
            connection
                .call(self.method, &path, &body, self.status)
                .await?,
        )?;
        if !answer.contains("resourceVersion") {
            return Err(format!("{path} answered {answer}").into());
        }
        Ok(())
    }
}

pub async fn measure(run: &Run, report: &mut Report) -> Result {
    let server = Setpoint::start(run).await?;
    let (api, widget) = (&server.api, objects::widget()?);
    objects::install_widgets(api).await?;
    let (mut load, mut connection) = (Load::connect(api).await?, api.connect().await?);
    let (stored, one_by_one, at_once) = run.size((1000, 3000, 5000), (10, 10, 70));
    load.create(WIDGETS, &Template::new(&widget), 0..stored)
        .await?;

    let name = objects::name(0);
    let read = format!("query($name: String!) {{ widget(name: $name) {{ {FIELDS} }} }}");
    let write = "mutation($object: JSON!) { apply(object: $object) { result resourceVersion } }";
    let reads = [
        Call::rest("GET", None, 200),
        Call::mcp("get", &json!({"kind": "Widget", "name": name})),
        Call::graphql(&read, &json!({"name": name})),
    ];
    let writes = [
        Call::rest("PUT", Some(&widget), 201),
        Call::mcp("apply", &json!({"object": widget})),
        Call::graphql(write, &json!({"object": widget})),
    ];
    let mut unused = stored;
    for (what, calls) in [("Read", reads), ("Write", writes)] {
        let is_read = what == "Read";
        let object = |number| if is_read { number % stored } else { number };
        // Call by call, since a short call takes three times as long while client and server are on different cores.
        let mut samples: [Samples; 3] = Default::default();
        for _ in 0..one_by_one {
            for (call, samples) in calls.iter().zip(&mut samples) {
                unused += 1;
                let started = Instant::now();
                in_time("a call", call.make(&mut connection, object(unused))).await?;
                samples.push(started.elapsed());
            }
        }
        let times = samples.map(|mut all| millis(all.median()) * 1e3);
        let mut rates = [0f64; 3];
        // The doors take turns, so that none always has the smaller store or the quieter moment.
        for round in 0..run.size(3, 1) {
            for door in (0..3).map(|place| (place + round) % 3) {
                let call = &calls[door];
                let numbers = unused + 1..unused + 1 + at_once * if is_read { 10 } else { 1 };
                unused = numbers.end;
                let each = async |connection: &mut Connection, number| {
                    call.make(connection, object(number)).await
                };
                rates[door] = rates[door].max(load.drive(numbers, Duration::MAX, each).await?);
            }
        }
        report.add(
            Side::Setpoint,
            &format!("{what} through REST, one at a time"),
            times[0],
            "µs",
        );
        report.add(
            Side::Setpoint,
            &format!("{what}s through REST, under load"),
            rates[0],
            PER_SECOND,
        );
        for (door, name) in [(1, "MCP"), (2, "GraphQL")] {
            for (how, ratio) in [
                ("one at a time", times[door] / times[0]),
                ("under load", rates[0] / rates[door]),
            ] {
                report
                    .add(
                        Side::Setpoint,
                        &format!("{what} through {name} over REST, {how}"),
                        ratio,
                        "×",
                    )
                    .at_most(1.5);
            }
        }
    }
    Ok(())
}
