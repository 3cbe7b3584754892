//! Sample values of each type from the inputs, which stand in for a schema that is not available.

use std::collections::BTreeMap;
use std::sync::Arc;

use pravo_cue::Data;

use crate::model::Mode;
use crate::policy::rule::reads::PathStep;

/// The entries of one type hardly differ in their keys, so a large plan need not be read whole.
const MAX_SAMPLES: usize = 32;

#[derive(Default)]
pub struct Samples(BTreeMap<Arc<str>, BTreeMap<Mode, TypeSamples>>);

/// The samples of one type in one mode.
#[derive(Default)]
pub struct TypeSamples {
    entries: usize,
    values: Vec<Data>,
    /// Some value has every attribute of the type, as those in a plan that OpenTofu wrote do.
    pub has_all_attributes: bool,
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
        if shown.entries <= MAX_SAMPLES || is_whole && !shown.has_all_attributes {
            let values = values().into_iter();
            let values = Vec::from_iter(values.filter(|it| it.as_struct().is_some()));
            shown.has_all_attributes |= is_whole && !values.is_empty();
            shown.values.extend(values);
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|name| &**name)
    }

    pub fn of(&self, name: &str) -> impl Iterator<Item = (Mode, &TypeSamples)> {
        let all = self.0.get(name).into_iter().flatten();
        all.map(|(mode, shown)| (*mode, shown))
    }
}

impl TypeSamples {
    /// Every sampled value at this path. It does not look inside secrets.
    pub fn at(&self, steps: &[PathStep]) -> Vec<&Data> {
        let inside = |values: Vec<_>, step: &PathStep| {
            let members = values.into_iter().flat_map(|value: &'_ Data| match step {
                PathStep::Key(key) => value.get(key).map(std::slice::from_ref),
                PathStep::Any(_) => value.as_list(),
            });
            members.flatten().collect()
        };
        steps.iter().fold(self.values.iter().collect(), inside)
    }
}
