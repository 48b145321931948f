//! TLS and the reverse proxy.
