//! What a rule copies from embedded files and other packages, and why it sometimes must not.

use pravo_cue::load::{forget_embed, is_embedded};
use pravo_cue::syntax::ast::{Attribute, DeclKind, Expr, ExprKind, Field, UnaryOp};
use pravo_cue::syntax::descend;
use pravo_cue::{Position, Span};

use super::Gatherer;
use crate::policy::rule::RuleError;
use crate::policy::rule::text::{scope, unfilled};

/// A mark reaches embedded data through any reference or template, which the text does not show.
/// So a rule that holds both is refused, whether or not they meet.
#[derive(Default)]
pub struct Exposure {
    embed: Option<Position>,
    is_marked: bool,
}

impl Gatherer<'_, '_> {
    /// Looks over a field that is about to be copied, and leaves plain CUE of its `@embed`s.
    /// `is_sensitive` is the evaluator's word, which covers a mark on a field around it.
    pub(super) fn inspect(
        &mut self,
        field: &mut Field,
        is_imported: bool,
        is_sensitive: bool,
        origin: &dyn Fn(Span) -> Position,
    ) -> Result<(), RuleError> {
        let is_secret = is_imported && is_sensitive && spells_text(&field.value);
        let (mut idle, mut secret) = (None, is_secret.then_some(field.label.span));
        self.exposure.is_marked |= is_sensitive;
        let mut blank = None;
        let mut look = |field: &mut Field| {
            let is_marked = field.attributes.iter().any(Attribute::marks_sensitive);
            self.exposure.is_marked |= is_marked;
            blank = blank.or(unfilled::is_blank(field).then_some(field.label.span));
            if is_embedded(field) {
                self.exposure.embed = Some(origin(field.label.span));
                forget_embed(field);
            }
            if is_imported && is_marked && spells_text(&field.value) {
                secret = Some(field.label.span);
            }
            idle = idle.or(unfilled::idle_embed(field));
        };
        look(field);
        scope::each_decl(&mut field.value, &mut |decl| {
            if let DeclKind::Field(field) = decl {
                look(field);
            }
        });
        for (span, message) in [(idle, unfilled::IDLE), (blank, unfilled::BLANK)] {
            if let Some(span) = span {
                return Err(self.fault(message, Some(&origin(span))));
            }
        }
        secret.map_or(Ok(()), |span| Err(self.exposed(&origin(span))))
    }

    pub(super) fn require_public(&self) -> Result<(), RuleError> {
        match &self.exposure.embed {
            Some(position) if self.exposure.is_marked => Err(self.exposed(position)),
            _ => Ok(()),
        }
    }

    fn exposed(&self, position: &Position) -> RuleError {
        let message = "the rule would hold data that is marked sensitive, and a stored rule can be read without a key";
        self.fault(message, Some(position))
    }
}

/// Whether a value spells out text, as a secret would. A bound only describes it.
fn spells_text(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::String(_) | ExprKind::Bytes(_) | ExprKind::Interpolation(_) => true,
        ExprKind::Unary(op, _) if *op != UnaryOp::Default => false,
        kind => {
            let mut found = false;
            descend(|| kind.each_child(&mut |child| found = found || spells_text(child)));
            found
        }
    }
}
