//! What a root declares, as plain data: its nodes, their providers and the edges between them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use pravo_cue::Diagnostic;

use super::depends_on::{DependsOn, GroupDependencies};
use super::discovery::{DiscoveryResult, MarkedStruct, Unresolved};
use super::error::{fault, listed, refuse_any};
use super::groups::{Import, Removal};
use super::instances::{ProviderInstance, ProviderInstances};
use super::kind::Marker;
use super::meta::{DEPENDS_ON, Lifecycle, MetaReader};
use super::moves::Move;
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
    /// For a data source translated from HCL, the nodes in its `$depends_on` and in those of the
    /// structs around it.
    pub depends_on_nodes: Option<Vec<Address>>,
    /// For any data source, the [addresses](DependsOn::groups) that those `$depends_on` lists name.
    pub depends_on_groups: Vec<Address>,
    /// The nodes that its entry in `$imports` reads. Only a plan needs them.
    pub import_inputs: Vec<Address>,
    /// Whether it may still gain dependencies on nodes that are not discovered yet. If so, it must
    /// not run until [`Root::discover`](super::Root::discover) returns it.
    pub awaits_discovery: bool,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    /// A node that a provider serves: a resource, data source, ephemeral resource or function call.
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
    pub instances: IndexMap<String, Arc<ProviderInstance>>,
    /// Every `$from`, sorted by the address that it moves from.
    pub moves: Vec<Move>,
    /// The entries of every `$moved`, in the same order.
    pub moved: Vec<Move>,
    pub removals: Vec<Removal>,
    pub imports: BTreeMap<Address, Import>,
    /// The nodes that were translated from HCL, which have `$hcl`.
    pub translated: BTreeSet<Address>,
    pub waiting: Vec<Unresolved>,
    /// The nodes whose values decide which other nodes exist. Their results are awaited even where
    /// the root sets those values, since a change may be ignored or a provider may normalise a
    /// value.
    generators: Vec<Address>,
    pub undiscoverable: Vec<Diagnostic>,
    pub has_ephemerals: bool,
    /// A cache, by instance key, of the provider configurations that read no node.
    pub fixed_configurations: HashMap<String, Configuration>,
}

impl Node {
    /// `None` for the outputs of another state, which have no provider.
    pub fn mode(&self) -> Option<Mode> {
        match self.kind {
            NodeKind::Provided { mode, .. } => Some(mode),
            NodeKind::RemoteOutputs => None,
        }
    }

    /// The nodes that a plan must have visited before this one.
    pub fn prerequisites(&self) -> impl Iterator<Item = &Address> {
        self.dependencies.iter().chain(&self.import_inputs)
    }
}

impl Graph {
    /// `filled` holds the nodes whose results have arrived.
    pub fn build(
        specification: &mut Specification,
        found: DiscoveryResult,
        filled: &HashSet<Address>,
    ) -> Result<Graph, RootError> {
        let DiscoveryResult {
            marked,
            groups,
            waiting,
            generators,
            undiscoverable,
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
            undiscoverable,
            has_ephemerals: marked.iter().any(|m| m.marker.is_ephemeral()),
            ..Graph::default()
        };
        graph.generators = generators
            .into_iter()
            .filter(|at| graph.is_node(at))
            .collect();
        let mut providers = ProviderInstances::of(specification, &marked)?;
        for instance in &mut providers.instances {
            instance.dependencies.retain(|read| graph.is_node(read));
        }
        let waiting = &mut graph.waiting;
        let mut meta = MetaReader {
            specification,
            waiting,
        };
        let groups = meta.groups(&groups)?;
        (graph.moves, graph.moved) = (groups.from, groups.moved);
        (graph.removals, graph.imports) = (groups.removals, groups.imports);
        let enclosing = GroupDependencies::of(specification, groups.depends_on);
        let mut nodes = Vec::new();
        for marked in &marked {
            if graph.is_node(&marked.address) {
                nodes.push(graph.read_node(specification, marked, &providers, &enclosing)?);
            }
        }
        for moves in [&mut graph.moves, &mut graph.moved] {
            moves.sort_by(|one, other| one.from.cmp(&other.from));
        }
        refuse_any(graph.circular_moves())?;
        graph.link(specification, nodes, filled)?;
        let instances = providers.instances.into_iter();
        graph.instances = instances.map(|i| (i.key.clone(), Arc::new(i))).collect();
        Ok(graph)
    }

    pub fn marked(&self, wanted: impl Fn(Marker) -> bool) -> Vec<Address> {
        let matching = self.markers.iter().filter(|(_, marker)| wanted(**marker));
        matching.map(|(address, _)| address.clone()).collect()
    }

