//! Sets of (mode, action) pairs, which track the kinds of change that a guard lets through.

use std::ops::{BitAnd, BitOr, Not};

use crate::model::{Action, Mode};

/// A bit set of (mode, action) pairs. The default has every pair.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ActionSet(u64);

fn pairs() -> impl Iterator<Item = (u64, Mode, Action)> {
    let all = Mode::ALL
        .iter()
        .flat_map(|&mode| Action::ALL.map(|action| (mode, action)));
    (all.zip(0..)).map(|((mode, action), number)| (1 << number, mode, action))
}

impl ActionSet {
    pub(super) fn matching(test: impl Fn(Mode, Action) -> bool) -> ActionSet {
        let pairs = pairs().filter(|&(_, mode, action)| test(mode, action));
        ActionSet(pairs.map(|(bit, ..)| bit).sum())
    }

    /// The actions in the set, each once.
    pub(super) fn names(self) -> Vec<&'static str> {
        let has = |wanted: &Action| self.any(|_, action| action == *wanted);
        Action::ALL
            .into_iter()
            .filter(has)
            .map(Action::as_str)
            .collect()
    }

    pub(super) fn any(self, test: impl Fn(Mode, Action) -> bool) -> bool {
        (self & ActionSet::matching(test)).0 != 0
    }

    /// Whether the set has a change to a managed resource.
    pub(super) fn includes_managed(self) -> bool {
        self.any(|mode, action| {
            mode == Mode::Managed && !matches!(action, Action::Read | Action::Open)
        })
    }
}

impl Default for ActionSet {
    fn default() -> ActionSet {
        ActionSet((1 << (Mode::ALL.len() * Action::ALL.len())) - 1)
    }
}

impl BitAnd for ActionSet {
    type Output = ActionSet;

    fn bitand(self, other: ActionSet) -> ActionSet {
        ActionSet(self.0 & other.0)
    }
}

impl BitOr for ActionSet {
    type Output = ActionSet;

    fn bitor(self, other: ActionSet) -> ActionSet {
        ActionSet(self.0 | other.0)
    }
}

impl Not for ActionSet {
    type Output = ActionSet;

    fn not(self) -> ActionSet {
        ActionSet(ActionSet::default().0 & !self.0)
    }
}
