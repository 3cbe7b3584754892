//! Planning and applying.
//!
//! A run walks the dependency graph on one thread. Visiting a node evaluates its configuration,
//! awaits a provider, and fills the result into the root for the nodes that read it; many visits
//! are in flight at once, and none holds the root across an `await`.
//!
//! [`plan`] decides what to do and [`saved`] writes that down. [`apply`] needs nothing from the
//! planner but the [`SavedPlan`], so a plan that never left memory takes the same path as a file.

mod afterwards;
mod apply;
mod conditions;
mod doubles;
mod error;
mod event;
mod graph;
mod import;
mod interrupt;
pub mod judge;
mod lend;
mod object;
mod order;
mod ownership;
mod plan;
mod pool;
mod recall;
mod references;
mod remote;
mod runner;
mod saved;
mod sensitivity;
mod subject;
pub mod values;
mod verification;
mod walk;

pub use apply::{Applied, Request, Reviewer};
pub use error::RunError;
pub use event::{Event, Work};
pub use interrupt::Interrupt;
pub use object::object_of;
pub use ownership::maker_address;
pub use plan::{Drift, Finding, Options, Proposal, Purpose, Refresh, Survey, reasons};
pub use references::infer_references;
pub use runner::{Runner, Surroundings};
pub use saved::{
    Accepted, Detail, Loaded, OutputChange, PlanFile, PolicyChange, PolicyEffect, Premises,
    SavedPlan, Standing, Status, Submitted, stored,
};

type Result<T, E = RunError> = std::result::Result<T, E>;
