//! Plans that are sealed in a file, or stored beside the state.
//!
//! Stored plans and approvals are not referenced by the head, so that a reader, who may not swap
//! the head, can still propose a change. Each carries a signature of its own instead.

mod approvals;
mod file;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::access::{Access, Operation};
use super::error::{LookupError, Refusal, RequestError};
use super::format::{ObjectCodec, ObjectKind};
use super::heads::HeadStore;
use super::id::{now, whole_seconds};
use super::keys::{Document, SignaturePurpose, Signed};
use super::record::base64_text;
use super::storage::Storage;
use super::store::{Store, put_and_confirm, run_concurrently};
use super::{Digest, Error, Expectations, PlanId, ReaderKey, RecordAction, Result};
use super::{SigningKey, Snapshot, TrustFault};
use crate::model::Address;
pub(super) use approvals::Approvals;
pub use approvals::{Approval, ApprovalCount, ApprovalRequirement};
pub use file::SealedPlan;

const FOLDER: &str = "plans";
const PLAN: &str = ".plan";
const STALE: &str = ".stale";
const MIN_ID_DIGITS: usize = 6;

/// What is readable of a stored plan without a key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PlanOutline {
    pub add: usize,
    pub change: usize,
    pub destroy: usize,
    pub actions: Vec<(Address, RecordAction)>,
    /// What each change reads.
    pub edges: BTreeMap<Address, Vec<Address>>,
    pub expect: Expectations,
    pub note: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredPlan {
    pub id: PlanId,
    /// The digest of the plan's body.
    pub digest: Digest,
    pub author: String,
    pub created: Timestamp,
    /// Orders the plans that were stored within the same second, since `created` is in whole ones.
    #[serde(default)]
    nanosecond: i32,
    pub expires: Timestamp,
    pub outline: PlanOutline,
}

