//! `pravo state rm`, `mv` and `restore`, which edit records and leave their objects alone.

use std::path::PathBuf;

use indexmap::IndexSet;
use serde::Serialize;

use super::{OpenMode, StateFlags, print_list};
use crate::cli::addresses::{Addresses, flatten_addresses};
use crate::cli::{CommandResult, Context, Exit, LockTimeout};
use crate::files::read_plan_file;
use crate::model::Address;

#[derive(clap::Args)]
pub struct Remove {
    /// The records to forget
    #[arg(required = true, value_name = "ADDRESS")]
    addresses: Vec<Addresses>,
    #[command(flatten)]
    lock_timeout: LockTimeout,
    #[command(flatten)]
    target: StateFlags,
}

#[derive(clap::Args)]
pub struct Rename {
    /// The address of a record, or of a group
    from: Address,
    /// Its new address
    to: Address,
    #[command(flatten)]
    lock_timeout: LockTimeout,
    #[command(flatten)]
    target: StateFlags,
}

#[derive(clap::Args)]
pub struct Restore {
    /// The file that the failed run named
    file: PathBuf,
    /// Overwrite records that have changed since
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    lock_timeout: LockTimeout,
    #[command(flatten)]
    target: StateFlags,
}

#[derive(Serialize)]
struct Moved {
    from: Address,
    to: Address,
}

pub async fn remove(arguments: Remove, context: &Context) -> CommandResult {
    let state = arguments.target.open(OpenMode::Write, context).await?;
    let addresses = &Vec::from_iter(flatten_addresses::<IndexSet<_>>(&arguments.addresses));
    state
        .editor()
        .remove(addresses, arguments.lock_timeout.duration())
        .await?;
    print_list(addresses, |address| format!("Removed {address}"), context);
    Ok(Exit::Success)
}

pub async fn rename(arguments: Rename, context: &Context) -> CommandResult {
    let state = arguments.target.open(OpenMode::Write, context).await?;
    let lock_timeout = arguments.lock_timeout.duration();
    let moves = state
        .editor()
        .rename(&arguments.from, &arguments.to, lock_timeout)
        .await?;
    let moves: Vec<_> = (moves.into_iter().map(|(from, to)| Moved { from, to })).collect();
    print_list(
        &moves,
        |it| format!("Moved {} to {}", it.from, it.to),
        context,
    );
    Ok(Exit::Success)
}

pub async fn restore(arguments: Restore, context: &Context) -> CommandResult {
    let (file, lock_timeout) = (&arguments.file, arguments.lock_timeout.duration());
    let bytes = read_plan_file(file)?;
    let state = arguments.target.open(OpenMode::Write, context).await?;
    let restored = state
        .editor()
        .restore(file, &bytes, arguments.force, lock_timeout)
        .await?;
    print_list(&restored, |address| format!("Restored {address}"), context);
    context.progress(format!(
        "The state holds every change in {}; the file can be deleted.",
        file.display()
    ));
    Ok(Exit::Success)
}
