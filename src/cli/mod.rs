//! The command line: flags, prompts, printing and exit codes.

mod addresses;
mod arguments;
mod context;
mod cue;
mod examples;
mod failure;
mod lock_timeout;
mod migrate;
mod modules;
mod plan_report;
mod policy;
mod providers;
mod root;
mod run;
mod serve;
mod snippets;
mod state;
mod tags;
mod text;
mod tofu_hints;
mod values;

use std::process::ExitCode;

use arguments::{Cli, Command, ParsedArguments};
use context::{Context, Level};
use failure::{CommandResult, Exit, Failure};
use lock_timeout::LockTimeout;
use tags::{PlainTagFlags, TagFlags};
use text::{Text, Tone, aligned, counted, escape_controls, escape_newlines, listed};

/// Runs the command that the process arguments name.
pub fn main() -> ExitCode {
    let (context, outcome) = match arguments::parse(std::env::args_os()) {
        ParsedArguments::Command(cli) => {
            let Cli { flags, command } = *cli;
            let context = Context::new(flags);
            let outcome = context.enter().and_then(|()| dispatch(command, &context));
            (context, outcome)
        }
        ParsedArguments::Help(text) => {
            let context = Context::new(Default::default());
            context.out(text);
            (context, Ok(Exit::Success))
        }
        ParsedArguments::UsageError { flags, message } => {
            (Context::new(flags), Err(Failure::error(message)))
        }
    };
    let outcome = outcome.and_then(|exit| context.check_stdout().map(|()| exit));
    let exit = outcome.unwrap_or_else(|failure| failure.report(&context));
    ExitCode::from(exit as u8)
}

fn dispatch(command: Command, context: &Context) -> CommandResult {
    crate::modules::configure(context.variables().clone(), context.user_home());
    match command {
        Command::Providers(command) => providers::run(command, context),
        Command::Migrate(arguments) => migrate::run(&arguments, context),
        Command::Mod(command) => modules::run(command, context),
        Command::Run(command) => run::run(command, context),
        Command::State(command) => state::run(command, context),
        Command::Policy(command) => policy::run(command, context),
        Command::Serve(arguments) => serve::run(arguments, context),
        Command::Cue(command) => cue::run(command, context),
        Command::Root(command) => root::run(command, context),
    }
}
