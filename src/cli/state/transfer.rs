//! `pravo state pull` and `push`, which copy a state to and from a directory, and `probe`, which
//! tests the store's conditional writes.

use std::path::PathBuf;

use serde_json::json;

use super::{OpenMode, StateFlags, opener};
use crate::cli::{CommandResult, Context, Exit, LockTimeout, counted};
use crate::state::{Location, State};

#[derive(clap::Args)]
pub struct Arguments {
    /// The directory of the copy
    directory: PathBuf,
    /// Overwrite another state, or changes that the source lacks
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    lock_timeout: LockTimeout,
    #[command(flatten)]
    target: StateFlags,
}

pub async fn pull(arguments: Arguments, context: &Context) -> CommandResult {
    let mut state = arguments.target.open(OpenMode::Structure, context).await?;
    if !state.snapshot().locks().is_empty() {
        // The copy omits the locks, so it needs a new head, and writing that takes a key.
        state = arguments.target.open(OpenMode::Values, context).await?;
    }
    let copy = Location::Local(arguments.directory.clone());
    transfer(&state, &copy, &arguments, context).await
}

pub async fn push(arguments: Arguments, context: &Context) -> CommandResult {
    let location = arguments.target.location(context)?;
    let opener = opener(context)?;
    let copy = opener
        .open_copy(&arguments.directory, OpenMode::Write)
        .await?;
    transfer(&copy, &location, &arguments, context).await
}

async fn transfer(
    state: &State,
    to: &Location,
    flags: &Arguments,
    context: &Context,
) -> CommandResult {
    let lock_timeout = flags.lock_timeout.duration();
    if state
        .transfer()
        .copy_to(to, flags.force, lock_timeout)
        .await?
    {
        context.warn(format_args!(
            "what {to} held is discarded. If that was sealed, every machine that saw it, \
             this one too, refuses the state until \"pravo protect accept-rollback\" \
             is run there"
        ));
    }
    let records = state.snapshot().len();
    let (from, to) = (state.storage().location().to_string(), to.to_string());
    if context.json() {
        context.out_json(&json!({"from": from, "to": to, "records": records}));
    } else {
        let records = counted(records, "record");
        context.out(format!("Copied the state from {from} to {to} ({records})."));
    }
    Ok(Exit::Success)
}

pub async fn probe(target: &StateFlags, context: &Context) -> CommandResult {
    let location = target.location(context)?;
    opener(context)?.probe(&location).await?;
    if context.json() {
        context.out_json(&json!({"store": location.to_string(), "passed": true}));
    } else {
        context.out(format!("{location} honours conditional writes."));
    }
    Ok(Exit::Success)
}
