//! Commands for plain CUE and formatting.

mod fmt;
mod inputs;
mod paths;
mod print;
mod replace;
mod select;
mod vet;

use pravo_cue::Diagnostics;

use super::{Context, Exit, Failure, Outcome};
use fmt::Report;
pub use select::work_done;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Format this directory's CUE files, naming those that change
    Fmt(fmt::Args),
    /// Work with plain CUE, JSON, YAML and TOML; no root is needed
    #[command(subcommand)]
    Cue(Plain),
}

#[derive(clap::Subcommand)]
pub enum Plain {
    /// Print a concrete value as JSON, YAML or TOML
    Export(print::Export),
    /// Print a value as CUE, with what is still open in it
    Eval(print::Eval),
    /// Check CUE, or check JSON, YAML and TOML documents against it
    Vet(vet::Args),
    /// Format CUE files as cue does
    Fmt(fmt::Args),
}

pub fn run(command: Command, context: &Context) -> Outcome {
    match command {
        Command::Fmt(args) => fmt::run(args, Report::Changes, context),
        Command::Cue(Plain::Export(args)) => print::export(args, context),
        Command::Cue(Plain::Eval(args)) => print::eval(args, context),
        Command::Cue(Plain::Vet(args)) => vet::run(args, context),
        Command::Cue(Plain::Fmt(args)) => fmt::run(args, Report::Nothing, context),
    }
}

/// There is no root here, so every fault in the input is exit 1, as it is for cue.
fn refused(errors: impl Into<Diagnostics>) -> Failure {
    Failure::cue(Exit::Error, "", errors)
}
