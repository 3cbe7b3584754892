//! Brings an OpenTofu or Terraform state in, with its addresses kept.

mod arguments;
mod backend;
mod document;
mod estate;
mod expressions;
mod names;
mod place;
mod remote_state;
mod starter;
mod tree;

use std::time::Duration;

pub use estate::{Estate, is_verbatim};
pub use place::{FetchError, Place};
pub use remote_state::read_remote_state;
pub use starter::Starter;

use pravo_cue::Diagnostics;

use crate::model::Address;
use crate::providers;
use crate::state::{self, Begin, Change, Expectations, Finish, Kind, State, TxnId, Write};

#[derive(Debug, thiserror::Error)]
pub enum TfstateError {
    #[error("it is not a state in JSON: {0}")]
    Malformed(String),
    #[error("it has no \"version\", so it is not a state; \"tofu state pull\" prints one")]
    NotAState,
    #[error("it is encrypted; \"tofu state pull\" prints it in the clear")]
    Encrypted,
    #[error(
        "it has format {0}, and only format 4 can be read; OpenTofu rewrites an older one on its next apply"
    )]
    Format(u64),
    #[error("{resource}: {cause}")]
    Resource {
        resource: String,
        cause: &'static str,
    },
    #[error("{0} and {1} differ at most in case; rename one with \"tofu state mv\"")]
    Namesakes(Address, Address),
    #[error("it has no resource at or below {0}")]
    NothingAt(Address),
    #[error(
        "the state already records {first} ({count} of these addresses in all); pass --force to overwrite, or --only to import others"
    )]
    Recorded { first: Address, count: usize },
    #[error("its resources cannot be written as CUE:\n{0}")]
    Unwritable(Diagnostics),
    #[error(transparent)]
    Provider(#[from] providers::Error),
    #[error(transparent)]
    State(#[from] state::Error),
}

impl Estate {
    /// Records every object at once, or none.
    pub async fn import(
        &self,
        state: &State,
        overwrite: bool,
        lock_timeout: Duration,
    ) -> Result<TxnId, TfstateError> {
        let snapshot = state.snapshot();
        let addresses = || self.objects.iter().map(|object| object.address.clone());
        let recorded: Vec<_> = addresses().filter(|a| snapshot.get(a).is_some()).collect();
        if let Some(first) = recorded.first().filter(|_| !overwrite) {
            let (first, count) = (first.clone(), recorded.len());
            return Err(TfstateError::Recorded { first, count });
        }
        let versions = addresses().map(|address| {
            let version = snapshot.get(&address).map(|record| record.version.clone());
            (address, version)
        });
        let begin = Begin {
            kind: Kind::Import,
            writes: addresses().collect(),
            expect: Expectations {
                records: versions.collect(),
                ..Expectations::default()
            },
            lock_timeout,
            ..Begin::default()
        };
        let transaction = state.begin(begin).await?;
        let changes = self.objects.iter().map(|object| Change {
            address: object.address.clone(),
            action: "import".to_owned(),
            write: Write::Put(object.resource.clone()),
            diff: None,
        });
        let outputs = self.outputs.iter();
        let success = Finish {
            summary: format!("{} imported from a tfstate", self.objects.len()),
            outputs: (outputs.map(|(name, it)| (name.clone(), Some(it.clone())))).collect(),
            ..Finish::default()
        };
        Ok(transaction.conclude(Ok(changes.collect()), success).await?)
    }
}
