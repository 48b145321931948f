//! A driver of Leases. A Lease starts when it is created, and is ready until its time is up.
//!
//! All that there is of one is its external id, `UID@START`, which the server keeps.

use setpoint_sdk::prelude::*;

#[derive(Deserialize)]
struct LeaseSpec {
    seconds: u64,
}

struct Leases;

#[driver]
impl Driver for Leases {
    /// What `observe` tells `plan` and `apply`, beyond whether the resource exists.
    type Seen = ();

    fn observe(request: &Drive) -> Result<Observation<()>, Failure> {
        let is_released = request.object.metadata.deletion_timestamp.is_some();
        let Some(id) = request.external_id.as_ref().filter(|_| !is_released) else {
            return Ok(Observation::new(Identity::Assigned, false, ()));
        };
        let spec: LeaseSpec = request.object.spec_as()?;
        let end = start_of(id)?.saturating_add(spec.seconds.saturating_mul(1000));
        let left = end.saturating_sub(request.now);
        let conditions = if left > 0 {
            vec![Condition::ready(true, "Held", "")]
        } else {
            let message = "its time is up: raise spec.seconds to extend it";
            vec![
                Condition::ready(false, "Expired", message),
                Condition::stalled("Expired", message),
            ]
        };
        Ok(Observation {
            external_id: Some(id.clone()),
            status: json!({"endsAt": end}),
            conditions,
            poll_after_ms: (left > 0).then_some(left),
            ..Observation::new(Identity::Assigned, true, ())
        })
    }

    fn plan(_: &Drive, observation: &Observation<()>) -> Result<Proposal, Failure> {
        Ok(match observation.exists {
            true => Action::None.into(),
            false => Action::Create.into(),
        })
    }

    fn apply(request: &Drive, _: &Observation<()>) -> Result<Option<String>, Failure> {
        let uid = &request.object.metadata.uid;
        Ok(Some(format!("{uid}@{}", request.now)))
    }

    /// Nothing outside is left to remove.
    fn delete(_: &Drive) -> Result<(), Failure> {
        Ok(())
    }
}

fn start_of(id: &str) -> Result<Instant, Failure> {
    let start = id.split_once('@').and_then(|(_, start)| start.parse().ok());
    start.ok_or_else(|| Failure::new("InvalidId", format!("{id:?} is not UID@START")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn started_at(now: Instant) -> Drive {
        let mut request = Drive::new(json!({"spec": {"seconds": 60}})).unwrap();
        request.now = now;
        let absent = Leases::observe(&request).unwrap();
        let proposal = Leases::plan(&request, &absent).unwrap();
        assert_eq!(proposal.action, Action::Create);
        request.external_id = Leases::apply(&request, &absent).unwrap();
        request
    }

    #[test]
    fn a_lease_is_started_once_and_looked_at_when_it_ends() {
        let request = started_at(5_000);
        let held = Leases::observe(&request).unwrap();
        assert_eq!(held.status["endsAt"], 65_000);
        assert_eq!(held.poll_after_ms, Some(60_000));
        assert_eq!(Leases::plan(&request, &held).unwrap().action, Action::None);
    }

    #[test]
    fn a_lease_is_ready_until_its_time_is_up() {
        let mut request = started_at(5_000);
        for (now, ready) in [(64_999, Truth::True), (65_000, Truth::False)] {
            request.now = now;
            let observation = Leases::observe(&request).unwrap();
            assert_eq!(observation.conditions[0].status, ready);
        }
    }
}
