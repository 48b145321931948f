//! What to try, for each cause.

use std::sync::LazyLock;

use serde::Deserialize;

use super::walk::Cause;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Advice {
    service: bool,
    reasons: Vec<String>,
    says: Vec<String>,
    pub field: Option<String>,
    /// Nothing is wrong, and time will tell.
    pub under_way: bool,
    pub r#try: Vec<String>,
}

static TABLE: LazyLock<Vec<Advice>> = LazyLock::new(|| {
    let table = setpoint_documents::from_yaml(include_bytes!("advice.yaml"));
    serde_json::from_value(table.expect("the file is YAML")).expect("the file is a list of advice")
});

pub fn on(cause: &Cause, is_service: bool) -> &'static Advice {
    let applies = |advice: &&Advice| {
        let is_said = |words: &String| cause.message.contains(words);
        (is_service || !advice.service)
            && (advice.reasons.is_empty() || advice.reasons.contains(&cause.reason))
            && (advice.says.is_empty() || advice.says.iter().any(is_said))
    };
    (TABLE.iter().find(applies)).expect("the last entry matches anything")
}
