//! Expands everything below a vertex, and collects the errors that are found there.

use std::sync::Arc;

use super::Evaluator;
use super::fault::{Eval, EvalStop, Fault, FaultDetail, Severity, Unknown, ValueOrigin};
use super::operand::Operand;
use super::taint::Taint;
use super::vertex::{VertexId, VertexOutcome};
use crate::Presence;
use crate::syntax::descend;

/// What a value must be in order to pass an audit. Each level includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strictness {
    /// Free of conflicts, as a definition must be.
    ConflictFree,
    /// It reads nothing that a judged document lacks. A rule's hidden fields are held to this
    /// level.
    NoMissingReads,
    /// Every expression in it can be evaluated, though types and constraints may remain.
    Complete,
    Concrete,
}

/// The first finding of each sort that an audit made.
#[derive(Clone, Default)]
pub struct AuditSummary {
    pub fatal: Option<Arc<Fault>>,
    pub incomplete: Option<Arc<Fault>>,
    pub undecided: Option<Unknown>,
}

#[derive(Clone)]
pub enum AuditFinding {
    Fault(Arc<Fault>),
    /// A constraint that cannot be checked until this is known.
    Undecided(Unknown, ValueOrigin),
}

/// The state of one walk over a value.
#[derive(Default)]
struct Audit {
    /// Every finding with the vertex where it was met. `None` if the walk stops at the first
    /// conflict.
    all: Option<Vec<(VertexId, AuditFinding)>>,
    summary: AuditSummary,
    conflicts: usize,
    /// This is the quick first pass. It skips validators, and vertices whose alternatives would
    /// have to be tried.
    is_quick_pass: bool,
    /// The quick pass skipped something, so a full one is needed.
    needs_full_pass: bool,
    /// A rule is being judged. A constraint on an unknown is then reported as undecided at every
    /// strictness, even in a definition, because it may turn out to be a conflict.
    is_judging: bool,
}

impl Audit {
    fn note(&mut self, vertex: VertexId, finding: AuditFinding) {
        match &finding {
            AuditFinding::Fault(fault) if fault.is_fatal() => {
                self.summary.fatal.get_or_insert(fault.clone());
                self.conflicts += 1;
            }
            AuditFinding::Fault(fault) => {
                self.summary.incomplete.get_or_insert(fault.clone());
            }
            AuditFinding::Undecided(unknown, _) => {
                self.summary.undecided.get_or_insert(*unknown);
            }
        }
        if let Some(all) = &mut self.all {
            all.push((vertex, finding));
        }
    }

    /// Notes a fault or an unknown, if it counts at this strictness.
    fn note_stop(
        &mut self,
        vertex: VertexId,
        stop: EvalStop,
        origin: ValueOrigin,
        strictness: Strictness,
    ) {
        let (threshold, finding) = match stop {
            EvalStop::Unknown(unknown) if self.is_judging => (
                Strictness::ConflictFree,
                AuditFinding::Undecided(unknown, origin),
            ),
            EvalStop::Unknown(unknown) => (
                Strictness::NoMissingReads,
                AuditFinding::Undecided(unknown, origin),
            ),
            EvalStop::Fault(fault) => match fault.severity {
                Severity::Undetermined => return,
                Severity::MissingInDocument => {
                    (Strictness::NoMissingReads, AuditFinding::Fault(fault))
                }
                _ if fault.is_fatal() => (Strictness::ConflictFree, AuditFinding::Fault(fault)),
                _ => (Strictness::Complete, AuditFinding::Fault(fault)),
            },
        };
        if strictness >= threshold {
            self.note(vertex, finding);
        }
    }

    fn should_stop(&self) -> bool {
        self.all.is_none() && self.summary.fatal.is_some()
    }
}

impl Evaluator {
    fn new_audit(&self) -> Audit {
        Audit {
            is_judging: self.judging.is_some(),
            ..Audit::default()
        }
    }