    /// The nodes whose results decide which other nodes exist. One may occur several times.
    pub fn awaited(&self) -> impl Iterator<Item = &Address> {
        let reads = self.waiting.iter().flat_map(|waiting| &waiting.reads);
        reads.chain(&self.generators)
    }

    /// Whether the struct at `address` is a node.
    fn is_node(&self, address: &Address) -> bool {
        matches!(
            self.markers.get(address),
            Some(Marker::ProviderNode(_) | Marker::RemoteOutputs)
        )
    }

    fn read_node(
        &mut self,
        specification: &mut Specification,
        marked: &MarkedStruct,
        providers: &ProviderInstances,
        enclosing: &GroupDependencies,
    ) -> Result<Node, RootError> {
        let address = &marked.address;
        let around = enclosing.around(address);
        let mut dependencies = specification.reads(marked.value);
        dependencies.extend(specification.postcondition_reads(marked.value));
        dependencies.extend(around.iter().flat_map(|list| list.reads.clone()));
        dependencies.retain(|read| read != address && self.is_node(read));
        let kind = match marked.marker {
            Marker::ProviderNode(mode) => {
                let instance = providers.binding(specification, marked, mode)?;
                // A function runs on an unconfigured provider.
                if mode != Mode::Call {
                    dependencies.extend(instance.dependencies.iter().cloned());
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
        dependencies.sort();
        dependencies.dedup();
        let inputs = self
            .imports
            .get(address)
            .into_iter()
            .flat_map(|it| &it.inputs);
        let import_inputs = inputs.filter(|&at| at != address && self.is_node(at));
        let import_inputs = import_inputs.cloned().collect();

        let depends_on = specification.field(marked.value, DEPENDS_ON);
        let is_translated = specification.is_translated(marked.value);
        self.translated
            .extend(is_translated.then(|| address.clone()));
        let (mut depends_on_nodes, mut depends_on_groups) = (None, Vec::new());
        if marked.marker == Marker::ProviderNode(Mode::Data) {
            let own = depends_on.map(|list| DependsOn::of(specification, list));
            let lists = around.into_iter().chain(&own);
            depends_on_groups.extend(lists.clone().flat_map(|list| list.groups.clone()));
            depends_on_nodes = is_translated.then(|| lists.flat_map(DependsOn::listed).collect());
        }
        let waiting = &mut self.waiting;
        let mut meta = MetaReader {
            specification,
            waiting,
        };
        if let Some(list) = depends_on {
            meta.check_depends_on(list, &format!("{address}.{DEPENDS_ON}"))?;
        }
        if self.imports.contains_key(address)
            && let Some(own) = meta.specification.field(marked.value, "$import")
        {
            let message = format!("{address} is in $imports, and has an $import of its own");
            return Err(meta.refusal(message, own));
        }
        self.moves.extend(meta.node_move(marked)?);
        Ok(Node {
            address: address.clone(),
            kind,
            dependencies,
            lifecycle: meta.lifecycle(marked)?,
            depends_on_nodes,
            depends_on_groups,
            import_inputs,
            awaits_discovery: false,
        })
    }

    /// Adds the nodes, after checking for cycles and finding those that must wait for discovery.
    fn link(
        &mut self,
        specification: &mut Specification,
        nodes: Vec<Node>,
        filled: &HashSet<Address>,
    ) -> Result<(), RootError> {
        let indices: HashMap<_, _> = nodes.iter().map(|node| &node.address).zip(0..).collect();
        let needs = |node: &Node| node.prerequisites().map(|to| indices[to]).collect();
        let mut edges: Vec<Vec<usize>> = nodes.iter().map(needs).collect();
        let cycles = cycles(&edges).into_iter().map(|members| {
            let members: Vec<_> = members.into_iter().map(|i| &nodes[i].address).collect();
            cycle_fault(specification, &members)
        });
        refuse_any(cycles.collect())?;
        for (edges, node) in edges.iter_mut().zip(&nodes) {
            edges.truncate(node.dependencies.len());
        }
        let awaited = self.awaited().filter(|address| !filled.contains(address));
        let awaits_discovery = leading_to(&edges, awaited.filter_map(|a| indices.get(a).copied()));
        for (node, awaits_discovery) in nodes.into_iter().zip(awaits_discovery) {
            self.nodes.insert(
                node.address.clone(),
                Arc::new(Node {
                    awaits_discovery,
                    ..node
                }),
            );
        }
        Ok(())
    }
}

fn cycle_fault(specification: &mut Specification, members: &[&Address]) -> Diagnostic {
    const MAX_MARKED: usize = 6;
    let mut cycle = fault(
        format!("dependency cycle between {}", listed(members)),
        None,
    );
    for member in members.iter().take(MAX_MARKED) {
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
