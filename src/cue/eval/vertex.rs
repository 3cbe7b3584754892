//! The graph that evaluation builds: vertices and their conjuncts. Any module may read a vertex, but
//! only `vertices` changes one.

use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;

use super::Evaluator;
use super::candidates::Choice;
use super::closedness::{Enclosure, EnclosureLayer};
use super::comprehension::{BlockedBody, PlaceholderReason};
use super::constraint::{LeafConstraints, ValueCheck};
use super::cycle::Trail;
use super::env::EnvId;
use super::fault::{Fault, Unknown, ValueOrigin};
use super::fields::{Literals, PatternConstraint};
use super::flow::InputLink;
use super::shortcuts::Chain;
use super::small_map::SmallMap;
use super::taint::Taint;
use crate::ir::{ExprId, Id, IdRange, Label};
use crate::{Data, Kind, Path, Presence, Selector};

pub type VertexId = Id<Vertex>;

/// A value: a field, an element, the root of a package or a temporary.
pub struct Vertex {
    pub parent: Option<VertexId>,
    pub label: Label,
    pub depth: u16,
    pub presence: Presence,
    pub flags: VertexFlags,
    pub state: VertexState,
    /// How many of its parent's patterns have been tried on it.
    pub patterns_tried: u32,
    pub conjuncts: Conjuncts,
    pub outcome: VertexOutcome,
    /// The kinds that it was narrowed to, which are still known if its outcome is a failure.
    pub kind_so_far: Kind,
    /// The node results and secrets that its own outcome was computed from. Its fields have their
    /// own taints.
    pub taint: Taint,
    /// The head of the list of inputs that gave it its value (see `flow`). Unlike the taint, this
    /// leaves out guards and other things that were only read.
    pub inputs: Option<Id<InputLink>>,
    /// The data that a judged document has at this path.
    pub document_value: Option<Id<Data>>,
    pub body: Option<Box<VertexBody>>,
}

