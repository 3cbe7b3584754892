//! Stores and counts approvals. An approval is a signature over a stored plan's digest.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{PlanStore, key_of, no_plan, plan_keys};
use crate::state::access::{Access, Operation, Trust};
use crate::state::error::Refusal;
use crate::state::id::now;
use crate::state::keys::{Document, SignaturePurpose, Signed};
use crate::state::store::run_concurrently;
use crate::state::{Digest, Member, PlanId, PolicyEdit, Result, Role, SigningKey};
use crate::state::{Snapshot, StoredPlan, TrustFault};

const APPROVAL: &str = ".approval-";

#[derive(Clone, Debug, Serialize)]
pub struct Approval {
    pub name: String,
    /// The approver's current role, which may differ from the one at the time of approval.
    pub role: Role,
    pub at: Timestamp,
}

/// The approvals that a plan needs before it may be applied.
#[derive(Clone, Debug)]
pub struct ApprovalRequirement {
    pub min: usize,
    pub role: Role,
    /// Whether an approval by the key that stored the plan counts.
    pub allow_self: bool,
    /// What requires the approvals, for messages.
    pub asked_by: Vec<String>,
}

impl ApprovalRequirement {
    /// Changing a policy that is in force needs an admin's approval. `None` if `edits` only add or
    /// remove policies.
    pub fn of_edits<'a>(
        edits: impl IntoIterator<Item = &'a PolicyEdit>,
        snapshot: &Snapshot,
    ) -> Option<ApprovalRequirement> {
        let kept = edits.into_iter().filter(|edit| !edit.text.is_empty());
        let in_force =
            kept.filter_map(|it| snapshot.policy(&it.name).filter(|it| !it.is_removal()));
        let asked_by = in_force.map(|it| format!("a change to {}@{}", it.name, it.seq));
        let asked_by = Vec::from_iter(asked_by);
        (!asked_by.is_empty()).then_some(ApprovalRequirement {
            min: 1,
            role: Role::Admin,
            allow_self: false,
            asked_by,
        })
    }
}

impl fmt::Display for ApprovalRequirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} approval{} by {} ({})",
            self.min,
            if self.min == 1 { "" } else { "s" },
            self.role.max(Role::Writer).or_higher(),
            self.asked_by.join(", ")
        )
    }
}

/// The approvals of a plan, counted against a requirement.
pub struct ApprovalCount {
    pub requirement: ApprovalRequirement,
    /// Each approval, sorted by name, with the reason if it does not count.
    pub given: Vec<(Approval, Option<NotCounted>)>,
}

/// Why an approval does not count.
#[derive(Clone, Copy)]
pub enum NotCounted {
    IsAuthor,
    RoleTooLow(Role),
    NotReader,
}

impl ApprovalCount {
    pub fn counted(&self) -> usize {
        self.given.iter().filter(|(_, why)| why.is_none()).count()
    }

    pub fn is_met(&self) -> bool {
        self.counted() >= self.requirement.min
    }
}

impl fmt::Display for NotCounted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            NotCounted::IsAuthor => f.write_str("this key stored the plan"),
            NotCounted::RoleTooLow(needed) => write!(f, "it must come from {}", needed.or_higher()),
            NotCounted::NotReader => f.write_str("this key is no longer in the readers file"),
        }
    }
}

/// The text that an approver signs.
#[derive(Serialize, Deserialize)]
struct ApprovalStatement {
    plan: Digest,
    at: Timestamp,
}

/// The keys that have approved a plan. The default is for a plan that is not stored, and has none.
#[derive(Default)]
pub struct Approvals {
    plan: Option<PlanId>,
    author: Option<SigningKey>,
    keys: BTreeMap<SigningKey, Timestamp>,
}

impl PlanStore {
    pub async fn approve(&self, plan: &StoredPlan) -> Result<Approval> {
        let snapshot = self.heads.snapshot();
        self.access.authorize(&snapshot, Operation::ApprovePlan)?;
        let identity = self.access.signing_identity(&snapshot)?;
        let identity = identity.ok_or(Refusal::ApprovalNeedsSeal)?;
        let statement = ApprovalStatement {
            plan: plan.digest,
            at: now(),
        };
        let signed = self
            .access
            .sign(&snapshot, &statement, SignaturePurpose::Approval)?;
        let key = key_of(&plan.id, APPROVAL) + &short_name(&identity.member.signing);
        self.store().put(&key, serde_json::to_vec(&signed)?).await?;
        Ok(Approval {
            name: self.access.signer().unwrap_or_default().into(),
            role: self.access.role(&snapshot)?,
            at: statement.at,
        })
    }

    /// The approvals by keys that are still in the readers file, sorted by name.
    pub async fn approvals(&self, plan: &StoredPlan) -> Result<Vec<Approval>> {
        let approvals = self.load_approvals(&plan.id, plan.digest).await?;
        Ok(approvals.of_members(self.access.trust(), &self.heads.snapshot()))
    }

