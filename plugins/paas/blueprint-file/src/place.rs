//! A node with the path that leads to it, and what can be wrong there.

use std::fmt;

use crate::yaml::{Entry, Node, Shape};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// From 1.
    pub line: usize,
    pub column: usize,
    /// Such as `services[0].plan`. Empty for the file as a whole.
    pub path: String,
    pub cause: String,
}

impl Fault {
    pub(crate) fn new(line: usize, column: usize, cause: impl Into<String>) -> Self {
        let (path, cause) = (String::new(), cause.into());
        Self {
            line,
            column,
            path,
            cause,
        }
    }
}

/// What follows `FILE:`.
impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colon = if self.path.is_empty() { "" } else { ": " };
        let Self {
            line,
            column,
            path,
            cause,
        } = self;
        write!(out, "{line}:{column}: {path}{colon}{cause}")
    }
}

pub type Result<T> = std::result::Result<T, Fault>;

#[derive(Clone)]
pub struct Place<'a> {
    node: &'a Node,
    path: String,
}

impl<'a> Place<'a> {
    pub fn root(node: &'a Node) -> Self {
        let path = String::new();
        Self { node, path }
    }

    pub fn fault(&self, cause: impl Into<String>) -> Fault {
        let path = self.path.clone();
        Fault {
            path,
            ..Fault::new(self.node.line, self.node.column, cause)
        }
    }

    /// About the value of this key, or about the map if it has none.
    pub fn fault_at(&self, key: &str, cause: impl Into<String>) -> Fault {
        self.get(key).as_ref().unwrap_or(self).fault(cause)
    }

    fn entries(&self) -> &'a [Entry] {
        match &*self.node.shape {
            Shape::Map(entries) => entries,
            _ => &[],
        }
    }

    /// Fails unless this is a map of these keys, which have spaces between them.
    pub fn only(&self, known: &str) -> Result<()> {
        self.only_but(known, |_| false)
    }

    pub fn only_but(&self, known: &str, is_excused: impl Fn(&Entry) -> bool) -> Result<()> {
        if !matches!(*self.node.shape, Shape::Map(_)) {
            return Err(self.fault("expected a map of keys and values"));
        }
        let known = || known.split_whitespace();
        let is_unknown =
            |entry: &&Entry| !known().any(|key| key == entry.key) && !is_excused(entry);
        let Some(Entry {
            key, line, column, ..
        }) = self.entries().iter().find(is_unknown)
        else {
            return Ok(());
        };
        let likeness = |other: &str| strsim::jaro_winkler(key, other);
        let nearest = known().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let cause = match nearest.filter(|nearest| likeness(nearest) > 0.85) {
            Some(nearest) => format!("unknown key {key:?}; did you mean {nearest:?}?"),
            None => format!("unknown key {key:?}; remove it"),
        };
        Err(Fault {
            line: *line,
            column: *column,
            ..self.fault(cause)
        })
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries().iter().any(|entry| entry.key == key)
    }

    /// A null is absent.
    pub fn get(&self, key: &str) -> Option<Self> {
        let node = &self.entries().iter().find(|entry| entry.key == key)?.value;
        let dot = if self.path.is_empty() { "" } else { "." };
        let path = format!("{}{dot}{key}", self.path);
        (!matches!(*node.shape, Shape::Null)).then_some(Self { node, path })
    }

    /// A map inside this one, of these keys.
    pub fn part(&self, key: &str, known: &str) -> Result<Option<Self>> {
        let part = self.get(key);
        part.iter().try_for_each(|part| part.only(known))?;
        Ok(part)
    }

    /// As it was typed.
    pub fn scalar(&self) -> Result<&'a str> {
        match &*self.node.shape {
            Shape::Text(text) if text.contains('\0') => Err(self.fault("it has a NUL character")),
            Shape::Text(text) => Ok(text),
            _ => Err(self.fault("expected text; quote it")),
        }
    }

    /// A blank is absent.
    pub fn text(&self, key: &str) -> Result<Option<&'a str>> {
        let text = self.get(key).map(|place| place.scalar()).transpose()?;
        Ok(text.filter(|text| !text.trim().is_empty()))
    }

    /// A choice among names, in any case.
    pub fn word(&self, key: &str) -> Result<Option<String>> {
        match self.text(key)?.map(str::trim) {
            Some(text) if !text.is_ascii() => {
                Err(self.fault_at(key, "expected plain ASCII letters"))
            }
            text => Ok(text.map(str::to_ascii_lowercase)),
        }
    }

    pub fn need(&self, key: &str) -> Result<&'a str> {
        self.text(key)?
            .ok_or_else(|| self.fault(format!("{key} is missing; add it")))
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        let flag = |word: String| match &*word {
            "true" | "yes" | "on" | "y" => Ok(true),
            "false" | "no" | "off" | "n" => Ok(false),
            _ => Err(self.fault_at(key, "expected true or false")),
        };
        self.word(key)?.map(flag).transpose()
    }

    pub fn number(&self, key: &str) -> Result<Option<u32>> {
        let number = |word: String| {
            word.parse()
                .map_err(|_| self.fault_at(key, "expected a whole number"))
        };
        self.word(key)?.map(number).transpose()
    }

    /// Empty items are left out.
    pub fn items(&self, key: &str) -> Result<Vec<Self>> {
        let Some(list) = self.get(key) else {
            return Ok(Vec::new());
        };
        let Shape::List(nodes) = &*list.node.shape else {
            return Err(list.fault("expected a list; start each item with \"- \""));
        };
        let item = |(index, node): (usize, &'a Node)| {
            let path = format!("{}[{index}]", list.path);
            (!matches!(*node.shape, Shape::Null)).then_some(Self { node, path })
        };
        Ok(nodes.iter().enumerate().filter_map(item).collect())
    }
}
