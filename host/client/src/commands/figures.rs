//! `top`, `metrics` and `usage`.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::api::{ApiPath, Client};
use crate::render::{Data, Table, items, text};
use crate::selection::Place;
use crate::terminal::print;
use crate::{Error, duration};

const COLUMNS: [&str; 10] = [
    "INSTANCES",
    "CPU",
    "MEMORY",
    "DISK",
    "REQUESTS/S",
    "5XX",
    "P50",
    "P99",
    "IN-FLIGHT",
    "SENT/S",
];

#[derive(Debug, clap::Args)]
pub struct Top {
    /// Show this service's instances, and not all services
    #[arg(value_name = "SERVICE")]
    service: Option<String>,
    #[command(flatten)]
    place: Place,
}

#[derive(Debug, clap::Args)]
pub struct Period {
    /// From this time on: a length of time ago, such as 6h, or a timestamp
    #[arg(long, value_name = "TIME", value_parser = duration::moment)]
    since: Option<Timestamp>,
    /// Up to this time [default: now]
    #[arg(long, value_name = "TIME", value_parser = duration::moment)]
    until: Option<Timestamp>,
    /// Print the answer as the API gives it
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Data>,
    #[command(flatten)]
    place: Place,
}

#[derive(Debug, clap::Args)]
pub struct Metrics {
    service: String,
    /// The length of time that each row covers
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    step: Option<Duration>,
    /// Only these instances
    #[arg(long, value_name = "NAME,...")]
    instance: Option<String>,
    #[command(flatten)]
    period: Period,
}

fn metrics_of(place: &Place, service: &str) -> ApiPath {
    let services = ApiPath::namespaced(place.namespace(), "services");
    services.join(service).join("metrics")
}

impl Top {
    pub async fn run(self) -> Result<(), Error> {
        let client = Client::connect(&self.place.connection)?;
        let since = Timestamp::now() - SignedDuration::from_mins(1);
        let recent = |service: &str| {
            let path = metrics_of(&self.place, service);
            path.query("since", since).query("step", 15)
        };
        let mut table = table("NAME");
        if let Some(service) = &self.service {
            let metrics = client
                .get(&recent(service).query("byInstance", true))
                .await?;
            let latest = items(&metrics["points"]).last().map(|point| &point["time"]);
            for (name, points) in metrics["instances"].as_object().into_iter().flatten() {
                let point = items(points)
                    .last()
                    .filter(|it| Some(&it["time"]) == latest);
                point.into_iter().for_each(|it| table.push(row(name, it)));
            }
        } else {
            let all = ApiPath::namespaced(self.place.namespace(), "services");
            for service in items(&client.get(&all).await?["items"]) {
                let name = text(&service["metadata"]["name"]);
                let metrics = client.get(&recent(&name)).await?;
                let point = items(&metrics["points"]).last();
                table.push(row(&name, point.unwrap_or(&Value::Null)));
            }
        }
        print(&table.take())
    }
}

impl Metrics {
    pub async fn run(self) -> Result<(), Error> {
        let path = metrics_of(&self.period.place, &self.service)
            .query_if("step", self.step.map(|step| step.as_secs()))
            .query_if("instance", self.instance);
        let rows = |metrics: &Value| {
            let mut table = table("TIME");
            for point in items(&metrics["points"]) {
                table.push(row(&text(&point["time"]), point));
            }
            table
        };
        self.period.show(path, rows).await
    }
}

impl Period {
    pub async fn show_usage(self) -> Result<(), Error> {
        let path = ApiPath::namespaced(self.place.namespace(), "usage");
        let rows = |usage: &Value| {
            let mut table = Table::new(&["WHAT", "USED"]);
            let gib_hour = 3600.0 * f64::from(1 << 30);
            for (name, field, unit, size) in [
                ("CPU", "cpuSeconds", "seconds", 1.0),
                ("Memory", "memoryByteSeconds", "GiB-hours", gib_hour),
                ("Disks", "diskByteSeconds", "GiB-hours", gib_hour),
                ("Instances", "instanceSeconds", "hours", 3600.0),
                ("Jobs", "jobSeconds", "minutes", 60.0),
                ("Builds", "buildSeconds", "minutes", 60.0),
            ] {
                let amount = usage[field].as_f64().unwrap_or(0.0) / size;
                table.push([name.into(), format!("{amount:.2} {unit}")]);
            }
            table.push(["Requests".into(), text(&usage["requests"])]);
            table.push(["Sent".into(), size(usage["bytes"].as_f64().unwrap_or(0.0))]);
            table
        };
        self.show(path, rows).await
    }

    async fn show(&self, path: ApiPath, rows: fn(&Value) -> Table) -> Result<(), Error> {
        let path = path.query_if("since", self.since);
        let path = path.query_if("until", self.until);
        let answer = Client::connect(&self.place.connection)?.get(&path).await?;
        match self.output {
            Some(data) => data.print(&answer),
            None => print(&rows(&answer).take()),
        }
    }
}

fn table(first: &str) -> Table {
    Table::new(&[&[first], &COLUMNS[..]].concat())
}

fn row(name: &str, point: &Value) -> [String; 11] {
    let number = |field: &str| point[field].as_f64().unwrap_or(0.0);
    let rate = |field| number(field) / number("seconds").max(1e-3);
    let latency = |rank| match point["latencyMs"][rank].as_f64() {
        Some(millis) => format!("{millis:.1}ms"),
        None => "-".into(),
    };
    let statuses = point["statuses"].as_object().into_iter().flatten();
    let errors = statuses.filter(|(status, _)| status.starts_with('5'));
    let errors: u64 = errors.filter_map(|(_, count)| count.as_u64()).sum();
    [
        name.into(),
        number("instances").to_string(),
        format!("{:.0}m", number("cpu") * 1000.0),
        size(number("memoryBytes")),
        size(number("diskBytes")),
        format!("{:.1}", rate("requests")),
        errors.to_string(),
        latency("p50"),
        latency("p99"),
        format!("{:.1}", number("inFlight")),
        size(rate("bytes")),
    ]
}

fn size(bytes: f64) -> String {
    match (bytes.max(1.0).log2() as usize / 10).min(4) {
        0 => format!("{bytes:.0}"),
        power => {
            let unit = ["Ki", "Mi", "Gi", "Ti"][power - 1];
            format!("{:.1}{unit}", bytes / 1024_f64.powi(power as i32))
        }
    }
}
