//! Evaluates as much of a rule as needs no document, and gives the rest as a [`Residual`].
//!
//! ```cue
//! _checks: [{name: !=""}, {size: _, if size > _most {error("too large")}}]
//! _most: 4 * 16
//! entries: [...and(_checks)]
//! ```
//!
//! Each value of the document gets a *stand-in*: an unknown with a taint of its own. Whatever the
//! evaluator then computes without that taint is a constant, such as `_most` and the members of
//! `_checks`. So references, definitions and functions mean here just what they mean in a verdict.

mod checks;
mod fields;
mod helpers;
mod scope;
mod terms;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Evaluator;
use super::audit::Demand;
use super::fault::{Eval, Origin};
use super::operand::Operand;
use super::taint::Taint;
use super::vertex::{Conjunct, Env, EnvId, Outcome, State, Term, Vertex, VertexId};
use crate::ir::{self, Expr, ExprId, Label, PackageId, Run, Target};
use crate::residual::{Check, Clause, Constraint, Residual, Shared, Slot};
use crate::syntax::descend;
use crate::{Data, Judging, Kind, Presence, Program};
use scope::{Part, Path, Place};

/// Past either, the rest is opaque. Definitions that use one another twice expand exponentially.
const MOST_NODES: usize = 100_000;
const DEEPEST: usize = 400;
/// The evaluator's steps, beside those for each expression of the rule. Past them, all is opaque.
const MOST_STEPS: usize = 3_000_000;
const STEPS_PER_NODE: usize = 200;
/// A longer loop over plain data stays a loop.
const MOST_UNROLLED: usize = 256;
/// Each finds helpers that vary, which may uncover more of the rule.
const MOST_ROUNDS: usize = 8;

struct Reducer<'a> {
    ev: Evaluator,
    judging: &'a Judging,
    /// The taint of every stand-in.
    read: Taint,
    stand_ins: FxHashMap<VertexId, StandIn>,
    shared: Vec<Shared>,
    /// The rule's own vertices that were reduced. There is nothing for one in progress.
    known: FxHashMap<VertexId, Option<terms::Known>>,
    /// Those whose conjuncts were taken as constraints.
    followed: FxHashSet<VertexId>,
    /// The declarations of the literal that opened each environment of a scope.
    literals: FxHashMap<EnvId, Run<ir::Decl>>,
    /// The variables that terms have used, latest last.
    uses: Vec<Slot>,
    slots: usize,
    /// Where each hidden field or definition is declared beside the document's fields.
    helpers: FxHashMap<Label, Vec<Path>>,
    varying: Varying,
    has_dead_code: bool,
    has_defaults: bool,
    nodes_left: usize,
    depth: usize,
}

/// The helpers that get conjuncts in more than one scope, with whether those could change their
/// values. If so they are no constants. If not, they can only conflict.
type Varying = FxHashMap<(Label, Path), bool>;

#[derive(Clone, Copy)]
enum StandIn {
    /// With the variable that holds its key, in a loop or a pattern.
    Whole(Slot, Option<Slot>),
    Field(Slot, Label),
    Unknowable,
}

/// How a comprehension goes on, once its constant clauses have run.
enum Unrolled {
    Body(EnvId),
    /// With the clauses that are left.
    When(Clause, Run<ir::Clause>, EnvId),
}

impl Program {
    /// The rule is the main package. Its spans are offsets in that package's one file.
    pub fn reduce(&self, judging: &Judging) -> Residual {
        let mut varying = Varying::default();
        for _ in 0..MOST_ROUNDS {
            let mut reducer = Reducer::new(self, judging, varying.clone());
            let document = reducer.document();
            if reducer.ev.abandoned.is_some() {
                break;
            } else if reducer.varying == varying {
                return reducer.finish(document);
            }
            varying = reducer.varying;
        }
        let mut reducer = Reducer::new(self, judging, Varying::default());
        let (subject, checks) = (reducer.slot(), vec![Check::Opaque]);
        reducer.finish(Constraint { subject, checks })
    }
}

