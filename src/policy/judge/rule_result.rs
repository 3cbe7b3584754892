//! Unifies a rule with a document, and merges the results of several such unifications.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use pravo_cue::encoding::json::Selection;
use pravo_cue::{Class, Data, Diagnostic, Path, Position, REDACTED, Selector};

use crate::policy::document::{Document, visible_to};
use crate::policy::rule::{EntryList, JUDGING, Policy};

/// The result of unifying a rule with a document, before the policy's level and waivers apply.
#[derive(Default)]
pub struct RuleResult {
    pub failures: Vec<RuleFailure>,
    /// What the rule put in `approvals`.
    pub approvals: Option<Data>,
    /// Each guard, and whether it was ever true, by its offset in the rule's text.
    pub guards: IndexMap<u32, (Position, bool)>,
    /// In flat checks, some entry got past the guards that select entries.
    pub has_matched: bool,
    pub work: WorkCounts,
    /// An evaluation stopped at its memory limit.
    pub exceeded_memory: bool,
    /// The text of the failures merged so far, for dropping duplicates.
    seen: HashSet<String>,
}

/// Counts the work that a judgement took.
#[derive(Clone, Copy, Default)]
pub struct WorkCounts {
    pub flat_steps: usize,
    /// The changes that the evaluator had to judge.
    pub evaluated: usize,
    pub evaluated_resources: usize,
}

impl std::ops::AddAssign for WorkCounts {
    fn add_assign(&mut self, other: WorkCounts) {
        self.flat_steps += other.flat_steps;
        self.evaluated += other.evaluated;
        self.evaluated_resources += other.evaluated_resources;
    }
}

/// One way in which a document fails a rule. The policy's terms turn it into a finding.
pub struct RuleFailure {
    /// Another part of the rule read the faulty entry, and so could not be judged.
    pub blocks_other_checks: bool,
    pub diagnostic: Diagnostic,
    /// The address of the change or resource that it is about.
    pub addr: Option<Arc<str>>,
    /// The `name` of each list element on its path inside that entry, as containers have.
    pub element_names: Vec<Arc<str>>,
}

/// Unifies the rule with a document that has the changes at `indices` and every resource. `mib` is
/// the memory limit.
pub fn unify_whole(
    policy: &Policy,
    document: &Document,
    indices: &[usize],
    mib: usize,
) -> RuleResult {
    let data = (document.read_changes(indices, &Selection::All))
        .and_then(|changes| document.to_data_with_changes(&changes, policy.reads_resources()));
    unify(policy, document, data, EntryList::Changes, indices, mib)
}

/// Unifies the rule with `data`, whose `list` holds the entries at `indices` of the whole document.
/// Failures get their indices in the whole document, and have secrets masked.
pub fn unify(
    policy: &Policy,
    document: &Document,
    data: Result<Data, Diagnostic>,
    list: EntryList,
    indices: &[usize],
    mib: usize,
) -> RuleResult {
    let data = match data {
        Ok(data) => visible_to(policy, data),
        Err(unreadable) => return RuleResult::unreadable(unreadable),
    };
    let judgement = policy.rule.program.judge_within(&data, &JUDGING, mib);
    let mut masks = HashMap::new();
    let failure = |mut diagnostic: Diagnostic| {
        let subject = subject(&data, &diagnostic.path);
        let entry = diagnostic.path.subject();
        let blocks_other_checks = judgement.unjudged.contains(&entry);
        let element_names = element_names(subject, &diagnostic.path);
        let addr = subject.and_then(|entry| entry.get("addr")?.as_str());
        (masks.entry(entry).or_insert_with(|| document.mask(subject)))
            .mask_finding(&mut diagnostic);
        relocate(&mut diagnostic, list, indices);
        policy.map_to_source(&mut diagnostic);
        let addr = addr.map(Into::into);
        RuleFailure {
            diagnostic,
            addr,
            element_names,
            blocks_other_checks,
        }
    };
    let guard = |(position, was_true): (Position, bool)| {
        (
            position.span.start,
            (policy.source_position(position), was_true),
        )
    };
    let length = |list: EntryList| {
        data.get(list.key())
            .and_then(Data::as_list)
            .map_or(0, <[_]>::len)
    };
    RuleResult {
        failures: judgement.findings.into_iter().map(failure).collect(),
        approvals: judgement.supplied.into_iter().next().map(|(_, data)| data),
        guards: judgement.guards.into_iter().map(guard).collect(),
        has_matched: false,
        work: WorkCounts {
            flat_steps: 0,
            evaluated: length(EntryList::Changes),
            evaluated_resources: length(EntryList::Resources),
        },
        exceeded_memory: judgement.exceeded_memory,
        seen: HashSet::new(),
    }
}

