//! Removes the repositories whose Service is gone, so that no later one of that name finds them.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use setpoint_engine::{Caller, Filter, WatchEvent};
use setpoint_model::ObjectKey;

use super::Repositories;
use crate::objects::SERVICES;

/// How often every repository is looked at, whatever the watch has said.
const PERIOD: Duration = Duration::from_secs(300);
const PAUSE: Duration = Duration::from_millis(100);

pub fn sweep(repositories: &Repositories) {
    for namespace in names(&repositories.root) {
        for folder in names(&repositories.root.join(&namespace)) {
            if let Some(name) = folder.strip_suffix(".git") {
                check(repositories, &ObjectKey::new(SERVICES, &namespace, name));
            }
        }
    }
}

pub async fn keep_swept(repositories: Arc<Repositories>) {
    let engine = &repositories.engine;
    let sweeping = async {
        loop {
            let watch = engine.watch(&Caller::system(), SERVICES, "", Filter::default(), None);
            sweep(&repositories);
            let Ok(mut watch) = watch else {
                tokio::time::sleep(PERIOD).await;
                continue;
            };
            let following = async {
                while let Some(Ok(events)) = watch.next().await {
                    for event in events {
                        match event {
                            WatchEvent::Deleted(entry) => check(&repositories, &entry.key),
                            WatchEvent::Modified(entry) if entry.flags.deleting => {
                                check(&repositories, &entry.key)
                            }
                            _ => {}
                        }
                    }
                }
                tokio::time::sleep(PAUSE).await;
            };
            _ = tokio::time::timeout(PERIOD, following).await;
        }
    };
    tokio::select! {
        () = sweeping => {}
        () = engine.stopped() => {}
    }
}

pub fn check(repositories: &Repositories, service: &ObjectKey) {
    if let Err(error) = repositories.remove_if_orphaned(service) {
        tracing::warn!("cannot remove the repository of {service}: {error}");
    }
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    entries
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .collect()
}
