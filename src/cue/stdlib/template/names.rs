//! Checks the names and literals of a template before it runs, since a wrong one is an error even
//! in a branch that is not taken.

use gotmpl::parse::{BranchNode, DefineNode, Expr, ListNode, Node, PipeNode};
use rustc_hash::FxHashMap;

use super::{at_line, functions, parse};
use crate::stdlib::function::{CallResult, failure};
use crate::syntax::descend;

pub type Templates<'t> = FxHashMap<&'t str, &'t ListNode>;

/// Checks every name, and gives the templates that can be called.
pub fn resolve<'t>(
    text: &'t str,
    body: &'t ListNode,
    definitions: &'t [DefineNode],
) -> CallResult<Templates<'t>> {
    let mut templates = Templates::default();
    let named = definitions.iter().map(|each| (&*each.name, &each.body));
    for (name, list) in named.chain([("", body)]) {
        Scope {
            text,
            ..Scope::default()
        }
        .list(list, false)?;
        let known = templates.entry(name).or_insert(list);
        if std::ptr::eq(*known, list) || known.is_empty_tree() {
            *known = list;
        } else if !list.is_empty_tree() {
            let cause = format!("the template {name:?} is defined twice");
            return Err(at_line(list.pos.line, failure(cause)));
        }
    }
    Ok(templates)
}

/// The variables in scope, as a stack and as a count for each name.
#[derive(Default)]
struct Scope<'t> {
    text: &'t str,
    declared: Vec<&'t str>,
    counts: FxHashMap<&'t str, usize>,
}

impl<'t> Scope<'t> {
    fn list(&mut self, list: &'t ListNode, in_range: bool) -> CallResult<()> {
        list.nodes.iter().try_for_each(|node| match node {
            Node::List(inner) => self.list(inner, in_range),
            Node::Action(action) => self.pipeline(&action.pipe, 1),
            Node::If(branch) | Node::With(branch) => self.branch(branch, 1, in_range, in_range),
            Node::Range(branch) => self.branch(branch, 2, true, in_range),
            Node::Template(call) => call.pipe.iter().try_for_each(|pipe| self.pipeline(pipe, 1)),
            Node::Break(at) | Node::Continue(at) if !in_range => {
                Err(at_line(at.line, failure("break and continue need a range")))
            }
            _ => Ok(()),
        })
    }

    fn branch(
        &mut self,
        branch: &'t BranchNode,
        max_variables: usize,
        body_in_range: bool,
        in_range: bool,
    ) -> CallResult<()> {
        let outer = self.declared.len();
        self.pipeline(&branch.pipe, max_variables)?;
        descend(|| {
            self.list(&branch.body, body_in_range)?;
            (branch.else_body.iter()).try_for_each(|list| self.list(list, in_range))
        })?;
        for name in self.declared.drain(outer..) {
            self.counts.entry(name).and_modify(|count| *count -= 1);
        }
        Ok(())
    }

    fn pipeline(&mut self, pipe: &'t PipeNode, max_variables: usize) -> CallResult<()> {
        if pipe.decl.len() > max_variables {
            return Err(at_line(pipe.pos.line, failure("too many variables")));
        }
        for name in &pipe.decl {
            self.declared.push(name);
            *self.counts.entry(name).or_default() += 1;
        }
        let mut operands = pipe.commands.iter().flat_map(|command| &command.args);
        operands.try_for_each(|operand| self.operand(operand))
    }

    fn operand(&mut self, operand: &'t Expr) -> CallResult<()> {
        let is_declared = |name: &str| name == "$" || self.counts.get(name) > Some(&0);
        let cause = match operand {
            Expr::Pipe(_, pipe) => return self.pipeline(pipe, 1),
            Expr::Chain(_, base, _) => return self.operand(base),
            Expr::Variable(_, name, _) if !is_declared(name) => format!("{name} is not declared"),
            Expr::Identifier(_, name) if !functions::NAMES.contains(&&**name) => {
                format!("there is no function {name}")
            }
            Expr::String(at, value)
                if !value.is_ascii()
                    && self
                        .text
                        .get(at.offset..)
                        .is_some_and(parse::escapes_high_byte) =>
            {
                r"an escape of a byte past \x7f is not supported; write the character".to_owned()
            }
            _ => return Ok(()),
        };
        Err(at_line(operand.pos().line, failure(cause)))
    }
}
