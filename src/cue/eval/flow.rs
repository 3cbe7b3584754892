//! What each value was made from, noted while it is evaluated. `references` follows the notes.
//!
//! ```cue
//! for k, b in buckets if switch.on {
//!     logs: (k): target: "\(b.id)/logs"
//! }
//! ```
//!
//! The taint of `target` has `switch` too, since it must wait for that and be reset with it. But its
//! value comes from one bucket alone. So a vertex also lists its *inputs*: the results, leaves and
//! expressions that gave it a value. A guard, an index, a bound and an arm that lost are none.
//!
//! Nothing is noted in a program without nodes.

use rustc_hash::FxHashMap;

use super::Evaluator;
use super::cells::CellId;
use super::fault::Eval;
use super::operand::Operand;
use super::references::Nodes;
use super::vertex::{EnvId, Term, VertexId};
use crate::ir::{Arena, Decl, Expr, ExprId, Id};
use crate::syntax::descend;
use crate::{Data, Kind};

#[derive(Clone, Copy)]
pub enum Input {
    /// Some of a node's result.
    Result(CellId),
    /// The finished value of another vertex.
    Leaf(VertexId),
    /// What an operator or a function gave, or will give once its operands are known.
    Computed(ExprId, EnvId),
    /// A member, at any depth, of the data that a function gave. The link holds the call.
    Member(Id<Link>),
    /// A reference whose target hangs on an unknown.
    Unresolved(ExprId, EnvId),
    /// A value that a host's function passed on. The link holds where it was made.
    Via(Id<Link>),
    /// What a host's function took from its arguments, or will take, with no telling which.
    Among(ExprId, EnvId),
    /// Code that an unknown keeps from running.
    Blocked,
}

/// An entry of a vertex's list of inputs. A vertex that is expanded again starts a new list.
pub struct Link {
    input: Input,
    next: Option<Id<Link>>,
}

#[derive(Default)]
pub struct Flows {
    links: Arena<Link>,
    /// Data keeps no trace of its making, and is handed down to members without being expanded.
    of_data: FxHashMap<Id<Data>, Input>,
    /// The label of each dynamic field, by the field's value.
    pub labels: FxHashMap<ExprId, ExprId>,
    /// Where the lists that have been followed lead.
    pub traced: FxHashMap<Id<Link>, Nodes>,
}

impl Flows {
    pub fn bytes(&self) -> usize {
        self.links.bytes() + self.of_data.len() * size_of::<(Id<Data>, Input)>()
    }

    /// A list of one input.
    pub fn link(&mut self, input: Input) -> Id<Link> {
        self.links.push(Link { input, next: None })
    }

    pub fn inputs(&self, first: Id<Link>) -> impl Iterator<Item = Input> {
        std::iter::successors(Some(first), |&link| self.links[link].next)
            .map(|link| self.links[link].input)
    }

    pub fn of_term(&self, term: Term) -> Option<Input> {
        match term {
            Term::Data(data) => self.of_data.get(&data).copied(),
            _ => None,
        }
    }
}

impl Evaluator {
    pub(super) fn note_input(&mut self, w: usize, input: Input) {
        if self.cells.has_nodes() {
            let inputs = &mut self.vertices[self.stack[w].vertex].inputs;
            let next = *inputs;
            *inputs = Some(self.flows.links.push(Link { input, next }));
        }
    }

    pub(super) fn note_label(&mut self, label: ExprId, value: ExprId) {
        if self.cells.has_nodes() {
            self.flows.labels.insert(value, label);
        }
    }

    pub(super) fn note_blocked(&mut self, w: usize, code: ExprId) {
        if let Some(input) = self.blocked_input(code) {
            self.note_input(w, input);
        }
    }

    /// The input that stands for code which cannot run yet, unless it could only give constants.
    pub(super) fn blocked_input(&self, code: ExprId) -> Option<Input> {
        (self.cells.has_nodes() && !self.is_plain_data(code)).then_some(Input::Blocked)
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

    pub(super) fn data_from(&mut self, input: Option<Input>, data: Data) -> Term {
        let id = self.data.push(data);
        if let Some(input) = input {
            self.flows.of_data.insert(id, input);
        }
        Term::Data(id)
    }

    /// Where the members of the data that `whole` gave come from.
    pub(super) fn input_of_members(&mut self, whole: Term) -> Option<Input> {
        match whole {
            _ if !self.cells.has_nodes() => None,
            Term::Expr(id, env) if self.code().constant(id).is_none() => {
                Some(Input::Member(self.flows.link(Input::Computed(id, env))))
            }
            _ => self.flows.of_term(whole),
        }
    }

    /// As `eval`, for an operand whose members are to be taken one by one.
    pub(super) fn eval_collection(&mut self, id: ExprId, env: EnvId) -> Eval<Operand> {
        Ok(match self.eval(id, env)? {
            Operand::Data(data)
                if self.cells.has_nodes() && data.kind().within(Kind::COMPOSITE) =>
            {
                let input = self.input_of_members(Term::Expr(id, env));
                Operand::Vertex(self.vertex_of_data(input, data))
            }
            other => other,
        })
    }
}
