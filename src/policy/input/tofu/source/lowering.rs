//! Turns HCL's syntax tree into `Expressions`, and notes the references that a plan would list.

use std::sync::Arc;

use hcl_edit::Decorated;
use hcl_edit::expr::{Expression, ForExpr, ObjectKey, Traversal, TraversalOperator};
use hcl_edit::structure::{Block, Body};
use hcl_edit::template::{Directive, Element};

use super::SourceArgument;
use super::expressions::{ExprId, ExprNode, Expressions, Loop};
use crate::policy::input::tofu::address::ReferencePath;

enum LoopScope<'a> {
    /// `for KEY, VALUE in`; a splat names neither.
    Variables(Option<&'a str>, Option<&'a str>),
    /// The `NAME.key` and `NAME.value` of a dynamic block.
    Iterator(&'a str),
}

pub struct Lowering<'a> {
    into: &'a mut Expressions,
    scopes: Vec<LoopScope<'a>>,
    references: Vec<ReferencePath>,
    dynamic_references: Vec<ReferencePath>,
}

/// The name that a nested block has in its resource's schema.
pub fn block_name(block: &Block) -> &str {
    match (block.ident.as_str(), &block.labels[..]) {
        ("dynamic", [label]) => label.as_str(),
        (name, _) => name,
    }
}

