//! Encodes the `TF_VAR_` variables and the `--var` flags of a root as entries of `Tags::variables`,
//! so that a saved plan carries them.
//!
//! A plan carries only the name of an ephemeral variable, so its apply must be given the value
//! again.

use std::collections::BTreeSet;

use pravo_cue::load::Tags;

pub const ENVIRONMENT_PREFIX: &str = "TF_VAR_";
pub const FLAG_PREFIX: &str = "-var";
pub const FILE_SUFFIX: &str = "-file";

/// Starts the key that records an ephemeral variable which the environment or a flag has set.
const EPHEMERAL_PREFIX: &str = "-ephemeral:";
pub const UNCHECKED_FLAG: &str = "-no-preconditions";
pub const UNKNOWN_FLAG: &str = "-unset-is-unknown";

/// Makes a required variable that has no value unknown, instead of an error.
pub fn with_unknown_variables(mut tags: Tags) -> Tags {
    tags.variables.insert(UNKNOWN_FLAG.into(), String::new());
    tags
}

/// Turns off the preconditions of modules' outputs, which must not keep resources from being
/// destroyed or inspected.
pub fn without_preconditions(mut tags: Tags) -> Tags {
    tags.variables.insert(UNCHECKED_FLAG.into(), String::new());
    tags
}

/// One `--var` or `--var-file` flag.
#[derive(Clone)]
pub enum VariableFlag {
    /// `NAME=VALUE`
    Value(String),
    File(String),
}

impl VariableFlag {
    /// The flag's key and value in `Tags::variables`. The key includes `position`, so the keys sort
    /// in the order of the command line.
    pub fn entry(&self, position: usize) -> (String, String) {
        match self {
            VariableFlag::Value(text) => (format!("{FLAG_PREFIX}{position:06}"), text.clone()),
            VariableFlag::File(path) => (
                format!("{FLAG_PREFIX}{position:06}{FILE_SUFFIX}"),
                path.clone(),
            ),
        }
    }
}

/// Whether a key of `Tags::variables` is one of this module's, and not for a `@tag`.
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

/// The name of the variable that an entry of `Tags::variables` sets, if it sets one.
fn assigned<'a>(key: &'a str, text: &'a str) -> Option<&'a str> {
    let is_flag = key.starts_with(FLAG_PREFIX) && !key.ends_with(FILE_SUFFIX);
    let flagged = || text.split_once('=').filter(|_| is_flag).map(|it| it.0);
    key.strip_prefix(ENVIRONMENT_PREFIX).or_else(flagged)
}

/// Takes note of an ephemeral variable, if the tags give it a value.
pub fn note_ephemeral(tags: &mut Tags, name: &str) {
    if (tags.variables.iter()).any(|(key, text)| assigned(key, text) == Some(name)) {
        (tags.variables).insert(format!("{EPHEMERAL_PREFIX}{name}"), String::new());
    }
}

fn ephemeral_names(tags: &Tags) -> BTreeSet<&str> {
    let keys = tags.variables.keys();
    keys.filter_map(|it| it.strip_prefix(EPHEMERAL_PREFIX))
        .collect()
}

/// The tags of a loaded root without the values of ephemeral variables, for saving in a plan.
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
            // A flag's key sorts after those of the plan's own flags.
            let key = flag.map_or_else(|| key.clone(), |at| format!("{FLAG_PREFIX}_{at}"));
            tags.variables.insert(key, text.clone());
        } else if flag.is_some() && !planned.variables.values().any(|it| it == text) {
            return Err(ReplayError::Different);
        }
    }
    (missing.first()).map_or(Ok(tags), |name| Err(ReplayError::Missing(name.to_string())))
}
