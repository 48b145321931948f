//! The plugins and packages embedded in the binary.

/// A built-in component. It is installed as a Plugin of this name.
pub struct Component {
    pub name: &'static str,
    pub bytes: &'static [u8],
    /// Of `bytes`, in hex.
    pub sha256: &'static str,
    /// The capabilities that it is granted.
    pub grants: &'static [&'static str],
}

pub static COMPONENTS: &[Component] = include!(concat!(env!("OUT_DIR"), "/components.rs"));

/// The packages' objects as JSON, in the order to apply: Definitions, Compositions, Policies.
pub static MANIFESTS: &[&str] = include!(concat!(env!("OUT_DIR"), "/manifests.rs"));

#[cfg(test)]
mod tests;
