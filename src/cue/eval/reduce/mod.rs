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
//! `_checks`. So references, definitions and functions mean here just what they mean in a
//! judgement.

mod checks;
mod fields;
mod helpers;
mod scope;
mod terms;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Evaluator;
use super::audit::Strictness;
use super::env::EnvId;
use super::fault::{Eval, ValueOrigin};
use super::operand::Operand;
use super::taint::Taint;
use super::vertex::{Conjunct, ConjunctTerm, Vertex, VertexId, VertexOutcome, VertexState};
use crate::ir::{self, Expr, ExprId, IdRange, Label, PackageId, Target};
use crate::residual::{Check, Clause, Constraint, Residual, SharedTerm, Slot};
use crate::syntax::descend;
use crate::{Data, JudgeOptions, Kind, Presence, Program};
use scope::{DocumentPath, DocumentPlace, RuleConjunct};

/// Past this size, or past `MAX_RULE_DEPTH`, the rest of a rule is opaque. The limit is needed
/// because a chain of definitions that each use the next twice expands exponentially.
const MAX_NODES: usize = 100_000;
const MAX_RULE_DEPTH: usize = 400;
/// The evaluator may take this many steps, plus `STEPS_PER_NODE` for each expression of the rule.
/// Past that, the whole rule is opaque.
const BASE_STEPS: usize = 3_000_000;
const STEPS_PER_NODE: usize = 200;
/// A loop over constant data is unrolled only up to this many members.
const MAX_UNROLLED: usize = 256;
/// How often a rule may be reduced. Each round may find helpers that vary, which may uncover more
/// of the rule.
const MAX_ROUNDS: usize = 8;

/// The state of one round of reducing a rule.
struct Reducer<'a> {
    ev: Evaluator,
    judging: &'a JudgeOptions,
    /// The taint of every stand-in.
    document_taint: Taint,
    stand_ins: FxHashMap<VertexId, StandIn>,
    shared: Vec<SharedTerm>,
    /// What each of the rule's own vertices was reduced to. `None` while it is being reduced.
    reduced: FxHashMap<VertexId, Option<terms::ReducedValue>>,
    /// The vertices whose conjuncts were taken as constraints.
    followed: FxHashSet<VertexId>,
    /// The declarations of the literal that opened each environment of a scope.
    literals: FxHashMap<EnvId, IdRange<ir::Decl>>,
    /// The variables that terms have used, latest last.
    uses: Vec<Slot>,
    /// How many variables have been given out.
    slots: usize,
    /// Where each hidden field or definition is declared beside the document's fields.
    helpers: FxHashMap<Label, Vec<DocumentPath>>,
    varying: VaryingHelpers,
    has_dead_code: bool,
    has_defaults: bool,
    nodes_left: usize,
    depth: usize,
}

/// The helpers that get conjuncts in more than one scope. The flag says whether those conjuncts
/// could change the helper's value, so that it is not a constant. If it is false, they can only
/// agree or conflict.
type VaryingHelpers = FxHashMap<(Label, DocumentPath), bool>;

/// What a stand-in vertex represents.
#[derive(Clone, Copy)]
enum StandIn {
    /// The value of a variable. In a loop or a pattern, the second variable holds its key.
    Whole(Slot, Option<Slot>),
    /// A field of a variable's value.
    Field(Slot, Label),
    /// A value that the residual cannot express.
    Unknowable,
}

/// How a comprehension goes on, once its constant clauses have run.
enum Unrolled {
    Body(EnvId),
    /// A clause that depends on the document, with the clauses after it.
    When(Clause, IdRange<ir::Clause>, EnvId),
}

impl Program {
    /// Reduces a rule, which is the main package. The spans of the result are offsets in that
    /// package's one file.
    pub fn reduce(&self, judging: &JudgeOptions) -> Residual {
        let mut varying = VaryingHelpers::default();
        for _ in 0..MAX_ROUNDS {
            let mut reducer = Reducer::new(self, judging, varying.clone());
            let document = reducer.document();
            if reducer.ev.budget.abandoned().is_some() {
                break;
            } else if reducer.varying == varying {
                return reducer.finish(document);
            }
            varying = reducer.varying;
        }
        let mut reducer = Reducer::new(self, judging, VaryingHelpers::default());
        let (subject, checks) = (reducer.slot(), vec![Check::Opaque]);
        reducer.finish(Constraint { subject, checks })
    }
}

impl<'a> Reducer<'a> {
    fn new(program: &Program, judging: &'a JudgeOptions, varying: VaryingHelpers) -> Self {
        let mut ev = Evaluator::judging(program, judging);
        let max_steps = BASE_STEPS + STEPS_PER_NODE * program.code.nodes.ids().len();
        ev.budget.limit_steps(max_steps);
        Reducer {
            document_taint: ev.external_taint(),
            ev,
            judging,
            stand_ins: FxHashMap::default(),
            shared: Vec::new(),
            reduced: FxHashMap::default(),
            followed: FxHashSet::default(),
            literals: FxHashMap::default(),
            uses: Vec::new(),
            slots: 0,
            helpers: FxHashMap::default(),
            varying,
            has_dead_code: false,
            has_defaults: false,
            nodes_left: MAX_NODES,
            depth: 0,
        }
    }

