//! Runs the clauses of comprehensions.
//!
//! A clause that depends on an unknown neither yields nor fails. The later clauses are evaluated as
//! if it had yielded once, which shows what the body would read. Each static field of the body then
//! gets a *placeholder*: a conjunct that makes the field unknown. A false guard that read a node or
//! a secret also leaves placeholders, so that the fields it might have set depend on what it read.
//! So does an incomplete clause, since a field that is selected from its struct would otherwise
//! keep its default.
//!
//! In a struct of a judged document, a clause that fails is a finding of its own. The other rounds
//! of its loop and the rest of the struct are still judged, so that waiving it hides nothing else.

use std::sync::Arc;

use smallvec::smallvec;

use super::Evaluator;
use super::env::EnvId;
use super::fault::{Eval, EvalStop, Fault, Severity, Unknown};
use super::order::FieldRoute;
use super::taint::Taint;
use super::tasks::TaskInputs;
use super::trace::GuardSite;
use super::vertex::{Conjunct, ConjunctTerm, Members, VertexId, VertexOutcome};
use crate::ir::{Clause, Comprehension, Decl, Expr, ExprId, Field, Id, IdRange, Label};
use crate::syntax::descend;
use crate::{Data, Kind, Presence};

/// A recursion that passes through guards is followed to this depth. Beyond it, the recursion is
/// treated as a structural cycle.
const MAX_GUARDED_RECURSION: u16 = 128;

/// A body that may or may not apply, depending on an unknown.
#[derive(Clone, Copy)]
pub struct BlockedBody {
    pub body: Conjunct,
    pub unknown: Unknown,
    /// The body is sure to become a member, whatever the unknown turns out to be. Only its index or
    /// its label is not known.
    pub is_certain: bool,
}

/// Why a placeholder stands in for a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PlaceholderReason {
    FalseGuard,
    Unknown,
    /// A clause of a comprehension in this vertex is incomplete.
    Incomplete(VertexId),
}

/// The result of running the clauses of one comprehension.
#[derive(Default)]
pub struct Yields {
    /// One iteration for each time that the body applies.
    each: Vec<Iteration>,
    /// The keys that the loops bound, in order, with a [`Label::NONE`] for each yield. A task
    /// compares these to tell whether the comprehension would now run differently.
    pub keys: Vec<Label>,
    /// What the clauses read, whether or not they yielded.
    taints: Vec<Taint>,
    /// A clause that read a node or a secret yielded nothing: its guard was false, or its source
    /// was empty.
    has_false_guard: bool,
    tolerance: ClauseTolerance,
    /// The faults that `tolerance` covered.
    faults: Vec<Arc<Fault>>,
}

/// Which faults of a clause end only their own round, and not the whole comprehension.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ClauseTolerance {
    #[default]
    None,
    /// Conflicts, but not a key that the document lacks: that may yet get a default, so the
    /// comprehension waits.
    Conflicts,
    /// Conflicts, and keys that the document lacks.
    AlsoMissing,
}

impl ClauseTolerance {
    fn covers(self, fault: &Fault) -> bool {
        match fault.severity {
            Severity::Conflict | Severity::Raised => self != ClauseTolerance::None,
            Severity::MissingInDocument => self == ClauseTolerance::AlsoMissing,
            _ => false,
        }
    }
}

#[derive(Clone, Copy)]
struct Iteration {
    env: EnvId,
    taint: Taint,
    /// It passed an `if` that is not a literal.
    is_guarded: bool,
    /// The unknown that an earlier clause depended on. That clause is assumed to yield once.
    assumed: Option<Unknown>,
    /// The loop is over an unknown result of a host's function. Its guards are then all taken to be
    /// true, so that its result is unknown whatever they say.
    ignores_guards: bool,
}

impl Evaluator {
    /// Runs the clauses of a comprehension, without applying its body.
    pub(super) fn yields(
        &mut self,
        id: Id<Comprehension>,
        env: EnvId,
        tolerance: ClauseTolerance,
    ) -> Eval<Yields> {
        let mut yields = Yields {
            tolerance,
            ..Yields::default()
        };
        let start = Iteration {
            env,
            taint: Taint::CLEAN,
            is_guarded: false,
            assumed: None,
            ignores_guards: false,
        };
        let result = self.run_clauses(self.code().comprehensions[id].clauses, start, &mut yields);
        if result.is_err() {
            yields.taints.iter().for_each(|&t| self.taints.absorb(t));
        }
        result.map(|()| yields)
    }

