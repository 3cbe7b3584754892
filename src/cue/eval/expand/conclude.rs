//! Computes the outcome of a vertex once its conjuncts and tasks have run, and applies its checks
//! and closedness.

use std::sync::Arc;

use crate::Kind;
use crate::eval::Evaluator;
use crate::eval::fault::{EvalStop, Fault, FaultDetail, Severity, Unknown, ValueOrigin};
use crate::eval::operand::Operand;
use crate::eval::vertex::VertexOutcome;

impl Evaluator {
    /// The outcome of the vertex. With `undecided`, it is a candidate that has disjunctions left.
    pub(super) fn conclude(&mut self, frame: usize, undecided: bool) -> VertexOutcome {
        let vertex = self.stack[frame].vertex;
        if undecided {
            self.make_provisional(frame);
        }
        let outcome = self.on_behalf_of(frame, |ev| ev.outcome(frame));
        self.arrange_fields(frame);
        match outcome {
            Err(fault) if fault.is_fatal() => {
                VertexOutcome::Failed(self.as_disjunction_fault(frame, fault))
            }
            Err(fault) => {
                self.add_incomplete_placeholders(frame);
                VertexOutcome::Failed(fault)
            }
            Ok(outcome) => {
                let work = &mut self.stack[frame];
                if let VertexOutcome::Struct | VertexOutcome::List = outcome {
                    if !work.leaf.checks.is_empty() {
                        self.vertices.extras_mut(vertex).checks =
                            std::mem::take(&mut work.leaf.checks);
                    }
                    let is_exact = work
                        .structure
                        .length()
                        .is_some_and(|length| length.is_exact);
                    self.vertices
                        .finish_body(vertex, work.groups.has_ellipsis(), is_exact);
                }
                outcome
            }
        }
    }

    /// Marks a candidate and its fields as provisional. Its unfinished conjuncts may yet declare
    /// any field, so each counts as a `...` in its own groups.
    fn make_provisional(&mut self, frame: usize) {
        self.apply_patterns(frame);
        let work = &mut self.stack[frame];
        let left = work.tasks.unfinished().chain(work.disjunctions.pending());
        let left: Vec<_> = left.collect();
        left.iter()
            .for_each(|conjunct| work.groups.keep_open(conjunct.enclosure));
        let (vertex, started) = (work.vertex, work.started);
        if work.readers.has_read_fields() {
            self.revise(frame, started, None);
        }
        self.vertices.extras_mut(vertex).left_to_do =
            left.iter().filter_map(|c| c.expr()).collect();
        self.vertices.make_provisional(vertex);
    }

    fn outcome(&mut self, frame: usize) -> Result<VertexOutcome, Arc<Fault>> {
        let work = &mut self.stack[frame];
        let vertex = work.vertex;
        let flags = self.vertices[vertex].flags;
        match work.take_faults() {
            faults if faults.len() > 1 => {
                let severity = faults[0].severity;
                return Err(self.fault_of(vertex, severity, FaultDetail::Several(faults), []));
            }
            mut faults => faults.pop().map_or(Ok(()), Err)?,
        }
        if let Some(via) = work.copies.first_repeat() {
            let severity = match flags.provisional {
                true => Severity::Undetermined,
                false => Severity::Structural,
            };
            return Err(self.fault_of(vertex, severity, "structural cycle", [via.origin()]));
        }
        if let Some(unknown) = work.unknown() {
            return self
                .incomplete_beside_unknown(frame)
                .map_or(Ok(self.unknown_outcome(frame, unknown)), Err);
        }
        let is_struct = work.structure.is_struct_by_default()
            && work.leaf.kind.overlaps(Kind::STRUCT)
            || work.leaf.kind == Kind::STRUCT
                && (work.has_literal() || work.leaf.checks.is_empty());
        let outcome = if let Some((atom, origin)) = work.leaf.atom.clone() {
            let subject = Operand::Data(atom.clone());
            for check in std::mem::take(&mut work.leaf.checks) {
                match self.enforce(&check, &subject, origin) {
                    Ok(()) => {}
                    Err(EvalStop::Fault(fault)) => return Err(fault),
                    Err(EvalStop::Unknown(unknown)) => {
                        return Ok(VertexOutcome::Unknown(unknown, Some(check.origin)));
                    }
                }
            }
            VertexOutcome::Atom(atom, origin)
        } else if work.structure.length().is_some() {
            VertexOutcome::List
        } else if is_struct {
            self.close(frame);
            VertexOutcome::Struct
        } else {
            let leaf = std::mem::take(&mut work.leaf);
            leaf.check_range()
                .map_err(|leaf_conflict| self.leaf_conflict(frame, *leaf_conflict))?;
            self.stack[frame].leaf.kind = leaf.kind;
            VertexOutcome::Open(Arc::new(leaf))
        };
        self.blocking_fault(frame, &outcome)
            .map_or(Ok(outcome), Err)
    }

    /// The fault that leaves the vertex incomplete, if any. An atom need not wait for a vertex
    /// further out: in `a: b + 1, b: a - 1, a: 2`, `a` takes its atom while it waits for `b`, and
    /// is checked when `b` is done and resets it.
    fn blocking_fault(&mut self, frame: usize, outcome: &VertexOutcome) -> Option<Arc<Fault>> {
        let work = &self.stack[frame];
        let can_wait = |fault: &&Arc<Fault>| {
            matches!(outcome, VertexOutcome::Atom(..))
                && self.awaited_frame(fault).is_some_and(|other| other < frame)
        };
        let mut blockers = work.blockers();
        let blocker = blockers.find(|fault| !can_wait(fault)).cloned();
        if let (None, Some(waiting)) = (&blocker, work.tasks.blockers().next()) {
            self.vertices.extras_mut(work.vertex).pending_check = Some(waiting.clone());
        }
        blocker
    }

    /// The fault of an incomplete conjunct that is unified with an unknown. If `words.gold` is
    /// incomplete in `site.hex & words.gold`, no value of `site.hex` can change that, so it is
    /// reported now. Nothing is reported in a judgement, or if the vertex has a struct literal,
    /// whose declarations may read fields that the unknown will supply.
    fn incomplete_beside_unknown(&self, frame: usize) -> Option<Arc<Fault>> {
        let work = &self.stack[frame];
        if work.has_literal() || self.judging.is_some() {
            return None;
        }
        let mut blockers = work.tasks.blockers();
        blockers
            .find(|fault| fault.severity == Severity::Incomplete)
            .cloned()
    }

    fn unknown_outcome(&self, frame: usize, unknown: Unknown) -> VertexOutcome {
        let work = &self.stack[frame];
        let leaf = &work.leaf;
        let atom = leaf.atom.as_ref().map(|&(_, origin)| origin);
        let narrowed =
            leaf.kind != unknown.kind || work.has_literal() || work.structure.length().is_some();
        let deferred: Option<ValueOrigin> = (work.deferred_constraint().or(atom))
            .or(leaf.checks.first().map(|check| check.origin))
            .or(work.disjunctions.pending().next().map(|c| c.origin()))
            .or(narrowed.then_some(leaf.origin))
            .or(work.tasks.unfinished().next().map(|c| c.origin()));
        let kind = leaf.kind;
        VertexOutcome::Unknown(Unknown { kind, ..unknown }, deferred)
    }
}
