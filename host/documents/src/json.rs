use serde_json::Value;

use crate::Error;
use crate::limits::{check_depth, check_size, too_deep};

/// Reads one JSON value. For speed it does not look for duplicate keys: the last one counts.
pub fn from_json(bytes: &[u8]) -> Result<Value, Error> {
    check_size(bytes.len())?;
    let value = serde_json::from_slice(without_bom(bytes)).map_err(explain)?;
    check_depth(&value)?;
    Ok(value)
}

pub(crate) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

pub(crate) fn explain(error: serde_json::Error) -> Error {
    let text = error.to_string();
    let cause = text.split(" at line ").next().unwrap_or_default();
    match cause {
        "recursion limit exceeded" => too_deep(),
        _ => Error::syntax(format!("not valid JSON: {cause}")),
    }
    .at(error.line(), error.column())
}
