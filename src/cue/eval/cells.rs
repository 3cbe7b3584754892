//! The results of nodes: structs, such as resources, whose values the host supplies later.
//!
//! A result is never unified into the root. A reference from outside a node reads the node's *cell*
//! instead of its configuration, so the host may normalise a value without conflict. Until the cell
//! is filled it holds a *draft*: what the configuration makes concrete, and unknown for the rest.
//! Each attribute that is read has a *slot*, which lists its readers. A result can change which
//! defaults and guards apply, so filling a cell does not update values in place. It resets the
//! readers of the slots that changed, and they are computed again from their conjuncts when they
//! are next needed.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::fault::{Eval, all};
use super::flow::FlowInput;
use super::vertex::{Conjunct, ConjunctTerm, VertexId, VertexOutcome, VertexState};
use super::{Evaluator, Value};
use crate::ir::{Arena, Expr, Id, Label};
use crate::syntax::descend;
use crate::{Data, Kind, Path, Program};

pub type CellId = Id<Cell>;
pub type AttributeSlotId = Id<AttributeSlot>;

#[derive(Default)]
pub struct Cells {
    /// The label of the field that marks a struct as a node, and the values that this field must
    /// have.
    marker: Option<(Label, Vec<Data>)>,
    /// The label of the list fields, such as one of dependencies, whose entries only *mention*
    /// nodes. A copy of a node there is not a node itself.
    mentions: Option<Label>,
    /// Cells are identified by path, since a vertex inside a disjunction is replaced whenever that
    /// is evaluated again.
    by_path: FxHashMap<Path, CellId>,
    by_vertex: FxHashMap<VertexId, CellId>,
    cells: Arena<Cell>,
    slots: Arena<AttributeSlot>,
}

/// The result of one node, once the host has filled it in.
pub struct Cell {
    path: Path,
    result: Option<Data>,
    /// [`Label::NONE`] stands for the whole result.
    slots: FxHashMap<Label, AttributeSlotId>,
}

/// One attribute of a cell, or the whole result, with everything that has read it.
pub struct AttributeSlot {
    cell: CellId,
    /// The data that readers were given, and the vertex that holds it.
    value: Option<(Data, VertexId)>,
    readers: Vec<VertexId>,
    /// The structs and lists whose cached host values were made from this slot.
    host_readers: Vec<VertexId>,
    /// The slots whose drafts were computed from this one.
    drafts: Vec<AttributeSlotId>,
}

impl Cells {
    pub fn add_reader(&mut self, reader: VertexId, slots: &[AttributeSlotId]) {
        for &slot in slots {
            self.slots[slot].readers.push(reader);
        }
    }

    pub fn add_host_reader(&mut self, reader: VertexId, slots: &[AttributeSlotId]) {
        for &slot in slots {
            self.slots[slot].host_readers.push(reader);
        }
    }

    pub fn has_nodes(&self) -> bool {
        self.marker.is_some()
    }

    pub fn path(&self, slot: AttributeSlotId) -> &Path {
        self.path_of(self.slots[slot].cell)
    }

    pub fn path_of(&self, cell: CellId) -> &Path {
        &self.cells[cell].path
    }

    fn at(&mut self, path: Path) -> CellId {
        *self.by_path.entry(path).or_insert_with_key(|path| {
            self.cells.push(Cell {
                path: path.clone(),
                result: None,
                slots: FxHashMap::default(),
            })
        })
    }

    fn slot(&mut self, cell: CellId, label: Label) -> AttributeSlotId {
        *self.cells[cell].slots.entry(label).or_insert_with(|| {
            self.slots.push(AttributeSlot {
                cell,
                value: None,
                readers: Vec::new(),
                host_readers: Vec::new(),
                drafts: Vec::new(),
            })
        })
    }
}

impl Evaluator {
    /// A node is a struct at a regular path whose field `marker` is one of `kinds`.
    pub fn with_nodes(program: Program, marker: &str, kinds: &[&str]) -> Evaluator {
        let mut evaluator = Evaluator::new(program);
        let marker = evaluator.program.labels.regular(&marker.into());
        evaluator.cells.marker = Some((marker, kinds.iter().map(|&kind| kind.into()).collect()));
        evaluator
    }

