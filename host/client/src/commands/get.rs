use jiff::Timestamp;
use serde_json::{Value, json};

use super::watch;
use crate::Error;
use crate::api::Kind;
use crate::error::Failures;
use crate::render::{Columns, Format, Table, items, text};
use crate::selection::Selection;
use crate::terminal::{note, print};

#[derive(Debug, clap::Args)]
pub struct Get {
    #[command(flatten)]
    pub selection: Selection,
    /// json, yaml, name, wide or jsonpath={PATH}
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    pub output: Format,
    /// Leave out the table's first line
    #[arg(long)]
    pub no_headers: bool,
    /// Go on to print each object that changes
    #[arg(short, long)]
    pub watch: bool,
    /// Pass over names that do not exist
    #[arg(long)]
    pub ignore_not_found: bool,
}

impl Get {
    pub async fn run(self) -> Result<(), Error> {
        if self.watch {
            let view = watch::View {
                format: self.output,
                events: false,
                headers: !self.no_headers,
            };
            return watch::follow(&self.selection, None, view).await;
        }
        let (client, wanted) = self.selection.connect().await?;
        let mut failures = Failures::default();
        let mut answers = Vec::new();
        for (kind, name) in &wanted {
            let collection = self.selection.collection(kind);
            let (subject, path) = match name {
                Some(name) => (kind.label(name), collection.join(name)),
                None => (kind.resource.clone(), collection),
            };
            match client.get(&path).await {
                Err(error) if error.is_not_found() && self.ignore_not_found => {}
                answer => answers.extend(
                    failures
                        .check(&subject, answer)?
                        .map(|answer| (kind, answer)),
                ),
            }
        }
        if !answers.is_empty() {
            self.show(&answers, wanted.len() == 1)?;
        }
        failures.finish()
    }

    fn show(&self, answers: &[(&Kind, Value)], single: bool) -> Result<(), Error> {
        let mut objects: Vec<(&Kind, &Value)> = Vec::new();
        for (kind, answer) in answers {
            if self.selection.has_names() {
                objects.push((kind, answer));
            } else {
                objects.extend(items(&answer["items"]).iter().map(|object| (*kind, object)));
            }
        }
        let whole = |show: &dyn Fn(&Value) -> Result<(), Error>| match answers {
            [(_, answer)] if single => show(answer),
            _ => show(
                &json!({"items": objects.iter().map(|(_, object)| object).collect::<Vec<_>>()}),
            ),
        };
        match &self.output {
            Format::Data(data) => whole(&|value| data.print(value)),
            Format::Path(path) => whole(&|value| path.print(value)),
            Format::Name => objects.iter().try_for_each(|(kind, object)| {
                print(&kind.label(&text(&object["metadata"]["name"])))
            }),
            Format::Table { .. } if objects.is_empty() => {
                let scoped = !self.selection.all_namespaces
                    && answers.iter().any(|(kind, _)| kind.namespaced);
                note(&match scoped {
                    true => format!(
                        "Nothing found in namespace {}.",
                        self.selection.place.namespace()
                    ),
                    false => "Nothing found.".into(),
                });
                Ok(())
            }
            Format::Table { wide } => {
                let several = answers
                    .iter()
                    .any(|(kind, _)| kind.resource != answers[0].0.resource);
                let groups = objects.chunk_by(|a, b| a.0.resource == b.0.resource);
                let tables: Vec<_> = groups
                    .map(|group| self.table(group, *wide, several))
                    .collect();
                print(&tables.join("\n\n"))
            }
        }
    }

    /// Among tables of several kinds, names say their kind.
    fn table(&self, objects: &[(&Kind, &Value)], wide: bool, labelled: bool) -> String {
        let (kind, all_namespaces) = (objects[0].0, self.selection.all_namespaces);
        let columns = Columns::new(kind, all_namespaces, wide);
        let name_at = usize::from(all_namespaces && kind.namespaced);
        let (mut table, now) = (Table::default(), Timestamp::now());
        if !self.no_headers {
            table.push(columns.headers());
        }
        for (_, object) in objects {
            let mut row: Vec<_> = columns.row(object, now).collect();
            if labelled {
                row[name_at] = kind.label(&row[name_at]);
            }
            table.push(row);
        }
        table.take()
    }
}
