//! Reads `x-kubernetes-validations`.

use super::Scope;
use super::keywords::Keywords;
use crate::cel::{Expression, Type};
use crate::error::{cut, suggestion};
use crate::node::Node;
use crate::rules::{OLD_SELF, Rule};

const KEYWORD: &str = "x-kubernetes-validations";
const FIELDS: [&str; 6] = [
    "rule",
    "message",
    "messageExpression",
    "reason",
    "fieldPath",
    "optionalOldSelf",
];

pub(super) fn read(keywords: &mut Keywords, node: &Node, scope: Scope) -> Vec<Rule> {
    let at = keywords.path.field(KEYWORD);
    let mut rules = Vec::new();
    for (index, rule) in keywords.list(KEYWORD).iter().enumerate() {
        let path = &at.index(index);
        match rule.as_object() {
            Some(schema) => rules.extend(read_rule(
                &mut Keywords {
                    schema,
                    path,
                    errors: keywords.errors,
                },
                node,
                scope,
            )),
            None => keywords
                .errors
                .add(path, || "must be an object with a rule"),
        }
    }
    rules
}

fn read_rule(fields: &mut Keywords, node: &Node, scope: Scope) -> Option<Rule> {
    for name in fields
        .schema
        .keys()
        .filter(|name| !FIELDS.contains(&name.as_str()))
    {
        fields.refuse(
            name,
            format!("unknown field{}", suggestion(name, FIELDS.into_iter())),
        );
    }
    let optional_old = fields.flag("optionalOldSelf");
    let own = Type::of(node, scope.depth == 0);
    let variables = [
        ("self", own.clone()),
        ("oldSelf", if optional_old { own.optional() } else { own }),
    ];
    let compile = |fields: &mut Keywords, name, result| {
        let compiled = Expression::typed(fields.text(name)?, &variables, &result);
        compiled
            .map_err(|error| fields.refuse(name, format!("does not compile: {error}")))
            .ok()
    };
    if fields.get("rule").is_none() {
        fields.refuse("rule", "is required: give a CEL expression over self");
    }
    let message_expression = compile(fields, "messageExpression", Type::STRING);
    let expression = compile(fields, "rule", Type::BOOL)?;
    if expression.uses(OLD_SELF) && scope.uncorrelated {
        let advice = "give the list x-kubernetes-list-type: map, or move the rule up to the list";
        fields.refuse(
            "rule",
            format!("oldSelf cannot be used inside a list whose items have no keys; {advice}"),
        );
    }
    if optional_old && !expression.uses(OLD_SELF) {
        fields.refuse(
            "optionalOldSelf",
            "may only be set if the rule uses oldSelf",
        );
    }
    let source = cut(
        &fields
            .text("rule")?
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "),
        300,
    );
    let message = match fields
        .text("message")
        .filter(|message| !message.is_empty())
        .map(str::trim)
    {
        Some(message) if message.is_empty() || message.contains(['\n', '\r']) => {
            fields.refuse("message", "must be one line of text");
            return None;
        }
        Some(message) => message.into(),
        None => format!("failed rule: {source}"),
    };
    let (prefix, field_path) = (read_reason(fields), read_field_path(fields, node));
    Some(Rule {
        expression,
        source,
        message,
        message_expression,
        prefix,
        field_path,
        optional_old,
    })
}

fn read_reason(fields: &mut Keywords) -> &'static str {
    match fields.text("reason") {
        None | Some("FieldValueInvalid") => "",
        Some("FieldValueForbidden") => "forbidden: ",
        Some("FieldValueRequired") => "required: ",
        Some("FieldValueDuplicate") => "duplicate: ",
        Some(_) => {
            fields.refuse("reason", "must be one of FieldValueInvalid, FieldValueForbidden, FieldValueRequired, FieldValueDuplicate");
            ""
        }
    }
}

fn read_field_path(fields: &mut Keywords, mut node: &Node) -> Vec<String> {
    let mut rest = fields.text("fieldPath").unwrap_or_default();
    let mut names = Vec::new();
    while !rest.is_empty() {
        let Some((name, after)) = first_step(rest) else {
            fields.refuse(
                "fieldPath",
                "must be a path like .a.b or .a['b.c'], with no list indexes",
            );
            break;
        };
        let Some(child) = node.child(&name) else {
            fields.refuse(
                "fieldPath",
                format!(
                    "the schema has no field {name:?}{}",
                    suggestion(&name, node.names())
                ),
            );
            break;
        };
        names.push(name);
        (node, rest) = (child, after);
    }
    names
}

fn first_step(path: &str) -> Option<(String, &str)> {
    if let Some(rest) = path.strip_prefix('.') {
        let (name, after) = rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len()));
        return (!name.is_empty()).then(|| (name.into(), after));
    }
    let (mut name, mut chars) = (String::new(), path.strip_prefix("['")?.chars());
    loop {
        match chars.next()? {
            '\'' => return Some((name, chars.as_str().strip_prefix(']')?)),
            '\\' => name.push(chars.next()?),
            c => name.push(c),
        }
    }
}
