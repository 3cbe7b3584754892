//! Serves the studio: judges a draft of a rule as its author types, and takes the files that are
//! dropped on the page.

use std::collections::BTreeMap;

use bytes::Bytes;
use pravo_cue::Diagnostic;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::policy::{Catalog, DraftRule, Policy, RuleError, Terms, digest};
use crate::serve::viewer::plans::PlanKind;
use crate::serve::viewer::redaction::SecretAccess;
use crate::serve::viewer::rows::diff;
use crate::serve::viewer::verdict::{RuleSpan, VerdictStatus, VerdictView};
use crate::serve::viewer::{Result, ViewerError, Workspace};

const MAX_RULE_KIB: usize = 32;

#[derive(Deserialize)]
pub struct JudgeRequest {
    text: String,
    #[serde(default)]
    terms: Terms,
    /// The keys of the plans, or of the state, to judge.
    targets: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct JudgeResponse {
    digest: String,
    /// The errors in the draft. If there are any, nothing was judged.
    faults: Vec<DraftError>,
    results: BTreeMap<String, TargetResult>,
}

#[derive(Serialize)]
struct DraftError {
    message: String,
    hint: Option<String>,
    place: Option<RuleSpan>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum TargetResult {
    Judged(VerdictView),
    NotJudged(String),
}

#[derive(Deserialize)]
pub struct UploadQuery {
    name: Option<String>,
}

#[derive(Deserialize)]
pub struct RemoveRequest {
    key: String,
}

#[derive(Deserialize)]
pub struct CompareRequest {
    /// The rule's text when the draft was started from it.
    base: String,
    /// The rule's present text.
    now: String,
    draft: String,
}

/// Judges each target by the draft. It stops between targets once the answer is no longer wanted.
pub fn judge(
    workspace: &Workspace,
    request: JudgeRequest,
    is_wanted: impl Fn() -> bool,
) -> Result<JudgeResponse> {
    require_small(&request.text)?;
    let view = workspace.state_view()?;
    let catalog = view.types.catalog()?;
    let (policy, text) = match compile_draft(&request.text, request.terms, &catalog) {
        Ok((_, policy, text)) => (policy, text),
        Err(error) => {
            return Ok(JudgeResponse {
                digest: digest(&request.text),
                faults: draft_errors(&error),
                ..JudgeResponse::default()
            });
        }
    };
    let mut response = JudgeResponse {
        digest: digest(&text),
        ..JudgeResponse::default()
    };
    let is_trusted = workspace.has_rule(&text);
    let mut hit_limit = false;
    for key in request.targets.into_iter().take_while(|_| is_wanted()) {
        let attempt = || -> Result<TargetResult> {
            let opened = workspace.open(&view, &key)?;
            // A rule that the root or the state already has may read secrets. So may any draft on
            // another tool's file that was dropped here, since whoever dropped it has its secrets
            // already.
            let is_given = PlanKind::Dropped.name_in(&key).is_some() && opened.saved.is_none();
            let access = match is_trusted || is_given {
                true => SecretAccess::Granted,
                false => SecretAccess::Denied,
            };
            Ok(match opened.judge(&policy, access, &view)? {
                Some(verdict) => TargetResult::Judged(verdict),
                None => TargetResult::NotJudged("it has nothing to judge".to_owned()),
            })
        };
        let outcome = match hit_limit {
            // Reaching a limit takes seconds, and the next target would most likely reach it too.
            true => TargetResult::NotJudged("the rule ran past a limit before its turn".to_owned()),
            false => attempt().unwrap_or_else(|error| {
                TargetResult::NotJudged(view.redactor.redact_text(&error.to_string()))
            }),
        };
        hit_limit |=
            matches!(&outcome, TargetResult::Judged(it) if it.standing == VerdictStatus::Abandoned);
        response.results.insert(key, outcome);
    }
    Ok(response)
}

pub(super) fn require_small(text: &str) -> Result<()> {
    let (what, limit) = ("the rule", format!("{MAX_RULE_KIB} KiB"));
    (text.len() <= MAX_RULE_KIB << 10)
        .then_some(())
        .ok_or(ViewerError::TooLarge { what, limit })
}

/// Compiles and checks a draft as a plan checks a new rule. Also returns the text that was
/// compiled.
pub(super) fn compile_draft(
    text: &str,
    terms: Terms,
    catalog: &Catalog,
) -> Result<(DraftRule, Policy, String), RuleError> {
    let draft = DraftRule::parse(text)?;
    let (policy, text) = draft.compile(terms)?;
    policy.vet(catalog)?;
    policy.require_constraint()?;
    Ok((draft, policy, text))
}

fn draft_errors(error: &RuleError) -> Vec<DraftError> {
    let Some(diagnostics) = error.diagnostics() else {
        let (message, hint, place) = (error.to_string(), None, None);
        return vec![DraftError {
            message,
            hint,
            place,
        }];
    };
    let opening = match error {
        RuleError::EmptyPlan { .. } => "on a plan with no changes: ",
        _ => "",
    };
    let fault = |diagnostic: &Diagnostic| DraftError {
        message: format!("{opening}{}", without_positions(diagnostic)),
        hint: diagnostic.hint.clone(),
        place: RuleSpan::of(&within_draft(diagnostic)),
    };
    diagnostics.0.iter().map(fault).collect()
}

/// Keeps only the positions in the draft. An error in a rule from pravo's pack also has positions
/// in the pack.
fn within_draft(diagnostic: &Diagnostic) -> Diagnostic {
    let mut own = diagnostic.clone();
    (own.marks).retain(|mark| mark.position.source.name() == DraftRule::NAME);
    own.causes = own.causes.iter().map(within_draft).collect();
    own
}

/// Removes the positions from a message, since the editor shows them itself.
fn without_positions(diagnostic: &Diagnostic) -> Diagnostic {
    Diagnostic {
        marks: Vec::new(),
        causes: diagnostic.causes.iter().map(without_positions).collect(),
        ..diagnostic.clone()
    }
}

/// Keeps a dropped file in memory, if it can be read.
pub fn upload(workspace: &Workspace, file: UploadQuery, bytes: Bytes) -> Result<Value> {
    let name = file.name.unwrap_or_else(|| "the dropped file".to_owned());
    let view = workspace.state_view()?;
    let opened = workspace.read_plan(&name, &bytes, &view)?;
    let (number, replaced) = workspace.files.add_dropped(name, bytes)?;
    let key = PlanKind::Dropped.key(number);
    let mut plans = view.plans.lock();
    if let Some(replaced) = replaced {
        plans.remove(&PlanKind::Dropped.key(replaced));
    }
    plans
        .entry(key.clone())
        .or_default()
        .get(None, || Ok(opened))?;
    Ok(json!({"key": key, "replaces": replaced.is_some()}))
}

pub fn remove(workspace: &Workspace, RemoveRequest { key }: RemoveRequest) -> Result<Value> {
    workspace.files.remove(&key);
    workspace.state_view()?.plans.lock().remove(&key);
    Ok(json!({}))
}

/// Shows how the rule that a draft began from has changed since, and whether it now equals the
/// draft.
pub fn compare(
    _: &Workspace,
    CompareRequest { base, now, draft }: CompareRequest,
) -> Result<Value> {
    require_small(&draft)?;
    let stored = DraftRule::parse(&draft).and_then(|draft| draft.stored_text());
    let is_adopted = draft == now || stored.is_ok_and(|text| text == now);
    Ok(json!({"diff": diff(&base, &now), "is_adopted": is_adopted}))
}
