//! Installing providers, and driving them through the lifecycle of an object.

mod aws;
mod downloads;
mod faults;
pub mod fixture;
mod framework;
mod init;
mod lifecycle;
mod real;
pub mod registry;
mod schemas;
mod types;
