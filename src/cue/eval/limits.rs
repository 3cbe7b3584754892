//! Counts of work, and the limits on them. Reaching a limit abandons the whole evaluation, so it
//! can never prune a disjunct, satisfy `== _|_` or pass a rule.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Evaluator;
use super::fault::{Eval, EvalStop, Fault, Severity};
use super::operators::bytes_of;
use super::vertex::{Conjunct, VertexBody};
use crate::Data;
use crate::number::Number;
use crate::stdlib::Pattern;

/// The limit on the estimate of `Evaluator::memory`. It leaves the process under 2 GiB.
const MAX_MEMORY_MIB: usize = 1200;
const MAX_STEPS: usize = 60_000_000;
/// How far below the root a value may lie.
const MAX_DEPTH: u16 = 2_000;
/// How many vertices may be in progress at once, each waiting for the next.
const MAX_CHAIN: usize = 50_000;
/// The limit on the text in one value, where a string counts each time that it is used.
pub const MAX_COLLECTED_BYTES: usize = 256 << 20;
/// Making, comparing or searching this much text takes about as long as a step.
const BYTES_PER_STEP: usize = 64;
/// Scanning this many members or constraints takes about as long as a step.
const SCANNED_PER_STEP: usize = 16;
const STEPS_PER_EXPANSION: usize = 4;
const STEPS_BETWEEN_LIMIT_CHECKS: usize = 4096;

/// How much work an evaluator has done.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub vertices: usize,
    /// Conjuncts handed to fields, elements and candidates.
    pub conjuncts: usize,
    /// Vertices that have fields or elements.
    pub bodies: usize,
    /// Conjuncts added, loop iterations and values visited.
    pub steps: usize,
    /// Alternatives that had to be tried in a vertex of their own.
    pub disjuncts: usize,
    /// Expressions that the parser skipped, and that were needed after all.
    pub bodies_compiled: usize,
    /// The size of the strings and lists that evaluation has made.
    pub bytes_made: usize,
    /// The estimate of memory at the last check of the limits.
    pub estimated_mib: usize,
}

/// The work that has been done so far, and the limits on it.
pub struct Budget {
    counters: Counters,
    /// Hashes of the regular expressions whose compilation has been counted as steps.
    counted_regexes: FxHashSet<u64>,
    /// The step count at which the limits are next checked.
    next_limit_check: usize,
    max_memory_mib: usize,
    max_steps: usize,
    abandoned: Option<Arc<Fault>>,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget {
            counters: Counters::default(),
            counted_regexes: FxHashSet::default(),
            next_limit_check: 0,
            max_memory_mib: MAX_MEMORY_MIB,
            max_steps: MAX_STEPS,
            abandoned: None,
        }
    }
}

impl Budget {
    /// The limit that was reached, if any. From then on nothing is evaluated, and every result is
    /// this fault.
    pub fn abandoned(&self) -> Option<&Arc<Fault>> {
        self.abandoned.as_ref()
    }

    pub fn has_exceeded_memory(&self) -> bool {
        self.counters.estimated_mib > self.max_memory_mib
    }

    /// Limits can only be lowered.
    pub fn limit_steps(&mut self, max_steps: usize) {
        self.max_steps = self.max_steps.min(max_steps);
    }

    pub fn limit_memory(&mut self, max_mib: usize) {
        self.max_memory_mib = self.max_memory_mib.min(max_mib);
    }

    /// Counts steps that have been taken. The next [`Evaluator::step`] checks the limits.
    pub fn spend(&mut self, steps: usize) {
        self.counters.steps += steps;
    }

    /// Counts a conjunct that is handed to a field or an element.
    pub fn count_conjunct(&mut self) {
        self.counters.conjuncts += 1;
        self.counters.steps += 1;
    }

    /// Counts a vertex that has got its first child.
    pub fn count_body(&mut self) {
        self.counters.bodies += 1;
    }

    pub fn count_candidate(&mut self, conjuncts: usize) {
        self.counters.disjuncts += 1;
        self.counters.conjuncts += conjuncts;
    }

    pub fn count_compilation(&mut self) {
        self.counters.bodies_compiled += 1;
    }
}

impl Evaluator {
    pub fn counters(&self) -> Counters {
        self.budget.counters
    }

    /// Ends the evaluation with a limit's fault. The first such fault is kept.
    pub(super) fn abandon(&mut self, message: String) -> EvalStop {
        let conjuncts = self.vertices[self.focus()].conjuncts.iter();
        let origins = conjuncts.take(1).map(|conjunct| conjunct.origin());
        let fault = self.fault_of(self.focus(), Severity::Limit, message, origins);
        self.budget.next_limit_check = 0;
        EvalStop::Fault(self.budget.abandoned.get_or_insert(fault).clone())
    }

    #[inline]
    fn enforce_limit(&mut self, count: usize, limit: usize, what: &str) {
        if count > limit && self.budget.abandoned.is_none() {
            self.abandon(format!("evaluation needs more than {limit} {what}"));
        }
    }

