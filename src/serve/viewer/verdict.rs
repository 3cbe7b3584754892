//! A policy's verdict, as the page shows it.

use std::sync::Arc;

use pravo_cue::{Class, Data, Diagnostic, Path, Position, Selector};
use serde::Serialize;

use super::veil::{Veil, is_withheld};
use crate::model::{AttrPath, Step};
use crate::policy::{Document, Effect, Finding, Role, Verdict};

#[derive(Serialize)]
pub struct Judged {
    policy: String,
    version: Option<u64>,
    pub standing: Standing,
    refuses: bool,
    /// The gravest that a finding has.
    consequence: Option<Consequence>,
    approvals: Option<String>,
    findings: Vec<Remark>,
}

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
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
    Counted,
    Warned,
    Rechecked,
    /// It hangs on a value that is either unknown or was not given to the rule.
    MayReadSecret,
    ReadsSecret,
    Refused,
}

#[derive(Serialize)]
struct Remark {
    standing: Standing,
    /// Its place in `changes`.
    change: Option<usize>,
    addr: Option<Arc<str>>,
    /// Inside the change or resource, if there is an `addr`; else in the document.
    path: String,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    /// The part of the rule that decided.
    place: Option<Place>,
    #[serde(skip)]
    consequence: Consequence,
}

/// In a rule's text. The offsets count bytes.
#[derive(Serialize)]
pub struct Place {
    line: u32,
    from: u32,
    to: u32,
}

impl Judged {
    /// `unseen` is the document with its secrets, if the rule was given one without them.
    pub fn new(verdict: &Verdict, veil: &Veil, unseen: Option<&Document>) -> Judged {
        let remark = |finding: &Finding| {
            let mut remark = Remark::new(finding, veil);
            if let Some(document) = unseen {
                remark.blame_secret(&finding.diagnostic, document);
            }
            let description = verdict
                .policy
                .description
                .as_deref()
                .map(|it| veil.scrub(it));
            let notes = description.into_iter().chain(remark.note.take());
            remark.note = notes.reduce(|description, note| format!("{description} ({note})"));
            remark
        };
        let findings: Vec<_> = verdict.findings.iter().map(remark).collect();
        let consequence = findings.iter().map(|finding| finding.consequence).max();
        let worst = findings.iter().map(|finding| finding.standing).max();
        Judged {
            policy: verdict.policy.name.clone(),
            version: verdict.policy.seq,
            standing: worst.unwrap_or(Standing::Holds),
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

impl Remark {
    fn new(finding: &Finding, veil: &Veil) -> Remark {
        let diagnostic = &finding.diagnostic;
        let (change, inside) = match (&diagnostic.path.0[..], &finding.addr) {
            ([Selector::Field(list), Selector::Index(index), inside @ ..], Some(_)) => {
                ((&**list == "changes").then_some(*index), inside)
            }
            (whole, _) => (None, whole),
        };
        let steps = inside.iter().map(|selector| match selector {
            Selector::Field(key) | Selector::Special(key) => Step::Key(key.clone()),
            Selector::Index(index) => Step::Index(*index),
        });
        let (standing, note) = match &finding.effect {
            _ if finding.is_abandoned() => (Standing::Abandoned, None),
            Effect::Waived(waiver) => {
                let note = match waiver.until.as_str() {
                    "never" => format!("waived for good: {}", waiver.reason),
                    until => format!("waived until {until}: {}", waiver.reason),
                };
                (Standing::Waived, Some(note))
            }
            Effect::Waits => {
                let note = "the apply judges this change again".to_owned();
                (Standing::Undecided, Some(note))
            }
            _ if diagnostic.class == Class::Unknown => (Standing::Undecided, None),
            _ => (Standing::Violated, diagnostic.hint.clone()),
        };
        // The page puts the path before the message.
        let (message, own) = (finding.message(), format!("{} ", Path(inside.to_vec())));
        let message = message.strip_prefix(&own).unwrap_or(&message);
        Remark {
            standing,
            change,
            addr: finding.addr.clone(),
            path: veil.scrub(&AttrPath(steps.collect()).to_string()),
            message: veil.scrub(message),
            note: note.map(|note| veil.scrub(&note)),
            place: Place::of(diagnostic),
            consequence: match finding.effect {
                Effect::Waived(_) => Consequence::Passes,
                Effect::Counts => Consequence::Counted,
                Effect::Warns => Consequence::Warned,
                Effect::Waits => Consequence::Rechecked,
                Effect::Refuses => Consequence::Refused,
            },
        }
    }

    /// The judge takes every unknown for a value that an apply will compute.
    fn blame_secret(&mut self, diagnostic: &Diagnostic, unseen: &Document) {
        if self.standing != Standing::Undecided || self.path == "approvals" {
            return;
        }
        let note = match unseen.value_at(&diagnostic.path) {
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

impl Place {
    pub fn of(diagnostic: &Diagnostic) -> Option<Place> {
        let own = diagnostic.marks.first().map(|it| Place::at(&it.position));
        own.or_else(|| diagnostic.causes.iter().find_map(Place::of))
    }

    fn at(position: &Position) -> Place {
        Place {
            line: position.line_and_column().0,
            from: position.span.start,
            to: position.span.end,
        }
    }
}
