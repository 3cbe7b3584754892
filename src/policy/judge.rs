//! Holds a document to rules.
//!
//! Most changes pass, which [`flat`] checks can tell at a fraction of the evaluator's cost. The
//! evaluator judges whatever they do not confirm, and writes every finding. It alone judges a plan
//! that is to be applied, since that verdict is signed.
//!
//! Most rules say something about each change or resource, and nothing about the list. Those take
//! a share of a list at a time, on all cores, so their memory does not grow with the plan. The
//! evaluator is given a whole document with shorter lists.

mod flat;
mod sift;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;
use pravo_cue::encoding::json::Selection;
use pravo_cue::parallel::in_parallel;
use pravo_cue::{Class, Data, Diagnostic, Path, Position, Selector};

use super::document::{Change, Document, overlay};
use super::moves::Moves;
use super::rule::{JUDGING, List, Use};
use super::{Gate, Level, OnUnknown, Policy, Verdict, Verdicts};
use crate::model::{AttrPath, Value};
use sift::Share;

/// How many entries meet the flat checks together.
const SHARE: usize = 256;
/// How many are evaluated together.
const BATCH: usize = 64;

/// What an evaluation may use beside others. One that needs more starts again when it has the turn,
/// or a runaway rule would take all that the evaluator allows on every core.
const SHARED_MIB: usize = 96;
const UNSHARED_MIB: usize = usize::MAX;
static TURN: Mutex<()> = Mutex::new(());

/// What unification gave, before the policy's terms are applied.
#[derive(Default)]
pub(super) struct Outcome {
    pub failures: Vec<Failure>,
    /// What the rule put in `approvals`.
    pub approvals: Option<Data>,
    /// By offset in the rule: each guard, and whether it was ever true.
    pub guards: IndexMap<u32, (Position, bool)>,
    pub effort: Effort,
    is_past_memory: bool,
    /// The failures of the parts that it has absorbed.
    seen: HashSet<String>,
}

/// Counts of work.
#[derive(Clone, Copy, Default)]
pub struct Effort {
    pub flat_steps: usize,
    /// The changes that the evaluator had to judge.
    pub evaluated: usize,
    pub evaluated_resources: usize,
}

impl std::ops::AddAssign for Effort {
    fn add_assign(&mut self, other: Effort) {
        self.flat_steps += other.flat_steps;
        self.evaluated += other.evaluated;
        self.evaluated_resources += other.evaluated_resources;
    }
}

pub(super) struct Failure {
    /// Another part of the rule read what it is about, and so could not be judged.
    pub is_relied_on: bool,
    pub diagnostic: Diagnostic,
    /// The address of the change or resource that it is about.
    pub addr: Option<Arc<str>>,
}

/// Some entries of a list, and the policies to hold them to.
struct Task<'a> {
    list: List,
    range: Range<usize>,
    policies: &'a [usize],
}

pub(super) type Judge = fn(&[Policy], &Document, Gate) -> Verdicts;

pub fn judge(policies: &[Policy], document: &Document, gate: Gate) -> Verdicts {
    verdicts(policies, document, gate, matches!(gate, Gate::Final))
}

/// The same verdicts from the evaluator alone, which also notes the guards that were ever true.
pub(super) fn judge_with_guards(policies: &[Policy], document: &Document, gate: Gate) -> Verdicts {
    verdicts(policies, document, gate, false)
}

fn verdicts(policies: &[Policy], document: &Document, gate: Gate, sifts: bool) -> Verdicts {
    let mut policies = policies.to_vec();
    policies.sort_by(|a, b| a.name.cmp(&b.name));
    let mut found = outcomes(&policies, document, sifts);
    let moves = Moves::of(document);
    for (policy, outcome) in policies.iter().zip(&mut found) {
        let policies = std::slice::from_ref(policy);
        moves.judge(policy, outcome, |it| {
            outcomes(policies, it, sifts).remove(0)
        });
    }
    let verdicts = (policies.into_iter().zip(found))
        .map(|(policy, outcome)| Verdict::new(policy, outcome, document, gate));
    Verdicts(verdicts.collect())
}

