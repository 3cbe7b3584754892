//! `pravo state locks` and `unlock`, which list and release the locks of runs.

use super::{OpenMode, StateFlags, print_list};
use crate::cli::{CommandResult, Context, Exit, LockTimeout, escape_newlines};
use crate::model::Address;
use crate::state::{Lock, UnlockRequest};

#[derive(clap::Args)]
pub struct Arguments {
    /// Release this lock, and all others of the run that holds it
    #[arg(required_unless_present = "stale", conflicts_with = "stale")]
    address: Option<Address>,
    /// Release every stale lock
    #[arg(long)]
    stale: bool,
    /// Release it even if its run seems to be alive
    #[arg(long)]
    force: bool,
    /// Also settle creates of unknown outcome as not made, so that an apply repeats them
    #[arg(long)]
    allow_create: bool,
    #[command(flatten)]
    lock_timeout: LockTimeout,
    #[command(flatten)]
    target: StateFlags,
}

pub async fn list(target: &StateFlags, context: &Context) -> CommandResult {
    let locks = target
        .open(OpenMode::Structure, context)
        .await?
        .snapshot()
        .locks()
        .list();
    print_list(&locks, line, context);
    if locks.is_empty() && !context.json() {
        context.out("No locks held.");
    }
    Ok(Exit::Success)
}

fn line(lock: &Lock) -> String {
    let mode = if lock.exclusive {
        "exclusive"
    } else {
        "shared"
    };
    let stale = if lock.stale { " [stale]" } else { "" };
    format!(
        "{}  {mode}  {}{stale}",
        lock.addr,
        escape_newlines(&lock.holder.to_string())
    )
}

pub async fn unlock(arguments: Arguments, context: &Context) -> CommandResult {
    let state = arguments.target.open(OpenMode::Write, context).await?;
    let request = UnlockRequest {
        name: arguments.address.as_ref().map(Address::to_string),
        force: arguments.force,
        allow_create: arguments.allow_create,
        timeout: arguments.lock_timeout.duration(),
    };
    let freed = state.locks().unlock(&request).await?;
    print_list(&freed, |name| format!("Unlocked {name}"), context);
    if freed.is_empty() {
        context.progress(match request.name {
            Some(name) => format!("The run that held {name} has released it."),
            None => "No stale locks.".into(),
        });
    }
    Ok(Exit::Success)
}
