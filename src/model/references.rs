//! The nodes that each attribute of a configuration takes its value from.

use std::sync::Arc;

use pravo_cue::{Data, Kind};
use serde::{Deserialize, Serialize};

use super::{Address, Value};

/// Cheap to clone. In JSON it is a map of lists, with `{"$unknown": true}` for what is not known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum References {
    /// Sorted by attribute name. Attributes that certainly refer to nothing are left out.
    Of(Arc<[(Arc<str>, Targets)]>),
    Unknown,
}

/// What one attribute refers to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Targets {
    /// The addresses that it is known to refer to, sorted.
    known: Vec<Address>,
    /// There may be others.
    is_partial: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("references must give each attribute a list of addresses")]
pub struct ReferencesError;

impl Targets {
    pub const UNKNOWN: Targets = Targets {
        known: Vec::new(),
        is_partial: true,
    };

    pub fn new(mut known: Vec<Address>, is_partial: bool) -> Targets {
        known.sort();
        known.dedup();
        Targets { known, is_partial }
    }

    /// With no known address the whole list is unknown, since a list would claim that there is a
    /// reference.
    fn to_data(&self) -> Data {
        if self.known.is_empty() {
            return Data::Unknown(Kind::LIST);
        }
        let known = self.known.iter().map(|at| Data::from(at.to_string()));
        let rest = self.is_partial.then_some(Data::Unknown(Kind::STRING));
        known.chain(rest).collect()
    }
}

impl References {
    pub fn unknown() -> References {
        References::Unknown
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, References::Unknown)
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, References::Of(attributes) if attributes.is_empty())
    }

    pub fn attributes(&self) -> &[(Arc<str>, Targets)] {
        match self {
            References::Of(attributes) => attributes,
            References::Unknown => &[],
        }
    }

    pub fn get(&self, attribute: &str) -> Option<&Targets> {
        let all = self.attributes();
        let found = all.binary_search_by(|(name, _)| (**name).cmp(attribute));
        found.ok().map(|at| &all[at].1)
    }

    /// Every known target, with repetitions.
    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.attributes().iter().flat_map(|(_, it)| &it.known)
    }

    pub fn renamed(&self, rename: impl Fn(&Address) -> Address) -> References {
        if self.addresses().all(|at| rename(at) == *at) {
            return self.clone();
        }
        let renamed = self.attributes().iter().map(|(name, targets)| {
            let known = targets.known.iter().map(&rename).collect();
            (name.clone(), Targets::new(known, targets.is_partial))
        });
        renamed.collect()
    }

    /// Whether these differ from `earlier`, other than by filling in what was unknown then.
    pub fn contradicts(&self, earlier: &References) -> bool {
        if earlier.is_unknown() || self == earlier {
            return false;
        }
        let none = Targets::default();
        let mut names = self.attributes().iter().chain(earlier.attributes());
        self.is_unknown()
            || names.any(|(name, _)| {
                let [old, new] = [earlier, self].map(|it| it.get(name).unwrap_or(&none));
                let is_kept = |at| new.known.binary_search(at).is_ok();
                old != new && !(old.is_partial && old.known.iter().all(is_kept))
            })
    }

    /// The references as a policy rule sees them.
    pub fn to_data(&self) -> Data {
        match self {
            References::Of(attributes) => (attributes.iter())
                .map(|(name, targets)| (name.clone(), targets.to_data()))
                .collect(),
            References::Unknown => Data::Unknown(Kind::STRUCT),
        }
    }
}

impl Default for References {
    fn default() -> References {
        References::Of(Arc::default())
    }
}

/// The names must be distinct.
impl FromIterator<(Arc<str>, Targets)> for References {
    fn from_iter<I: IntoIterator<Item = (Arc<str>, Targets)>>(attributes: I) -> References {
        let mut attributes = Vec::from_iter(attributes);
        attributes.retain(|(_, targets)| targets.is_partial || !targets.known.is_empty());
        attributes.sort_by(|one, other| one.0.cmp(&other.0));
        References::Of(attributes.into())
    }
}

impl From<References> for Value {
    fn from(references: References) -> Value {
        let References::Of(attributes) = references else {
            return Value::Unknown;
        };
        Value::map(attributes.iter().map(|(name, targets)| {
            let known = targets
                .known
                .iter()
                .map(|at| at.to_string().as_str().into());
            let rest = targets.is_partial.then_some(Value::Unknown);
            (name.clone(), Value::list(known.chain(rest)))
        }))
    }
}

impl TryFrom<Value> for References {
    type Error = ReferencesError;

    fn try_from(value: Value) -> Result<References, ReferencesError> {
        let targets = |list: &Value| {
            if *list == Value::Unknown {
                return Some(Targets::UNKNOWN);
            }
            let known = list.as_list()?.iter().filter(|it| **it != Value::Unknown);
            let known = known.map(|it| it.as_str()?.parse().ok());
            Some(Targets::new(
                known.collect::<Option<_>>()?,
                !list.is_known(),
            ))
        };
        let references = match value {
            Value::Unknown => Some(References::Unknown),
            Value::Map(attributes) => (attributes.iter())
                .map(|(name, list)| Some((name.clone(), targets(list)?)))
                .collect(),
            _ => None,
        };
        references.ok_or(ReferencesError)
    }
}
