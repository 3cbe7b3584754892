//! Works out the resources and outputs as they will be after a plan, or after one stage of it.
//! Policy rules are evaluated against these.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::SavedPlan;
use super::saved::UpdateCause;
use crate::model::plan::Plan;
use crate::model::{Address, AttrPath, Mode, References};
use crate::policy;
use crate::state::{self, Record, Snapshot};

/// Converts a record for rules to read. `None` for a data source or a deposed object.
pub(super) fn as_resource(
    address: &Address,
    resource: &state::Resource,
) -> Option<policy::Resource> {
    let (facts, values) = (&resource.facts, &resource.values);
    let exists = facts.mode == Mode::Managed && !facts.deposed;
    exists.then(|| policy::Resource {
        addr: address.to_string(),
        type_name: facts.type_name.clone(),
        name: address.name(),
        dependencies: facts.dependencies.iter().map(Address::to_string).collect(),
        references: facts.references.clone(),
        values: values.attributes.clone(),
        sensitive: values.sensitive.clone(),
    })
}

impl SavedPlan {
    /// The document of a partial plan, with the outputs that it does not plan taken from
    /// `snapshot`. `None` if the plan is not partial, or if this makes no difference.
    pub(super) fn with_current_outputs(&self, snapshot: &Snapshot) -> Option<Plan> {
        self.targeted.as_ref()?;
        let written = &self.document;
        let (mut outputs, mut sensitive) =
            (written.outputs.clone(), written.sensitive_outputs.clone());
        outputs.retain(|name, _| !self.kept_outputs.contains(name));
        for (name, recorded) in snapshot.outputs() {
            if !outputs.contains_key(name) {
                outputs.insert(name.clone(), recorded.value.clone());
                // The plan cannot tell whether the root marks an output that was recorded after the
                // plan was made, so treat that output as sensitive.
                let is_hidden = recorded.sensitive || !self.kept_outputs.contains(name);
                sensitive.extend(is_hidden.then(|| name.clone()));
            }
        }
        let differs = outputs != written.outputs || sensitive != written.sensitive_outputs;
        differs.then(|| Plan {
            outputs,
            sensitive_outputs: sensitive,
            ..written.clone()
        })
    }

    /// The resources after the changes in `made`, and after the moves and record updates of the
    /// addresses that are `due`.
    pub(super) fn resources_after(
        &self,
        made: &Plan,
        due: impl Fn(&Address) -> bool,
        snapshot: &Snapshot,
    ) -> Vec<policy::Resource> {
        let is_made = |(to, from): &(&Address, &Address)| {
            due(to) && snapshot.get(to).is_none() && snapshot.get(from).is_some()
        };
        let moves = self.moves.iter().filter(is_made);
        let moved: HashMap<_, _> = moves.map(|(to, from)| (from, to)).collect();
        let follow = |at| moved.get(at).copied().unwrap_or(at);
        let marks = self.unwritten_marks();

        let mut resources = BTreeMap::new();
        for record in snapshot.records() {
            let address = follow(&record.address);
            if let Some(mut resource) = as_resource(address, &record.resource) {
                // A move renames the dependencies in every record, including those that the plan
                // does not touch.
                let dependencies = record.resource.facts.dependencies.iter().map(follow);
                let dependencies = BTreeSet::from_iter(dependencies).into_iter();
                resource.dependencies = dependencies.map(Address::to_string).collect();
                let rename = |at: &Address| moved.get(at).copied().unwrap_or(at).clone();
                resource.references = self.references_of(record).renamed(rename);
                resources.insert(address, resource);
            }
        }
        for (address, update) in self.record_updates.iter().filter(|(at, _)| due(at)) {
            let old = resources.remove(address);
            if let Some(mut resource) = as_resource(address, &update.resource) {
                // A refresh updates only the values, so keep the references worked out above.
                if let Some(old) =
                    old.filter(|_| matches!(update.cause, UpdateCause::Refresh { .. }))
                {
                    resource.references = old.references;
                }
                resources.insert(address, resource);
            }
        }
        for (address, resource) in &mut resources {
            let new = marks.get(address).into_iter().flatten();
            resource.sensitive.extend(new.cloned());
            AttrPath::keep_outermost(&mut resource.sensitive);
        }
        for change in &made.changes {
            if change.removes() {
                resources.remove(&change.addr);
            } else if let Some(after) = change.after.as_ref().filter(|_| change.writes()) {
                let resource = policy::Resource {
                    addr: change.addr.to_string(),
                    type_name: change.type_name.clone(),
                    name: change.name.clone(),
                    dependencies: change.dependencies.iter().map(Address::to_string).collect(),
                    references: change.references(),
                    values: after.clone(),
                    sensitive: change.sensitive.clone(),
                };
                resources.insert(&change.addr, resource);
            }
        }
        resources.into_values().collect()
    }

    /// The references of a record. Those that the plan has refreshed or inferred are preferred,
    /// unless they contradict the recorded ones.
    fn references_of<'a>(&'a self, record: &'a Record) -> &'a References {
        let recorded = &record.resource.facts.references;
        let refresh = self.refreshes.get(&record.address);
        let refresh = refresh.filter(|refresh| refresh.version == record.version);
        let inferred = || self.inferred_references.get(&record.address);
        let learnt = (refresh.map(|it| &it.resource.facts.references)).or_else(inferred);
        let adds = |learnt: &&References| !learnt.contradicts(recorded);
        learnt.filter(adds).unwrap_or(recorded)
    }

    /// The paths that the plan knows to be sensitive in each record, under its address both before
    /// and after a move. They apply to every stage, even one that does not write them.
    fn unwritten_marks(&self) -> HashMap<&Address, Vec<AttrPath>> {
        let updates = (self.record_updates.iter())
            .map(|(at, update)| (at, &update.resource.values.sensitive));
        let changes = (self.document.changes.iter()).map(|it| (&it.addr, &it.sensitive));
        let mut marks = HashMap::<_, Vec<_>>::new();
        for (address, paths) in self.marks.iter().chain(updates).chain(changes) {
            for address in self.moves.get(address).into_iter().chain([address]) {
                marks.entry(address).or_default().extend_from_slice(paths);
            }
        }
        marks
    }
}
