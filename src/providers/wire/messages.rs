//! The protobuf messages of plugin protocols 5 and 6, which `build.rs` generates from `proto/`.
//!
//! None of them implements `Debug`, so a secret in one cannot be printed by accident.

#![allow(
    dead_code,
    reason = "neither pravo nor the test provider uses all that is generated"
)]

pub use step::Selector;

include!(concat!(env!("OUT_DIR"), "/tfplugin.rs"));
