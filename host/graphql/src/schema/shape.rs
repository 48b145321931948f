//! From a structural schema to GraphQL types whose fields are read straight out of JSON.

use std::sync::Arc;

use async_graphql::dynamic::{
    Field, FieldFuture, FieldValue, Object, ResolverContext, Type, TypeRef,
};
use serde_json::Value;

use super::names::{Names, capitalized, legal};
use crate::visit::{Visit, parent_json};

/// Any value. Also what maps, and objects whose fields are not declared, are.
pub const JSON: &str = "JSON";
/// An integer that may not fit GraphQL's 32 bits.
pub const BIG_INT: &str = "BigInt";

#[derive(Clone)]
pub enum Shape {
    Scalar(&'static str),
    List(Box<Shape>),
    Record(Arc<Record>),
}

pub struct Record {
    pub name: String,
    pub members: Vec<Member>,
}

#[derive(Clone)]
pub struct Member {
    pub name: String,
    /// Its name in the JSON.
    pub key: String,
    pub shape: Shape,
    description: String,
}

/// The types so far.
pub struct Types {
    pub names: Names,
    pub all: Vec<Type>,
}

impl Types {
    fn shape(&mut self, wanted: &str, schema: &Value) -> Shape {
        let has_fields = schema["properties"]
            .as_object()
            .is_some_and(|all| !all.is_empty());
        Shape::Scalar(match schema["type"].as_str() {
            _ if has_fields => {
                let name = self.names.take(wanted);
                return self.record(name, schema, Vec::new());
            }
            Some("array") => return Shape::List(self.shape(wanted, &schema["items"]).into()),
            Some("string") => TypeRef::STRING,
            Some("boolean") => TypeRef::BOOLEAN,
            Some("number") => TypeRef::FLOAT,
            Some("integer") if schema["format"] == "int64" || schema["format"] == "uint64" => {
                BIG_INT
            }
            Some("integer") => TypeRef::INT,
            _ => JSON,
        })
    }

    /// The `given` members take the place of the schema's own of their names.
    pub fn record(&mut self, name: String, schema: &Value, given: Vec<Member>) -> Shape {
        let members = self.members(&name, schema, given, &[]);
        let record = Arc::new(Record { name, members });
        self.all.push(record.object(schema).into());
        Shape::Record(record)
    }

    pub fn members(
        &mut self,
        owner: &str,
        schema: &Value,
        mut members: Vec<Member>,
        reserved: &[&str],
    ) -> Vec<Member> {
        let mut names = Names::without(reserved);
        let mut fields: Vec<_> = schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .collect();
        for member in &members {
            names.take(&member.name);
            fields.retain(|(key, _)| **key != member.key);
        }
        // A field whose name is legal keeps it.
        fields.sort_by_key(|(key, _)| legal(key) != **key);
        for (key, schema) in fields {
            members.push(Member {
                name: names.take(key),
                key: key.clone(),
                shape: self.shape(&format!("{owner}{}", capitalized(key)), schema),
                description: describe(schema),
            });
        }
        members
    }
}

fn describe(schema: &Value) -> String {
    let text = schema["description"].as_str().unwrap_or_default();
    match schema.get("enum") {
        Some(values) => format!("{text} One of {values}.").trim_start().into(),
        None => text.into(),
    }
}

impl Record {
    pub fn object(&self, schema: &Value) -> Object {
        let mut object = Object::new(&self.name);
        if let Some(text) = schema["description"].as_str() {
            object = object.description(text);
        }
        (self.members.iter()).fold(object, |object, member| object.field(member.field()))
    }
}

impl Member {
    pub fn new(name: &str, shape: Shape) -> Self {
        Self {
            name: name.into(),
            key: name.into(),
            shape,
            description: String::new(),
        }
    }

    pub fn field(&self) -> Field {
        let (key, shape) = (self.key.clone(), self.shape.clone());
        let field = Field::new(&self.name, self.shape.type_ref(), move |context| {
            let json = parent_json(&context).and_then(|parent| parent.get(&key));
            FieldFuture::Value(json.and_then(|json| shape.value(&context, json)))
        });
        match self.description.as_str() {
            "" => field,
            text => field.description(text),
        }
    }
}

impl Shape {
    pub fn type_ref(&self) -> TypeRef {
        match self {
            Self::Scalar(name) => TypeRef::named(*name),
            Self::List(item) => TypeRef::List(item.type_ref().into()),
            Self::Record(record) => TypeRef::named(&record.name),
        }
    }

    pub fn value<'a>(
        &self,
        context: &ResolverContext<'_>,
        json: &'a Value,
    ) -> Option<FieldValue<'a>> {
        match (self, json) {
            (Self::Scalar(_), _) if Visit::charge(context, weight(json)) => {
                async_graphql::Value::from_json(json.clone())
                    .ok()
                    .map(FieldValue::value)
            }
            (Self::List(item), Value::Array(items)) if Visit::charge(context, 64 * items.len()) => {
                let values = items
                    .iter()
                    .map(|json| item.value(context, json).unwrap_or(FieldValue::NULL));
                Some(FieldValue::list(values))
            }
            (Self::Record(_), Value::Object(_)) if Visit::charge(context, 64) => {
                Some(FieldValue::borrowed_any(json))
            }
            _ => None,
        }
    }
}

/// About what it takes in memory.
fn weight(json: &Value) -> usize {
    32 + match json {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(weight).sum(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| key.len() + weight(value))
            .sum(),
        _ => 0,
    }
}
