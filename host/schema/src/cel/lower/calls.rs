//! Operators and functions.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};

use super::{Lowering, Typed, unwrapped};
use crate::cel::library::{self, Function, Sig};
use crate::cel::tree::{Access, Literal, Op};
use crate::cel::{CelError, Meter, Result, Type, Val, invalid};
use crate::error::{listed, nearest, shortened};
use crate::pattern::Pattern;

impl<'s> Lowering<'s> {
    pub(super) fn call(&mut self, call: &CallExpr) -> Result<Typed<'s>> {
        match (
            call.func_name.as_str(),
            call.target.as_deref(),
            call.args.as_slice(),
        ) {
            (name @ (operators::LOGICAL_AND | operators::LOGICAL_OR), None, terms) => {
                self.logic(terms, name == operators::LOGICAL_OR)
            }
            (operators::CONDITIONAL, None, [condition, then, otherwise]) => {
                self.conditional(condition, then, otherwise)
            }
            (name @ (operators::EQUALS | operators::NOT_EQUALS), None, [left, right]) => {
                self.equal(left, right, name == operators::NOT_EQUALS)
            }
            (operators::INDEX, None, [operand, index]) => self.index(operand, index, Access::Value),
            (operators::OPT_INDEX, None, [operand, index]) => {
                self.index(operand, index, Access::Optional)
            }
            (
                operators::OPT_SELECT,
                None,
                [
                    operand,
                    IdedExpr {
                        expr: Expr::Literal(LiteralValue::String(name)),
                        ..
                    },
                ],
            ) => self.select(operand, name.inner(), Access::Optional),
            (name @ ("or" | "orValue"), Some(first), [second]) => {
                self.otherwise(first, second, name == "orValue")
            }
            (name, Some(target), args) => self.method(name, target, args),
            (name, None, args) => self.function(name, None, args),
        }
    }

    fn logic(&mut self, terms: &[IdedExpr], decisive: bool) -> Result<Typed<'s>> {
        let terms = terms
            .iter()
            .map(|term| self.expect(term, &Type::BOOL, "each side of && and ||"));
        Ok((
            Op::Logic {
                terms: terms.collect::<Result<_>>()?,
                decisive,
            },
            Type::BOOL,
        ))
    }

    fn conditional(
        &mut self,
        condition: &IdedExpr,
        then: &IdedExpr,
        otherwise: &IdedExpr,
    ) -> Result<Typed<'s>> {
        let condition = self.expect(condition, &Type::BOOL, "the condition of ?:")?;
        let ((then, a), (otherwise, b)) = (self.expr(then)?, self.expr(otherwise)?);
        Ok((
            Op::Conditional(Box::new([condition, then, otherwise])),
            same(&a, &b, "?:")?,
        ))
    }

    fn equal(&mut self, left: &IdedExpr, right: &IdedExpr, negated: bool) -> Result<Typed<'s>> {
        let ((left, a), (right, b)) = (self.expr(left)?, self.expr(right)?);
        same(&a, &b, if negated { "!=" } else { "==" })?;
        Ok((
            Op::Equal {
                sides: Box::new([left, right]),
                negated,
            },
            Type::BOOL,
        ))
    }

    fn otherwise(
        &mut self,
        first: &IdedExpr,
        second: &IdedExpr,
        unwraps: bool,
    ) -> Result<Typed<'s>> {
        let ((first, a), (second, b)) = (self.expr(first)?, self.expr(second)?);
        let value = unwrapped(&a)?;
        let of = if unwraps {
            same(&value, &b, "orValue")?
        } else {
            same(&value.optional(), &b, "or")?
        };
        Ok((
            Op::Otherwise {
                sides: Box::new([first, second]),
                unwraps,
            },
            of,
        ))
    }

    fn method(&mut self, name: &str, target: &IdedExpr, args: &[IdedExpr]) -> Result<Typed<'s>> {
        // A function's full name wins over a variable, so `ip.isCanonical(ip)` works in a loop over `ip`.
        if let Expr::Ident(namespace) = &target.expr {
            let qualified = format!("{namespace}.{name}");
            if library::all().any(|function| function.name == qualified) {
                return self.function(&qualified, None, args);
            }
        }
        match super::loops::written(name, target, args)? {
            Some(written) => self.lower_loop(written),
            None => self.function(name, Some(target), args),
        }
    }

    fn function(
        &mut self,
        name: &str,
        target: Option<&IdedExpr>,
        args: &[IdedExpr],
    ) -> Result<Typed<'s>> {
        let (mut ops, mut types) = (Vec::new(), Vec::new());
        for arg in target.into_iter().chain(args) {
            let (op, of) = self.expr(arg)?;
            ops.push(op);
            types.push(of);
        }
        resolve(name, target.is_some(), ops, &types)
    }
}

fn same<'s>(a: &Type<'s>, b: &Type<'s>, operator: &str) -> Result<Type<'s>> {
    a.join(b).map_or_else(
        || {
            invalid(format!(
                "no matching overload: {operator} needs one type on both sides, not {a} and {b}"
            ))
        },
        Ok,
    )
}

fn resolve<'s>(
    name: &str,
    is_method: bool,
    mut args: Vec<Op>,
    types: &[Type<'s>],
) -> Result<Typed<'s>> {
    let mut overloads = Vec::new();
    let mut result = None;
    for function in
        library::all().filter(|function| function.name == name && function.is_method == is_method)
    {
        if let Some(of) = function.result_for(types) {
            super::widen(&mut result, of);
            overloads.push(function);
        }
    }
    let Some(result) = result else {
        return invalid(no_overload(name, types));
    };
    prepare_literals(overloads[0], &mut args)?;
    Ok((Op::Call { overloads, args }, result))
}

/// Literal patterns are compiled once, and literal times are refused now if they are malformed.
fn prepare_literals(function: &'static Function, args: &mut [Op]) -> Result<()> {
    for (arg, param) in args.iter_mut().zip(function.params) {
        let Op::Literal(Literal::String(text)) = arg else {
            continue;
        };
        if matches!(param, Sig::Pattern) {
            *arg = Op::Literal(Literal::Pattern(Box::new(
                Pattern::new(text).map_err(CelError::Invalid)?,
            )));
        } else if matches!(function.name, "duration" | "timestamp") {
            library::call(
                &[function],
                &[Val::string(text.as_str())],
                &Meter::new(usize::MAX),
            )
            .or_else(|error| invalid(error.to_string()))?;
        }
    }
    Ok(())
}

fn no_overload(name: &str, types: &[Type]) -> String {
    let mut named = library::all()
        .filter(|function| function.name == name)
        .peekable();
    if named.peek().is_some() {
        let name = name.trim_matches(['_', '@']);
        return format!(
            "no matching overload for {name} applied to ({}); there is {}",
            listed(types.iter()),
            listed(named)
        );
    }
    let near = nearest(name, library::all().map(|function| function.name));
    let hint = near
        .map(|near| format!("; did you mean {near:?}?"))
        .unwrap_or_default();
    format!(
        "undeclared reference to the function {:?}{hint}",
        shortened(name)
    )
}
