//! HCL's values. They carry more type information than CUE's: a list, a set and a tuple differ, and
//! so do a map and an object, and a null or an unknown has a type.

mod constraint;
mod convert;
pub(super) mod equality;
mod float;
pub(super) mod notation;
pub mod number;
pub mod operators;
mod refinement;
pub(super) mod set;
pub(super) mod types;

use std::collections::BTreeMap;
use std::sync::Arc;

use pravo_cue::number::{Number, NumberError};
use pravo_cue::stdlib::CallError;
use unicode_normalization::{UnicodeNormalization, is_nfc};

pub use crate::model::Type;
pub use constraint::Constraint;
pub use convert::{convert, uniform};
pub use number::{Real, number_text};
use refinement::Refinement;
pub use types::{type_name, unify};

pub type Elements = Arc<[Value]>;
pub type Entries = Arc<BTreeMap<Arc<str>, Value>>;

/// Cheap to clone.
#[derive(Clone)]
pub struct Value {
    pub content: Content,
    pub marks: Marks,
}

/// A value without its marks. A list, a set or a map also holds the type of its elements.
#[derive(Clone)]
pub enum Content {
    Null(Arc<Type>),
    Unknown {
        ty: Arc<Type>,
        may_be_null: bool,
        refinement: Option<Arc<Refinement>>,
    },
    Bool(bool),
    /// A whole number is an int, and a fraction has no trailing zero.
    Number(Number),
    /// In Unicode normal form C.
    String(Arc<str>),
    List(Arc<Type>, Elements),
    /// In OpenTofu's order, with each known element once.
    Set(Arc<Type>, Elements),
    Tuple(Elements),
    Map(Arc<Type>, Entries),
    Object(Entries),
}

/// Metadata that travels with a value, and is ignored when values are compared. A conversion keeps
/// all of it but the precision.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    /// Applies to everything inside the value too.
    pub sensitive: bool,
    /// The evaluator's `OriginId` for where it read the value. A value that is passed on keeps it,
    /// and a new value has none.
    pub origin: Option<u32>,
    /// The precision of a number's float.
    pub precision: number::Precision,
}

/// Why an operation failed. The text may quote the operands, so it is as sensitive as they are.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    /// The result is too large to compute. This is not a fault of the expression, so `try` does not
    /// catch it.
    #[error("{0}")]
    Limit(String),
}

impl From<Content> for Value {
    fn from(content: Content) -> Value {
        let marks = Marks::default();
        Value { content, marks }
    }
}

impl Error {
    pub fn invalid(message: impl Into<String>) -> Error {
        Error::Invalid(message.into())
    }

    /// Prefixes the message with where the error arose, such as in which argument.
    pub fn within(self, place: impl std::fmt::Display) -> Error {
        match self {
            Error::Invalid(cause) => Error::Invalid(format!("{place}: {cause}")),
            Error::Limit(cause) => Error::Limit(format!("{place}: {cause}")),
        }
    }
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Error {
        match error {
            CallError::Failed(cause) => Error::Invalid(cause),
            CallError::Limit(cause) => Error::Limit(cause),
        }
    }
}

impl From<NumberError> for Error {
    fn from(error: NumberError) -> Error {
        CallError::from(error).into()
    }
}

/// Text in Unicode normal form C, as HCL holds strings and keys.
pub fn normalized(text: &str) -> Arc<str> {
    match text.is_ascii() || is_nfc(text) {
        true => text.into(),
        false => text.nfc().collect::<String>().into(),
    }
}

/// The constructors of collections take elements that already have the given type.
impl Value {
    pub fn null(ty: Type) -> Value {
        Content::Null(ty.into()).into()
    }

    /// An unknown that may turn out to be null.
    pub fn unknown(ty: Type) -> Value {
        Value::unknown_as(ty.into(), true)
    }

    pub fn unknown_as(ty: Arc<Type>, may_be_null: bool) -> Value {
        let refinement = None;
        Content::Unknown {
            ty,
            may_be_null,
            refinement,
        }
        .into()
    }

    pub fn string(text: impl AsRef<str>) -> Value {
        Content::String(normalized(text.as_ref())).into()
    }

    pub fn bool(value: bool) -> Value {
        Content::Bool(value).into()
    }

    pub fn number(number: Number) -> Value {
        Content::Number(number::normalized(number)).into()
    }

    /// A count or an index.
    pub fn int(value: i64) -> Value {
        Real::count(value).into()
    }

    pub fn tuple(elements: impl IntoIterator<Item = Value>) -> Value {
        Content::Tuple(elements.into_iter().collect()).into()
    }

    pub fn object(entries: BTreeMap<Arc<str>, Value>) -> Value {
        Content::Object(entries.into()).into()
    }

    pub fn list(element: Type, elements: impl IntoIterator<Item = Value>) -> Value {
        Content::List(element.into(), elements.into_iter().collect()).into()
    }

    /// The order of a set reveals something of its elements, so the whole set is sensitive if any
    /// part is.
    pub fn set(element: Type, elements: impl IntoIterator<Item = Value>) -> Value {
        let mut sensitive = false;
        let elements = elements.into_iter().map(|element| {
            sensitive |= element.has_sensitive();
            element.wholly_nonsensitive()
        });
        let elements = set::sorted_distinct(elements.collect());
        Value::from(Content::Set(element.into(), elements)).sensitive_if(sensitive)
    }

    pub fn map(element: Type, entries: BTreeMap<Arc<str>, Value>) -> Value {
        Content::Map(element.into(), entries.into()).into()
    }
}

