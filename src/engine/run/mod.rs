//! Planning and applying.
//!
//! A run walks the dependency graph on one thread. Visiting a node evaluates its configuration,
//! awaits a provider, and fills the result into the root for the nodes that read it; many visits
//! are in flight at once, and none holds the root across an `await`.
//!
//! [`plan`] decides what to do and [`saved`] serializes that. [`apply`] needs nothing from the
//! planner but the [`SavedPlan`], so a plan that never left memory takes the same path as a file.
//!
//! A plan made with `--only` is *partial*: it covers only the *targeted* nodes. An apply with
//! `--only` is a *stage*: it makes some of a plan's changes and leaves the rest for later.

mod apply;
mod configured_providers;
mod duplicates;
mod enforcer;
mod error;
mod evaluated_node;
mod evaluation;
mod event;
mod graph;
mod import;
mod interrupt;
pub mod judge;
mod object;
mod object_reader;
mod order;
mod ownership;
mod plan;
mod pool;
mod prior_values;
mod projection;
mod references;
mod remote;
mod reporter;
mod runner;
mod saved;
mod scheduler;
mod sensitivity;
mod unrecorded;
pub mod values;
mod verification;

pub use apply::{ApplyOptions, ApplyResult, Reviewer};
pub use error::RunError;
pub use event::{Event, ProviderCall};
pub use interrupt::Interrupt;
pub use object::object_of;
pub use ownership::recorded_owner;
pub use plan::{
    Cause, Drift, DriftScan, PlanOptions, Proposal, Purpose, RefreshOutcome, RefreshSelection,
};
pub use references::infer_references;
pub use runner::{Runner, RunnerConfig};
pub use saved::{
    AcceptedPlan, Applicability, ChangeDetail, JudgedPlan, LoadedPlan, OutputChange, PlanFile,
    PlanStatus, PolicyChange, PolicyEffect, RootFingerprint, SavedPlan, stored,
};

type Result<T, E = RunError> = std::result::Result<T, E>;