impl<'a> Reducer<'a> {
    fn new(program: &Program, judging: &'a Judging, varying: Varying) -> Self {
        let mut ev = Evaluator::judging(program, judging);
        let most_steps = MOST_STEPS + STEPS_PER_NODE * program.code.nodes.ids().len();
        ev.most_steps = ev.most_steps.min(most_steps);
        Reducer {
            read: ev.taint_of_outside(),
            ev,
            judging,
            stand_ins: FxHashMap::default(),
            shared: Vec::new(),
            known: FxHashMap::default(),
            followed: FxHashSet::default(),
            literals: FxHashMap::default(),
            uses: Vec::new(),
            slots: 0,
            helpers: FxHashMap::default(),
            varying,
            has_dead_code: false,
            has_defaults: false,
            nodes_left: MOST_NODES,
            depth: 0,
        }
    }

    fn document(&mut self) -> Constraint {
        let place = self.place(Some(Path::default()), None);
        let scope = self.frame();
        let env = self.ev.envs.push(Env::of_package(scope));
        let files = self.ev.code().packages[PackageId::FIRST].files.iter();
        let parts = files.map(|&file| Part::new(Term::Expr(file, env), false));
        let (subject, parts) = (place.subject, parts.collect());
        let checks = self.checks_in(scope, &place, parts);
        Constraint { subject, checks }
    }

    fn finish(self, document: Constraint) -> Residual {
        let code = self.ev.code();
        let named = code.nodes.ids().filter_map(|id| match code.expr(id) {
            Expr::Reference {
                to: Target::Field(label),
                ..
            } => self.listed(label, &self.judging.lists),
            _ => None,
        });
        Residual {
            named_lists: FxHashSet::from_iter(named).into_iter().cloned().collect(),
            document,
            shared: self.shared,
            slots: self.slots,
            has_dead_code: self.has_dead_code,
            has_defaults: self.has_defaults,
        }
    }

    fn listed(&self, label: Label, names: &'a [String]) -> Option<&'a String> {
        let name = self.ev.program.labels.name(label)?;
        (names.iter()).find(|listed| label.is_regular() && ***listed == **name)
    }

    fn slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    /// One level further into the rule, unless that is past a limit.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.nodes_left = self.nodes_left.checked_sub(1)?;
        (self.depth < DEEPEST && self.ev.abandoned.is_none()).then(|| {
            self.depth += 1;
            let result = descend(|| inner(self));
            self.depth -= 1;
            result
        })
    }

    /// An empty struct, in which references find the fields that `declare` gives it.
    fn frame(&mut self) -> VertexId {
        let vertex = self.ev.new_vertex(VertexId::FIRST, Label::NONE);
        let own = &mut self.ev.vertices[vertex];
        (own.state, own.outcome, own.traits.temporary) = (State::Done, Outcome::Struct, false);
        vertex
    }

    fn declare(&mut self, frame: VertexId, label: Label) -> VertexId {
        let field = self.ev.new_vertex(frame, label);
        self.ev.vertices[frame].body_mut().arcs.push(label, field);
        field
    }

    fn stand_in(&mut self, vertex: VertexId, of: StandIn) -> VertexId {
        let unknown = Conjunct::new(self.ev.data_term(Data::Unknown(Kind::ANY)));
        let taint = self.read;
        (self.ev.vertices[vertex].conjuncts).push(Conjunct { taint, ..unknown });
        self.stand_ins.insert(vertex, of);
        vertex
    }

    fn variable(&mut self, value: Slot, key: Option<Slot>) -> VertexId {
        let vertex = self.ev.new_vertex(VertexId::FIRST, Label::NONE);
        self.stand_in(vertex, StandIn::Whole(value, key))
    }

    /// What the evaluator computes, if it needs no document for it.
    fn computed<T>(&mut self, compute: impl FnOnce(&mut Evaluator) -> Eval<T>) -> Option<T> {
        let (result, taint) = self.ev.tracked(compute);
        result.ok().filter(|_| taint == Taint::CLEAN)
    }

    /// Whether a vertex meets a demand, whatever the document is.
    fn is_sound(&mut self, vertex: VertexId, demand: Demand) -> bool {
        let health = self.computed(|ev| Ok(ev.examine(vertex, demand)));
        health.is_some_and(|it| it.fatal.or(it.incomplete).is_none() && it.undecided.is_none())
    }

    fn data_of(&mut self, vertex: VertexId) -> Option<Data> {
        let is_sound = self.is_sound(vertex, Demand::Concrete);
        let operand = is_sound.then_some(Operand::Vertex(vertex))?;
        let data = self.computed(|ev| ev.concrete(&operand, Origin::default()))?;
        self.has_defaults |= self.any_within(vertex, |own| own.traits.chosen);
        Some(data)
    }

