//! Runs the calls of an [`Extension`](crate::Extension), and keeps its values beside their data.
//!
//! ```cue
//! a: hcl.toset(["y", "x"])
//! b: {zones: a}
//! c: hcl.jsonencode(b)     // must know that `b.zones` is a set
//! d: a & [string, string]  // now only a list
//! ```
//!
//! A host's value *annotates* the data that it gave, and the members of that data as they are
//! handed down to fields. A vertex keeps the annotation only if no other struct, list or unknown
//! was unified with that data.

mod annotations;
mod approximate;
mod call;
mod lift;
mod unset;

pub use annotations::{Annotations, HostValueState};
pub use call::{CallFailure, HostCall};

use super::env::EnvId;
use super::fault::Eval;
use super::flow::{FlowInput, InputLink};
use super::vertex::{Conjunct, ConjunctTerm, Members, VertexId, VertexOutcome};
use super::{Evaluator, Value};
use crate::ir::{Expr, ExprId, Id, Label};
use crate::{Data, HostValue, OriginId, Position, Selector};

/// Where the members of some data come from.
pub struct MemberSource {
    input: Option<FlowInput>,
    annotation: Option<HostValue>,
}

impl Evaluator {
    /// Turns a value of the host's into one that can be unified with others.
    pub fn host_value(&mut self, value: HostValue) -> Value {
        let term = self.annotated(None, value.data(), Some(value));
        self.detached([term])
    }

    /// The host's value that a value has been given whole, if any.
    pub fn host_value_of(&mut self, value: Value) -> Option<HostValue> {
        self.code().extension.as_ref()?;
        let (vertex, _) = self.tracked(|ev| ev.effective_vertex(value.0));
        self.annotation(vertex)
    }

    pub(super) fn add_host_result(
        &mut self,
        frame: usize,
        of: Conjunct,
        id: ExprId,
        env: EnvId,
    ) -> Eval<()> {
        let (result, taint) = self.tracked(|ev| ev.call_host(id, env));
        self.stack[frame].taint(taint);
        let result = result?;
        if self.is_adapter_term(frame, of.term) && result.is_unset() {
            return self.leave_unset(frame, of);
        }
        if let Some(link) = self.annotations.link(&result) {
            self.note_input(frame, FlowInput::Via(link));
        }
        let data = result.data();
        self.count_bytes_made(crate::stdlib::footprint(&data))?;
        let taint = self.taints.union(&[of.taint, taint]);
        self.add_annotated(frame, Conjunct { taint, ..of }, data, result);
        Ok(())
    }

    pub(super) fn add_annotated(
        &mut self,
        frame: usize,
        of: Conjunct,
        data: Data,
        value: HostValue,
    ) {
        let before = self.stack[frame].host_values.begin_adding(value.clone());
        self.add_data(frame, of, data);
        self.stack[frame].host_values.end_adding(value, before);
    }

    /// To be called when the vertex has just taken the atom or the unknown of `leaf`.
    pub(super) fn take_annotation(&mut self, frame: usize, leaf: VertexId) {
        if let Some(value) = self.annotation(leaf) {
            let is_unknown = matches!(self.vertices[leaf].outcome, VertexOutcome::Unknown(..));
            self.stack[frame]
                .host_values
                .annotate(value, is_unknown.into());
        }
    }

    /// Gives the finished vertex its annotation, unless a struct, a list or an unknown from
    /// elsewhere was unified with the annotated data.
    pub(super) fn keep_annotation(&mut self, frame: usize) {
        let work = &mut self.stack[frame];
        if let Some(value) = work.host_values.take_annotation() {
            self.annotations.annotate_vertex(work.vertex, value);
        }
    }

    /// The host's value of a finished vertex.
    pub(super) fn annotation(&self, vertex: VertexId) -> Option<HostValue> {
        self.code().extension.as_ref()?;
        let (own, annotations) = (&self.vertices[vertex], &self.annotations);
        // A scalar that a shortcut finished was never given an annotation, so its conjuncts are
        // searched for one.
        let of_scalar = || {
            let mut conjuncts = own.conjuncts.iter();
            let found = conjuncts.find_map(|it| annotations.of_term(it.term));
            found.filter(|_| matches!(own.outcome, VertexOutcome::Atom(..)))
        };
        annotations.of_vertex(vertex).or_else(of_scalar).cloned()
    }

    /// Stores data as a term, with its input and its annotation.
    pub(super) fn annotated(
        &mut self,
        input: Option<FlowInput>,
        data: Data,
        value: Option<HostValue>,
    ) -> ConjunctTerm {
        let term = self.data_from(input, data);
        if let (ConjunctTerm::Data(id), Some(value)) = (term, value) {
            self.annotations.annotate_data(id, value);
        }
        term
    }

    /// The input and the annotation for the members of the data that `whole` gave to the vertex in
    /// progress.
    pub(super) fn member_source(&mut self, frame: usize, whole: ConjunctTerm) -> MemberSource {
        let annotation = self.stack[frame].host_values.take_adding();
        let link = annotation.as_ref().and_then(|it| self.annotations.link(it));
        let input = match (whole, self.flows.of_term(whole), link) {
            _ if annotation.is_none() => self.input_of_members(whole),
            (_, result @ Some(FlowInput::Result(_)), _) => result,
            (_, _, Some(link)) => Some(FlowInput::Member(link)),
            (ConjunctTerm::Expr(id, env), ..) if self.cells.has_nodes() => {
                Some(FlowInput::SomeArgument(id, env))
            }
            (_, input, _) => input,
        };
        MemberSource { input, annotation }
    }

