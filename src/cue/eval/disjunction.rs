//! Decides the disjunctions of a vertex as far as that is possible without trying their arms.
//!
//! ```cue
//! x: {kind: "a", n: 1} | {kind: "b", n: 2}
//! x: {kind: string, m: n + 1, n: int}    // `m` differs by arm, so no field can be shared
//! ```
//!
//! An arm of the wrong kind or with the wrong literal is dropped without being evaluated, and if
//! only one is left it is added in place. Otherwise the vertex *forks*, and `candidates` tries the
//! arms.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Evaluator;
use super::defaults::ArmMark;
use super::env::EnvId;
use super::fault::{ArmFailures, Fault, FaultDetail, Severity};
use super::order::{Turn, TurnTiming};
use super::small_map::SmallMap;
use super::vertex::{Conjunct, ConjunctTerm, VertexId};
use crate::Kind;
use crate::ir::{Arm, Expr, ExprId, IdRange};

/// How many arms of a failed enumeration get an error of their own.
pub const MAX_LISTED: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Arms {
    Written(IdRange<Arm>, EnvId),
    /// The argument of `or`.
    Computed(IdRange<VertexId>),
}

/// The index of the arm to take in each disjunction, in the order in which they are decided.
pub type ArmScript = SmallVec<[u32; 4]>;

/// The arms that a candidate must take. A vertex that is not a candidate gets the default, which
/// has an empty script.
#[derive(Clone, Copy, Default)]
pub struct Replay<'a> {
    pub script: &'a [u32],
    /// When the script ends, the candidate goes on through each fork that has only one arm to try.
    pub runs_ahead: bool,
}

/// The disjunctions of one vertex in progress.
#[derive(Default)]
pub struct Disjunctions {
    /// The undecided disjunctions. The last is next, so one inside an arm is decided before those
    /// around it.
    pending: SmallVec<[(Conjunct, Arms, Turn); 1]>,
    /// The arms taken so far, and for a candidate also those still to take.
    script: ArmScript,
    /// How many arms of the script have been taken.
    decided: usize,
    /// The arm that was taken in each disjunction.
    taken: SmallMap<Arms, u32>,
    /// The vertex is a candidate, which was given a script.
    is_replay: bool,
    runs_ahead: bool,
    /// The forks that the candidate went through by running ahead (see `candidates::trial`).
    passed: Vec<Fork>,
    /// The first disjunction that was decided in place, because only one arm was viable.
    forced: Option<(Conjunct, Arms)>,
    /// The candidate being tried, which references to the vertex lead to.
    candidate: Option<VertexId>,
    /// The memory that the lists of candidates take until the vertex is done, not counting their
    /// vertices.
    bytes: usize,
}

/// A disjunction that has to be decided by trying its arms.
#[derive(Clone)]
pub struct Fork {
    pub viable: SmallVec<[ViableArm; 4]>,
    /// If no arm is viable, the fault that says why.
    pub no_arm_fault: Option<Arc<Fault>>,
    /// How many disjunctions are pending, with this one.
    pending: usize,
}

/// The forks that a candidate met after its script.
#[derive(Default)]
pub struct Forks {
    /// Those that it ran through, last first.
    passed: Vec<Fork>,
    /// The one at which it stopped, if it did not finish.
    stop: Option<Fork>,
}

/// An arm that its kind and literal do not rule out.
#[derive(Clone, Copy)]
pub struct ViableArm {
    pub arm: u32,
    pub mark: ArmMark,
    /// One of its fields is sure to conflict, so it is tried only to explain a failure.
    pub has_wrong_tag: bool,
}

impl Fork {
    /// The arm to try, if there is exactly one.
    fn only_arm(&self) -> Option<u32> {
        let mut possible = self.viable.iter().filter(|arm| !arm.has_wrong_tag);
        let first = possible.next()?;
        possible.next().is_none().then_some(first.arm)
    }
}

impl Forks {
    pub fn only(fork: Fork) -> Forks {
        Forks {
            passed: Vec::new(),
            stop: Some(fork),
        }
    }

    /// Whether the candidate has passed the next fork already.
    pub fn is_ahead(&self) -> bool {
        !self.passed.is_empty()
    }

    pub fn passed_arms(&self) -> impl Iterator<Item = u32> {
        self.passed.iter().rev().filter_map(Fork::only_arm)
    }

    /// How many disjunctions are pending at the next fork.
    pub fn pending(&self) -> usize {
        let next = self.passed.last().or(self.stop.as_ref());
        next.map_or(0, |fork| fork.pending)
    }

    pub fn take_next(&mut self) -> Option<Fork> {
        self.passed.pop().or_else(|| self.stop.take())
    }
}

