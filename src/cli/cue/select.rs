//! Evaluates the values that a `cue` command prints or checks: packages and documents, combined as
//! cue combines them.

use std::collections::HashSet;
use std::sync::Arc;

use pravo_cue::load::file_order;
use pravo_cue::syntax::ast::{Expr, ExprKind};
use pravo_cue::syntax::{self, descend};
use pravo_cue::{
    Class, Counters, Diagnostic, Diagnostics, Evaluator, Position, Selector, Source, Value,
};

use super::input_failure;
use super::inputs::{DataDocument, Inputs, PackageArgument};
use crate::cli::{Context, Failure, Level, PlainTagFlags};

/// An evaluator frees nothing, so it is replaced once it holds this many vertices. That bounds the
/// memory for a long stream of documents.
const VERTICES_KEPT: usize = 100_000;

#[derive(clap::Args)]
pub struct Selection {
    /// CUE, JSON, YAML or TOML files, - for stdin, a package's directory, or DIR/... [default: .]
    #[arg(value_name = "INPUT")]
    inputs: Vec<String>,
    /// Unify each JSON, YAML or TOML document, by itself, with this expression
    #[arg(short = 'd', long, value_name = "EXPR")]
    schema: Option<String>,
    #[command(flatten)]
    tags: PlainTagFlags,
}

/// How data documents are combined with the package when there is no `--schema`.
#[derive(PartialEq)]
pub enum DocumentMode {
    /// All join the package.
    Merged,
    /// Each is unified with the package by itself.
    Separate,
}

/// A value to print or check, with the `--expression` that selected it.
pub struct SelectedValue<'a> {
    pub value: Value,
    pub expression: Option<&'a str>,
    pub is_document: bool,
}

/// An expression from the command line.
struct FlagExpression {
    source: Arc<Source>,
    expr: Expr,
}

impl Selection {
    /// Calls `visit` on every selected value, and reports the errors of all of them together.
    pub fn for_each_value(
        &self,
        expressions: &[String],
        documents: DocumentMode,
        context: &Context,
        mut visit: impl FnMut(&mut Evaluator, SelectedValue) -> Result<(), Diagnostics>,
    ) -> Result<(), Failure> {
        let tags = self.tags.resolve()?;
        let inputs = Inputs::read(&self.inputs, &tags)?;
        let schema = self
            .schema
            .as_ref()
            .map(|text| FlagExpression::parse("--schema", text));
        let schema = schema.transpose()?;
        let expressions = expressions
            .iter()
            .map(|text| FlagExpression::parse("--expression", text));
        let expressions = expressions.collect::<Result<Vec<_>, _>>()?;

        let is_per_document =
            schema.is_some() || documents == DocumentMode::Separate && !inputs.documents.is_empty();
        if is_per_document && inputs.documents.is_empty() {
            return Err(Failure::error(
                "--schema needs a JSON, YAML or TOML document to apply to",
            ));
        }
        if is_per_document && !inputs.has_cue() {
            return Err(Failure::error(
                "there is no CUE to check the documents against",
            ));
        }

        let mut errors = Vec::new();
        for (nth, package) in (1..).zip(&inputs.packages) {
            let outcome = inputs.compile(package, &tags);
            let outcome = outcome.and_then(|(program, generated)| {
                let start = || {
                    let mut evaluator = Evaluator::new(program.clone());
                    generated.iter().for_each(|source| evaluator.trust(source));
                    evaluator
                };
                let mut run = PackageEvaluation {
                    evaluator: start(),
                    expressions: &expressions,
                    visit: &mut visit,
                    errors: &mut errors,
                };
                if is_per_document {
                    return run.documents(&inputs.documents, schema.as_ref(), start);
                }
                let outcome = run.package(&inputs.documents, package);
                context.log(Level::Info, describe_counters(run.evaluator.counters()));
                if nth == inputs.packages.len() {
                    // The process is about to end, and need not wait for each value to be freed.
                    std::mem::forget(run.evaluator);
                }
                outcome
            });
            errors.extend(outcome.err().into_iter().flat_map(|found| found.0));
        }
        if errors.is_empty() {
            return Ok(());
        }
        // A fault of the schema would be reported once for each document.
        let mut seen = HashSet::new();
        errors.retain(|error| seen.insert(error.to_string()));
        Err(input_failure(Diagnostics(errors)))
    }
}

/// The evaluation of one package, which hands each selected value to `visit`.
struct PackageEvaluation<'a> {
    evaluator: Evaluator,
    expressions: &'a [FlagExpression],
    visit: &'a mut dyn FnMut(&mut Evaluator, SelectedValue) -> Result<(), Diagnostics>,
    errors: &'a mut Vec<Diagnostic>,
}