/// Judges a waiting change again, with the values that the provider is about to be given.
/// The error is the text of the refusal.
pub fn recheck(
    policies: &[Policy],
    document: &Document,
    addr: &str,
    after: &Value,
    sensitive: &[AttrPath],
) -> Result<(), String> {
    let index = (document.index_of(addr))
        .ok_or_else(|| format!("{addr} is not part of the plan that was judged"))?;
    let known = with_after(&document.changes[index], after.to_data(sensitive));
    let mut verdicts = Vec::new();
    for policy in policies {
        if (policy.terms.level, policy.terms.on_unknown) != (Level::Deny, OnUnknown::Recheck) {
            continue;
        }
        let range = match policy.rule.reads.changes {
            Use::Whole => 0..document.len(),
            Use::Templates | Use::None => index..index + 1,
        };
        let mut changes = document.changes[range.clone()].to_vec();
        changes[index - range.start] = known.clone();
        let part = document.with_changes(changes);
        let all = Vec::from_iter(0..part.len());
        let judge = |part: &Document| unify_whole(policy, part, &all, UNSHARED_MIB);
        let mut outcome = judge(&part);
        Moves::of(&part).judge(policy, &mut outcome, judge);
        outcome.renumber(&Vec::from_iter(range));
        // The other waiting changes are still undecided, and get their own turn.
        outcome.failures.retain(|Failure { diagnostic, .. }| {
            diagnostic.class != Class::Unknown || change_index(&diagnostic.path) == Some(index)
        });
        outcome.approvals = None;
        verdicts.push(Verdict::new(policy.clone(), outcome, document, Gate::Final));
    }
    Verdicts(verdicts).refusal().map_or(Ok(()), Err)
}

