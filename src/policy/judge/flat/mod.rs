//! Flat checks: a fast path that runs a reduced rule directly on data, to confirm that it holds.
//!
//! The evaluator must be ready for any field to be refined, to depend on itself, or to be quoted in
//! an error. But a rule supplies no data, so in a document that passes, each field has exactly the
//! document's value. The one exception is a rule's default for an absent key. So a run records
//! which keys it assumed absent, and confirms nothing if one of them turns out to have a default.
//! Sensitivity changes the words of a finding and never the verdict, so marks are ignored.
//!
//! Any other doubtful case ends in [`FlatStop::Unsure`], which is always safe, since the evaluator
//! then judges it. docs/performance.md states the supported subset, and `policy::tests` compares
//! the results with the evaluator's.

mod checks;
mod terms;

use std::sync::Arc;

use pravo_cue::residual::{Check, Clause, Residual, Slot};
use pravo_cue::syntax::descend;
use pravo_cue::{Data, Kind};
use rustc_hash::{FxHashMap, FxHashSet};
use typed_arena::Arena;

/// A run may take `STEPS_PER_ENTRY` steps for each entry, up to `MAX_STEPS` in all. Both are well
/// within the evaluator's limits, and bound the memory and time that are spent before it takes
/// over.
const STEPS_PER_ENTRY: usize = 100_000;
const MAX_STEPS: usize = 6_000_000;
const BYTES_PER_STEP: usize = 16;

/// A guard that reads only these keys selects the entries that a rule applies to. One that reads
/// other keys tests an entry, as `if after.privileged {error("…")}` does, and is meant to be false.
const SELECTOR_KEYS: [&str; 20] = [
    "changes",
    "resources",
    "addr",
    "type",
    "name",
    "mode",
    "action",
    "writes",
    "destroys",
    "audit",
    "group",
    "version",
    "namespace",
    "before",
    "after",
    "values",
    "apiVersion",
    "kind",
    "metadata",
    "request",
];

static UNKNOWN: Data = Data::Unknown(Kind::ANY);

/// The parts of a document that flat checks could not confirm, and that the evaluator must judge.
#[derive(Default)]
pub struct Unconfirmed {
    /// Some check outside the list is unconfirmed.
    pub outside_list: bool,
    /// The indices of the unconfirmed entries of the list.
    pub entries: Vec<usize>,
    /// Some entry got past the guards that select entries.
    pub has_matched: bool,
}

/// Why a check or an expression gave no result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FlatStop {
    /// A selector finds no such field, in this value or in any below it.
    Missing,
    /// The value certainly has a conflict, although some of its members may be valid.
    Violated,
    /// Flat checks cannot tell, so the evaluator must.
    Unsure,
}

type FlatResult<T> = Result<T, FlatStop>;

/// Identifies a list or a struct by the memory address of its members. Two values may share an
/// address, which can only leave more unconfirmed.
type ValueId = usize;

