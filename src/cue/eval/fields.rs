//! Hands the declarations of structs and lists down to their fields and elements.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Evaluator;
use super::closedness::LayerRole;
use super::env::EnvId;
use super::fault::{Eval, EvalStop, FaultDetail, Severity, ValueOrigin};
use super::operand::Operand;
use super::order::{FieldRoute, Turn, TurnTiming};
use super::taint::Taint;
use super::tasks::{TaskInputs, TaskKind};
use super::vertex::{Conjunct, ConjunctTerm, VertexId, VertexOutcome};
use crate::ir::{Decl, Expr, ExprId, Field, Label, StructLiteral};
use crate::{Data, Kind, Presence};

/// A constraint on every field or element that a filter admits, whenever it is declared.
#[derive(Clone, Copy)]
pub struct PatternConstraint {
    filter: PatternFilter,
    pub value: Conjunct,
    binds_label: bool,
    sensitive: bool,
    turn: Turn,
}

#[derive(Clone, Copy)]
enum PatternFilter {
    Labels(ExprId, EnvId),
    ElementsFrom(usize),
}

/// The length that the lists unified in one vertex require.
#[derive(Clone, Copy)]
pub struct ListLength {
    pub min_len: usize,
    pub is_exact: bool,
    origin: ValueOrigin,
}

/// Struct literals, each with the environment that it opened.
pub type Literals = SmallVec<[(ExprId, EnvId); 2]>;

/// What the struct and list conjuncts of a vertex in progress have established about it as a whole.
#[derive(Default)]
pub struct Structure {
    literals: Literals,
    is_struct_by_default: bool,
    length: Option<ListLength>,
}

impl Structure {
    /// The struct literals that have been added to the vertex. Their declarations may depend on its
    /// disjunctions.
    pub fn literals(&self) -> &[(ExprId, EnvId)] {
        &self.literals
    }

    pub fn take_literals(&mut self) -> Literals {
        std::mem::take(&mut self.literals)
    }

    /// Whether a literal or data makes it a struct, unless another conjunct gives it another kind.
    pub fn is_struct_by_default(&self) -> bool {
        self.is_struct_by_default
    }

    /// The length that its lists require, if any list has been added.
    pub fn length(&self) -> Option<ListLength> {
        self.length
    }
}

impl Evaluator {
    /// Adds the declarations of a struct literal. `is_body` says that a comprehension yielded it.
    pub(super) fn add_struct(
        &mut self,
        frame: usize,
        mut conjunct: Conjunct,
        literal: StructLiteral,
        (id, outer): (ExprId, EnvId),
        is_body: bool,
    ) {
        let vertex = self.stack[frame].vertex;
        let depth = self.vertices[vertex].depth;
        conjunct.enclosure =
            (self.enclosures).within_literal(conjunct.enclosure, id, literal, depth);
        self.open_struct(frame, conjunct, literal);
        let env = self.envs.open_literal(outer, vertex, conjunct);
        self.stack[frame].structure.literals.push((id, env));
        let part = |expr| conjunct.with(ConjunctTerm::Expr(expr, env));
        for decl in literal.decls {
            match self.code().decls[decl] {
                Decl::Field(label, field) => {
                    let route = if is_body {
                        FieldRoute::Yielded(field.value)
                    } else {
                        FieldRoute::Declared
                    };
                    let value = part(field.value);
                    let child = self.add_field(frame, conjunct, label, (field, value), route);
                    self.vertices.reveal_label(child);
                }
                Decl::DynamicField(label, field) => {
                    self.schedule(frame, TaskKind::DynamicField(field), part(label));
                }
                Decl::Pattern {
                    filter,
                    value,
                    binds,
                    sensitive,
                } => {
                    let pattern = PatternConstraint {
                        filter: PatternFilter::Labels(filter, env),
                        value: part(value),
                        binds_label: binds,
                        sensitive,
                        turn: self.stack[frame].arrivals.enqueue(TurnTiming::Late),
                    };
                    self.vertices.add_pattern(self.stack[frame].vertex, pattern);
                }
                Decl::Embedding(value) => {
                    let embedded = self.embedded(part(value), value, depth);
                    self.add(frame, embedded);
                }
                Decl::Comprehension(comprehension) => {
                    let body = self.code().comprehensions[comprehension].body;
                    let body = self.embedded(part(body), body, depth);
                    self.schedule(frame, TaskKind::Comprehension(comprehension), body);
                }
            }
        }
    }

