//! `pravo output`, which prints the outputs that the state records.

use std::collections::BTreeMap;

use pravo_cue::nearest;

use super::setup;
use crate::cli::{self, CommandResult, Context, Exit, Failure, TagFlags};
use crate::model::{Address, AttrPath, AttrStep, SENSITIVE, Value};
use crate::state::{OpenMode, Output, Outputs};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print this output alone, even if it is sensitive
    name: Option<String>,
    /// Print a string without quotes, and with no newline added
    #[arg(long, requires = "name")]
    raw: bool,
    #[command(flatten)]
    tags: TagFlags,
}

pub async fn run(arguments: Arguments, context: &Context) -> CommandResult {
    let tags = arguments.tags.resolve()?;
    let state = setup::state(context, &tags, OpenMode::Values).await?;
    let withholds = context.withholds_unless_requested(arguments.name.is_some() || context.json());
    if withholds {
        cli::root::find_secrets(context, &tags, Some(&state.snapshot()));
    }
    let snapshot = state.snapshot();
    let outputs = snapshot.outputs();
    let Some(name) = &arguments.name else {
        print_all(outputs, withholds, context);
        return Ok(Exit::Success);
    };
    let quoted = || outputs.get(&AttrStep::from(name.as_str()).to_string());
    let Some(output) = outputs.get(name).or_else(quoted) else {
        let similar = nearest(name, outputs.keys().map(String::as_str));
        let advice = similar.map_or(String::new(), |other| format!("; did you mean {other}?"));
        return Err(Failure::error(format!(
            "the state records no output {name}{advice}"
        )));
    };
    match &output.value {
        value if withholds && output.holds_secret(context.secrets()) => match context.json() {
            true => context.out_json(&value.redacted(&[AttrPath::default()])),
            false => context.out(SENSITIVE),
        },
        Value::String(text) if arguments.raw => context.out_exact(text.as_bytes()),
        scalar @ (Value::Bool(_) | Value::Number(_)) if arguments.raw => {
            context.out_exact(scalar.on_one_line());
        }
        _ if arguments.raw => {
            return Err(Failure::error(format!(
                "--raw prints a string, a number or a bool, and {name} is none; use --json"
            )));
        }
        value if context.json() => context.out_json(value),
        value => context.out(as_cue(value, 0)),
    }
    Ok(Exit::Success)
}

/// The outputs by name, for JSON. With `withholds`, those that hold a secret are redacted.
pub fn document<'a>(
    outputs: &'a Outputs,
    withholds: bool,
    context: &Context,
) -> BTreeMap<&'a String, Value> {
    let shown = |output: &Output| match withholds && output.holds_secret(context.secrets()) {
        true => output.value.redacted(&[AttrPath::default()]),
        false => output.value.clone(),
    };
    outputs.iter().map(|(name, it)| (name, shown(it))).collect()
}

fn print_all(outputs: &Outputs, withholds: bool, context: &Context) {
    if context.json() {
        return context.out_json(&document(outputs, withholds, context));
    }
    if outputs.is_empty() {
        context.err("The state records no outputs.");
    }
    for (name, output) in outputs {
        let value = if withholds && output.holds_secret(context.secrets()) {
            SENSITIVE.into()
        } else {
            as_cue(&output.value, 0)
        };
        context.out(format!("{}: {value}", label(name)));
    }
}

/// An output's name as one CUE label. The name is an address, which is already quoted correctly if
/// it has a single step.
fn label(name: &str) -> String {
    match name.parse::<Address>() {
        Ok(address) if address.parent().is_none() => address.to_string(),
        _ => AttrStep::from(name).to_string(),
    }
}

/// Formats a value as CUE. A struct takes a line for each field, and a list of scalars stays on
/// one.
fn as_cue(value: &Value, depth: usize) -> String {
    let is_flat = |value: &Value| value.children().next().is_none();
    let (open, close) = match value {
        Value::Map(_) if !is_flat(value) => ('{', '}'),
        Value::List(items) if !items.iter().all(is_flat) => ('[', ']'),
        _ => return value.on_one_line(),
    };
    let indent = "\t".repeat(depth);
    let lines = value.children().map(|(step, child)| match open {
        '{' => format!("{indent}\t{step}: {}\n", as_cue(child, depth + 1)),
        _ => format!("{indent}\t{},\n", as_cue(child, depth + 1)),
    });
    format!("{open}\n{}{indent}{close}", lines.collect::<String>())
}