    fn run_clauses(
        &mut self,
        mut left: IdRange<Clause>,
        at: Iteration,
        out: &mut Yields,
    ) -> Eval<()> {
        self.step()?;
        let Some(clause) = left.next().map(|clause| self.code().clauses[clause]) else {
            out.each.push(at);
            out.keys.push(Label::NONE);
            return self.limit_length(out.each.len());
        };
        let (bindings, taint) = self.tracked(|ev| match clause {
            Clause::If(condition) => ev
                .guard(condition, at.env)
                .map(|holds| (holds, Members::new())),
            Clause::For(source) => ev.iterate(source, at.env).map(|members| (false, members)),
        });
        if taint != Taint::CLEAN {
            out.taints.push(taint);
        }
        let mut next = Iteration {
            taint: self.taints.union(&[at.taint, taint]),
            is_guarded: at.is_guarded
                || matches!(clause, Clause::If(e) if !matches!(self.code().expr(e), Expr::Constant(_))),
            ..at
        };
        let (passes, members) = match bindings {
            Ok(_) if at.ignores_guards && matches!(clause, Clause::If(_)) => (true, Members::new()),
            Ok(found) => found,
            Err(EvalStop::Fault(_)) if at.assumed.is_some() => {
                (matches!(clause, Clause::If(_)), Members::new())
            }
            Err(EvalStop::Fault(fault)) if out.tolerance.covers(&fault) => {
                // Some key is recorded, so that a failed round differs from one whose guard is
                // false. Its value does not matter.
                out.keys.push(Label::index(0));
                out.faults.push(fault);
                return Ok(());
            }
            Err(EvalStop::Fault(fault)) => return Err(fault.into()),
            Err(EvalStop::Unknown(unknown)) => {
                next.assumed.get_or_insert(unknown);
                match clause {
                    Clause::If(_) => (true, Members::new()),
                    Clause::For(source) => {
                        next.ignores_guards |=
                            matches!(self.code().expr(source), Expr::HostCall(..));
                        let anything = self.data_term(Data::Unknown(Kind::ANY));
                        (
                            false,
                            smallvec![(Label::NONE, self.temporary_of_terms([anything]))],
                        )
                    }
                }
            }
        };
        out.has_false_guard |= !passes && members.is_empty() && taint != Taint::CLEAN;
        if passes {
            descend(|| self.run_clauses(left, next, out))?;
        }
        for (key, value) in members {
            out.keys.push(key);
            let is_secret = taint.is_sensitive() || self.vertices[value].flags.secret_label;
            next.env = self.envs.bind(at.env, value, key, is_secret);
            descend(|| self.run_clauses(left, next, out))?;
        }
        Ok(())
    }

    fn guard(&mut self, condition: ExprId, env: EnvId) -> Eval<bool> {
        let (guard, focus) = (condition, self.focus());
        if let Some(session) = &mut self.judging {
            session.note_site(GuardSite { guard, env, focus });
        }
        let holds = self.boolean(condition, env)?;
        if let Some(session) = self.judging.as_mut().filter(|_| holds) {
            session.note_true(guard);
        }
        Ok(holds)
    }

    fn iterate(&mut self, source: ExprId, env: EnvId) -> Eval<Members> {
        let operand = self.eval_collection(source, env)?;
        let kind = self.kind_of(&operand);
        if !kind.within(Kind::COMPOSITE) {
            let text = self.code().text(source);
            let message = format!("cannot range over {text} (found {kind}, want list or struct)");
            return Err(self.conflict(message, source));
        }
        let vertex = self.vertex_of(operand);
        if let Some((label, _)) = self.missing_required_field(vertex) {
            let name = self.label_text(label);
            let message = format!("missing required field in for comprehension: {name}");
            return Err(self.stop(Severity::Incomplete, message, source));
        }
        let mut members = self.members(vertex);
        self.apply_host_iteration_order(vertex, &mut members);
        Ok(members)
    }

