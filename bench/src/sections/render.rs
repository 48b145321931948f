//! Render's API beside the native one.

use serde_json::json;

use crate::Result;
use crate::http::Endpoint;
use crate::plane::Plane;
use crate::report::{Report, Side, grouped};
use crate::run::Run;
use crate::setpoint::Setpoint;
use crate::timing::call_time;

const SERVICES: &str = "/api/v1/namespaces/default/services";

pub async fn measure(run: &Run, report: &mut Report) -> Result {
    let plane = Plane::Setpoint(Setpoint::start(run).await?);
    let (api, (few, many)) = (plane.api(), run.size((100, 10_000), (25, 50)));
    let time = async |path: &str| {
        let mut connection = api.connect().await?;
        call_time(run.size(5000, 20), async || {
            connection.call("GET", path, b"", 200).await.map(drop)
        })
        .await
    };
    create(api, 0..few).await?;
    plane.settle().await?;
    let first = api.get("/v1/services?limit=1").await?[0]["service"].take();
    let field = |name: &str| first[name].as_str().unwrap_or_default().to_owned();
    let native = time(&format!("{SERVICES}/{}", field("slug"))).await?;
    let ours = time(&format!("/v1/services/{}", field("id"))).await?;
    report.add(Side::Setpoint, "Read through Render's API", ours, "µs");
    report
        .add(
            Side::Setpoint,
            "Read through Render's API, over native",
            ours / native,
            "×",
        )
        .at_most(1.5);

    let short = time("/v1/services").await?;
    create(api, few..many).await?;
    plane.settle().await?;
    let long = time("/v1/services").await?;
    report.add(Side::Setpoint, "A page of 20 services", short, "µs");
    let name = format!("A page, with {} services over {few}", grouped(many));
    report
        .add(Side::Setpoint, &name, long / short, "×")
        .at_most(1.2);
    Ok(())
}

/// Suspended, so that nothing is built.
async fn create(api: &Endpoint, numbers: std::ops::Range<usize>) -> Result {
    let mut connection = api.connect().await?;
    for number in numbers {
        let spec = json!({"source": {"git": {"url": "https://example.com/shop.git"}}, "suspended": true, "replicas": 0});
        let service = json!({"metadata": {"name": crate::objects::name(number)}, "spec": spec});
        connection
            .call("POST", SERVICES, service.to_string().as_bytes(), 201)
            .await?;
    }
    Ok(())
}
