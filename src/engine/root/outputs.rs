//! Evaluates a root's `#Output`s.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use pravo_cue::syntax::ast::{DeclKind, Expr, ExprKind};
use pravo_cue::{self as cue, Diagnostic, Position, Selector, Span, View, syntax};

use super::conditions::{ConditionKind, ConditionResults};
use super::discovery::MarkedStruct;
use super::error::fault;
use super::kind::Marker;
use super::specification::Specification;
use super::{Root, RootError};
use crate::hcl;
use crate::model::{Address, AttrPath, Type, Value};

/// The limit on an output's nesting. JSON readers stop at 128 levels, and plans and states wrap an
/// output in a few more.
const MAX_DEPTH: usize = 120;

#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    pub value: Value,
    /// The type of a `$hcl` output, which OpenTofu's state would record.
    pub ty: Option<Type>,
    /// Whether it is declared sensitive, computed from a sensitive value, or a copy of a declared
    /// secret.
    pub sensitive: bool,
    /// Whether it is a `$hcl` output that is null, which counts as not declared.
    pub is_omitted: bool,
    /// The results of its preconditions. If one fails, the value is not evaluated and counts as
    /// unknown.
    pub preconditions: ConditionResults,
}

impl Root {
    /// Evaluates the outputs with the results filled in so far, in field order.
    pub fn outputs(&mut self) -> Result<Vec<Output>, RootError> {
        let names = self.output_names()?.into_iter();
        names.map(|(at, name)| self.output(&at, name)).collect()
    }

    pub fn has_outputs(&self) -> bool {
        self.graph.markers.values().any(|&it| it == Marker::Output)
    }

    /// The outputs that read at least one node, and only nodes in `nodes`.
    pub fn outputs_of(&mut self, nodes: &BTreeSet<Address>) -> Result<Vec<Output>, RootError> {
        let mut names = self.output_names()?;
        names.retain(|(at, _)| {
            let inputs = self.inputs(at);
            !inputs.is_empty() && inputs.iter().all(|at| nodes.contains(at))
        });
        (names.into_iter().map(|(at, name)| self.output(&at, name))).collect()
    }

    /// The names of the outputs that are sensitive, or may be: those that read one of these nodes,
    /// and those that cannot be evaluated.
    pub fn sensitive_outputs(
        &mut self,
        nodes: &BTreeSet<Address>,
    ) -> Result<BTreeSet<String>, RootError> {
        let mut names = self.output_names()?;
        names.retain(|(at, name)| {
            let is_public = |it: Output| !it.sensitive && it.preconditions.failures.is_empty();
            self.inputs(at).iter().any(|input| nodes.contains(input))
                || !self.output(at, name.clone()).is_ok_and(is_public)
        });
        Ok(names.into_iter().filter_map(|(_, name)| name).collect())
    }

    /// The name of each output, with the nodes that it reads.
    pub fn output_inputs(&mut self) -> Result<Vec<(String, Vec<Address>)>, RootError> {
        let names = self.output_names()?.into_iter();
        Ok((names.filter_map(|(at, name)| Some((name?, self.inputs(&at))))).collect())
    }

    /// The nodes that an output or a check reads.
    pub(super) fn inputs(&mut self, address: &Address) -> Vec<Address> {
        let value = self.specification.at(address);
        let mut inputs = value.map_or(Vec::new(), |value| self.specification.reads(value));
        inputs.retain(|input| self.node(input).is_some());
        inputs
    }

    /// Each output, with its name if that is known. Fails if two have the same.
    pub(super) fn output_names(&mut self) -> Result<Vec<(Address, Option<String>)>, RootError> {
        let (mut names, mut taken) = (Vec::new(), HashMap::new());
        for address in self.graph.marked(|marker| marker == Marker::Output) {
            let name = self.output_name(&address)?;
            if let Some(name) = &name
                && let Some(other) = taken.insert(name.clone(), address.clone())
            {
                let message = format!("the outputs {other} and {address} are both named {name}");
                let at = self.position(&address, &AttrPath(vec!["name".into()]));
                return Err(RootError::invalid(message, at));
            }
            names.push((address, name));
        }
        Ok(names)
    }

    fn output_name(&mut self, address: &Address) -> Result<Option<String>, RootError> {
        let Some(name) = self.specification.node_field(address, "name")? else {
            return Ok(Some(address.to_string()));
        };
        let cause = match name.value.as_str() {
            _ if !name.sensitive.is_empty() => {
                "is recorded in the clear, so it cannot be sensitive"
            }
            Some("") => "is empty",
            text => return Ok(text.map(str::to_owned)),
        };
        let at = self.position(address, &AttrPath(vec!["name".into()]));
        Err(RootError::invalid(
            format!("output {address}: its name {cause}"),
            at,
        ))
    }

