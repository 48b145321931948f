//! Where an object lives.

use std::fmt;
use std::sync::Arc;

/// Sorts below every character of a name, so keys order by resource, then namespace, then name.
const SEPARATOR: char = ' ';

/// A resource, a namespace (empty for a global kind) and a name. Cheap to clone.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey {
    text: Arc<str>,
    namespace_at: u32,
    name_at: u32,
}

impl ObjectKey {
    pub fn new(resource: &str, namespace: &str, name: &str) -> Self {
        let namespace_at = resource.len() + 1;
        let name_at = namespace_at + namespace.len() + 1;
        let mut text = String::with_capacity(name_at + name.len());
        for part in [resource, namespace] {
            text.push_str(part);
            text.push(SEPARATOR);
        }
        text.push_str(name);
        Self {
            text: text.into(),
            namespace_at: namespace_at as u32,
            name_at: name_at as u32,
        }
    }

    pub fn global(resource: &str, name: &str) -> Self {
        Self::new(resource, "", name)
    }

    /// The inverse of [`Self::as_str`].
    pub fn parse(text: &str) -> Option<Self> {
        let (resource, rest) = text.split_once(SEPARATOR)?;
        let (namespace, name) = rest.split_once(SEPARATOR)?;
        Some(Self::new(resource, namespace, name))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn resource(&self) -> &str {
        &self.text[..self.namespace_at as usize - 1]
    }

    pub fn namespace(&self) -> &str {
        &self.text[self.namespace_at as usize..self.name_at as usize - 1]
    }

    pub fn name(&self) -> &str {
        &self.text[self.name_at as usize..]
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace() {
            "" => write!(f, "{} {}", self.resource(), self.name()),
            namespace => write!(f, "{} {namespace}/{}", self.resource(), self.name()),
        }
    }
}

impl fmt::Debug for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
