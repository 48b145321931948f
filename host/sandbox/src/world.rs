//! The kinds of plugin.

use std::fmt;
use std::time::Duration;

use crate::LIMITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum World {
    Function,
    Policy,
    Driver,
    Action,
}

impl World {
    pub(crate) const ALL: [Self; 4] = [Self::Function, Self::Policy, Self::Driver, Self::Action];

    /// The interface of `setpoint:plugin` that it exports.
    pub(crate) fn interface(self) -> &'static str {
        match self {
            Self::Function => "compose",
            Self::Policy => "review",
            Self::Driver => "drive",
            Self::Action => "act",
        }
    }

    /// Whether it computes from its input alone, with no capability.
    pub(crate) fn is_pure(self) -> bool {
        matches!(self, Self::Function | Self::Policy)
    }

    pub(crate) fn time_limit(self) -> Duration {
        match self {
            Self::Function => LIMITS.function_time,
            Self::Policy => LIMITS.policy_time,
            Self::Driver | Self::Action => LIMITS.driver_time,
        }
    }
}

impl fmt::Display for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Function => "function",
            Self::Policy => "policy",
            Self::Driver => "driver",
            Self::Action => "action",
        })
    }
}
