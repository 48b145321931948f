//! Compaction takes away only what it announces.

use setpoint_model::{ObjectKey, Revision};
use setpoint_store::{Error, EventFilter, Range};

use crate::databases::Databases;
use crate::model::Edit::{Content, Delete, Labels};
use crate::model::{Model, changes, open, pages};

#[tokio::test]
async fn for_every_compaction_point_and_start_a_watch_gets_every_change_or_a_compacted_error() {
    for databases in Databases::both() {
        compact_everywhere(&databases).await;
    }
}

async fn compact_everywhere(databases: &Databases) {
    let script = [
        ("a", Content),
        ("b", Content),
        ("a", Labels),
        ("a", Delete),
        ("b", Labels),
        ("a", Content),
        ("b", Content),
        ("b", Delete),
        ("a", Labels),
        ("a", Delete),
        ("c", Content),
    ];
    let range = Range {
        resource: "things",
        namespace: None,
    };
    // From the disk alone, partly from memory, and wholly from memory; each also after a reopening.
    for (recent_bytes, reopens) in [(0, false), (1500, false), (1 << 20, false), (1 << 20, true)] {
        let (location, model) = (databases.empty(), Model::default());
        let mut store = open(&location, recent_bytes).await;
        for (name, edit) in script {
            let key = ObjectKey::new(range.resource, "one", name);
            model.write(&store, &[(key, edit)]).await.unwrap();
        }
        let head = model.head();
        for point in (0..=head.0).map(Revision) {
            store.compact(point).await.unwrap();
            if reopens {
                store.close().await.unwrap();
                store = open(&location, recent_bytes).await;
            }
            for start in (0..=head.0).map(Revision) {
                let case = format!("compacted at {point}, from {start}, {recent_bytes} bytes");
                assert_eq!(
                    store.check_resumable(start).is_ok(),
                    start >= point,
                    "{case}"
                );
                match changes(&store, range, start).await {
                    Err(Error::Compacted { .. }) if start < point => {}
                    read => assert_eq!(
                        read.unwrap(),
                        (model.steps(range, start, head), head),
                        "{case}"
                    ),
                }
                match pages(&store, range, start, 1).await {
                    Err(Error::Compacted { .. }) if start < point => {}
                    read => assert_eq!(read.unwrap(), model.state(range, start), "{case}"),
                }
            }
            let (events, _) = store
                .events(&EventFilter::default(), None, 100)
                .await
                .unwrap();
            assert!(events.iter().map(|event| event.revision.0).eq(1..=head.0));
        }
        store.close().await.unwrap();
    }
}
