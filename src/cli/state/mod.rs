//! Commands for identities, sealing and the records of a state.

mod command_line;
mod edit;
mod export_tfstate;
pub mod git;
mod graph;
mod id;
mod import_tfstate;
mod locks;
mod log;
mod new_file;
mod open;
mod protect;
mod query;
mod records;
mod transfer;
mod verify;

use std::collections::BTreeSet;

use super::{CommandResult, Context, Exit, Failure, TagFlags};
use crate::model::Address;
pub use crate::state::OpenMode;
use crate::state::{Error, ErrorClass, Location, Snapshot, State};
pub use import_tfstate::import_migrated;
pub use open::open_as_far_as_possible;
pub use open::{open, opener};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Inspect and edit the state
    #[command(subcommand)]
    State(StateCommand),
    /// Seal the state, and manage who reads and writes it
    Protect(protect::Arguments),
    /// Make and show the identities that open and sign a sealed state
    #[command(subcommand)]
    Id(id::Command),
}

#[derive(clap::Subcommand)]
pub enum StateCommand {
    /// List the addresses of all records
    List(StateFlags),
    /// Print one record
    Show {
        /// Its address, as "pravo state list" prints it
        address: Address,
        #[command(flatten)]
        target: StateFlags,
    },
    /// List the transactions, newest first
    Log(log::Arguments),
    /// Print which record depends on which
    Graph {
        /// Print it for Graphviz
        #[arg(long)]
        dot: bool,
        #[command(flatten)]
        target: StateFlags,
    },
    /// List all that depends on a record, however indirectly
    Dependents {
        /// Its address, as "pravo state list" prints it
        address: Address,
        #[command(flatten)]
        target: StateFlags,
    },
    /// Evaluate a CUE expression over the records, edges and outputs
    Query(query::Arguments),
    /// Check a transaction's signatures, and judge its plan again
    Verify(verify::Arguments),
    /// Forget records, and leave their objects alone
    Rm(edit::Remove),
    /// Rename a record, or a group of them
    Mv(edit::Rename),
    /// Record the changes that an apply had to keep in a file
    Restore(edit::Restore),
    /// Adopt the resources in an OpenTofu or Terraform state file
    ImportTfstate(import_tfstate::Arguments),
    /// Write the state as one that OpenTofu and Terraform can use
    ExportTfstate(export_tfstate::Arguments),
    /// List the locks that are held
    Locks(StateFlags),
    /// Release the locks of a run that is over
    Unlock(locks::Arguments),
    /// Copy the state to a directory
    Pull(transfer::Arguments),
    /// Copy a directory to the state
    Push(transfer::Arguments),
    /// Test that the store honours conditional writes
    Probe(StateFlags),
}

/// The flags that say which state is meant.
#[derive(clap::Args)]
pub struct StateFlags {
    #[command(flatten)]
    tags: TagFlags,
}

pub fn run(command: Command, context: &Context) -> CommandResult {
    match command {
        Command::State(command) => context.block_on(run_state(command, context)),
        Command::Protect(arguments) => context.block_on(protect::run(arguments, context)),
        Command::Id(command) => id::run(command, context),
    }
}

async fn run_state(command: StateCommand, context: &Context) -> CommandResult {
    use StateCommand::*;
    match command {
        List(target) => records::list(&target, context).await,
        Show { address, target } => records::show(address, &target, context).await,
        Log(arguments) => log::run(&arguments, context).await,
        Graph { dot, target } => graph::edges(dot, &target, context).await,
        Dependents { address, target } => graph::dependents(address, &target, context).await,
        Query(arguments) => query::run(&arguments, context).await,
        ImportTfstate(arguments) => import_tfstate::run(&arguments, context).await,
        ExportTfstate(arguments) => export_tfstate::run(arguments, context).await,
        Verify(arguments) => verify::run(arguments, context).await,
        Rm(arguments) => edit::remove(arguments, context).await,
        Mv(arguments) => edit::rename(arguments, context).await,
        Restore(arguments) => edit::restore(arguments, context).await,
        Locks(target) => locks::list(&target, context).await,
        Unlock(arguments) => locks::unlock(arguments, context).await,
        Pull(arguments) => transfer::pull(arguments, context).await,
        Push(arguments) => transfer::push(arguments, context).await,
        Probe(target) => transfer::probe(&target, context).await,
    }
}

impl StateFlags {
    /// The state's location, for a command that logs no transaction and so need not evaluate the
    /// root to find its secrets.
    fn location_to_read(&self, context: &Context) -> Result<Location, Failure> {
        let tags = self.tags.resolve()?;
        Ok(super::root::settings(context, &tags)?.state)
    }

    fn location(&self, context: &Context) -> Result<Location, Failure> {
        super::root::state_location(context, &self.tags.resolve()?)
    }

    /// Finds the root's secrets, so that their copies can be redacted among the state's values.
    /// Returns the names of the sensitive tags.
    fn find_secrets(
        &self,
        snapshot: &Snapshot,
        context: &Context,
    ) -> Result<BTreeSet<String>, Failure> {
        Ok(super::root::find_secrets(
            context,
            &self.tags.resolve()?,
            Some(snapshot),
        ))
    }

    async fn open(&self, mode: OpenMode, context: &Context) -> Result<State, Failure> {
        let location = match mode {
            OpenMode::Write => self.location(context)?,
            OpenMode::Structure | OpenMode::Values => self.location_to_read(context)?,
        };
        open(context, &location, mode).await
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        let exit = match error.class() {
            ErrorClass::Other => Exit::Error,
            ErrorClass::Stale => Exit::Stale,
            ErrorClass::Locked => Exit::Locked,
            ErrorClass::Refused => Exit::Refused,
            ErrorClass::Invalid => Exit::Invalid,
            ErrorClass::Untrusted => Exit::Untrusted,
        };
        Failure::new(exit, error)
    }
}

/// Prints a list as JSON, or else a line for each item.
fn print_list<T: serde::Serialize>(items: &[T], line: impl Fn(&T) -> String, context: &Context) {
    if context.json() {
        context.out_json(&items);
    } else if !items.is_empty() {
        context.out(items.iter().map(line).collect::<Vec<_>>().join("\n"));
    }
}
