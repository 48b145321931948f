//! Answers a repeated read or write of one object by copying its fields out of the stored JSON.
//! Parsing, validating and executing it again would cost several times the call itself.
//! A query comes here only after async-graphql has run the same text without an error.

use std::borrow::{Borrow, Cow};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use async_graphql::parser::types::{
    ExecutableDocument, Field, OperationType, Selection, SelectionSet,
};
use async_graphql::{PathSegment, Pos, Response, Value};
use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use setpoint_api::Problem;
use setpoint_model::ObjectKey;

use crate::schema::{self, Action, Generated, Record, Shape};
use crate::visit::{Visit, located};

/// When there are more, all are forgotten, and those in use come back.
const MAX_LANES: usize = 1024;
const MAX_QUERY_BYTES: usize = 4096;
const ARGUMENTS: [&str; 5] = ["name", "namespace", "spec", "labels", "object"];

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl Borrow<str> for Key<'_> {
    fn borrow(&self) -> &str {
        &self.0
    }
}

type Members<'a> = BTreeMap<Key<'a>, &'a RawValue>;

/// A request's body, with its variables left as text.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Posted<'a> {
    #[serde(borrow)]
    query: Cow<'a, str>,
    operation_name: Option<&'a str>,
    #[serde(borrow)]
    variables: Option<Members<'a>>,
}

/// By the text of their queries, without its names if the lane has them `quoted`.
#[derive(Default)]
pub struct Lanes(RwLock<HashMap<String, Arc<Lane>>>);

pub struct Lane {
    operation: Option<String>,
    action: Action,
    /// The root field's name in the answer, and its place in the query.
    key: String,
    at: Pos,
    /// In the order of [`ARGUMENTS`].
    arguments: [Option<Argument>; 5],
    /// The arguments that each query gives as a string of its own, in the order of its text.
    quoted: Vec<usize>,
    picks: Vec<Pick>,
}

enum Argument {
    Json(String),
    Variable { name: String, is_required: bool },
}

/// One field of the answer.
struct Pick {
    key: String,
    from: Source,
}

enum Source {
    Json(String),
    Name,
    Namespace,
    Whole,
    /// With no picks below it, it is copied as it is.
    Member(String, Vec<Pick>),
}

impl Lanes {
    pub fn keep(&self, query: String, mut lane: Lane) {
        if query.len() <= MAX_QUERY_BYTES {
            // With as many strings as such arguments, none of the strings is inside another value.
            let hollow = without_names(&query)
                .filter(|(_, names)| names.len() == lane.quoted.len())
                .map(|(hollow, _)| hollow);
            if hollow.is_none() {
                lane.quoted.clear();
            }
            let mut all = self.0.write();
            if all.len() >= MAX_LANES {
                all.clear();
            }
            all.insert(hollow.unwrap_or(query), Arc::new(lane));
        }
    }

