//! GraphQL's names are narrower than a Definition's, and must not collide.

use std::collections::HashSet;

#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    pub fn without(reserved: &[&str]) -> Self {
        Self(reserved.iter().map(ToString::to_string).collect())
    }

    pub fn is_free(&self, name: &str) -> bool {
        !self.0.contains(name)
    }

    /// The wanted name, made legal, and with a number if it is taken.
    pub fn take(&mut self, wanted: &str) -> String {
        let stem = legal(wanted);
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        let mut candidates = std::iter::once(stem.clone()).chain(numbered);
        (candidates.find(|name| self.0.insert(name.clone()))).expect("the numbers do not end")
    }
}

pub fn legal(name: &str) -> String {
    let name = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    match name.trim_start_matches('_') {
        "" => "_".into(),
        rest if rest.len() < name.len() || rest.starts_with(|it: char| it.is_ascii_digit()) => {
            format!("_{rest}")
        }
        _ => name,
    }
}

pub fn capitalized(name: &str) -> String {
    let mut name = legal(name);
    name[..1].make_ascii_uppercase();
    name
}

/// `HttpResource` and `HTTPResource` both give `httpResource`.
pub fn camel(name: &str) -> String {
    let capitals = name.bytes().take_while(u8::is_ascii_uppercase).count();
    let starts_a_word =
        capitals > 1 && name[capitals..].starts_with(|it: char| it.is_ascii_lowercase());
    let (start, rest) = name.split_at(capitals - usize::from(starts_a_word));
    start.to_lowercase() + rest
}

/// The plural, with the capitals of the kind where the two agree.
pub fn camel_plural(kind: &str, plural: &str) -> String {
    let single = camel(kind);
    let pairs = single.bytes().zip(plural.bytes());
    let shared = pairs
        .take_while(|(left, right)| left.eq_ignore_ascii_case(right))
        .count();
    [&single[..shared], &plural[shared..]].concat()
}
