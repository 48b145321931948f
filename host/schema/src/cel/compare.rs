//! Equality, order, and sets built on equality.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::collections::{List, Map};
use super::{Meter, Result, Val, failure};

pub(super) fn equal<'a>(a: &Val<'a>, b: &Val<'a>, meter: &Meter) -> Result<bool> {
    meter.charge_bytes(a.bytes().min(b.bytes()))?;
    Ok(match (a, b) {
        (Val::String(a), Val::String(b)) => **a == **b,
        (Val::Null, Val::Null) | (Val::Optional(None), Val::Optional(None)) => true,
        (Val::Optional(Some(a)), Val::Optional(Some(b))) => equal(a, b, meter)?,
        (Val::List(a), Val::List(b)) => a.len() == b.len() && lists_equal(a, b, meter)?,
        (Val::Map(a), Val::Map(b)) => a.len() == b.len() && maps_equal(a, b, meter)?,
        (Val::Type(a), Val::Type(b)) => a == b,
        (Val::Url(a), Val::Url(b)) => a == b,
        (Val::Ip(a), Val::Ip(b)) => a == b,
        (Val::Cidr(a), Val::Cidr(b)) => a == b,
        (Val::Quantity(a), Val::Quantity(b)) => a.compare(b).is_eq(),
        (Val::Semver(a), Val::Semver(b)) => a.compare(b).is_eq(),
        (Val::Format(a), Val::Format(b)) => a.name == b.name,
        _ => partial_order(a, b) == Some(Ordering::Equal),
    })
}

/// As in Kubernetes, the left side's list type says whether order matters.
fn lists_equal<'a>(a: &List<'a>, b: &List<'a>, meter: &Meter) -> Result<bool> {
    for (left, right) in a.iter(meter).zip(b.iter(meter)) {
        if !equal(&left?, &right?, meter)? {
            return Ok(a.unordered().is_some()
                && Set::of(a, meter)?.covers(b, meter)?
                && Set::of(b, meter)?.len() == a.len());
        }
    }
    Ok(true)
}

fn maps_equal<'a>(a: &Map<'a>, b: &Map<'a>, meter: &Meter) -> Result<bool> {
    for entry in a.iter(meter) {
        let (key, left) = entry?;
        match b.get(&key, meter)? {
            Some(right) if equal(&left, &right, meter)? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

fn as_double(value: &Val) -> Option<f64> {
    match value {
        Val::Int(number) => Some(*number as f64),
        Val::Uint(number) => Some(*number as f64),
        Val::Double(number) => Some(*number),
        _ => None,
    }
}

fn partial_order(a: &Val, b: &Val) -> Option<Ordering> {
    Some(match (a, b) {
        (Val::Int(a), Val::Int(b)) | (Val::Duration(a), Val::Duration(b)) => a.cmp(b),
        (Val::Uint(a), Val::Uint(b)) => a.cmp(b),
        (Val::Int(a), Val::Uint(b)) => i128::from(*a).cmp(&(*b).into()),
        (Val::Uint(a), Val::Int(b)) => i128::from(*a).cmp(&(*b).into()),
        (Val::Bool(a), Val::Bool(b)) => a.cmp(b),
        (Val::String(a), Val::String(b)) => (**a).cmp(b),
        (Val::Bytes(a), Val::Bytes(b)) => a.cmp(b),
        (Val::Timestamp(a), Val::Timestamp(b)) => a.cmp(b),
        _ => as_double(a)?.partial_cmp(&as_double(b)?)?,
    })
}

pub(super) fn order(a: &Val, b: &Val, meter: &Meter) -> Result<Ordering> {
    meter.charge_bytes(a.bytes().min(b.bytes()))?;
    partial_order(a, b).ok_or_else(|| {
        failure(format!(
            "no such overload: this {} and {} have no order",
            a.type_name(),
            b.type_name()
        ))
    })
}

/// The items, in the order of the keys that they are paired with.
pub(super) fn sorted_by_key<'a>(
    mut pairs: Vec<(Val<'a>, Val<'a>)>,
    meter: &Meter,
) -> Result<Val<'a>> {
    let rounds = pairs.len().max(2).ilog2() as usize;
    // The sort needs a total order: one type, and no NaN.
    for (key, _) in &pairs {
        meter.charge((1 + key.bytes() / 10) * rounds)?;
        if key.simple_type() != pairs[0].0.simple_type() || partial_order(key, key).is_none() {
            return Err(failure("only values of one ordered type can be sorted"));
        }
    }
    pairs.sort_by(|a, b| partial_order(&a.0, &b.0).unwrap_or(Ordering::Equal));
    Ok(Val::list(pairs.into_iter().map(|(_, item)| item)))
}

/// Distinct values. The hash is fixed, since there may be no randomness; comparing is charged, so collisions only cost.
#[derive(Default)]
pub(super) struct Set<'a> {
    members: BTreeMap<(u64, usize), Val<'a>>,
}

impl<'a> Set<'a> {
    pub fn of(list: &List<'a>, meter: &Meter) -> Result<Self> {
        let mut set = Set::default();
        for item in list.iter(meter) {
            set.insert(item?, meter)?;
        }
        Ok(set)
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Adds the value, or gives the position of the equal one that was added earlier.
    pub fn insert(&mut self, value: Val<'a>, meter: &Meter) -> Result<Option<usize>> {
        let hash = fingerprint(&value, meter)?;
        let earlier = self.find(hash, &value, meter)?;
        if earlier.is_none() {
            self.members.insert((hash, self.len()), value);
        }
        Ok(earlier)
    }

    pub fn contains(&self, value: &Val<'a>, meter: &Meter) -> Result<bool> {
        Ok(self
            .find(fingerprint(value, meter)?, value, meter)?
            .is_some())
    }

    pub fn covers(&self, list: &List<'a>, meter: &Meter) -> Result<bool> {
        for item in list.iter(meter) {
            if !self.contains(&item?, meter)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn find(&self, hash: u64, value: &Val<'a>, meter: &Meter) -> Result<Option<usize>> {
        for ((_, position), member) in self.members.range((hash, 0)..=(hash, usize::MAX)) {
            meter.charge(1)?;
            if equal(member, value, meter)? {
                return Ok(Some(*position));
            }
        }
        Ok(None)
    }
}

/// The same for equal values, so it ignores the order of items and the type of a number.
fn fingerprint(value: &Val, meter: &Meter) -> Result<u64> {
    fn hash(value: impl Hash) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
    }
    meter.charge(1 + value.bytes() / 10)?;
    Ok(match value {
        Val::String(text) => hash(&**text),
        Val::Bytes(bytes) => hash(bytes),
        Val::Bool(flag) => hash(flag),
        Val::Timestamp(nanos) => hash(nanos),
        Val::Duration(nanos) => hash(nanos),
        Val::Ip(address) => hash(address),
        Val::Optional(Some(value)) => fingerprint(value, meter)?,
        Val::List(list) => list.iter(meter).try_fold(0, |sum: u64, item| {
            Ok(sum.wrapping_add(hash(fingerprint(&item?, meter)?)))
        })?,
        Val::Map(map) => map.iter(meter).try_fold(0, |sum: u64, entry| {
            let (key, value) = entry?;
            Ok(sum.wrapping_add(hash([
                fingerprint(&key, meter)?,
                fingerprint(&value, meter)?,
            ])))
        })?,
        // Adding zero turns -0.0 into 0.0.
        other => as_double(other).map_or(0, |number| hash((number + 0.0).to_bits())),
    })
}
