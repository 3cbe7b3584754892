//! Data that borrows its text and is freed all at once.

use bumpalo::Bump;

use crate::number::Number;
use crate::{Data, Kind};

/// [`Data`] without its sensitivity, which changes the words of a finding and never the verdict.
#[derive(Clone, Copy)]
pub enum Fact<'a> {
    Null,
    Bool(bool),
    Int(i64),
    /// Any other number.
    Number(&'a Number),
    Text(&'a str),
    Bytes(&'a [u8]),
    List(&'a [Fact<'a>]),
    /// In field order, with each name once.
    Struct(&'a [(&'a str, Fact<'a>)]),
    Unknown(Kind),
}

/// Holds facts, and all that is made while they are screened.
#[derive(Default)]
pub struct Store {
    bump: Bump,
    data: typed_arena::Arena<Data>,
}

impl Store {
    /// Keeps the memory for what comes next.
    pub fn clear(&mut self) {
        self.bump.reset();
        self.data = typed_arena::Arena::default();
    }

    /// It is never dropped, so it must own nothing.
    #[inline]
    pub(super) fn put<T>(&self, value: T) -> &T {
        const { assert!(!std::mem::needs_drop::<T>()) };
        self.bump.alloc(value)
    }

    pub fn slice<T: Copy>(&self, items: &[T]) -> &[T] {
        self.bump.alloc_slice_copy(items)
    }

    pub fn collect<T: Copy>(&self, items: impl ExactSizeIterator<Item = T>) -> &[T] {
        self.bump.alloc_slice_fill_iter(items)
    }

    pub(super) fn text(&self, text: &str) -> &str {
        self.bump.alloc_str(text)
    }

    pub fn keep(&self, data: Data) -> Fact<'_> {
        match data {
            Data::Bool(value) => Fact::Bool(value),
            data => self.borrow(self.data.alloc(data)),
        }
    }

    pub fn borrow<'a>(&'a self, data: &'a Data) -> Fact<'a> {
        match data {
            Data::Null => Fact::Null,
            Data::Bool(value) => Fact::Bool(*value),
            Data::Number(number) => number.to_i64().map_or(Fact::Number(number), Fact::Int),
            Data::String(text) => Fact::Text(text),
            Data::Bytes(bytes) => Fact::Bytes(bytes),
            Data::List(elements) => {
                Fact::List(self.collect(elements.iter().map(|element| self.borrow(element))))
            }
            Data::Struct(fields) => {
                let fields = fields.iter();
                Fact::Struct(self.collect(fields.map(|(name, v)| (&**name, self.borrow(v)))))
            }
            Data::Unknown(kind) => Fact::Unknown(*kind),
            Data::Sensitive(inner) => self.borrow(inner),
        }
    }
}

impl<'a> Fact<'a> {
    pub(super) fn kind(self) -> Kind {
        match self {
            Fact::Null => Kind::NULL,
            Fact::Bool(_) => Kind::BOOL,
            Fact::Int(_) => Kind::INT,
            Fact::Number(number) => number.kind(),
            Fact::Text(_) => Kind::STRING,
            Fact::Bytes(_) => Kind::BYTES,
            Fact::List(_) => Kind::LIST,
            Fact::Struct(_) => Kind::STRUCT,
            Fact::Unknown(kind) => kind,
        }
    }

    pub(super) fn is_atom(self) -> bool {
        !matches!(self, Fact::List(_) | Fact::Struct(_) | Fact::Unknown(_))
    }

    #[inline]
    pub fn get(self, name: &str) -> Option<Fact<'a>> {
        let Fact::Struct(fields) = self else {
            return None;
        };
        let field = fields.iter().find(|(key, _)| is_same(key, name));
        field.map(|&(_, value)| value)
    }

    /// The steps that reading all of it is worth, unless a part is unknown.
    pub(super) fn weight(self) -> Option<usize> {
        let inner: Option<usize> = match self {
            Fact::Unknown(_) => None,
            Fact::Text(text) => Some(text.len() / BYTES_IN_A_STEP),
            Fact::Bytes(bytes) => Some(bytes.len() / BYTES_IN_A_STEP),
            Fact::List(elements) => elements.iter().map(|element| element.weight()).sum(),
            Fact::Struct(fields) => fields.iter().map(|(_, value)| value.weight()).sum(),
            _ => Some(0),
        };
        Some(1 + inner?)
    }

    pub fn to_data(self) -> Data {
        match self {
            Fact::Null => Data::Null,
            Fact::Bool(value) => value.into(),
            Fact::Int(value) => value.into(),
            Fact::Number(number) => number.clone().into(),
            Fact::Text(text) => text.into(),
            Fact::Bytes(bytes) => Data::Bytes(bytes.into()),
            Fact::List(elements) => elements.iter().map(|element| element.to_data()).collect(),
            Fact::Struct(fields) => fields.iter().map(|(k, v)| (*k, v.to_data())).collect(),
            Fact::Unknown(kind) => Data::Unknown(kind),
        }
    }

    /// CUE's `==`, for facts with nothing unknown in them.
    pub(super) fn equals(self, other: Fact) -> bool {
        match (self, other) {
            (Fact::Text(left), Fact::Text(right)) => is_same(left, right),
            (Fact::Int(left), Fact::Int(right)) => left == right,
            (Fact::Bool(left), Fact::Bool(right)) => left == right,
            _ if self.kind() == other.kind() || (self.kind() | other.kind()) == Kind::NUMBER => {
                self.to_data() == other.to_data()
            }
            _ => false,
        }
    }
}

/// Names seldom share both their length and their first letter, and a call to compare them is dear.
#[inline]
pub(super) fn is_same(one: &str, other: &str) -> bool {
    one.len() == other.len() && one.as_bytes().first() == other.as_bytes().first() && one == other
}

pub(super) const BYTES_IN_A_STEP: usize = 64;
