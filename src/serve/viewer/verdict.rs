//! Converts a policy's verdict into the redacted JSON that the page shows.

use std::sync::Arc;

use pravo_cue::{Class, Data, Diagnostic, Path, Position, Selector};
use serde::Serialize;

use super::redaction::{Redactor, is_withheld};
use crate::model::{AttrPath, AttrStep};
use crate::policy::{Document, Finding, FindingEffect, Role, Verdict};

#[derive(Serialize)]
pub struct VerdictView {
    policy: String,
    version: Option<u64>,
    pub standing: VerdictStatus,
    refuses: bool,
    /// The most severe consequence among the findings.
    consequence: Option<Consequence>,
    approvals: Option<String>,
    findings: Vec<FindingView>,
}

/// The status of a finding or of a whole verdict, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum VerdictStatus {
    Holds,
    Waived,
    Undecided,
    Violated,
    /// A limit stopped the judgement, which then says nothing about any change.
    Abandoned,
}

/// What an apply would do about a finding, from mildest to gravest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Consequence {
    Passes,
    /// The policy is a dry run, so the finding is only counted.
    Counted,
    Warned,
    /// The apply judges the change again once its values are known.
    Rechecked,
    /// The finding depends on a value that is either unknown or was withheld from the draft.
    MayReadSecret,
    /// The finding depends on a value that was withheld from the draft.
    ReadsSecret,
    Refused,
}

#[derive(Serialize)]
struct FindingView {
    standing: VerdictStatus,
    /// The index of its change in `changes`.
    change: Option<usize>,
    addr: Option<Arc<str>>,
    /// The path inside the change or resource if there is an `addr`, and otherwise in the document.
    path: String,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    /// The part of the rule that decided.
    place: Option<RuleSpan>,
    #[serde(skip)]
    consequence: Consequence,
}

/// A span in a rule's text. The offsets count bytes.
#[derive(Serialize)]
pub struct RuleSpan {
    line: u32,
    from: u32,
    to: u32,
}

impl VerdictView {
    /// `full_document` is the document with its secrets, if the rule was given one without them.
    pub fn new(
        verdict: &Verdict,
        redactor: &Redactor,
        full_document: Option<&Document>,
    ) -> VerdictView {
        let to_view = |finding: &Finding| {
            let mut view = FindingView::new(finding, redactor);
            if let Some(document) = full_document {
                view.blame_secret(&finding.diagnostic, document);
            }
            let description = verdict
                .policy
                .description
                .as_deref()
                .map(|it| redactor.redact_text(it));
            let notes = description.into_iter().chain(view.note.take());
            view.note = notes.reduce(|description, note| format!("{description} ({note})"));
            view
        };
        let findings: Vec<_> = verdict.findings.iter().map(to_view).collect();
        let consequence = findings.iter().map(|finding| finding.consequence).max();
        let worst = findings.iter().map(|finding| finding.standing).max();
        VerdictView {
            policy: verdict.policy.name.clone(),
            version: verdict.policy.seq,
            standing: worst.unwrap_or(VerdictStatus::Holds),
            refuses: consequence == Some(Consequence::Refused),
            consequence,
            approvals: verdict.approvals.as_ref().map(|asked| {
                let plural = if asked.min == 1 { "" } else { "s" };
                let role = match asked.role {
                    Role::Writer => "a writer or an admin",
                    Role::Admin => "an admin",
                };
                format!("{} approval{plural} by {role}", asked.min)
            }),
            findings,
        }
    }
}

impl FindingView {
    fn new(finding: &Finding, redactor: &Redactor) -> FindingView {
        let diagnostic = &finding.diagnostic;
        let (change, inside) = match (&diagnostic.path.0[..], &finding.addr) {
            ([Selector::Field(list), Selector::Index(index), inside @ ..], Some(_)) => {
                ((&**list == "changes").then_some(*index), inside)
            }
            (whole, _) => (None, whole),
        };
        let steps = inside.iter().map(|selector| match selector {
            Selector::Field(key) | Selector::Special(key) => AttrStep::Key(key.clone()),
            Selector::Index(index) => AttrStep::Index(*index),
        });
        let (standing, note) = match &finding.effect {
            _ if finding.is_abandoned() => (VerdictStatus::Abandoned, None),
            FindingEffect::Waived(waiver) => {
                let note = match waiver.until.as_str() {
                    "never" => format!("waived for good: {}", waiver.reason),
                    until => format!("waived until {until}: {}", waiver.reason),
                };
                (VerdictStatus::Waived, Some(note))
            }
            FindingEffect::AwaitsRecheck => {
                let note = "the apply judges this change again".to_owned();
                (VerdictStatus::Undecided, Some(note))
            }
            _ if diagnostic.class == Class::Unknown => (VerdictStatus::Undecided, None),
            _ => (VerdictStatus::Violated, diagnostic.hint.clone()),
        };
        // The page puts the path before the message.
        let (message, own) = (finding.message(), format!("{} ", Path(inside.to_vec())));
        let message = message.strip_prefix(&own).unwrap_or(&message);
        FindingView {
            standing,
            change,
            addr: finding.addr.clone(),
            path: redactor.redact_text(&AttrPath(steps.collect()).to_string()),
            message: redactor.redact_text(message),
            note: note.map(|note| redactor.redact_text(&note)),
            place: RuleSpan::of(diagnostic),
            consequence: match finding.effect {
                FindingEffect::Waived(_) => Consequence::Passes,
                FindingEffect::DryRun => Consequence::Counted,
                FindingEffect::Warns => Consequence::Warned,
                FindingEffect::AwaitsRecheck => Consequence::Rechecked,
                FindingEffect::Refuses => Consequence::Refused,
            },
        }
    }

    /// Says so if a finding is undecided because a secret was withheld from the draft. The judge
    /// cannot tell: it takes every unknown for a value that an apply will compute.
    fn blame_secret(&mut self, diagnostic: &Diagnostic, full_document: &Document) {
        if self.standing != VerdictStatus::Undecided || self.path == "approvals" {
            return;
        }
        let note = match full_document.value_at(&diagnostic.path) {
            Some(value) if is_withheld(&value) => {
                self.message = format!("undecided: {} is withheld", self.path);
                self.consequence = Consequence::ReadsSecret;
                "A draft is given no secret. Declare the rule in the root to have it judged."
            }
            Some(Data::Unknown(_) | Data::Sensitive(_)) => return,
            _ => {
                self.consequence = Consequence::MayReadSecret;
                "Or it is withheld: a draft is given no secret until the root declares it."
            }
        };
        self.note = Some(note.to_owned());
    }
}

impl RuleSpan {
    pub fn of(diagnostic: &Diagnostic) -> Option<RuleSpan> {
        let own = diagnostic
            .marks
            .first()
            .map(|it| RuleSpan::at(&it.position));
        own.or_else(|| diagnostic.causes.iter().find_map(RuleSpan::of))
    }

    fn at(position: &Position) -> RuleSpan {
        RuleSpan {
            line: position.line_and_column().0,
            from: position.span.start,
            to: position.span.end,
        }
    }
}
