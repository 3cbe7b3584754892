//! Evaluates policies against a plan.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;

use super::projection::as_resource;
use super::{Result, RunError, SavedPlan};
use crate::model::plan::{Change, Plan};
use crate::model::{Action, Address, AttrPath, References, Value};
use crate::policy::{self, DeclaredPolicy, Document, JudgingStage, Policy, Terms, Verdicts};
use crate::state::{ApprovalRequirement, PolicyVersion, Role, Snapshot};

/// The verdicts of some policies on one plan, with what is needed to recheck a change later.
pub struct Judgement {
    policies: Vec<Policy>,
    document: Document,
    /// The addresses of changes whose verdict depends on values that are unknown until the apply.
    waiting: BTreeSet<String>,
    pub verdicts: Verdicts,
}

/// The findings for which policies refuse a plan, as `policy` reports them, with secrets redacted.
#[derive(Debug, thiserror::Error)]
#[error("{report}")]
pub struct Refusal {
    report: String,
}

fn require_accepted(verdicts: &Verdicts) -> Result<()> {
    match verdicts.refusal() {
        Some(report) => Err(Refusal { report }.into()),
        None => Ok(()),
    }
}

/// The policies that judge the next plan, in name order.
pub fn in_force(snapshot: &Snapshot) -> Result<Vec<Policy>> {
    snapshot.policies().map(compile).collect()
}

pub fn compile(version: &PolicyVersion) -> Result<Policy> {
    let terms = terms_of(version)?;
    let (name, text) = (&version.name, &version.text);
    Ok(Policy::compile(name, Some(version.seq), text, terms)?)
}

/// Whether a policy reads `resources`. A version that does not compile is assumed to.
pub(super) fn reads_resources(version: &PolicyVersion) -> bool {
    compile(version).map_or(true, |policy| policy.reads_resources())
}

pub(super) fn terms_of(version: &PolicyVersion) -> Result<Terms> {
    serde_json::from_value(version.terms.clone())
        .map_err(|cause| RunError::UnreadableTerms(version.name.clone(), cause))
}

/// The approvals that the policies ask for, if any.
pub fn required_approvals(verdicts: &Verdicts) -> Option<ApprovalRequirement> {
    verdicts.approvals().map(|approvals| ApprovalRequirement {
        min: approvals.min.try_into().unwrap_or(usize::MAX),
        role: match approvals.role {
            policy::Role::Writer => Role::Writer,
            policy::Role::Admin => Role::Admin,
        },
        allow_self: approvals.own,
        asked_by: approvals.asked_by,
    })
}

/// The state's resources, in the form that rules read. `inferred` supplies references for records
/// that lack them.
pub fn recorded_resources(
    snapshot: &Snapshot,
    inferred: &BTreeMap<Address, References>,
) -> Vec<policy::Resource> {
    let resources = snapshot.records().filter_map(|record| {
        let mut resource = as_resource(&record.address, &record.resource)?;
        if let Some(references) = inferred.get(&record.address) {
            resource.references = references.clone();
        }
        Some(resource)
    });
    resources.collect()
}

