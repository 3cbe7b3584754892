//! Parses HCL's native syntax with hcl-edit, and lowers its tree to ours.

use std::ops::Range;
use std::sync::Arc;

use hcl_edit::expr::{Expression, ForExpr, ObjectKey, TraversalOperator};
use hcl_edit::{Decorated, Span as _, parser, structure};
use pravo_cue::syntax::descend;
use pravo_cue::{Diagnostic, Diagnostics, Position, Source, Span};

use super::{
    Attribute, Block, Body, Call, Expr, File, For, Kind, Loop, TraversalStep, source_error,
};

/// The parser recurses as deep as a file may nest, with large frames.
const PARSER_STACK: usize = 32 << 20;

/// Lowers the tree of one text, which is a whole file or a part of one.
pub struct Lowering<'a> {
    pub text: &'a str,
    /// The position of the whole text, which is also given to nodes that have none of their own.
    pub whole: Position,
    /// Whether the file has the text unescaped, so that offsets in the text map to the file.
    pub is_verbatim: bool,
    pub errors: Vec<Diagnostic>,
}

pub fn parse_file(source: &Arc<Source>) -> Result<File, Diagnostics> {
    let mut lowering = Lowering::of_file(source);
    let body = lowering.parse(parser::parse_body)?;
    let body = lowering.body(&body);
    let source = source.clone();
    lowering.finish(File { source, body })
}

/// Parses an expression whose text is not in a file. All its nodes get the position `at`.
pub fn parse_expression(text: &str, at: &Position) -> Result<Expr, Diagnostics> {
    Lowering::new(text, at.clone(), false).whole_expression()
}

/// A text that is a template with no quotes around it.
pub fn parse_template(source: &Arc<Source>) -> Result<Expr, Diagnostics> {
    Lowering::of_file(source).whole_template(false)
}

/// A space or a control character that HCL does not allow between tokens.
fn invisible(line: &str) -> Option<char> {
    let mut characters = line.trim_end_matches(['\r', '\n']).chars();
    characters.find(|it| (it.is_whitespace() || it.is_control()) && !matches!(it, ' ' | '\t'))
}

