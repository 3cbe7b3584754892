//! Turns a rule as it is declared into a policy that is ready to judge.
//!
//! `loader` finds rules in files, and `declare` reads one. `text` gives it a self-contained text,
//! which is what a state stores. `compile` reduces that text once. `analysis` works out from the
//! result what the rule `reads` and what it *claims*, such as that `action` can be `"create"`.
//! `vet` refuses a rule whose claims cannot be true.

mod actions;
mod analysis;
mod catalog;
mod compile;
mod declare;
mod draft;
mod error;
mod hints;
mod list;
mod loader;
mod names;
mod outline;
mod pack;
mod parameters;
mod patterns;
mod reads;
mod shape;
mod terms;
mod text;
mod vet;

pub use catalog::{Catalog, provider_prefix};
pub use compile::{Policy, digest};
pub use declare::{DeclaredPolicy, declare};
pub use draft::{DraftPlacement, DraftRule};
pub use error::RuleError;
pub use hints::{RuleLocation, with_hints};
pub use list::{EntryList, JUDGING};
pub use loader::{RuleLoader, RuleSet, rule_files};
pub use outline::{pack_outline, plan_outline};
pub use pack::{PACK_PATH, pack};
pub use reads::ListUse;
pub use terms::{Level, OnUnknown, Terms, Waiver};

/// `#Policy`, `#Plan`, `#Change` and `#Action`: the policies' part of the package
/// `pravo.dev/pravo`.
pub const DEFINITIONS: &str = include_str!("definitions.cue");

const PRAVO_PATH: &str = "pravo.dev/pravo";
