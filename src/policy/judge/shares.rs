//! Divides the judging of a document among the cores.
//!
//! Most rules say something about each change or resource, and nothing about the list. Those take
//! a share of a list at a time, so their memory does not grow with the plan. The evaluator is given
//! a whole document with shorter lists.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use pravo_cue::encoding::json::Selection;
use pravo_cue::parallel::in_parallel;

use super::outcome::{Outcome, unify, unify_whole};
use super::sift::{self, Share};
use crate::policy::document::Document;
use crate::policy::rule::{List, Policy};

/// How many entries meet the flat checks together.
const SHARE: usize = 256;
/// How many are evaluated together.
const BATCH: usize = 64;

/// What an evaluation may use beside others. One that needs more starts again when it has the turn,
/// or a runaway rule would take all that the evaluator allows on every core.
const SHARED_MIB: usize = 96;
pub const UNSHARED_MIB: usize = usize::MAX;
static TURN: Mutex<()> = Mutex::new(());

/// Some entries of a list, and the policies to hold them to.
struct Task<'a> {
    list: List,
    range: Range<usize>,
    policies: &'a [usize],
}

/// An empty list has one share too, since the document's other keys are still to be judged.
fn shares(list: List, length: usize, policies: &[usize]) -> impl Iterator<Item = Task<'_>> {
    let starts = (0..length.max(1)).step_by(SHARE);
    (starts.filter(|_| !policies.is_empty())).map(move |start| Task {
        list,
        range: start..length.min(start + SHARE),
        policies,
    })
}

/// One for each policy. Unless it `sifts`, the evaluator judges every entry.
pub fn outcomes(policies: &[Policy], document: &Document, sifts: bool) -> Vec<Outcome> {
    let (local, whole): (Vec<_>, Vec<_>) =
        (0..policies.len()).partition(|&index| policies[index].rule.reads.is_local());
    let mut on_resources = local.clone();
    on_resources.retain(|&index| policies[index].rule.reads.takes_resources_in_shares());
    // If they cannot be read, each of these policies will say so.
    let resources = (on_resources.first())
        .and_then(|_| Some(document.resources()?.ok()?.as_list()?.len()))
        .unwrap_or(0);
    let whole = whole.chunks(1).map(|policies| Task {
        list: List::Changes,
        range: 0..document.len(),
        policies,
    });
    let tasks: Vec<_> = whole
        .chain(shares(List::Changes, document.len(), &local))
        .chain(shares(List::Resources, resources, &on_resources))
        .collect();

    // For each policy, the first task in which it met a limit. Later ones would meet it too.
    let abandoned: Vec<_> = policies
        .iter()
        .map(|_| AtomicUsize::new(usize::MAX))
        .collect();
    let is_wanted = |policy: usize, task| task <= abandoned[policy].load(Ordering::Relaxed);
    let is_small = document.len().max(resources) <= BATCH;
    let selection = sifts.then(|| sift::selection(policies));
    let results = in_parallel(tasks.len(), is_small, |number, (): &mut ()| {
        let task = &tasks[number];
        let own = Vec::from_iter(task.policies.iter().map(|&index| &policies[index]));
        let read = |wanted| Share::new(document, task.list, task.range.clone(), &own, wanted);
        let share = selection.as_ref().and_then(read);
        let wanted = task.policies.iter().filter(|&&p| is_wanted(p, number));
        Vec::from_iter(wanted.map(|&policy| {
            let mut outcome = Outcome::default();
            let unsure = match &share {
                Some(share) => share.sift(&policies[policy], &mut outcome),
                None => Some(task.range.clone().collect()),
            };
            let mut turn = None;
            if let Some(unsure) = unsure {
                let within = |mib| evaluate(&policies[policy], document, task.list, &unsure, mib);
                let mut part = within(SHARED_MIB);
                if part.is_past_memory {
                    turn = Some(TURN.lock().unwrap_or_else(PoisonError::into_inner));
                    if is_wanted(policy, number) {
                        part = within(UNSHARED_MIB);
                    }
                }
                outcome.absorb(part);
            }
            if outcome.is_abandoned() {
                abandoned[policy].fetch_min(number, Ordering::Relaxed);
            }
            drop(turn);
            (policy, outcome)
        }))
    });

    let mut outcomes: Vec<_> = policies.iter().map(|_| Outcome::default()).collect();
    for (number, result) in results.into_iter().enumerate() {
        for (policy, part) in result.into_iter().filter(|(p, _)| is_wanted(*p, number)) {
            outcomes[policy].absorb(part);
        }
    }
    outcomes.iter_mut().for_each(Outcome::tidy);
    outcomes
}

fn evaluate(
    policy: &Policy,
    document: &Document,
    list: List,
    indices: &[usize],
    mib: usize,
) -> Outcome {
    if !policy.rule.reads.is_local() {
        return unify_whole(policy, document, indices, mib);
    }
    let mut outcome = Outcome::default();
    // With no entries, the other keys are still to be judged.
    for batch in (indices.chunks(BATCH)).chain(indices.is_empty().then_some(indices)) {
        let data = document.part(list, batch, policy.reads_resources(), &Selection::All);
        outcome.absorb(unify(policy, document, data, list, batch, mib));
        if outcome.is_abandoned() {
            break;
        }
    }
    outcome
}