impl<'a> Lowering<'a> {
    pub fn new(text: &'a str, whole: Position, is_verbatim: bool) -> Lowering<'a> {
        Lowering {
            text,
            whole,
            is_verbatim,
            errors: Vec::new(),
        }
    }

    fn of_file(source: &'a Arc<Source>) -> Lowering<'a> {
        let span = Span {
            start: 0,
            end: source.text().len() as u32,
        };
        let whole = Position {
            source: source.clone(),
            span,
        };
        Lowering::new(source.text(), whole, true)
    }

    pub fn parse<T>(&self, parse: fn(&str) -> Result<T, parser::Error>) -> Result<T, Diagnostic> {
        let parsed = stacker::maybe_grow(PARSER_STACK / 2, PARSER_STACK, || parse(self.text));
        parsed.map_err(|error| {
            let offset = error.location().offset();
            let message = match invisible(error.line()) {
                Some(it) => format!(
                    "{}; the line has the character U+{:04X}, which may not show",
                    error.message(),
                    u32::from(it)
                ),
                None => error.message().to_owned(),
            };
            source_error(message, &self.position(Some(offset..offset), &self.whole))
        })
    }

    pub fn finish<T>(self, result: T) -> Result<T, Diagnostics> {
        match self.errors.is_empty() {
            true => Ok(result),
            false => Err(Diagnostics(self.errors)),
        }
    }

    pub fn whole_expression(mut self) -> Result<Expr, Diagnostics> {
        let parsed = self.parse(parser::parse_expr)?;
        let expr = self.expression(&parsed, &self.whole.clone());
        self.finish(expr)
    }

    /// The position of a range of the text, or `around` if the range cannot be mapped to the file.
    pub fn position(&self, range: Option<Range<usize>>, around: &Position) -> Position {
        let Some(range) = range.filter(|_| self.is_verbatim) else {
            return around.clone();
        };
        let [start, end] = [range.start, range.end].map(|it| self.whole.span.start + it as u32);
        Position {
            source: self.whole.source.clone(),
            span: Span { start, end },
        }
    }

    fn body(&mut self, body: &structure::Body) -> Body {
        let attributes = body.attributes().map(|attribute| {
            let at = self.position(attribute.span(), &self.whole);
            let value = self.expression(&attribute.value, &at);
            Attribute {
                name: attribute.key.as_str().to_owned(),
                value,
                at,
            }
        });
        Body {
            attributes: attributes.collect(),
            blocks: body
                .blocks()
                .map(|block| descend(|| self.block(block)))
                .collect(),
        }
    }

    fn block(&mut self, block: &structure::Block) -> Block {
        Block {
            kind: block.ident.as_str().to_owned(),
            labels: block
                .labels
                .iter()
                .map(|it| it.as_str().to_owned())
                .collect(),
            body: self.body(&block.body),
            at: self.position(block.span(), &self.whole),
        }
    }

    pub fn expression(&mut self, expression: &Expression, around: &Position) -> Expr {
        let at = self.position(expression.span(), around);
        let kind = descend(|| self.kind(expression, &at));
        Expr { kind, at }
    }

    fn all<'e>(
        &mut self,
        all: impl IntoIterator<Item = &'e Expression>,
        around: &Position,
    ) -> Vec<Expr> {
        all.into_iter()
            .map(|it| self.expression(it, around))
            .collect()
    }

    fn kind(&mut self, expression: &Expression, at: &Position) -> Kind {
        match expression {
            Expression::Null(_) => Kind::Null,
            Expression::Bool(flag) => Kind::Bool(*flag.value()),
            // The parser's own value has only the precision of an `f64`, so the source text is
            // used.
            Expression::Number(number) => Kind::Number(match number.as_repr() {
                Some(written) => written.split_whitespace().collect(),
                None => number.value().to_string(),
            }),
            Expression::String(text) => Expr::text(text.value(), at).kind,
            Expression::StringTemplate(template) => self.quoted(template, at),
            Expression::HeredocTemplate(heredoc) => self.heredoc(heredoc),
            Expression::Array(elements) => Kind::Tuple(self.all(elements.iter(), at)),
            Expression::Object(object) => {
                let entries = object
                    .iter()
                    .map(|(key, value)| (self.key(key, at), self.expression(value.expr(), at)));
                Kind::Object(entries.collect())
            }
            Expression::Parenthesis(inner) => self.expression(inner.inner(), at).kind,
            Expression::Variable(name) => Kind::Name(name.as_str().to_owned()),
            Expression::Conditional(it) => {
                let parts = [&it.cond_expr, &it.true_expr, &it.false_expr];
                Kind::Conditional(parts.map(|it| self.expression(it, at)).into())
            }
            Expression::FuncCall(call) => {
                let name = call.name.namespace.iter().chain([&call.name.name]);
                Kind::Call(Call {
                    name: name.map(|it| it.as_str().to_owned()).collect(),
                    arguments: self.all(call.args.iter(), at),
                    expands: call.args.expand_final(),
                })
            }
            Expression::Traversal(it) => Kind::Traversal(
                self.expression(&it.expr, at).into(),
                self.steps(&it.operators, at),
            ),
            Expression::UnaryOp(it) => {
                Kind::Unary(*it.operator.value(), self.expression(&it.expr, at).into())
            }
            Expression::BinaryOp(it) => {
                let operands = [&it.lhs_expr, &it.rhs_expr].map(|it| self.expression(it, at));
                Kind::Binary(*it.operator.value(), operands.into())
            }
            Expression::ForExpr(it) => Kind::For(self.for_expression(it, at).into()),
        }
    }

    fn key(&mut self, key: &ObjectKey, around: &Position) -> Expr {
        let at = self.position(key.span(), around);
        match key {
            ObjectKey::Ident(name) => Expr::text(name.as_str(), &at),
            ObjectKey::Expression(Expression::Null(_)) => Expr::text("null", &at),
            ObjectKey::Expression(key) => self.expression(key, around),
        }
    }

    fn for_expression(&mut self, it: &ForExpr, at: &Position) -> For {
        let over = Loop {
            key: it
                .intro
                .key_var
                .as_ref()
                .map(|name| name.as_str().to_owned()),
            value: it.intro.value_var.as_str().to_owned(),
            source: self.expression(&it.intro.collection_expr, at),
        };
        For {
            over,
            key: it.key_expr.as_ref().map(|key| self.expression(key, at)),
            value: self.expression(&it.value_expr, at),
            condition: it.cond.as_ref().map(|it| self.expression(&it.expr, at)),
            is_grouped: it.grouping,
        }
    }

    fn steps(
        &mut self,
        mut operators: &[Decorated<TraversalOperator>],
        at: &Position,
    ) -> Vec<TraversalStep> {
        use TraversalOperator::{AttrSplat, FullSplat, GetAttr, Index, LegacyIndex};
        let mut steps = Vec::new();
        while let Some((operator, rest)) = operators.split_first() {
            // `[*]` applies all that follows it to each element, and `.*` only what has a dot.
            let has_dot = |it: &&Decorated<TraversalOperator>| {
                matches!(it.value(), GetAttr(_) | LegacyIndex(_))
            };
            let (inside, after) = rest.split_at(match operator.value() {
                FullSplat(_) => rest.len(),
                AttrSplat(_) => rest.iter().take_while(has_dot).count(),
                _ => 0,
            });
            steps.push(match operator.value() {
                FullSplat(_) | AttrSplat(_) => {
                    TraversalStep::Splat(descend(|| self.steps(inside, at)))
                }
                GetAttr(name) => TraversalStep::Attribute(name.as_str().to_owned()),
                Index(key) => TraversalStep::Index(self.expression(key, at)),
                LegacyIndex(index) => {
                    let kind = Kind::Number(index.value().to_string());
                    TraversalStep::Index(Expr {
                        kind,
                        at: at.clone(),
                    })
                }
            });
            operators = after;
        }
        steps
    }
}