    pub(super) fn run_comprehension(
        &mut self,
        frame: usize,
        id: Id<Comprehension>,
        conjunct: Conjunct,
    ) -> Eval<TaskInputs> {
        let ConjunctTerm::Expr(body, env) = conjunct.term else {
            return Ok(TaskInputs::Nothing);
        };
        let yields = self.yields(id, env, self.stack[frame].tolerance())?;
        if !yields.faults.is_empty() {
            let extras = self.vertices.extras_mut(self.stack[frame].vertex);
            extras.failed_clauses.extend(yields.faults);
        }
        let read = self.taints.union(&yields.taints);
        let has_dynamic_labels = self.code().comprehensions[id].has_dynamic_labels;
        // Static fields get the sensitivity through their own conjuncts, so the struct needs it
        // only if the body may declare others.
        (self.taints).absorb(if has_dynamic_labels {
            read
        } else {
            read.reads_only()
        });
        for iteration in yields.each {
            let yielded = self.yielded(conjunct, body, iteration);
            let Some(unknown) = iteration.assumed else {
                self.add_yielded(frame, yielded, has_dynamic_labels);
                continue;
            };
            self.block(frame, yielded, unknown, false);
            self.add_placeholders(frame, yielded, body, PlaceholderReason::Unknown);
            if has_dynamic_labels {
                self.mark_shape_unknown(frame, unknown);
            }
        }
        if yields.has_false_guard {
            let placeholder = Conjunct {
                taint: read,
                ..Conjunct::new(conjunct.term)
            };
            self.add_placeholders(frame, placeholder, body, PlaceholderReason::FalseGuard);
        }
        Ok(TaskInputs::Labels(yields.keys))
    }

    /// Lets the comprehensions that are waiting for a key that the document lacks go on without it,
    /// and says whether there were any. It is called once nothing else can run, when no default can
    /// supply the key any more.
    pub(super) fn tolerate_missing_keys(&mut self, frame: usize) -> bool {
        let work = &mut self.stack[frame];
        let is_due = work.tolerance() == ClauseTolerance::Conflicts
            && (work.tasks.blockers()).any(|fault| fault.severity == Severity::MissingInDocument);
        if is_due {
            work.tolerate(ClauseTolerance::AlsoMissing);
            work.note_progress();
        }
        is_due
    }

    fn yielded(&mut self, of: Conjunct, body: ExprId, iteration: Iteration) -> Conjunct {
        // A guard can end a recursion as data can, so a body that passed one is not cyclic.
        let is_shallow = self.vertices[self.focus()].depth < MAX_GUARDED_RECURSION;
        Conjunct {
            cyclic: of.cyclic && !(iteration.is_guarded && is_shallow),
            taint: self.taints.union(&[of.taint, iteration.taint]),
            ..of.with(ConjunctTerm::Expr(body, iteration.env))
        }
    }

    /// Adds the body that one iteration yields. A sensitive guard makes the static fields of the
    /// body sensitive. It makes the whole struct sensitive only if the body may declare other
    /// fields.
    fn add_yielded(&mut self, frame: usize, yielded: Conjunct, has_dynamic_labels: bool) {
        match (yielded.term, yielded.expr().map(|e| self.code().expr(e))) {
            (ConjunctTerm::Expr(body, env), Some(Expr::Struct(literal))) => {
                let work = &mut self.stack[frame];
                work.taint(if has_dynamic_labels {
                    yielded.taint
                } else {
                    Taint::CLEAN
                });
                work.note_progress();
                self.add_struct(frame, yielded, literal, (body, env), true);
            }
            _ => self.add(frame, yielded),
        }
    }

    /// Adds a list literal, and runs its comprehensions. The list is unknown if one depends on an
    /// unknown.
    pub(super) fn run_list(&mut self, frame: usize, list: Conjunct) -> Eval<()> {
        let ConjunctTerm::Expr(id, env) = list.term else {
            return Ok(());
        };
        let Expr::List { elements, rest } = self.code().expr(id) else {
            return Ok(());
        };
        let mut values = Vec::with_capacity(elements.len());
        let mut waits_for = None;
        for element in elements {
            match self.code().decls[element] {
                Decl::Comprehension(id) => {
                    let yields = self.yields(id, env, ClauseTolerance::None)?;
                    yields.taints.iter().for_each(|&t| self.taints.absorb(t));
                    for iteration in yields.each {
                        let body = self.code().comprehensions[id].body;
                        let value = self.yielded(list, body, iteration);
                        waits_for = waits_for.or(iteration.assumed);
                        values.push((value, iteration.assumed.is_none()));
                    }
                }
                Decl::Embedding(value) => {
                    values.push((list.with(ConjunctTerm::Expr(value, env)), true))
                }
                Decl::Field(..) | Decl::DynamicField(..) | Decl::Pattern { .. } => {}
            }
        }
        if let Some(unknown) = waits_for {
            for (value, is_certain) in values {
                self.block(frame, value, unknown, is_certain);
            }
            return Err(EvalStop::Unknown(unknown).with_result_kind(Kind::LIST));
        }
        let rest = rest.map(|rest| list.with(ConjunctTerm::Expr(rest, env)));
        let values = values.into_iter().map(|(value, _)| value).collect();
        self.add_list(frame, list, values, rest);
        Ok(())
    }

