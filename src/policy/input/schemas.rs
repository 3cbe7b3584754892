//! Fills a catalog: from the files of `--schema`, and from what the inputs show.

use std::path::Path;

use pravo_cue::encoding::json;
use pravo_cue::{Data, load};

use super::{
    Input, InputError, InputKind, ReadOptions, describe_json_error, source_of, unreadable, unusable,
};
use crate::files::MAX_PLAN_MIB;
use crate::model::Mode;
use crate::policy::document::Change;
use crate::policy::files::{display_path, files_under};
use crate::policy::rule::Catalog;

const WANTED: &str = "the output of \"tofu providers schema -json\", a cluster's OpenAPI document or a CustomResourceDefinition";

impl Catalog {
    /// Adds the schemas in a file, or in the files of a directory.
    pub fn add_schemas(&mut self, path: &Path) -> Result<(), InputError> {
        let files = files_under(path, Some(&["json", "yaml", "yml"]));
        let mut has_any = false;
        for file in files.map_err(|cause| unreadable(&display_path(path), cause))? {
            has_any |= self.add_file(&file)?;
        }
        let why = || unusable(&display_path(path), format!("it is not {WANTED}"));
        has_any.then_some(()).ok_or_else(why)
    }

    fn add_file(&mut self, path: &Path) -> Result<bool, InputError> {
        let source = source_of(&display_path(path), load::read_file(path, MAX_PLAN_MIB))?;
        let text = source.text().trim_start();
        if text.starts_with('{') && text.contains("\"provider_schemas\"") {
            return self.add_listing(text).map(|()| true).map_err(|error| {
                let why = format!("it is not {WANTED}: {}", describe_json_error(&error));
                unusable(source.name(), why)
            });
        }
        if text.starts_with('{') && json::read(&source).is_ok_and(|it| self.add_openapi(&it)) {
            return Ok(true);
        }
        let input = match Input::from_source(source, &ReadOptions::at(Default::default())) {
            Err(InputError::NotAnInput { .. }) => return Ok(false),
            input => input?,
        };
        Ok(self.add_definitions(&input) > 0)
    }

    /// Records an input's types and sample values, and adds the kinds that its CRDs define.
    pub fn record_input(&mut self, input: &Input) {
        let changes = input.document.changes.iter();
        match input.kind {
            InputKind::Data(_) => {}
            InputKind::Manifest(_) | InputKind::Admission(_) => {
                self.add_definitions(input);
                changes.for_each(|change| self.record_object(change));
            }
            InputKind::Pravo | InputKind::Tofu => changes.for_each(|change| {
                let is_whole = input.document.shows_all_attributes;
                (self.samples).add(&change.type_name, change.mode, is_whole, || sides(change));
            }),
        }
    }

    fn add_definitions(&mut self, input: &Input) -> usize {
        let changes = input.document.changes.iter();
        let definitions = changes.filter(|it| &*it.type_name == "CustomResourceDefinition");
        let objects = definitions.flat_map(sides);
        objects.filter(|it| self.add_definition(it)).count()
    }

    fn record_object(&mut self, change: &Change) {
        let (kind, objects) = (&change.type_name, sides(change));
        let api_version = objects.iter().find_map(|it| it.get("apiVersion")?.as_str());
        if !self
            .kinds
            .record_object(kind, api_version.unwrap_or_default())
        {
            self.samples.add(kind, Mode::Managed, false, || objects);
        }
    }
}

/// The `before` and `after` of a change. Errors in reading are ignored, since the judge reports
/// them.
fn sides(change: &Change) -> Vec<Data> {
    let mut wanted = json::Selection::default();
    for side in ["before", "after"] {
        wanted.add(&[Some(side.into())], json::Selection::All);
    }
    let keys = change.details.read(&mut json::Reader::default(), &wanted);
    let sides = keys.into_iter().flatten();
    let sides = sides.filter(|(key, _)| matches!(*key, "before" | "after"));
    sides.map(|(_, value)| value).collect()
}
