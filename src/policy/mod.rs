//! Compiles rules, and judges OpenTofu plans, pravo plans and Kubernetes objects by them.
//!
//! | Part | Its job |
//! |---|---|
//! | `rule` | Turns a declared rule into a stored text and a [`Policy`], and checks it. |
//! | `input` | Reads a plan of any tool, a manifest or an admission request into a document. |
//! | `document` | What rules see: a [`Document`], whose values are read on demand. |
//! | `judge` | Unifies rule and document. A policy's [`Terms`] turn failures into [`Verdicts`]. |
//! | `report` | Formats the findings of many inputs for people and CI systems. |
//!
//! Each part uses only those before it in this order: `files`, `rule`, `document`, `input`,
//! `judge`, `report`.

mod document;
mod files;
mod input;
mod judge;
mod report;
mod rule;
#[cfg(test)]
mod tests;

pub use document::{ChangeHeadline, Document, Resource};
pub use files::display_path;
pub use input::{
    AdmissionRequest, CandidateFile, Input, InputError, InputKind, InputSearch, ReadOptions,
    TerraformFiles,
};
pub use input::{
    ClusterObject, ClusterObjects, ClusterView, ObjectKey, ObjectWrite, describe_json_error,
    is_older_revision,
};
pub use judge::{
    Finding, FindingEffect, JudgingStage, Role, Verdict, Verdicts, WorkCounts, judge, recheck,
    selection,
};
pub use report::{
    Baseline, CheckError, CheckRun, Checker, Consequence, PolicyTest, Report, TestResult,
    TestVerdict,
};
pub use rule::{
    Catalog, DEFINITIONS, DeclaredPolicy, DraftPlacement, DraftRule, PACK_PATH, Policy, RuleError,
    RuleLoader, RuleLocation, RuleSet, Terms, declare, digest, pack, pack_outline, plan_outline,
    provider_prefix, rule_files, with_hints,
};
