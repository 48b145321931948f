//! What a patch does to its value on the way.

mod convert;
mod string;

use regex_lite::Regex;
use serde_json::Map;
use setpoint_sdk::prelude::*;

use crate::input::given;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Transform {
    r#type: TransformType,
    map: Option<Map<String, Value>>,
    r#match: Option<Box<Match>>,
    math: Option<Math>,
    string: Option<Box<string::Text>>,
    convert: Option<convert::Convert>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum TransformType {
    Map,
    Match,
    Math,
    String,
    Convert,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Match {
    /// The first that matches gives the result.
    patterns: Vec<Pattern>,
    fallback_value: Option<Value>,
    fallback_to: Fallback,
}

#[derive(Default, Deserialize, JsonSchema)]
enum Fallback {
    #[default]
    Value,
    Input,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Pattern {
    #[serde(default)]
    r#type: PatternType,
    literal: Option<String>,
    regexp: Option<String>,
    result: Option<Value>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum PatternType {
    #[default]
    Literal,
    Regexp,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Math {
    r#type: MathType,
    multiply: Option<i64>,
    clamp_min: Option<i64>,
    clamp_max: Option<i64>,
}

#[derive(Default, Deserialize, JsonSchema)]
enum MathType {
    #[default]
    Multiply,
    ClampMin,
    ClampMax,
}

impl Transform {
    pub fn apply(&self, input: Value) -> Result<Value, String> {
        match self.r#type {
            TransformType::Map => {
                let (pairs, key) = (given(&self.map, "map")?, text(&input)?);
                pairs.get(key).cloned().ok_or_else(|| {
                    let keys: Vec<_> = pairs.keys().map(String::as_str).collect();
                    format!("the map has no key {key:?}: it has {}", keys.join(", "))
                })
            }
            TransformType::Match => given(&self.r#match, "match")?.apply(input),
            TransformType::Math => given(&self.math, "math")?.apply(input),
            TransformType::String => Ok(given(&self.string, "string")?.apply(input)?.into()),
            TransformType::Convert => given(&self.convert, "convert")?.apply(input),
        }
    }
}

impl Match {
    fn apply(&self, input: Value) -> Result<Value, String> {
        for (index, pattern) in self.patterns.iter().enumerate() {
            let matched = pattern.matches(text(&input)?);
            if matched.map_err(|cause| format!("patterns[{index}]: {cause}"))? {
                return Ok(pattern.result.clone().unwrap_or_default());
            }
        }
        match (&self.fallback_to, &self.fallback_value) {
            (Fallback::Value, value) => Ok(value.clone().unwrap_or_default()),
            (Fallback::Input, None) => Ok(input),
            (Fallback::Input, Some(_)) => {
                Err("give fallbackValue or fallbackTo: Input, not both".into())
            }
        }
    }
}

impl Pattern {
    fn matches(&self, input: &str) -> Result<bool, String> {
        Ok(match self.r#type {
            PatternType::Literal => given(&self.literal, "literal")? == input,
            PatternType::Regexp => regex(given(&self.regexp, "regexp")?)?.is_match(input),
        })
    }
}

impl Math {
    fn apply(&self, input: Value) -> Result<Value, String> {
        let number = input.as_f64();
        let number =
            number.ok_or_else(|| format!("it needs a number, and got {}", type_name(&input)))?;
        // As in Crossplane, a clamp looks at a fraction's whole part.
        let whole = input.as_i64().unwrap_or(number as i64);
        let clamp = |limit: i64, is_past: bool| if is_past { limit.into() } else { input.clone() };
        match self.r#type {
            MathType::Multiply => {
                let factor = *given(&self.multiply, "multiply")?;
                let product = match input.as_i64() {
                    Some(integer) => integer.checked_mul(factor).map(Value::from),
                    None => Some(Value::from(number * factor as f64)).filter(Value::is_number),
                };
                product.ok_or_else(|| format!("{input} times {factor} is too large"))
            }
            MathType::ClampMin => {
                given(&self.clamp_min, "clampMin").map(|&min| clamp(min, whole < min))
            }
            MathType::ClampMax => {
                given(&self.clamp_max, "clampMax").map(|&max| clamp(max, whole > max))
            }
        }
    }
}

/// Go writes the float 2.0 as `2`, which an integer field accepts.
pub fn whole_numbers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(whole_numbers),
        Value::Object(fields) => fields.values_mut().for_each(whole_numbers),
        Value::Number(number) if number.is_f64() => {
            let float = number.as_f64().unwrap_or_default();
            if float.fract() == 0.0 && float.abs() < i64::MAX as f64 {
                *value = (float as i64).into();
            }
        }
        _ => {}
    }
}

fn regex(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(|error| format!("{pattern:?} is not a regular expression: {error}"))
}

fn text(input: &Value) -> Result<&str, String> {
    (input.as_str()).ok_or_else(|| {
        format!(
            "it needs text, and got {}: convert it first",
            type_name(input)
        )
    })
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}
