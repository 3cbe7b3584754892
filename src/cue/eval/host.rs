//! How a host program looks at values.

use std::sync::Arc;

use super::Evaluator;
use super::audit::Demand;
use super::collect::Marks;
use super::fault::{Origin, Problem, Stop};
use super::vertex::{Conjunct, Env, Outcome, Term, VertexId};
use crate::encoding::json;
use crate::ir::PackageId;
use crate::syntax::ast;
use crate::{
    Data, Diagnostic, Diagnostics, Kind, Path, Position, Presence, Program, Selector, Source,
};

/// A value of one [`Evaluator`], which computes as much of it as is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub(super) VertexId);

/// What a value is, once its default is taken.
#[derive(Debug)]
pub enum View {
    Scalar(Data),
    Struct,
    List,
    /// Also a struct whose set of fields hangs on an unknown.
    Unknown,
    /// Merely a type, a constraint or a disjunction.
    Open(Kind),
    /// An expression that lacks an operand.
    Incomplete(Diagnostic),
    Failed(Diagnostic),
}

#[derive(Clone, Debug)]
pub struct Field {
    pub selector: Selector,
    pub value: Value,
    pub presence: Presence,
}

impl Program {
    /// Whether its code has this name as a label or as a string.
    pub fn spells(&self, name: &str) -> bool {
        let constants = &self.code.constants;
        self.labels.has(name) || (constants.ids()).any(|id| constants[id].as_str() == Some(name))
    }
}

impl Evaluator {
    pub fn root(&mut self) -> Value {
        Value(self.package_root(PackageId::FIRST).0)
    }

    pub fn package(&mut self, import_path: &str) -> Option<Value> {
        let packages = &self.code().packages;
        let id = packages
            .ids()
            .find(|&id| packages[id].import_path == import_path)?;
        Some(Value(self.package_root(id).0))
    }

    /// The expression sees the top-level fields of the main package, and the standard library.
    pub fn expression(
        &mut self,
        source: &Arc<Source>,
        expr: &ast::Expr,
    ) -> Result<Value, Diagnostics> {
        let root = self.root();
        let (root, _) = self.settled(root);
        let fields = Vec::from_iter(self.vertices[root].arcs().iter().map(|&(label, _)| label));
        let compiled = self.program.add_expression(source, expr, &fields)?;
        let env = self.envs.push(Env::of_package(root));
        // A conflict anywhere in a top-level field spoils whatever is selected from it.
        let start = self.code().path_start(compiled);
        if let (Ok(whole), _) = self.tracked(|ev| ev.resolve(start, env)) {
            self.check(Value(whole), false)?;
        }
        // A reference gives its very target, so that errors have their own paths.
        let (target, _) = self.tracked(|ev| ev.resolve(compiled, env));
        Ok(match target {
            Ok(target) if !self.vertices[target].traits.temporary => Value(target),
            _ => self.detached([Term::Expr(compiled, env)]),
        })
    }

    /// A JSON, YAML or TOML document, as a value of its own.
    pub fn document(
        &mut self,
        source: &Arc<Source>,
        expr: &ast::Expr,
    ) -> Result<Value, Diagnostics> {
        let compiled = self.program.add_expression(source, expr, &[])?;
        let (_, env) = self.package_root(PackageId::FIRST);
        Ok(self.detached([Term::Expr(compiled, env)]))
    }

    /// Unifies the main package with documents, before anything has been asked of it. They stand
    /// outside it, so they do not widen what it embeds.
    pub fn join(&mut self, documents: &[Value]) {
        let root = self.root().0;
        let joined = documents
            .iter()
            .flat_map(|one| &self.vertices[one.0].conjuncts);
        let joined: Vec<_> = joined.copied().collect();
        self.vertices[root].conjuncts.insert_many(0, joined);
    }

    pub fn data(&mut self, data: Data) -> Value {
        let term = self.data_term(data);
        self.detached([term])
    }

    /// A value in a definition closes the result, as a reference to it would.
    pub fn unify(&mut self, values: &[Value]) -> Value {
        let unified = self.detached(values.iter().map(|value| Term::Copy(value.0)));
        for (at, &Value(part)) in values.iter().enumerate() {
            if self
                .lineage(part)
                .any(|v| self.vertices[v].label.is_definition())
            {
                let role = super::closedness::Role::Definition(part, 0);
                self.vertices[unified.0].conjuncts[at].enclosure =
                    self.enclosures.enter(None, role);
            }
        }
        unified
    }

