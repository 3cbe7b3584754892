//! Gathers a rule and everything that it names.
//!
//! Each name that the rule does not bind is replaced by a placeholder, so that pieces from
//! different scopes can be put side by side with no name captured. Real names are chosen last.

mod embedded;
mod hidden;
mod splice;

use std::collections::HashSet;
use std::sync::Arc;

use pravo_cue::syntax::ast::{Block, Expr, ExprKind, Field, Label, LabelKind};
use pravo_cue::{Binder, Class, Diagnostic, Evaluator, Position, Selector, Span};

use embedded::SecretExposure;
use hidden::HiddenNames;

use super::scope::{self, Usage};
use super::source_map::OriginTable;
use super::sources::{FileId, MAIN, PackageSources, ValuePath, is_provider, is_standard};
use super::{layout, placeholder};
use crate::policy::rule::text::Parameters;
use crate::policy::rule::{PACK_PATH, PRAVO_PATH, RuleError};

/// A rule's body and all that it refers to, before final names are chosen.
#[derive(Default)]
pub struct GatheredRule {
    /// The rule's own members.
    pub body: Block,
    /// What each placeholder stands for.
    pub dependencies: Vec<Dependency>,
    /// The placeholders of the definitions that were copied from other packages.
    pub imported: HashSet<usize>,
    pub parameters: Parameters,
    pub origin_table: OriginTable,
}

/// Something outside the rule that the rule refers to.
pub struct Dependency {
    /// What the author called it.
    pub name: Arc<str>,
    pub position: Position,
    pub kind: DependencyKind,
}

pub enum DependencyKind {
    /// A package of the standard library.
    Import(Arc<str>),
    /// A definition. Its declarations are filled in once it is known that they must be copied.
    Definition(ValuePath, Vec<Expr>),
    /// A concrete value, which is stored as a literal.
    Value(Box<Probe>),
}

/// A reference to evaluate where it was written.
pub struct Probe {
    pub reference: Expr,
    pub usage: Usage,
    pub site: DeclarationSite,
}

/// One declaration of a field.
#[derive(Clone)]
pub struct DeclarationSite {
    pub file: FileId,
    pub span: Span,
    /// The struct that the field ended up in.
    pub holder: ValuePath,
    /// For built-in code, the position in the user's file that referred to it. Errors point there.
    cited_as: Option<Position>,
}

/// The value of one declaration, with placeholders for the names outside it.
struct CopiedExpr {
    expr: Expr,
    /// Whether it was written in another package, other than pravo's own.
    is_imported: bool,
}

pub struct Gatherer<'a, 'b> {
    name: &'a str,
    ev: &'a mut Evaluator,
    sources: &'a mut PackageSources<'b>,
    rule: GatheredRule,
    /// The names of the `let`s in the body so far. A block that repeats one is embedded, not
    /// merged.
    top_lets: HashSet<Arc<str>>,
    splices: usize,
    hidden: HiddenNames,
    exposure: SecretExposure,
}

impl<'a, 'b> Gatherer<'a, 'b> {
    pub fn gather(
        name: &'a str,
        rule: &ValuePath,
        ev: &'a mut Evaluator,
        sources: &'a mut PackageSources<'b>,
    ) -> Result<GatheredRule, RuleError> {
        let mut gatherer = Gatherer {
            name,
            ev,
            sources,
            rule: GatheredRule::default(),
            top_lets: HashSet::new(),
            splices: 0,
            hidden: HiddenNames::default(),
            exposure: SecretExposure::default(),
        };
        let mut body = Block::default();
        for copy in gatherer.declarations(rule, None)? {
            gatherer.splice_copy(copy, &mut body)?;
        }
        let body = layout::node(ExprKind::Struct(body));
        gatherer.copy_definitions(&body)?;
        gatherer.require_public()?;
        if let ExprKind::Struct(body) = body.kind {
            gatherer.rule.body = body;
        }
        Ok(gatherer.rule)
    }

