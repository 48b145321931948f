//! Static types, and how a schema gives them.

use std::fmt;
use std::rc::Rc;

use super::{Result, invalid};
use crate::error::{shortened, suggestion};
use crate::format::Format;
use crate::node::{Kind, Node, RESOURCE_FIELDS};

/// A type without parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Simple {
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Timestamp,
    Duration,
    Type,
    Url,
    Ip,
    Cidr,
    Quantity,
    Semver,
    Format,
}

impl Simple {
    fn is_primitive(self) -> bool {
        use Simple::*;
        matches!(self, Bool | Int | Uint | Double | String | Bytes)
    }

    pub fn name(self) -> &'static str {
        match self {
            Simple::Null => "null_type",
            Simple::Bool => "bool",
            Simple::Int => "int",
            Simple::Uint => "uint",
            Simple::Double => "double",
            Simple::String => "string",
            Simple::Bytes => "bytes",
            Simple::Timestamp => "google.protobuf.Timestamp",
            Simple::Duration => "google.protobuf.Duration",
            Simple::Type => "type",
            Simple::Url => "kubernetes.URL",
            Simple::Ip => "net.IP",
            Simple::Cidr => "net.CIDR",
            Simple::Quantity => "kubernetes.Quantity",
            Simple::Semver => "kubernetes.Semver",
            Simple::Format => "kubernetes.NamedFormat",
        }
    }
}

/// The type that a name stands for in an expression like `type(self) == int`.
pub(super) fn type_named(name: &str) -> Option<&'static str> {
    use Simple::*;
    let simple = [
        Null, Bool, Int, Uint, Double, String, Bytes, Timestamp, Duration, Type, Url, Ip, Cidr,
        Quantity, Semver,
    ];
    simple
        .map(Simple::name)
        .into_iter()
        .chain(["list", "map", "optional_type"])
        .find(|known| *known == name)
}

