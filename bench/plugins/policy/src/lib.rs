//! The four rules of `bench/peers/policy.rego` and `bench/files/rules.yaml`.

use setpoint_sdk::prelude::*;

#[policy]
fn review(request: Review) -> Verdict {
    let (metadata, spec) = (&request.object.metadata, &request.object.spec);
    let image = spec["image"].as_str().unwrap_or_default();
    let rules = [
        (
            metadata.labels.contains_key("team"),
            "metadata.labels",
            "needs a team",
        ),
        (
            spec["replicas"].as_u64().is_some_and(|n| n <= 10),
            "spec.replicas",
            "too many replicas",
        ),
        (
            image.starts_with("registry.example.com/"),
            "spec.image",
            "unknown registry",
        ),
        (!image.ends_with(":latest"), "spec.image", "unpinned image"),
    ];
    let broken = rules.into_iter().filter(|(holds, ..)| !holds);
    broken
        .map(|(_, path, message)| Violation::new(path, message))
        .collect()
}