impl RuleResult {
    fn unreadable(mut diagnostic: Diagnostic) -> RuleResult {
        diagnostic.class = Class::Source;
        let addr = None;
        RuleResult {
            failures: vec![RuleFailure {
                diagnostic,
                addr,
                element_names: Vec::new(),
                blocks_other_checks: false,
            }],
            ..RuleResult::default()
        }
    }

    pub fn is_abandoned(&self) -> bool {
        (self.failures.iter()).any(|failure| is_abandoned(&failure.diagnostic))
    }

    /// Adds the result of one batch and drops duplicate failures: every batch repeats the faults
    /// outside the lists, and one batch may meet a fault twice. Within a batch, though, each
    /// `error()` that fires is a finding even if it reads like another, and so is each fault below
    /// a redacted key.
    pub fn merge(&mut self, part: RuleResult) {
        self.work += part.work;
        self.has_matched |= part.has_matched;
        self.exceeded_memory |= part.exceeded_memory;
        let mut raised = Vec::new();
        for failure in part.failures {
            let text = format!("{}{:?}", failure.diagnostic, failure.diagnostic.statement);
            if !self.seen.contains(&text) {
                let Diagnostic { class, path, .. } = &failure.diagnostic;
                match *class == Class::Raised || path.0.contains(&Selector::Field(REDACTED.into()))
                {
                    true => raised.push(text),
                    false => drop(self.seen.insert(text)),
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

    pub fn sort_all(&mut self) {
        self.guards.sort_keys();
        self.sort();
    }

    /// Converts the indices in failures, for a document whose changes were those at `indices` of a
    /// larger one.
    pub fn renumber(&mut self, indices: &[usize]) {
        for failure in &mut self.failures {
            relocate(&mut failure.diagnostic, EntryList::Changes, indices);
        }
    }

    pub fn sort(&mut self) {
        self.failures.sort_by_key(|failure| {
            [EntryList::Changes, EntryList::Resources]
                .map(|list| list.index_in(&failure.diagnostic.path))
        });
    }
}

/// Whether the judgement stopped short, and so says nothing about the document.
pub fn is_abandoned(failure: &Diagnostic) -> bool {
    matches!(failure.class, Class::Limit | Class::Source)
}

pub fn change_index(path: &Path) -> Option<usize> {
    EntryList::Changes.index_in(path)
}

/// The entry of `changes` or `resources` that a path leads into.
fn subject<'a>(document: &'a Data, path: &Path) -> Option<&'a Data> {
    let (list, index) = path.entry()?;
    document.get(list)?.as_list()?.get(index)
}

/// The `name` of each list element on `path`. It does not look inside secrets, nor inside large
/// structs, which would be searched once for each of their findings.
fn element_names(entry: Option<&Data>, path: &Path) -> Vec<Arc<str>> {
    const MAX_FIELDS: usize = 256;
    let field = |of, key| {
        Data::as_struct(of)
            .filter(|all| all.len() <= MAX_FIELDS)
            .and_then(|_| of.get(key))
    };
    let (mut at, mut names) = (entry, Vec::new());
    for step in path.0.iter().skip(2) {
        at = at.and_then(|value| match step {
            Selector::Field(key) => field(value, key),
            Selector::Index(index) => value.as_list()?.get(*index),
            Selector::Special(_) => None,
        });
        if let (Selector::Index(_), Some(Data::String(name))) =
            (step, at.and_then(|it| field(it, "name")))
        {
            names.push(name.clone());
        }
    }
    names
}

/// Rewrites the index in a failure's path from that in the batch to that in the whole document.
fn relocate(diagnostic: &mut Diagnostic, list: EntryList, indices: &[usize]) {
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
