//! Decides the disjunctions of a vertex in rounds, one disjunction for all candidates in each.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::trial::{KnownFailures, Trial};
use crate::eval::Evaluator;
use crate::eval::defaults::{ArmMark, DefaultHistory, DefaultStatus, default_statuses};
use crate::eval::disjunction::{ArmScript, Fork, Forks};
use crate::eval::fault::Fault;
use crate::ir::{Arena, Id};
use crate::syntax::descend;

/// The memory to count for one candidate. A round moves its candidates from list to list, and each
/// list grows by doubling.
pub const BYTES_PER_CANDIDATE: usize = 4 * size_of::<Candidate>();

pub struct Candidate {
    pub trial: Trial,
    pub default_history: DefaultHistory,
    /// The index of its ancestor among the candidates of the enclosing disjunction.
    parent: usize,
    script: Script,
}

/// A linked list of arms, by the last one, so that extending a script copies nothing.
type Script = Option<Id<ScriptStep>>;

#[derive(Clone, Copy)]
struct ScriptStep {
    arm: u32,
    previous: Script,
}

enum CandidateFailure {
    Tried(Arc<Fault>),
    /// A script that is sure to fail. It is tried only if its error is needed.
    Skipped(Script),
}

/// The state of the search among the alternatives of the vertex at `frame`.
struct Search {
    frame: usize,
    /// The arms that the vertex took before it forked, with which every script begins.
    forced: ArmScript,
    steps: Arena<ScriptStep>,
    failures: Vec<CandidateFailure>,
    known_failures: KnownFailures,
    has_run_ahead: bool,
}

/// The arm that a candidate took in a round, and how that arm is marked.
type TakenArm = (u32, ArmMark);

impl Search {
    fn arms(&self, script: Script) -> ArmScript {
        let steps = std::iter::successors(script, |&step| self.steps[step].previous);
        let mut arms: ArmScript = steps.map(|step| self.steps[step].arm).collect();
        arms.extend(self.forced.iter().rev().copied());
        arms.reverse();
        arms
    }
}

impl Evaluator {
    /// The candidates that survive all disjunctions from `fork` on, or else why each of them fails.
    pub(super) fn search(
        &mut self,
        frame: usize,
        fork: Fork,
    ) -> Result<Vec<Candidate>, Vec<Arc<Fault>>> {
        let mut search = Search {
            frame,
            forced: self.stack[frame].disjunctions.script().clone(),
            steps: Arena::default(),
            failures: Vec::new(),
            known_failures: KnownFailures::default(),
            has_run_ahead: false,
        };
        let vertex = self.stack[frame].vertex;
        let start = |may_run_ahead| Candidate {
            trial: Trial::start(vertex, Forks::only(fork.clone()), may_run_ahead),
            default_history: DefaultHistory::new(),
            parent: 0,
            script: None,
        };
        let first = start(self.shortcuts.are_on());
        let mut survivors = self.solve(&mut search, vec![first], 0);
        // Candidates that run ahead are merged late, so a failure could be reported twice. The
        // search is repeated without running ahead to get the errors.
        if survivors.is_empty() && search.has_run_ahead {
            search.failures.clear();
            survivors = self.solve(&mut search, vec![start(false)], 0);
        }
        if !survivors.is_empty() {
            return Ok(survivors);
        }
        let failures = std::mem::take(&mut search.failures).into_iter();
        let fault = |failure| match failure {
            CandidateFailure::Tried(fault) => Some(fault),
            CandidateFailure::Skipped(script) => self.try_script(frame, &search.arms(script)).err(),
        };
        Err(failures.filter_map(fault).collect())
    }

    /// Decides the pending disjunctions of the candidates, all but the `floor` outermost, and gives
    /// the survivors.
    fn solve(
        &mut self,
        search: &mut Search,
        mut frontier: Vec<Candidate>,
        floor: usize,
    ) -> Vec<Candidate> {
        let pending = frontier.iter().map(|one| one.trial.forks.pending());
        let pending = pending.max().unwrap_or(0);
        let mut bits_used = 0;
        for left in (floor..pending).rev() {
            let (mut next, mut tried) = (Vec::new(), Vec::new());
            let mut parents: Vec<Candidate> = Vec::new();
            for mut candidate in frontier {
                if candidate.trial.forks.pending() <= left {
                    next.push(candidate);
                    continue;
                }
                self.try_arms(search, &mut candidate, parents.len(), &mut tried);
                parents.push(candidate);
            }
            let decided = self.solve_within_arms(search, tried, left);
            // Only a round in which some candidate takes a default has a bearing on the defaults.
            let affects_defaults =
                (decided.iter()).any(|&(_, mark, within)| mark.may_be_default(within));
            let bit_index = affects_defaults.then_some(bits_used);
            bits_used += u32::from(affects_defaults);
            next.extend(decided.into_iter().map(|(candidate, mark, within)| {
                let parent = &parents[candidate.parent];
                Candidate {
                    default_history: parent.default_history.after(bit_index, mark, within),
                    parent: parent.parent,
                    ..candidate
                }
            }));
            frontier = self.deduplicate(next);
        }
        frontier
    }