    fn any_within(&self, vertex: VertexId, test: impl Fn(&Vertex) -> bool) -> bool {
        let (mut left, mut found) = (vec![vertex], false);
        while let Some(own) = left.pop().map(|next| &self.ev.vertices[next]) {
            found |= test(own);
            left.extend(own.arcs().iter().map(|&(_, member)| member));
        }
        found
    }

    fn constant(&mut self, id: ExprId, env: EnvId) -> Option<Data> {
        if let Some(data) = self.ev.code().constant(id) {
            return Some(data.clone());
        }
        match self.computed(|ev| ev.eval(id, env))? {
            Operand::Data(data) => Some(data),
            Operand::Vertex(vertex) => self.data_of(vertex),
        }
    }

    /// The vertex of an expression, unless the document has a say in which one that is.
    fn locate(&mut self, id: ExprId, env: EnvId) -> Option<VertexId> {
        let (base, label) = match self.ev.code().expr(id) {
            Expr::Select(base, label) => (base, label),
            Expr::Index(base, key) => match self.constant(key, env)? {
                Data::String(name) => (base, self.ev.program.labels.regular(&name)),
                key => {
                    let index = key.as_number().filter(|number| number.is_int())?;
                    (base, Label::index(index.to_i64()?.try_into().ok()?))
                }
            },
            Expr::Reference {
                up,
                to: Target::Let(value),
            } => return Some(self.ev.temporary(value, self.ev.env_above(env, up))),
            _ => return self.computed(|ev| ev.resolve(id, env)),
        };
        let container = self.nested(|it| it.container(base, env))??;
        let member = self.ev.vertices[container].arc(label)?;
        self.ev.is_present(member).then_some(member)
    }

    fn container(&mut self, id: ExprId, env: EnvId) -> Option<VertexId> {
        let vertex = self.locate(id, env)?;
        self.settled(vertex)
    }

    /// A list or a struct in whose shape the document has no say. Its members may read it.
    fn settled(&mut self, vertex: VertexId) -> Option<VertexId> {
        let Operand::Vertex(whole) = self.computed(|ev| ev.operand(vertex, Origin::default()))?
        else {
            return None;
        };
        let own = &self.ev.vertices[whole];
        let is_stray = |&(_, field): &(_, VertexId)| {
            let field = &self.ev.vertices[field];
            field.traits.disallowed || field.presence == Presence::Required
        };
        (own.extras().blocked.is_empty() && !own.arcs().iter().any(is_stray)).then_some(whole)
    }

    fn unroll(&mut self, mut left: Run<ir::Clause>, env: EnvId, out: &mut Vec<Unrolled>) {
        let Some(clause) = left.next().map(|clause| self.ev.code().clauses[clause]) else {
            return out.push(Unrolled::Body(env));
        };
        let unrolled: Vec<EnvId> = match clause {
            ir::Clause::If(guard) => {
                let guard = self.term(guard, env);
                match guard.constant().and_then(Data::as_bool) {
                    Some(holds) => Vec::from_iter(holds.then_some(env)),
                    None => return out.push(Unrolled::When(Clause::If(guard), left, env)),
                }
            }
            ir::Clause::For(source) => {
                let members = self.container(source, env).map(|it| self.ev.members(it));
                let Some(members) = members.filter(|all| {
                    all.len() < self.nodes_left
                        && (all.len() <= MOST_UNROLLED || self.constant(source, env).is_none())
                }) else {
                    let source = self.term(source, env);
                    let (key, value) = (self.slot(), self.slot());
                    let variable = self.variable(value, Some(key));
                    let env = self.ev.bind(env, variable, Label::NONE);
                    let clause = Clause::For { key, value, source };
                    return out.push(Unrolled::When(clause, left, env));
                };
                self.nodes_left -= members.len();
                let bind = |(key, value)| self.ev.bind(env, value, key);
                members.into_iter().map(bind).collect()
            }
        };
        self.has_dead_code |= unrolled.is_empty();
        for env in unrolled {
            descend(|| self.unroll(left, env, out));
        }
    }

    fn place(&mut self, path: Option<Path>, key: Option<Slot>) -> Place {
        let subject = self.slot();
        Place {
            subject,
            stand_in: self.variable(subject, key),
            path,
            is_repeated: false,
        }
    }
}
