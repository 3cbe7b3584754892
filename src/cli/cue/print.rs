//! `pravo cue export` and `pravo cue eval`.

use pravo_cue::encoding::yaml;
use pravo_cue::{Class, Diagnostic, Diagnostics, Evaluator, RenderOptions, Value};

use super::select::{Documents, Selection};
use crate::cli::{Context, Exit, Outcome};

#[derive(clap::Args)]
pub struct Export {
    #[command(flatten)]
    selection: Selection,
    /// Print this expression instead of the whole; may be repeated
    #[arg(short, long, value_name = "EXPR", allow_hyphen_values = true)]
    expression: Vec<String>,
    /// The format to print in
    #[arg(long, value_name = "FORMAT")]
    out: Option<Format>,
}

#[derive(clap::Args)]
pub struct Eval {
    #[command(flatten)]
    export: Export,
    /// Demand a concrete value
    #[arg(short, long)]
    concrete: bool,
    /// Also print optional fields
    #[arg(short = 'O', long)]
    show_optional: bool,
    /// Also print hidden fields
    #[arg(short = 'H', long)]
    show_hidden: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Json,
    Yaml,
    Cue,
    /// A string as it is
    Text,
}

/// How a value is printed as CUE.
#[derive(Clone, Copy, Default)]
struct Detail {
    incomplete: bool,
    optional: bool,
    hidden: bool,
    /// cue indents with spaces in `eval`, and with tabs elsewhere.
    spaces: bool,
}

pub fn export(args: Export, context: &Context) -> Outcome {
    print(args, Format::Json, Detail::default(), context)
}

pub fn eval(args: Eval, context: &Context) -> Outcome {
    let usual = if context.json() {
        Format::Json
    } else {
        Format::Cue
    };
    let detail = Detail {
        incomplete: !args.concrete,
        optional: args.show_optional,
        hidden: args.show_hidden,
        spaces: true,
    };
    print(args.export, usual, detail, context)
}

/// Prints nothing unless everything evaluates, so that no reader takes a part for the whole.
fn print(args: Export, usual: Format, detail: Detail, context: &Context) -> Outcome {
    let format = args.out.unwrap_or(usual);
    let names_each = format == Format::Cue && args.expression.len() > 1;
    let mut output = Vec::new();
    args.selection.each(
        &args.expression,
        Documents::Merged,
        context,
        |evaluator, subject| {
            match (format, subject.expression) {
                (_, Some(expression)) if names_each => output.push(format!("// {expression}\n")),
                (Format::Yaml, _) if !output.is_empty() => output.push("---\n".into()),
                (Format::Cue, _) if !output.is_empty() => output.push("// ---\n".into()),
                _ => {}
            }
            output.push(written(evaluator, subject.value, format, detail)?);
            Ok(())
        },
    )?;
    output.iter().for_each(|part| context.out_exact(part));
    Ok(Exit::Success)
}

/// `@pravo(sensitive)` means nothing to cue, and a placeholder in its place would be a wrong value.
fn written(
    evaluator: &mut Evaluator,
    value: Value,
    format: Format,
    detail: Detail,
) -> Result<String, Diagnostics> {
    Ok(match format {
        Format::Json => evaluator.reveal_as_json(value)? + "\n",
        Format::Yaml => yaml::write(&evaluator.reveal(value)?),
        Format::Text => match evaluator.reveal(value)?.as_str() {
            Some(text) => format!("{text}\n"),
            None => {
                return Err(Diagnostic::new(Class::Conflict, "--out text needs a string").into());
            }
        },
        Format::Cue => {
            evaluator.check(value, !detail.incomplete)?;
            let options = RenderOptions {
                optional: detail.optional,
                definitions: detail.incomplete,
                hidden: detail.hidden,
                reveal: true,
                results: false,
            };
            let text = evaluator.render(value, options);
            let indent = if detail.spaces { "    " } else { "\t" };
            let lines = text.trim_end_matches('\n').split('\n').map(|line| {
                let content = line.trim_start_matches('\t');
                format!("{}{content}\n", indent.repeat(line.len() - content.len()))
            });
            lines.collect()
        }
    })
}
