//! Records the data flow into each value while it is evaluated. `references` follows these records.
//!
//! ```cue
//! for k, b in buckets if switch.on {
//!     logs: (k): target: "\(b.id)/logs"
//! }
//! ```
//!
//! The taint of `target` includes `switch`, since it must wait for that node and be reset with it.
//! But its value comes from one bucket alone. So a vertex also lists its *inputs*: the results,
//! leaves and expressions that gave it a value. Guards, indexes, bounds and arms that were not
//! taken are not inputs.
//!
//! Nothing is noted in a program without nodes.

use rustc_hash::FxHashMap;

use super::Evaluator;
use super::cells::CellId;
use super::env::EnvId;
use super::fault::Eval;
use super::operand::Operand;
use super::references::SourceNodes;
use super::vertex::{ConjunctTerm, VertexId};
use crate::ir::{Arena, Decl, Expr, ExprId, Id};
use crate::syntax::descend;
use crate::{Data, Kind};

#[derive(Clone, Copy)]
pub enum FlowInput {
    /// All or part of a node's result.
    Result(CellId),
    /// The finished value of another vertex.
    Leaf(VertexId),
    /// What an operator or a function gave, or will give once its operands are known.
    Computed(ExprId, EnvId),
    /// A member, at any depth, of the data that a function gave. The link holds the call.
    Member(Id<InputLink>),
    /// A reference whose target depends on an unknown.
    Unresolved(ExprId, EnvId),
    /// A value that a host's function passed on. The link holds where it was made.
    Via(Id<InputLink>),
    /// A value that a host's function took, or will take, from one of its arguments. Which one is
    /// not known.
    SomeArgument(ExprId, EnvId),
    /// Code that an unknown keeps from running.
    Blocked,
}

/// An entry of a vertex's list of inputs. A vertex that is expanded again starts a new list.
pub struct InputLink {
    input: FlowInput,
    next: Option<Id<InputLink>>,
}

#[derive(Default)]
pub struct Flows {
    links: Arena<InputLink>,
    /// The input that each piece of data came from. `Data` has no room for its origin, and a member
    /// needs its input before it is expanded, so it is kept here.
    of_data: FxHashMap<Id<Data>, FlowInput>,
    /// The label of each dynamic field, by the field's value.
    labels: FxHashMap<ExprId, ExprId>,
    /// A cache of the nodes that each list of inputs leads to.
    traced: FxHashMap<Id<InputLink>, SourceNodes>,
}

impl Flows {
    pub fn bytes(&self) -> usize {
        self.links.bytes() + self.of_data.len() * size_of::<(Id<Data>, FlowInput)>()
    }

    /// A list of one input.
    pub fn link(&mut self, input: FlowInput) -> Id<InputLink> {
        self.links.push(InputLink { input, next: None })
    }

    pub fn inputs(&self, first: Id<InputLink>) -> impl Iterator<Item = FlowInput> {
        std::iter::successors(Some(first), |&link| self.links[link].next)
            .map(|link| self.links[link].input)
    }

    /// The expression for the label of the dynamic field that has this value.
    pub fn label_of(&self, value: ExprId) -> Option<ExprId> {
        self.labels.get(&value).copied()
    }

    pub fn traced(&self, list: Id<InputLink>) -> Option<&SourceNodes> {
        self.traced.get(&list)
    }

    /// A list never changes, so its trace stays valid.
    pub fn remember_trace(&mut self, list: Id<InputLink>, nodes: SourceNodes) {
        self.traced.insert(list, nodes);
    }

    pub fn of_term(&self, term: ConjunctTerm) -> Option<FlowInput> {
        match term {
            ConjunctTerm::Data(data) => self.of_data.get(&data).copied(),
            _ => None,
        }
    }
}

impl Evaluator {
    pub(super) fn note_input(&mut self, frame: usize, input: FlowInput) {
        if self.cells.has_nodes() {
            let link = |next| self.flows.links.push(InputLink { input, next });
            self.vertices.add_input(self.stack[frame].vertex, link);
        }
    }

    pub(super) fn note_label(&mut self, label: ExprId, value: ExprId) {
        if self.cells.has_nodes() {
            self.flows.labels.insert(value, label);
        }
    }

    pub(super) fn note_blocked(&mut self, frame: usize, code: ExprId) {
        if let Some(input) = self.blocked_input(code) {
            self.note_input(frame, input);
        }
    }

    /// The input that stands for code which cannot run yet, unless it could only give constants.
    pub(super) fn blocked_input(&self, code: ExprId) -> Option<FlowInput> {
        (self.cells.has_nodes() && !self.is_plain_data(code)).then_some(FlowInput::Blocked)
    }

    fn is_plain_data(&self, id: ExprId) -> bool {
        let mut decls = match self.code().expr(id) {
            Expr::Constant(_) | Expr::Type(_) => return true,
            Expr::Struct(literal) => literal.decls,
            Expr::List { elements, rest } if rest.is_none() => elements,
            _ => return false,
        };
        decls.all(|decl| match self.code().decls[decl] {
            Decl::Field(_, field) => descend(|| self.is_plain_data(field.value)),
            Decl::Embedding(value) => descend(|| self.is_plain_data(value)),
            _ => false,
        })
    }

    /// Stores data as a term, and notes the input that it came from.
    pub(super) fn data_from(&mut self, input: Option<FlowInput>, data: Data) -> ConjunctTerm {
        let id = self.data.push(data);
        if let Some(input) = input {
            self.flows.of_data.insert(id, input);
        }
        ConjunctTerm::Data(id)
    }

    /// Where the members of the data that `whole` gave come from.
    pub(super) fn input_of_members(&mut self, whole: ConjunctTerm) -> Option<FlowInput> {
        match whole {
            _ if !self.cells.has_nodes() => None,
            ConjunctTerm::Expr(id, env) if self.code().constant(id).is_none() => Some(
                FlowInput::Member(self.flows.link(FlowInput::Computed(id, env))),
            ),
            _ => self.flows.of_term(whole),
        }
    }

    /// As `eval`, for an operand whose members are to be taken one by one. A struct or a list
    /// becomes a vertex, so that its members keep their input.
    pub(super) fn eval_collection(&mut self, id: ExprId, env: EnvId) -> Eval<Operand> {
        Ok(match self.eval(id, env)? {
            Operand::Data(data)
                if self.cells.has_nodes() && data.kind().within(Kind::COMPOSITE) =>
            {
                let input = self.input_of_members(ConjunctTerm::Expr(id, env));
                Operand::Vertex(self.vertex_of_data(input, data))
            }
            other => other,
        })
    }
}
