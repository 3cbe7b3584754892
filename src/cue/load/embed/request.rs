//! Parses and checks the arguments of one `@embed(…)`, without reading the disk.

use super::super::arguments::Arguments;
use super::super::load_error;
use super::encoding::extension;
use crate::Diagnostic;
use crate::stdlib::matches_glob;
use crate::syntax::ast::Attribute;

pub struct EmbedRequest {
    pub files: Files,
    /// The `type` argument.
    pub kind: Option<String>,
}

/// The files to embed, relative to the CUE file's directory. No step is empty, `.` or `..`.
pub enum Files {
    One(String),
    Glob { pattern: String, may_be_empty: bool },
}

impl EmbedRequest {
    pub fn of(attribute: &Attribute) -> Result<EmbedRequest, Diagnostic> {
        let arguments = Arguments::of(attribute);
        let given = |key| arguments.get(key).filter(|value| !value.is_empty());
        let may_be_empty = arguments.has_flag("allowEmptyGlob");
        let files = match (given("file"), given("glob")) {
            (None, None) => return Err(load_error("it needs file= or glob=")),
            (Some(_), Some(_)) => return Err(load_error("it cannot have both file= and glob=")),
            (Some(_), None) if may_be_empty => {
                return Err(load_error("allowEmptyGlob needs glob="));
            }
            (Some(name), None) => Files::One(check_relative_path(name)?),
            (None, Some(pattern)) => {
                let pattern = check_relative_path(pattern)?;
                matches_glob(&pattern, "").map_err(|cause| {
                    load_error(format!("invalid glob pattern {pattern:?}: {cause}"))
                })?;
                let is_fixed = |ending: &str| !ending.contains(['*', '?', '[', '\\']);
                if given("type").is_none() && !extension(&pattern).is_some_and(is_fixed) {
                    let message = format!("{pattern:?} has no fixed extension, so it needs type=");
                    return Err(load_error(message));
                }
                Files::Glob {
                    pattern,
                    may_be_empty,
                }
            }
        };
        let kind = given("type").map(str::to_owned);
        Ok(EmbedRequest { files, kind })
    }
}

/// Requires a normalized relative path that stays below its directory.
fn check_relative_path(path: &str) -> Result<String, Diagnostic> {
    let is_name = |step: &&str| !matches!(*step, "" | ".");
    let plain = Vec::from_iter(path.split('/').filter(is_name)).join("/");
    let fault = if path.starts_with('/') {
        "is absolute, and only relative paths are allowed".to_owned()
    } else if path.split('/').any(|step| step == "..") {
        "cannot refer to a parent directory".to_owned()
    } else if plain.is_empty() {
        "is a directory".to_owned()
    } else if plain != path {
        format!("is not normalized; use {plain:?}")
    } else {
        return Ok(plain);
    };
    Err(load_error(format!("the path {path:?} {fault}")))
}
