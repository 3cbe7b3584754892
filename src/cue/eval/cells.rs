//! The results of nodes: structs, such as resources, whose values the host supplies later.
//!
//! A result is never unified into the root. A reference from outside a node reads the node's
//! *cell* instead of its configuration, so the host may normalise a value without conflict.
//! Until the cell is filled it holds a *draft*: what the configuration makes concrete, and unknown
//! for the rest. Each attribute that is read has a *slot*, which lists its readers. A result can
//! flip defaults and guards, so filling patches nothing: it resets the readers of the slots that
//! changed, and they are computed again from their conjuncts when someone asks.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::fault::{Eval, all};
use super::flow::Input;
use super::vertex::{Conjunct, Outcome, State, Term, VertexId};
use super::{Evaluator, Value};
use crate::ir::{Arena, Expr, Id, Label};
use crate::syntax::descend;
use crate::{Data, Kind, Path, Program};

pub type CellId = Id<Cell>;
pub type SlotId = Id<Slot>;

#[derive(Default)]
pub struct Cells {
    /// The field that marks a node, and the values that it has in one.
    marker: Option<(Label, Vec<Data>)>,
    /// The field whose list only mentions nodes, wherever it stands.
    mentions: Option<Label>,
    /// By path, since a vertex does not outlive the disjunction around it.
    by_path: FxHashMap<Path, CellId>,
    by_vertex: FxHashMap<VertexId, CellId>,
    cells: Arena<Cell>,
    slots: Arena<Slot>,
}

pub struct Cell {
    path: Path,
    result: Option<Data>,
    /// [`Label::NONE`] stands for the whole result.
    slots: FxHashMap<Label, SlotId>,
}

pub struct Slot {
    cell: CellId,
    value: Option<(Data, VertexId)>,
    readers: Vec<VertexId>,
    /// The structs and lists whose host values were made from it.
    lifters: Vec<VertexId>,
    /// The slots whose drafts were computed from this one.
    drafts: Vec<SlotId>,
}

impl Cells {
    pub fn add_reader(&mut self, reader: VertexId, slots: &[SlotId]) {
        for &slot in slots {
            self.slots[slot].readers.push(reader);
        }
    }

    pub fn add_lifter(&mut self, lifter: VertexId, slots: &[SlotId]) {
        for &slot in slots {
            self.slots[slot].lifters.push(lifter);
        }
    }

    pub fn has_nodes(&self) -> bool {
        self.marker.is_some()
    }

