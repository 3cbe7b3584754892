//! `pravo eval`, which prints the root or an expression with the state's recorded values filled in.

use crate::cli::state::{self, OpenMode};
use crate::cli::values::{has_unknown, print_json, revealed, with_copies_marked};
use crate::cli::{CommandResult, Context, Exit, Failure, TagFlags};
use crate::engine::root::Inspection;

#[derive(clap::Args)]
pub struct Arguments {
    /// Evaluate this, in the scope of the root
    #[arg(short, long, allow_hyphen_values = true)]
    expression: Option<String>,
    /// Fail unless the result is concrete and known
    #[arg(short, long)]
    concrete: bool,
    /// Show optional fields too
    #[arg(short = 'O', long)]
    optional: bool,
    /// Print a policy's rule as it is stored, or a string without quotes
    #[arg(long, requires = "expression")]
    raw: bool,
    #[command(flatten)]
    tags: TagFlags,
}

pub fn run(arguments: &Arguments, context: &Context) -> CommandResult {
    let (tags, functions) = (arguments.tags.resolve()?, super::functions(context));
    let mut root = Inspection::load(context.directory(), &tags, &functions)?;
    if let Some(expression) = arguments.expression.as_ref().filter(|_| arguments.raw)
        && let Some(rule) = root.rule(expression)?
    {
        context.out_exact(rule);
        return Ok(Exit::Success);
    }
    let is_for_a_program = context.json() || arguments.raw;
    if context.withholds_unless_requested(arguments.expression.is_some() && is_for_a_program) {
        root.find_secrets(context.variables(), context.secrets());
    }
    match root.settings(context.variables())? {
        None => print(&mut root, arguments, context),
        Some(settings) => context.block_on(async {
            let state = state::open(context, &settings.state, OpenMode::Values);
            root.fill_from(&state.await?.snapshot());
            print(&mut root, arguments, context)
        }),
    }
}

fn print(root: &mut Inspection, arguments: &Arguments, context: &Context) -> CommandResult {
    let value = root.select(arguments.expression.as_deref())?;
    let raw = root.string(value);
    // Asking for a value by name reveals it. In text output that does not extend to the secrets
    // inside a struct that was asked for.
    let is_named = arguments.expression.is_some()
        && (context.json() || arguments.raw || raw.is_some() || root.is_sensitive(value));
    let withholds = context.withholds_unless_requested(is_named);
    let copied = context.secrets().distinctive();
    if let Some(text) = raw.filter(|_| arguments.raw && !withholds && !context.json()) {
        context.out_exact(text);
        return Ok(Exit::Success);
    }
    if !(arguments.concrete || context.json()) {
        let text = root.render(value, arguments.optional, !withholds);
        let text = text.trim_end();
        context.out(if withholds {
            copied.mask_copies(text)
        } else {
            text.into()
        });
        return Ok(Exit::Success);
    }
    let data = root
        .export(value)
        .map_err(|error| Failure::from(error).with_exit(Exit::Error))?;
    if arguments.concrete && has_unknown(&data) {
        return Err(Failure::error(
            "the value is not concrete: part of it is known only after apply",
        ));
    }
    let shown = match withholds {
        true => with_copies_marked(&data, &copied),
        false => revealed(&data),
    };
    match context.json() {
        true => print_json(&shown, context),
        false => context.out(root.render_data(shown).trim_end()),
    }
    Ok(Exit::Success)
}
