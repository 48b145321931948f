use serde_json::{Value, json};
use setpoint_schema::{Schema, UnknownFields};

use crate::{assert_refused, lines, with_spec, write};

fn app() -> Value {
    json!({"type": "object", "properties": {
        "replicas": {"type": "integer", "default": 1, "minimum": 0},
        "note": {"type": "string", "nullable": true, "default": "none"},
        "image": {"type": "string"},
        "probe": {"type": "object", "default": {}, "properties": {"path": {"type": "string", "default": "/"}}},
        "extra": {"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {"known": {"type": "object"}}},
    }})
}

#[test]
fn defaults_fill_absent_and_null_fields_but_not_nullable_nulls() {
    let stored = write(
        &app(),
        json!({"replicas": null, "note": null, "image": null}),
        None,
    );
    assert_eq!(
        stored,
        Ok(json!({"replicas": 1, "note": null, "probe": {"path": "/"}}))
    );
}

#[test]
fn an_unknown_field_is_refused_with_the_nearest_name() {
    assert_refused(
        write(&app(), json!({"replcias": 2}), None),
        "spec.replcias: unknown field; did you mean \"replicas\"?",
    );
}

#[test]
fn pruning_stops_at_preserved_fields_and_resumes_in_known_ones() {
    let mut object = json!({"kind": "A", "metadata": {"x": 1}, "y": 1, "spec": {"extra": {"a": {"b": 1}, "known": {"c": 1}}}});
    Schema::compile(&with_spec(app()))
        .unwrap()
        .admit(&mut object, None, UnknownFields::Drop)
        .unwrap();
    assert_eq!(object["spec"]["extra"], json!({"a": {"b": 1}, "known": {}}));
    assert_eq!(
        (&object["metadata"], object.get("y")),
        (&json!({"x": 1}), None)
    );
}

#[test]
fn the_root_status_is_left_alone_but_settings_have_no_such_field() {
    let status =
        json!({"type": "object", "default": {"n": 1}, "properties": {"n": {"type": "integer"}}});
    let schema = Schema::compile(
        &json!({"type": "object", "required": ["status"], "properties": {"status": status}}),
    )
    .unwrap();
    for given in [json!({}), json!({"status": {"n": "x", "other": 1}})] {
        let mut object = given.clone();
        schema.apply_defaults(&mut object);
        schema
            .admit(&mut object, None, UnknownFields::Refuse)
            .unwrap();
        assert_eq!(object, given);
    }
    let mut settings = json!({"status": {"n": "x"}});
    assert_refused(
        schema
            .admit_value(&mut settings, "spec.settings")
            .map_err(lines),
        "spec.settings.status.n: must be an integer",
    );
}

#[test]
fn each_constraint_accepts_and_refuses() {
    let strings = json!({"type": "string"});
    let pair = json!({"a": strings, "b": strings});
    let either = json!([{"required": ["a"]}, {"required": ["b"]}]);
    let cases = [
        (
            json!({"type": "integer"}),
            json!(2.0),
            json!(2.5),
            "must be an integer",
        ),
        (
            json!({"type": "integer", "format": "int32"}),
            json!(-5),
            json!(1i64 << 31),
            "at most 2147483647",
        ),
        (
            json!({"type": "number", "minimum": 1, "exclusiveMinimum": true}),
            json!(1.5),
            json!(1),
            "greater than 1",
        ),
        (
            json!({"type": "number", "multipleOf": 0.1}),
            json!(0.3),
            json!(0.35),
            "a multiple of 0.1",
        ),
        (
            json!({"type": "string", "maxLength": 2}),
            json!("éé"),
            json!("abc"),
            "at most 2 characters",
        ),
        (
            json!({"type": "string", "enum": ["TCP"]}),
            json!("TCP"),
            json!("tcp"),
            "did you mean \"TCP\"",
        ),
        (
            json!({"x-kubernetes-int-or-string": true, "anyOf": [{"type": "integer"}, strings]}),
            json!("5%"),
            json!(true),
            "an integer or a string",
        ),
        (
            json!({"type": "array", "items": strings, "minItems": 1}),
            json!(["a"]),
            json!([]),
            "at least 1 item",
        ),
        (
            json!({"type": "array", "items": strings}),
            json!([]),
            json!([null]),
            "spec[0]: must be a string",
        ),
        (
            json!({"type": "array", "items": {"type": "number"}, "x-kubernetes-list-type": "set"}),
            json!([1, 2]),
            json!([1, 2, 1.0]),
            "spec[2]: is a duplicate",
        ),
        (
            json!({"type": "object", "additionalProperties": strings, "maxProperties": 1}),
            json!({"a": ""}),
            json!({"a": "", "b": ""}),
            "at most 1 field",
        ),
        (
            json!({"type": "object", "properties": pair, "oneOf": either}),
            json!({"a": ""}),
            json!({"a": "", "b": ""}),
            "exactly one",
        ),
        (
            json!({"type": "object", "properties": pair, "anyOf": either}),
            json!({"b": ""}),
            json!({}),
            "(2) b: is required",
        ),
        (
            json!({"type": "object", "properties": pair, "allOf": either}),
            json!({"a": "", "b": ""}),
            json!({"a": ""}),
            "spec.b: is required",
        ),
        (
            json!({"type": "string", "not": {"enum": ["root"]}}),
            json!("me"),
            json!("root"),
            "must not satisfy",
        ),
    ];
    for (schema, good, bad, expected) in cases {
        assert_eq!(write(&schema, good, None).err(), None, "{schema}");
        assert_refused(write(&schema, bad, None), expected);
    }
}

#[test]
fn an_embedded_resource_needs_a_type_and_valid_metadata() {
    let schema = json!({"type": "object", "x-kubernetes-embedded-resource": true, "x-kubernetes-preserve-unknown-fields": true});
    let with = |metadata| json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"a": 1}});
    assert_eq!(
        write(&schema, with(json!({"name": "a"})), None),
        Ok(with(json!({"name": "a"})))
    );
    assert_refused(
        write(&schema, json!({"apiVersion": "v1"}), None),
        "spec.kind",
    );
    assert_refused(
        write(&schema, with(json!({"labels": {"a": "no spaces"}})), None),
        "spec.metadata.labels.a",
    );
    assert_refused(
        write(&schema, with(json!({"lables": {}})), None),
        "did you mean \"labels\"",
    );
}

