//! Runs `x-kubernetes-validations` over a value, pairing each part with its old self.

use serde_json::Value;

use crate::cel::{CelError, EXPRESSION_COST_LIMIT, Expression, Meter, Val};
use crate::error::Errors;
use crate::json::Partners;
use crate::node::{Node, Place};
use crate::path::Path;

/// The position of `oldSelf` among a rule's variables.
pub(crate) const OLD_SELF: usize = 1;
/// Kubernetes' limit for all the rules of one write.
const OBJECT_COST_LIMIT: usize = 10_000_000;
const MAX_MESSAGE_BYTES: usize = 5 << 10;

pub(crate) struct Rule {
    pub expression: Expression,
    pub source: String,
    pub message: String,
    pub message_expression: Option<Expression>,
    /// The rule's `reason`, as the start of its message.
    pub prefix: &'static str,
    pub field_path: Vec<String>,
    pub optional_old: bool,
}

pub(crate) fn run(
    node: &Node,
    value: &Value,
    old: Option<&Value>,
    path: &Path,
    place: Place,
    errors: &mut Errors,
) {
    let subject = Subject {
        value,
        old,
        in_unchanged_list: false,
    };
    Runner {
        errors,
        budget: Some(OBJECT_COST_LIMIT),
        is_write: true,
    }
    .walk(node, subject, path, place);
}

/// Runs the rules that hold of an object at rest: those that do not use `oldSelf`.
pub(crate) fn run_at_rest(root: &Node, object: &Value, errors: &mut Errors) {
    let subject = Subject {
        value: object,
        old: None,
        in_unchanged_list: false,
    };
    Runner {
        errors,
        budget: Some(OBJECT_COST_LIMIT),
        is_write: false,
    }
    .walk(root, subject, &Path::ROOT, Place::Root);
}

#[derive(Clone, Copy)]
struct Subject<'a> {
    value: &'a Value,
    old: Option<&'a Value>,
    /// Inside a list without keys, which is as it was.
    in_unchanged_list: bool,
}

impl<'a> Subject<'a> {
    fn is_unchanged(self) -> bool {
        self.in_unchanged_list || self.old == Some(self.value)
    }

    fn part(self, value: &'a Value, old: Option<&'a Value>) -> Self {
        Subject { value, old, ..self }
    }
}

struct Runner<'e> {
    errors: &'e mut Errors,
    /// `None` once a limit is exceeded: no further rule is run.
    budget: Option<usize>,
    is_write: bool,
}

impl Runner<'_> {
    fn walk(&mut self, node: &Node, subject: Subject, path: &Path, place: Place) {
        if !node.holds_rules || subject.value.is_null() || self.errors.is_full() {
            return;
        }
        for rule in &node.rules {
            self.apply(rule, node, subject, path);
        }
        match (subject.value, node.items.as_deref()) {
            (Value::Object(fields), _) => {
                for (name, value) in fields.iter().filter(|(name, _)| !place.is_status(name)) {
                    if let Some(child) = node.child(name).filter(|child| child.holds_rules) {
                        let part = subject.part(value, subject.old.and_then(|old| old.get(name)));
                        self.walk(child, part, &path.field(name), Place::Within);
                    }
                }
            }
            (Value::Array(items), Some(item_node)) if item_node.holds_rules => {
                let keys = node.list_type.keys();
                let partners = Partners::new(keys, subject.old);
                let list = Subject {
                    in_unchanged_list: subject.in_unchanged_list
                        || (keys.is_empty() && subject.is_unchanged()),
                    ..subject
                };
                for (index, item) in items.iter().enumerate() {
                    self.walk(
                        item_node,
                        list.part(item, partners.of(item)),
                        &path.index(index),
                        Place::Within,
                    );
                }
            }
            _ => {}
        }
    }

    fn apply(&mut self, rule: &Rule, node: &Node, subject: Subject, path: &Path) {
        let is_transition = rule.expression.uses(OLD_SELF);
        if self.budget.is_none()
            || (is_transition && !self.is_write)
            || (is_transition && !rule.optional_old && subject.old.is_none_or(Value::is_null))
        {
            return;
        }
        match self
            .evaluate(&rule.expression, rule, node, subject)
            .and_then(|result| result.as_bool())
        {
            Ok(true) => {}
            // Ratcheting: what an update leaves as it was is not held against it.
            Ok(false) if !is_transition && subject.is_unchanged() => {}
            Ok(false) => {
                let message = self.computed_message(rule, node, subject);
                let message = format!(
                    "{}{}",
                    rule.prefix,
                    message.as_deref().unwrap_or(&rule.message)
                );
                add_below(self.errors, path, &rule.field_path, message);
            }
            Err(error) => self.errors.add(path, || match error {
                CelError::Failed(_) if node.holds_secret => {
                    format!("{} (the rule could not be evaluated)", rule.message)
                }
                CelError::Failed(why) => {
                    format!("{} (the rule could not be evaluated: {why})", rule.message)
                }
                _ => format!("{error}, in the rule {}", rule.source),
            }),
        }
    }

    /// Never from a secret, which the expression could show.
    fn computed_message(&mut self, rule: &Rule, node: &Node, subject: Subject) -> Option<String> {
        let expression = rule
            .message_expression
            .as_ref()
            .filter(|_| !node.holds_secret)?;
        let message = self.evaluate(expression, rule, node, subject).ok()?;
        let message = message.as_str().ok()?.trim();
        let is_line =
            (1..=MAX_MESSAGE_BYTES).contains(&message.len()) && !message.contains(['\n', '\r']);
        is_line.then(|| message.replace(char::is_control, " "))
    }

    fn evaluate<'a>(
        &mut self,
        expression: &'a Expression,
        rule: &Rule,
        node: &'a Node,
        subject: Subject<'a>,
    ) -> Result<Val<'a>, CelError> {
        let budget = self.budget.unwrap_or(0);
        let allowed = budget.min(EXPRESSION_COST_LIMIT);
        let meter = Meter::new(allowed);
        let typed = |value| Val::from_json(value, Some(node), &meter);
        let run = || {
            meter.charge(1)?;
            let old = subject
                .old
                .filter(|old| expression.uses(OLD_SELF) && !old.is_null())
                .map(typed)
                .transpose()?;
            let old = if rule.optional_old {
                Val::optional(old)
            } else {
                old.unwrap_or(Val::Null)
            };
            expression.run(vec![typed(subject.value)?, old], &meter)
        };
        let result = run();
        self.budget = (!matches!(result, Err(CelError::CostLimit)))
            .then(|| budget - (allowed - meter.left()));
        result
    }
}

fn add_below(errors: &mut Errors, path: &Path, names: &[String], message: String) {
    match names {
        [] => errors.add(path, || message),
        [name, rest @ ..] => add_below(errors, &path.field(name), rest, message),
    }
}
