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
    #[arg(long)]
    build: bool,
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
                    .filter(|instance| !instance.is_empty());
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

    fn path(&self, resource: &str, name: &str) -> ApiPath {
        ApiPath::namespaced(self.place.namespace(), resource)
            .join(name)
            .join("logs")
            .query("source", if self.build { "build" } else { "app" })
            .query("follow", self.follow)
            .query_if("tail", self.tail)
    }
}
