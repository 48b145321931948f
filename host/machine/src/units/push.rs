//! Pushes a built checkout to a registry, as an image.

use std::sync::Arc;
use std::time::Duration;

use crate::git::printable;
use crate::image;
use crate::machine::Unit;
use crate::protocol::{Phase, PushSpec};
use crate::tree::Tree;

const PUSH_TIME: Duration = Duration::from_secs(30 * 60);

pub async fn run(unit: Unit, spec: PushSpec, tree: Arc<Tree>) {
    let machine = &unit.machine;
    let pushing = async {
        let _turn = machine.push_slots.take(&unit.key.ns).await;
        let space = machine.launcher.space.watch(&unit.key.ns, Vec::new(), None);
        let push = tokio::time::timeout(PUSH_TIME, image::push(machine, &tree, &spec, &space));
        tokio::select! {
            pushed = push => match pushed {
                Ok(pushed) => pushed.map_err(|cause| cause.to_string()),
                Err(_) => Err("it takes more than 30 minutes".to_owned()),
            },
            () = space.exceeded() => Err("there is no room to pack the image".to_owned()),
        }
    };
    match unit.unless_stopped(pushing).await {
        Some(Ok(pushed)) => unit.update(|state| {
            (state.phase, state.message) = (Phase::Ready, "pushed".into());
            state.pushed = Some(pushed);
        }),
        Some(Err(cause)) => {
            let message = format!("cannot push to {}: {cause}", spec.repository);
            let message = printable(&spec.credentials.redact(&message), 800);
            unit.set(Phase::Failed, message);
        }
        None => {}
    }
    unit.stopped().await;
}
