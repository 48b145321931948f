//! Loads, limits and calls Wasm components.
