//! `pravo cue export` and `pravo cue eval`, which evaluate their inputs and print the result.

use std::path::Path;

use clap::ValueEnum;
use pravo_cue::encoding::{toml, yaml};
use pravo_cue::{Class, Diagnostic, Diagnostics, Evaluator, RenderOptions, Value};

use super::paths::STDIN;
use super::replace::replace;
use super::select::{DocumentMode, Selection};
use crate::cli::{CommandResult, Context, Exit, Failure};

const MAX_TOML: usize = 1 << 30;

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
    /// Write to this file, in the format that its name or a prefix such as toml: gives
    #[arg(short, long, value_name = "FILE")]
    outfile: Option<String>,
    /// Let --outfile replace a file
    #[arg(short, long)]
    force: bool,
}

impl Export {
    /// The output format, and the file to write unless the output goes to stdout.
    fn destination(&self, default_format: Format) -> Result<(Format, Option<&Path>), Failure> {
        let outfile = self.outfile.as_deref().unwrap_or(STDIN);
        let (stated, name) = match outfile.split_once(':') {
            Some((prefix, name)) if self.out.is_none() => {
                let unknown = |_| Failure::error(format!("unknown format {prefix} in {outfile}"));
                (
                    Some(Format::from_str(prefix, false).map_err(unknown)?),
                    name,
                )
            }
            _ => (self.out, outfile),
        };
        if name == STDIN {
            return Ok((stated.unwrap_or(default_format), None));
        }
        let path = Path::new(name);
        if path.is_file() && !self.force {
            return Err(Failure::error(format!(
                "{name} exists; --force replaces it"
            )));
        }
        let implied = || match path.extension()?.to_str()? {
            "yml" => Some(Format::Yaml),
            "txt" => Some(Format::Text),
            extension => Format::from_str(extension, true).ok(),
        };
        let unknown = || {
            Failure::error(format!(
                "cannot tell a format from the name {name}; add --out"
            ))
        };
        Ok((stated.or_else(implied).ok_or_else(unknown)?, Some(path)))
    }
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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Json,
    Yaml,
    Toml,
    Cue,
    /// A string as it is
    Text,
}

/// How a value is printed as CUE.
#[derive(Clone, Copy, Default)]
struct CueStyle {
    incomplete: bool,
    optional: bool,
    hidden: bool,
    /// cue indents with spaces in `eval`, and with tabs elsewhere.
    spaces: bool,
}

pub fn export(args: Export, context: &Context) -> CommandResult {
    print(args, Format::Json, CueStyle::default(), context)
}

pub fn eval(args: Eval, context: &Context) -> CommandResult {
    let default_format = if context.json() {
        Format::Json
    } else {
        Format::Cue
    };
    let style = CueStyle {
        incomplete: !args.concrete,
        optional: args.show_optional,
        hidden: args.show_hidden,
        spaces: true,
    };
    print(args.export, default_format, style, context)
}

/// Prints nothing unless everything evaluates, so that partial output is never mistaken for the
/// whole.
fn print(
    args: Export,
    default_format: Format,
    style: CueStyle,
    context: &Context,
) -> CommandResult {
    let (format, file) = args.destination(default_format)?;
    let names_each = format == Format::Cue && args.expression.len() > 1;
    let mut output = Vec::new();
    args.selection.for_each_value(
        &args.expression,
        DocumentMode::Merged,
        context,
        |evaluator, selected| {
            match (format, selected.expression) {
                (_, Some(expression)) if names_each => output.push(format!("// {expression}\n")),
                (Format::Yaml, _) if !output.is_empty() => output.push("---\n".into()),
                (Format::Cue, _) if !output.is_empty() => output.push("// ---\n".into()),
                _ => {}
            }
            output.push(encode(evaluator, selected.value, format, style)?);
            Ok(())
        },
    )?;
    match file {
        Some(path) => replace(path, &output.concat())?,
        None => output.iter().for_each(|part| context.out_exact(part)),
    }
    Ok(Exit::Success)
}

/// Encodes a value with its sensitive parts revealed: `@pravo(sensitive)` means nothing to cue, and
/// a placeholder would be a wrong value.
fn encode(
    evaluator: &mut Evaluator,
    value: Value,
    format: Format,
    style: CueStyle,
) -> Result<String, Diagnostics> {
    Ok(match format {
        Format::Json => evaluator.reveal_as_json(value)? + "\n",
        Format::Yaml => yaml::write(&evaluator.reveal(value)?),
        Format::Toml => toml::write(&evaluator.reveal(value)?, MAX_TOML).map_err(|error| {
            let class = match error {
                toml::WriteError::Null(_) => Class::Conflict,
                toml::WriteError::TooLarge(_) => Class::Limit,
            };
            Diagnostic::new(class, error.to_string())
        })?,
        Format::Text => match evaluator.reveal(value)?.as_str() {
            Some(text) => format!("{text}\n"),
            None => {
                return Err(Diagnostic::new(Class::Conflict, "--out text needs a string").into());
            }
        },
        Format::Cue => {
            evaluator.check(value, !style.incomplete)?;
            let options = RenderOptions {
                optional: style.optional,
                definitions: style.incomplete,
                hidden: style.hidden,
                reveal: true,
                results: false,
            };
            let text = evaluator.render(value, options);
            let indent = if style.spaces { "    " } else { "\t" };
            let lines = text.trim_end_matches('\n').split('\n').map(|line| {
                let content = line.trim_start_matches('\t');
                format!("{}{content}\n", indent.repeat(line.len() - content.len()))
            });
            lines.collect()
        }
    })
}
