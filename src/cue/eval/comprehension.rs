//! Runs the clauses of comprehensions.
//!
//! A clause that hangs on an unknown neither yields nor fails. The rest is evaluated as if it had
//! yielded once, which finds what the body would read, and each field that the body spells out
//! gets a *ghost*: a conjunct that makes it unknown. A guard that is false leaves a ghost too if
//! it read anything, so that the fields it might have set depend on what it read. So does a clause
//! that is incomplete, or a field that is selected from its struct would keep its default.
//!
//! In a struct of a judged document, a clause that fails is a finding of its own. The other rounds
//! of its loop and the rest of the struct are still judged, so that to waive it hides nothing else.

use std::sync::Arc;

use smallvec::smallvec;

use super::Evaluator;
use super::fault::{Eval, Fault, Severity, Stop, Unknown};
use super::order::Route;
use super::taint::Taint;
use super::tasks::Basis;
use super::trace::Site;
use super::vertex::{Conjunct, EnvId, Members, Outcome, Term, VertexId};
use crate::ir::{Clause, Comprehension, Decl, Expr, ExprId, Field, Id, Label, Run};
use crate::syntax::descend;
use crate::{Data, Kind, Presence};

/// The depth from which a recursion that no guard has ended is a structural cycle.
const MAX_GUARDED_RECURSION: u16 = 128;

/// A body that may or may not apply, depending on an unknown.
#[derive(Clone, Copy)]
pub struct Blocked {
    pub body: Conjunct,
    pub unknown: Unknown,
    /// It is a member whatever the unknown is, and only its index or label waits.
    pub is_certain: bool,
}

/// Why a ghost stands in for a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Absence {
    FalseGuard,
    Unknown,
    /// A clause of a comprehension in this vertex is incomplete.
    Incomplete(VertexId),
}

#[derive(Default)]
pub struct Yields {
    each: Vec<Iteration>,
    /// The keys that were bound, in order, with [`Label::NONE`] for each yield.
    pub keys: Vec<Label>,
    /// What the clauses read, whether or not they yielded.
    taints: Vec<Taint>,
    has_false_guard: bool,
    tolerance: Tolerance,
    /// Those that were tolerated.
    faults: Vec<Arc<Fault>>,
}

/// The faults of a clause that end only their own round of a comprehension.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tolerance {
    #[default]
    None,
    /// A key that is lacking may yet be given a default, so the comprehension waits for that.
    Conflicts,
    AlsoLacking,
}

