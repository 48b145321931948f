//! Which objects a list or a watch is about.

use serde_json::Value;
use setpoint_model::Selector;
use setpoint_store::Entry;

use crate::{Error, Kind};

#[derive(Clone, Debug, Default)]
pub struct Filter {
    labels: Selector,
    fields: Vec<FieldTest>,
}

#[derive(Clone, Debug)]
struct FieldTest {
    path: String,
    value: String,
    equal: bool,
}

impl Filter {
    /// Reads a label selector and a field selector. Either may be empty.
    pub fn parse(kind: &Kind, labels: &str, fields: &str) -> Result<Self, Error> {
        let declared = kind.definition.preferred().selectable_fields.iter();
        let declared = declared.map(|field| field.json_path.trim_start_matches('.'));
        let selectable = ["metadata.name", "metadata.namespace"]
            .into_iter()
            .chain(declared);
        let test = |term: &str| match term.split_once('=') {
            Some((left, value))
                if selectable
                    .clone()
                    .any(|path| path == left.trim_end_matches('!')) =>
            {
                Ok(FieldTest {
                    path: left.trim_end_matches('!').into(),
                    value: value.strip_prefix('=').unwrap_or(value).into(),
                    equal: !left.ends_with('!'),
                })
            }
            _ => Err(Error::Unreadable(format!(
                "cannot read {term:?} in the field selector: expected FIELD=value or FIELD!=value, with one of {}",
                selectable.clone().collect::<Vec<_>>().join(", ")
            ))),
        };
        Ok(Self {
            labels: labels.parse().map_err(Error::Unreadable)?,
            fields: fields
                .split_terminator(',')
                .map(test)
                .collect::<Result<_, _>>()?,
        })
    }

    pub fn named(mut self, name: &str) -> Self {
        self.fields.push(FieldTest {
            path: "metadata.name".into(),
            value: name.into(),
            equal: true,
        });
        self
    }

    pub(super) fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.fields.is_empty()
    }

    pub(super) fn matches(&self, entry: &Entry) -> bool {
        self.fields.iter().all(|test| test.holds(entry))
            && (self.labels.is_empty() || self.labels.matches(&entry.metadata().labels))
    }
}

impl FieldTest {
    fn holds(&self, entry: &Entry) -> bool {
        let same = match self.path.as_str() {
            "metadata.name" => entry.key.name() == self.value,
            "metadata.namespace" => entry.key.namespace() == self.value,
            path => match entry
                .object()
                .to_value()
                .pointer(&format!("/{}", path.replace('.', "/")))
            {
                Some(Value::String(text)) => *text == self.value,
                Some(other) => self
                    .value
                    .parse::<Value>()
                    .is_ok_and(|value| value == *other),
                None => self.value.is_empty(),
            },
        };
        same == self.equal
    }
}
