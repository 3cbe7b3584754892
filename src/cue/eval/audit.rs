//! The deep check: expands everything below a vertex, and finds what is wrong there.

use std::sync::Arc;

use super::Evaluator;
use super::fault::{Eval, Fault, Origin, Problem, Severity, Stop, Unknown};
use super::operand::Operand;
use super::taint::Taint;
use super::vertex::{Outcome, VertexId};
use crate::Presence;
use crate::syntax::descend;

/// What a value must be in order to pass. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Demand {
    /// Free of conflicts, as a definition must be.
    Sound,
    /// Reading nothing that a judged document lacks, as a rule's hidden fields must be.
    Founded,
    /// With every expression evaluated, though types and constraints may remain.
    Complete,
    Concrete,
}

/// The first finding of each sort.
#[derive(Clone, Default)]
pub struct Health {
    pub fatal: Option<Arc<Fault>>,
    pub incomplete: Option<Arc<Fault>>,
    pub undecided: Option<Unknown>,
}

pub enum Finding {
    Fault(Arc<Fault>),
    /// A constraint that cannot be checked until this is known.
    Undecided(Unknown, Origin),
}

#[derive(Default)]
struct Audit {
    /// Every finding with the vertex where it was met, if all are wanted.
    all: Option<Vec<(VertexId, Finding)>>,
    health: Health,
    conflicts: usize,
    /// Vertices that would have to try alternatives are left out.
    is_probe: bool,
    left_out: bool,
    /// A conflict counts even in a definition, so a rule hangs on an unknown there too.
    is_judging: bool,
}

impl Audit {
    fn note(&mut self, vertex: VertexId, finding: Finding) {
        match &finding {
            Finding::Fault(fault) if fault.is_fatal() => {
                self.health.fatal.get_or_insert(fault.clone());
                self.conflicts += 1;
            }
            Finding::Fault(fault) => drop(self.health.incomplete.get_or_insert(fault.clone())),
            Finding::Undecided(unknown, _) => drop(self.health.undecided.get_or_insert(*unknown)),
        }
        if let Some(all) = &mut self.all {
            all.push((vertex, finding));
        }
    }

    fn stop(&mut self, vertex: VertexId, stop: Stop, origin: Origin, demand: Demand) {
        let (least, finding) = match stop {
            Stop::Unknown(unknown) if self.is_judging => {
                (Demand::Sound, Finding::Undecided(unknown, origin))
            }
            Stop::Unknown(unknown) => (Demand::Founded, Finding::Undecided(unknown, origin)),
            Stop::Fault(fault) => match fault.severity {
                Severity::Undetermined => return,
                Severity::Lacking => (Demand::Founded, Finding::Fault(fault)),
                _ if fault.is_fatal() => (Demand::Sound, Finding::Fault(fault)),
                _ => (Demand::Complete, Finding::Fault(fault)),
            },
        };
        if demand >= least {
            self.note(vertex, finding);
        }
    }

    fn is_over(&self) -> bool {
        self.all.is_none() && self.health.fatal.is_some()
    }
}

impl Evaluator {
    fn audit(&self) -> Audit {
        Audit {
            is_judging: self.judging.is_some(),
            ..Audit::default()
        }
    }

    /// Stops at the first conflict. It looks first where no alternatives need trying, so that a
    /// wrong arm of a recursive schema fails before the recursion, and the cost stays linear.
    pub(super) fn examine(&mut self, vertex: VertexId, demand: Demand) -> Health {
        let mut audit = Audit {
            is_probe: true,
            ..self.audit()
        };
        self.walk(vertex, demand, &mut audit);
        if audit.left_out && !audit.is_over() {
            audit = self.audit();
            self.walk(vertex, demand, &mut audit);
        }
        audit.health.fatal = self.abandoned.clone().or(audit.health.fatal);
        audit.health
    }

    pub(super) fn findings(
        &mut self,
        vertex: VertexId,
        demand: Demand,
    ) -> Vec<(VertexId, Finding)> {
        let mut audit = Audit {
            all: Some(Vec::new()),
            ..self.audit()
        };
        self.walk(vertex, demand, &mut audit);
        match self.abandoned.clone() {
            Some(limit) => vec![(limit.vertex, Finding::Fault(limit))],
            None => audit.all.unwrap_or_default(),
        }
    }

    fn walk(&mut self, vertex: VertexId, demand: Demand, audit: &mut Audit) {
        if self.step().is_err() || audit.is_over() {
            return;
        }
        self.expand_or_fork(vertex, !audit.is_probe);
        let own = &self.vertices[vertex];
        self.taints.absorb(own.taint);
        if matches!(own.outcome, Outcome::Atom(..)) && own.body.is_none() {
            return;
        }
        // What the rule asks of that value is audited where the document has it.
        if self.named_by(vertex).is_some() {
            return;
        }
        let is_exhaustive = audit.all.is_some();
        let mut report = |stop, origin| audit.stop(vertex, stop, origin, demand);
        match own.outcome.clone() {
            Outcome::Pending => return audit.left_out |= own.work().is_none(),
            Outcome::Unknown(unknown, hinge) => {
                return hinge.map_or((), |hinge| report(Stop::Unknown(unknown), hinge));
            }
            Outcome::Failed(fault) => {
                let hides_fields = fault.is_fatal() && fault.severity != Severity::Raised
                    || fault.severity == Severity::Undetermined;
                report(fault.into(), Origin::default());
                if hides_fields {
                    return;
                }
            }
            Outcome::Choice(choice) => match choice.taken() {
                Some(taken) if demand == Demand::Concrete || is_exhaustive => {
                    return self.walk(taken, demand, audit);
                }
                None if demand == Demand::Concrete => return self.note_open(vertex, audit),
                _ => {
                    let health = choice.health.clone();
                    let stops = (health.incomplete.map(Stop::Fault).into_iter())
                        .chain(health.undecided.map(Stop::Unknown));
                    return stops.for_each(|stop| report(stop, Origin::default()));
                }
            },
            Outcome::Open(_) if demand == Demand::Concrete => self.note_open(vertex, audit),
            Outcome::Atom(..) | Outcome::Open(_) | Outcome::Struct | Outcome::List => {}
        }
        let is_checked_elsewhere = demand < Demand::Concrete && self.is_mention(vertex);
        if self.vertices[vertex].body.is_some() && !is_checked_elsewhere {
            descend(|| self.walk_body(vertex, demand, audit));
        }
    }

