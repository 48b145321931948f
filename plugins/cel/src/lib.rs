//! A policy made of CEL rules, each of which must hold.

use setpoint_schema::Expression;
use setpoint_sdk::prelude::*;

const VARIABLES: [&str; 3] = ["object", "oldObject", "user"];

#[derive(Deserialize, JsonSchema)]
struct Settings {
    #[schemars(length(min = 1, max = 100))]
    rules: Vec<Rule>,
}

#[derive(Deserialize, JsonSchema)]
struct Rule {
    /// Must be true, of `object`, `oldObject` (null on a create) and `user`.
    #[schemars(with = "String")]
    expression: Compiled,
    /// What the writer is told when it is false. The expression itself when absent.
    message: Option<String>,
    /// The field at fault, such as `spec.replicas`.
    #[serde(default)]
    path: String,
    /// What becomes of a write when it is false. `deny` unless given.
    #[serde(default)]
    otherwise: Otherwise,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Otherwise {
    #[default]
    Deny,
    NeedsApproval,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Compiled {
    source: String,
    program: Expression,
}

impl TryFrom<String> for Compiled {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        match Expression::condition(&source, &VARIABLES) {
            Ok(program) => Ok(Self { source, program }),
            Err(error) => Err(format!("does not compile: {error}")),
        }
    }
}

#[policy]
fn review(request: Review<Settings, Value>) -> Verdict {
    let rules = &request.settings.rules;
    // Most of a call's time goes into building values, so those that no rule reads are left out.
    let is_read = |variable| (rules.iter()).any(|rule| rule.expression.program.uses(variable));
    let old = request.old_object.as_ref().filter(|_| is_read(1));
    let User {
        name,
        groups,
        admin,
        minted_by,
    } = &request.user;
    let user = is_read(2)
        .then(|| json!({"name": name, "groups": groups, "admin": admin, "mintedBy": minted_by}));
    let variables = [
        &request.object,
        old.map_or(&Value::Null, |old| old),
        user.as_ref().unwrap_or(&Value::Null),
    ];
    let broken = |otherwise| -> Vec<_> {
        let rules = rules.iter().filter(|rule| rule.otherwise == otherwise);
        rules.filter_map(|rule| rule.judge(&variables)).collect()
    };
    match broken(Otherwise::Deny) {
        denials if !denials.is_empty() => Verdict::Deny(denials),
        _ => match broken(Otherwise::NeedsApproval) {
            reasons if reasons.is_empty() => Verdict::Allow,
            reasons => Verdict::NeedsApproval(reasons),
        },
    }
}

impl Rule {
    fn judge(&self, variables: &[&Value]) -> Option<Violation> {
        let source = &self.expression.source;
        let message = || (self.message.clone()).unwrap_or_else(|| format!("must satisfy {source}"));
        let message = match self.expression.program.holds(variables) {
            Ok(true) => return None,
            Ok(false) => message(),
            Err(error) => format!("{} (the rule has no value: {error})", message()),
        };
        Some(Violation::new(&self.path, message))
    }
}
