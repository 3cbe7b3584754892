//! Builds the signed start and finish of a transaction, and appends entries to a draft's log.
//!
//! Entries are only ever appended, and the run's secrets are masked in them first, since the log
//! keeps them for ever.

use std::collections::BTreeMap;

use crate::state::format::{
    EntryRef, LogPage, ObjectKind, StoredEntry, TxnFinish, TxnSecrets, TxnStart,
};
use crate::state::heads::HeadDraft;
use crate::state::id::now;
use crate::state::keys::{Document, SignaturePurpose, Signed};
use crate::state::{LoggedChange, Result, TxnId, TxnKind, TxnStatus};

const ENTRIES_IN_PAGE: usize = 32;

/// The start of a transaction of this run, now and on the draft's base.
pub fn new_start(draft: &HeadDraft, kind: TxnKind) -> TxnStart {
    let (run, base) = (draft.run(), draft.base());
    // The command and the reason may quote any of the state's secrets.
    run.collect_secrets(base);
    let started = now();
    TxnStart {
        id: TxnId::starting(started),
        kind,
        after_head: base.head().number,
        command: run.public_command(),
        user: run.user.clone(),
        host: run.host.clone(),
        started,
        version: env!("CARGO_PKG_VERSION").into(),
        signer: draft.access().signer().map(Into::into),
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

/// Signs the end of a transaction and logs it, with the diffs moved to the secret part.
pub fn append_finished(
    draft: &mut HeadDraft,
    start: &TxnStart,
    signed_start: Signed,
    mut finish: TxnFinish,
    error: Option<String>,
) -> Result<()> {
    let diffs: BTreeMap<_, _> = (finish.changes.iter_mut())
        .filter_map(|change| Some((change.addr.clone(), change.diff.take()?)))
        .collect();
    let run = draft.run();
    (finish.notes.iter_mut()).for_each(|note| *note = run.secrets.mask_copies(note));
    let entry = StoredEntry {
        start: signed_start,
        finish: Some(draft.sign(&finish, SignaturePurpose::Finish)?),
        observed: Vec::new(),
        unsealed: !draft.snapshot().is_sealed(),
    };
    let secrets = TxnSecrets {
        error: error.map(|error| run.secrets.mask_copies(&error)),
        diffs,
        ..run.txn_secrets()
    };
    append(draft, start, &entry, &secrets)
}

/// Logs a transaction that begins and ends in this swap.
pub fn append_at_once(
    draft: &mut HeadDraft,
    start: &TxnStart,
    status: TxnStatus,
    summary: String,
    changes: Vec<LoggedChange>,
) -> Result<()> {
    let signed_start = draft.sign(start, SignaturePurpose::Start)?;
    let finish = TxnFinish {
        changes,
        ..TxnFinish::of(&signed_start, status, summary)
    };
    append_finished(draft, start, signed_start, finish, None)
}

/// Logs a change that a command makes in this swap, and that needs no lock.
pub fn append_edit(draft: &mut HeadDraft, summary: String) -> Result<()> {
    let start = new_start(draft, TxnKind::Edit);
    append_at_once(draft, &start, TxnStatus::Applied, summary, Vec::new())
}

/// Appends an entry as it is. A full log first moves out of the head, into a page.
pub fn append(
    draft: &mut HeadDraft,
    start: &TxnStart,
    entry: &StoredEntry,
    secrets: &TxnSecrets,
) -> Result<()> {
    let head = draft.head_mut();
    let earlier = (head.log.last()).map_or(0, |last| last.latest_start.unwrap_or(head.number));
    if head.log.len() >= ENTRIES_IN_PAGE {
        let page = LogPage {
            entries: std::mem::take(&mut head.log),
            closed: now(),
            older: head.older_log,
        };
        let page = (draft.snapshot().codec()).encode_clear(ObjectKind::LogPage, &page)?;
        draft.head_mut().older_log = Some(draft.add(page));
    }
    let object = (draft.snapshot().codec()).encode(ObjectKind::Transaction, entry, secrets)?;
    let object = draft.add(object);
    draft.head_mut().log.push(EntryRef {
        id: start.id.clone(),
        object,
        latest_start: Some(earlier.max(start.after_head)),
        plan_digest: start.plan_digest,
    });
    Ok(())
}

/// Writes the whole log again with the draft's keys. `entries` must be all of it, oldest first.
pub fn replace_all(draft: &mut HeadDraft, entries: &[(StoredEntry, TxnSecrets)]) -> Result<()> {
    let head = draft.head_mut();
    (head.log, head.older_log) = (Vec::new(), None);
    for (entry, secrets) in entries {
        let start = entry.start.read(&Document::TxnStart)?;
        append(draft, &start, entry, secrets)?;
    }
    Ok(())
}
