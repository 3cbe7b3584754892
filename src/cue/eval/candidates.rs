//! Finds the alternatives of a vertex that survive.
//!
//! Each is tried in a *candidate*: a vertex with the same conjuncts and a *script* of the arms to
//! take. Disjunctions are decided one at a time, and the candidates are pruned and deduplicated
//! after each, so `n` disjunctions cost what their survivors do and not the product of their arms.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Evaluator;
use super::audit::{AuditSummary, Strictness};
use super::defaults::{DefaultHistory, DefaultStatus, default_statuses};
use super::disjunction::{ArmScript, Fork, MAX_LISTED};
use super::fault::{ArmFailures, Fault, Severity, Unknown};
use super::vertex::{Conjunct, Vertex, VertexFlags, VertexId, VertexOutcome};
use crate::Kind;
use crate::syntax::descend;

/// The alternatives of a vertex that survived.
pub struct Choice {
    /// The defaults come first.
    pub alternatives: SmallVec<[VertexId; 4]>,
    /// How many of the alternatives are defaults.
    pub defaults: usize,
    /// The audit of the first alternative, which is the one that is taken if any is.
    pub audit: AuditSummary,
}

#[derive(Clone)]
struct Candidate {
    /// The index of its ancestor among the candidates of the enclosing disjunction.
    parent: usize,
    vertex: VertexId,
    script: ArmScript,
    /// The next disjunction that it has to try, if any.
    fork: Option<Fork>,
    audit: AuditSummary,
    default_history: DefaultHistory,
}

enum CandidateFailure {
    Tried(Arc<Fault>),
    /// A script that is sure to fail. It is tried only if its error is needed.
    Skipped(ArmScript),
}

impl Choice {
    /// The only default, or the only alternative.
    pub fn taken(&self) -> Option<VertexId> {
        (self.defaults == 1 || self.alternatives.len() == 1).then(|| self.alternatives[0])
    }
}

impl Evaluator {
    /// Tries the alternatives of a fork. It gives `None` if they may have fields and `may_branch`
    /// is false.
    pub(super) fn branch(
        &mut self,
        w: usize,
        fork: Fork,
        may_branch: bool,
    ) -> Option<VertexOutcome> {
        let work = &self.stack[w];
        let (vertex, started) = (work.vertex, work.started);
        if let Some(fault) = fork.dead_end {
            return Some(VertexOutcome::Failed(fault));
        }
        if work.leaf().kind.overlaps(Kind::COMPOSITE) {
            if self.vertices[vertex].flags.provisional {
                let undecided = "a disjunction is not decided";
                let fault = self.fault_of(vertex, Severity::Undetermined, undecided, []);
                self.clear(vertex);
                return Some(VertexOutcome::Failed(fault));
            }
            if !may_branch {
                return None;
            }
        }
        let script = work.disjunctions.script().clone();
        if work.readers.is_awaited() || work.readers.has_read_fields() {
            self.revise(w, started, None);
        }
        self.clear(vertex);
        self.vertices.mark_from_disjunction(vertex);
        let start = Candidate {
            parent: 0,
            vertex,
            script,
            fork: Some(fork),
            audit: AuditSummary::default(),
            default_history: DefaultHistory::new(),
        };
        let mut failures = Vec::new();
        let mut survivors = self.solve(w, vec![start], 0, &mut failures);
        let failures = match survivors.is_empty() {
            true => self.faults_of(w, failures),
            false => Vec::new(),
        };
        self.stack[w].disjunctions.end_trials();
        let arms_matter = survivors.len() > 1 && self.stack[w].tasks.blockers().next().is_none();
        // While an alternative waits for a vertex further out, it is not known which ones are
        // valid.
        let waiting = survivors
            .iter()
            .filter(|_| arms_matter)
            .find_map(|candidate| {
                let unchecked = self.vertices[candidate.vertex]
                    .extras()
                    .pending_check
                    .as_ref();
                let fault = unchecked.or(candidate.audit.incomplete.as_ref())?;
                self.awaited_work(fault)
                    .is_some_and(|other| other < w)
                    .then(|| fault.clone())
            });
        if let Some(fault) = waiting {
            return Some(VertexOutcome::Failed(fault));
        }
        // Incomplete alternatives are dropped if a complete one survives.
        if survivors.iter().any(|c| c.audit.incomplete.is_none()) {
            survivors.retain(|c| c.audit.incomplete.is_none());
        }
        let standings =
            default_statuses(survivors.iter().map(|candidate| &candidate.default_history));
        Some(self.choose(w, survivors.into_iter().zip(standings).collect(), failures))
    }