/// Yes-or-no facts about a vertex. In the comments below, "it" is that vertex.
#[derive(Clone, Copy, Default)]
pub struct VertexFlags {
    /// Its path from the root of the main package has only regular fields and list elements.
    pub on_data_path: bool,
    /// It lies within a let or an operand, so it has no path of its own.
    pub temporary: bool,
    /// It is a trial copy of its parent, with some disjunctions decided (see `candidates`).
    pub candidate: bool,
    /// It is, or lies within, a candidate that has disjunctions left, so it may still gain
    /// conjuncts.
    pub provisional: bool,
    /// It, or a field around it, is declared sensitive.
    pub secret: bool,
    /// The declaration that makes it sensitive is in the user's own code, and not only in a
    /// generated schema.
    pub secret_by_user: bool,
    /// Its label comes from a sensitive value, and no declaration has the same label statically.
    pub secret_label: bool,
    /// Its parent is closed and has no such field.
    pub disallowed: bool,
    /// A disjunction had a part in its outcome.
    pub from_disjunction: bool,
    /// Its validators are running, so reading it must not start them again.
    pub being_validated: bool,
    /// It stands for a struct of a judged document, so a rule cannot add regular fields to it.
    pub is_document_struct: bool,
    /// The judged document has this field, as opposed to only the rule declaring it.
    pub in_document: bool,
    /// It is an entry of a judged document (see `JudgeOptions::lists`), or a copy of one.
    pub entry: bool,
    /// It was reset when it had children, which it may declare again.
    pub has_orphans: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VertexState {
    /// Not expanded yet, or reset since.
    Fresh,
    /// Being expanded, at this index of the evaluator's stack.
    Working(u16),
    Done,
    /// Its parent was reset, and has not declared it again yet.
    Orphan,
}

/// What expanding a vertex found it to be. Fields and elements have outcomes of their own.
#[derive(Clone, Default)]
pub enum VertexOutcome {
    /// The vertex is not done.
    #[default]
    Pending,
    Atom(Data, ValueOrigin),
    /// A value that is not concrete: only a type, with any bounds and validators.
    Open(Arc<LeafConstraints>),
    Struct,
    List,
    /// The alternatives that survive its disjunctions.
    Choice(Arc<Choice>),
    /// A value that the host will know later, and the origin of a constraint that cannot be checked
    /// until then, if there is one.
    Unknown(Unknown, Option<ValueOrigin>),
    Failed(Arc<Fault>),
}

/// The parts of a vertex that a plain scalar does not need: fields, patterns and followed
/// references.
#[derive(Default)]
pub struct VertexBody {
    pub arcs: Arcs,
    pub patterns: Vec<PatternConstraint>,
    /// A closed struct, or a list without `...`.
    pub closed: bool,
    /// One of its struct literals is in a definition or a `close`, even if a `...` keeps it open.
    pub has_group: bool,
    /// It has a `...`.
    pub extensible: bool,
    /// The vertices whose conjuncts or values it took.
    pub sources: SmallVec<[VertexId; 2]>,
    /// The target of the vertex's only conjunct, if that is a plain reference. Other references can
    /// skip straight to it.
    pub alias: Option<VertexId>,
    /// If the vertex has nothing but a chain of references: the vertex at its end, whose field
    /// order it keeps.
    pub order_source: Option<VertexId>,
    /// Its struct literals, each with the environment that it opened.
    pub literals: Literals,
    extras: Option<Box<VertexExtras>>,
}

/// The parts of a body that few vertices need, boxed to keep the others small.
#[derive(Default)]
pub struct VertexExtras {
    /// Constraints on a struct or a list as a whole, which wait for the audit.
    pub checks: Vec<ValueCheck>,
    /// The scopes that embed a definition in this vertex, and so close the structs written in them.
    pub closing_scopes: Vec<Id<EnclosureLayer>>,
    /// The definition that does not allow one of its fields.
    pub closed_by: Option<ExprId>,
    /// The comprehension bodies, fields and elements that wait for an unknown.
    pub blocked: Vec<BlockedBody>,
    /// For a struct of a judged document: the faults of comprehension clauses that could not run.
    pub failed_clauses: Vec<Arc<Fault>>,
    /// The alternatives of a disjunction that cannot be decided until an unknown is known.
    pub undecided_alternatives: Vec<VertexId>,
    /// The unknown that decides which fields it has.
    pub unknown_shape: Option<Unknown>,
    /// Set if its atom is not checked yet, because another of its conjuncts waits for a vertex in
    /// progress.
    pub pending_check: Option<Arc<Fault>>,
    /// For a provisional candidate: the expressions that it has not evaluated yet.
    pub left_to_do: Vec<ExprId>,
    /// Set if it only adds bounds to a constant disjunction, through a chain of references.
    pub chain: Option<Arc<Chain>>,
}

/// The children of a vertex, in the order in which they were declared.
pub type Arcs = SmallMap<Label, VertexId>;

pub type Conjuncts = SmallVec<[Conjunct; 2]>;

/// A copied list of children, which does not borrow their parent.
pub type Members = SmallVec<[(Label, VertexId); 12]>;

/// One of the values that are unified in a vertex, with how it got there.
#[derive(Clone, Copy)]
pub struct Conjunct {
    pub term: ConjunctTerm,
    /// The definitions and embeddings that it came through (see `closedness`).
    pub enclosure: Enclosure,
    /// The references that it came through (see `cycle`).
    pub trail: Trail,
    /// What was read to decide that this conjunct applies, such as a guard's condition.
    pub taint: Taint,
    /// A repeated reference, as `cycle` defines that, brought it here.
    pub cyclic: bool,
    /// It is the value of an optional field or of a pattern.
    pub optional: bool,
    /// It is the value of a required field.
    pub required: bool,
    /// The trail that the conjunct had when data last supplied an optional field around it. A
    /// reference may repeat the steps up to that point: the recursion has consumed some data in
    /// between, so it will end.
    pub repeatable_until: Trail,
    /// It is inside a non-default arm of a disjunction that has a default, so its own defaults do
    /// not count.
    pub ignores_defaults: bool,
}

/// The content of a conjunct.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConjunctTerm {
    Expr(ExprId, EnvId),
    Data(Id<Data>),
    /// A reference to this vertex.
    Copy(VertexId),
    /// The finished value of this vertex, as open data.
    Snapshot(VertexId),
    /// A list that a builtin made, whose elements refer to these vertices.
    Elements(IdRange<VertexId>),
    /// Stands for the value of a field in a comprehension that did not run, or cannot run yet (see
    /// `comprehension`).
    Placeholder(ExprId, PlaceholderReason),
}