impl<'a> Lowering<'a> {
    pub fn new(into: &'a mut Expressions) -> Lowering<'a> {
        Lowering {
            into,
            scopes: Vec::new(),
            references: Vec::new(),
            dynamic_references: Vec::new(),
        }
    }

    pub fn attribute(mut self, expression: &'a Expression) -> SourceArgument {
        let id = self.expression(expression);
        self.finish(id, false)
    }

    pub fn blocks(mut self, blocks: &[&'a Block]) -> SourceArgument {
        let all = blocks.iter().map(|block| self.block(block)).collect();
        let id = self.into.add(ExprNode::Tuple(all));
        self.finish(id, true)
    }

    fn finish(self, id: ExprId, is_block: bool) -> SourceArgument {
        SourceArgument {
            id,
            is_block,
            references: self.references,
            dynamic_references: self.dynamic_references,
        }
    }

    /// Nothing selects from a block, so it is only the list of what it holds.
    fn body(&mut self, body: &'a Body) -> ExprId {
        let mut all = Vec::from_iter(body.attributes().map(|it| self.expression(&it.value)));
        all.extend(body.blocks().map(|block| self.block(block)));
        self.into.add(ExprNode::Tuple(all))
    }

    fn block(&mut self, block: &'a Block) -> ExprId {
        let body = &block.body;
        let dynamic = body
            .get_attribute("for_each")
            .zip(body.get_blocks("content").next());
        let Some((over, content)) = dynamic.filter(|_| block.has_ident("dynamic")) else {
            return self.body(body);
        };
        let iterator = body
            .get_attribute("iterator")
            .and_then(|it| it.value.as_variable());
        let scope = LoopScope::Iterator(iterator.map_or(block_name(block), |it| it.as_str()));
        let listed = self.references.len();
        let over = self.expression(&over.value);
        let id = self.repeat(over, scope, |this| this.body(&content.body));
        self.dynamic_references
            .extend(self.references.drain(listed..));
        id
    }

    fn expression(&mut self, expression: &'a Expression) -> ExprId {
        let node = match expression {
            Expression::Null(_) => ExprNode::Null,
            Expression::Bool(value) => ExprNode::Bool(*value.value()),
            Expression::Number(number) => match number.as_i64().filter(|_| !number.is_f64()) {
                Some(whole) => ExprNode::Int(whole),
                None => return self.call("(fraction)", Vec::new()),
            },
            Expression::String(text) => ExprNode::Text(text.value().as_str().into()),
            Expression::Array(all) => {
                ExprNode::Tuple(all.iter().map(|it| self.expression(it)).collect())
            }
            Expression::Object(all) => {
                let members = all.iter().flat_map(|(key, value)| {
                    let key = match key {
                        ObjectKey::Ident(name) => self.text(name.as_str()),
                        ObjectKey::Expression(key) => self.expression(key),
                    };
                    [key, self.expression(value.expr())]
                });
                ExprNode::Object(members.collect())
            }
            Expression::StringTemplate(template) => return self.template(template.iter(), false),
            Expression::HeredocTemplate(heredoc) => {
                return self.template(heredoc.template.iter(), true);
            }
            Expression::Parenthesis(inner) => return self.expression(inner.inner()),
            Expression::Variable(name) => return self.name(vec![name.as_str().into()]),
            Expression::Conditional(it) => ExprNode::Conditional(
                [&it.cond_expr, &it.true_expr, &it.false_expr].map(|it| self.expression(it)),
            ),
            Expression::FuncCall(call) => {
                let arguments = call.args.iter().map(|it| self.expression(it)).collect();
                let name = if call.name.is_namespaced() {
                    "(provider)"
                } else {
                    call.name.name.as_str()
                };
                let spread = if call.args.expand_final() { "..." } else { "" };
                ExprNode::Call(format!("{name}{spread}").into(), arguments)
            }
            Expression::Traversal(traversal) => return self.traversal(traversal),
            Expression::UnaryOp(it) => {
                ExprNode::Call(it.operator.as_str().into(), vec![self.expression(&it.expr)])
            }
            Expression::BinaryOp(it) => {
                let operands = [&it.lhs_expr, &it.rhs_expr].map(|it| self.expression(it));
                ExprNode::Call(it.operator.as_str().into(), operands.into())
            }
            Expression::ForExpr(it) => self.for_expression(it),
        };
        self.into.add(node)
    }

    fn for_expression(&mut self, it: &'a ForExpr) -> ExprNode {
        let (level, over) = (self.level(), self.expression(&it.intro.collection_expr));
        let key_name = it.intro.key_var.as_ref().map(|name| name.as_str());
        self.scopes.push(LoopScope::Variables(
            key_name,
            Some(it.intro.value_var.as_str()),
        ));
        let key = it.key_expr.as_ref().map(|key| self.expression(key));
        let value = self.expression(&it.value_expr);
        let condition = it.cond.as_ref().map(|it| self.expression(&it.expr));
        self.scopes.pop();
        ExprNode::Loop(Loop {
            level,
            over,
            key,
            value,
            condition,
            is_grouped: it.grouping,
        })
    }

    /// Lowers a template. If white space may be `trimmed`, its text is not computed.
    fn template(
        &mut self,
        elements: impl Iterator<Item = &'a Element>,
        mut trimmed: bool,
    ) -> ExprId {
        let parts = elements.map(|element| match element {
            Element::Literal(text) => self.text(text.as_str()),
            Element::Interpolation(it) => {
                trimmed |= it.strip.strip_start() || it.strip.strip_end();
                self.expression(&it.expr)
            }
            Element::Directive(directive) => {
                trimmed = true;
                self.directive(directive)
            }
        });
        let parts: Vec<_> = parts.collect();
        match parts[..] {
            _ if trimmed => self.call("(text)", parts),
            [only] => only,
            _ => self.call("(template)", parts),
        }
    }

    fn directive(&mut self, directive: &'a Directive) -> ExprId {
        match directive {
            Directive::If(it) => {
                let condition = self.expression(&it.if_expr.cond_expr);
                let then = self.template(it.if_expr.template.iter(), true);
                let otherwise =
                    self.template(it.else_expr.iter().flat_map(|it| it.template.iter()), true);
                self.into
                    .add(ExprNode::Conditional([condition, then, otherwise]))
            }
            Directive::For(it) => {
                let it = &it.for_expr;
                let over = self.expression(&it.collection_expr);
                let key = it.key_var.as_ref().map(|name| name.as_str());
                let scope = LoopScope::Variables(key, Some(it.value_var.as_str()));
                self.repeat(over, scope, |this| this.template(it.template.iter(), true))
            }
        }
    }

    fn traversal(&mut self, traversal: &'a Traversal) -> ExprId {
        let operators = &traversal.operators[..];
        let Expression::Variable(root) = &traversal.expr else {
            let start = self.expression(&traversal.expr);
            return self.operators(start, operators);
        };
        let keys = operators.iter().map_while(constant_key);
        let path = ReferencePath::from_iter([root.as_str().into()].into_iter().chain(keys));
        let rest = &operators[path.len() - 1..];
        let start = self.name(path);
        self.operators(start, rest)
    }

    fn operators(
        &mut self,
        mut id: ExprId,
        mut operators: &'a [Decorated<TraversalOperator>],
    ) -> ExprId {
        while let Some((operator, rest)) = operators.split_first() {
            operators = rest;
            // `[*]` takes all that follows it into its loop, and `.*` only what has a dot.
            let inside = match operator.value() {
                TraversalOperator::FullSplat(_) => rest.len(),
                TraversalOperator::AttrSplat(_) => {
                    use TraversalOperator::{GetAttr, LegacyIndex};
                    rest.iter()
                        .take_while(|it| matches!(it.value(), GetAttr(_) | LegacyIndex(_)))
                        .count()
                }
                other => {
                    let key = match other {
                        TraversalOperator::Index(key) => self.expression(key),
                        _ => self.text(&constant_key(operator).unwrap_or_default()),
                    };
                    id = self.into.add(ExprNode::Index(id, key));
                    continue;
                }
            };
            let (over, element) = (
                self.call("(splat)", vec![id]),
                self.into.add(ExprNode::Bound(self.level() + 1)),
            );
            id = self.repeat(over, LoopScope::Variables(None, None), |this| {
                this.operators(element, &rest[..inside])
            });
            operators = &rest[inside..];
        }
        id
    }

    fn name(&mut self, path: ReferencePath) -> ExprId {
        let (root, member) = (Some(&*path[0]), path.get(1).map(|it| &**it));
        let mut scopes = self.scopes.iter().enumerate().rev();
        let bound = scopes.find_map(|(depth, scope)| {
            let level = 2 + 2 * depth;
            match *scope {
                LoopScope::Variables(_, value) if value == root => Some((Some(level + 1), 1)),
                LoopScope::Variables(key, _) if key == root => Some((Some(level), 1)),
                LoopScope::Iterator(name) if Some(name) == root => Some(match member {
                    Some("key") => (Some(level), 2),
                    Some("value") => (Some(level + 1), 2),
                    _ => (None, 1),
                }),
                _ => None,
            }
        });
        let (level, used) = bound.unwrap_or_else(|| {
            self.references.push(path.clone());
            match (root, member) {
                (Some("each"), Some("key")) | (Some("count"), Some("index")) => (Some(0), 2),
                (Some("each"), Some("value")) => (Some(1), 2),
                _ => (None, 0),
            }
        });
        // An iterator without `.key` or `.value` becomes a global that no module has, and so is
        // unknown.
        let Some(level) = level else {
            return self.into.add(ExprNode::Global(path));
        };
        let start = self.into.add(ExprNode::Bound(level));
        path[used..].iter().fold(start, |id, key| {
            let key = self.text(key);
            self.into.add(ExprNode::Index(id, key))
        })
    }

    fn repeat(
        &mut self,
        over: ExprId,
        scope: LoopScope<'a>,
        body: impl FnOnce(&mut Self) -> ExprId,
    ) -> ExprId {
        let level = self.level();
        self.scopes.push(scope);
        let value = body(self);
        self.scopes.pop();
        self.into.add(ExprNode::Loop(Loop {
            level,
            over,
            key: None,
            value,
            condition: None,
            is_grouped: false,
        }))
    }

    fn level(&self) -> usize {
        2 + 2 * self.scopes.len()
    }

    fn text(&mut self, text: &str) -> ExprId {
        self.into.add(ExprNode::Text(text.into()))
    }

    fn call(&mut self, name: &str, arguments: Vec<ExprId>) -> ExprId {
        self.into.add(ExprNode::Call(name.into(), arguments))
    }
}

fn constant_key(operator: &Decorated<TraversalOperator>) -> Option<Arc<str>> {
    Some(match operator.value() {
        TraversalOperator::GetAttr(name) => name.as_str().into(),
        TraversalOperator::LegacyIndex(index) => index.value().to_string().into(),
        TraversalOperator::Index(Expression::String(key)) => key.value().as_str().into(),
        TraversalOperator::Index(Expression::Number(key)) => key.as_u64()?.to_string().into(),
        _ => return None,
    })
}
