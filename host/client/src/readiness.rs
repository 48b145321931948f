use std::time::{Duration, Instant};

use serde_json::Value;

use crate::Error;
use crate::api::{Client, back_off};
use crate::render::{items, text};
use crate::selection::Target;

/// One request waits this long at most, which is within what proxies allow an idle connection.
const LONGEST_REQUEST: Duration = Duration::from_secs(30);

pub fn condition<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    items(&object["status"]["conditions"])
        .iter()
        .find(|condition| text(&condition["type"]).eq_ignore_ascii_case(name))
}

/// `Reason: message`, or whichever of the two a condition has.
pub fn why(condition: &Value) -> String {
    let parts = ["reason", "message"].map(|field| text(&condition[field]));
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(": ")
}

/// Whether the condition is true of the object's present generation.
pub fn holds(object: &Value, name: &str) -> bool {
    let generation = object["metadata"]["generation"].as_u64();
    let is_current = |part: &Value| {
        part["observedGeneration"]
            .as_u64()
            .is_none_or(|seen| Some(seen) >= generation)
    };
    condition(object, name).is_some_and(|found| {
        found["status"] == "True" && is_current(found) && is_current(&object["status"])
    })
}

/// What keeps the condition from being true, the earliest cause first.
pub fn obstacle(object: &Value, name: &str) -> String {
    let stalled = condition(object, "Stalled").filter(|_| holds(object, "Stalled"));
    let unmet = ["Admitted", "Synced", name]
        .into_iter()
        .filter_map(|name| condition(object, name))
        .filter(|found| found["status"] != "True");
    let cause = stalled
        .into_iter()
        .chain(unmet)
        .map(why)
        .find(|why| !why.is_empty());
    cause.unwrap_or_else(|| format!("{name} has not been reported for this generation"))
}

/// Waits until the condition is true, cannot become true, or the time is up.
pub async fn wait_for(
    client: &Client,
    target: &Target,
    name: &str,
    deadline: Instant,
) -> Result<(), Error> {
    let met = |object: &Value| holds(object, name);
    let plain = |object: &Value| !target.kind.reconciled && condition(object, name).is_none();
    let over = |object: &Value| met(object) || plain(object) || holds(object, "Stalled");
    let object = poll(client, target, name, deadline, over).await?;
    if met(&object) || plain(&object) && name == "Ready" {
        return Ok(());
    }
    Err(Error::Failed(if plain(&object) {
        format!(
            "a {} is plain data, and has no conditions",
            target.kind.kind
        )
    } else if over(&object) {
        format!("will not become {name}: {}", obstacle(&object, name))
    } else {
        format!(
            "timed out before it was {name}: {}",
            obstacle(&object, name)
        )
    }))
}

/// Waits until the object is gone. One that has taken its name since is another, if `uid` tells.
pub async fn wait_until_gone(
    client: &Client,
    target: &Target,
    uid: Option<&str>,
    deadline: Instant,
) -> Result<(), Error> {
    let replaced = |object: &Value| uid.is_some_and(|uid| object["metadata"]["uid"] != uid);
    let object = match poll(client, target, "Deleted", deadline, replaced).await {
        Err(error) if error.is_not_found() => return Ok(()),
        answer => answer?,
    };
    if replaced(&object) {
        return Ok(());
    }
    let finalizers: Vec<_> = items(&object["metadata"]["finalizers"])
        .iter()
        .map(text)
        .collect();
    Err(Error::Failed(if finalizers.is_empty() {
        "timed out before it was gone; `setpoint describe` shows what is left".into()
    } else {
        format!(
            "timed out before it was gone: these finalizers hold it: {}",
            finalizers.join(", ")
        )
    }))
}

/// Returns the object once `over` says so, or as it is at the deadline.
async fn poll(
    client: &Client,
    target: &Target,
    wait: &str,
    deadline: Instant,
    over: impl Fn(&Value) -> bool,
) -> Result<Value, Error> {
    let mut attempt = 0;
    loop {
        let left = deadline
            .saturating_duration_since(Instant::now())
            .min(LONGEST_REQUEST);
        let mut path = target.path();
        if !left.is_zero() {
            path = path
                .query("wait", wait)
                .query("timeout", format!("{}s", left.as_millis().div_ceil(1000)));
        }
        let answer = client.get(&path).await;
        let again = match &answer {
            Ok(object) => !over(object),
            Err(error) => error.is_transient(),
        };
        if !again || Instant::now() >= deadline {
            return answer;
        }
        // A server that is stopping answers early.
        back_off(attempt.min(3)).await;
        attempt += 1;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(seen: u64, conditions: Value) -> Value {
        json!({"metadata": {"generation": 2}, "status": {"observedGeneration": seen, "conditions": conditions}})
    }

    #[test]
    fn an_older_generations_condition_does_not_count() {
        let ready = json!([{"type": "Ready", "status": "True"}]);
        assert!(holds(&object(2, ready.clone()), "Ready"));
        assert!(!holds(&object(1, ready), "Ready"));
        assert!(!holds(
            &object(
                2,
                json!([{"type": "Ready", "status": "True", "observedGeneration": 1}])
            ),
            "Ready"
        ));
    }

    #[test]
    fn the_earliest_cause_is_the_one_given() {
        let conditions = json!([
            {"type": "Ready", "status": "False", "reason": "Waiting"},
            {"type": "Synced", "status": "False", "reason": "Missing", "message": "no Secret db"},
        ]);
        assert_eq!(
            obstacle(&object(2, conditions), "Ready"),
            "Missing: no Secret db"
        );
    }
}