impl Tolerance {
    fn covers(self, fault: &Fault) -> bool {
        match fault.severity {
            Severity::Conflict | Severity::Raised => self != Tolerance::None,
            Severity::Lacking => self == Tolerance::AlsoLacking,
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
    /// The unknown that an earlier clause hung on.
    assumed: Option<Unknown>,
    /// That is a host's collection, whose loops are unknown whatever their guards say.
    ignores_guards: bool,
}

impl Evaluator {
    pub(super) fn yields(
        &mut self,
        id: Id<Comprehension>,
        env: EnvId,
        tolerance: Tolerance,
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

    fn run_clauses(&mut self, mut left: Run<Clause>, at: Iteration, out: &mut Yields) -> Eval<()> {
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
            Err(Stop::Fault(_)) if at.assumed.is_some() => {
                (matches!(clause, Clause::If(_)), Members::new())
            }
            Err(Stop::Fault(fault)) if out.tolerance.covers(&fault) => {
                // Any key will do, as long as the round differs from one whose guard is false.
                out.keys.push(Label::index(0));
                out.faults.push(fault);
                return Ok(());
            }
            Err(Stop::Fault(fault)) => return Err(fault.into()),
            Err(Stop::Unknown(unknown)) => {
                next.assumed.get_or_insert(unknown);
                match clause {
                    Clause::If(_) => (true, Members::new()),
                    Clause::For(source) => {
                        next.ignores_guards |=
                            matches!(self.code().expr(source), Expr::HostCall(..));
                        let anything = self.data_term(Data::Unknown(Kind::ANY));
                        (false, smallvec![(Label::NONE, self.scratch([anything]))])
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
            next.env = self.bind(at.env, value, key);
            self.envs[next.env].secret |= taint.is_sensitive();
            descend(|| self.run_clauses(left, next, out))?;
        }
        Ok(())
    }

    fn guard(&mut self, condition: ExprId, env: EnvId) -> Eval<bool> {
        if let Some(sites) = self.judging.as_mut().and_then(|it| it.sites.as_mut()) {
            let (guard, focus) = (condition, self.focus);
            sites.push(Site { guard, env, focus });
        }
        let holds = self.boolean(condition, env)?;
        if let Some(session) = self.judging.as_mut().filter(|_| holds) {
            session.true_guards.insert(condition);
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
        if let Some((label, _)) = self.unmet_field(vertex) {
            let name = self.label_text(label);
            let message = format!("missing required field in for comprehension: {name}");
            return Err(self.stop(Severity::Incomplete, message, source));
        }
        let mut members = self.members(vertex);
        self.as_host_iterates(vertex, &mut members);
        Ok(members)
    }

    pub(super) fn run_comprehension(
        &mut self,
        w: usize,
        id: Id<Comprehension>,
        conjunct: Conjunct,
    ) -> Eval<Basis> {
        let Term::Expr(body, env) = conjunct.term else {
            return Ok(Basis::Nothing);
        };
        let yields = self.yields(id, env, self.stack[w].tolerance)?;
        if !yields.faults.is_empty() {
            let extras = self.vertices[self.stack[w].vertex].extras_mut();
            extras.failed_clauses.extend(yields.faults);
        }
        let read = self.taints.union(&yields.taints);
        let feeds_any = self.code().comprehensions[id].feeds_any;
        // Fields that are spelled out carry the sensitivity themselves.
        (self.taints).absorb(if feeds_any { read } else { read.reads_only() });
        for iteration in yields.each {
            let yielded = self.yielded(conjunct, body, iteration);
            let Some(unknown) = iteration.assumed else {
                self.add_yielded(w, yielded, feeds_any);
                continue;
            };
            self.block(w, yielded, unknown, false);
            self.haunt(w, yielded, body, Absence::Unknown);
            if feeds_any {
                self.lose_shape(w, unknown);
            }
        }
        if yields.has_false_guard {
            let ghost = Conjunct {
                taint: read,
                ..Conjunct::new(conjunct.term)
            };
            self.haunt(w, ghost, body, Absence::FalseGuard);
        }
        Ok(Basis::Labels(yields.keys))
    }

    /// When all else has run, lets the comprehensions that wait for a lacking key go on without it.
    pub(super) fn tolerate_lacking(&mut self, w: usize) -> bool {
        let work = &mut self.stack[w];
        let is_due = work.tolerance == Tolerance::Conflicts
            && (work.tasks.blockers()).any(|fault| fault.severity == Severity::Lacking);
        if is_due {
            (work.tolerance, work.progressed) = (Tolerance::AlsoLacking, true);
        }
        is_due
    }

    fn yielded(&mut self, of: Conjunct, body: ExprId, iteration: Iteration) -> Conjunct {
        // A guard can end a recursion as data can, so what it lets through counts as data.
        let is_shallow = self.vertices[self.focus].depth < MAX_GUARDED_RECURSION;
        Conjunct {
            cyclic: of.cyclic && !(iteration.is_guarded && is_shallow),
            taint: self.taints.union(&[of.taint, iteration.taint]),
            ..of.with(Term::Expr(body, iteration.env))
        }
    }

    /// A secret guard makes the fields that it spells out sensitive, not their neighbours.
    fn add_yielded(&mut self, w: usize, yielded: Conjunct, feeds_any: bool) {
        match (yielded.term, yielded.expr().map(|e| self.code().expr(e))) {
            (Term::Expr(body, env), Some(Expr::Struct(literal))) => {
                let work = &mut self.stack[w];
                work.taint(if feeds_any {
                    yielded.taint
                } else {
                    Taint::CLEAN
                });
                work.progressed = true;
                self.add_struct(w, yielded, literal, (body, env), true);
            }
            _ => self.add(w, yielded),
        }
    }

    pub(super) fn run_list(&mut self, w: usize, list: Conjunct) -> Eval<()> {
        let Term::Expr(id, env) = list.term else {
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
                    let yields = self.yields(id, env, Tolerance::None)?;
                    yields.taints.iter().for_each(|&t| self.taints.absorb(t));
                    for iteration in yields.each {
                        let body = self.code().comprehensions[id].body;
                        let value = self.yielded(list, body, iteration);
                        waits_for = waits_for.or(iteration.assumed);
                        values.push((value, iteration.assumed.is_none()));
                    }
                }
                Decl::Embedding(value) => values.push((list.with(Term::Expr(value, env)), true)),
                Decl::Field(..) | Decl::DynamicField(..) | Decl::Pattern { .. } => {}
            }
        }
        if let Some(unknown) = waits_for {
            for (value, is_certain) in values {
                self.block(w, value, unknown, is_certain);
            }
            return Err(Stop::Unknown(unknown).yielding(Kind::LIST));
        }
        let rest = rest.map(|rest| list.with(Term::Expr(rest, env)));
        let values = values.into_iter().map(|(value, _)| value).collect();
        self.add_list(w, list, values, rest);
        Ok(())
    }

    pub(super) fn block(&mut self, w: usize, body: Conjunct, unknown: Unknown, is_certain: bool) {
        self.pending.is_possible = self.cells.has_nodes();
        if let Some(code) = body.expr().filter(|_| !is_certain) {
            self.note_blocked(w, code);
        }
        let vertex = self.stack[w].vertex;
        (self.vertices[vertex].extras_mut().blocked).push(Blocked {
            body,
            unknown,
            is_certain,
        });
    }

    /// Gives ghosts for the comprehensions that the finished vertex could not run.
    pub(super) fn haunt_incomplete(&mut self, w: usize) {
        let absence = Absence::Incomplete(self.stack[w].vertex);
        let bodies: Vec<_> = self.stack[w].tasks.incomplete_comprehensions().collect();
        for body in bodies {
            if let Some(expr) = body.expr() {
                self.haunt(w, body, expr, absence);
            }
        }
    }

    pub(super) fn add_ghost(&mut self, w: usize, ghost: Conjunct) -> Eval<()> {
        let Term::Ghost(value, absence) = ghost.term else {
            return Ok(());
        };
        if absence == Absence::Unknown {
            self.note_blocked(w, value);
        }
        match (self.haunt(w, ghost, value, absence), absence) {
            (false, Absence::Unknown) => self.add_data(w, ghost, Data::Unknown(Kind::ANY)),
            (false, Absence::Incomplete(around)) => {
                self.taints.absorb(self.vertices[around].taint);
                if let Outcome::Failed(fault) = &self.vertices[around].outcome {
                    return Err(fault.clone().into());
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives a ghost to each field that `body` spells out, and says whether it has no other effect.
    fn haunt(&mut self, w: usize, ghost: Conjunct, body: ExprId, absence: Absence) -> bool {
        let Expr::Struct(literal) = self.code().expr(body) else {
            return false;
        };
        let vertex = self.stack[w].vertex;
        let mut spells_out = true;
        for decl in literal.decls {
            let inner = match self.code().decls[decl] {
                Decl::Field(
                    label,
                    Field {
                        value, presence, ..
                    },
                ) => {
                    let own = &self.vertices[vertex];
                    // A document's fields are what they are, whatever a rule might ask of them.
                    if own.traits.document && label.is_regular() {
                        continue;
                    }
                    let term = match own.arc(label) {
                        Some(field) if self.is_present(field) => Term::Ghost(value, absence),
                        _ if absence == Absence::Unknown && presence == Presence::Regular => {
                            self.data_from(self.blocked_input(value), Data::Unknown(Kind::ANY))
                        }
                        _ => continue,
                    };
                    self.insert(
                        w,
                        label,
                        Presence::Regular,
                        ghost.with(term),
                        Route::Declared,
                    );
                    continue;
                }
                Decl::Embedding(inner) => inner,
                Decl::Comprehension(inner) => self.code().comprehensions[inner].body,
                Decl::DynamicField(..) | Decl::Pattern { .. } => {
                    spells_out = false;
                    continue;
                }
            };
            spells_out &= descend(|| self.haunt(w, ghost, inner, absence));
        }
        spells_out
    }

    /// The blocked bodies of a vertex, each evaluated on its own.
    pub(super) fn speculate(&mut self, vertex: VertexId) -> Vec<VertexId> {
        self.speculate_where(vertex, |_| true)
    }

    pub(super) fn speculate_where(
        &mut self,
        vertex: VertexId,
        wanted: fn(&Blocked) -> bool,
    ) -> Vec<VertexId> {
        let blocked = self.vertices[vertex].extras().blocked.clone();
        let speculation = |blocked: Blocked| {
            let body = self.new_vertex(vertex, Label::NONE);
            self.vertices[body].conjuncts.push(Conjunct {
                enclosure: None,
                ..blocked.body
            });
            body
        };
        blocked
            .into_iter()
            .filter(wanted)
            .map(speculation)
            .collect()
    }
}
