//! `pravo import`, which records an existing object as a declared resource.

use serde_json::json;

use super::setup;
use crate::cli::{CommandResult, Context, Exit, LockTimeout, TagFlags};
use crate::model::Address;
use crate::state::OpenMode;

#[derive(clap::Args)]
pub struct Arguments {
    /// A resource that is declared and has no record
    #[arg(value_name = "ADDR")]
    address: Address,
    /// What the provider knows the object by
    #[arg(allow_negative_numbers = true)]
    id: String,
    #[command(flatten)]
    lock_timeout: LockTimeout,
    #[command(flatten)]
    tags: TagFlags,
}

pub async fn run(arguments: Arguments, context: &Context) -> CommandResult {
    let runner = setup::runner(context, arguments.tags.resolve()?, OpenMode::Write).await?;
    setup::catch_signals(context, &runner)?;
    let (address, lock_timeout) = (&arguments.address, arguments.lock_timeout.duration());
    let transaction = runner.import(address, &arguments.id, lock_timeout).await?;
    match context.json() {
        true => context.out_json(&json!({"addr": address, "txn": transaction})),
        false => context.out(format!(
            "Imported {address}. Run \"pravo plan\" to compare it with the specification. \
             [txn {transaction}]"
        )),
    }
    Ok(Exit::Success)
}
