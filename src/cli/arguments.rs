//! Defines and parses the command line.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::{ContextKind, ErrorKind};
use clap::{ArgAction, CommandFactory, FromArgMatches};

use super::{
    cue, examples, migrate, modules, policy, providers, root, run, serve, state, tofu_hints,
};

/// Infrastructure as code in CUE, with signed policies on every plan
#[derive(clap::Parser)]
#[command(name = "pravo", bin_name = "pravo", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub flags: GlobalFlags,
}

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Providers(providers::Command),
    /// Turn an OpenTofu root into CUE, import its state, and prove that nothing would change
    Migrate(migrate::Arguments),
    /// Use and publish CUE modules by version
    #[command(subcommand)]
    Mod(modules::Command),
    #[command(flatten)]
    Run(run::Command),
    #[command(flatten)]
    State(state::Command),
    #[command(flatten)]
    Policy(policy::Command),
    /// Look at policies, resources, plans and the log in a browser, and try rules as you type
    Serve(serve::Arguments),
    #[command(flatten)]
    Cue(cue::Command),
    #[command(flatten)]
    Root(root::Command),
}

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Global options", next_display_order = 900)]
pub struct GlobalFlags {
    /// Run as if started in this directory
    #[arg(short = 'C', long, global = true, value_name = "DIR")]
    pub chdir: Option<PathBuf>,
    /// Print JSON on stdout, and progress on stderr
    #[arg(long, global = true)]
    pub json: bool,
    /// Print without colour
    #[arg(long, global = true)]
    pub no_color: bool,
    /// Say more; twice adds the providers' logs
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
    /// Who makes this change, for the log
    #[arg(long, global = true, value_name = "NAME")]
    pub actor: Option<String>,
    /// Why this change is made, for the log
    #[arg(long, global = true, value_name = "TEXT")]
    pub reason: Option<String>,
    /// The identity that opens and signs a sealed state
    #[arg(long, global = true, value_name = "NAME")]
    pub identity: Option<String>,
    /// Keep secrets out of what is printed; =false reveals them [default: true]
    #[arg(long, global = true, value_name = "BOOL", hide_possible_values = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub withhold_sensitive: Option<bool>,
}

pub enum ParsedArguments {
    Command(Box<Cli>),
    /// The text that `--help` or `--version` prints.
    Help(String),
    /// The arguments do not parse. `flags` has only those that say how to print the error.
    UsageError {
        flags: GlobalFlags,
        message: String,
    },
}

pub fn parse(arguments: impl Iterator<Item = OsString>) -> ParsedArguments {
    let definition = examples::attach(Cli::command(), "pravo");
    let arguments = with_two_dashes(arguments, &definition);
    let parsed = definition
        .try_get_matches_from(&arguments)
        .and_then(|mut matches| Cli::from_arg_matches_mut(&mut matches));
    let error = match parsed {
        Ok(cli) => return ParsedArguments::Command(Box::new(cli)),
        Err(error) => error,
    };
    let rendered = error.render().to_string();
    let text = rendered.trim_end();
    let message = match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => {
            return ParsedArguments::Help(text.into());
        }
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            format!("a command is needed\n\n{text}")
        }
        _ => tofu_hint_for(&error).unwrap_or_else(|| text.trim_start_matches("error: ").into()),
    };
    let given = |flag: &str| arguments.iter().any(|argument| argument == flag);
    let flags = GlobalFlags {
        json: given("--json"),
        no_color: given("--no-color"),
        ..GlobalFlags::default()
    };
    ParsedArguments::UsageError { flags, message }
}

/// If the unknown flag or command is one of OpenTofu's, says what to use instead.
fn tofu_hint_for(error: &clap::Error) -> Option<String> {
    let word = match error.kind() {
        ErrorKind::UnknownArgument => error.get(ContextKind::InvalidArg)?,
        ErrorKind::InvalidSubcommand => error.get(ContextKind::InvalidSubcommand)?,
        _ => return None,
    };
    let advice = tofu_hints::advice(&word.to_string())?;
    Some(format!("pravo has no '{word}': {advice}"))
}

/// The arguments of a command and of all its subcommands.
pub fn all_arguments(command: &clap::Command) -> Box<dyn Iterator<Item = &clap::Arg> + '_> {
    let below = command.get_subcommands().flat_map(all_arguments);
    Box::new(command.get_arguments().chain(below))
}

/// Accepts `-auto-approve` for `--auto-approve`, as OpenTofu's users type it. OpenTofu's flags that
/// pravo lacks get a second dash too, or `-target=a` would be read as `-t arget=a`.
fn with_two_dashes(
    arguments: impl Iterator<Item = OsString>,
    definition: &clap::Command,
) -> Vec<OsString> {
    let mut long_flags = HashSet::from(["help", "version"]);
    long_flags.extend(tofu_hints::flags());
    long_flags.extend(all_arguments(definition).filter_map(clap::Arg::get_long));
    let (mut words, mut past_flags) = (Vec::<OsString>::new(), false);
    for mut word in arguments {
        past_flags |= word == "--";
        // An expression may begin with a minus sign.
        let is_value = (words.last()).is_some_and(|last| last == "-e" || last == "--expression");
        let name = (word.to_str()).and_then(|text| text.strip_prefix('-')?.split('=').next());
        if !past_flags && !is_value && name.is_some_and(|name| long_flags.contains(name)) {
            word = OsString::from_iter(["-".into(), word]);
        }
        words.push(word);
    }
    words
}
