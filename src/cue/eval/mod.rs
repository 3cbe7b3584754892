//! Lazy unification.
//!
//! Given `a: {x: *1 | int, y: x + 1}`, `a.y` is 2 but `(a & {x: 5}).y` is 6, so finished values
//! cannot be merged. A [`Vertex`] instead holds *conjuncts*, expressions with their environments,
//! and unifying with a reference copies the conjuncts of its target. Only operands take results.
//!
//! Demand comes in two stages. *Expanding* a vertex (`expand`) settles what it is and hands each of
//! its fields their conjuncts, without looking at them. *Auditing* it (`audit`) expands everything
//! below it, and only output and disjunctions ask for that.
//!
//! These words are used throughout:
//!
//! - The *host* is the program that drives the evaluator, such as pravo's engine.
//! - A *node* is a struct, such as a resource, whose result the host supplies later (`cells`).
//!   Until then, what is read from it may be *unknown*.
//! - An *atom* is a concrete scalar. A *member* is a list element or a regular field that is
//!   present. A *fault* is an error as evaluation carries it, before it has a message (`fault`).
//! - To *judge* is to check a data *document* against a CUE *rule* (`judge`).
//! - Code *spells out* a label or a value that it has as a literal, with nothing to compute.
//! - A parameter `w` is the index in `Evaluator::stack` of a vertex that is being expanded.

mod audit;
mod blocked_reads;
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
mod document_reads;
mod equality;
mod expand;
mod explain;
mod extension;
mod facade;
mod fault;
mod fields;
mod flow;
mod host;
mod judge;
mod limits;
mod operand;
mod operators;
mod order;
mod provenance;
mod reduce;
mod references;
mod refinement;
mod render;
mod resolve;
mod revision;
mod sensitivity;
mod shortcuts;
mod statement;
mod taint;
mod tasks;
mod trace;
mod unjudged;
mod unknowns;
mod vertex;
mod wording;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use constraint::compare;
pub use explain::REDACTED;
pub use extension::{CallFailure, HostCall};
pub use host::{Value, View};
pub use judge::JudgeOptions;
pub use limits::Counters;
pub use operators::arithmetic;
pub use references::Referents;
pub use render::RenderOptions;
pub use trace::{Guard, GuardRun};

use super::ir::{Arena, Code, Expr, ExprId, PackageId, SourceId};
use super::{Data, Program};
use expand::WorkFrame;
use fault::Fault;
use vertex::{Conjunct, ConjunctTerm, Env, EnvId, Vertex, VertexId};

/// Evaluates one program on demand, and owns every value that it has computed.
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
    stack: Vec<WorkFrame>,
    /// The vertex on whose behalf an expression is being evaluated. New faults are attributed to
    /// it.
    focus: VertexId,
    trails: Arena<cycle::TrailStep>,
    enclosures: closedness::Enclosures,
    journal: revision::Journal,
    shortcuts: shortcuts::Shortcuts,
    taints: taint::Taints,
    cells: cells::Cells,
    flows: flow::Flows,
    annotations: extension::Annotations,
    blocked_reads: blocked_reads::BlockedReads,
    /// Generated files, whose own declarations need no checking.
    trusted: Vec<SourceId>,
    /// Set only while a rule is being judged or reduced.
    judging: Option<judge::JudgeSession>,
    counters: Counters,
    /// Hashes of the regular expressions whose compilation has been counted as steps.
    counted_regexes: FxHashSet<u64>,
    /// The step count at which the limits are next checked.
    next_limit_check: usize,
    max_memory_mib: usize,
    max_steps: usize,
    /// The limit that was reached, if any. From then on nothing is evaluated, and every result is
    /// this fault.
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
            blocked_reads: blocked_reads::BlockedReads::default(),
            trusted: Vec::new(),
            judging: None,
            counters: Counters::default(),
            counted_regexes: FxHashSet::default(),
            next_limit_check: 0,
            max_memory_mib: limits::MAX_MEMORY_MIB,
            max_steps: limits::MAX_STEPS,
            abandoned: None,
        };
        let (root, _) = evaluator.package_root(PackageId::FIRST);
        evaluator.vertices[root].flags.on_data_path = true;
        evaluator
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    fn code(&self) -> &Code {
        &self.program.code
    }

    /// The root vertex and the environment of a package, which are made on first use.
    fn package_root(&mut self, package: PackageId) -> (VertexId, EnvId) {
        if let Some(&known) = self.packages.get(&package) {
            return known;
        }
        let root = self.vertices.push(Vertex::root());
        let env = self.envs.push(Env::of_package(root));
        let files = self.code().packages[package].files.iter();
        let conjuncts = files.map(|&file| Conjunct::new(ConjunctTerm::Expr(file, env)));
        self.vertices[root].conjuncts = conjuncts.collect();
        self.packages.insert(package, (root, env));
        (root, env)
    }

    /// The code of an expression, which is compiled now if the parser skipped it.
    fn compiled(&mut self, id: ExprId) -> Expr {
        if let Expr::Deferred(_) = self.code().expr(id) {
            self.counters.bodies_compiled += 1;
            if let Err(errors) = self.program.compile_deferred(id) {
                self.abandon(errors.to_string());
                return Expr::Bottom;
            }
        }
        self.code().expr(id)
    }
}
