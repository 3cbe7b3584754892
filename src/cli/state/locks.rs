//! `pravo state locks` and `unlock`.

use super::{Need, Target, print_list};
use crate::cli::{Context, Exit, LockTimeout, Outcome, on_one_line};
use crate::model::Address;
use crate::state::{Lock, Unlock};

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
    target: Target,
}

pub async fn list(target: &Target, context: &Context) -> Outcome {
    let locks = target
        .open(Need::Structure, context)
        .await?
        .snapshot()
        .locks();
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
        on_one_line(&lock.holder)
    )
}

pub async fn unlock(arguments: Arguments, context: &Context) -> Outcome {
    let state = arguments.target.open(Need::Write, context).await?;
    let request = Unlock {
        name: arguments.address.as_ref().map(Address::to_string),
        force: arguments.force,
        allow_create: arguments.allow_create,
        patience: arguments.lock_timeout.duration(),
    };
    let freed = state.unlock(&request).await?;
    print_list(&freed, |name| format!("Unlocked {name}"), context);
    if freed.is_empty() {
        context.progress(match request.name {
            Some(name) => format!("The run that held {name} has released it."),
            None => "No stale locks.".into(),
        });
    }
    Ok(Exit::Success)
}
