//! The types that dynamic values declare.
//!
//! Where a schema says "any type", a value travels with a type of its own, which cannot be inferred
//! from it: `[]` may be a tuple, a list of strings or a set of numbers, and a null has a type too.
//! Providers rely on getting back the type that they gave, so it is kept beside the value.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{AttrPath, AttrStep, Type, Value};

/// The protocol's decoders accept no value that is nested more deeply.
const MAX_DEPTH: usize = 128;

/// How an object holds its dynamic values. This cannot be inferred, since a user's own value may
/// well be `{type: "string", value: "x"}`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DynamicEncoding {
    /// Without their types, as in a record from before types were kept.
    #[default]
    Bare,
    /// Each as `{"type": T, "value": V}`, as an OpenTofu state has them.
    Wrapped,
    /// The values are bare, and their types are listed here.
    Declared(DeclaredTypes),
}

/// A tree that follows a value down to each of its dynamic parts. A declared type may leave parts
/// open again, which then have declarations of their own.
#[derive(Clone, Default, PartialEq)]
pub struct DeclaredTypes {
    /// The type declared for this value itself. It is never [`Type::Dynamic`].
    own: Option<Type>,
    /// The declarations inside each child. Children without any are left out.
    inside: BTreeMap<AttrStep, DeclaredTypes>,
}

impl DynamicEncoding {
    pub fn types(&self) -> &DeclaredTypes {
        match self {
            DynamicEncoding::Declared(types) => types,
            DynamicEncoding::Bare | DynamicEncoding::Wrapped => DeclaredTypes::none(),
        }
    }
}

impl DeclaredTypes {
    pub fn none() -> &'static DeclaredTypes {
        static NONE: DeclaredTypes = DeclaredTypes {
            own: None,
            inside: BTreeMap::new(),
        };
        &NONE
    }

    /// The declarations of a list or a map, given those of its children.
    pub fn of_children(
        children: impl IntoIterator<Item = (AttrStep, DeclaredTypes)>,
    ) -> DeclaredTypes {
        let children = children.into_iter();
        DeclaredTypes {
            own: None,
            inside: children.filter(|(_, types)| !types.is_empty()).collect(),
        }
    }

    /// Declares the type of the value itself. [`Type::Dynamic`] is ignored, since it says nothing.
    pub fn declaring(mut self, ty: Type) -> DeclaredTypes {
        if ty != Type::Dynamic {
            self.own = Some(ty);
        }
        self
    }

    pub fn own(&self) -> Option<&Type> {
        self.own.as_ref()
    }

    pub fn child(&self, step: &AttrStep) -> &DeclaredTypes {
        self.inside.get(step).unwrap_or(DeclaredTypes::none())
    }

    pub fn is_empty(&self) -> bool {
        self.own.is_none() && self.inside.is_empty()
    }

    /// Each declaration with its path, the outer before the inner.
    pub fn entries(&self) -> Vec<(AttrPath, &Type)> {
        let own = self.own.iter().map(|ty| (AttrPath::default(), ty));
        let inside = self.inside.iter().flat_map(|(step, types)| {
            types.entries().into_iter().map(|(mut path, ty)| {
                path.0.insert(0, step.clone());
                (path, ty)
            })
        });
        own.chain(inside).collect()
    }

    /// The type of `value`, which conforms to `ty`, with what was declared filled in. A list or a
    /// map whose elements declare their types comes out as a tuple or an object.
    pub fn resolve<'t>(&'t self, value: &Value, ty: &'t Type) -> Cow<'t, Type> {
        let ty = self.own().unwrap_or(ty);
        let Some((first, _)) = self.inside.first_key_value() else {
            return Cow::Borrowed(ty);
        };
        let child = |step: &AttrStep| {
            let value = value.step(step).unwrap_or(&Value::Null);
            let ty = ty.child(step).unwrap_or(&Type::Dynamic);
            self.child(step).resolve(value, ty).into_owned()
        };
        Cow::Owned(match ty {
            Type::Set(_) => Type::Set(child(first).into()),
            _ => Type::of_parts(value, |step, _| child(&step)),
        })
    }
}

impl FromIterator<(AttrPath, Type)> for DeclaredTypes {
    fn from_iter<I: IntoIterator<Item = (AttrPath, Type)>>(entries: I) -> DeclaredTypes {
        let mut root = DeclaredTypes::default();
        for (path, ty) in entries.into_iter().filter(|(_, ty)| *ty != Type::Dynamic) {
            let steps = path.0.into_iter();
            let node = steps.fold(&mut root, |node, step| node.inside.entry(step).or_default());
            node.own = Some(ty);
        }
        root
    }
}

/// A list of `[PATH, TYPE]`. The type is JSON inside a string, because a provider may declare one
/// as deep as a JSON reader goes, and the record around it must stay readable.
impl Serialize for DeclaredTypes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let entries = self.entries().into_iter();
        serializer.collect_seq(entries.map(|(path, ty)| (path, ty.to_json())))
    }
}

impl<'de> Deserialize<'de> for DeclaredTypes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<DeclaredTypes, D::Error> {
        let entries = Vec::<(AttrPath, String)>::deserialize(deserializer)?.into_iter();
        let parsed = entries.map(|(path, text)| match serde_json::from_str(&text) {
            Ok(ty) if path.0.len() <= MAX_DEPTH => Ok((path, ty)),
            // The keys in a path or a type may be secret.
            _ => Err(de::Error::custom("the type of a value is malformed")),
        });
        parsed.collect()
    }
}
