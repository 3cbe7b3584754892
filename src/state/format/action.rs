//! What a transaction did to a record, as the log and a plan's outline name it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::Action;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RecordAction {
    Create,
    Update,
    Replace,
    Delete,
    Read,
    NoOp,
    Open,
    Call,
    Move,
    /// Dropped the record, and left its object alone.
    Forget,
    Import,
    /// Recorded what the provider read.
    Refresh,
    /// Changed the record, and left its object alone.
    Rewrite,
    /// Set an object aside for its replacement.
    Depose,
    /// Recorded a change from a rescue file.
    Restore,
    /// A create failed, and left an object behind.
    Tainted,
    /// An update or a delete failed, and left the object changed.
    Partial,
    /// The outcome of a change is unknown.
    Unsettled,
    /// The text of an action that only another release knows. It is kept, so that its log opens.
    #[serde(untagged)]
    Other(Box<str>),
}

impl RecordAction {
    /// Whether it writes a record and leaves its object as it is.
    pub fn is_bookkeeping(&self) -> bool {
        matches!(self, Self::Refresh | Self::Rewrite | Self::Move)
    }

    /// Whether a plan carries it out by writing a record, without a provider.
    pub fn needs_no_provider(&self) -> bool {
        matches!(self, Self::Move | Self::Import | Self::Rewrite)
    }

    /// Whether it stands for a change that failed and left something behind.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Tainted | Self::Partial | Self::Unsettled)
    }
}

impl From<Action> for RecordAction {
    fn from(action: Action) -> RecordAction {
        match action {
            Action::Create => RecordAction::Create,
            Action::Update => RecordAction::Update,
            Action::Replace => RecordAction::Replace,
            Action::Delete => RecordAction::Delete,
            Action::Read => RecordAction::Read,
            Action::NoOp => RecordAction::NoOp,
            Action::Open => RecordAction::Open,
            Action::Call => RecordAction::Call,
            Action::Move => RecordAction::Move,
            Action::Forget => RecordAction::Forget,
        }
    }
}

/// People are shown the text that is stored.
impl fmt::Display for RecordAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::RecordAction::{self, *};

    #[test]
    fn every_action_keeps_its_stored_text() {
        for (action, text) in [
            (Create, "create"),
            (Update, "update"),
            (Replace, "replace"),
            (Delete, "delete"),
            (Read, "read"),
            (NoOp, "no-op"),
            (Open, "open"),
            (Call, "call"),
            (Move, "move"),
            (Forget, "forget"),
            (Import, "import"),
            (Refresh, "refresh"),
            (Rewrite, "rewrite"),
            (Depose, "depose"),
            (Restore, "restore"),
            (Tainted, "tainted"),
            (Partial, "partial"),
            (Unsettled, "unsettled"),
            (Other("adopt".into()), "adopt"),
        ] {
            let json = format!("\"{text}\"");
            assert_eq!(action.to_string(), text);
            assert_eq!(serde_json::to_string(&action).unwrap(), json);
            assert_eq!(serde_json::from_str::<RecordAction>(&json).unwrap(), action);
        }
    }
}
