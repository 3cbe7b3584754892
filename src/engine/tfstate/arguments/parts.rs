//! Splits a recorded object into the optional parts that its configuration may have set, and builds
//! a configuration from a choice of them. "The older SDK" is Terraform's plugin SDK v2.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::model::{Attribute, Block, NestedBlock, Number, Shape, Type, Value};

/// Attributes that the older SDK, or the AWS provider, declares optional on every resource but that
/// are never meant to be set.
const NEVER_SET: [&str; 2] = ["id", "tags_all"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ArgumentKind {
    /// An optional attribute that only a configuration can have given its value.
    Input,
    /// `""`, `0`, `false` or an empty collection. The older SDK records these for what was never
    /// set.
    Zero,
    /// An optional attribute that the provider fills in if it is not set.
    Computed,
    /// An optional top-level block. A schema does not say whether the provider fills it in.
    Block,
}

/// One optional argument: the values of one kind at one path of attribute names, in every element
/// of any list along that path.
///
/// The derived order is the order of preference. Of two arguments that conflict, `name` is kept
/// rather than `name_prefix`, and either rather than a deprecated one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct OptionalArgument {
    pub kind: ArgumentKind,
    pub deprecated: bool,
    pub names: Vec<Arc<str>>,
}

pub type ArgumentSet = BTreeSet<OptionalArgument>;

/// Makes a configuration from a record.
struct Builder<'a> {
    is_set: &'a mut dyn FnMut(OptionalArgument) -> bool,
    names: Vec<Arc<str>>,
}

/// Builds a configuration from the required values of `recorded` and the parts for which `is_set`
/// holds. `is_set` is not asked about parts inside one that is left out.
pub fn configuration(
    block: &Block,
    recorded: &Value,
    is_set: &mut dyn FnMut(OptionalArgument) -> bool,
) -> Value {
    let names = Vec::new();
    Builder { is_set, names }.block(block, recorded)
}

/// Whether a top-level attribute is one that a configuration never sets.
pub fn is_never_set(name: &str, attribute: &Attribute) -> bool {
    attribute.is_read_only() || attribute.computed && NEVER_SET.contains(&name)
}

pub fn is_zero(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::List(_) | Value::Map(_) => value.children().next().is_none(),
        _ => matches!(value, Value::Bool(false) | Value::Number(Number::Int(0))),
    }
}

impl Builder<'_> {
    fn is_chosen(&mut self, kind: ArgumentKind, deprecated: bool) -> bool {
        (self.is_set)(OptionalArgument {
            kind,
            deprecated,
            names: self.names.clone(),
        })
    }

    /// Maps an object's fields, dropping nulls: in CUE a field that is not set is absent.
    fn fields(
        &mut self,
        recorded: &Value,
        mut field: impl FnMut(&mut Self, &str, &Value) -> Option<Value>,
    ) -> Value {
        let fields = recorded.as_map().into_iter().flatten();
        let fields = fields.filter(|(_, value)| !value.is_null());
        Value::map(fields.filter_map(|(name, value)| {
            self.names.push(name.clone());
            let written = field(self, name, value);
            self.names.pop();
            Some((name.clone(), written?))
        }))
    }

    fn block(&mut self, block: &Block, recorded: &Value) -> Value {
        self.fields(recorded, |builder, name, value| {
            match block.attributes.get(name) {
                Some(attribute) => builder.attribute(name, attribute, value),
                None => builder.blocks(block.blocks.get(name)?, value),
            }
        })
    }

    fn attribute(&mut self, name: &str, attribute: &Attribute, value: &Value) -> Option<Value> {
        let kind = match () {
            _ if attribute.is_read_only() => return None,
            _ if self.names.len() == 1 && is_never_set(name, attribute) => return None,
            _ if attribute.required => None,
            _ if attribute.computed => Some(ArgumentKind::Computed),
            _ if is_zero(value) => Some(ArgumentKind::Zero),
            _ => Some(ArgumentKind::Input),
        };
        let is_set = kind.is_none_or(|kind| self.is_chosen(kind, attribute.deprecated));
        is_set.then(|| match &attribute.shape {
            Shape::Nested(nested) => self.nested(nested, value),
            Shape::Type(ty) => self.typed(ty, value),
        })
    }

    fn blocks(&mut self, nested: &NestedBlock, value: &Value) -> Option<Value> {
        // The older SDK may record a block of nulls, which no configuration can have written.
        let is_all_null = |element: &Value| {
            let mut attributes = nested.block.attributes.values();
            element.children().all(|(_, field)| field.is_null())
                && attributes.any(|it| it.required && !it.write_only)
        };
        if !nested.is_single() && value.children().all(|(_, element)| is_all_null(element)) {
            return None;
        }
        let is_part = self.names.len() == 1 && nested.min_items == 0;
        let is_set = !is_part || self.is_chosen(ArgumentKind::Block, nested.block.deprecated);
        is_set.then(|| self.nested(nested, value))
    }

    fn nested(&mut self, nested: &NestedBlock, value: &Value) -> Value {
        match nested.is_single() {
            true => self.block(&nested.block, value),
            false => value.map_children(|_, element| self.block(&nested.block, element)),
        }
    }

    /// Drops the zero values inside objects too, since the older SDK offers some blocks as
    /// attributes.
    fn typed(&mut self, ty: &Type, value: &Value) -> Value {
        match (ty, value) {
            (Type::Object(types), Value::Map(_)) => self.fields(value, |builder, name, field| {
                let ty = types.get(name)?;
                (!is_zero(field) || builder.is_chosen(ArgumentKind::Zero, false))
                    .then(|| builder.typed(ty, field))
            }),
            (Type::Map(element), Value::Map(entries)) => {
                let entries = entries.iter().filter(|(_, entry)| !entry.is_null());
                Value::map(entries.map(|(key, entry)| (key.clone(), self.typed(element, entry))))
            }
            (Type::Dynamic, _) => value.clone(),
            _ => value.map_children(|step, child| {
                self.typed(ty.child(&step).unwrap_or(&Type::Dynamic), child)
            }),
        }
    }
}