    /// Decides the pending disjunctions of the candidates, all but the `floor` outermost, and gives
    /// the survivors.
    fn solve(
        &mut self,
        w: usize,
        mut frontier: Vec<Candidate>,
        floor: usize,
        failures: &mut Vec<CandidateFailure>,
    ) -> Vec<Candidate> {
        let forks = frontier
            .iter()
            .filter_map(|candidate| candidate.fork.as_ref());
        let pending = forks.map(|fork| fork.pending).max().unwrap_or(0);
        for (round, left) in (0..).zip((floor..pending).rev()) {
            let mut next = Vec::new();
            let mut tried = Vec::new();
            for (number, parent) in frontier.iter_mut().enumerate() {
                let Some(fork) = parent.fork.take_if(|fork| fork.pending > left) else {
                    next.push(parent.clone());
                    continue;
                };
                failures.extend(fork.dead_end.map(CandidateFailure::Tried));
                for viable in fork.viable {
                    let mut script = parent.script.clone();
                    script.push(viable.arm);
                    if viable.has_wrong_tag {
                        failures.push(CandidateFailure::Skipped(script));
                        continue;
                    }
                    match self.try_script(w, script, number) {
                        Ok(candidate) => tried.push(((viable.arm, viable.preference), candidate)),
                        Err(fault) => failures.push(CandidateFailure::Tried(fault)),
                    }
                }
            }
            // An arm's own disjunctions are decided for all parents together, so that a default
            // in it counts if it survives with any of them.
            tried.sort_by_key(|&(arm, _)| arm);
            let mut tried = tried.into_iter().peekable();
            while let Some(&(arm @ (_, preference), _)) = tried.peek() {
                let rivals = std::iter::from_fn(|| tried.next_if(|(other, _)| *other == arm));
                let rivals = rivals.map(|(_, candidate)| candidate).collect();
                let rivals = descend(|| self.solve(w, rivals, left, failures));
                let within = default_statuses(rivals.iter().map(|rival| &rival.default_history));
                for (rival, within) in rivals.into_iter().zip(within) {
                    let parent = &frontier[rival.parent];
                    next.push(Candidate {
                        default_history: parent.default_history.after(round, preference, within),
                        parent: parent.parent,
                        ..rival
                    });
                }
            }
            frontier = self.deduplicate(next);
        }
        frontier
    }

    fn faults_of(&mut self, w: usize, failures: Vec<CandidateFailure>) -> Vec<Arc<Fault>> {
        let fault = |failure| match failure {
            CandidateFailure::Tried(fault) => Some(fault),
            CandidateFailure::Skipped(script) => self.try_script(w, script, 0).err(),
        };
        failures.into_iter().filter_map(fault).collect()
    }

    /// A trial copy of `base`, with its conjuncts and at its depth.
    fn new_candidate(&mut self, base: VertexId) -> VertexId {
        let own = &self.vertices[base];
        self.budget.count_candidate(own.conjuncts.len());
        self.add_vertex(Vertex {
            parent: Some(base),
            depth: own.depth,
            flags: VertexFlags {
                candidate: true,
                has_orphans: false,
                is_document_struct: own.flags.is_document_struct
                    && !self.is_absent_from_document(base),
                ..own.flags
            },
            conjuncts: SmallVec::from_slice(&own.conjuncts),
            document_value: own.document_value,
            ..Vertex::root()
        })
    }

    /// Evaluates and audits one candidate.
    fn try_script(
        &mut self,
        w: usize,
        script: ArmScript,
        parent: usize,
    ) -> Result<Candidate, Arc<Fault>> {
        // Stop at once after a limit, since the rest of a round can cost several times all that
        // came before it.
        if let Some(limit) = self.budget.abandoned() {
            return Err(limit.clone());
        }
        let base = self.stack[w].vertex;
        let vertex = self.new_candidate(base);
        let (work, started) = (&mut self.stack[w], self.journal.now());
        // A round moves its candidates from list to list, and each list grows by doubling.
        let bytes = 4 * (size_of::<Candidate>() + size_of_val(&script[..]));
        work.disjunctions.begin_trial(vertex, bytes);
        work.readers.take_awaited();
        let fork = self.evaluate(vertex, &script, true);
        let (audit, read) = self.tracked(|ev| ev.examine(vertex, Strictness::Complete));
        // Results that were computed from this candidate do not hold for the next.
        if self.stack[w].readers.take_awaited() {
            self.revise(w, started, Some(base));
        }
        let own_taint = self.vertices[vertex].taint;
        let work = &mut self.stack[w];
        work.taint(own_taint);
        match audit.fatal {
            Some(fault) => {
                work.taint(if fault.sensitive {
                    read
                } else {
                    read.reads_only()
                });
                Err(fault)
            }
            None => {
                work.taint(read.reads_only());
                Ok(Candidate {
                    parent,
                    vertex,
                    script,
                    fork,
                    audit,
                    default_history: DefaultHistory::new(),
                })
            }
        }
    }

