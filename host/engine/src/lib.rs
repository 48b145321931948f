//! Access, admission and the reconcile loop.
