//! Checks on a rule before it meets a real plan.
//!
//! `if action == "destroy" {error("no")}` is valid CUE and holds for every plan, since the action
//! is called `delete`. No judgement could ever show that, so the rule's claims are checked instead.

use std::collections::HashSet;

use pravo_cue::{Class, Data, Diagnostic, Diagnostics};

use super::catalog::Catalog;
use super::names::NameChecker;
use super::shape::PLAN;
use super::{JUDGING, Policy, RuleError};

impl Policy {
    /// Refuses a rule with a part that can never match, or that no plan could satisfy.
    pub fn vet(&self, catalog: &Catalog) -> Result<(), RuleError> {
        self.vet_names(catalog)?;
        let name = self.name.clone();
        let failures = self.failures(Vec::new(), |class| class != Class::Unknown);
        if !failures.is_empty() {
            let errors = Diagnostics(failures);
            return Err(RuleError::EmptyPlan { name, errors });
        }
        // A rule may refuse every change on purpose, but not by contradicting the schema.
        let is_wrong = |class| class == Class::Conflict && self.rule.reads.is_local();
        let failures = self.failures(vec![PLAN.any_change()], is_wrong);
        if !failures.is_empty() {
            let errors = Diagnostics(failures);
            return Err(RuleError::Faulty { name, errors });
        }
        Ok(())
    }

    /// The part of [`Policy::vet`] that depends on the catalog.
    pub fn vet_names(&self, catalog: &Catalog) -> Result<(), RuleError> {
        let checker = NameChecker::new(&self.rule.claims, catalog, &self.rule.file.source);
        let (name, faults) = (
            self.name.clone(),
            self.source_mapped(checker.faults().into_iter()),
        );
        let errors = Diagnostics(faults);
        (errors.0.is_empty().then_some(())).ok_or(RuleError::Faulty { name, errors })
    }

    /// Refuses a rule that every document satisfies.
    pub fn require_constraint(&self) -> Result<(), RuleError> {
        let name = self.name.clone();
        (self.rule.constrains.then_some(())).ok_or(RuleError::Vacuous { name })
    }

    /// The errors for the rule's fields that `#Plan` lacks. Their positions are in the stored text.
    pub(in crate::policy) fn unknown_fields(&self) -> Vec<Diagnostic> {
        let (catalog, source) = (&Catalog::empty(), &self.rule.file.source);
        let checker = NameChecker::new(&self.rule.claims, catalog, source);
        distinct((self.rule.claims.iter()).filter_map(|claim| checker.unknown_field(claim)))
    }

    /// Judges a synthetic plan with these changes, and keeps the failures whose class `counts`.
    fn failures(&self, changes: Vec<Data>, counts: impl Fn(Class) -> bool) -> Vec<Diagnostic> {
        let plan = PLAN.plan_of(changes, self.reads_resources());
        let failures = self.rule.program.judge(&plan, &JUDGING).findings;
        self.source_mapped(failures.into_iter().filter(|failure| counts(failure.class)))
    }

    /// Maps the errors' positions to the author's files, and drops duplicates.
    fn source_mapped(&self, faults: impl Iterator<Item = Diagnostic>) -> Vec<Diagnostic> {
        distinct(faults.map(|mut fault| {
            self.map_to_source(&mut fault);
            // Values from `--data` have no position in the author's files.
            if fault.marks.iter().any(|mark| mark.position.span.end > 0) {
                fault.marks.retain(|mark| mark.position.span.end > 0);
            }
            fault
        }))
    }
}

/// Drops repeated errors, which arise because a definition is checked at each of its uses.
fn distinct(faults: impl Iterator<Item = Diagnostic>) -> Vec<Diagnostic> {
    let mut seen = HashSet::new();
    faults
        .filter(|fault| seen.insert(fault.to_string()))
        .collect()
}
