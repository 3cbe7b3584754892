//! The methods with which a host builds values, navigates them, checks them and exports them.

use std::sync::Arc;

use super::Evaluator;
use super::audit::Strictness;
use super::closedness::LayerRole;
use super::collect::MarkHandling;
use super::fault::{EvalStop, FaultDetail, ValueOrigin};
use super::vertex::{Conjunct, ConjunctTerm, Vertex, VertexId, VertexOutcome};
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
    /// An unknown value, or a struct whose set of fields depends on an unknown.
    Unknown,
    /// Merely a type, a constraint or a disjunction.
    Open(Kind),
    /// An expression that lacks an operand.
    Incomplete(Diagnostic),
    Failed(Diagnostic),
}

#[derive(Clone, Debug)]
pub struct FieldInfo {
    pub selector: Selector,
    pub value: Value,
    pub presence: Presence,
}

impl Program {
    /// Whether the program's code has this name as a label or as a string literal.
    pub fn has_label_or_string(&self, name: &str) -> bool {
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

    /// Evaluates an expression, which sees the top-level fields of the main package and the
    /// standard library.
    pub fn expression(
        &mut self,
        source: &Arc<Source>,
        expr: &ast::Expr,
    ) -> Result<Value, Diagnostics> {
        let root = self.root();
        let (root, _) = self.effective_with_sensitivity(root);
        let fields = Vec::from_iter(self.vertices[root].arcs().iter().map(|&(label, _)| label));
        let compiled = self.program.add_expression(source, expr, &fields)?;
        let env = self.envs.open_package(root);
        // Selecting from a top-level field fails if there is a conflict anywhere in that field.
        let start = self.code().path_start(compiled);
        if let (Ok(whole), _) = self.tracked(|ev| ev.resolve(start, env)) {
            self.check(Value(whole), false)?;
        }
        // A reference gives its target and not a copy, so that errors have the target's paths.
        let (target, _) = self.tracked(|ev| ev.resolve(compiled, env));
        Ok(match target {
            Ok(target) if !self.vertices[target].flags.temporary => Value(target),
            _ => self.detached([ConjunctTerm::Expr(compiled, env)]),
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
        Ok(self.detached([ConjunctTerm::Expr(compiled, env)]))
    }

    /// Unifies the main package with documents. Call it before anything is evaluated. The documents
    /// are not files of the package, so a definition that it embeds does not allow their fields.
    pub fn join(&mut self, documents: &[Value]) {
        let root = self.root().0;
        let joined = documents
            .iter()
            .flat_map(|one| &self.vertices[one.0].conjuncts);
        let joined: Vec<_> = joined.copied().collect();
        self.vertices.prepend_conjuncts(root, joined);
    }

    pub fn data(&mut self, data: Data) -> Value {
        let term = self.data_term(data);
        self.detached([term])
    }

    /// Unifies values. One that lies in a definition closes the result, as a reference to it would.
    pub fn unify(&mut self, values: &[Value]) -> Value {
        let unified = self.detached([]);
        for &Value(part) in values {
            let mut copy = Conjunct::new(ConjunctTerm::Copy(part));
            let is_definition = |above: VertexId| self.vertices[above].label.is_definition();
            if self.vertices.ancestors(part).any(is_definition) {
                copy.enclosure = self.enclosures.enter(None, LayerRole::Definition(part, 0));
            }
            self.vertices.add_conjunct(unified.0, copy);
        }
        unified
    }

    /// A value that is a root of its own.
    pub(super) fn detached(&mut self, terms: impl IntoIterator<Item = ConjunctTerm>) -> Value {
        Value(self.vertices.add(Vertex {
            conjuncts: terms.into_iter().map(Conjunct::new).collect(),
            ..Vertex::root()
        }))
    }

    /// The expanded vertex with its default taken, and whether it or the choice of it is sensitive.
    fn effective_with_sensitivity(&mut self, value: Value) -> (VertexId, bool) {
        let (vertex, taint) = self.tracked(|ev| ev.effective_vertex(value.0));
        (
            vertex,
            taint.is_sensitive() || self.vertices[vertex].taint.is_sensitive(),
        )
    }

    pub fn at(&mut self, path: &Path) -> Option<Value> {
        let root = self.root();
        (path.0.iter()).try_fold(root, |value, selector| self.get(value, selector))
    }

    /// A field that is present. For a node, it is the configuration and never the result.
    pub fn get(&mut self, value: Value, selector: &Selector) -> Option<Value> {
        let field = self.declared(value, selector)?;
        self.is_present(field.0).then_some(field)
    }

    /// A field, even if it is only optional.
    pub fn declared(&mut self, value: Value, selector: &Selector) -> Option<Value> {
        let label = self.program.labels.of_selector(selector, PackageId::FIRST);
        let (vertex, _) = self.effective_with_sensitivity(value);
        self.vertices[vertex].arc(label).map(Value)
    }

    pub fn path(&self, value: Value) -> Path {
        self.path_of(value.0)
    }

    pub fn parent(&self, value: Value) -> Option<Value> {
        let parent = self.vertices[self.vertices.canonical(value.0)].parent?;
        Some(Value(self.vertices.canonical(parent)))
    }

    /// The expressions that are unified in it, without following references.
    pub fn positions(&mut self, value: Value) -> Vec<Position> {
        self.redeclare_if_orphan(value.0);
        let conjuncts = self.vertices[value.0].conjuncts.iter();
        (conjuncts.filter_map(|conjunct| Some(self.code().position(conjunct.expr()?)))).collect()
    }

    pub fn view(&mut self, value: Value) -> View {
        let (vertex, _) = self.effective_with_sensitivity(value);
        let own = &self.vertices[vertex];
        let has_shape = own.extras().unknown_shape.is_none();
        match self
            .budget
            .abandoned()
            .cloned()
            .map_or(own.outcome.clone(), VertexOutcome::Failed)
        {
            VertexOutcome::Atom(atom, _) => View::Scalar(atom),
            VertexOutcome::Struct if has_shape => View::Struct,
            VertexOutcome::List => View::List,
            VertexOutcome::Struct | VertexOutcome::Unknown(..) => View::Unknown,
            VertexOutcome::Failed(fault) if fault.is_fatal() => {
                View::Failed(self.explain(&fault, vertex))
            }
            VertexOutcome::Failed(fault) => View::Incomplete(self.explain(&fault, vertex)),
            VertexOutcome::Open(_) | VertexOutcome::Choice(_) | VertexOutcome::Pending => {
                View::Open(self.possible_kinds(vertex))
            }
        }
    }

    /// The kinds that a value has, or could still have.
    pub fn kind(&mut self, value: Value) -> Kind {
        let (vertex, _) = self.effective_with_sensitivity(value);
        self.possible_kinds(vertex)
    }

    /// For an incomplete value, the path of the field that it needs and that is missing or not
    /// concrete.
    pub fn missing_dependency(&mut self, value: Value) -> Option<Path> {
        let (vertex, _) = self.effective_with_sensitivity(value);
        let VertexOutcome::Failed(fault) = &self.vertices[vertex].outcome else {
            return None;
        };
        let (within, label) = match fault.detail {
            FaultDetail::NotConcrete { operand } => (operand, None),
            // The key that was looked up may be a secret.
            FaultDetail::Undefined { .. } if fault.sensitive => return None,
            FaultDetail::Undefined { within, label } => {
                (within, self.program.labels.selector(label))
            }
            _ => return None,
        };
        let mut path = self.path_of(within);
        path.0.extend(label);
        (!self.vertices[within].flags.temporary).then_some(path)
    }

    /// The fields of a value in the order of their declaration, including definitions and hidden
    /// fields.
    pub fn fields(&mut self, value: Value) -> Vec<FieldInfo> {
        let (vertex, _) = self.effective_with_sensitivity(value);
        let arcs = self.vertices[vertex].arcs().iter();
        let fields = arcs.filter(|(label, _)| label.as_index().is_none());
        let field = |&(label, field): &(_, VertexId)| {
            Some(FieldInfo {
                selector: self.program.labels.selector(label)?,
                value: Value(field),
                presence: self.vertices[field].presence,
            })
        };
        fields.filter_map(field).collect()
    }

    pub fn elements(&mut self, value: Value) -> Vec<Value> {
        let (vertex, _) = self.effective_with_sensitivity(value);
        let arcs = self.vertices[vertex].arcs().iter();
        let elements = arcs.filter(|(label, _)| label.as_index().is_some());
        elements.map(|&(_, element)| Value(element)).collect()
    }

    pub fn is_sensitive(&mut self, value: Value) -> bool {
        self.effective_with_sensitivity(value).1
    }

    /// Whether its label was computed from a sensitive value.
    pub fn has_secret_label(&self, value: Value) -> bool {
        self.vertices[value.0].flags.secret_label
    }

    /// Whether all its conjuncts come from trusted files, so that the user's code does not set it.
    pub fn is_only_generated(&mut self, value: Value) -> bool {
        self.redeclare_if_orphan(value.0);
        self.is_trusted(value.0)
    }

    /// Whether a value is an open list or has patterns. If so, exporting it as data would lose
    /// constraints.
    pub fn is_template(&mut self, value: Value) -> bool {
        let (vertex, _) = self.effective_with_sensitivity(value);
        let is_list = matches!(self.vertices[vertex].outcome, VertexOutcome::List);
        (self.vertices[vertex].body.as_ref())
            .is_some_and(|body| !(body.patterns.is_empty() || is_list && body.closed))
    }

    /// The values that may become this value, or a part of it, once an unknown is known. They are
    /// the bodies of blocked comprehensions, evaluated as if they had run, the undecided
    /// alternatives, and the members that an index could select.
    pub fn blocked(&mut self, value: Value) -> Vec<Value> {
        let (vertex, _) = self.effective_with_sensitivity(value);
        let (possible, _) = self.tracked(|ev| ev.possibilities(vertex));
        self.speculate(vertex)
            .into_iter()
            .chain(possible)
            .map(Value)
            .collect()
    }

    /// Finds every independent error in a value. An unknown is not an error.
    pub fn check(&mut self, value: Value, concrete: bool) -> Result<(), Diagnostics> {
        let strictness = if concrete {
            Strictness::Concrete
        } else {
            Strictness::ConflictFree
        };
        let (findings, _) = self.tracked(|ev| ev.findings(value.0, strictness));
        let mut errors = self.report(findings);
        // Incomplete values often follow from a conflict, so they are left out if there is a worse
        // error.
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
        self.export_with(value, MarkHandling::Keep)
    }

    /// As `export`, with sensitive values as plain ones.
    pub fn reveal(&mut self, value: Value) -> Result<Data, Diagnostics> {
        self.export_with(value, MarkHandling::Reveal)
    }

    /// What `reveal` gives, as indented JSON with no final newline.
    pub fn reveal_as_json(&mut self, value: Value) -> Result<String, Diagnostics> {
        self.check(value, true)?;
        match self.finished_json(value.0) {
            Some(text) => Ok(text),
            None => Ok(json::write(
                &self.checked_data(value, MarkHandling::Reveal)?,
                true,
            )),
        }
    }

    fn export_with(&mut self, value: Value, marks: MarkHandling) -> Result<Data, Diagnostics> {
        self.check(value, true)?;
        self.checked_data(value, marks)
    }

    fn checked_data(&mut self, value: Value, marks: MarkHandling) -> Result<Data, Diagnostics> {
        match self
            .tracked(|ev| ev.collect(value.0, marks, ValueOrigin::default()))
            .0
        {
            Ok(data) => Ok(data),
            Err(EvalStop::Unknown(unknown)) => Ok(Data::Unknown(unknown.kind)),
            Err(EvalStop::Fault(fault)) => Err(Diagnostics(self.explain_each(&fault, value.0))),
        }
    }
}
