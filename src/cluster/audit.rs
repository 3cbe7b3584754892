//! Gathers what is running, for an audit.

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use super::{Cluster, ClusterError, Discovery, Kind};
use crate::policy::{Input, Objects, Policy};

const LISTS_AT_ONCE: usize = 4;

/// The kinds that an audit lists.
pub struct Scope {
    /// Their objects are the changes.
    pub audited: Vec<Kind>,
    /// These and the audited ones are `resources`.
    consulted: Vec<Kind>,
}

impl Scope {
    /// With no `names`, every kind that could fail one of the policies.
    pub fn new(
        discovery: &Discovery,
        names: &[String],
        policies: &[Policy],
    ) -> Result<Scope, ClusterError> {
        let mut consulted = Vec::new();
        for name in policies.iter().flat_map(Policy::picked_kinds) {
            consulted.extend(discovery.named(&name)?.into_iter().cloned());
        }
        if !names.is_empty() {
            let audited = discovery.choose(names)?;
            return Ok(Scope { audited, consulted });
        }
        discovery.require_all()?;
        let concerns = |policy: &Policy, kind: &Kind| {
            policy.needs_resources() && !policy.reads_only_picked_kinds()
                || policy.can_concern([&kind.group, &kind.version, &kind.name])
        };
        let audited = discovery.kinds.iter().filter(|kind| {
            consulted.contains(kind)
                || kind.is_stored && policies.iter().any(|it| concerns(it, kind))
        });
        match Vec::from_iter(audited.cloned()) {
            audited if audited.is_empty() => Err(ClusterError::NothingToAudit),
            audited => Ok(Scope { audited, consulted }),
        }
    }
}

impl Cluster {
    pub async fn audit(&self, scope: &Scope, now: Timestamp) -> Result<Input, ClusterError> {
        let mut kinds = Vec::from_iter(scope.audited.iter().chain(&scope.consulted));
        kinds.sort();
        kinds.dedup();
        let listings = stream::iter(kinds).map(|kind| self.list(kind));
        let listings: Vec<_> = listings.buffered(LISTS_AT_ONCE).try_collect().await?;
        let all = Objects::from_iter(listings.into_iter().flat_map(|listing| listing.objects));
        let audited = all.as_slice().iter();
        let audited = audited.filter(|it| scope.audited.iter().any(|kind| kind.has(it.key())));
        Ok(Input::of_cluster(&audited.cloned().collect(), all, now))
    }
}
