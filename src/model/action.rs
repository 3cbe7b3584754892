//! What kind of thing a node is, and what a plan does with it.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Managed,
    Data,
    Ephemeral,
    Call,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Create,
    Update,
    Replace,
    Delete,
    Read,
    NoOp,
    Open,
    Call,
    Move,
    /// Drops a record, and leaves its object alone.
    Forget,
}

impl Mode {
    pub const ALL: [Mode; 4] = [Mode::Managed, Mode::Data, Mode::Ephemeral, Mode::Call];

    pub fn as_str(self) -> &'static str {
        match self {
            Mode::Managed => "managed",
            Mode::Data => "data",
            Mode::Ephemeral => "ephemeral",
            Mode::Call => "call",
        }
    }

    /// The member of a provider struct that holds the types of this mode.
    pub fn table(self) -> &'static str {
        match self {
            Mode::Managed => "#Resource",
            Mode::Data => "#Data",
            Mode::Ephemeral => "#Ephemeral",
            Mode::Call => "#Function",
        }
    }

    /// What a message calls a type of this mode.
    pub fn noun(self) -> &'static str {
        match self {
            Mode::Managed => "resource type",
            Mode::Data => "data source",
            Mode::Ephemeral => "ephemeral resource",
            Mode::Call => "function",
        }
    }
}

impl Action {
    pub const ALL: [Action; 10] = [
        Action::Create,
        Action::Update,
        Action::Replace,
        Action::Delete,
        Action::Read,
        Action::Open,
        Action::Call,
        Action::Move,
        Action::Forget,
        Action::NoOp,
    ];

    /// Whether it gives a managed resource new values.
    pub fn writes(self, mode: Mode) -> bool {
        mode == Mode::Managed && matches!(self, Action::Create | Action::Update | Action::Replace)
    }

    /// Whether it destroys the object of a managed resource.
    pub fn destroys(self, mode: Mode) -> bool {
        mode == Mode::Managed && matches!(self, Action::Delete | Action::Replace)
    }

    /// Whether it leaves the object as it is, and keeps managing it.
    pub fn keeps(self) -> bool {
        matches!(self, Action::NoOp | Action::Move)
    }

    /// Whether rules see a `before` in a change with this action.
    pub fn has_before(self) -> bool {
        matches!(self, Action::Update | Action::Replace | Action::Delete)
    }

    /// Whether rules see an `after` in a change with this action.
    pub fn has_after(self) -> bool {
        matches!(
            self,
            Action::Create | Action::Update | Action::Replace | Action::Read
        )
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Action::Create => "create",
            Action::Update => "update",
            Action::Replace => "replace",
            Action::Delete => "delete",
            Action::Read => "read",
            Action::NoOp => "no-op",
            Action::Open => "open",
            Action::Call => "call",
            Action::Move => "move",
            Action::Forget => "forget",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
