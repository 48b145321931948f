//! Several stores on one PostgreSQL, and the way there from SQLite.

use std::time::Duration;

use jiff::Timestamp;
use setpoint_model::{ObjectKey, Revision};
use setpoint_store::{
    Error, EventFilter, Member, Range, Receipt, Span, Transaction, copy_database,
};
use setpoint_test_postgres::Postgres;

use crate::databases::Databases;
use crate::model::{Edit, Model, changes, open, pages};

const THINGS: Range = Range {
    resource: "things",
    namespace: None,
};

fn thing(number: usize, edit: Edit) -> (ObjectKey, Edit) {
    (ObjectKey::new("things", "one", &number.to_string()), edit)
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_replicas_make_one_log_and_each_reads_what_any_has_acknowledged() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    let (url, model) = (postgres.database(), Model::default());
    let replicas =
        futures::future::join_all([0, 2_000, 1 << 20].map(|recent| open(&url, recent))).await;
    let write = async |seed: usize| {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        for _ in 0..40 {
            let edit = [Edit::Content, Edit::Labels, Edit::Delete][random.usize(..3)];
            match model
                .write(&replicas[seed % 3], &[thing(random.usize(..6), edit)])
                .await
            {
                Ok(()) | Err(Error::Conflict) => {}
                Err(error) => panic!("{error}"),
            }
            let (acknowledged, other) = (model.head(), &replicas[random.usize(..3)]);
            other.catch_up().await.unwrap();
            assert!(other.head() >= acknowledged);
        }
    };
    futures::future::join_all((0..9).map(write)).await;
    model.check_serial();
    let (start, head) = (Revision(0), model.head());
    assert!(head.0 > 100);
    for store in &replicas {
        store.catch_up().await.unwrap();
        assert_eq!(
            changes(store, THINGS, start).await.unwrap(),
            (model.steps(THINGS, start, head), head)
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replica_follows_through_a_restart_of_the_database_and_knows_when_it_cannot() {
    let Some(mut postgres) = Postgres::start() else {
        return;
    };
    let (url, model) = (postgres.database(), Model::default());
    let (writer, follower, sleeper) = (
        open(&url, 0).await,
        open(&url, 0).await,
        open(&url, 0).await,
    );
    follower.listen(Box::new(|_, _| {}));
    let mut heard = follower.subscribe_to_head();
    // More values than one query takes.
    let many = Vec::from_iter((0..7000).map(|number| thing(number, Edit::Labels)));
    model.write(&writer, &many).await.unwrap();
    heard.wait_for(|head| *head == model.head()).await.unwrap();

    postgres.stop();
    let lost = model.write(&writer, &[thing(0, Edit::Delete)]).await;
    assert!(matches!(lost, Err(Error::Unreachable(_))), "{lost:?}");
    assert!(follower.catch_up().await.is_err());
    postgres.resume();
    model
        .write(&writer, &[thing(0, Edit::Delete)])
        .await
        .unwrap();
    heard.wait_for(|head| *head == model.head()).await.unwrap();

    writer.compact(model.head()).await.unwrap();
    assert!(matches!(
        changes(&follower, THINGS, Revision(1)).await,
        Err(Error::Compacted { .. })
    ));
    assert!(matches!(sleeper.catch_up().await, Err(Error::Adrift)));
    sleeper.adrift().await;
}

fn with_receipt() -> Transaction {
    let (key, note) = ("key".into(), "note".into());
    Transaction {
        receipt: Some(Receipt {
            key,
            note,
            body: None,
        }),
        ..Transaction::default()
    }
}

#[tokio::test]
async fn an_idempotency_key_is_answered_by_one_replica() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    let url = postgres.database();
    let (first, second) = (open(&url, 0).await, open(&url, 0).await);
    first.commit(with_receipt()).await.unwrap();
    assert!(matches!(
        second.commit(with_receipt()).await,
        Err(Error::Answered)
    ));
}

#[tokio::test]
async fn a_copy_is_whole_and_never_overwrites_an_installation() {
    for targets in Databases::both() {
        let (sources, model) = (Databases::sqlite(), Model::default());
        let (from, to) = (sources.empty(), targets.empty());
        let source = open(&from, 0).await;
        for turn in 0..300 {
            let edit = [Edit::Content, Edit::Labels, Edit::Content, Edit::Delete][turn % 4];
            model
                .write(&source, &[thing(turn % 7, edit)])
                .await
                .unwrap();
        }
        let (start, head) = (Revision(100), model.head());
        source.compact(start).await.unwrap();
        source.commit(with_receipt()).await.unwrap();
        source
            .set_cursor("reader".into(), Some(start))
            .await
            .unwrap();
        assert_eq!(copy_database(&from, &to, []).await.unwrap(), head);
        assert!(matches!(
            copy_database(&from, &to, []).await,
            Err(Error::Occupied)
        ));

        let copy = open(&to, 0).await;
        assert_eq!(
            changes(&copy, THINGS, start).await.unwrap().0,
            model.steps(THINGS, start, head)
        );
        assert_eq!(
            pages(&copy, THINGS, head, 3).await.unwrap(),
            model.state(THINGS, head)
        );
        let (events, _) = copy
            .events(&EventFilter::default(), None, 1000)
            .await
            .unwrap();
        assert!(events.iter().map(|event| event.revision.0).eq(1..=head.0));
        assert_eq!(copy.cursor("reader").await.unwrap(), Some(start));
        assert_eq!(copy.receipt("key").await.unwrap().unwrap().note, "note");
    }
}

#[tokio::test]
async fn an_evicted_member_learns_of_it_and_a_name_has_one_session() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    let mut roster = open(&postgres.database(), 0).await.roster();
    let [first, second] = ["1", "2"].map(|session| Member {
        name: "a".into(),
        session: session.into(),
        url: "http://a".into(),
        is_leaving: false,
    });
    assert!(roster.join(&first, false).await.unwrap());
    assert!(!roster.join(&second, false).await.unwrap());
    roster.evict(Duration::from_hours(1)).await.unwrap();
    assert!(roster.beat(&first).await.unwrap());
    assert!(roster.join(&second, true).await.unwrap());
    assert!(!roster.beat(&first).await.unwrap());
    assert_eq!(
        roster.members().await.unwrap(),
        std::slice::from_ref(&second)
    );
    while !roster.members().await.unwrap().is_empty() {
        roster.evict(Duration::ZERO).await.unwrap();
    }
    assert!(!roster.beat(&second).await.unwrap());
}

#[tokio::test]
async fn the_trail_reads_the_same_on_both_databases() {
    for databases in Databases::both() {
        let (store, model) = (open(&databases.empty(), 0).await, Model::default());
        for number in [0, 1, 0] {
            let edit = thing(number, Edit::Content);
            model.write(&store, &[edit]).await.unwrap();
        }
        let span = Span {
            from: None,
            since: Timestamp::UNIX_EPOCH,
            until: Timestamp::MAX,
            limit: 10,
        };
        let (key, _) = thing(0, Edit::Content);
        let family = store.family(&key, None, span).await.unwrap();
        assert_eq!(family, [Revision(3), Revision(1)]);
        let nearest = store.nearest(&key, Revision(9)).await.unwrap().unwrap();
        assert_eq!(nearest.revision, Revision(3));
        let transition = store.transition(Revision(3)).await.unwrap().unwrap();
        assert_eq!(transition.before.unwrap().revision, Revision(1));
        for (namespace, is_forward, expected) in [
            ("one", true, &[1, 2, 3][..]),
            ("one", false, &[3, 2, 1]),
            ("o_e", true, &[]),
            ("\0", true, &[]),
        ] {
            let acts = store.acts(namespace, is_forward, span).await.unwrap();
            assert_eq!(
                Vec::from_iter(acts.iter().map(|act| act.revision.0)),
                expected
            );
        }
    }
}
