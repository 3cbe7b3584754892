//! Checks on a rule before it meets a real plan.
//!
//! `if action == "destroy" {error("no")}` is valid CUE and holds for every plan, since the action
//! is called `delete`. No judgement could ever show that, so the rule's text is read instead.

mod facts;
mod names;
mod outline;
mod shape;
mod spelling;
mod survey;

pub(super) use names::key_of;
use names::{Frame, Place, Scope};
pub use outline::plan_outline;
pub use shape::Catalog;
pub(super) use shape::PLAN;
use spelling::Speller;
use survey::Survey;

use pravo_cue::load::ParsedFile;
use pravo_cue::syntax::ast::{Decl, Expr};
use pravo_cue::{Class, Diagnostic, Diagnostics};

use super::{Document, Policy, RuleError, judge};

fn survey<'a>(file: &'a ParsedFile, catalog: &'a Catalog) -> Survey<'a> {
    Survey::of(&file.ast.decls, Speller::new(catalog, &file.source))
}

pub(super) fn names_resources(file: &ParsedFile) -> bool {
    let catalog = Catalog::default();
    let survey = survey(file, &catalog);
    survey.names_resources || survey.has_unread_part && survey.has_resources_elsewhere
}

/// Whether the value of one of a rule's members may read the document.
pub(super) fn reads_document(value: &Expr, rule: &[Decl]) -> bool {
    let top = Frame::Block(rule, Some(Place::default()));
    Scope::default().with(top).reads_document(value)
}

/// The fields of a rule that `#Plan` lacks.
pub(super) fn foreign_fields(policy: &Policy) -> Vec<Diagnostic> {
    let catalog = Catalog::default();
    distinct(survey(&policy.rule.file, &catalog).speller.foreign_fields)
}

/// A definition is checked at each place where it is used.
fn distinct(mut faults: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut seen = std::collections::HashSet::new();
    faults.retain(|fault| seen.insert(fault.to_string()));
    faults
}

impl Policy {
    /// Refuses a rule with a part that can never match, or that no plan could satisfy.
    pub fn vet(&self, catalog: &Catalog) -> Result<(), RuleError> {
        let name = self.name.clone();
        let speller = survey(&self.rule.file, catalog).speller;
        let mut faults = [speller.foreign_fields, speller.faults].concat();
        faults.iter_mut().for_each(|fault| self.cite_in(fault));
        if !faults.is_empty() {
            let errors = Diagnostics(distinct(faults));
            return Err(RuleError::Faulty { name, errors });
        }
        let mut failures = judge::failures(self, &Document::of_nothing());
        failures.retain(|failure| failure.class != Class::Unknown);
        if !failures.is_empty() {
            let errors = Diagnostics(failures);
            return Err(RuleError::EmptyPlan { name, errors });
        }
        // A rule may refuse every change on purpose, but not by contradicting the schema.
        let mut failures = judge::failures(self, &Document::of_any_change());
        failures.retain(|failure| failure.class == Class::Conflict && self.rule.is_local());
        if !failures.is_empty() {
            let errors = Diagnostics(failures);
            return Err(RuleError::Faulty { name, errors });
        }
        Ok(())
    }

    /// Refuses a rule that every document satisfies.
    pub fn require_constraint(&self) -> Result<(), RuleError> {
        if survey(&self.rule.file, &Catalog::default()).constrains {
            return Ok(());
        }
        let name = self.name.clone();
        Err(RuleError::Vacuous { name })
    }
}
