//! The rules that say which steps of an apply wait for which.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{ApplyOrder, ApplyStep};
use crate::engine::run::graph::closure;
use crate::model::{Action, Address, Mode};
use crate::state::{RefreshMark, Snapshot};

/// Which dependency graph a rule follows: the state's or the root's.
#[derive(Clone, Copy)]
enum Edges {
    Recorded,
    Declared,
}

/// The direction in which a rule follows the graph.
#[derive(Clone, Copy)]
enum Towards {
    Dependencies,
    Dependents,
}

/// A class of steps that a rule orders before or after another.
#[derive(Clone, Copy)]
enum StepClass {
    Writes,
    Destroys,
    Early,
    Late,
}

impl ApplyOrder<'_> {
    /// Adds the required orderings.
    pub(super) fn require_dependencies(&mut self, snapshot: &Snapshot) {
        use {Edges::*, StepClass::*, Towards::*};
        let mut pairs = Vec::new();
        for (dependent, need) in self.declared.edges() {
            pairs.push((
                ApplyStep::Visit(need.clone()),
                ApplyStep::Visit(dependent.clone()),
            ));
        }
        for change in self.changes.iter().filter(|change| change.creates()) {
            let visit = ApplyStep::Visit(change.addr.clone());
            let own = self.early.get(&change.addr);
            let displaced = self
                .plan
                .details
                .get(&change.addr)
                .map(|it| &it.create_after);
            let room = own.into_iter().chain(displaced.into_iter().flatten());
            let room = room.filter(|at| self.is_destroyed(at));
            pairs.extend(room.map(|at| (ApplyStep::Destroy(at.clone()), visit.clone())));
        }
        for address in &self.late {
            let successor = snapshot.get(address).and_then(|it| it.deposed_from());
            let successor = successor.unwrap_or_else(|| address.clone());
            pairs.push((
                ApplyStep::Visit(successor),
                ApplyStep::Destroy(address.clone()),
            ));
        }
        pairs.extend(self.order_along_edges(Recorded, Destroys, Dependencies, Destroys));
        pairs.extend(self.order_along_edges(Recorded, Early, Dependencies, Writes));
        pairs.extend(self.order_along_edges(Recorded, Writes, Dependencies, Late));
        pairs.extend(self.order_along_edges(Recorded, Writes, Dependents, Late));
        for (first, then) in pairs {
            self.steps.require(first, then);
        }
    }

    /// Adds the preferred orderings, the most important first.
    pub fn add_preferences(&mut self) {
        use {Edges::*, StepClass::*, Towards::*};
        if self.early.is_empty() && self.late.is_empty() {
            return;
        }
        let mut pairs = self.destroys_before_collisions(&self.early);
        pairs.extend(self.destroys_after_updates());
        pairs.extend(self.order_along_edges(Recorded, Early, Dependents, Writes));
        pairs.extend(self.order_along_edges(Declared, Destroys, Dependencies, Destroys));
        pairs.extend(self.order_along_edges(Declared, Early, Dependencies, Writes));
        pairs.extend(self.order_along_edges(Declared, Writes, Dependencies, Late));
        pairs.extend(self.destroys_before_collisions(&self.late));
        pairs.extend(self.deletes_before_unknown_names());
        pairs.extend(self.reads_after_destroys());
        self.steps.prefer(pairs);
    }

    /// Orders a data source's read after the destroys within the groups in its `$depends_on`.
    fn reads_after_destroys(&self) -> Vec<(ApplyStep, ApplyStep)> {
        let pairs = self.plan.details.iter().flat_map(|(reader, detail)| {
            let destroyed = detail.read_after.iter().filter(|at| self.is_destroyed(at));
            destroyed.map(|at| {
                (
                    ApplyStep::Destroy(at.clone()),
                    ApplyStep::Visit(reader.clone()),
                )
            })
        });
        pairs.collect()
    }

    /// Destroys an object before creating those that may take its name.
    fn destroys_before_collisions(
        &self,
        destroyed: &BTreeSet<Address>,
    ) -> Vec<(ApplyStep, ApplyStep)> {
        let pairs = destroyed.iter().flat_map(|old| {
            let new = self.name_collisions_of(old).iter();
            new.map(|&new| {
                (
                    ApplyStep::Destroy(old.clone()),
                    ApplyStep::Visit(new.clone()),
                )
            })
        });
        pairs.collect()
    }

    /// Orders the destroy of a removed object after the updates of its dependents, since most
    /// objects cannot be deleted while in use.
    fn destroys_after_updates(&self) -> Vec<(ApplyStep, ApplyStep)> {
        let with = |action| self.changes.iter().filter(move |it| it.action == action);
        let updated: HashSet<_> = with(Action::Update).map(|change| &change.addr).collect();
        let is_gone = |address: &Address| {
            let update = self.plan.record_updates.get(address);
            update.is_some_and(|update| update.resource.facts.mark == Some(RefreshMark::Gone))
        };
        let removed = with(Action::Delete).filter(|change| !is_gone(&change.addr));
        let pairs = removed.flat_map(|removed| {
            let users = self.recorded.dependents(&removed.addr).iter();
            (users.filter(|user| updated.contains(user))).map(|user| {
                (
                    ApplyStep::Visit(user.clone()),
                    ApplyStep::Destroy(removed.addr.clone()),
                )
            })
        });
        pairs.collect()
    }

    /// Creates an object with unknown inputs after the early deletes of its type, since it may turn
    /// out to have the name of any of them.
    fn deletes_before_unknown_names(&mut self) -> Vec<(ApplyStep, ApplyStep)> {
        self.milestones += 1;
        let mut vacated = HashMap::new();
        let mut pairs = Vec::new();
        for change in self.changes.iter().filter(|it| it.action == Action::Delete) {
            if self.early.contains(&change.addr) {
                let milestone = ApplyStep::Milestone(self.milestones, change.addr.clone());
                let milestone = vacated.entry(&change.type_name).or_insert(milestone);
                pairs.push((ApplyStep::Destroy(change.addr.clone()), milestone.clone()));
            }
        }
        for change in self.changes.iter().filter(|it| it.action == Action::Create) {
            let detail = self.plan.details.get(&change.addr);
            if let Some(milestone) = vacated.get(&change.type_name)
                && detail.is_some_and(|detail| !detail.unknown_inputs.is_empty())
            {
                (self.steps).require(milestone.clone(), ApplyStep::Visit(change.addr.clone()));
            }
        }
        pairs
    }

    /// Returns the pairs that put each step of class `first` before every step of class `then` that
    /// it reaches in the direction `towards`, directly or not. It adds a milestone for each address
    /// on the way, so that the number of edges stays linear.
    fn order_along_edges(
        &mut self,
        edges: Edges,
        first: StepClass,
        towards: Towards,
        then: StepClass,
    ) -> Vec<(ApplyStep, ApplyStep)> {
        let (mut first, mut then) = (self.steps_of(first), self.steps_of(then));
        // Nothing waits for the removal of a data source's record. That removal is late but its
        // dependencies may be early, so waiting for it could form a cycle with their replacement.
        for change in self.changes.iter().filter(|it| it.mode == Mode::Data) {
            first.remove(&change.addr);
        }
        if then.is_empty() {
            return Vec::new();
        }
        self.milestones += 1;
        let milestone = |address: &Address| ApplyStep::Milestone(self.milestones, address.clone());
        let graph = match edges {
            Edges::Recorded => &self.recorded,
            Edges::Declared => &self.declared,
        };
        let next = |address: &Address| match towards {
            Towards::Dependencies => graph.dependencies(address),
            Towards::Dependents => graph.dependents(address),
        };
        let mut pairs = Vec::new();
        for address in closure(first.keys().cloned(), |at| next(at).iter().cloned()) {
            for neighbour in next(&address) {
                self.steps
                    .require(milestone(&address), milestone(neighbour));
                if let Some(step) = first.get(&address) {
                    self.steps.require(step.clone(), milestone(neighbour));
                }
                pairs.extend(
                    then.remove(neighbour)
                        .map(|step| (milestone(neighbour), step)),
                );
            }
        }
        pairs
    }

    fn steps_of(&self, side: StepClass) -> BTreeMap<Address, ApplyStep> {
        let destroy = |address: &Address| (address.clone(), ApplyStep::Destroy(address.clone()));
        match side {
            StepClass::Early => self.early.iter().map(destroy).collect(),
            StepClass::Late => self.late.iter().map(destroy).collect(),
            StepClass::Destroys => self.destroyed().map(destroy).collect(),
            StepClass::Writes => (self.changes.iter().filter(|change| change.writes()))
                .map(|change| (change.addr.clone(), ApplyStep::Visit(change.addr.clone())))
                .collect(),
        }
    }
}
