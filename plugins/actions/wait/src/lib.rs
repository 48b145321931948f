//! A step that waits until a condition of an object is true.

use setpoint_sdk::prelude::*;
use setpoint_sdk::resources::Address;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Input {
    /// `setpoint/v1` unless given.
    api_version: Option<String>,
    kind: String,
    name: String,
    /// The Run's own unless given.
    namespace: Option<String>,
    /// `Ready` unless given.
    condition: Option<String>,
    /// 600 unless given.
    #[schemars(range(min = 1))]
    timeout_seconds: Option<u32>,
    /// Waits for the object too, when neither it nor a step that applies it is there as the Run starts.
    #[serde(default)]
    may_appear: bool,
}

impl Input {
    fn condition(&self) -> &str {
        self.condition.as_deref().unwrap_or("Ready")
    }

    fn goal(&self) -> String {
        format!("{} {} to be {}", self.kind, self.name, self.condition())
    }

    fn object(&self) -> Result<Option<Value>, Failure> {
        let api_version = self.api_version.as_deref().unwrap_or("setpoint/v1");
        let object = resources::get(&Address {
            namespace: self.namespace.clone(),
            ..Address::new(api_version, &self.kind, &self.name)
        })?;
        if object.is_none() && !self.may_appear {
            let message = format!(
                "{} {:?} does not exist: apply it in an earlier step, or set mayAppear",
                self.kind, self.name
            );
            return Err(Failure::new("MissingReference", message));
        }
        Ok(object)
    }
}

fn check(run: Run<Input>) -> Result<Preview, Failure> {
    run.input.object()?;
    Ok(Preview::repeatable(format!(
        "wait for {}",
        run.input.goal()
    )))
}

#[action(check = check)]
fn wait(run: Run<Input>) -> Result<Progress<Value>, Failure> {
    let input = &run.input;
    let object = input.object()?.unwrap_or_default();
    let wanted = condition(&object, input.condition());
    if wanted["status"] == "True" {
        let output = json!({"name": input.name, "status": object["status"]});
        return Ok(Progress::Done(output));
    }
    let because = |condition: &Value| match condition["message"].as_str() {
        Some(message) if !message.is_empty() => format!("{}: {message}", input.goal()),
        _ => input.goal(),
    };
    let stalled = condition(&object, "Stalled");
    if stalled["status"] == "True" {
        let message = format!("there is no use in waiting for {}", because(stalled));
        return Err(Failure::new("Stalled", message));
    }
    let seconds = input.timeout_seconds.unwrap_or(600);
    let deadline = run.started_at + u64::from(seconds) * 1000;
    if run.now >= deadline {
        let message = format!("waited {seconds} s in vain for {}", because(wanted));
        return Err(Failure::new("DeadlineExceeded", message));
    }
    Ok(Progress::Waiting {
        message: format!("waiting for {}", input.goal()),
        until: Some(deadline),
    })
}

/// Null unless it was observed of the present generation.
fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    let all = object["status"]["conditions"].as_array();
    let is_it = |condition: &&Value| {
        let given = condition["type"].as_str();
        given.is_some_and(|given| given.eq_ignore_ascii_case(name))
            && condition["observedGeneration"] == object["metadata"]["generation"]
    };
    all.into_iter()
        .flatten()
        .find(is_it)
        .unwrap_or(&Value::Null)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait_with(kind: &str, observed: u32, now: Instant) -> Result<Progress<Value>, Failure> {
        let conditions = json!([{"type": kind, "status": "True", "observedGeneration": observed}]);
        let metadata = json!({"name": "a", "generation": 2});
        resources::apply(
            &json!({"kind": "Job", "metadata": metadata, "status": {"conditions": conditions}}),
        )?;
        let input = Input {
            kind: "Job".into(),
            name: "a".into(),
            ..Input::default()
        };
        wait(Run {
            now,
            ..Run::new(input)
        })
    }

    #[test]
    fn only_the_present_generation_ends_a_wait() {
        assert!(matches!(wait_with("Ready", 2, 0), Ok(Progress::Done(_))));
        let earlier = wait_with("Ready", 1, 0);
        assert!(matches!(earlier, Ok(Progress::Waiting { .. })));
        assert_eq!(wait_with("Stalled", 2, 0).unwrap_err().reason, "Stalled");
        let late = wait_with("Ready", 1, 600_000).unwrap_err();
        assert_eq!(late.reason, "DeadlineExceeded");
    }
}
