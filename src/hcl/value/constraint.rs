//! The type of a variable, in which an object's attributes may be optional.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::convert::in_child;
use super::{Content, Entries, Error, Type, Value, convert};

pub struct Constraint {
    ty: Type,
    /// `None` if no attribute in it is optional.
    optionals: Option<Optionals>,
}

/// Where in a type the optional attributes are.
enum Optionals {
    Collection(Box<Constraint>),
    Tuple(Vec<Constraint>),
    Object(BTreeMap<Arc<str>, Attribute>),
}

struct Attribute {
    constraint: Constraint,
    /// The value when the attribute is missing or null. A required attribute has none.
    default: Option<Value>,
}

impl Constraint {
    /// Reads a type that is written as data: `"string"`, `"number"`, `"bool"`, `"any"`,
    /// `{list: T}`, `{set: T}`, `{map: T}`, `{tuple: [T]}` or `{object: {NAME: T}}`. The type of an
    /// attribute may also be `{optional: T}` or `{optional: T, default: VALUE}`.
    pub fn parse(data: &Value) -> Result<Constraint, Error> {
        let invalid = || {
            Error::invalid(
                r#"a type is "string", "number", "bool", "any", or a struct with one of list, set, map, tuple and object"#,
            )
        };
        if let Some(name) = data.as_str() {
            let ty = match name {
                "string" => Type::String,
                "number" => Type::Number,
                "bool" => Type::Bool,
                "any" => Type::Dynamic,
                _ => return Err(invalid()),
            };
            let optionals = None;
            return Ok(Constraint { ty, optionals });
        }
        let entries = data.entries().filter(|entries| entries.len() == 1);
        let (kind, inner) = entries.and_then(|e| e.iter().next()).ok_or_else(invalid)?;
        match (&**kind, inner.elements(), inner.entries()) {
            ("list", ..) => Constraint::collection(Type::List, inner),
            ("set", ..) => Constraint::collection(Type::Set, inner),
            ("map", ..) => Constraint::collection(Type::Map, inner),
            ("tuple", Some(elements), _) => Constraint::tuple(elements),
            ("object", _, Some(attributes)) => Constraint::object(attributes),
            _ => Err(invalid()),
        }
    }

    fn collection(kind: fn(Box<Type>) -> Type, element: &Value) -> Result<Constraint, Error> {
        let element = Constraint::parse(element)?;
        Ok(Constraint {
            ty: kind(element.ty.clone().into()),
            optionals: (element.optionals.is_some()).then(|| Optionals::Collection(element.into())),
        })
    }

    fn tuple(elements: &[Value]) -> Result<Constraint, Error> {
        let elements = elements.iter().map(Constraint::parse);
        let elements = elements.collect::<Result<Vec<_>, _>>()?;
        let has_optionals = elements.iter().any(|each| each.optionals.is_some());
        Ok(Constraint {
            ty: Type::Tuple(elements.iter().map(|each| each.ty.clone()).collect()),
            optionals: has_optionals.then_some(Optionals::Tuple(elements)),
        })
    }

    fn object(entries: &Entries) -> Result<Constraint, Error> {
        let (mut types, mut attributes) = (BTreeMap::new(), BTreeMap::new());
        for (name, data) in entries.iter() {
            let attribute = Attribute::parse(data)
                .map_err(|error| error.within(format_args!("attribute {name:?}")))?;
            types.insert(name.clone(), attribute.constraint.ty.clone());
            if attribute.default.is_some() || attribute.constraint.optionals.is_some() {
                attributes.insert(name.clone(), attribute);
            }
        }
        Ok(Constraint {
            ty: Type::Object(types),
            optionals: (!attributes.is_empty()).then_some(Optionals::Object(attributes)),
        })
    }

    /// Supplies the optional attributes, and converts.
    pub fn apply(&self, value: &Value) -> Result<Value, Error> {
        convert(&self.fill(value)?, &self.ty)
    }

