//! Random writers, watchers, pagers, compactions and reopenings, all at once.
//!
//! A seed fixes what each of them tries. How they interleave is up to the machine.

use std::sync::Arc;

use fastrand::Rng;
use setpoint_model::{ObjectKey, Revision};
use setpoint_store::{Error, Range, Store};
use tokio::task::JoinSet;

use crate::databases::Databases;
use crate::model::{Edit, Model, Step, Version, changes, open, pages};

/// Each is a prefix of the other, which a careless comparison of keys would confuse.
const RESOURCES: [&str; 2] = ["thing", "things"];
const NAMESPACES: [&str; 2] = ["a", "a-b"];
const TURNS: usize = 30;

/// What a reader saw. It is judged once every write has been acknowledged.
enum Seen {
    State(Range<'static>, Revision, Vec<Version>),
    Changes(Range<'static>, Revision, Revision, Vec<Step>),
}

struct Actor {
    store: Store,
    model: Arc<Model>,
    random: Rng,
}

impl Actor {
    fn range(&mut self) -> Range<'static> {
        Range {
            resource: RESOURCES[self.random.usize(..2)],
            namespace: NAMESPACES.get(self.random.usize(..3)).copied(),
        }
    }

    fn lately(&mut self, at_most: i64) -> Revision {
        Revision((self.model.head().0 - self.random.i64(0..=at_most)).max(0))
    }

    /// Lets the writers get ahead, by waiting behind them for the committer.
    async fn dawdle(&mut self) {
        for _ in 0..self.random.usize(1..3) {
            self.store.commit(Default::default()).await.unwrap();
        }
    }

    async fn write(mut self) -> Vec<Seen> {
        for _ in 0..TURNS {
            let random = &mut self.random;
            let mut edits = Vec::new();
            for name in random
                .choose_multiple(0..8, 3)
                .into_iter()
                .take(random.usize(1..=3))
            {
                let [resource, namespace] = [RESOURCES, NAMESPACES].map(|of| of[random.usize(..2)]);
                let edit = [Edit::Content, Edit::Labels, Edit::Delete][random.usize(..3)];
                edits.push((ObjectKey::new(resource, namespace, &name.to_string()), edit));
            }
            match self.model.write(&self.store, &edits).await {
                Ok(()) | Err(Error::Conflict) => {}
                Err(error) => panic!("{error}"),
            }
        }
        Vec::new()
    }

    async fn compact(mut self) -> Vec<Seen> {
        for _ in 0..TURNS / 5 {
            self.dawdle().await;
            let point = self.lately(300);
            self.store.compact(point).await.unwrap();
        }
        Vec::new()
    }

    async fn read(mut self) -> Vec<Seen> {
        let mut seen = Vec::new();
        for _ in 0..TURNS / 2 {
            let (range, acknowledged) = (self.range(), self.model.head());
            let (revision, entries) = self.store.list(range);
            assert!(revision >= acknowledged, "a stale list");
            seen.push(Seen::State(
                range,
                revision,
                entries.iter().map(Into::into).collect(),
            ));
            self.dawdle().await;
            let at = self.lately(40);
            match pages(&self.store, range, at, self.random.usize(1..6)).await {
                Ok(state) => seen.push(Seen::State(range, at, state)),
                Err(error) => assert_compacted(error, at),
            }
        }
        seen
    }

    /// Starts in the past, which after a reopening is before it.
    async fn watch(mut self) -> Vec<Seen> {
        let (range, mut position) = (self.range(), self.lately(250));
        let mut seen = Vec::new();
        for _ in 0..TURNS / 2 {
            let acknowledged = self.model.head();
            match changes(&self.store, range, position).await {
                Ok((steps, upto)) => {
                    assert!(upto >= acknowledged, "a stale watch");
                    seen.push(Seen::Changes(range, position, upto, steps));
                    position = upto;
                }
                Err(error) => {
                    assert_compacted(error, position);
                    position = self.store.head();
                }
            }
            self.dawdle().await;
        }
        seen
    }
}

#[track_caller]
fn assert_compacted(error: Error, wanted: Revision) {
    assert!(
        matches!(error, Error::Compacted { oldest, .. } if wanted < oldest),
        "{error}"
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn readers_see_every_acknowledged_write_once_in_order_through_compactions_and_reopenings() {
    for databases in Databases::both() {
        all_at_once(&databases).await;
    }
}

async fn all_at_once(databases: &Databases) {
    let mut judged = 0;
    for seed in 0..6 {
        eprintln!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let (location, model) = (databases.empty(), Arc::<Model>::default());
        for _ in 0..4 {
            let store = open(&location, [0, 2_000, 20_000, 1 << 20][random.usize(..4)]).await;
            assert_eq!(store.head(), model.head());
            let mut actor = || Actor {
                store: store.clone(),
                model: model.clone(),
                random: random.fork(),
            };
            let mut actors = JoinSet::new();
            actors.spawn(actor().compact());
            for _ in 0..4 {
                actors.spawn(actor().write());
                actors.spawn(actor().read());
                actors.spawn(actor().watch());
            }
            let seen = actors.join_all().await;
            model.check_serial();
            for seen in seen.into_iter().flatten() {
                judged += 1;
                match seen {
                    Seen::State(range, at, state) => assert_eq!(state, model.state(range, at)),
                    Seen::Changes(range, after, upto, steps) => {
                        assert_eq!(steps, model.steps(range, after, upto));
                    }
                }
            }
            store.close().await.unwrap();
        }
    }
    assert!(judged > 3000, "only {judged} reads were not compacted away");
}
