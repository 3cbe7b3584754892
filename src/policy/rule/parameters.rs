//! Checks the parameters of a rule that came from another package. With one that is unset or
//! misspelt, the rule would look for nothing, or for the wrong thing.

use pravo_cue::residual::Check;
use pravo_cue::syntax::ast::{DeclKind, Expr, Field, LabelKind};
use pravo_cue::{Binder, Class, Diagnostic, Evaluator, Path, Presence, Selector, Value, View};

use super::Policy;
use super::error::{error_at_path, with_declaration};
use super::text::scope::{self, Usage};
use super::text::{Parameters, hides_constraints, layout};

const TYPES: [&str; 7] = ["_", "string", "bytes", "bool", "int", "float", "number"];

impl Parameters {
    pub fn faults(&self, policy: &Policy) -> Vec<Diagnostic> {
        let has_members = !self.of_pack.is_empty() || !self.imported.is_empty();
        if !has_members && self.copied.is_empty() {
            return Vec::new();
        }
        let mut ev = Evaluator::new(policy.rule.program.clone());
        let whole = layout::whole(&policy.rule.file.ast.decls);
        let root = ev.root();
        let mut faults = Vec::new();
        for field in ev.fields(root) {
            let Selector::Special(name) = &field.selector else {
                continue;
            };
            let is_unset = if self.of_pack.contains(name) {
                match ev.export(field.value) {
                    Ok(_) => false,
                    Err(errors) if errors.0.iter().all(|e| e.class == Class::Incomplete) => true,
                    Err(errors) => {
                        faults.extend(errors.0);
                        false
                    }
                }
            } else {
                (self.imported.contains(name) || self.copied.contains(name))
                    && (field.presence == Presence::Required
                        || awaits_value(&mut ev, field.value, name, policy))
            };
            let mut known = self.of_pack.iter().chain(&self.imported);
            let is_stray = has_members
                && scope::is_definition(name)
                && !known.any(|known| known == name)
                && !scope::mentions(&whole, name);
            let message = match (is_unset, is_stray) {
                (true, _) => "this parameter needs a value".to_owned(),
                (_, true) => format!("no such parameter; the rule has {}", self.listed()),
                _ => continue,
            };
            let path = Path(vec![field.selector.clone()]);
            faults.push(with_declaration(
                error_at_path(&path, message),
                &mut ev,
                field.value,
            ));
        }
        faults
    }

    fn listed(&self) -> String {
        let all = self.of_pack.iter().chain(&self.imported);
        let names = Vec::from_iter(all.filter(|name| scope::is_definition(name)).cloned());
        match names.is_empty() {
            true => "none".to_owned(),
            false => names.join(", "),
        }
    }
}

/// Whether a member is a parameter that was left unset, and so would let plans pass. That is so for
/// an open list that is read as a value, which is empty, and for `#region: string`, which accepts
/// every region. A capitalised name is taken for a type and not a parameter.
fn awaits_value(ev: &mut Evaluator, value: Value, name: &str, policy: &Policy) -> bool {
    let decls = &policy.rule.file.ast.decls;
    let declared = decls.iter().filter_map(|decl| match &decl.kind {
        DeclKind::Field(field) if field.label.name().is_some_and(|it| &**it == name) => {
            Some(&field.value)
        }
        _ => None,
    });
    let declared: Vec<&Expr> = declared.collect();
    if let View::Open(_) = ev.view(value) {
        let is_type = |expr: &&Expr| scope::ident(expr).is_some_and(|it| TYPES.contains(&it));
        let is_lower = name
            .strip_prefix('#')
            .is_some_and(|it| it.starts_with(char::is_lowercase));
        return is_lower && !declared.is_empty() && declared.iter().all(is_type);
    }
    // With no document, whatever is computed from the document is empty too.
    let mut checks = policy.rule.residual.document.checks.iter();
    let is_derived = checks.any(|check| matches!(check, Check::Helper(own, _) if **own == *name));
    !is_derived && is_read_as_value(name, policy) && hides_constraints(ev, value, Usage::Operand)
}

/// Whether the rule reads a member's value, or passes it on under another name. A member that is
/// only unified with the document is a type.
fn is_read_as_value(name: &str, policy: &Policy) -> bool {
    let (file, binders) = (
        &policy.rule.file,
        policy.rule.program.binders(&policy.rule.file.source),
    );
    let is_at_top = |binder: &Binder| {
        let mut decls = file.ast.decls.iter();
        decls.any(|decl| matches!(binder, Binder::Declaration(at) if *at == decl.span))
    };
    let is_named = |expr: &Expr| {
        scope::head(expr).is_some_and(|head| &**head == name)
            && binders.get(&expr.span.start).is_some_and(is_at_top)
    };
    let (mut whole, mut is_read) = (layout::whole(&file.ast.decls), false);
    scope::each_chain(&mut whole, Usage::Constraint, &mut |reference, usage| {
        is_read |= usage == Usage::Operand && is_named(reference);
    });
    scope::each_decl(&mut whole, &mut |inner| {
        is_read |= match inner {
            DeclKind::Let(binding) => is_named(&binding.value),
            DeclKind::Field(field) => is_helper(field) && is_named(&field.value),
            _ => false,
        };
    });
    is_read
}

fn is_helper(field: &Field) -> bool {
    match &field.label.kind {
        LabelKind::Ident(name) => scope::is_special(name),
        _ => field.label.name().is_none(),
    }
}
