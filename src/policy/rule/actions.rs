//! Sets of the things that a change can be: pairs of a mode and an action.

use std::ops::{BitAnd, BitOr, Not};

use crate::model::Mode;

const MODES: [Mode; 4] = [Mode::Managed, Mode::Data, Mode::Ephemeral, Mode::Call];
const ACTIONS: [&str; 10] = [
    "create", "update", "replace", "delete", "read", "open", "call", "move", "forget", "no-op",
];

/// By default, every pair.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Actions(u64);

fn pairs() -> impl Iterator<Item = (u64, Mode, &'static str)> {
    let all = MODES.iter().flat_map(|&m| ACTIONS.map(|it| (m, it)));
    (all.zip(0..)).map(|((mode, action), number)| (1 << number, mode, action))
}

impl Actions {
    pub fn writes(mode: Mode, action: &str) -> bool {
        mode == Mode::Managed && matches!(action, "create" | "update" | "replace")
    }

    pub fn destroys(mode: Mode, action: &str) -> bool {
        mode == Mode::Managed && matches!(action, "delete" | "replace")
    }

    /// Whether a change with this action has a `before`, and whether it has an `after`.
    pub fn sides(action: &str) -> (bool, bool) {
        match action {
            "create" | "read" => (false, true),
            "update" | "replace" => (true, true),
            "delete" => (true, false),
            _ => (false, false),
        }
    }

    pub(super) fn matching(test: impl Fn(Mode, &str) -> bool) -> Actions {
        let pairs = pairs().filter(|&(_, mode, action)| test(mode, action));
        Actions(pairs.map(|(bit, ..)| bit).sum())
    }

    /// The actions in the set, each once.
    pub(super) fn names(self) -> Vec<&'static str> {
        let has = |name: &&str| self.any(|_, action| action == *name);
        ACTIONS.into_iter().filter(has).collect()
    }

    pub(super) fn any(self, test: impl Fn(Mode, &str) -> bool) -> bool {
        (self & Actions::matching(test)).0 != 0
    }

    pub(super) fn admits_resources(self) -> bool {
        self.any(|mode, action| mode == Mode::Managed && !matches!(action, "read" | "open"))
    }
}

impl Default for Actions {
    fn default() -> Actions {
        Actions((1 << (MODES.len() * ACTIONS.len())) - 1)
    }
}

impl BitAnd for Actions {
    type Output = Actions;

    fn bitand(self, other: Actions) -> Actions {
        Actions(self.0 & other.0)
    }
}

impl BitOr for Actions {
    type Output = Actions;

    fn bitor(self, other: Actions) -> Actions {
        Actions(self.0 | other.0)
    }
}

impl Not for Actions {
    type Output = Actions;

    fn not(self) -> Actions {
        Actions(Actions::default().0 & !self.0)
    }
}
