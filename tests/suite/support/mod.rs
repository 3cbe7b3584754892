//! What all tests share: a scratch root, the binary, and outside programs.

mod cluster;
mod mirror;
mod moto;
mod outside;
mod process;
mod ran;
mod scratch;

pub use cluster::Cluster;
pub use mirror::EMPTY_MIRROR;
pub use moto::Moto;
pub(crate) use outside::need;
pub use outside::{program, provider};
pub use process::{Process, eventually, issue_certificate};
pub use ran::Ran;
pub use scratch::Scratch;
