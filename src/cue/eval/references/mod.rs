//! Finds the nodes that a value comes from, by following the inputs that `flow` noted.
//!
//! ```cue
//! a: [x.id, if switch.on {y.id}]       // x, and perhaps more until `switch.on` is known
//! b: strings.Split(x.arn, ":")[4]      // x
//! c: list.SortStrings([x.id, y.id])[0] // x or y: a function does not say what went where
//! ```
//!
//! A node is reported as certain only if it is. Where nodes may be missing, the result is marked as
//! open.

mod expressions;
mod nodes;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use nodes::SourceNodes;

use super::cells::CellId;
use super::flow::{FlowInput, InputLink};
use super::vertex::{ConjunctTerm, VertexId, VertexOutcome};
use super::{Evaluator, Value};
use crate::Path;
use crate::ir::Id;
use crate::syntax::descend;

/// The nodes that a value comes from.
#[derive(Debug)]
pub struct Referents {
    pub certain: Vec<Path>,
    /// It may come from any of these, or from none.
    pub possible: Vec<Path>,
    /// It may come from any node at all.
    pub is_open: bool,
}

/// Follows the inputs of one attribute.
struct Tracer<'a> {
    ev: &'a mut Evaluator,
    trace: &'a mut Trace,
}

/// What a tracer has met so far.
#[derive(Default)]
struct Trace {
    /// The lists of inputs that this trace has visited, with their results. One that it is still
    /// following has `None`.
    visited: FxHashMap<Id<InputLink>, Option<SourceNodes>>,
    /// The vertices whose blocked bodies are being followed.
    speculating: Vec<VertexId>,
    /// The trace has cut a cycle short or run a blocked body, so its results must not be cached for
    /// other traces.
    is_tentative: bool,
}

impl Evaluator {
    /// The attributes of a node whose values come from nodes, or may.
    /// `None` while an unknown decides which attributes it has.
    pub fn references(&mut self, node: Value) -> Option<Vec<(Arc<str>, Referents)>> {
        let trace = |ev: &mut Self| ev.focused(node.0, |ev| ev.attribute_references(node.0));
        self.tracked(trace).0
    }

    fn attribute_references(&mut self, node: VertexId) -> Option<Vec<(Arc<str>, Referents)>> {
        let node = self.effective_vertex(node);
        let own = &self.vertices[node];
        if !matches!(own.outcome, VertexOutcome::Struct) || own.extras().unknown_shape.is_some() {
            return None;
        }
        let written = own.arcs().iter().copied().filter(|&(label, field)| {
            self.is_attribute(label) && !self.is_trusted(field) && self.is_present(field)
        });
        let mut found = Vec::new();
        for (label, attribute) in Vec::from_iter(written) {
            let mut tracer = Tracer {
                ev: self,
                trace: &mut Trace::default(),
            };
            let nodes = tracer.all_sources(attribute).deduplicated();
            if nodes.is_open || !nodes.certain.is_empty() || !nodes.possible.is_empty() {
                let path = |&cell: &CellId| self.cells.path_of(cell).clone();
                let referents = Referents {
                    certain: nodes.certain.iter().map(path).collect(),
                    possible: nodes.possible.iter().map(path).collect(),
                    is_open: nodes.is_open,
                };
                found.push((self.program.labels.name(label)?.clone(), referents));
            }
        }
        Some(found)
    }
}

