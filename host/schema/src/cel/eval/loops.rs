//! Evaluates the macros that bind variables.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Evaluator, decide};
use crate::cel::collections::{Key, Map};
use crate::cel::compare::sorted_by_key;
use crate::cel::tree::{Fold, Loop};
use crate::cel::{Meter, Result, Val, failure};

impl<'a> Evaluator<'a, '_> {
    /// The body's value for one turn of a loop, unless the filter skips it.
    fn turn(
        &mut self,
        each: &'a Loop,
        first: Val<'a>,
        second: Option<Val<'a>>,
    ) -> Result<Option<Val<'a>>> {
        let height = self.stack.len();
        self.stack.push(first);
        self.stack.extend(second);
        let wanted = each
            .filter
            .as_ref()
            .map_or(Ok(true), |filter| self.test(filter));
        let value = wanted.and_then(|wanted| wanted.then(|| self.eval(&each.body)).transpose());
        self.stack.truncate(height);
        value
    }

    pub(super) fn fold(&mut self, each: &'a Loop) -> Result<Val<'a>> {
        let (range, meter) = (self.eval(&each.range)?, self.meter);
        if matches!(each.fold, Fold::OptMap | Fold::OptFlatMap) {
            let mapped = range
                .as_optional()?
                .map(|value| self.turn(each, value.clone(), None))
                .transpose()?;
            return Ok(match mapped.flatten() {
                Some(optional) if each.fold == Fold::OptFlatMap => optional,
                value => Val::optional(value),
            });
        }
        let mut bindings: Box<dyn Iterator<Item = Result<(Val<'a>, Option<Val<'a>>)>>> =
            match &range {
                Val::List(list) if each.pairs => Box::new(
                    list.iter(meter)
                        .zip(0..)
                        .map(|(item, index)| Ok((Val::Int(index), Some(item?)))),
                ),
                Val::List(list) => Box::new(list.iter(meter).map(|item| Ok((item?, None)))),
                Val::Map(map) => Box::new(
                    map.iter(meter)
                        .map(|entry| entry.map(|(key, value)| (key, each.pairs.then_some(value)))),
                ),
                _ => return range.is_not("a list or map"),
            };
        let turns = bindings.by_ref().filter_map(|binding| {
            let turn = |(first, second): (Val<'a>, _)| {
                Ok(self
                    .turn(each, first.clone(), second)?
                    .map(|value| (first, value)))
            };
            binding.and_then(turn).transpose()
        });
        combine(each.fold, turns, meter)
    }
}

/// Makes a loop's result from its turns: the first loop variable of each, and the body's value.
fn combine<'a>(
    fold: Fold,
    mut turns: impl Iterator<Item = Result<(Val<'a>, Val<'a>)>>,
    meter: &Meter,
) -> Result<Val<'a>> {
    match fold {
        Fold::All | Fold::Exists => decide(
            turns.map(|turn| turn?.1.as_bool()),
            fold == Fold::Exists,
            meter,
        ),
        Fold::ExistsOne => turns
            .try_fold(0, |count, turn| Ok(count + usize::from(turn?.1.as_bool()?)))
            .map(|count| Val::Bool(count == 1)),
        Fold::SortBy => sorted_by_key(
            turns
                .map(|turn| turn.map(|(item, key)| (key, item)))
                .collect::<Result<_>>()?,
            meter,
        ),
        Fold::Map | Fold::MapEntries => gather(fold, turns, meter),
        _ => turns
            .map(|turn| Ok(turn?.1))
            .collect::<Result<Vec<_>>>()
            .map(Val::list),
    }
}

fn gather<'a>(
    fold: Fold,
    turns: impl Iterator<Item = Result<(Val<'a>, Val<'a>)>>,
    meter: &Meter,
) -> Result<Val<'a>> {
    let mut map = BTreeMap::new();
    let mut insert = |(key, value)| match map.insert(Key::new(key, meter)?, value) {
        Some(_) => Err(failure("insert failed: the key already exists")),
        None => Ok(()),
    };
    for turn in turns {
        match turn? {
            entry if fold == Fold::Map => insert(entry)?,
            (_, Val::Map(entries)) => entries.iter(meter).try_for_each(|entry| insert(entry?))?,
            (_, other) => return other.is_not("a map"),
        }
    }
    meter
        .charge(30)
        .map(|()| Val::Map(Map::Built(Rc::new(map))))
}
