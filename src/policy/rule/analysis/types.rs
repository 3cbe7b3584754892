//! What a guard tells about the types of the entries that it lets through.

use std::sync::Arc;

use pravo_cue::Data;

use crate::policy::rule::reads::DocumentPath;

pub type TypeNames = Arc<[Arc<str>]>;

/// The entries whose type a value depends on, with the types for which it can be true, if known.
#[derive(Clone, Default)]
pub struct TypeTests(pub Vec<(DocumentPath, Option<TypeNames>)>);

impl TypeTests {
    fn of(&mut self, entry: &DocumentPath) -> &mut Option<TypeNames> {
        let at = self.0.iter().position(|(known, _)| known == entry);
        let at = at.unwrap_or_else(|| {
            self.0.push((entry.clone(), None));
            self.0.len() - 1
        });
        &mut self.0[at].1
    }

    /// Records a dependency on the types of the same entries, without restricting those types.
    pub fn mention(&mut self, other: &TypeTests) {
        (other.0.iter()).for_each(|(entry, _)| _ = self.of(entry));
    }

    /// If `subject` is an entry's type, then this holds only where that is one of `names`.
    pub fn restrict(&mut self, subject: Option<&DocumentPath>, names: &[Data]) {
        if let Some((entry, "type", [])) = subject.and_then(DocumentPath::in_entry) {
            let names = names.iter().filter_map(|name| Some(name.as_str()?.into()));
            *self.of(&entry) = Some(names.collect()).filter(|all: &TypeNames| !all.is_empty());
        }
    }

    pub fn and(mut self, other: TypeTests) -> TypeTests {
        for (entry, types) in other.0 {
            let own = self.of(&entry);
            *own = types.or(own.take());
        }
        self
    }

    pub fn or(mut self, mut other: TypeTests) -> TypeTests {
        self.mention(&other);
        for (entry, types) in &mut self.0 {
            let both = types.take().zip(other.of(entry).take());
            *types = both.map(|(own, more)| own.iter().chain(&*more).cloned().collect());
        }
        self
    }
}
