//! What one entry of `environmentConfigs` asks for, and what it takes from the answer.

use function_fields::{Merge, Path};
use serde_json::Map;
use setpoint_sdk::prelude::*;

use crate::input::{Label, LabelType, Mode, Need, Source, SourceType};

impl Source {
    /// A selector that is left with no label asks for nothing.
    pub fn matcher(&self, composite: &Object) -> Result<Option<Matcher>, String> {
        if self.r#type == SourceType::Reference {
            let reference = self.r#ref.as_ref().ok_or("a Reference needs ref.name")?;
            return Ok(Some(Matcher::Name(reference.name.clone())));
        }
        let selector = self.selector.as_ref().ok_or("a Selector needs selector")?;
        let mut labels = Vec::new();
        for label in &selector.match_labels {
            let value = label.value(composite);
            let value = value.map_err(|cause| format!("label {}: {cause}", label.key))?;
            labels.extend(value.map(|value| (label.key.clone(), value)));
        }
        Ok((!labels.is_empty()).then_some(Matcher::Labels(labels)))
    }

    pub fn choose(
        &self,
        found: Vec<Object>,
        matcher: &Matcher,
        need: Need,
    ) -> Result<Vec<Object>, String> {
        let multiple = (self.selector.as_ref()).filter(|selector| {
            self.r#type == SourceType::Selector && selector.mode == Mode::Multiple
        });
        let least = match multiple {
            Some(selector) => selector.min_match.unwrap_or(0),
            None => usize::from(need == Need::Required),
        };
        let count = found.len();
        let wanted = || describe(matcher);
        match multiple {
            _ if count == 0 && least > 0 => {
                Err(format!("there is no EnvironmentConfig {}", wanted()))
            }
            _ if count < least => Err(format!(
                "minMatch is {least}, and only {count} EnvironmentConfigs exist {}",
                wanted()
            )),
            None if count > 1 => {
                let names: Vec<_> = found.iter().map(|one| one.metadata.name.as_str()).collect();
                Err(format!(
                    "there are {count} EnvironmentConfigs {} ({}): keep one, or set mode: Multiple",
                    wanted(),
                    names.join(", ")
                ))
            }
            None => Ok(found),
            Some(selector) => {
                let by = selector.sort_by_field_path.as_deref();
                let mut chosen = sorted(found, by.unwrap_or("metadata.name"))?;
                chosen.truncate(selector.max_match.unwrap_or(count));
                Ok(chosen)
            }
        }
    }

    /// The config's data, at the place that it has in the environment.
    pub fn data(&self, config: &Object) -> Result<Map<String, Value>, String> {
        let Some(data) = config.other.get("data") else {
            return Ok(Map::new());
        };
        let mut data: Value = data.parse().map_err(|failure| failure.message)?;
        if let Some(path) = self
            .to_field_path
            .as_deref()
            .filter(|path| !path.is_empty())
        {
            let inner = std::mem::replace(&mut data, Map::new().into());
            Path::parse(path)?.set(&mut data, inner, Merge::Replace)?;
        }
        match data {
            Value::Object(data) => Ok(data),
            _ => Err(format!(
                "the data of {:?} is not a map",
                config.metadata.name
            )),
        }
    }
}

impl Label {
    fn value(&self, composite: &Object) -> Result<Option<String>, String> {
        if let LabelType::Value = self.r#type {
            return Ok(Some(self.value.clone().ok_or("value is required")?));
        }
        let path = self.value_from_field_path.as_deref();
        let path = path.ok_or("give valueFromFieldPath, or a value with type: Value")?;
        match Path::parse(path)?.read(composite)? {
            Some(Value::String(value)) => Ok(Some(value)),
            _ if self.from_field_path_policy == Need::Optional => Ok(None),
            _ => Err(format!(
                "the composite has no text at {path}: set it, or set fromFieldPathPolicy: Optional"
            )),
        }
    }
}

fn describe(matcher: &Matcher) -> String {
    match matcher {
        Matcher::Name(name) => format!("named {name:?}"),
        Matcher::Fields(fields) => format!("with the fields {fields:?}"),
        Matcher::Labels(labels) => {
            let pairs: Vec<_> = labels
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect();
            format!("with the labels {}", pairs.join(","))
        }
    }
}

/// An absent field sorts as zero or as empty text, and equals keep the order of their names.
fn sorted(configs: Vec<Object>, by: &str) -> Result<Vec<Object>, String> {
    let path = Path::parse(by)?;
    let mut keyed = Vec::new();
    for config in configs {
        keyed.push((path.read(&config)?.unwrap_or_default(), config));
    }
    let all = |is: fn(&Value) -> bool| keyed.iter().all(|(key, _)| key.is_null() || is(key));
    if !all(Value::is_number) && !all(Value::is_string) {
        return Err(format!(
            "to sort by {by}, it must be all numbers or all text"
        ));
    }
    keyed.sort_by(|(a, first), (b, second)| {
        let number = |key: &Value| key.as_f64().unwrap_or_default();
        (number(a).total_cmp(&number(b)))
            .then_with(|| a.as_str().unwrap_or("").cmp(b.as_str().unwrap_or("")))
            .then_with(|| first.metadata.name.cmp(&second.metadata.name))
    });
    Ok(keyed.into_iter().map(|(_, config)| config).collect())
}
