//! Rules, and the one judge that holds every kind of plan to them.
//!
//! | Part | Its job |
//! |---|---|
//! | `rule` | A declared rule becomes a stored text, and that a [`Policy`], which is checked for mistakes. |
//! | `input` | Reads a plan of any tool, a manifest or an admission request into a document. |
//! | `document` | What rules see: a [`Document`], whose values are read as far as they are wanted. |
//! | `judge` | Unifies the two. A policy's [`Terms`] turn its failures into [`Verdicts`]. |
//! | `report` | Puts the findings of many inputs before people and CI systems. |
//!
//! Each uses only those before it in this order: `files`, `rule`, `document`, `input`, `judge`, `report`.

mod document;
mod files;
mod input;
mod judge;
mod report;
mod rule;
#[cfg(test)]
mod tests;

pub use document::{Document, Headline, Resource};
pub use files::shown;
pub use input::{Candidate, Form, Input, InputError, Reading, Review, Search, TerraformFiles};
pub use input::{ClusterView, Object, ObjectKey, Objects, Write, mismatch, precedes};
pub use judge::{
    Effect, Effort, Finding, Gate, Role, Verdict, Verdicts, judge, recheck, selection,
};
pub use report::{Attempt, Baseline, CheckError, Checker, Ending, Report, Run, Trial};
pub use rule::{
    Catalog, DEFINITIONS, Declared, Draft, Library, PACK_PATH, Placement, Policy, RuleError,
    Rulebook, Rules, Terms, declare, digest, pack, pack_outline, plan_outline, prefix, rule_files,
    with_hints,
};
