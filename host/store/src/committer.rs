//! This process's one writer. It commits whatever is waiting as a group, with one sync, and only then answers.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use setpoint_model::Revision;
use setpoint_telemetry::METRICS;
use tokio::sync::{mpsc, oneshot};

use crate::compaction::Compactor;
use crate::follow::catch_up;
use crate::group::Group;
use crate::sql::{Connection, Location, Statement, sql};
use crate::store::Shared;
use crate::{Entry, Error, Transaction};

pub(crate) const MAX_GROUP: usize = 256;
/// For this long after another replica's write, a commit locks the head first instead of racing for it.
const CONTENDED: Duration = Duration::from_secs(1);
/// A shared database that takes longer is taken to be out of reach.
const PATIENCE: Duration = Duration::from_secs(20);

pub(crate) type Reply<T> = oneshot::Sender<Result<T, Error>>;
type Answer = Result<Vec<Arc<Entry>>, Error>;

pub(crate) enum Job {
    Commit(Transaction, Reply<Vec<Arc<Entry>>>),
    CatchUp(Reply<()>),
    Compact(Revision, Reply<()>),
    SetCursor(String, Option<Revision>, Reply<()>),
    Close(Reply<()>),
}

pub(crate) struct Committer {
    shared: Arc<Shared>,
    location: Location,
    /// None after it was lost.
    connection: Option<Connection>,
    /// Reads what other replicas wrote. The connection that has the head's lock stays idle meanwhile,
    /// because only then does PostgreSQL take the lock from a replica that is paused.
    follower: Option<Connection>,
    /// The present step has sent a write, so it cannot simply be tried again.
    has_sent: bool,
    compactor: Compactor,
    saw_another: Option<Instant>,
}

impl Committer {
    pub fn new(shared: Arc<Shared>, location: Location, connection: Connection) -> Self {
        Self {
            shared,
            location,
            connection: Some(connection),
            follower: None,
            has_sent: false,
            compactor: Compactor::default(),
            saw_another: None,
        }
    }

    pub async fn run(mut self, mut jobs: mpsc::Receiver<Job>) {
        let (mut waiting, mut closers) = (Vec::new(), Vec::new());
        while jobs.recv_many(&mut waiting, MAX_GROUP).await > 0 {
            let (mut transactions, mut writers, mut readers) = (Vec::new(), Vec::new(), Vec::new());
            for job in waiting.drain(..) {
                match job {
                    Job::Commit(transaction, reply) => {
                        transactions.push(transaction);
                        writers.push(reply);
                    }
                    Job::CatchUp(reply) => readers.push(reply),
                    Job::Compact(upto, reply) => {
                        _ = reply.send(self.step(Step::Compact(upto)).await.map(drop))
                    }
                    Job::SetCursor(name, revision, reply) => {
                        let statement = match revision {
                            Some(revision) => Statement::new(sql!("put_cursor"))
                                .with(&*name)
                                .with(revision.0),
                            None => Statement::new(sql!("drop_cursor")).with(&*name),
                        };
                        _ = reply.send(self.step(Step::Execute(statement)).await.map(drop));
                    }
                    Job::Close(reply) => {
                        jobs.close();
                        closers.push(reply);
                    }
                }
            }
            if writers.is_empty() && readers.is_empty() {
                continue;
            }
            // A commit also brings the cache up to the head, which is all that a reader wants.
            let outcome = self.step(Step::Commit(&transactions)).await;
            for reply in readers {
                _ = reply.send(outcome.as_ref().map(drop).map_err(Error::clone));
            }
            // A conflict is answered only now, so that its retry reads what it conflicted with.
            let answers = outcome.unwrap_or_else(|error| vec![Err(error); writers.len()]);
            for (reply, answer) in writers.into_iter().zip(answers) {
                _ = reply.send(answer);
            }
            if !transactions.is_empty()
                && let Err(error) = self.step(Step::Tidy).await
            {
                tracing::warn!("compaction will be tried again: {error}");
            }
        }
        if let Some(follower) = self.follower {
            _ = follower.close().await;
        }
        let closed = match self.connection {
            Some(connection) => connection.close().await,
            None => Ok(()),
        };
        for reply in closers {
            _ = reply.send(closed.clone());
        }
    }

    async fn step(&mut self, step: Step<'_>) -> Result<Vec<Answer>, Error> {
        if !self.location.is_shared() {
            return self.attempt(step).await;
        }
        let work = async {
            let again = match step {
                Step::Commit(transactions) => Some(Step::Commit(transactions)),
                _ => None,
            };
            self.has_sent = false;
            match (self.attempt(step).await, again) {
                // The connections may be from before a restart of the database.
                (Err(Error::Unreachable(_)), Some(again)) if !self.has_sent => {
                    self.attempt(again).await
                }
                (outcome, _) => outcome,
            }
        };
        let outcome = tokio::time::timeout(PATIENCE, work).await;
        outcome.unwrap_or_else(|_| Err(Error::silent(PATIENCE)))
    }

