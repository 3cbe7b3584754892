//! Installing providers, and driving them through the lifecycle of an object.

mod aws;
mod beside_tofu;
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
mod retries;
mod schemas;
mod signatures;
mod types;
