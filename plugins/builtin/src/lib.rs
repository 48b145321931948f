//! The plugins and packages embedded in the binary.
