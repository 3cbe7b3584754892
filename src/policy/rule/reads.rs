//! Records which parts of the document a rule reads, and whether it needs whole lists.

use std::sync::Arc;

use pravo_cue::encoding::json::Selection;
use pravo_cue::{Path, Selector};

use super::list::EntryList;

#[derive(Default)]
pub struct RuleReads {
    /// The paths that the rule reads. Flat checks are given only these.
    pub selection: Selection,
    pub changes: ListUse,
    pub resources: ListUse,
    /// Some constraint on the whole document is not understood, so it may be about any key.
    pub is_unbounded: bool,
}

/// What a rule does with a list.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ListUse {
    #[default]
    None,
    /// Only `[...T]`, so each element can be judged without the others.
    Templates,
    /// Anything else, such as a count or a join, which needs all the entries at once.
    Whole,
}

/// One step of a [`DocumentPath`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum PathStep {
    Key(Arc<str>),
    /// Some field or element. The number tells two loops over one list apart.
    Any(usize),
}

/// A path in the document, in which a step may stand for any element or field.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct DocumentPath(pub Vec<PathStep>);

impl RuleReads {
    /// Whether a change or a resource can be judged without any of the others.
    pub fn is_local(&self) -> bool {
        self.changes != ListUse::Whole && self.resources != ListUse::Whole
    }

    /// Whether the rule's `resources` are judged in chunks of their own, apart from the changes.
    pub fn takes_resources_in_chunks(&self) -> bool {
        self.is_local() && self.resources == ListUse::Templates
    }

    pub(super) fn add(&mut self, place: &DocumentPath, wanted: Selection) {
        let path = place.0.iter().map(|step| match step {
            PathStep::Key(key) => Some(key.clone()),
            PathStep::Any(_) => None,
        });
        self.selection.add(&Vec::from_iter(path), wanted);
    }

    /// Records at least this use of a list, if `place` is one of the lists or the whole document.
    pub(super) fn record_list_use(&mut self, place: &DocumentPath, least: ListUse) {
        self.is_unbounded |= place.0.is_empty();
        let lists = [
            (EntryList::Changes, &mut self.changes),
            (EntryList::Resources, &mut self.resources),
        ];
        for (list, usage) in lists {
            if place.0.is_empty() || place.list() == Some(list) {
                *usage = least.max(*usage);
            }
        }
    }
}

impl DocumentPath {
    pub fn child(&self, step: PathStep) -> DocumentPath {
        DocumentPath(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn list(&self) -> Option<EntryList> {
        match &self.0[..] {
            [PathStep::Key(key)] => EntryList::named(key),
            _ => None,
        }
    }

    pub fn is_in(&self, list: EntryList) -> bool {
        matches!(self.0.first(), Some(PathStep::Key(key)) if **key == *list.key())
    }

    /// Splits a path inside an entry of `changes` or `resources` into the entry, its key, and the
    /// rest.
    pub fn in_entry(&self) -> Option<(DocumentPath, &str, &[PathStep])> {
        match &self.0[..] {
            [
                PathStep::Key(list),
                PathStep::Any(_),
                PathStep::Key(key),
                rest @ ..,
            ] => EntryList::named(list).map(|_| (DocumentPath(self.0[..2].to_vec()), &**key, rest)),
            _ => None,
        }
    }

    /// Whether this key of an entry holds the attributes of its resource.
    pub fn holds_values(key: &str) -> bool {
        matches!(key, "before" | "after" | "values")
    }

    /// For a path inside `before`, `after` or `values`, the steps after that key.
    pub fn in_values(&self) -> Option<&[PathStep]> {
        let (_, key, rest) = self.in_entry()?;
        DocumentPath::holds_values(key).then_some(rest)
    }

    pub fn last_key(&self) -> &str {
        let key = self.0.iter().rev().find_map(|step| match step {
            PathStep::Key(key) => Some(&**key),
            PathStep::Any(_) => None,
        });
        key.unwrap_or("the document")
    }

    pub fn path(&self) -> Path {
        let selector = |step: &PathStep| match step {
            PathStep::Key(key) => Selector::Field(key.clone()),
            PathStep::Any(_) => Selector::Index(0),
        };
        Path(self.0.iter().map(selector).collect())
    }
}
