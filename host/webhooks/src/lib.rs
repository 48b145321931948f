//! Delivers events to webhooks as Standard Webhooks: in order, signed, and at least once.

mod attempts;
mod courier;
mod cursor;
mod dispatch;
mod message;
mod pauses;
mod setback;
mod status;
mod subscription;

pub use attempts::{Attempt, Attempts};
pub use dispatch::run;
pub use message::{Format, Message};
