//! `or`, `orValue`, `optMap` and `optFlatMap` are lazy, so the evaluator has them.

use super::signature::*;
use super::{Call, Function, function, method};
use crate::cel::{Result, Val, failure};

const OPTIONAL: Sig = Sig::Optional(&Sig::T);

pub(super) static FUNCTIONS: &[Function] = &[
    function("optional.none", &[], OPTIONAL, |_| Ok(Val::Optional(None))),
    function("optional.of", &[Sig::T], OPTIONAL, |c| {
        Ok(Val::optional(Some(c.args[0].clone())))
    }),
    function("optional.ofNonZeroValue", &[Sig::T], OPTIONAL, |c| {
        Ok(Val::optional(
            Some(c.args[0].clone()).filter(|value| !is_zero(value)),
        ))
    }),
    function("optional.unwrap", &[Sig::List(&OPTIONAL)], LIST, unwrap_all),
    method("unwrapOpt", &[Sig::List(&OPTIONAL)], LIST, unwrap_all),
    method("hasValue", &[OPTIONAL], BOOL, |c| {
        Ok(Val::Bool(c.args[0].as_optional()?.is_some()))
    }),
    method("value", &[OPTIONAL], Sig::T, |c| {
        c.args[0]
            .as_optional()?
            .cloned()
            .ok_or_else(|| failure("optional.none() dereference; test hasValue() first"))
    }),
    method("first", &[LIST], OPTIONAL, |c| {
        c.list(0)?
            .iter(c.meter)
            .next()
            .transpose()
            .map(Val::optional)
    }),
    method("last", &[LIST], OPTIONAL, |c| {
        c.list(0)?
            .iter(c.meter)
            .next_back()
            .transpose()
            .map(Val::optional)
    }),
];

fn is_zero(value: &Val) -> bool {
    match value {
        Val::Null | Val::Bool(false) | Val::Int(0) | Val::Uint(0) | Val::Duration(0) => true,
        Val::Double(number) => *number == 0.0,
        Val::Timestamp(nanos) => *nanos == super::times::EARLIEST,
        Val::String(_) | Val::Bytes(_) => value.bytes() == 0,
        Val::List(list) => list.len() == 0,
        Val::Map(map) => map.len() == 0,
        _ => false,
    }
}

fn unwrap_all<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    let mut values = Vec::new();
    for item in c.items(0)? {
        values.extend(item.as_optional()?.cloned());
    }
    Ok(Val::list(values))
}
