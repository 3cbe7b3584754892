//! Decides whether a head is trusted, from its signer, its roles and its ancestry.
//!
//! Whoever can write to the store can write a head that lists their own key as a reader. So the
//! signer is looked up in the readers file, and the head must continue the last one seen.
//!
//! The readers file, in turn, is a copy that its user can edit. So it never raises a role: that
//! takes an admin's signature in the state. Neither the store nor the file is trusted alone.

use std::collections::BTreeSet;

use super::format::{Head, Seal};
use super::keys::{RoleChain, role_among};
use super::known_store::TrustedHead;
use super::store::Store;
use super::{Digest, Error, Member, ReadersFile, Result, Role, SigningKey, Snapshot};

#[derive(Default)]
pub struct HeadVerifier {
    pub file: Option<ReadersFile>,
    /// When another root's state is read without its readers file: the keys in this root's file.
    pub local_root_keys: Vec<SigningKey>,
    pub exemption: TrustExemption,
}

/// Relaxes verification for the commands that update a state to match the readers file, which must
/// be able to open it while the two disagree.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum TrustExemption {
    #[default]
    None,
    /// The signer may have just left the file, if this machine knew it as a writer.
    DepartedWriter,
    /// Every key may have left the file. The recovery shares stand in for them.
    LostKeys,
}

impl Snapshot {
    /// The role that the state gives a key, whatever any file says.
    ///
    /// A state of format 1 may have no chain. Its seal then tells the roles as of the last
    /// `init` or `rewrap`, which other writes carry along unchanged.
    pub(super) fn signed_role(&self, key: &SigningKey) -> Role {
        match (&self.roles, &self.head.seal) {
            (Some(chain), _) => chain.role(key),
            (None, seal) => role_among(seal.as_ref().map_or(&[], |seal| &seal.readers), key),
        }
    }
}

impl HeadVerifier {
    /// The member who holds `key`, with their effective role. That is the signed role, or the
    /// file's role if it is lower and the file does not pin the chain.
    pub fn member(&self, snapshot: &Snapshot, key: &SigningKey) -> Option<Member> {
        let listed = self.listed(snapshot, key)?;
        let signed = snapshot.signed_role(key);
        let is_pinned = (snapshot.roles.as_ref()).is_some_and(|chain| self.pins(chain));
        let role = match self.file.is_none() || is_pinned {
            true => signed,
            false => signed.min(listed.role),
        };
        Some(Member {
            role,
            ..listed.clone()
        })
    }

    fn listed<'a>(&'a self, snapshot: &'a Snapshot, key: &SigningKey) -> Option<&'a Member> {
        let members = match (&self.file, &snapshot.head.seal) {
            (Some(file), _) => &file.members,
            (None, seal) => &seal.as_ref()?.readers,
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
        let role = match &snapshot.roles {
            Some(chain) if self.vouches_for(chain) => signed,
            Some(_) => signed.min(listed),
            None => listed,
        };
        role >= Role::Writer
    }

    /// What this machine remembers of a trusted head. `None` unless the state is sealed.
    pub fn trusted_head(&self, snapshot: &Snapshot) -> Option<TrustedHead> {
        let readers = snapshot.head.seal.as_ref()?.readers.iter();
        let writers = readers.filter(|member| self.may_sign_head(snapshot, &member.signing));
        Some(TrustedHead {
            lineage: snapshot.head.lineage.clone(),
            number: snapshot.head.number,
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
                format!("{}, who is only a reader", member.name)
            }
            (Some(_), _) if self.file.is_some() || seen.is_none() => return Ok(()),
            (Some(_), _) if was_writer || self.local_root_keys.contains(signer) => return Ok(()),
            (Some(_), _) => {
                return Err(Error::RolledBack(format!(
                    "its head is signed by {key}, which is new to this machine, and there is no \
                     readers file to vouch for it"
                )));
            }
            (None, Some(Member { name, .. })) if was_writer => format!(
                "{name}, who is no longer in the readers file. An admin completes the removal \
                 with \"pravo protect rewrap\""
            ),
            (None, Some(Member { name, .. })) => format!(
                "{key}, which calls itself {name} and is not in the readers file. If {name} has \
                 just joined, update the file. If {name} has just left, put the line back, run \
                 \"pravo protect status\", take it out and run \"pravo protect rewrap\""
            ),
            (None, None) => format!("{key}, which is not in the readers file"),
        };
        Err(Error::Untrusted(format!("its head is signed by {fault}")))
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
        let is_familiar = !known.is_empty() && links.starts_with(known);
        let fault = match &snapshot.roles {
            Some(chain) if self.vouches_for(chain) => None,
            Some(_) if is_familiar || self.lists_as_admin(signer) => None,
            Some(chain) => Some(self.untrusted_chain_message(snapshot, chain)),
            // The pins may be those of other states, and this one's may be about to be added.
            None if pins.is_empty() || self.exemption == TrustExemption::DepartedWriter => None,
            None => Some(
                "it has no roles, and the readers file has a roles-genesis. If that line is \
                 another state's, an admin stores this one's with \"pravo protect roles\""
                    .into(),
            ),
        };
        match fault {
            Some(_) if self.exemption == TrustExemption::LostKeys => return Ok(()),
            Some(fault) => return Err(Error::Untrusted(fault)),
            None => {}
        }
        let begun_anew = is_pinned(&links) && !is_pinned(known);
        if links.starts_with(known) || begun_anew {
            return Ok(());
        }
        Err(Error::RolledBack(format!(
            "version {} of its roles, which this machine has seen, is gone",
            known.len()
        )))
    }

    fn untrusted_chain_message(&self, snapshot: &Snapshot, chain: &RoleChain) -> String {
        let names = chain.signers().iter().map(|key| {
            let listed = self.listed(snapshot, key);
            listed.map_or_else(|| key.fingerprint(), |member| member.name.clone())
        });
        format!(
            "its roles are signed by {}, and by no admin of the readers file. If that was an admin \
             until now, another runs \"pravo protect roles\" on a machine that has used the state, \
             or adds \"{}\" to the file",
            Vec::from_iter(BTreeSet::from_iter(names)).join(", "),
            ReadersFile::pin_line(chain.genesis())
        )
    }
}

fn links(snapshot: &Snapshot) -> Vec<Digest> {
    (snapshot.roles.as_deref()).map_or(Vec::new(), RoleChain::digests)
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
        "it is another state than the one this machine knew here".into()
    } else if head.seal.is_none() {
        "it is not sealed, and this machine knew it sealed".into()
    } else if now < then {
        format!("it was rolled back: its head is number {now}, and this machine has seen {then}")
    } else if id == seen.head || head.ancestor(then, store).await? == Some(seen.head) {
        return Ok(());
    } else {
        format!("its head does not descend from number {then}, which this machine has seen")
    };
    Err(Error::RolledBack(fault))
}