    /// The term for one member of some data, with its own input and annotation.
    pub(super) fn member_term(
        &mut self,
        parent: &MemberSource,
        label: Label,
        data: Data,
    ) -> ConjunctTerm {
        let Some(whole) = &parent.annotation else {
            return self.data_from(parent.input, data);
        };
        let value = match label.as_index() {
            Some(index) => whole.element(index),
            None => (self.program.labels.name(label)).and_then(|name| whole.field(name)),
        };
        let link = value.as_ref().and_then(|it| self.annotations.link(it));
        let input = match (parent.input, link) {
            (Some(FlowInput::Result(_)), _) | (_, None) => parent.input,
            (_, Some(link)) => Some(FlowInput::Via(link)),
        };
        self.annotated(input, data, value)
    }

    /// The term for a node's result or one attribute of it, annotated with the host's typed value.
    pub(super) fn result_term(
        &mut self,
        node: VertexId,
        label: Label,
        input: FlowInput,
        data: Data,
    ) -> ConjunctTerm {
        let value = self.code().extension.clone().and_then(|extension| {
            let (schema, origin) = (self.schema_of(node)?, self.new_origin(input));
            let attribute = self.program.labels.name(label).map(|name| &**name);
            extension.type_result(&self.path_of(node), &schema, attribute, &data, origin)
        });
        self.annotated(Some(input), data, value)
    }

    /// Where generated code declares the fields of a struct.
    fn schema_of(&self, vertex: VertexId) -> Option<Position> {
        let own = &self.vertices[vertex];
        let literals = own.frame_index().map_or(own.literals(), |frame| {
            self.stack[frame].structure.literals()
        });
        let (literal, _) = *literals.iter().find(|(id, _)| self.is_generated(*id))?;
        Some(self.code().position(literal))
    }

    fn new_origin(&mut self, input: FlowInput) -> Option<OriginId> {
        self.cells
            .has_nodes()
            .then(|| self.annotations.add_origin(self.flows.link(input)))
    }

    /// Gives the members of a host's value the keys and the order that the host's loops give them.
    pub(super) fn apply_host_iteration_order(&self, vertex: VertexId, members: &mut Members) {
        let Some(value) = self.annotation(vertex) else {
            return;
        };
        if value.is_set() {
            members
                .iter_mut()
                .for_each(|member| member.0 = Label::SET_ELEMENT);
        } else {
            members.sort_by_key(|&(label, _)| self.program.labels.name(label));
        }
    }

    /// The text of a number in an interpolation, if the host formats it differently from CUE.
    pub(super) fn host_text(&mut self, part: ExprId, env: EnvId) -> Option<String> {
        self.code().extension.as_ref()?;
        let expr = self.code().expr(part);
        (expr.is_reference() || matches!(expr, Expr::HostCall(..))).then_some(())?;
        let vertex = self.resolve(part, env).ok()?;
        self.annotation(vertex)?.text()
    }

    /// For messages: the expressions behind a value that a host's function gave to this vertex, or
    /// to a struct around it.
    pub(super) fn host_sources(&self, vertex: VertexId) -> Vec<ExprId> {
        if self.code().extension.is_none() {
            return Vec::new();
        }
        let own = &self.vertices[vertex];
        let handed_down = (own.conjuncts.iter()).filter_map(|it| self.flows.of_term(it.term));
        let noted = own
            .inputs
            .into_iter()
            .flat_map(|list| self.flows.inputs(list));
        let written = handed_down.chain(noted).filter_map(|input| match input {
            FlowInput::Via(link) | FlowInput::Member(link) => self.written_at(link),
            _ => None,
        });
        let mut around = self.vertices.ancestors(vertex).skip(1);
        let attribute = around.find_map(|outer| self.adapter_of(outer)?.expr());
        written.chain(attribute).collect()
    }

    fn written_at(&self, origin: Id<InputLink>) -> Option<ExprId> {
        match self.flows.inputs(origin).next()? {
            FlowInput::Computed(id, _) => Some(id),
            FlowInput::Leaf(leaf) => match &self.vertices[leaf].outcome {
                VertexOutcome::Atom(_, origin) => origin.expr,
                _ => {
                    let mut conjuncts = self.vertices[leaf].conjuncts.iter();
                    conjuncts.rfind(|it| !it.optional && !it.required)?.expr()
                }
            },
            _ => None,
        }
    }

    /// Resets every result whose function called [`HostCall::watch_host`], so that it is computed
    /// again.
    pub fn host_changed(&mut self) {
        let count = self.result(&host_path()).and_then(Data::as_number);
        let count = count.and_then(|it| it.to_i64()).unwrap_or_default();
        self.fill(&host_path(), (count + 1).into());
    }
}

/// The path of the cell that `host_changed` fills. No node has such a path.
fn host_path() -> crate::Path {
    crate::Path(vec![Selector::Special("_host".into())])
}
