//! Makes a file of a draft, and tries it in the root before anybody pastes it there.

use std::sync::Arc;

use pravo_cue::load::ParsedFile;
use pravo_cue::{Position, Source};
use serde::{Deserialize, Serialize};

use super::studio::{require_small, usable};
use crate::engine::root::{Root, RootError};
use crate::files::cue_files;
use crate::model::{Address, Step};
use crate::policy::{Declared, Draft, Placement, RuleError, Terms};
use crate::serve::viewer::{Result, Settings, Workspace};

/// Each label is one more level of nesting, and the parser takes only so many.
const LONGEST_NAME: usize = 200;

#[derive(Deserialize)]
pub struct Question {
    text: String,
    #[serde(default)]
    terms: Terms,
    name: String,
    #[serde(default)]
    description: String,
}

#[derive(Default, Serialize)]
pub struct Copy {
    /// As pravo writes it, which may be with quotes.
    name: String,
    file: String,
    /// Where the root declares a policy of this name.
    declared_at: Vec<String>,
    /// The number of the version of this name that is in force.
    in_force: Option<u64>,
    /// Why the file could not be tried.
    root_error: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Copy(Copy),
    Refusal(String),
}

/// Why there is no file.
#[derive(Debug, thiserror::Error)]
enum Refusal {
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

pub fn copy(workspace: &Workspace, question: Question) -> Result<Answer> {
    require_small(&question.text)?;
    let estate = workspace.fresh_estate()?;
    let catalog = estate.types.catalog()?;
    let made = usable(&question.text, question.terms.clone(), &catalog)
        .map_err(Refusal::from)
        .and_then(|(draft, ..)| make(&draft, &question, &workspace.settings));
    Ok(match made {
        Ok(mut copy) => {
            let latest = estate.snapshot.policy(&copy.name);
            copy.in_force = latest.filter(|it| !it.is_removal()).map(|it| it.seq);
            copy.root_error = (copy.root_error).map(|text| estate.veil.scrub_error(&text));
            Answer::Copy(copy)
        }
        // The veil reads an error by its lines, each of which must begin with its path.
        Err(refusal @ Refusal::Conflict(_)) => {
            Answer::Refusal(estate.veil.scrub_error(&refusal.to_string()))
        }
        Err(refusal) => Answer::Refusal(refusal.to_string()),
    })
}

fn make(draft: &Draft, question: &Question, settings: &Settings) -> Result<Copy, Refusal> {
    let labels = labels_of(question.name.trim()).ok_or(Refusal::Name)?;
    let address = Address::new(labels.iter().cloned().map(Step::Key)).ok_or(Refusal::Name)?;
    let root = Root::load(&settings.directory, &settings.tags, &settings.functions);
    let package = match &root {
        Ok(root) => root.package_name().to_owned(),
        Err(_) => likely_package(settings),
    };
    let mut copy = Copy {
        name: address.to_string(),
        file: draft.as_file(&Placement {
            package: &package,
            top_names: &root.as_ref().map(Root::top_names).unwrap_or_default(),
            labels: &labels,
            description: &question.description,
            terms: &question.terms,
        })?,
        ..Copy::default()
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
        copy.declared_at = parts.iter().flatten().map(place_of).collect();
        if copy.declared_at.is_empty() {
            copy.declared_at.push("an imported package".to_owned());
        }
        return Ok(copy);
    }
    if let Some(obstacle) = root.obstacle(&address) {
        let place = obstacle.position.map(|at| format!(" ({})", place_of(&at)));
        let (is_there, place) = (obstacle.address == address, place.unwrap_or_default());
        let address = obstacle.address;
        return Err(match is_there {
            true => Refusal::Taken { address, place },
            false => Refusal::NoGroup { address, place },
        });
    }
    // A pattern may apply to the new field, and a loop may read it.
    let file = ParsedFile::parse(Source::new("the new file", &copy.file));
    let (mut added, others): (Vec<_>, Vec<_>) = (root.with_file(file.map_err(RuleError::from)?)?)
        .policies()?
        .into_iter()
        .partition(|policy| policy.name == copy.name);
    let stays = |old: &Declared| {
        let mut others = others.iter();
        others.any(|it| (&it.name, &it.text, &it.terms) == (&old.name, &old.text, &old.terms))
    };
    let has_terms = added.pop().is_some_and(|it| it.terms == question.terms);
    (has_terms && policies.iter().all(stays))
        .then_some(copy)
        .ok_or(Refusal::Altered)
}

/// A name is an address without indices. People leave out the quotes of `no-deletes`.
fn labels_of(name: &str) -> Option<Vec<Arc<str>>> {
    (name.len() <= LONGEST_NAME).then_some(())?;
    let Ok(address) = name.parse::<Address>() else {
        let is_odd = |c: char| c.is_control() || "\"[]".contains(c);
        let labels = name.split('.').map(str::trim);
        let labels = labels.map(|it| (!it.is_empty() && !it.contains(is_odd)).then(|| it.into()));
        return labels.collect();
    };
    let labels = address.steps().iter().map(|step| match step {
        Step::Key(key) => Some(key.clone()),
        Step::Index(_) => None,
    });
    labels.collect()
}

/// The first that a file names, for a root that does not load.
fn likely_package(settings: &Settings) -> String {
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

fn place_of(position: &Position) -> String {
    let file = position.source.name().trim_start_matches("./");
    format!("{file} line {}", position.line_and_column().0)
}
