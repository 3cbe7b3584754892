//! What the environment and the command line say of a root's variables. It travels in the tags'
//! variables, so that a saved plan carries it.
//!
//! Of an ephemeral variable the plan carries only the name, and its apply is given a value again.

use std::collections::BTreeSet;

use pravo_cue::load::Tags;

pub const ENVIRONMENT_PREFIX: &str = "TF_VAR_";
pub const FLAG_PREFIX: &str = "-var";
pub const FILE_SUFFIX: &str = "-file";

/// Before the name of an ephemeral variable that the environment or a flag gives a value.
const EPHEMERAL_PREFIX: &str = "-ephemeral:";
pub const UNCHECKED_FLAG: &str = "-no-preconditions";
pub const UNKNOWN_FLAG: &str = "-unset-is-unknown";

/// With these tags, a variable that must be given a value and has none is unknown, and no error.
pub fn with_unknown_variables(mut tags: Tags) -> Tags {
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
