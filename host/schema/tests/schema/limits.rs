use serde_json::{Value, json};
use setpoint_schema::{CelError, Expression, Schema};

use crate::{assert_refused, lines, write};

#[test]
fn costly_expressions_stop_at_the_limit() {
    let numbers = json!((0..2000).collect::<Vec<_>>());
    let doubled =
        |seed: &str, step: &str| format!("[{seed}]{}", format!(".map(v, {step})").repeat(40));
    for source in [
        "x.all(a, x.all(b, x.all(c, true))) || true".into(),
        "lists.range(9000000000000).size() > 0".into(),
        "x.all(a, 'a'.matches('(a{1000}){100}' + string(a)) || true)".into(),
        doubled("'ab'", "v + v"),
        doubled("'ab'", "v.replace('', v)"),
        doubled("x", "v + v"),
        doubled("1", "[v, v]"),
        doubled("1", "[v, v]") + ".all(v, v == v)",
        format!("'%s'.format({})", doubled("1", "[v, v]")),
    ] {
        let outcome = Expression::compile(&source, &["x"])
            .unwrap()
            .evaluate(&[&numbers]);
        assert_eq!(outcome, Err(CelError::CostLimit), "{source}");
    }
}

#[test]
fn rules_that_are_each_affordable_share_one_budget() {
    let items = json!({"type": "string", "x-kubernetes-validations": [{"rule": format!("!self.matches('{}')", "b".repeat(2000))}]});
    let schema = json!({"type": "array", "items": items});
    let texts = |count| json!(vec!["a".repeat(10_000); count]);
    assert!(write(&schema, texts(10), None).is_ok());
    let errors = write(&schema, texts(30), None).unwrap_err();
    assert!(
        errors.lines().count() == 1 && errors.contains("cost limit"),
        "{errors}"
    );
}

#[test]
fn at_most_a_hundred_errors_are_given() {
    let errors = write(
        &json!({"type": "array", "items": {"type": "string"}}),
        json!(vec![0; 500]),
        None,
    )
    .unwrap_err();
    assert_eq!(errors.lines().count(), 100);
}

#[test]
fn defaults_within_defaults_cannot_multiply_without_bound() {
    let schema = (0..28).fold(json!({"type": "object"}), |inner, _| {
        json!({"type": "object", "properties": {"a": {"type": "array", "items": inner, "default": [{}, {}]}}})
    });
    assert_refused(
        Schema::compile(&schema).map_err(lines),
        "a default may be at most",
    );
}

/// Grows each shape until it is refused, under the deepest schema there can be.
#[test]
fn nothing_that_nests_overflows_a_small_stack() {
    let shapes = [
        ("(", "1", ")"),
        ("[", "1", "]"),
        ("{1: ", "1", "}"),
        ("dyn(", "1", ")"),
        ("", "1", " + 1"),
        ("", "dyn(1)", ".a"),
        ("", "dyn(1)", "[0]"),
        ("", "'a'", ".trim()"),
        ("", "[1]", ".map(v, [v])"),
        ("[1].all(v, ", "true", ")"),
        ("[1].transformMap(i, v, ", "1", ")"),
        ("true ? 1 : ", "1", ""),
        ("-(", "1", ")"),
        ("!-", "dyn(1)", ""),
        ("(true || true && true == 1 < 1 + 1 * dyn(", "1", "))"),
        ("(", "1", " + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1)"),
    ];
    let grow = move || {
        for (open, core, close) in shapes {
            for depth in [1, 8, 15, 30, 32, 48, 95, 120, 240, 2000] {
                let rule = format!(
                    "dyn({}{core}{}) != 0",
                    open.repeat(depth),
                    close.repeat(depth)
                );
                let mut schema = json!({"type": "integer", "default": 1, "x-kubernetes-validations": [{"rule": rule}]});
                for _ in 0..64 {
                    let properties = Value::from_iter([("a", schema)]);
                    schema =
                        Value::from_iter([("type", json!("object")), ("properties", properties)]);
                }
                let outcome = Schema::compile(&schema).map_err(lines);
                if depth == 2000 {
                    assert_refused(outcome, "nested too deeply");
                }
            }
        }
    };
    std::thread::Builder::new()
        .stack_size(1 << 20)
        .spawn(grow)
        .unwrap()
        .join()
        .unwrap();
}