    /// Records a body that an unknown keeps from being added.
    pub(super) fn block(
        &mut self,
        frame: usize,
        body: Conjunct,
        unknown: Unknown,
        is_certain: bool,
    ) {
        if self.cells.has_nodes() {
            self.blocked_reads.enable();
        }
        if let Some(code) = body.expr().filter(|_| !is_certain) {
            self.note_blocked(frame, code);
        }
        let vertex = self.stack[frame].vertex;
        (self.vertices.extras_mut(vertex).blocked).push(BlockedBody {
            body,
            unknown,
            is_certain,
        });
    }

    /// Adds placeholders for the comprehensions that the finished vertex could not run.
    pub(super) fn add_incomplete_placeholders(&mut self, frame: usize) {
        let reason = PlaceholderReason::Incomplete(self.stack[frame].vertex);
        let bodies: Vec<_> = self.stack[frame]
            .tasks
            .incomplete_comprehensions()
            .collect();
        for body in bodies {
            if let Some(expr) = body.expr() {
                self.add_placeholders(frame, body, expr, reason);
            }
        }
    }

    /// Passes a placeholder on to the static fields of its value. If the value may set more than
    /// those, this vertex itself becomes unknown or incomplete, according to the placeholder's
    /// reason.
    pub(super) fn apply_placeholder(&mut self, frame: usize, placeholder: Conjunct) -> Eval<()> {
        let ConjunctTerm::Placeholder(value, reason) = placeholder.term else {
            return Ok(());
        };
        if reason == PlaceholderReason::Unknown {
            self.note_blocked(frame, value);
        }
        match (
            self.add_placeholders(frame, placeholder, value, reason),
            reason,
        ) {
            (false, PlaceholderReason::Unknown) => {
                self.add_data(frame, placeholder, Data::Unknown(Kind::ANY))
            }
            (false, PlaceholderReason::Incomplete(around)) => {
                self.taints.absorb(self.vertices[around].taint);
                if let VertexOutcome::Failed(fault) = &self.vertices[around].outcome {
                    return Err(fault.clone().into());
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives a placeholder to each static field of `body`, and says whether the body has no other
    /// effect.
    fn add_placeholders(
        &mut self,
        frame: usize,
        placeholder: Conjunct,
        body: ExprId,
        reason: PlaceholderReason,
    ) -> bool {
        let Expr::Struct(literal) = self.code().expr(body) else {
            return false;
        };
        let vertex = self.stack[frame].vertex;
        let mut is_fully_static = true;
        for decl in literal.decls {
            let inner = match self.code().decls[decl] {
                Decl::Field(
                    label,
                    Field {
                        value, presence, ..
                    },
                ) => {
                    let own = &self.vertices[vertex];
                    // A rule cannot change a document's fields, so they need no placeholder.
                    if own.flags.is_document_struct && label.is_regular() {
                        continue;
                    }
                    let term = match own.arc(label) {
                        Some(field) if self.is_present(field) => {
                            ConjunctTerm::Placeholder(value, reason)
                        }
                        _ if reason == PlaceholderReason::Unknown
                            && presence == Presence::Regular =>
                        {
                            self.data_from(self.blocked_input(value), Data::Unknown(Kind::ANY))
                        }
                        _ => continue,
                    };
                    self.insert(
                        frame,
                        label,
                        Presence::Regular,
                        placeholder.with(term),
                        FieldRoute::Declared,
                    );
                    continue;
                }
                Decl::Embedding(inner) => inner,
                Decl::Comprehension(inner) => self.code().comprehensions[inner].body,
                Decl::DynamicField(..) | Decl::Pattern { .. } => {
                    is_fully_static = false;
                    continue;
                }
            };
            is_fully_static &= descend(|| self.add_placeholders(frame, placeholder, inner, reason));
        }
        is_fully_static
    }

    /// New temporaries for the blocked bodies of a vertex, so that each can be evaluated as if it
    /// had run.
    pub(super) fn speculate(&mut self, vertex: VertexId) -> Vec<VertexId> {
        self.speculate_where(vertex, |_| true)
    }

    pub(super) fn speculate_where(
        &mut self,
        vertex: VertexId,
        wanted: fn(&BlockedBody) -> bool,
    ) -> Vec<VertexId> {
        let blocked = self.vertices[vertex].extras().blocked.clone();
        let speculation = |blocked: BlockedBody| {
            let body = Conjunct {
                enclosure: None,
                ..blocked.body
            };
            self.new_temporary(vertex, [body])
        };
        blocked
            .into_iter()
            .filter(wanted)
            .map(speculation)
            .collect()
    }
}
