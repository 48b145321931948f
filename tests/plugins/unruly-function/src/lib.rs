//! A function that misbehaves as `input.mode` says. What it has to tell goes to `status.said`.
//! Its children are those in `spec.children`.

use setpoint_sdk::prelude::*;
use unruly::{Mode, Settings, act};

#[function]
fn compose(request: Compose<Settings>) -> Result<Composed, Failure> {
    let mut answer = request.pass_on();
    if let Some(text) = act(request.input.mode)? {
        answer.desired.status.insert("said".into(), text.into());
    }
    let children = request.composite.spec["children"].as_array();
    for (index, child) in children.into_iter().flatten().enumerate() {
        let child = Child::new(index.to_string(), child.clone());
        answer.desired.children.push(child);
    }
    if request.input.mode == Mode::Garbage {
        answer
            .desired
            .children
            .push(Child::new("garbage", json!("not an object")));
    }
    Ok(answer)
}