impl Disjunctions {
    pub fn following(Replay { script, runs_ahead }: Replay) -> Disjunctions {
        Disjunctions {
            script: ArmScript::from_slice(script),
            is_replay: !script.is_empty(),
            runs_ahead,
            ..Disjunctions::default()
        }
    }

    /// Takes the forks that the candidate has passed, together with the one at which it stops.
    pub fn take_forks(&mut self, stop: Option<Fork>) -> Forks {
        let mut passed = std::mem::take(&mut self.passed);
        passed.reverse();
        Forks { passed, stop }
    }

    /// Adds an arm of a fork to the script if it needs no trial, and else gives the fork back.
    fn take_without_trial(&mut self, fork: Fork, of: Conjunct, arms: Arms) -> Result<u32, Fork> {
        let arm = match fork.viable[..] {
            [only] if !self.is_replay => {
                self.forced.get_or_insert((of, arms));
                only.arm
            }
            _ if let (Some(arm), true) = (fork.only_arm(), self.runs_ahead) => {
                self.passed.push(fork);
                arm
            }
            _ => return Err(fork),
        };
        self.script.push(arm);
        Ok(arm)
    }

    pub fn script(&self) -> &ArmScript {
        &self.script
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn candidate(&self) -> Option<VertexId> {
        self.candidate
    }

    /// Redirects references to the vertex to a new candidate. `bytes` is the memory that the
    /// candidate takes in the lists of the search.
    pub fn begin_trial(&mut self, candidate: VertexId, bytes: usize) {
        self.candidate = Some(candidate);
        self.bytes += bytes;
    }

    /// Ends the redirection, so that references lead to the vertex itself again.
    pub fn end_trials(&mut self) {
        self.candidate = None;
    }

    pub fn has_decided(&self) -> bool {
        self.decided > 0
    }

    pub fn pending(&self) -> impl Iterator<Item = Conjunct> {
        self.pending.iter().map(|&(conjunct, ..)| conjunct)
    }
}

impl Evaluator {
    pub(super) fn defer_disjunction(&mut self, frame: usize, conjunct: Conjunct, arms: Arms) {
        let work = &mut self.stack[frame];
        let turn = work.arrivals.enqueue(TurnTiming::Arm);
        work.disjunctions.pending.push((conjunct, arms, turn));
    }

    fn arms(&self, of: Conjunct, arms: Arms) -> impl Iterator<Item = (Conjunct, ArmMark)> {
        let (count, is_marked) = match arms {
            Arms::Computed(values) => (values.len(), false),
            Arms::Written(arms, _) => {
                let arms = &self.code().arms[arms];
                (arms.len(), arms.iter().any(|arm| arm.is_default))
            }
        };
        (0..count).map(move |at| match arms {
            Arms::Computed(values) => (
                of.with(ConjunctTerm::Copy(self.elements[values][at])),
                ArmMark::Unmarked,
            ),
            Arms::Written(arms, env) => {
                let arm = self.code().arms[arms][at];
                let mut value = of.with(ConjunctTerm::Expr(arm.value, env));
                value.ignores_defaults |= is_marked && !arm.is_default;
                match (is_marked && !of.ignores_defaults, arm.is_default) {
                    (false, _) => (value, ArmMark::Unmarked),
                    (true, true) => (value, ArmMark::Default),
                    (true, false) => (value, ArmMark::Other),
                }
            }
        })
    }

    /// Whether an arm's kind or literal alone rules it out.
    fn excludes(&self, frame: usize, arm: ExprId) -> bool {
        let leaf = self.stack[frame].leaf();
        let kind = match self.code().expr(arm) {
            Expr::Constant(id) => {
                let constant = &self.code().constants[id];
                if (leaf.atom.as_ref()).is_some_and(|(atom, _)| atom != constant) {
                    return true;
                }
                constant.kind()
            }
            Expr::Type(kind) | Expr::Interpolation(kind, _) => kind,
            Expr::Struct(literal) if !literal.may_be_scalar => Kind::STRUCT,
            Expr::List { .. } => Kind::LIST,
            _ => return false,
        };
        !leaf.kind.overlaps(kind)
    }

