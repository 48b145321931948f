//! The Service planner: from a Service, its Deploys and what was observed, the children it should have.

mod children;
mod follow;
mod history;
mod intake;
mod pass;
mod report;
mod retention;
mod rollout;
mod secrets;
mod world;

use setpoint_sdk::prelude::*;

use crate::pass::Pass;

#[function]
fn compose(request: Compose) -> Result<Composed, Failure> {
    let mut pass = Pass::read(&request)?;
    let mut answer = request.pass_on();
    pass.take_in_requests();
    // Asked before anything depends on the answer, so that the host's second call asks the same.
    answer.requirements.extend(pass.required_secrets());
    pass.roll_out();
    if pass.follow_branch() {
        pass.roll_out();
    }
    answer
        .desired
        .discard
        .extend(pass.history.collect_garbage());
    pass.report(&mut answer)?;
    Ok(answer)
}

#[cfg(test)]
mod tests;
