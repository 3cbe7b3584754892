//! `pravo state rm`, `mv` and `restore`.

use std::path::PathBuf;

use indexmap::IndexSet;
use serde::Serialize;

use super::{Need, Target, print_list};
use crate::cli::addresses::{Addresses, all_of};
use crate::cli::{Context, Exit, LockTimeout, Outcome};
use crate::files::read_plan_file;
use crate::model::Address;

#[derive(clap::Args)]
pub struct Remove {
    /// The records to forget
    #[arg(required = true, value_name = "ADDRESS")]
    addresses: Vec<Addresses>,
    #[command(flatten)]
    patience: LockTimeout,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct Rename {
    /// The address of a record, or of a group
    from: Address,
    /// Its new address
    to: Address,
    #[command(flatten)]
    patience: LockTimeout,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct Restore {
    /// The file that the failed run named
    file: PathBuf,
    /// Overwrite records that have changed since
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    patience: LockTimeout,
    #[command(flatten)]
    target: Target,
}

#[derive(Serialize)]
struct Moved {
    from: Address,
    to: Address,
}

pub async fn remove(arguments: Remove, context: &Context) -> Outcome {
    let state = arguments.target.open(Need::Write, context).await?;
    let addresses = &Vec::from_iter(all_of::<IndexSet<_>>(&arguments.addresses));
    state
        .remove(addresses, arguments.patience.duration())
        .await?;
    print_list(addresses, |address| format!("Removed {address}"), context);
    Ok(Exit::Success)
}

pub async fn rename(arguments: Rename, context: &Context) -> Outcome {
    let state = arguments.target.open(Need::Write, context).await?;
    let patience = arguments.patience.duration();
    let moves = state
        .rename(&arguments.from, &arguments.to, patience)
        .await?;
    let moves: Vec<_> = (moves.into_iter().map(|(from, to)| Moved { from, to })).collect();
    print_list(
        &moves,
        |it| format!("Moved {} to {}", it.from, it.to),
        context,
    );
    Ok(Exit::Success)
}

pub async fn restore(arguments: Restore, context: &Context) -> Outcome {
    let (file, patience) = (&arguments.file, arguments.patience.duration());
    let bytes = read_plan_file(file)?;
    let state = arguments.target.open(Need::Write, context).await?;
    let restored = state
        .restore(file, &bytes, arguments.force, patience)
        .await?;
    print_list(&restored, |address| format!("Restored {address}"), context);
    context.progress(format!(
        "The state holds every change in {}; the file can be deleted.",
        file.display()
    ));
    Ok(Exit::Success)
}
