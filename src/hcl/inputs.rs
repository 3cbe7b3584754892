//! Collects the values of a root's variables from the same sources as OpenTofu, in its order: the
//! environment, `terraform.tfvars`, `*.auto.tfvars`, and then the command line. The last value
//! wins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pravo_cue::load::{Loader, PackageFiles, ParsedFile, Tags};
use pravo_cue::{Class, Diagnostic, Diagnostics, Position, Presence, Source, Span};

use super::packages::{fields_of, to_diagnostics};
use super::syntax::{self, Attribute, Expr};
use super::tags::{ENVIRONMENT_PREFIX, FILE_SUFFIX, FLAG_PREFIX, UNKNOWN_FLAG, note_ephemeral};
use super::translate::{self, INPUT_ATTRIBUTE};

/// The variables of a root, each with whether text given for it is parsed as HCL or is a string.
struct DeclaredVariables<'a>(BTreeMap<&'a str, bool>);

/// Generates the CUE file that gives the root's `input` its values, or `None` if there are none.
/// Also drops from `tags` the `TF_VAR_` variables that the root does not declare.
pub fn file(
    main: &PackageFiles,
    tags: &mut Tags,
    directory: &Path,
    loader: &mut Loader,
) -> Result<Option<ParsedFile>, Diagnostics> {
    let inputs = main.files.iter().flat_map(|file| fields_of(file, "input"));
    let marked = Vec::from_iter(inputs.filter_map(|(name, field)| {
        let mut attributes = field.attributes.iter();
        Some((name, attributes.find(|it| &*it.name == INPUT_ATTRIBUTE)?))
    }));
    let has = |word| {
        marked
            .iter()
            .map(move |(name, mark)| (*name, mark.words().any(|it| it == word)))
    };
    let declared = DeclaredVariables(has("hcl").collect());
    for (name, _) in has("ephemeral").filter(|it| it.1) {
        note_ephemeral(tags, name);
    }
    tags.variables.retain(|name, _| {
        name.strip_prefix(ENVIRONMENT_PREFIX)
            .is_none_or(|it| declared.0.contains_key(it))
    });
    let mut values = Vec::new();
    for (name, text) in &tags.variables {
        values.extend(
            name.strip_prefix(ENVIRONMENT_PREFIX)
                .map(|it| declared.value(it, text, name))
                .transpose()?,
        );
    }
    if !declared.0.is_empty() {
        for path in automatic_files(directory).map_err(|error| to_diagnostics(&error))? {
            values.extend(read(&path, loader)?);
        }
    }
    for (flag, text) in tags
        .variables
        .iter()
        .filter(|(name, _)| name.starts_with(FLAG_PREFIX))
    {
        if flag.ends_with(FILE_SUFFIX) {
            let path = fs_err::canonicalize(directory.join(text))
                .map_err(|error| to_diagnostics(&error))?;
            values.extend(read(&path, loader)?);
        } else {
            let (name, text) = text
                .split_once('=')
                .ok_or_else(|| source_error("--var takes NAME=VALUE".into()))?;
            values.push(declared.value(name, text, &format!("--var {name}"))?);
        }
    }
    // Several roots may share a file, so it may set variables that this root does not declare.
    let own = values
        .into_iter()
        .filter(|it| declared.0.contains_key(&*it.name));
    let last = BTreeMap::from_iter(own.map(|it| (it.name.clone(), it)));
    let inputs = main.files.iter().flat_map(|file| fields_of(file, "input"));
    let required = inputs
        .filter(|(_, field)| field.presence == Presence::Required)
        .map(|(name, _)| name);
    let unset = required.filter(|name| declared.0.contains_key(name) && !last.contains_key(*name));
    let unknown = Vec::from_iter(unset.filter(|_| tags.variables.contains_key(UNKNOWN_FLAG)));
    let values = Vec::from_iter(last.into_values());
    let has_any = !values.is_empty() || !unknown.is_empty();
    let translated = has_any.then(|| translate::inputs(&main.name, &values, &unknown));
    translated.transpose().map_err(|errors| {
        let mut faults = values.iter().filter_map(|it| secret_fault(main, it));
        faults.next().map_or(errors, Into::into)
    })
}

/// The error for a sensitive variable whose value cannot be translated. The translator's own would
/// quote the value: a string that has lost its quotes is an undeclared name.
fn secret_fault(main: &PackageFiles, given: &Attribute) -> Option<Diagnostic> {
    let inputs = main.files.iter().flat_map(|file| fields_of(file, "input"));
    let mut marks =
        (inputs.filter(|(name, _)| *name == given.name)).flat_map(|(_, field)| &field.attributes);
    marks.find(|it| &*it.name == "pravo" && it.words().any(|word| word == "sensitive"))?;
    translate::inputs(&main.name, std::slice::from_ref(given), &[]).err()?;
    let message = format!(
        "the value of the sensitive variable {} is not a constant; a string in it may lack its quotes",
        given.name
    );
    Some(Diagnostic {
        is_sensitive: true,
        ..source_error(message).at(given.at.clone(), "here")
    })
}

fn read(path: &Path, loader: &mut Loader) -> Result<Vec<Attribute>, Diagnostics> {
    let source = loader.read(path)?;
    syntax::parse_values(&source.as_foreign(source.name()))
}

fn source_error(message: String) -> Diagnostic {
    Diagnostic::new(Class::Source, message)
}

impl DeclaredVariables<'_> {
    /// Reads the text given for a variable. Messages show `origin` in its place, since the text may
    /// be a secret.
    fn value(&self, name: &str, text: &str, origin: &str) -> Result<Attribute, Diagnostics> {
        let Some(&is_hcl) = self.0.get(name) else {
            return Err(source_error(format!("the root has no variable {name}")).into());
        };
        let span = Span {
            start: 0,
            end: origin.len() as u32,
        };
        let at = Position {
            source: Source::new(origin, origin),
            span,
        };
        let value = if is_hcl {
            syntax::parse_expression(text, &at)?
        } else {
            Expr::text(text, &at)
        };
        Ok(Attribute {
            name: name.to_owned(),
            value,
            at,
        })
    }
}

fn automatic_files(directory: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs_err::read_dir(fs_err::canonicalize(directory)?)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = name.strip_suffix(syntax::JSON_SUFFIX).unwrap_or(&name);
        let rank = [name == "terraform.tfvars", name.ends_with(".auto.tfvars")]
            .iter()
            .position(|&it| it);
        files.extend(rank.map(|rank| (rank, path.clone())));
    }
    files.sort();
    Ok(files.into_iter().map(|(_, path)| path).collect())
}
