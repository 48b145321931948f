//! From an `openAPIV3Schema` to a tree of nodes.

mod constraints;
mod keywords;
mod rules;
mod structure;

use serde_json::Value;

use self::keywords::Keywords;
use crate::error::{Errors, FieldError};
use crate::node::{Node, Place};
use crate::normalize::Pruning;
use crate::path::Path;
use crate::validate::Validator;

const MAX_DEPTH: usize = 64;
const MAX_DEFAULT_BYTES: usize = 256 << 10;

/// What a schema inherits from those around it.
#[derive(Clone, Copy, Default)]
struct Scope {
    depth: usize,
    /// Under `allOf`, `anyOf`, `oneOf` or `not`.
    nested: bool,
    secret: bool,
    /// The items of a list that preserves unknown fields preserve them too.
    preserves_unknown: bool,
    /// Under a list whose items cannot be paired with the old ones.
    uncorrelated: bool,
}

impl Scope {
    fn below(self) -> Scope {
        Scope {
            depth: self.depth + 1,
            preserves_unknown: false,
            ..self
        }
    }
}

pub(crate) fn root(schema: &Value) -> Result<Node, Vec<FieldError>> {
    let mut errors = Errors::default();
    let root = node(schema, &Path::ROOT, Scope::default(), &mut errors);
    errors.finish().map(|()| root)
}

fn node(schema: &Value, path: &Path, mut scope: Scope, errors: &mut Errors) -> Node {
    let mut node = Node::default();
    let Some(schema) = schema.as_object() else {
        errors.add(path, || "must be a schema, like {\"type\": \"string\"}");
        return node;
    };
    if scope.depth > MAX_DEPTH {
        errors.add(path, || {
            format!("schemas may nest at most {MAX_DEPTH} deep")
        });
        return node;
    }
    let errors_before = errors.len();
    keywords::refuse_unknown(schema, scope.nested, path, errors);
    let keywords = &mut Keywords {
        schema,
        path,
        errors,
    };
    if !scope.nested {
        let preserves_unknown = keywords.flag("x-kubernetes-preserve-unknown-fields");
        node.kind = structure::read_kind(keywords, preserves_unknown);
        node.preserves_unknown = preserves_unknown || scope.preserves_unknown;
        node.nullable = keywords.flag("nullable");
        node.embedded = keywords.flag("x-kubernetes-embedded-resource");
        node.list_type = structure::read_list_type(keywords, node.kind);
        scope.secret |= keywords.flag("writeOnly");
    }
    node.secret = scope.secret;
    read_children(keywords, &mut node, scope);
    node.holds_secret = node.secret || node.children().any(|child| child.holds_secret);
    constraints::read(keywords, &mut node);
    constraints::read_logic(keywords, &mut node, scope);
    if !scope.nested {
        structure::check(keywords, &node, scope.depth == 0);
        structure::check_list_items(keywords, &node);
        // Against a broken schema, defaults and rules would only give errors that follow from the first.
        if keywords.errors.len() == errors_before {
            node.rules = rules::read(keywords, &node, scope);
            node.holds_rules =
                !node.rules.is_empty() || node.children().any(|child| child.holds_rules);
            node.default = read_default(keywords, &node);
        }
    }
    node
}

fn read_children(keywords: &mut Keywords, into: &mut Node, scope: Scope) {
    let path = keywords.path;
    for (name, schema) in keywords.object("properties").into_iter().flatten() {
        let child = node(
            schema,
            &path.field("properties").field(name),
            scope.below(),
            keywords.errors,
        );
        into.properties.push((name.clone(), child));
    }
    into.properties
        .sort_by(|a, b| Node::order(&a.0).cmp(&Node::order(&b.0)));
    into.defaulted = (0..into.properties.len())
        .filter(|&index| into.properties[index].1.default.is_some())
        .collect();
    into.additional = match keywords.get("additionalProperties") {
        None | Some(Value::Bool(false)) => None,
        Some(Value::Bool(true)) => Some(Node {
            nullable: true,
            secret: scope.secret,
            ..Node::default()
        }),
        Some(schema) => Some(node(
            schema,
            &path.field("additionalProperties"),
            scope.below(),
            keywords.errors,
        )),
    }
    .map(Box::new);
    if let Some(schema) = keywords.get("items") {
        let scope = Scope {
            preserves_unknown: into.preserves_unknown,
            uncorrelated: scope.uncorrelated || into.list_type.keys().is_empty(),
            ..scope.below()
        };
        into.items = Some(Box::new(node(
            schema,
            &path.field("items"),
            scope,
            keywords.errors,
        )));
    }
}

/// The default with the defaults inside it filled in, so that applying it is one clone.
fn read_default(keywords: &mut Keywords, node: &Node) -> Option<Value> {
    let mut default = keywords.get("default")?.clone();
    let path = keywords.path.field("default");
    Pruning::Refuse(keywords.errors).normalize(node, &mut default, &path, Place::Within);
    if default.to_string().len() > MAX_DEFAULT_BYTES {
        keywords.refuse(
            "default",
            "a default may be at most 256 KiB, with the defaults inside it filled in",
        );
        return None;
    }
    if Validator::run(node, &default, None, &path, Place::Within, keywords.errors) {
        crate::rules::run(node, &default, None, &path, Place::Within, keywords.errors);
    }
    Some(default)
}