    pub fn path(&self, slot: SlotId) -> &Path {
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

    fn slot(&mut self, cell: CellId, label: Label) -> SlotId {
        *self.cells[cell].slots.entry(label).or_insert_with(|| {
            self.slots.push(Slot {
                cell,
                value: None,
                readers: Vec::new(),
                lifters: Vec::new(),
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

    /// A copy of a node in a field of this name is no node of its own.
    pub fn mention_in(&mut self, field: &str) {
        self.cells.mentions = Some(self.program.labels.regular(&field.into()));
    }

    /// A taint for values that come from outside the program, and that are never filled in.
    pub(super) fn taint_of_outside(&mut self) -> super::taint::Taint {
        let cell = self.cells.at(Path::default());
        self.taints.of_read(self.cells.slot(cell, Label::NONE))
    }

    /// Records a read of all that a path is ever filled with.
    pub(super) fn touch_path(&mut self, path: Path) {
        let cell = self.cells.at(path);
        let read = self.taints.of_read(self.cells.slot(cell, Label::NONE));
        self.taints.absorb(read);
    }

    /// Sets the result of the node at `path`. It may hold unknown and sensitive values.
    pub fn fill(&mut self, path: &Path, result: Data) {
        let cell = self.cells.at(path.clone());
        self.cells.cells[cell].result = Some(result);
        self.pending.forget();
        let slots = self.cells.cells[cell].slots.iter();
        let mut stale: Vec<SlotId> = slots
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
            for lifter in std::mem::take(&mut slot.lifters) {
                self.annotations.forget_lifted(lifter);
            }
            for reader in std::mem::take(&mut slot.readers) {
                self.reset(reader);
            }
        }
    }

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
        let (marker, _) = self.tracked(|ev| ev.chosen(marker));
        match (&self.vertices[marker].outcome, &self.cells.marker) {
            (Outcome::Atom(kind, _), Some((_, kinds))) => kinds.contains(kind),
            _ => false,
        }
    }

    fn is_node(&mut self, vertex: VertexId) -> bool {
        let above: Vec<_> = self.lineage(self.canonical(vertex)).skip(1).collect();
        self.vertices[vertex].traits.placed
            && !(above.into_iter()).any(|v| self.lists_mentions(v) || self.has_marker(v))
    }

    fn lists_mentions(&self, vertex: VertexId) -> bool {
        self.cells.mentions == Some(self.vertices[vertex].label)
    }

    /// What an entry in a list of mentions stands for, if it is a bare reference to a field.
    pub(super) fn mentioned_by(&mut self, entry: VertexId) -> Option<VertexId> {
        let own = &self.vertices[entry];
        own.parent
            .filter(|&list| self.lists_mentions(self.canonical(list)))?;
        let says_something = |term: &Term| !matches!(*term, Term::Expr(id, _) if matches!(self.code().expr(id), Expr::Type(_)));
        let terms = own.conjuncts.iter().map(|conjunct| conjunct.term);
        let [Term::Expr(id, env)] = Vec::from_iter(terms.filter(says_something))[..] else {
            return None;
        };
        let target = self.resolve(id, env).ok()?;
        self.vertices[target].traits.placed.then_some(target)
    }

    /// Whether it is a copy of a node inside another node, or of anything in a list of mentions.
    /// Unfolding one would unfold all that it mentions in turn, which is exponential.
    pub(super) fn is_mention(&mut self, vertex: VertexId) -> bool {
        self.vertices[vertex].traits.placed && self.has_marker(vertex) && !self.is_node(vertex)
            || self.mentioned_by(vertex).is_some()
    }

    /// The struct or list, itself no node, that an entry in a list of mentions stands for.
    /// It is shown by this path, since those that it mentions in turn would unfold without measure.
    pub fn mentioned_group(&mut self, entry: Value) -> Option<Path> {
        let group = self.tracked(|ev| ev.mentioned_by(entry.0)).0?;
        let is_group = self.kind(Value(group)).within(Kind::COMPOSITE) && !self.has_marker(group);
        is_group.then(|| self.path_of(group))
    }

    /// The node that an expanded vertex is, or is a copy of in a hidden field, a let or a definition.
    pub(super) fn node_behind(&mut self, vertex: VertexId) -> Option<VertexId> {
        if self.vertices[vertex].state != State::Done || !self.has_marker(vertex) {
            return None;
        }
        if self.is_node(vertex) {
            return Some(vertex);
        }
        self.sources_of(vertex).into_iter().find_map(|source| {
            let source = self.vertices[source].traits.placed.then_some(source)?;
            let (source, _) = self.tracked(|ev| ev.chosen(source));
            (self.has_marker(source) && self.is_node(source)).then_some(source)
        })
    }

    /// The node whose cell a reference to this vertex reads, unless it is made from within.
    pub(super) fn node_outside(&mut self, vertex: VertexId) -> Option<VertexId> {
        let node = self.node_behind(vertex)?;
        let is_within = |of| self.encloses(self.canonical(of), self.focus);
        (!is_within(node) && !is_within(vertex)).then_some(node)
    }

    /// The value of an attribute, if selecting it from this vertex reads a cell.
    pub(super) fn read_result(&mut self, from: VertexId, label: Label) -> Eval<Option<VertexId>> {
        if !self.cells.has_nodes() || !self.is_attribute(label) {
            return Ok(None);
        }
        match self.node_outside(from) {
            Some(node) => self.read_slot(node, label),
            None => Ok(None),
        }
    }

    pub(super) fn whole_result(&mut self, of: VertexId) -> Eval<Option<VertexId>> {
        match self.node_outside(of) {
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
    pub(super) fn touch(&mut self, node: VertexId, label: Label) -> SlotId {
        let cell = self.cell_of(node);
        let slot = self.cells.slot(cell, label);
        let read = self.taints.of_read(slot);
        self.taints.absorb(read);
        slot
    }

    fn read_slot(&mut self, node: VertexId, label: Label) -> Eval<Option<VertexId>> {
        let slot = self.touch(node, label);
        if let Some((_, vertex)) = self.cells.slots[slot].value {
            return Ok(Some(self.current(vertex)));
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
                // What the draft reads is the node's dependency, not its reader's.
                let (draft, taint) = self.tracked(|ev| ev.draft(own));
                for &source in self.taints.reads(taint) {
                    self.cells.slots[source].drafts.push(slot);
                }
                draft?
            }
        };
        let input = Input::Result(self.cells.slots[slot].cell);
        let conjunct = Conjunct::new(self.result_term(node, label, input, data.clone()));
        let vertex = self.new_vertex(node, label);
        let own = &mut self.vertices[vertex];
        own.conjuncts.push(conjunct);
        (own.traits.placed, own.traits.provisional) = (false, false);
        self.cells.slots[slot].value = Some((data, vertex));
        Ok(Some(self.current(vertex)))
    }

    fn draft(&mut self, vertex: VertexId) -> Eval<Data> {
        self.step()?;
        // An adapter may leave its attribute to the provider, so only the result tells.
        let is_set = self.is_present(vertex) && self.adapter_of(vertex).is_none();
        let (chosen, taint) = self.tracked(|ev| if is_set { ev.chosen(vertex) } else { vertex });
        let own = &self.vertices[chosen];
        let is_secret = own.traits.secret || own.taint.is_sensitive() || taint.is_sensitive();
        let has_shape = own.extras().shape.is_none();
        self.taints.absorb(taint);
        self.taints.absorb(own.taint);
        let data = match &own.outcome {
            _ if !is_set => Data::Unknown(Kind::ANY),
            Outcome::Failed(fault) if fault.is_fatal() => return Err(fault.clone().into()),
            Outcome::Atom(atom, _) => atom.clone(),
            Outcome::List => {
                let members = self.members(chosen).into_iter();
                Data::List(all(members.map(|(_, e)| descend(|| self.draft(e))))?.into())
            }
            Outcome::Struct if has_shape => {
                let mut fields = Vec::new();
                for (label, field) in own.arcs().to_vec() {
                    let name = self.program.labels.name(label).cloned();
                    if let Some(name) = name.filter(|_| self.is_attribute(label)) {
                        fields.push((name, descend(|| self.draft(field))?));
                    }
                }
                Data::Struct(fields.into())
            }
            // What the configuration leaves open, the provider may leave null.
            _ => Data::Unknown(self.possible_kinds(chosen) | Kind::NULL),
        };
        Ok(if is_secret {
            Data::Sensitive(Arc::new(data))
        } else {
            data
        })
    }
}
