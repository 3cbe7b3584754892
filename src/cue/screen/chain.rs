//! A list in the store, which may grow while it is being read.

use std::cell::Cell;

use super::Store;

pub struct Chain<'a, T> {
    first: Cell<Option<&'a Link<'a, T>>>,
    last: Cursor<'a, T>,
}

pub type Cursor<'a, T> = Cell<Option<&'a Link<'a, T>>>;

pub struct Link<'a, T> {
    item: T,
    next: Cursor<'a, T>,
}

impl<T> Default for Chain<'_, T> {
    fn default() -> Self {
        let (first, last) = Default::default();
        Chain { first, last }
    }
}

impl<'a, T> Chain<'a, T> {
    #[inline]
    pub fn push(&self, store: &'a Store, item: T) -> &'a T {
        let next = Cell::new(None);
        let link = store.put(Link { item, next });
        match self.last.replace(Some(link)) {
            Some(last) => last.next.set(Some(link)),
            None => self.first.set(Some(link)),
        }
        &link.item
    }

    /// Moves a cursor on, if there is an item after it.
    pub fn next(&self, cursor: &Cursor<'a, T>) -> Option<&'a T> {
        let next = cursor.get().map_or(&self.first, |link| &link.next).get()?;
        cursor.set(Some(next));
        Some(&next.item)
    }

    pub fn iter(&self) -> impl Iterator<Item = &'a T> + use<'a, T> {
        std::iter::successors(self.first.get(), |link| link.next.get()).map(|link| &link.item)
    }

    pub fn is_empty(&self) -> bool {
        self.first.get().is_none()
    }
}
