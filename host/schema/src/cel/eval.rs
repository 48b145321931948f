//! Evaluates a checked tree.

mod loops;

use std::collections::BTreeMap;
use std::rc::Rc;

use super::collections::{Key, Map};
use super::compare::equal;
use super::library::{self, Function, MAX_ARGS, text_of};
use super::tree::{Access, Entry, Field, Literal, Op};
use super::value::Text;
use super::{CelError, Meter, Result, Val, failure};
use crate::error::shortened;

pub(super) struct Evaluator<'a, 'm> {
    pub stack: Vec<Val<'a>>,
    pub meter: &'m Meter,
}

impl<'a> Evaluator<'a, '_> {
    /// Each arm is a call of its own, which keeps the frames of this recursion small.
    pub fn eval(&mut self, op: &'a Op) -> Result<Val<'a>> {
        self.meter
            .charge(usize::from(!matches!(op, Op::Literal(_))))?;
        match op {
            Op::Literal(literal) => self.literal(literal),
            Op::Variable(slot) => Ok(self.stack[*slot].clone()),
            Op::Select {
                operand,
                field,
                access,
            } => self.select(operand, field, *access),
            Op::Index {
                operand,
                index,
                access,
            } => self.index(operand, index, *access),
            Op::Logic { terms, decisive } => self.logic(terms, *decisive),
            Op::Conditional(parts) => self.conditional(parts),
            Op::Equal { sides, negated } => self.equal(sides, *negated),
            Op::Otherwise { sides, unwraps } => self.otherwise(sides, *unwraps),
            Op::Call { overloads, args } => self.call(overloads, args),
            Op::List(entries) => self.list(entries),
            Op::Map(entries) => self.map(entries),
            Op::Loop(each) => self.fold(each),
        }
    }

    fn literal(&self, literal: &'a Literal) -> Result<Val<'a>> {
        Ok(match literal {
            Literal::Null => Val::Null,
            Literal::Bool(flag) => Val::Bool(*flag),
            Literal::Int(number) => Val::Int(*number),
            Literal::Uint(number) => Val::Uint(*number),
            Literal::Double(number) => Val::Double(*number),
            Literal::String(text) => Val::String(Text::Borrowed(text)),
            Literal::Bytes(bytes) => self
                .meter
                .charge_bytes(bytes.len())
                .map(|()| Val::Bytes(bytes[..].into()))?,
            Literal::Type(name) => Val::Type(name),
            Literal::Pattern(pattern) => Val::Pattern(pattern),
        })
    }

    fn select(&mut self, operand: &'a Op, field: &'a Field, access: Access) -> Result<Val<'a>> {
        let operand = self.eval(operand)?;
        let find = |holder: &Val<'a>| match holder {
            Val::Map(map) => map.field(field, self.meter),
            _ if access == Access::Value && !matches!(operand, Val::Optional(_)) => {
                holder.is_not("an object or map")
            }
            _ => Ok(None),
        };
        reach(&operand, access, find, || {
            format!(
                "no such key: {}; test for it first with has()",
                shortened(&field.key)
            )
        })
    }

    fn index(&mut self, operand: &'a Op, index: &'a Op, access: Access) -> Result<Val<'a>> {
        let (operand, index) = (self.eval(operand)?, self.eval(index)?);
        let find = |holder: &Val<'a>| match holder {
            Val::Map(map) => map.get(&index, self.meter),
            Val::List(list) => {
                let position = match index {
                    Val::Int(position) => usize::try_from(position).ok(),
                    Val::Uint(position) => usize::try_from(position).ok(),
                    Val::Double(position) if position.fract() == 0.0 => {
                        usize::try_from(position as i64).ok()
                    }
                    _ => return index.is_not("an int index"),
                };
                position
                    .filter(|position| *position < list.len())
                    .map(|position| list.at(position, self.meter))
                    .transpose()
            }
            _ => holder.is_not("a list or map"),
        };
        reach(&operand, access, find, || {
            let problem = if matches!(operand, Val::List(_)) {
                "index out of bounds"
            } else {
                "no such key"
            };
            format!(
                "{problem}: {}",
                shortened(&text_of(&index).unwrap_or_default())
            )
        })
    }

    fn test(&mut self, op: &'a Op) -> Result<bool> {
        self.eval(op)?.as_bool()
    }

    fn logic(&mut self, terms: &'a [Op], decisive: bool) -> Result<Val<'a>> {
        let meter = self.meter;
        // A literal term is free, but there can be thousands.
        meter.charge(terms.len() / 8)?;
        decide(terms.iter().map(|term| self.test(term)), decisive, meter)
    }

    fn conditional(&mut self, [condition, then, otherwise]: &'a [Op; 3]) -> Result<Val<'a>> {
        let branch = if self.test(condition)? {
            then
        } else {
            otherwise
        };
        self.eval(branch)
    }

    fn equal(&mut self, [left, right]: &'a [Op; 2], negated: bool) -> Result<Val<'a>> {
        Ok(Val::Bool(
            equal(&self.eval(left)?, &self.eval(right)?, self.meter)? != negated,
        ))
    }

    fn otherwise(&mut self, [first, second]: &'a [Op; 2], unwraps: bool) -> Result<Val<'a>> {
        let first = self.eval(first)?;
        match first.as_optional()? {
            Some(value) if unwraps => Ok(value.clone()),
            Some(_) => Ok(first),
            None => self.eval(second),
        }
    }

    fn call(&mut self, overloads: &[&'static Function], args: &'a [Op]) -> Result<Val<'a>> {
        let mut values = [const { Val::Null }; MAX_ARGS];
        for (value, arg) in values.iter_mut().zip(args) {
            *value = self.eval(arg)?;
        }
        library::call(overloads, &values[..args.len()], self.meter)
    }

    fn entry(&mut self, entry: &'a Entry) -> Result<Option<Val<'a>>> {
        let value = self.eval(&entry.value)?;
        Ok(if entry.optional {
            value.as_optional()?.cloned()
        } else {
            Some(value)
        })
    }

    fn list(&mut self, entries: &'a [Entry]) -> Result<Val<'a>> {
        self.meter.charge(entries.len())?;
        let mut items = Vec::with_capacity(entries.len());
        for entry in entries {
            items.extend(self.entry(entry)?);
        }
        Ok(Val::list(items))
    }

    fn map(&mut self, entries: &'a [(Op, Entry)]) -> Result<Val<'a>> {
        // A tree's node is large, however few its entries.
        self.meter.charge(30 + 2 * entries.len())?;
        let mut map = BTreeMap::new();
        for (key, entry) in entries {
            let key = Key::new(self.eval(key)?, self.meter)?;
            map.extend(self.entry(entry)?.map(|value| (key, value)));
        }
        Ok(Val::Map(Map::Built(Rc::new(map))))
    }
}

/// CEL's logic: one decisive term settles the result, even if others have failed.
fn decide<'a>(
    terms: impl Iterator<Item = Result<bool>>,
    decisive: bool,
    meter: &Meter,
) -> Result<Val<'a>> {
    let mut failed = None;
    for term in terms {
        match term {
            Ok(flag) if flag == decisive => return Ok(Val::Bool(decisive)),
            Ok(_) => {}
            Err(CelError::CostLimit) => return Err(CelError::CostLimit),
            Err(error) => {
                // For the words that were put together.
                meter.charge(4)?;
                failed.get_or_insert(error);
            }
        }
    }
    failed.map_or(Ok(Val::Bool(!decisive)), Err)
}

/// Selects or indexes. Once a chain has met an optional, the rest of it gives optionals too.
fn reach<'a>(
    operand: &Val<'a>,
    access: Access,
    find: impl Fn(&Val<'a>) -> Result<Option<Val<'a>>>,
    absent: impl Fn() -> String,
) -> Result<Val<'a>> {
    let found = match operand {
        Val::Optional(None) => None,
        Val::Optional(Some(holder)) => find(holder)?,
        holder => find(holder)?,
    };
    match (access, operand) {
        (Access::Presence, _) => Ok(Val::Bool(found.is_some())),
        (Access::Optional, _) | (_, Val::Optional(_)) => Ok(Val::optional(found)),
        (Access::Value, _) => found.ok_or_else(|| failure(absent())),
    }
}
