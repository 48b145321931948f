//! The revision log and its watch cache.
