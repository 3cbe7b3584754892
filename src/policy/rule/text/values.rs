//! The concrete values that rules take from the package around them.
//!
//! A name in a rule may be a comprehension's variable, a `let`, or a field of whichever instance
//! a template became. So each reference is put beside the declaration that holds it, as a
//! definition, and the evaluator is asked for that.

use pravo_cue::load::{Importer, PackageFiles};
use pravo_cue::syntax::ast::{Decl, DeclKind, Expr, ExprKind, LabelKind};
use pravo_cue::syntax::descend;
use pravo_cue::{
    Class, Data, Diagnostic, Diagnostics, Evaluator, Presence, Program, Selector, Span, Value,
    View, format,
};

use super::empty_embeds::require_filled;
use super::gather::{Dependency, DependencyKind, Probe};
use super::layout;
use super::scope::{Usage, encloses};
use super::sources::{MAIN, PackageSources};
use crate::policy::rule::RuleError;

/// Evaluates references in a copy of the program that has a definition for each.
pub struct Prober(Option<Evaluator>);

/// An importer that applies `require_filled` to each package.
struct EmbedCheckingImporter<'a>(&'a mut dyn Importer);

impl Importer for EmbedCheckingImporter<'_> {
    fn import(&mut self, import_path: &str) -> Result<PackageFiles, Diagnostics> {
        let mut package = self.0.import(import_path)?;
        require_filled(&mut package)?;
        Ok(package)
    }

    fn extension(&self) -> Option<std::sync::Arc<dyn pravo_cue::Extension>> {
        self.0.extension()
    }
}

impl Prober {
    /// `outer` holds, for each rule, the names that it needs.
    pub fn new(
        outer: &[&[Dependency]],
        sources: &mut PackageSources,
    ) -> Result<Prober, Diagnostics> {
        let mut any = false;
        for (rule, outer) in outer.iter().enumerate() {
            for (number, outer) in outer.iter().enumerate() {
                if let DependencyKind::Value(probe) = &outer.kind {
                    let decls = &mut sources.file_mut(probe.site.file).ast.decls;
                    insert(decls, probe, &label(rule, number));
                    any = true;
                }
            }
        }
        if !any {
            return Ok(Prober(None));
        }
        let mut main = sources.package(MAIN).clone();
        require_filled(&mut main)?;
        let program = Program::compile(&main, &mut EmbedCheckingImporter(sources))?;
        Ok(Prober(Some(Evaluator::new(program))))
    }

    /// The literal to store for one reference of the policy `name`.
    pub fn literal(
        &mut self,
        name: &str,
        (rule, number): (usize, usize),
        outer: &Dependency,
        probe: &Probe,
        sources: &PackageSources,
    ) -> Result<(Data, Expr), RuleError> {
        let refuse = |why: &str, hint: &str| {
            let reference = format::expression(&probe.reference);
            let message = format!("the rule refers to {}, {why}", reference.trim());
            let error = Diagnostic::new(Class::Source, message);
            let error = error.at(outer.position.clone(), "the reference");
            RuleError::Faulty {
                name: name.to_owned(),
                errors: error.with_hint(hint).into(),
            }
        };
        let not_concrete = || {
            let hint = if outer.name.starts_with("_data") {
                "supply it with --data NAME=FILE"
            } else {
                "a stored rule stands alone; concrete values and definitions are copied into it"
            };
            refuse("which is outside it and is not concrete", hint)
        };
        let label = Selector::Special(label(rule, number).into());
        let target = probe.site.holder.join(&[label]);
        let ev = self.0.as_mut().ok_or_else(not_concrete)?;
        let value = sources.value(ev, &target).ok_or_else(not_concrete)?;
        let data = ev.export(value).map_err(|errors| {
            let is_fault =
                |error: &Diagnostic| matches!(error.class, Class::Conflict | Class::Raised);
            if errors.0.iter().any(is_fault) {
                errors.into()
            } else {
                not_concrete()
            }
        })?;
        if hides_constraints(ev, value, probe.usage) {
            return Err(not_concrete());
        }
        let hint = "a stored rule can be read without a key";
        let expr = layout::literal(&data).ok_or_else(|| refuse("which is sensitive", hint))?;
        Ok((data, expr))
    }
}

fn label(rule: usize, number: usize) -> String {
    format!("#pravo_reference_{rule}_{number}")
}

/// Adds the probe to the block that holds its site, and returns whether that block was found.
fn insert(decls: &mut Vec<Decl>, probe: &Probe, label: &str) -> bool {
    let site = probe.site.span;
    let is_site = |decl: &Decl| decl.span == site && matches!(decl.kind, DeclKind::Field(_));
    if decls.iter().any(is_site) {
        let label = LabelKind::Ident(label.into());
        decls.push(Decl::field(label, Span::default(), probe.reference.clone()));
        return true;
    }
    let mut done = false;
    for decl in decls.iter_mut().filter(|decl| encloses(decl.span, site)) {
        (decl.kind).each_child_mut(&mut |child| done = done || insert_in(child, probe, label));
    }
    done
}

fn insert_in(expr: &mut Expr, probe: &Probe, label: &str) -> bool {
    if !encloses(expr.span, probe.site.span) {
        return false;
    }
    descend(|| match &mut expr.kind {
        ExprKind::Struct(block) | ExprKind::List(block) => insert(&mut block.decls, probe, label),
        kind => {
            let mut done = false;
            kind.each_child_mut(&mut |child| done = done || insert_in(child, probe, label));
            done
        }
    })
}

/// Whether exporting a value would lose constraints: `[...string]` exports as `[]`, and
/// `{acl?: "private"}` as `{}`. Stored like that, the rule would let everything pass.
pub fn hides_constraints(ev: &mut Evaluator, value: Value, usage: Usage) -> bool {
    let (children, has_optional) = match ev.view(value) {
        View::List => (ev.elements(value), false),
        View::Struct => {
            let mut fields = ev.fields(value);
            fields.retain(|field| matches!(field.selector, Selector::Field(_)));
            let (regular, optional): (Vec<_>, Vec<_>) = fields
                .into_iter()
                .partition(|field| field.presence == Presence::Regular);
            let values = regular.into_iter().map(|field| field.value);
            (values.collect(), !optional.is_empty())
        }
        _ => return false,
    };
    let is_template = ev.is_template(value);
    if children.is_empty() {
        return is_template || has_optional;
    }
    let mut children = children.into_iter();
    usage == Usage::Constraint
        && (has_optional || children.any(|child| descend(|| hides_constraints(ev, child, usage))))
}
