//! What a root declares, as plain data: its nodes, their providers and the edges between them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use pravo_cue::Diagnostic;

use super::depends_on::{DependsOn, Enclosing};
use super::discovery::{Found, Marked, Waiting};
use super::error::{fault, listed, refuse_any};
use super::groups::{Import, Removal};
use super::instances::{Instance, Providers};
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
    /// Of a `$hcl` data source: the nodes in its `$depends_on`, and in those of the structs around it.
    pub listed: Option<Vec<Address>>,
    /// Of any data source: the [groups](DependsOn::groups) of those lists.
    pub listed_groups: Vec<Address>,
    /// The nodes that its entry in `$imports` reads. Only a plan needs them.
    pub import_inputs: Vec<Address>,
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
    /// Every `$from`, in the order of their origins.
    pub moves: Vec<Move>,
    /// The entries of every `$moved`, in the same order.
    pub moved: Vec<Move>,
    pub removals: Vec<Removal>,
    pub imports: BTreeMap<Address, Import>,
    /// The nodes with `$hcl`.
    pub translated: BTreeSet<Address>,
    pub waiting: Vec<Waiting>,
    /// The nodes from whose values others were made. An object need not be as it is configured:
    /// a change may be ignored, or its provider may have normalised the value.
    shapers: Vec<Address>,
    pub opaque: Vec<Diagnostic>,
    pub has_ephemerals: bool,
    /// By key, those of instances that read no node, once they have been asked for.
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
        let waiting = &mut graph.waiting;
        let mut meta = MetaReader {
            specification,
            waiting,
        };
        let groups = meta.groups(&groups)?;
        (graph.moves, graph.moved) = (groups.from, groups.moved);
        (graph.removals, graph.imports) = (groups.removals, groups.imports);
        let enclosing = Enclosing::of(specification, groups.depends_on);
        let mut nodes = Vec::new();
        for marked in &marked {
            if graph.schedules(&marked.address) {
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
        enclosing: &Enclosing,
    ) -> Result<Node, RootError> {
        let address = &marked.address;
        let around = enclosing.around(address);
        let mut dependencies = specification.reads(marked.value);
        dependencies.extend(specification.postcondition_reads(marked.value));
        dependencies.extend(around.iter().flat_map(|list| list.reads.clone()));
        dependencies.retain(|read| read != address && self.schedules(read));
        let kind = match marked.marker {
            Marker::Provided(mode) => {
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
        let import_inputs = inputs.filter(|&at| at != address && self.schedules(at));
        let import_inputs = import_inputs.cloned().collect();

        let depends_on = specification.field(marked.value, DEPENDS_ON);
        let is_translated = specification.is_translated(marked.value);
        self.translated
            .extend(is_translated.then(|| address.clone()));
        let (mut listed, mut listed_groups) = (None, Vec::new());
        if marked.marker == Marker::Provided(Mode::Data) {
            let own = depends_on.map(|list| DependsOn::of(specification, list));
            let lists = around.into_iter().chain(&own);
            listed_groups.extend(lists.clone().flat_map(|list| list.groups.clone()));
            listed = is_translated.then(|| lists.flat_map(DependsOn::listed).collect());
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
            listed,
            listed_groups,
            import_inputs,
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
