//! Judges a draft of a rule, as its author types.

use std::collections::BTreeMap;

use bytes::Bytes;
use pravo_cue::Diagnostic;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::policy::{Catalog, Draft, Policy, RuleError, Terms, digest};
use crate::serve::viewer::memo::hold;
use crate::serve::viewer::plans::Kind;
use crate::serve::viewer::rows::diff;
use crate::serve::viewer::veil::Sight;
use crate::serve::viewer::verdict::{Judged, Place, Standing};
use crate::serve::viewer::{Result, ViewerError, Workspace};

const LARGEST_RULE_KIB: usize = 32;

#[derive(Deserialize)]
pub struct Question {
    text: String,
    #[serde(default)]
    terms: Terms,
    /// The keys of what to hold it to.
    targets: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Trial {
    digest: String,
    /// If there are any, nothing was judged.
    faults: Vec<Fault>,
    results: BTreeMap<String, Outcome>,
}

#[derive(Serialize)]
struct Fault {
    message: String,
    hint: Option<String>,
    place: Option<Place>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Judged(Judged),
    NotJudged(String),
}

#[derive(Deserialize)]
pub struct File {
    name: Option<String>,
}

#[derive(Deserialize)]
pub struct Removal {
    key: String,
}

#[derive(Deserialize)]
pub struct Comparison {
    base: String,
    now: String,
    draft: String,
}

/// Stops between targets once the answer is no longer wanted.
pub fn judge(
    workspace: &Workspace,
    question: Question,
    is_wanted: impl Fn() -> bool,
) -> Result<Trial> {
    require_small(&question.text)?;
    let estate = workspace.estate()?;
    let catalog = estate.types.catalog()?;
    let (policy, text) = match usable(&question.text, question.terms, &catalog) {
        Ok((_, policy, text)) => (policy, text),
        Err(error) => {
            return Ok(Trial {
                digest: digest(&question.text),
                faults: faults(&error),
                ..Trial::default()
            });
        }
    };
    let mut trial = Trial {
        digest: digest(&text),
        ..Trial::default()
    };
    let is_trusted = workspace.has_rule(&text);
    let mut ran_away = false;
    for key in question.targets.into_iter().take_while(|_| is_wanted()) {
        let attempt = || -> Result<Outcome> {
            let opened = workspace.open(&estate, &key)?;
            // Whoever dropped another tool's file has its secrets already.
            let is_given = Kind::Dropped.name_in(&key).is_some() && opened.saved.is_none();
            let sight = match is_trusted || is_given {
                true => Sight::Whole,
                false => Sight::Blind,
            };
            Ok(match opened.judge(&policy, sight, &estate)? {
                Some(verdict) => Outcome::Judged(verdict),
                None => Outcome::NotJudged("it has nothing to judge".to_owned()),
            })
        };
        let outcome = match ran_away {
            // Reaching a limit takes seconds, and the next target would most likely reach it too.
            true => Outcome::NotJudged("the rule ran past a limit before its turn".to_owned()),
            false => attempt()
                .unwrap_or_else(|error| Outcome::NotJudged(estate.veil.scrub(&error.to_string()))),
        };
        ran_away |= matches!(&outcome, Outcome::Judged(it) if it.standing == Standing::Abandoned);
        trial.results.insert(key, outcome);
    }
    Ok(trial)
}

pub(super) fn require_small(text: &str) -> Result<()> {
    let (what, limit) = ("the rule", format!("{LARGEST_RULE_KIB} KiB"));
    (text.len() <= LARGEST_RULE_KIB << 10)
        .then_some(())
        .ok_or(ViewerError::TooLarge { what, limit })
}

/// Checks a draft as a plan checks a new rule. The text is the one that it judges by.
pub(super) fn usable(
    text: &str,
    terms: Terms,
    catalog: &Catalog,
) -> Result<(Draft, Policy, String), RuleError> {
    let draft = Draft::parse(text)?;
    let (policy, text) = draft.compile(terms)?;
    policy.vet(catalog)?;
    policy.require_constraint()?;
    Ok((draft, policy, text))
}

fn faults(error: &RuleError) -> Vec<Fault> {
    let Some(diagnostics) = error.diagnostics() else {
        let (message, hint, place) = (error.to_string(), None, None);
        return vec![Fault {
            message,
            hint,
            place,
        }];
    };
    let opening = match error {
        RuleError::EmptyPlan { .. } => "on a plan with no changes: ",
        _ => "",
    };
    let fault = |diagnostic: &Diagnostic| Fault {
        message: format!("{opening}{}", unplaced(diagnostic)),
        hint: diagnostic.hint.clone(),
        place: Place::of(&within_draft(diagnostic)),
    };
    diagnostics.0.iter().map(fault).collect()
}

/// An error in a rule of the pack also has places in the pack.
fn within_draft(diagnostic: &Diagnostic) -> Diagnostic {
    let mut own = diagnostic.clone();
    (own.marks).retain(|mark| mark.position.source.name() == Draft::NAME);
    own.causes = own.causes.iter().map(within_draft).collect();
    own
}

/// The editor shows the place, so the words leave it out.
fn unplaced(diagnostic: &Diagnostic) -> Diagnostic {
    Diagnostic {
        marks: Vec::new(),
        causes: diagnostic.causes.iter().map(unplaced).collect(),
        ..diagnostic.clone()
    }
}

/// Keeps a dropped file in memory, if it can be read.
pub fn take(workspace: &Workspace, file: File, bytes: Bytes) -> Result<Value> {
    let name = file.name.unwrap_or_else(|| "the dropped file".to_owned());
    let estate = workspace.estate()?;
    let opened = workspace.read_plan(&name, &bytes, &estate)?;
    let (number, replaced) = workspace.shelf.keep(name, bytes)?;
    let key = Kind::Dropped.key(number);
    let mut plans = hold(&estate.plans);
    if let Some(replaced) = replaced {
        plans.remove(&Kind::Dropped.key(replaced));
    }
    plans
        .entry(key.clone())
        .or_default()
        .get(None, || Ok(opened))?;
    Ok(json!({"key": key, "replaces": replaced.is_some()}))
}

pub fn remove(workspace: &Workspace, Removal { key }: Removal) -> Result<Value> {
    workspace.shelf.remove(&key);
    hold(&workspace.estate()?.plans).remove(&key);
    Ok(json!({}))
}

/// What has become of the rule that a draft began from.
pub fn compare(_: &Workspace, Comparison { base, now, draft }: Comparison) -> Result<Value> {
    require_small(&draft)?;
    let stored = Draft::parse(&draft).and_then(|draft| draft.stored_text());
    let is_adopted = draft == now || stored.is_ok_and(|text| text == now);
    Ok(json!({"diff": diff(&base, &now), "is_adopted": is_adopted}))
}