    /// With a string for each of the lane's `quoted`.
    fn find<'a>(&self, query: &'a str) -> Option<(Arc<Lane>, Vec<&'a str>)> {
        let kept = |text: &str| self.0.read().get(text).cloned();
        if query.len() > MAX_QUERY_BYTES {
            return None;
        }
        let (lane, names) = match kept(query) {
            Some(lane) => (lane, Vec::new()),
            None => {
                let (hollow, names) = without_names(query)?;
                (kept(&hollow)?, names)
            }
        };
        (lane.quoted.len() == names.len()).then_some((lane, names))
    }

    /// None leaves the request, of which nothing has been done, to the executor.
    pub async fn answer(&self, visit: &Visit, posted: &Posted<'_>) -> Option<String> {
        let (lane, names) = self.find(&posted.query)?;
        if posted.operation_name.is_some() && posted.operation_name != lane.operation.as_deref() {
            return None;
        }
        let mut given = [None; 5];
        for (slot, argument) in given.iter_mut().zip(&lane.arguments) {
            *slot = match argument {
                None => None,
                Some(Argument::Json(text)) => Some(text.as_str()),
                Some(Argument::Variable { name, is_required }) => {
                    let value = posted
                        .variables
                        .as_ref()
                        .and_then(|all| all.get(name.as_str()));
                    let value = value.map(|it| it.get()).filter(|it| *it != "null");
                    (value.is_some() || !is_required).then_some(value)?
                }
            };
        }
        for (slot, name) in lane.quoted.iter().zip(names) {
            given[*slot] = Some(name);
        }
        let [name, namespace, spec, labels, object] = given;
        let name: Option<&str> = name.map(serde_json::from_str).transpose().ok()?;
        let namespace: Option<&str> = namespace.map(serde_json::from_str).transpose().ok()?;
        let (engine, caller) = (&visit.api.engine, &visit.caller);
        let intents = match &lane.action {
            Action::Get(kind) => {
                let key = engine.locate(caller, kind, namespace, name?).ok()?;
                let json = engine.render(&*engine.get(caller, &key).ok()?);
                return Some(lane.answer(&key, str::from_utf8(&json).ok()?));
            }
            Action::ApplyKind(kind) => {
                schema::put_typed(visit, kind, namespace, name?, spec?, labels).ok()?
            }
            Action::Apply => schema::put(visit, object?, namespace).ok()?,
        };
        Some(
            match Box::pin(engine.submit(caller, intents, None, None))
                .await
                .map(|mut all| all.remove(0))
            {
                Ok(write) if matches!(lane.action, Action::Apply) => {
                    lane.answer(&write.entry.key, &schema::applied(visit, &write))
                }
                Ok(write) => lane.answer(
                    &write.entry.key,
                    &String::from_utf8_lossy(&engine.render(&write.entry)),
                ),
                Err(refusal) => lane.refusal(refusal.into()),
            },
        )
    }
}

impl Lane {
    /// For one operation with one root field, of which only stored fields are asked, each once.
    pub fn compile(generated: &Generated, document: &ExecutableDocument) -> Option<Self> {
        let mut operations = document.operations.iter();
        let (name, operation) = operations.next().filter(|_| operations.len() == 0)?;
        let operation = &operation.node;
        let [only] = &operation.selection_set.node.items[..] else {
            return None;
        };
        let field = plain(&only.node).filter(|_| operation.ty != OperationType::Subscription)?;
        let root = generated.roots.get(field.name.node.as_str())?;
        let mut arguments = [const { None }; 5];
        let mut quoted = Vec::new();
        for (name, value) in &field.arguments {
            let slot = ARGUMENTS.iter().position(|known| name.node == *known)?;
            let constant = value.node.clone().into_const();
            if matches!(constant, Some(Value::String(_))) {
                quoted.push(slot);
            }
            let argument = match constant {
                Some(constant) => Argument::Json(
                    serde_json::to_string(&constant)
                        .ok()
                        .filter(|it| it != "null")?,
                ),
                None => {
                    let written = value.node.to_string();
                    let mut variables = operation.variable_definitions.iter().map(|it| &it.node);
                    let variable = variables
                        .find(|it| written.strip_prefix('$') == Some(it.name.node.as_str()))?;
                    variable
                        .default_value
                        .is_none()
                        .then(|| Argument::Variable {
                            name: variable.name.node.to_string(),
                            is_required: !variable.var_type.node.nullable,
                        })?
                }
            };
            arguments[slot] = Some(argument);
        }
        let is_object = !matches!(root.action, Action::Apply);
        Some(Self {
            operation: name.map(ToString::to_string),
            action: root.action.clone(),
            key: field.response_key().node.to_string(),
            at: only.pos,
            arguments,
            quoted,
            picks: picks(&root.record, &field.selection_set.node, is_object)?,
        })
    }

