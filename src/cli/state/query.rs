//! `pravo state query`, which evaluates a CUE expression over the records, edges and outputs.

use pravo_cue::encoding;

use super::{OpenMode, StateFlags};
use crate::cli::values::{print_json, revealed};
use crate::cli::{CommandResult, Context, Exit, Failure};
use crate::engine::query;

#[derive(clap::Args)]
pub struct Arguments {
    /// CUE that reads resources, edges and outputs
    expression: String,
    /// Print a string without quotes, even if it is sensitive
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    target: StateFlags,
}

pub async fn run(arguments: &Arguments, context: &Context) -> CommandResult {
    let state = arguments.target.open(OpenMode::Values, context).await?;
    let withholds = context.withholds_unless_requested(context.json() || arguments.raw);
    if withholds {
        arguments.target.find_secrets(&state.snapshot(), context)?;
    }
    let answer = query::query(&state.snapshot(), &arguments.expression, context.secrets());
    let mut answer =
        answer.map_err(|errors| Failure::cue(Exit::Error, "evaluating the query:", errors))?;
    if !withholds {
        answer = revealed(&answer);
    }
    match answer.as_str() {
        _ if context.json() => print_json(&answer, context),
        Some(text) if arguments.raw => context.out_exact(text),
        _ => context.out(encoding::json::write(&answer, true)),
    }
    Ok(Exit::Success)
}
