//! The two lists of the judged document, whose entries can be judged one by one.

use std::sync::LazyLock;

use pravo_cue::{JudgeOptions, Path, Selector};

/// Tells the evaluator about the document: its lists, the sides that an entry may lack, and
/// `approvals`, which a rule may set.
pub static JUDGING: LazyLock<JudgeOptions> = LazyLock::new(|| JudgeOptions {
    free: vec![Path(vec![Selector::Field("approvals".into())])],
    lists: vec![
        EntryList::Changes.key().into(),
        EntryList::Resources.key().into(),
    ],
    optional: vec!["before".into(), "after".into()],
    lacking_hint: Some(
        "a create has no `before`, and a delete no `after`: put the guard behind `writes`".into(),
    ),
    max_steps: None,
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryList {
    Changes,
    Resources,
}

impl EntryList {
    pub fn key(self) -> &'static str {
        match self {
            EntryList::Changes => "changes",
            EntryList::Resources => "resources",
        }
    }

    pub fn named(key: &str) -> Option<EntryList> {
        [EntryList::Changes, EntryList::Resources]
            .into_iter()
            .find(|list| list.key() == key)
    }

    /// The entry of this list that a path leads into.
    pub fn index_in(self, path: &Path) -> Option<usize> {
        let (list, index) = path.entry()?;
        (list == self.key()).then_some(index)
    }
}
