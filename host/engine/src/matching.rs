//! Which objects a plugin's requirement selects.

use serde_json::Value;
use setpoint_model::Selector;
use setpoint_sandbox::wit::types::Matcher;
use setpoint_store::Entry;

pub(crate) fn selects(matcher: &Matcher) -> Box<dyn Fn(&Entry) -> bool + Send + '_> {
    match matcher {
        Matcher::Name(name) => Box::new(move |entry| entry.key.name() == name),
        Matcher::Labels(labels) => {
            let selector = Selector::equal_to(labels.iter().cloned());
            Box::new(move |entry| selector.is_empty() || selector.matches(&entry.metadata().labels))
        }
        Matcher::Fields(fields) => {
            let quoted = |(_, text): &(String, String)| Value::from(text.as_str()).to_string();
            let texts = Vec::from_iter(fields.iter().map(quoted));
            // Few objects have the texts anywhere, and only those are parsed.
            Box::new(move |entry| {
                texts.iter().all(|text| entry.json().contains(text))
                    && serde_json::from_str(entry.json()).is_ok_and(|it| has_fields(&it, fields))
            })
        }
    }
}

pub(crate) fn has_fields(object: &Value, fields: &[(String, String)]) -> bool {
    let holds =
        |(pointer, text): &(String, String)| object.pointer(pointer).is_some_and(|it| it == text);
    fields.iter().all(holds)
}
