//! A resource's own idea of when its child is ready.

use std::mem::discriminant;

use function_fields::Path;
use setpoint_sdk::prelude::*;

use crate::input::given;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Check {
    r#type: CheckType,
    field_path: Option<String>,
    match_string: Option<String>,
    match_integer: Option<i64>,
    #[serde(default)]
    match_condition: Wanted,
}

#[derive(Deserialize, JsonSchema)]
enum CheckType {
    None,
    NonEmpty,
    MatchString,
    MatchInteger,
    MatchTrue,
    MatchFalse,
    MatchCondition,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wanted {
    /// By default, `Ready`.
    r#type: Option<String>,
    /// By default, `True`.
    #[schemars(with = "Option<String>", extend("enum" = ["True", "False", "Unknown"]))]
    status: Option<Truth>,
}

/// A child that does not exist passes no check.
pub fn passes(checks: &[Check], child: Option<&Object>) -> Result<bool, String> {
    let Some(child) = child else { return Ok(false) };
    for (index, check) in checks.iter().enumerate() {
        let passed = check.passes(child);
        if !passed.map_err(|cause| format!("readinessChecks[{index}]: {cause}"))? {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Check {
    fn passes(&self, child: &Object) -> Result<bool, String> {
        let wanted: Option<Value> = match self.r#type {
            CheckType::None => return Ok(true),
            CheckType::MatchCondition => {
                let Wanted { r#type, status } = &self.match_condition;
                let found = child.condition(r#type.as_deref().unwrap_or(Condition::READY));
                let found = found.map_or(Truth::Unknown, |condition| condition.status);
                return Ok(found == status.unwrap_or(Truth::True));
            }
            CheckType::NonEmpty => None,
            CheckType::MatchString => {
                Some(given(&self.match_string, "matchString")?.as_str().into())
            }
            CheckType::MatchInteger => Some((*given(&self.match_integer, "matchInteger")?).into()),
            CheckType::MatchTrue => Some(true.into()),
            CheckType::MatchFalse => Some(false.into()),
        };
        let path = given(&self.field_path, "fieldPath")?;
        match (Path::parse(path)?.read(child)?, wanted) {
            (None, _) => Ok(false),
            (Some(_), None) => Ok(true),
            (Some(found), Some(wanted)) if discriminant(&found) == discriminant(&wanted) => {
                Ok(found == wanted)
            }
            (_, Some(wanted)) => Err(format!("{path} is of another type than {wanted}")),
        }
    }
}
