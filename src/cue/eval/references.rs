//! The nodes that a value comes from, found by following the inputs that `flow` noted.
//!
//! ```cue
//! a: [x.id, if switch.on {y.id}]       // x, and perhaps more until `switch.on` is known
//! b: strings.Split(x.arn, ":")[4]      // x
//! c: list.SortStrings([x.id, y.id])[0] // x or y: a function does not say what went where
//! ```
//!
//! No node is reported as certain on a guess, and none is left out without saying so.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::cells::CellId;
use super::fault::Stop;
use super::flow::{Input, Link};
use super::vertex::{EnvId, Outcome, Term, VertexId};
use super::{Evaluator, Value};
use crate::Path;
use crate::ir::{Expr, ExprId, Id, Native, Run, Target};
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

#[derive(Clone, Default)]
pub struct Nodes {
    certain: SmallVec<[CellId; 4]>,
    possible: SmallVec<[CellId; 4]>,
    is_open: bool,
    /// The program put it together, so a part of it need not come from where the whole does.
    is_assembled: bool,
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
        let mut found = Vec::new();
        for (label, attribute) in self.members(node) {
            if self.is_trusted(attribute) || !self.is_attribute(label) {
                continue;
            }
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

impl Nodes {
    fn of(cell: CellId) -> Nodes {
        Nodes {
            certain: smallvec![cell],
            ..Nodes::default()
        }
    }

    fn any() -> Nodes {
        Nodes {
            is_open: true,
            ..Nodes::default()
        }
    }

    fn and(mut self, other: Nodes) -> Nodes {
        self.certain.extend(other.certain);
        self.possible.extend(other.possible);
        self.is_open |= other.is_open;
        self.is_assembled |= other.is_assembled;
        self
    }

    /// Those of a value that will be one of two.
    fn or(self, other: Nodes) -> Nodes {
        let theirs = other.clone().tidy().certain;
        let mut shared = self.certain.clone();
        shared.retain(|cell| theirs.binary_search(cell).is_ok());
        let mut either = self.and(other);
        either.possible.append(&mut either.certain);
        either.certain = shared;
        either
    }

    /// Those of some part of the value, when there is no telling which.
    fn part(self) -> Nodes {
        let mut nodes = self.tidy();
        if nodes.is_assembled || nodes.certain.len() > 1 {
            nodes.possible.append(&mut nodes.certain);
        }
        nodes
    }

    fn tidy(mut self) -> Nodes {
        for cells in [&mut self.certain, &mut self.possible] {
            cells.sort_unstable();
            cells.dedup();
        }
        self
    }
}

/// Values.
impl Tracer<'_> {
    fn whole(&mut self, vertex: VertexId) -> Nodes {
        let chosen = self.ev.chosen(vertex);
        self.handed_down(chosen).and(self.built(chosen))
    }

    /// Of the data that a vertex got from its parent, and which the parent's inputs cover too.
    fn handed_down(&mut self, vertex: VertexId) -> Nodes {
        let conjuncts = self.ev.vertices[vertex].conjuncts.iter();
        let inputs = conjuncts.filter_map(|conjunct| self.ev.flows.of_term(conjunct.term));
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
                nodes.is_assembled |= conjuncts.all(|it| self.ev.flows.of_term(it.term).is_none());
                nodes = nodes.and(self.dynamic_label(member));
                nodes = nodes.and(descend(|| self.built(member)));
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
        let Some(list) = self.ev.vertices[vertex].inputs else {
            return Nodes::default();
        };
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
            Input::Member(id, env) => {
                // The members share one vertex, so that the arguments are followed once.
                let data = self.ev.temporary(id, env);
                self.ev.expand(data);
                self.inputs(data).part()
            }
            Input::Unresolved(id, env) => self.unresolved(id, env),
            Input::Blocked => Nodes::any(),
        }
    }
}

