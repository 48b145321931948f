//! What a plugin author imports: a policy, a function or a driver in plain Rust, tested natively.

#[doc(hidden)]
#[path = "glue/mod.rs"]
pub mod __glue;
mod bindings;
mod compose;
mod condition;
mod drive;
mod failure;
mod lazy;
pub mod machine;
mod object;
mod review;
mod schema;

pub use compose::{
    Child, Compose, Composed, ConnectionDetail, ConnectionValue, Desired, Matcher, Observed,
    Remark, Requirement, SecretRef, Severity,
};
pub use condition::{Condition, Truth};
pub use drive::{Action, Drive, Driver, Observation};
pub use failure::Failure;
pub use lazy::{Json, Lazy};
pub use object::{Metadata, Object, OwnerReference};
pub use review::{Operation, Review, User, Verdict, Violation};
pub use schema::{NoSettings, structural_schema};
pub use setpoint_sdk_macros::{driver, function, policy};

/// Milliseconds since 1970-01-01T00:00:00Z.
pub type Instant = u64;

/// Everything that a plugin usually needs.
pub mod prelude {
    pub use schemars::{self, JsonSchema};
    pub use serde::{Deserialize, Serialize};
    pub use serde_json::{Value, json};

    pub use crate::{
        Action, Child, Compose, Composed, Condition, ConnectionDetail, ConnectionValue, Desired,
        Drive, Driver, Failure, Instant, Json, Matcher, Metadata, NoSettings, Object, Observation,
        Observed, Operation, Remark, Requirement, Review, SecretRef, Severity, Truth, User,
        Verdict, Violation, driver, function, machine, policy,
    };
}
