//! What may be a name, a label or an annotation. These are Kubernetes' rules.

use crate::{FieldError, Metadata};

const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

fn is_word(text: &str, max: usize, edge: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.len() <= max
        && bytes.first().is_some_and(edge)
        && bytes.last().is_some_and(edge)
        && bytes.iter().all(|byte| edge(byte) || inner.contains(byte))
}

fn is_lower(byte: &u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}

pub fn is_dns_label(text: &str) -> bool {
    is_word(text, 63, is_lower, b"-")
}

pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253
        && text
            .split('.')
            .all(|part| is_word(part, 253, is_lower, b"-"))
}

pub(crate) fn is_label_value(text: &str) -> bool {
    text.is_empty() || is_word(text, 63, u8::is_ascii_alphanumeric, b"-_.")
}

pub(crate) fn is_qualified_name(text: &str) -> bool {
    let (prefix_is_sound, name) = match text.split_once('/') {
        Some((prefix, name)) => (is_dns_subdomain(prefix), name),
        None => (true, text),
    };
    prefix_is_sound && !name.is_empty() && is_label_value(name)
}

/// A name for `metadata.generateName`. The suffix has no vowels, so it spells nothing.
pub fn generate_name(prefix: &str) -> String {
    const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    let suffix = (0..5).map(|_| char::from(ALPHABET[fastrand::usize(..ALPHABET.len())]));
    prefix.chars().take(58).chain(suffix).collect()
}

pub fn generate_uid() -> String {
    let random = fastrand::u128(..).to_le_bytes();
    uuid::Builder::from_random_bytes(random)
        .into_uuid()
        .to_string()
}

impl Metadata {
    /// What is wrong with the fields that users choose.
    pub fn faults(&self) -> Vec<FieldError> {
        const KEY: &str = "must be up to 63 letters, digits, '-', '_' or '.', with a letter or \
                           digit at each end, after an optional prefix such as example.com/";
        const VALUE: &str = "must be empty, or up to 63 letters, digits, '-', '_' or '.', with a \
                             letter or digit at each end";
        let mut faults = Vec::new();
        let mut fault = |path: String, message: &str| faults.push(FieldError::new(path, message));
        if !is_dns_subdomain(&self.name) {
            fault(
                "metadata.name".into(),
                "must be 1 to 253 lower-case letters, digits, '-' or '.', with a letter or digit \
                 at each end and on each side of a '.'",
            );
        }
        for (key, value) in &self.labels {
            if !is_qualified_name(key) {
                fault(format!("metadata.labels.{key}"), &format!("the key {KEY}"));
            } else if !is_label_value(value) {
                fault(format!("metadata.labels.{key}"), VALUE);
            }
        }
        for key in self.annotations.keys() {
            if !is_qualified_name(&key.to_ascii_lowercase()) {
                fault(
                    format!("metadata.annotations.{key}"),
                    &format!("the key {KEY}"),
                );
            }
        }
        let sizes = self.annotations.iter().map(|(k, v)| k.len() + v.len());
        if sizes.sum::<usize>() > MAX_ANNOTATION_BYTES {
            fault(
                "metadata.annotations".into(),
                "must be at most 256 KiB in all",
            );
        }
        for (index, finalizer) in self.finalizers.iter().enumerate() {
            if !is_qualified_name(finalizer) {
                fault(format!("metadata.finalizers[{index}]"), KEY);
            }
        }
        if self.owner_references.len() > 1 {
            fault(
                "metadata.ownerReferences".into(),
                "an object has at most one owner",
            );
        }
        faults
    }
}
