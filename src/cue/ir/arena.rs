//! Vectors that are indexed by typed 32-bit ids.

use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

/// The index of one `T` in an [`Arena`]. It is stored from 1, so that an `Option` of it is no
/// larger.
pub struct Id<T>(NonZeroU32, PhantomData<fn() -> T>);

/// A range of consecutive items in an [`Arena`]. Iterating yields their ids.
pub struct IdRange<T> {
    start: u32,
    end: u32,
    of: PhantomData<fn() -> T>,
}

#[derive(Clone)]
pub struct Arena<T>(Vec<T>);

/// An arena for very many large items. It grows by a page at a time, so it never copies them.
pub struct PagedArena<T> {
    /// All but the last are full.
    pages: Vec<Vec<T>>,
    len: usize,
}

const PAGE_LEN: usize = 1 << 10;
/// A larger arena grows by an eighth at a time. Doubling it could exceed a limit on the address
/// space long before the memory is needed.
const MAX_DOUBLED_BYTES: usize = 16 << 20;

impl<T> Id<T> {
    pub const FIRST: Id<T> = Id::at(0);

    const fn at(index: u32) -> Id<T> {
        Id(NonZeroU32::MIN.saturating_add(index), PhantomData)
    }

    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl<T> Arena<T> {
    pub fn push(&mut self, item: T) -> Id<T> {
        if self.0.len() == self.0.capacity() && self.bytes() > MAX_DOUBLED_BYTES {
            self.0.reserve_exact(self.0.len() / 8);
        }
        self.0.push(item);
        Id::at(self.0.len() as u32 - 1)
    }

    pub fn extend(&mut self, items: impl IntoIterator<Item = T>) -> IdRange<T> {
        let start = self.0.len() as u32;
        self.0.extend(items);
        IdRange {
            start,
            ..self.ids()
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }

    pub fn ids(&self) -> IdRange<T> {
        self.ids_from(Id::FIRST)
    }

    pub fn ids_from(&self, first: Id<T>) -> IdRange<T> {
        IdRange {
            start: first.index() as u32,
            end: self.0.len() as u32,
            of: PhantomData,
        }
    }
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Arena(Vec::new())
    }
}

impl<T> Index<Id<T>> for Arena<T> {
    type Output = T;

    fn index(&self, id: Id<T>) -> &T {
        &self.0[id.index()]
    }
}

impl<T> IndexMut<Id<T>> for Arena<T> {
    fn index_mut(&mut self, id: Id<T>) -> &mut T {
        &mut self.0[id.index()]
    }
}

impl<T> Index<IdRange<T>> for Arena<T> {
    type Output = [T];

    fn index(&self, run: IdRange<T>) -> &[T] {
        &self.0[run.start as usize..run.end as usize]
    }
}

impl<T> PagedArena<T> {
    #[inline]
    pub fn push(&mut self, item: T) -> Id<T> {
        let (page, id) = (self.len / PAGE_LEN, Id::at(self.len as u32));
        if page == self.pages.len() {
            // Most arenas stay small, so the first page grows as it is filled.
            let capacity = if page == 0 { 0 } else { PAGE_LEN };
            self.pages.push(Vec::with_capacity(capacity));
        }
        self.pages[page].push(item);
        self.len += 1;
        id
    }

    pub fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }

    pub fn ids_from(&self, first: Id<T>) -> IdRange<T> {
        IdRange {
            start: first.index() as u32,
            end: self.len as u32,
            of: PhantomData,
        }
    }
}

impl<T> Default for PagedArena<T> {
    fn default() -> Self {
        PagedArena {
            pages: Vec::new(),
            len: 0,
        }
    }
}

impl<T> Index<Id<T>> for PagedArena<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id<T>) -> &T {
        &self.pages[id.index() / PAGE_LEN][id.index() % PAGE_LEN]
    }
}

impl<T> IndexMut<Id<T>> for PagedArena<T> {
    #[inline]
    fn index_mut(&mut self, id: Id<T>) -> &mut T {
        &mut self.pages[id.index() / PAGE_LEN][id.index() % PAGE_LEN]
    }
}

impl<T> Iterator for IdRange<T> {
    type Item = Id<T>;

    fn next(&mut self) -> Option<Id<T>> {
        (self.start < self.end).then(|| {
            self.start += 1;
            Id::at(self.start - 1)
        })
    }

    fn nth(&mut self, skipped: usize) -> Option<Id<T>> {
        self.start += skipped.min(self.len()) as u32;
        self.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = (self.end - self.start) as usize;
        (left, Some(left))
    }
}

impl<T> ExactSizeIterator for IdRange<T> {}

// Deriving these would demand the same traits of `T`.
impl<T> Clone for IdRange<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for IdRange<T> {}

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T> PartialEq for Id<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Id<T> {}

impl<T> PartialOrd for Id<T> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Id<T> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.cmp(&other.0)
    }
}

impl<T> std::hash::Hash for Id<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> std::fmt::Debug for Id<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "#{}", self.0)
    }
}

impl<T> PartialEq for IdRange<T> {
    fn eq(&self, other: &Self) -> bool {
        (self.start, self.end) == (other.start, other.end)
    }
}

impl<T> Eq for IdRange<T> {}

impl<T> std::hash::Hash for IdRange<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.start, self.end).hash(state);
    }
}