    pub(super) fn may_continue(&self) -> Eval<()> {
        self.budget
            .abandoned
            .clone()
            .map_or(Ok(()), |fault| Err(fault.into()))
    }

    /// Counts one step, and checks the limits every so often.
    #[inline]
    pub(super) fn step(&mut self) -> Eval<()> {
        self.budget.counters.steps += 1;
        match self.budget.counters.steps < self.budget.next_limit_check {
            true => Ok(()),
            false => self.check_limits(),
        }
    }

    #[cold]
    fn check_limits(&mut self) -> Eval<()> {
        self.may_continue()?;
        let Counters { steps, .. } = self.budget.counters;
        self.budget.next_limit_check =
            steps.saturating_add(STEPS_BETWEEN_LIMIT_CHECKS.max(self.stack.len()));
        self.enforce_limit(steps, self.budget.max_steps, "steps");
        self.budget.counters.estimated_mib = self.memory() >> 20;
        self.enforce_limit(
            self.budget.counters.estimated_mib,
            self.budget.max_memory_mib,
            "MiB of memory",
        );
        self.may_continue()
    }

    /// The memory in use, in bytes. It is estimated from counts, not asked of the system, so that
    /// every machine stops at the same place.
    fn memory(&self) -> usize {
        let counters = &self.budget.counters;
        // A vertex has inline room for a conjunct. The others are in vectors that grow by doubling,
        // so they are counted twice.
        let conjuncts = counters.conjuncts.saturating_sub(counters.vertices) * 2;
        let in_progress = self.stack.bytes();
        (self.vertices.bytes() + self.envs.bytes() + self.trails.bytes() + self.data.bytes())
            + (self.elements.bytes() + self.enclosures.bytes() + self.taints.bytes())
            + (conjuncts * size_of::<Conjunct>() + counters.bodies * 2 * size_of::<VertexBody>())
            + (counters.bytes_made + self.flows.bytes() + in_progress)
    }

    pub(super) fn count_vertex(&mut self, depth: u16) {
        self.budget.counters.vertices += 1;
        self.enforce_limit(depth.into(), MAX_DEPTH.into(), "levels of nesting");
    }

    pub(super) fn count_expansion(&mut self) {
        self.budget.counters.steps += STEPS_PER_EXPANSION;
        self.enforce_limit(self.stack.len(), MAX_CHAIN, "references in a row");
    }

    /// Counts a string of this size, and fails if it is too large. Call it before making the
    /// string.
    pub(super) fn count_bytes(&mut self, size: usize) -> Eval<()> {
        self.enforce_limit(size, crate::stdlib::MAX_BYTES, "bytes in one string");
        self.may_continue()?;
        self.count_bytes_made(size)
    }

    pub(super) fn count_bytes_made(&mut self, size: usize) -> Eval<()> {
        self.budget.counters.bytes_made += size;
        self.budget.counters.steps += size / BYTES_PER_STEP;
        self.step()
    }

    /// Counts the cost of an operation that may read the whole of an atom.
    pub(super) fn count_reading(&mut self, atom: &Data) {
        let number = atom.as_number().map_or(0, Number::steps);
        self.budget.counters.steps += 1 + number + bytes_of(atom).len() / BYTES_PER_STEP;
    }

    /// Counts many steps at once. Call it before work that cannot be stopped once it has begun.
    pub(super) fn count_steps(&mut self, steps: usize) -> Eval<()> {
        self.budget.counters.steps += steps.min(MAX_STEPS);
        self.step()
    }

    /// Counts the compilation of a regular expression once, whether or not this thread had it
    /// cached, so that the count is the same in every run.
    pub(super) fn count_pattern(&mut self, pattern: &Pattern) {
        if self
            .budget
            .counted_regexes
            .insert(FxBuildHasher.hash_one(pattern.source()))
        {
            self.budget.counters.steps += pattern.steps;
        }
    }

    pub(super) fn count_search(&mut self, pattern: &Pattern, subject: &Data) -> Eval<()> {
        self.count_steps(pattern.steps_to_search(bytes_of(subject).len()))
    }

    /// Counts a scan over this many members or constraints.
    pub(super) fn count_scanned(&mut self, count: usize) {
        self.budget.counters.steps += count / SCANNED_PER_STEP;
    }

    /// Fails if a value that is being collected has too much text. `size` is its total so far.
    pub(super) fn limit_collected(&mut self, size: usize) -> Eval<()> {
        self.enforce_limit(size, MAX_COLLECTED_BYTES, "bytes of text in one value");
        self.may_continue()
    }

    /// Counts a list of this length, and fails if it is too long. Call it before making the list.
    pub(super) fn count_elements(&mut self, length: usize) -> Eval<()> {
        self.limit_length(length)?;
        self.budget.counters.steps += length;
        self.budget.counters.bytes_made += length * size_of::<Data>();
        self.step()
    }

    pub(super) fn limit_length(&mut self, length: usize) -> Eval<()> {
        self.enforce_limit(length, crate::stdlib::MAX_ELEMENTS, "elements in one list");
        self.may_continue()
    }
}
