//! `pravo version` and `pravo completion`.

use clap::CommandFactory;

use crate::cli::{Cli, CommandResult, Context, Exit};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CUE_VERSION: &str = "v0.16.1";

pub fn version(context: &Context) -> CommandResult {
    if context.json() {
        context.out_json(&serde_json::json!({"version": VERSION, "cue": CUE_VERSION}));
    } else {
        context.out(format!("pravo {VERSION}\nCUE language {CUE_VERSION}"));
    }
    Ok(Exit::Success)
}

pub fn completion(shell: clap_complete::Shell, context: &Context) -> CommandResult {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "pravo", &mut script);
    context.out_exact(script);
    Ok(Exit::Success)
}
