//! Turns what the conjuncts of a vertex have said into its outcome.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Evaluator;
use super::fault::{Fault, Origin, Problem, Severity, Stop, Unknown};
use super::operand::Operand;
use super::vertex::Outcome;
use crate::Kind;

impl Evaluator {
    /// With `undecided`, the vertex is a candidate that has disjunctions left.
    pub(super) fn conclude(&mut self, w: usize, undecided: bool) -> Outcome {
        let vertex = self.stack[w].vertex;
        if undecided {
            self.make_provisional(w);
        }
        let outcome = self.on_behalf(w, |ev| ev.outcome(w));
        self.arrange_fields(w);
        match outcome {
            Err(fault) if fault.is_fatal() => Outcome::Failed(self.blame_disjunction(w, fault)),
            Err(fault) => {
                self.haunt_incomplete(w);
                Outcome::Failed(fault)
            }
            Ok(outcome) => {
                let work = &mut self.stack[w];
                if let Outcome::Struct | Outcome::List = outcome {
                    let own = &mut self.vertices[vertex];
                    if !work.leaf.checks.is_empty() {
                        own.extras_mut().checks = std::mem::take(&mut work.leaf.checks);
                    }
                    let body = own.body_mut();
                    body.extensible = !work.open.is_empty();
                    body.closed |= work.length.is_some_and(|length| length.is_exact);
                }
                outcome
            }
        }
    }

    /// Whatever is left to do may yet declare any field, for the groups that it counts for.
    fn make_provisional(&mut self, w: usize) {
        self.apply_patterns(w);
        let work = &mut self.stack[w];
        let left = work.tasks.unfinished().chain(work.disjunctions.pending());
        let left: Vec<_> = left.collect();
        work.open
            .extend(left.iter().map(|conjunct| conjunct.enclosure));
        let (vertex, started) = (work.vertex, work.started);
        if !work.observed.is_empty() {
            self.revise(w, started, None);
        }
        self.vertices[vertex].extras_mut().left_to_do =
            left.iter().filter_map(|c| c.expr()).collect();
        self.vertices[vertex].traits.provisional = true;
        for (_, child) in self.children(vertex) {
            self.vertices[child].traits.provisional = true;
        }
    }

    fn outcome(&mut self, w: usize) -> Result<Outcome, Arc<Fault>> {
        let work = &mut self.stack[w];
        let vertex = work.vertex;
        let traits = self.vertices[vertex].traits;
        match std::mem::take(&mut work.faults) {
            faults if faults.len() > 1 => {
                let severity = faults[0].severity;
                return Err(self.fault_of(vertex, severity, Problem::Several(faults), []));
            }
            mut faults => faults.pop().map_or(Ok(()), Err)?,
        }
        if let Some(&(via, _)) = work.copies.repeats.first() {
            let severity = match traits.provisional {
                true => Severity::Undetermined,
                false => Severity::Structural,
            };
            return Err(self.fault_of(vertex, severity, "structural cycle", [via.origin()]));
        }
        if let Some(unknown) = work.unknown {
            return self
                .lack_beside_unknown(w)
                .map_or(Ok(self.unknown_outcome(w, unknown)), Err);
        }
        let is_struct = work.struct_by_default && work.leaf.kind.overlaps(Kind::STRUCT)
            || work.leaf.kind == Kind::STRUCT
                && (work.has_literal() || work.leaf.checks.is_empty());
        let outcome = if let Some((atom, origin)) = work.leaf.atom.clone() {
            let subject = Operand::Data(atom.clone());
            for check in std::mem::take(&mut work.leaf.checks) {
                match self.enforce(&check, &subject, origin) {
                    Ok(()) => {}
                    Err(Stop::Fault(fault)) => return Err(fault),
                    Err(Stop::Unknown(unknown)) => {
                        return Ok(Outcome::Unknown(unknown, Some(check.origin)));
                    }
                }
            }
            Outcome::Atom(atom, origin)
        } else if work.length.is_some() {
            Outcome::List
        } else if is_struct {
            self.settle_closedness(w);
            Outcome::Struct
        } else {
            let leaf = std::mem::take(&mut work.leaf);
            leaf.check_range().map_err(|clash| self.clash(w, *clash))?;
            self.stack[w].leaf.kind = leaf.kind;
            Outcome::Open(Arc::new(leaf))
        };
        self.blocker(w, &outcome).map_or(Ok(outcome), Err)
    }

    /// A blocked task may be about to allow a field, and so may anything around a provisional one.
    fn settle_closedness(&mut self, w: usize) {
        let work = &self.stack[w];
        let traits = self.vertices[work.vertex].traits;
        if work.groups.is_empty() || traits.provisional && !traits.candidate {
            return;
        }
        let blocked = work.tasks.unfinished().map(|conjunct| conjunct.enclosure);
        let open: SmallVec<[_; 4]> = work.open.iter().copied().chain(blocked).collect();
        let groups = work.groups.clone();
        self.close(work.vertex, &groups, &open);
    }

    /// In `a: b + 1, b: a - 1, a: 2`, `a` takes its atom while it waits for `b`, and is checked
    /// when `b` is done and resets it.
    fn blocker(&mut self, w: usize, outcome: &Outcome) -> Option<Arc<Fault>> {
        let work = &self.stack[w];
        let can_wait = |fault: &&Arc<Fault>| {
            matches!(outcome, Outcome::Atom(..))
                && self.awaited_work(fault).is_some_and(|other| other < w)
        };
        let mut blockers = work.tasks.blockers().chain(&work.incomplete);
        let blocker = blockers.find(|fault| !can_wait(fault)).cloned();
        if let (None, Some(waiting)) = (&blocker, work.tasks.blockers().next()) {
            self.vertices[work.vertex].extras_mut().unchecked = Some(waiting.clone());
        }
        blocker
    }

    /// In `site.hex & words.gold`, no value of the first mends the second. The declarations of a
    /// struct are another matter: they may read fields that the unknown brings.
    fn lack_beside_unknown(&self, w: usize) -> Option<Arc<Fault>> {
        let work = &self.stack[w];
        if work.has_literal() || self.judging.is_some() {
            return None;
        }
        let mut blockers = work.tasks.blockers();
        blockers
            .find(|fault| fault.severity == Severity::Incomplete)
            .cloned()
    }

    fn unknown_outcome(&self, w: usize, unknown: Unknown) -> Outcome {
        let work = &self.stack[w];
        let leaf = &work.leaf;
        let atom = leaf.atom.as_ref().map(|&(_, origin)| origin);
        let narrowed = leaf.kind != unknown.kind || work.has_literal() || work.length.is_some();
        let hinge: Option<Origin> = (work.hinge.or(atom))
            .or(leaf.checks.first().map(|check| check.origin))
            .or(work.disjunctions.pending().next().map(|c| c.origin()))
            .or(narrowed.then_some(leaf.origin))
            .or(work.tasks.unfinished().next().map(|c| c.origin()));
        let kind = leaf.kind;
        Outcome::Unknown(Unknown { kind, ..unknown }, hinge)
    }
}
