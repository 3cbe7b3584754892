//! Decides whether a head is trusted, from its signer, its roles and its ancestry.
//!
//! Whoever can write to the store can write a head that lists their own key as a reader. So the
//! signer is looked up in the readers file, and the head must continue the last one seen.
//!
//! The readers file, in turn, is a copy that its user can edit. So it never raises a role: that
//! takes an admin's signature in the state. Neither the store nor the file is trusted alone.

use crate::state::error::Rollback;
use crate::state::format::{Head, Seal};
use crate::state::keys::{RoleChain, role_among};
use crate::state::known_store::TrustedHead;
use crate::state::store::Store;
use crate::state::{Digest, Member, ReadersFile, Result, Role, SigningKey, Snapshot, TrustFault};

/// Whose signatures count, and in which role. It is fixed when the state is opened.
pub struct Trust {
    file: Option<ReadersFile>,
    /// When another root's state is read without its readers file: the keys in this root's file.
    local_root_keys: Vec<SigningKey>,
    exemption: TrustExemption,
}

/// Relaxes verification for the commands that update a state to match the readers file, which must
/// be able to open it while the two disagree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrustExemption {
    None,
    /// The signer may have just left the file, if this machine knew it as a writer.
    DepartedWriter,
    /// Every key may have left the file. The recovery shares stand in for them.
    LostKeys,
}

impl Trust {
    pub fn new(
        file: Option<ReadersFile>,
        local_root_keys: Vec<SigningKey>,
        exemption: TrustExemption,
    ) -> Trust {
        Trust {
            file,
            local_root_keys,
            exemption,
        }
    }

    pub fn file(&self) -> Option<&ReadersFile> {
        self.file.as_ref()
    }

    /// The member who holds `key`, with their effective role. That is the signed role, or the
    /// file's role if it is lower and the file does not pin the chain.
    pub fn member(&self, snapshot: &Snapshot, key: &SigningKey) -> Option<Member> {
        let listed = self.listed(snapshot, key)?;
        let signed = snapshot.signed_role(key);
        let is_pinned = snapshot.roles().is_some_and(|chain| self.pins(chain));
        let role = match self.file.is_none() || is_pinned {
            true => signed,
            false => signed.min(listed.role),
        };
        Some(Member {
            role,
            ..listed.clone()
        })
    }

    /// `members`, except that those who already read the state keep their current effective role.
    pub fn without_promotions(&self, snapshot: &Snapshot, members: &[Member]) -> Vec<Member> {
        let is_reader = |key| snapshot.seal().is_some_and(|seal| seal.lists(key));
        let members = members.iter().map(|member| {
            let current = self.member(snapshot, &member.signing);
            (current.filter(|_| is_reader(&member.signing))).unwrap_or_else(|| member.clone())
        });
        members.collect()
    }

    /// A warning if the readers file gives anyone a role other than the one signed in the state.
    pub fn unsigned_roles_warning(&self, snapshot: &Snapshot) -> Option<String> {
        let (seal, file) = (snapshot.seal()?, self.file()?);
        let differing = (file.members.iter())
            .filter(|member| seal.lists(&member.signing))
            .filter(|member| member.role != snapshot.signed_role(&member.signing));
        let names: Vec<_> = differing.map(|member| member.name.as_str()).collect();
        (!names.is_empty()).then(|| {
            format!(
                "the roles in {} are not the stored ones ({}); an admin stores them with \"pravo \
                 protect roles\"",
                file.path.display(),
                names.join(", ")
            )
        })
    }

    fn listed<'a>(&'a self, snapshot: &'a Snapshot, key: &SigningKey) -> Option<&'a Member> {
        let members = match (&self.file, snapshot.seal()) {
            (Some(file), _) => &file.members,
            (None, seal) => &seal?.readers,
        };
        members.iter().find(|member| member.signing == *key)
    }

    fn pins(&self, chain: &RoleChain) -> bool {
        (self.file.as_ref()).is_some_and(|file| file.pins.contains(&chain.genesis()))
    }

    fn lists_as_admin(&self, key: &SigningKey) -> bool {
        (self.file.as_ref()).is_some_and(|file| role_among(&file.members, key) == Role::Admin)
    }

    /// Whether the readers file is enough to trust a chain: it pins the chain, or lists one of its
    /// signers as an admin. One link suffices, because it covers all earlier links and decides who
    /// may sign the later ones.
    pub fn vouches_for(&self, chain: &RoleChain) -> bool {
        self.file.is_none()
            || self.pins(chain)
            || chain.signers().iter().any(|key| self.lists_as_admin(key))
    }

    /// Whether this key may sign a head. A head that was valid when it was written stays valid
    /// while the file has changes that the state does not have yet.
    fn may_sign_head(&self, snapshot: &Snapshot, key: &SigningKey) -> bool {
        let signed = snapshot.signed_role(key);
        // Someone who has left the file can write from an older checkout until the rewrap.
        let listed = self.listed(snapshot, key).map_or(signed, |it| it.role);
        let role = match snapshot.roles() {
            Some(chain) if self.vouches_for(chain) => signed,
            Some(_) => signed.min(listed),
            None => listed,
        };
        role >= Role::Writer
    }