#[derive(Serialize, Deserialize)]
struct Body(#[serde(with = "base64_text")] Vec<u8>);

/// A stored plan whose signature, id and body have been checked against one another.
struct VerifiedPlan {
    plan: StoredPlan,
    signed: Signed,
    author: Option<SigningKey>,
    data_key: Option<ReaderKey>,
    /// `None` for a run without a key.
    body: Option<Body>,
}

fn key_of(name: impl std::fmt::Display, suffix: &str) -> String {
    format!("{FOLDER}/{name}{suffix}")
}

/// The file names of the stored plans, their approvals and their stale marks. Other files in the
/// folder do not belong to the state.
async fn file_names(store: &dyn Store) -> Result<Vec<String>> {
    let is_own = |name: &String| {
        name.split_once('.')
            .is_some_and(|(id, _)| PlanId::is_valid(id))
    };
    let listed = store.list(FOLDER).await?.into_iter();
    Ok(listed.map(|file| file.name).filter(is_own).collect())
}

pub(super) async fn plan_keys(store: &dyn Store) -> Result<Vec<String>> {
    let names = file_names(store).await?;
    Ok(names.iter().map(|name| key_of(name, "")).collect())
}

/// The stored plans and their approvals, and the sealing of plan files.
///
/// Invariant: a plan's body is handed out only if it matches its digest and, in a sealed state, a
/// member has signed it. An approval counts only for the digest that it signs.
pub struct PlanStore {
    storage: Arc<Storage>,
    access: Arc<Access>,
    heads: Arc<HeadStore>,
    /// The author of a plan in an unsealed state, where there is no signer.
    user: String,
}

impl PlanStore {
    pub(super) fn new(
        storage: &Arc<Storage>,
        access: &Arc<Access>,
        heads: &Arc<HeadStore>,
        user: &str,
    ) -> PlanStore {
        PlanStore {
            storage: storage.clone(),
            access: access.clone(),
            heads: heads.clone(),
            user: user.into(),
        }
    }

    pub async fn put(
        &self,
        body: &[u8],
        outline: PlanOutline,
        ttl: Duration,
    ) -> Result<StoredPlan> {
        self.authorize(Operation::StorePlan)?;
        // A stored plan names its state's lineage.
        self.heads.create_if_absent().await?;
        let snapshot = self.heads.snapshot();
        self.storage.update_gitignore(snapshot.head())?;
        let digest = Digest::of(body);
        let precise = Timestamp::now();
        let created = whole_seconds(precise);
        let plan = StoredPlan {
            id: PlanId::of(&digest),
            digest,
            author: self.access.signer().unwrap_or(&self.user).into(),
            created,
            nanosecond: precise.subsec_nanosecond(),
            expires: created.checked_add(ttl).unwrap_or(Timestamp::MAX),
            outline,
        };
        let signed = self
            .access
            .sign(&snapshot, &plan, SignaturePurpose::StoredPlan)?;
        let object = snapshot
            .codec()
            .encode(ObjectKind::Plan, &signed, &Body(body.into()))?;
        let key = key_of(&plan.id, PLAN);
        put_and_confirm(self.store(), &key, &object, None).await?;
        // The same plan may have been there already, so the digest decides.
        let found = self.open_stored(&snapshot, plan.id.as_str()).await?;
        let same = found.map(|it| it.plan).filter(|it| it.digest == digest);
        same.ok_or_else(|| RequestError::PlanIdTaken(plan.id).into())
    }

    /// A digest that changes whenever a plan is stored, approved or removed. The head does not show
    /// these events.
    pub async fn fingerprint(&self) -> Result<Digest> {
        let listed = self.store().list(FOLDER).await?.into_iter();
        let mut files = Vec::from_iter(listed.map(|it| format!("{} {}\n", it.name, it.modified)));
        files.sort();
        Ok(Digest::of(files.concat().as_bytes()))
    }

    /// Newest first.
    pub async fn list(&self) -> Result<Vec<StoredPlan>> {
        let opened = self.open_all_stored(&self.heads.snapshot()).await?;
        let mut plans: Vec<_> = opened.into_iter().map(|opened| opened.plan).collect();
        plans.sort_by_key(|plan| (Reverse((plan.created, plan.nanosecond)), plan.id.clone()));
        Ok(plans)
    }

    /// The plan and its body. Six digits of the id will do.
    pub async fn get(&self, id: &str) -> Result<(StoredPlan, Vec<u8>)> {
        let prefix = format!("plan-{}", id.strip_prefix("plan-").unwrap_or(id));
        let mut ids = self.stored_ids().await?;
        ids.retain(|id| id.starts_with(&prefix) && prefix.len() >= "plan-".len() + MIN_ID_DIGITS);
        if ids.len() > 1 {
            let (id, matches) = (id.into(), ids);
            return Err(LookupError::SeveralPlans { id, matches }.into());
        }
        let snapshot = self.heads.snapshot();
        let Some(whole) = ids.first() else {
            return Err(no_plan(id));
        };
        let opened = (self.open_stored(&snapshot, whole).await?).ok_or_else(|| no_plan(id))?;
        if let Some(key) = &opened.author {
            self.require_member(&snapshot, key, Document::StoredPlan(whole.clone()))?;
        }
        Ok((opened.plan, opened.body.ok_or(Refusal::NoKey)?.0))
    }

    /// Marks a plan as stale, and returns when it was first marked.
    pub async fn mark_stale(&self, id: &PlanId) -> Result<Timestamp> {
        if let Some(marked) = self.stale_since(id).await? {
            return Ok(marked);
        }
        self.authorize(Operation::CollectPlans)?;
        let mark = now().to_string().into_bytes();
        self.store().put(&key_of(id, STALE), mark).await?;
        Ok(now())
    }

    pub async fn stale_since(&self, id: &PlanId) -> Result<Option<Timestamp>> {
        let mark = self.store().get(&key_of(id, STALE)).await?;
        Ok(mark.and_then(|bytes| str::from_utf8(&bytes).ok()?.parse().ok()))
    }

    /// Deletes a stored plan together with its approvals.
    pub async fn remove(&self, id: &PlanId) -> Result<()> {
        self.authorize(Operation::CollectPlans)?;
        self.delete_plan_files(&key_of(id, ".")).await
    }

    pub(super) async fn remove_all(&self) -> Result<()> {
        self.delete_plan_files(FOLDER).await
    }

    async fn delete_plan_files(&self, prefix: &str) -> Result<()> {
        let keys = plan_keys(self.store()).await?;
        let chosen = keys.iter().filter(|key| key.starts_with(prefix));
        run_concurrently(chosen.map(|key| self.store().delete(key))).await?;
        Ok(())
    }

    pub(super) async fn data_keys(&self, snapshot: &Snapshot) -> Result<Vec<ReaderKey>> {
        let opened = self.open_all_stored(snapshot).await?;
        Ok(opened.into_iter().filter_map(|it| it.data_key).collect())
    }

    /// Encodes every stored plan again with `codec`, keeping its signature.
    pub(super) async fn reencode_all(
        &self,
        snapshot: &Snapshot,
        codec: &ObjectCodec,
    ) -> Result<()> {
        for opened in self.open_all_stored(snapshot).await? {
            let body = opened.body.ok_or(Refusal::NoKey)?;
            let object = codec.encode(ObjectKind::Plan, &opened.signed, &body)?;
            let key = key_of(&opened.plan.id, PLAN);
            self.store().put(&key, object).await?;
        }
        Ok(())
    }

    async fn stored_ids(&self) -> Result<Vec<String>> {
        let names = file_names(self.store()).await?;
        let ids = names.iter().filter_map(|name| name.strip_suffix(PLAN));
        Ok(ids.map(Into::into).collect())
    }

    async fn open_all_stored(&self, snapshot: &Snapshot) -> Result<Vec<VerifiedPlan>> {
        let ids = self.stored_ids().await?;
        let opened = run_concurrently(ids.iter().map(|id| self.open_stored(snapshot, id))).await?;
        Ok(opened.into_iter().flatten().collect())
    }

    async fn open_stored(&self, snapshot: &Snapshot, id: &str) -> Result<Option<VerifiedPlan>> {
        let key = key_of(id, PLAN);
        let Some(bytes) = self.store().get(&key).await? else {
            return Ok(None);
        };
        let (codec, what) = (snapshot.codec(), Document::StoredPlan(key));
        let bad = |fault| TrustFault::Damaged(what.clone(), fault);
        let object = (codec.parse::<Signed>(ObjectKind::Plan, &bytes)).map_err(bad)?;
        let signer =
            || (object.clear).require_signer(SignaturePurpose::StoredPlan, &codec.lineage, &what);
        let author = snapshot.is_sealed().then(signer).transpose()?;
        let plan: StoredPlan = object.clear.read(&what)?;
        let body: Option<Body> = codec.secret(&object).map_err(bad)?;
        let digest = body
            .as_ref()
            .map_or(plan.digest, |body| Digest::of(&body.0));
        if digest != plan.digest || plan.id != PlanId::of(&digest) || plan.id.as_str() != id {
            return Err(TrustFault::MisnamedPlan(what).into());
        }
        Ok(Some(VerifiedPlan {
            plan,
            signed: object.clear,
            author,
            data_key: object.key,
            body,
        }))
    }

    fn require_member(
        &self,
        snapshot: &Snapshot,
        key: &SigningKey,
        document: Document,
    ) -> Result<()> {
        if self.access.trust().member(snapshot, key).is_some() {
            return Ok(());
        }
        let key = key.fingerprint();
        Err(TrustFault::UnknownSigner { document, key }.into())
    }

    fn authorize(&self, operation: Operation) -> Result<()> {
        self.access.authorize(&self.heads.snapshot(), operation)
    }

    fn store(&self) -> &dyn Store {
        &**self.storage.store()
    }
}

fn no_plan(id: &str) -> Error {
    LookupError::NoPlan { id: id.into() }.into()
}
