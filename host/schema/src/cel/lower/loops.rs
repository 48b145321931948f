//! The macros that bind variables.

use std::rc::Rc;

use cel::IdedExpr;
use cel::common::ast::{ComprehensionExpr, Expr, LiteralValue, operators};

use super::{Lowering, Typed, unwrapped};
use crate::cel::tree::{Fold, Loop, Op};
use crate::cel::{Result, Type, invalid};

pub(super) struct Written<'e> {
    fold: Fold,
    range: &'e IdedExpr,
    variables: Vec<&'e str>,
    filter: Option<&'e IdedExpr>,
    body: &'e IdedExpr,
}

/// Reads a macro that the parser does not know, and left as a call.
pub(super) fn written<'e>(
    name: &str,
    range: &'e IdedExpr,
    args: &'e [IdedExpr],
) -> Result<Option<Written<'e>>> {
    let (fold, count) = match (name, args.len()) {
        ("all", 3) => (Fold::All, 2),
        ("exists", 3) => (Fold::Exists, 2),
        ("exists_one" | "existsOne", 2 | 3) => (Fold::ExistsOne, args.len() - 1),
        ("transformList", 3 | 4) => (Fold::List, 2),
        ("transformMap", 3 | 4) => (Fold::Map, 2),
        ("transformMapEntry", 3 | 4) => (Fold::MapEntries, 2),
        ("sortBy", 2) => (Fold::SortBy, 1),
        ("optMap", 2) => (Fold::OptMap, 1),
        ("optFlatMap", 2) => (Fold::OptFlatMap, 1),
        _ => return Ok(None),
    };
    let mut variables = Vec::new();
    for arg in &args[..count] {
        match &arg.expr {
            Expr::Ident(variable) if !variables.contains(&variable.as_str()) => {
                variables.push(variable.as_str())
            }
            _ => {
                return invalid(format!(
                    "the variables of {name} must be simple names that differ"
                ));
            }
        }
    }
    let filter = (args.len() == count + 2).then(|| &args[count]);
    Ok(Some(Written {
        fold,
        range,
        variables,
        filter,
        body: &args[args.len() - 1],
    }))
}

/// Takes a macro that the parser expanded back to what was written: its expansion copies the result at every turn.
fn unexpanded(expanded: &ComprehensionExpr) -> Option<Written<'_>> {
    fn args<'e>(expr: &'e IdedExpr, operator: &str) -> Option<&'e [IdedExpr]> {
        match &expr.expr {
            Expr::Call(call) if call.func_name == operator => Some(&call.args),
            _ => None,
        }
    }
    let step = &expanded.loop_step;
    let conditional = args(step, operators::CONDITIONAL);
    let (fold, filter, body) = match &expanded.accu_init.expr {
        Expr::Literal(LiteralValue::Boolean(start)) if *start.inner() => {
            (Fold::All, None, args(step, operators::LOGICAL_AND)?.last()?)
        }
        Expr::Literal(LiteralValue::Boolean(_)) => (
            Fold::Exists,
            None,
            args(step, operators::LOGICAL_OR)?.last()?,
        ),
        Expr::Literal(LiteralValue::Int(_)) => (Fold::ExistsOne, None, conditional?.first()?),
        _ => {
            let append = conditional.map_or(Some(step), |parts| parts.get(1))?;
            let Expr::List(added) = &args(append, operators::ADD)?.last()?.expr else {
                return None;
            };
            (
                Fold::List,
                conditional.and_then(<[_]>::first),
                added.elements.first()?,
            )
        }
    };
    let variables = [&expanded.iter_var]
        .into_iter()
        .chain(&expanded.iter_var2)
        .map(String::as_str)
        .collect();
    Some(Written {
        fold,
        range: &expanded.iter_range,
        variables,
        filter,
        body,
    })
}

impl<'s> Lowering<'s> {
    pub(super) fn expanded_loop(&mut self, expanded: &ComprehensionExpr) -> Result<Typed<'s>> {
        match unexpanded(expanded) {
            Some(written) => self.lower_loop(written),
            None => invalid("this macro is not supported"),
        }
    }

    pub(super) fn lower_loop(&mut self, written: Written) -> Result<Typed<'s>> {
        let Written {
            fold, variables, ..
        } = written;
        let pairs = variables.len() == 2;
        let (range, over) = self.expr(written.range)?;
        let bound = bound_types(fold, &over, pairs)?;
        let height = self.scope.len();
        self.scope
            .extend(variables.into_iter().map(String::from).zip(bound.clone()));
        let filter = written
            .filter
            .map(|filter| self.expect(filter, &Type::BOOL, "a filter"))
            .transpose()?;
        let (body, gives) = self.expr(written.body)?;
        self.scope.truncate(height);
        let of = result_type(fold, &bound[0], gives)?;
        Ok((
            Op::Loop(Box::new(Loop {
                fold,
                range,
                pairs,
                filter,
                body,
            })),
            of,
        ))
    }
}

fn bound_types<'s>(fold: Fold, range: &Type<'s>, pairs: bool) -> Result<[Type<'s>; 2]> {
    Ok(match range {
        _ if matches!(fold, Fold::OptMap | Fold::OptFlatMap) => [unwrapped(range)?, Type::Dyn],
        Type::Dyn => [Type::Dyn, Type::Dyn],
        Type::List(items) if pairs => [Type::INT, (**items).clone()],
        Type::List(items) => [(**items).clone(), Type::Dyn],
        Type::Map(keys, values) if fold != Fold::SortBy => {
            [Type::of_key(*keys), (**values).clone()]
        }
        _ => return invalid(format!("{range} cannot be looped over; a list or map can")),
    })
}

fn result_type<'s>(fold: Fold, first: &Type<'s>, body: Type<'s>) -> Result<Type<'s>> {
    Ok(match (fold, &body) {
        (Fold::All | Fold::Exists | Fold::ExistsOne, _) if body.join(&Type::BOOL).is_some() => {
            Type::BOOL
        }
        (Fold::List, _) => body.list(),
        (Fold::Map, _) => Type::Map(first.as_key()?, Rc::new(body)),
        (Fold::SortBy, Type::Dyn | Type::Simple(_)) => first.clone().list(),
        (Fold::OptMap, _) => body.optional(),
        (Fold::MapEntries, Type::Dyn | Type::Map(..))
        | (Fold::OptFlatMap, Type::Dyn | Type::Optional(_)) => body,
        _ => return invalid(format!("the last argument of this macro may not be {body}")),
    })
}