fn with_after(change: &Change, after: Data) -> Change {
    let details = change.details.clone();
    let details = Arc::new(move || {
        let mut keys = details.keys()?;
        overlay(&mut keys, vec![("after", after.clone())]);
        Ok(keys)
    });
    Change {
        details,
        ..change.clone()
    }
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

fn outcomes(policies: &[Policy], document: &Document, sifts: bool) -> Vec<Outcome> {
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
    let selection = sift::selection(policies);
    let results = in_parallel(tasks.len(), is_small, |number, (): &mut ()| {
        let task = &tasks[number];
        let own = Vec::from_iter(task.policies.iter().map(|&index| &policies[index]));
        let read = || Share::new(document, task.list, task.range.clone(), &own, &selection);
        let share = sifts.then(read).flatten();
        let wanted = task.policies.iter().filter(|&&p| is_wanted(p, number));
        Vec::from_iter(wanted.map(|&policy| {
            let mut outcome = Outcome::default();
            let unsure = match &share {
                Some(share) => share.sift(&policies[policy], &mut outcome.effort),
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

/// With the changes at `indices`, and every resource.
fn unify_whole(policy: &Policy, document: &Document, indices: &[usize], mib: usize) -> Outcome {
    let data = (document.entries(indices, &Selection::All))
        .and_then(|changes| document.around(&changes, policy.reads_resources()));
    unify(policy, document, data, List::Changes, indices, mib)
}

/// In `data`, `list` has the entries that stand at `indices` in the whole document.
pub(super) fn unify(
    policy: &Policy,
    document: &Document,
    data: Result<Data, Diagnostic>,
    list: List,
    indices: &[usize],
    mib: usize,
) -> Outcome {
    let data = match data {
        Ok(data) => data,
        Err(unreadable) => return Outcome::unreadable(unreadable),
    };
    let judgement = policy.rule.program.judge_within(&data, &JUDGING, mib);
    let mut masks = HashMap::new();
    let failure = |mut diagnostic: Diagnostic| {
        let subject = subject(&data, &diagnostic.path);
        let entry = Path(diagnostic.path.0.iter().take(2).cloned().collect());
        let is_relied_on = judgement.relied_on.contains(&entry);
        let addr = subject.and_then(|entry| entry.get("addr")?.as_str());
        (masks.entry(entry).or_insert_with(|| document.mask(subject))).finding(&mut diagnostic);
        relocate(&mut diagnostic, list, indices);
        policy.cite_in(&mut diagnostic);
        let addr = addr.map(Into::into);
        Failure {
            diagnostic,
            addr,
            is_relied_on,
        }
    };
    let guard = |(position, was_true): (Position, bool)| {
        (position.span.start, (policy.cite(position), was_true))
    };
    let length = |list: List| {
        data.get(list.key())
            .and_then(Data::as_list)
            .map_or(0, <[_]>::len)
    };
    Outcome {
        failures: judgement.findings.into_iter().map(failure).collect(),
        approvals: judgement.supplied.into_iter().next().map(|(_, data)| data),
        guards: judgement.guards.into_iter().map(guard).collect(),
        effort: Effort {
            flat_steps: 0,
            evaluated: length(List::Changes),
            evaluated_resources: length(List::Resources),
        },
        is_past_memory: judgement.is_past_memory,
        seen: HashSet::new(),
    }
}

impl Outcome {
    fn unreadable(mut diagnostic: Diagnostic) -> Outcome {
        diagnostic.class = Class::Source;
        let addr = None;
        Outcome {
            failures: vec![Failure {
                diagnostic,
                addr,
                is_relied_on: false,
            }],
            ..Outcome::default()
        }
    }

    pub fn is_abandoned(&self) -> bool {
        (self.failures.iter()).any(|failure| is_abandoned(&failure.diagnostic))
    }

    /// Every batch repeats what is wrong outside the lists, and a fault may be met twice in one.
    /// But each `error()` that fires in a batch is a finding, even if it reads like another.
    pub fn absorb(&mut self, part: Outcome) {
        self.effort += part.effort;
        self.is_past_memory |= part.is_past_memory;
        let mut raised = Vec::new();
        for failure in part.failures {
            let text = format!("{}{:?}", failure.diagnostic, failure.diagnostic.statement);
            if !self.seen.contains(&text) {
                match failure.diagnostic.class {
                    Class::Raised => raised.push(text),
                    _ => drop(self.seen.insert(text)),
                }
                self.failures.push(failure);
            }
        }
        self.seen.extend(raised);
        self.approvals = self.approvals.take().or(part.approvals);
        for (offset, (position, was_true)) in part.guards {
            self.guards.entry(offset).or_insert((position, false)).1 |= was_true;
        }
    }

    fn tidy(&mut self) {
        self.guards.sort_keys();
        self.sort();
    }

    /// For a document whose changes were those at `indices` of a larger one.
    pub fn renumber(&mut self, indices: &[usize]) {
        for failure in &mut self.failures {
            relocate(&mut failure.diagnostic, List::Changes, indices);
        }
    }

    pub fn sort(&mut self) {
        self.failures.sort_by_key(|failure| {
            [List::Changes, List::Resources].map(|list| list.index_in(&failure.diagnostic.path))
        });
    }
}

/// Whether the judgement stopped short, and so says nothing about the document.
pub(super) fn is_abandoned(failure: &Diagnostic) -> bool {
    matches!(failure.class, Class::Limit | Class::Source)
}

pub(super) fn change_index(path: &Path) -> Option<usize> {
    List::Changes.index_in(path)
}

/// The entry of `changes` or `resources` that a path leads into.
fn subject<'a>(document: &'a Data, path: &Path) -> Option<&'a Data> {
    let (list, index) = path.entry()?;
    document.get(list)?.as_list()?.get(index)
}

/// Numbers a failure's entry as the whole document does.
fn relocate(diagnostic: &mut Diagnostic, list: List, indices: &[usize]) {
    if let Some(&index) = list
        .index_in(&diagnostic.path)
        .and_then(|index| indices.get(index))
    {
        diagnostic.path.0[1] = Selector::Index(index);
    }
    for cause in &mut diagnostic.causes {
        relocate(cause, list, indices);
    }
}
