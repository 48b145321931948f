//! Makes three children of an App, as `bench/peers/function.py` does.

use setpoint_sdk::prelude::*;

#[function]
fn compose(request: Compose) -> Result<Composed, Failure> {
    let (mut answer, app) = (request.pass_on(), &request.composite);
    for role in ["web", "worker", "cache"] {
        let part = json!({
            "apiVersion": "example.com/v1",
            "kind": "Part",
            "metadata": {"labels": {"app": app.metadata.name}},
            "spec": {"role": role, "image": app.spec["image"], "replicas": app.spec["replicas"]},
        });
        answer.desired.children.push(Child::new(role, part));
    }
    Ok(answer)
}
