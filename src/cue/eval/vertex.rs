//! The graph that evaluation builds: vertices, their conjuncts and environments.

use std::cmp::Ordering;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Evaluator;
use super::candidates::Choice;
use super::closedness::{Enclosure, Layer};
use super::comprehension::{Absence, Blocked};
use super::constraint::{Check, Leaf};
use super::cycle::Trail;
use super::fault::{Fault, Origin, Unknown};
use super::fields::Pattern;
use super::flow::Link;
use super::taint::Taint;
use crate::ir::{ExprId, Id, Label, Run};
use crate::{Data, Kind, Path, Presence, Selector};

pub type VertexId = Id<Vertex>;
pub type EnvId = Id<Env>;

pub struct Vertex {
    pub parent: Option<VertexId>,
    pub label: Label,
    pub depth: u16,
    pub presence: Presence,
    pub traits: Traits,
    pub state: State,
    /// How many of its parent's patterns have been tried on it.
    pub patterns_tried: u32,
    pub conjuncts: SmallVec<[Conjunct; 2]>,
    pub outcome: Outcome,
    /// What it could still be, should its outcome be a failure.
    pub kind_so_far: Kind,
    /// What its own outcome was computed from; its fields have their own.
    pub taint: Taint,
    /// What gave it its value, which is less than its taint.
    pub inputs: Option<Id<Link>>,
    /// What a judged document has at this place.
    pub held: Option<Id<Data>>,
    pub body: Option<Box<Body>>,
}

#[derive(Clone, Copy, Default)]
pub struct Traits {
    /// Regular fields and elements alone lead to it from the root.
    pub placed: bool,
    /// It lies within a let or an operand, so it has no path of its own.
    pub temporary: bool,
    /// It is its parent with some disjunctions decided.
    pub candidate: bool,
    /// It lies within a candidate that has more to decide, so it may still gain conjuncts.
    pub provisional: bool,
    /// It, or a field around it, is declared sensitive.
    pub secret: bool,
    /// It is so declared by the user's own code, and not only by a schema.
    pub secret_by_user: bool,
    /// Its label comes from a sensitive value, and no code spells it out.
    pub secret_label: bool,
    /// Its parent is closed and has no such field.
    pub disallowed: bool,
    /// A disjunction had a part in its outcome.
    pub chosen: bool,
    pub being_validated: bool,
    /// It is a struct of a judged document.
    pub document: bool,
    /// The document gave it to its parent.
    pub in_document: bool,
    /// It is an entry of a judged document, or a copy of one.
    pub entry: bool,
    /// It was reset when it had children, which it may declare again.
    pub has_orphans: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Fresh,
    /// With its place on the evaluator's stack.
    Working(u16),
    Done,
    /// Its parent was reset, and has not declared it again yet.
    Orphan,
}

#[derive(Clone, Default)]
pub enum Outcome {
    #[default]
    Pending,
    Atom(Data, Origin),
    /// Only a type and constraints.
    Open(Arc<Leaf>),
    Struct,
    List,
    Choice(Arc<Choice>),
    /// With the constraint that has to wait for the value, if there is one.
    Unknown(Unknown, Option<Origin>),
    Failed(Arc<Fault>),
}

/// What a vertex has if it has fields or follows references.
#[derive(Default)]
pub struct Body {
    pub arcs: Arcs,
    pub patterns: Vec<Pattern>,
    /// A closed struct, or a list without `...`.
    pub closed: bool,
    /// It has a literal of a definition or of `close`, even if a `...` keeps it open.
    pub has_group: bool,
    /// It has a `...`.
    pub extensible: bool,
    /// The vertices whose conjuncts or values it took.
    pub sources: SmallVec<[VertexId; 2]>,
    /// The vertex that it merely repeats.
    pub alias: Option<VertexId>,
    /// Where its references end, if it has nothing else.
    pub spelled_by: Option<VertexId>,
    /// Its struct literals, each with the environment that it opened.
    pub literals: SmallVec<[(ExprId, EnvId); 2]>,
    extras: Option<Box<Extras>>,
}

/// What few vertices have.
#[derive(Default)]
pub struct Extras {
    /// Constraints on a struct or a list as a whole, which wait for the audit.
    pub checks: Vec<Check>,
    /// The scopes that embed a definition in it, and so close the structs written in them.
    pub sealed: Vec<Id<Layer>>,
    /// The definition that does not allow one of its fields.
    pub closed_by: Option<ExprId>,
    pub blocked: Vec<Blocked>,
    /// Of a struct of a judged document: why clauses of its comprehensions could not run.
    pub failed_clauses: Vec<Arc<Fault>>,
    /// The alternatives among which an unknown decides.
    pub contenders: Vec<VertexId>,
    /// The unknown that decides which fields it has.
    pub shape: Option<Unknown>,
    /// Why its atom is not checked yet: an expression waits for a vertex in progress.
    pub unchecked: Option<Arc<Fault>>,
    /// Of a provisional candidate: the expressions that it has not got to.
    pub left_to_do: Vec<ExprId>,
}

