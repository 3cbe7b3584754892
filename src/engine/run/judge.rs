//! Where plans meet policies: the edits that a plan makes to them, and their verdicts on it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;

use super::afterwards::as_resource;
use super::{PolicyChange, PolicyEffect, Result, RunError, Runner, SavedPlan};
use crate::engine::catalog::add_schemas;
use crate::model::plan::{Change, Plan};
use crate::model::{Action, Address, AttrPath, References, Value};
use crate::policy::{self, Catalog, Declared, Document, Gate, Policy, Terms, Verdicts};
use crate::state::{Demand, PolicyEdit, PolicyVersion, Role, Snapshot};

/// Policies, and what they made of one plan.
pub struct Judgement {
    policies: Vec<Policy>,
    document: Document,
    /// The addresses of the findings that wait for a recheck.
    waiting: BTreeSet<String>,
    pub verdicts: Verdicts,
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

/// A version that does not compile may read anything.
pub(super) fn reads_resources(version: &PolicyVersion) -> bool {
    compile(version).map_or(true, |policy| policy.reads_resources())
}

fn terms_of(version: &PolicyVersion) -> Result<Terms> {
    serde_json::from_value(version.terms.clone())
        .map_err(|cause| RunError::UnreadableTerms(version.name.clone(), cause))
}

/// The approvals that the policies ask for, if any.
pub fn demand(verdicts: &Verdicts) -> Option<Demand> {
    verdicts.approvals().map(|approvals| Demand {
        min: approvals.min.try_into().unwrap_or(usize::MAX),
        role: match approvals.role {
            policy::Role::Writer => Role::Writer,
            policy::Role::Admin => Role::Admin,
        },
        allow_self: approvals.own,
        asked_by: approvals.asked_by,
    })
}

/// Every resource that the state holds. `inferred` has references for records that lack them.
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

    /// A part must pass with the outputs that it was written with, since `state verify` has no
    /// others, and also with those that are recorded now, since they are what it leaves.
    fn judge_today(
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

    /// Has the rules that read `resources` judge what one stage leaves. The rest of the plan may
    /// never follow, and other applies may have changed what it was to change.
    ///
    /// The stage makes the `selected` changes, and writes the moves and notes that are `due`.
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
        let waits = &self.waits();
        let verdicts = policy::judge(&policies, &document, Gate::Plan { waits });
        Some(Judgement {
            policies,
            document,
            waiting: verdicts.waiting(),
            verdicts,
        })
    }

    /// Tells whether an unknown in a change's `after` can be judged again before it is too late:
    /// it must come from an input, and nothing may be destroyed before that input is known.
    pub fn waits(&self) -> impl Fn(&str, &AttrPath) -> bool + Sync {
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
    pub fn refusal(&self) -> Result<()> {
        self.verdicts
            .refusal()
            .map(RunError::Violation)
            .map_or(Ok(()), Err)
    }

    /// Judges a change again if it waited, under either address, now that its inputs are known.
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
        policy::recheck(&self.policies, &self.document, &address, after, sensitive)
            .map_err(RunError::Violation)
    }
}

impl Runner {
    /// Has the policies of `snapshot` judge a plan.
    pub(super) fn judge(
        &self,
        plan: &SavedPlan,
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Result<Option<Judgement>> {
        if snapshot.policies().next().is_none() || plan.has_nothing_to_judge() {
            return Ok(None);
        }
        let mut judgement = plan.judge_today(in_force(snapshot)?, snapshot, now);
        // Only findings show descriptions, and a verdict never depends on the root.
        if let Some(judged) =
            (judgement.as_mut()).filter(|it| it.verdicts.findings().next().is_some())
        {
            let declared = self.declared_policies().unwrap_or_default();
            let answered = judged.verdicts.0.iter_mut().map(|it| &mut it.policy);
            for policy in answered.chain(&mut judged.policies) {
                policy.describe_from(declared.iter().map(|it| &it.policy));
            }
        }
        Ok(judgement)
    }

    /// Passes on the warnings of a judgement, and fails if it refuses.
    pub(super) fn enforce(&self, judgement: &Judgement) -> Result<()> {
        (judgement.verdicts.warnings().into_iter()).for_each(|warning| self.warn(warning));
        judgement.refusal()
    }

    pub fn declared_policies(&self) -> Result<Vec<Declared>> {
        Ok(self.root().policies()?)
    }

    /// The types and attributes of the providers in use, for finding misspellings in rules.
    pub fn catalog(&self) -> Result<Catalog> {
        let mut catalog = Catalog::default();
        let root = self.root();
        let by_source: BTreeMap<_, _> = root.instances().map(|i| (&i.source, i)).collect();
        for instance in by_source.into_values() {
            add_schemas(&mut catalog, &self.pool.package(instance)?.schemas()?);
        }
        Ok(catalog)
    }

    /// How the declared policies differ from those in force. New and edited rules are vetted.
    pub(super) fn policy_changes(&self, snapshot: &Snapshot) -> Result<Vec<PolicyChange>> {
        let declared = self.declared_policies()?;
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
                None => catalog.insert(self.catalog()?),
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
