//! Signs roles into the state's role chain.
//!
//! Only `protect init`, `recover` and `roles` sign the roles that the readers file asks for. Any
//! other write that stores roles promotes no existing reader, since the admin who runs it may not
//! have reviewed the file.

use std::sync::Arc;

use super::{not_sealed, require_sealed};
use crate::state::commit::HeadDraft;
use crate::state::format::ObjectKind;
use crate::state::keys::RoleChain;
use crate::state::{Digest, Error, Member, ReadersFile, Result, Role, Snapshot, State};

pub struct StoredRoles {
    pub version: usize,
    pub is_new: bool,
    pub pin: PinOutcome,
}

/// What became of the `roles-genesis` line of the readers file.
pub enum PinOutcome {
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
            require_sealed(&draft.next)?;
            // The signed role decides here, because an admin who steps down is no longer one in the
            // file.
            let admin = self.signing_identity(&draft.next)?.ok_or_else(not_sealed)?;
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
            pin: PinOutcome::add(file, &chain, None),
        })
    }

    /// `members`, except that those who already read the state keep their current effective role.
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

impl PinOutcome {
    pub(super) fn add(
        file: &ReadersFile,
        chain: &RoleChain,
        replaced: Option<Digest>,
    ) -> PinOutcome {
        let genesis = chain.genesis();
        if file.pins.contains(&genesis) {
            return PinOutcome::Unchanged;
        }
        match file.pin(genesis, replaced) {
            Ok(()) => PinOutcome::Added,
            Err(cause) => PinOutcome::Missing {
                line: ReadersFile::pin_line(genesis),
                cause,
            },
        }
    }
}

impl HeadDraft<'_> {
    /// Signs the current roles if this run is an admin's and a new machine would not trust the
    /// stored chain. That is so for a state of format 1, and when the chain's signers are no longer
    /// admins.
    pub fn store_missing_roles(&mut self) -> Result<()> {
        let (state, found) = (self.state, &self.next);
        let chain = found.roles.as_ref();
        if !found.is_sealed()
            || chain.is_some_and(|chain| state.0.trust.vouches_for(chain))
            || (state.require_access(found, Role::Admin, "storing the roles")).is_err()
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
        let (admin, head) =
            (self.state.signing_identity(found)?.zip(found.id())).ok_or_else(not_sealed)?;
        let earlier = found.roles.as_deref();
        let chain = RoleChain::extend(earlier, members, head, &found.head.lineage, admin)?;
        let object = (found.codec).encode_clear(ObjectKind::Roles, &chain.links())?;
        let id = self.add(object);
        self.head().seal.as_mut().ok_or_else(not_sealed)?.roles = Some(id);
        Ok(self.next.roles.insert(Arc::new(chain)).clone())
    }
}
