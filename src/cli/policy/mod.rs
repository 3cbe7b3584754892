//! Commands for judging documents and trying policies.

mod audit;
mod check;
mod cluster;
mod flags;
mod test;
mod webhook;

use super::{CommandResult, Context, Exit, Failure};
use crate::policy::{CheckError, InputError, RuleError};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Hold OpenTofu plans, Kubernetes manifests, AdmissionReviews or pravo plans to rules
    Check(check::Arguments),
    /// Serve rules as a validating admission webhook for Kubernetes
    Webhook(webhook::Arguments),
    /// Try policies before they are in force, or on what exists already
    #[command(subcommand)]
    Policy(PolicyCommand),
}

#[derive(clap::Subcommand)]
pub enum PolicyCommand {
    /// Judge stored plans, plan files or fixtures, and write nothing
    Test(test::Arguments),
    /// Judge every recorded resource, or every object of a cluster, as an update to its present values
    Audit(audit::Arguments),
}

pub fn run(command: Command, context: &Context) -> CommandResult {
    match command {
        Command::Check(arguments) => check::run(arguments, context),
        Command::Webhook(arguments) => webhook::run(arguments, context),
        Command::Policy(PolicyCommand::Test(arguments)) => test::run(arguments, context),
        Command::Policy(PolicyCommand::Audit(arguments)) => audit::run(arguments, context),
    }
}

impl From<RuleError> for Failure {
    fn from(error: RuleError) -> Failure {
        let failure = Failure::new(Exit::Invalid, &error);
        match (error.diagnostics().cloned(), error) {
            (_, RuleError::Data(error)) => InputError::from(error).into(),
            (Some(errors), _) => failure.with_source(errors),
            (None, _) => failure,
        }
    }
}

/// No source lines are shown, since an input's may hold secrets.
impl From<InputError> for Failure {
    fn from(error: InputError) -> Failure {
        Failure::error(error)
    }
}

impl From<CheckError> for Failure {
    fn from(error: CheckError) -> Failure {
        match error {
            CheckError::Input(error) => error.into(),
            CheckError::Rule(error) => error.into(),
            other @ CheckError::NoSuchChange { .. } => Failure::error(other),
        }
    }
}
