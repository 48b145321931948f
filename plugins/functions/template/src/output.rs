//! What each printed document means: a child, the composite's status, or a directive.

use function_fields::overlay;
use serde_json::Map;
use setpoint_sdk::prelude::*;

use crate::directive;

const NAME: [&str; 2] = [
    "crossplane.io/composition-resource-name",
    "gotemplating.fn.crossplane.io/composition-resource-name",
];
const READY: [&str; 2] = ["setpoint/ready", "gotemplating.fn.crossplane.io/ready"];
const DEPENDS_ON: &str = "setpoint/depends-on";

pub struct Output<'a> {
    composite: &'a Object,
    /// The children that this step has printed.
    printed: Vec<String>,
    pub composed: Composed,
}

impl<'a> Output<'a> {
    pub fn new(composite: &'a Object, desired: Desired, context: Map<String, Value>) -> Self {
        let composed = Composed {
            desired,
            context,
            ..Composed::default()
        };
        Self {
            composite,
            printed: Vec::new(),
            composed,
        }
    }

    pub fn add(&mut self, mut document: Value) -> Result<(), String> {
        let (Some(api_version), Some(kind)) =
            (document["apiVersion"].as_str(), document["kind"].as_str())
        else {
            return Err("it must be a map with an apiVersion and a kind".into());
        };
        if directive::API_VERSIONS.contains(&api_version) {
            return directive::follow(document, &mut self.composed);
        }
        let is_composite = api_version == self.composite.api_version && kind == self.composite.kind;
        let ready = readiness(take(&mut document, &READY))?;
        match take(&mut document, &NAME) {
            Some(Value::String(name)) if !name.is_empty() => self.add_child(name, document, ready),
            None if is_composite => self.add_status(document, ready),
            _ => Err(format!(
                "give it a name, as text, in the annotation {}",
                NAME[0]
            )),
        }
    }

    fn add_child(
        &mut self,
        name: String,
        mut object: Value,
        ready: Option<bool>,
    ) -> Result<(), String> {
        if self.printed.contains(&name) {
            return Err(format!("an earlier document is also named {name:?}"));
        }
        self.printed.push(name.clone());
        let depends_on = match take(&mut object, &[DEPENDS_ON]) {
            None => Vec::new(),
            Some(Value::String(names)) => {
                let names = names.split(',').map(str::trim);
                names
                    .filter(|name| !name.is_empty())
                    .map(String::from)
                    .collect()
            }
            Some(list) => {
                Vec::deserialize(list).map_err(|_| format!("{DEPENDS_ON} must list names"))?
            }
        };
        let children = &mut self.composed.desired.children;
        children.retain(|earlier| earlier.name != name);
        children.push(Child {
            name,
            object,
            ready,
            depends_on,
        });
        Ok(())
    }

    fn add_status(&mut self, mut composite: Value, ready: Option<bool>) -> Result<(), String> {
        match composite["status"].take() {
            _ if !composite["spec"].is_null() => {
                return Err(format!(
                    "only the composite's status can be set: for a child of its kind, add the annotation {}",
                    NAME[0]
                ));
            }
            Value::Object(status) => overlay(&mut self.composed.desired.status, status),
            Value::Null => {}
            _ => return Err("status must be a map".into()),
        }
        let said = |ready| {
            Condition::ready(
                ready,
                if ready { "Available" } else { "Waiting" },
                "its template says so",
            )
        };
        self.composed.conditions.extend(ready.map(said));
        Ok(())
    }
}

/// Removes the annotation under each of its names, and gives the first.
fn take(document: &mut Value, names: &[&str]) -> Option<Value> {
    let annotations = document
        .get_mut("metadata")?
        .get_mut("annotations")?
        .as_object_mut()?;
    let values = names.iter().filter_map(|name| annotations.remove(*name));
    values.reduce(|first, _| first)
}

fn readiness(annotation: Option<Value>) -> Result<Option<bool>, String> {
    let Some(value) = annotation else {
        return Ok(None);
    };
    match (value.as_bool(), value.as_str()) {
        (Some(ready), _) => Ok(Some(ready)),
        (_, Some("True" | "true")) => Ok(Some(true)),
        (_, Some("False" | "false")) => Ok(Some(false)),
        (_, Some("Unspecified")) => Ok(None),
        _ => Err(format!("{} must be true, false or Unspecified", READY[0])),
    }
}