    /// Names the list field whose entries only mention nodes: a copy of a node there is not a node
    /// itself.
    pub fn set_mention_field(&mut self, field: &str) {
        self.cells.mentions = Some(self.program.labels.regular(&field.into()));
    }

    /// A taint for values that come from outside the program. It is a read of a cell that is never
    /// filled in.
    pub(super) fn external_taint(&mut self) -> super::taint::Taint {
        let cell = self.cells.at(Path::default());
        self.taints.of_read(self.cells.slot(cell, Label::NONE))
    }

    /// Records a read of the whole result at `path`, so that filling it resets the reader.
    pub(super) fn record_path_read(&mut self, path: Path) {
        let cell = self.cells.at(path);
        let read = self.taints.of_read(self.cells.slot(cell, Label::NONE));
        self.taints.absorb(read);
    }

    /// Sets the result of the node at `path`. It may hold unknown and sensitive values.
    pub fn fill(&mut self, path: &Path, result: Data) {
        let cell = self.cells.at(path.clone());
        self.cells.cells[cell].result = Some(result);
        self.blocked_reads.forget();
        let slots = self.cells.cells[cell].slots.iter();
        let mut stale: Vec<AttributeSlotId> = slots
            .filter(|&(&label, &slot)| {
                let before = self.cells.slots[slot].value.as_ref().map(|(data, _)| data);
                before != self.filled(cell, label).as_ref()
            })
            .map(|(_, &slot)| slot)
            .collect();
        while let Some(slot) = stale.pop() {
            let slot = &mut self.cells.slots[slot];
            slot.value = None;
            stale.append(&mut slot.drafts);
            for host_reader in std::mem::take(&mut slot.host_readers) {
                self.annotations.forget_lifted(host_reader);
            }
            for reader in std::mem::take(&mut slot.readers) {
                self.reset(reader);
            }
        }
    }

    /// The filled-in value of one attribute, or with `Label::NONE` of the whole result.
    fn filled(&self, cell: CellId, label: Label) -> Option<Data> {
        let result = self.cells.cells[cell].result.as_ref()?;
        match (self.program.labels.name(label), result) {
            (None, _) => Some(result.clone()),
            (Some(name), Data::Sensitive(inner)) => {
                Some(Data::Sensitive(Arc::new(inner.get(name)?.clone())))
            }
            (Some(name), _) => result.get(name).cloned(),
        }
    }

    pub(super) fn result_of(&self, node: VertexId) -> Option<&Data> {
        self.result(&self.path_of(node))
    }

    /// What the node at `path` was last filled with.
    pub fn result(&self, path: &Path) -> Option<&Data> {
        let cell = self.cells.by_path.get(path)?;
        self.cells.cells[*cell].result.as_ref()
    }

    pub(super) fn has_marker(&mut self, vertex: VertexId) -> bool {
        let label = self.cells.marker.as_ref().map(|(label, _)| *label);
        let Some(marker) = label.and_then(|label| self.vertices[vertex].arc(label)) else {
            return false;
        };
        let (marker, _) = self.tracked(|ev| ev.effective_vertex(marker));
        match (&self.vertices[marker].outcome, &self.cells.marker) {
            (VertexOutcome::Atom(kind, _), Some((_, kinds))) => kinds.contains(kind),
            _ => false,
        }
    }

    /// Whether a struct with the marker is a node. One inside another node or a list of mentions is
    /// only a copy.
    fn is_node(&mut self, vertex: VertexId) -> bool {
        let above: Vec<_> = self
            .vertices
            .ancestors(self.vertices.canonical(vertex))
            .skip(1)
            .collect();
        self.vertices[vertex].flags.on_data_path
            && !(above.into_iter()).any(|v| self.lists_mentions(v) || self.has_marker(v))
    }

