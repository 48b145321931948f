//! Small languages that both formats and CEL functions read, each as Go reads it.

pub(crate) mod email;
pub(crate) mod names;
pub(crate) mod net;
pub(crate) mod time;
pub(crate) mod url;
