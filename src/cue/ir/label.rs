//! Interned field names. A label carries its class, so `_x` is not `"_x"`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::PackageId;
use crate::Selector;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(u32);

const INDEX: u32 = 1 << 31;
const HIDDEN: u32 = 1 << 30;
const DEFINITION: u32 = 1 << 29;
const NUMBER: u32 = DEFINITION - 1;

impl Label {
    /// The label of a value that is not a field or an element of another.
    pub const NONE: Label = Label(HIDDEN | NUMBER);

    /// The key of a set's element in a loop. It stands for the element itself.
    pub const SET_ELEMENT: Label = Label(HIDDEN | DEFINITION | NUMBER);

    /// The label of a list element. Positions too large to fit all get the same label. No element
    /// has it, since the limits keep lists shorter.
    pub fn index(position: usize) -> Label {
        Label(INDEX | position.min(NUMBER as usize) as u32)
    }

    pub fn as_index(self) -> Option<usize> {
        (self.0 & INDEX != 0).then_some((self.0 & NUMBER) as usize)
    }

    pub fn is_definition(self) -> bool {
        self.0 & DEFINITION != 0
    }

    pub fn is_hidden(self) -> bool {
        self.0 & HIDDEN != 0
    }

    /// A field that is neither hidden nor a definition.
    pub fn is_regular(self) -> bool {
        self.0 <= NUMBER
    }

    /// A regular field or a list element: what output shows.
    pub fn is_data(self) -> bool {
        self.0 & (HIDDEN | DEFINITION) == 0
    }
}

#[derive(Clone, Default)]
pub struct Labels {
    names: Vec<Arc<str>>,
    public: FxHashMap<Arc<str>, u32>,
    /// Each package has hidden fields of its own.
    hidden: FxHashMap<(Arc<str>, PackageId), u32>,
}

impl Labels {
    pub fn regular(&mut self, name: &Arc<str>) -> Label {
        if let Some(&number) = self.public.get(name) {
            return Label(number);
        }
        let number = self.names.len() as u32;
        self.names.push(name.clone());
        self.public.insert(name.clone(), number);
        Label(number)
    }

    pub fn has(&self, name: &str) -> bool {
        self.public.contains_key(name)
    }

    /// Like `regular`, but allocates only if the name is new.
    pub fn regular_from_str(&mut self, name: &str) -> Label {
        let known = self.public.get(name).copied();
        known.map_or_else(|| self.regular(&name.into()), Label)
    }

    /// The label that an unquoted name stands for in `package`.
    pub fn identifier(&mut self, name: &Arc<str>, package: PackageId) -> Label {
        let Some(rest) = name.strip_prefix('_') else {
            let class = if name.starts_with('#') { DEFINITION } else { 0 };
            return Label(self.regular(name).0 | class);
        };
        let class = if rest.starts_with('#') { DEFINITION } else { 0 };
        let number = self
            .hidden
            .entry((name.clone(), package))
            .or_insert_with(|| {
                self.names.push(name.clone());
                self.names.len() as u32 - 1
            });
        Label(*number | HIDDEN | class)
    }

    /// The name of a field. Elements and [`Label::NONE`] have none.
    pub fn name(&self, label: Label) -> Option<&Arc<str>> {
        self.names.get((label.0 & (INDEX | NUMBER)) as usize)
    }

    pub fn selector(&self, label: Label) -> Option<Selector> {
        if let Some(position) = label.as_index() {
            return Some(Selector::Index(position));
        }
        let name = self.name(label)?.clone();
        Some(match label.is_regular() {
            true => Selector::Field(name),
            false => Selector::Special(name),
        })
    }

    pub fn of_selector(&mut self, selector: &Selector, package: PackageId) -> Label {
        match selector {
            Selector::Field(name) => self.regular(name),
            Selector::Special(name) => self.identifier(name, package),
            Selector::Index(position) => Label::index(*position),
        }
    }
}
