//! Which steps wait for which.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{Order, Step};
use crate::engine::run::graph::closure;
use crate::model::{Action, Address, Mode};
use crate::state::{Mark, Snapshot};

/// Whose dependencies a rule follows.
#[derive(Clone, Copy)]
enum Edges {
    Recorded,
    Declared,
}

#[derive(Clone, Copy)]
enum Towards {
    Dependencies,
    Dependents,
}

/// The steps that one side of a rule speaks of.
#[derive(Clone, Copy)]
enum Side {
    Writes,
    Destroys,
    Early,
    Late,
}

impl Order<'_> {
    pub(super) fn require_dependencies(&mut self, snapshot: &Snapshot) {
        use {Edges::*, Side::*, Towards::*};
        let mut pairs = Vec::new();
        for (dependent, need) in self.declared.edges() {
            pairs.push((Step::Visit(need.clone()), Step::Visit(dependent.clone())));
        }
        for change in self.changes.iter().filter(|change| change.creates()) {
            let visit = Step::Visit(change.addr.clone());
            let own = self.early.get(&change.addr);
            let displaced = self.plan.details.get(&change.addr).map(|it| &it.displaces);
            let room = own.into_iter().chain(displaced.into_iter().flatten());
            let room = room.filter(|at| self.is_doomed(at));
            pairs.extend(room.map(|at| (Step::Destroy(at.clone()), visit.clone())));
        }
        for address in &self.late {
            let successor = snapshot.get(address).and_then(|it| it.deposed_from());
            let successor = successor.unwrap_or_else(|| address.clone());
            pairs.push((Step::Visit(successor), Step::Destroy(address.clone())));
        }
        pairs.extend(self.across(Recorded, Destroys, Dependencies, Destroys));
        pairs.extend(self.across(Recorded, Early, Dependencies, Writes));
        pairs.extend(self.across(Recorded, Writes, Dependencies, Late));
        pairs.extend(self.across(Recorded, Writes, Dependents, Late));
        for (first, then) in pairs {
            self.steps.require(first, then);
        }
    }

    /// Adds what is wished for, the most important first.
    pub fn complete(&mut self) {
        use {Edges::*, Side::*, Towards::*};
        if self.early.is_empty() && self.late.is_empty() {
            return;
        }
        let mut pairs = self.making_room(&self.early);
        pairs.extend(self.letting_go());
        pairs.extend(self.across(Recorded, Early, Dependents, Writes));
        pairs.extend(self.across(Declared, Destroys, Dependencies, Destroys));
        pairs.extend(self.across(Declared, Early, Dependencies, Writes));
        pairs.extend(self.across(Declared, Writes, Dependencies, Late));
        pairs.extend(self.making_room(&self.late));
        pairs.extend(self.unknown_names());
        pairs.extend(self.reading_last());
        self.steps.prefer(pairs);
    }

    /// A data source is read once the objects have gone that leave what it depends on.
    fn reading_last(&self) -> Vec<(Step, Step)> {
        let pairs = self.plan.details.iter().flat_map(|(reader, detail)| {
            let doomed = detail.follows.iter().filter(|at| self.is_doomed(at));
            doomed.map(|at| (Step::Destroy(at.clone()), Step::Visit(reader.clone())))
        });
        pairs.collect()
    }

    /// An object goes before the new ones that may take its name.
    fn making_room(&self, doomed: &BTreeSet<Address>) -> Vec<(Step, Step)> {
        let pairs = doomed.iter().flat_map(|old| {
            let new = self.namesakes_of(old).iter();
            new.map(|&new| (Step::Destroy(old.clone()), Step::Visit(new.clone())))
        });
        pairs.collect()
    }

    /// A removed object goes after the updates that end its use: few can be deleted while in use.
    fn letting_go(&self) -> Vec<(Step, Step)> {
        let with = |action| self.changes.iter().filter(move |it| it.action == action);
        let updated: HashSet<_> = with(Action::Update).map(|change| &change.addr).collect();
        let is_gone = |address: &Address| {
            let note = self.plan.notes.get(address);
            note.is_some_and(|note| note.resource.facts.mark == Some(Mark::Gone))
        };
        let removed = with(Action::Delete).filter(|change| !is_gone(&change.addr));
        let pairs = removed.flat_map(|removed| {
            let users = self.recorded.dependents(&removed.addr).iter();
            (users.filter(|user| updated.contains(user))).map(|user| {
                (
                    Step::Visit(user.clone()),
                    Step::Destroy(removed.addr.clone()),
                )
            })
        });
        pairs.collect()
    }

    /// A new object with an unknown input may turn out to have the name of any removed one of its
    /// type.
    fn unknown_names(&mut self) -> Vec<(Step, Step)> {
        self.milestones += 1;
        let mut vacated = HashMap::new();
        let mut pairs = Vec::new();
        for change in self.changes.iter().filter(|it| it.action == Action::Delete) {
            if self.early.contains(&change.addr) {
                let milestone = Step::Milestone(self.milestones, change.addr.clone());
                let milestone = vacated.entry(&change.type_name).or_insert(milestone);
                pairs.push((Step::Destroy(change.addr.clone()), milestone.clone()));
            }
        }
        for change in self.changes.iter().filter(|it| it.action == Action::Create) {
            let detail = self.plan.details.get(&change.addr);
            if let Some(milestone) = vacated.get(&change.type_name)
                && detail.is_some_and(|detail| !detail.unknown_inputs.is_empty())
            {
                (self.steps).require(milestone.clone(), Step::Visit(change.addr.clone()));
            }
        }
        pairs
    }

    /// The pairs that put each step of `first` before every step of `then` that lies `towards` it,
    /// at any remove.
    fn across(
        &mut self,
        edges: Edges,
        first: Side,
        towards: Towards,
        then: Side,
    ) -> Vec<(Step, Step)> {
        let (mut first, mut then) = (self.side(first), self.side(then));
        // Nothing waits for the record of a data source to go. It is late without making what it
        // read late, so a wait would close a cycle with the replacement of that.
        for change in self.changes.iter().filter(|it| it.mode == Mode::Data) {
            first.remove(&change.addr);
        }
        if then.is_empty() {
            return Vec::new();
        }
        self.milestones += 1;
        let milestone = |address: &Address| Step::Milestone(self.milestones, address.clone());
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

    fn side(&self, side: Side) -> BTreeMap<Address, Step> {
        let destroy = |address: &Address| (address.clone(), Step::Destroy(address.clone()));
        match side {
            Side::Early => self.early.iter().map(destroy).collect(),
            Side::Late => self.late.iter().map(destroy).collect(),
            Side::Destroys => self.doomed().map(destroy).collect(),
            Side::Writes => (self.changes.iter().filter(|change| change.writes()))
                .map(|change| (change.addr.clone(), Step::Visit(change.addr.clone())))
                .collect(),
        }
    }
}
