//! Sets of (mode, action) pairs, which track the kinds of change that a guard lets through.

use std::ops::{BitAnd, BitOr, Not};

use crate::model::Mode;

const MODES: [Mode; 4] = [Mode::Managed, Mode::Data, Mode::Ephemeral, Mode::Call];
const ACTIONS: [&str; 10] = [
    "create", "update", "replace", "delete", "read", "open", "call", "move", "forget", "no-op",
];

/// A bit set of (mode, action) pairs. The default has every pair.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ActionSet(u64);

fn pairs() -> impl Iterator<Item = (u64, Mode, &'static str)> {
    let all = MODES.iter().flat_map(|&m| ACTIONS.map(|it| (m, it)));
    (all.zip(0..)).map(|((mode, action), number)| (1 << number, mode, action))
}

impl ActionSet {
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

    pub(super) fn matching(test: impl Fn(Mode, &str) -> bool) -> ActionSet {
        let pairs = pairs().filter(|&(_, mode, action)| test(mode, action));
        ActionSet(pairs.map(|(bit, ..)| bit).sum())
    }

    /// The actions in the set, each once.
    pub(super) fn names(self) -> Vec<&'static str> {
        let has = |name: &&str| self.any(|_, action| action == *name);
        ACTIONS.into_iter().filter(has).collect()
    }

    pub(super) fn any(self, test: impl Fn(Mode, &str) -> bool) -> bool {
        (self & ActionSet::matching(test)).0 != 0
    }

    /// Whether the set has a change to a managed resource.
    pub(super) fn includes_managed(self) -> bool {
        self.any(|mode, action| mode == Mode::Managed && !matches!(action, "read" | "open"))
    }
}

impl Default for ActionSet {
    fn default() -> ActionSet {
        ActionSet((1 << (MODES.len() * ACTIONS.len())) - 1)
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