    /// Decides the disjunctions inside the arms that were just taken. It gives each survivor with
    /// the mark of its arm, and its status within that arm. An arm is decided for all parents
    /// together, so that a default in it counts if it survives with any of them.
    fn solve_within_arms(
        &mut self,
        search: &mut Search,
        mut tried: Vec<(TakenArm, Candidate)>,
        floor: usize,
    ) -> Vec<(Candidate, ArmMark, DefaultStatus)> {
        let mut decided = Vec::with_capacity(tried.len());
        tried.sort_by_key(|&(arm, _)| arm);
        let mut tried = tried.into_iter().peekable();
        while let Some(&(arm @ (_, mark), _)) = tried.peek() {
            let same_arm = std::iter::from_fn(|| tried.next_if(|(other, _)| *other == arm));
            let same_arm = same_arm.map(|(_, candidate)| candidate).collect();
            let same_arm = descend(|| self.solve(search, same_arm, floor));
            let within = default_statuses(same_arm.iter().map(|one| &one.default_history));
            let same_arm = same_arm.into_iter().zip(within);
            decided.extend(same_arm.map(|(one, within)| (one, mark, within)));
        }
        decided
    }

    /// Takes each arm of the next fork of `parent`, which has this number in its round.
    fn try_arms(
        &mut self,
        search: &mut Search,
        parent: &mut Candidate,
        number: usize,
        tried: &mut Vec<(TakenArm, Candidate)>,
    ) {
        let is_passed = parent.trial.forks.is_ahead();
        search.has_run_ahead |= is_passed;
        let Some(fork) = parent.trial.forks.take_next() else {
            return;
        };
        (search.failures).extend(fork.no_arm_fault.map(CandidateFailure::Tried));
        for viable in fork.viable {
            let script = Some(search.steps.push(ScriptStep {
                arm: viable.arm,
                previous: parent.script,
            }));
            if viable.has_wrong_tag {
                search.failures.push(CandidateFailure::Skipped(script));
                continue;
            }
            let trial = match is_passed {
                true => Ok(parent.trial.follow()),
                false => {
                    let arms = search.arms(script);
                    self.try_next_arm(
                        search.frame,
                        &parent.trial,
                        &arms,
                        &mut search.known_failures,
                    )
                }
            };
            match trial {
                Ok(trial) => {
                    let candidate = Candidate {
                        trial,
                        default_history: DefaultHistory::new(),
                        parent: number,
                        script,
                    };
                    tried.push(((viable.arm, viable.mark), candidate));
                }
                Err(fault) => search.failures.push(CandidateFailure::Tried(fault)),
            }
        }
    }

    /// Merges equal candidates. Those that have run ahead are compared once the search has caught
    /// up with them.
    fn deduplicate(&mut self, candidates: Vec<Candidate>) -> Vec<Candidate> {
        let digest = |ev: &Self, Candidate { trial, .. }: &Candidate| {
            (!trial.forks.is_ahead()).then(|| ev.digest(trial.vertex))
        };
        match &candidates[..] {
            [] | [_] => return candidates,
            [first, second] if digest(self, first) != digest(self, second) => return candidates,
            _ => {}
        }
        let shape = |Candidate { trial, parent, .. }: &Candidate| {
            let unresolved = (
                trial.audit.incomplete.is_some(),
                trial.audit.undecided.is_some(),
            );
            (*parent, trial.forks.pending(), unresolved)
        };
        let mut distinct: Vec<Candidate> = Vec::new();
        let mut by_digest: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
        for candidate in candidates {
            let Some(digest) = digest(self, &candidate) else {
                distinct.push(candidate);
                continue;
            };
            let alike = by_digest.entry(digest).or_default();
            let duplicate = alike.iter().copied().find(|&other| {
                shape(&distinct[other]) == shape(&candidate)
                    && self.equal(distinct[other].trial.vertex, candidate.trial.vertex)
            });
            match duplicate {
                Some(duplicate) => distinct[duplicate]
                    .default_history
                    .merge(&candidate.default_history),
                None => {
                    alike.push(distinct.len());
                    distinct.push(candidate);
                }
            }
        }
        distinct
    }
}
