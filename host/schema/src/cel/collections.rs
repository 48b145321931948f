//! Lists and maps: views of JSON, or built by an expression.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;

use super::compare::Set;
use super::tree::Field;
use super::value::Text;
use super::{Meter, Result, Val};
use crate::node::{Kind, ListType, Node};

/// The node, where there is one, is the list's own.
#[derive(Clone)]
pub(crate) enum List<'a> {
    Json(&'a [Value], Option<&'a Node>),
    Built(Rc<Vec<Val<'a>>>, Option<&'a Node>),
}

impl<'a> List<'a> {
    pub fn len(&self) -> usize {
        match self {
            List::Json(items, _) => items.len(),
            List::Built(items, _) => items.len(),
        }
    }

    /// `index` must be below the length.
    pub fn at(&self, index: usize, meter: &Meter) -> Result<Val<'a>> {
        meter.charge(1)?;
        match self {
            List::Json(items, node) => Val::from_json(
                &items[index],
                node.and_then(|node| node.items.as_deref()),
                meter,
            ),
            List::Built(items, _) => Ok(items[index].clone()),
        }
    }

    pub fn iter(
        &self,
        meter: &Meter,
    ) -> impl DoubleEndedIterator<Item = Result<Val<'a>>> + ExactSizeIterator {
        (0..self.len()).map(move |index| self.at(index, meter))
    }

    /// The node of a list of type `set` or `map`, in which order has no meaning.
    pub fn unordered(&self) -> Option<&'a Node> {
        let (List::Json(_, node) | List::Built(_, node)) = self;
        node.filter(|node| node.list_type != ListType::Atomic)
    }

    /// For a set this is the union, and for a map list a merge in which `other` wins.
    pub fn concat(&self, other: &List<'a>, meter: &Meter) -> Result<Val<'a>> {
        let Some(node) = self.unordered() else {
            return Ok(Val::list(
                self.iter(meter)
                    .chain(other.iter(meter))
                    .collect::<Result<Vec<_>>>()?,
            ));
        };
        let mut identities = Set::default();
        let mut merged = Vec::new();
        for item in self.iter(meter).chain(other.iter(meter)) {
            let item = item?;
            let identity = match (&item, &node.list_type) {
                (Val::Map(map), ListType::Map(keys)) => {
                    let key = |name: &'a String| {
                        map.get(&Val::String(Text::Borrowed(name)), meter)
                            .map(Val::optional)
                    };
                    Val::list(keys.iter().map(key).collect::<Result<Vec<_>>>()?)
                }
                _ => item.clone(),
            };
            match identities.insert(identity, meter)? {
                Some(earlier) => merged[earlier] = item,
                None => merged.push(item),
            }
        }
        Ok(Val::List(List::Built(Rc::new(merged), Some(node))))
    }
}

/// A map, or an object of the schema.
#[derive(Clone)]
pub(crate) enum Map<'a> {
    Json(&'a serde_json::Map<String, Value>, Option<&'a Node>),
    Built(Rc<BTreeMap<Key<'a>, Val<'a>>>),
}

impl<'a> Map<'a> {
    pub fn len(&self) -> usize {
        match self {
            Map::Json(fields, _) => fields.len(),
            Map::Built(entries) => entries.len(),
        }
    }

    pub fn get(&self, key: &Val<'a>, meter: &Meter) -> Result<Option<Val<'a>>> {
        meter.charge_bytes(key.bytes())?;
        match (self, key) {
            (Map::Json(fields, node), Val::String(name)) => {
                let typed =
                    |value| Val::from_json(value, node.and_then(|node| node.child(name)), meter);
                fields.get(&**name).map(typed).transpose()
            }
            (Map::Json(..), _) => Ok(None),
            (Map::Built(entries), Val::Double(number)) if number.fract() == 0.0 => {
                Ok(entries.get(&Key::Int(*number as i64)).cloned())
            }
            (Map::Built(entries), _) => Ok(Key::new(key.clone(), meter)
                .ok()
                .and_then(|key| entries.get(&key).cloned())),
        }
    }

    pub(super) fn field(&self, field: &'a Field, meter: &Meter) -> Result<Option<Val<'a>>> {
        let is_object =
            matches!(self, Map::Json(_, Some(node)) if node.kind == Kind::Object && !node.is_map());
        let name = if is_object {
            &field.property
        } else {
            &field.key
        };
        let value = self.get(&Val::String(Text::Borrowed(name)), meter)?;
        // To Kubernetes, an object's null field is absent.
        Ok(value.filter(|value| !(is_object && matches!(value, Val::Null))))
    }

    pub fn iter<'m>(
        &'m self,
        meter: &'m Meter,
    ) -> impl Iterator<Item = Result<(Val<'a>, Val<'a>)>> + 'm {
        let (json, built) = match self {
            Map::Json(fields, node) => (Some((*fields, *node)), None),
            Map::Built(entries) => (None, Some(entries.iter())),
        };
        let json = json.into_iter().flat_map(move |(fields, node)| {
            fields.iter().map(move |(name, value)| {
                let value = Val::from_json(value, node.and_then(|node| node.child(name)), meter)?;
                Ok((Val::String(Text::Borrowed(name)), value))
            })
        });
        let built = built
            .into_iter()
            .flatten()
            .map(|(key, value)| Ok((key.value(), value.clone())));
        json.chain(built).map(|entry| meter.charge(1).and(entry))
    }
}

/// A value that can be a map's key. An int and a uint of the same size are the same key.
pub(crate) enum Key<'a> {
    Bool(bool),
    Int(i64),
    Uint(u64),
    String(Text<'a>),
}

impl<'a> Key<'a> {
    pub fn new(value: Val<'a>, meter: &Meter) -> Result<Self> {
        meter.charge_bytes(value.bytes())?;
        Ok(match value {
            Val::Bool(flag) => Key::Bool(flag),
            Val::Int(number) => Key::Int(number),
            Val::Uint(number) => Key::Uint(number),
            Val::String(text) => Key::String(text),
            _ => return value.is_not("a string, int, uint or bool key"),
        })
    }

    fn value(&self) -> Val<'a> {
        match self {
            Key::Bool(flag) => Val::Bool(*flag),
            Key::Int(number) => Val::Int(*number),
            Key::Uint(number) => Val::Uint(*number),
            Key::String(text) => Val::String(text.clone()),
        }
    }

    fn rank(&self) -> (u8, i128, &str) {
        match self {
            Key::Bool(flag) => (0, (*flag).into(), ""),
            Key::Int(number) => (1, (*number).into(), ""),
            Key::Uint(number) => (1, (*number).into(), ""),
            Key::String(text) => (2, 0, text),
        }
    }
}

impl Ord for Key<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank())
    }
}

impl PartialOrd for Key<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Key<'_> {}
