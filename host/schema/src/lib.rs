//! Structural schemas and CEL rules, as Kubernetes reads them.