    fn lists_mentions(&self, vertex: VertexId) -> bool {
        self.cells.mentions == Some(self.vertices[vertex].label)
    }

    /// The field that an entry in a list of mentions refers to, if the entry is a plain reference.
    pub(super) fn mention_target(&mut self, entry: VertexId) -> Option<VertexId> {
        let own = &self.vertices[entry];
        own.parent
            .filter(|&list| self.lists_mentions(self.vertices.canonical(list)))?;
        let is_not_a_type = |term: &ConjunctTerm| !matches!(*term, ConjunctTerm::Expr(id, _) if matches!(self.code().expr(id), Expr::Type(_)));
        let terms = own.conjuncts.iter().map(|conjunct| conjunct.term);
        let [ConjunctTerm::Expr(id, env)] = Vec::from_iter(terms.filter(is_not_a_type))[..] else {
            return None;
        };
        let target = self.resolve(id, env).ok()?;
        self.vertices[target].flags.on_data_path.then_some(target)
    }

    /// Whether a vertex is a copy of a node inside another node, or an entry in a list of mentions.
    /// Such a vertex must not be expanded deeply: that would also expand everything that it
    /// mentions, which takes exponential time.
    pub(super) fn is_mention(&mut self, vertex: VertexId) -> bool {
        self.vertices[vertex].flags.on_data_path && self.has_marker(vertex) && !self.is_node(vertex)
            || self.mention_target(vertex).is_some()
    }

    /// If an entry in a list of mentions refers to a struct or a list that is not a node, the path
    /// of that. Output shows the path, since the value would repeat all that its nodes mention in
    /// turn.
    pub fn mentioned_group(&mut self, entry: Value) -> Option<Path> {
        let group = self.tracked(|ev| ev.mention_target(entry.0)).0?;
        let is_group = self.kind(Value(group)).within(Kind::COMPOSITE) && !self.has_marker(group);
        is_group.then(|| self.path_of(group))
    }

    /// The node that an expanded vertex stands for. That is the vertex itself if it is a node, or
    /// else the node that it copies, as a hidden field, a let or a definition may.
    pub(super) fn underlying_node(&mut self, vertex: VertexId) -> Option<VertexId> {
        if self.vertices[vertex].state != VertexState::Done || !self.has_marker(vertex) {
            return None;
        }
        if self.is_node(vertex) {
            return Some(vertex);
        }
        self.sources_of(vertex).into_iter().find_map(|source| {
            let source = self.vertices[source].flags.on_data_path.then_some(source)?;
            let (source, _) = self.tracked(|ev| ev.effective_vertex(source));
            (self.has_marker(source) && self.is_node(source)).then_some(source)
        })
    }

    /// The node whose cell a reference to this vertex reads. A reference from inside the node reads
    /// the configuration instead, so it gives `None`.
    pub(super) fn node_read_from_outside(&mut self, vertex: VertexId) -> Option<VertexId> {
        let node = self.underlying_node(vertex)?;
        let is_within = |of| {
            self.vertices
                .encloses(self.vertices.canonical(of), self.focus())
        };
        (!is_within(node) && !is_within(vertex)).then_some(node)
    }

    /// The value of an attribute, if selecting it from this vertex reads a cell.
    pub(super) fn read_result(&mut self, from: VertexId, label: Label) -> Eval<Option<VertexId>> {
        if !self.cells.has_nodes() || !self.is_attribute(label) {
            return Ok(None);
        }
        match self.node_read_from_outside(from) {
            Some(node) => self.read_slot(node, label),
            None => Ok(None),
        }
    }

    /// The whole result, if a reference to this vertex reads a cell.
    pub(super) fn whole_result(&mut self, of: VertexId) -> Eval<Option<VertexId>> {
        match self.node_read_from_outside(of) {
            Some(node) => self.read_slot(node, Label::NONE),
            None => Ok(None),
        }
    }

    pub(super) fn is_attribute(&self, label: Label) -> bool {
        let name = self.program.labels.name(label);
        label.is_regular() && name.is_some_and(|name| !name.starts_with('$'))
    }

