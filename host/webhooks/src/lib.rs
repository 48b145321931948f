//! Delivers events to webhooks as Standard Webhooks: in order, signed, and at least once.

mod courier;
mod cursor;
mod dispatch;
mod message;
mod setback;
mod status;
mod subscription;

pub use dispatch::run;
