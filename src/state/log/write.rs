//! Adding to the log.

use std::collections::BTreeMap;

use crate::model::{AttrPath, Secrets};
use crate::state::commit::Draft;
use crate::state::format::{Beginning, Ending, Entry, EntryRef, LogPage, ObjectKind, SecretPart};
use crate::state::id::{now, random_hex};
use crate::state::keys::{Domain, Signed};
use crate::state::{Kind, LoggedChange, Result, State, Status, TxnId};

const ENTRIES_IN_PAGE: usize = 32;

/// What the log says of the command that is running.
#[derive(Clone, Default)]
pub struct Run {
    pub command: Vec<Word>,
    pub user: String,
    pub host: String,
    pub actor: Option<String>,
    pub reason: Option<String>,
    pub git_revision: Option<String>,
    /// What none of this may hold once it is stored. A secret outlives its rotation in a log.
    pub secrets: Secrets,
}

/// A word of a command line. The value of a flag may be a secret.
#[derive(Clone)]
pub enum Word {
    Plain(String),
    /// `flag` is what precedes the value within the word, if anything.
    Value {
        flag: String,
        value: String,
    },
}

impl Run {
    /// As it may be stored, once [`State::known_secrets`] has added the state's.
    pub fn masked_reason(&self) -> Option<String> {
        Some(self.secrets.mask_quotations(self.reason.as_ref()?))
    }

    fn command_line(&self, show: impl Fn(&str) -> String) -> String {
        let words = self.command.iter().map(|word| match word {
            Word::Plain(text) => self.secrets.mask_copies(text),
            Word::Value { flag, value } => format!("{flag}{}", show(value)),
        });
        words.collect::<Vec<_>>().join(" ")
    }
}

impl State {
    /// The run's secrets, with all that the state holds now.
    pub fn known_secrets(&self) -> &Secrets {
        let (secrets, snapshot) = (&self.run().secrets, self.snapshot());
        for record in snapshot.records() {
            let values = &record.resource.values;
            secrets.see(&values.attributes, &values.sensitive);
        }
        for output in snapshot.outputs().values().filter(|it| it.sensitive) {
            secrets.see(&output.value, &[AttrPath::default()]);
        }
        secrets
    }

    /// The start of a transaction of this run, now and on the newest head.
    pub(in crate::state) fn beginning(&self, kind: Kind) -> Beginning {
        // The command and the reason may quote any of them.
        self.known_secrets();
        let (run, started) = (self.run(), now());
        Beginning {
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

    pub(in crate::state) fn secret_part(&self) -> SecretPart {
        let run = self.run();
        SecretPart {
            command: Some(run.command_line(|value| run.secrets.mask_quotations(value))),
            ..SecretPart::default()
        }
    }
}

impl Ending {
    pub(in crate::state) fn of(start: &Signed, status: Status, summary: String) -> Ending {
        Ending {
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

impl Draft<'_> {
    /// Signs the end of a transaction and logs it, with the diffs moved to the secret part.
    pub fn log_finished(
        &mut self,
        beginning: &Beginning,
        start: Signed,
        mut ending: Ending,
        error: Option<String>,
    ) -> Result<()> {
        let diffs: BTreeMap<_, _> = (ending.changes.iter_mut())
            .filter_map(|change| Some((change.addr.clone(), change.diff.take()?)))
            .collect();
        let known = &self.state.run().secrets;
        (ending.notes.iter_mut()).for_each(|note| *note = known.mask_copies(note));
        let error = error.map(|error| known.mask_copies(&error));
        let entry = Entry {
            start,
            finish: Some(self.sign(&ending, Domain::Finish)?),
            observed: Vec::new(),
            unsealed: !self.next.is_sealed(),
        };
        let secrets = SecretPart {
            error,
            diffs,
            ..self.state.secret_part()
        };
        self.append_to_log(beginning, &entry, &secrets)
    }

    /// Logs a transaction that begins and ends in this swap.
    pub fn log_at_once(
        &mut self,
        beginning: &Beginning,
        status: Status,
        summary: String,
        changes: Vec<LoggedChange>,
    ) -> Result<()> {
        let start = self.sign(beginning, Domain::Start)?;
        let mut ending = Ending::of(&start, status, summary);
        ending.changes = changes;
        self.log_finished(beginning, start, ending, None)
    }

    /// Logs a change that a command makes in this swap, and that needs no lock.
    pub fn log_edit(&mut self, summary: String) -> Result<()> {
        let beginning = self.state.beginning(Kind::Edit);
        self.log_at_once(&beginning, Status::Applied, summary, Vec::new())
    }

    pub fn append_to_log(
        &mut self,
        start: &Beginning,
        entry: &Entry,
        secrets: &SecretPart,
    ) -> Result<()> {
        let head = &self.next.head;
        let earlier = (head.log.last()).map_or(0, |last| last.latest_start.unwrap_or(head.number));
        if head.log.len() >= ENTRIES_IN_PAGE {
            let page = LogPage {
                entries: std::mem::take(&mut self.head().log),
                closed: now(),
                older: self.next.head.older_log,
            };
            let page = self.next.vault.encode_clear(ObjectKind::LogPage, &page)?;
            self.head().older_log = Some(self.add(page));
        }
        let object = (self.next.vault).encode(ObjectKind::Transaction, entry, secrets)?;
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
