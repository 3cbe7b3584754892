//! Builds the signed start and finish of a transaction, and appends entries to the log.

use std::collections::BTreeMap;

use crate::model::{AttrPath, Secrets};
use crate::state::commit::HeadDraft;
use crate::state::format::{
    EntryRef, LogPage, ObjectKind, StoredEntry, TxnFinish, TxnSecrets, TxnStart,
};
use crate::state::id::{now, random_hex};
use crate::state::keys::{SignaturePurpose, Signed};
use crate::state::{LoggedChange, Result, State, TxnId, TxnKind, TxnStatus};

const ENTRIES_IN_PAGE: usize = 32;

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
    /// The reason with secrets masked. Call [`State::known_secrets`] first, to include the state's.
    pub fn masked_reason(&self) -> Option<String> {
        Some(self.secrets.mask_quotations(self.reason.as_ref()?))
    }

    fn command_line(&self, show: impl Fn(&str) -> String) -> String {
        let words = self.command.iter().map(|word| match word {
            CommandWord::Plain(text) => self.secrets.mask_copies(text),
            CommandWord::Value { flag, value } => format!("{flag}{}", show(value)),
        });
        words.collect::<Vec<_>>().join(" ")
    }
}

impl State {
    /// Adds the sensitive values of all records and outputs to the run's secrets, and returns
    /// those.
    pub fn known_secrets(&self) -> &Secrets {
        let (secrets, snapshot) = (&self.run().secrets, self.snapshot());
        for record in snapshot.records() {
            let values = &record.resource.values;
            secrets.add_seen(&values.attributes, &values.sensitive);
        }
        for output in snapshot.outputs().values().filter(|it| it.sensitive) {
            secrets.add_seen(&output.value, &[AttrPath::default()]);
        }
        secrets
    }

    /// The start of a transaction of this run, now and on the newest head.
    pub(in crate::state) fn new_txn_start(&self, kind: TxnKind) -> TxnStart {
        // Collects the state's secrets, since the command and the reason may quote any of them.
        self.known_secrets();
        let (run, started) = (self.run(), now());
        TxnStart {
            id: TxnId::starting(started),
            kind,
            after_head: self.snapshot().head.number,
            // Random, since a hash of a short value could be guessed.
            command: run.command_line(|_| format!("<sealed:{}>", random_hex::<4>())),
            user: run.user.clone(),
            host: run.host.clone(),
            started,
            version: env!("CARGO_PKG_VERSION").into(),
            signer: self.signer().map(Into::into),
            actor: run.actor.clone(),
            reason: run.masked_reason(),
            git_revision: run.git_revision.clone(),
            plan: None,
            plan_digest: None,
            policies: None,
            judges_moves: false,
            judges_deferred_reads: false,
        }
    }

    pub(in crate::state) fn txn_secrets(&self) -> TxnSecrets {
        let run = self.run();
        TxnSecrets {
            command: Some(run.command_line(|value| run.secrets.mask_quotations(value))),
            ..TxnSecrets::default()
        }
    }
}

impl TxnFinish {
    pub(in crate::state) fn of(start: &Signed, status: TxnStatus, summary: String) -> TxnFinish {
        TxnFinish {
            start: start.digest(),
            status,
            finished: now(),
            summary,
            changes: Vec::new(),
            policy_changes: Some(Vec::new()),
            approvers: Vec::new(),
            notes: Vec::new(),
        }
    }
}

impl HeadDraft<'_> {
    /// Signs the end of a transaction and logs it, with the diffs moved to the secret part.
    pub fn log_finished(
        &mut self,
        beginning: &TxnStart,
        start: Signed,
        mut ending: TxnFinish,
        error: Option<String>,
    ) -> Result<()> {
        let diffs: BTreeMap<_, _> = (ending.changes.iter_mut())
            .filter_map(|change| Some((change.addr.clone(), change.diff.take()?)))
            .collect();
        let known = &self.state.run().secrets;
        (ending.notes.iter_mut()).for_each(|note| *note = known.mask_copies(note));
        let error = error.map(|error| known.mask_copies(&error));
        let entry = StoredEntry {
            start,
            finish: Some(self.sign(&ending, SignaturePurpose::Finish)?),
            observed: Vec::new(),
            unsealed: !self.next.is_sealed(),
        };
        let secrets = TxnSecrets {
            error,
            diffs,
            ..self.state.txn_secrets()
        };
        self.append_to_log(beginning, &entry, &secrets)
    }

    /// Logs a transaction that begins and ends in this swap.
    pub fn log_at_once(
        &mut self,
        beginning: &TxnStart,
        status: TxnStatus,
        summary: String,
        changes: Vec<LoggedChange>,
    ) -> Result<()> {
        let start = self.sign(beginning, SignaturePurpose::Start)?;
        let mut ending = TxnFinish::of(&start, status, summary);
        ending.changes = changes;
        self.log_finished(beginning, start, ending, None)
    }

    /// Logs a change that a command makes in this swap, and that needs no lock.
    pub fn log_edit(&mut self, summary: String) -> Result<()> {
        let beginning = self.state.new_txn_start(TxnKind::Edit);
        self.log_at_once(&beginning, TxnStatus::Applied, summary, Vec::new())
    }

    pub fn append_to_log(
        &mut self,
        start: &TxnStart,
        entry: &StoredEntry,
        secrets: &TxnSecrets,
    ) -> Result<()> {
        let head = &self.next.head;
        let earlier = (head.log.last()).map_or(0, |last| last.latest_start.unwrap_or(head.number));
        if head.log.len() >= ENTRIES_IN_PAGE {
            let page = LogPage {
                entries: std::mem::take(&mut self.head().log),
                closed: now(),
                older: self.next.head.older_log,
            };
            let page = self.next.codec.encode_clear(ObjectKind::LogPage, &page)?;
            self.head().older_log = Some(self.add(page));
        }
        let object = (self.next.codec).encode(ObjectKind::Transaction, entry, secrets)?;
        let object = self.add(object);
        self.head().log.push(EntryRef {
            id: start.id.clone(),
            object,
            latest_start: Some(earlier.max(start.after_head)),
            plan_digest: start.plan_digest,
        });
        Ok(())
    }
}
