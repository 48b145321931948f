//! Drives the real `setpoint` program, as its users do.

mod harness;

mod objects;
