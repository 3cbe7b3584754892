//! The answers of all policies to one plan, and the words for them.

use std::collections::BTreeSet;
use std::fmt;

use pravo_cue::{Class, Diagnostic, Mark, Path};

use super::verdict::{Approvals, Effect, Finding, Verdict};
use crate::model::text::one_line;

/// In the order of the policies' names.
pub struct Verdicts(pub Vec<Verdict>);

impl Verdicts {
    /// Why the plan may not be applied, if it may not.
    pub fn refusal(&self) -> Option<String> {
        let refusals: Vec<_> = self.violations(Effect::Refuses).collect();
        (!refusals.is_empty()).then(|| refusals.join("\n\n"))
    }

    /// What policies at the level `warn` found, and what was waived.
    pub fn warnings(&self) -> Vec<String> {
        let waived = self.findings().filter_map(|(verdict, finding)| {
            let Effect::Waived(waiver) = &finding.effect else {
                return None;
            };
            let (policy, until, reason) = (verdict.policy.label(), &waiver.until, &waiver.reason);
            Some(format!(
                "the policy {policy} is waived until {until} ({reason}):\n{finding}"
            ))
        });
        self.violations(Effect::Warns).chain(waived).collect()
    }

    /// The last line of a plan that passes. Each policy is counted once, but for its waivers.
    pub fn summary(&self) -> String {
        let having = |effect: Effect| self.0.iter().filter(|v| v.has(effect.clone())).count();
        let (warned, dry_run) = (having(Effect::Warns), having(Effect::Counts));
        let is_waived = |(_, f): &(&Verdict, &Finding)| matches!(f.effect, Effect::Waived(_));
        let waiting = self.waiting().len();
        let others = [
            (warned, "warned"),
            (dry_run, "dry-run"),
            (self.findings().filter(is_waived).count(), "waived"),
            match waiting {
                1 => (1, "change waiting for a recheck at apply"),
                _ => (waiting, "changes waiting for a recheck at apply"),
            },
        ];
        let others = others.iter().filter(|(count, _)| *count > 0);
        let others: String = (others.map(|(count, what)| format!(", {count} {what}"))).collect();
        format!(
            "Policies: {} satisfied{others}.",
            self.0.len() - warned - dry_run
        )
    }

    /// What the transaction records of the findings that did not refuse. No value is quoted.
    pub fn notes(&self) -> Vec<String> {
        let notes = self.findings().filter_map(|(verdict, finding)| {
            let (what, why) = match &finding.effect {
                Effect::Warns => ("warned", String::new()),
                Effect::Counts => ("dryrun", String::new()),
                Effect::Waived(waiver) => ("waived", format!(": {}", waiver.reason)),
                Effect::Refuses | Effect::Waits => return None,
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
            .flat_map(|verdict| verdict.with(Effect::Waits));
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

    fn violations(&self, effect: Effect) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(move |verdict| {
            let findings = verdict.with(effect.clone());
            let findings: String = findings.map(|finding| format!("\n{finding}")).collect();
            let (label, digest) = (verdict.policy.label(), &verdict.policy.rule.digest[..12]);
            // An `error()` gives its author's reason already.
            let is_unexplained = |it: &Finding| it.diagnostic.class != Class::Raised;
            let why = (verdict.policy.description.as_deref())
                .filter(|_| verdict.with(effect.clone()).any(is_unexplained))
                .map(|description| format!("\nwhy: {}", one_line(description)));
            let why = why.unwrap_or_default();
            (!findings.is_empty()).then(|| {
                format!("the plan violates the policy {label} (sha256:{digest}):{findings}{why}")
            })
        })
    }
}

impl Finding {
    /// What a report says, on one line.
    pub fn message(&self) -> String {
        let mut message =
            (self.diagnostic.statement.as_deref()).map_or_else(|| self.fault(), one_line);
        if let Some(until) = &self.expired {
            message += &format!(" (its waiver expired at {})", one_line(until));
        }
        message
    }

    /// CUE's own words on one line, with the failed alternatives of a disjunction. Baselines know
    /// a finding by them.
    pub(in crate::policy) fn fault(&self) -> String {
        let mut message = self.diagnostic.message.clone();
        let causes = self.diagnostic.causes.iter();
        let causes: Vec<_> = causes.map(|cause| cause.message.as_str()).collect();
        if !causes.is_empty() {
            message = format!("{message}: {}", causes.join("; "));
        }
        one_line(&message)
    }

    /// As much of the path as the message does not give. A statement counts from the entry.
    pub(in crate::policy) fn place(&self) -> Path {
        let path = &self.diagnostic.path;
        match (&self.diagnostic.statement, path.entry()) {
            (None, _) => path.clone(),
            (Some(_), Some(_)) => Path(path.0[..2].to_vec()),
            (Some(_), None) => Path::default(),
        }
    }

    /// The parts of the rule that decided. Of a disjunction, they are those of its likeliest arm.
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

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Diagnostic {
            class,
            message,
            statement,
            ..
        } = &self.diagnostic;
        let mut shown = Diagnostic::new(*class, one_line(statement.as_ref().unwrap_or(message)));
        shown.path = self.place();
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
