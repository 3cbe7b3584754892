//! Paths from an object to a value inside it.

use std::fmt;
use std::sync::Arc;

use pravo_cue::{Selector, is_plain_label};
use serde::de::{self, Deserializer};
use serde::{Deserialize, Serialize};

/// One key or index of a path. In JSON it is a string or a number.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub enum AttrStep {
    Key(Arc<str>),
    Index(usize),
}

/// Keys and indices. The empty path is the object itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AttrPath(pub Vec<AttrStep>);

impl AttrPath {
    /// `None` for a path through a definition or a hidden field, which no data has.
    pub fn from_selectors(selectors: &[Selector]) -> Option<AttrPath> {
        let is_data = !selectors.iter().any(|s| matches!(s, Selector::Special(_)));
        is_data.then(|| AttrPath(selectors.iter().map(AttrStep::from).collect()))
    }

    pub fn child(&self, step: impl Into<AttrStep>) -> AttrPath {
        AttrPath(self.0.iter().cloned().chain([step.into()]).collect())
    }

    pub fn starts_with(&self, prefix: &AttrPath) -> bool {
        self.0.starts_with(&prefix.0)
    }

    /// Sorts paths, and drops each that repeats another or lies inside one.
    pub fn keep_outermost(paths: &mut Vec<AttrPath>) {
        paths.sort();
        paths.dedup_by(|inner, outer| inner.starts_with(outer));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<&str> for AttrStep {
    fn from(key: &str) -> AttrStep {
        AttrStep::Key(key.into())
    }
}

impl From<usize> for AttrStep {
    fn from(index: usize) -> AttrStep {
        AttrStep::Index(index)
    }
}

/// A definition or a hidden field becomes a key that is spelt as it is.
impl From<&Selector> for AttrStep {
    fn from(selector: &Selector) -> AttrStep {
        match selector {
            Selector::Field(key) | Selector::Special(key) => AttrStep::Key(key.clone()),
            Selector::Index(index) => AttrStep::Index(*index),
        }
    }
}

impl From<&AttrStep> for Selector {
    fn from(step: &AttrStep) -> Selector {
        match step {
            AttrStep::Key(key) => Selector::Field(key.clone()),
            AttrStep::Index(index) => Selector::Index(*index),
        }
    }
}

impl<'de> Deserialize<'de> for AttrStep {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<AttrStep, D::Error> {
        let json = serde_json::Value::deserialize(deserializer)?;
        let index = || json.as_u64().and_then(|index| usize::try_from(index).ok());
        json.as_str()
            .map(AttrStep::from)
            .or_else(|| index().map(AttrStep::Index))
            .ok_or_else(|| de::Error::custom("expected a key or an index"))
    }
}

/// A key as a CUE label, or an index in brackets.
impl fmt::Display for AttrStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            AttrStep::Key(key) if is_plain_label(key) => f.write_str(key),
            AttrStep::Key(key) => write!(f, "{}", serde_json::Value::from(&**key)),
            AttrStep::Index(index) => write!(f, "[{index}]"),
        }
    }
}

/// As a CUE reference: `rule[0].tags."cost-centre"`.
impl fmt::Display for AttrPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&reference(&self.0))
    }
}

pub(super) fn reference(steps: &[AttrStep]) -> String {
    let mut text = String::new();
    for step in steps {
        if matches!(step, AttrStep::Key(_)) && !text.is_empty() {
            text.push('.');
        }
        text.push_str(&step.to_string());
    }
    text
}