impl Vertex {
    pub fn root() -> Vertex {
        Vertex {
            parent: None,
            label: Label::NONE,
            depth: 0,
            presence: Presence::Regular,
            flags: VertexFlags::default(),
            state: VertexState::Fresh,
            patterns_tried: 0,
            conjuncts: SmallVec::new(),
            outcome: VertexOutcome::Pending,
            kind_so_far: Kind::ANY,
            taint: Taint::CLEAN,
            inputs: None,
            document_value: None,
            body: None,
        }
    }

    /// A fresh vertex below this one, whose id is `own`. Without a label it is a temporary.
    pub fn child(&self, own: VertexId, label: Label) -> Vertex {
        let above = self.flags;
        Vertex {
            parent: Some(own),
            label,
            depth: self.depth.saturating_add(1),
            flags: VertexFlags {
                on_data_path: above.on_data_path && label.is_data(),
                temporary: above.temporary || label == Label::NONE,
                provisional: above.provisional,
                secret: above.secret && label != Label::NONE,
                secret_by_user: above.secret_by_user && label != Label::NONE,
                ..VertexFlags::default()
            },
            ..Vertex::root()
        }
    }

    pub fn arcs(&self) -> &[(Label, VertexId)] {
        self.body.as_ref().map_or(&[], |body| body.arcs.entries())
    }

    pub fn arc(&self, label: Label) -> Option<VertexId> {
        self.body.as_ref()?.arcs.get(label)
    }

    pub fn literals(&self) -> &[(ExprId, EnvId)] {
        self.body.as_ref().map_or(&[], |body| &body.literals)
    }

    pub fn body_mut(&mut self) -> &mut VertexBody {
        self.body.get_or_insert_default()
    }

    pub fn extras(&self) -> &VertexExtras {
        static NONE: LazyLock<VertexExtras> = LazyLock::new(VertexExtras::default);
        let own = self.body.as_ref().and_then(|body| body.extras.as_deref());
        own.unwrap_or_else(|| &NONE)
    }

    pub fn extras_mut(&mut self) -> &mut VertexExtras {
        self.body_mut().extras.get_or_insert_default()
    }

    /// Its index on the evaluator's stack, while it is being expanded.
    pub fn frame_index(&self) -> Option<usize> {
        match self.state {
            VertexState::Working(work) => Some(work.into()),
            _ => None,
        }
    }
}

impl Conjunct {
    pub fn new(term: ConjunctTerm) -> Conjunct {
        Conjunct {
            term,
            enclosure: None,
            trail: None,
            taint: Taint::CLEAN,
            cyclic: false,
            optional: false,
            required: false,
            repeatable_until: None,
            ignores_defaults: false,
        }
    }

    /// A conjunct for another term that keeps this one's enclosure, trail and flags.
    pub fn with(self, term: ConjunctTerm) -> Conjunct {
        Conjunct { term, ..self }
    }

    pub fn expr(self) -> Option<ExprId> {
        match self.term {
            ConjunctTerm::Expr(expr, _) => Some(expr),
            _ => None,
        }
    }

    pub fn origin(self) -> ValueOrigin {
        ValueOrigin {
            expr: self.expr(),
            trail: self.trail,
        }
    }
}

