//! A position in a log. It moves only when lines are returned, so every call may be cancelled.

use futures::StreamExt;
use setpoint_machine::Client;
use setpoint_machine::protocol::{Event, LogQuery, LogSource};

use crate::Error;
use crate::lines::{Line, cursor_at};
use crate::objects::Deploy;

/// How much of its output is shown to explain a failure.
const LAST_LINES: usize = 30;

#[derive(Clone)]
pub struct Reader {
    machine: Client,
    pub query: LogQuery,
}

impl Reader {
    pub fn new(machine: &Client, query: LogQuery) -> Self {
        let machine = machine.clone();
        Self { machine, query }
    }

    /// Leaves only the lines of this Deploy, and not those of an earlier one of its name.
    pub fn narrow_to(&mut self, deploy: &Deploy) {
        let created = deploy.entry.metadata().creation_timestamp;
        self.query.releases = vec![deploy.name().into()];
        self.query.after = self.query.after.max(created.map_or(0, cursor_at));
    }

    /// The next page of what is there already, and whether there is more.
    pub async fn page(&mut self) -> Result<(Vec<Line>, bool), Error> {
        self.ask(false).await
    }

    /// The next lines, whenever they come. It outlasts a restart of the machine.
    pub async fn next(&mut self) -> Vec<Line> {
        loop {
            if let Ok((lines, _)) = self.ask(true).await {
                return lines;
            }
            let mut events = self.machine.events();
            while let Some(Event::Changed { .. }) = events.next().await {}
        }
    }

    async fn ask(&mut self, wait: bool) -> Result<(Vec<Line>, bool), Error> {
        self.query.wait = wait;
        let page = self.machine.logs(&self.query).await?;
        match self.query.backward {
            true => self.query.before = Some(page.cursor),
            false => self.query.after = page.cursor,
        }
        Ok((page.lines.into_iter().map(Line::from).collect(), page.more))
    }

    /// Moves on until only so many lines are left.
    pub async fn skip_to_last(&mut self, count: usize) -> Result<(), Error> {
        let mut back = self.query.clone();
        (back.backward, back.wait) = (true, false);
        // The line before them is where to go on from.
        let mut left = count.saturating_add(1);
        loop {
            back.limit = Some(left);
            let page = self.machine.logs(&back).await?;
            left -= page.lines.len();
            if left == 0 {
                self.query.after = page.cursor;
            }
            if left == 0 || !page.more {
                return Ok(());
            }
            back.before = Some(page.cursor);
        }
    }

    /// The end of what the build or the app of one of the owner's Deploys printed.
    pub async fn last_output(&self, deploy: &Deploy, of: LogSource) -> Result<Vec<Line>, Error> {
        let query = LogQuery {
            owners: self.query.owners.clone(),
            sources: vec![of],
            backward: true,
            limit: Some(LAST_LINES),
            ..LogQuery::default()
        };
        let mut reader = Self::new(&self.machine, query);
        reader.narrow_to(deploy);
        let (mut lines, _) = reader.page().await?;
        lines.reverse();
        Ok(lines)
    }
}
