//! A JSON body, with a reference in place of each secret.

use std::collections::BTreeMap;

use setpoint_sdk::http::Text;
use setpoint_sdk::prelude::*;

use crate::Secret;

type Secrets = BTreeMap<String, Secret>;

pub fn text(body: Option<&Value>, secrets: &Secrets) -> Result<Option<Text>, Failure> {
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
    let references = secrets
        .iter()
        .map(|(path, Secret { name, key })| (path.as_str(), SecretRef::new(name, key)));
    Ok(Some(Text::json(&body, &references.collect())))
}
