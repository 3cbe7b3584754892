//! The way from a root value to one inside it.

use std::fmt;
use std::sync::Arc;

/// One step of a [`Path`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Selector {
    /// A regular field, by its unquoted name.
    Field(Arc<str>),
    /// A definition or a hidden field, as it is written: `#A`, `_a`.
    Special(Arc<str>),
    Index(usize),
}

/// The way from a root value to one inside it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Path(pub Vec<Selector>);

/// Whether a regular field of this name can be written without quotes.
pub fn is_plain_label(name: &str) -> bool {
    let mut chars = name.chars();
    chars.next().is_some_and(|c| c.is_alphabetic() || c == '$')
        && chars.all(|c| c.is_alphanumeric() || c == '_' || c == '$')
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Selector::Field(name) if !is_plain_label(name) => write!(f, "{name:?}"),
            Selector::Field(name) | Selector::Special(name) => f.write_str(name),
            Selector::Index(index) => write!(f, "{index}"),
        }
    }
}

impl Path {
    /// If the path leads into an element of a top-level list: the list's name and the element's
    /// index.
    pub fn entry(&self) -> Option<(&str, usize)> {
        match &self.0[..] {
            [Selector::Field(list), Selector::Index(index), ..] => Some((list, *index)),
            _ => None,
        }
    }

    /// The first two steps, which are the path of the entry if this path leads into one.
    pub fn subject(&self) -> Path {
        Path(self.0.iter().take(2).cloned().collect())
    }
}

/// The form that errors use: `a.0."b-c"`.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, selector) in self.0.iter().enumerate() {
            let separator = if position == 0 { "" } else { "." };
            write!(f, "{separator}{selector}")?;
        }
        Ok(())
    }
}
