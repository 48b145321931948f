//! Checkouts, builds and processes under runc.
