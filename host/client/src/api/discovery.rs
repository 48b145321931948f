use serde::Deserialize;

use super::{ApiPath, Client};
use crate::Error;

/// The kinds that the server has now.
#[derive(Debug, Deserialize)]
pub struct Kinds {
    kinds: Vec<Kind>,
    #[serde(default)]
    unsupported: Vec<Unsupported>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Unsupported {
    feature: String,
    instead: String,
    keywords: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Kind {
    pub kind: String,
    pub api_version: String,
    pub api_versions: Vec<String>,
    pub resource: String,
    pub plural: String,
    pub singular: String,
    pub short_names: Vec<String>,
    pub categories: Vec<String>,
    pub namespaced: bool,
    pub internal: bool,
    pub reconciled: bool,
    pub columns: Vec<Column>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Column {
    pub name: String,
    pub r#type: String,
    pub json_path: String,
    pub priority: Option<i64>,
}

impl Kind {
    pub fn group(&self) -> &str {
        self.api_version.split('/').next().unwrap_or_default()
    }

    /// Whether this is the `setpoint/v1` kind of that name.
    pub fn is(&self, kind: &str) -> bool {
        self.kind == kind && self.group() == "setpoint"
    }

    /// The collection in one namespace, or in all. A global kind has only one.
    pub fn path(&self, namespace: Option<&str>) -> ApiPath {
        match namespace.filter(|_| self.namespaced) {
            Some(namespace) => ApiPath::namespaced(namespace, &self.resource),
            None => ApiPath::global(&self.resource),
        }
    }

    /// `service/shop` or `pot.example.com/tea`, which every command takes back.
    pub fn label(&self, name: &str) -> String {
        let kind = self.kind.to_lowercase();
        match self.group() {
            "setpoint" => format!("{kind}/{name}"),
            group => format!("{kind}.{group}/{name}"),
        }
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        [&self.plural, &self.singular, &self.kind]
            .into_iter()
            .chain(&self.short_names)
    }

    fn answers_to(&self, word: &str) -> bool {
        let (name, group) = word.split_once('.').unwrap_or((word, self.group()));
        group.eq_ignore_ascii_case(self.group())
            && self.names().any(|own| own.eq_ignore_ascii_case(name))
    }
}

impl Kinds {
    pub async fn fetch(client: &Client) -> Result<Self, Error> {
        Ok(serde_json::from_value(
            client.get(&ApiPath::default()).await?,
        )?)
    }

    /// The kind that a user means by any of its names. Of several, ours wins, so that a new
    /// Definition never changes what `delete service` does.
    pub fn find(&self, word: &str) -> Result<&Kind, Error> {
        let found: Vec<_> = self
            .kinds
            .iter()
            .filter(|kind| kind.answers_to(word))
            .collect();
        let ours = found.iter().find(|kind| kind.group() == "setpoint");
        match (ours, &found[..]) {
            (Some(kind), _) | (None, [kind]) => Ok(kind),
            (None, []) => Err(self.unknown(word)),
            (None, several) => {
                let resources: Vec<_> = several.iter().map(|kind| kind.resource.as_str()).collect();
                Err(Error::Failed(format!(
                    "{word:?} names several kinds: say {}",
                    resources.join(" or ")
                )))
            }
        }
    }

    /// Like `find`, but also takes a category. `all` is every namespaced kind that users write
    /// and the loop acts on, and whatever asks to be in it.
    pub fn find_many(&self, word: &str) -> Result<Vec<&Kind>, Error> {
        self.find(word).map(|kind| vec![kind]).or_else(|error| {
            let is_member = |kind: &&Kind| {
                kind.categories
                    .iter()
                    .any(|category| category.eq_ignore_ascii_case(word))
                    || word == "all" && kind.namespaced && kind.reconciled && !kind.internal
            };
            let members: Vec<_> = self.kinds.iter().filter(is_member).collect();
            if members.is_empty() {
                Err(error)
            } else {
                Ok(members)
            }
        })
    }

    /// The kind of a manifest.
    pub fn exactly(&self, api_version: &str, kind: &str) -> Result<&Kind, Error> {
        let namesakes = || self.kinds.iter().filter(|own| own.kind == kind);
        let serves = |own: &&Kind| {
            own.api_version == api_version
                || own.api_versions.iter().any(|served| served == api_version)
        };
        namesakes().find(serves).ok_or_else(|| {
            let near = nearest(kind, self.kinds.iter().map(|own| &own.kind));
            let advice = match (namesakes().next(), near) {
                (None, _) if let Some(why) = self.not_offered(kind) => why,
                (Some(own), _) => format!("did you mean apiVersion {}?", own.api_version),
                (None, Some(near)) => format!("did you mean {near}?"),
                (None, None) => "apply its Definition first".into(),
            };
            Error::Failed(format!(
                "there is no kind {kind} in {api_version}: {advice}"
            ))
        })
    }

    fn not_offered(&self, word: &str) -> Option<String> {
        let word = word.to_lowercase();
        let is_asked = |one: &&Unsupported| one.keywords.iter().any(|known| word.contains(known));
        let one = self.unsupported.iter().find(is_asked)?;
        Some(format!("{} are unsupported. {}", one.feature, one.instead))
    }

    fn unknown(&self, word: &str) -> Error {
        let names = self
            .kinds
            .iter()
            .flat_map(|kind| kind.names().chain([&kind.resource]));
        let advice = match nearest(word, names) {
            _ if let Some(why) = self.not_offered(word) => why,
            Some(near) => format!("did you mean {:?}?", near.to_lowercase()),
            None => "`setpoint explain` lists the kinds".into(),
        };
        Error::Failed(format!("there is no kind {word:?}: {advice}"))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Kind> {
        self.kinds.iter()
    }
}

/// The name that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, names: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let word = word.to_lowercase();
    names
        .map(|name| (strsim::osa_distance(&word, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= word.len().div_ceil(4))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

#[cfg(test)]
impl Kinds {
    pub fn sample() -> Self {
        serde_saphyr::from_str(include_str!("../../tests/files/discovery.yaml")).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_answers_to_each_of_its_names() {
        let kinds = Kinds::sample();
        for word in ["Service", "SERVICES", "service", "svc", "services.setpoint"] {
            assert_eq!(kinds.find(word).unwrap().resource, "services");
        }
        assert_eq!(
            kinds.find("service.a.example").unwrap().resource,
            "services.a.example"
        );
        assert_eq!(kinds.find_many("kitchen").unwrap().len(), 2);
    }

    #[test]
    fn a_wrong_kind_gets_advice() {
        let kinds = Kinds::sample();
        let advice = |word| kinds.find(word).unwrap_err().to_string();
        assert!(advice("servcie").ends_with("did you mean \"service\"?"));
        assert!(advice("pots").ends_with("pots.a.example or pots.b.example"));
        assert!(advice("zebra").contains("setpoint explain"));
        assert!(
            kinds
                .exactly("v1", "Service")
                .unwrap_err()
                .to_string()
                .contains("setpoint/v1")
        );
        assert!(kinds.exactly("a.example/v1beta1", "Pot").is_ok());
    }
}
