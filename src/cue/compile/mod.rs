//! Compiles syntax trees to [`Code`]: resolves names, loads imports and rejects what can never
//! evaluate.

mod expression;
mod extension;
mod library;
mod package;
mod plain;
mod scope;
mod structure;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ir::{Binder, Code, Expr, ExprId, Label, Labels, Node, PackageId, SourceId};
use super::load::{Importer, PackageFiles};
use super::syntax::{self, ast};
use super::{Class, Data, Diagnostic, Diagnostics, Position, Selector, Source, Span};
use scope::Scope;

/// A package and all that it imports, ready for any number of evaluators.
#[derive(Clone)]
pub struct Program {
    pub(super) code: Arc<Code>,
    pub(super) labels: Labels,
}

/// The package, file and scope of an expression, which is all that compiling it needs.
#[derive(Clone)]
pub struct Context {
    package: PackageId,
    source: SourceId,
    scope: Arc<Scope>,
}

struct Compiler<'a> {
    code: &'a mut Code,
    labels: &'a mut Labels,
    context: Context,
    /// Where the aliases, lets and imports that something refers to are declared.
    used: FxHashSet<Span>,
    /// The lets being compiled, outermost first.
    open_lets: Vec<ExprId>,
    /// Pairs of a let and one that its value mentions.
    let_uses: Vec<(ExprId, ExprId)>,
    /// Whether any text was left unparsed. It may hold the only use of a name, so unused names are
    /// then not reported.
    skipped_text: bool,
    /// The constants for the strings of plain data.
    strings: FxHashMap<Arc<str>, Expr>,
    errors: Vec<Diagnostic>,
}

impl Program {
    pub fn compile(
        main: &PackageFiles,
        importer: &mut dyn Importer,
    ) -> Result<Program, Diagnostics> {
        let empty = Program {
            code: Arc::default(),
            labels: Labels::default(),
        };
        Ok(package::compile(empty, main, importer)?.0)
    }

    /// The binder of each name that a file uses, by the offset of the use.
    pub fn binders(&self, file: &Source) -> FxHashMap<u32, Binder> {
        let sources = &self.code.sources;
        let own = sources.ids().find(|&id| sources[id].name() == file.name());
        let uses = self.code.uses.iter().filter(|it| Some(it.0) == own);
        uses.map(|&(_, offset, binder)| (offset, binder)).collect()
    }

    /// Adds a package that the main one does not import, so that their values can be unified.
    pub(super) fn link(
        self,
        other: &PackageFiles,
        importer: &mut dyn Importer,
    ) -> Result<(Program, PackageId), Diagnostics> {
        package::compile(self, other, importer)
    }

    /// Adds an expression that can refer to the top-level fields of the main package: those that
    /// its files declare statically, and these `fields`.
    pub(super) fn add_expression(
        &mut self,
        source: &Arc<Source>,
        expr: &ast::Expr,
        fields: &[Label],
    ) -> Result<ExprId, Diagnostics> {
        let named = |&label: &Label| Some((self.labels.name(label)?.clone(), label));
        let fields: Vec<_> = fields.iter().filter_map(named).collect();
        let code = Arc::make_mut(&mut self.code);
        let context = Context {
            package: PackageId::FIRST,
            source: code.sources.push(source.clone()),
            scope: Scope::of_expression(code.packages[PackageId::FIRST].context.as_ref(), fields),
        };
        let mut compiler = Compiler::new(code, &mut self.labels, context);
        let id = compiler.expression(expr);
        compiler.finish().map(|()| id)
    }

    /// Parses and compiles an [`Expr::Deferred`] in place.
    pub(super) fn compile_deferred(&mut self, id: ExprId) -> Result<(), Diagnostics> {
        let Expr::Deferred(context) = self.code.expr(id) else {
            return Ok(());
        };
        let Position { source, span } = self.code.position(id);
        let expr = syntax::parse_range(&source, span)?;
        let code = Arc::make_mut(&mut self.code);
        let context = code.contexts[context].clone();
        let mut compiler = Compiler::new(code, &mut self.labels, context);
        let compiled = compiler.expression(&expr);
        compiler.finish()?;
        code.nodes[id].expr = code.nodes[compiled].expr;
        Ok(())
    }
}

impl<'a> Compiler<'a> {
    fn new(code: &'a mut Code, labels: &'a mut Labels, context: Context) -> Compiler<'a> {
        Compiler {
            code,
            labels,
            context,
            used: FxHashSet::default(),
            open_lets: Vec::new(),
            let_uses: Vec::new(),
            skipped_text: false,
            strings: FxHashMap::default(),
            errors: Vec::new(),
        }
    }

    fn finish(mut self) -> Result<(), Diagnostics> {
        self.check_let_cycles();
        match self.errors.is_empty() {
            true => Ok(()),
            false => Err(Diagnostics(self.errors)),
        }
    }

    fn node(&mut self, expr: Expr, span: Span) -> ExprId {
        let source = self.context.source;
        self.code.nodes.push(Node {
            expr,
            source,
            span,
            label: None,
        })
    }

    fn constant(&mut self, data: Data) -> Expr {
        Expr::Constant(self.code.constants.push(data))
    }

    /// Records an error, and returns a placeholder so that one run finds all errors.
    fn report_error(&mut self, span: Span, message: impl Into<String>) -> Expr {
        let source = self.code.sources[self.context.source].clone();
        let position = Position { source, span }.original();
        let error = Diagnostic::new(Class::Source, message).at(position, "here");
        self.errors.push(error);
        Expr::Bottom
    }

    /// Prefixes `member` to the paths of the errors from index `earlier` on. If the member has no
    /// static name, their paths are cleared instead, so that they end at the value that holds it.
    fn prefix_error_paths(&mut self, earlier: usize, member: impl Fn() -> Option<Selector>) {
        for error in &mut self.errors[earlier..] {
            match member() {
                Some(selector) => error.path.0.insert(0, selector),
                None => error.path.0.clear(),
            }
        }
    }

    /// Adds a did-you-mean to the last error.
    fn suggest(&mut self, name: Option<&str>) {
        if let (Some(name), Some(error)) = (name, self.errors.last_mut()) {
            error.hint = Some(format!("did you mean {name}?"));
        }
    }
}
