//! Converts between HCL's values and the evaluator's.

use std::any::Any;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use pravo_cue::number::Number;
use pravo_cue::{Data, HostValue, HostValueParts, Kind, OriginId, TypedValue};

use crate::hcl::value::operators::by_bounds;
use crate::hcl::value::{Content, Type, Value};
use crate::model::{AttrStep, DeclaredTypes};

/// An HCL value as the evaluator carries it, beside its plain data.
pub struct HclHostValue {
    value: Value,
    role: ValueRole,
}

/// What a value is used as, where that changes how the evaluator treats it.
#[derive(Clone, Copy, PartialEq)]
enum ValueRole {
    Plain,
    /// The value of an attribute in a block, where null means that it is not set.
    Setting,
    /// A node's result or a part of it. Its data has the elements of a set in the provider's order,
    /// so an index into the data does not find the same element here.
    Result,
}

impl HclHostValue {
    pub fn plain(value: Value) -> HostValue {
        Arc::new(HclHostValue {
            value,
            role: ValueRole::Plain,
        })
    }

    pub fn setting(value: Value) -> HostValue {
        Arc::new(HclHostValue {
            value,
            role: ValueRole::Setting,
        })
    }

    pub fn result(value: Value) -> HostValue {
        Arc::new(HclHostValue {
            value,
            role: ValueRole::Result,
        })
    }

    fn member(&self, value: &Value) -> HostValue {
        let value = value.clone().sensitive_if(self.value.marks.sensitive);
        Arc::new(HclHostValue {
            value,
            role: self.role,
        })
    }
}

impl TypedValue for HclHostValue {
    fn data(&self) -> Data {
        to_data(&self.value)
    }

    fn field(&self, name: &str) -> Option<HostValue> {
        Some(self.member(self.value.entries()?.get(name)?))
    }

    fn element(&self, index: usize) -> Option<HostValue> {
        let is_in_order = !(self.is_set() && self.role == ValueRole::Result);
        Some(self.member(self.value.elements()?.get(index).filter(|_| is_in_order)?))
    }

    fn origin(&self) -> Option<OriginId> {
        self.value.marks.origin
    }

    fn is_set(&self) -> bool {
        matches!(self.value.content, Content::Set(..))
    }

    fn is_unset(&self) -> bool {
        self.role == ValueRole::Setting && self.value.is_null()
    }

    fn text(&self) -> Option<String> {
        self.value.as_real().map(|real| real.text())
    }

    fn prefix(&self) -> &str {
        self.value.prefix()
    }

    fn compare(&self, other: &Number, test: &dyn Fn(Ordering) -> bool) -> Option<bool> {
        by_bounds(&self.value, &Value::number(other.clone()), test)
    }
}

impl Value {
    pub(super) fn member_count(&self) -> usize {
        let elements = self.elements().map_or(0, <[Value]>::len);
        elements + self.entries().map_or(0, |entries| entries.len())
    }
}

/// The HCL value inside a host value. The evaluator holds only host values that this package gave
/// it, so the downcast is expected to succeed.
pub fn value_of(host: &HostValue) -> Value {
    match (&**host as &dyn Any).downcast_ref::<HclHostValue>() {
        Some(host) => host.value.clone(),
        None => from_data(&host.data(), &Type::Dynamic, None),
    }
}

pub fn type_of(host: &HostValue) -> Type {
    value_of(host).ty()
}

/// The type of a value whose plain data cannot show it: a null, an unknown, a list, a set or a map.
/// `None` for any other value, and for the type `any`.
pub fn declared_type(host: &HostValue) -> Option<Type> {
    let value = value_of(host);
    let needs_type = !value.is_known()
        || matches!(
            value.content,
            Content::Null(_) | Content::List(..) | Content::Set(..) | Content::Map(..)
        );
    needs_type
        .then(|| value.ty())
        .filter(|ty| *ty != Type::Dynamic)
}

