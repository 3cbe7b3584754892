//! The blocks of one module, with its override files applied.

use std::collections::BTreeMap;
use std::sync::Arc;

use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Block, Body};
use rustc_hash::FxHashMap as HashMap;

use super::expressions::{Expressions, Id};
use super::lowering::{Lowering, block_name};
use crate::policy::input::tofu::address::Path;

#[derive(Default)]
pub struct Syntax {
    pub expressions: Expressions,
    pub locals: HashMap<String, Id>,
    pub variables: HashMap<String, Variable>,
    /// By `TYPE.NAME`, `data.TYPE.NAME`, `ephemeral.TYPE.NAME`, `module.NAME` and `output.NAME`.
    pub blocks: HashMap<String, Declared>,
}

#[derive(Default)]
pub struct Variable {
    pub constraint: Type,
    /// With `nullable = false`, a null that is passed gives the default.
    pub refuses_null: bool,
}

#[derive(Default)]
pub struct Declared {
    /// Its attributes and nested blocks, but for those that OpenTofu itself takes.
    pub arguments: BTreeMap<String, Written>,
    pub count: Option<Written>,
    pub for_each: Option<Written>,
    /// Its `provisioner` and `connection` blocks.
    pub provisioning: BTreeMap<String, Written>,
    pub source: Option<String>,
    /// It has `enabled` in its `lifecycle`, so it may have no instance.
    pub is_optional: bool,
}

/// An attribute, or all the nested blocks of one name.
pub struct Written {
    pub id: Id,
    pub is_block: bool,
    /// Those that a plan would list, in order.
    pub references: Vec<Path>,
    /// Those in dynamic blocks.
    pub dynamic_references: Vec<Path>,
}

/// A variable's type, as far as converting to it moves or drops anything.
#[derive(Default)]
pub enum Type {
    #[default]
    Any,
    String,
    Number,
    Bool,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    /// An optional attribute may have a default.
    Object(Vec<(Arc<str>, Type, Option<Id>)>),
}

impl Syntax {
    /// A block that is known already is overridden, name by name.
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

    fn constraint(&mut self, expression: &Expression) -> Type {
        let (name, argument) = match expression {
            Expression::Variable(name) => (name.as_str(), None),
            Expression::FuncCall(call) => (call.name.name.as_str(), call.args.get(0)),
            Expression::Parenthesis(inner) => return self.constraint(inner.inner()),
            _ => return Type::Any,
        };
        match (name, argument) {
            ("string", _) => Type::String,
            ("number", _) => Type::Number,
            ("bool", _) => Type::Bool,
            ("list", Some(element)) => Type::List(self.constraint(element).into()),
            ("set", Some(element)) => Type::Set(self.constraint(element).into()),
            ("map", Some(element)) => Type::Map(self.constraint(element).into()),
            ("optional", Some(inner)) => self.constraint(inner),
            ("tuple", Some(Expression::Array(all))) => {
                Type::Tuple(all.iter().map(|it| self.constraint(it)).collect())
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
                Type::Object(attributes.collect())
            }
            _ => Type::Any,
        }
    }
}

impl Declared {
    pub fn repetition(&self) -> Option<&Written> {
        self.count.as_ref().or(self.for_each.as_ref())
    }
}