    fn output(&mut self, address: &Address, name: Option<String>) -> Result<Output, RootError> {
        let Some(name) = name else {
            let message = format!("output {address}: its name is known only after apply");
            let at = self.position(address, &AttrPath(vec!["name".into()]));
            return Err(RootError::unusable(message, at));
        };
        self.check_ephemeral(address, |_| false)?;
        let node = self.specification.at(address)?;
        // Treat an unknown `sensitive` as true, since it may turn out to be.
        let flag = self.specification.field(node, "sensitive");
        let is_declared =
            flag.is_some_and(|flag| self.specification.scalar(flag) != Some(false.into()));
        let preconditions = self.conditions(address, ConditionKind::Pre)?;
        if !preconditions.failures.is_empty() {
            return Ok(Output {
                name,
                value: Value::Unknown,
                ty: None,
                sensitive: is_declared,
                is_omitted: false,
                preconditions,
            });
        }
        let read = self.configuration(address)?;
        let value = read.value.get("value").cloned().unwrap_or_default();
        if value.is_deeper(MAX_DEPTH) {
            let message =
                format!("output {address}: its value may be nested at most {MAX_DEPTH} deep");
            return Err(RootError::misconfigured(
                message,
                self.specification.position(node),
            ));
        }
        let within = AttrPath(vec!["value".into()]);
        let is_translated = self.specification.is_translated(node);
        let written = self
            .specification
            .field(node, "value")
            .filter(|_| is_translated);
        let lifted = written.and_then(|it| self.specification.cue.lift(it).ok()?);
        Ok(Output {
            name,
            ty: lifted.map(|it| hcl::type_of(&it)),
            is_omitted: value.is_null() && is_translated,
            preconditions,
            sensitive: is_declared
                || self.specification.secrets.declared().occur_within(&value)
                || read.sensitive.iter().any(|path| path.starts_with(&within)),
            value,
        })
    }
}

impl Specification {
    /// Finds an output field that refers to itself. In `value: {host: host}` the inner `host` is
    /// the field itself, which CUE accepts as `_`.
    pub fn shadowing_fault(&mut self, output: &MarkedStruct) -> Option<Diagnostic> {
        let mut pending = vec![(Arc::from("value"), self.field(output.value, "value")?)];
        while let Some((name, value)) = pending.pop() {
            if let View::Open(_) | View::Incomplete(_) | View::Failed(_) = self.cue.view(value) {
                let Some(at) = self.self_reference(&name, value) else {
                    continue;
                };
                let message = format!(
                    "output {}: the field {name} of its value reads itself, not the {name} outside it. Rename the field, or bind the name first with let",
                    output.address
                );
                return Some(fault(message, Some(at)));
            }
            pending.extend(self.children(value).into_iter().map(
                |(selector, child)| match selector {
                    Selector::Field(name) => (name, child),
                    _ => (Arc::from(""), child),
                },
            ));
        }
        None
    }

    /// Finds where the value of the field `name` refers to `name`.
    fn self_reference(&mut self, name: &str, value: cue::Value) -> Option<Position> {
        self.cue.positions(value).into_iter().find_map(|at| {
            let file = self
                .main
                .files
                .iter()
                .find(|file| Arc::ptr_eq(&file.source, &at.source))?;
            let mut decls = file.ast.decls.iter();
            let declared =
                decls.find_map(|decl| declaration_at(&decl.kind, decl.span, name, at.span))?;
            let span = mention(declared, name)?;
            Some(Position { span, ..at })
        })
    }
}

/// The value of the innermost field with this name that encloses `target`.
fn declaration_at<'a>(
    decl: &'a DeclKind,
    span: Span,
    name: &str,
    target: Span,
) -> Option<&'a Expr> {
    if !span.range().contains(&(target.start as usize)) {
        return None;
    }
    let mut pending = Vec::new();
    decl.each_child(&mut |child| pending.push(child));
    while let Some(expr) = pending.pop() {
        let (ExprKind::Struct(block) | ExprKind::List(block)) = &expr.kind else {
            expr.kind.each_child(&mut |child| pending.push(child));
            continue;
        };
        for inner in &block.decls {
            let found = syntax::descend(|| declaration_at(&inner.kind, inner.span, name, target));
            if found.is_some() {
                return found;
            }
        }
    }
    match decl {
        DeclKind::Field(field) if field.label.name().is_some_and(|label| &**label == name) => {
            Some(&field.value)
        }
        _ => None,
    }
}

fn mention(expr: &Expr, name: &str) -> Option<Span> {
    let mut pending = vec![expr];
    while let Some(expr) = pending.pop() {
        match &expr.kind {
            ExprKind::Ident(ident) if &**ident == name => return Some(expr.span),
            other => other.each_child(&mut |child| pending.push(child)),
        }
    }
    None
}
