//! Cuts a result down to what an agent can read, and says where.

use serde_json::Value;

/// About 10,000 tokens.
pub const MAX_BYTES: usize = 32 << 10;
/// No part is given less, so that its mark fits.
const LEAST: usize = 96;
const PATHS_NAMED: usize = 10;

/// The object's JSON. If it is too long, its largest parts are shortened and named in `cut`, and it gets `truncated`.
pub fn fit(mut object: Value) -> String {
    let text = object.to_string();
    if text.len() <= MAX_BYTES {
        return text;
    }
    let mut cut = Vec::new();
    shrink(&mut object, MAX_BYTES, "", &mut cut);
    cut.truncate(PATHS_NAMED);
    object["truncated"] = true.into();
    object["cut"] = cut.into();
    object.to_string()
}

fn size(value: &Value) -> usize {
    value.to_string().len()
}

fn shrink(value: &mut Value, room: usize, path: &str, cut: &mut Vec<String>) {
    let whole = size(value);
    if whole <= room {
        return;
    }
    let below = |step: &str| [path, step].join(if path.is_empty() { "" } else { "." });
    match value {
        Value::String(text) => {
            // By its share, since escapes take room too.
            let end = text.floor_char_boundary(text.len() * room.saturating_sub(LEAST / 2) / whole);
            *text = format!("{} [cut: {} more bytes]", &text[..end], text.len() - end);
            cut.push(path.into());
        }
        Value::Array(items) => {
            let mut used = 0;
            let fitting = items.iter().take_while(|item| {
                used += size(item) + 1;
                used <= room
            });
            let kept = fitting.count().max(1);
            if kept < items.len() {
                cut.push(format!("{path} ({kept} of {} items)", items.len()));
                items.truncate(kept);
            }
            if let [only] = &mut items[..] {
                shrink(only, room, &below("0"), cut);
            }
        }
        Value::Object(fields) => {
            // The small fields stay whole, and the large ones share what is left.
            let mut sizes: Vec<_> = fields
                .iter()
                .map(|(name, value)| (size(value), name.clone()))
                .collect();
            sizes.sort();
            let (mut left, count) = (room, sizes.len());
            for (index, (whole, name)) in sizes.into_iter().enumerate() {
                let share = (left / (count - index))
                    .saturating_sub(name.len() + 4)
                    .max(LEAST);
                let taken = whole.min(share) + name.len() + 4;
                if taken > left {
                    fields.remove(&name);
                    cut.push(below(&name));
                } else {
                    shrink(&mut fields[&name], share, &below(&name), cut);
                    left -= taken;
                }
            }
        }
        _ => {}
    }
}
