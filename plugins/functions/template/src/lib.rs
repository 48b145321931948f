//! `function-template`: composes children from a Jinja template of YAML documents.

mod directive;
mod filters;
mod output;
mod render;
mod slots;
#[cfg(test)]
mod tests;
mod yaml;

use setpoint_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Input {
    #[serde(rename = "apiVersion")]
    _api_version: Option<String>,
    #[serde(rename = "kind")]
    _kind: Option<String>,
    /// Jinja that gives YAML documents.
    template: String,
}

#[function]
fn compose(request: Compose<Input>) -> Result<Composed, Failure> {
    let documents =
        render::documents(&request).map_err(|cause| Failure::new("TemplateFailed", cause))?;
    let mut output = output::Output::new(&request.composite, request.desired, request.context);
    for (index, document) in documents.into_iter().enumerate() {
        let kind = document["kind"].as_str().unwrap_or("no kind").to_owned();
        output.add(document).map_err(|cause| {
            Failure::new(
                "TemplateFailed",
                format!("document {} ({kind}): {cause}", index + 1),
            )
        })?;
    }
    Ok(output.composed)
}
