//! From a rule as it is declared to a policy that is ready to judge.
//!
//! `book` finds rules in files, and `declare` reads one. `text` gives it a text that stands alone,
//! which is what a state stores. `compile` reduces that text once. `survey` takes from the result
//! what the rule `reads` and what it claims, and `vet` refuses claims that cannot be true.

mod actions;
mod book;
mod catalog;
mod compile;
mod declare;
mod draft;
mod error;
mod hints;
mod list;
mod names;
mod outline;
mod pack;
mod parameters;
mod patterns;
mod reads;
mod shape;
mod survey;
mod terms;
mod text;
mod vet;

pub use actions::Actions;
pub use book::{Library, Rulebook, rule_files};
pub use catalog::{Catalog, prefix};
pub use compile::{Policy, digest};
pub use declare::{Declared, declare};
pub use draft::{Draft, Placement};
pub use error::RuleError;
pub use hints::{Rules, with_hints};
pub use list::{JUDGING, List};
pub use outline::{pack_outline, plan_outline};
pub use pack::{PACK_PATH, pack};
pub use reads::Use;
pub use terms::{Level, OnUnknown, Terms, Waiver};

/// `#Policy`, `#Plan`, `#Change` and `#Action`: the policies' part of the package `pravo.dev/pravo`.
pub const DEFINITIONS: &str = include_str!("definitions.cue");

const PRAVO_PATH: &str = "pravo.dev/pravo";
