//! Which grants each installed component gets.

use std::str::FromStr;

use crate::Error;

#[derive(Debug, Default, clap::Args)]
pub struct Grants {
    /// Grant a capability, such as machine, http=HOST or files=DIR; may be repeated. In a package,
    /// PLUGIN:GRANT is for one plugin, and a plain one for all that ask for the capability
    #[arg(long, value_name = "GRANT")]
    grant: Vec<Grant>,
    /// Take back a grant of the installed version, which is otherwise kept; may be repeated
    #[arg(long, value_name = "GRANT")]
    revoke: Vec<Grant>,
}

#[derive(Clone, Debug)]
struct Grant {
    plugin: Option<String>,
    text: String,
}

impl FromStr for Grant {
    type Err = String;

    fn from_str(given: &str) -> Result<Self, String> {
        let (plugin, text) = match given.split_once(':') {
            Some((plugin, text)) if !plugin.contains('=') => (Some(plugin.into()), text),
            _ => (None, given),
        };
        if capability(text).is_empty() {
            return Err("it names no capability".into());
        }
        let text = text.into();
        Ok(Self { plugin, text })
    }
}

impl Grant {
    fn may_reach(&self, plugin: &Applicant) -> bool {
        self.plugin.as_ref().is_none_or(|name| *name == plugin.name)
    }

    fn is_for(&self, plugin: &Applicant) -> bool {
        self.may_reach(plugin) && plugin.asks_for(&self.text)
    }

    fn is_held_by(&self, plugin: &Applicant) -> bool {
        self.may_reach(plugin) && plugin.held.contains(&self.text)
    }
}

/// A component that is about to be installed.
pub struct Applicant {
    pub name: String,
    /// The capabilities that it imports.
    pub asks: Vec<String>,
    /// The grants of the version that it replaces.
    pub held: Vec<String>,
}

impl Applicant {
    fn asks_for(&self, grant: &str) -> bool {
        self.asks.iter().any(|asked| asked == capability(grant))
    }
}

impl Grants {
    /// Refuses a flag that would have no effect, since it is most likely mistyped.
    pub fn check(&self, plugins: &[&Applicant]) -> Result<(), Error> {
        let is_idle = |grant: &&Grant| !plugins.iter().any(|plugin| grant.is_for(plugin));
        if let Some(Grant { plugin, text }) = self.grant.iter().find(is_idle) {
            return Err(Error::Failed(format!(
                "no {} here asks for the capability {:?}: leave out --grant {text}",
                plugin
                    .as_ref()
                    .map_or("component".into(), |name| format!("plugin {name:?}")),
                capability(text)
            )));
        }
        let is_idle = |grant: &&Grant| !plugins.iter().any(|plugin| grant.is_held_by(plugin));
        match self.revoke.iter().find(is_idle) {
            Some(Grant { text, .. }) => Err(Error::Failed(format!(
                "there is no grant {text:?} to revoke: `setpoint plugin list` shows them"
            ))),
            None => Ok(()),
        }
    }

    /// What it held and still asks for, less what is revoked, and what is granted now.
    pub fn of(&self, plugin: &Applicant) -> Vec<String> {
        let is_revoked = |held: &String| {
            let mut revoked = self.revoke.iter();
            revoked.any(|grant| grant.may_reach(plugin) && grant.text == *held)
        };
        let mut grants = plugin.held.clone();
        grants.retain(|held| plugin.asks_for(held) && !is_revoked(held));
        for grant in self.grant.iter().filter(|grant| grant.is_for(plugin)) {
            if !grants.contains(&grant.text) {
                grants.push(grant.text.clone());
            }
        }
        grants
    }
}

fn capability(grant: &str) -> &str {
    setpoint_model::Grant::capability(grant)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list<T: FromStr<Err: std::fmt::Debug>>(words: &str) -> Vec<T> {
        let words = words.split_whitespace();
        words.map(|word| word.parse().unwrap()).collect()
    }

    fn plugin(name: &str, asks: &str, held: &str) -> Applicant {
        Applicant {
            name: name.into(),
            asks: list(asks),
            held: list(held),
        }
    }

    fn flags(grant: &str, revoke: &str) -> Grants {
        Grants {
            grant: list(grant),
            revoke: list(revoke),
        }
    }

    #[test]
    fn an_upgrade_keeps_what_it_still_asks_for_unless_that_is_revoked() {
        let dns = plugin("dns", "http", "http=a http=b machine");
        assert_eq!(flags("", "").of(&dns), ["http=a", "http=b"]);
        assert_eq!(
            flags("http=b http=c:8080", "http=a").of(&dns),
            ["http=b", "http=c:8080"]
        );
    }

    #[test]
    fn a_grant_reaches_only_those_that_ask_and_that_it_names() {
        let (a, b) = (plugin("a", "http files", ""), plugin("b", "http", ""));
        let given = flags("files=/x,y b:http=h:1", "");
        assert_eq!(given.of(&a), ["files=/x,y"]);
        assert_eq!(given.of(&b), ["http=h:1"]);
        assert!(given.check(&[&a, &b]).is_ok());
        for idle in [
            flags("machine", ""),
            flags("b:files=/", ""),
            flags("", "http=h"),
        ] {
            assert!(idle.check(&[&a, &b]).is_err(), "{idle:?}");
        }
    }
}