    /// Applies what a literal says of the struct as a whole: its kind, its group and any `...`.
    fn open_struct(&mut self, frame: usize, conjunct: Conjunct, literal: StructLiteral) {
        let decls = &self.code().decls[literal.decls];
        let only_embeds =
            !decls.is_empty() && decls.iter().all(|d| matches!(d, Decl::Embedding(_)));
        let embeds_top = literal.embeds && decls.iter().any(|decl| {
            matches!(*decl, Decl::Embedding(e) if matches!(self.code().expr(e), Expr::Type(Kind::ANY)))
        });
        self.join_group(frame, conjunct.enclosure);
        let work = &mut self.stack[frame];
        if !only_embeds {
            work.host_values.add_shape();
            work.copies.note_content(conjunct);
        }
        work.structure.is_struct_by_default |= (!only_embeds || literal.open) && !embeds_top;
        if literal.open {
            work.groups.keep_open(conjunct.enclosure);
        }
        if !literal.may_be_scalar {
            self.narrow(frame, conjunct, Kind::STRUCT);
        }
    }

    fn embedded(&mut self, conjunct: Conjunct, value: ExprId, depth: u16) -> Conjunct {
        let enclosure =
            (self.enclosures).enter(conjunct.enclosure, LayerRole::Embedding(value, depth));
        Conjunct {
            enclosure,
            ..conjunct
        }
    }

    fn add_field(
        &mut self,
        frame: usize,
        literal: Conjunct,
        label: Label,
        (field, value): (Field, Conjunct),
        route: FieldRoute,
    ) -> VertexId {
        if label.is_regular()
            && field.presence != Presence::Optional
            && self.stack[frame].leaf().kind != Kind::STRUCT
        {
            self.narrow(frame, literal, Kind::STRUCT);
        }
        let child = self.insert(frame, label, field.presence, value, route);
        if field.sensitive {
            self.mark_sensitive(child, value);
        }
        child
    }

    pub(super) fn dynamic_label(&mut self, label: ExprId, env: EnvId) -> Eval<Label> {
        match self.eval(label, env)? {
            Operand::Data(Data::String(name)) => Ok(self.program.labels.regular(&name)),
            other => {
                let kind = self.kind_of(&other);
                Err(self.conflict(format!("a label must be a string, not {kind}"), label))
            }
        }
    }

    pub(super) fn add_dynamic_field(
        &mut self,
        frame: usize,
        field: Field,
        conjunct: Conjunct,
    ) -> Eval<TaskInputs> {
        let ConjunctTerm::Expr(label, env) = conjunct.term else {
            return Ok(TaskInputs::Nothing);
        };
        self.note_label(label, field.value);
        let (label, taint) = self.tracked(|ev| ev.dynamic_label(label, env));
        self.taints.absorb(taint);
        let is_secret = taint.is_sensitive();
        let taint = self.taints.union(&[conjunct.taint, taint]);
        let conjunct = Conjunct { taint, ..conjunct };
        let value = conjunct.with(ConjunctTerm::Expr(field.value, env));
        match label {
            Ok(label) => {
                let child =
                    self.add_field(frame, conjunct, label, (field, value), FieldRoute::Declared);
                if is_secret {
                    self.vertices.hide_label(child);
                }
                Ok(TaskInputs::Labels(vec![label]))
            }
            Err(EvalStop::Unknown(unknown)) => {
                self.block(frame, value, unknown, field.presence == Presence::Regular);
                self.mark_shape_unknown(frame, unknown);
                Ok(TaskInputs::Nothing)
            }
            Err(fault) => Err(fault),
        }
    }

    pub(super) fn add_data_fields(
        &mut self,
        frame: usize,
        of: Conjunct,
        fields: &[(Arc<str>, Data)],
    ) {
        self.narrow(frame, of, Kind::STRUCT);
        self.stack[frame].structure.is_struct_by_default = true;
        self.join_group(frame, of.enclosure);
        let is_document = self.judging.is_some() && self.note_document_struct(frame, fields);
        self.stack[frame].host_values.add_shape();
        let parent = self.member_source(frame, of.term);
        for (name, data) in fields {
            let label = self.program.labels.regular(name);
            let value = of.with(self.member_term(&parent, label, data.clone()));
            let child = self.insert(frame, label, Presence::Regular, value, FieldRoute::Declared);
            self.pass_document_value(of, child, value.term);
            if of.taint.is_sensitive() && self.vertices[child].conjuncts.len() == 1 {
                self.vertices.hide_label(child);
            }
            if is_document {
                self.vertices.mark_in_document(child);
            }
        }
    }

