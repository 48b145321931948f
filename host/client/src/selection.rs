use serde_json::Value;

use crate::Error;
use crate::api::{ApiPath, Client, Connection, Kind, Kinds};
use crate::render::{items, text};

#[derive(Debug, Clone, clap::Args)]
pub struct Place {
    /// The namespace [default: default]
    #[arg(short, long)]
    pub namespace: Option<String>,
    #[command(flatten)]
    pub connection: Connection,
}

impl Place {
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    pub async fn connect(&self) -> Result<(Client, Kinds), Error> {
        let client = Client::connect(&self.connection)?;
        let kinds = Kinds::fetch(&client).await?;
        Ok((client, kinds))
    }
}

/// The arguments of a command that acts on one object.
#[derive(Debug, clap::Args)]
pub struct One {
    /// KIND NAME, or KIND/NAME
    #[arg(value_name = "KIND NAME", required = true, num_args = 1..=2)]
    pub words: Vec<String>,
    #[command(flatten)]
    pub place: Place,
}

impl One {
    pub async fn connect(&self) -> Result<(Client, Target), Error> {
        let [(kind, Some(name))] = split(&self.words)?[..] else {
            return Err(Error::Usage(
                "name one object, as KIND NAME or KIND/NAME".into(),
            ));
        };
        let (client, kinds) = self.place.connect().await?;
        Ok((
            client,
            Target::new(kinds.find(kind)?, self.place.namespace(), name),
        ))
    }
}

/// The arguments of a command that acts on any number of objects.
#[derive(Debug, clap::Args)]
pub struct Selection {
    /// KIND [NAME...], KIND,KIND or KIND/NAME...
    #[arg(value_name = "KIND [NAME]")]
    pub words: Vec<String>,
    /// Only objects with these labels, as in app=shop,tier!=db
    #[arg(short = 'l', long)]
    pub selector: Option<String>,
    /// In every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    pub all_namespaces: bool,
    #[command(flatten)]
    pub place: Place,
}

/// A kind, and one name in it or none.
pub type Wanted = (Kind, Option<String>);

impl Selection {
    /// Checks the words before it asks the server what they mean.
    pub async fn connect(&self) -> Result<(Client, Vec<Wanted>), Error> {
        let pairs = split(&self.words)?;
        if self.has_names() && (self.selector.is_some() || self.all_namespaces) {
            return Err(Error::Usage("a name goes with neither -l nor -A".into()));
        }
        let (client, kinds) = self.place.connect().await?;
        let mut wanted = Vec::new();
        for (word, name) in pairs {
            let found = match name {
                Some(_) => vec![kinds.find(word)?],
                None => kinds.find_many(word)?,
            };
            wanted.extend(
                found
                    .into_iter()
                    .map(|kind| (kind.clone(), name.map(Into::into))),
            );
        }
        Ok((client, wanted))
    }

    pub fn has_names(&self) -> bool {
        self.words.len() > 1 || self.words.iter().any(|word| word.contains('/'))
    }

    /// Every object of a kind must be asked for: an empty variable in a script does not mean that.
    pub fn check_explicit(&self, all: bool) -> Result<(), Error> {
        let selects = self
            .selector
            .as_ref()
            .is_some_and(|selector| !selector.trim().is_empty());
        if [self.has_names(), selects, all]
            .into_iter()
            .filter(|&given| given)
            .count()
            != 1
        {
            return Err(Error::Usage(
                "give a kind and one of: names, -l SELECTOR, --all".into(),
            ));
        }
        Ok(())
    }

    pub fn collection(&self, kind: &Kind) -> ApiPath {
        let namespace = (!self.all_namespaces).then(|| self.place.namespace());
        kind.path(namespace)
            .query_if("labelSelector", self.selector.as_ref())
    }

    /// Each object that is named, whether it exists or not, or else each that is listed.
    pub async fn targets(&self) -> Result<(Client, Vec<Target>), Error> {
        let (client, wanted) = self.connect().await?;
        let mut targets = Vec::new();
        for (kind, name) in wanted {
            if let Some(name) = name {
                targets.push(Target::new(&kind, self.place.namespace(), &name));
            } else {
                let list = client.get(&self.collection(&kind)).await?;
                targets.extend(
                    items(&list["items"])
                        .iter()
                        .map(|object| Target::of(&kind, object)),
                );
            }
        }
        Ok((client, targets))
    }
}

/// One object's address.
#[derive(Debug, Clone)]
pub struct Target {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

impl Target {
    pub fn new(kind: &Kind, namespace: &str, name: &str) -> Self {
        Self {
            kind: kind.clone(),
            namespace: namespace.into(),
            name: name.into(),
        }
    }

    pub fn of(kind: &Kind, object: &Value) -> Self {
        let metadata = &object["metadata"];
        Self::new(
            kind,
            &text(&metadata["namespace"]),
            &text(&metadata["name"]),
        )
    }

    pub fn path(&self) -> ApiPath {
        self.kind.path(Some(&self.namespace)).join(&self.name)
    }

    pub fn label(&self) -> String {
        self.kind.label(&self.name)
    }
}

/// Pairs each kind in the words with its name, if it has one.
pub fn split(words: &[String]) -> Result<Vec<(&str, Option<&str>)>, Error> {
    let Some((kinds, names)) = words.split_first() else {
        return Err(Error::Usage(
            "say which kind, such as `services`; `setpoint explain` lists them".into(),
        ));
    };
    if words.iter().any(|word| word.contains('/')) {
        let mixed =
            || Error::Usage("give every object as KIND/NAME, or one KIND and then names".into());
        let pairs = words
            .iter()
            .map(|word| word.split_once('/').map(|(kind, name)| (kind, Some(name))));
        return pairs.collect::<Option<_>>().ok_or_else(mixed);
    }
    let mut pairs = Vec::new();
    for kind in kinds.split(',') {
        if names.is_empty() {
            pairs.push((kind, None));
        }
        pairs.extend(names.iter().map(|name| (kind, Some(name.as_str()))));
    }
    Ok(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_pair_up_as_in_kubectl() {
        let words = |line: &str| {
            line.split_whitespace()
                .map(String::from)
                .collect::<Vec<_>>()
        };
        assert_eq!(split(&words("a,b")).unwrap(), [("a", None), ("b", None)]);
        assert_eq!(
            split(&words("a x y")).unwrap(),
            [("a", Some("x")), ("a", Some("y"))]
        );
        assert_eq!(
            split(&words("a/x b/y")).unwrap(),
            [("a", Some("x")), ("b", Some("y"))]
        );
        for wrong in ["", "a b/y", "a/x y"] {
            assert_eq!(split(&words(wrong)).unwrap_err().exit_code(), 2);
        }
    }
}
