use jiff::Timestamp;
use serde_json::json;

use crate::Error;
use crate::api::{Change, Event, Watcher};
use crate::render::{Columns, Data, Format, Table, json_line, text};
use crate::selection::Selection;
use crate::terminal::{print, write};

#[derive(Debug, clap::Args)]
pub struct Watch {
    #[command(flatten)]
    selection: Selection,
    /// Start after this revision, and not with what exists
    #[arg(long, value_name = "REVISION")]
    since: Option<u64>,
    /// json (a line an event), yaml, name, wide or jsonpath={PATH}
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
}

impl Watch {
    pub async fn run(self) -> Result<(), Error> {
        follow(
            &self.selection,
            self.since,
            View {
                format: self.output,
                events: true,
                headers: true,
            },
        )
        .await
    }
}

pub struct View {
    pub format: Format,
    /// Whether to say what happened to an object, or only show it.
    pub events: bool,
    pub headers: bool,
}

pub async fn follow(selection: &Selection, since: Option<u64>, view: View) -> Result<(), Error> {
    let (client, wanted) = selection.connect().await?;
    let [(kind, name)] = &wanted[..] else {
        return Err(Error::Usage(
            "a watch takes one kind, and one name at most".into(),
        ));
    };
    let collection = selection.collection(kind).query_if("name", name.as_ref());
    let mut watcher = Watcher::new(client, collection, since.map(|since| since.to_string()));

    let wide = matches!(view.format, Format::Table { wide: true });
    let columns = Columns::new(kind, selection.all_namespaces, wide);
    let lead = |action: &str| view.events.then(|| action.to_uppercase());
    let mut table = Table::default();
    table.reserve(lead("modified"));
    if view.headers && matches!(view.format, Format::Table { .. }) {
        table.push(lead("event").into_iter().chain(columns.headers()));
    }
    // The first rows are held back until all are known, to align them.
    let mut listed = false;
    loop {
        match watcher.next().await? {
            Event::Listed => listed = true,
            Event::Change(Change {
                action,
                revision,
                object,
            }) => {
                let whole = |object| match view.events {
                    true => json!({"type": action, "revision": revision, "object": object}),
                    false => object,
                };
                match &view.format {
                    Format::Table { .. } => {
                        table.push(
                            lead(&action)
                                .into_iter()
                                .chain(columns.row(&object, Timestamp::now())),
                        );
                    }
                    Format::Name => print(&kind.label(&text(&object["metadata"]["name"])))?,
                    Format::Path(path) => path.print(&object)?,
                    Format::Data(Data::Json) => write(&json_line(&whole(object)))?,
                    Format::Data(Data::Yaml) => {
                        write("---\n")?;
                        Data::Yaml.print(&whole(object))?;
                    }
                }
            }
        }
        if let Some(rows) = listed.then(|| table.take()).filter(|rows| !rows.is_empty()) {
            print(&rows)?;
        }
    }
}