    pub(super) fn cell_of(&mut self, node: VertexId) -> CellId {
        self.cells.by_vertex.get(&node).copied().unwrap_or_else(|| {
            let cell = self.cells.at(self.path_of(node));
            self.cells.by_vertex.insert(node, cell);
            cell
        })
    }

    /// Records a read of a slot.
    pub(super) fn record_slot_read(&mut self, node: VertexId, label: Label) -> AttributeSlotId {
        let cell = self.cell_of(node);
        let slot = self.cells.slot(cell, label);
        let read = self.taints.of_read(slot);
        self.taints.absorb(read);
        slot
    }

    /// The vertex of a slot's value: the filled-in result, or else a draft. `None` if the node has
    /// no such attribute.
    fn read_slot(&mut self, node: VertexId, label: Label) -> Eval<Option<VertexId>> {
        let slot = self.record_slot_read(node, label);
        if let Some((_, vertex)) = self.cells.slots[slot].value {
            return Ok(Some(self.current_vertex(vertex)));
        }
        let data = match self.filled(self.cells.slots[slot].cell, label) {
            Some(data) => data,
            None => {
                let own = if label == Label::NONE {
                    Some(node)
                } else {
                    self.vertices[node].arc(label)
                };
                let Some(own) = own else {
                    return Ok(None);
                };
                // What the draft reads is a dependency of the node, so it is not passed on to the
                // reader.
                let (draft, taint) = self.tracked(|ev| ev.draft(own));
                for &source in self.taints.reads(taint) {
                    self.cells.slots[source].drafts.push(slot);
                }
                draft?
            }
        };
        let input = FlowInput::Result(self.cells.slots[slot].cell);
        let conjunct = Conjunct::new(self.result_term(node, label, input, data.clone()));
        let mut holder = self.vertices[node].child(node, label);
        holder.conjuncts.push(conjunct);
        (holder.flags.on_data_path, holder.flags.provisional) = (false, false);
        let vertex = self.add_vertex(holder);
        self.cells.slots[slot].value = Some((data, vertex));
        Ok(Some(self.current_vertex(vertex)))
    }

    /// The data that a node's configuration makes concrete at this vertex, with unknowns for the
    /// rest.
    fn draft(&mut self, vertex: VertexId) -> Eval<Data> {
        self.step()?;
        // An attribute of a host's block may turn out unset (see `extension::unset`), so only the
        // result tells its value.
        let is_set = self.is_present(vertex) && self.adapter_of(vertex).is_none();
        let (chosen, taint) = self.tracked(|ev| {
            if is_set {
                ev.effective_vertex(vertex)
            } else {
                vertex
            }
        });
        let own = &self.vertices[chosen];
        let is_secret = own.flags.secret || own.taint.is_sensitive() || taint.is_sensitive();
        let has_shape = own.extras().unknown_shape.is_none();
        self.taints.absorb(taint);
        self.taints.absorb(own.taint);
        let data = match &own.outcome {
            _ if !is_set => Data::Unknown(Kind::ANY),
            VertexOutcome::Failed(fault) if fault.is_fatal() => return Err(fault.clone().into()),
            VertexOutcome::Atom(atom, _) => atom.clone(),
            VertexOutcome::List => {
                let members = self.members(chosen).into_iter();
                Data::List(all(members.map(|(_, e)| descend(|| self.draft(e))))?.into())
            }
            VertexOutcome::Struct if has_shape => {
                let mut fields = Vec::new();
                for (label, field) in own.arcs().to_vec() {
                    let name = self.program.labels.name(label).cloned();
                    if let Some(name) = name.filter(|_| self.is_attribute(label)) {
                        fields.push((name, descend(|| self.draft(field))?));
                    }
                }
                Data::Struct(fields.into())
            }
            // The provider may return null for an attribute that the configuration leaves open.
            _ => Data::Unknown(self.possible_kinds(chosen) | Kind::NULL),
        };
        Ok(if is_secret {
            Data::Sensitive(Arc::new(data))
        } else {
            data
        })
    }
}
