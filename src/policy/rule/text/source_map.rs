//! A source map from a rule's stored text back to the files that it was copied from.
//!
//! While a rule is assembled, each node's span is the number of its origin. The printed text is
//! then parsed again, and the two trees are walked side by side.

use pravo_cue::syntax::ast::{DeclKind, Expr, ExprKind};
use pravo_cue::syntax::descend;
use pravo_cue::{Position, Span};

/// The original position of each copied node, indexed by the number in that node's span.
#[derive(Default)]
pub struct OriginTable(Vec<Position>);

/// Original positions, sorted by their offset in the stored text.
pub struct SourceMap(Vec<(u32, Position)>);

impl OriginTable {
    /// Renumbers the nodes of an expression, given where each came from.
    pub fn record(&mut self, expr: &mut Expr, origin: impl Fn(Span) -> Position) {
        each_span(expr, &mut |span| *span = self.add(origin(*span)));
    }

    pub fn add(&mut self, origin: Position) -> Span {
        self.0.push(origin);
        let number = self.0.len() as u32;
        Span {
            start: number,
            end: number,
        }
    }

    /// The original position of a node, or `None` for one that was generated.
    pub fn origin(&self, number: Span) -> Option<&Position> {
        self.0.get((number.start as usize).checked_sub(1)?)
    }

    /// Builds the source map, given the assembled tree and the tree parsed from its printed text.
    pub fn pair(&self, assembled: &mut Expr, parsed: &mut Expr) -> SourceMap {
        let (mut origins, mut offsets) = (Vec::new(), Vec::new());
        each_span(assembled, &mut |span| origins.push(self.origin(*span)));
        each_span(parsed, &mut |span| offsets.push(span.start));
        let pairs = offsets.into_iter().zip(origins);
        let mut pairs: Vec<_> =
            (pairs.filter_map(|(offset, origin)| Some((offset, origin?.clone())))).collect();
        pairs.sort_by_key(|(offset, _)| *offset);
        SourceMap(pairs)
    }
}

impl SourceMap {
    /// For a rule given as a string, whose parts have no places of their own.
    pub fn all_at(position: Position) -> SourceMap {
        SourceMap(vec![(0, position)])
    }

    pub fn of(&self, span: Span) -> Option<Position> {
        let next = self.0.partition_point(|(offset, _)| *offset <= span.start);
        let (_, origin) = self.0.get(next.saturating_sub(1))?;
        Some(origin.clone())
    }
}

/// Visits the spans of a tree in a fixed order. It skips parentheses, since the formatter may drop
/// some.
pub fn each_span(expr: &mut Expr, visit: &mut dyn FnMut(&mut Span)) {
    if !matches!(expr.kind, ExprKind::Paren(..)) {
        visit(&mut expr.span);
    }
    if let ExprKind::Struct(block) | ExprKind::List(block) = &mut expr.kind {
        for decl in &mut block.decls {
            match &mut decl.kind {
                DeclKind::Imports(_) => continue,
                DeclKind::Comprehension(comprehension) => {
                    for clause in &mut comprehension.clauses {
                        visit(&mut clause.span);
                    }
                }
                _ => {}
            }
            visit(&mut decl.span);
        }
    }
    descend(|| (expr.kind).each_child_mut(&mut |child| each_span(child, visit)));
}
