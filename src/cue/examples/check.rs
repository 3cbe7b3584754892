//! Checks YAML files against a CUE definition, and prints them with their defaults filled in.
//!
//! ```sh
//! cargo run --example check -- schema.cue '#Server' server.yaml
//! ```

use miette::{IntoDiagnostic, WrapErr, bail};
use pravo_cue::Cue;

fn main() -> miette::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [schema, definition, files @ ..] = &arguments[..] else {
        bail!("usage: check DIRECTORY_OR_FILE DEFINITION FILE.yaml...");
    };
    let schema = Cue::load(schema)?.lookup(definition)?;
    for file in files {
        let text = std::fs::read_to_string(file).into_diagnostic();
        let text = text.wrap_err_with(|| format!("cannot read {file}"))?;
        for document in Cue::from_yaml_stream(file, &text)? {
            print!("---\n{}", schema.unify(&document).to_yaml()?);
        }
    }
    Ok(())
}
