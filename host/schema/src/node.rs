use serde_json::Value;

use crate::check::Check;
use crate::format::Format;
use crate::rules::Rule;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Kind {
    #[default]
    Any,
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    IntOrString,
}

#[derive(Default, PartialEq)]
pub(crate) enum ListType {
    #[default]
    Atomic,
    Set,
    Map(Vec<String>),
}

impl ListType {
    pub fn keys(&self) -> &[String] {
        match self {
            ListType::Map(keys) => keys,
            _ => &[],
        }
    }
}

/// One level of a compiled schema.
#[derive(Default)]
pub(crate) struct Node {
    pub kind: Kind,
    pub nullable: bool,
    pub preserves_unknown: bool,
    pub embedded: bool,
    /// At or under `writeOnly`: no message may show the value.
    pub secret: bool,
    /// This node or one below it is secret.
    pub holds_secret: bool,
    /// Sorted by [`Node::order`].
    pub properties: Vec<(String, Node)>,
    /// Indexes of the properties that have a default.
    pub defaulted: Vec<usize>,
    pub additional: Option<Box<Node>>,
    pub items: Option<Box<Node>>,
    pub list_type: ListType,
    pub default: Option<Value>,
    /// The format, as far as it gives the value a type in rules.
    pub format: Option<Format>,
    pub required: Vec<String>,
    pub checks: Vec<Check>,
    pub rules: Vec<Rule>,
    /// This node or one below it has rules.
    pub holds_rules: bool,
}

impl Node {
    /// Length first: most steps of a search then compare no bytes.
    pub fn order(name: &str) -> (usize, &str) {
        (name.len(), name)
    }

    pub fn property(&self, name: &str) -> Option<&Node> {
        let first = self
            .properties
            .partition_point(|(known, _)| known.len() < name.len());
        let rest = &self.properties[first..];
        match rest.first() {
            Some((known, node)) if known == name => Some(node),
            _ => {
                let found =
                    rest.binary_search_by(|(known, _)| Self::order(known).cmp(&Self::order(name)));
                found.ok().map(|index| &rest[index].1)
            }
        }
    }

    /// The schema of the value under `name`, in an object or a map.
    pub fn child(&self, name: &str) -> Option<&Node> {
        self.property(name).or(self.additional.as_deref())
    }

    pub fn is_map(&self) -> bool {
        self.additional.is_some() && self.properties.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.properties.iter().map(|(name, _)| name.as_str())
    }

    pub fn children(&self) -> impl Iterator<Item = &Node> {
        let named = self.properties.iter().map(|(_, node)| node);
        named
            .chain(self.additional.as_deref())
            .chain(self.items.as_deref())
    }
}

/// Whether a value is the root of an API object, some of whose fields are not the schema's to judge.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Root,
    Within,
}

impl Place {
    pub fn is_status(self, name: &str) -> bool {
        self == Place::Root && name == "status"
    }
}

pub(crate) const RESOURCE_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];