impl Value {
    pub fn ty(&self) -> Type {
        let boxed = |element: &Type| Box::new(element.clone());
        match &self.content {
            Content::Null(ty) | Content::Unknown { ty, .. } => Type::clone(ty),
            Content::Bool(_) => Type::Bool,
            Content::Number(_) => Type::Number,
            Content::String(_) => Type::String,
            Content::List(element, _) => Type::List(boxed(element)),
            Content::Set(element, _) => Type::Set(boxed(element)),
            Content::Map(element, _) => Type::Map(boxed(element)),
            Content::Tuple(elements) => Type::Tuple(elements.iter().map(Value::ty).collect()),
            Content::Object(entries) => {
                let fields = entries.iter();
                Type::Object(fields.map(|(name, v)| (name.clone(), v.ty())).collect())
            }
        }
    }

    /// Whether `self.ty() == *ty`, without making the type.
    pub fn has_type(&self, ty: &Type) -> bool {
        match (&self.content, ty) {
            (Content::Null(own) | Content::Unknown { ty: own, .. }, _) => **own == *ty,
            (Content::Bool(_), Type::Bool)
            | (Content::Number(_), Type::Number)
            | (Content::String(_), Type::String) => true,
            (Content::List(own, _), Type::List(element))
            | (Content::Set(own, _), Type::Set(element))
            | (Content::Map(own, _), Type::Map(element)) => **own == **element,
            (Content::Tuple(elements), Type::Tuple(types)) => {
                elements.len() == types.len()
                    && elements.iter().zip(types).all(|(v, ty)| v.has_type(ty))
            }
            (Content::Object(entries), Type::Object(fields)) => {
                entries.len() == fields.len()
                    && (entries.iter().zip(fields)).all(|(a, b)| a.0 == b.0 && a.1.has_type(b.1))
            }
            _ => false,
        }
    }

    /// A null or an unknown whose type is not known either.
    pub fn is_untyped(&self) -> bool {
        self.has_type(&Type::Dynamic)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Null(_))
    }

    pub fn may_be_null(&self) -> bool {
        match self.content {
            Content::Unknown { may_be_null, .. } => may_be_null,
            _ => self.is_null(),
        }
    }

    pub fn is_known(&self) -> bool {
        !matches!(self.content, Content::Unknown { .. })
    }

    pub fn is_wholly_known(&self) -> bool {
        self.is_known() && self.children().all(Value::is_wholly_known)
    }

    pub fn has_sensitive(&self) -> bool {
        self.marks.sensitive || self.children().any(Value::has_sensitive)
    }

    /// The number of elements or entries. `None` also for a set whose unknown elements may turn out
    /// to be equal.
    pub fn length(&self) -> Option<usize> {
        match &self.content {
            Content::Set(_, elements) if elements.len() > 1 && !self.is_wholly_known() => None,
            Content::List(_, elements) | Content::Set(_, elements) | Content::Tuple(elements) => {
                Some(elements.len())
            }
            Content::Map(_, entries) | Content::Object(entries) => Some(entries.len()),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.content {
            Content::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.content {
            Content::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<&Number> {
        match &self.content {
            Content::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_real(&self) -> Option<Real> {
        let (number, precision) = (self.as_number()?.clone(), self.marks.precision);
        Some(Real { number, precision })
    }

    /// A number or a bool as HCL writes it into a string.
    pub fn scalar_text(&self) -> Option<String> {
        let of_bool = self.as_bool().map(|value| value.to_string());
        of_bool.or_else(|| Some(self.as_real()?.text()))
    }

    /// The elements of a list, a set or a tuple.
    pub fn elements(&self) -> Option<&[Value]> {
        match &self.content {
            Content::List(_, elements) | Content::Set(_, elements) | Content::Tuple(elements) => {
                Some(elements)
            }
            _ => None,
        }
    }

    /// The entries of a map or an object.
    pub fn entries(&self) -> Option<&Entries> {
        match &self.content {
            Content::Map(_, entries) | Content::Object(entries) => Some(entries),
            _ => None,
        }
    }

    /// Its elements, or the values of its entries.
    pub fn children(&self) -> impl Iterator<Item = &Value> {
        let values = self.entries().map(|entries| entries.values());
        let elements = self.elements().unwrap_or_default();
        elements.iter().chain(values.into_iter().flatten())
    }
}

impl Value {
    /// Marks the value as sensitive if the condition holds. It never removes a mark.
    pub fn sensitive_if(mut self, sensitive: bool) -> Value {
        self.marks.sensitive |= sensitive;
        self
    }

    /// Records that an unknown will not be null. As in OpenTofu, this has no effect on an untyped
    /// one.
    pub fn not_null(mut self) -> Value {
        if let Content::Unknown {
            ty, may_be_null, ..
        } = &mut self.content
        {
            *may_be_null = **ty == Type::Dynamic;
        }
        self
    }

    /// Removes the sensitive marks at every depth. The caller must mark whatever it derives from
    /// the result.
    pub fn wholly_nonsensitive(mut self) -> Value {
        self.marks.sensitive = false;
        if !self.has_sensitive() {
            return self;
        }
        let plain = |child: &Value| child.clone().wholly_nonsensitive();
        match &mut self.content {
            Content::List(_, elements) | Content::Set(_, elements) | Content::Tuple(elements) => {
                *elements = elements.iter().map(plain).collect();
            }
            Content::Map(_, entries) | Content::Object(entries) => {
                let pairs = entries.iter().map(|(key, v)| (key.clone(), plain(v)));
                *entries = Arc::new(pairs.collect());
            }
            _ => {}
        }
        self
    }
}
