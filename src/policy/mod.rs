//! Rules, and the one judge that holds every kind of plan to them.
//!
//! A declared rule becomes a stored text ([`declare`], `text`), which compiles to a [`Policy`]
//! and is read for mistakes (`vet`). A plan of any tool becomes a [`Document`] (`input`).
//! [`judge`] unifies the two, and the policy's [`Terms`] turn its failures into [`Verdicts`].

mod declare;
mod document;
mod error;
mod input;
mod judge;
mod moves;
mod parameters;
mod report;
mod rule;
mod rulebook;
mod terms;
#[cfg(test)]
mod tests;
mod text;
mod trial;
mod verdict;
mod verdicts;

pub use declare::{Declared, declare};
pub use document::{Document, Resource};
pub use error::RuleError;
pub use input::{Form, Input, InputError, Reading, Review, TerraformFiles, find_inputs, shown};
pub use judge::{Effort, judge, recheck};
pub use report::{Baseline, CheckError, Checker, Report};
pub use rule::{Catalog, Policy, digest, plan_outline};
pub use rulebook::{Library, Rulebook, rule_files};
pub use terms::{Level, OnUnknown, Terms, Waiver};
pub use trial::{Attempt, Ending, Trial};
pub use verdict::{Approvals, Effect, Finding, Gate, Role, Verdict};
pub use verdicts::Verdicts;

/// `#Policy`, `#Plan`, `#Change` and `#Action`: the policies' part of the package `pravo.dev/pravo`.
pub const DEFINITIONS: &str = include_str!("definitions.cue");

const PRAVO_PATH: &str = "pravo.dev/pravo";

/// The import path of [`PACK`].
pub const PACK_PATH: &str = "pravo.dev/policies";

/// The package of common rules.
pub const PACK: &str = include_str!("pack.cue");
