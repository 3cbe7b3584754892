//! Has the policies in force judge a plan, and works out which ones a plan adds, edits or removes.

use std::rc::Rc;

use jiff::Timestamp;

use super::evaluation::Evaluation;
use super::judge::{Judgement, in_force, terms_of};
use super::pool::ProviderPool;
use super::reporter::Reporter;
use super::{PolicyChange, PolicyEffect, Result, RunError, SavedPlan};
use crate::policy::{Policy, Verdicts};
use crate::state::{PolicyEdit, Snapshot};

/// Judges plans by the policies in the state. Those in the root take effect only once they are
/// applied.
pub struct PolicyEnforcer {
    evaluation: Rc<Evaluation>,
    pool: Rc<ProviderPool>,
    reporter: Rc<Reporter>,
}

impl PolicyEnforcer {
    pub fn new(
        evaluation: &Rc<Evaluation>,
        pool: &Rc<ProviderPool>,
        reporter: &Rc<Reporter>,
    ) -> PolicyEnforcer {
        PolicyEnforcer {
            evaluation: evaluation.clone(),
            pool: pool.clone(),
            reporter: reporter.clone(),
        }
    }

    /// Has the policies of `snapshot` judge a plan.
    pub fn judge(
        &self,
        plan: &SavedPlan,
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Result<Option<Judgement>> {
        if snapshot.policies().next().is_none() || plan.has_nothing_to_judge() {
            return Ok(None);
        }
        let mut judgement = plan.judge_with_current_outputs(in_force(snapshot)?, snapshot, now);
        // The root only supplies descriptions, so it is consulted only if there is something to
        // report.
        let has_report = |it: &Verdicts| it.findings().next().is_some() || it.approvals().is_some();
        if let Some(judged) = judgement.as_mut().filter(|it| has_report(&it.verdicts)) {
            judged.describe_from(&self.evaluation.declared_policies().unwrap_or_default());
        }
        Ok(judgement)
    }

    /// Reports the warnings of a judgement, and fails if a policy refuses the plan.
    pub fn enforce(&self, judgement: &Judgement) -> Result<()> {
        (judgement.verdicts.warnings().into_iter()).for_each(|warning| self.reporter.warn(warning));
        judgement.refusal()
    }

    /// How the declared policies differ from those in force. New and edited rules are checked
    /// against the providers' schemas.
    pub fn changes(&self, snapshot: &Snapshot) -> Result<Vec<PolicyChange>> {
        let declared = self.evaluation.declared_policies()?;
        let mut changes = Vec::new();
        let mut catalog = None;
        for policy in &declared {
            let current = snapshot.policy(&policy.name);
            let effect = match current {
                None => PolicyEffect::New,
                Some(old) if old.text != policy.text || terms_of(old)? != policy.terms => {
                    PolicyEffect::Changed
                }
                Some(_) => continue,
            };
            let catalog = match &catalog {
                Some(catalog) => catalog,
                None => catalog.insert(self.pool.catalog()?),
            };
            Policy::compile(&policy.name, None, &policy.text, policy.terms.clone())?
                .vet(catalog)?;
            changes.push(PolicyChange {
                effect,
                seq: current.map_or(0, |version| version.seq),
                edit: PolicyEdit {
                    name: policy.name.clone(),
                    text: policy.text.clone(),
                    terms: serde_json::to_value(&policy.terms).map_err(RunError::Unwritable)?,
                },
            });
        }
        if !declared.is_empty() && !snapshot.is_sealed() {
            return Err(RunError::PoliciesNeedSeal);
        }
        for version in snapshot.policies() {
            if declared.iter().all(|policy| policy.name != version.name) {
                changes.push(PolicyChange {
                    effect: PolicyEffect::Removed,
                    seq: version.seq,
                    edit: PolicyEdit {
                        name: version.name.clone(),
                        text: String::new(),
                        terms: version.terms.clone(),
                    },
                });
            }
        }
        changes.sort_by(|a, b| a.edit.name.cmp(&b.edit.name));
        Ok(changes)
    }
}
