//! Commands for planning and applying.

mod apply;
mod drift;
mod import;
mod import_check;
mod output;
mod plan;
mod progress;
mod refresh;
pub mod setup;
mod show;
mod stored;
mod why;

use pravo_cue::Diagnostics;

pub use self::import_check::verify_import;
use super::{CommandResult, Context, Exit, Failure};
use crate::engine::run::{PlanStatus, RunError};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what an apply would do, or manage stored plans
    Plan(plan::Arguments),
    /// Make the infrastructure match the root, or apply a saved plan
    Apply(apply::Arguments),
    /// Destroy everything that the state records
    Destroy(apply::DestroyArguments),
    /// Print a saved plan
    Show(show::Arguments),
    /// Print the outputs that the state records
    Output(output::Arguments),
    /// Adopt an existing object as a declared resource
    Import(import::Arguments),
    /// Explain what a plan would do with a node, and why
    Why(why::Arguments),
    /// Compare the records with the infrastructure
    Drift(drift::Arguments),
}

pub fn run(command: Command, context: &Context) -> CommandResult {
    context.block_on(async {
        match command {
            Command::Plan(arguments) => plan::run(arguments, context).await,
            Command::Apply(arguments) => apply::run(arguments, context).await,
            Command::Destroy(arguments) => apply::destroy(arguments, context).await,
            Command::Show(arguments) => show::run(arguments, context).await,
            Command::Output(arguments) => output::run(arguments, context).await,
            Command::Import(arguments) => import::run(arguments, context).await,
            Command::Why(arguments) => why::run(arguments, context).await,
            Command::Drift(arguments) => drift::run(arguments, context).await,
        }
    })
}

impl From<RunError> for Failure {
    fn from(error: RunError) -> Failure {
        let message = error.to_string();
        match error {
            RunError::Root(error) => error.into(),
            RunError::State(error) => error.into(),
            RunError::Rule(error) => error.into(),
            RunError::Provider(diagnostics) | RunError::Condition(diagnostics) => {
                Failure::error(message).with_source(diagnostics)
            }
            RunError::Diverged(diagnostics) => {
                Failure::new(Exit::Stale, message).with_source(diagnostics)
            }
            RunError::NotOpen(_, status) if status != PlanStatus::Applied => {
                Failure::new(Exit::Stale, message)
            }
            RunError::Violation(_)
            | RunError::NotJudged(_)
            | RunError::PoliciesNeedSeal
            | RunError::UnsealedPlan(_)
            | RunError::DestroyIncomplete(_) => Failure::new(Exit::Refused, message),
            RunError::Several(errors) => combine_errors(errors, message),
            _ => Failure::error(message),
        }
    }
}

/// Merges errors into one failure. The first exit code other than the generic 1 is used.
fn combine_errors(errors: Vec<RunError>, message: String) -> Failure {
    let mut sources = Vec::new();
    let mut exit = Exit::Error;
    for error in errors {
        if let RunError::Provider(diagnostics)
        | RunError::Diverged(diagnostics)
        | RunError::Condition(diagnostics) = &error
        {
            sources.extend(diagnostics.0.iter().cloned());
        }
        if exit == Exit::Error {
            exit = Failure::from(error).exit();
        }
    }
    Failure::new(exit, message).with_source(Diagnostics(sources))
}
