//! The names under which a cluster's changes wake the loop.

use crate::Collection;

/// It became reachable or unreachable, or has another version or address.
pub fn cluster(name: &str) -> String {
    format!("kubernetes {name}")
}

/// All of the kind was read anew, or can no longer be read.
pub fn kind(cluster: &str, among: Collection<'_>) -> String {
    format!("kubernetes {cluster} {} {}", among.api_version, among.kind)
}

pub fn object(cluster: &str, among: Collection<'_>, name: &str) -> String {
    format!("{} {}/{name}", kind(cluster, among), among.namespace)
}

/// One of the collection changed that has or had this label. Without a label, any did.
pub fn label(cluster: &str, among: Collection<'_>, label: Option<(&str, &str)>) -> String {
    let (key, value) = label.unwrap_or_default();
    format!("{} {} {key}={value}", kind(cluster, among), among.namespace)
}
