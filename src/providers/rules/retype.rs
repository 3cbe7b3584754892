//! Gives the dynamic parts of a new value the types that they had in the value it was made from.
//!
//! A proposed state mixes the prior state with the configuration, down to single keys where
//! `ignore_changes` applies. What came from the provider must go back with the provider's type. The
//! type of the rest is inferred as for a literal in OpenTofu: a tuple, an object, an untyped null.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{conform, normal_text, order_set};
use crate::model::{AttrPath, AttrStep, DeclaredTypes, Type, Value};

/// A value with the types of its dynamic parts.
#[derive(Clone, Default)]
pub struct ValueWithTypes {
    pub value: Value,
    pub types: DeclaredTypes,
}

/// Which parts of a new value take the type of the part that was in their place.
#[derive(Clone, Copy)]
pub enum TypeRetention {
    /// Only the parts whose value has not changed.
    Unchanged,
    /// Every part that is a valid value of the old type.
    Fitting,
}

/// The value that a new one was made from, or a part of it.
#[derive(Clone, Copy)]
pub struct TypeSource<'a> {
    value: &'a Value,
    /// The value's declared type if it has one, and otherwise the schema's.
    ty: &'a Type,
    types: &'a DeclaredTypes,
}

impl<'a> TypeSource<'a> {
    pub fn new(value: &'a Value, ty: &'a Type, types: &'a DeclaredTypes) -> TypeSource<'a> {
        let ty = types.own().unwrap_or(ty);
        TypeSource { value, ty, types }
    }

    /// The types of all dynamic parts of `value`, which is of type `ty`.
    pub fn retype(self, value: &Value, ty: &Type, keep: TypeRetention) -> DeclaredTypes {
        if *ty != Type::Dynamic {
            return self.retype_children(value, ty, keep);
        }
        let declared = self.type_for(value, keep);
        let inside = self.retype_children(value, &declared, keep);
        inside.declaring(declared)
    }

    fn retype_children(self, value: &Value, ty: &Type, keep: TypeRetention) -> DeclaredTypes {
        DeclaredTypes::of_children(value.children().filter_map(|(step, child)| {
            let types = (self.counterpart(&step, child)).retype(child, ty.child(&step)?, keep);
            Some((step, types))
        }))
    }

    fn type_for(self, value: &Value, keep: TypeRetention) -> Type {
        let is_kept = *self.ty != Type::Dynamic
            && match keep {
                TypeRetention::Unchanged => value == self.value,
                TypeRetention::Fitting => {
                    conform(value, self.ty).is_ok_and(|fitted| fitted == *value)
                }
            };
        match is_kept {
            true => self.ty.clone(),
            false => Type::of_parts(value, |step, child| {
                self.counterpart(&step, child).type_for(child, keep)
            }),
        }
    }

    /// The part of the old value that corresponds to `child`. In a set, whose elements have no
    /// fixed position, that is the most similar element.
    fn counterpart(self, step: &AttrStep, child: &Value) -> TypeSource<'a> {
        let likeness = |(_, old): &(AttrStep, &Value)| {
            let pairs = old.pair_with(child).into_iter().flatten();
            (*old == child, pairs.filter(|(_, a, b)| a == b).count())
        };
        let step = match self.ty {
            Type::Set(element) if element.has_dynamic() => {
                let likest = self.value.children().max_by_key(likeness);
                likest.map_or_else(|| step.clone(), |(step, _)| step)
            }
            _ => step.clone(),
        };
        TypeSource::new(
            self.value.step(&step).unwrap_or(&Value::Null),
            self.ty.child(&step).unwrap_or(&Type::Dynamic),
            self.types.child(&step),
        )
    }
}

/// Declares that the part of `value` at `path` has the type `own`. Returns `None` unless the path
/// lies in a dynamic part and the value fits that type.
///
/// This is needed because inference cannot tell a set from a tuple, and a provider cannot put an
/// untyped unknown into a list.
pub fn declare_part(
    declared: &mut BTreeMap<AttrPath, Type>,
    value: &Value,
    mut ty: &Type,
    path: &AttrPath,
    own: &Type,
) -> Option<()> {
    // `ignore_changes` may have put a value of another type there.
    value
        .at(path)
        .filter(|found| conform(found, own).is_ok_and(|it| it == **found))?;
    let (mut steps, mut dynamic) = (path.0.iter(), AttrPath::default());
    while *ty != Type::Dynamic {
        // Stop at a set. It has been sorted since the path was taken, so the index may be wrong.
        let step = steps.next().filter(|_| !matches!(ty, Type::Set(_)))?;
        ty = ty.child(step)?;
        dynamic.0.push(step.clone());
    }
    let part = value.at(&dynamic)?;
    let whole = declared.entry(dynamic).or_insert_with(|| Type::of(part));
    let place = steps.try_fold(whole, |ty, step| match (ty, step) {
        (Type::Object(fields), AttrStep::Key(name)) => fields.get_mut(name),
        (Type::Tuple(elements), AttrStep::Index(index)) => elements.get_mut(*index),
        _ => None,
    })?;
    *place = own.clone();
    Some(())
}

impl ValueWithTypes {
    pub fn list(items: Vec<ValueWithTypes>) -> ValueWithTypes {
        let (values, types): (Vec<_>, Vec<_>) =
            (items.into_iter().map(|item| (item.value, item.types))).unzip();
        ValueWithTypes {
            value: Value::list(values),
            types: DeclaredTypes::of_children((0..).map(AttrStep::Index).zip(types)),
        }
    }

    pub fn set(mut items: Vec<ValueWithTypes>) -> ValueWithTypes {
        order_set(&mut items, |item| &item.value);
        ValueWithTypes::list(items)
    }

    pub fn map(entries: Vec<(Arc<str>, ValueWithTypes)>) -> ValueWithTypes {
        let entries: BTreeMap<_, _> = (entries.into_iter())
            .map(|(key, entry)| (normal_text(&key), entry))
            .collect();
        let values = entries
            .iter()
            .map(|(key, it)| (key.clone(), it.value.clone()));
        let value = Value::map(values);
        let types = entries
            .into_iter()
            .map(|(key, it)| (AttrStep::Key(key), it.types));
        let types = DeclaredTypes::of_children(types);
        ValueWithTypes { value, types }
    }

    pub fn declaring(self, ty: Type) -> ValueWithTypes {
        let types = self.types.declaring(ty);
        ValueWithTypes { types, ..self }
    }

    /// Replaces the value by a slightly changed one, and keeps the declared types that still fit.
    pub fn with_value(self, value: Value, ty: &Type) -> ValueWithTypes {
        if value == self.value {
            return self;
        }
        let types = TypeSource::new(&self.value, ty, &self.types).retype(
            &value,
            ty,
            TypeRetention::Fitting,
        );
        ValueWithTypes { value, types }
    }
}

/// For a value that has no dynamic part.
impl From<Value> for ValueWithTypes {
    fn from(value: Value) -> ValueWithTypes {
        let types = DeclaredTypes::default();
        ValueWithTypes { value, types }
    }
}
