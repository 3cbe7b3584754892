//! Finds where a value came from: the vertices that it copies, and the nodes that it reads.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::env::EnvId;
use super::fault::EvalStop;
use super::vertex::{ConjunctTerm, VertexId, VertexOutcome};
use super::{Evaluator, Value};
use crate::Path;
use crate::ir::{Expr, ExprId, Label};
use crate::syntax::descend;

type Sources = IndexSet<VertexId, FxBuildHasher>;

impl Evaluator {
    /// Every value that references brought into this one, also by copying a struct around it.
    /// The nearest come first.
    pub fn sources(&mut self, value: Value) -> Vec<Value> {
        self.sources_of(value.0).into_iter().map(Value).collect()
    }

    pub(super) fn sources_of(&mut self, vertex: VertexId) -> Vec<VertexId> {
        let (sources, _) = self.tracked(|ev| ev.gather_sources(vertex, &mut FxHashMap::default()));
        sources.into_iter().collect()
    }

    fn gather_sources(
        &mut self,
        vertex: VertexId,
        known: &mut FxHashMap<VertexId, Sources>,
    ) -> Sources {
        if let Some(sources) = known.get(&vertex) {
            return sources.clone();
        }
        let chosen = self.effective_vertex(vertex);
        let mut sources: Sources = self.direct_sources(chosen).collect();
        sources.extend(self.direct_sources(vertex));
        let own = &self.vertices[self.vertices.canonical(vertex)];
        if let (Some(parent), label) = (own.parent, own.label)
            && label != Label::NONE
        {
            for copied in descend(|| self.gather_sources(parent, known)) {
                let copied = self.effective_vertex(copied);
                sources.extend(self.vertices[copied].arc(label));
            }
        }
        self.add_indirect(&mut sources);
        sources.shift_remove(&vertex);
        known.insert(vertex, sources.clone());
        sources
    }

    /// The targets of the references in a value's own conjuncts, the nearest first. Unlike
    /// `sources`, it leaves out the matching fields of the structs that its ancestors copy. Those
    /// may be templates, in which a guard has another result.
    pub fn copies(&mut self, value: Value) -> Vec<Value> {
        let (copies, _) = self.tracked(|ev| ev.gather_copies(value.0));
        copies.into_iter().map(Value).collect()
    }

    fn gather_copies(&mut self, vertex: VertexId) -> Sources {
        let chosen = self.effective_vertex(vertex);
        let mut copies: Sources = self.direct_sources(chosen).collect();
        copies.extend(self.direct_sources(vertex));
        self.add_indirect(&mut copies);
        copies.shift_remove(&vertex);
        copies
    }

    /// Adds the sources of the sources. A leaf or an alias is taken without copying its conjuncts,
    /// so its own sources were not recorded for the reader.
    fn add_indirect(&self, sources: &mut Sources) {
        let mut next = 0;
        while let Some(&source) = sources.get_index(next) {
            sources.extend(self.direct_sources(source));
            next += 1;
        }
    }

