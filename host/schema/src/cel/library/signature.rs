use std::fmt;
use std::rc::Rc;

use super::Function;
use crate::cel::types::Simple;
use crate::cel::{Type, Val};

/// The type of a parameter or result.
#[derive(Clone, Copy)]
pub(in crate::cel) enum Sig {
    Any,
    /// Any type, but the same wherever it stands in a signature.
    T,
    /// Like `T`, but one of these.
    Among(&'static [Simple]),
    Is(Simple),
    /// An int, uint or double.
    Number,
    /// A string that holds a regular expression.
    Pattern,
    List(&'static Sig),
    Map(&'static Sig, &'static Sig),
    Optional(&'static Sig),
}

pub(super) const BOOL: Sig = Sig::Is(Simple::Bool);
pub(super) const INT: Sig = Sig::Is(Simple::Int);
pub(super) const UINT: Sig = Sig::Is(Simple::Uint);
pub(super) const DOUBLE: Sig = Sig::Is(Simple::Double);
pub(super) const STRING: Sig = Sig::Is(Simple::String);
pub(super) const BYTES: Sig = Sig::Is(Simple::Bytes);
pub(super) const TIMESTAMP: Sig = Sig::Is(Simple::Timestamp);
pub(super) const DURATION: Sig = Sig::Is(Simple::Duration);
pub(super) const STRINGS: Sig = Sig::List(&STRING);
pub(super) const LIST: Sig = Sig::List(&Sig::T);
pub(super) const ORDERED: Sig = {
    use Simple::*;
    Sig::Among(&[Int, Uint, Double, Bool, String, Bytes, Timestamp, Duration])
};

impl Sig {
    /// Looks only at the outside of the value.
    pub fn admits(&self, value: &Val) -> bool {
        match self {
            Sig::Any | Sig::T => true,
            Sig::Among(allowed) => value
                .simple_type()
                .is_some_and(|found| allowed.contains(&found)),
            Sig::Is(wanted) => value.simple_type() == Some(*wanted),
            Sig::Number => matches!(value, Val::Int(_) | Val::Uint(_) | Val::Double(_)),
            Sig::Pattern => STRING.admits(value),
            Sig::List(_) => matches!(value, Val::List(_)),
            Sig::Map(..) => matches!(value, Val::Map(_)),
            Sig::Optional(_) => matches!(value, Val::Optional(_)),
        }
    }

    /// Whether a value of type `found` may fit, given what `T` is so far.
    fn bind<'s>(&self, found: &Type<'s>, t: &mut Option<Type<'s>>) -> bool {
        match (self, found) {
            (Sig::Among(allowed), Type::Simple(simple)) => {
                allowed.contains(simple) && Sig::T.bind(found, t)
            }
            (Sig::T, _) | (Sig::Among(_), Type::Dyn) => {
                *t = t.as_ref().unwrap_or(found).join(found);
                t.is_some()
            }
            (Sig::List(inner), Type::List(found))
            | (Sig::Optional(inner), Type::Optional(found)) => inner.bind(found, t),
            (Sig::List(inner) | Sig::Optional(inner), Type::Dyn) => inner.bind(found, t),
            (Sig::Map(key, value), Type::Map(keys, values)) => {
                key.bind(&Type::of_key(*keys), t) && value.bind(values, t)
            }
            (Sig::Is(wanted), Type::Simple(simple)) => wanted == simple,
            (Sig::Any, _)
            | (_, Type::Dyn)
            | (Sig::Number, Type::Simple(Simple::Int | Simple::Uint | Simple::Double))
            | (Sig::Pattern, Type::Simple(Simple::String)) => true,
            _ => false,
        }
    }

    fn to_type<'s>(self, t: &Type<'s>) -> Type<'s> {
        match self {
            Sig::Any | Sig::Number => Type::Dyn,
            Sig::T | Sig::Among(_) => t.clone(),
            Sig::Is(simple) => Type::Simple(simple),
            Sig::Pattern => Type::STRING,
            Sig::List(items) => items.to_type(t).list(),
            Sig::Map(key, value) => Type::Map(
                key.to_type(t).as_key().ok().flatten(),
                Rc::new(value.to_type(t)),
            ),
            Sig::Optional(value) => value.to_type(t).optional(),
        }
    }
}

impl Function {
    /// The type of the result, if arguments of these types may fit.
    pub fn result_for<'s>(&self, args: &[Type<'s>]) -> Option<Type<'s>> {
        let mut t = None;
        let fits = args.len() == self.params.len()
            && self
                .params
                .iter()
                .zip(args)
                .all(|(param, arg)| param.bind(arg, &mut t));
        fits.then(|| self.result.to_type(&t.unwrap_or(Type::Dyn)))
    }
}

impl fmt::Display for Sig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Sig::T | Sig::Among(_) => f.write_str("T"),
            Sig::Number => f.write_str("number"),
            Sig::List(items) => write!(f, "list({items})"),
            Sig::Map(key, value) => write!(f, "map({key}, {value})"),
            Sig::Optional(value) => write!(f, "optional({value})"),
            _ => self.to_type(&Type::Dyn).fmt(f),
        }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params: Vec<_> = self.params.iter().map(Sig::to_string).collect();
        let name = self.name.trim_matches(['_', '@']);
        match params.as_slice() {
            [receiver, rest @ ..] if self.is_method => {
                write!(f, "{receiver}.{name}({})", rest.join(", "))
            }
            [left, right] if name != self.name => write!(f, "{left} {name} {right}"),
            _ => write!(f, "{name}({})", params.join(", ")),
        }
    }
}