/// Expressions.
impl Tracer<'_> {
    fn computed(&mut self, id: ExprId, env: EnvId) -> Nodes {
        match self.ev.code().expr(id) {
            // A loop's key, or the label that a pattern matched.
            Expr::Reference { up, .. } => self.key(self.ev.env_above(env, up)),
            Expr::Unary(_, operand) => self.operand(operand, env),
            Expr::Binary(_, left, right) => self.operand(left, env).and(self.operand(right, env)),
            Expr::Interpolation(_, parts) => self.operands(parts, env),
            Expr::Fails { operand, .. } => self.outline(operand, env),
            Expr::Slice(base, ..) => self.operand(base, env).part(),
            Expr::Call(callee, arguments) => {
                let first = self.ev.code().operands[arguments].first().copied();
                match self.native(callee, env).zip(first) {
                    Some((Native::Len, of)) => self.outline(of, env),
                    Some((Native::Take | Native::Drop | Native::Slice, list)) => {
                        self.operand(list, env).part()
                    }
                    Some((Native::Sort | Native::Repeat | Native::FlattenN, list)) => {
                        self.operand(list, env)
                    }
                    _ => self.operands(arguments, env),
                }
            }
            _ => Nodes::default(),
        }
    }

    fn native(&mut self, callee: ExprId, env: EnvId) -> Option<Native> {
        self.ev.callee(callee, env).ok()?.native()
    }

    fn key(&mut self, env: EnvId) -> Nodes {
        let bound = self.ev.envs[env];
        if bound.key.as_index().is_some() {
            return Nodes::default();
        }
        self.ev.reclaim(bound.value);
        (self.dynamic_label(bound.value)).and(self.handed_down(bound.value))
    }

    fn operands(&mut self, ids: Run<ExprId>, env: EnvId) -> Nodes {
        ids.fold(Nodes::default(), |nodes, id| {
            nodes.and(self.operand(self.ev.code().operands[id], env))
        })
    }

    fn operand(&mut self, id: ExprId, env: EnvId) -> Nodes {
        // These give data, which need not be computed again to tell where it comes from.
        let gives_data = match self.ev.code().expr(id) {
            Expr::Constant(_) => return Nodes::default(),
            Expr::Unary(..) | Expr::Binary(..) | Expr::Interpolation(..) => true,
            Expr::Reference { to, .. } => matches!(to, Target::Key),
            Expr::Call(callee, _) => self.native(callee, env).is_none(),
            _ => false,
        };
        descend(|| match gives_data {
            true => self.computed(id, env),
            false => self.at_target(id, env, |tracer, target| match target {
                Some(target) => tracer.whole(target),
                None => Nodes::any(),
            }),
        })
    }

    /// Of the length of a value, or of whether it exists. Its members have no part in either.
    fn outline(&mut self, id: ExprId, env: EnvId) -> Nodes {
        self.at_target(id, env, |tracer, target| {
            match (target, tracer.ev.code().expr(id)) {
                (Some(target), _) => {
                    let target = tracer.ev.chosen(target);
                    let nodes = tracer.handed_down(target).and(tracer.inputs(target));
                    nodes.and(tracer.undecided(target))
                }
                (None, Expr::Select(base, _) | Expr::Index(base, _)) => {
                    descend(|| tracer.outline(base, env))
                }
                (None, _) => Nodes::default(),
            }
        })
    }

    /// Has `look` trace the vertex that an expression leads to, or `None` if it fails.
    fn at_target(
        &mut self,
        id: ExprId,
        env: EnvId,
        look: impl FnOnce(&mut Self, Option<VertexId>) -> Nodes,
    ) -> Nodes {
        // Whether a reference reads a node's result depends on where it is made from.
        let outer = std::mem::replace(&mut self.ev.focus, self.ev.envs[env].scope);
        let nodes = match self.ev.resolve(id, env) {
            Err(Stop::Unknown(_)) => self.unresolved(id, env),
            target => look(self, target.ok()),
        };
        self.ev.focus = outer;
        nodes
    }

    fn unresolved(&mut self, id: ExprId, env: EnvId) -> Nodes {
        match self.ev.code().expr(id) {
            Expr::Select(base, _) | Expr::Index(base, _) => self.operand(base, env).part(),
            Expr::Reference {
                up,
                to: Target::Let(value),
            } => self.operand(value, self.ev.env_above(env, up)),
            _ => Nodes::any(),
        }
    }
}
