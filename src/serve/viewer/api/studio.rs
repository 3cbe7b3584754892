//! Judges a draft of a rule, as its author types.

use std::collections::BTreeMap;

use bytes::Bytes;
use pravo_cue::Diagnostic;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::policy::{Policy, RuleError, Terms, digest};
use crate::serve::viewer::memo::hold;
use crate::serve::viewer::plans::Kind;
use crate::serve::viewer::veil::Sight;
use crate::serve::viewer::verdict::{Judged, Place, Standing};
use crate::serve::viewer::{Result, ViewerError, Workspace};

const LARGEST_RULE_KIB: usize = 32;

/// What messages call the rule.
const NAME: &str = "draft";

#[derive(Deserialize)]
pub struct Draft {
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

/// Stops between targets once the answer is no longer wanted.
pub fn judge(workspace: &Workspace, draft: Draft, is_wanted: impl Fn() -> bool) -> Result<Trial> {
    if draft.text.len() > LARGEST_RULE_KIB << 10 {
        let (what, limit) = ("the rule", format!("{LARGEST_RULE_KIB} KiB"));
        return Err(ViewerError::TooLarge { what, limit });
    }
    let estate = workspace.estate()?;
    let catalog = estate.types.catalog()?;
    let mut trial = Trial {
        digest: digest(&draft.text),
        ..Trial::default()
    };
    let usable = Policy::compile(NAME, None, &draft.text, draft.terms).and_then(|policy| {
        policy.vet(&catalog)?;
        policy.require_constraint()?;
        Ok(policy)
    });
    let policy = match usable {
        Ok(policy) => policy,
        Err(error) => {
            trial.faults = faults(&error);
            return Ok(trial);
        }
    };
    let is_trusted = workspace.has_rule(&draft.text);
    let mut ran_away = false;
    for key in draft.targets.into_iter().take_while(|_| is_wanted()) {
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
        place: Place::of(diagnostic),
    };
    diagnostics.0.iter().map(fault).collect()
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
    let (number, evicted) = workspace.shelf.keep(name, bytes);
    let key = Kind::Dropped.key(number);
    let mut plans = hold(&estate.plans);
    if let Some(evicted) = evicted {
        plans.remove(&Kind::Dropped.key(evicted));
    }
    plans
        .entry(key.clone())
        .or_default()
        .get(None, || Ok(opened))?;
    Ok(json!({"key": key}))
}
