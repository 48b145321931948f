//! Kubernetes' list functions, and CEL's extensions for lists and sets.

use std::cmp::Ordering;

use super::signature::*;
use super::{Call, Function, count, function, method, operators};
use crate::cel::collections::List;
use crate::cel::compare::{Set, equal, order, sorted_by_key};
use crate::cel::{Meter, Result, Val, failure};

const ORDERED_LIST: Sig = Sig::List(&ORDERED);
const ANY_LIST: Sig = Sig::List(&Sig::Any);

pub(super) static FUNCTIONS: &[Function] = &[
    method("isSorted", &[ORDERED_LIST], BOOL, is_sorted),
    method("min", &[ORDERED_LIST], ORDERED, |c| {
        extreme(c, Ordering::Less)
    }),
    method("max", &[ORDERED_LIST], ORDERED, |c| {
        extreme(c, Ordering::Greater)
    }),
    method("sum", &[Sig::List(&INT)], INT, |c| sum(c, Val::Int(0))),
    method("sum", &[Sig::List(&UINT)], UINT, |c| sum(c, Val::Uint(0))),
    method("sum", &[Sig::List(&DOUBLE)], DOUBLE, |c| {
        sum(c, Val::Double(0.0))
    }),
    method("sum", &[Sig::List(&DURATION)], DURATION, |c| {
        sum(c, Val::Duration(0))
    }),
    method("indexOf", &[LIST, Sig::T], INT, |c| {
        position(c.list(0)?.iter(c.meter), &c.args[1], c.meter)?.map_or(Ok(Val::Int(-1)), count)
    }),
    method("lastIndexOf", &[LIST, Sig::T], INT, |c| {
        let list = c.list(0)?;
        let from_end = position(list.iter(c.meter).rev(), &c.args[1], c.meter)?;
        from_end.map_or(Ok(Val::Int(-1)), |from_end| {
            count(list.len() - 1 - from_end)
        })
    }),
    method("includes", &[Sig::Any, Sig::Any], BOOL, |c| {
        match &c.args[0] {
            Val::List(list) => Ok(Val::Bool(
                position(list.iter(c.meter), &c.args[1], c.meter)?.is_some(),
            )),
            single => equal(single, &c.args[1], c.meter).map(Val::Bool),
        }
    }),
    method("slice", &[LIST, INT, INT], LIST, slice),
    method("reverse", &[LIST], LIST, |c| {
        Ok(Val::list(c.items(0)?.into_iter().rev()))
    }),
    method("distinct", &[LIST], LIST, distinct),
    method("sort", &[ORDERED_LIST], ORDERED_LIST, |c| {
        sorted_by_key(
            c.items(0)?
                .into_iter()
                .map(|item| (item.clone(), item))
                .collect(),
            c.meter,
        )
    }),
    method("flatten", &[Sig::List(&LIST)], LIST, flatten),
    method("flatten", &[ANY_LIST, INT], ANY_LIST, flatten),
    function("lists.range", &[INT], Sig::List(&INT), |c| {
        let end = c.int(0)?;
        c.meter
            .charge(end.max(0).try_into().unwrap_or(usize::MAX))?;
        Ok(Val::list((0..end).map(Val::Int)))
    }),
    function("sets.contains", &[LIST, LIST], BOOL, |c| {
        covers(c, 0, 1).map(Val::Bool)
    }),
    function("sets.equivalent", &[LIST, LIST], BOOL, |c| {
        Ok(Val::Bool(covers(c, 0, 1)? && covers(c, 1, 0)?))
    }),
    function("sets.intersects", &[LIST, LIST], BOOL, intersects),
];

pub(super) fn position<'a>(
    items: impl Iterator<Item = Result<Val<'a>>>,
    wanted: &Val<'a>,
    meter: &Meter,
) -> Result<Option<usize>> {
    for (index, item) in items.enumerate() {
        if equal(wanted, &item?, meter)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

fn is_sorted<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    for pair in c.items(0)?.windows(2) {
        if order(&pair[0], &pair[1], c.meter)?.is_gt() {
            return Ok(Val::Bool(false));
        }
    }
    Ok(Val::Bool(true))
}

fn extreme<'a>(c: Call<'a, '_>, better: Ordering) -> Result<Val<'a>> {
    let mut items = c.items(0)?.into_iter();
    let first = items
        .next()
        .ok_or_else(|| failure("an empty list has no min or max"))?;
    items.try_fold(first, |best, item| {
        Ok(if order(&item, &best, c.meter)? == better {
            item
        } else {
            best
        })
    })
}

fn sum<'a>(c: Call<'a, '_>, zero: Val<'a>) -> Result<Val<'a>> {
    let mut items = c.items(0)?.into_iter();
    match items.next().unwrap_or(zero) {
        first @ (Val::Int(_) | Val::Uint(_) | Val::Double(_) | Val::Duration(_)) => {
            items.try_fold(first, |total, item| operators::add(&total, &item))
        }
        other => other.is_not("a number or duration"),
    }
}

fn slice<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    let (list, start, end) = (c.list(0)?, c.int(1)?, c.int(2)?);
    if start < 0 || start > end || end > list.len() as i64 {
        return Err(failure(format!(
            "cannot slice({start}, {end}) a list of {}",
            list.len()
        )));
    }
    (start..end)
        .map(|index| list.at(index as usize, c.meter))
        .collect::<Result<Vec<_>>>()
        .map(Val::list)
}

fn distinct<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    let (mut seen, mut firsts) = (Set::default(), Vec::new());
    for item in c.items(0)? {
        if seen.insert(item.clone(), c.meter)?.is_none() {
            firsts.push(item);
        }
    }
    Ok(Val::list(firsts))
}

fn flatten<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    fn spread<'a>(
        list: &List<'a>,
        depth: i64,
        into: &mut Vec<Val<'a>>,
        meter: &Meter,
    ) -> Result<()> {
        for item in list.iter(meter) {
            match item? {
                Val::List(inner) if depth > 0 => spread(&inner, depth - 1, into, meter)?,
                item => into.push(item),
            }
        }
        Ok(())
    }
    let (depth, mut flat) = (c.optional_int(1)?.unwrap_or(1), Vec::new());
    if depth < 0 {
        return Err(failure("the depth to flatten may not be negative"));
    }
    spread(c.list(0)?, depth, &mut flat, c.meter).map(|()| Val::list(flat))
}

fn covers(c: Call, whole: usize, part: usize) -> Result<bool> {
    Set::of(c.list(whole)?, c.meter)?.covers(c.list(part)?, c.meter)
}

fn intersects<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    let set = Set::of(c.list(0)?, c.meter)?;
    for item in c.list(1)?.iter(c.meter) {
        if set.contains(&item?, c.meter)? {
            return Ok(Val::Bool(true));
        }
    }
    Ok(Val::Bool(false))
}
