//! Deletes the Previews that have ended. Their function decides that, but cannot delete its own composite.

use std::sync::Arc;
use std::time::Duration;

use setpoint_engine::{Caller, Delete, Engine, Error, Filter, WatchEvent};

use super::{PREVIEWS, Preview};

const PAUSE: Duration = Duration::from_secs(1);

pub async fn reap(engine: Arc<Engine>) {
    let reaping = async {
        loop {
            if let Err(error) = follow(&engine).await {
                tracing::debug!("the watch of Previews starts again: {error}");
            }
            tokio::time::sleep(PAUSE).await;
        }
    };
    tokio::select! {
        () = reaping => {}
        () = engine.stopped() => {}
    }
}

async fn follow(engine: &Arc<Engine>) -> Result<(), Error> {
    let system = Caller::system();
    let mut watch = engine.watch(&system, PREVIEWS, "", Filter::default(), None)?;
    while let Some(events) = watch.next().await {
        for event in events? {
            let (WatchEvent::Added(entry) | WatchEvent::Modified(entry)) = event else {
                continue;
            };
            let Preview { entry, status, .. } = Preview::parse(entry)?;
            let is_current = status.generation == entry.metadata().generation.0;
            if status.ended && is_current && !entry.flags.deleting {
                let unless_renewed = Delete {
                    resource_version: Some(entry.revision),
                    ..Delete::default()
                };
                if let Err(error) = engine.delete(&system, &entry.key, &unless_renewed).await {
                    tracing::debug!("{} stays: {error}", entry.key);
                }
            }
        }
    }
    Ok(())
}
