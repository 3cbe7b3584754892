//! What a plan assumed about the state, and the check of whether that still holds.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Lineage, RecordVersion, Snapshot};
use crate::model::Address;

/// What a plan assumed about the state. The plan is stale if any of it no longer holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Expectations {
    /// `None` if there was no state yet. It then matches any lineage.
    pub lineage: Option<Lineage>,
    /// `None` means that there must be no record.
    pub records: BTreeMap<Address, Option<RecordVersion>>,
    /// The highest version of each policy that the plan changes; 0 for none.
    pub policies: BTreeMap<String, u64>,
    /// For each object that the plan destroys, the records that it knew to depend on it directly.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub dependents: BTreeMap<Address, BTreeSet<Address>>,
}

#[derive(Debug)]
pub enum StaleReason {
    OtherLineage,
    /// The revisions are `None` where there is no record. They are equal if it was recreated.
    RecordChanged {
        address: Address,
        found: Option<u64>,
        expected: Option<u64>,
    },
    NewDependent {
        destroyed: Address,
        dependent: Address,
    },
    PolicyChanged {
        name: String,
        found: u64,
        expected: u64,
    },
    Unsealed,
    DataKeyDropped,
    /// A change outside the state, such as to a file of the root, in the caller's words.
    External(String),
}

impl Expectations {
    /// The reasons why the plan is stale against `snapshot`. Empty if it is not.
    pub fn stale_reasons(&self, snapshot: &Snapshot) -> Vec<StaleReason> {
        if self.lineage.is_some() && self.lineage.as_ref() != snapshot.lineage() {
            return vec![StaleReason::OtherLineage];
        }
        let records = self.records.iter().filter_map(|(address, expected)| {
            let found = snapshot.get(address).map(|record| &record.version);
            (found != expected.as_ref()).then(|| StaleReason::RecordChanged {
                address: address.clone(),
                found: found.map(|version| version.revision),
                expected: expected.as_ref().map(|version| version.revision),
            })
        });
        let dependents = self.new_dependents(snapshot);
        let dependents = dependents.map(|(destroyed, dependent)| StaleReason::NewDependent {
            destroyed: destroyed.clone(),
            dependent: dependent.clone(),
        });
        let policies = self.policies.iter().filter_map(|(name, &expected)| {
            let found = snapshot.policy(name).map_or(0, |version| version.seq);
            (found != expected).then(|| StaleReason::PolicyChanged {
                name: name.clone(),
                found,
                expected,
            })
        });
        records.chain(dependents).chain(policies).collect()
    }

    /// Each object that the plan destroys, with a record that has come to depend on it since.
    pub fn new_dependents<'a>(
        &'a self,
        snapshot: &'a Snapshot,
    ) -> impl Iterator<Item = (&'a Address, &'a Address)> {
        self.dependents.iter().flat_map(|(destroyed, known)| {
            let dependents = snapshot.direct_dependents(destroyed).iter();
            (dependents.filter(|at| !known.contains(at)))
                .map(move |dependent| (destroyed, dependent))
        })
    }
}

impl fmt::Display for StaleReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            StaleReason::OtherLineage => {
                f.write_str("the plan was made for another state (its lineage differs)")
            }
            StaleReason::RecordChanged {
                address,
                found,
                expected,
            } => {
                let (now, then) = (found.unwrap_or(0), expected.unwrap_or(0));
                let note = match found {
                    None => "; it was removed",
                    Some(_) if now == then => "; it was recreated",
                    Some(_) => "",
                };
                write!(
                    f,
                    "{address} changed in state (revision {now}, plan expected {then}{note})"
                )
            }
            StaleReason::NewDependent {
                destroyed,
                dependent,
            } => write!(
                f,
                "{dependent} has come to depend on {destroyed}, which the plan destroys"
            ),
            StaleReason::PolicyChanged {
                name,
                found,
                expected,
            } => write!(
                f,
                "the policy {name} changed since the plan was made (the plan is from version \
                 {expected}, the state has {found})"
            ),
            StaleReason::Unsealed => f.write_str("the plan is sealed, and the state no longer is"),
            StaleReason::DataKeyDropped => {
                f.write_str("the plan is sealed to a data key that the state no longer has")
            }
            StaleReason::External(text) => f.write_str(text),
        }
    }
}
