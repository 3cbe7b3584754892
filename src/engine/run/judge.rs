//! Where plans meet policies: the edits that a plan makes to them, and their verdicts on it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;

use super::{PolicyChange, PolicyEffect, Result, RunError, Runner, SavedPlan};
use crate::model::plan::{Change, Plan};
use crate::model::{Action, Address, AttrPath, Mode, Value};
use crate::policy::{self, Catalog, Declared, Document, Gate, Policy, Terms, Verdicts};
use crate::state::{self, PolicyEdit, PolicyVersion, Snapshot};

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
        if policies.iter().any(Policy::reads_resources) {
            document.with_resources(self.resources_after(&self.document, |_| true, snapshot))
        } else {
            document
        }
    }

    pub(super) fn has_nothing_to_judge(&self) -> bool {
        Document::of_plan(&self.document, self.document.created).has_nothing_to_judge()
    }

    /// Judges the plan, unless there is nothing to judge or no policy.
    pub fn judge(
        &self,
        policies: Vec<Policy>,
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Option<Judgement> {
        let document = self.judged_document(&policies, snapshot, now);
        self.judge_as(document, policies)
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
        let mut stage = self.document.clone();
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

    /// The resources once the changes of `made` are made, and the moves and notes that are `due`.
    fn resources_after(
        &self,
        made: &Plan,
        due: impl Fn(&Address) -> bool,
        snapshot: &Snapshot,
    ) -> Vec<policy::Resource> {
        let mut records: BTreeMap<_, _> = (snapshot.records())
            .map(|record| (&record.address, &record.resource))
            .collect();
        for (to, from) in &self.moves {
            if due(to) && !records.contains_key(to) {
                records.remove(from).map(|moved| records.insert(to, moved));
            }
        }
        let notes = self.notes.iter().filter(|(at, _)| due(at));
        records.extend(notes.map(|(at, note)| (at, &note.resource)));
        let mut resources: BTreeMap<_, _> = (records.into_iter())
            .filter_map(|(address, resource)| Some((address, as_resource(address, resource)?)))
            .collect();
        for change in &made.changes {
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
    /// Has the policies of `snapshot` judge a plan, and passes on their warnings.
    pub(super) fn submit(
        &self,
        plan: &SavedPlan,
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Result<Option<Judgement>> {
        if snapshot.policies().next().is_none() || plan.has_nothing_to_judge() {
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