    /// Copies each expression that declares the field at `target`.
    fn declarations(
        &mut self,
        target: &ValuePath,
        wanted_at: Option<&Position>,
    ) -> Result<Vec<CopiedExpr>, RuleError> {
        let value = self.sources.value(self.ev, target);
        let (Some(value), Some(holder)) = (value, target.parent()) else {
            return Err(self.fault(format!("{} is not defined", target.path), wanted_at));
        };
        let is_sensitive = self.ev.is_sensitive(value);
        let mut copies = Vec::new();
        // Sorted, so that the stored text does not depend on the order of evaluation.
        let mut positions = self.ev.positions(value);
        let place = |position: &Position| (position.source.name().to_owned(), position.span);
        positions.sort_by_cached_key(place);
        positions.dedup_by_key(|position| place(position));
        for position in positions {
            // Every field inside embedded data has the position of the `@embed` attribute. A file
            // that is itself a rule starts at 0, and may begin with an attribute too.
            let text = position.source.text().get(position.span.range());
            if position.span.start > 0 && text.is_some_and(|text| text.starts_with('@')) {
                let message = format!(
                    "{} is a part of embedded data; a rule can name only the whole",
                    target.path
                );
                return Err(self.fault(message, Some(&position)));
            }
            let file = self.sources.file_of(&position)?;
            let found = file.and_then(|file| {
                let found = scope::find_field(&self.sources.file(file).ast.decls, position.span)?;
                Some((file, found))
            });
            let Some((file, (field, span))) = found else {
                let message = format!("this declaration of {} cannot be copied", target.path);
                return Err(self.fault(message, Some(&position)));
            };
            let mut field = field.clone();
            let site = DeclarationSite {
                file,
                span,
                holder: holder.clone(),
                cited_as: wanted_at
                    .filter(|_| self.is_built_in(file.package))
                    .cloned(),
            };
            self.detach(&mut field, &site, is_sensitive)?;
            copies.push(CopiedExpr {
                expr: field.value,
                is_imported: self.is_imported(file.package),
            });
        }
        Ok(copies)
    }

    /// Replaces each name that a copied field takes from outside itself by a placeholder.
    fn detach(
        &mut self,
        field: &mut Field,
        site: &DeclarationSite,
        is_sensitive: bool,
    ) -> Result<(), RuleError> {
        let source = self.sources.file(site.file).source.clone();
        let origin = |span| {
            let source = source.clone();
            site.cited_as.clone().unwrap_or(Position { source, span })
        };
        let is_imported = self.is_imported(site.file.package);
        self.inspect(field, is_imported, is_sensitive, &origin)?;
        let (expr, mut outcome) = (&mut field.value, Ok(()));
        let (own, binders) = (expr.span, self.sources.binders(self.ev, site.file));
        scope::each_chain(
            expr,
            Usage::Constraint,
            &mut |reference, usage| match binders.get(&reference.span.start) {
                Some(Binder::Declaration(at)) if scope::encloses(own, *at) => {}
                Some(&binder) if outcome.is_ok() => {
                    outcome = self.replace(reference, binder, usage, site, origin(reference.span));
                }
                _ => {}
            },
        );
        // The pack shares its hidden names with the rule. Separating them would change stored
        // texts.
        let owner = if is_imported { site.file.package } else { MAIN };
        self.hidden.separate(expr, owner);
        self.rule.origin_table.record(expr, origin);
        outcome
    }

    fn replace(
        &mut self,
        reference: &mut Expr,
        binder: Binder,
        usage: Usage,
        site: &DeclarationSite,
        position: Position,
    ) -> Result<(), RuleError> {
        let chain = chain_of(reference);
        let mut imports = self.sources.file(site.file).ast.imports();
        let import = imports.find(|it| matches!(binder, Binder::Import(at) if at == it.span));
        let import = import.map(|import| import.path.clone());
        drop(imports);
        let definition = chain.iter().position(is_definition);
        let imported = import.map(|path| self.imported(path, &chain)).transpose()?;
        let (length, kind) = if let Some(Some(replaced)) = imported {
            replaced
        } else if let Some(last) = definition
            && let Some(holder) = self.holder_of(&chain[0], binder, site)
        {
            let target = holder.join(&chain[..=last]);
            (last + 1, DependencyKind::Definition(target, Vec::new()))
        } else {
            let (reference, site) = (reference.clone(), site.clone());
            let probe = Probe {
                reference,
                usage,
                site,
            };
            (chain.len(), DependencyKind::Value(Box::new(probe)))
        };
        let name = match kind {
            DependencyKind::Value(_) => chain.iter().map(label_text).collect(),
            _ => vec![label_text(&chain[length - 1])],
        };
        let number = self.register(Dependency {
            name: name.join("_").into(),
            position,
            kind,
        });
        replace_prefix(reference, chain.len() - length, placeholder(number));
        Ok(())
    }

    /// For a chain of selectors that starts at an imported package: how many of them a placeholder
    /// replaces, and what it stands for. Returns `None` if the chain leads to no definition, and so
    /// is taken as a value.
    fn imported(
        &mut self,
        path: Arc<str>,
        chain: &[Selector],
    ) -> Result<Option<(usize, DependencyKind)>, RuleError> {
        if is_standard(&path) {
            return Ok(Some((1, DependencyKind::Import(path))));
        }
        if is_provider(&path) {
            let (name, path) = (self.name.to_owned(), path.to_string());
            return Err(RuleError::ProviderImport { name, path });
        }
        let package = self.sources.open(&path)?;
        let last = match self.is_built_in(package) {
            true => (chain.len() > 1).then_some(1),
            false => chain[1..].iter().position(is_definition).map(|at| at + 1),
        };
        Ok(last.map(|last| {
            let target = ValuePath::top(package).join(&chain[1..=last]);
            (last + 1, DependencyKind::Definition(target, Vec::new()))
        }))
    }

