//! Gives memory back once a burst of work is over.

use std::sync::Arc;
use std::time::Duration;

use setpoint_engine::Engine;

const QUIET: Duration = Duration::from_millis(500);

/// The allocator returns freed pages only while it is being used, so an idle server would keep
/// all that its last compile or its last large list took.
pub async fn run(engine: Arc<Engine>) {
    let mut head = engine.store().subscribe_to_head();
    loop {
        tokio::time::sleep(QUIET).await;
        if head.has_changed().unwrap_or_default() {
            head.mark_unchanged();
            continue;
        }
        engine.unload_unused_plugins();
        mimalloc::collect(true);
        _ = tokio::time::timeout(20 * QUIET, head.changed()).await;
    }
}
