//! Describes the running command for the log, with its secrets masked.

use crate::model::{AttrPath, Secrets};
use crate::state::format::TxnSecrets;
use crate::state::{Snapshot, random_hex};

/// What the log says of the command that is running.
#[derive(Clone, Default)]
pub struct RunInfo {
    pub command: Vec<CommandWord>,
    pub user: String,
    pub host: String,
    pub actor: Option<String>,
    pub reason: Option<String>,
    pub git_revision: Option<String>,
    /// The secrets to mask before any of these fields is stored, since the log keeps them for ever.
    pub secrets: Secrets,
}

/// A word of a command line. The value of a flag may be a secret.
#[derive(Clone)]
pub enum CommandWord {
    Plain(String),
    /// `flag` is what precedes the value within the word, if anything.
    Value {
        flag: String,
        value: String,
    },
}

impl RunInfo {
    /// The reason with secrets masked. Call `State::known_secrets` first, to include the state's.
    pub fn masked_reason(&self) -> Option<String> {
        Some(self.secrets.mask_quotations(self.reason.as_ref()?))
    }

    /// Adds the sensitive values of all records and outputs to the run's secrets, and returns
    /// those.
    pub(in crate::state) fn collect_secrets(&self, snapshot: &Snapshot) -> &Secrets {
        for record in snapshot.records() {
            let values = &record.resource.values;
            self.secrets.add_seen(&values.attributes, &values.sensitive);
        }
        for output in snapshot.outputs().values().filter(|it| it.sensitive) {
            self.secrets.add_seen(&output.value, &[AttrPath::default()]);
        }
        &self.secrets
    }

    /// The command line for the clear part of an entry, with a placeholder for each flag's value.
    pub(super) fn public_command(&self) -> String {
        // Random, since a hash of a short value could be guessed.
        self.command_line(|_| format!("<sealed:{}>", random_hex::<4>()))
    }

    /// The secret part of a new entry, which holds the command line with its values.
    pub(in crate::state) fn txn_secrets(&self) -> TxnSecrets {
        TxnSecrets {
            command: Some(self.command_line(|value| self.secrets.mask_quotations(value))),
            ..TxnSecrets::default()
        }
    }

    fn command_line(&self, show: impl Fn(&str) -> String) -> String {
        let words = self.command.iter().map(|word| match word {
            CommandWord::Plain(text) => self.secrets.mask_copies(text),
            CommandWord::Value { flag, value } => format!("{flag}{}", show(value)),
        });
        words.collect::<Vec<_>>().join(" ")
    }
}