    /// Audits a value, and stops at the first conflict.
    ///
    /// A quick pass comes first, over the parts that have no alternatives to try. A wrong arm of a
    /// recursive schema therefore fails before the recursion is entered, which keeps the cost
    /// linear.
    pub(super) fn audit(&mut self, vertex: VertexId, strictness: Strictness) -> AuditSummary {
        let mut audit = Audit {
            is_quick_pass: true,
            ..self.new_audit()
        };
        self.audit_vertex(vertex, strictness, &mut audit);
        if audit.needs_full_pass && !audit.should_stop() {
            audit = self.new_audit();
            self.audit_vertex(vertex, strictness, &mut audit);
        }
        audit.summary.fatal = self.budget.abandoned().cloned().or(audit.summary.fatal);
        audit.summary
    }

    /// Audits a value, and gives every finding with the vertex where it was met.
    pub(super) fn findings(
        &mut self,
        vertex: VertexId,
        strictness: Strictness,
    ) -> Vec<(VertexId, AuditFinding)> {
        let mut audit = Audit {
            all: Some(Vec::new()),
            ..self.new_audit()
        };
        self.audit_vertex(vertex, strictness, &mut audit);
        match self.budget.abandoned().cloned() {
            Some(limit) => vec![(limit.vertex, AuditFinding::Fault(limit))],
            None => audit.all.unwrap_or_default(),
        }
    }

    fn audit_vertex(&mut self, vertex: VertexId, strictness: Strictness, audit: &mut Audit) {
        if self.step().is_err() || audit.should_stop() {
            return;
        }
        self.expand_or_fork(vertex, !audit.is_quick_pass);
        let own = &self.vertices[vertex];
        self.taints.absorb(own.taint);
        if matches!(own.outcome, VertexOutcome::Atom(..)) && own.body.is_none() {
            return;
        }
        // An alias of a document's value is skipped. That value is audited at its own path.
        if self.aliased_document_value(vertex).is_some() {
            return;
        }
        let is_exhaustive = audit.all.is_some();
        let mut report = |stop, origin| audit.note_stop(vertex, stop, origin, strictness);
        match own.outcome.clone() {
            VertexOutcome::Pending => return audit.needs_full_pass |= own.frame_index().is_none(),
            VertexOutcome::Unknown(unknown, deferred) => {
                return deferred
                    .map_or((), |deferred| report(EvalStop::Unknown(unknown), deferred));
            }
            VertexOutcome::Failed(fault) => {
                let hides_fields = fault.is_fatal() && fault.severity != Severity::Raised
                    || fault.severity == Severity::Undetermined;
                report(fault.into(), ValueOrigin::default());
                if hides_fields {
                    return;
                }
            }
            VertexOutcome::Choice(choice) => match choice.taken() {
                Some(taken) if strictness == Strictness::Concrete || is_exhaustive => {
                    return self.audit_vertex(taken, strictness, audit);
                }
                None if strictness == Strictness::Concrete => {
                    return self.note_not_concrete(vertex, audit);
                }
                _ => {
                    let summary = choice.audit.clone();
                    let stops = (summary.incomplete.map(EvalStop::Fault).into_iter())
                        .chain(summary.undecided.map(EvalStop::Unknown));
                    return stops.for_each(|stop| report(stop, ValueOrigin::default()));
                }
            },
            VertexOutcome::Open(_) if strictness == Strictness::Concrete => {
                self.note_not_concrete(vertex, audit)
            }
            VertexOutcome::Atom(..)
            | VertexOutcome::Open(_)
            | VertexOutcome::Struct
            | VertexOutcome::List => {}
        }
        let is_checked_elsewhere = strictness < Strictness::Concrete && self.is_mention(vertex);
        if self.vertices[vertex].body.is_some() && !is_checked_elsewhere {
            descend(|| self.audit_body(vertex, strictness, audit));
        }
    }

    fn note_not_concrete(&self, vertex: VertexId, audit: &mut Audit) {
        let conjuncts = self.vertices[vertex].conjuncts.iter();
        let origins = conjuncts.map(|conjunct| conjunct.origin());
        let fault = self.fault_of(vertex, Severity::Incomplete, FaultDetail::Open, origins);
        audit.note(vertex, AuditFinding::Fault(fault));
    }

