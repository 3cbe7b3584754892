//! What a rule reads of the document.

use std::sync::Arc;

use pravo_cue::encoding::json::Selection;
use pravo_cue::{Path, Selector};

use super::list::List;

#[derive(Default)]
pub struct Reads {
    /// Flat checks are shown no more than this.
    pub selection: Selection,
    pub changes: Use,
    pub resources: Use,
    /// Some constraint on the whole document is not understood, so it may be about any key.
    pub is_unbounded: bool,
}

/// What a rule does with a list.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    #[default]
    None,
    /// Only `[...T]`, so each element can be judged without the others.
    Templates,
    Whole,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Step {
    Key(Arc<str>),
    /// Some field or element. The number tells two loops over one list apart.
    Any(usize),
}

/// A path in the document.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Place(pub Vec<Step>);

impl Reads {
    /// Whether a change or a resource can be judged without any of the others.
    pub fn is_local(&self) -> bool {
        self.changes != Use::Whole && self.resources != Use::Whole
    }

    /// Whether judging the changes leaves the resources still to be judged.
    pub fn takes_resources_in_shares(&self) -> bool {
        self.is_local() && self.resources == Use::Templates
    }

    pub(super) fn add(&mut self, place: &Place, wanted: Selection) {
        let path = place.0.iter().map(|step| match step {
            Step::Key(key) => Some(key.clone()),
            Step::Any(_) => None,
        });
        self.selection.add(&Vec::from_iter(path), wanted);
    }

    /// Notes a use of what is at a place, if that is one of the lists or the whole document.
    pub(super) fn raise(&mut self, place: &Place, least: Use) {
        self.is_unbounded |= place.0.is_empty();
        let lists = [
            (List::Changes, &mut self.changes),
            (List::Resources, &mut self.resources),
        ];
        for (list, usage) in lists {
            if place.0.is_empty() || place.list() == Some(list) {
                *usage = least.max(*usage);
            }
        }
    }
}

impl Place {
    pub fn then(&self, step: Step) -> Place {
        Place(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn list(&self) -> Option<List> {
        match &self.0[..] {
            [Step::Key(key)] => List::named(key),
            _ => None,
        }
    }

    pub fn is_in(&self, list: List) -> bool {
        matches!(self.0.first(), Some(Step::Key(key)) if **key == *list.key())
    }

    /// For a place in one of `changes` or `resources`: that element, its key, and the rest.
    pub fn in_entry(&self) -> Option<(Place, &str, &[Step])> {
        match &self.0[..] {
            [Step::Key(list), Step::Any(_), Step::Key(key), rest @ ..] => {
                List::named(list).map(|_| (Place(self.0[..2].to_vec()), &**key, rest))
            }
            _ => None,
        }
    }

    /// Whether this key of an entry holds the attributes of its resource.
    pub fn holds_values(key: &str) -> bool {
        matches!(key, "before" | "after" | "values")
    }

    /// For a place among the attributes of an entry: the way to it from there.
    pub fn in_values(&self) -> Option<&[Step]> {
        let (_, key, rest) = self.in_entry()?;
        Place::holds_values(key).then_some(rest)
    }

    pub fn last_key(&self) -> &str {
        let key = self.0.iter().rev().find_map(|step| match step {
            Step::Key(key) => Some(&**key),
            Step::Any(_) => None,
        });
        key.unwrap_or("the document")
    }

    pub fn path(&self) -> Path {
        let selector = |step: &Step| match step {
            Step::Key(key) => Selector::Field(key.clone()),
            Step::Any(_) => Selector::Index(0),
        };
        Path(self.0.iter().map(selector).collect())
    }
}
