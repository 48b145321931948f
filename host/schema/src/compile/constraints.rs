//! The keywords that constrain a value.

use std::cmp::Ordering::{Greater, Less};

use serde_json::{Number, Value, json};

use super::keywords::Keywords;
use super::{Scope, node};
use crate::check::Check;
use crate::format::Format;
use crate::node::{Kind, Node};
use crate::pattern::Pattern;

pub(super) fn read(keywords: &mut Keywords, into: &mut Node) {
    into.required = keywords.names("required");
    let checks = &mut into.checks;
    let allowed = keywords.list("enum");
    if !allowed.is_empty() {
        checks.push(Check::Enum(allowed.to_vec()));
    }
    let format = keywords.text("format").unwrap_or_default();
    for (keyword, exclusive, beyond, int32) in [
        ("minimum", "exclusiveMinimum", Less, i32::MIN),
        ("maximum", "exclusiveMaximum", Greater, i32::MAX),
    ] {
        let exclusive = keywords.flag(exclusive);
        // A stated bound wins: generators mark unsigned 32-bit fields as int32 too.
        if let Some(limit) = keywords.number(keyword) {
            checks.push(Check::Bound {
                limit,
                beyond,
                exclusive,
            });
        } else if format == "int32" && into.kind == Kind::Integer {
            checks.push(Check::Bound {
                limit: Number::from(int32),
                beyond,
                exclusive: false,
            });
        }
    }
    match keywords.number("multipleOf") {
        Some(factor) if factor.as_f64() > Some(0.0) => checks.push(Check::MultipleOf(factor)),
        Some(_) => keywords.refuse("multipleOf", "must be greater than 0"),
        None => {}
    }
    for (keyword, of, beyond) in [
        ("minLength", Kind::String, Less),
        ("maxLength", Kind::String, Greater),
        ("minItems", Kind::Array, Less),
        ("maxItems", Kind::Array, Greater),
        ("minProperties", Kind::Object, Less),
        ("maxProperties", Kind::Object, Greater),
    ] {
        checks.extend(
            keywords
                .count(keyword)
                .map(|limit| Check::Size { of, limit, beyond }),
        );
    }
    match keywords.text("pattern").map(Pattern::new) {
        Some(Ok(pattern)) => checks.push(Check::Pattern(pattern)),
        Some(Err(why)) => keywords.refuse("pattern", why),
        None => {}
    }
    checks.extend(Format::named(format).map(Check::Format));
    // Kubernetes validates both spellings, but only `date-time` makes a timestamp.
    into.format = Format::named(format).filter(|_| format != "datetime");
    if keywords.flag("uniqueItems") {
        keywords.refuse(
            "uniqueItems",
            "is not supported; use x-kubernetes-list-type: set",
        );
    }
}

/// Reads `allOf`, `anyOf`, `oneOf` and `not`.
pub(super) fn read_logic(keywords: &mut Keywords, into: &mut Node, scope: Scope) {
    // An alternative's errors could show a secret below this node.
    let scope = Scope {
        nested: true,
        secret: into.holds_secret,
        ..scope.below()
    };
    for (keyword, check) in [
        ("allOf", Check::AllOf as fn(_) -> _),
        ("anyOf", Check::AnyOf),
        ("oneOf", Check::OneOf),
    ] {
        let schemas = keywords.list(keyword);
        let at = keywords.path.field(keyword);
        let parts: Vec<_> = if keyword == "anyOf" && is_int_or_string(schemas) {
            vec![Node {
                kind: Kind::IntOrString,
                ..Node::default()
            }]
        } else {
            let compile = |(index, schema)| node(schema, &at.index(index), scope, keywords.errors);
            schemas.iter().enumerate().map(compile).collect()
        };
        if !parts.is_empty() {
            into.checks.push(check(parts));
        }
    }
    if let Some(schema) = keywords.get("not") {
        let refused = node(schema, &keywords.path.field("not"), scope, keywords.errors);
        into.checks.push(Check::Not(Box::new(refused)));
    }
}

/// The one place where a structural schema may name types in alternatives.
fn is_int_or_string(alternatives: &[Value]) -> bool {
    alternatives.len() == 2
        && alternatives == [json!({"type": "integer"}), json!({"type": "string"})]
}
