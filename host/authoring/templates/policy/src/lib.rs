//! A policy that limits how many replicas an object may ask for.

use setpoint_sdk::prelude::*;

/// A Policy's `settings`. The server checks them against a schema derived from this type.
#[derive(Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    /// The most replicas that one object may have.
    max_replicas: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_replicas: 10 }
    }
}

#[policy]
fn review(request: Review<Settings>) -> Verdict {
    let limit = request.settings.max_replicas;
    match request.object.spec["replicas"].as_u64() {
        Some(n) if n > limit => {
            Verdict::deny("spec.replicas", format!("{n} is over the limit of {limit}"))
        }
        _ => Verdict::allow(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(spec: Value) -> Verdict {
        let settings = Settings { max_replicas: 3 };
        review(Review::create(json!({"spec": spec}), settings).unwrap())
    }

    #[test]
    fn the_limit_itself_is_allowed_and_so_is_no_count() {
        assert_eq!(verdict(json!({"replicas": 3})), Verdict::allow());
        assert_eq!(verdict(json!({})), Verdict::allow());
    }

    #[test]
    fn one_more_is_denied_at_its_field() {
        let denial = Verdict::deny("spec.replicas", "4 is over the limit of 3");
        assert_eq!(verdict(json!({"replicas": 4})), denial);
    }
}
