use jiff::Timestamp;

use crate::Error;
use crate::api::{ApiPath, Client, Kinds, Lines};
use crate::render::{json_line, text};
use crate::selection::{Place, split};
use crate::terminal::{print, write};

#[derive(Debug, clap::Args)]
pub struct Logs {
    /// service NAME, deploy NAME, or just NAME
    #[arg(value_name = "[KIND] NAME", required = true, num_args = 1..=2)]
    words: Vec<String>,
    /// Go on to print new lines
    #[arg(short, long)]
    follow: bool,
    /// Start with only this many of the latest lines
    #[arg(long, value_name = "LINES")]
    tail: Option<u64>,
    /// The build's log, and not the app's
    #[arg(long, conflicts_with_all = ["source", "requests"])]
    build: bool,
    /// The requests that the gateway served
    #[arg(long, conflicts_with = "source")]
    requests: bool,
    /// Any of build, app, job, request and platform [default: app,job,platform]
    #[arg(long, value_name = "SOURCE,...")]
    source: Option<String>,
    /// Only lines that hold this text, in any case
    #[arg(long, visible_alias = "grep")]
    text: Option<String>,
    /// From this time on: a length of time ago, such as 10m, or a timestamp
    #[arg(long, value_name = "TIME", value_parser = crate::duration::moment)]
    since: Option<Timestamp>,
    /// Up to this time
    #[arg(long, value_name = "TIME", value_parser = crate::duration::moment, conflicts_with = "follow")]
    until: Option<Timestamp>,
    /// Only lines after the one with this cursor, which `-o json` shows
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
    /// Only the lines of these deploys
    #[arg(long, value_name = "NAME,...")]
    deploy: Option<String>,
    /// Only the lines of these instances
    #[arg(long, value_name = "NAME,...")]
    instance: Option<String>,
    /// Only the lines of these jobs
    #[arg(long, value_name = "NAME,...")]
    job: Option<String>,
    /// Only requests with these methods
    #[arg(long, value_name = "METHOD,...")]
    method: Option<String>,
    /// Only requests for these hosts; * stands for any text
    #[arg(long, value_name = "HOST,...")]
    host: Option<String>,
    /// Only requests for this path; * stands for any text
    #[arg(long)]
    path: Option<String>,
    /// Only requests with these statuses, such as 404,5xx
    #[arg(long, value_name = "STATUS,...")]
    status: Option<String>,
    /// Start each line with its time
    #[arg(long)]
    timestamps: bool,
    /// Start each line with its instance
    #[arg(long)]
    prefix: bool,
    /// Print each line as the API gives it
    #[arg(short, long, value_name = "FORMAT", value_parser = ["json"], conflicts_with_all = ["timestamps", "prefix"])]
    output: Option<String>,
    #[command(flatten)]
    place: Place,
}

impl Logs {
    pub async fn run(self) -> Result<(), Error> {
        let mut lines = self.open().await?;
        while let Some(line) = lines.next_json().await? {
            if self.output.is_some() {
                write(&json_line(&line))?;
                continue;
            }
            let mut lead = String::new();
            if self.timestamps {
                lead += &format!("{} ", text(&line["time"]));
            }
            if self.prefix {
                let instance = line["instance"]
                    .as_str()
                    .filter(|instance| !instance.is_empty())
                    .or(line["job"].as_str());
                lead += &format!(
                    "[{}] ",
                    instance.or(line["source"].as_str()).unwrap_or_default()
                );
            }
            print(&(lead + &text(&line["text"])))?;
        }
        Ok(())
    }

    async fn open(&self) -> Result<Lines, Error> {
        let pairs = split(&self.words)?;
        let client = Client::connect(&self.place.connection)?;
        match pairs[..] {
            [(name, None)] => match client.stream(&self.path("services", name)).await {
                Err(no_service) if no_service.is_not_found() => {
                    let deploy = client.stream(&self.path("deploys", name)).await;
                    deploy.map_err(|error| {
                        if error.is_not_found() {
                            no_service
                        } else {
                            error
                        }
                    })
                }
                service => service,
            },
            [(word, Some(name))] => match Kinds::fetch(&client).await?.find(word)? {
                kind if kind.is("Service") || kind.is("Deploy") => {
                    client.stream(&self.path(&kind.resource, name)).await
                }
                kind => Err(Error::Usage(format!(
                    "a {} has no log: name a service or a deploy",
                    kind.kind
                ))),
            },
            _ => Err(Error::Usage("name one service or deploy".into())),
        }
    }

    fn sources(&self) -> &str {
        let of_requests = [&self.method, &self.host, &self.path, &self.status];
        match &self.source {
            Some(given) => given,
            None if self.build => "build,platform",
            None if self.requests || of_requests.iter().any(|it| it.is_some()) => "request",
            None => "app,job,platform",
        }
    }

    fn path(&self, resource: &str, name: &str) -> ApiPath {
        ApiPath::namespaced(self.place.namespace(), resource)
            .join(name)
            .join("logs")
            .query("source", self.sources())
            .query_if("text", self.text.as_ref())
            .query_if("since", self.since)
            .query_if("until", self.until)
            .query_if("after", self.after.as_ref())
            .query_if("deploy", self.deploy.as_ref())
            .query_if("instance", self.instance.as_ref())
            .query_if("job", self.job.as_ref())
            .query_if("method", self.method.as_ref())
            .query_if("host", self.host.as_ref())
            .query_if("path", self.path.as_ref())
            .query_if("status", self.status.as_ref())
            .query("follow", self.follow)
            .query_if("tail", self.tail)
    }
}
