//! Gives the dynamic parts of a new value the types that they had in the value it was made from.
//!
//! A proposed state mixes the prior state with the configuration, down to single keys where
//! `ignore_changes` is at work. What came from the provider must go back with the provider's type.
//! The rest is typed by its look, as a literal in OpenTofu is: a tuple, an object, an untyped null.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{conform, normal_text, order_set};
use crate::model::{AttrPath, DeclaredTypes, Step, Type, Value};

/// A value with the types of its dynamic parts.
#[derive(Clone, Default)]
pub struct Typed {
    pub value: Value,
    pub types: DeclaredTypes,
}

/// Which parts of a new value take the type of the part that was in their place.
#[derive(Clone, Copy)]
pub enum Keep {
    Unchanged,
    /// All that are values of that type.
    Fitting,
}

/// The value that a new one was made from, or a part of it.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    value: &'a Value,
    /// As declared, where the schema leaves it open.
    ty: &'a Type,
    types: &'a DeclaredTypes,
}

impl<'a> Origin<'a> {
    pub fn new(value: &'a Value, ty: &'a Type, types: &'a DeclaredTypes) -> Origin<'a> {
        let ty = types.own().unwrap_or(ty);
        Origin { value, ty, types }
    }

    /// The types of all dynamic parts of `value`, which is of type `ty`.
    pub fn retype(self, value: &Value, ty: &Type, keep: Keep) -> DeclaredTypes {
        if *ty != Type::Dynamic {
            return self.retype_children(value, ty, keep);
        }
        let declared = self.type_for(value, keep);
        let inside = self.retype_children(value, &declared, keep);
        inside.declaring(declared)
    }

    fn retype_children(self, value: &Value, ty: &Type, keep: Keep) -> DeclaredTypes {
        DeclaredTypes::of_children(value.children().filter_map(|(step, child)| {
            let types = (self.counterpart(&step, child)).retype(child, ty.child(&step)?, keep);
            Some((step, types))
        }))
    }

    fn type_for(self, value: &Value, keep: Keep) -> Type {
        let is_kept = *self.ty != Type::Dynamic
            && match keep {
                Keep::Unchanged => value == self.value,
                Keep::Fitting => conform(value, self.ty).is_ok_and(|fitted| fitted == *value),
            };
        match is_kept {
            true => self.ty.clone(),
            false => Type::of_parts(value, |step, child| {
                self.counterpart(&step, child).type_for(child, keep)
            }),
        }
    }

    /// The part that was where `child` now is. In a set, that is the element most like it.
    fn counterpart(self, step: &Step, child: &Value) -> Origin<'a> {
        let likeness = |(_, old): &(Step, &Value)| {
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
        Origin::new(
            self.value.step(&step).unwrap_or(&Value::Null),
            self.ty.child(&step).unwrap_or(&Type::Dynamic),
            self.types.child(&step),
        )
    }
}

/// Says that the part of `value` at `path` is of type `own`, if it lies in a dynamic part. Its look
/// does not tell a set from a tuple, and a provider cannot fit an untyped unknown into its lists.
pub fn declare_part(
    declared: &mut BTreeMap<AttrPath, Type>,
    value: &Value,
    mut ty: &Type,
    path: &AttrPath,
    own: &Type,
) -> Option<()> {
    // An ignored change may have put another value there.
    value
        .at(path)
        .filter(|found| conform(found, own).is_ok_and(|it| it == **found))?;
    let (mut steps, mut dynamic) = (path.0.iter(), AttrPath::default());
    while *ty != Type::Dynamic {
        // A set has been put in order since the path was taken.
        let step = steps.next().filter(|_| !matches!(ty, Type::Set(_)))?;
        ty = ty.child(step)?;
        dynamic.0.push(step.clone());
    }
    let part = value.at(&dynamic)?;
    let whole = declared.entry(dynamic).or_insert_with(|| Type::of(part));
    let place = steps.try_fold(whole, |ty, step| match (ty, step) {
        (Type::Object(fields), Step::Key(name)) => fields.get_mut(name),
        (Type::Tuple(elements), Step::Index(index)) => elements.get_mut(*index),
        _ => None,
    })?;
    *place = own.clone();
    Some(())
}

impl Typed {
    pub fn list(items: Vec<Typed>) -> Typed {
        let (values, types): (Vec<_>, Vec<_>) =
            (items.into_iter().map(|item| (item.value, item.types))).unzip();
        Typed {
            value: Value::list(values),
            types: DeclaredTypes::of_children((0..).map(Step::Index).zip(types)),
        }
    }

    pub fn set(mut items: Vec<Typed>) -> Typed {
        order_set(&mut items, |item| &item.value);
        Typed::list(items)
    }

    pub fn map(entries: Vec<(Arc<str>, Typed)>) -> Typed {
        let entries: BTreeMap<_, _> = (entries.into_iter())
            .map(|(key, entry)| (normal_text(&key), entry))
            .collect();
        let values = entries
            .iter()
            .map(|(key, it)| (key.clone(), it.value.clone()));
        let value = Value::map(values);
        let types = entries
            .into_iter()
            .map(|(key, it)| (Step::Key(key), it.types));
        let types = DeclaredTypes::of_children(types);
        Typed { value, types }
    }

    pub fn declaring(self, ty: Type) -> Typed {
        let types = self.types.declaring(ty);
        Typed { types, ..self }
    }

    /// `value`, which is this one touched up, with the types that still fit it.
    pub fn amended(self, value: Value, ty: &Type) -> Typed {
        if value == self.value {
            return self;
        }
        let types = Origin::new(&self.value, ty, &self.types).retype(&value, ty, Keep::Fitting);
        Typed { value, types }
    }
}

/// For a value that has no dynamic part.
impl From<Value> for Typed {
    fn from(value: Value) -> Typed {
        let types = DeclaredTypes::default();
        Typed { value, types }
    }
}
