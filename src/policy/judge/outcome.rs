//! One unification of a rule with a document, and the sum of several.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use pravo_cue::encoding::json::Selection;
use pravo_cue::{Class, Data, Diagnostic, Path, Position, REDACTED, Selector};

use crate::policy::document::{Document, shown_to};
use crate::policy::rule::{JUDGING, List, Policy};

/// What unification gave, before the policy's terms are applied.
#[derive(Default)]
pub struct Outcome {
    pub failures: Vec<Failure>,
    /// What the rule put in `approvals`.
    pub approvals: Option<Data>,
    /// By offset in the rule: each guard, and whether it was ever true.
    pub guards: IndexMap<u32, (Position, bool)>,
    /// Flat checks have got past the guards that pick entries.
    pub has_matched: bool,
    pub effort: Effort,
    pub is_past_memory: bool,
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

pub struct Failure {
    /// Another part of the rule read what it is about, and so could not be judged.
    pub is_relied_on: bool,
    pub diagnostic: Diagnostic,
    /// The address of the change or resource that it is about.
    pub addr: Option<Arc<str>>,
    /// The `name` of each list element on its path inside that entry, as containers have.
    pub element_names: Vec<Arc<str>>,
}

/// With the changes at `indices`, and every resource.
pub fn unify_whole(policy: &Policy, document: &Document, indices: &[usize], mib: usize) -> Outcome {
    let data = (document.entries(indices, &Selection::All))
        .and_then(|changes| document.around(&changes, policy.reads_resources()));
    unify(policy, document, data, List::Changes, indices, mib)
}

/// In `data`, `list` has the entries that stand at `indices` in the whole document.
pub fn unify(
    policy: &Policy,
    document: &Document,
    data: Result<Data, Diagnostic>,
    list: List,
    indices: &[usize],
    mib: usize,
) -> Outcome {
    let data = match data {
        Ok(data) => shown_to(policy, data),
        Err(unreadable) => return Outcome::unreadable(unreadable),
    };
    let judgement = policy.rule.program.judge_within(&data, &JUDGING, mib);
    let mut masks = HashMap::new();
    let failure = |mut diagnostic: Diagnostic| {
        let subject = subject(&data, &diagnostic.path);
        let entry = Path(diagnostic.path.0.iter().take(2).cloned().collect());
        let is_relied_on = judgement.relied_on.contains(&entry);
        let element_names = element_names(subject, &diagnostic.path);
        let addr = subject.and_then(|entry| entry.get("addr")?.as_str());
        (masks.entry(entry).or_insert_with(|| document.mask(subject))).finding(&mut diagnostic);
        relocate(&mut diagnostic, list, indices);
        policy.cite_in(&mut diagnostic);
        let addr = addr.map(Into::into);
        Failure {
            diagnostic,
            addr,
            element_names,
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
        has_matched: false,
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
                element_names: Vec::new(),
                is_relied_on: false,
            }],
            ..Outcome::default()
        }
    }

    pub fn is_abandoned(&self) -> bool {
        (self.failures.iter()).any(|failure| is_abandoned(&failure.diagnostic))
    }

    /// Every batch repeats what is wrong outside the lists, and a fault may be met twice in one.
    /// But each `error()` that fires in a batch is a finding, even if it reads like another,
    /// and so is each fault below a key that may not be shown.
    pub fn absorb(&mut self, part: Outcome) {
        self.effort += part.effort;
        self.has_matched |= part.has_matched;
        self.is_past_memory |= part.is_past_memory;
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

    pub fn tidy(&mut self) {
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
pub fn is_abandoned(failure: &Diagnostic) -> bool {
    matches!(failure.class, Class::Limit | Class::Source)
}

pub fn change_index(path: &Path) -> Option<usize> {
    List::Changes.index_in(path)
}

/// The entry of `changes` or `resources` that a path leads into.
fn subject<'a>(document: &'a Data, path: &Path) -> Option<&'a Data> {
    let (list, index) = path.entry()?;
    document.get(list)?.as_list()?.get(index)
}

/// A secret has none. Nor is a large struct searched, once for each of its findings.
fn element_names(entry: Option<&Data>, path: &Path) -> Vec<Arc<str>> {
    const MOST_FIELDS: usize = 256;
    let field = |of, key| {
        Data::as_struct(of)
            .filter(|all| all.len() <= MOST_FIELDS)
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