    fn register(&mut self, outer: Dependency) -> usize {
        let same = |known: &Dependency| match (&known.kind, &outer.kind) {
            (DependencyKind::Import(a), DependencyKind::Import(b)) => a == b,
            (DependencyKind::Definition(a, _), DependencyKind::Definition(b, _)) => a == b,
            _ => false,
        };
        self.rule
            .dependencies
            .iter()
            .position(same)
            .unwrap_or_else(|| {
                self.rule.dependencies.push(outer);
                self.rule.dependencies.len() - 1
            })
    }

    fn is_built_in(&self, package: usize) -> bool {
        let path = self.sources.package(package).import_path.split(':').next();
        matches!(path, Some(PRAVO_PATH | PACK_PATH))
    }

    fn is_imported(&self, package: usize) -> bool {
        package != MAIN && !self.is_built_in(package)
    }

    /// The struct whose field a name refers to. In a template that is the instance, not the
    /// template: the nearest struct around the site that got the field from `binder`.
    fn holder_of(
        &mut self,
        name: &Selector,
        binder: Binder,
        site: &DeclarationSite,
    ) -> Option<ValuePath> {
        let top = ValuePath::top(site.file.package);
        let Binder::Declaration(binder) = binder else {
            return Some(top);
        };
        let source = self.sources.file(site.file).source.clone();
        let declared_there = |position: &Position| {
            position.source.name() == source.name() && scope::encloses(binder, position.span)
        };
        let around = std::iter::successors(Some(site.holder.clone()), ValuePath::parent);
        around.chain([top]).find(|holder| {
            let field = holder.join(std::slice::from_ref(name));
            let value = self.sources.value(self.ev, &field);
            value.is_some_and(|value| self.ev.positions(value).iter().any(declared_there))
        })
    }

    /// Fetches the definitions that the body still names, and those that they name.
    fn copy_definitions(&mut self, body: &Expr) -> Result<(), RuleError> {
        let mut waiting = super::placeholders_in(body);
        while let Some(number) = waiting.pop() {
            let outer = &self.rule.dependencies[number];
            let DependencyKind::Definition(target, copies) = &outer.kind else {
                continue;
            };
            if copies.is_empty() {
                let (target, position) = (target.clone(), outer.position.clone());
                let copies = self.declarations(&target, Some(&position))?;
                if copies.iter().any(|copy| copy.is_imported) {
                    self.rule.imported.insert(number);
                }
                let copies: Vec<_> = copies.into_iter().map(|copy| copy.expr).collect();
                waiting.extend(copies.iter().flat_map(super::placeholders_in));
                self.rule.dependencies[number].kind = DependencyKind::Definition(target, copies);
            }
        }
        Ok(())
    }

    fn fault(&self, message: impl Into<String>, position: Option<&Position>) -> RuleError {
        let mut error = Diagnostic::new(Class::Source, message);
        if let Some(position) = position {
            error = error.at(position.clone(), "here");
        }
        RuleError::Faulty {
            name: self.name.to_owned(),
            errors: error.into(),
        }
    }
}

pub fn default_name(import_path: &str) -> &str {
    let last = import_path.rsplit(['/', ':']).next().unwrap_or(import_path);
    last.split('@').next().unwrap_or(last)
}

/// Puts a name in the place of all but the last `kept` selectors of a chain.
fn replace_prefix(chain: &mut Expr, kept: usize, name: Arc<str>) {
    match &mut chain.kind {
        ExprKind::Selector(base, ..) if kept > 0 => replace_prefix(base, kept - 1, name),
        prefix => *prefix = ExprKind::Ident(name),
    }
}

/// The steps of `a.b.c`, the head included.
fn chain_of(expr: &Expr) -> Vec<Selector> {
    match &expr.kind {
        ExprKind::Selector(base, label, _) => {
            let mut chain = chain_of(base);
            chain.extend(selector(label));
            chain
        }
        ExprKind::Ident(name) => vec![unquoted(name)],
        _ => Vec::new(),
    }
}

fn selector(label: &Label) -> Option<Selector> {
    match &label.kind {
        LabelKind::Ident(name) => Some(unquoted(name)),
        _ => label.name().cloned().map(Selector::Field),
    }
}

fn unquoted(name: &Arc<str>) -> Selector {
    if scope::is_special(name) {
        Selector::Special(name.clone())
    } else {
        Selector::Field(name.clone())
    }
}

fn is_definition(selector: &Selector) -> bool {
    matches!(selector, Selector::Special(name) if scope::is_definition(name))
}

fn label_text(selector: &Selector) -> Arc<str> {
    match selector {
        Selector::Field(name) | Selector::Special(name) => name.clone(),
        Selector::Index(index) => index.to_string().into(),
    }
}
