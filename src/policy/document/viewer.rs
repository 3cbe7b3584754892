//! What the viewer needs of a document: summaries of changes, excerpts, and edited copies.

use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::encoding::json::Selection;
use pravo_cue::{Data, Diagnostic, Path, Selector};

use super::{Change, Document, KeyValues, Resource, overlay, whole_seconds};
use crate::model::{Action, Mode};
use crate::policy::rule::EntryList;

/// The mode and type of the resource that some values belong to. Outputs and prose have none.
type ValueOwner<'a> = Option<(Mode, &'a str)>;

/// What is known of a change without reading its values.
pub struct ChangeHeadline<'a> {
    pub addr: &'a str,
    pub previous_addr: Option<&'a str>,
    pub type_name: &'a str,
    pub mode: Mode,
    pub action: Action,
    /// It is an import that leaves its object as it is. Rules see it as an update.
    pub only_imported: bool,
}

impl Document {
    /// Like `of_records` followed by `with_values`, but calls `edit` once per record. The result
    /// serves as `before`, `after` and the `values` in `resources`.
    pub fn of_edited_records(
        records: Vec<Resource>,
        now: Timestamp,
        edit: impl Fn(ValueOwner, &Data) -> Data,
    ) -> Document {
        let entries = records.into_iter().map(|record| {
            let values = edit(
                Some((Mode::Managed, &record.type_name)),
                &record.marked_values(),
            );
            let resource = record.entry(values.clone());
            (Change::audited(record, move |_| values.clone()), resource)
        });
        let (changes, resources): (_, Vec<_>) = entries.unzip();
        Document::new(now, changes, KeyValues::new())
            .with_resources_from(move || Ok(resources.into_iter().collect()))
    }

    /// The same document, judged at another time.
    pub fn at(&self, now: Timestamp) -> Document {
        let mut head = KeyValues::clone(&self.top_level);
        overlay(&mut head, vec![("now", whole_seconds(now).into())]);
        Document {
            now,
            top_level: head.into(),
            ..self.clone()
        }
    }

    /// The address, type and action of each change.
    pub fn subjects(&self) -> impl Iterator<Item = [&str; 3]> {
        (self.changes.iter())
            .map(|change| [&*change.addr, &*change.type_name, change.action.as_str()])
    }

    pub fn headlines(&self) -> Vec<ChangeHeadline<'_>> {
        let headlines = self.changes.iter().map(|change| ChangeHeadline {
            addr: &change.addr,
            previous_addr: change.previous.as_ref().map(|it| &*it.addr),
            type_name: &change.type_name,
            mode: change.mode,
            action: change.action,
            only_imported: change.flags.only_imported,
        });
        headlines.collect()
    }

    /// The dependencies of each change, as far as the plan gives them.
    pub fn dependencies(&self) -> Result<Vec<Vec<String>>, Diagnostic> {
        let (mut wanted, key) = (Selection::default(), "dependencies");
        let path = [
            Some(EntryList::Changes.key().into()),
            None,
            Some(key.into()),
        ];
        wanted.add(&path, Selection::All);
        let entries = self.read_changes(&Vec::from_iter(0..self.len()), &wanted)?;
        let of = |entry: &Data| {
            let all = entry.get(key).and_then(Data::as_list).unwrap_or_default();
            all.iter()
                .filter_map(Data::as_str)
                .map(Into::into)
                .collect()
        };
        Ok(entries.iter().map(of).collect())
    }

    /// What a rule sees, with only the changes in this range. The range may reach past the end.
    pub fn excerpt(&self, changes: Range<usize>) -> Result<Data, Diagnostic> {
        let range = changes.start.min(self.len())..changes.end.min(self.len());
        self.to_data_with_changes(
            &self.read_changes(&Vec::from_iter(range), &Selection::All)?,
            false,
        )
    }

    /// The value at a path into `changes`, or the secret or the unknown that the path leads into.
    pub fn value_at(&self, path: &Path) -> Option<Data> {
        let entry = self
            .changes
            .get(EntryList::Changes.index_in(path)?)?
            .to_data()
            .ok()?;
        let value = (path.0[2..].iter()).try_fold(&entry, |value, step| match (value, step) {
            (Data::Sensitive(_) | Data::Unknown(_), _) => Some(value),
            (_, Selector::Field(key)) => value.get(key),
            (_, Selector::Index(index)) => value.as_list()?.get(*index),
            (_, Selector::Special(_)) => None,
        });
        value.cloned()
    }

    /// Makes a copy in memory, in which `edit` has been applied to the outputs, to reasons and
    /// warnings, and to the values of every resource.
    pub fn with_values(
        &self,
        mut edit: impl FnMut(ValueOwner, &Data) -> Data,
    ) -> Result<Document, Diagnostic> {
        let mut copy = self.clone();
        let mut head = KeyValues::clone(&self.top_level);
        for (key, value) in &mut head {
            if matches!(*key, "outputs" | "reason") {
                *value = edit(None, value);
            }
        }
        (copy.top_level, copy.secrets) = (head.into(), Arc::default());
        let changes = self.changes.iter().map(|change| {
            let mut keys = change.details.keys()?;
            for (key, value) in &mut keys {
                match *key {
                    "before" | "after" => {
                        *value = edit(Some((change.mode, &change.type_name)), value);
                    }
                    "reasons" | "warnings" => *value = edit(None, value),
                    _ => {}
                }
            }
            Ok(Change {
                details: Arc::new(move || Ok(keys.clone())),
                ..change.clone()
            })
        });
        copy.changes = Arc::new(changes.collect::<Result<_, Diagnostic>>()?);
        if let Some(resources) = self.resources().transpose()? {
            let entries = resources.as_list().unwrap_or_default().iter();
            let resources: Data = entries.map(|it| edit_resource(it, &mut edit)).collect();
            copy = copy.with_resources_from(move || Ok(resources));
        }
        Ok(copy)
    }
}

fn edit_resource(entry: &Data, edit: &mut impl FnMut(ValueOwner, &Data) -> Data) -> Data {
    let type_name = entry.get("type").and_then(Data::as_str).unwrap_or_default();
    let fields = entry.as_struct().unwrap_or_default().iter();
    let edited = fields.map(|(key, value)| match &**key {
        "values" => (key.clone(), edit(Some((Mode::Managed, type_name)), value)),
        _ => (key.clone(), value.clone()),
    });
    edited.collect()
}
