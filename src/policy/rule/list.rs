//! The two lists of the judged document, whose entries can be judged one by one.

use std::sync::LazyLock;

use pravo_cue::{Judging, Path, Selector};

pub static JUDGING: LazyLock<Judging> = LazyLock::new(|| Judging {
    free: vec![Path(vec![Selector::Field("approvals".into())])],
    lists: vec![List::Changes.key().into(), List::Resources.key().into()],
    optional: vec!["before".into(), "after".into()],
    lacking_hint: Some("not every change has this side: put the guard behind `writes`".into()),
    most_steps: None,
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum List {
    Changes,
    Resources,
}

impl List {
    pub fn key(self) -> &'static str {
        match self {
            List::Changes => "changes",
            List::Resources => "resources",
        }
    }

    pub fn named(key: &str) -> Option<List> {
        [List::Changes, List::Resources]
            .into_iter()
            .find(|list| list.key() == key)
    }

    /// The entry of this list that a path leads into.
    pub fn index_in(self, path: &Path) -> Option<usize> {
        let (list, index) = path.entry()?;
        (list == self.key()).then_some(index)
    }
}
