//! The order of an apply's steps.
//!
//! Creating runs with the dependencies and destroying runs against them, so a graph of both could
//! have cycles. It has none because each destroy is of one of two kinds:
//!
//! - An *early* one comes before the creates and updates of all that its object is related to:
//!   itself, its dependents and its dependencies.
//! - A *late* one comes after them. That is `create_before_destroy`, and it spreads to all that the
//!   object depends on, since those must outlive it.
//!
//! Further *required* orderings are added to these, and a plan is refused if they form a cycle.
//! *Preferred* orderings are then added one at a time, each unless it would close a cycle.

mod name_collisions;
mod precedence;
mod rules;

use std::collections::{BTreeSet, HashMap, HashSet};

use super::graph::Graph;
use super::{Result, RunError, SavedPlan};
use crate::model::plan::Change;
use crate::model::{Action, Address, Mode};
use crate::state::Snapshot;
use precedence::Precedence;

/// One unit of work in an apply.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum ApplyStep {
    /// Gives a node its value, by making its change if it has one.
    Visit(Address),
    /// Destroys the object that the address has before the apply.
    Destroy(Address),
    /// Does nothing. It lets many steps wait for many others without an edge for each pair.
    Milestone(usize, Address),
}

/// The steps of an apply, and which of them wait for which.
pub struct ApplyOrder<'a> {
    plan: &'a SavedPlan,
    steps: Precedence<ApplyStep>,
    /// The changes that are still to be made.
    changes: Vec<&'a Change>,
    /// The dependencies in the state's records.
    recorded: Graph,
    /// The dependencies in the root.
    declared: Graph,
    early: BTreeSet<Address>,
    late: BTreeSet<Address>,
    /// For each object to destroy, the new objects of the whole plan that may take its name.
    name_collisions: HashMap<&'a Address, Vec<&'a Address>>,
    /// Counts the sets of milestones, so that each rule has its own.
    milestones: usize,
}

/// The addresses whose old objects must be destroyed late, after the related creates and updates. A
/// replacement is late if `has_create_before_destroy` says so. A delete is late if its record, or
/// that of a dependent, has that setting or is deposed. All that these depend on is late too.
pub fn late_destroys(
    changes: &[&Change],
    has_create_before_destroy: impl Fn(&Address) -> bool,
    recorded: &Graph,
    snapshot: &Snapshot,
    plan: &SavedPlan,
) -> BTreeSet<Address> {
    let renames: HashMap<_, _> = plan.moves.iter().map(|(to, from)| (from, to)).collect();
    let remembering = snapshot.records().filter_map(|record| {
        let facts = &record.resource.facts;
        let address = renames.get(&record.address).copied();
        (facts.deposed || facts.lifecycle.create_before_destroy)
            .then(|| address.unwrap_or(&record.address).clone())
    });
    let remembered = recorded.upstream(remembering);
    let late = changes.iter().filter(|change| match change.action {
        Action::Delete => change.destroys() && remembered.contains(&change.addr),
        action => action == Action::Replace && has_create_before_destroy(&change.addr),
    });
    recorded.upstream(late.map(|change| change.addr.clone()))
}

impl<'a> ApplyOrder<'a> {
    /// The required order of the changes at `remaining`. `snapshot` is the state before them.
    pub fn new(plan: &'a SavedPlan, remaining: &BTreeSet<Address>, snapshot: &Snapshot) -> Self {
        let changes = plan.pending().filter(|it| remaining.contains(&it.addr));
        let mut order = ApplyOrder {
            plan,
            steps: Precedence::new(),
            changes: changes.collect(),
            recorded: Graph::default(),
            declared: Graph::default(),
            early: BTreeSet::new(),
            late: BTreeSet::new(),
            name_collisions: HashMap::new(),
            milestones: 0,
        };
        // An earlier stage may have replaced an object, and left the old one for this stage.
        let deposed = plan.details.values().filter_map(|it| it.deposed.as_ref());
        (order.late).extend(deposed.filter(|at| snapshot.get(at).is_some()).cloned());
        let destroys = |change: &&Change| change.destroys() || change.action == Action::Delete;
        if order.late.is_empty() && !order.changes.iter().any(destroys) {
            return order;
        }
        order.recorded = plan.recorded_graph(snapshot);
        order.declared = plan.declared_graph();
        order.classify(snapshot);
        order.require_dependencies(snapshot);
        for (old, new) in name_collisions::find_collisions(&Vec::from_iter(plan.pending())) {
            order.name_collisions.entry(old).or_default().push(new);
        }
        order
    }