    fn note_open(&self, vertex: VertexId, audit: &mut Audit) {
        let conjuncts = self.vertices[vertex].conjuncts.iter();
        let origins = conjuncts.map(|conjunct| conjunct.origin());
        let fault = self.fault_of(vertex, Severity::Incomplete, Problem::Open, origins);
        audit.note(vertex, Finding::Fault(fault));
    }

    fn walk_body(&mut self, vertex: VertexId, demand: Demand, audit: &mut Audit) {
        for fault in &self.vertices[vertex].extras().failed_clauses {
            audit.stop(vertex, fault.clone().into(), Origin::default(), demand);
        }
        let conflicts_before = audit.conflicts;
        let around = Taint::sensitive_if(self.taints.in_sensitive());
        for (label, child) in self.children(vertex) {
            let demand = match label {
                _ if label.is_definition() => Demand::Sound,
                _ if label.is_hidden() => demand.min(Demand::Founded),
                _ => demand,
            };
            // A secret in one field has no bearing on the words of a fault in the next.
            let ((), taint) = self.tracked(|ev| {
                ev.taints.absorb(around);
                ev.walk_field(vertex, child, demand, audit);
            });
            self.taints.absorb(taint);
        }
        for blocked in &self.vertices[vertex].extras().blocked {
            audit.stop(
                vertex,
                Stop::Unknown(blocked.unknown),
                blocked.body.origin(),
                demand,
            );
        }
        let is_complete = !matches!(self.vertices[vertex].outcome, Outcome::Failed(_));
        let has_new_conflict = audit.conflicts > conflicts_before;
        // The host may overlook a judged conflict, so it must not hide a constraint on what lies around it.
        let is_spared = has_new_conflict && !audit.is_judging;
        if is_complete && !is_spared && !audit.is_over() {
            let checks = &self.vertices[vertex].extras().checks;
            let origin = checks.first().map(|check| check.origin);
            audit.left_out |= audit.is_probe && origin.is_some();
            if let (Some(origin), false) = (origin, audit.is_probe)
                && let Err(stop) = self.validate(vertex)
            {
                audit.stop(vertex, stop, origin, demand);
            }
        }
    }

    fn walk_field(&mut self, parent: VertexId, field: VertexId, demand: Demand, audit: &mut Audit) {
        match self.vertices[field].presence {
            Presence::Optional => {}
            _ if self.is_lacked(field) || self.is_bare_data(field) => {}
            Presence::Required => self.walk_required(parent, field, demand, audit),
            Presence::Regular if demand < Demand::Concrete && self.is_trusted(field) => {}
            Presence::Regular => self.walk(field, demand, audit),
        }
    }

    /// An unmet `x!` does not prune a disjunct, unless a document could never come to meet it.
    fn walk_required(
        &mut self,
        parent: VertexId,
        field: VertexId,
        demand: Demand,
        audit: &mut Audit,
    ) {
        let own = &self.vertices[field];
        let is_final = self.vertices[parent].traits.document && own.label.is_regular();
        let is_stray = own.traits.disallowed;
        if is_final || demand == Demand::Concrete && !is_stray {
            let severity = if is_final {
                Severity::Conflict
            } else {
                Severity::Incomplete
            };
            let origins = own.conjuncts.iter().map(|conjunct| conjunct.origin());
            let fault = self.fault_of(field, severity, Problem::Required, origins);
            audit.note(field, Finding::Fault(fault));
        } else if is_stray || !own.conjuncts.iter().any(|conjunct| conjunct.cyclic) {
            self.walk(field, Demand::Sound, audit);
        }
    }

    /// Whether only generated code says anything of this vertex. That code is sound, but its
    /// constants conflict where two of its types are unified.
    pub(super) fn is_trusted(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        let is_generated =
            |expr: crate::ir::ExprId| self.trusted.contains(&self.code().nodes[expr].source);
        !self.trusted.is_empty()
            && !own.traits.disallowed
            && (own.conjuncts.iter()).all(|conjunct| conjunct.expr().is_some_and(is_generated))
            && (own.conjuncts.windows(2))
                .all(|pair| self.literal(&pair[0]) == self.literal(&pair[1]))
    }

    /// Enforces the constraints on a struct or a list as a whole.
    pub(super) fn validate(&mut self, vertex: VertexId) -> Eval<()> {
        let own = &mut self.vertices[vertex];
        let checks = own.extras().checks.clone();
        if checks.is_empty() || own.traits.being_validated || own.traits.provisional {
            return Ok(());
        }
        own.traits.being_validated = true;
        let subject = Operand::Vertex(vertex);
        let (results, taint) = self.tracked(|ev| {
            ev.focused(vertex, |ev| {
                let results = checks
                    .iter()
                    .map(|c| ev.enforce(c, &subject, Origin::default()));
                super::fault::all(results)
            })
        });
        self.taints.absorb(taint);
        self.vertices[vertex].traits.being_validated = false;
        results.map(drop)
    }
}
