use serde_json::Value;

use crate::Error;

/// The size of one request or document, also once its aliases are expanded.
pub const MAX_BYTES: usize = 3 << 19;
/// How deep maps and lists may nest.
pub const MAX_DEPTH: usize = 64;
/// The aliases in one YAML document. The documents of a small file share the allowance.
pub const MAX_ALIASES: usize = 1_000;
/// The keys, values and brackets that a document's aliases may expand to, all together.
pub const MAX_ALIAS_NODES: usize = 100_000;

pub(crate) fn check_size(bytes: usize) -> Result<(), Error> {
    if bytes > MAX_BYTES {
        return Err(too_large());
    }
    Ok(())
}

pub(crate) fn check_depth(value: &Value) -> Result<(), Error> {
    fn fits(value: &Value, room: usize) -> bool {
        match value {
            Value::Array(items) => room > 0 && items.iter().all(|item| fits(item, room - 1)),
            Value::Object(map) => room > 0 && map.values().all(|item| fits(item, room - 1)),
            _ => true,
        }
    }
    fits(value, MAX_DEPTH).then_some(()).ok_or_else(too_deep)
}

pub(crate) fn too_large() -> Error {
    Error::limit(format!(
        "the document is larger than the limit of {MAX_BYTES} bytes"
    ))
}

pub(crate) fn too_deep() -> Error {
    Error::limit(format!(
        "the document nests deeper than the limit of {MAX_DEPTH} levels"
    ))
}
