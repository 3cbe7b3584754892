//! `pravo cue vet`, which validates CUE, or data documents against it.

use super::select::{DocumentMode, Selection};
use crate::cli::{CommandResult, Context, Exit};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Demand concrete values, as is the default; -c=false allows incomplete ones
    #[arg(short, long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    concrete: Option<bool>,
}

pub fn run(args: Args, context: &Context) -> CommandResult {
    args.selection.for_each_value(
        &[],
        DocumentMode::Separate,
        context,
        |evaluator, selected| {
            evaluator
                .check(selected.value, args.concrete != Some(false))
                .map_err(|mut errors| {
                    let may_be_meant = args.concrete.is_none() && !selected.is_document;
                    if may_be_meant && evaluator.check(selected.value, false).is_ok() {
                        for error in &mut errors.0 {
                            error
                                .hint
                                .get_or_insert_with(|| "-c=false allows incomplete values".into());
                        }
                    }
                    errors
                })
        },
    )?;
    Ok(Exit::Success)
}
