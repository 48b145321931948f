//! Checks of `spec.env`.

use paas_kinds::EnvValue;
use setpoint_sdk::prelude::*;

/// Linux refuses to start a process with a variable of 128 KiB.
const MAX_VALUE_BYTES: usize = 64 * 1024;

pub fn check(env: &Value) -> Vec<Violation> {
    let variables = env.as_object().into_iter().flatten();
    variables
        .filter_map(|(name, value)| {
            Some(Violation::new(
                format!("spec.env.{name}"),
                fault(name, value)?,
            ))
        })
        .collect()
}

fn fault(name: &str, value: &Value) -> Option<&'static str> {
    let plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !plain
        || name.len() > 255
        || name
            .bytes()
            .next()
            .is_none_or(|first| first.is_ascii_digit())
    {
        return Some(
            "a name has 1 to 255 letters, digits and underscores, and does not start with a digit",
        );
    }
    match EnvValue::try_from(value.clone()) {
        Ok(EnvValue::Text(text)) if text.len() > MAX_VALUE_BYTES => {
            Some("the value is over 64 KiB; put it in a file of the repository")
        }
        other => other.err(),
    }
}
