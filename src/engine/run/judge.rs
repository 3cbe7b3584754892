//! Where plans meet policies: the edits that a plan makes to them, and their verdicts on it.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use super::{PolicyChange, PolicyEffect, Result, RunError, Runner, SavedPlan};
use crate::model::{Action, Address, AttrPath, Mode, Value};
use crate::policy::{self, Catalog, Declared, Document, Gate, Policy, Terms, Verdicts};
use crate::state::{self, PolicyEdit, PolicyVersion, Snapshot};

/// Policies, and what they made of one plan.
pub struct Judgement {
    policies: Vec<Policy>,
    document: Document,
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

fn terms_of(version: &PolicyVersion) -> Result<Terms> {
    serde_json::from_value(version.terms.clone())
        .map_err(|cause| RunError::UnreadableTerms(version.name.clone(), cause))
}

/// Every resource that the state holds.
pub fn recorded_resources(snapshot: &Snapshot) -> Vec<policy::Resource> {
    let records = snapshot.records();
    records
        .filter_map(|record| as_resource(&record.address, &record.resource))
        .collect()
}

fn as_resource(address: &Address, resource: &state::Resource) -> Option<policy::Resource> {
    let (facts, values) = (&resource.facts, &resource.values);
    let exists = facts.mode == Mode::Managed && !facts.deposed;
    exists.then(|| policy::Resource {
        addr: address.to_string(),
        type_name: facts.type_name.clone(),
        name: address.name(),
        dependencies: facts.dependencies.iter().map(Address::to_string).collect(),
        values: values.attributes.clone(),
        sensitive: values.sensitive.clone(),
    })
}

impl SavedPlan {
    /// The document that `policies` judge. `snapshot` supplies the resources that stay as they are.
    pub fn judged_document(
        &self,
        policies: &[Policy],
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Document {
        let document = Document::of_plan(&self.document, now);
        if policies.iter().any(Policy::names_resources) {
            document.with_resources(self.resources_after(snapshot))
        } else {
            document
        }
    }

    /// Judges the plan, unless it changes no resource or there is no policy.
    pub fn judge(
        &self,
        policies: Vec<Policy>,
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Option<Judgement> {
        if policies.is_empty() || !self.document.changes_resources() {
            return None;
        }
        let document = self.judged_document(&policies, snapshot, now);
        let waits = &self.waits();
        Some(Judgement {
            verdicts: policy::judge(&policies, &document, Gate::Plan { waits }),
            policies,
            document,
        })
    }

    /// Tells whether an unknown in a change's `after` can be judged again before it is too late:
    /// it must come from an input, and nothing may be destroyed before that input is known.
    pub fn waits(&self) -> impl Fn(&str, &AttrPath) -> bool + Sync {
        let changes = self.document.changes.iter().filter(|c| c.writes());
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

    fn resources_after(&self, snapshot: &Snapshot) -> Vec<policy::Resource> {
        let mut records: BTreeMap<_, _> = (snapshot.records())
            .map(|record| (&record.address, &record.resource))
            .collect();
        for (to, from) in &self.moves {
            if !records.contains_key(to) {
                records.remove(from).map(|moved| records.insert(to, moved));
            }
        }
        records.extend(self.notes.iter().map(|(at, note)| (at, &note.resource)));
        let mut resources: BTreeMap<_, _> = (records.into_iter())
            .filter_map(|(address, resource)| Some((address, as_resource(address, resource)?)))
            .collect();
        for change in &self.document.changes {
            if change.action == Action::Delete {
                resources.remove(&change.addr);
            } else if let Some(after) = change.after.as_ref().filter(|_| change.writes()) {
                let resource = policy::Resource {
                    addr: change.addr.to_string(),
                    type_name: change.type_name.clone(),
                    name: change.name.clone(),
                    dependencies: change.dependencies.iter().map(Address::to_string).collect(),
                    values: after.clone(),
                    sensitive: change.sensitive.clone(),
                };
                resources.insert(&change.addr, resource);
            }
        }
        resources.into_values().collect()
    }
}

impl Judgement {
    pub fn refusal(&self) -> Result<()> {
        self.verdicts
            .refusal()
            .map(RunError::Violation)
            .map_or(Ok(()), Err)
    }

    /// Judges a change that waited, now that its inputs are known.
    pub(super) fn recheck(
        &self,
        address: &Address,
        after: &Value,
        sensitive: &[AttrPath],
    ) -> Result<()> {
        let address = address.to_string();
        policy::recheck(&self.policies, &self.document, &address, after, sensitive)
            .map_err(RunError::Violation)
    }
}

impl Runner {
    /// Has the policies of `snapshot` judge a plan, and passes on their warnings.
    pub(super) fn submit(
        &self,
        plan: &SavedPlan,
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Result<Option<Judgement>> {
        if !plan.document.changes_resources() {
            return Ok(None);
        }
        let mut judgement = plan.judge(in_force(snapshot)?, snapshot, now);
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
        let warnings = judgement.iter().flat_map(|it| it.verdicts.warnings());
        warnings.for_each(|warning| self.warn(warning));
        Ok(judgement)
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
            catalog.add_provider(&self.pool.package(instance)?.schemas()?.all()?);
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