    fn direct_sources(&self, vertex: VertexId) -> impl Iterator<Item = VertexId> + '_ {
        let body = self.vertices[vertex].body.iter();
        body.flat_map(|body| body.sources.iter().copied())
    }

    /// The fields whose conjuncts it has because a struct around it copies another: with `b: a`,
    /// the field `b.x.y` inherits from `a.x.y`.
    pub fn inherited_from(&mut self, value: Value) -> Vec<Value> {
        let (found, _) = self.tracked(|ev| ev.gather_inherited(value.0, &mut FxHashMap::default()));
        found.into_iter().map(Value).collect()
    }

    fn gather_inherited(
        &mut self,
        vertex: VertexId,
        known: &mut FxHashMap<VertexId, Sources>,
    ) -> Sources {
        if let Some(inherited) = known.get(&vertex) {
            return inherited.clone();
        }
        // A struct may embed one of its own fields.
        known.insert(vertex, Sources::default());
        let own = &self.vertices[self.vertices.canonical(vertex)];
        let (Some(parent), label) = (own.parent, own.label) else {
            return Sources::default();
        };
        if label == Label::NONE {
            return Sources::default();
        }
        let mut around = self.gather_copies(parent);
        for outer in around.clone().into_iter().chain([parent]) {
            around.extend(descend(|| self.gather_inherited(outer, known)));
        }
        let mut inherited = Sources::default();
        for outer in around {
            let outer = self.effective_vertex(outer);
            inherited.extend(self.vertices[outer].arc(label));
        }
        known.insert(vertex, inherited.clone());
        inherited
    }

    /// The nodes that anything in this value reads directly, or refers to whole.
    pub fn reads(&mut self, value: Value) -> Vec<Path> {
        let ((), taint) = self.tracked(|ev| ev.focused(value.0, |ev| ev.read_deeply(value.0)));
        let slots = self.taints.reads(taint).iter();
        let paths: IndexSet<&Path> = slots.map(|&slot| self.cells.path(slot)).collect();
        paths.into_iter().cloned().collect()
    }

    /// The nodes that decided which fields or elements it has.
    pub fn shape_reads(&mut self, value: Value) -> Vec<Path> {
        let (chosen, taint) = self.tracked(|ev| ev.effective_vertex(value.0));
        let taint = self.taints.union(&[taint, self.vertices[chosen].taint]);
        let slots = self.taints.reads(taint).iter();
        slots.map(|&slot| self.cells.path(slot).clone()).collect()
    }

    /// The values that an unknown vertex may turn out to be: its undecided alternatives, and the
    /// targets that its references could have.
    pub(super) fn possibilities(&mut self, vertex: VertexId) -> Vec<VertexId> {
        let own = &self.vertices[vertex];
        if !matches!(own.outcome, VertexOutcome::Unknown(..)) {
            return Vec::new();
        }
        let mut found = own.extras().undecided_alternatives.clone();
        for conjunct in self.flat_conjuncts(vertex).into_iter().rev() {
            if let ConjunctTerm::Expr(id, env) = conjunct.term
                && self.code().expr(id).is_reference()
                && self.resolve(id, env).is_err()
            {
                found.extend(self.possible_targets(id, env));
            }
        }
        found
    }

    fn possible_targets(&mut self, id: ExprId, env: EnvId) -> Vec<VertexId> {
        let (base, label) = match (self.resolve(id, env), self.code().expr(id)) {
            (Ok(target), _) => return vec![target],
            (Err(EvalStop::Unknown(_)), Expr::Select(base, label)) => (base, Some(label)),
            (Err(EvalStop::Unknown(_)), Expr::Index(base, _)) => (base, None),
            _ => return Vec::new(),
        };
        let mut targets = Vec::new();
        for base in descend(|| self.possible_targets(base, env)) {
            let base = self.effective_vertex(base);
            match label {
                Some(label) => targets.extend(self.vertices[base].arc(label)),
                None => {
                    targets.extend(self.members(base).into_iter().map(|(_, member)| member));
                    targets.extend(self.speculate(base));
                }
            }
        }
        targets
    }

    /// Absorbs the reads of everything in a value, including its blocked bodies. Another node in it
    /// counts as read whole.
    pub(super) fn read_deeply(&mut self, vertex: VertexId) {
        self.read_within(vertex, &mut Sources::default());
    }

    /// `mentioned` holds the targets of mentions that have been read already, so that each is read
    /// once.
    fn read_within(&mut self, vertex: VertexId, mentioned: &mut Sources) {
        if self.step().is_err() {
            return;
        }
        let chosen = self.effective_vertex(vertex);
        self.taints.absorb(self.vertices[chosen].taint.reads_only());
        let other_node = self.underlying_node(chosen);
        if let Some(node) = other_node.filter(|&n| {
            !self
                .vertices
                .encloses(self.vertices.canonical(n), self.focus())
        }) {
            self.record_slot_read(node, Label::NONE);
            return;
        }
        if matches!(&self.vertices[chosen].outcome, VertexOutcome::Failed(fault) if fault.is_fatal())
        {
            return;
        }
        if let Some(original) = self.mention_target(vertex) {
            if mentioned.insert(original) {
                descend(|| self.read_within(original, mentioned));
            }
            return;
        }
        let members = self.members(chosen).into_iter().map(|(_, member)| member);
        for part in members.chain(self.speculate(chosen)) {
            if !self.is_trusted(part) {
                descend(|| self.read_within(part, mentioned));
            }
        }
    }
}
