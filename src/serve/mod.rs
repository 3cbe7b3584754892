//! The HTTP servers: the browser viewer and the Kubernetes admission webhook.

pub mod viewer;
pub mod webhook;
