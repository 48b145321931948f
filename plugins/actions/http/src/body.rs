//! A JSON body, with a reference in place of each secret.

use std::collections::BTreeMap;

use setpoint_sdk::http::Part;
use setpoint_sdk::prelude::*;

use crate::Secret;

type Secrets = BTreeMap<String, Secret>;

pub fn parts(body: Option<&Value>, secrets: &Secrets) -> Result<Option<Vec<Part>>, Failure> {
    if body.is_none() && secrets.is_empty() {
        return Ok(None);
    }
    let mut body = body.cloned().unwrap_or_else(|| json!({}));
    for path in secrets.keys() {
        let room = path
            .rsplit_once('/')
            .and_then(|(parent, name)| Some((body.pointer_mut(parent)?.as_object_mut()?, name)));
        let Some((fields, name)) = room else {
            let message = format!(
                "secretFields: {path:?} is not a field of an object in the body, such as /password"
            );
            return Err(Failure::new("InvalidRequest", message));
        };
        fields.insert(name.replace("~1", "/").replace("~0", "~"), Value::Null);
    }
    let mut parts = Vec::new();
    write(&body, "", secrets, &mut parts);
    Ok(Some(parts))
}

fn write(value: &Value, path: &str, secrets: &Secrets, parts: &mut Vec<Part>) {
    if let Some(Secret { name, key }) = secrets.get(path) {
        let secret = Part::JsonSecret(SecretRef::new(name, key));
        return parts.extend(["\"".into(), secret, "\"".into()]);
    }
    let holds_secret = secrets.keys().any(|secret| secret.starts_with(path));
    let comma = |index| if index == 0 { "" } else { "," };
    match value {
        Value::Object(fields) if holds_secret => {
            parts.push("{".into());
            for (index, (name, field)) in fields.iter().enumerate() {
                parts.push(format!("{}{}:", comma(index), json!(name)).into());
                let step = name.replace('~', "~0").replace('/', "~1");
                write(field, &format!("{path}/{step}"), secrets, parts);
            }
            parts.push("}".into());
        }
        Value::Array(items) if holds_secret => {
            parts.push("[".into());
            for (index, item) in items.iter().enumerate() {
                parts.push(comma(index).into());
                write(item, &format!("{path}/{index}"), secrets, parts);
            }
            parts.push("]".into());
        }
        _ => parts.push(value.to_string().into()),
    }
}