impl Tracer<'_> {
    /// The nodes behind everything in a value.
    fn all_sources(&mut self, vertex: VertexId) -> SourceNodes {
        let chosen = self.ev.effective_vertex(vertex);
        self.inherited_sources(chosen).and(self.own_sources(chosen))
    }

    /// The nodes behind the data that a vertex got from its parent. The parent's inputs cover these
    /// too.
    fn inherited_sources(&mut self, vertex: VertexId) -> SourceNodes {
        let conjuncts = self.ev.vertices[vertex].conjuncts.iter();
        let inputs = conjuncts.filter_map(|conjunct| self.ev.flows.of_term(conjunct.term));
        // Where there are members, each of them knows its own origin more exactly.
        let has_members = !self.ev.vertices[vertex].arcs().is_empty();
        let inputs =
            inputs.filter(|input| !(has_members && matches!(input, FlowInput::SomeArgument(..))));
        self.follow_all(inputs.collect())
    }

    /// The nodes behind a value's own inputs and its members, as opposed to the data from its
    /// parent.
    fn own_sources(&mut self, vertex: VertexId) -> SourceNodes {
        let vertex = self.ev.effective_vertex(vertex);
        let has_failed = matches!(self.ev.vertices[vertex].outcome, VertexOutcome::Failed(_));
        if has_failed || self.ev.step().is_err() {
            return SourceNodes::any();
        }
        if let Some(node) = self.ev.node_read_from_outside(vertex) {
            return SourceNodes::of(self.ev.cell_of(node));
        }
        let mut nodes = self.inputs(vertex).and(self.undecided(vertex));
        for (_, member) in self.ev.members(vertex) {
            if !self.ev.is_trusted(member) {
                let mut conjuncts = self.ev.vertices[member].conjuncts.iter();
                let input = conjuncts.find_map(|it| self.ev.flows.of_term(it.term));
                let is_passed_on =
                    matches!(input, Some(FlowInput::Via(_) | FlowInput::SomeArgument(..)));
                nodes.is_assembled |= input.is_none() || is_passed_on;
                nodes = nodes.and(self.dynamic_label(member));
                nodes = nodes.and(descend(|| match is_passed_on {
                    true => self.all_sources(member),
                    false => self.own_sources(member),
                }));
            }
        }
        nodes
    }

    /// The nodes behind the alternatives that an unknown chooses among, and the members that wait
    /// for one.
    fn undecided(&mut self, vertex: VertexId) -> SourceNodes {
        let extras = self.ev.vertices[vertex].extras();
        if extras.undecided_alternatives.is_empty() && extras.blocked.is_empty() {
            return SourceNodes::default();
        }
        if self.trace.speculating.contains(&vertex) {
            return SourceNodes::any();
        }
        self.trace.is_tentative = true;
        self.trace.speculating.push(vertex);
        let mut selectable = extras.undecided_alternatives.clone();
        // An alternative that is only a type gives no value, so any value comes from the others.
        selectable.retain(|&one| !matches!(self.ev.vertices[one].outcome, VertexOutcome::Open(_)));
        let each = selectable
            .iter()
            .map(|&one| descend(|| self.own_sources(one)));
        let mut nodes = each.reduce(SourceNodes::or).unwrap_or_default();
        for member in self.ev.speculate_where(vertex, |body| body.is_certain) {
            nodes = nodes.and(self.dynamic_label(member));
            nodes = nodes.and(descend(|| self.all_sources(member)));
        }
        self.trace.speculating.pop();
        nodes.is_assembled |= !self.ev.vertices[vertex].extras().blocked.is_empty();
        nodes
    }

    /// The nodes behind the computed label of a field.
    fn dynamic_label(&mut self, field: VertexId) -> SourceNodes {
        let conjuncts = self.ev.vertices[field].conjuncts.iter();
        let labels = conjuncts.filter_map(|conjunct| match conjunct.term {
            ConjunctTerm::Expr(value, env) => Some((self.ev.flows.label_of(value)?, env)),
            _ => None,
        });
        let labels: SmallVec<[_; 2]> = labels.collect();
        (labels.into_iter()).fold(SourceNodes::default(), |nodes, (label, env)| {
            nodes.and(self.operand(label, env))
        })
    }

    fn inputs(&mut self, vertex: VertexId) -> SourceNodes {
        let list = self.ev.vertices[vertex].inputs;
        list.map_or_else(SourceNodes::default, |list| self.follow_list(list))
    }

    fn follow_list(&mut self, list: Id<InputLink>) -> SourceNodes {
        if let Some(nodes) = self.ev.flows.traced(list) {
            return nodes.clone();
        }
        if let Some(nodes) = self.trace.visited.get(&list) {
            self.trace.is_tentative = true;
            return nodes.clone().unwrap_or_default();
        }
        self.trace.visited.insert(list, None);
        let nodes = self
            .follow_all(self.ev.flows.inputs(list).collect())
            .deduplicated();
        match self.trace.is_tentative {
            true => drop(self.trace.visited.insert(list, Some(nodes.clone()))),
            false => self.ev.flows.remember_trace(list, nodes.clone()),
        }
        nodes
    }

    fn follow_all(&mut self, inputs: SmallVec<[FlowInput; 2]>) -> SourceNodes {
        let each = inputs.into_iter().map(|it| descend(|| self.follow(it)));
        each.reduce(SourceNodes::and).unwrap_or_default()
    }

    fn follow(&mut self, input: FlowInput) -> SourceNodes {
        match input {
            FlowInput::Result(cell) => SourceNodes::of(cell),
            FlowInput::Leaf(leaf) => self.all_sources(leaf),
            FlowInput::Computed(id, env) => self.computed(id, env),
            FlowInput::Member(call) => self.follow_list(call).part(),
            FlowInput::Unresolved(id, env) => self.unresolved(id, env),
            FlowInput::Via(origin) => self.follow_list(origin),
            FlowInput::SomeArgument(id, env) => self.computed(id, env).or(SourceNodes::default()),
            FlowInput::Blocked => SourceNodes::any(),
        }
    }
}
