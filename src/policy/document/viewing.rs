//! A document that people look at, and that is judged many times over.

use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::encoding::json::Selection;
use pravo_cue::{Data, Diagnostic, Path, Selector};

use super::{Change, Document, Keys, Resource, overlay, whole_seconds};
use crate::model::Mode;
use crate::policy::rule::List;

/// The mode and type of the resource that some values belong to. Outputs and prose have none.
type Owner<'a> = Option<(Mode, &'a str)>;

impl Document {
    /// As `of_records` and then `with_values`, but with one edit for the three places in which a
    /// record's values stand.
    pub fn of_edited_records(
        records: Vec<Resource>,
        now: Timestamp,
        edit: impl Fn(Owner, &Data) -> Data,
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
        Document::new(now, changes, Keys::new())
            .with_resources_from(move || Ok(resources.into_iter().collect()))
    }

    /// The same document, judged at another time.
    pub fn at(&self, now: Timestamp) -> Document {
        let mut head = Keys::clone(&self.head);
        overlay(&mut head, vec![("now", whole_seconds(now).into())]);
        Document {
            now,
            head: head.into(),
            ..self.clone()
        }
    }

    /// The address, type and action of each change.
    pub fn subjects(&self) -> impl Iterator<Item = [&str; 3]> {
        (self.changes.iter()).map(|change| [&*change.addr, &*change.type_name, change.action])
    }

    /// Every change, with only these of its keys.
    pub fn outlines(&self, keys: &[&str]) -> Result<Vec<Data>, Diagnostic> {
        let mut wanted = Selection::default();
        for &key in keys {
            let path = [Some(List::Changes.key().into()), None, Some(key.into())];
            wanted.add(&path, Selection::All);
        }
        self.entries(&Vec::from_iter(0..self.len()), &wanted)
    }

    /// What a rule sees, with only those of these changes that exist.
    pub fn excerpt(&self, changes: Range<usize>) -> Result<Data, Diagnostic> {
        let range = changes.start.min(self.len())..changes.end.min(self.len());
        self.around(
            &self.entries(&Vec::from_iter(range), &Selection::All)?,
            false,
        )
    }

    /// The value at a path into `changes`, or the secret or the unknown that the path leads into.
    pub fn value_at(&self, path: &Path) -> Option<Data> {
        let entry = self
            .changes
            .get(List::Changes.index_in(path)?)?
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

    /// A copy, held in memory, in which the outputs, the prose and the values of every resource
    /// have been through `edit`.
    pub fn with_values(
        &self,
        mut edit: impl FnMut(Owner, &Data) -> Data,
    ) -> Result<Document, Diagnostic> {
        let mut copy = self.clone();
        let mut head = Keys::clone(&self.head);
        for (key, value) in &mut head {
            if matches!(*key, "outputs" | "reason") {
                *value = edit(None, value);
            }
        }
        (copy.head, copy.secrets) = (head.into(), Arc::default());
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
        copy.changes = changes.collect::<Result<_, Diagnostic>>()?;
        if let Some(resources) = self.resources().transpose()? {
            let entries = resources.as_list().unwrap_or_default().iter();
            let resources: Data = entries.map(|it| edit_resource(it, &mut edit)).collect();
            copy = copy.with_resources_from(move || Ok(resources));
        }
        Ok(copy)
    }
}

fn edit_resource(entry: &Data, edit: &mut impl FnMut(Owner, &Data) -> Data) -> Data {
    let type_name = entry.get("type").and_then(Data::as_str).unwrap_or_default();
    let fields = entry.as_struct().unwrap_or_default().iter();
    let edited = fields.map(|(key, value)| match &**key {
        "values" => (key.clone(), edit(Some((Mode::Managed, type_name)), value)),
        _ => (key.clone(), value.clone()),
    });
    edited.collect()
}