    /// A value that is a root of its own.
    pub(super) fn detached(&mut self, terms: impl IntoIterator<Item = Term>) -> Value {
        Value(self.vertices.push(super::vertex::Vertex {
            conjuncts: terms.into_iter().map(Conjunct::new).collect(),
            ..super::vertex::Vertex::root()
        }))
    }

    /// Lets `check` skip what only this file declares.
    pub fn trust(&mut self, source: &Arc<Source>) {
        let sources = &self.program.code.sources;
        (self.trusted).extend(
            sources
                .ids()
                .filter(|&id| Arc::ptr_eq(&sources[id], source)),
        );
    }

    /// The expanded vertex with its default taken, and whether a secret had a part in either.
    fn settled(&mut self, value: Value) -> (VertexId, bool) {
        let (vertex, taint) = self.tracked(|ev| ev.chosen(value.0));
        (
            vertex,
            taint.is_sensitive() || self.vertices[vertex].taint.is_sensitive(),
        )
    }

    pub fn at(&mut self, path: &Path) -> Option<Value> {
        let root = self.root();
        (path.0.iter()).try_fold(root, |value, selector| self.get(value, selector))
    }

    /// A field that is present. Of a node, it is the configuration and never the result.
    pub fn get(&mut self, value: Value, selector: &Selector) -> Option<Value> {
        let field = self.declared(value, selector)?;
        self.is_present(field.0).then_some(field)
    }

    /// A field, even if it is only optional.
    pub fn declared(&mut self, value: Value, selector: &Selector) -> Option<Value> {
        let label = self.program.labels.of_selector(selector, PackageId::FIRST);
        let (vertex, _) = self.settled(value);
        self.vertices[vertex].arc(label).map(Value)
    }

    pub fn path(&self, value: Value) -> Path {
        self.path_of(value.0)
    }

    pub fn parent(&self, value: Value) -> Option<Value> {
        let parent = self.vertices[self.canonical(value.0)].parent?;
        Some(Value(self.canonical(parent)))
    }

    /// The expressions that are unified in it, without following references.
    pub fn positions(&mut self, value: Value) -> Vec<Position> {
        self.reclaim(value.0);
        let conjuncts = self.vertices[value.0].conjuncts.iter();
        (conjuncts.filter_map(|conjunct| Some(self.code().position(conjunct.expr()?)))).collect()
    }

    pub fn view(&mut self, value: Value) -> View {
        let (vertex, _) = self.settled(value);
        let own = &self.vertices[vertex];
        let has_shape = own.extras().shape.is_none();
        match self
            .abandoned
            .clone()
            .map_or(own.outcome.clone(), Outcome::Failed)
        {
            Outcome::Atom(atom, _) => View::Scalar(atom),
            Outcome::Struct if has_shape => View::Struct,
            Outcome::List => View::List,
            Outcome::Struct | Outcome::Unknown(..) => View::Unknown,
            Outcome::Failed(fault) if fault.is_fatal() => {
                View::Failed(self.explain(&fault, vertex))
            }
            Outcome::Failed(fault) => View::Incomplete(self.explain(&fault, vertex)),
            Outcome::Open(_) | Outcome::Choice(_) | Outcome::Pending => {
                View::Open(self.possible_kinds(vertex))
            }
        }
    }

    /// What it is, or could still come to be.
    pub fn kind(&mut self, value: Value) -> Kind {
        let (vertex, _) = self.settled(value);
        self.possible_kinds(vertex)
    }

    /// The field without a value that an incomplete value hangs on.
    pub fn lacking(&mut self, value: Value) -> Option<Path> {
        let (vertex, _) = self.settled(value);
        let Outcome::Failed(fault) = &self.vertices[vertex].outcome else {
            return None;
        };
        let (within, label) = match fault.problem {
            Problem::NotConcrete { operand } => (operand, None),
            // The key that was looked up may be a secret.
            Problem::Undefined { .. } if fault.sensitive => return None,
            Problem::Undefined { within, label } => (within, self.program.labels.selector(label)),
            _ => return None,
        };
        let mut path = self.path_of(within);
        path.0.extend(label);
        (!self.vertices[within].traits.temporary).then_some(path)
    }

