//! What a root declares, as plain data: its nodes, their providers and the edges between them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use pravo_cue::Diagnostic;

use super::discovery::{Found, Marked, Waiting};
use super::error::{fault, listed, refuse_any};
use super::instances::{Instance, Providers};
use super::kind::Marker;
use super::meta::{Lifecycle, MetaReader, Move};
use super::specification::Specification;
use super::{Configuration, RootError};
use crate::engine::cycles::{cycles, leading_to};
use crate::model::{Address, AttrPath, Mode};

/// Something that a plan schedules.
#[derive(Clone, Debug)]
pub struct Node {
    pub address: Address,
    pub kind: NodeKind,
    /// The nodes that it, or its provider's configuration, reads directly. Sorted.
    pub dependencies: Vec<Address>,
    pub lifecycle: Lifecycle,
    /// It may come to depend on nodes that do not exist yet, so it must not run until `discover` returns it.
    pub waits: bool,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    Provided {
        mode: Mode,
        type_name: String,
        /// The key of its provider instance.
        instance: String,
    },
    RemoteOutputs,
}

#[derive(Default)]
pub struct Graph {
    pub markers: IndexMap<Address, Marker>,
    pub nodes: IndexMap<Address, Arc<Node>>,
    pub instances: IndexMap<String, Arc<Instance>>,
    /// In the order of their origins.
    pub moves: Vec<Move>,
    pub waiting: Vec<Waiting>,
    /// The nodes from whose values others were made. An object need not be as it is configured:
    /// a change may be ignored, or its provider may have normalised the value.
    shapers: Vec<Address>,
    pub opaque: Vec<Diagnostic>,
    pub has_ephemerals: bool,
    /// By key, those of instances that read no node, once they have been asked for.
    pub fixed_configurations: HashMap<String, Configuration>,
}

impl Graph {
    /// `filled` holds the nodes whose results have arrived.
    pub fn build(
        specification: &mut Specification,
        found: Found,
        filled: &HashSet<Address>,
    ) -> Result<Graph, RootError> {
        let Found {
            marked,
            groups,
            waiting,
            shapers,
            opaque,
            faults,
            ..
        } = found;
        refuse_any(faults)?;
        let mut graph = Graph {
            markers: marked
                .iter()
                .map(|m| (m.address.clone(), m.marker))
                .collect(),
            waiting,
            opaque,
            has_ephemerals: marked.iter().any(|m| m.marker.is_ephemeral()),
            ..Graph::default()
        };
        graph.shapers = shapers
            .into_iter()
            .filter(|at| graph.schedules(at))
            .collect();
        let mut providers = Providers::of(specification, &marked)?;
        for instance in &mut providers.instances {
            instance.dependencies.retain(|read| graph.schedules(read));
        }
        let mut nodes = Vec::new();
        for marked in &marked {
            if graph.schedules(&marked.address) {
                nodes.push(graph.read_node(specification, marked, &providers)?);
            }
        }
        let waiting = &mut graph.waiting;
        let mut meta = MetaReader {
            specification,
            waiting,
        };
        for group in &groups {
            graph.moves.extend(meta.group_move(group)?);
        }
        graph.moves.sort_by(|one, other| one.from.cmp(&other.from));
        refuse_any(namesakes(specification, &nodes))?;
        graph.link(specification, nodes, filled)?;
        let instances = providers.instances.into_iter();
        graph.instances = instances.map(|i| (i.key.clone(), Arc::new(i))).collect();
        Ok(graph)
    }

    pub fn marked(&self, wanted: impl Fn(Marker) -> bool) -> Vec<Address> {
        let matching = self.markers.iter().filter(|(_, marker)| wanted(**marker));
        matching.map(|(address, _)| address.clone()).collect()
    }

    /// The nodes on whose results the existence of others hangs, with repetitions.
    pub fn awaited(&self) -> impl Iterator<Item = &Address> {
        let reads = self.waiting.iter().flat_map(|waiting| &waiting.reads);
        reads.chain(&self.shapers)
    }

    fn schedules(&self, address: &Address) -> bool {
        matches!(
            self.markers.get(address),
            Some(Marker::Provided(_) | Marker::RemoteOutputs)
        )
    }

    fn read_node(
        &mut self,
        specification: &mut Specification,
        marked: &Marked,
        providers: &Providers,
    ) -> Result<Node, RootError> {
        let mut dependencies = specification.reads(marked.value);
        dependencies.retain(|read| *read != marked.address && self.schedules(read));
        let kind = match marked.marker {
            Marker::Provided(mode) => {
                let instance = providers.binding(specification, marked, mode)?;
                // A function runs on an unconfigured provider.
                if mode != Mode::Call {
                    dependencies.extend(instance.dependencies.iter().cloned());
                    dependencies.sort();
                    dependencies.dedup();
                }
                NodeKind::Provided {
                    mode,
                    type_name: specification
                        .text(marked.value, "$type")
                        .unwrap_or_default(),
                    instance: instance.key.clone(),
                }
            }
            _ => NodeKind::RemoteOutputs,
        };
        let waiting = &mut self.waiting;
        let mut meta = MetaReader {
            specification,
            waiting,
        };
        meta.check_depends_on(marked)?;
        self.moves.extend(meta.node_move(marked)?);
        Ok(Node {
            address: marked.address.clone(),
            kind,
            dependencies,
            lifecycle: meta.lifecycle(marked)?,
            waits: false,
        })
    }

    fn link(
        &mut self,
        specification: &mut Specification,
        nodes: Vec<Node>,
        filled: &HashSet<Address>,
    ) -> Result<(), RootError> {
        let indices: HashMap<_, _> = nodes.iter().map(|node| &node.address).zip(0..).collect();
        let targets = |node: &Node| node.dependencies.iter().map(|to| indices[to]).collect();
        let edges: Vec<Vec<usize>> = nodes.iter().map(targets).collect();
        let cycles = cycles(&edges).into_iter().map(|members| {
            let members: Vec<_> = members.into_iter().map(|i| &nodes[i].address).collect();
            cycle_fault(specification, &members)
        });
        refuse_any(cycles.collect())?;
        let awaited = self.awaited().filter(|address| !filled.contains(address));
        let waits = leading_to(&edges, awaited.filter_map(|a| indices.get(a).copied()));
        for (node, waits) in nodes.into_iter().zip(waits) {
            self.nodes
                .insert(node.address.clone(), Arc::new(Node { waits, ..node }));
        }
        Ok(())
    }
}

fn cycle_fault(specification: &mut Specification, members: &[&Address]) -> Diagnostic {
    const MOST_MARKED: usize = 6;
    let mut cycle = fault(
        format!("dependency cycle between {}", listed(members)),
        None,
    );
    for member in members.iter().take(MOST_MARKED) {
        if let Some(at) = specification.position_within(member, &AttrPath::default()) {
            cycle = cycle.at(at, "in the cycle");
        }
    }
    match members {
        [only] => cycle.with_hint(format!(
            "the configuration of its own provider reads {only}"
        )),
        _ => cycle,
    }
}

/// A state may lie on a file system that ignores case.
fn namesakes(specification: &mut Specification, nodes: &[Node]) -> Vec<Diagnostic> {
    let mut seen = HashMap::new();
    let mut faults = Vec::new();
    for Node { address, .. } in nodes {
        if let Some(other) = seen.insert(address.to_string().to_lowercase(), address) {
            let message = format!("the addresses {other} and {address} differ only in case");
            let at = specification.position_within(address, &AttrPath::default());
            faults.push(fault(message, at));
        }
    }
    faults
}