    /// Counts a stored plan's approvals against a requirement. A plan that is not stored has none.
    pub async fn count_approvals(
        &self,
        plan: Option<(&PlanId, Digest)>,
        requirement: ApprovalRequirement,
    ) -> Result<ApprovalCount> {
        let approvals = match plan {
            Some((id, digest)) => self.load_approvals(id, digest).await?,
            None => Approvals::default(),
        };
        Ok(approvals.count(self.access.trust(), &self.heads.snapshot(), requirement))
    }

    pub(in crate::state) async fn load_approvals(
        &self,
        id: &PlanId,
        digest: Digest,
    ) -> Result<Approvals> {
        let snapshot = self.heads.snapshot();
        let opened = self.open_stored(&snapshot, id.as_str()).await?;
        let opened = opened.filter(|opened| opened.plan.digest == digest);
        let mut approvals = Approvals {
            plan: Some(id.clone()),
            author: opened.ok_or_else(|| no_plan(id.as_str()))?.author,
            keys: BTreeMap::new(),
        };
        let mut keys = plan_keys(self.store()).await?;
        keys.retain(|key| key.starts_with(&key_of(id, APPROVAL)));
        let files = run_concurrently(keys.iter().map(|key| self.store().get(key))).await?;
        for (key, bytes) in keys.iter().zip(files) {
            let what = Document::Approval(key.clone());
            let Some(bytes) = bytes else { continue };
            let signed: Signed =
                serde_json::from_slice(&bytes).map_err(|_| TrustFault::Unreadable(what.clone()))?;
            let approver = signed.require_signer(
                SignaturePurpose::Approval,
                &snapshot.head().lineage,
                &what,
            )?;
            let statement: ApprovalStatement = signed.read(&what)?;
            if statement.plan != digest {
                return Err(TrustFault::ForeignApproval(what).into());
            }
            approvals.keys.insert(approver, statement.at);
        }
        Ok(approvals)
    }
}

impl Approvals {
    fn of_members(&self, trust: &Trust, snapshot: &Snapshot) -> Vec<Approval> {
        let members = self.keys.iter().filter_map(|(key, &at)| {
            let Member { name, role, .. } = trust.member(snapshot, key)?;
            Some(Approval { name, role, at })
        });
        let mut approvals = Vec::from_iter(members);
        approvals.sort_by(|a, b| a.name.cmp(&b.name));
        approvals
    }

    /// The names of the approvers who are writers or admins, for the log.
    pub fn names(&self, trust: &Trust, snapshot: &Snapshot) -> Vec<String> {
        let approvals = self.of_members(trust, snapshot).into_iter();
        let counted = approvals.filter(|approval| approval.role >= Role::Writer);
        counted.map(|approval| approval.name).collect()
    }

    fn count(
        &self,
        trust: &Trust,
        snapshot: &Snapshot,
        requirement: ApprovalRequirement,
    ) -> ApprovalCount {
        let needed = requirement.role.max(Role::Writer);
        let given = self.keys.iter().map(|(key, &at)| {
            let Some(Member { name, role, .. }) = trust.member(snapshot, key) else {
                let mut readers = snapshot.seal().into_iter().flat_map(|seal| &seal.readers);
                let former = readers.find(|it| it.signing == *key);
                let name = former.map_or_else(|| short_name(key), |it| it.name.clone());
                let role = Role::Reader;
                return (Approval { name, role, at }, Some(NotCounted::NotReader));
            };
            let is_author = !requirement.allow_self && self.author.as_ref() == Some(key);
            let not_counted = (is_author.then_some(NotCounted::IsAuthor))
                .or((role < needed).then_some(NotCounted::RoleTooLow(needed)));
            (Approval { name, role, at }, not_counted)
        });
        let mut given = Vec::from_iter(given);
        given.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
        ApprovalCount { requirement, given }
    }

    /// Fails unless the requirement is met. A run by an admin needs no approvals.
    pub fn require(
        &self,
        access: &Access,
        snapshot: &Snapshot,
        requirement: &ApprovalRequirement,
    ) -> Result<()> {
        let approvals = self.count(access.trust(), snapshot, requirement.clone());
        if approvals.is_met() || access.role(snapshot)? == Role::Admin {
            return Ok(());
        }
        let refusal = match self.plan.clone() {
            Some(plan) => Refusal::TooFewApprovals {
                plan,
                counted: approvals.counted(),
                requirement: approvals.requirement,
            },
            None => Refusal::PlanNotStored(approvals.requirement),
        };
        Err(refusal.into())
    }
}

fn short_name(key: &SigningKey) -> String {
    Digest::of(key.to_string().as_bytes()).short()
}
