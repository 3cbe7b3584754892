//! Lists the objects of a cluster as the input of an audit.

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use super::{Cluster, ClusterError, Discovery, Kind};
use crate::policy::{ClusterObjects, Input, Policy};

const LISTS_AT_ONCE: usize = 4;

/// The kinds that an audit lists.
pub struct AuditScope {
    /// The kinds whose objects are judged, as `changes`.
    pub audited: Vec<Kind>,
    /// The kinds that rules pick from `resources`, which holds these and the audited kinds.
    consulted: Vec<Kind>,
    /// The remaining kinds, which are audited too if a rule turns out to depend on their objects.
    others: Vec<Kind>,
}

impl AuditScope {
    /// Audits the kinds in `names`, or if there are none, every kind that could fail a policy.
    pub fn new(
        discovery: &Discovery,
        names: &[String],
        policies: &[Policy],
    ) -> Result<AuditScope, ClusterError> {
        let mut consulted = Vec::new();
        for name in policies
            .iter()
            .flat_map(Policy::kubernetes_kinds_in_resources)
        {
            consulted.extend(discovery.named(&name)?.into_iter().cloned());
        }
        let is_concerned = |kind: &Kind| {
            // With no guard on the type, a rule may count objects without looking at any.
            let reads_every_kind = |it: &Policy| it.needs_resources() && !it.guards_resources();
            consulted.contains(kind)
                || (policies.iter()).any(|it| reads_every_kind(it) || it.can_concern(kind.names()))
        };
        let (audited, others) = match names {
            [] => {
                discovery.require_complete()?;
                let stored = discovery.kinds.iter().filter(|kind| kind.is_watchable);
                stored.cloned().partition(is_concerned)
            }
            names => (discovery.choose(names)?, Vec::new()),
        };
        if audited.is_empty() {
            return Err(ClusterError::NothingToAudit);
        }
        Ok(AuditScope {
            audited,
            consulted,
            others,
        })
    }
}

impl Cluster {
    /// Lists the objects in scope. If a policy could depend on the other kinds, widens `scope` to
    /// include them and lists again.
    pub async fn audit(
        &self,
        scope: &mut AuditScope,
        policies: &[Policy],
        now: Timestamp,
    ) -> Result<Input, ClusterError> {
        let input = self.gather(scope, now).await?;
        let others = Vec::from_iter(scope.others.iter().map(Kind::names));
        if !policies
            .iter()
            .any(|it| it.consults_any(&input.document, &others))
        {
            return Ok(input);
        }
        scope.audited.append(&mut scope.others);
        self.gather(scope, now).await
    }

    async fn gather(&self, scope: &AuditScope, now: Timestamp) -> Result<Input, ClusterError> {
        let mut kinds = Vec::from_iter(scope.audited.iter().chain(&scope.consulted));
        kinds.sort();
        kinds.dedup();
        let listings = stream::iter(kinds).map(|kind| self.list(kind));
        let listings: Vec<_> = listings.buffered(LISTS_AT_ONCE).try_collect().await?;
        let all =
            ClusterObjects::from_iter(listings.into_iter().flat_map(|listing| listing.objects));
        let audited = all.as_slice().iter();
        let audited = audited.filter(|it| scope.audited.iter().any(|kind| kind.matches(it.key())));
        Ok(Input::of_cluster(&audited.cloned().collect(), all, now))
    }
}
