//! What tenants with misbehaving plugins cost another tenant.

use std::time::{Duration, Instant};

use futures::future::try_join_all;
use serde_json::json;

use crate::Result;
use crate::http::Endpoint;
use crate::objects::{self, Template};
use crate::report::{Report, Side};
use crate::run::Run;
use crate::setpoint::Setpoint;
use crate::timing::{Samples, millis};

/// Each is the mode of two tenants' Guards.
const WAYS: [&str; 4] = ["loop", "memory", "recurse", "flood"];
/// For each of those tenants. Together they are several times the sandbox's slots.
const WRITERS: usize = 16;

pub async fn measure(run: &Run, report: &mut Report) -> Result {
    let server = Setpoint::start(run).await?;
    let admin = &server.api;
    let definition = objects::definition("Widget")?;
    admin
        .send("POST", "/api/v1/definitions", &definition, 201)
        .await?;
    let rules = json!({"pluginRef": {"name": "cel"}, "match": {"kinds": ["Widget"]}, "settings": objects::file("rules")?});
    admin
        .send("PUT", "/api/v1/policies/rules/spec", &rules, 201)
        .await?;
    let component = run.build_component("unruly-policy")?;
    let mut unruly = Vec::new();
    for (number, mode) in WAYS.iter().chain(&WAYS).enumerate() {
        unruly.push(unruly_tenant(admin, number, mode, &component).await?);
    }

    let time = Duration::from_millis(run.size(8000, 500));
    let mut alone = writes(admin, 0, time).await?;
    let pests = unruly
        .iter()
        .flat_map(|(api, path)| (0..WRITERS).map(|_| pester(api, path)));
    let mut beside = tokio::select! {
        samples = writes(admin, 1 << 24, time) => samples?,
        ended = try_join_all(pests) => return ended.map(drop),
    };
    for percent in [50, 99] {
        let mut add = |company, samples: &mut Samples| {
            let name = format!("A tenant's write, p{percent}, {company}");
            report.add(
                Side::Setpoint,
                &name,
                millis(samples.percentile(percent)),
                "ms",
            );
        };
        add("alone", &mut alone);
        add("beside 8 unruly tenants", &mut beside);
    }
    Ok(())
}

/// Its token, and the collection that its Guard judges.
async fn unruly_tenant(
    admin: &Endpoint,
    number: usize,
    mode: &str,
    component: &[u8],
) -> Result<(Endpoint, String)> {
    let home = format!("/api/v1/namespaces/unruly-{number}");
    admin.send("PUT", &home, &json!({}), 201).await?;
    let token = json!({"metadata": {"name": "admin"}, "spec": {"role": "admin"}});
    let made = admin
        .send("POST", &format!("{home}/tokens"), &token, 201)
        .await?;
    let mut api = admin.clone();
    api.token = made["token"].as_str().map(String::from);
    // Each has a component of its own.
    let component = super::installed::marked(component, &format!("tenant-{number}"))?;
    let blob = api
        .once("POST", &format!("{home}/blobs"), &component, 201)
        .await?;
    let guard = json!({"digest": blob["digest"], "match": {"kinds": ["Widget"]}, "settings": {"mode": mode}});
    api.send("PUT", &format!("{home}/guards/own/spec"), &guard, 201)
        .await?;
    Ok((api, format!("{home}/widgets.example.com")))
}

/// Writes for ever, and is refused each time.
async fn pester(api: &Endpoint, collection: &str) -> Result {
    let (mut connection, widget) = (api.connect().await?, Template::new(&objects::widget()?));
    loop {
        let body = widget.body(fastrand::usize(..));
        let head = connection.start("POST", collection, &body).await?;
        connection.finish(&head).await?;
        match head.status {
            403 => {}
            429 => tokio::time::sleep(Duration::from_millis(100)).await,
            status => return Err(format!("an unruly tenant's write got {status}").into()),
        }
    }
}

/// Creates in the namespace `default`, one after another.
async fn writes(api: &Endpoint, first: usize, time: Duration) -> Result<Samples> {
    const PATH: &str = "/api/v1/namespaces/default/widgets.example.com";
    let (mut connection, widget) = (api.connect().await?, Template::new(&objects::widget()?));
    let (mut samples, end) = (Samples::default(), Instant::now() + time);
    for index in first.. {
        // At a steady pace, or the quick spells would make most of the samples.
        tokio::time::sleep(Duration::from_millis(5)).await;
        let (body, started) = (widget.body(index), Instant::now());
        connection.call("POST", PATH, &body, 201).await?;
        samples.push(started.elapsed());
        if started > end {
            break;
        }
    }
    Ok(samples)
}