    fn deduplicate(&mut self, candidates: Vec<Candidate>) -> Vec<Candidate> {
        if candidates.len() < 2 {
            return candidates;
        }
        if let [first, second] = &candidates[..]
            && self.digest(first.vertex) != self.digest(second.vertex)
        {
            return candidates;
        }
        let mut distinct: Vec<Candidate> = Vec::new();
        let mut by_digest: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
        for candidate in candidates {
            let alike = by_digest.entry(self.digest(candidate.vertex)).or_default();
            let outline = |Candidate { fork, audit, .. }: &Candidate| {
                let doubts = (audit.incomplete.is_some(), audit.undecided.is_some());
                (fork.as_ref().map(|fork| fork.pending), doubts)
            };
            let twin = alike.iter().copied().find(|&other| {
                distinct[other].parent == candidate.parent
                    && outline(&distinct[other]) == outline(&candidate)
                    && self.equal(distinct[other].vertex, candidate.vertex)
            });
            match twin {
                Some(twin) => distinct[twin]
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

    /// Turns the survivors into an outcome: a failure if there are none, an unknown if one decides
    /// among them, and else a choice.
    fn choose(
        &mut self,
        w: usize,
        mut survivors: Vec<(Candidate, DefaultStatus)>,
        mut failures: Vec<Arc<Fault>>,
    ) -> VertexOutcome {
        let vertex = self.stack[w].vertex;
        survivors.sort_by_key(|(_, standing)| *standing != DefaultStatus::Default);
        if self.vertices[vertex].flags.is_document_struct && !self.is_absent_from_document(vertex) {
            self.keep_deciding_alternative(&mut survivors);
        }
        let Some((first, _)) = survivors.first() else {
            failures.sort_by_cached_key(|fault| self.arm_mismatch_rank(vertex, fault));
            let elimination = ArmFailures {
                unlisted: failures.len().saturating_sub(MAX_LISTED),
                causes: failures.into_iter().take(MAX_LISTED).collect(),
                attempt: None,
            };
            return VertexOutcome::Failed(self.empty_disjunction(vertex, elimination));
        };
        let choice = Choice {
            alternatives: survivors.iter().map(|(c, _)| c.vertex).collect(),
            defaults: (survivors
                .iter()
                .filter(|(_, s)| *s == DefaultStatus::Default))
            .count(),
            audit: first.audit.clone(),
        };
        let unknown_of =
            |(candidate, _): &(Candidate, _)| match self.vertices[candidate.vertex].outcome {
                VertexOutcome::Unknown(unknown, _) => Some(unknown),
                _ => candidate.audit.undecided,
            };
        let contenders = &survivors[..if choice.defaults == 1 {
            1
        } else {
            survivors.len()
        }];
        if let (Some(unknown), true) = (contenders.iter().find_map(unknown_of), survivors.len() > 1)
        {
            let kind = self.stack[w].leaf().kind;
            let deferred = self.stack[w].disjunctions.pending().next();
            let deferred = deferred
                .filter(|_| self.judging.is_some())
                .map(Conjunct::origin);
            self.vertices.extras_mut(vertex).undecided_alternatives =
                choice.alternatives.into_vec();
            return VertexOutcome::Unknown(Unknown { kind, ..unknown }, deferred);
        }
        match (&first.audit.incomplete, choice.taken()) {
            (Some(fault), None) => VertexOutcome::Failed(fault.clone()),
            _ => VertexOutcome::Choice(Arc::new(choice)),
        }
    }

    /// In a judged document, keeps only the first alternative that surely holds, if there is one. A
    /// rule adds no data, so one is enough to pass.
    fn keep_deciding_alternative(&self, survivors: &mut Vec<(Candidate, DefaultStatus)>) {
        let decides = |(candidate, _): &(Candidate, DefaultStatus)| {
            self.vertices[candidate.vertex].flags.is_document_struct
                && candidate.audit.undecided.is_none()
                && candidate.audit.incomplete.is_none()
        };
        if let Some(deciding) = survivors.iter().position(decides) {
            survivors.swap(0, deciding);
            survivors.truncate(1);
        }
    }
}
