//! Signatures over a stored plan's digest.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{key_of, no_plan, plan_keys};
use crate::state::id::now;
use crate::state::keys::{Domain, Signed};
use crate::state::store::gather;
use crate::state::{Digest, Error, PlanId, Result, Role, SigningKey, Snapshot, State, StoredPlan};

const APPROVAL: &str = ".approval-";

#[derive(Clone, Debug, Serialize)]
pub struct Approval {
    pub name: String,
    /// As it is now.
    pub role: Role,
    pub at: Timestamp,
}

/// What the policies ask of a plan.
#[derive(Clone, Debug)]
pub struct Demand {
    pub min: usize,
    pub role: Role,
    /// Whether the key that stored the plan counts.
    pub allow_self: bool,
    pub asked_by: Vec<String>,
}

impl fmt::Display for Demand {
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

#[derive(Serialize, Deserialize)]
struct Statement {
    plan: Digest,
    at: Timestamp,
}

/// The keys that have approved a plan. By default, those of a plan that is not stored.
#[derive(Default)]
pub struct Approvals {
    plan: Option<PlanId>,
    author: Option<SigningKey>,
    keys: BTreeMap<SigningKey, Timestamp>,
}

impl State {
    pub async fn approve(&self, plan: &StoredPlan) -> Result<Approval> {
        let snapshot = self.snapshot();
        self.require(&snapshot, Role::Writer, "approving a plan")?;
        let identity = self.pen(&snapshot)?.ok_or_else(|| {
            Error::Refused(
                "an approval is signed: the state must be sealed (pravo protect init --encrypt)"
                    .into(),
            )
        })?;
        let statement = Statement {
            plan: plan.digest,
            at: now(),
        };
        let lineage = &snapshot.head.lineage;
        let signed = Signed::new(&statement, Domain::Approval, lineage, Some(identity))?;
        let approver = Digest::of(identity.member.signing.to_string().as_bytes()).short();
        let key = key_of(&plan.id, APPROVAL) + &approver;
        self.store().put(&key, serde_json::to_vec(&signed)?).await?;
        Ok(Approval {
            name: self.signer().unwrap_or_default().into(),
            role: self.role(&snapshot)?,
            at: statement.at,
        })
    }

    /// Those by keys that are still in the readers file, by name.
    pub async fn approvals(&self, plan: &StoredPlan) -> Result<Vec<Approval>> {
        let approvals = self.gather_approvals(&plan.id, plan.digest).await?;
        Ok(approvals.standing(self, &self.snapshot(), true))
    }

    pub(in crate::state) async fn gather_approvals(
        &self,
        id: &PlanId,
        digest: Digest,
    ) -> Result<Approvals> {
        let snapshot = self.snapshot();
        let opened = self.open_stored(&snapshot, id.as_str()).await?;
        let opened = opened.filter(|opened| opened.plan.digest == digest);
        let mut approvals = Approvals {
            plan: Some(id.clone()),
            author: opened.ok_or_else(|| no_plan(id.as_str()))?.author,
            keys: BTreeMap::new(),
        };
        let mut keys = plan_keys(self.store()).await?;
        keys.retain(|key| key.starts_with(&key_of(id, APPROVAL)));
        let files = gather(keys.iter().map(|key| self.store().get(key))).await?;
        for (key, bytes) in keys.iter().zip(files) {
            let what = format!("the approval {key}");
            let Some(bytes) = bytes else { continue };
            let signed: Signed = serde_json::from_slice(&bytes)
                .map_err(|_| Error::Untrusted(format!("{what} is unreadable")))?;
            let approver =
                signed.require_signer(Domain::Approval, &snapshot.head.lineage, &what)?;
            let statement: Statement = signed.read(&what)?;
            if statement.plan != digest {
                return Err(Error::Untrusted(format!("{what} is of another plan")));
            }
            approvals.keys.insert(approver, statement.at);
        }
        Ok(approvals)
    }
}

impl Approvals {
    fn standing(&self, state: &State, snapshot: &Snapshot, with_author: bool) -> Vec<Approval> {
        let mut standing: Vec<_> = (self.keys.iter())
            .filter(|(key, _)| with_author || self.author.as_ref() != Some(key))
            .filter_map(|(key, &at)| {
                let member = state.0.trust.member(snapshot, key)?;
                let (name, role) = (member.name, member.role);
                Some(Approval { name, role, at })
            })
            .collect();
        standing.sort_by(|a, b| a.name.cmp(&b.name));
        standing
    }

    pub fn names(&self, state: &State, snapshot: &Snapshot) -> Vec<String> {
        let standing = self.standing(state, snapshot, true).into_iter();
        let counted = standing.filter(|approval| approval.role >= Role::Writer);
        counted.map(|approval| approval.name).collect()
    }

    /// An admin needs none.
    pub fn require(&self, state: &State, snapshot: &Snapshot, demand: &Demand) -> Result<()> {
        let role = demand.role.max(Role::Writer);
        let standing = self.standing(state, snapshot, demand.allow_self);
        let count = standing.iter().filter(|it| it.role >= role).count();
        if count >= demand.min || state.role(snapshot)? == Role::Admin {
            return Ok(());
        }
        let needs = format!("needs {demand}");
        Err(Error::Refused(match &self.plan {
            Some(id) if demand.allow_self => format!("the plan {id} {needs} and has {count}."),
            Some(id) => format!(
                "the plan {id} {needs} and has {count}. The key that stored the plan does not count."
            ),
            None => format!(
                "the plan {needs}, and approvals belong to a stored plan: make it with plan \
                 --store, have it approved with \"pravo plan approve\" and apply it by its id"
            ),
        }))
    }
}
