//! Puts a `State` together from its parts.

use std::sync::Arc;

use super::access::Access;
use super::audit::Auditor;
use super::copies::Copies;
use super::editor::RecordEditor;
use super::gc::GarbageCollector;
use super::heads::HeadStore;
use super::known_store::KnownStore;
use super::locks::LockManager;
use super::log::Log;
use super::plans::PlanStore;
use super::policies::PolicyStore;
use super::rescue::Rescuer;
use super::sealer::Sealer;
use super::storage::Storage;
use super::transaction::TxnManager;
use super::transfer::Transfer;
use super::{Opener, RunInfo, Snapshot};
use crate::model::Secrets;

/// An open state. Each part is given the parts that it needs, and none knows the `State`.
pub struct State {
    run: Arc<RunInfo>,
    storage: Arc<Storage>,
    access: Arc<Access>,
    heads: Arc<HeadStore>,
    log: Arc<Log>,
    plans: Arc<PlanStore>,
    transactions: TxnManager,
    locks: LockManager,
    policies: PolicyStore,
    editor: RecordEditor,
    sealer: Sealer,
    garbage: GarbageCollector,
    auditor: Auditor,
    transfer: Transfer,
}

impl State {
    /// Reads nothing yet. Without a `known_store`, rollbacks go unnoticed.
    pub(super) fn new(
        opener: &Opener,
        storage: Storage,
        access: Access,
        known_store: Option<KnownStore>,
    ) -> State {
        let run = Arc::new(opener.run.clone());
        let (storage, access) = (Arc::new(storage), Arc::new(access));
        let (store, trust) = (storage.store(), access.trust());
        let heads = Arc::new(HeadStore::new(&storage, &access, &run, known_store));
        let log = Arc::new(Log::new(store, trust, &heads));
        let copies = Arc::new(Copies::new(store, &heads));
        let plans = Arc::new(PlanStore::new(&storage, &access, &heads, &run.user));
        let rescuer = Rescuer::new(&opener.rescue_folders);
        let transactions = TxnManager::new(&storage, &access, &heads, &plans, &copies, rescuer);
        State {
            locks: LockManager::new(&heads),
            policies: PolicyStore::new(store, &heads, &log),
            editor: RecordEditor::new(&heads, &transactions),
            sealer: Sealer::new(&storage, &access, &heads, &plans, &copies),
            garbage: GarbageCollector::new(store, &access, &heads, &plans),
            auditor: Auditor::new(&storage, &access, &heads, &log),
            transfer: Transfer::new(&storage, &access, &heads, opener),
            run,
            storage,
            access,
            heads,
            log,
            plans,
            transactions,
        }
    }

    pub fn run(&self) -> &RunInfo {
        &self.run
    }

    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    pub fn access(&self) -> &Access {
        &self.access
    }

    pub fn heads(&self) -> &HeadStore {
        &self.heads
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    pub fn plans(&self) -> &PlanStore {
        &self.plans
    }

    pub fn transactions(&self) -> &TxnManager {
        &self.transactions
    }

    pub fn locks(&self) -> &LockManager {
        &self.locks
    }

    pub fn policies(&self) -> &PolicyStore {
        &self.policies
    }

    pub fn editor(&self) -> &RecordEditor {
        &self.editor
    }

    pub fn sealer(&self) -> &Sealer {
        &self.sealer
    }

    pub fn garbage(&self) -> &GarbageCollector {
        &self.garbage
    }

    pub fn auditor(&self) -> &Auditor {
        &self.auditor
    }

    pub fn transfer(&self) -> &Transfer {
        &self.transfer
    }

    /// The newest snapshot that this process has read or written.
    pub fn snapshot(&self) -> Snapshot {
        self.heads.snapshot()
    }

    /// False for a sealed state that was opened without a key.
    pub fn has_values(&self) -> bool {
        !self.snapshot().is_sealed() || self.access.signer().is_some()
    }

    /// The run's secrets, with the sensitive values of all current records and outputs among them.
    pub fn known_secrets(&self) -> &Secrets {
        self.run.collect_secrets(&self.snapshot())
    }
}