    /// What this machine remembers of a trusted head. `None` unless the state is sealed.
    pub fn trusted_head(&self, snapshot: &Snapshot) -> Option<TrustedHead> {
        let readers = snapshot.seal()?.readers.iter();
        let writers = readers.filter(|member| self.may_sign_head(snapshot, &member.signing));
        Some(TrustedHead {
            lineage: snapshot.head().lineage.clone(),
            number: snapshot.head().number,
            head: snapshot.id()?,
            roles: links(snapshot),
            writers: writers.map(|member| member.signing.clone()).collect(),
        })
    }

    /// Fails unless `signer` is allowed to sign this snapshot's head.
    pub fn check_signer(
        &self,
        snapshot: &Snapshot,
        seal: &Seal,
        signer: &SigningKey,
        seen: Option<&TrustedHead>,
    ) -> Result<()> {
        let claimed = seal.readers.iter().find(|member| member.signing == *signer);
        let was_writer = seen
            .is_some_and(|seen| seen.writers.contains(signer) || snapshot.id() == Some(seen.head));
        let tolerated = match self.exemption {
            TrustExemption::None => false,
            TrustExemption::DepartedWriter => was_writer,
            TrustExemption::LostKeys => claimed.is_some(),
        };
        if tolerated {
            return Ok(());
        }
        let key = signer.fingerprint();
        let fault = match (self.listed(snapshot, signer), claimed) {
            (Some(member), _) if !self.may_sign_head(snapshot, signer) => {
                TrustFault::HeadByReader {
                    name: member.name.clone(),
                }
            }
            (Some(_), _) if self.file.is_some() || seen.is_none() => return Ok(()),
            (Some(_), _) if was_writer || self.local_root_keys.contains(signer) => return Ok(()),
            (Some(_), _) => return Err(Rollback::NewSigner { key }.into()),
            (None, Some(member)) if was_writer => TrustFault::HeadByFormerWriter {
                name: member.name.clone(),
            },
            (None, Some(member)) => TrustFault::HeadByUnlistedReader {
                key,
                name: member.name.clone(),
            },
            (None, None) => TrustFault::HeadByUnknownKey { key },
        };
        Err(fault.into())
    }

    /// Fails unless the role chain is trusted, and extends the one that this machine has seen.
    /// `signer` is the key that signed the head.
    pub fn check_roles(
        &self,
        snapshot: &Snapshot,
        signer: &SigningKey,
        seen: Option<&TrustedHead>,
    ) -> Result<()> {
        let links = links(snapshot);
        let pins = self.file.as_ref().map_or(&[][..], |file| &file.pins);
        let is_pinned = |chain: &[Digest]| chain.first().is_some_and(|first| pins.contains(first));
        let known = seen.map_or(&[][..], |seen| &seen.roles);
        let extends_known = !known.is_empty() && links.starts_with(known);
        let fault = match snapshot.roles() {
            Some(chain) if self.vouches_for(chain) => None,
            Some(_) if extends_known || self.lists_as_admin(signer) => None,
            Some(chain) => Some(self.untrusted_chain(snapshot, chain)),
            // The pins may be those of other states, and this one's may be about to be added.
            None if pins.is_empty() || self.exemption == TrustExemption::DepartedWriter => None,
            None => Some(TrustFault::PinnedRolesMissing),
        };
        match fault {
            Some(_) if self.exemption == TrustExemption::LostKeys => return Ok(()),
            Some(fault) => return Err(fault.into()),
            None => {}
        }
        let is_restarted = is_pinned(&links) && !is_pinned(known);
        if links.starts_with(known) || is_restarted {
            return Ok(());
        }
        let version = known.len();
        Err(Rollback::RolesGone { version }.into())
    }

    fn untrusted_chain(&self, snapshot: &Snapshot, chain: &RoleChain) -> TrustFault {
        let names = chain.signers().iter().map(|key| {
            let listed = self.listed(snapshot, key);
            listed.map_or_else(|| key.fingerprint(), |member| member.name.clone())
        });
        TrustFault::UntrustedRoles {
            signers: names.collect(),
            genesis: chain.genesis(),
        }
    }
}

fn links(snapshot: &Snapshot) -> Vec<Digest> {
    snapshot.roles().map_or(Vec::new(), RoleChain::digests)
}

/// Fails unless `head` is the trusted head or descends from it.
pub async fn check_descent(
    head: &Head,
    id: Digest,
    seen: &TrustedHead,
    store: &dyn Store,
) -> Result<()> {
    let (now, then) = (head.number, seen.number);
    let fault = if head.lineage != seen.lineage {
        Rollback::OtherLineage
    } else if head.seal.is_none() {
        Rollback::Unsealed
    } else if now < then {
        Rollback::OlderHead {
            found: now,
            seen: then,
        }
    } else if id == seen.head || head.ancestor(then, store).await? == Some(seen.head) {
        return Ok(());
    } else {
        Rollback::Forked { seen: then }
    };
    Err(fault.into())
}
