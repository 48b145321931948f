//! What GitHub, Gitea and GitLab say, in one form.

use std::borrow::Cow;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue};
use jiff::Timestamp;
use paas_kinds::PullRequest;
use serde_json::Value;
use setpoint_engine::Error;

use crate::git::BRANCHES;
use crate::previews::Pull;

pub struct Delivery {
    pub default_branch: Option<String>,
    pub news: News,
}

#[derive(Clone)]
pub enum News {
    Push { branch: String, commit: String },
    BranchDeleted(String),
    PullRequest(Pull),
    Other,
}

/// The JSON of a delivery, which may come in a form.
pub fn payload<'a>(headers: &HeaderMap, body: &'a [u8]) -> Cow<'a, [u8]> {
    let media = headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes);
    if !media.is_some_and(|media| media.starts_with(b"application/x-www-form-urlencoded")) {
        return body.into();
    }
    let field = url::form_urlencoded::parse(body).find(|(name, _)| name == "payload");
    field.map_or(body.into(), |(_, json)| json.as_bytes().to_vec().into())
}

pub fn read(headers: &HeaderMap, json: &[u8]) -> Result<Delivery, Error> {
    let header = |name| headers.get(name)?.to_str().ok();
    let payload: Value = serde_json::from_slice(json)
        .map_err(|error| Error::Unreadable(format!("the delivery is not JSON: {error}")))?;
    let event = ["x-github-event", "x-gitea-event", "x-gitlab-event"]
        .into_iter()
        .find_map(header);
    let event = event.ok_or_else(|| {
        Error::Unreadable(
            "the delivery has no X-GitHub-Event, X-Gitea-Event or X-Gitlab-Event header".into(),
        )
    })?;
    let news = match event {
        "push" | "Push Hook" => push(&payload),
        "delete" if payload["ref_type"] == "branch" => text(&payload["ref"])
            .map(|name| News::BranchDeleted(name.strip_prefix(BRANCHES).unwrap_or(&name).into())),
        "pull_request" => pull_request(&payload["pull_request"]),
        "Merge Request Hook" => merge_request(&payload["object_attributes"]),
        _ => Some(News::Other),
    };
    let default_branch = |holder| text(&payload[holder]["default_branch"]);
    Ok(Delivery {
        default_branch: default_branch("project").or_else(|| default_branch("repository")),
        news: news.ok_or_else(|| {
            Error::Unreadable(format!(
                "the {event} delivery lacks fields that it always has"
            ))
        })?,
    })
}

fn push(payload: &Value) -> Option<News> {
    let (name, commit) = (payload["ref"].as_str()?, text(&payload["after"])?);
    Some(match name.strip_prefix(BRANCHES).map(String::from) {
        None => News::Other,
        Some(branch) if commit.bytes().all(|digit| digit == b'0') => News::BranchDeleted(branch),
        Some(branch) => News::Push { branch, commit },
    })
}

fn pull_request(pull: &Value) -> Option<News> {
    let repository = |side| pull[side]["repo"]["id"].as_u64();
    Some(News::PullRequest(Pull {
        base: text(&pull["base"]["ref"])?,
        commit: text(&pull["head"]["sha"])?,
        request: PullRequest {
            number: pull["number"].as_u64()?,
            branch: text(&pull["head"]["ref"]),
            // A fork that was deleted is null.
            fork: repository("head") != Some(repository("base")?),
            closed: pull["state"].as_str()? != "open",
            updated_at: seconds(&pull["updated_at"])?,
        },
    }))
}

fn merge_request(merge: &Value) -> Option<News> {
    Some(News::PullRequest(Pull {
        base: text(&merge["target_branch"])?,
        commit: text(&merge["last_commit"]["id"])?,
        request: PullRequest {
            number: merge["iid"].as_u64()?,
            branch: text(&merge["source_branch"]),
            fork: merge["source_project_id"].as_u64() != Some(merge["target_project_id"].as_u64()?),
            closed: matches!(merge["state"].as_str()?, "closed" | "merged"),
            updated_at: seconds(&merge["updated_at"])?,
        },
    }))
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

/// GitLab also writes `2024-05-01 10:00:00 UTC` and `2024-05-01 12:00:00 +0200`.
fn seconds(value: &Value) -> Option<i64> {
    let time = value
        .as_str()?
        .replace(" UTC", "Z")
        .replace(" +", "+")
        .replace(" -", "-");
    Some(time.parse::<Timestamp>().ok()?.as_second())
}
