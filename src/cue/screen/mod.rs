//! The quick check that comes before a judgement. It answers "passes" or "unsure", never "fails".
//!
//! ```cue
//! entries: [...{
//!     type: string
//!     if type == "aws_s3_bucket" {after: bucket: =~"^acme-"}
//! }]
//! ```
//!
//! The evaluator must be ready for any of these fields to be refined, to depend on itself, or to be
//! quoted in an error. But a rule supplies no data, so on a document that passes, `type` simply is
//! what the document says. The screen walks the same IR on that assumption, in one pass over
//! borrowed [`Fact`]s, and keeps no positions, taints or revisions. It notes each thing that it has
//! assumed, such as that a field is missing, and gives up when a later declaration contradicts it.
//!
//! It also gives up on whatever it does not know, and when its budget of steps is spent. Giving up
//! is always right: the evaluator then judges the document, and writes every finding. The tests in
//! `policy::tests` hold the two to each other.

mod audit;
mod calls;
mod chain;
mod choices;
mod closedness;
mod comprehensions;
mod fact;
mod fixed;
mod json;
mod list_functions;
mod lists;
mod matching;
mod members;
mod node;
mod operators;
mod references;
mod settle;
mod shortcuts;
mod structs;

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

pub use fact::{Fact, Store};
pub use json::Reader;

use super::ir::{Code, Label, Labels, PackageId};
use super::syntax::descend;
use super::{Judging, Presence, Program, Selector};
use node::{Conjunct, Env, Key, Mark, Node, Note, Term};

const MAX_NESTING: u32 = 500;

/// Why there is no value. Each claims less than the one before it, so the greater of two stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stop {
    /// The evaluator would find a conflict.
    Conflict,
    /// It would find a fault, which may only be that something is missing.
    Missing,
    /// It may find anything but a limit, as when the value hangs on an unknown.
    Undecided,
    /// Nothing can be said, of this value or of any that needs it.
    Unsure,
}

type Sure<T> = Result<T, Stop>;

/// A rule, which is the main package of a program.
pub struct Screen {
    program: Program,
    /// See [`fixed`].
    fixed: OnceLock<Vec<(Label, usize)>>,
}

/// A rule at work on one document.
pub struct Screening<'a> {
    screen: &'a Screen,
    walk: Walk<'a>,
    root: &'a Node<'a>,
    /// How many it has taken so far. All that they made stays in the store.
    pub steps: usize,
}

struct Walk<'a> {
    code: &'a Code,
    labels: &'a Labels,
    judging: &'a Judging,
    store: &'a Store,
    steps_left: usize,
    nesting: u32,
    /// A node that was [`Mark::ReadEarly`] is being settled.
    is_revising: bool,
    /// The fields of the nodes that have too many to search, by the node's address.
    wide_nodes: FxHashMap<(usize, Key<'a>), &'a Node<'a>>,
    /// The elements of long lists, by the list's address, if all are strings.
    long_lists: FxHashMap<(usize, usize), Option<FxHashSet<&'a str>>>,
}

impl Screen {
    pub fn new(program: Program) -> Screen {
        let fixed = OnceLock::new();
        Screen { program, fixed }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn open<'a>(
        &'a self,
        document: Fact<'a>,
        judging: &'a Judging,
        store: &'a Store,
    ) -> Screening<'a> {
        let walk = Walk {
            code: &self.program.code,
            labels: &self.program.labels,
            judging,
            store,
            steps_left: 0,
            nesting: 0,
            is_revising: false,
            wide_nodes: FxHashMap::default(),
            long_lists: FxHashMap::default(),
        };
        let root = walk.node(None, Key::None, Some(document));
        root.mark(Mark::Audited);
        let env = store.put(Env::new(None, root, None));
        for &file in &walk.code.packages[PackageId::FIRST].files {
            (root.conjuncts).push(store, Conjunct::new(Term::Expr(file, env)));
        }
        Screening {
            screen: self,
            walk,
            root,
            steps: 0,
        }
    }
}

