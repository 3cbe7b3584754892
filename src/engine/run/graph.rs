//! The dependencies between addresses, in both directions.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap};

use crate::model::Address;
use crate::state::Snapshot;

#[derive(Default)]
pub struct Graph {
    dependencies: BTreeMap<Address, Vec<Address>>,
    dependents: HashMap<Address, Vec<Address>>,
}

/// The transitive closure of `start` under `next`, including `start`.
pub fn closure<I: IntoIterator<Item = Address>>(
    start: impl IntoIterator<Item = Address>,
    mut next: impl FnMut(&Address) -> I,
) -> BTreeSet<Address> {
    let mut found = BTreeSet::new();
    let mut frontier: Vec<_> = start.into_iter().collect();
    while let Some(address) = frontier.pop() {
        if found.insert(address.clone()) {
            frontier.extend(next(&address));
        }
    }
    found
}

impl Graph {
    pub fn new(edges: impl IntoIterator<Item = (Address, Vec<Address>)>) -> Graph {
        let dependencies: BTreeMap<_, _> = edges.into_iter().collect();
        let mut dependents = HashMap::<_, Vec<_>>::new();
        for (dependent, needs) in &dependencies {
            for need in needs {
                let entry = dependents.entry(need.clone());
                entry.or_default().push(dependent.clone());
            }
        }
        Graph {
            dependencies,
            dependents,
        }
    }

    /// The graph of the dependencies in the state's records, with each address mapped by `rename`.
    /// A dependent of a resource may still use its deposed objects, so it depends on those too.
    pub fn of_records(snapshot: &Snapshot, rename: impl Fn(&Address) -> Address) -> Graph {
        let mut deposed = HashMap::<_, Vec<_>>::new();
        for record in snapshot.records().filter(|r| r.resource.facts.deposed) {
            let entry = deposed.entry(record.address.parent());
            entry.or_default().push(record.address.clone());
        }
        Graph::new(snapshot.records().map(|record| {
            let needs = record.resource.facts.dependencies.iter().flat_map(|need| {
                let former = deposed.get(&Some(need.clone())).into_iter().flatten();
                former.cloned().chain([rename(need)])
            });
            (rename(&record.address), needs.collect())
        }))
    }

    /// Each dependent with one of its dependencies.
    pub fn edges(&self) -> impl Iterator<Item = (&Address, &Address)> {
        let all = self.dependencies.iter();
        all.flat_map(|(dependent, needs)| needs.iter().map(move |need| (dependent, need)))
    }

    /// This graph without the edges at which [`Graph::destroy_order`] breaks cycles.
    pub fn without_cycles(self) -> Graph {
        let order = self.destroy_order(&self.dependencies.keys().cloned().collect());
        let places: HashMap<_, _> = order.iter().zip(0..).collect();
        Graph::new(self.dependencies.into_iter().map(|(address, mut needs)| {
            needs.retain(|need| places.get(need).is_none_or(|&it| it > places[&address]));
            (address, needs)
        }))
    }

    pub fn dependencies(&self, address: &Address) -> &[Address] {
        self.dependencies.get(address).map_or(&[], Vec::as_slice)
    }

    pub fn dependents(&self, address: &Address) -> &[Address] {
        self.dependents.get(address).map_or(&[], Vec::as_slice)
    }

    /// `start` and all that it depends on.
    pub fn upstream(&self, start: impl IntoIterator<Item = Address>) -> BTreeSet<Address> {
        closure(start, |address| self.dependencies(address).iter().cloned())
    }

    /// `start` and all that depends on it.
    pub fn downstream(&self, start: impl IntoIterator<Item = Address>) -> BTreeSet<Address> {
        closure(start, |address| self.dependents(address).iter().cloned())
    }

    /// `to_destroy` and all that depends on it, with dependents first and ties broken by address.
    ///
    /// Records written by different applies can form a cycle that no root ever had. They must still
    /// be destroyed, so the cycle is broken at its first address.
    pub fn destroy_order(&self, to_destroy: &BTreeSet<Address>) -> Vec<Address> {
        let mut unmet: BTreeMap<_, _> = (self.downstream(to_destroy.iter().cloned()).into_iter())
            .map(|address| (address.clone(), self.dependents(&address).len()))
            .collect();
        // Records that stay go first, so that they do not decide the order of those that are
        // destroyed.
        let rank = |address: &Address| Reverse((to_destroy.contains(address), address.clone()));
        let free = unmet.iter().filter(|&(_, &count)| count == 0);
        let mut ready: BinaryHeap<_> = free.map(|(address, _)| rank(address)).collect();
        let mut order = Vec::new();
        while let Some(Reverse((_, address))) =
            ready.pop().or_else(|| unmet.keys().next().map(rank))
        {
            unmet.remove(&address);
            for need in self.dependencies(&address) {
                if let Some(count) = unmet.get_mut(need) {
                    *count -= 1;
                    if *count == 0 {
                        ready.push(rank(need));
                    }
                }
            }
            order.push(address);
        }
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Edges are written `dependent>dependency`.
    fn teardown(edges: &str, to_destroy: &str) -> String {
        let mut graph = BTreeMap::<Address, Vec<Address>>::new();
        for (from, to) in edges.split(' ').filter_map(|edge| edge.split_once('>')) {
            let needs = graph.entry(from.parse().unwrap()).or_default();
            needs.push(to.parse().unwrap());
        }
        let to_destroy = to_destroy.split(' ').map(|a| a.parse().unwrap()).collect();
        let order = Graph::new(graph).destroy_order(&to_destroy);
        let order = order.iter().filter(|address| to_destroy.contains(address));
        order.map(Address::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn dependents_go_first_even_through_records_that_stay() {
        assert_eq!(teardown("z>kept kept>a", "a b z"), "b z a");
        assert_eq!(teardown("z>a", "a b"), "a b");
    }

    #[test]
    fn a_cycle_loses_no_record() {
        assert_eq!(teardown("a>b b>a b>c d>a", "a b c d"), "d a b c");
    }
}
