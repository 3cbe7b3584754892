//! Divides the judging of a document among the cores.
//!
//! Most rules constrain each change or resource by itself, and not the list as a whole. Those
//! *local* rules take a list one chunk at a time, so their memory does not grow with the plan. For
//! each batch, the evaluator gets a whole document with shorter lists.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use pravo_cue::encoding::json::Selection;
use pravo_cue::parallel::in_parallel;

use super::prefilter::{self, Chunk};
use super::rule_result::{RuleResult, unify, unify_whole};
use crate::policy::document::Document;
use crate::policy::rule::{EntryList, Policy};

/// How many entries go through the flat checks together.
const CHUNK_SIZE: usize = 256;
/// How many entries the evaluator is given at once.
const BATCH_SIZE: usize = 64;

/// The memory limit of an evaluation that runs beside others. One that needs more starts again
/// while it holds `LARGE_EVALUATION`. Otherwise a runaway rule would use the evaluator's full
/// memory limit on every core at once.
const CONCURRENT_MIB: usize = 96;
pub const EXCLUSIVE_MIB: usize = usize::MAX;
static LARGE_EVALUATION: Mutex<()> = Mutex::new(());

/// A range of entries of one list, and the indices of the policies to judge them by.
struct JudgeTask<'a> {
    list: EntryList,
    range: Range<usize>,
    policies: &'a [usize],
}

/// Splits a list into tasks. An empty list gets one too, since the document's other keys must still
/// be judged.
fn chunk_tasks(
    list: EntryList,
    length: usize,
    policies: &[usize],
) -> impl Iterator<Item = JudgeTask<'_>> {
    let starts = (0..length.max(1)).step_by(CHUNK_SIZE);
    (starts.filter(|_| !policies.is_empty())).map(move |start| JudgeTask {
        list,
        range: start..length.min(start + CHUNK_SIZE),
        policies,
    })
}

/// Gives one result per policy. Without `use_flat_checks`, the evaluator judges every entry.
pub fn judge_in_parallel(
    policies: &[Policy],
    document: &Document,
    use_flat_checks: bool,
) -> Vec<RuleResult> {
    let (local, whole): (Vec<_>, Vec<_>) =
        (0..policies.len()).partition(|&index| policies[index].rule.reads.is_local());
    let mut on_resources = local.clone();
    on_resources.retain(|&index| policies[index].rule.reads.takes_resources_in_chunks());
    // If `resources` cannot be read, each of these policies reports that when it is evaluated.
    let resources = (on_resources.first())
        .and_then(|_| Some(document.resources()?.ok()?.as_list()?.len()))
        .unwrap_or(0);
    let whole = whole.chunks(1).map(|policies| JudgeTask {
        list: EntryList::Changes,
        range: 0..document.len(),
        policies,
    });
    let tasks: Vec<_> = whole
        .chain(chunk_tasks(EntryList::Changes, document.len(), &local))
        .chain(chunk_tasks(EntryList::Resources, resources, &on_resources))
        .collect();

    // For each policy, the first task in which it met a limit. Later ones would meet it too.
    let abandoned: Vec<_> = policies
        .iter()
        .map(|_| AtomicUsize::new(usize::MAX))
        .collect();
    let is_wanted = |policy: usize, task| task <= abandoned[policy].load(Ordering::Relaxed);
    let is_small = document.len().max(resources) <= BATCH_SIZE;
    let selection = use_flat_checks.then(|| prefilter::selection(policies));
    let results = in_parallel(tasks.len(), is_small, |number, (): &mut ()| {
        let task = &tasks[number];
        let own = Vec::from_iter(task.policies.iter().map(|&index| &policies[index]));
        let read = |wanted| Chunk::new(document, task.list, task.range.clone(), &own, wanted);
        let chunk = selection.as_ref().and_then(read);
        let wanted = task.policies.iter().filter(|&&p| is_wanted(p, number));
        Vec::from_iter(wanted.map(|&policy| {
            let mut outcome = RuleResult::default();
            let unsure = match &chunk {
                Some(chunk) => chunk.unconfirmed_entries(&policies[policy], &mut outcome),
                None => Some(task.range.clone().collect()),
            };
            let mut exclusive = None;
            if let Some(unsure) = unsure {
                let within = |mib| evaluate(&policies[policy], document, task.list, &unsure, mib);
                let mut part = within(CONCURRENT_MIB);
                if part.exceeded_memory {
                    exclusive = Some(LARGE_EVALUATION.lock());
                    if is_wanted(policy, number) {
                        part = within(EXCLUSIVE_MIB);
                    }
                }
                outcome.merge(part);
            }
            if outcome.is_abandoned() {
                abandoned[policy].fetch_min(number, Ordering::Relaxed);
            }
            drop(exclusive);
            (policy, outcome)
        }))
    });

    let mut outcomes: Vec<_> = policies.iter().map(|_| RuleResult::default()).collect();
    for (number, result) in results.into_iter().enumerate() {
        for (policy, part) in result.into_iter().filter(|(p, _)| is_wanted(*p, number)) {
            outcomes[policy].merge(part);
        }
    }
    outcomes.iter_mut().for_each(RuleResult::sort_all);
    outcomes
}

fn evaluate(
    policy: &Policy,
    document: &Document,
    list: EntryList,
    indices: &[usize],
    mib: usize,
) -> RuleResult {
    if !policy.rule.reads.is_local() {
        return unify_whole(policy, document, indices, mib);
    }
    let mut outcome = RuleResult::default();
    // With no entries, the other keys are still to be judged.
    for batch in (indices.chunks(BATCH_SIZE)).chain(indices.is_empty().then_some(indices)) {
        let data =
            document.to_data_with_entries(list, batch, policy.reads_resources(), &Selection::All);
        outcome.merge(unify(policy, document, data, list, batch, mib));
        if outcome.is_abandoned() {
            break;
        }
    }
    outcome
}
