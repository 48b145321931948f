//! Checks the parser's tree and turns it into ours.

mod calls;
mod loops;

use std::rc::Rc;

use cel::IdedExpr;
use cel::common::ast::{EntryExpr, Expr, ListExpr, LiteralValue, MapExpr, SelectExpr};

use super::parse::too_deep;
use super::tree::{Access, Entry, Field, Literal, Op};
use super::types::{Simple, type_named, unescape};
use super::{Result, Type, invalid};
use crate::error::{shortened, suggestion};

/// Bounds the recursion here and in the evaluator.
const MAX_DEPTH: usize = 100;

type Typed<'s> = (Op, Type<'s>);

/// Gives the tree, its type, and which variables it reads.
pub(super) fn lower<'s>(
    expr: &IdedExpr,
    variables: &[(&str, Type<'s>)],
) -> Result<(Op, Type<'s>, Vec<bool>)> {
    let scope = variables
        .iter()
        .map(|(name, of)| (name.to_string(), of.clone()))
        .collect();
    let mut lowering = Lowering {
        scope,
        used: vec![false; variables.len()],
        depth: 0,
    };
    let (op, of) = lowering.expr(expr)?;
    Ok((op, of, lowering.used))
}

struct Lowering<'s> {
    /// Mirrors the evaluator's stack.
    scope: Vec<(String, Type<'s>)>,
    used: Vec<bool>,
    depth: usize,
}

impl<'s> Lowering<'s> {
    fn expr(&mut self, expr: &IdedExpr) -> Result<Typed<'s>> {
        if self.depth == MAX_DEPTH {
            return too_deep();
        }
        self.depth += 1;
        let typed = match &expr.expr {
            Expr::Literal(value) => Ok(literal(value)),
            Expr::Ident(name) => self.identifier(name),
            Expr::Select(select) => self.qualified(expr, select),
            Expr::Call(call) => self.call(call),
            Expr::List(list) => self.list(list),
            Expr::Map(map) => self.map(map),
            Expr::Comprehension(expanded) => self.expanded_loop(expanded),
            Expr::Struct(_) | Expr::Unspecified => {
                invalid("objects cannot be constructed; write a map like {'a': 1}")
            }
        };
        self.depth -= 1;
        typed
    }

    fn expect(&mut self, expr: &IdedExpr, wanted: &Type<'s>, role: &str) -> Result<Op> {
        let (op, found) = self.expr(expr)?;
        match found.join(wanted) {
            Some(_) => Ok(op),
            None => invalid(format!("{role} must be {wanted}, not {found}")),
        }
    }

    fn slot(&self, name: &str) -> Option<usize> {
        self.scope.iter().rposition(|(known, _)| known == name)
    }

    fn identifier(&mut self, name: &str) -> Result<Typed<'s>> {
        if let Some(slot) = self.slot(name) {
            if let Some(used) = self.used.get_mut(slot) {
                *used = true;
            }
            return Ok((Op::Variable(slot), self.scope[slot].1.clone()));
        }
        type_literal(name).map_or_else(
            || {
                let known = self.scope.iter().map(|(name, _)| name.as_str());
                invalid(format!(
                    "undeclared reference to {:?}{}",
                    shortened(name),
                    suggestion(name, known)
                ))
            },
            Ok,
        )
    }

    fn qualified(&mut self, whole: &IdedExpr, select: &SelectExpr) -> Result<Typed<'s>> {
        match self.dotted_name(whole).as_deref().and_then(type_literal) {
            Some(literal) => Ok(literal),
            None => self.select(
                &select.operand,
                &select.field,
                if select.test {
                    Access::Presence
                } else {
                    Access::Value
                },
            ),
        }
    }

    /// A name like `google.protobuf.Duration`, unless it starts with a variable.
    fn dotted_name(&self, expr: &IdedExpr) -> Option<String> {
        match &expr.expr {
            Expr::Ident(name) if self.slot(name).is_none() => Some(name.clone()),
            Expr::Select(select) if !select.test => Some(format!(
                "{}.{}",
                self.dotted_name(&select.operand)?,
                select.field
            )),
            _ => None,
        }
    }

    fn select(&mut self, operand: &IdedExpr, name: &str, access: Access) -> Result<Typed<'s>> {
        let (operand, holder) = self.expr(operand)?;
        let field = Field {
            key: name.into(),
            property: unescape(name),
        };
        let of = reached(&holder, access, |holder| holder.field(&field.property))?;
        Ok((
            Op::Select {
                operand: Box::new(operand),
                field,
                access,
            },
            of,
        ))
    }

    fn index(&mut self, operand: &IdedExpr, index: &IdedExpr, access: Access) -> Result<Typed<'s>> {
        let ((operand, holder), (index, key)) = (self.expr(operand)?, self.expr(index)?);
        let of = reached(&holder, access, |holder| match holder {
            Type::Dyn => Ok(Type::Dyn),
            Type::List(items) if key.join(&Type::INT).is_some() => Ok((**items).clone()),
            Type::Map(keys, values) if key.join(&Type::of_key(*keys)).is_some() => {
                Ok((**values).clone())
            }
            _ => invalid(format!("{holder} cannot be indexed by {key}")),
        })?;
        Ok((
            Op::Index {
                operand: Box::new(operand),
                index: Box::new(index),
                access,
            },
            of,
        ))
    }

    /// Lowers an item of a list or map, and widens `all`, the type of the items so far, to cover it.
    fn entry(
        &mut self,
        expr: &IdedExpr,
        optional: bool,
        all: &mut Option<Type<'s>>,
    ) -> Result<Entry> {
        let (value, of) = self.expr(expr)?;
        widen(all, if optional { unwrapped(&of)? } else { of });
        Ok(Entry { value, optional })
    }

    fn list(&mut self, list: &ListExpr) -> Result<Typed<'s>> {
        let (mut entries, mut items) = (Vec::new(), None);
        for (index, element) in list.elements.iter().enumerate() {
            entries.push(self.entry(
                element,
                list.optional_indices.binary_search(&index).is_ok(),
                &mut items,
            )?);
        }
        Ok((Op::List(entries), items.unwrap_or(Type::Dyn).list()))
    }

    fn map(&mut self, map: &MapExpr) -> Result<Typed<'s>> {
        let (mut entries, mut keys, mut values) = (Vec::new(), None, None);
        for entry in &map.entries {
            if let EntryExpr::MapEntry(entry) = &entry.expr {
                let key = self.entry(&entry.key, false, &mut keys)?.value;
                entries.push((key, self.entry(&entry.value, entry.optional, &mut values)?));
            }
        }
        Ok((
            Op::Map(entries),
            Type::Map(
                keys.unwrap_or(Type::Dyn).as_key()?,
                Rc::new(values.unwrap_or(Type::Dyn)),
            ),
        ))
    }
}

