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
//! A plan is refused if what else is necessary contradicts this. Any further wish is granted as
//! far as it contradicts nothing before it.

mod namesakes;
mod precedence;
mod rules;

use std::collections::{BTreeSet, HashMap, HashSet};

use super::graph::Graph;
use super::{Result, RunError, SavedPlan};
use crate::model::plan::Change;
use crate::model::{Action, Address, Mode};
use crate::state::Snapshot;
use precedence::Precedence;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Step {
    /// Gives a node its value, by making its change if it has one.
    Visit(Address),
    /// Destroys the object that the address has before the apply.
    Destroy(Address),
    /// Does nothing. Many steps wait for many others through these, with few edges.
    Milestone(usize, Address),
}

pub struct Order<'a> {
    plan: &'a SavedPlan,
    steps: Precedence<Step>,
    /// The changes that are still to be made.
    changes: Vec<&'a Change>,
    recorded: Graph,
    declared: Graph,
    early: BTreeSet<Address>,
    late: BTreeSet<Address>,
    /// For each doomed object, the new ones of the whole plan that may take its place.
    namesakes: HashMap<&'a Address, Vec<&'a Address>>,
    milestones: usize,
}

/// The addresses whose old objects must outlive the creates and updates around them, given the
/// replacements that are asked to create first.
pub fn outliving(
    changes: &[&Change],
    asked: impl Fn(&Address) -> bool,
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
        action => action == Action::Replace && asked(&change.addr),
    });
    recorded.upstream(late.map(|change| change.addr.clone()))
}

impl<'a> Order<'a> {
    /// What is necessary for the changes at `remaining`. `snapshot` is the state before them.
    pub fn new(plan: &'a SavedPlan, remaining: &BTreeSet<Address>, snapshot: &Snapshot) -> Self {
        let changes = plan.pending().filter(|it| remaining.contains(&it.addr));
        let mut order = Order {
            plan,
            steps: Precedence::new(),
            changes: changes.collect(),
            recorded: Graph::default(),
            declared: Graph::default(),
            early: BTreeSet::new(),
            late: BTreeSet::new(),
            namesakes: HashMap::new(),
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
        for (old, new) in namesakes::namesakes(&Vec::from_iter(plan.pending())) {
            order.namesakes.entry(old).or_default().push(new);
        }
        order
    }

    fn classify(&mut self, snapshot: &Snapshot) {
        let plan = self.plan;
        let creates_first = |address: &Address| plan.deposed(address).is_some();
        let mut late = outliving(&self.changes, creates_first, &self.recorded, snapshot, plan);
        late.extend(self.recorded.upstream(self.late.iter().cloned()));
        for change in &self.changes {
            let address = change.addr.clone();
            let is_late = match change.action {
                Action::Replace => creates_first(&address),
                // The record of a data source holds up nothing, and goes whenever it may.
                Action::Delete => late.contains(&address) || change.mode == Mode::Data,
                _ => continue,
            };
            self.steps.add(Step::Destroy(address.clone()));
            match is_late {
                true => self.late.insert(address),
                false => self.early.insert(address),
            };
        }
    }

    /// Has a destroy wait for a node, without which its provider cannot be configured.
    pub fn require_input(&mut self, input: Address, doomed: Address) {
        self.steps
            .require(Step::Visit(input), Step::Destroy(doomed));
    }

    /// Fails if the necessary steps wait for each other.
    pub fn check(&self) -> Result<()> {
        let Some(cycle) = self.steps.cycle() else {
            return Ok(());
        };
        let members: BTreeSet<_> = cycle.into_iter().filter_map(Step::address).collect();
        let displacing = members.iter().find_map(|&new| {
            let mut displaced = self.plan.details.get(new)?.displaces.iter();
            Some((
                displaced.find(|old| members.contains(old))?.clone(),
                new.clone(),
            ))
        });
        Err(match displacing {
            Some((old, new)) => RunError::NoRoom { old, new },
            None => RunError::Unorderable(members.into_iter().cloned().collect()),
        })
    }

    /// The addresses that have a destroy.
    pub fn doomed(&self) -> impl Iterator<Item = &Address> {
        self.early.iter().chain(&self.late)
    }

    fn is_doomed(&self, address: &Address) -> bool {
        self.early.contains(address) || self.late.contains(address)
    }

    pub fn namesakes_of(&self, doomed: &Address) -> &[&'a Address] {
        self.namesakes.get(doomed).map_or(&[], Vec::as_slice)
    }

    /// Each step that has a place in the order, with those that it waits for.
    pub fn steps(&self) -> impl Iterator<Item = (&Step, impl Iterator<Item = &Step>)> {
        self.steps.iter()
    }

    /// The step by which a change is finished. The old object of a replacement may outlive that.
    fn last_step(change: &Change) -> Step {
        match change.action {
            Action::Delete => Step::Destroy(change.addr.clone()),
            _ => Step::Visit(change.addr.clone()),
        }
    }

    /// The changes that are not `selected`, and without which those that are cannot be made.
    pub fn needed_by(&self, selected: &BTreeSet<Address>) -> BTreeSet<Address> {
        let (chosen, others): (Vec<&Change>, Vec<&Change>) =
            (self.changes.iter()).partition(|change| selected.contains(&change.addr));
        let earlier = self.steps.up_to(chosen.into_iter().map(Order::last_step));
        let earlier: HashSet<_> = earlier.into_iter().filter_map(Step::address).collect();
        let others = others
            .into_iter()
            .filter(|change| change.mode == Mode::Managed);
        let needed = others.filter(|change| earlier.contains(&change.addr));
        needed.map(|change| change.addr.clone()).collect()
    }

    /// The steps that wait for a change which is not `selected`.
    pub fn held_up(&self, selected: &BTreeSet<Address>) -> HashSet<&Step> {
        let others = self
            .changes
            .iter()
            .filter(|it| !selected.contains(&it.addr));
        let steps =
            others.flat_map(|it| [Step::Visit, Step::Destroy].map(|of| of(it.addr.clone())));
        self.steps.after(steps)
    }
}

impl Step {
    fn address(&self) -> Option<&Address> {
        match self {
            Step::Visit(address) | Step::Destroy(address) => Some(address),
            Step::Milestone(..) => None,
        }
    }
}
