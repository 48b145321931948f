//! Works out an object's claims by its Definition's rules.

use std::sync::LazyLock;

use serde_json::{Value, json};
use setpoint_model::kinds::ClaimRules;
use setpoint_model::{Amount, Claims, FieldError, Object};
use setpoint_schema::{CelError, Expression};

static QUANTITY: LazyLock<Expression> = LazyLock::new(|| {
    Expression::compile("quantity(text).asApproximateFloat()", &["text"]).expect("it compiles")
});

pub(crate) struct Scales {
    count: Expression,
    each: Vec<(String, Expression)>,
}

impl Scales {
    pub fn compile(rules: &ClaimRules) -> Result<Self, FieldError> {
        let compile = |field: &str, source: &str| {
            Expression::compile(source, &["spec", "status"]).map_err(|error| {
                FieldError::new(
                    format!("spec.claims.{field}"),
                    format!("does not compile: {error}"),
                )
            })
        };
        let each = (rules.each.iter())
            .map(|(name, source)| Ok((name.clone(), compile(&format!("each.{name}"), source)?)));
        Ok(Self {
            count: compile("count", rules.count.as_deref().unwrap_or("1"))?,
            each: each.collect::<Result<_, FieldError>>()?,
        })
    }

    pub fn weigh(&self, object: &Object) -> Result<Claims, CelError> {
        let no_status = json!({});
        let variables = [object.spec(), object.status.as_ref().unwrap_or(&no_status)];
        let count = amount(&self.count.evaluate(&variables)?)?.0.div_ceil(1000);
        let mut claims = Claims::new();
        for (name, expression) in self.each.iter().filter(|_| count > 0) {
            let each = amount(&expression.evaluate(&variables)?)?;
            if each.0 > 0 {
                claims.insert(name.clone(), Amount(each.0.saturating_mul(count)));
            }
        }
        Ok(claims)
    }
}

/// Of a number, or of a quantity as text.
pub(crate) fn amount(value: &Value) -> Result<Amount, CelError> {
    let number = match value.as_f64() {
        Some(number) => Some(number),
        None => QUANTITY.evaluate(&[value])?.as_f64(),
    };
    let unreadable = || CelError::Failed(format!("{value} is not an amount"));
    number.map(Amount::from).ok_or_else(unreadable)
}