fn widen<'s>(all: &mut Option<Type<'s>>, one: Type<'s>) {
    *all = Some(
        all.as_ref()
            .map_or(Some(one.clone()), |all| all.join(&one))
            .unwrap_or(Type::Dyn),
    );
}

fn unwrapped<'s>(optional: &Type<'s>) -> Result<Type<'s>> {
    match optional {
        Type::Optional(value) => Ok((**value).clone()),
        Type::Dyn => Ok(Type::Dyn),
        _ => invalid(format!("an optional was expected, not {optional}")),
    }
}

fn reached<'s>(
    holder: &Type<'s>,
    access: Access,
    inside: impl Fn(&Type<'s>) -> Result<Type<'s>>,
) -> Result<Type<'s>> {
    let (found, is_optional) = match holder {
        Type::Optional(holder) => (inside(holder)?, true),
        _ => (inside(holder)?, access == Access::Optional),
    };
    Ok(match access {
        Access::Presence => Type::BOOL,
        _ if is_optional => found.optional(),
        _ => found,
    })
}

fn type_literal<'s>(name: &str) -> Option<Typed<'s>> {
    type_named(name).map(|name| (Op::Literal(Literal::Type(name)), Type::Simple(Simple::Type)))
}

fn literal<'s>(value: &LiteralValue) -> Typed<'s> {
    let (literal, of) = match value {
        LiteralValue::Null => (Literal::Null, Simple::Null),
        LiteralValue::Boolean(flag) => (Literal::Bool(*flag.inner()), Simple::Bool),
        LiteralValue::Int(number) => (Literal::Int(*number.inner()), Simple::Int),
        LiteralValue::UInt(number) => (Literal::Uint(*number.inner()), Simple::Uint),
        LiteralValue::Double(number) => (Literal::Double(*number.inner()), Simple::Double),
        LiteralValue::String(text) => (Literal::String(text.inner().into()), Simple::String),
        LiteralValue::Bytes(bytes) => (Literal::Bytes(bytes.inner().into()), Simple::Bytes),
    };
    (Op::Literal(literal), Type::Simple(of))
}
