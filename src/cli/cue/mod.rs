//! Commands for plain CUE and formatting.

mod fmt;
mod inputs;
mod paths;
mod print;
mod replace;
mod select;
mod vet;

use pravo_cue::Diagnostics;

use super::{CommandResult, Context, Exit, Failure};
use fmt::FmtOutput;
pub use select::describe_counters;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Format this directory's CUE files, naming those that change
    Fmt(fmt::Args),
    /// Work with plain CUE, JSON, YAML and TOML; no root is needed
    #[command(subcommand)]
    Cue(CueCommand),
}

#[derive(clap::Subcommand)]
pub enum CueCommand {
    /// Print a concrete value as JSON, YAML or TOML
    Export(print::Export),
    /// Print a value as CUE, with what is still open in it
    Eval(print::Eval),
    /// Check CUE, or check JSON, YAML and TOML documents against it
    Vet(vet::Args),
    /// Format CUE files as cue does
    Fmt(fmt::Args),
}

pub fn run(command: Command, context: &Context) -> CommandResult {
    match command {
        Command::Fmt(args) => fmt::run(args, FmtOutput::Changes, context),
        Command::Cue(CueCommand::Export(args)) => print::export(args, context),
        Command::Cue(CueCommand::Eval(args)) => print::eval(args, context),
        Command::Cue(CueCommand::Vet(args)) => vet::run(args, context),
        Command::Cue(CueCommand::Fmt(args)) => fmt::run(args, FmtOutput::Nothing, context),
    }
}

/// These commands load no root, so every error in the input is exit 1, as it is for cue.
fn input_failure(errors: impl Into<Diagnostics>) -> Failure {
    Failure::cue(Exit::Error, "", errors)
}