    /// After any failure, a shared database gets new connections, with no transaction left open.
    async fn attempt(&mut self, step: Step<'_>) -> Result<Vec<Answer>, Error> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.location.connect_writer().await?,
        };
        let outcome = self.work(step, &mut connection).await;
        if outcome.is_ok() || !self.location.is_shared() {
            self.connection = Some(connection);
        } else {
            self.follower = None;
        }
        outcome
    }

    async fn work(
        &mut self,
        step: Step<'_>,
        connection: &mut Connection,
    ) -> Result<Vec<Answer>, Error> {
        match step {
            Step::Commit(transactions) if self.location.is_shared() => {
                return self.commit_among_others(connection, transactions).await;
            }
            Step::Commit(transactions) => {
                let (group, answers) = self.gather(transactions, &HashSet::new());
                self.write(connection, group, false).await?;
                return Ok(answers);
            }
            Step::Compact(upto) => Compactor::compact(&self.shared, connection, upto).await?,
            Step::Tidy => self.compactor.run_if_due(&self.shared, connection).await?,
            Step::Execute(statement) => connection.execute(statement).await?,
        }
        Ok(Vec::new())
    }

    async fn commit_among_others(
        &mut self,
        connection: &mut Connection,
        transactions: &[Transaction],
    ) -> Result<Vec<Answer>, Error> {
        if transactions.is_empty() {
            return self.catch_up().await.map(|()| Vec::new());
        }
        if self.saw_another.is_none_or(|at| at.elapsed() > CONTENDED) {
            let (group, answers) =
                self.gather(transactions, &answered(connection, transactions).await?);
            // Only a write proves that the answers rest on the head.
            if !group.is_empty() {
                match self.write(connection, group, false).await {
                    Err(Error::Foreign) => self.has_sent = false,
                    written => return written.map(|()| answers),
                }
            }
        }
        connection.run(sql!("lock")).await?;
        self.catch_up().await?;
        let (group, answers) =
            self.gather(transactions, &answered(connection, transactions).await?);
        match group.is_empty() {
            true => connection.run("ROLLBACK").await?,
            false => self.write(connection, group, true).await?,
        }
        Ok(answers)
    }

    async fn catch_up(&mut self) -> Result<(), Error> {
        let mut follower = match self.follower.take() {
            Some(follower) => follower,
            None => self.location.connect_writer().await?,
        };
        if catch_up(&self.shared, &mut follower).await? {
            self.saw_another = Some(Instant::now());
        }
        self.follower = Some(follower);
        Ok(())
    }

    fn gather<'t>(
        &self,
        transactions: &'t [Transaction],
        answered: &HashSet<&str>,
    ) -> (Group<'t>, Vec<Answer>) {
        let cache = self.shared.cache.read();
        let mut group = Group::new(cache.head);
        let add = |transaction: &'t Transaction| match &transaction.receipt {
            Some(receipt) if answered.contains(&*receipt.key) => Err(Error::Answered),
            _ => group.add(&cache, transaction),
        };
        let answers = transactions.iter().map(add).collect();
        (group, answers)
    }

    async fn write(
        &mut self,
        connection: &mut Connection,
        group: Group<'_>,
        is_open: bool,
    ) -> Result<(), Error> {
        if group.is_empty() {
            return Ok(());
        }
        let started = Instant::now();
        self.has_sent = true;
        let written = group.script().commit(connection, is_open).await;
        if !group.changes.is_empty() {
            let result = written.as_ref().map_or_else(Error::word, |()| "ok");
            METRICS.commit(result, group.changes.len(), started.elapsed());
        }
        written?;
        self.shared.publish(&group.changes, &group.traces);
        Ok(())
    }
}

enum Step<'a> {
    Commit(&'a [Transaction]),
    Compact(Revision),
    Tidy,
    Execute(Statement<'a>),
}

/// The idempotency keys that another replica has answered since these transactions were made.
async fn answered<'t>(
    connection: &mut Connection,
    transactions: &'t [Transaction],
) -> Result<HashSet<&'t str>, Error> {
    let mut keys = HashSet::new();
    for transaction in transactions {
        let Some(receipt) = &transaction.receipt else {
            continue;
        };
        let stored = connection
            .fetch(Statement::new(sql!("receipt")).with(&*receipt.key))
            .await?;
        keys.extend((!stored.is_empty()).then_some(&*receipt.key));
    }
    Ok(keys)
}
