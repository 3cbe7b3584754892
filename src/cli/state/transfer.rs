//! `pravo state pull`, `push` and `probe`.

use std::path::PathBuf;

use serde_json::json;

use super::{Need, Target, opener};
use crate::cli::{Context, Exit, LockTimeout, Outcome, counted};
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
    target: Target,
}

pub async fn pull(arguments: Arguments, context: &Context) -> Outcome {
    let mut state = arguments.target.open(Need::Structure, context).await?;
    if state.snapshot().has_leases() {
        // Leaving the locks behind takes a new head, and so a key.
        state = arguments.target.open(Need::Values, context).await?;
    }
    let copy = Location::Local(arguments.directory.clone());
    transfer(&state, &copy, &arguments, context).await
}

pub async fn push(arguments: Arguments, context: &Context) -> Outcome {
    let location = arguments.target.location(context)?;
    let opener = opener(context)?;
    let copy = opener.open_copy(&arguments.directory, Need::Write).await?;
    transfer(&copy, &location, &arguments, context).await
}

async fn transfer(state: &State, to: &Location, flags: &Arguments, context: &Context) -> Outcome {
    let patience = flags.lock_timeout.duration();
    if state.copy_to(to, flags.force, patience).await? {
        context.warn(format_args!(
            "what {to} held is discarded. If that was sealed, every machine that saw it, \
             this one too, refuses the state until \"pravo protect accept-rollback\" \
             is run there"
        ));
    }
    let records = state.snapshot().len();
    let (from, to) = (state.location().to_string(), to.to_string());
    if context.json() {
        context.out_json(&json!({"from": from, "to": to, "records": records}));
    } else {
        let records = counted(records, "record");
        context.out(format!("Copied the state from {from} to {to} ({records})."));
    }
    Ok(Exit::Success)
}

pub async fn probe(target: &Target, context: &Context) -> Outcome {
    let location = target.location(context)?;
    opener(context)?.probe(&location).await?;
    if context.json() {
        context.out_json(&json!({"store": location.to_string(), "passed": true}));
    } else {
        context.out(format!("{location} honours conditional writes."));
    }
    Ok(Exit::Success)
}