    /// Gives a field of the vertex in progress a conjunct, and declares the field if it is new.
    pub(super) fn insert(
        &mut self,
        frame: usize,
        label: Label,
        presence: Presence,
        mut conjunct: Conjunct,
        route: FieldRoute,
    ) -> VertexId {
        let vertex = self.stack[frame].vertex;
        let known = self.vertices[vertex].arc(label);
        let child = known.unwrap_or_else(|| self.declare(vertex, label, presence));
        self.budget.count_conjunct();
        conjunct.ignores_defaults = false;
        conjunct.optional = presence == Presence::Optional;
        conjunct.required = presence == Presence::Required;
        self.vertices.add_declaration(child, conjunct, presence);
        let is_new = self.vertices[child].conjuncts.len() == 1;
        self.stack[frame].arrivals.note(label, route, is_new);
        self.note_change(frame, label, child);
        child
    }

    /// Gives a vertex a child that it does not have now. One that it had before a reset is reused.
    fn declare(&mut self, parent: VertexId, label: Label, presence: Presence) -> VertexId {
        let orphan = self.vertices.take_orphan(parent, label);
        let child = orphan.unwrap_or_else(|| self.new_vertex(parent, label));
        if self.vertices[parent].arcs().is_empty() {
            self.budget.count_body();
        }
        self.vertices.declare(parent, child, presence);
        self.mark_if_entry(child);
        child
    }

    pub(super) fn add_list_literal(&mut self, frame: usize, conjunct: Conjunct) {
        let Some(Expr::List { elements, .. }) = conjunct.expr().map(|e| self.code().expr(e)) else {
            return;
        };
        let mut decls = self.code().decls[elements].iter();
        if decls.any(|decl| matches!(decl, Decl::Comprehension(_))) {
            self.narrow(frame, conjunct, Kind::LIST);
            self.schedule(frame, TaskKind::List, conjunct);
        } else if let Err(EvalStop::Fault(fault)) = self.run_list(frame, conjunct) {
            self.stack[frame].fail(fault);
        }
    }

    pub(super) fn add_list(
        &mut self,
        frame: usize,
        list: Conjunct,
        elements: Vec<Conjunct>,
        rest: Option<Conjunct>,
    ) {
        self.narrow(frame, list, Kind::LIST);
        self.stack[frame].host_values.add_shape();
        if self.stack[frame].leaf().kind != Kind::LIST {
            return;
        }
        let length = ListLength {
            min_len: elements.len(),
            is_exact: rest.is_none(),
            origin: list.origin(),
        };
        self.unify_length(frame, length);
        if let Some(rest) = rest {
            let pattern = PatternConstraint {
                filter: PatternFilter::ElementsFrom(elements.len()),
                value: rest,
                binds_label: false,
                sensitive: false,
                turn: Turn::default(),
            };
            self.vertices.add_pattern(self.stack[frame].vertex, pattern);
        }
        for (position, element) in elements.into_iter().enumerate() {
            let label = Label::index(position);
            let child = self.insert(
                frame,
                label,
                Presence::Regular,
                element,
                FieldRoute::Declared,
            );
            self.pass_document_value(list, child, element.term);
        }
    }

    fn unify_length(&mut self, frame: usize, new: ListLength) {
        let own = self.stack[frame].structure.length.unwrap_or(new);
        let (shorter, longer) = match new.min_len < own.min_len {
            true => (new, own),
            false => (own, new),
        };
        if shorter.is_exact && shorter.min_len < longer.min_len {
            let detail = FaultDetail::Lengths([own, new]);
            let origins = [own.origin, new.origin];
            let fault = self.fault_of(
                self.stack[frame].vertex,
                Severity::Conflict,
                detail,
                origins,
            );
            self.stack[frame].fail(fault);
        }
        self.stack[frame].structure.length = Some(if shorter.is_exact { shorter } else { longer });
    }

