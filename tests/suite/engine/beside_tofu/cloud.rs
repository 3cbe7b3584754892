//! The test provider's folder in one tool's root: its objects, and its journal of changes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::Value;

use super::config::Drift;
use crate::support::Scratch;

/// One call that changes an object, as the journal has it: `delete r1-s2`.
pub type Operation = String;

/// By id.
pub type Objects = BTreeMap<String, Value>;

pub struct Cloud<'a>(pub &'a Scratch);

impl Cloud<'_> {
    /// An id is a resource's key and the step that made it, so both clouds have the same ids.
    pub fn begin_step(&self, number: usize, drift: Option<&Drift>) {
        self.0.write("cloud/generation", format!("s{number}"));
        self.0.write("cloud/journal", "");
        let Some(drift) = drift else { return };
        let mut drifted = self.objects();
        drifted.retain(|id, _| id.starts_with(&format!("{}-", drift.key)));
        for (id, mut object) in drifted {
            let file = format!("cloud/{id}.json");
            match drift.attribute {
                Some(attribute) => {
                    object[attribute] = format!("{} drifted in s{number}", drift.key).into();
                    self.0.write(&file, object.to_string());
                }
                None => fs::remove_file(self.0.path(file)).unwrap(),
            }
        }
    }

    /// Has the provider keep these operations open, and end them in this order where it can choose.
    pub fn hold(&self, operations: &[&str]) {
        self.0.write("cloud/held", operations.join("\n"));
    }

    pub fn objects(&self) -> Objects {
        let files = fs::read_dir(self.0.path("cloud")).unwrap();
        let objects = files.filter_map(|file| {
            let name = file.unwrap().file_name().into_string().unwrap();
            let id = name.strip_suffix(".json")?;
            let object = serde_json::from_str(&self.0.read(&format!("cloud/{name}")));
            Some((id.to_owned(), object.unwrap()))
        });
        objects.collect()
    }

    pub fn journal(&self) -> Journal {
        let text = self.0.read("cloud/journal");
        Journal(text.lines().map(Into::into).collect())
    }
}

pub struct Journal(pub Vec<String>);

impl Journal {
    /// Sorted. One that ran twice is there twice.
    pub fn operations(&self) -> Vec<&str> {
        let started = self.0.iter().filter_map(|line| line.strip_prefix("start "));
        let mut operations: Vec<_> = started.collect();
        operations.sort();
        operations
    }

    /// The first of these pairs whose second operation began before the first had ended.
    pub fn out_of_order<'a>(
        &self,
        pairs: &'a BTreeSet<(Operation, Operation)>,
    ) -> Option<&'a (Operation, Operation)> {
        pairs
            .iter()
            .find(|(first, then)| !self.ran_before(first, then))
    }

    pub fn ran_before(&self, first: &str, then: &str) -> bool {
        let place = |entry: String| self.0.iter().position(|line| *line == entry);
        let places = place(format!("end {first}")).zip(place(format!("start {then}")));
        places.is_some_and(|(end, start)| end < start)
    }
}
