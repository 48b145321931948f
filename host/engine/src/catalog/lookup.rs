//! Finds a kind by whatever a person or an agent calls it, and says so when it is not offered.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use setpoint_model::kinds::GROUP;

use super::{Catalog, Kind};
use crate::Error;
use crate::error::suggest;

/// Something that the platform does not do.
#[derive(Serialize, Deserialize)]
pub struct Unsupported {
    pub feature: String,
    pub instead: String,
    /// Words in the names of the kinds that someone who wants it would try.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    keywords: Vec<String>,
}

pub static UNSUPPORTED: LazyLock<Vec<Unsupported>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("unsupported.json")).expect("the file is a list of features")
});

impl Unsupported {
    /// What to tell someone who asks for `word`, if that is not offered.
    pub fn explain(word: &str) -> Option<String> {
        let word = word.to_lowercase();
        let is_asked = |one: &&Self| one.keywords.iter().any(|known| word.contains(known));
        let Self {
            feature, instead, ..
        } = UNSUPPORTED.iter().find(is_asked)?;
        Some(format!(
            "Setpoint does not offer {feature} (see `unsupported` in discovery). {instead}"
        ))
    }
}

/// What to add to the refusal of a kind that does not exist.
pub(super) fn hint<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let suggestion = suggest(word, known);
    match Unsupported::explain(word) {
        // An installation may have defined such a kind for itself.
        Some(why) if Unsupported::explain(&suggestion).is_none() => format!(": {why}"),
        _ => suggestion,
    }
}

impl Catalog {
    /// By kind, plural, singular or short name, in any case, and with `.GROUP` if groups share it.
    pub fn resolve(&self, word: &str) -> Result<&Arc<Kind>, Error> {
        if let Some(kind) = self.get(word) {
            return Ok(kind);
        }
        if let Some([only]) = self.named.get(word).map(Vec::as_slice) {
            return Ok(only);
        }
        let (name, group) = word.split_once('.').unwrap_or((word, ""));
        let answers = |kind: &&Arc<Kind>| {
            let names = &kind.definition.names;
            let mut all = [&names.kind, &names.plural]
                .into_iter()
                .chain(&names.singular)
                .chain(&names.short_names);
            (group.is_empty() || group == kind.definition.group)
                && all.any(|own| own.eq_ignore_ascii_case(name))
        };
        let found: Vec<_> = self.kinds().filter(answers).collect();
        let built_in = found.iter().find(|kind| kind.definition.group == GROUP);
        match (built_in, &found[..]) {
            (Some(kind), _) | (None, [kind]) => Ok(kind),
            (None, []) => Err(Error::NotFound(format!(
                "there is no kind {word:?} (discovery lists them){}",
                hint(word, self.named.keys().map(String::as_str))
            ))),
            (None, several) => {
                let resources: Vec<_> = several.iter().map(|kind| &*kind.resource).collect();
                let choice = format!("is in several groups: say {}", resources.join(" or "));
                Err(Error::invalid("kind", format!("{word:?} {choice}")))
            }
        }
    }
}