/// The children of a vertex, in the order in which they were declared.
#[derive(Default)]
pub struct Arcs {
    list: SmallVec<[(Label, VertexId); 4]>,
    /// There is none while a scan of the list is quicker.
    index: Option<Box<FxHashMap<Label, VertexId>>>,
}

/// Some children of a vertex, apart from it.
pub type Members = SmallVec<[(Label, VertexId); 12]>;

#[derive(Clone, Copy)]
pub struct Conjunct {
    pub term: Term,
    pub enclosure: Enclosure,
    pub trail: Trail,
    /// What decided that this conjunct applies.
    pub taint: Taint,
    /// A repeated reference brought it here.
    pub cyclic: bool,
    /// It is the value of an optional field or of a pattern.
    pub optional: bool,
    /// It is the value of a required field.
    pub required: bool,
    /// Its trail when data last asked for an optional field around it. Steps up to there may repeat.
    pub invited: Trail,
    /// It is inside an unmarked arm of a marked disjunction, where defaults do not count.
    pub unpreferred: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Term {
    Expr(ExprId, EnvId),
    Data(Id<Data>),
    /// A reference to this vertex.
    Copy(VertexId),
    /// The finished value of this vertex, as open data.
    Snapshot(VertexId),
    /// A list of references.
    Elements(Run<VertexId>),
    /// The value of a field in a comprehension that did not run, or cannot run yet.
    Ghost(ExprId, Absence),
}

#[derive(Clone, Copy)]
pub struct Env {
    pub parent: Option<EnvId>,
    /// The vertex that the nearest struct literal is being evaluated for.
    pub scope: VertexId,
    pub value: VertexId,
    pub key: Label,
    /// The key and the value come from something sensitive.
    pub secret: bool,
    pub trail: Trail,
    pub cyclic: bool,
}

impl Vertex {
    pub fn root() -> Vertex {
        Vertex {
            parent: None,
            label: Label::NONE,
            depth: 0,
            presence: Presence::Regular,
            traits: Traits::default(),
            state: State::Fresh,
            patterns_tried: 0,
            conjuncts: SmallVec::new(),
            outcome: Outcome::Pending,
            kind_so_far: Kind::ANY,
            taint: Taint::CLEAN,
            inputs: None,
            held: None,
            body: None,
        }
    }

    pub fn arcs(&self) -> &[(Label, VertexId)] {
        self.body.as_ref().map_or(&[], |body| body.arcs.all())
    }

    pub fn arc(&self, label: Label) -> Option<VertexId> {
        self.body.as_ref()?.arcs.get(label)
    }

    pub fn literals(&self) -> &[(ExprId, EnvId)] {
        self.body.as_ref().map_or(&[], |body| &body.literals)
    }

    pub fn body_mut(&mut self) -> &mut Body {
        self.body.get_or_insert_default()
    }

    pub fn extras(&self) -> &Extras {
        static NONE: LazyLock<Extras> = LazyLock::new(Extras::default);
        let own = self.body.as_ref().and_then(|body| body.extras.as_deref());
        own.unwrap_or_else(|| &NONE)
    }

    pub fn extras_mut(&mut self) -> &mut Extras {
        self.body_mut().extras.get_or_insert_default()
    }

    pub fn work(&self) -> Option<usize> {
        match self.state {
            State::Working(work) => Some(work.into()),
            _ => None,
        }
    }
}

impl Arcs {
    const LONGEST_SCAN: usize = 16;

    pub fn all(&self) -> &[(Label, VertexId)] {
        &self.list
    }

    fn get(&self, label: Label) -> Option<VertexId> {
        if let Some(index) = &self.index {
            return index.get(&label).copied();
        }
        let found = self.list.iter().find(|(known, _)| *known == label);
        found.map(|&(_, child)| child)
    }

    pub fn sort_by(&mut self, compare: impl Fn(Label, Label) -> Ordering) {
        self.list.sort_by(|a, b| compare(a.0, b.0));
    }

    pub fn push(&mut self, label: Label, child: VertexId) {
        self.list.push((label, child));
        if self.list.len() > Self::LONGEST_SCAN {
            let index = self.index.get_or_insert_default();
            index.extend(self.list[index.len()..].iter().copied());
        }
    }
}

impl Conjunct {
    pub fn new(term: Term) -> Conjunct {
        Conjunct {
            term,
            enclosure: None,
            trail: None,
            taint: Taint::CLEAN,
            cyclic: false,
            optional: false,
            required: false,
            invited: None,
            unpreferred: false,
        }
    }

    /// A part of this conjunct, for the same vertex.
    pub fn with(self, term: Term) -> Conjunct {
        Conjunct { term, ..self }
    }

    pub fn expr(self) -> Option<ExprId> {
        match self.term {
            Term::Expr(expr, _) => Some(expr),
            _ => None,
        }
    }

