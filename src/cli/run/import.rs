//! `pravo import`

use serde_json::json;

use super::setup;
use crate::cli::{Context, Exit, LockTimeout, Outcome, TagFlags};
use crate::model::Address;
use crate::state::Need;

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

pub async fn run(arguments: Arguments, context: &Context) -> Outcome {
    let runner = setup::runner(context, arguments.tags.resolve()?, Need::Write).await?;
    setup::catch_signals(context, &runner)?;
    let (address, patience) = (&arguments.address, arguments.lock_timeout.duration());
    let transaction = runner.import(address, &arguments.id, patience).await?;
    match context.json() {
        true => context.out_json(&json!({"addr": address, "txn": transaction})),
        false => context.out(format!(
            "Imported {address}. Run \"pravo plan\" to compare it with the specification. \
             [txn {transaction}]"
        )),
    }
    Ok(Exit::Success)
}
