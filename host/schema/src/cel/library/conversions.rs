//! `int()`, `string()` and the like.

use super::signature::*;
use super::{Call, Function, function, overflow, times};
use crate::cel::types::Simple::{
    self, Bool, Bytes, Cidr, Double, Duration, Int, Ip, Timestamp, Uint,
};
use crate::cel::{Result, Val, failure};
use crate::text::time::SECOND;

const PRINTABLE: Sig = Sig::Among(&[
    Bool,
    Int,
    Uint,
    Double,
    Simple::String,
    Bytes,
    Timestamp,
    Duration,
    Ip,
    Cidr,
]);

pub(super) static FUNCTIONS: &[Function] = &[
    function("dyn", &[Sig::Any], Sig::Any, same),
    function("type", &[Sig::Any], Sig::Is(Simple::Type), |c| {
        Ok(Val::Type(c.args[0].type_name()))
    }),
    function("bool", &[BOOL], BOOL, same),
    function("bool", &[STRING], BOOL, |c| {
        c.parsed(0, parse_bool, "true or false").map(Val::Bool)
    }),
    function(
        "int",
        &[Sig::Among(&[Int, Uint, Double, Timestamp, Duration])],
        INT,
        |c| {
            whole(&c.args[0])?
                .try_into()
                .map(Val::Int)
                .map_err(|_| overflow())
        },
    ),
    function("int", &[STRING], INT, |c| {
        c.parsed(0, |text| text.parse().ok(), "an int")
            .map(Val::Int)
    }),
    function("uint", &[Sig::Number], UINT, |c| match c.args[0] {
        Val::Double(number) if number < 0.0 => Err(overflow()),
        _ => whole(&c.args[0])?
            .try_into()
            .map(Val::Uint)
            .map_err(|_| overflow()),
    }),
    function("uint", &[STRING], UINT, |c| {
        c.parsed(
            0,
            |text| text.parse().ok().filter(|_| !text.starts_with('+')),
            "a uint",
        )
        .map(Val::Uint)
    }),
    function("double", &[DOUBLE], DOUBLE, same),
    function("double", &[Sig::Among(&[Int, Uint])], DOUBLE, |c| {
        Ok(Val::Double(whole(&c.args[0])? as f64))
    }),
    function("double", &[STRING], DOUBLE, |c| {
        c.parsed(0, |text| text.parse().ok(), "a double")
            .map(Val::Double)
    }),
    function("string", &[PRINTABLE], STRING, |c| {
        text_of(&c.args[0]).map(Val::string)
    }),
    function("bytes", &[BYTES], BYTES, same),
    function("bytes", &[STRING], BYTES, |c| {
        Ok(Val::Bytes(c.str(0)?.as_bytes().into()))
    }),
    function("timestamp", &[TIMESTAMP], TIMESTAMP, same),
    function("duration", &[DURATION], DURATION, same),
];

fn same<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    Ok(c.args[0].clone())
}

fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false),
        _ => None,
    }
}

fn whole(value: &Val) -> Result<i128> {
    match *value {
        Val::Int(number) | Val::Duration(number) => Ok(number.into()),
        Val::Uint(number) => Ok(number.into()),
        Val::Double(number) if number > i64::MIN as f64 => Ok(number as i128),
        Val::Timestamp(nanos) => Ok(nanos.div_euclid(SECOND.into())),
        _ => Err(overflow()),
    }
}

/// What `string()` gives.
pub(in crate::cel) fn text_of(value: &Val) -> Result<String> {
    Ok(match value {
        Val::Null => "null".into(),
        Val::Bool(flag) => flag.to_string(),
        Val::Int(number) => number.to_string(),
        Val::Uint(number) => number.to_string(),
        Val::Double(number) => shortest(*number),
        Val::String(text) => text.to_string(),
        Val::Bytes(bytes) => str::from_utf8(bytes)
            .map_err(|_| failure("the bytes are not UTF-8"))?
            .into(),
        Val::Timestamp(nanos) => format!("{}Z", times::civil(*nanos)?),
        Val::Duration(nanos) => format!("{}s", *nanos as f64 / SECOND as f64),
        Val::Type(name) => name.to_string(),
        Val::Ip(address) => address.to_string(),
        Val::Cidr(range) => range.to_string(),
        _ => return value.is_not("a value with a text form"),
    })
}

/// Go's `%g`.
fn shortest(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 { "+Inf" } else { "-Inf" }.into();
    }
    if number == 0.0 || number.is_nan() || (1e-4..1e6).contains(&number.abs()) {
        return number.to_string();
    }
    with_signed_exponent(&format!("{number:e}"))
}

/// Rust writes `1e6` where Go writes `1e+06`.
pub(super) fn with_signed_exponent(scientific: &str) -> String {
    match scientific
        .split_once('e')
        .and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)))
    {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => scientific.into(),
    }
}
