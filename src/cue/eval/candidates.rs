//! Finds the alternatives of a vertex that survive.
//!
//! Each is tried in a *candidate*: a vertex with the same conjuncts and a *script* of the arms to
//! take. Disjunctions are decided one at a time, and the candidates are pruned and deduplicated
//! after each, so `n` disjunctions cost what their survivors do and not the product of their arms.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Evaluator;
use super::audit::{Demand, Health};
use super::defaults::{Record, Standing, standings};
use super::disjunction::{Fork, MAX_LISTED, Script};
use super::fault::{Elimination, Fault, Severity, Unknown};
use super::vertex::{Conjunct, Outcome, Traits, VertexId};
use crate::Kind;
use crate::ir::Label;
use crate::syntax::descend;

pub struct Choice {
    /// The defaults come first.
    pub alternatives: SmallVec<[VertexId; 4]>,
    pub defaults: usize,
    /// Of the alternative that is taken.
    pub health: Health,
}

#[derive(Clone)]
struct Candidate {
    /// Its ancestor among the candidates of the disjunction around those being decided.
    parent: usize,
    vertex: VertexId,
    script: Script,
    fork: Option<Fork>,
    health: Health,
    record: Record,
}

enum Failure {
    Met(Arc<Fault>),
    /// Of a script that was not tried.
    Foreseen(Script),
}

impl Choice {
    pub fn taken(&self) -> Option<VertexId> {
        (self.defaults == 1 || self.alternatives.len() == 1).then(|| self.alternatives[0])
    }
}

impl Evaluator {
    /// Tries the alternatives. It gives nothing if they may have fields and not `may_branch`.
    pub(super) fn branch(&mut self, w: usize, fork: Fork, may_branch: bool) -> Option<Outcome> {
        let work = &self.stack[w];
        let (vertex, started) = (work.vertex, work.started);
        if let Some(fault) = fork.dead_end {
            return Some(Outcome::Failed(fault));
        }
        if work.leaf.kind.overlaps(Kind::COMPOSITE) {
            if self.vertices[vertex].traits.provisional {
                let undecided = "a disjunction is not decided";
                let fault = self.fault_of(vertex, Severity::Undetermined, undecided, []);
                self.clear(vertex);
                return Some(Outcome::Failed(fault));
            }
            if !may_branch {
                return None;
            }
        }
        let script = work.disjunctions.script.clone();
        if work.awaited || !work.observed.is_empty() {
            self.revise(w, started, None);
        }
        self.clear(vertex);
        self.vertices[vertex].traits.chosen = true;
        let start = Candidate {
            parent: 0,
            vertex,
            script,
            fork: Some(fork),
            health: Health::default(),
            record: Record::new(),
        };
        let mut failures = Vec::new();
        let mut survivors = self.solve(w, vec![start], 0, &mut failures);
        let failures = match survivors.is_empty() {
            true => self.faults_of(w, failures),
            false => Vec::new(),
        };
        self.stack[w].disjunctions.candidate = None;
        let arms_matter = survivors.len() > 1 && self.stack[w].tasks.blockers().next().is_none();
        // Which alternatives are sound cannot be told while one waits for a vertex further out.
        let waiting = survivors
            .iter()
            .filter(|_| arms_matter)
            .find_map(|candidate| {
                let unchecked = self.vertices[candidate.vertex].extras().unchecked.as_ref();
                let fault = unchecked.or(candidate.health.incomplete.as_ref())?;
                self.awaited_work(fault)
                    .is_some_and(|other| other < w)
                    .then(|| fault.clone())
            });
        if let Some(fault) = waiting {
            return Some(Outcome::Failed(fault));
        }
        // An incomplete expression loses to a sound alternative.
        if survivors.iter().any(|c| c.health.incomplete.is_none()) {
            survivors.retain(|c| c.health.incomplete.is_none());
        }
        let standings = standings(survivors.iter().map(|candidate| &candidate.record));
        Some(self.choose(w, survivors.into_iter().zip(standings).collect(), failures))
    }

    /// Decides the pending disjunctions of the candidates, down to the `floor` outermost.
    fn solve(
        &mut self,
        w: usize,
        mut frontier: Vec<Candidate>,
        floor: usize,
        failures: &mut Vec<Failure>,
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
                failures.extend(fork.dead_end.map(Failure::Met));
                for viable in fork.viable {
                    let mut script = parent.script.clone();
                    script.push(viable.arm);
                    if viable.is_hopeless {
                        failures.push(Failure::Foreseen(script));
                        continue;
                    }
                    match self.try_script(w, script, number) {
                        Ok(candidate) => tried.push(((viable.arm, viable.preference), candidate)),
                        Err(fault) => failures.push(Failure::Met(fault)),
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
                let within = standings(rivals.iter().map(|rival| &rival.record));
                for (rival, within) in rivals.into_iter().zip(within) {
                    let parent = &frontier[rival.parent];
                    next.push(Candidate {
                        record: parent.record.after(round, preference, within),
                        parent: parent.parent,
                        ..rival
                    });
                }
            }
            frontier = self.deduplicate(next);
        }
        frontier
    }

    fn faults_of(&mut self, w: usize, failures: Vec<Failure>) -> Vec<Arc<Fault>> {
        let fault = |failure| match failure {
            Failure::Met(fault) => Some(fault),
            Failure::Foreseen(script) => self.try_script(w, script, 0).err(),
        };
        failures.into_iter().filter_map(fault).collect()
    }

