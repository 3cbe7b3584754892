//! The signed chain of roles, which keeps a reader from promoting themselves.
//!
//! Anyone can write `role:admin` after their name in their own copy of the readers file. So the
//! roles are stored as a chain, each link signed by an admin of the link before. Anyone can begin
//! a chain, too: `Trust` decides which one is believed.

use serde::{Deserialize, Serialize};

use super::{Document, Identity, Member, Role, SignaturePurpose, Signed, SigningKey};
use crate::state::{Digest, Lineage, Result, TrustFault};

/// One version of the roles, signed by an admin.
#[derive(Serialize, Deserialize)]
struct RoleLink {
    version: usize,
    previous: Option<Digest>,
    /// The head on which the link was made. With it the admin vouches for every transaction so
    /// far, those of the keys that this link drops or demotes among them.
    head: Digest,
    members: Vec<Member>,
}

/// A chain whose links have been verified against one another. It is never empty.
#[derive(Clone)]
pub struct RoleChain {
    links: Vec<Signed>,
    /// The key that signed each link.
    signers: Vec<SigningKey>,
    /// The members and roles of the last link.
    members: Vec<Member>,
}

impl RoleChain {
    pub fn verify(links: Vec<Signed>, lineage: &Lineage) -> Result<RoleChain> {
        let (mut members, mut signers) = (Vec::new(), Vec::new());
        let mut previous = None;
        for (version, signed) in (1..).zip(&links) {
            let what = Document::Roles { version };
            let signer = signed.require_signer(SignaturePurpose::Roles, lineage, &what)?;
            let link: RoleLink = signed.read(&what)?;
            if (link.version, link.previous) != (version, previous) {
                return Err(TrustFault::OutOfPlace(what).into());
            }
            let authorized = previous.map_or(&link.members, |_| &members);
            if role_among(authorized, &signer) < Role::Admin {
                return Err(TrustFault::NotByAdmin(what).into());
            }
            (members, previous) = (link.members, Some(signed.digest()));
            signers.push(signer);
        }
        if links.is_empty() {
            return Err(TrustFault::EmptyRoleChain.into());
        }
        Ok(RoleChain {
            links,
            signers,
            members,
        })
    }

    /// Appends a link for `members` to `chain`, or begins a new chain if there is none.
    pub fn extend(
        chain: Option<&RoleChain>,
        members: &[Member],
        head: Digest,
        lineage: &Lineage,
        admin: &Identity,
    ) -> Result<RoleChain> {
        let mut links = chain.map_or(Vec::new(), |chain| chain.links.clone());
        let link = RoleLink {
            version: links.len() + 1,
            previous: links.last().map(Signed::digest),
            head,
            members: members.to_vec(),
        };
        links.push(Signed::new(
            &link,
            SignaturePurpose::Roles,
            lineage,
            Some(admin),
        )?);
        RoleChain::verify(links, lineage)
    }

    pub fn links(&self) -> &[Signed] {
        &self.links
    }

    pub fn signers(&self) -> &[SigningKey] {
        &self.signers
    }

    pub fn digests(&self) -> Vec<Digest> {
        self.links.iter().map(Signed::digest).collect()
    }

    /// The digest of the first link, which identifies the chain and is what a readers file pins.
    pub fn genesis(&self) -> Digest {
        self.links[0].digest()
    }

    pub fn version(&self) -> usize {
        self.links.len()
    }

    pub fn role(&self, key: &SigningKey) -> Role {
        role_among(&self.members, key)
    }

    /// Whether storing `members` would change nothing.
    pub fn matches(&self, members: &[Member]) -> bool {
        members.len() == self.members.len() && members.iter().all(|m| self.members.contains(m))
    }
}

/// The role of `key` among `members`. A key that is not listed is only a reader.
pub fn role_among(members: &[Member], key: &SigningKey) -> Role {
    let member = members.iter().find(|member| member.signing == *key);
    member.map_or(Role::Reader, |member| member.role)
}
