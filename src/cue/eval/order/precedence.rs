//! Sorts fields by what must come before what, and otherwise by name.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

/// The index of a field. A higher number is a *junction*: an extra node that follows several
/// fields.
pub type OrderNode = u32;

/// A graph whose edges say that one field must come before another.
pub struct Precedence {
    nodes: usize,
    edges: Vec<(OrderNode, OrderNode)>,
}

impl Precedence {
    pub fn among(fields: usize) -> Precedence {
        Precedence {
            nodes: fields,
            edges: Vec::with_capacity(2 * fields),
        }
    }

    pub fn require(&mut self, before: Option<OrderNode>, after: OrderNode) {
        self.edges.extend(before.map(|before| (before, after)));
    }

    /// A node that comes after these. A junction keeps the edges between two large sets few.
    pub fn after_all(&mut self, nodes: &[OrderNode]) -> Option<OrderNode> {
        if nodes.len() < 2 {
            return nodes.first().copied();
        }
        let junction = self.nodes as OrderNode;
        self.nodes += 1;
        (self.edges).extend(nodes.iter().map(|&node| (node, junction)));
        Some(junction)
    }

    /// The fields in order. `names` has the name of each.
    pub fn sorted(mut self, names: &[&str]) -> Vec<OrderNode> {
        // A junction has no name, and so is passed as soon as it can be.
        let name = |node: OrderNode| names.get(node as usize).copied();
        self.edges.retain(|(before, after)| before != after);
        let mut order = topological(self.nodes, &mut self.edges, name);
        if order.len() < self.nodes {
            order = self.through_cycles(name);
        }
        order.retain(|node| name(*node).is_some());
        order
    }

    /// The order if the graph has cycles. The fields of each cycle come together, sorted by name.
    fn through_cycles<'a>(&self, name: impl Fn(OrderNode) -> Option<&'a str>) -> Vec<OrderNode> {
        let mut graph = DiGraph::<(), ()>::from_edges(&self.edges);
        while graph.node_count() < self.nodes {
            graph.add_node(());
        }
        let mut cycles = kosaraju_scc(&graph);
        let mut cycle_of = vec![0; self.nodes];
        for (number, cycle) in (0..).zip(&mut cycles) {
            cycle.sort_by_key(|node| name(node.index() as OrderNode));
            cycle
                .iter()
                .for_each(|node| cycle_of[node.index()] = number);
        }
        let between = (self.edges.iter())
            .map(|&(before, after)| (cycle_of[before as usize], cycle_of[after as usize]));
        let mut between: Vec<_> = between.filter(|(before, after)| before != after).collect();
        let members = |cycle: OrderNode| {
            cycles[cycle as usize]
                .iter()
                .map(|n| n.index() as OrderNode)
        };
        let first_name = |cycle| members(cycle).find_map(&name);
        let order = topological(cycles.len(), &mut between, first_name);
        order.into_iter().flat_map(members).collect()
    }
}

/// Sorts topologically, taking the ready node with the least key each time. The result is
/// incomplete if there is a cycle.
fn topological<K: Ord>(
    nodes: usize,
    edges: &mut [(OrderNode, OrderNode)],
    key: impl Fn(OrderNode) -> K,
) -> Vec<OrderNode> {
    edges.sort_unstable();
    let mut waits_for: Vec<u32> = vec![0; nodes];
    for &(_, after) in &*edges {
        waits_for[after as usize] += 1;
    }
    let entry = |node| Reverse((key(node), node));
    let free = (0..nodes as OrderNode).filter(|&node| waits_for[node as usize] == 0);
    let mut ready: BinaryHeap<_> = free.map(entry).collect();
    let mut order = Vec::with_capacity(nodes);
    while let Some(Reverse((_, node))) = ready.pop() {
        order.push(node);
        let own = &edges[edges.partition_point(|&(before, _)| before < node)..];
        for &(_, after) in own.iter().take_while(|&&(before, _)| before == node) {
            waits_for[after as usize] -= 1;
            if waits_for[after as usize] == 0 {
                ready.push(entry(after));
            }
        }
    }
    order
}
