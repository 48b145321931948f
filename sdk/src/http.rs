//! The `http` capability: requests to the hosts that an administrator granted.
//!
//! A plugin asks for the capability by sending a request. In a native test, [`mock`] answers it.
//!
//! ```
//! use setpoint_sdk::prelude::*;
//!
//! http::mock(|_| Ok(http::Response::new(200, json!({"size": 3}))));
//!
//! let token = SecretRef::new("api", "token");
//! let widget: Value = http::Request::new("GET", "https://api.example.com/widgets/1")
//!     .header("authorization", ["Bearer ".into(), token.into()])
//!     .send()?
//!     .success()?
//!     .json()?;
//! assert_eq!(widget["size"], 3);
//! # Ok::<(), Failure>(())
//! ```

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::Value;

#[cfg(target_arch = "wasm32")]
use crate::bindings::http::send;
pub use crate::bindings::http::{Body, Field, Part, Request, Response};
use crate::{Failure, SecretRef};

/// How much of a refusal's body a failure quotes.
const QUOTED_CHARS: usize = 300;

/// A text, a secret, or an array of [`Part`]s.
pub struct Text(pub Vec<Part>);

impl Text {
    /// JSON in which the value at each of these pointers is a secret, as a string. The body must have those places.
    pub fn json(body: &Value, secrets: &BTreeMap<&str, SecretRef>) -> Self {
        let mut text = Self(Vec::new());
        text.push_json(body, "", secrets);
        text
    }

    fn push_json(&mut self, value: &Value, path: &str, secrets: &BTreeMap<&str, SecretRef>) {
        if let Some(secret) = secrets.get(path) {
            let secret = Part::JsonSecret(secret.clone());
            return self.0.extend(["\"".into(), secret, "\"".into()]);
        }
        let holds_secret = secrets.keys().any(|secret| secret.starts_with(path));
        let comma = |index| if index == 0 { "" } else { "," };
        match value {
            Value::Object(fields) if holds_secret => {
                self.0.push("{".into());
                for (index, (name, field)) in fields.iter().enumerate() {
                    let quoted = Value::from(name.as_str());
                    self.0.push(format!("{}{quoted}:", comma(index)).into());
                    let step = name.replace('~', "~0").replace('/', "~1");
                    self.push_json(field, &format!("{path}/{step}"), secrets);
                }
                self.0.push("}".into());
            }
            Value::Array(items) if holds_secret => {
                self.0.push("[".into());
                for (index, item) in items.iter().enumerate() {
                    self.0.push(comma(index).into());
                    self.push_json(item, &format!("{path}/{index}"), secrets);
                }
                self.0.push("]".into());
            }
            _ => self.0.push(value.to_string().into()),
        }
    }
}

impl<P: Into<Part>> From<P> for Text {
    fn from(part: P) -> Self {
        Self(vec![part.into()])
    }
}

impl<const N: usize> From<[Part; N]> for Text {
    fn from(parts: [Part; N]) -> Self {
        Self(parts.into())
    }
}

impl From<&str> for Part {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Part {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<SecretRef> for Part {
    fn from(secret: SecretRef) -> Self {
        Self::Secret(secret)
    }
}

impl SecretRef {
    pub fn new(name: impl Into<String>, key: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            key: key.into(),
        }
    }
}

impl Request {
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        Self {
            method: method.into(),
            url: url.into(),
            query: Vec::new(),
            headers: Vec::new(),
            basic_auth: None,
            body: None,
            timeout_ms: None,
        }
    }

    pub fn header(mut self, name: &str, value: impl Into<Text>) -> Self {
        self.headers.push(field(name, value));
        self
    }

    pub fn query(mut self, name: &str, value: impl Into<Text>) -> Self {
        self.query.push(field(name, value));
        self
    }

    pub fn basic_auth(mut self, user: &str, password: impl Into<Text>) -> Self {
        self.basic_auth = Some(field(user, password));
        self
    }

    pub fn body(mut self, text: impl Into<Text>) -> Self {
        self.body = Some(Body::Text(text.into().0));
        self
    }

    pub fn json(self, body: &Value) -> Self {
        self.header("content-type", "application/json")
            .body(body.to_string())
    }

    /// Sends nothing, and fails if the request is unsound, a Secret is missing or the host is not granted.
    /// In a native test it passes.
    pub fn check(&self) -> Result<(), Failure> {
        #[cfg(target_arch = "wasm32")]
        crate::bindings::http::check(self)?;
        Ok(())
    }

    /// Any status is a response.
    pub fn send(&self) -> Result<Response, Failure> {
        send(self)
    }
}

fn field(name: &str, value: impl Into<Text>) -> Field {
    Field {
        name: name.into(),
        value: value.into().0,
    }
}

impl Response {
    /// A response for [`mock`] to give.
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: body.to_string().into(),
        }
    }

    /// Fails unless the status is 2xx, quoting the start of the body.
    pub fn success(self) -> Result<Self, Failure> {
        if (200..300).contains(&self.status) {
            return Ok(self);
        }
        let body = String::from_utf8_lossy(&self.body);
        let quoted: String = body.trim().chars().take(QUOTED_CHARS).collect();
        Err(Failure::new(
            "RequestRefused",
            format!("the server answered {}: {quoted}", self.status),
        ))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        let (_, value) = headers.find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        crate::failure::read("the response", &String::from_utf8_lossy(&self.body))
    }
}

/// The text as one segment of a URL's path, so that a user's name or id cannot reach another path.
pub fn segment(text: &str) -> Result<String, Failure> {
    // Encoding does not help these: `%2e%2e` is read as `..` too.
    if matches!(text, "" | "." | "..") {
        let message = format!("{text:?} cannot be a part of a URL's path");
        return Err(Failure::new("InvalidName", message));
    }
    let encode = |byte: u8| match byte {
        b'-' | b'.' | b'_' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    Ok(text.bytes().map(encode).collect())
}

#[cfg(not(target_arch = "wasm32"))]
pub use native::mock;
#[cfg(not(target_arch = "wasm32"))]
use native::send;

#[cfg(not(target_arch = "wasm32"))]
mod native {
    use std::cell::RefCell;

    use super::{Failure, Request, Response};

    type Server = Box<dyn FnMut(&Request) -> Result<Response, Failure>>;

    thread_local! {
        static SERVER: RefCell<Option<Server>> = const { RefCell::new(None) };
    }

    /// Answers the requests of this thread, which is to say of this test.
    pub fn mock(server: impl FnMut(&Request) -> Result<Response, Failure> + 'static) {
        SERVER.set(Some(Box::new(server)));
    }

    pub fn send(request: &Request) -> Result<Response, Failure> {
        SERVER.with_borrow_mut(|server| {
            server.as_mut().expect("a native test calls http::mock")(request)
        })
    }
}