    pub fn origin(self) -> Origin {
        Origin {
            expr: self.expr(),
            trail: self.trail,
        }
    }
}

impl Env {
    pub fn of_package(root: VertexId) -> Env {
        Env {
            parent: None,
            scope: root,
            value: root,
            key: Label::NONE,
            secret: false,
            trail: None,
            cyclic: false,
        }
    }

    /// For a struct literal that stands in `outer`, and gives its fields to `scope`.
    pub fn of_literal(outer: EnvId, scope: VertexId) -> Env {
        Env {
            parent: Some(outer),
            ..Env::of_package(scope)
        }
    }
}

impl Evaluator {
    /// A vertex below `parent`, which does not list it. Without a label it is a temporary.
    pub(super) fn new_vertex(&mut self, parent: VertexId, label: Label) -> VertexId {
        let above = &self.vertices[parent];
        let vertex = Vertex {
            parent: Some(parent),
            label,
            depth: above.depth.saturating_add(1),
            traits: Traits {
                placed: above.traits.placed && label.is_data(),
                temporary: above.traits.temporary || label == Label::NONE,
                provisional: above.traits.provisional,
                secret: above.traits.secret && label != Label::NONE,
                secret_by_user: above.traits.secret_by_user && label != Label::NONE,
                ..Traits::default()
            },
            ..Vertex::root()
        };
        self.count_vertex(vertex.depth);
        self.vertices.push(vertex)
    }

    /// The unification of `terms`, for the use of the vertex in focus.
    pub(super) fn scratch(&mut self, terms: impl IntoIterator<Item = Term>) -> VertexId {
        let vertex = self.new_vertex(self.focus, Label::NONE);
        self.vertices[vertex].conjuncts = terms.into_iter().map(Conjunct::new).collect();
        vertex
    }

    pub(super) fn data_term(&mut self, data: Data) -> Term {
        self.data_from(None, data)
    }

    /// An environment within `parent` that binds a value and a key.
    pub(super) fn bind(&mut self, parent: EnvId, value: VertexId, key: Label) -> EnvId {
        let env = Env {
            parent: Some(parent),
            value,
            key,
            secret: self.vertices[value].traits.secret_label,
            ..self.envs[parent]
        };
        self.envs.push(env)
    }

    pub(super) fn env_above(&self, env: EnvId, up: u16) -> EnvId {
        (0..up).fold(env, |env, _| self.envs[env].parent.unwrap_or(env))
    }

    /// The vertex that a candidate stands for, or else the vertex itself.
    pub(super) fn canonical(&self, vertex: VertexId) -> VertexId {
        let own = &self.vertices[vertex];
        own.parent
            .filter(|_| own.traits.candidate)
            .unwrap_or(vertex)
    }

    /// The vertex, its parent, and so on to the root.
    pub(super) fn lineage(&self, vertex: VertexId) -> impl Iterator<Item = VertexId> + '_ {
        std::iter::successors(Some(vertex), |&vertex| self.vertices[vertex].parent)
    }

    /// Whether `inner` is `outer` or lies below it.
    pub(super) fn encloses(&self, outer: VertexId, inner: VertexId) -> bool {
        let depth = self.vertices[outer].depth;
        self.lineage(inner)
            .take_while(|&above| self.vertices[above].depth >= depth)
            .any(|above| above == outer)
    }

    pub(super) fn path_of(&self, vertex: VertexId) -> Path {
        let selector = |above: VertexId| match &self.vertices[above] {
            own if own.traits.secret_label => {
                Some(Selector::Field(super::explain::REDACTED.into()))
            }
            own => self.program.labels.selector(own.label),
        };
        let mut selectors: Vec<_> = self.lineage(vertex).filter_map(selector).collect();
        selectors.reverse();
        Path(selectors)
    }

    pub(super) fn children(&self, vertex: VertexId) -> Members {
        Members::from_slice(self.vertices[vertex].arcs())
    }

    /// The atom or other data that a conjunct spells out.
    pub(super) fn literal(&self, conjunct: &Conjunct) -> Option<&Data> {
        match conjunct.term {
            Term::Data(id) => Some(&self.data[id]),
            Term::Expr(expr, _) => self.code().constant(expr),
            _ => None,
        }
    }

    /// The regular fields that are present, or the elements.
    pub(super) fn members(&self, vertex: VertexId) -> Members {
        let arcs = self.vertices[vertex].arcs().iter().copied();
        arcs.filter(|&(label, child)| self.is_member(label, child))
            .collect()
    }

    pub(super) fn is_member(&self, label: Label, child: VertexId) -> bool {
        label.is_data()
            && self.is_present(child)
            && !self.is_lacked(child)
            && (!self.is_unheld(child) || self.has_default(child))
    }

    /// A required field that has no value, and so keeps its struct from being read as a whole.
    pub(super) fn unmet_field(&self, vertex: VertexId) -> Option<(Label, VertexId)> {
        let mut arcs = self.vertices[vertex].arcs().iter().copied();
        arcs.find(|&(label, child)| {
            label.is_regular()
                && self.vertices[child].presence == Presence::Required
                && !self.is_unheld(child)
        })
    }
}
