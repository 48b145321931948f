//! Drives the real `setpoint` program, as its users do.

mod harness;

mod agents;
mod api;
mod authoring;
mod compositions;
mod drivers;
mod functions;
mod guardrails;
mod operations;
mod policies;
mod render;
mod replicas;
mod services;
mod workflows;
