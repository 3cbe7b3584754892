//! Lexical scopes, and what a name means in one.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Compiler, Context, library};
use crate::ir::{Binder, Expr, ExprId, Label, PackageId, Target};
use crate::syntax::experiments;
use crate::{Source, Span, nearest};

pub type Names = FxHashMap<Arc<str>, Binding>;

#[derive(Default)]
pub struct Scope {
    pub parent: Option<Arc<Scope>>,
    pub names: Names,
    /// Whether evaluation has an environment for it. If not, its names belong to the nearest
    /// enclosing scope that has one.
    pub has_environment: bool,
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub meaning: Referent,
    pub binder: Binder,
    /// For a name that must be used, such as an alias or an import, the span of its declaration.
    pub must_use: Option<Span>,
}

/// What a name refers to.
#[derive(Clone, Copy)]
pub enum Referent {
    Local(Target),
    Package(PackageId),
    Library(&'static str),
    Extension(&'static str),
}

impl Binding {
    pub fn local(target: Target, binder: Binder) -> Binding {
        Binding {
            meaning: Referent::Local(target),
            binder,
            must_use: None,
        }
    }

    pub fn alias(target: Target, name: Span) -> Binding {
        Binding {
            must_use: Some(name),
            ..Binding::local(target, Binder::Declaration(name))
        }
    }
}

impl Scope {
    /// The scope of an expression that is in no file. It has the fields of a package. It also has
    /// the packages of the standard library, which such an expression has no way to import, unless
    /// a field has the same name.
    pub fn of_expression(package: Option<&Context>, fields: Vec<(Arc<str>, Label)>) -> Arc<Scope> {
        let libraries = library::paths().map(|path| {
            let binding = Binding {
                meaning: Referent::Library(path),
                binder: Binder::Package,
                must_use: None,
            };
            (path.rsplit('/').next().unwrap_or(path).into(), binding)
        });
        let mut names: Names = libraries.collect();
        let field = |(name, label)| (name, Binding::local(Target::Field(label), Binder::Package));
        names.extend(fields.into_iter().map(field));
        names.extend(
            package
                .iter()
                .flat_map(|package| package.scope.names.clone()),
        );
        Arc::new(Scope {
            parent: None,
            names,
            has_environment: true,
        })
    }

    fn chain(&self) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(self), |scope| scope.parent.as_deref())
    }
}

/// Whether the name at `span` is an alias, where it could also be that of a `let` or an import.
fn is_alias(source: &Source, span: Span, meaning: Referent) -> bool {
    let before = source.text().get(..span.start as usize);
    matches!(meaning, Referent::Local(_))
        && before.is_some_and(|it| !it.trim_end().ends_with("let"))
}

impl Compiler<'_> {
    /// Runs `body` with more names in scope. Then it reports those that had to be used and were
    /// not.
    pub(super) fn scoped<T>(
        &mut self,
        names: Names,
        has_environment: bool,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.context.scope.clone();
        self.context.scope = Arc::new(Scope {
            parent: Some(outer.clone()),
            names,
            has_environment,
        });
        let result = body(self);
        let inner = std::mem::replace(&mut self.context.scope, outer);
        self.check_unused(&inner.names);
        result
    }

    fn check_unused(&mut self, names: &Names) {
        let mut unused: Vec<_> = names
            .iter()
            .filter_map(|(name, binding)| Some((binding.must_use?, name, binding.meaning)))
            .filter(|(span, ..)| !self.skipped_text && !self.used.contains(span))
            .collect();
        unused.sort_by_key(|(span, ..)| *span);
        for (span, name, meaning) in unused {
            let message = match meaning {
                Referent::Local(_) => format!("unreferenced alias or let clause {name}"),
                Referent::Library(path) | Referent::Extension(path) => {
                    format!("imported and not used: {path:?}")
                }
                Referent::Package(package) => {
                    let path = &self.code.packages[package].import_path;
                    format!("imported and not used: {path:?}")
                }
            };
            self.report_error(span, message);
            if let Some(error) = self.errors.last_mut()
                && is_alias(&self.code.sources[self.context.source], span, meaning)
            {
                let hint = format!("`{name}=` makes an alias; for a field, write `{name}: value`");
                error.hint = Some(hint);
            }
        }
    }

    /// The meaning of a declared name, and how many environments up it is bound.
    pub(super) fn look_up(&mut self, name: &str, span: Span) -> Option<(Referent, u16)> {
        let mut up = 0;
        for scope in self.context.scope.chain() {
            if let Some(binding) = scope.names.get(name) {
                self.used.extend(binding.must_use);
                (self.code.uses).push((self.context.source, span.start, binding.binder));
                return Some((binding.meaning, up));
            }
            up += u16::from(scope.has_environment);
        }
        None
    }

    pub(super) fn reference(&mut self, name: &str, span: Span) -> Expr {
        match self.look_up(name, span) {
            Some((Referent::Local(to), up)) => {
                if let (Target::Let(used) | Target::DynamicField(used), Some(&user)) =
                    (to, self.open_lets.last())
                {
                    self.let_uses.push((user, used));
                }
                Expr::Reference { up, to }
            }
            Some((Referent::Package(package), _)) => Expr::Package(package),
            Some((Referent::Library(path), _)) => {
                self.report_error(span, format!("package {path:?} is not a value"))
            }
            Some((Referent::Extension(path), _)) => {
                self.report_error(span, format!("package {path:?} has only functions to call"))
            }
            None => match self.predeclared(name, span) {
                Some(expr) => expr,
                None => self.unresolved(name, span),
            },
        }
    }

    fn unresolved(&mut self, name: &str, span: Span) -> Expr {
        if name == "self" {
            return self.report_error(span, experiments::unsupported_feature(name, "aliasv2"));
        }
        let scope = self.context.scope.clone();
        let visible = scope.chain().flat_map(|scope| scope.names.keys());
        let visible = visible.map(|name| &**name).chain(library::COMMON_NAMES);
        let expr = self.report_error(span, format!("reference {name:?} not found"));
        self.suggest(nearest(name, visible));
        if let ("not", Some(error)) = (name, self.errors.last_mut()) {
            error.hint = Some("write `!` in place of `not`, as in `!(a == b)`".to_owned());
        }
        expr
    }

    pub(super) fn check_let_cycles(&mut self) {
        let mut uses: FxHashMap<ExprId, Vec<ExprId>> = FxHashMap::default();
        for &(user, used) in &self.let_uses {
            uses.entry(user).or_default().push(used);
        }
        // Depth first, taking each edge once: an edge back into the path closes a cycle.
        for (start, _) in std::mem::take(&mut self.let_uses) {
            let mut path = vec![start];
            let mut on_path: FxHashSet<ExprId> = path.iter().copied().collect();
            while let Some(&last) = path.last() {
                match uses.get_mut(&last).and_then(Vec::pop) {
                    Some(next) if on_path.insert(next) => path.push(next),
                    Some(next) => {
                        let span = self.code.nodes[next].span;
                        self.report_error(span, "cyclic references in let clause or alias");
                    }
                    None => {
                        on_path.remove(&last);
                        path.pop();
                    }
                }
            }
        }
    }
}
