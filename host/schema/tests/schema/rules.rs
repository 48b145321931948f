use serde_json::{Value, json};
use setpoint_schema::{Schema, UnknownFields};

use crate::{assert_refused, lines, write};

fn ruled(mut schema: Value, rule: Value) -> Value {
    schema["x-kubernetes-validations"] = json!([if rule.is_string() {
        json!({"rule": rule})
    } else {
        rule
    }]);
    schema
}

fn keyed(port: Value) -> Value {
    json!({"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"],
        "items": {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}, "port": port}}})
}

#[test]
fn values_have_the_types_that_the_schema_gives_them() {
    let formatted = |format| json!({"type": "string", "format": format});
    let text = json!({"type": "string"});
    let schema = json!({"type": "object", "properties": {
        "at": formatted("date-time"), "day": formatted("date"), "wait": formatted("duration"), "data": formatted("byte"),
        "ratio": {"type": "number"}, "port": {"x-kubernetes-int-or-string": true}, "none": {"type": "string", "nullable": true},
        "a-b.c/d__e": text, "namespace": text, "labels": {"type": "object", "additionalProperties": text},
        "tags": {"type": "array", "items": text, "x-kubernetes-list-type": "set"}, "order": {"type": "array", "items": text},
        "left": keyed(json!({"type": "integer"})), "right": keyed(json!({"type": "integer"})),
    }});
    let spec = json!({
        "at": "2024-01-02T01:00:00+01:00", "day": "2024-01-01", "wait": "1 day", "data": "aGk=", "ratio": 1, "port": 80, "none": null,
        "a-b.c/d__e": "x", "namespace": "y", "labels": {"a__dash__b": "z"}, "tags": ["a", "b"], "order": ["a", "b"],
        "left": [{"name": "a", "port": 1}, {"name": "b"}], "right": [{"name": "b"}, {"name": "a", "port": 2}],
    });
    for rule in [
        "self.day + self.wait == self.at",
        "self.data == b'hi'",
        "self.ratio / 2.0 == 0.5",
        "type(self.port) == int && self.port != 'http'",
        "!has(self.none) && self.?none.orValue('-') == '-'",
        "self.a__dash__b__dot__c__slash__d__underscores__e == 'x'",
        "self.__namespace__ == 'y' && self.namespace == 'y' && self.labels.a__dash__b == 'z'",
        "self.tags == ['b', 'a'] && self.tags != ['a', 'a'] && self.order != ['b', 'a']",
        "(self.tags + ['c', 'a']).join() == 'abc'",
        "self.left != self.right && self.left + self.right == self.right && (self.left + self.right)[0].port == 2",
    ] {
        assert_eq!(
            write(&ruled(schema.clone(), json!(rule)), spec.clone(), None).err(),
            None,
            "{rule}"
        );
    }
}

#[test]
fn transition_rules_pair_list_items_by_their_keys() {
    let schema = keyed(ruled(
        json!({"type": "integer"}),
        json!({"rule": "self == oldSelf", "message": "is immutable"}),
    ));
    let old = || Some(json!([{"name": "a", "port": 1}, {"name": "b", "port": 2}]));
    assert!(
        write(
            &schema,
            json!([{"name": "c", "port": 9}, {"name": "a", "port": 1}]),
            old()
        )
        .is_ok()
    );
    assert_eq!(
        write(&schema, json!([{"name": "b", "port": 1}]), old()),
        Err("spec[0].port: is immutable".into())
    );
}

#[test]
fn optional_old_self_runs_on_create_too() {
    let rule = json!({"rule": "self == oldSelf.orValue(0) + 1", "optionalOldSelf": true});
    let schema = ruled(json!({"type": "integer"}), rule);
    assert!(
        write(&schema, json!(1), None).is_ok() && write(&schema, json!(2), Some(json!(1))).is_ok()
    );
    assert_refused(
        write(&schema, json!(2), None),
        "failed rule: self == oldSelf.orValue(0) + 1",
    );
}

#[test]
fn a_failure_takes_its_path_reason_and_message_from_the_rule() {
    let limits = json!({"type": "object", "additionalProperties": {"type": "integer"}});
    let rule = json!({"rule": "self['a.b'] < 5", "fieldPath": "['a.b']", "reason": "FieldValueForbidden",
        "message": "too many", "messageExpression": "'%d is over %d'.format([self['a.b'], self.max])"});
    let schema = ruled(limits, rule);
    assert_eq!(
        write(&schema, json!({"a.b": 7, "max": 4}), None),
        Err("spec.a.b: forbidden: 7 is over 4".into())
    );
    assert_eq!(
        write(&schema, json!({"a.b": 7}), None),
        Err("spec.a.b: forbidden: too many".into())
    );
    assert_refused(write(&schema, json!({}), None), "no such key: a.b");
}

#[test]
fn rules_at_the_root_see_the_name_and_the_status() {
    let status = json!({"type": "object", "properties": {"locked": {"type": "boolean"}}});
    let root = json!({"type": "object", "properties": {"status": status}});
    let schema = ruled(
        root.clone(),
        json!("self.metadata.name == 'cluster' && !self.?status.locked.orValue(false)"),
    );
    let schema = Schema::compile(&schema).unwrap();
    let admit = |mut object| {
        schema
            .admit(&mut object, None, UnknownFields::Refuse)
            .is_ok()
    };
    assert!(admit(json!({"metadata": {"name": "cluster"}})));
    assert!(!admit(json!({"metadata": {"name": "other"}})));
    assert!(!admit(
        json!({"metadata": {"name": "cluster"}, "status": {"locked": true}})
    ));
    assert_refused(
        Schema::compile(&ruled(root, json!("has(self.metadata.labels)"))).map_err(lines),
        "undefined field",
    );
}

#[test]
fn a_list_without_keys_is_excused_only_if_all_of_it_is_unchanged() {
    let schema =
        json!({"type": "array", "items": ruled(json!({"type": "integer"}), json!("self > 0"))});
    assert!(write(&schema, json!([0]), Some(json!([0]))).is_ok());
    assert_refused(
        write(&schema, json!([0, 1]), Some(json!([0]))),
        "spec[0]: failed rule",
    );
}