/// What the run has assumed about the keys that a struct lacks. It is verified at the end, when all
/// of the rule's defaults are known.
enum Assumption<'a> {
    Absent(&'a str),
    Default(&'a str, &'a Data),
    /// No default adds a key other than these.
    Only(&'a [Arc<str>]),
}

/// The state of one run of flat checks over a document.
struct FlatRun<'a> {
    rule: &'a Residual,
    /// Holds the values that the run computes.
    arena: &'a Arena<Data>,
    /// Stands for every empty list that the run builds.
    empty_list: &'a Data,
    /// The value of each variable, and the step at which it was bound.
    variables: Vec<(&'a Data, usize)>,
    /// The cached result of each shared term, and the step at which the variable that it depends on
    /// was bound. The result is stale once that variable is bound again.
    shared: Vec<Option<(FlatResult<&'a Data>, usize)>>,
    steps: usize,
    max_steps: usize,
    depth: usize,
    /// How many true guards enclose the current check.
    guards: usize,
    /// The list whose entries are confirmed one by one.
    list: Option<&'a Data>,
    unconfirmed: Unconfirmed,
    /// Outside that list, some checks were left unfinished.
    is_unfinished: bool,
    assumptions: Vec<(ValueId, Assumption<'a>)>,
    /// The absent keys for which a field has a default.
    defaults: FxHashMap<ValueId, FxHashMap<&'a str, &'a pravo_cue::residual::FieldCheck>>,
    /// Two different fields give a default for the same absent key.
    has_competing_defaults: bool,
    /// The constant helper fields seen so far, to detect two different values for one name.
    helpers: FxHashMap<(ValueId, &'a str), &'a Data>,
    /// The value being checked may be one that the rule built, and not the document's.
    is_copy: bool,
    /// The lists that were built by iterating over a struct. Only the evaluator knows the order of
    /// a struct's fields, so the order of these lists is unknown.
    unordered: FxHashSet<ValueId>,
    /// The list being built has iterated over something whose order is unknown.
    met_unordered: bool,
    /// Lookup tables for large structs and long lists of strings.
    indices: FxHashMap<ValueId, Option<FxHashMap<&'a str, &'a Data>>>,
}

/// Runs a rule on a document and returns what is left unconfirmed, or `None` if nothing is
/// confirmed. It adds its work to `steps`. The rule must constrain `list` only as `[...T]`.
pub fn confirm(
    rule: &Residual,
    document: &Data,
    list: Option<&str>,
    steps: &mut usize,
) -> Option<Unconfirmed> {
    let lists = document
        .as_struct()?
        .iter()
        .filter_map(|(_, it)| it.as_list());
    let entries: usize = lists.map(<[_]>::len).sum();
    let arena = Arena::new();
    let mut run = FlatRun {
        rule,
        arena: &arena,
        empty_list: arena.alloc(Data::List([].into())),
        variables: vec![(&UNKNOWN, 0); rule.slots],
        shared: vec![None; rule.shared.len()],
        steps: 0,
        depth: 0,
        guards: 0,
        max_steps: MAX_STEPS.min(STEPS_PER_ENTRY.saturating_mul(1 + entries)),
        list: list.and_then(|key| document.get(key)),
        unconfirmed: Unconfirmed::default(),
        is_unfinished: false,
        assumptions: Vec::new(),
        defaults: FxHashMap::default(),
        has_competing_defaults: false,
        helpers: FxHashMap::default(),
        is_copy: false,
        unordered: FxHashSet::default(),
        met_unordered: false,
        indices: FxHashMap::default(),
    };
    run.bind(rule.document.subject, document);
    let result = run.check_document(&rule.document.checks, document, list);
    *steps += run.steps;
    (result.is_ok() && run.assumptions_hold(document)).then(|| {
        run.unconfirmed.entries.sort_unstable();
        run.unconfirmed.entries.dedup();
        run.unconfirmed
    })
}

impl<'a> FlatRun<'a> {
    /// Runs the checks on the whole document. A failed check that is not about the list leaves the
    /// list's entries confirmed.
    fn check_document(
        &mut self,
        checks: &'a [Check],
        document: &'a Data,
        list: Option<&str>,
    ) -> FlatResult<()> {
        for check in checks {
            let is_about_list = matches!(check, Check::Field(field)
                if field.key.constant().and_then(Data::as_str) == list);
            if let Check::When(clause, inner) = check {
                self.nested(|run| {
                    run.each(clause, &mut |run| run.check_document(inner, document, list))
                })?;
                continue;
            }
            match self.check(check, document) {
                Ok(true) => {}
                _ if is_about_list => return Err(FlatStop::Unsure),
                result => {
                    self.unconfirmed.outside_list = true;
                    self.is_unfinished |= result.is_err();
                }
            }
        }
        Ok(())
    }

    /// Whether every assumption about absent keys agrees with the defaults that were found. An
    /// unfinished check may hide a default, so it voids the assumptions outside the list.
    fn assumptions_hold(&self, document: &Data) -> bool {
        let (mut unfinished, mut left) = (FxHashSet::default(), vec![document]);
        while let Some(data) = left.pop().filter(|_| self.is_unfinished) {
            match data.unmarked() {
                _ if self.list.is_some_and(|list| std::ptr::eq(list, data)) => {}
                Data::List(elements) => left.extend(&**elements),
                Data::Struct(fields) => {
                    unfinished.insert(identity(fields));
                    left.extend(fields.iter().map(|(_, value)| value));
                }
                _ => {}
            }
        }
        let is_upheld = |(of, assumption): &(ValueId, Assumption)| {
            let defaults = self.defaults.get(of);
            let default = |key| defaults.and_then(|all| all.get(key));
            !unfinished.contains(of)
                && match *assumption {
                    Assumption::Absent(key) => default(key).is_none(),
                    Assumption::Default(key, value) => default(key)
                        .and_then(|field| field.when_absent.default())
                        .is_some_and(|actual| checks::is_same(actual, value)),
                    Assumption::Only(keys) => (defaults.into_iter().flatten())
                        .all(|(added, _)| keys.iter().any(|key| **key == **added)),
                }
        };
        !self.has_competing_defaults && self.assumptions.iter().all(is_upheld)
    }

    fn spend(&mut self, steps: usize) -> FlatResult<()> {
        self.steps = self.steps.saturating_add(steps);
        require(self.steps <= self.max_steps)
    }

    /// Every recursion passes through here. The remaining stack is checked only in deep ones.
    #[inline]
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> FlatResult<T>) -> FlatResult<T> {
        self.depth += 1;
        let result = match self.depth {
            ..24 => inner(self),
            _ => descend(|| inner(self)),
        };
        self.depth -= 1;
        result
    }

    fn bind(&mut self, slot: Slot, value: &'a Data) {
        self.steps += 1;
        self.variables[slot] = (value.unmarked(), self.steps);
    }

    /// Runs `body` once for each time that a clause yields.
    fn each(
        &mut self,
        clause: &'a Clause,
        body: &mut dyn FnMut(&mut Self) -> FlatResult<()>,
    ) -> FlatResult<()> {
        let (key, value, source) = match clause {
            Clause::If(guard) if self.boolean(guard)? => {
                self.guards += 1;
                let result = body(self);
                self.guards -= 1;
                return result;
            }
            Clause::If(_) => return Ok(()),
            Clause::For { key, value, source } => (*key, *value, self.value(source)?),
        };
        let mut round = |run: &mut Self, name: Data, member| {
            run.bind(key, run.arena.alloc(name));
            run.bind(value, member);
            run.spend(1).and_then(|()| body(run))
        };
        match source {
            Data::List(elements) => {
                let is_unordered = self.unordered.contains(&identity(elements));
                self.met_unordered |= is_unordered;
                (0..).zip(&**elements).try_for_each(|(index, element)| {
                    let index = if is_unordered {
                        UNKNOWN.clone()
                    } else {
                        Data::from(index)
                    };
                    round(self, index, element)
                })
            }
            Data::Struct(fields) => {
                self.met_unordered |= fields.len() > 1;
                self.assume(fields, Assumption::Only(&[]));
                (fields.iter())
                    .try_for_each(|(name, it)| round(self, Data::String(name.clone()), it))
            }
            _ => Err(FlatStop::Unsure),
        }
    }

    fn assume(&mut self, fields: &[(Arc<str>, Data)], assumption: Assumption<'a>) {
        self.assumptions.push((identity(fields), assumption));
    }
}

fn identity<T>(members: &[T]) -> ValueId {
    members.as_ptr().addr()
}

fn require(condition: bool) -> FlatResult<()> {
    condition.then_some(()).ok_or(FlatStop::Unsure)
}