    /// Tries every pattern on every field, and says whether any pair was new.
    pub(super) fn apply_patterns(&mut self, frame: usize) -> bool {
        let vertex = self.stack[frame].vertex;
        let mut applied = false;
        if (self.vertices[vertex].body.as_ref()).is_some_and(|body| !body.patterns.is_empty()) {
            for (_, child) in self.children(vertex) {
                applied |= self.apply_patterns_to(frame, child);
            }
        }
        applied
    }

    pub(super) fn apply_patterns_to(&mut self, frame: usize, child: VertexId) -> bool {
        let vertex = self.stack[frame].vertex;
        let before = self.vertices[child].patterns_tried;
        while let Some((number, pattern)) = self.vertices.next_pattern(vertex, child) {
            if !self.apply_pattern(frame, pattern, child) {
                self.vertices.retry_patterns(child, number);
                return false;
            }
        }
        self.vertices[child].patterns_tried > before
    }

    /// Tries a pattern on one field. It gives false if the filter is itself being computed from
    /// this field, so that the pattern must be tried again later.
    fn apply_pattern(&mut self, frame: usize, pattern: PatternConstraint, child: VertexId) -> bool {
        let label = self.vertices[child].label;
        let mut value = pattern.value;
        let (admitted, taint) = match pattern.filter {
            PatternFilter::ElementsFrom(first) => (
                Ok(label.as_index().is_some_and(|at| at >= first)),
                Taint::CLEAN,
            ),
            PatternFilter::Labels(..) if !label.is_regular() => return true,
            PatternFilter::Labels(filter, env) => self.on_behalf_of(frame, |ev| {
                ev.tracked(|ev| ev.filter_matches(filter, env, label))
            }),
        };
        self.stack[frame].taint(taint);
        match admitted {
            Ok(false) => {}
            Ok(true) => {
                if let (ConjunctTerm::Expr(expr, env), true) = (value.term, pattern.binds_label) {
                    value.term = ConjunctTerm::Expr(expr, self.bind(env, child, label));
                }
                value.taint = self.taints.union(&[value.taint, taint]);
                self.insert(
                    frame,
                    label,
                    Presence::Optional,
                    value,
                    FieldRoute::Matched(pattern.turn),
                );
                if pattern.sensitive {
                    self.mark_sensitive(child, value);
                }
            }
            Err(EvalStop::Fault(fault))
                if self
                    .awaited_frame(&fault)
                    .is_some_and(|other| other > frame) =>
            {
                return false;
            }
            Err(EvalStop::Fault(fault)) => self.stack[frame].fail_or_block(fault),
            Err(EvalStop::Unknown(unknown)) => self.block(frame, value, unknown, false),
        }
        true
    }

    /// Whether the filter of a pattern matches a label.
    fn filter_matches(&mut self, filter: ExprId, env: EnvId, label: Label) -> Eval<bool> {
        if let Expr::Type(kind) = self.code().expr(filter) {
            return Ok(kind.overlaps(Kind::STRING));
        }
        let name = self.program.labels.name(label).cloned().unwrap_or_default();
        let filter = self.resolve(filter, env)?;
        self.accepts(filter, &Data::String(name))
    }

    /// Whether an atom is an instance of a value.
    pub(super) fn accepts(&mut self, constraint: VertexId, atom: &Data) -> Eval<bool> {
        self.expand(constraint);
        let constraint = self.readable(constraint);
        self.taints.absorb(self.vertices[constraint].taint);
        match self.vertices[constraint].outcome.clone() {
            VertexOutcome::Atom(own, _) => Ok(own == *atom && own.kind() == atom.kind()),
            VertexOutcome::Open(leaf) if leaf.kind.overlaps(atom.kind()) => {
                let subject = Operand::Data(atom.clone());
                for check in &leaf.checks {
                    match self.enforce(check, &subject, ValueOrigin::default()) {
                        Err(EvalStop::Fault(fault)) if fault.is_fatal() => return Ok(false),
                        other => other?,
                    }
                }
                Ok(true)
            }
            VertexOutcome::Choice(choice) => {
                for &alternative in &choice.alternatives {
                    if self.accepts(alternative, atom)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            VertexOutcome::Unknown(unknown, _) => Err(EvalStop::Unknown(unknown)),
            VertexOutcome::Failed(fault) => Err(fault.into()),
            VertexOutcome::Pending => Err(self.wait_for(constraint).into()),
            VertexOutcome::Open(_) | VertexOutcome::Struct | VertexOutcome::List => Ok(false),
        }
    }
}
