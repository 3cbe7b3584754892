//! Combines the verdicts of all policies on one plan, and formats their findings as text.

use std::collections::BTreeSet;
use std::fmt;

use pravo_cue::{Class, Diagnostic, Mark, Path};

use super::verdict::{Approvals, Finding, FindingEffect, Verdict};
use crate::model::text::one_line;

/// One verdict per policy, in the order of their names.
pub struct Verdicts(pub Vec<Verdict>);

impl Verdicts {
    /// The text of the refusal, or `None` if the plan may be applied.
    pub fn refusal(&self) -> Option<String> {
        let refusals: Vec<_> = self.violations(FindingEffect::Refuses).collect();
        (!refusals.is_empty()).then(|| refusals.join("\n\n"))
    }

    /// What policies at the level `warn` found, and what was waived.
    pub fn warnings(&self) -> Vec<String> {
        let waived = self.findings().filter_map(|(verdict, finding)| {
            let FindingEffect::Waived(waiver) = &finding.effect else {
                return None;
            };
            let (policy, until, reason) = (verdict.policy.label(), &waiver.until, &waiver.reason);
            Some(format!(
                "the policy {policy} is waived until {until} ({reason}):\n{finding}"
            ))
        });
        self.violations(FindingEffect::Warns)
            .chain(waived)
            .collect()
    }

    /// What the transaction records of the findings that did not refuse. No value is quoted.
    pub fn notes(&self) -> Vec<String> {
        let notes = self.findings().filter_map(|(verdict, finding)| {
            let (what, why) = match &finding.effect {
                FindingEffect::Warns => ("warned", String::new()),
                FindingEffect::DryRun => ("dryrun", String::new()),
                FindingEffect::Waived(waiver) => ("waived", format!(": {}", waiver.reason)),
                FindingEffect::Refuses | FindingEffect::AwaitsRecheck => return None,
            };
            let subject = finding.addr.as_deref().unwrap_or("the plan");
            Some(format!("{what} {} {subject}{why}", verdict.policy.label()))
        });
        let mut notes: Vec<_> = notes.collect();
        notes.dedup();
        notes
    }

    /// The addresses of the changes that the apply must judge again.
    pub fn waiting(&self) -> BTreeSet<String> {
        let waiting = self
            .0
            .iter()
            .flat_map(|verdict| verdict.findings_with(FindingEffect::AwaitsRecheck));
        let addresses = waiting.filter_map(|finding| finding.addr.as_deref());
        addresses.map(str::to_owned).collect()
    }

    pub fn approvals(&self) -> Option<Approvals> {
        let asked = self.0.iter().filter_map(|v| v.approvals.clone());
        asked.reduce(Approvals::and)
    }

    pub fn findings(&self) -> impl Iterator<Item = (&Verdict, &Finding)> {
        (self.0.iter()).flat_map(|verdict| verdict.findings.iter().map(move |f| (verdict, f)))
    }

    fn violations(&self, effect: FindingEffect) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(move |verdict| {
            let findings = verdict.findings_with(effect.clone());
            let findings: String = findings.map(|finding| format!("\n{finding}")).collect();
            let (label, digest) = (verdict.policy.label(), &verdict.policy.rule.digest[..12]);
            // The message of an `error()` already explains itself.
            let is_unexplained = |it: &Finding| it.diagnostic.class != Class::Raised;
            let why = (verdict.policy.description.as_deref())
                .filter(|_| verdict.findings_with(effect.clone()).any(is_unexplained))
                .map(|description| format!("\nwhy: {}", one_line(description)));
            let why = why.unwrap_or_default();
            (!findings.is_empty()).then(|| {
                format!("the plan violates the policy {label} (sha256:{digest}):{findings}{why}")
            })
        })
    }
}

impl Finding {
    /// The finding's message in a report, on one line.
    pub fn message(&self) -> String {
        let mut message =
            (self.diagnostic.statement.as_deref()).map_or_else(|| self.raw_message(), one_line);
        if let Some(until) = &self.expired {
            message += &format!(" (its waiver expired at {})", one_line(until));
        }
        message
    }

