//! Signs roles into the state's role chain.
//!
//! Only `protect init`, `recover` and `roles` sign the roles that the readers file asks for. Any
//! other write that stores roles promotes no existing reader, since the admin who runs it may not
//! have reviewed the file.

use std::sync::Arc;

use super::HeadDraft;
use crate::state::access::Operation;
use crate::state::error::RequestError::NotSealed;
use crate::state::format::ObjectKind;
use crate::state::keys::RoleChain;
use crate::state::{Member, Result, log};

impl HeadDraft<'_> {
    /// Signs the current roles if this run is an admin's and a new machine would not trust the
    /// stored chain. That is so for a state of format 1, and when the chain's signers are no longer
    /// admins.
    pub(super) fn store_missing_roles(&mut self) -> Result<()> {
        let (access, found) = (self.access(), &self.next);
        if !found.is_sealed()
            || (found.roles()).is_some_and(|chain| access.trust().vouches_for(chain))
            || access.authorize(found, Operation::StoreRoles).is_err()
        {
            return Ok(());
        }
        let members = (access.trust()).without_promotions(found, &access.readers_file()?.members);
        self.put_and_log_roles(&members).map(drop)
    }

    /// Adds a link to the chain, unless it has these roles already.
    pub fn update_roles(&mut self, members: &[Member]) -> Result<Arc<RoleChain>> {
        (self.roles_that_match(members)).map_or_else(|| self.put_roles(members), Ok)
    }

    /// Like `update_roles`, and logs a new link as a transaction of its own.
    pub fn update_and_log_roles(&mut self, members: &[Member]) -> Result<Arc<RoleChain>> {
        (self.roles_that_match(members)).map_or_else(|| self.put_and_log_roles(members), Ok)
    }

    /// Begins a new chain in place of the stored one.
    pub fn restart_roles(&mut self, members: &[Member]) -> Result<Arc<RoleChain>> {
        self.next.roles = None;
        self.put_roles(members)
    }

    fn roles_that_match(&self, members: &[Member]) -> Option<Arc<RoleChain>> {
        (self.next.roles.clone()).filter(|chain| chain.matches(members))
    }

    fn put_and_log_roles(&mut self, members: &[Member]) -> Result<Arc<RoleChain>> {
        let chain = self.put_roles(members)?;
        log::append_edit(self, format!("roles stored as version {}", chain.version()))?;
        Ok(chain)
    }

    /// Adds a link to the chain, or begins one.
    fn put_roles(&mut self, members: &[Member]) -> Result<Arc<RoleChain>> {
        let found = &self.next;
        let admin = self.access().signing_identity(found)?;
        let (admin, head) = admin.zip(found.id()).ok_or(NotSealed)?;
        let chain = RoleChain::extend(found.roles(), members, head, &found.head.lineage, admin)?;
        let object = (found.codec).encode_clear(ObjectKind::Roles, &chain.links())?;
        let id = self.add(object);
        self.head_mut().seal.as_mut().ok_or(NotSealed)?.roles = Some(id);
        Ok(self.next.roles.insert(Arc::new(chain)).clone())
    }
}
