use super::*;

/// Calls twice, as the host does, over three stored configs. An earlier step left `{"earlier": 1}`.
fn environment(spec: Value) -> Result<Value, String> {
    let stored = [
        ("c", "prod", json!({"rank": 2, "net": {"zone": "c"}})),
        (
            "a",
            "prod",
            json!({"rank": 10, "net": {"zone": "a", "vpc": "v"}}),
        ),
        ("b", "test", json!({"earlier": 2})),
    ];
    let request = || {
        let input = Input::deserialize(json!({"spec": spec})).unwrap();
        let mut request = Compose::new(json!({"spec": {"stage": "test"}}), input).unwrap();
        request
            .context
            .insert(ENVIRONMENT.into(), json!({"earlier": 1}));
        request
    };
    let asked = compose(request())
        .map_err(|failure| failure.message)?
        .requirements;
    let mut second = request();
    for requirement in &asked {
        let found = stored
            .iter()
            .filter(|(name, stage, _)| match &requirement.matcher {
                Matcher::Name(wanted) => wanted == name,
                Matcher::Fields(_) => false,
                Matcher::Labels(labels) => labels.iter().all(|(_, value)| value == stage),
            });
        let found = found.map(|(name, _, data)| {
            Object::deserialize(json!({"metadata": {"name": name}, "data": data})).unwrap()
        });
        second
            .required
            .insert(requirement.key.clone(), found.collect());
    }
    let mut composed = compose(second).map_err(|failure| failure.message)?;
    assert_eq!(composed.requirements, asked);
    Ok(composed.context[ENVIRONMENT].take())
}

fn select(mut selector: Value) -> Result<Value, String> {
    if selector["matchLabels"].is_null() {
        selector["matchLabels"] = json!([{"type": "Value", "key": "stage", "value": "prod"}]);
    }
    environment(json!({"environmentConfigs": [{"type": "Selector", "selector": selector}]}))
}

#[test]
fn later_configs_win_over_earlier_ones_then_the_context_then_the_defaults() {
    let merged = environment(json!({
        "defaultData": {"earlier": 0, "rank": 0, "net": {"mtu": 1500}},
        "environmentConfigs": [
            {"ref": {"name": "a"}},
            {"ref": {"name": "c"}},
            {"ref": {"name": "b"}, "toFieldPath": "under.b"},
        ],
    }));
    let net = json!({"mtu": 1500, "vpc": "v", "zone": "c"});
    let under = json!({"b": {"earlier": 2}});
    assert_eq!(
        merged,
        Ok(json!({"earlier": 1, "rank": 2, "net": net, "under": under}))
    );
}

#[test]
fn a_missing_config_is_named_unless_it_is_optional() {
    let mut spec = json!({"environmentConfigs": [{"ref": {"name": "z"}}]});
    let message = r#"environmentConfigs[0]: there is no EnvironmentConfig named "z""#;
    assert_eq!(environment(spec.clone()), Err(message.into()));
    spec["policy"] = json!({"resolution": "Optional"});
    assert_eq!(environment(spec), Ok(json!({"earlier": 1})));
}

#[test]
fn labels_come_from_the_composite_and_an_optional_one_may_be_absent() {
    let label = |path, policy| {
        let label =
            json!({"key": "stage", "valueFromFieldPath": path, "fromFieldPathPolicy": policy});
        select(json!({"matchLabels": [label]}))
    };
    assert_eq!(label("spec.stage", "Required"), Ok(json!({"earlier": 2})));
    assert_eq!(label("spec.other", "Optional"), Ok(json!({"earlier": 1})));
    assert!(
        label("spec.other", "Required")
            .unwrap_err()
            .contains("spec.other")
    );
}

#[test]
fn several_matches_need_the_multiple_mode_and_are_sorted_and_counted() {
    assert!(select(json!({})).unwrap_err().contains("stage=prod (c, a)"));
    let zone = |selector| select(selector).unwrap()["net"]["zone"].take();
    assert_eq!(zone(json!({"mode": "Multiple"})), "c");
    assert_eq!(zone(json!({"mode": "Multiple", "maxMatch": 1})), "a");
    assert_eq!(
        zone(json!({"mode": "Multiple", "sortByFieldPath": "data.rank"})),
        "a"
    );
    for (field, value) in [
        ("minMatch", json!(3)),
        ("sortByFieldPath", json!("data.net")),
    ] {
        assert!(select(json!({"mode": "Multiple", field: value})).is_err());
    }
}
