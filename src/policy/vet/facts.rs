//! What a guard tells about the entry that it lets through.

use std::sync::Arc;

use pravo_cue::syntax::ast::{BinaryOp, Expr, ExprKind};

use super::super::text::scope;
use super::names::{Meaning, Place, Scope};

/// The types that guards have fixed for entries of `changes` and `resources`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Facts(Vec<(Place, Vec<Arc<str>>)>);

impl Facts {
    /// Takes in what holds wherever `condition` is true.
    pub fn learn<'a>(&mut self, condition: &'a Expr, scope: &Scope<'a>) {
        self.0.extend(fixed_types(condition, scope, 4));
    }

    pub fn types_of(&self, entry: &Place) -> Option<&[Arc<str>]> {
        let (_, types) = self.0.iter().rev().find(|(fixed, _)| fixed == entry)?;
        Some(types)
    }
}

/// `hops` is how many more names may be followed.
fn fixed_types<'a>(
    condition: &'a Expr,
    scope: &Scope<'a>,
    hops: usize,
) -> Vec<(Place, Vec<Arc<str>>)> {
    let is_one_of = |subject: &'a Expr, candidates: &'a Expr| {
        let place = scope.place_of(subject)?;
        let (entry, "type", []) = place.in_entry()? else {
            return None;
        };
        let strings = scope.strings(candidates);
        let types: Vec<_> = (strings.literals.iter().map(|(name, _)| Arc::clone(name))).collect();
        (!strings.is_partial && !types.is_empty()).then_some((entry, types))
    };
    let mut operands = Vec::new();
    condition.kind.each_child(&mut |child| operands.push(child));
    let each = operands.iter().map(|inner| fixed_types(inner, scope, hops));
    match (&condition.kind, &operands[..]) {
        (ExprKind::Paren(..), _) => each.flatten().collect(),
        (ExprKind::Binary(_, rest), [left, right, ..]) => match rest[0].op {
            BinaryOp::And => each.flatten().collect(),
            BinaryOp::Or => each.reduce(either).unwrap_or_default(),
            BinaryOp::Equal if rest.len() == 1 => {
                Vec::from_iter(is_one_of(left, right).or_else(|| is_one_of(right, left)))
            }
            _ => Vec::new(),
        },
        (ExprKind::Call(..), [function, list, element])
            if scope::function_name(function) == Some("Contains")
                && !scope::mentions(function, "strings") =>
        {
            Vec::from_iter(is_one_of(element, list))
        }
        (ExprKind::Ident(name), _) if hops > 0 => match scope.meaning(name) {
            Meaning::Values(values, scope) => fixed_types(values[0], &scope, hops - 1),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// What is known if one of two conditions holds.
fn either(
    mut first: Vec<(Place, Vec<Arc<str>>)>,
    second: Vec<(Place, Vec<Arc<str>>)>,
) -> Vec<(Place, Vec<Arc<str>>)> {
    let second = Facts(second);
    first.retain_mut(|(entry, types)| {
        let others = second.types_of(entry);
        types.extend(others.into_iter().flatten().cloned());
        others.is_some()
    });
    first
}