    /// The path inside the finding's change or resource, or else from the top of the document.
    pub(in crate::policy) fn inner_path(&self) -> Option<String> {
        let steps = &self.diagnostic.path.0;
        let inside = steps.get(if self.addr.is_some() { 2.. } else { 0.. })?;
        (!inside.is_empty()).then(|| Path(inside.to_vec()).to_string())
    }

    /// The finding's subject and message, on one line.
    pub fn statement(&self) -> String {
        let path = self.inner_path();
        let is_stated = self.diagnostic.statement.is_some();
        statement(
            self.addr.as_deref(),
            path.as_deref(),
            &self.message(),
            is_stated,
        )
    }

    /// The evaluator's own message on one line, with the failed alternatives of a disjunction.
    /// Baselines identify a finding by this text.
    pub(in crate::policy) fn raw_message(&self) -> String {
        let mut message = self.diagnostic.message.clone();
        let causes = self.diagnostic.causes.iter();
        let causes: Vec<_> = causes.map(|cause| cause.message.as_str()).collect();
        if !causes.is_empty() {
            message = format!("{message}: {}", causes.join("; "));
        }
        one_line(&message)
    }

    /// The part of the path that the message does not give. A diagnostic's `statement` already
    /// gives the path inside the entry.
    pub(in crate::policy) fn path_prefix(&self) -> Path {
        let path = &self.diagnostic.path;
        match (&self.diagnostic.statement, path.entry()) {
            (None, _) => path.clone(),
            (Some(_), Some(_)) => path.subject(),
            (Some(_), None) => Path::default(),
        }
    }

    /// The positions in the rule that caused the finding. For a disjunction, they are those of its
    /// likeliest arm.
    pub(in crate::policy) fn marks(&self) -> &[Mark] {
        fn first(diagnostic: &Diagnostic) -> Option<&[Mark]> {
            let own = Some(&diagnostic.marks[..]).filter(|marks| !marks.is_empty());
            own.or_else(|| diagnostic.causes.iter().find_map(first))
        }
        first(&self.diagnostic).unwrap_or_default()
    }

    /// The address, unless the message gives it already.
    fn unnamed_addr(&self) -> Option<&str> {
        let message = &self.diagnostic.message;
        let is_named = |addr: &str| message.starts_with(&format!("{addr}:"));
        self.addr.as_deref().filter(|addr| !is_named(addr))
    }
}

/// Formats a finding on one line, without repeating its address or path. `is_stated` means that the
/// message already includes the path.
pub(in crate::policy) fn statement(
    addr: Option<&str>,
    path: Option<&str>,
    mut message: &str,
    is_stated: bool,
) -> String {
    let addr = addr.map(one_line);
    if let Some(rest) = addr.as_ref().and_then(|addr| message.strip_prefix(addr)) {
        message = rest.strip_prefix(": ").unwrap_or(message);
    }
    let is_named = |path: &&str| is_stated || message.starts_with(&format!("undecided: {path} "));
    let parts = [
        addr.as_deref(),
        path.filter(|it| !is_named(it)),
        Some(message),
    ];
    one_line(&Vec::from_iter(parts.into_iter().flatten()).join(": "))
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Diagnostic {
            class,
            message,
            statement,
            ..
        } = &self.diagnostic;
        let mut shown = Diagnostic::new(*class, one_line(statement.as_ref().unwrap_or(message)));
        shown.path = self.path_prefix();
        shown.marks = self.marks().to_vec();
        write!(f, "{shown}")?;
        if let Some(addr) = self.unnamed_addr() {
            write!(f, "\n    change {}", one_line(addr))?;
        }
        if let Some(hint) = &self.diagnostic.hint {
            write!(f, "\n    hint: {hint}")?;
        }
        match &self.expired {
            Some(until) => write!(f, "\n    its waiver expired at {until}"),
            None => Ok(()),
        }
    }
}
