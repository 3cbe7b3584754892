//! Installing providers, and driving them through the lifecycle of an object.

mod aws;
mod beside_tofu;
mod built_in;
mod cli_config;
mod credentials;
mod downloads;
mod faults;
pub mod fixture;
mod framework;
mod init;
mod lifecycle;
#[cfg(target_os = "linux")]
mod methods;
mod real;
pub mod registry;
mod remote_state;
mod retries;
mod schemas;
mod signatures;
mod types;
