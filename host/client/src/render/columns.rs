use jiff::Timestamp;
use serde_json::Value;

use super::jsonpath::JsonPath;
use super::{age, text};
use crate::api::{Column, Kind};

/// The columns of one kind's table.
pub struct Columns(Vec<Cell>);

struct Cell {
    header: String,
    /// A Definition's path that cannot be read leaves its column empty, not the kind unlistable.
    path: Option<JsonPath>,
    is_date: bool,
}

impl Columns {
    pub fn new(kind: &Kind, with_namespace: bool, wide: bool) -> Self {
        let column = |name: &str, r#type: &str, json_path: &str| Column {
            name: name.into(),
            r#type: r#type.into(),
            json_path: json_path.into(),
            priority: None,
        };
        let mut columns = Vec::new();
        if with_namespace && kind.namespaced {
            columns.push(column("Namespace", "string", ".metadata.namespace"));
        }
        columns.push(column("Name", "string", ".metadata.name"));
        if kind.reconciled && kind.columns.is_empty() {
            for condition in ["Synced", "Ready"] {
                let path = format!(".status.conditions[?(@.type=='{condition}')].status");
                columns.push(column(condition, "string", &path));
            }
        }
        let shown = |own: &&Column| wide || own.priority.unwrap_or(0) == 0;
        columns.extend(kind.columns.iter().filter(shown).cloned());
        if !columns
            .iter()
            .any(|own| own.name.eq_ignore_ascii_case("age"))
        {
            columns.push(column("Age", "date", ".metadata.creationTimestamp"));
        }
        let cell = |column: Column| Cell {
            header: column.name.to_uppercase(),
            path: JsonPath::parse(&column.json_path),
            is_date: column.r#type == "date",
        };
        Self(columns.into_iter().map(cell).collect())
    }

    pub fn headers(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|cell| cell.header.clone())
    }

    pub fn row(&self, object: &Value, now: Timestamp) -> impl Iterator<Item = String> {
        self.0.iter().map(move |cell| {
            let found = cell.path.iter().flat_map(|path| path.select(object));
            let shown = found.map(|value| {
                if cell.is_date {
                    age(value, now)
                } else {
                    text(value)
                }
            });
            shown.collect::<Vec<_>>().join(",")
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::Kinds;

    #[test]
    fn printer_columns_sit_between_name_and_age() {
        let kinds = Kinds::sample();
        let kind = kinds.find("service").unwrap();
        let object = json!({
            "metadata": {"name": "shop", "creationTimestamp": "1970-01-01T00:00:00Z"},
            "status": {"conditions": [{"type": "Synced", "status": "True"}, {"type": "Ready", "status": "False"}]},
        });
        let now = Timestamp::from_second(5).unwrap();
        assert!(
            Columns::new(kind, false, false)
                .row(&object, now)
                .eq(["shop", "False", "5s"])
        );
        assert!(Columns::new(kind, true, true).headers().eq([
            "NAMESPACE",
            "NAME",
            "READY",
            "COMMIT",
            "AGE"
        ]));
    }
}
