//! Turns a draft from the studio into a CUE file for the user to copy, after checking in memory
//! that the root would load with it.

use std::sync::Arc;

use pravo_cue::load::ParsedFile;
use pravo_cue::{Position, Source};
use serde::{Deserialize, Serialize};

use super::studio::{compile_draft, require_small};
use crate::engine::root::{Root, RootError};
use crate::files::cue_files;
use crate::model::{Address, AttrStep};
use crate::policy::{DeclaredPolicy, DraftPlacement, DraftRule, RuleError, Terms};
use crate::serve::viewer::{Result, ViewerSettings, Workspace};

/// This bounds the nesting of the file: each label is one more level, and the parser limits those.
const MAX_NAME_LENGTH: usize = 200;

#[derive(Deserialize)]
pub struct CopyRequest {
    text: String,
    #[serde(default)]
    terms: Terms,
    name: String,
    #[serde(default)]
    description: String,
}

#[derive(Default, Serialize)]
pub struct PolicyFile {
    /// The policy's name as pravo writes it, which may be with quotes.
    name: String,
    /// The text of the file.
    file: String,
    /// Where the root declares a policy of this name.
    declared_at: Vec<String>,
    /// The number of the version of this name that is in force.
    in_force: Option<u64>,
    /// The error of a root that does not load, in which case the file could not be checked.
    root_error: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CopyResponse {
    Copy(PolicyFile),
    Refusal(String),
}

/// Why no file can be made of the draft.
#[derive(Debug, thiserror::Error)]
enum CopyError {
    #[error("Give a name such as keep_ledgers, or guards.storage for one inside a struct.")]
    Name,
    #[error("Mend the rule first: {0}")]
    Rule(#[from] RuleError),
    #[error("The root already has {address}{place}, which is not a policy. Choose another name.")]
    Taken { address: Address, place: String },
    #[error("{address}{place} cannot hold a policy. Choose another name.")]
    NoGroup { address: Address, place: String },
    #[error("The root would not load with this policy:\n{0}")]
    Conflict(#[from] RootError),
    #[error(
        "The root would not take a field of this name as the policy that you tried. Choose another name."
    )]
    Altered,
}

pub fn copy(workspace: &Workspace, request: CopyRequest) -> Result<CopyResponse> {
    require_small(&request.text)?;
    let view = workspace.fresh_state_view()?;
    let catalog = view.types.catalog()?;
    let outcome = compile_draft(&request.text, request.terms.clone(), &catalog)
        .map_err(CopyError::from)
        .and_then(|(draft, ..)| make_file(&draft, &request, &workspace.settings));
    Ok(match outcome {
        Ok(mut copy) => {
            let latest = view.snapshot.policy(&copy.name);
            copy.in_force = latest.filter(|it| !it.is_removal()).map(|it| it.seq);
            copy.root_error = (copy.root_error).map(|text| view.redactor.redact_error(&text));
            CopyResponse::Copy(copy)
        }
        // The redactor works line by line, and needs each line to begin with its path.
        Err(refusal @ CopyError::Conflict(_)) => {
            CopyResponse::Refusal(view.redactor.redact_error(&refusal.to_string()))
        }
        Err(refusal) => CopyResponse::Refusal(refusal.to_string()),
    })
}

/// Writes the draft as a file's text, and checks that adding it changes none of the root's other
/// policies.
fn make_file(
    draft: &DraftRule,
    request: &CopyRequest,
    settings: &ViewerSettings,
) -> Result<PolicyFile, CopyError> {
    let labels = labels_of(request.name.trim()).ok_or(CopyError::Name)?;
    let address = Address::new(labels.iter().cloned().map(AttrStep::Key)).ok_or(CopyError::Name)?;
    let root = Root::load(&settings.directory, &settings.tags, &settings.functions);
    let package = match &root {
        Ok(root) => root.package_name().to_owned(),
        Err(_) => likely_package(settings),
    };
    let mut copy = PolicyFile {
        name: address.to_string(),
        file: draft.as_file(&DraftPlacement {
            package: &package,
            top_names: &root.as_ref().map(Root::top_names).unwrap_or_default(),
            labels: &labels,
            description: &request.description,
            terms: &request.terms,
        })?,
        ..PolicyFile::default()
    };
    let (policies, mut root) = match root.and_then(|mut root| Ok((root.policies()?, root))) {
        Ok(loaded) => loaded,
        Err(error) => {
            copy.root_error = Some(error.to_string());
            return Ok(copy);
        }
    };
    if policies.iter().any(|policy| policy.name == copy.name) {
        let parts = root.declaration(&address).map(|it| it.parts);
        copy.declared_at = parts.iter().flatten().map(file_and_line).collect();
        if copy.declared_at.is_empty() {
            copy.declared_at.push("an imported package".to_owned());
        }
        return Ok(copy);
    }
    if let Some(obstacle) = root.obstacle(&address) {
        let place = obstacle
            .position
            .map(|at| format!(" ({})", file_and_line(&at)));
        let (is_same_address, place) = (obstacle.address == address, place.unwrap_or_default());
        let address = obstacle.address;
        return Err(match is_same_address {
            true => CopyError::Taken { address, place },
            false => CopyError::NoGroup { address, place },
        });
    }
    // A pattern constraint may apply to the new field, and a comprehension may read it, so the
    // policies are evaluated again with the file added.
    let file = ParsedFile::parse(Source::new("the new file", &copy.file));
    let (mut added, others): (Vec<_>, Vec<_>) = (root.with_file(file.map_err(RuleError::from)?)?)
        .policies()?
        .into_iter()
        .partition(|policy| policy.name == copy.name);
    let is_unchanged = |old: &DeclaredPolicy| {
        let mut others = others.iter();
        others.any(|it| (&it.name, &it.text, &it.terms) == (&old.name, &old.text, &old.terms))
    };
    let has_terms = added.pop().is_some_and(|it| it.terms == request.terms);
    (has_terms && policies.iter().all(is_unchanged))
        .then_some(copy)
        .ok_or(CopyError::Altered)
}

/// Splits a policy's name, an address without indices, into labels. A label such as `no-deletes` is
/// accepted without its quotes, which people leave out.
fn labels_of(name: &str) -> Option<Vec<Arc<str>>> {
    (name.len() <= MAX_NAME_LENGTH).then_some(())?;
    let Ok(address) = name.parse::<Address>() else {
        let is_forbidden = |c: char| c.is_control() || "\"[]".contains(c);
        let labels = name.split('.').map(str::trim);
        let labels =
            labels.map(|it| (!it.is_empty() && !it.contains(is_forbidden)).then(|| it.into()));
        return labels.collect();
    };
    let labels = address.steps().iter().map(|step| match step {
        AttrStep::Key(key) => Some(key.clone()),
        AttrStep::Index(_) => None,
    });
    labels.collect()
}

/// Guesses the package name of a root that does not load, from the first file that has a package
/// clause.
fn likely_package(settings: &ViewerSettings) -> String {
    let mut paths = cue_files(&settings.directory).into_iter().flatten();
    let package = paths.find_map(|path| {
        let text = fs_err::read_to_string(path).ok()?;
        // The rest of the file may be what does not parse.
        let clause = text
            .lines()
            .find(|line| line.contains("package ") && !line.starts_with("//"))?;
        let file = ParsedFile::parse(Source::new("", clause)).ok()?;
        Some(file.ast.package()?.name.to_string())
    });
    package.unwrap_or_else(|| "main".to_owned())
}

fn file_and_line(position: &Position) -> String {
    let file = position.source.name().trim_start_matches("./");
    format!("{file} line {}", position.line_and_column().0)
}
