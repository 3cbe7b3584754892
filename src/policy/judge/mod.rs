//! Evaluates policies against a document, and gives a verdict for each.
//!
//! Most changes pass, which `flat` checks can tell at a fraction of the evaluator's cost. The
//! evaluator judges whatever they do not confirm, and writes every finding. It alone judges a plan
//! that is to be applied, since that verdict is signed.

mod flat;
mod moves;
mod parallel;
mod prefilter;
mod rule_result;
mod verdict;
mod verdicts;

use pravo_cue::Class;

use crate::model::{AttrPath, Value};
use crate::policy::document::{Document, overlay};
use crate::policy::rule::{Level, ListUse, OnUnknown, Policy};
use moves::Moves;
use parallel::{EXCLUSIVE_MIB, judge_in_parallel};
pub use prefilter::selection;
pub use rule_result::WorkCounts;
pub(super) use rule_result::change_index;
use rule_result::{RuleFailure, unify_whole};
#[cfg(test)]
pub(super) use rule_result::{RuleResult, unify};
pub use verdict::{Finding, FindingEffect, JudgingStage, Role, Verdict};
pub use verdicts::Verdicts;
pub(super) use verdicts::statement;

/// Either [`judge`] or [`judge_with_guards`].
pub(super) type JudgeFn = fn(&[Policy], &Document, JudgingStage) -> Verdicts;

/// Gives one verdict per policy, in name order. Flat checks are used only if no apply follows.
pub fn judge(policies: &[Policy], document: &Document, stage: JudgingStage) -> Verdicts {
    verdicts(
        policies,
        document,
        stage,
        matches!(stage, JudgingStage::Final),
    )
}

/// The same verdicts from the evaluator alone, which also notes the guards that were ever true.
pub(super) fn judge_with_guards(
    policies: &[Policy],
    document: &Document,
    stage: JudgingStage,
) -> Verdicts {
    verdicts(policies, document, stage, false)
}

fn verdicts(
    policies: &[Policy],
    document: &Document,
    stage: JudgingStage,
    use_flat_checks: bool,
) -> Verdicts {
    let mut policies = policies.to_vec();
    policies.sort_by(|a, b| a.name.cmp(&b.name));
    let mut found = judge_in_parallel(&policies, document, use_flat_checks);
    let moves = Moves::of(document);
    for (policy, outcome) in policies.iter().zip(&mut found) {
        let policies = std::slice::from_ref(policy);
        moves.judge(policy, outcome, |it| {
            judge_in_parallel(policies, it, use_flat_checks).remove(0)
        });
    }
    let verdicts = (policies.into_iter().zip(found))
        .map(|(policy, outcome)| Verdict::new(policy, outcome, document, stage));
    Verdicts(verdicts.collect())
}

/// Judges a change again during an apply, once the values that were unknown in the plan are known.
/// `None` if the document has no change at `addr`.
pub fn recheck(
    policies: &[Policy],
    document: &Document,
    addr: &str,
    after: &Value,
    sensitive: &[AttrPath],
) -> Option<Verdicts> {
    let index = document.index_of(addr)?;
    let after = vec![("after", after.to_data(sensitive))];
    let known = document.changes[index].with_edit(move |keys| overlay(keys, after.clone()));
    let mut verdicts = Vec::new();
    for policy in policies {
        if (policy.terms.level, policy.terms.on_unknown) != (Level::Deny, OnUnknown::Recheck) {
            continue;
        }
        let range = match policy.rule.reads.changes {
            ListUse::Whole => 0..document.len(),
            ListUse::Templates | ListUse::None => index..index + 1,
        };
        let mut changes = document.changes[range.clone()].to_vec();
        changes[index - range.start] = known.clone();
        let part = document.with_changes(changes);
        let all = Vec::from_iter(0..part.len());
        let judge = |part: &Document| unify_whole(policy, part, &all, EXCLUSIVE_MIB);
        let mut outcome = judge(&part);
        Moves::of(&part).judge(policy, &mut outcome, judge);
        outcome.renumber(&Vec::from_iter(range));
        // The unknowns of other changes are dealt with when those changes are rechecked.
        outcome.failures.retain(|RuleFailure { diagnostic, .. }| {
            diagnostic.class != Class::Unknown || change_index(&diagnostic.path) == Some(index)
        });
        outcome.approvals = None;
        verdicts.push(Verdict::new(
            policy.clone(),
            outcome,
            document,
            JudgingStage::Final,
        ));
    }
    Some(Verdicts(verdicts))
}
