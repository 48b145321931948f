use url::Url;

use crate::Error;

/// An address below `/api/v1`. A name stays one segment, whatever it holds.
#[derive(Debug, Clone, Default)]
pub struct ApiPath {
    segments: Vec<String>,
    query: Vec<(&'static str, String)>,
}

impl ApiPath {
    /// A global kind, or a namespaced one across all namespaces.
    pub fn global(resource: &str) -> Self {
        Self::default().join(resource)
    }

    pub fn namespaced(namespace: &str, resource: &str) -> Self {
        Self::global("namespaces").join(namespace).join(resource)
    }

    pub fn join(mut self, segment: &str) -> Self {
        self.segments.push(segment.to_owned());
        self
    }

    pub fn query(self, key: &'static str, value: impl ToString) -> Self {
        self.query_if(key, Some(value))
    }

    pub fn query_if(mut self, key: &'static str, value: Option<impl ToString>) -> Self {
        self.query
            .extend(value.map(|value| (key, value.to_string())));
        self
    }

    pub(super) fn on(&self, server: &Url) -> Result<Url, Error> {
        // A URL cannot spell these, and `services/..` must never come to mean the namespace.
        let unspellable = |name: &&String| {
            matches!(name.as_str(), "" | "." | "..") || name.contains(char::is_control)
        };
        if let Some(name) = self.segments.iter().find(unspellable) {
            return Err(Error::Usage(format!("{name:?} is not a name")));
        }
        let mut url = server.clone();
        url.path_segments_mut()
            .map_err(|()| Error::Usage(format!("{server} is not a server's address")))?
            .pop_if_empty()
            .extend(["api", "v1"])
            .extend(&self.segments);
        if !self.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.query);
        }
        Ok(url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_segment() {
        let server = Url::parse("http://localhost/base/").unwrap();
        let url = |name| {
            ApiPath::namespaced("a", "pots")
                .join(name)
                .query("q", "x=y&z")
                .on(&server)
        };
        assert_eq!(
            url("b/%2e?#").unwrap().as_str(),
            "http://localhost/base/api/v1/namespaces/a/pots/b%2F%252e%3F%23?q=x%3Dy%26z"
        );
        for name in ["", ".", "..", ".\t."] {
            assert!(url(name).is_err(), "{name:?}");
        }
    }
}