    fn document(&mut self) -> Constraint {
        let place = self.place(Some(DocumentPath::default()), None);
        let scope = self.new_empty_struct();
        let env = self.ev.envs.open_package(scope);
        let files = self.ev.code().packages[PackageId::FIRST].files.iter();
        let parts = files.map(|&file| RuleConjunct::new(ConjunctTerm::Expr(file, env), false));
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
            } => self.find_name(label, &self.judging.lists),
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

    /// The entry of `names` that a regular label matches.
    fn find_name(&self, label: Label, names: &'a [String]) -> Option<&'a String> {
        let name = self.ev.program.labels.name(label)?;
        (names.iter()).find(|listed| label.is_regular() && ***listed == **name)
    }

    fn slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    /// Runs `inner` one level deeper in the rule. `None` if that is past a limit.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.nodes_left = self.nodes_left.checked_sub(1)?;
        (self.depth < MAX_RULE_DEPTH && self.ev.budget.abandoned().is_none()).then(|| {
            self.depth += 1;
            let result = descend(|| inner(self));
            self.depth -= 1;
            result
        })
    }

    /// An empty struct, in which references find the fields that `declare` gives it.
    fn new_empty_struct(&mut self) -> VertexId {
        let mut holder = self.ev.vertices[VertexId::FIRST].child(VertexId::FIRST, Label::NONE);
        (holder.state, holder.outcome) = (VertexState::Done, VertexOutcome::Struct);
        holder.flags.temporary = false;
        self.ev.add_vertex(holder)
    }

    fn declare(&mut self, holder: VertexId, label: Label, presence: Presence) -> VertexId {
        let field = self.ev.new_vertex(holder, label);
        self.ev.vertices.declare(holder, field, presence);
        field
    }

    fn stand_in(&mut self, vertex: VertexId, of: StandIn) -> VertexId {
        let unknown = Conjunct::new(self.ev.data_term(Data::Unknown(Kind::ANY)));
        let taint = self.document_taint;
        self.ev
            .vertices
            .add_conjunct(vertex, Conjunct { taint, ..unknown });
        self.stand_ins.insert(vertex, of);
        vertex
    }

    fn variable(&mut self, value: Slot, key: Option<Slot>) -> VertexId {
        let vertex = self.ev.new_vertex(VertexId::FIRST, Label::NONE);
        self.stand_in(vertex, StandIn::Whole(value, key))
    }

    /// The result of `compute`, if it succeeds without reading the document.
    fn compute_constant<T>(
        &mut self,
        compute: impl FnOnce(&mut Evaluator) -> Eval<T>,
    ) -> Option<T> {
        let (result, taint) = self.ev.tracked(compute);
        result.ok().filter(|_| taint == Taint::CLEAN)
    }

    /// Whether a vertex passes an audit, whatever the document is.
    fn passes_audit(&mut self, vertex: VertexId, strictness: Strictness) -> bool {
        let summary = self.compute_constant(|ev| Ok(ev.audit(vertex, strictness)));
        summary.is_some_and(|it| it.fatal.or(it.incomplete).is_none() && it.undecided.is_none())
    }

    /// The data of a vertex, if it is concrete without reading the document.
    fn data_of(&mut self, vertex: VertexId) -> Option<Data> {
        let passes = self.passes_audit(vertex, Strictness::Concrete);
        let operand = passes.then_some(Operand::Vertex(vertex))?;
        let data = self.compute_constant(|ev| ev.concrete(&operand, ValueOrigin::default()))?;
        self.has_defaults |= self.any_within(vertex, |own| own.flags.from_disjunction);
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
        match self.compute_constant(|ev| ev.eval(id, env))? {
            Operand::Data(data) => Some(data),
            Operand::Vertex(vertex) => self.data_of(vertex),
        }
    }

    /// The vertex of an expression, unless the document decides which one that is.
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
            } => return Some(self.ev.temporary(value, self.ev.envs.above(env, up))),
            _ => return self.compute_constant(|ev| ev.resolve(id, env)),
        };
        let container = self.nested(|it| it.container(base, env))??;
        let member = self.ev.vertices[container].arc(label)?;
        self.ev.is_present(member).then_some(member)
    }

    fn container(&mut self, id: ExprId, env: EnvId) -> Option<VertexId> {
        let vertex = self.locate(id, env)?;
        self.fixed_container(vertex)
    }

    /// The list or struct of a vertex, if the document does not decide which members it has. The
    /// members themselves may read the document.
    fn fixed_container(&mut self, vertex: VertexId) -> Option<VertexId> {
        let Operand::Vertex(whole) =
            self.compute_constant(|ev| ev.operand(vertex, ValueOrigin::default()))?
        else {
            return None;
        };
        let own = &self.ev.vertices[whole];
        let is_faulty = |&(_, field): &(_, VertexId)| {
            let field = &self.ev.vertices[field];
            field.flags.disallowed || field.presence == Presence::Required
        };
        (own.extras().blocked.is_empty() && !own.arcs().iter().any(is_faulty)).then_some(whole)
    }

    /// Runs the clauses that do not depend on the document, and stops at the first that does.
    fn unroll(&mut self, mut left: IdRange<ir::Clause>, env: EnvId, out: &mut Vec<Unrolled>) {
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
                        && (all.len() <= MAX_UNROLLED || self.constant(source, env).is_none())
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

    fn place(&mut self, path: Option<DocumentPath>, key: Option<Slot>) -> DocumentPlace {
        let subject = self.slot();
        DocumentPlace {
            subject,
            stand_in: self.variable(subject, key),
            path,
            is_repeated: false,
        }
    }
}