    fn audit_body(&mut self, vertex: VertexId, strictness: Strictness, audit: &mut Audit) {
        for fault in &self.vertices[vertex].extras().failed_clauses {
            audit.note_stop(
                vertex,
                fault.clone().into(),
                ValueOrigin::default(),
                strictness,
            );
        }
        let conflicts_before = audit.conflicts;
        let around = Taint::sensitive_if(self.taints.has_absorbed_sensitive());
        for (label, child) in self.children(vertex) {
            let strictness = match label {
                _ if label.is_definition() => Strictness::ConflictFree,
                _ if label.is_hidden() => strictness.min(Strictness::NoMissingReads),
                _ => strictness,
            };
            // Each field is tracked apart, so that a secret in one does not redact the fault of the
            // next.
            let ((), taint) = self.tracked(|ev| {
                ev.taints.absorb(around);
                ev.audit_field(vertex, child, strictness, audit);
            });
            self.taints.absorb(taint);
        }
        for blocked in &self.vertices[vertex].extras().blocked {
            audit.note_stop(
                vertex,
                EvalStop::Unknown(blocked.unknown),
                blocked.body.origin(),
                strictness,
            );
        }
        let is_complete = !matches!(self.vertices[vertex].outcome, VertexOutcome::Failed(_));
        let has_new_conflict = audit.conflicts > conflicts_before;
        // Normally a conflict in a field makes it needless to run the struct's own validators. In a
        // judgement the host may waive that conflict, so they must still run.
        let skips_validators = has_new_conflict && !audit.is_judging;
        if is_complete && !skips_validators && !audit.should_stop() {
            let checks = &self.vertices[vertex].extras().checks;
            let origin = checks.first().map(|check| check.origin);
            audit.needs_full_pass |= audit.is_quick_pass && origin.is_some();
            if let (Some(origin), false) = (origin, audit.is_quick_pass)
                && let Err(stop) = self.validate(vertex)
            {
                audit.note_stop(vertex, stop, origin, strictness);
            }
        }
    }

    fn audit_field(
        &mut self,
        parent: VertexId,
        field: VertexId,
        strictness: Strictness,
        audit: &mut Audit,
    ) {
        match self.vertices[field].presence {
            Presence::Optional => {}
            _ if self.is_omitted_from_entry(field) || self.is_unconstrained_data(field) => {}
            Presence::Required => self.audit_required(parent, field, strictness, audit),
            Presence::Regular if strictness < Strictness::Concrete && self.is_trusted(field) => {}
            Presence::Regular => self.audit_vertex(field, strictness, audit),
        }
    }

    /// Audits a required field, `x!`, that has no value. The missing value is an error only where a
    /// concrete value is needed, or in a judged document, which can never gain the field. Anywhere
    /// else it is not, so it does not eliminate an arm of a disjunction.
    fn audit_required(
        &mut self,
        parent: VertexId,
        field: VertexId,
        strictness: Strictness,
        audit: &mut Audit,
    ) {
        let own = &self.vertices[field];
        let is_final = self.vertices[parent].flags.is_document_struct && own.label.is_regular();
        let is_disallowed = own.flags.disallowed;
        if is_final || strictness == Strictness::Concrete && !is_disallowed {
            let severity = if is_final {
                Severity::Conflict
            } else {
                Severity::Incomplete
            };
            let origins = own.conjuncts.iter().map(|conjunct| conjunct.origin());
            let fault = self.fault_of(field, severity, FaultDetail::Required, origins);
            audit.note(field, AuditFinding::Fault(fault));
        } else if is_disallowed || !own.conjuncts.iter().any(|conjunct| conjunct.cyclic) {
            self.audit_vertex(field, Strictness::ConflictFree, audit);
        }
    }

    /// Enforces the constraints on a struct or a list as a whole.
    pub(super) fn validate(&mut self, vertex: VertexId) -> Eval<()> {
        let own = &self.vertices[vertex];
        let checks = own.extras().checks.clone();
        if checks.is_empty() || own.flags.provisional || !self.vertices.begin_validation(vertex) {
            return Ok(());
        }
        let subject = Operand::Vertex(vertex);
        let (results, taint) = self.tracked(|ev| {
            ev.focused(vertex, |ev| {
                let results = checks
                    .iter()
                    .map(|c| ev.enforce(c, &subject, ValueOrigin::default()));
                super::fault::all(results)
            })
        });
        self.taints.absorb(taint);
        self.vertices.end_validation(vertex);
        results.map(drop)
    }
}
