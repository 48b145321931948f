//! Runs the template over the request, and reads what it printed.

use function_fields::{ENVIRONMENT, document};
use minijinja::syntax::SyntaxConfig;
use minijinja::{
    AutoEscape, Environment, Error, OutputSpanKind, Template, UndefinedBehavior, Value as Jinja,
};
use setpoint_sdk::prelude::*;

use crate::slots::{Slots, from_json};
use crate::{Input, filters, yaml};

pub fn documents(request: &Compose<Input>) -> Result<Vec<Value>, String> {
    let slots = Slots::default();
    let jinja = environment(&slots).map_err(explain)?;
    let template = jinja
        .template_from_str(&request.input.template)
        .map_err(explain)?;
    let variables = variables(request).map_err(explain)?;
    let text = template.render(&variables).map_err(explain)?;
    yaml::documents(&text, &slots)
        .map_err(|fault| at(source_line(&template, variables, fault.line), &fault.cause))
}

fn environment<'s>(slots: &Slots) -> Result<Environment<'s>, Error> {
    let mut jinja = Environment::new();
    jinja.set_syntax(
        SyntaxConfig::builder()
            .keep_trailing_newline(true)
            .build()?,
    );
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    // For the name of what is undefined.
    jinja.set_debug(true);
    // With escaping on, a macro's output is marked safe: it is the author's YAML, with slots in it.
    jinja.set_auto_escape_callback(|_| AutoEscape::Custom("slots".into()));
    jinja.remove_filter("safe");
    filters::add_to(&mut jinja, slots);
    let slots = slots.clone();
    jinja.set_formatter(move |out, _, value| match value.as_str() {
        Some(yaml) if value.is_safe() => Ok(out.write_str(yaml)?),
        // Only an `if` without an `else` gets this far undefined.
        _ if value.is_undefined() => Ok(()),
        _ => Ok(out.write_str(&slots.reserve(value)?)?),
    });
    Ok(jinja)
}

fn variables(request: &Compose<Input>) -> Result<Jinja, Error> {
    let all: [(&str, &dyn Fn() -> Value); 7] = [
        ("composite", &|| document(&request.composite)),
        ("observed", &|| {
            let children = request.observed.iter();
            children
                .map(|child| (&child.name, document(&child.object)))
                .collect()
        }),
        ("desired", &|| {
            let children = request.desired.children.iter();
            children
                .map(|child| (&child.name, child.object.clone()))
                .collect()
        }),
        ("required", &|| {
            let answers = request.required.iter();
            answers
                .map(|(key, found)| (key, Value::from_iter(found.iter().map(document))))
                .collect()
        }),
        ("context", &|| request.context.clone().into()),
        ("environment", &|| {
            request
                .context
                .get(ENVIRONMENT)
                .cloned()
                .unwrap_or(json!({}))
        }),
        ("now", &|| request.now.into()),
    ];
    // A template can reach a variable only by spelling it, so the others need not be parsed.
    let spelt = all
        .iter()
        .filter(|(name, _)| request.input.template.contains(name));
    let pairs = spelt.map(|(name, value)| Ok((*name, from_json(&value())?)));
    Ok(Jinja::from_pairs(pairs.collect::<Result<Vec<_>, Error>>()?))
}

/// The line of the template that printed this line. Only a failure pays for recording that.
fn source_line(template: &Template, variables: Jinja, line: usize) -> Option<usize> {
    let (text, spans) = template.render_with_spans(variables).ok()?;
    let lines = text.split_inclusive('\n').take(line.saturating_sub(1));
    let offset: usize = lines.map(str::len).sum();
    let span = spans
        .iter()
        .rfind(|span| span.output_range().start <= offset)?;
    let within = match span.kind() {
        OutputSpanKind::Expression => 0,
        _ => text[span.output_range().start..offset]
            .matches('\n')
            .count(),
    };
    Some(span.line() + within)
}

fn explain(error: Error) -> String {
    let cause = match error.detail() {
        Some(detail) if error.kind() == minijinja::ErrorKind::InvalidOperation => detail.into(),
        Some(detail) => format!("{}: {detail}", error.kind()),
        None => error.kind().to_string(),
    };
    at(error.line(), &cause)
}

fn at(line: Option<usize>, cause: &str) -> String {
    match line {
        Some(line) => format!("template line {line}: {cause}"),
        None => format!("template: {cause}"),
    }
}
