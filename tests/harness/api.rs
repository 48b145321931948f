//! A plain HTTP client of the native API.

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use reqwest::{Certificate, Method};
use serde_json::{Value, json};

use super::{PATIENCE, Stream};

#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub token: String,
    client: Client,
}

/// A client that trusts one CA and uses no proxy.
pub fn http_client(ca_pem: &[u8]) -> reqwest::blocking::ClientBuilder {
    #[expect(
        deprecated,
        reason = "reqwest takes its provider only from the process's default"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder()
        .tls_certs_only([Certificate::from_pem(ca_pem).unwrap()])
        .no_proxy()
        .timeout(PATIENCE)
}

impl Api {
    pub fn new(url: &str, token: &str, ca_pem: &[u8]) -> Self {
        Self {
            url: url.into(),
            token: token.into(),
            client: http_client(ca_pem).build().unwrap(),
        }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self {
            token: token.into(),
            ..self.clone()
        }
    }

    /// A client with a new token for a role in a namespace.
    pub fn tenant(&self, namespace: &str, role: &str) -> Self {
        let token = json!({"metadata": {"generateName": "test-"}, "spec": {"role": role}});
        let made = self
            .post(&format!("namespaces/{namespace}/tokens"), &token)
            .expect(201);
        self.with_token(made["token"].as_str().unwrap())
    }

    /// A path that does not start with `/` is under `/api/v1/`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let base = if path.starts_with('/') {
            ""
        } else {
            "/api/v1/"
        };
        self.client
            .request(method, format!("{}{base}{path}", self.url))
            .bearer_auth(&self.token)
    }

    pub fn get(&self, path: &str) -> Answer {
        self.request(Method::GET, path).into()
    }

    pub fn post(&self, path: &str, body: &Value) -> Answer {
        self.request(Method::POST, path).json(body).into()
    }

    pub fn put(&self, path: &str, body: &Value) -> Answer {
        self.request(Method::PUT, path).json(body).into()
    }

    pub fn patch(&self, path: &str, body: &Value) -> Answer {
        self.request(Method::PATCH, path).json(body).into()
    }

    pub fn delete(&self, path: &str) -> Answer {
        self.request(Method::DELETE, path).into()
    }

    /// Opens server-sent events.
    pub fn watch(&self, path: &str) -> Stream {
        Stream::open(self.request(Method::GET, path))
    }

    /// The store's newest revision.
    pub fn head(&self) -> u64 {
        revision(&self.get("definitions?limit=1").expect(200))
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl From<RequestBuilder> for Answer {
    fn from(request: RequestBuilder) -> Self {
        let response = request.send().unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().unwrap(),
        }
    }
}

impl Answer {
    /// Its JSON body.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        match self.text.as_str() {
            "" => Value::Null,
            text => serde_json::from_str(text).unwrap(),
        }
    }

    /// It is a problem with this status, which says all of this.
    #[track_caller]
    pub fn refused(&self, status: u16, words: &[&str]) -> Value {
        let problem = self.expect(status);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        for word in words {
            assert!(
                problem["detail"].as_str().unwrap().contains(word),
                "{word:?} is not in: {}",
                problem["detail"]
            );
        }
        problem
    }
}

/// Of an object or a list.
pub fn revision(object: &Value) -> u64 {
    object["metadata"]["resourceVersion"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap()
}

/// The condition of this type, or null.
pub fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut all = object["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten();
    all.find(|condition| condition["type"] == name)
        .unwrap_or(&Value::Null)
}

/// The names in a list.
pub fn names(list: &Value) -> Vec<&str> {
    list["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item["metadata"]["name"].as_str().unwrap())
        .collect()
}
