//! A policy that refuses objects which lack some labels.

use setpoint_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// The names of the labels that every matched object must have.
    labels: Vec<String>,
}

#[policy]
fn review(request: Review<Settings>) -> Verdict {
    let present = &request.object.metadata.labels;
    let missing = request
        .settings
        .labels
        .iter()
        .filter(|name| !present.contains_key(*name));
    missing
        .map(|name| {
            Violation::new(
                format!("metadata.labels.{name}"),
                format!("the label \"{name}\" is required; add it"),
            )
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(labels: Value) -> Verdict {
        let settings = Settings {
            labels: vec!["team".into(), "tier".into()],
        };
        review(Review::create(json!({"metadata": {"labels": labels}}), settings).unwrap())
    }

    #[test]
    fn an_object_with_every_label_is_allowed() {
        assert_eq!(verdict(json!({"team": "a", "tier": "b"})), Verdict::allow());
    }

    #[test]
    fn each_missing_label_is_named() {
        let verdict = verdict(json!({"other": "a"}));
        let paths: Vec<_> = verdict
            .violations()
            .iter()
            .map(|violation| &violation.path)
            .collect();
        assert_eq!(paths, ["metadata.labels.team", "metadata.labels.tier"]);
    }
}
