//! Lazy unification.
//!
//! Given `a: {x: *1 | int, y: x + 1}`, `a.y` is 2 but `(a & {x: 5}).y` is 6, so finished values
//! cannot be merged. A [`Vertex`] instead holds *conjuncts*, expressions with their environments,
//! and unifying with a reference copies the conjuncts of its target. Only operands take results.
//!
//! Demand comes in two stages. *Expanding* a vertex (`expand`) settles what it is and hands each of
//! its fields their conjuncts, without looking at them. *Auditing* it (`audit`) expands everything
//! below it, and only output and disjunctions ask for that.

mod audit;
mod builtins;
mod candidates;
mod cells;
mod closedness;
mod collect;
mod comprehension;
mod conclude;
mod constraint;
mod copy;
mod cycle;
mod defaults;
mod disjunction;
mod equality;
mod expand;
mod explain;
mod extension;
mod facade;
mod fault;
mod fields;
mod flow;
mod held;
mod host;
mod judge;
mod limits;
mod operand;
mod operators;
mod order;
mod pending;
mod provenance;
mod reduce;
mod references;
mod refinement;
mod render;
mod resolve;
mod revision;
mod sensitivity;
mod shortcuts;
mod showing;
mod statement;
mod taint;
mod tasks;
mod trace;
mod unknowns;
mod vertex;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use constraint::compare;
pub use explain::REDACTED;
pub use extension::{Call, Failure};
pub use host::{Value, View};
pub use judge::Judging;
pub use limits::Counters;
pub use operators::arithmetic;
pub use references::Referents;
pub use render::RenderOptions;
pub use trace::{Guard, GuardRun};

use super::ir::{Arena, Code, Expr, ExprId, PackageId, SourceId};
use super::{Data, Program};
use expand::Work;
use fault::Fault;
use vertex::{Conjunct, Env, EnvId, Term, Vertex, VertexId};

pub struct Evaluator {
    program: Program,
    vertices: Arena<Vertex>,
    envs: Arena<Env>,
    data: Arena<Data>,
    /// The elements of the lists that builtins make.
    elements: Arena<VertexId>,
    /// The value and the environment of each package that has been asked for.
    packages: FxHashMap<PackageId, (VertexId, EnvId)>,
    /// The values of lets and of expressions that stand where a reference could.
    temporaries: FxHashMap<(ExprId, EnvId), VertexId>,
    /// The vertices being expanded, outermost first.
    stack: Vec<Work>,
    /// The vertex on whose behalf an expression is being evaluated.
    focus: VertexId,
    trails: Arena<cycle::Step>,
    enclosures: closedness::Enclosures,
    journal: revision::Journal,
    shortcuts: shortcuts::Shortcuts,
    taints: taint::Taints,
    cells: cells::Cells,
    flows: flow::Flows,
    annotations: extension::Annotations,
    pending: pending::Pending,
    /// Generated files, whose own declarations need no checking.
    trusted: Vec<SourceId>,
    judging: Option<judge::Session>,
    counters: Counters,
    /// Hashes of the regular expressions that have been counted.
    patterns: FxHashSet<u64>,
    /// The step at which the limits are next looked at.
    next_weighing: usize,
    most_memory_mib: usize,
    most_steps: usize,
    /// The limit that was reached. From then on nothing is evaluated and every answer is this.
    abandoned: Option<Arc<Fault>>,
}

impl Evaluator {
    pub fn new(program: Program) -> Evaluator {
        let mut evaluator = Evaluator {
            program,
            vertices: Arena::default(),
            envs: Arena::default(),
            data: Arena::default(),
            elements: Arena::default(),
            packages: FxHashMap::default(),
            temporaries: FxHashMap::default(),
            stack: Vec::new(),
            focus: VertexId::FIRST,
            trails: Arena::default(),
            enclosures: closedness::Enclosures::default(),
            journal: revision::Journal::default(),
            shortcuts: shortcuts::Shortcuts::default(),
            taints: taint::Taints::default(),
            cells: cells::Cells::default(),
            flows: flow::Flows::default(),
            annotations: extension::Annotations::default(),
            pending: pending::Pending::default(),
            trusted: Vec::new(),
            judging: None,
            counters: Counters::default(),
            patterns: FxHashSet::default(),
            next_weighing: 0,
            most_memory_mib: limits::MAX_MEMORY_MIB,
            most_steps: limits::MAX_STEPS,
            abandoned: None,
        };
        let (root, _) = evaluator.package_root(PackageId::FIRST);
        evaluator.vertices[root].traits.placed = true;
        evaluator
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    fn code(&self) -> &Code {
        &self.program.code
    }

    fn package_root(&mut self, package: PackageId) -> (VertexId, EnvId) {
        if let Some(&known) = self.packages.get(&package) {
            return known;
        }
        let root = self.vertices.push(Vertex::root());
        let env = self.envs.push(Env::of_package(root));
        let files = self.code().packages[package].files.iter();
        let conjuncts = files.map(|&file| Conjunct::new(Term::Expr(file, env)));
        self.vertices[root].conjuncts = conjuncts.collect();
        self.packages.insert(package, (root, env));
        (root, env)
    }

    /// The code of an expression, which is compiled now if it was skipped.
    fn compiled(&mut self, id: ExprId) -> Expr {
        if let Expr::Deferred(_) = self.code().expr(id) {
            self.counters.bodies_compiled += 1;
            if let Err(errors) = self.program.complete(id) {
                self.abandon(errors.to_string());
                return Expr::Bottom;
            }
        }
        self.code().expr(id)
    }
}