    fn try_script(
        &mut self,
        w: usize,
        script: Script,
        parent: usize,
    ) -> Result<Candidate, Arc<Fault>> {
        // The rest of a round can be several times all that came before it.
        if let Some(limit) = &self.abandoned {
            return Err(limit.clone());
        }
        self.counters.disjuncts += 1;
        let base = self.stack[w].vertex;
        let vertex = self.new_vertex(base, Label::NONE);
        let own = &self.vertices[base];
        let traits = Traits {
            candidate: true,
            has_orphans: false,
            document: own.traits.document && !self.is_absent(base),
            ..own.traits
        };
        let (depth, conjuncts) = (own.depth, SmallVec::from_slice(&own.conjuncts));
        self.vertices[vertex].held = self.vertices[base].held;
        self.counters.conjuncts += conjuncts.len();
        // A round moves its candidates from list to list, and each list grows by doubling.
        self.stack[w].disjunctions.bytes += 4 * (size_of::<Candidate>() + size_of_val(&script[..]));
        let candidate = &mut self.vertices[vertex];
        (candidate.traits, candidate.depth, candidate.conjuncts) = (traits, depth, conjuncts);

        let started = self.journal.now();
        self.stack[w].disjunctions.candidate = Some(vertex);
        self.stack[w].awaited = false;
        let fork = self.evaluate(vertex, &script, true);
        let (health, read) = self.tracked(|ev| ev.examine(vertex, Demand::Complete));
        // What others made of this candidate does not hold for the next.
        if std::mem::take(&mut self.stack[w].awaited) {
            self.revise(w, started, Some(base));
        }
        let own_taint = self.vertices[vertex].taint;
        let work = &mut self.stack[w];
        work.taint(own_taint);
        match health.fatal {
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
                    health,
                    record: Record::new(),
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
            let outline = |Candidate { fork, health, .. }: &Candidate| {
                let doubts = (health.incomplete.is_some(), health.undecided.is_some());
                (fork.as_ref().map(|fork| fork.pending), doubts)
            };
            let twin = alike.iter().copied().find(|&other| {
                distinct[other].parent == candidate.parent
                    && outline(&distinct[other]) == outline(&candidate)
                    && self.equal(distinct[other].vertex, candidate.vertex)
            });
            match twin {
                Some(twin) => distinct[twin].record.merge(&candidate.record),
                None => {
                    alike.push(distinct.len());
                    distinct.push(candidate);
                }
            }
        }
        distinct
    }

    fn choose(
        &mut self,
        w: usize,
        mut survivors: Vec<(Candidate, Standing)>,
        mut failures: Vec<Arc<Fault>>,
    ) -> Outcome {
        let vertex = self.stack[w].vertex;
        survivors.sort_by_key(|(_, standing)| *standing != Standing::Default);
        if self.vertices[vertex].traits.document && !self.is_absent(vertex) {
            self.keep_deciding_alternative(&mut survivors);
        }
        let Some((first, _)) = survivors.first() else {
            failures.sort_by_cached_key(|fault| self.distance_from_intent(vertex, fault));
            let elimination = Elimination {
                unlisted: failures.len().saturating_sub(MAX_LISTED),
                causes: failures.into_iter().take(MAX_LISTED).collect(),
                attempt: None,
            };
            return Outcome::Failed(self.empty_disjunction(vertex, elimination));
        };
        let choice = Choice {
            alternatives: survivors.iter().map(|(c, _)| c.vertex).collect(),
            defaults: (survivors.iter().filter(|(_, s)| *s == Standing::Default)).count(),
            health: first.health.clone(),
        };
        let doubt = |(candidate, _): &(Candidate, _)| match self.vertices[candidate.vertex].outcome
        {
            Outcome::Unknown(unknown, _) => Some(unknown),
            _ => candidate.health.undecided,
        };
        let contenders = &survivors[..if choice.defaults == 1 {
            1
        } else {
            survivors.len()
        }];
        if let (Some(unknown), true) = (contenders.iter().find_map(doubt), survivors.len() > 1) {
            let kind = self.stack[w].leaf.kind;
            let hinge = self.stack[w].disjunctions.pending().next();
            let hinge = hinge
                .filter(|_| self.judging.is_some())
                .map(Conjunct::origin);
            self.vertices[vertex].extras_mut().contenders = choice.alternatives.into_vec();
            return Outcome::Unknown(Unknown { kind, ..unknown }, hinge);
        }
        match (&first.health.incomplete, choice.taken()) {
            (Some(fault), None) => Outcome::Failed(fault.clone()),
            _ => Outcome::Choice(Arc::new(choice)),
        }
    }

    /// A rule adds nothing to a document, so one alternative that surely holds is all it takes.
    fn keep_deciding_alternative(&self, survivors: &mut Vec<(Candidate, Standing)>) {
        let decides = |(candidate, _): &(Candidate, Standing)| {
            self.vertices[candidate.vertex].traits.document
                && candidate.health.undecided.is_none()
                && candidate.health.incomplete.is_none()
        };
        if let Some(deciding) = survivors.iter().position(decides) {
            survivors.swap(0, deciding);
            survivors.truncate(1);
        }
    }
}
