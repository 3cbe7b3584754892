//! The blocks of one module, with its override files applied.

use std::collections::BTreeMap;
use std::sync::Arc;

use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Block, Body};
use rustc_hash::FxHashMap as HashMap;

use super::expressions::{ExprId, Expressions};
use super::lowering::{Lowering, block_name};
use crate::policy::input::tofu::address::ReferencePath;

#[derive(Default)]
pub struct ModuleSyntax {
    pub expressions: Expressions,
    pub locals: HashMap<String, ExprId>,
    pub variables: HashMap<String, Variable>,
    /// By `TYPE.NAME`, `data.TYPE.NAME`, `ephemeral.TYPE.NAME`, `module.NAME` and `output.NAME`.
    pub blocks: HashMap<String, DeclaredBlock>,
}

#[derive(Default)]
pub struct Variable {
    pub constraint: VariableType,
    /// With `nullable = false`, a null that is passed gives the default.
    pub refuses_null: bool,
}

#[derive(Default)]
pub struct DeclaredBlock {
    /// Its attributes and nested blocks, other than meta-arguments.
    pub arguments: BTreeMap<String, SourceArgument>,
    pub count: Option<SourceArgument>,
    pub for_each: Option<SourceArgument>,
    /// Its `provisioner` and `connection` blocks.
    pub provisioning: BTreeMap<String, SourceArgument>,
    pub source: Option<String>,
    /// It has `enabled` in its `lifecycle`, so it may have no instance.
    pub is_optional: bool,
}

/// An attribute, or all the nested blocks of one name.
pub struct SourceArgument {
    pub id: ExprId,
    pub is_block: bool,
    /// The references that a plan would list, in order.
    pub references: Vec<ReferencePath>,
    /// The references inside dynamic blocks, which a plan omits.
    pub dynamic_references: Vec<ReferencePath>,
}

/// A variable's type constraint, with only the detail needed to tell whether converting a value to
/// it reorders or drops any of its members.
#[derive(Default)]
pub enum VariableType {
    #[default]
    Any,
    String,
    Number,
    Bool,
    List(Box<VariableType>),
    Set(Box<VariableType>),
    Map(Box<VariableType>),
    Tuple(Vec<VariableType>),
    /// An optional attribute may have a default.
    Object(Vec<(Arc<str>, VariableType, Option<ExprId>)>),
}

impl ModuleSyntax {
    /// Adds a block. If its address is known already, it overrides that block name by name.
    pub(super) fn add(&mut self, address: &str, block: &Block) {
        let (kind, body) = (block.ident.as_str(), &block.body);
        match kind {
            "locals" => {
                for local in body.attributes() {
                    let id = Lowering::new(&mut self.expressions)
                        .attribute(&local.value)
                        .id;
                    self.locals.insert(local.key.as_str().to_owned(), id);
                }
            }
            "variable" => {
                let constraint = body
                    .get_attribute("type")
                    .map(|it| self.constraint(&it.value));
                let name = address.trim_start_matches("variable.");
                let variable = self.variables.entry(name.to_owned()).or_default();
                if let Some(constraint) = constraint {
                    variable.constraint = constraint;
                }
                if let Some(nullable) = body.get_attribute("nullable") {
                    variable.refuses_null = nullable.value.as_bool() == Some(false);
                }
            }
            "resource" | "data" | "ephemeral" | "module" | "output" => {
                self.declare(kind, address, body)
            }
            _ => {}
        }
    }

    fn declare(&mut self, kind: &str, address: &str, body: &Body) {
        let declared = self.blocks.entry(address.to_owned()).or_default();
        for attribute in body.attributes() {
            let written = Lowering::new(&mut self.expressions).attribute(&attribute.value);
            match (kind, attribute.key.as_str()) {
                (_, "count") => declared.count = Some(written),
                (_, "for_each") => declared.for_each = Some(written),
                ("module", "source") => {
                    declared.source = attribute.value.as_str().map(str::to_owned)
                }
                (_, "depends_on") | ("module", "version" | "providers") => {}
                ("resource" | "data" | "ephemeral", "provider") => {}
                ("output", name) if name != "value" => {}
                (_, name) => drop(declared.arguments.insert(name.to_owned(), written)),
            }
        }
        let mut nested = BTreeMap::<_, Vec<_>>::new();
        for block in body.blocks() {
            nested.entry(block_name(block)).or_default().push(block);
        }
        for (name, blocks) in nested {
            let written = Lowering::new(&mut self.expressions).blocks(&blocks);
            match (kind, name) {
                (_, "lifecycle") => {
                    declared.is_optional |= blocks.iter().any(|it| it.body.has_attribute("enabled"))
                }
                (_, "provisioner" | "connection") => {
                    drop(declared.provisioning.insert(name.to_owned(), written))
                }
                ("output", _) => {}
                _ => drop(declared.arguments.insert(name.to_owned(), written)),
            }
        }
    }

    fn constraint(&mut self, expression: &Expression) -> VariableType {
        let (name, argument) = match expression {
            Expression::Variable(name) => (name.as_str(), None),
            Expression::FuncCall(call) => (call.name.name.as_str(), call.args.get(0)),
            Expression::Parenthesis(inner) => return self.constraint(inner.inner()),
            _ => return VariableType::Any,
        };
        match (name, argument) {
            ("string", _) => VariableType::String,
            ("number", _) => VariableType::Number,
            ("bool", _) => VariableType::Bool,
            ("list", Some(element)) => VariableType::List(self.constraint(element).into()),
            ("set", Some(element)) => VariableType::Set(self.constraint(element).into()),
            ("map", Some(element)) => VariableType::Map(self.constraint(element).into()),
            ("optional", Some(inner)) => self.constraint(inner),
            ("tuple", Some(Expression::Array(all))) => {
                VariableType::Tuple(all.iter().map(|it| self.constraint(it)).collect())
            }
            ("object", Some(Expression::Object(all))) => {
                let attributes = all.iter().filter_map(|(key, value)| {
                    let name = match key {
                        ObjectKey::Ident(name) => name.as_str(),
                        ObjectKey::Expression(name) => name.as_str()?,
                    };
                    let default = value
                        .expr()
                        .as_func_call()
                        .and_then(|call| call.args.get(1));
                    let default =
                        default.map(|it| Lowering::new(&mut self.expressions).attribute(it).id);
                    Some((name.into(), self.constraint(value.expr()), default))
                });
                VariableType::Object(attributes.collect())
            }
            _ => VariableType::Any,
        }
    }
}

impl DeclaredBlock {
    pub fn repetition(&self) -> Option<&SourceArgument> {
        self.count.as_ref().or(self.for_each.as_ref())
    }
}
