//! Keeps one request in flight on each of many connections.

use std::cell::Cell;
use std::ops::Range;
use std::time::{Duration, Instant};

use futures::future::try_join_all;

use crate::Result;
use crate::http::{Connection, Endpoint};
use crate::objects::{self, Template};
use crate::timing::in_time;

const CONNECTIONS: usize = 64;

pub struct Load(Vec<Connection>);

impl Load {
    pub async fn connect(endpoint: &Endpoint) -> Result<Self> {
        let connections = try_join_all((0..CONNECTIONS).map(|_| endpoint.connect()));
        Ok(Self(in_time("connections", connections).await?))
    }

    /// Creates the objects with these numbers, and returns how many a second.
    pub async fn create(
        &mut self,
        path: &str,
        template: &Template,
        numbers: Range<usize>,
    ) -> Result<f64> {
        let request = async |connection: &mut Connection, number| {
            connection
                .call("POST", path, &template.body(number), 201)
                .await
                .map(drop)
        };
        self.drive(numbers, Duration::MAX, request).await
    }

    /// Reads the first `count` objects in turn, for this long, and returns how many a second.
    pub async fn get(&mut self, path: &str, count: usize, time: Duration) -> Result<f64> {
        const MOST: usize = 2_000_000;
        let paths: Vec<_> = (0..count)
            .map(|number| format!("{path}/{}", objects::name(number)))
            .collect();
        let request = async |connection: &mut Connection, number: usize| {
            connection
                .call("GET", &paths[number % count], b"", 200)
                .await
                .map(drop)
        };
        self.drive(0..MOST, time, request).await
    }

    pub async fn drive(
        &mut self,
        numbers: Range<usize>,
        time: Duration,
        request: impl AsyncFn(&mut Connection, usize) -> Result,
    ) -> Result<f64> {
        let (next, started) = (Cell::new(numbers.start), Instant::now());
        let workers = try_join_all(self.0.iter_mut().map(async |connection| -> Result {
            while next.get() < numbers.end && started.elapsed() < time {
                request(connection, next.replace(next.get() + 1)).await?;
            }
            Ok(())
        }));
        // Tokio's budget for one task would have the workers polled again for nothing.
        in_time("the load", tokio::task::unconstrained(workers)).await?;
        Ok((next.get() - numbers.start) as f64 / started.elapsed().as_secs_f64())
    }
}
