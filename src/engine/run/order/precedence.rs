//! A graph of ordering constraints between steps, either required or preferred.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use indexmap::IndexSet;

use crate::engine::cycles::{cycles, leading_to, visit_reachable};

pub struct Precedence<S> {
    steps: IndexSet<S>,
    /// For each step, the indices of those that it waits for.
    waits: Vec<Vec<usize>>,
}

impl<S: Clone + Eq + Hash> Precedence<S> {
    pub fn new() -> Precedence<S> {
        Precedence {
            steps: IndexSet::new(),
            waits: Vec::new(),
        }
    }

    pub fn add(&mut self, step: S) -> usize {
        let (place, _) = self.steps.insert_full(step);
        self.waits.resize(self.steps.len(), Vec::new());
        place
    }

    pub fn require(&mut self, first: S, then: S) {
        let (first, then) = (self.add(first), self.add(then));
        self.waits[then].push(first);
    }

    /// Adds each pair in turn, unless that would close a cycle.
    pub fn prefer(&mut self, pairs: Vec<(S, S)>) {
        let places = |(first, then)| (self.add(first), self.add(then));
        let pairs: Vec<_> = pairs.into_iter().map(places).collect();
        let mut all = self.waits.clone();
        (pairs.iter()).for_each(|&(first, then)| all[then].push(first));
        // A pair can close a cycle only within a strongly connected component of the graph with all
        // pairs added, so only those components are searched.
        let components: HashMap<usize, usize> = (cycles(&all).into_iter().enumerate())
            .flat_map(|(component, members)| {
                members.into_iter().map(move |member| (member, component))
            })
            .collect();
        for (first, then) in pairs {
            let component = components
                .get(&first)
                .filter(|&it| components.get(&then) == Some(it));
            if component.is_none()
                || !self.waits_for(first, then, |step| components.get(&step) == component)
            {
                self.waits[then].push(first);
            }
        }
    }

    fn waits_for(&self, step: usize, other: usize, within: impl Fn(usize) -> bool) -> bool {
        let (mut seen, mut pending) = (HashSet::new(), vec![step]);
        while let Some(step) = pending.pop() {
            if step == other {
                return true;
            }
            let earlier = self.waits[step].iter().copied();
            pending.extend(earlier.filter(|&it| within(it) && seen.insert(it)));
        }
        false
    }

    /// Steps that wait for each other, if there are any.
    pub fn cycle(&self) -> Option<Vec<&S>> {
        let members = cycles(&self.waits).into_iter().next()?;
        Some(members.into_iter().map(|at| &self.steps[at]).collect())
    }

    /// Each step with those that it waits for directly.
    pub fn iter(&self) -> impl Iterator<Item = (&S, impl Iterator<Item = &S>)> {
        let waits = self.waits.iter();
        (self.steps.iter()).zip(waits.map(|earlier| earlier.iter().map(|&at| &self.steps[at])))
    }

    /// All that waits for one of `steps`, however indirectly.
    pub fn after(&self, steps: impl Iterator<Item = S>) -> HashSet<&S> {
        let places = steps.filter_map(|step| self.steps.get_index_of(&step));
        let waits = self.steps.iter().zip(leading_to(&self.waits, places));
        (waits.filter_map(|(step, waits)| waits.then_some(step))).collect()
    }

    /// `steps`, and all that they wait for.
    pub fn up_to(&self, steps: impl Iterator<Item = S>) -> Vec<&S> {
        let places = steps.filter_map(|step| self.steps.get_index_of(&step));
        let mut seen = vec![false; self.steps.len()];
        let found = visit_reachable(&self.waits, places.collect(), &mut seen);
        found.into_iter().map(|at| &self.steps[at]).collect()
    }
}
