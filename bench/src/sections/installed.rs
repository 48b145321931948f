//! What plugins cost while nothing uses them.

use serde_json::json;

use crate::Result;
use crate::plane::Plane;
use crate::report::{Report, Side};
use crate::run::Run;
use crate::setpoint::Setpoint;
use crate::timing::{Samples, millis};

pub async fn measure(run: &Run, report: &mut Report) -> Result {
    let (count, restarts) = run.size((200, 15), (2, 1));
    let component = run.build_component("bench-policy")?;
    let bare = Plane::Setpoint(Setpoint::start(run).await?);
    bare.settle().await?;
    let full = Plane::Setpoint(Setpoint::start(run).await?);
    for number in 0..count {
        // One is new in every run, so that what the compiler leaves in memory is always counted.
        let salt = if number == 0 { fastrand::u32(..) } else { 0 };
        let name = format!("plugin-{number}-{salt}");
        let blob = full
            .api()
            .once("POST", "/api/v1/blobs", &marked(&component, &name)?, 201)
            .await?;
        let plugin = json!({
            "apiVersion": "setpoint/v1",
            "kind": "Plugin",
            "metadata": {"name": name},
            "spec": {"digest": blob["digest"]},
        });
        full.api()
            .send("POST", "/api/v1/plugins", &plugin, 201)
            .await?;
    }
    full.settle().await?;
    let name = format!("Memory added by {count} plugins");
    let added = full.rss()? - bare.rss()?;
    report
        .add(
            Side::Setpoint,
            &format!("{name}, once installed"),
            added,
            "MB",
        )
        .at_most(50.0);

    // In turns, so that a slow spell of the machine falls on both.
    let mut planes = [bare, full].map(|plane| (plane, Samples::default()));
    for _ in 0..restarts {
        for (plane, starts) in &mut planes {
            starts.push(plane.restart("/api/v1/namespaces/default").await?);
        }
    }
    let [(bare, without), (full, with)] =
        planes.map(|(plane, mut starts)| (plane, millis(starts.median())));
    full.settle().await?;
    let added = full.rss()? - bare.rss()?;
    report
        .add(
            Side::Setpoint,
            &format!("{name}, after a restart"),
            added,
            "MB",
        )
        .at_most(50.0);
    report.add(
        Side::Setpoint,
        "Start-up, no plugin installed",
        without,
        "ms",
    );
    report
        .add(
            Side::Setpoint,
            &format!("Start-up, {count} plugins over none"),
            with / without,
            "×",
        )
        .at_most(1.1);
    Ok(())
}

/// With an empty custom section of this short name, which gives it a digest of its own.
pub fn marked(component: &[u8], name: &str) -> Result<Vec<u8>> {
    let length = u8::try_from(name.len())?;
    Ok([component, &[0, length + 1, length], name.as_bytes()].concat())
}
