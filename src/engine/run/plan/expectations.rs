//! Works out which record versions a plan relies on. If one of them changes, the plan is stale.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Planner;
use crate::engine::run::graph::closure;
use crate::engine::run::{SavedPlan, evaluated_node};
use crate::model::{Address, Mode};
use crate::state::Expectations;

impl Planner<'_> {
    /// Stores the versions of the records that the plan writes, moves or reads, directly or not.
    pub(super) fn set_expectations(&self, plan: &mut SavedPlan) {
        let runner = self.runner;
        let deleted: HashSet<_> = (plan.document.changes.iter())
            .filter(|change| change.removes())
            .map(|change| &change.addr)
            .collect();
        let destroyed = plan.pending().filter(|change| change.destroys());
        let destroyed: HashSet<_> = destroyed.map(|change| &change.addr).collect();
        let mut reads = BTreeMap::new();
        let involved = closure(plan.written(), |address| {
            let node = runner
                .evaluation
                .node(address)
                .filter(|_| !deleted.contains(address));
            let record = self.moves.record_at(address, &self.snapshot);
            let destroyed_record = record.filter(|_| destroyed.contains(address));
            let through = destroyed_record
                .into_iter()
                .flat_map(|record| runner.ownership.owner_inputs(record));
            let mut needs: BTreeSet<_> = through.flatten().collect();
            needs.extend(node.iter().flat_map(|node| node.dependencies.clone()));
            needs.extend(plan.moves.get(address).cloned());
            // If this record moves away, the node that takes over its address must wait for that
            // move.
            needs.insert(self.moves.new_address(address));
            needs.remove(address);
            reads.insert(address.clone(), Vec::from_iter(needs.clone()));
            needs
        });
        reads.retain(|_, needs| !needs.is_empty());
        // The plan holds its own result for a data source that it has read, so the record's version
        // does not matter.
        let is_carried = |address: &Address| {
            let refresh = plan.refreshes.get(address);
            refresh.is_some_and(|it| it.resource.facts.mode == Mode::Data)
                && !deleted.contains(address)
        };
        let has_record = |address: &Address| {
            self.snapshot.get(address).is_some()
                || runner
                    .evaluation
                    .node(address)
                    .is_none_or(|node| evaluated_node::is_recorded(&node))
        };
        let relied_on = involved
            .into_iter()
            .filter(|at| has_record(at) && !is_carried(at));
        let records = relied_on.map(|address| {
            let version = self.snapshot.get(&address).map(|it| it.version.clone());
            (address, version)
        });
        plan.expect = Expectations {
            lineage: self.snapshot.lineage().cloned(),
            records: records.collect(),
            policies: (plan.policies.iter().map(|p| (p.edit.name.clone(), p.seq))).collect(),
            ..Expectations::default()
        };
        plan.reads = reads;
    }
}
