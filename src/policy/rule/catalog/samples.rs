//! What the inputs show of a type, which stands in for a schema that is not at hand.

use std::collections::BTreeMap;
use std::sync::Arc;

use pravo_cue::Data;

use crate::model::Mode;
use crate::policy::rule::reads::Step;

/// The entries of one type hardly differ in their keys, so a large plan need not be read whole.
const MOST_SAMPLES: usize = 32;

#[derive(Default)]
pub struct Samples(BTreeMap<Arc<str>, BTreeMap<Mode, Shown>>);

#[derive(Default)]
pub struct Shown {
    entries: usize,
    values: Vec<Data>,
    /// Some value has every attribute of the type, as those in a plan that OpenTofu wrote do.
    pub is_whole: bool,
}

impl Samples {
    /// Notes an entry of an input. `values` gives its `before` and `after`, if they are wanted.
    pub fn add(
        &mut self,
        name: &Arc<str>,
        mode: Mode,
        is_whole: bool,
        values: impl FnOnce() -> Vec<Data>,
    ) {
        let shown = (self.0.entry(name.clone()).or_default().entry(mode)).or_default();
        shown.entries += 1;
        if shown.entries <= MOST_SAMPLES || is_whole && !shown.is_whole {
            let values = values().into_iter();
            let values = Vec::from_iter(values.filter(|it| it.as_struct().is_some()));
            shown.is_whole |= is_whole && !values.is_empty();
            shown.values.extend(values);
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|name| &**name)
    }

    pub fn of(&self, name: &str) -> impl Iterator<Item = (Mode, &Shown)> {
        let all = self.0.get(name).into_iter().flatten();
        all.map(|(mode, shown)| (*mode, shown))
    }
}

impl Shown {
    /// Every value that is at the end of these steps. Nothing inside a secret is shown.
    pub fn at(&self, steps: &[Step]) -> Vec<&Data> {
        let inside = |values: Vec<_>, step: &Step| {
            let members = values.into_iter().flat_map(|value: &'_ Data| match step {
                Step::Key(key) => value.get(key).map(std::slice::from_ref),
                Step::Any(_) => value.as_list(),
            });
            members.flatten().collect()
        };
        steps.iter().fold(self.values.iter().collect(), inside)
    }
}