impl Evaluator {
    /// Adds a vertex that evaluation has made, and counts it against the limits.
    pub(super) fn add_vertex(&mut self, vertex: Vertex) -> VertexId {
        self.count_vertex(vertex.depth);
        self.vertices.add(vertex)
    }

    /// Adds a vertex below `parent`, without listing it among the parent's children.
    pub(super) fn new_vertex(&mut self, parent: VertexId, label: Label) -> VertexId {
        self.add_vertex(self.vertices[parent].child(parent, label))
    }

    /// A temporary below `parent`, which unifies `conjuncts`.
    pub(super) fn new_temporary(
        &mut self,
        parent: VertexId,
        conjuncts: impl IntoIterator<Item = Conjunct>,
    ) -> VertexId {
        self.add_vertex(Vertex {
            conjuncts: conjuncts.into_iter().collect(),
            ..self.vertices[parent].child(parent, Label::NONE)
        })
    }

    /// A new temporary below the vertex in focus, which unifies `terms`.
    pub(super) fn temporary_of_terms(
        &mut self,
        terms: impl IntoIterator<Item = ConjunctTerm>,
    ) -> VertexId {
        self.new_temporary(self.focus(), terms.into_iter().map(Conjunct::new))
    }

    pub(super) fn data_term(&mut self, data: Data) -> ConjunctTerm {
        self.data_from(None, data)
    }

    pub(super) fn path_of(&self, vertex: VertexId) -> Path {
        let selector = |above: VertexId| match &self.vertices[above] {
            own if own.flags.secret_label => Some(Selector::Field(super::explain::REDACTED.into())),
            own => self.program.labels.selector(own.label),
        };
        let mut selectors: Vec<_> = self
            .vertices
            .ancestors(vertex)
            .filter_map(selector)
            .collect();
        selectors.reverse();
        Path(selectors)
    }

    pub(super) fn children(&self, vertex: VertexId) -> Members {
        Members::from_slice(self.vertices[vertex].arcs())
    }

    /// The conjuncts of a vertex, with each `&` replaced by its operands.
    pub(super) fn flat_conjuncts(&self, vertex: VertexId) -> Vec<Conjunct> {
        let mut flat = Vec::new();
        for &whole in &self.vertices[vertex].conjuncts {
            match whole.term {
                ConjunctTerm::Expr(id, env) => {
                    let parts = self.code().conjoined(id);
                    flat.extend(parts.map(|part| whole.with(ConjunctTerm::Expr(part, env))));
                }
                _ => flat.push(whole),
            }
        }
        flat
    }

    /// The data of a conjunct that is a literal or plain data.
    pub(super) fn literal(&self, conjunct: &Conjunct) -> Option<&Data> {
        match conjunct.term {
            ConjunctTerm::Data(id) => Some(&self.data[id]),
            ConjunctTerm::Expr(expr, _) => self.code().constant(expr),
            _ => None,
        }
    }

    /// The regular fields that are present, or the elements.
    pub(super) fn members(&self, vertex: VertexId) -> Members {
        let arcs = self.vertices[vertex].arcs().iter().copied();
        arcs.filter(|&(label, child)| self.is_member(label, child))
            .collect()
    }

    /// Whether a child is part of its parent's data. In a judged document, a key that only the rule
    /// has counts only if the rule gives it a default.
    pub(super) fn is_member(&self, label: Label, child: VertexId) -> bool {
        label.is_data()
            && self.is_present(child)
            && !self.is_omitted_from_entry(child)
            && (!self.is_rule_only_key(child) || self.has_default(child))
    }

    /// A required field that has no value, and so keeps its struct from being read as a whole.
    pub(super) fn missing_required_field(&self, vertex: VertexId) -> Option<(Label, VertexId)> {
        let mut arcs = self.vertices[vertex].arcs().iter().copied();
        arcs.find(|&(label, child)| {
            label.is_regular()
                && self.vertices[child].presence == Presence::Required
                && !self.is_rule_only_key(child)
        })
    }
}
