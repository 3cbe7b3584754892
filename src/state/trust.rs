//! Whose head is believed.
//!
//! Whoever can write to the store can write a head that lists their own key as a reader. So the
//! signer is looked up in the readers file, and the head must continue the last one seen.
//!
//! The file in turn is a copy that its user can edit. So it never raises a role: that takes an
//! admin's signature in the state. Each of the two keeps the other honest.

use std::collections::BTreeSet;

use super::format::{Head, Seal};
use super::keys::{RoleChain, role_among};
use super::memory::Seen;
use super::store::Store;
use super::{Digest, Error, Member, ReadersFile, Result, Role, SigningKey, Snapshot};

#[derive(Default)]
pub struct Trust {
    pub file: Option<ReadersFile>,
    /// Where there is no file: keys that are known from another root's.
    pub neighbours: Vec<SigningKey>,
    pub leniency: Leniency,
}

/// The commands that bring a state into step with the file must open it while it is not.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Leniency {
    #[default]
    None,
    /// The signer may have just left the file, if this machine knew it as a writer.
    Departing,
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

impl Trust {
    /// The holder of a key, with the role that counts: the signed one, or less if the file says
    /// so and does not pin the chain.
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

    /// Whether the file is enough to believe a chain. A link stands for all that precede it, and
    /// decides who may sign those that follow.
    pub fn vouches_for(&self, chain: &RoleChain) -> bool {
        self.file.is_none()
            || self.pins(chain)
            || chain.signers().iter().any(|key| self.lists_as_admin(key))
    }

    /// Whether a head is good with this key's signature. One that was good when it was written
    /// stays so while the file is ahead of the state.
    fn may_have_signed(&self, snapshot: &Snapshot, key: &SigningKey) -> bool {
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

    /// What to remember of a head that is trusted, if it is sealed.
    pub fn seen(&self, snapshot: &Snapshot) -> Option<Seen> {
        let readers = snapshot.head.seal.as_ref()?.readers.iter();
        let writers = readers.filter(|member| self.may_have_signed(snapshot, &member.signing));
        Some(Seen {
            lineage: snapshot.head.lineage.clone(),
            number: snapshot.head.number,
            head: snapshot.id()?,
            roles: links(snapshot),
            writers: writers.map(|member| member.signing.clone()).collect(),
        })
    }

    pub fn check_signer(
        &self,
        snapshot: &Snapshot,
        seal: &Seal,
        signer: &SigningKey,
        seen: Option<&Seen>,
    ) -> Result<()> {
        let claimed = seal.readers.iter().find(|member| member.signing == *signer);
        let was_writer = seen
            .is_some_and(|seen| seen.writers.contains(signer) || snapshot.id() == Some(seen.head));
        let tolerated = match self.leniency {
            Leniency::None => false,
            Leniency::Departing => was_writer,
            Leniency::LostKeys => claimed.is_some(),
        };
        if tolerated {
            return Ok(());
        }
        let key = signer.fingerprint();
        let fault = match (self.listed(snapshot, signer), claimed) {
            (Some(member), _) if !self.may_have_signed(snapshot, signer) => {
                format!("{}, who is only a reader", member.name)
            }
            (Some(_), _) if self.file.is_some() || seen.is_none() => return Ok(()),
            (Some(_), _) if was_writer || self.neighbours.contains(signer) => return Ok(()),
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

    /// `signer` is that of the head.
    pub fn check_roles(
        &self,
        snapshot: &Snapshot,
        signer: &SigningKey,
        seen: Option<&Seen>,
    ) -> Result<()> {
        let links = links(snapshot);
        let pins = self.file.as_ref().map_or(&[][..], |file| &file.pins);
        let is_pinned = |chain: &[Digest]| chain.first().is_some_and(|first| pins.contains(first));
        let known = seen.map_or(&[][..], |seen| &seen.roles);
        let is_familiar = !known.is_empty() && links.starts_with(known);
        let fault = match &snapshot.roles {
            Some(chain) if self.vouches_for(chain) => None,
            Some(_) if is_familiar || self.lists_as_admin(signer) => None,
            Some(chain) => Some(self.unvouched(snapshot, chain)),
            // The pins may be those of other states, and this one's may be about to be added.
            None if pins.is_empty() || self.leniency == Leniency::Departing => None,
            None => Some(
                "it has no roles, and the readers file has a roles-genesis. If that line is \
                 another state's, an admin stores this one's with \"pravo protect roles\""
                    .into(),
            ),
        };
        match fault {
            Some(_) if self.leniency == Leniency::LostKeys => return Ok(()),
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

    fn unvouched(&self, snapshot: &Snapshot, chain: &RoleChain) -> String {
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

pub async fn check_descent(head: &Head, id: Digest, seen: &Seen, store: &dyn Store) -> Result<()> {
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