impl PackageEvaluation<'_> {
    fn package(
        &mut self,
        documents: &[DataDocument],
        package: &PackageArgument,
    ) -> Result<(), Diagnostics> {
        let mut documents = Vec::from_iter(documents);
        documents.sort_by_cached_key(|it| file_order(&it.source));
        let values = (documents.iter()).map(|it| self.evaluator.document(&it.source, &it.value));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        self.evaluator.join(&values);
        let root = self.evaluator.root();
        if self.expressions.is_empty() {
            self.visit_value(root, None, false);
            return Ok(());
        }
        // As in cue, a whole package must be free of conflicts even where no expression reads it.
        if documents.is_empty() && !matches!(package, PackageArgument::Anonymous) {
            self.evaluator.check(root, false)?;
        }
        for written in self.expressions {
            let value = self.evaluator.expression(&written.source, &written.expr)?;
            self.visit_value(value, Some(written), false);
        }
        Ok(())
    }

    fn documents(
        &mut self,
        documents: &[DataDocument],
        written: Option<&FlagExpression>,
        start: impl Fn() -> Evaluator,
    ) -> Result<(), Diagnostics> {
        let mut schema = self.schema(written)?;
        for document in documents {
            if self.evaluator.counters().vertices > VERTICES_KEPT {
                self.evaluator = start();
                schema = self.schema(written)?;
            }
            let data = self.evaluator.document(&document.source, &document.value)?;
            let whole = self.evaluator.unify(&[data, schema]);
            if self.expressions.is_empty() {
                self.visit_value(whole, None, true);
            }
            for written in self.expressions {
                self.evaluator.check(whole, false)?;
                let value = self.select_path(whole, written, &written.expr)?;
                self.visit_value(value, Some(written), true);
            }
        }
        Ok(())
    }

    fn schema(&mut self, written: Option<&FlagExpression>) -> Result<Value, Diagnostics> {
        match written {
            Some(written) => self.evaluator.expression(&written.source, &written.expr),
            None => Ok(self.evaluator.root()),
        }
    }

    /// Looks up `expr` in a document. A document has no scope to evaluate in, so the expression
    /// must be a path.
    fn select_path(
        &mut self,
        whole: Value,
        written: &FlagExpression,
        expr: &Expr,
    ) -> Result<Value, Diagnostic> {
        let refuse = |message| {
            let (source, span) = (written.source.clone(), expr.span);
            Diagnostic::new(Class::Source, message).at(Position { source, span }, "here")
        };
        let step = match &expr.kind {
            ExprKind::Ident(name) => Some((None, Selector::Field(name.clone()))),
            ExprKind::Selector(base, label, _) => label
                .name()
                .map(|name| (Some(base), Selector::Field(name.clone()))),
            ExprKind::Index(base, index) => match &index.kind {
                ExprKind::String(text) => Some((Some(base), Selector::Field(text.value.clone()))),
                ExprKind::Number(digits) => digits
                    .parse()
                    .ok()
                    .map(|at| (Some(base), Selector::Index(at))),
                _ => None,
            },
            _ => None,
        };
        let (base, selector) = step
            .ok_or_else(|| refuse("with --schema, an expression must be a path such as a.b[0]"))?;
        let parent = match base {
            Some(base) => descend(|| self.select_path(whole, written, base))?,
            None => whole,
        };
        self.evaluator
            .get(parent, &selector)
            .ok_or_else(|| refuse("the document has no such field"))
    }

    fn visit_value(&mut self, value: Value, written: Option<&FlagExpression>, is_document: bool) {
        let selected = SelectedValue {
            value,
            expression: written.map(|written| written.source.text()),
            is_document,
        };
        if let Err(found) = (self.visit)(&mut self.evaluator, selected) {
            self.errors.extend(found.0);
        }
    }
}

/// The line that `-v` logs about the evaluator's work.
pub fn describe_counters(counters: Counters) -> String {
    let Counters {
        steps,
        vertices,
        disjuncts,
        ..
    } = counters;
    format!(
        "Evaluated in {steps} steps, with {vertices} values and {disjuncts} alternatives tried."
    )
}

impl FlagExpression {
    fn parse(flag: &str, text: &str) -> Result<FlagExpression, Failure> {
        let source = Source::new(flag, text);
        let expr = syntax::parse_expression(&source).map_err(input_failure)?;
        Ok(FlagExpression { source, expr })
    }
}
