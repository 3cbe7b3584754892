//! Refuses to copy a field into a rule if it would expose a secret, or if its `@embed` is empty.

use pravo_cue::load::{is_embedded, remove_embed_marker};
use pravo_cue::syntax::ast::{Attribute, DeclKind, Expr, ExprKind, Field, UnaryOp};
use pravo_cue::syntax::descend;
use pravo_cue::{Position, Span};

use super::Gatherer;
use crate::policy::rule::RuleError;
use crate::policy::rule::text::{empty_embeds, scope};

/// Whether the rule has embedded data, and whether it has a sensitive mark. A mark can reach
/// embedded data through any reference or template, which the syntax does not show. So a rule that
/// has both is refused, whether or not they meet.
#[derive(Default)]
pub struct SecretExposure {
    embed: Option<Position>,
    is_marked: bool,
}

impl Gatherer<'_, '_> {
    /// Checks a field that is about to be copied, and turns its `@embed`s into plain CUE.
    /// `is_sensitive` comes from the evaluator, so it also covers a mark on an enclosing field.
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
            blank = blank.or(empty_embeds::is_blank(field).then_some(field.label.span));
            if is_embedded(field) {
                self.exposure.embed = Some(origin(field.label.span));
                remove_embed_marker(field);
            }
            if is_imported && is_marked && spells_text(&field.value) {
                secret = Some(field.label.span);
            }
            idle = idle.or(empty_embeds::inactive_embed(field));
        };
        look(field);
        scope::each_decl(&mut field.value, &mut |decl| {
            if let DeclKind::Field(field) = decl {
                look(field);
            }
        });
        for (span, message) in [
            (idle, empty_embeds::INACTIVE_EMBED),
            (blank, empty_embeds::BLANK_EMBED),
        ] {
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

/// Whether an expression has literal text, which could be a secret. A bound such as `=~"…"` only
/// describes text.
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
