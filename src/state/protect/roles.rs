//! Storing the roles.
//!
//! Only `protect init`, `recover` and `roles` sign what the readers file asks for. Any other
//! write that stores roles raises no reader of the state, since its admin may not have looked at
//! the file.

use std::sync::Arc;

use super::{not_sealed, sealed};
use crate::state::commit::Draft;
use crate::state::format::ObjectKind;
use crate::state::keys::RoleChain;
use crate::state::{Digest, Error, Member, ReadersFile, Result, Role, Snapshot, State};

pub struct StoredRoles {
    pub version: usize,
    pub is_new: bool,
    pub pin: Pin,
}

/// What became of the `roles-genesis` line of the readers file.
pub enum Pin {
    Unchanged,
    Added,
    /// The file could not be written. The state has the roles all the same.
    Missing {
        line: String,
        cause: Error,
    },
}

impl State {
    /// Stores the roles of the readers file, and pins them in it.
    pub async fn store_roles(&self) -> Result<StoredRoles> {
        let file = self.readers_file()?;
        let before = self.snapshot().roles.map(|chain| chain.version());
        let chain = (self.commit(|draft| {
            sealed(&draft.next)?;
            // An admin who steps down is no longer one in the file.
            let admin = self.pen(&draft.next)?.ok_or_else(not_sealed)?;
            let role = draft.next.signed_role(&admin.member.signing);
            self.require_at_least(role, Role::Admin, "storing the roles")?;
            if !file.members.iter().any(|member| member.role == Role::Admin) {
                let path = file.path.display();
                return Err(Error::Refused(format!("{path} names no admin")));
            }
            match draft.roles_that_match(&file.members) {
                Some(chain) => Ok(chain),
                None => draft.put_and_log_roles(&file.members),
            }
        }))
        .await?;
        Ok(StoredRoles {
            version: chain.version(),
            is_new: before != Some(chain.version()),
            pin: Pin::add(file, &chain, None),
        })
    }

    /// `members`, with the roles that count now for those who read the state already.
    pub(super) fn without_promotions(
        &self,
        snapshot: &Snapshot,
        members: &[Member],
    ) -> Vec<Member> {
        let is_reader = |key| snapshot.head.seal.as_ref().is_some_and(|it| it.lists(key));
        let members = members.iter().map(|member| {
            let counted = self.0.trust.member(snapshot, &member.signing);
            (counted.filter(|_| is_reader(&member.signing))).unwrap_or_else(|| member.clone())
        });
        members.collect()
    }
}

impl Pin {
    pub(super) fn add(file: &ReadersFile, chain: &RoleChain, replaced: Option<Digest>) -> Pin {
        let genesis = chain.genesis();
        if file.pins.contains(&genesis) {
            return Pin::Unchanged;
        }
        match file.pin(genesis, replaced) {
            Ok(()) => Pin::Added,
            Err(cause) => Pin::Missing {
                line: ReadersFile::pin_line(genesis),
                cause,
            },
        }
    }
}

impl Draft<'_> {
    /// Has an admin sign the roles as they stand, if the state has none that a new machine would
    /// believe: it is of format 1, or those who signed them are admins no longer.
    pub fn store_missing_roles(&mut self) -> Result<()> {
        let (state, found) = (self.state, &self.next);
        let chain = found.roles.as_ref();
        if !found.is_sealed()
            || chain.is_some_and(|chain| state.0.trust.vouches_for(chain))
            || (state.require(found, Role::Admin, "storing the roles")).is_err()
        {
            return Ok(());
        }
        let members = state.without_promotions(found, &state.readers_file()?.members);
        self.put_and_log_roles(&members).map(drop)
    }

    /// Adds a link to the chain, unless it has these roles already.
    pub(super) fn update_roles(&mut self, members: &[Member]) -> Result<Arc<RoleChain>> {
        (self.roles_that_match(members)).map_or_else(|| self.put_roles(members), Ok)
    }

    fn roles_that_match(&self, members: &[Member]) -> Option<Arc<RoleChain>> {
        (self.next.roles.clone()).filter(|chain| chain.matches(members))
    }

    fn put_and_log_roles(&mut self, members: &[Member]) -> Result<Arc<RoleChain>> {
        let chain = self.put_roles(members)?;
        self.log_edit(format!("roles stored as version {}", chain.version()))?;
        Ok(chain)
    }

    /// Adds a link to the chain, or begins one.
    fn put_roles(&mut self, members: &[Member]) -> Result<Arc<RoleChain>> {
        let found = &self.next;
        let (admin, head) = (self.state.pen(found)?.zip(found.id())).ok_or_else(not_sealed)?;
        let earlier = found.roles.as_deref();
        let chain = RoleChain::extend(earlier, members, head, &found.head.lineage, admin)?;
        let object = (found.vault).encode_clear(ObjectKind::Roles, &chain.links())?;
        let id = self.add(object);
        self.head().seal.as_mut().ok_or_else(not_sealed)?.roles = Some(id);
        Ok(self.next.roles.insert(Arc::new(chain)).clone())
    }
}
