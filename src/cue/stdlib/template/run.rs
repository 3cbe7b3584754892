//! Runs a template's tree.

use std::mem::replace;

use gotmpl::parse::{BranchNode, Expr, ListNode, Node, Number, PipeNode, SmolStr, TemplateNode};

use super::names::Templates;
use super::print::{NO_VALUE, Printer};
use super::value::Value;
use super::{StepCounter, at_line, functions};
use crate::stdlib::CallError;
use crate::stdlib::function::{CallResult, failure};
use crate::syntax::descend;

/// How deep running templates and blocks may nest.
const MAX_DEPTH: usize = 10_000;

pub(super) fn run(
    body: &ListNode,
    named: &Templates,
    dot: Value,
    work: &mut StepCounter,
) -> CallResult<String> {
    let mut run = Executor {
        named,
        variables: Vec::new(),
        out: Printer::new(work),
        depth: 0,
        line: 1,
    };
    match run.template(body, dot) {
        Ok(()) => Ok(run.out.text),
        Err(error) => Err(at_line(run.line, error)),
    }
}

struct Executor<'t, 'w> {
    named: &'t Templates<'t>,
    /// The variables of the template that is running, innermost last.
    variables: Vec<(&'t str, Value)>,
    out: Printer<'w>,
    depth: usize,
    line: usize,
}

#[derive(PartialEq)]
enum LoopControl {
    Next,
    Break,
    Continue,
}

impl<'t> Executor<'t, '_> {
    fn template(&mut self, body: &'t ListNode, dot: Value) -> CallResult<()> {
        let dot = if dot.is_nil() { Value::Missing } else { dot };
        let outer = replace(&mut self.variables, vec![("$", dot.clone())]);
        self.list(body, &dot)?;
        self.variables = outer;
        Ok(())
    }

    fn list(&mut self, list: &'t ListNode, dot: &Value) -> CallResult<LoopControl> {
        self.out.work.spend(1)?;
        if self.depth == MAX_DEPTH {
            let message = format!("templates nest more than {MAX_DEPTH} levels deep");
            return Err(CallError::Limit(message));
        }
        self.depth += 1;
        let mut flow = LoopControl::Next;
        for node in &list.nodes {
            flow = descend(|| self.node(node, dot))?;
            if flow != LoopControl::Next {
                break;
            }
        }
        self.depth -= 1;
        Ok(flow)
    }

    fn node(&mut self, node: &'t Node, dot: &Value) -> CallResult<LoopControl> {
        match node {
            Node::Text(text) => self.out.write(&text.text)?,
            Node::Action(action) => match self.pipeline(&action.pipe, dot)? {
                _ if !action.pipe.decl.is_empty() => {}
                Value::Missing => self.out.write(NO_VALUE)?,
                value => self.out.plain(&value)?,
            },
            Node::If(branch) | Node::With(branch) | Node::Range(branch) => {
                let outer = self.variables.len();
                let value = self.pipeline(&branch.pipe, dot)?;
                let flow = match node {
                    Node::Range(_) => self.range(branch, &value)?.then_some(LoopControl::Next),
                    _ if !value.is_true() => None,
                    Node::With(_) => Some(self.list(&branch.body, &value)?),
                    _ => Some(self.list(&branch.body, dot)?),
                };
                let flow = match (flow, &branch.else_body) {
                    (None, Some(otherwise)) => self.list(otherwise, dot)?,
                    (flow, _) => flow.unwrap_or(LoopControl::Next),
                };
                self.variables.truncate(outer);
                // Even in its `else`, a `break` ends only the range itself.
                let ends_here = flow == LoopControl::Break && matches!(node, Node::Range(_));
                return Ok(if ends_here { LoopControl::Next } else { flow });
            }
            Node::Template(call) => self.call_template(call, dot)?,
            Node::List(list) => return self.list(list, dot),
            Node::Break(_) => return Ok(LoopControl::Break),
            Node::Continue(_) => return Ok(LoopControl::Continue),
            Node::Define(_) => self.out.work.spend(1)?,
        }
        Ok(LoopControl::Next)
    }

    fn call_template(&mut self, call: &'t TemplateNode, dot: &Value) -> CallResult<()> {
        self.line = call.pos.line;
        self.out.work.spend_on_text(call.name.len())?;
        let unknown = || failure(format!("there is no template {:?}", call.name));
        let body = *self.named.get(&*call.name).ok_or_else(unknown)?;
        let argument = call.pipe.as_ref().map(|pipe| self.pipeline(pipe, dot));
        self.template(body, argument.unwrap_or(Ok(Value::Missing))?)
    }