    /// In field order, with definitions and hidden fields.
    pub fn fields(&mut self, value: Value) -> Vec<Field> {
        let (vertex, _) = self.settled(value);
        let arcs = self.vertices[vertex].arcs().iter();
        let fields = arcs.filter(|(label, _)| label.as_index().is_none());
        let field = |&(label, field): &(_, VertexId)| {
            Some(Field {
                selector: self.program.labels.selector(label)?,
                value: Value(field),
                presence: self.vertices[field].presence,
            })
        };
        fields.filter_map(field).collect()
    }

    pub fn elements(&mut self, value: Value) -> Vec<Value> {
        let (vertex, _) = self.settled(value);
        let arcs = self.vertices[vertex].arcs().iter();
        let elements = arcs.filter(|(label, _)| label.as_index().is_some());
        elements.map(|&(_, element)| Value(element)).collect()
    }

    pub fn is_sensitive(&mut self, value: Value) -> bool {
        self.settled(value).1
    }

    /// Whether its label was computed from a sensitive value.
    pub fn has_secret_label(&self, value: Value) -> bool {
        self.vertices[value.0].traits.secret_label
    }

    /// Whether only trusted files say anything of it.
    pub fn is_untouched(&mut self, value: Value) -> bool {
        self.reclaim(value.0);
        self.is_trusted(value.0)
    }

    /// Whether it is an open list or has patterns, and so says more than its data does.
    pub fn is_template(&mut self, value: Value) -> bool {
        let (vertex, _) = self.settled(value);
        let is_list = matches!(self.vertices[vertex].outcome, Outcome::List);
        (self.vertices[vertex].body.as_ref())
            .is_some_and(|body| !(body.patterns.is_empty() || is_list && body.closed))
    }

    /// What an unknown may yet put in its place or in it: bodies of comprehensions, evaluated as if
    /// they had run, alternatives, and members that an index could select.
    pub fn blocked(&mut self, value: Value) -> Vec<Value> {
        let (vertex, _) = self.settled(value);
        let (possible, _) = self.tracked(|ev| ev.possibilities(vertex));
        self.speculate(vertex)
            .into_iter()
            .chain(possible)
            .map(Value)
            .collect()
    }

    /// Finds every independent error in it. An unknown is none.
    pub fn check(&mut self, value: Value, concrete: bool) -> Result<(), Diagnostics> {
        let demand = if concrete {
            Demand::Concrete
        } else {
            Demand::Sound
        };
        let (findings, _) = self.tracked(|ev| ev.findings(value.0, demand));
        let mut errors = self.report(findings);
        // What is merely incomplete often follows from a conflict, and would bury it.
        if errors
            .iter()
            .any(|error| error.class != crate::Class::Incomplete)
        {
            errors.retain(|error| error.class != crate::Class::Incomplete);
        }
        if errors.is_empty() {
            Ok(())
        } else {
            Err(Diagnostics(errors))
        }
    }

    /// The concrete value, which may hold unknown and sensitive ones.
    pub fn export(&mut self, value: Value) -> Result<Data, Diagnostics> {
        self.export_with(value, Marks::Keep)
    }

    /// As `export`, with sensitive values as plain ones.
    pub fn reveal(&mut self, value: Value) -> Result<Data, Diagnostics> {
        self.export_with(value, Marks::Reveal)
    }

    /// What `reveal` gives, as indented JSON with no final newline.
    pub fn reveal_as_json(&mut self, value: Value) -> Result<String, Diagnostics> {
        self.check(value, true)?;
        match self.finished_json(value.0) {
            Some(text) => Ok(text),
            None => Ok(json::write(&self.checked_data(value, Marks::Reveal)?, true)),
        }
    }

    fn export_with(&mut self, value: Value, marks: Marks) -> Result<Data, Diagnostics> {
        self.check(value, true)?;
        self.checked_data(value, marks)
    }

    fn checked_data(&mut self, value: Value, marks: Marks) -> Result<Data, Diagnostics> {
        match self
            .tracked(|ev| ev.collect(value.0, marks, Origin::default()))
            .0
        {
            Ok(data) => Ok(data),
            Err(Stop::Unknown(unknown)) => Ok(Data::Unknown(unknown.kind)),
            Err(Stop::Fault(fault)) => Err(Diagnostics(self.explain_each(&fault, value.0))),
        }
    }
}
