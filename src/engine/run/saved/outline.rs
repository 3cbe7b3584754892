//! Derives a plan's outline and graphs: its addresses and the edges between them, without values.

use std::collections::{BTreeMap, BTreeSet};

use super::SavedPlan;
use crate::engine::run::graph::Graph;
use crate::model::{Action, Address};
use crate::state::{Expectations, PlanOutline, Snapshot};

impl SavedPlan {
    /// The part of the plan that can be read without the state's key.
    pub(super) fn outline(&self) -> PlanOutline {
        let summary = self.document.summary;
        PlanOutline {
            add: summary.add,
            change: summary.change,
            destroy: summary.destroy,
            actions: self.actions().into_iter().collect(),
            expect: Expectations {
                dependents: self.known_dependents(),
                ..self.expect.clone()
            },
            edges: self.reads.clone(),
            note: self.document.reason.clone(),
        }
    }

    /// For each object that the plan destroys, the records that are expected to depend on it. Any
    /// other dependent makes the plan stale.
    fn known_dependents(&self) -> BTreeMap<Address, BTreeSet<Address>> {
        let names = |address: &Address| {
            let others = [self.moves.get(address), self.deposed(address)];
            Vec::from_iter(others.into_iter().flatten().chain([address]).cloned())
        };
        let mut known = BTreeMap::new();
        for change in self.pending().filter(|change| change.destroys()) {
            let dependents: BTreeSet<_> = change.dependents.iter().flat_map(names).collect();
            if let Some(from) = self.moves.get(&change.addr) {
                known.insert(from.clone(), dependents.clone());
            }
            known.insert(change.addr.clone(), dependents);
        }
        for (address, note) in &self.record_updates {
            for need in &note.resource.facts.dependencies {
                if let Some(dependents) = known.get_mut(need) {
                    dependents.insert(address.clone());
                }
            }
        }
        known
    }

    /// The dependencies in the state's records, under their addresses after the remaining moves.
    pub(in crate::engine::run) fn recorded_graph(&self, snapshot: &Snapshot) -> Graph {
        let moves = self
            .moves
            .iter()
            .filter(|(to, _)| snapshot.get(to).is_none());
        let renames: BTreeMap<_, _> = moves.map(|(to, from)| (from, to)).collect();
        let rename = |address: &Address| (*renames.get(address).unwrap_or(&address)).clone();
        Graph::of_records(snapshot, rename).without_cycles()
    }

    /// The root's dependencies, as far as they can be reached from a change.
    pub(in crate::engine::run) fn declared_graph(&self) -> Graph {
        if self.document.destroy {
            return Graph::new(self.destroy_dependencies.clone()).without_cycles();
        }
        let mut edges = self.reads.clone();
        // `reads` also links the two addresses of a move. Those links are not dependencies, so
        // remove them.
        for (to, from) in &self.moves {
            for (one, other) in [(to, from), (from, to)] {
                if let Some(needs) = edges.get_mut(one) {
                    needs.retain(|need| need != other);
                }
            }
        }
        for change in self
            .document
            .changes
            .iter()
            .filter(|it| it.action != Action::Move)
        {
            match change.action {
                Action::Delete | Action::Forget => drop(edges.remove(&change.addr)),
                _ => (edges.entry(change.addr.clone()).or_default())
                    .extend(change.dependencies.clone()),
            }
        }
        Graph::new(edges).without_cycles()
    }
}
