//! The nodes that a value comes from, found by following the inputs that `flow` noted.
//!
//! ```cue
//! a: [x.id, if switch.on {y.id}]       // x, and perhaps more until `switch.on` is known
//! b: strings.Split(x.arn, ":")[4]      // x
//! c: list.SortStrings([x.id, y.id])[0] // x or y: a function does not say what went where
//! ```
//!
//! No node is reported as certain on a guess, and none is left out without saying so.

mod expressions;
mod nodes;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use nodes::Nodes;

use super::cells::CellId;
use super::flow::{Input, Link};
use super::vertex::{Outcome, Term, VertexId};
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

struct Tracer<'a> {
    ev: &'a mut Evaluator,
    /// The lists of inputs that this trace has met. One that it is still following has `None`.
    met: FxHashMap<Id<Link>, Option<Nodes>>,
    /// The vertices whose blocked bodies are being followed.
    speculating: Vec<VertexId>,
    /// It has cut a cycle short or run a blocked body, so its findings serve no other trace.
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
        let node = self.chosen(node);
        let own = &self.vertices[node];
        if !matches!(own.outcome, Outcome::Struct) || own.extras().shape.is_some() {
            return None;
        }
        let written = own.arcs().iter().copied().filter(|&(label, field)| {
            self.is_attribute(label) && !self.is_trusted(field) && self.is_present(field)
        });
        let mut found = Vec::new();
        for (label, attribute) in Vec::from_iter(written) {
            let mut tracer = Tracer {
                ev: self,
                met: FxHashMap::default(),
                speculating: Vec::new(),
                is_tentative: false,
            };
            let nodes = tracer.whole(attribute).tidy();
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
    fn whole(&mut self, vertex: VertexId) -> Nodes {
        let chosen = self.ev.chosen(vertex);
        self.handed_down(chosen).and(self.built(chosen))
    }

    /// Of the data that a vertex got from its parent, and which the parent's inputs cover too.
    fn handed_down(&mut self, vertex: VertexId) -> Nodes {
        let conjuncts = self.ev.vertices[vertex].conjuncts.iter();
        let inputs = conjuncts.filter_map(|conjunct| self.ev.flows.of_term(conjunct.term));
        // Members can tell better where each comes from.
        let has_members = !self.ev.vertices[vertex].arcs().is_empty();
        let inputs = inputs.filter(|input| !(has_members && matches!(input, Input::Among(..))));
        self.follow_all(inputs.collect())
    }

    /// Of all the rest of its value.
    fn built(&mut self, vertex: VertexId) -> Nodes {
        let vertex = self.ev.chosen(vertex);
        let has_failed = matches!(self.ev.vertices[vertex].outcome, Outcome::Failed(_));
        if has_failed || self.ev.step().is_err() {
            return Nodes::any();
        }
        if let Some(node) = self.ev.node_outside(vertex) {
            return Nodes::of(self.ev.cell_of(node));
        }
        let mut nodes = self.inputs(vertex).and(self.undecided(vertex));
        for (_, member) in self.ev.members(vertex) {
            if !self.ev.is_trusted(member) {
                let mut conjuncts = self.ev.vertices[member].conjuncts.iter();
                let input = conjuncts.find_map(|it| self.ev.flows.of_term(it.term));
                let is_passed_on = matches!(input, Some(Input::Via(_) | Input::Among(..)));
                nodes.is_assembled |= input.is_none() || is_passed_on;
                nodes = nodes.and(self.dynamic_label(member));
                nodes = nodes.and(descend(|| match is_passed_on {
                    true => self.whole(member),
                    false => self.built(member),
                }));
            }
        }
        nodes
    }

    /// Of the alternatives that an unknown has to choose among, and the members that wait for one.
    fn undecided(&mut self, vertex: VertexId) -> Nodes {
        let extras = self.ev.vertices[vertex].extras();
        if extras.contenders.is_empty() && extras.blocked.is_empty() {
            return Nodes::default();
        }
        if self.speculating.contains(&vertex) {
            return Nodes::any();
        }
        self.is_tentative = true;
        self.speculating.push(vertex);
        let mut contenders = extras.contenders.clone();
        // A mere type gives no value, so if there is to be one it comes from another.
        contenders.retain(|&one| !matches!(self.ev.vertices[one].outcome, Outcome::Open(_)));
        let each = contenders.iter().map(|&one| descend(|| self.built(one)));
        let mut nodes = each.reduce(Nodes::or).unwrap_or_default();
        for member in self.ev.speculate_where(vertex, |body| body.is_certain) {
            nodes = nodes.and(self.dynamic_label(member));
            nodes = nodes.and(descend(|| self.whole(member)));
        }
        self.speculating.pop();
        nodes.is_assembled |= !self.ev.vertices[vertex].extras().blocked.is_empty();
        nodes
    }

    fn dynamic_label(&mut self, field: VertexId) -> Nodes {
        let conjuncts = self.ev.vertices[field].conjuncts.iter();
        let labels = conjuncts.filter_map(|conjunct| match conjunct.term {
            Term::Expr(value, env) => Some((*self.ev.flows.labels.get(&value)?, env)),
            _ => None,
        });
        let labels: SmallVec<[_; 2]> = labels.collect();
        (labels.into_iter()).fold(Nodes::default(), |nodes, (label, env)| {
            nodes.and(self.operand(label, env))
        })
    }

    fn inputs(&mut self, vertex: VertexId) -> Nodes {
        let list = self.ev.vertices[vertex].inputs;
        list.map_or_else(Nodes::default, |list| self.follow_list(list))
    }

    fn follow_list(&mut self, list: Id<Link>) -> Nodes {
        if let Some(nodes) = self.ev.flows.traced.get(&list) {
            return nodes.clone();
        }
        if let Some(nodes) = self.met.get(&list) {
            self.is_tentative = true;
            return nodes.clone().unwrap_or_default();
        }
        self.met.insert(list, None);
        let nodes = self.follow_all(self.ev.flows.inputs(list).collect()).tidy();
        match self.is_tentative {
            true => drop(self.met.insert(list, Some(nodes.clone()))),
            false => drop(self.ev.flows.traced.insert(list, nodes.clone())),
        }
        nodes
    }

    fn follow_all(&mut self, inputs: SmallVec<[Input; 2]>) -> Nodes {
        let each = inputs.into_iter().map(|it| descend(|| self.follow(it)));
        each.reduce(Nodes::and).unwrap_or_default()
    }

    fn follow(&mut self, input: Input) -> Nodes {
        match input {
            Input::Result(cell) => Nodes::of(cell),
            Input::Leaf(leaf) => self.whole(leaf),
            Input::Computed(id, env) => self.computed(id, env),
            Input::Member(call) => self.follow_list(call).part(),
            Input::Unresolved(id, env) => self.unresolved(id, env),
            Input::Via(origin) => self.follow_list(origin),
            Input::Among(id, env) => self.computed(id, env).or(Nodes::default()),
            Input::Blocked => Nodes::any(),
        }
    }
}
