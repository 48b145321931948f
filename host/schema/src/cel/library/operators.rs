//! Arithmetic, order, membership and size.

use std::cmp::Ordering;

use cel::common::ast::operators::*;

use super::signature::*;
use super::{Call, Function, count, function, lists, method, overflow, times};
use crate::cel::compare::order;
use crate::cel::types::Simple::{Bytes, Double, Duration, Int, String, Uint};
use crate::cel::{Result, Val, failure};

const NUMERIC: Sig = Sig::Among(&[Int, Uint, Double]);
const WHOLE: Sig = Sig::Among(&[Int, Uint]);
const SIGNED: Sig = Sig::Among(&[Int, Double]);
const AMOUNT: Sig = Sig::Among(&[Int, Uint, Double, Duration]);
const TEXT: Sig = Sig::Among(&[String, Bytes]);
const MAP: Sig = Sig::Map(&Sig::T, &Sig::Any);

pub(super) static FUNCTIONS: &[Function] = &[
    function(LOGICAL_NOT, &[BOOL], BOOL, |c| {
        Ok(Val::Bool(!c.args[0].as_bool()?))
    }),
    function(NEGATE, &[SIGNED], SIGNED, |c| match c.args[0] {
        Val::Double(number) => Ok(Val::Double(-number)),
        _ => c.int(0)?.checked_neg().map(Val::Int).ok_or_else(overflow),
    }),
    function(ADD, &[AMOUNT, AMOUNT], AMOUNT, |c| {
        add(&c.args[0], &c.args[1])
    }),
    function(ADD, &[TEXT, TEXT], TEXT, |c| match c.args {
        [Val::Bytes(a), Val::Bytes(b)] => Ok(Val::Bytes([&**a, b].concat().into())),
        _ => Ok(Val::string([c.str(0)?, c.str(1)?].concat())),
    }),
    function(ADD, &[LIST, LIST], LIST, |c| {
        c.list(0)?.concat(c.list(1)?, c.meter)
    }),
    function(ADD, &[TIMESTAMP, DURATION], TIMESTAMP, |c| {
        add(&c.args[0], &c.args[1])
    }),
    function(ADD, &[DURATION, TIMESTAMP], TIMESTAMP, |c| {
        add(&c.args[1], &c.args[0])
    }),
    function(SUBSTRACT, &[AMOUNT, AMOUNT], AMOUNT, subtract),
    function(SUBSTRACT, &[TIMESTAMP, DURATION], TIMESTAMP, subtract),
    function(SUBSTRACT, &[TIMESTAMP, TIMESTAMP], DURATION, subtract),
    function(MULTIPLY, &[NUMERIC, NUMERIC], NUMERIC, |c| {
        arithmetic(&c.args[0], &c.args[1], i128::checked_mul, |a, b| a * b)
    }),
    function(DIVIDE, &[NUMERIC, NUMERIC], NUMERIC, |c| {
        arithmetic(&c.args[0], divisor(c)?, i128::checked_div, |a, b| a / b)
    }),
    function(MODULO, &[WHOLE, WHOLE], WHOLE, |c| {
        arithmetic(&c.args[0], divisor(c)?, i128::checked_rem, |a, b| a % b)
    }),
    function(LESS, &[ORDERED, ORDERED], BOOL, |c| {
        ordered(c, Ordering::is_lt)
    }),
    function(LESS, &[Sig::Number, Sig::Number], BOOL, |c| {
        ordered(c, Ordering::is_lt)
    }),
    function(LESS_EQUALS, &[ORDERED, ORDERED], BOOL, |c| {
        ordered(c, Ordering::is_le)
    }),
    function(LESS_EQUALS, &[Sig::Number, Sig::Number], BOOL, |c| {
        ordered(c, Ordering::is_le)
    }),
    function(GREATER, &[ORDERED, ORDERED], BOOL, |c| {
        ordered(c, Ordering::is_gt)
    }),
    function(GREATER, &[Sig::Number, Sig::Number], BOOL, |c| {
        ordered(c, Ordering::is_gt)
    }),
    function(GREATER_EQUALS, &[ORDERED, ORDERED], BOOL, |c| {
        ordered(c, Ordering::is_ge)
    }),
    function(GREATER_EQUALS, &[Sig::Number, Sig::Number], BOOL, |c| {
        ordered(c, Ordering::is_ge)
    }),
    function(IN, &[Sig::T, LIST], BOOL, contained),
    function(IN, &[Sig::T, MAP], BOOL, contained),
    function("size", &[TEXT], INT, size),
    function("size", &[LIST], INT, size),
    function("size", &[MAP], INT, size),
    method("size", &[TEXT], INT, size),
    method("size", &[LIST], INT, size),
    method("size", &[MAP], INT, size),
];

fn arithmetic<'a>(
    a: &Val,
    b: &Val,
    whole: fn(i128, i128) -> Option<i128>,
    real: fn(f64, f64) -> f64,
) -> Result<Val<'a>> {
    fn narrow<T: TryFrom<i128>>(wide: Option<i128>) -> Result<T> {
        wide.and_then(|wide| wide.try_into().ok())
            .ok_or_else(overflow)
    }
    match (a, b) {
        (&Val::Int(a), &Val::Int(b)) => narrow(whole(a.into(), b.into())).map(Val::Int),
        (&Val::Uint(a), &Val::Uint(b)) => narrow(whole(a.into(), b.into())).map(Val::Uint),
        (&Val::Double(a), &Val::Double(b)) => Ok(Val::Double(real(a, b))),
        (&Val::Duration(a), &Val::Duration(b)) => {
            narrow(whole(a.into(), b.into())).map(Val::Duration)
        }
        (&Val::Timestamp(a), &Val::Duration(b)) => times::timestamp(narrow(whole(a, b.into()))?),
        (&Val::Timestamp(a), &Val::Timestamp(b)) => narrow(whole(a, b)).map(Val::Duration),
        _ => Err(failure(format!(
            "no such overload: {} and {} do not mix; convert one",
            a.type_name(),
            b.type_name()
        ))),
    }
}

pub(super) fn add<'a>(a: &Val, b: &Val) -> Result<Val<'a>> {
    arithmetic(a, b, i128::checked_add, |a, b| a + b)
}

fn subtract<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    arithmetic(&c.args[0], &c.args[1], i128::checked_sub, |a, b| a - b)
}

fn divisor<'a, 'c>(c: Call<'a, 'c>) -> Result<&'c Val<'a>> {
    match &c.args[1] {
        Val::Int(0) | Val::Uint(0) => Err(failure("division by zero")),
        divisor => Ok(divisor),
    }
}

fn ordered<'a>(c: Call<'a, '_>, wanted: fn(Ordering) -> bool) -> Result<Val<'a>> {
    Ok(Val::Bool(wanted(order(&c.args[0], &c.args[1], c.meter)?)))
}

fn contained<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    Ok(Val::Bool(match &c.args[1] {
        Val::Map(map) => map.get(&c.args[0], c.meter)?.is_some(),
        _ => lists::position(c.list(1)?.iter(c.meter), &c.args[0], c.meter)?.is_some(),
    }))
}

fn size<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    count(match &c.args[0] {
        Val::List(list) => list.len(),
        Val::Map(map) => map.len(),
        Val::Bytes(bytes) => bytes.len(),
        text => text.as_str()?.chars().count(),
    })
}
