//! What drivers may be granted. Each module links one WIT interface and owns its state.

mod machine;

pub use machine::Machine;
