//! Amounts like `500m`, `1.5Gi` and `2e3`.

use std::cmp::Ordering;
use std::rc::Rc;

use super::signature::*;
use super::{Call, Function, function, method};
use crate::cel::types::Simple;
use crate::cel::{Result, Val, failure};
use crate::text::time::split_digits;

const QUANTITY: Sig = Sig::Is(Simple::Quantity);
const OPERAND: Sig = Sig::Among(&[Simple::Quantity, Simple::Int]);
const ONE: i128 = 1_000_000_000;

pub(super) static FUNCTIONS: &[Function] = &[
    function("quantity", &[STRING], QUANTITY, |c| {
        c.parsed(0, Quantity::parse, "a quantity like 500m or 2Gi")
            .map(value)
    }),
    function("isQuantity", &[STRING], BOOL, |c| {
        Ok(Val::Bool(Quantity::parse(c.str(0)?).is_some()))
    }),
    function("sign", &[QUANTITY], INT, sign),
    method("sign", &[QUANTITY], INT, sign),
    method("isInteger", &[QUANTITY], BOOL, |c| {
        Ok(Val::Bool(quantity(c, 0)?.integer().is_some()))
    }),
    method("asInteger", &[QUANTITY], INT, |c| {
        quantity(c, 0)?
            .integer()
            .map(Val::Int)
            .ok_or_else(|| failure("cannot convert value to integer; test isInteger() first"))
    }),
    method("asApproximateFloat", &[QUANTITY], DOUBLE, |c| {
        Ok(Val::Double(quantity(c, 0)?.approximate()))
    }),
    method("add", &[QUANTITY, OPERAND], QUANTITY, |c| {
        Ok(value(quantity(c, 0)?.plus(1, quantity(c, 1)?)))
    }),
    method("sub", &[QUANTITY, OPERAND], QUANTITY, |c| {
        Ok(value(quantity(c, 0)?.plus(-1, quantity(c, 1)?)))
    }),
    method("isLessThan", &[QUANTITY, QUANTITY], BOOL, |c| {
        Ok(Val::Bool(compared(c)?.is_lt()))
    }),
    method("isGreaterThan", &[QUANTITY, QUANTITY], BOOL, |c| {
        Ok(Val::Bool(compared(c)?.is_gt()))
    }),
    method("compareTo", &[QUANTITY, QUANTITY], INT, |c| {
        Ok(Val::Int(compared(c)? as i64))
    }),
];

#[derive(Clone, Copy)]
pub(crate) enum Quantity {
    /// In billionths, which is as fine as Kubernetes counts.
    Exact(i128),
    /// Beyond about 10^29.
    Huge(f64),
}

impl Quantity {
    fn parse(text: &str) -> Option<Quantity> {
        let sign = if text.starts_with('-') { -1 } else { 1 };
        let (whole, rest) = split_digits(text.strip_prefix(['-', '+']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]
            .iter()
            .position(|known| *known == suffix);
        let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
            .iter()
            .position(|known| *known == suffix);
        let (exponent, factor) = match (decimal, binary) {
            _ if text.is_empty() => return None,
            (Some(index), _) => (3 * index as i64 - 9, 1),
            (_, Some(index)) => (0, 1i128 << (10 * (index + 1))),
            _ => (
                suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into(),
                1,
            ),
        };
        let fraction = fraction.trim_end_matches('0');
        let nanos = format!("0{whole}{fraction}")
            .parse::<i128>()
            .ok()
            .and_then(|digits| {
                scaled(
                    digits.checked_mul(factor)?,
                    exponent + 9 - fraction.len() as i64,
                )
            });
        let size = match nanos {
            Some(nanos) => Quantity::Exact(nanos),
            None => Quantity::near(
                format!("0{whole}.{fraction}0e{exponent}")
                    .parse::<f64>()
                    .ok()?
                    * factor as f64,
            ),
        };
        // Kubernetes caps amounts with a binary suffix.
        let cap = Quantity::Exact(i128::from(i64::MAX) * ONE);
        let size = if binary.is_some() && size.compare(&cap).is_gt() {
            cap
        } else {
            size
        };
        Some(Quantity::Exact(0).plus(sign, size))
    }

    fn near(amount: f64) -> Quantity {
        if amount.abs() < 1e29 {
            Quantity::Exact((amount * ONE as f64).ceil() as i128)
        } else {
            Quantity::Huge(amount)
        }
    }

    fn approximate(self) -> f64 {
        match self {
            Quantity::Exact(nanos) => (nanos / ONE) as f64 + (nanos % ONE) as f64 / ONE as f64,
            Quantity::Huge(amount) => amount,
        }
    }

    fn integer(self) -> Option<i64> {
        match self {
            Quantity::Exact(nanos) if nanos % ONE == 0 => (nanos / ONE).try_into().ok(),
            _ => None,
        }
    }

    fn plus(self, sign: i8, other: Quantity) -> Quantity {
        let exact = match (self, other) {
            (Quantity::Exact(a), Quantity::Exact(b)) => {
                b.checked_mul(sign.into()).and_then(|b| a.checked_add(b))
            }
            _ => None,
        };
        exact.map_or_else(
            || Quantity::near(self.approximate() + f64::from(sign) * other.approximate()),
            Quantity::Exact,
        )
    }

    pub fn compare(&self, other: &Quantity) -> Ordering {
        match (self, other) {
            (Quantity::Exact(a), Quantity::Exact(b)) => a.cmp(b),
            _ => self.approximate().total_cmp(&other.approximate()),
        }
    }
}

/// `digits` times ten to the `exponent`, rounded up so that a tiny amount does not become none.
fn scaled(digits: i128, exponent: i64) -> Option<i128> {
    let power = u32::try_from(exponent.unsigned_abs())
        .ok()
        .and_then(|exponent| 10i128.checked_pow(exponent));
    match power {
        _ if digits == 0 => Some(0),
        _ if exponent >= 0 => digits.checked_mul(power?),
        Some(power) => Some((digits - 1) / power + 1),
        None => Some(1),
    }
}

fn value<'a>(quantity: Quantity) -> Val<'a> {
    Val::Quantity(Rc::new(quantity))
}

fn quantity(c: Call, index: usize) -> Result<Quantity> {
    match &c.args[index] {
        Val::Quantity(quantity) => Ok(**quantity),
        _ => Ok(Quantity::Exact(i128::from(c.int(index)?) * ONE)),
    }
}

fn compared(c: Call) -> Result<Ordering> {
    Ok(quantity(c, 0)?.compare(&quantity(c, 1)?))
}

fn sign<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    Ok(Val::Int(quantity(c, 0)?.compare(&Quantity::Exact(0)) as i64))
}