    /// Adds the defaults of optional attributes. A collection becomes a tuple or an object, since
    /// its elements may no longer have one type.
    fn fill(&self, value: &Value) -> Result<Value, Error> {
        let Some(optionals) = &self.optionals else {
            return Ok(value.clone());
        };
        let fill_children = |constraints: &mut dyn Iterator<Item = &Constraint>| {
            let pairs = value.children().zip(constraints).enumerate();
            let filled = pairs.map(|(index, (child, constraint))| {
                (constraint.fill(child)).map_err(|error| in_child(error, value, index))
            });
            filled.collect::<Result<Vec<_>, _>>()
        };
        let content = match (&value.content, optionals) {
            (Content::Null(ty), _) => Content::Null(self.fill_type(ty).into()),
            (
                Content::Unknown {
                    ty, may_be_null, ..
                },
                _,
            ) => Value::unknown_as(self.fill_type(ty).into(), *may_be_null).content,
            (Content::Set(..), _)
                if value.length().is_none() && !matches!(self.ty, Type::Set(_)) =>
            {
                Value::unknown(self.fill_type(&value.ty())).content
            }
            (Content::Map(_, entries) | Content::Object(entries), Optionals::Collection(each)) => {
                let values = fill_children(&mut std::iter::repeat(&**each))?;
                Content::Object(Arc::new(entries.keys().cloned().zip(values).collect()))
            }
            (
                Content::List(..) | Content::Set(..) | Content::Tuple(_),
                Optionals::Collection(each),
            ) => Content::Tuple(fill_children(&mut std::iter::repeat(&**each))?.into()),
            (Content::Tuple(elements), Optionals::Tuple(each)) if elements.len() == each.len() => {
                Content::Tuple(fill_children(&mut each.iter())?.into())
            }
            (
                Content::Map(_, entries) | Content::Object(entries),
                Optionals::Object(attributes),
            ) => {
                let mut filled = BTreeMap::clone(entries);
                for (name, attribute) in attributes {
                    let value = (attribute.fill(entries.get(name)))
                        .map_err(|error| error.within(format_args!("attribute {name:?}")))?;
                    filled.extend(value.map(|value| (name.clone(), value)));
                }
                Content::Object(filled.into())
            }
            (other, _) => other.clone(),
        };
        let marks = value.marks;
        Ok(Value { content, marks })
    }

    /// What [`Constraint::fill`] does, for a value of which only the type is known.
    fn fill_type(&self, ty: &Type) -> Type {
        use Type::*;
        match (ty, &self.optionals) {
            (List(own), Some(Optionals::Collection(each))) => List(each.fill_type(own).into()),
            (Set(own), Some(Optionals::Collection(each))) => Set(each.fill_type(own).into()),
            (Map(own), Some(Optionals::Collection(each))) => Map(each.fill_type(own).into()),
            (Tuple(own), Some(Optionals::Collection(each))) => {
                Tuple(own.iter().map(|ty| each.fill_type(ty)).collect())
            }
            (Object(own), Some(Optionals::Collection(each))) => {
                let filled = own.values().map(|ty| each.fill_type(ty));
                Object(own.keys().cloned().zip(filled).collect())
            }
            (Tuple(own), Some(Optionals::Tuple(each))) if own.len() == each.len() => Tuple(
                own.iter()
                    .zip(each)
                    .map(|(ty, c)| c.fill_type(ty))
                    .collect(),
            ),
            (Object(own), Some(Optionals::Object(attributes))) => {
                let mut fields = own.clone();
                for (name, attribute) in attributes {
                    let filled = own.get(name).map(|ty| attribute.constraint.fill_type(ty));
                    let filled = filled.or_else(|| attribute.default.as_ref().map(Value::ty));
                    fields.extend(filled.map(|ty| (name.clone(), ty)));
                }
                Object(fields)
            }
            // Which attributes a map has is not known from its type.
            (Map(_), Some(Optionals::Object(_))) => Dynamic,
            _ => ty.clone(),
        }
    }
}

impl Attribute {
    fn parse(data: &Value) -> Result<Attribute, Error> {
        let field = |name| data.entries().and_then(|entries| entries.get(name));
        let expected = 1 + usize::from(field("default").is_some());
        let optional = field("optional").filter(|_| data.length() == Some(expected));
        let constraint = Constraint::parse(optional.unwrap_or(data))?;
        let default = optional.map(|_| match field("default") {
            // Nested defaults may conflict in type, which OpenTofu reports only where the default
            // is used.
            Some(default) => {
                constraint
                    .apply(default)
                    .or_else(|error| match constraint.optionals {
                        Some(_) => constraint.fill(default),
                        None => Err(error.within("its default")),
                    })
            }
            None => Ok(Value::null(constraint.ty.clone())),
        });
        Ok(Attribute {
            default: default.transpose()?,
            constraint,
        })
    }

    fn fill(&self, given: Option<&Value>) -> Result<Option<Value>, Error> {
        let default = self.default.as_ref().filter(|default| !default.is_null());
        Ok(match (given, default) {
            (None, _) => self.default.clone(),
            (Some(given), Some(default)) if given.is_null() => Some(default.clone()),
            (Some(given), Some(_)) => Some(self.constraint.fill(given)?.not_null()),
            (Some(given), None) => Some(self.constraint.fill(given)?),
        })
    }
}
