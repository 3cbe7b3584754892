//! Holds a document to rules.
//!
//! Most changes pass, which `flat` checks can tell at a fraction of the evaluator's cost. The
//! evaluator judges whatever they do not confirm, and writes every finding. It alone judges a plan
//! that is to be applied, since that verdict is signed.

mod flat;
mod moves;
mod outcome;
mod shares;
mod sift;
mod verdict;
mod verdicts;

use pravo_cue::Class;

use crate::model::{AttrPath, Value};
use crate::policy::document::{Document, overlay};
use crate::policy::rule::{Level, OnUnknown, Policy, Use};
use moves::Moves;
pub use outcome::Effort;
pub(super) use outcome::change_index;
use outcome::{Failure, unify_whole};
#[cfg(test)]
pub(super) use outcome::{Outcome, unify};
use shares::{UNSHARED_MIB, outcomes};
pub use sift::selection;
pub use verdict::{Effect, Finding, Gate, Role, Verdict};
pub use verdicts::Verdicts;
pub(super) use verdicts::statement;

pub(super) type Judge = fn(&[Policy], &Document, Gate) -> Verdicts;

pub fn judge(policies: &[Policy], document: &Document, gate: Gate) -> Verdicts {
    verdicts(policies, document, gate, matches!(gate, Gate::Final))
}

/// The same verdicts from the evaluator alone, which also notes the guards that were ever true.
pub(super) fn judge_with_guards(policies: &[Policy], document: &Document, gate: Gate) -> Verdicts {
    verdicts(policies, document, gate, false)
}

fn verdicts(policies: &[Policy], document: &Document, gate: Gate, sifts: bool) -> Verdicts {
    let mut policies = policies.to_vec();
    policies.sort_by(|a, b| a.name.cmp(&b.name));
    let mut found = outcomes(&policies, document, sifts);
    let moves = Moves::of(document);
    for (policy, outcome) in policies.iter().zip(&mut found) {
        let policies = std::slice::from_ref(policy);
        moves.judge(policy, outcome, |it| {
            outcomes(policies, it, sifts).remove(0)
        });
    }
    let verdicts = (policies.into_iter().zip(found))
        .map(|(policy, outcome)| Verdict::new(policy, outcome, document, gate));
    Verdicts(verdicts.collect())
}

/// Judges a waiting change again, with the values that the provider is about to be given.
/// The error is the text of the refusal.
pub fn recheck(
    policies: &[Policy],
    document: &Document,
    addr: &str,
    after: &Value,
    sensitive: &[AttrPath],
) -> Result<(), String> {
    let index = (document.index_of(addr))
        .ok_or_else(|| format!("{addr} is not part of the plan that was judged"))?;
    let after = vec![("after", after.to_data(sensitive))];
    let known = document.changes[index].with_edit(move |keys| overlay(keys, after.clone()));
    let mut verdicts = Vec::new();
    for policy in policies {
        if (policy.terms.level, policy.terms.on_unknown) != (Level::Deny, OnUnknown::Recheck) {
            continue;
        }
        let range = match policy.rule.reads.changes {
            Use::Whole => 0..document.len(),
            Use::Templates | Use::None => index..index + 1,
        };
        let mut changes = document.changes[range.clone()].to_vec();
        changes[index - range.start] = known.clone();
        let part = document.with_changes(changes);
        let all = Vec::from_iter(0..part.len());
        let judge = |part: &Document| unify_whole(policy, part, &all, UNSHARED_MIB);
        let mut outcome = judge(&part);
        Moves::of(&part).judge(policy, &mut outcome, judge);
        outcome.renumber(&Vec::from_iter(range));
        // The other waiting changes are still undecided, and get their own turn.
        outcome.failures.retain(|Failure { diagnostic, .. }| {
            diagnostic.class != Class::Unknown || change_index(&diagnostic.path) == Some(index)
        });
        outcome.approvals = None;
        verdicts.push(Verdict::new(policy.clone(), outcome, document, Gate::Final));
    }
    Verdicts(verdicts).refusal().map_or(Ok(()), Err)
}