pub fn assemble(parts: HostValueParts) -> Value {
    match parts {
        HostValueParts::Scalar(data) => from_data(&data, &Type::Dynamic, None),
        HostValueParts::Prefix(text) => Value::starting_with(&text),
        HostValueParts::List(elements) => Value::tuple(elements.iter().map(value_of)),
        HostValueParts::Struct(fields) => {
            let entries = fields.into_iter().map(|(name, it)| (name, value_of(&it)));
            Value::object(entries.collect())
        }
        HostValueParts::Whole(whole) => value_of(&whole),
    }
}

pub fn to_data(value: &Value) -> Data {
    let data = pravo_cue::syntax::descend(|| match &value.content {
        Content::Null(_) => Data::Null,
        Content::Unknown {
            ty,
            may_be_null: true,
            ..
        } => Data::Unknown(kind_of(ty) | Kind::NULL),
        Content::Unknown { ty, .. } => Data::Unknown(kind_of(ty)),
        Content::Bool(flag) => Data::Bool(*flag),
        Content::Number(number) => Data::Number(number.clone()),
        Content::String(text) => Data::String(text.clone()),
        Content::List(_, elements) | Content::Set(_, elements) | Content::Tuple(elements) => {
            elements.iter().map(to_data).collect()
        }
        Content::Map(_, entries) | Content::Object(entries) => entries
            .iter()
            .map(|(key, it)| (key.clone(), to_data(it)))
            .collect(),
    });
    match value.marks.sensitive {
        true => Data::Sensitive(Arc::new(data)),
        false => data,
    }
}

fn kind_of(ty: &Type) -> Kind {
    match ty {
        Type::String => Kind::STRING,
        Type::Number => Kind::NUMBER,
        Type::Bool => Kind::BOOL,
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => Kind::LIST,
        Type::Map(_) | Type::Object(_) => Kind::STRUCT,
        Type::Dynamic => Kind::ANY.without(Kind::NULL),
    }
}

/// Converts data that is known to be of type `ty`. Where that is dynamic, the type is inferred from
/// the data.
pub fn from_data(data: &Data, ty: &Type, origin: Option<OriginId>) -> Value {
    from_data_with_types(data, ty, DeclaredTypes::none(), origin)
}

/// Like `from_data`, with the actual `types` of some parts whose type is dynamic.
pub fn from_data_with_types(
    data: &Data,
    ty: &Type,
    types: &DeclaredTypes,
    origin: Option<OriginId>,
) -> Value {
    let ty = types.own().unwrap_or(ty);
    let part = |data, step: AttrStep| {
        let ty = ty.child(&step).unwrap_or(&Type::Dynamic);
        pravo_cue::syntax::descend(|| from_data_with_types(data, ty, types.child(&step), origin))
    };
    let mut value = match data {
        Data::Sensitive(inner) => from_data_with_types(inner, ty, types, origin).sensitive_if(true),
        Data::Null => Value::null(ty.clone()),
        Data::Unknown(kind) => {
            let by_kind = Type::of_kind(*kind).filter(|_| *ty == Type::Dynamic);
            let ty = Arc::new(by_kind.unwrap_or_else(|| ty.clone()));
            Value::unknown_as(ty, kind.overlaps(Kind::NULL))
        }
        Data::Bool(flag) => Value::bool(*flag),
        Data::Number(number) => Value::number(number.clone()),
        Data::String(text) => Value::string(text),
        Data::Bytes(bytes) => Value::string(String::from_utf8_lossy(bytes)),
        Data::List(elements) => {
            let elements = elements
                .iter()
                .enumerate()
                .map(|(at, it)| part(it, at.into()));
            match ty {
                Type::List(of) if !of.has_dynamic() => Value::list(Type::clone(of), elements),
                Type::Set(of) if !of.has_dynamic() => Value::set(Type::clone(of), elements),
                _ => Value::tuple(elements),
            }
        }
        Data::Struct(fields) => {
            let entries = fields
                .iter()
                .map(|(key, it)| (key.clone(), part(it, AttrStep::Key(key.clone()))));
            let entries: BTreeMap<_, _> = entries.collect();
            match ty {
                Type::Map(of) if !of.has_dynamic() => Value::map(Type::clone(of), entries),
                _ => Value::object(entries),
            }
        }
    };
    value.marks.origin = origin;
    value
}
