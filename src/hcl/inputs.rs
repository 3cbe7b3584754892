//! The values of a root's variables, from where OpenTofu takes them and in its order: the
//! environment, `terraform.tfvars`, `*.auto.tfvars`, and then the command line. The last counts.
//!
//! What is not in a file travels in the tags' variables, so that a saved plan carries it.
//! Of an ephemeral variable the plan carries only the name, and its apply is given a value again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use pravo_cue::load::{Loader, PackageFiles, ParsedFile, Tags};
use pravo_cue::{Class, Diagnostic, Diagnostics, Position, Presence, Source, Span};

use super::packages::{failure, fields_of};
use super::syntax::{self, Attribute, Expr};
use super::translate::{self, INPUT_ATTRIBUTE};

pub const ENVIRONMENT_PREFIX: &str = "TF_VAR_";
const FLAG_PREFIX: &str = "-var";
const FILE_SUFFIX: &str = "-file";

/// Before the name of an ephemeral variable that the environment or a flag gives a value.
const EPHEMERAL_PREFIX: &str = "-ephemeral:";
pub const UNCHECKED_FLAG: &str = "-no-preconditions";
const UNKNOWN_FLAG: &str = "-unset-is-unknown";

/// With these tags, a variable that must be given a value and has none is unknown, and no error.
pub fn with_unknown_variables(tags: &Tags) -> Tags {
    let mut tags = tags.clone();
    tags.variables.insert(UNKNOWN_FLAG.into(), String::new());
    tags
}

/// With these tags, the preconditions of modules' outputs hold nothing up. They must not keep an
/// estate from being destroyed, or looked at.
pub fn without_preconditions(mut tags: Tags) -> Tags {
    tags.variables.insert(UNCHECKED_FLAG.into(), String::new());
    tags
}

/// What the command line says of variables.
#[derive(Clone)]
pub enum Given {
    /// `NAME=VALUE`
    Value(String),
    File(String),
}

impl Given {
    /// Its entry among the tags' variables, whose names keep the flags in order.
    pub fn entry(&self, position: usize) -> (String, String) {
        match self {
            Given::Value(text) => (format!("{FLAG_PREFIX}{position:06}"), text.clone()),
            Given::File(path) => (
                format!("{FLAG_PREFIX}{position:06}{FILE_SUFFIX}"),
                path.clone(),
            ),
        }
    }
}

/// Whether one of the tags' variables is for a root's input, and not for a `@tag`.
pub fn is_input(name: &str) -> bool {
    [
        ENVIRONMENT_PREFIX,
        FLAG_PREFIX,
        EPHEMERAL_PREFIX,
        UNKNOWN_FLAG,
        UNCHECKED_FLAG,
    ]
    .iter()
    .any(|it| name.starts_with(it))
}

/// The variable to which one of the tags' variables gives a value.
fn assigned<'a>(key: &'a str, text: &'a str) -> Option<&'a str> {
    let is_flag = key.starts_with(FLAG_PREFIX) && !key.ends_with(FILE_SUFFIX);
    let flagged = || text.split_once('=').filter(|_| is_flag).map(|it| it.0);
    key.strip_prefix(ENVIRONMENT_PREFIX).or_else(flagged)
}

fn ephemeral_names(tags: &Tags) -> BTreeSet<&str> {
    let keys = tags.variables.keys();
    keys.filter_map(|it| it.strip_prefix(EPHEMERAL_PREFIX))
        .collect()
}

/// The tags of a loaded root, as a plan may keep them.
pub fn without_ephemeral(tags: &Tags) -> Tags {
    let (names, mut kept) = (ephemeral_names(tags), tags.clone());
    (kept.variables).retain(|key, text| assigned(key, text).is_none_or(|it| !names.contains(it)));
    kept
}

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error(
        "the plan does not keep the ephemeral variable {0}; pass --var {0}=VALUE or set TF_VAR_{0}"
    )]
    Missing(String),
    #[error(
        "the plan carries the values of its variables, and was not made with these; leave out --var and --var-file"
    )]
    Different,
}

/// The tags with which a plan is applied: its own, and the ephemeral values of those `given`.
/// Any other flag must repeat one that the plan was made with.
pub fn with_ephemeral(planned: &Tags, given: &Tags) -> Result<Tags, ReplayError> {
    let (names, mut tags) = (ephemeral_names(planned), planned.clone());
    let mut missing = names.clone();
    for (key, text) in &given.variables {
        let flag = key.strip_prefix(FLAG_PREFIX);
        if let Some(name) = assigned(key, text).filter(|it| names.contains(it)) {
            missing.remove(name);
            // It sorts after the plan's own flags.
            let key = flag.map_or_else(|| key.clone(), |at| format!("{FLAG_PREFIX}_{at}"));
            tags.variables.insert(key, text.clone());
        } else if flag.is_some() && !planned.variables.values().any(|it| it == text) {
            return Err(ReplayError::Different);
        }
    }
    (missing.first()).map_or(Ok(tags), |name| Err(ReplayError::Missing(name.to_string())))
}

/// The variables of a root, each with whether text that is given for it is HCL.
struct Declared<'a>(BTreeMap<&'a str, bool>);

/// The file that gives a root's `input` its values, if it has any.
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
    let declared = Declared(has("hcl").collect());
    for (name, _) in has("ephemeral").filter(|it| it.1) {
        if (tags.variables.iter()).any(|(key, text)| assigned(key, text) == Some(name)) {
            tags.variables
                .insert(format!("{EPHEMERAL_PREFIX}{name}"), String::new());
        }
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
        for path in automatic_files(directory).map_err(|error| failure(&error))? {
            values.extend(read(&path, loader)?);
        }
    }
    for (flag, text) in tags
        .variables
        .iter()
        .filter(|(name, _)| name.starts_with(FLAG_PREFIX))
    {
        if flag.ends_with(FILE_SUFFIX) {
            let path =
                fs_err::canonicalize(directory.join(text)).map_err(|error| failure(&error))?;
            values.extend(read(&path, loader)?);
        } else {
            let (name, text) = text
                .split_once('=')
                .ok_or_else(|| refusal("--var takes NAME=VALUE".into()))?;
            values.push(declared.value(name, text, &format!("--var {name}"))?);
        }
    }
    // Several roots may share a file, so it may have more than this one declares.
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
    has_any
        .then(|| translate::inputs(&main.name, &values, &unknown))
        .transpose()
}

fn read(path: &Path, loader: &mut Loader) -> Result<Vec<Attribute>, Diagnostics> {
    let source = loader.read(path)?;
    syntax::parse_values(&source.as_foreign(source.name()))
}

fn refusal(message: String) -> Diagnostic {
    Diagnostic::new(Class::Source, message)
}

impl Declared<'_> {
    /// Messages call the text by `origin`. They cannot show it, since it may be a secret.
    fn value(&self, name: &str, text: &str, origin: &str) -> Result<Attribute, Diagnostics> {
        let Some(&is_hcl) = self.0.get(name) else {
            return Err(refusal(format!("the root has no variable {name}")).into());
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
