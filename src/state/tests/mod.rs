//! Unit tests for what the binary cannot be made to do: fail at a chosen store operation, count its
//! reads, or sign what it should not. All else is tested through the commands, in
//! `tests/suite/state`.

mod faults;
mod forgeries;
mod fuzz;
mod log;
mod proportion;
mod scale;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use parking_lot::Mutex;
use tempfile::TempDir;

use super::store::{ListedFile, Store, StoreError, StoreOperation, VersionTag};
use super::*;
use crate::model::{Address, Mode, Value};

/// A state in a directory, and identities that need no passphrase.
struct Site {
    directory: TempDir,
}

impl Site {
    fn unsealed() -> Site {
        let directory = tempfile::tempdir().unwrap();
        Site { directory }
    }

    /// Each member is `NAME` or `NAME role:ROLE`. The first seals the state.
    async fn sealed(members: &[&str]) -> Site {
        let site = Site::unsealed();
        site.write_readers(members);
        let state = site
            .open_to_protect(members[0].split(' ').next().unwrap())
            .await;
        let plan = state
            .sealer()
            .plan_sealing(RecoveryChange::FollowFile)
            .unwrap();
        state
            .sealer()
            .seal(&plan, &site.path("shares"))
            .await
            .unwrap();
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn location(&self) -> Location {
        Location::Local(self.path("state"))
    }

    fn identity(&self, name: &str) -> IdentityFile {
        let path = self.path("id").join(name);
        let new = NewIdentity {
            name: name.into(),
            agent_key: None,
            passphrase: None,
        };
        IdentityFile::read(&path)
            .or_else(|_| new.create(&path))
            .unwrap()
    }

    /// Writes the readers file.
    fn write_readers(&self, members: &[&str]) {
        let lines = members.iter().map(|member| {
            let (name, role) = member.split_once(' ').unwrap_or((member, ""));
            format!("{} {role}\n", self.identity(name).member.line())
        });
        std::fs::write(self.path("readers.txt"), String::from_iter(lines)).unwrap();
    }

    /// An opener for the identity `name`. Each identity has its own home, as if on its own machine.
    fn opener(&self, name: &str) -> Opener {
        let ask = Arc::new(|_: &str| Err(std::io::Error::other("no passphrase")));
        let mut keychain = Keychain::new(self.path("id"), name.into(), ask);
        keychain.name = Some(name.into());
        Opener {
            access: AccessSearch::In(self.path("")),
            keychain: Arc::new(keychain),
            home: self.path("homes").join(name),
            aws: AwsEnvironment::default(),
            probes: true,
            run: RunInfo::default(),
            rescue_folders: vec![self.path("unsaved")],
            is_tracked: |_| false,
        }
    }

    async fn open(&self, name: &str) -> Result<State> {
        self.opener(name)
            .open(&self.location(), OpenMode::Values)
            .await
    }

    async fn open_to_protect(&self, name: &str) -> State {
        let opener = self.opener(name);
        opener.open_to_protect(&self.location(), &[]).await.unwrap()
    }

    async fn open_through(&self, name: &str, interceptor: &Arc<StoreInterceptor>) -> Result<State> {
        let mut builder = self
            .opener(name)
            .builder(&self.location(), OpenMode::Write)?;
        let (store, interceptor) = (builder.store, interceptor.clone());
        builder.store = Arc::new(InterceptedStore { store, interceptor });
        builder.open().await
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum InjectedFault {
    /// The operation is not carried out.
    Refused,
    /// It is carried out, and reported as failed.
    AnswerLost,
    /// Neither it nor any later one is carried out.
    Outage,
    /// It is carried out but reported as failed, and no later operation is carried out.
    OutageAfter,
}

/// Counts the operations between a run and its store, and injects a fault into them.
#[derive(Default)]
struct StoreInterceptor {
    /// The fault, and the number of the operation at which it occurs.
    fault: Option<(InjectedFault, usize)>,
    operations: AtomicUsize,
    /// The key and size of each write.
    written: Mutex<Vec<(String, usize)>>,
}

impl StoreInterceptor {
    fn operations(&self) -> usize {
        self.operations.load(Ordering::SeqCst)
    }

    /// The bytes written since the last call.
    fn bytes_written(&self) -> usize {
        self.written.lock().drain(..).map(|it| it.1).sum()
    }

    async fn intercept<T>(
        &self,
        operation: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        let number = self.operations.fetch_add(1, Ordering::SeqCst);
        match self.fault {
            Some((InjectedFault::AnswerLost | InjectedFault::OutageAfter, at)) if number == at => {
                drop(operation.await)
            }
            Some((InjectedFault::Refused, at)) if number == at => {}
            Some((InjectedFault::Outage | InjectedFault::OutageAfter, at)) if number >= at => {}
            _ => return operation.await,
        }
        Err(StoreError::Failed {
            operation: StoreOperation::Write,
            place: "the store".into(),
            cause: "No space left on device".into(),
            denied: false,
        })
    }
}

struct InterceptedStore {
    store: Arc<dyn Store>,
    interceptor: Arc<StoreInterceptor>,
}

#[async_trait]
impl Store for InterceptedStore {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.interceptor.intercept(self.store.get(key)).await
    }

    async fn get_tagged(&self, key: &str) -> Result<Option<(Vec<u8>, VersionTag)>, StoreError> {
        self.interceptor.intercept(self.store.get_tagged(key)).await
    }

    async fn put(&self, key: &str, bytes: Vec<u8>) -> Result<(), StoreError> {
        (self.interceptor.written.lock()).push((key.into(), bytes.len()));
        self.interceptor.intercept(self.store.put(key, bytes)).await
    }

    async fn put_if(
        &self,
        key: &str,
        bytes: Vec<u8>,
        expected: Option<&VersionTag>,
    ) -> Result<Option<VersionTag>, StoreError> {
        (self.interceptor.written.lock()).push((key.into(), bytes.len()));
        self.interceptor
            .intercept(self.store.put_if(key, bytes, expected))
            .await
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        self.interceptor.intercept(self.store.delete(key)).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>, StoreError> {
        self.interceptor.intercept(self.store.list(folder)).await
    }
}

fn address(text: &str) -> Address {
    text.parse().unwrap()
}

fn put(address: &Address, content: &str) -> RecordChange {
    let facts = Facts {
        mode: Mode::Managed,
        type_name: "dns_zone".into(),
        provider_source: "registry.opentofu.org/acme/dns".into(),
        provider_key: "dns".into(),
        provider_version: "1.4.0".into(),
        schema_version: 0,
        tainted: false,
        deposed: false,
        dependencies: Vec::new(),
        references: Default::default(),
        lifecycle: Lifecycle::default(),
        mark: None,
        read_at: None,
        provider_address: None,
        provider_claimant: None,
        claimants: Vec::new(),
    };
    let values = Values {
        attributes: Value::map([("content", content.into())]),
        ..Values::default()
    };
    RecordChange {
        address: address.clone(),
        action: RecordAction::Create,
        write: RecordWrite::Put(Resource { facts, values }),
        diff: None,
    }
}

fn writing(addresses: &[Address]) -> BeginRequest {
    BeginRequest {
        writes: addresses.into(),
        ..BeginRequest::default()
    }
}

fn policy(name: &str, text: &str) -> PolicyEdit {
    PolicyEdit {
        name: name.into(),
        text: text.into(),
        terms: serde_json::Value::Null,
    }
}

/// One transaction that records these changes at once.
async fn apply(state: &State, changes: Vec<RecordChange>) {
    let addresses: Vec<_> = changes.iter().map(|it| it.address.clone()).collect();
    let transaction = state
        .transactions()
        .begin(writing(&addresses))
        .await
        .unwrap();
    transaction.record(changes).await.unwrap();
    transaction.finish(FinishRequest::default()).await.unwrap();
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, class: ErrorClass, text: &str) {
    let error = result.err().expect("it should have failed");
    assert!(error.to_string().contains(text), "{error}");
    assert_eq!(error.class(), class, "{error}");
}
