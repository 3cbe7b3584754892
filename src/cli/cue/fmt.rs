//! `pravo fmt` and `pravo cue fmt`, which format CUE files or check that they are formatted.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pravo_cue::load::has_extension;
use pravo_cue::{Diagnostics, Source, format, syntax};

use super::paths::{STDIN, directories_under, read_input};
use super::replace::replace;
use crate::cli::{CommandResult, Context, Exit, Failure};
use crate::files::cue_files;

#[derive(clap::Args)]
pub struct Args {
    /// Files, directories, DIR/... for a whole tree, or - for stdin
    #[arg(default_value = ".", value_name = "PATH")]
    paths: Vec<String>,
    /// Change nothing; name the files that are not formatted, and exit 1 if there are any
    #[arg(long)]
    check: bool,
}

/// Whether the names of the rewritten files are printed. `cue fmt` does not print them.
#[derive(PartialEq)]
pub enum FmtOutput {
    Changes,
    Nothing,
}

pub fn run(args: Args, report: FmtOutput, context: &Context) -> CommandResult {
    let mut formatted = Vec::new();
    let mut errors = Vec::new();
    for path in files(&args.paths)? {
        match reformat(&path) {
            Ok((source, text)) => formatted.push((path, text != source.text(), text)),
            Err(Diagnostics(more)) => errors.extend(more),
        }
    }
    if !errors.is_empty() {
        return Err(Failure::cue(Exit::Error, "", Diagnostics(errors)));
    }

    let mut named = Vec::new();
    for (path, differs, text) in formatted {
        if path == Path::new(STDIN) && !args.check {
            context.out_exact(text);
        } else if differs {
            if !args.check {
                replace(&path, &text)?;
            }
            let name = path
                .strip_prefix(".")
                .unwrap_or(&path)
                .display()
                .to_string();
            if !context.json() && (args.check || report == FmtOutput::Changes) {
                context.out(name.as_str());
            }
            named.push(name);
        }
    }
    if context.json() && (args.check || !args.paths.iter().any(|path| path == STDIN)) {
        context.out_json(&serde_json::json!({ "files": named }));
    }
    Ok(if args.check && !named.is_empty() {
        Exit::Error
    } else {
        Exit::Success
    })
}

fn files(paths: &[String]) -> Result<Vec<PathBuf>, Failure> {
    let mut files = Vec::new();
    for path in paths {
        if let Some(directories) = directories_under(path)? {
            for directory in directories {
                files.extend(cue_files(&directory)?);
            }
        } else if Path::new(path).is_dir() {
            files.extend(cue_files(Path::new(path))?);
        } else if path == STDIN || has_extension(path, "cue") {
            files.push(path.into());
        } else {
            return Err(Failure::error(format!(
                "{path} is not a .cue file or a directory"
            )));
        }
    }
    Ok(files)
}

fn reformat(path: &Path) -> Result<(Arc<Source>, String), Diagnostics> {
    let source = read_input(path)?;
    let text = format::file(&syntax::parse(&source)?);
    Ok((source, text))
}
