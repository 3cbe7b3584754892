//! The parts of a value that a reader is to keep.

use std::sync::Arc;

/// The wanted parts of a value, as a tree of paths. A struct or a list on a path keeps its kind
/// even if no member is wanted, and a scalar is kept whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    All,
    Members {
        /// What is wanted of particular fields. Each entry includes what `any` asks for.
        named: Vec<(Arc<str>, Selection)>,
        /// What is wanted of every field and element.
        any: Option<Box<Selection>>,
    },
}

impl Default for Selection {
    fn default() -> Selection {
        let (named, any) = (Vec::new(), None);
        Selection::Members { named, any }
    }
}

impl Selection {
    /// What is wanted of a field.
    pub fn of(&self, key: &str) -> Option<&Selection> {
        match self {
            Selection::All => Some(self),
            Selection::Members { named, any } => {
                let own = named.iter().find(|(name, _)| **name == *key);
                own.map(|(_, own)| own).or(any.as_deref())
            }
        }
    }

    /// What is wanted of an element.
    pub fn of_any(&self) -> Option<&Selection> {
        match self {
            Selection::All => Some(self),
            Selection::Members { any, .. } => any.as_deref(),
        }
    }

    /// Adds the value at a path, in which `None` stands for every field and element.
    pub fn add(&mut self, path: &[Option<Arc<str>>], wanted: Selection) {
        let around = path.iter().rev().fold(wanted, |inner, key| {
            let (named, any) = match key {
                Some(key) => (vec![(key.clone(), inner)], None),
                None => (Vec::new(), Some(inner.into())),
            };
            Selection::Members { named, any }
        });
        self.merge(&around);
    }

    pub fn merge(&mut self, other: &Selection) {
        self.merge_below(0, other);
    }

    /// A *fork* is a node with both named fields and `any`. Each of its fields holds a copy of
    /// `any`, so the tree grows exponentially with the forks along a path. `forks` counts those
    /// above this node, and past a limit everything is selected.
    fn merge_below(&mut self, forks: usize, other: &Selection) {
        /// Past this many, searching the keys costs more than reading their values.
        const MAX_NAMED: usize = 64;
        const MAX_FORKS: usize = 2;
        let Selection::Members { named, any } = self else {
            return;
        };
        let (more, every) = match other {
            Selection::Members { named: more, any } if named.len() <= MAX_NAMED => (more, any),
            _ => return *self = Selection::All,
        };
        let is_fork = named.len() + more.len() > 0 && (any.is_some() || every.is_some());
        let forks = forks + usize::from(is_fork);
        if forks > MAX_FORKS {
            return *self = Selection::All;
        }
        if let Some(every) = every {
            (named.iter_mut()).for_each(|(_, own)| own.merge_below(forks, every));
            any.get_or_insert_default().merge_below(forks, every);
        }
        for (key, wanted) in more {
            let at = named.iter().position(|(name, _)| name == key);
            let at = at.unwrap_or_else(|| {
                named.push((key.clone(), any.as_deref().cloned().unwrap_or_default()));
                named.len() - 1
            });
            named[at].1.merge_below(forks, wanted);
        }
    }
}