    fn answer(&self, key: &ObjectKey, json: &str) -> String {
        let mut out = String::with_capacity(json.len() + 128);
        out.extend([r#"{"data":{""#, &self.key, "\":"]);
        project(&self.picks, key, json, &mut out);
        out + "}}"
    }

    fn refusal(&self, problem: Problem) -> String {
        let mut error = located(problem, self.at);
        error.path = vec![PathSegment::Field(self.key.clone())];
        let mut answer = json!(Response::from_errors(vec![error]));
        answer["data"] = json!({&self.key: null});
        answer.to_string()
    }
}

/// The query with a NUL for each string, and the strings with their quotes. None unless each is a plain name.
fn without_names(query: &str) -> Option<(String, Vec<&str>)> {
    // A comment could hold a quote.
    if query.contains(['#', '\0']) {
        return None;
    }
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '.');
    let (mut hollow, mut names, mut rest) = (String::with_capacity(query.len()), Vec::new(), query);
    while let Some((before, inside)) = rest.split_once('"') {
        let (name, after) = inside.split_once('"')?;
        if name.is_empty() || !name.chars().all(is_plain) {
            return None;
        }
        names.push(&rest[before.len()..rest.len() - after.len()]);
        hollow.push_str(before);
        hollow.push('\0');
        rest = after;
    }
    hollow.push_str(rest);
    Some((hollow, names))
}

fn plain(selection: &Selection) -> Option<&Field> {
    match selection {
        Selection::Field(field) if field.node.directives.is_empty() => Some(&field.node),
        _ => None,
    }
}

fn picks(record: &Record, set: &SelectionSet, is_object: bool) -> Option<Vec<Pick>> {
    let (mut all, mut names) = (Vec::<Pick>::new(), Vec::new());
    for selection in &set.items {
        let field = plain(&selection.node)?;
        let (name, key) = (
            field.name.node.as_str(),
            field.response_key().node.to_string(),
        );
        if names.contains(&name) || all.iter().any(|pick| pick.key == key) {
            return None;
        }
        let from = match name {
            "__typename" => Source::Json(json!(record.name).to_string()),
            "name" if is_object => Source::Name,
            "namespace" if is_object => Source::Namespace,
            "json" if is_object => Source::Whole,
            _ => {
                let member = record.members.iter().find(|member| member.name == name)?;
                let mut shape = &member.shape;
                while let Shape::List(item) = shape {
                    shape = item;
                }
                let below = match shape {
                    Shape::Record(record) => picks(record, &field.selection_set.node, false)?,
                    _ => Vec::new(),
                };
                Source::Member(member.key.clone(), below)
            }
        };
        names.push(name);
        all.push(Pick { key, from });
    }
    Some(all)
}

/// Names of fields and of namespaces hold nothing that JSON would escape.
fn project(picks: &[Pick], key: &ObjectKey, json: &str, out: &mut String) {
    if picks.is_empty() {
        return out.push_str(json);
    }
    if json.starts_with('[') {
        out.push('[');
        for (index, item) in serde_json::from_str::<Vec<&RawValue>>(json)
            .unwrap_or_default()
            .iter()
            .enumerate()
        {
            out.extend((index > 0).then_some(','));
            project(picks, key, item.get(), out);
        }
        return out.push(']');
    }
    if !json.starts_with('{') {
        return out.push_str("null");
    }
    let mut members: Option<Members> = None;
    for (index, pick) in picks.iter().enumerate() {
        out.extend([if index == 0 { "{\"" } else { ",\"" }, &pick.key, "\":"]);
        match &pick.from {
            Source::Json(text) => out.push_str(text),
            Source::Namespace if key.namespace().is_empty() => out.push_str("null"),
            Source::Namespace => out.extend(["\"", key.namespace(), "\""]),
            Source::Name => out.push_str(&json!(key.name()).to_string()),
            Source::Whole => out.push_str(json),
            Source::Member(name, below) => {
                let members =
                    members.get_or_insert_with(|| serde_json::from_str(json).unwrap_or_default());
                project(
                    below,
                    key,
                    members.get(name.as_str()).map_or("null", |it| it.get()),
                    out,
                );
            }
        }
    }
    out.push('}');
}
