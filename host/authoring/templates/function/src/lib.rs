//! A function that gives a Storage one Bucket in each of its regions.

use setpoint_sdk::prelude::*;

/// The step's `input` in the Composition. The server checks it against a schema derived from this type.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Input {
    /// Whether the buckets keep old versions of their files.
    versioning: bool,
}

#[derive(Deserialize)]
struct StorageSpec {
    regions: Vec<String>,
}

#[function]
fn compose(request: Compose<Input>) -> Result<Composed, Failure> {
    let spec: StorageSpec = request.composite.spec_as()?;
    let name = &request.composite.metadata.name;
    // What earlier steps want. A stored child that the last step leaves out is deleted.
    let mut answer = request.pass_on();
    for region in &spec.regions {
        let bucket = json!({
            "apiVersion": "example.com/v1",
            "kind": "Bucket",
            "metadata": {"name": format!("{name}-{region}")},
            "spec": {"region": region, "versioning": request.input.versioning},
        });
        answer.desired.children.push(Child::new(region, bucket));
    }
    let status = &mut answer.desired.status;
    status.insert("buckets".into(), spec.regions.len().into());
    Ok(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn composed(spec: Value) -> Result<Composed, Failure> {
        let storage = json!({"metadata": {"name": "photos"}, "spec": spec});
        compose(Compose::new(storage, Input { versioning: true })?)
    }

    #[test]
    fn each_region_gets_a_bucket() {
        let desired = composed(json!({"regions": ["eu", "us"]})).unwrap().desired;
        assert_eq!(desired.status["buckets"], 2);
        let bucket = &desired.children[1].object;
        assert_eq!(bucket["metadata"]["name"], "photos-us");
        assert_eq!(bucket["spec"], json!({"region": "us", "versioning": true}));
    }

    #[test]
    fn a_spec_that_does_not_fit_fails_at_its_field() {
        let failure = composed(json!({"regions": ["eu", 7]})).unwrap_err();
        assert!(failure.message.contains("spec.regions[1]"), "{failure:?}");
    }
}