impl SavedPlan {
    /// The document that `policies` judge. `snapshot` supplies the resources that stay as they are.
    pub fn judged_document(
        &self,
        policies: &[Policy],
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Document {
        let current = self.with_current_outputs(snapshot);
        let plan = current.as_ref().unwrap_or(&self.document);
        self.document_of(plan, policies, snapshot, now)
    }

    fn document_of(
        &self,
        plan: &Plan,
        policies: &[Policy],
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Document {
        let document = Document::of_plan(plan, now);
        if policies.iter().any(Policy::reads_resources) {
            document.with_resources(self.resources_after(plan, |_| true, snapshot))
        } else {
            document
        }
    }

    pub(super) fn has_nothing_to_judge(&self) -> bool {
        Document::of_plan(&self.document, self.document.created).has_nothing_to_judge()
    }

    /// Judges the plan as it was written, unless there is nothing to judge or no policy.
    pub fn judge(
        &self,
        policies: Vec<Policy>,
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Option<Judgement> {
        let document = self.document_of(&self.document, &policies, snapshot, now);
        self.judge_as(document, policies)
    }

    /// Judges the plan against the current state.
    ///
    /// A partial plan must pass twice. The first time it has the outputs that it was written with,
    /// since `state verify` will see only those. The second time it has the outputs that are
    /// recorded now, since those are what the apply leaves in the state.
    pub(super) fn judge_with_current_outputs(
        &self,
        policies: Vec<Policy>,
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Option<Judgement> {
        let written = self.judge(policies, snapshot, now)?;
        match self.with_current_outputs(snapshot) {
            Some(current) if written.refusal().is_ok() => {
                let document = self.document_of(&current, &written.policies, snapshot, now);
                self.judge_as(document, written.policies)
            }
            _ => Some(written),
        }
    }

    /// Judges the result of one stage by the rules that read `resources`. The verdict on the whole
    /// plan is not enough: the rest may never be applied, or other applies may have intervened.
    ///
    /// The stage makes the `selected` changes, and writes the moves and record updates that are
    /// `due`.
    pub(super) fn judge_stage(
        &self,
        whole: &Judgement,
        selected: &BTreeSet<Address>,
        due: impl Fn(&Address) -> bool,
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Option<Judgement> {
        let mut policies = whole.policies.clone();
        policies.retain(Policy::reads_resources);
        let current = self.with_current_outputs(snapshot);
        let mut stage = current.unwrap_or_else(|| self.document.clone());
        stage.changes.retain(|change| match change.is_pending() {
            true => selected.contains(&change.addr),
            false => due(&change.addr),
        });
        let resources = self.resources_after(&stage, due, snapshot);
        let document = Document::of_plan(&stage, now).with_resources(resources);
        self.judge_as(document, policies)
    }

    fn judge_as(&self, document: Document, policies: Vec<Policy>) -> Option<Judgement> {
        if policies.is_empty() || document.has_nothing_to_judge() {
            return None;
        }
        let waits = &self.can_recheck();
        let verdicts = policy::judge(&policies, &document, JudgingStage::BeforeApply { waits });
        Some(Judgement {
            policies,
            document,
            waiting: verdicts.waiting(),
            verdicts,
        })
    }

    /// Returns a function that says whether an unknown at some address and path can be judged again
    /// during the apply. It can if it comes from the configuration, and the change does not destroy
    /// the old object before the value is known.
    pub fn can_recheck(&self) -> impl Fn(&str, &AttrPath) -> bool + Sync {
        let changes = self.pending().filter(|c| !c.removes());
        let inputs: HashMap<_, _> = changes
            .filter_map(|change| {
                let detail = self.details.get(&change.addr)?;
                let in_time = change.action != Action::Replace || detail.deposed.is_some();
                in_time.then(|| (change.addr.to_string(), &detail.unknown_inputs))
            })
            .collect();
        move |address, path| {
            let mut unknown = inputs.get(address).copied().into_iter().flatten();
            unknown.any(|input| input.starts_with(path) || path.starts_with(input))
        }
    }
}

impl Judgement {
    /// Fails if a policy refuses the plan.
    pub fn refusal(&self) -> Result<()> {
        require_accepted(&self.verdicts)
    }

    /// Gives the policies the descriptions that the root has for them.
    pub(super) fn describe_from(&mut self, declared: &[DeclaredPolicy]) {
        let answered = self.verdicts.0.iter_mut().map(|it| &mut it.policy);
        for policy in answered.chain(&mut self.policies) {
            policy.describe_from(declared.iter().map(|it| &it.policy));
        }
    }

    /// Judges a change again now that its inputs are known, if a verdict on it was deferred under
    /// its current or its previous address.
    pub(super) fn recheck(
        &self,
        change: &Change,
        after: &Value,
        sensitive: &[AttrPath],
    ) -> Result<()> {
        let mut addresses = change.previous_addr.iter().chain([&change.addr]);
        if !addresses.any(|address| self.waiting.contains(&address.to_string())) {
            return Ok(());
        }
        let address = change.addr.to_string();
        let verdicts = policy::recheck(&self.policies, &self.document, &address, after, sensitive);
        require_accepted(&verdicts.ok_or_else(|| RunError::NotJudged(change.addr.clone()))?)
    }
}
