//! Flat checks: runs a reduced rule straight over data, to confirm that it holds.
//!
//! The evaluator must be ready for any field to be refined, to depend on itself, or to be quoted
//! in an error. But a rule supplies no data, so on a document that passes, a field simply is what
//! the document says. The one exception is a default for an absent key. So the run notes what it
//! took to be absent, and confirms nothing if a default turns out to stand there.
//! Sensitivity changes the words of a finding and never the verdict, so values are read unmarked.
//!
//! Whatever else is in doubt is [`Stop::Unsure`]. That is always right, since the evaluator then
//! judges it. docs/performance.md states the subset, and `policy::tests` holds it to the evaluator.

mod checks;
mod terms;

use std::sync::Arc;

use pravo_cue::residual::{Check, Clause, Residual, Slot};
use pravo_cue::syntax::descend;
use pravo_cue::{Data, Kind};
use rustc_hash::{FxHashMap, FxHashSet};
use typed_arena::Arena;

/// The steps that a run may take: so many for each entry, up to a most. Both are well within the
/// evaluator's limits, and bound the memory and the time that are spent before it takes over.
const STEPS_PER_ENTRY: usize = 100_000;
const MOST_STEPS: usize = 6_000_000;
const BYTES_PER_STEP: usize = 16;

/// A guard that reads only these keys picks entries. One that reads others judges an entry, as
/// `if after.privileged {error("…")}` does, and is meant to be false.
const PICKING_KEYS: [&str; 20] = [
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

/// What the evaluator has still to judge.
#[derive(Default)]
pub struct Doubts {
    /// Something outside the list.
    pub has_other: bool,
    pub entries: Vec<usize>,
    /// The run has got past the guards that pick entries, in some entry.
    pub has_matched: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    /// A selection finds nothing, in this value or in any below it.
    Missing,
    /// The value surely has a conflict, which may leave some of its members sound.
    Violated,
    Unsure,
}

type Sure<T> = Result<T, Stop>;

/// The address of a list's or a struct's members. Two places may share one, which can only make
/// a doubt reach further.
type Identity = usize;

/// What the run has taken for granted about the keys that a struct lacks.
enum Assumption<'a> {
    Absent(&'a str),
    Default(&'a str, &'a Data),
    /// It gains no keys but these.
    Only(&'a [Arc<str>]),
}

struct Run<'a> {
    rule: &'a Residual,
    made: &'a Arena<Data>,
    /// Each with the step at which it was bound.
    variables: Vec<(&'a Data, usize)>,
    /// Each with the step at which its variable was bound.
    shared: Vec<Option<(Sure<&'a Data>, usize)>>,
    steps: usize,
    most_steps: usize,
    depth: usize,
    /// How many guards are true around the run.
    guards: usize,
    /// The list whose entries answer each for itself.
    list: Option<&'a Data>,
    doubts: Doubts,
    /// Outside that list, some checks were left unfinished.
    is_unfinished: bool,
    assumptions: Vec<(Identity, Assumption<'a>)>,
    /// The absent keys for which a field has a default.
    defaults: FxHashMap<Identity, FxHashMap<&'a str, &'a pravo_cue::residual::Field>>,
    has_rival_defaults: bool,
    helpers: FxHashMap<(Identity, &'a str), &'a Data>,
    /// The subject may be of the rule's own making.
    is_copy: bool,
    /// The order of a struct's fields is the evaluator's to decide, and so that of these lists.
    unordered: FxHashSet<Identity>,
    met_unordered: bool,
    /// Of long structs, and long lists of strings.
    indices: FxHashMap<Identity, Option<FxHashMap<&'a str, &'a Data>>>,
}

/// Runs a rule on a document, and adds the steps that it took. The rule must only give `list`
/// templates. `None` if nothing is confirmed.
pub fn confirm(
    rule: &Residual,
    document: &Data,
    list: Option<&str>,
    steps: &mut usize,
) -> Option<Doubts> {
    let lists = document
        .as_struct()?
        .iter()
        .filter_map(|(_, it)| it.as_list());
    let entries: usize = lists.map(<[_]>::len).sum();
    let made = Arena::new();
    let mut run = Run {
        rule,
        made: &made,
        variables: vec![(&UNKNOWN, 0); rule.slots],
        shared: vec![None; rule.shared.len()],
        steps: 0,
        depth: 0,
        guards: 0,
        most_steps: MOST_STEPS.min(STEPS_PER_ENTRY.saturating_mul(1 + entries)),
        list: list.and_then(|key| document.get(key)),
        doubts: Doubts::default(),
        is_unfinished: false,
        assumptions: Vec::new(),
        defaults: FxHashMap::default(),
        has_rival_defaults: false,
        helpers: FxHashMap::default(),
        is_copy: false,
        unordered: FxHashSet::default(),
        met_unordered: false,
        indices: FxHashMap::default(),
    };
    run.bind(rule.document.subject, document);
    let result = run.top(&rule.document.checks, document, list);
    *steps += run.steps;
    (result.is_ok() && run.assumptions_stand(document)).then(|| {
        run.doubts.entries.sort_unstable();
        run.doubts.entries.dedup();
        run.doubts
    })
}

impl<'a> Run<'a> {
    /// The checks on the whole document. One that is not about the list leaves its entries alone.
    fn top(&mut self, checks: &'a [Check], document: &'a Data, list: Option<&str>) -> Sure<()> {
        for check in checks {
            let is_about_list = matches!(check, Check::Field(field)
                if field.key.constant().and_then(Data::as_str) == list);
            if let Check::When(clause, inner) = check {
                self.nested(|run| run.each(clause, &mut |run| run.top(inner, document, list)))?;
                continue;
            }
            match self.check(check, document) {
                Ok(true) => {}
                _ if is_about_list => return Err(Stop::Unsure),
                result => {
                    self.doubts.has_other = true;
                    self.is_unfinished |= result.is_err();
                }
            }
        }
        Ok(())
    }

    fn assumptions_stand(&self, document: &Data) -> bool {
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
        let stands = |(of, assumption): &(Identity, Assumption)| {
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
        !self.has_rival_defaults && self.assumptions.iter().all(stands)
    }

    fn spend(&mut self, steps: usize) -> Sure<()> {
        self.steps = self.steps.saturating_add(steps);
        require(self.steps <= self.most_steps)
    }

    /// Every recursion passes through here. Most are too shallow to need a look at the stack.
    #[inline]
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Sure<T>) -> Sure<T> {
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
        body: &mut dyn FnMut(&mut Self) -> Sure<()>,
    ) -> Sure<()> {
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
            run.bind(key, run.made.alloc(name));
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
            _ => Err(Stop::Unsure),
        }
    }

    fn assume(&mut self, fields: &[(Arc<str>, Data)], assumption: Assumption<'a>) {
        self.assumptions.push((identity(fields), assumption));
    }
}

fn identity<T>(members: &[T]) -> Identity {
    members.as_ptr().addr()
}

fn require(condition: bool) -> Sure<()> {
    condition.then_some(()).ok_or(Stop::Unsure)
}
