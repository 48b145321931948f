//! The `convert` transform.

use setpoint_sdk::prelude::*;

use super::type_name;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Convert {
    to_type: Type,
    #[serde(default)]
    format: Format,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Type {
    String,
    Bool,
    Int,
    Int64,
    Float64,
    Object,
    Array,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    None,
    Quantity,
    Json,
}

impl Convert {
    pub fn apply(&self, input: Value) -> Result<Value, String> {
        let converted = match (&input, self.to_type) {
            (Value::String(_), Type::String)
            | (Value::Bool(_), Type::Bool)
            | (Value::Object(_), Type::Object)
            | (Value::Array(_), Type::Array) => return Ok(input),
            (Value::String(text), _) => self.parse(text),
            (Value::Bool(holds), Type::String) => Some(holds.to_string().into()),
            (Value::Bool(holds), Type::Int | Type::Int64) => Some(i64::from(*holds).into()),
            (Value::Bool(holds), Type::Float64) => Some(f64::from(*holds).into()),
            (Value::Number(number), Type::String) if !number.is_f64() => {
                Some(number.to_string().into())
            }
            (Value::Number(number), Type::Int | Type::Int64) if !number.is_f64() => {
                return Ok(input);
            }
            (Value::Number(number), to) => number.as_f64().and_then(|float| match to {
                Type::String => Some(float.to_string().into()),
                Type::Bool => Some((float == 1.0).into()),
                Type::Int | Type::Int64 => Some((float as i64).into()),
                Type::Float64 => Some(float.into()),
                Type::Object | Type::Array => None,
            }),
            _ => None,
        };
        let wanted = match (self.to_type, self.format) {
            (Type::String, _) => "text",
            (Type::Bool, _) => "a boolean",
            (Type::Int | Type::Int64, Format::Quantity) => {
                "an integer: a quantity needs toType: float64"
            }
            (Type::Int | Type::Int64, _) => "an integer",
            (Type::Float64, _) => "a number",
            (Type::Object, _) => "a map, which takes JSON text and format: json",
            (Type::Array, _) => "a list, which takes JSON text and format: json",
        };
        converted.ok_or_else(|| format!("it got {} that cannot become {wanted}", type_name(&input)))
    }

    fn parse(&self, text: &str) -> Option<Value> {
        let finite = |float: f64| float.is_finite().then(|| float.into());
        let json = || serde_json::from_str(text).ok();
        match (self.to_type, self.format) {
            (Type::Int | Type::Int64, Format::None) => text.parse::<i64>().ok().map(Value::from),
            (Type::Float64, Format::None) => finite(text.parse().ok()?),
            (Type::Float64, Format::Quantity) => finite(quantity(text)?),
            (Type::Bool, Format::None) => match text {
                "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true.into()),
                "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false.into()),
                _ => None,
            },
            (Type::Object, Format::Json) => json().filter(Value::is_object),
            (Type::Array, Format::Json) => json().filter(Value::is_array),
            _ => None,
        }
    }
}

/// Kubernetes' quantities: `250m`, `2Gi`, `1e3`.
fn quantity(text: &str) -> Option<f64> {
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    let end = text.find(|c: char| c.is_ascii_alphabetic());
    let (number, suffix) = text.split_at(end.unwrap_or(text.len()));
    let rank = |suffixes: &[&str]| Some(suffixes.iter().position(|one| *one == suffix)? as i32);
    match (rank(&BINARY), rank(&DECIMAL)) {
        (Some(rank), _) => Some(number.parse::<f64>().ok()? * 1024f64.powi(rank + 1)),
        (_, Some(rank)) => format!("{number}e{}", 3 * rank - 9).parse().ok(),
        _ => text.parse().ok(),
    }
}
