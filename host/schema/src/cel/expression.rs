use std::fmt;

use serde_json::Value;

use super::eval::Evaluator;
use super::tree::Op;
use super::{EXPRESSION_COST_LIMIT, Meter, Result, Type, Val, failure, invalid, lower, parse};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CelError {
    /// The expression does not compile.
    #[error("{0}")]
    Invalid(String),
    /// The expression has no value for these variables, as when it reads a field that is absent.
    #[error("{0}")]
    Failed(String),
    #[error(
        "the cost limit was exceeded; shorten the lists and strings, or simplify the expression"
    )]
    CostLimit,
}

/// A compiled CEL expression, with all of Kubernetes' libraries.
///
/// ```
/// use serde_json::json;
/// use setpoint_schema::Expression;
///
/// let rule = Expression::compile("quantity(object.memory).isLessThan(quantity('1Gi'))", &["object"])?;
/// assert!(rule.holds(&[&json!({"memory": "512Mi"})])?);
/// # Ok::<(), setpoint_schema::CelError>(())
/// ```
pub struct Expression {
    op: Op,
    /// For each variable, whether the expression reads it.
    used: Vec<bool>,
}

impl Expression {
    /// Compiles an expression over untyped JSON variables.
    pub fn compile(source: &str, variables: &[&str]) -> Result<Expression> {
        Self::untyped(source, variables, &Type::Dyn)
    }

    /// Like [`Expression::compile`], and refuses an expression that cannot give a boolean.
    pub fn condition(source: &str, variables: &[&str]) -> Result<Expression> {
        Self::untyped(source, variables, &Type::BOOL)
    }

    fn untyped(source: &str, variables: &[&str], result: &Type) -> Result<Expression> {
        let variables: Vec<_> = variables.iter().map(|name| (*name, Type::Dyn)).collect();
        Self::typed(source, &variables, result)
    }

    /// The expression's value, given those of the variables in the order they were named.
    pub fn evaluate(&self, variables: &[&Value]) -> Result<Value> {
        let meter = Meter::new(EXPRESSION_COST_LIMIT);
        self.run_untyped(variables, &meter)?.to_json(&meter)
    }

    /// Like [`Expression::evaluate`] for an expression that must give a boolean.
    pub fn holds(&self, variables: &[&Value]) -> Result<bool> {
        self.run_untyped(variables, &Meter::new(EXPRESSION_COST_LIMIT))?
            .as_bool()
    }

    pub(crate) fn typed(
        source: &str,
        variables: &[(&str, Type)],
        result: &Type,
    ) -> Result<Expression> {
        let (op, found, used) = lower::lower(&parse::parse(source)?, variables)?;
        if found.join(result).is_none() {
            return invalid(format!("the expression must give a {result}, not {found}"));
        }
        Ok(Expression { op, used })
    }

    /// Whether the expression reads the variable that was named at this position.
    pub fn uses(&self, variable: usize) -> bool {
        self.used[variable]
    }

    pub(crate) fn run<'a>(&'a self, variables: Vec<Val<'a>>, meter: &Meter) -> Result<Val<'a>> {
        Evaluator {
            stack: variables,
            meter,
        }
        .eval(&self.op)
    }

    fn run_untyped<'a>(&'a self, variables: &[&'a Value], meter: &Meter) -> Result<Val<'a>> {
        if variables.len() != self.used.len() {
            return Err(failure(format!(
                "{} variables were named, but {} given",
                self.used.len(),
                variables.len()
            )));
        }
        let variables = variables
            .iter()
            .map(|value| Val::from_json(value, None, meter));
        self.run(variables.collect::<Result<_>>()?, meter)
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Expression").finish_non_exhaustive()
    }
}