impl<'a> Screening<'a> {
    /// Whether [`Program::judge`] would surely find nothing, and be supplied nothing.
    pub fn passes(&mut self, budget: usize) -> bool {
        let (screen, root) = (self.screen, self.root);
        self.within(budget, |walk| {
            walk.settle(root)?;
            let fixed = screen.fixed.get_or_init(|| fixed::fields(&screen.program));
            walk.excuse(root, fixed);
            let supplies = |field: &Node| walk.is_free(field.key) && field.is(Mark::Declared);
            require(!root.fields.iter().any(supplies), Stop::Unsure)?;
            walk.audit(root, true)
        })
    }

    /// Whether it would surely find nothing about this element, were it in a top-level list.
    /// The rule must only give that list templates, `[...T]`, and must not read it.
    pub fn passes_element(&mut self, list: &'a str, element: Fact<'a>, budget: usize) -> bool {
        let root = self.root;
        self.within(budget, |walk| walk.element(root, list, element))
    }

    fn within(&mut self, budget: usize, check: impl FnOnce(&mut Walk<'a>) -> Sure<()>) -> bool {
        self.walk.steps_left = budget;
        let result = check(&mut self.walk);
        self.steps += budget - self.walk.steps_left;
        result.is_ok()
    }
}

impl<'a> Walk<'a> {
    fn element(&mut self, root: &'a Node<'a>, list: &'a str, element: Fact<'a>) -> Sure<()> {
        self.settle(root)?;
        let list = self.member(root, Key::Field(list))?;
        self.settle(list)?;
        let node = self.node(Some(list), Key::Index(0), Some(element));
        node.mark(Mark::Audited);
        node.mark(Mark::MayLack);
        for note in list.notes.iter() {
            if let Note::Rest(template, _) = *note {
                self.give(node, template, Presence::Regular)?;
            }
        }
        self.audit(node, true)
    }

    /// Whether a rule may supply this top-level field.
    fn is_free(&self, key: Key) -> bool {
        let mut free = self.judging.free.iter().filter_map(|path| path.0.first());
        free.any(|step| matches!(step, Selector::Field(name) if key == Key::Field(name)))
    }

    fn spend(&mut self, steps: usize) -> Sure<()> {
        let left = self.steps_left.checked_sub(steps);
        self.steps_left = left.unwrap_or(0);
        left.map(drop).ok_or(Stop::Unsure)
    }

    /// Every recursion passes through here.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Sure<T>) -> Sure<T> {
        self.spend(1)?;
        self.nesting += 1;
        let result = match self.nesting {
            ..16 => inner(self),
            16..MAX_NESTING => descend(|| inner(self)),
            _ => Err(Stop::Unsure),
        };
        self.nesting -= 1;
        result
    }
}

/// Sums up several results. Work goes on after a fault, as it does in the evaluator, where what
/// comes later may still reach a limit.
#[derive(Clone, Copy, Default)]
struct Faults(Option<Stop>);

impl Faults {
    fn note<T>(&mut self, result: Sure<T>) -> Sure<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(Stop::Unsure) => Err(Stop::Unsure),
            Err(stop) => {
                self.0 = self.0.max(Some(stop));
                Ok(None)
            }
        }
    }

    fn result(self) -> Sure<()> {
        self.0.map_or(Ok(()), Err)
    }
}

fn both<A, B>(first: Sure<A>, second: Sure<B>) -> Sure<(A, B)> {
    match (first, second) {
        (Ok(first), Ok(second)) => Ok((first, second)),
        (Err(first), Err(second)) => Err(first.max(second)),
        (Err(stop), _) | (_, Err(stop)) => Err(stop),
    }
}

fn require(condition: bool, otherwise: Stop) -> Sure<()> {
    condition.then_some(()).ok_or(otherwise)
}