    /// Takes an arm of the next disjunction if the script names it or only one is viable, and says
    /// whether it did. `Err` means that the arms have to be tried.
    pub(super) fn decide_disjunction(&mut self, frame: usize) -> Result<bool, Fork> {
        let work = &self.stack[frame];
        let own = &work.disjunctions;
        let Some(&(of, written, turn)) = own.pending.last() else {
            return Ok(false);
        };
        // The same disjunction can be reached through two references, and must take the same arm
        // both times.
        let earlier = own.taken.get(written);
        let viable = || {
            (0..).zip(self.arms(of, written)).filter(|(at, (arm, _))| {
                earlier.is_none_or(|taken| taken == *at)
                    && !arm.expr().is_some_and(|arm| self.excludes(frame, arm))
            })
        };
        let taken = match own.script.get(own.decided) {
            Some(&arm) => arm,
            None if work.unknown().is_some() && viable().next().is_some() => return Ok(false),
            None => {
                let viable = viable().map(|(arm, (value, mark))| ViableArm {
                    arm,
                    mark,
                    has_wrong_tag: self.contradicts_tag(work.vertex, value),
                });
                let viable: SmallVec<_> = viable.collect();
                let fork = Fork {
                    no_arm_fault: (viable.is_empty())
                        .then(|| self.all_arms_fault(frame, of, written, None)),
                    pending: own.pending.len(),
                    viable,
                };
                let own = &mut self.stack[frame].disjunctions;
                own.take_without_trial(fork, of, written)?
            }
        };
        let work = &mut self.stack[frame];
        work.disjunctions.pending.pop();
        work.disjunctions.decided += 1;
        work.disjunctions.taken.insert_new(written, taken);
        self.vertices.mark_from_disjunction(work.vertex);
        let arm = self.arms(of, written).nth(taken as usize);
        if let Some((arm, _)) = arm {
            self.in_turn(frame, turn, |ev| ev.add(frame, arm));
        }
        Ok(true)
    }

    /// Restates a conflict as the failure of a disjunction, where that applies. A vertex that fails
    /// before its disjunction is tried, or in the only viable arm, has failed in every arm.
    pub(super) fn as_disjunction_fault(&self, frame: usize, fault: Arc<Fault>) -> Arc<Fault> {
        let own = &self.stack[frame].disjunctions;
        let is_own =
            fault.severity == Severity::Conflict && fault.vertex == self.stack[frame].vertex;
        let is_disallowed = matches!(fault.detail, FaultDetail::NotAllowed(_));
        match own
            .forced
            .or(own.pending.last().map(|&(of, arms, _)| (of, arms)))
        {
            Some((of, arms)) if is_own && !is_disallowed && !own.is_replay => {
                self.all_arms_fault(frame, of, arms, Some(fault))
            }
            _ => fault,
        }
    }

    /// The fault of a disjunction in which every arm fails. An arm that its kind or literal rules
    /// out gets a cause of its own, and `rest` is the cause for all the others.
    fn all_arms_fault(
        &self,
        frame: usize,
        of: Conjunct,
        arms: Arms,
        rest: Option<Arc<Fault>>,
    ) -> Arc<Fault> {
        let work = &self.stack[frame];
        let mut arm_failures = ArmFailures {
            causes: rest.into_iter().collect(),
            ..ArmFailures::default()
        };
        for (arm, _) in self.arms(of, arms) {
            let Some(expr) = arm.expr().filter(|&arm| self.excludes(frame, arm)) else {
                continue;
            };
            if arm_failures.causes.len() == MAX_LISTED {
                arm_failures.unlisted += 1;
                continue;
            }
            let mut leaf = work.leaf().clone();
            let merged = match self.code().expr(expr) {
                Expr::Constant(id) => leaf.set(self.code().constants[id].clone(), arm.origin()),
                Expr::Type(kind) | Expr::Interpolation(kind, _) => leaf.narrow(kind, arm.origin()),
                Expr::List { .. } => leaf.narrow(Kind::LIST, arm.origin()),
                _ => leaf.narrow(Kind::STRUCT, arm.origin()),
            };
            (arm_failures.causes).extend(
                merged
                    .err()
                    .map(|leaf_conflict| self.leaf_conflict(frame, *leaf_conflict)),
            );
        }
        if let (Some((atom, _)), Arms::Written(arms, _)) = (&work.leaf().atom, arms) {
            arm_failures.unmatched_atom = Some((atom.clone(), arms));
        }
        self.empty_disjunction(work.vertex, arm_failures)
    }

    /// The fault of a disjunction with no arm left. A single cause is reported as itself.
    pub(super) fn empty_disjunction(
        &self,
        vertex: VertexId,
        mut arm_failures: ArmFailures,
    ) -> Arc<Fault> {
        // `x | error("…")` replaces the errors of the other arms.
        let is_custom = |cause: &Arc<Fault>| {
            cause.severity == Severity::Raised && self.vertices.canonical(cause.vertex) == vertex
        };
        if arm_failures.causes.iter().any(is_custom) {
            arm_failures.causes.retain(is_custom);
            arm_failures.unlisted = 0;
        }
        if let ([only], 0) = (arm_failures.causes.as_slice(), arm_failures.unlisted) {
            return only.clone();
        }
        let is_structural = |cause: &Arc<Fault>| cause.severity == Severity::Structural;
        let severity = match arm_failures.causes.iter().any(is_structural) {
            true => Severity::Structural,
            false => Severity::Conflict,
        };
        self.fault_of(
            vertex,
            severity,
            FaultDetail::EmptyDisjunction(arm_failures),
            [],
        )
    }
}