#[test]
fn an_update_may_keep_an_invalid_value_but_not_change_it_to_another() {
    let old = || Some(json!({"replicas": -1}));
    assert!(write(&app(), json!({"replicas": -1, "image": "new"}), old()).is_ok());
    assert_refused(
        write(&app(), json!({"replicas": -2}), old()),
        "spec.replicas: must be at least 0, not -2",
    );
}

#[test]
fn messages_show_neither_secrets_nor_long_values() {
    let secret = json!({"type": "string", "writeOnly": true, "pattern": "^x", "format": "uuid"});
    let schema = json!({"type": "object", "properties": {"key": secret, "name": {"type": "string", "pattern": "^x"}},
        "anyOf": [{"properties": {"key": {"pattern": "^y"}}}]});
    let errors = write(
        &schema,
        json!({"key": "hunter2", "name": "n".repeat(5000)}),
        None,
    )
    .unwrap_err();
    assert!(
        errors.lines().count() == 4 && !errors.contains("hunter2") && !errors.contains("nnn"),
        "{errors}"
    );

    let schema = json!({"type": "object", "properties": {"key": {"type": "string", "writeOnly": true}},
        "x-kubernetes-validations": [{"rule": "int(self.key) > 0"}, {"rule": "false", "messageExpression": "self.key"}]});
    let errors = write(&schema, json!({"key": "hunter2"}), None).unwrap_err();
    assert!(
        errors.lines().count() == 2 && !errors.contains("hunter2"),
        "{errors}"
    );
}
