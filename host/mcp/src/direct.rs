//! Answers a short tool call in place, as plain JSON. rmcp would spawn tasks for it and parse its
//! objects several times, which costs more than the call. Anything unusual is left to rmcp.

use std::borrow::Cow;

use axum::response::Response;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue};
use rmcp::ErrorData;
use rmcp::model::ProtocolVersion;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::door::Visit;
use crate::tools::{Progress, Tool};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message<'a> {
    #[serde(borrow)]
    jsonrpc: Cow<'a, str>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Cow<'a, str>,
    #[serde(borrow)]
    params: Option<Params<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(borrow, rename = "_meta")]
    meta: Meta<'a>,
    task: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Meta<'a> {
    #[serde(rename = "progressToken")]
    progress: Option<IgnoredAny>,
    #[serde(borrow, rename = "io.modelcontextprotocol/protocolVersion")]
    version: Option<&'a str>,
    #[serde(borrow, rename = "io.modelcontextprotocol/clientCapabilities")]
    capabilities: Option<&'a RawValue>,
}

pub struct Call<'a> {
    id: &'a str,
    tool: Tool,
    arguments: &'a str,
    /// Results say that they are complete from 2026-07-28 on.
    has_result_type: bool,
}

impl<'a> Message<'a> {
    /// An object of another shape is an empty message, for rmcp to judge.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ErrorData> {
        if bytes.trim_ascii_start().starts_with(b"[") {
            let why = "batches are not supported: send one message in each request";
            return Err(ErrorData::invalid_request(why, None));
        }
        match serde_json::from_slice(bytes) {
            Err(error) if !error.is_data() => Err(ErrorData::parse_error(
                format!("the body is not JSON: {error}"),
                None,
            )),
            message => Ok(message.unwrap_or_default()),
        }
    }

    pub fn method(&self) -> &str {
        &self.method
    }

    pub fn direct_call(&self, headers: &HeaderMap) -> Option<Call<'a>> {
        let params = (self.params.as_ref())
            .filter(|_| self.method == "tools/call" && self.jsonrpc == "2.0")?;
        let (id, tool, meta) = (self.id?.get(), Tool::named(&params.name)?, &params.meta);
        let arguments = params.arguments.map_or("{}", RawValue::get);
        let header = |name| {
            headers
                .get(name)
                .map(|value| value.to_str().unwrap_or_default())
        };
        let version = header("mcp-protocol-version");
        let is_known = |version| {
            (ProtocolVersion::KNOWN_VERSIONS.iter()).any(|known| known.as_str() == version)
        };
        let is_sessionless = version >= Some(ProtocolVersion::NO_INITIALIZE.as_str());
        let is_well_framed = if is_sessionless {
            meta.version == version
                && meta
                    .capabilities
                    .is_some_and(|given| given.get().starts_with('{'))
                && header("mcp-method") == Some("tools/call")
                && header("mcp-name") == Some(&*params.name)
        } else {
            meta.version.is_none()
        };
        let is_plain = (id.starts_with('"') || id.parse::<i64>().is_ok())
            && arguments.starts_with('{')
            && params.task.is_none()
            && !tool.is_long()
            && (meta.progress.is_none() || !tool.may_wait());
        (is_plain && is_well_framed && version.is_none_or(is_known)).then_some(Call {
            id,
            tool,
            arguments,
            has_result_type: is_sessionless,
        })
    }
}

impl Call<'_> {
    pub async fn answer(self, visit: &Visit) -> Response {
        let reply = self
            .tool
            .call(visit, self.arguments, &Progress::unwanted())
            .await;
        let mut body = Vec::with_capacity(reply.json.len() * 9 / 4 + 192);
        let result_type = if self.has_result_type {
            r#""resultType":"complete","#
        } else {
            ""
        };
        for part in [
            r#"{"jsonrpc":"2.0","id":"#,
            self.id,
            r#","result":{"#,
            result_type,
            r#""content":[{"type":"text","text":"#,
        ] {
            body.extend_from_slice(part.as_bytes());
        }
        serde_json::to_writer(&mut body, &reply.json).expect("a vector takes any write");
        let is_error = if reply.is_error { "true" } else { "false" };
        for part in [
            r#"}],"structuredContent":"#,
            &reply.json,
            r#","isError":"#,
            is_error,
            "}}",
        ] {
            body.extend_from_slice(part.as_bytes());
        }
        let mut response = Response::new(body.into());
        (response.headers_mut()).insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response
    }
}