    /// Sorts the destroys into early and late ones.
    fn classify(&mut self, snapshot: &Snapshot) {
        let plan = self.plan;
        let creates_first = |address: &Address| plan.deposed(address).is_some();
        let mut late = late_destroys(&self.changes, creates_first, &self.recorded, snapshot, plan);
        late.extend(self.recorded.upstream(self.late.iter().cloned()));
        for change in &self.changes {
            let address = change.addr.clone();
            let is_late = match change.action {
                Action::Replace => creates_first(&address),
                // Removing a data source's record blocks nothing, so it can always be late.
                Action::Delete => late.contains(&address) || change.mode == Mode::Data,
                _ => continue,
            };
            self.steps.add(ApplyStep::Destroy(address.clone()));
            match is_late {
                true => self.late.insert(address),
                false => self.early.insert(address),
            };
        }
    }

    /// Makes the destroy at `destroyed` wait for `input`, a node that its provider's configuration
    /// reads.
    pub fn require_input(&mut self, input: Address, destroyed: Address) {
        self.steps
            .require(ApplyStep::Visit(input), ApplyStep::Destroy(destroyed));
    }

    /// Fails if the required orderings form a cycle.
    pub fn check(&self) -> Result<()> {
        let Some(cycle) = self.steps.cycle() else {
            return Ok(());
        };
        let members: BTreeSet<_> = cycle.into_iter().filter_map(ApplyStep::address).collect();
        let displacing = members.iter().find_map(|&new| {
            let mut displaced = self.plan.details.get(new)?.create_after.iter();
            Some((
                displaced.find(|old| members.contains(old))?.clone(),
                new.clone(),
            ))
        });
        Err(match displacing {
            Some((old, new)) => RunError::ConflictsWithOldObject { old, new },
            None => RunError::Unorderable(members.into_iter().cloned().collect()),
        })
    }

    /// The addresses that have a destroy.
    pub fn destroyed(&self) -> impl Iterator<Item = &Address> {
        self.early.iter().chain(&self.late)
    }

    fn is_destroyed(&self, address: &Address) -> bool {
        self.early.contains(address) || self.late.contains(address)
    }

    pub fn name_collisions_of(&self, destroyed: &Address) -> &[&'a Address] {
        self.name_collisions
            .get(destroyed)
            .map_or(&[], Vec::as_slice)
    }

    /// Each step that is in the ordering graph, with the steps that it waits for.
    pub fn steps(&self) -> impl Iterator<Item = (&ApplyStep, impl Iterator<Item = &ApplyStep>)> {
        self.steps.iter()
    }

    /// The step that finishes a change. A replacement's old object may be destroyed after it.
    fn last_step(change: &Change) -> ApplyStep {
        match change.action {
            Action::Delete => ApplyStep::Destroy(change.addr.clone()),
            _ => ApplyStep::Visit(change.addr.clone()),
        }
    }

    /// The resource changes outside `selected` that must be made before those in it.
    pub fn needed_by(&self, selected: &BTreeSet<Address>) -> BTreeSet<Address> {
        let (chosen, others): (Vec<&Change>, Vec<&Change>) =
            (self.changes.iter()).partition(|change| selected.contains(&change.addr));
        let earlier = self
            .steps
            .up_to(chosen.into_iter().map(ApplyOrder::last_step));
        let earlier: HashSet<_> = earlier.into_iter().filter_map(ApplyStep::address).collect();
        let others = others
            .into_iter()
            .filter(|change| change.mode == Mode::Managed);
        let needed = others.filter(|change| earlier.contains(&change.addr));
        needed.map(|change| change.addr.clone()).collect()
    }

    /// The steps that wait for a change which is not `selected`.
    pub fn blocked_steps(&self, selected: &BTreeSet<Address>) -> HashSet<&ApplyStep> {
        let others = self
            .changes
            .iter()
            .filter(|it| !selected.contains(&it.addr));
        let steps = others
            .flat_map(|it| [ApplyStep::Visit, ApplyStep::Destroy].map(|of| of(it.addr.clone())));
        self.steps.after(steps)
    }
}

impl ApplyStep {
    fn address(&self) -> Option<&Address> {
        match self {
            ApplyStep::Visit(address) | ApplyStep::Destroy(address) => Some(address),
            ApplyStep::Milestone(..) => None,
        }
    }
}