#[derive(Clone)]
pub(crate) enum Type<'s> {
    /// Known only when the expression runs.
    Dyn,
    Simple(Simple),
    List(Rc<Type<'s>>),
    /// The keys' type is `None` if it is not known.
    Map(Option<Simple>, Rc<Type<'s>>),
    Optional(Rc<Type<'s>>),
    Object {
        node: &'s Node,
        is_resource: bool,
    },
    /// Of a resource: only `name` and `generateName` can be read.
    Metadata(Option<&'s Node>),
}

impl<'s> Type<'s> {
    pub const BOOL: Type<'static> = Type::Simple(Simple::Bool);
    pub const INT: Type<'static> = Type::Simple(Simple::Int);
    pub const STRING: Type<'static> = Type::Simple(Simple::String);

    pub fn of(node: &'s Node, is_root: bool) -> Type<'s> {
        let inner = |node: &'s Option<Box<Node>>| {
            Rc::new(
                node.as_deref()
                    .map_or(Type::Dyn, |node| Type::of(node, false)),
            )
        };
        Type::Simple(match (node.kind, node.format) {
            (Kind::Any | Kind::IntOrString, _) => return Type::Dyn,
            (Kind::Array, _) => return Type::List(inner(&node.items)),
            (Kind::Object, _) if node.is_map() => {
                return Type::Map(Some(Simple::String), inner(&node.additional));
            }
            (Kind::Object, _) => {
                return Type::Object {
                    node,
                    is_resource: is_root || node.embedded,
                };
            }
            (Kind::String, Some(Format::Byte)) => Simple::Bytes,
            (Kind::String, Some(Format::Duration)) => Simple::Duration,
            (Kind::String, Some(Format::Date | Format::DateTime)) => Simple::Timestamp,
            (Kind::String, _) => Simple::String,
            (Kind::Integer, _) => Simple::Int,
            (Kind::Number, _) => Simple::Double,
            (Kind::Boolean, _) => Simple::Bool,
        })
    }

    pub fn optional(self) -> Type<'s> {
        Type::Optional(Rc::new(self))
    }

    pub fn list(self) -> Type<'s> {
        Type::List(Rc::new(self))
    }

    pub(super) fn of_key(key: Option<Simple>) -> Type<'s> {
        key.map_or(Type::Dyn, Type::Simple)
    }

    pub(super) fn as_key(&self) -> Result<Option<Simple>> {
        match self {
            Type::Dyn => Ok(None),
            Type::Simple(key @ (Simple::Bool | Simple::Int | Simple::Uint | Simple::String)) => {
                Ok(Some(*key))
            }
            _ => invalid(format!(
                "a map's key must be a string, int, uint or bool, not {self}"
            )),
        }
    }

    /// The type that covers both, if a value could have both.
    pub(super) fn join(&self, other: &Type<'s>) -> Option<Type<'s>> {
        Some(match (self, other) {
            (Type::Simple(a), Type::Simple(b)) if a == b => self.clone(),
            // A null field is absent, so comparing one with null is a mistake for has().
            (Type::Simple(a), Type::Simple(b)) if a.is_primitive() || b.is_primitive() => {
                return None;
            }
            (Type::Dyn | Type::Simple(Simple::Null), _)
            | (_, Type::Dyn | Type::Simple(Simple::Null)) => Type::Dyn,
            (Type::List(a), Type::List(b)) => a.join(b)?.list(),
            (Type::Optional(a), Type::Optional(b)) => a.join(b)?.optional(),
            (Type::Map(key, a), Type::Map(other_key, b))
                if key == other_key || key.and(*other_key).is_none() =>
            {
                Type::Map(key.and(*other_key), Rc::new(a.join(b)?))
            }
            (Type::Object { node: a, .. }, Type::Object { node: b, .. })
                if std::ptr::eq(*a, *b) =>
            {
                self.clone()
            }
            (Type::Object { .. } | Type::Metadata(_), Type::Object { .. } | Type::Metadata(_)) => {
                Type::Dyn
            }
            _ => return None,
        })
    }

    /// The type of a field, by its unescaped name.
    pub(super) fn field(&self, name: &str) -> Result<Type<'s>> {
        let (node, implied): (_, &[&str]) = match self {
            Type::Dyn => return Ok(Type::Dyn),
            Type::Map(None | Some(Simple::String), values) => return Ok((**values).clone()),
            Type::Object {
                node,
                is_resource: true,
            } if name == "metadata" => {
                return Ok(Type::Metadata(node.property(name)));
            }
            Type::Object { node, is_resource } => (
                Some(*node),
                if *is_resource { &RESOURCE_FIELDS } else { &[] },
            ),
            Type::Metadata(node) => (*node, &["name", "generateName"]),
            _ => {
                return invalid(format!(
                    "{self} has no fields, so {:?} cannot be read from it",
                    shortened(name)
                ));
            }
        };
        match node.and_then(|node| node.property(name)) {
            Some(field) => Ok(Type::of(field, false)),
            None if implied.contains(&name) => Ok(Type::STRING),
            None => {
                let known = node
                    .into_iter()
                    .flat_map(Node::names)
                    .chain(implied.iter().copied());
                invalid(format!(
                    "undefined field {:?}{}",
                    shortened(name),
                    suggestion(name, known)
                ))
            }
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Dyn => f.write_str("dyn"),
            Type::Simple(simple) => f.write_str(simple.name()),
            Type::List(items) => write!(f, "list({items})"),
            Type::Map(key, values) => write!(f, "map({}, {values})", Type::of_key(*key)),
            Type::Optional(value) => write!(f, "optional({value})"),
            Type::Object { .. } | Type::Metadata(_) => f.write_str("object"),
        }
    }
}

/// The property that a CEL identifier names: `a__dash__b` is `a-b`, `__namespace__` is `namespace`.
pub(super) fn unescape(identifier: &str) -> String {
    const RESERVED: [&str; 21] = [
        "true",
        "false",
        "null",
        "in",
        "as",
        "break",
        "const",
        "continue",
        "else",
        "for",
        "function",
        "if",
        "import",
        "let",
        "loop",
        "package",
        "namespace",
        "return",
        "var",
        "void",
        "while",
    ];
    const ESCAPES: [(&str, &str); 4] = [
        ("__underscores__", "__"),
        ("__dot__", "."),
        ("__dash__", "-"),
        ("__slash__", "/"),
    ];
    let word = identifier
        .strip_prefix("__")
        .and_then(|rest| rest.strip_suffix("__"));
    if let Some(word) = word.filter(|word| RESERVED.contains(word)) {
        return word.into();
    }
    let (mut name, mut rest) = (String::new(), identifier);
    while let Some(next) = rest.chars().next() {
        let plain = &rest[..next.len_utf8()];
        let (written, meant) = ESCAPES
            .into_iter()
            .find(|(escape, _)| rest.starts_with(escape))
            .unwrap_or((plain, plain));
        name.push_str(meant);
        rest = &rest[written.len()..];
    }
    name
}
