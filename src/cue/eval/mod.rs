//! Lazy unification.
//!
//! Given `a: {x: *1 | int, y: x + 1}`, `a.y` is 2 but `(a & {x: 5}).y` is 6, so finished values
//! cannot be merged. A [`Vertex`] instead holds *conjuncts*, expressions with their environments,
//! and unifying with a reference copies the conjuncts of its target. Only an operand, such as the
//! `x` of `x + 1`, uses a finished value.
//!
//! A vertex is evaluated in two stages. *Expanding* it (`expand`) works out its own value and gives
//! each of its fields their conjuncts, without evaluating the fields. *Auditing* it (`audit`)
//! expands everything below it and collects the errors. That is done only where the whole value
//! matters, as in output or in the trial of a disjunction's arm.
//!
//! These words are used throughout:
//!
//! - The *host* is the program that drives the evaluator, such as pravo's engine.
//! - A *node* is a struct, such as a resource, whose result the host supplies later (`cells`).
//!   Until then, what is read from it may be *unknown*.
//! - An *atom* is a concrete scalar. A *member* is a list element or a regular field that is
//!   present. A *fault* is an error as evaluation carries it, before it has a message (`fault`).
//! - To *judge* is to check a data *document* against a CUE *rule* (`judge`).
//! - A label is *static* if it is written as a name or a string, and *dynamic* if it is computed. A
//!   *leaf* is a value without fields or alternatives.
//! - A parameter `frame` is the index in `Evaluator::stack` of a vertex that is being expanded,
//!   which is also said to be *in progress*. A local `work` is the `WorkFrame` at that index.

mod audit;
mod blocked_reads;
mod builtins;
mod candidates;
mod cells;
mod closedness;
mod collect;
mod comprehension;
mod constraint;
mod copy;
mod cycle;
mod defaults;
mod disjunction;
mod document_reads;
mod env;
mod equality;
mod expand;
mod explain;
mod extension;
mod facade;
mod fault;
mod fields;
mod flow;
mod focus;
mod generated;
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
mod small_map;
mod statement;
mod taint;
mod tasks;
mod trace;
mod unjudged;
mod unknowns;
mod vertex;
mod vertices;
mod wording;

use rustc_hash::FxHashMap;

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

use super::ir::{Arena, Code, Expr, ExprId, PackageId};
use super::{Data, Program};
use env::EnvId;
use vertex::{Conjunct, ConjunctTerm, Vertex, VertexId};

/// Evaluates one program on demand, and owns every value that it has computed.
// Each part has a type with private fields, so only the module that defines it can change it.
pub struct Evaluator {
    program: Program,
    vertices: vertices::Vertices,
    envs: env::Envs,
    data: Arena<Data>,
    /// The elements of the lists that builtins make.
    elements: Arena<VertexId>,
    /// The value and the environment of each package that has been asked for.
    packages: FxHashMap<PackageId, (VertexId, EnvId)>,
    temporaries: resolve::Temporaries,
    stack: expand::Stack,
    focus: focus::Focus,
    trails: cycle::Trails,
    enclosures: closedness::Enclosures,
    journal: revision::Journal,
    shortcuts: shortcuts::Shortcuts,
    taints: taint::Taints,
    cells: cells::Cells,
    flows: flow::Flows,
    annotations: extension::Annotations,
    blocked_reads: blocked_reads::BlockedReads,
    generated: generated::GeneratedSources,
    /// Set only while a rule is being judged or reduced.
    judging: Option<judge::JudgeSession>,
    budget: limits::Budget,
}

impl Evaluator {
    pub fn new(program: Program) -> Evaluator {
        let mut evaluator = Evaluator {
            program,
            vertices: Default::default(),
            envs: Default::default(),
            data: Default::default(),
            elements: Default::default(),
            packages: Default::default(),
            temporaries: Default::default(),
            stack: Default::default(),
            focus: Default::default(),
            trails: Default::default(),
            enclosures: Default::default(),
            journal: Default::default(),
            shortcuts: Default::default(),
            taints: Default::default(),
            cells: Default::default(),
            flows: Default::default(),
            annotations: Default::default(),
            blocked_reads: Default::default(),
            generated: Default::default(),
            judging: None,
            budget: Default::default(),
        };
        // The main package's root is the first vertex.
        evaluator.package_root(PackageId::FIRST);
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
        let mut root = Vertex::root();
        root.flags.on_data_path = package == PackageId::FIRST;
        let root = self.vertices.add(root);
        let env = self.envs.open_package(root);
        for &file in &self.program.code.packages[package].files {
            self.vertices
                .add_conjunct(root, Conjunct::new(ConjunctTerm::Expr(file, env)));
        }
        self.packages.insert(package, (root, env));
        (root, env)
    }

    /// The code of an expression, which is compiled now if the parser skipped it.
    fn compiled(&mut self, id: ExprId) -> Expr {
        if let Expr::Deferred(_) = self.code().expr(id) {
            self.budget.count_compilation();
            if let Err(errors) = self.program.compile_deferred(id) {
                self.abandon(errors.to_string());
                return Expr::Bottom;
            }
        }
        self.code().expr(id)
    }
}