    /// Runs the body of a `range` for each member, and returns whether there was any.
    fn range(&mut self, branch: &'t BranchNode, source: &Value) -> CallResult<bool> {
        let names = &branch.pipe.decl;
        let numbered = |(index, element)| (Value::count(index), element);
        let members: Box<dyn Iterator<Item = (Value, Value)>> = match source {
            Value::Missing => return Ok(false),
            Value::List(list) => Box::new(list.iter().cloned().enumerate().map(numbered)),
            Value::Bytes(bytes) => {
                Box::new((bytes.iter().copied().map(Value::byte).enumerate()).map(numbered))
            }
            Value::Map(fields) => Box::new(
                (fields.iter()).map(|(name, value)| (Value::String(name.clone()), value.clone())),
            ),
            &Value::Int(count, name) if names.len() < 2 => {
                Box::new((0..count).map(move |index| (Value::Missing, Value::Int(index, name))))
            }
            Value::Int(..) => return Err(failure("a range over an int has only one variable")),
            other => return Err(failure(format!("cannot range over {}", other.kind()))),
        };
        let (outer, mut ran) = (self.variables.len(), false);
        for (key, element) in members {
            ran = true;
            for (name, value) in names.iter().rev().zip([element.clone(), key]) {
                *self.variable(name)? = value;
            }
            let flow = self.list(&branch.body, &element)?;
            self.variables.truncate(outer);
            if flow == LoopControl::Break {
                break;
            }
        }
        Ok(ran)
    }

    fn pipeline(&mut self, pipe: &'t PipeNode, dot: &Value) -> CallResult<Value> {
        self.line = pipe.pos.line;
        let mut piped = None;
        for command in &pipe.commands {
            let value = match command.args.split_first() {
                Some((Expr::Identifier(_, name), rest)) => self.call(name, rest, piped, dot)?,
                Some((Expr::Nil(_), _)) | None => return Err(failure("nil is not a command")),
                Some((only, [])) if piped.is_none() => self.operand(only, dot)?,
                Some(_) => return Err(failure("only a function takes arguments")),
            };
            piped = Some(if value.is_nil() {
                Value::Missing
            } else {
                value
            });
        }
        let value = piped.ok_or_else(|| failure("a value is missing"))?;
        for name in &pipe.decl {
            match pipe.is_assign {
                true => *self.variable(name)? = value.clone(),
                false => self.variables.push((name, value.clone())),
            }
        }
        Ok(value)
    }

    fn call(
        &mut self,
        name: &str,
        operands: &'t [Expr],
        piped: Option<Value>,
        dot: &Value,
    ) -> CallResult<Value> {
        let mut arguments = Vec::with_capacity(operands.len() + 1);
        for operand in operands {
            let argument = self.operand(operand, dot)?;
            if matches!((name, argument.is_true()), ("and", false) | ("or", true)) {
                return Ok(argument);
            }
            arguments.push(argument);
        }
        arguments.extend(piped);
        functions::call(name, &arguments, self.out.work)
    }

    fn operand(&mut self, operand: &'t Expr, dot: &Value) -> CallResult<Value> {
        self.out.work.spend(1)?;
        let (base, fields): (Value, &[SmolStr]) = match operand {
            Expr::Dot(_) => (dot.clone(), &[]),
            Expr::Field(_, fields) => (dot.clone(), fields),
            Expr::Variable(_, name, fields) => (self.variable(name)?.clone(), fields),
            Expr::Chain(_, base, fields) => (self.operand(base, dot)?, fields),
            Expr::Pipe(_, pipe) => return descend(|| self.pipeline(pipe, dot)),
            Expr::Identifier(_, name) => return self.call(name, &[], None, dot),
            Expr::String(_, text) => return Ok(Value::String(text.clone())),
            Expr::Bool(_, value) => return Ok(Value::Bool(*value)),
            Expr::Nil(_) => return Ok(Value::Missing),
            Expr::Number(_, Number::Int(int)) => return Ok(Value::Int(*int, "int")),
            Expr::Number(_, Number::Float(float)) if float.is_finite() => {
                return Ok(Value::Float(*float));
            }
            Expr::Number(..) => return Err(failure("a number does not fit in 64 bits")),
        };
        fields.iter().try_fold(base, |parent, name| {
            self.out.work.spend_on_text(name.len())?;
            match &parent {
                Value::Missing => Ok(Value::Missing),
                Value::Map(map) => Ok(map.get(&**name).cloned().unwrap_or(Value::Missing)),
                other => Err(failure(format!("{} has no field {name}", other.kind()))),
            }
        })
    }

    fn variable(&mut self, name: &str) -> CallResult<&mut Value> {
        let mut innermost_first = self.variables.iter_mut().rev().enumerate();
        let found = innermost_first.find(|(_, (known, _))| *known == name);
        let (passed, (_, value)) =
            found.ok_or_else(|| failure(format!("{name} is not declared")))?;
        self.out.work.spend_on_text((passed + 1) * name.len())?;
        Ok(value)
    }
}
