//! Works out the new address of a record from `$from`, `$moved`, and the moves that HCL implies.
//!
//! A `$from` is written at its destination, so a move that it cannot make is an error. A `$moved`
//! lists past renames, which may lead through addresses that are no longer declared, or to one that
//! this instance of a module leaves out. So it moves a record only if the chain of moves ends at a
//! node.

use pravo_cue::Diagnostic;

use super::Root;
use super::error::{fault, listed};
use super::graph::Graph;
use crate::engine::cycles::cycles;
use crate::model::{Address, AttrStep};

/// A `$from`, or an entry of `$moved`.
#[derive(Clone, Debug)]
pub struct Move {
    pub from: Address,
    pub to: Address,
    /// Whether it moves every record below `from`.
    pub group: bool,
}

impl Move {
    /// The address to which it moves the record at `address`. `None` if it does not apply.
    pub fn destination(&self, address: &Address) -> Option<Address> {
        let to = address.rebase(&self.from, &self.to)?;
        (self.group || to == self.to).then_some(to)
    }
}

/// The indices of the moves from exactly this address. `moves` is sorted by `from`.
fn indices_from<'a>(moves: &'a [Move], from: &'a Address) -> impl Iterator<Item = usize> + 'a {
    let first = moves.partition_point(|it| it.from < *from);
    (first..moves.len()).take_while(move |&place| moves[place].from == *from)
}

/// The indices of the moves from an address or from a struct around it, the nearest first.
fn indices_around(moves: &[Move], address: &Address) -> Vec<usize> {
    let around = address
        .self_and_ancestors()
        .take_while(|_| !moves.is_empty());
    (around.flat_map(|from| Vec::from_iter(indices_from(moves, &from)))).collect()
}

impl Graph {
    /// The addresses that a record passes through when `$moved` is followed from `address`. No
    /// entry is used twice.
    fn chain(&self, address: &Address) -> Vec<Address> {
        let (mut chain, mut taken) = (Vec::new(), Vec::new());
        loop {
            let at = chain.last().unwrap_or(address);
            let mut places = indices_around(&self.moved, at).into_iter();
            let Some(place) = places.find(|place| !taken.contains(place)) else {
                return chain;
            };
            taken.push(place);
            chain.extend(self.moved[place].destination(at));
        }
    }

    /// The move that HCL implies: adding `count` to a block makes its one instance `[0]`, and
    /// removing it does the reverse. It applies at the first step where `address` matches no `$hcl`
    /// node.
    fn implied(&self, address: &Address) -> Option<Address> {
        let is_declared = |group: &Address| {
            let mut from_here = self.translated.range(group..);
            from_here.next().is_some_and(|at| at.starts_with(group))
        };
        let shared = address.self_and_ancestors().find(is_declared)?;
        let first = shared.child(0);
        match address.steps().get(shared.steps().len()) {
            Some(AttrStep::Index(_)) => address.rebase(&first, &shared),
            _ if is_declared(&first) => address.rebase(&shared, &first),
            _ => None,
        }
    }

    /// This address, followed by each address that its record may move to, the likeliest first.
    pub fn candidate_addresses(&self, address: &Address) -> Vec<Address> {
        let starts = std::iter::successors(Some(address.clone()), |at| self.implied(at));
        (starts.flat_map(|start| [vec![start.clone()], self.chain(&start)].concat())).collect()
    }

    /// Entries of `$moved` that lead back to where they began.
    pub fn circular_moves(&self) -> Vec<Diagnostic> {
        let next = |it: &Move| indices_from(&self.moved, &it.to).collect();
        let edges: Vec<Vec<usize>> = self.moved.iter().map(next).collect();
        let circle = |members: Vec<usize>| {
            let names = listed(members.into_iter().map(|place| &self.moved[place].from));
            fault(format!("$moved leads in a circle through {names}"), None)
        };
        cycles(&edges).into_iter().map(circle).collect()
    }

    /// The other node to which `$moved` would move the record of `node`, if there is one.
    pub fn successor(&self, node: &Address) -> Option<Address> {
        let mut chain = self.chain(node).into_iter();
        chain.find(|at| at != node && self.nodes.contains_key(at))
    }
}

impl Root {
    /// Every `$from`.
    pub fn moves(&self) -> &[Move] {
        &self.graph.moves
    }

    /// The addresses to which the root's `$from`s would move a record at this address.
    pub fn move_destinations(&self, address: &Address) -> Vec<Address> {
        let (moves, places) = (
            &self.graph.moves,
            indices_around(&self.graph.moves, address),
        );
        (places
            .into_iter()
            .filter_map(|place| moves[place].destination(address)))
        .collect()
    }

    /// Follows `$moved` and implied moves from `address` to the first declared node. Returns its
    /// index among the candidate addresses, which is zero if `address` itself is a node, and its
    /// address.
    pub fn resolve_moves(&self, address: &Address) -> Option<(usize, Address)> {
        if self.node(address).is_some() {
            return Some((0, address.clone()));
        }
        let mut trail = self
            .graph
            .candidate_addresses(address)
            .into_iter()
            .enumerate();
        trail.find(|(_, at)| self.node(at).is_some())
    }

    /// The addresses that a provider instance may have now, if a struct around it has moved.
    pub fn later_addresses(&self, instance: &Address) -> Vec<Address> {
        [
            self.move_destinations(instance),
            self.graph.candidate_addresses(instance),
        ]
        .concat()
    }

    /// The nodes that may stand for the record at an address, whether or not it has been moved yet.
    pub fn nodes_for(&self, address: &Address) -> Vec<Address> {
        let starts = [vec![address.clone()], self.move_destinations(address)].concat();
        (starts
            .iter()
            .filter_map(|at| Some(self.resolve_moves(at)?.1)))
        .collect()
    }
}
