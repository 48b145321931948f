use std::cell::Cell;

use super::{CelError, Result};

/// Kubernetes' limit for one evaluation.
pub(crate) const EXPRESSION_COST_LIMIT: usize = 1_000_000;

/// Counts down what an evaluation may spend, in Kubernetes' units: about one for a step, an item or ten bytes.
/// Work is paid for before it is done, so the limit bounds memory as well as time.
pub(crate) struct Meter(Cell<usize>);

impl Meter {
    pub fn new(limit: usize) -> Self {
        Meter(Cell::new(limit))
    }

    pub fn left(&self) -> usize {
        self.0.get()
    }

    pub fn charge(&self, cost: usize) -> Result<()> {
        let left = self.0.get().checked_sub(cost);
        self.0.set(left.unwrap_or(0));
        match left {
            Some(_) => Ok(()),
            None => Err(CelError::CostLimit),
        }
    }

    pub fn charge_bytes(&self, bytes: usize) -> Result<()> {
        self.charge(bytes / 10)
    }
}
