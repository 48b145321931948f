//! A driver that puts the last line of the pod `spec.pod` in its status.

use setpoint_sdk::kubernetes;
use setpoint_sdk::prelude::*;

#[derive(Deserialize)]
struct Spec {
    cluster: String,
    namespace: String,
    pod: String,
}

struct Logs;

#[driver]
impl Driver for Logs {
    type Seen = ();

    fn observe(request: &Drive) -> Result<Observation<()>, Failure> {
        let spec: Spec = request.object.spec_as()?;
        let log = kubernetes::logs(&spec.cluster, &spec.namespace, &spec.pod, None, 1)?;
        Ok(Observation {
            status: json!({"log": log}),
            poll_after_ms: Some(200),
            ..Observation::new(Identity::Local, true, ())
        })
    }

    fn plan(_: &Drive, _: &Observation<()>) -> Result<Proposal, Failure> {
        Ok(Action::None.into())
    }

    fn apply(_: &Drive, _: &Observation<()>) -> Result<Option<String>, Failure> {
        Ok(None)
    }

    fn delete(_: &Drive) -> Result<(), Failure> {
        Ok(())
    }
}
