//! Judges a request among the cluster's objects.
//!
//! Say that the Ingresses `a` and `b` share a host already, under this rule:
//!
//! ```cue
//! _owner: {for r in resources for x in r.values.spec.rules {(x.host): r.addr}}
//! ```
//!
//! The rule then fails for every request, yet an Ingress with another host must be admitted, and so
//! must the deletion of `b`. So a finding that exists without the request does not count. But a
//! third Ingress with that same host leaves the finding word for word as it was. To catch it, the
//! other objects are split into groups that have no fault, and the written object is judged with
//! each group.

use std::cell::LazyCell;

use pravo_cue::{Class, Data, Diagnostic, Kind, Selector};

use super::{FindingCounts, RequestCheck, with_resource_list};
use crate::policy::document::{Document, KeyValues};
use crate::policy::input::ClusterStates;
use crate::policy::input::{ClusterObjects, ObjectKey, ObjectWrite};
use crate::policy::judge::{Finding, FindingEffect, Verdict, change_index};
use crate::policy::report::scope::is_about_unknown_context;
use crate::policy::rule::ListUse;

/// The budget of the search for fault-free groups, in objects judged. Each judgement costs
/// `JUDGEMENT_COST` more. A request that is not cleared within the budget is refused.
const MAX_SEARCHED: usize = 400_000;
const JUDGEMENT_COST: usize = 100;

/// Recognises an existing fault whose message has changed because the request fixed part of it:
/// "shared by a, b, c" becomes "shared by a, b".
struct Rewording {
    /// The cluster's findings without the written object.
    without_object: FindingCounts,
    /// The cluster's findings without any object of the written kind.
    without_kind: FindingCounts,
}

impl Rewording {
    /// Whether the finding also exists without the written object. That does not exempt it if the
    /// fault is a lack of such objects, as when a second Ingress loses its Service.
    fn explains(&mut self, finding: &Finding) -> bool {
        self.without_object.take(finding) && !self.without_kind.take(finding)
    }
}

impl RequestCheck<'_> {
    /// Returns a passing verdict if the request passes whatever the cluster holds. This is for a
    /// request that writes no watched object, and so cannot cause a finding in `resources` or a
    /// helper.
    pub(super) fn without_cluster(self) -> Option<Verdict> {
        let document = with_resource_list(self.document, Data::Unknown(Kind::LIST));
        let mut verdict = self.verdict(&document);
        let reads_changes = self.policy.rule.reads.changes == ListUse::Whole;
        verdict
            .findings
            .retain(|finding| reads_changes || !is_about_unknown_context(&finding.diagnostic));
        verdict.findings.is_empty().then_some(verdict)
    }

    /// Judges the request in every state that the cluster may be in, and returns the worst verdict.
    pub(super) fn in_cluster(self, states: &ClusterStates) -> Verdict {
        let mut worst: Option<Verdict> = None;
        for objects in states.iter().flatten() {
            let verdict = self.in_state(objects);
            if verdict.has_finding_with(FindingEffect::Refuses) {
                return verdict;
            }
            worst = worst.filter(|it| !it.findings.is_empty()).or(Some(verdict));
        }
        let why = || {
            states
                .as_ref()
                .err()
                .map(ToString::to_string)
                .unwrap_or_default()
        };
        worst.unwrap_or_else(|| self.undecided(&why()))
    }

    fn undecided(self, why: &str) -> Verdict {
        let finding = Finding {
            diagnostic: Diagnostic::new(Class::Unknown, format!("undecided: {why}")),
            addr: self.document.changes.first().map(|it| it.addr.clone()),
            element_names: Vec::new(),
            // A report takes the level from the policy, so this refuses only under `deny`.
            effect: FindingEffect::Refuses,
            expired: None,
            can_be_waived: false,
        };
        Verdict {
            policy: self.policy.clone(),
            findings: vec![finding],
            has_matched: true,
            approvals: None,
            guards: Vec::new(),
            work: Default::default(),
        }
    }

    /// The request's write, if it is to an object of a watched kind.
    fn write(&self) -> Option<&ObjectWrite> {
        let is_watched = self.review.cluster.as_ref().is_some_and(|it| it.is_written);
        self.review.write.as_deref().filter(|_| is_watched)
    }

    /// Judges the request in one state of the cluster.
    fn in_state(self, objects: &ClusterObjects) -> Verdict {
        // For a local rule, the other objects can only show faults that exist already.
        let own = || self.write().and_then(|write| objects.get(&write.key));
        let before = match self.policy.rule.reads.is_local() {
            true => own().cloned().into_iter().collect(),
            false => objects.clone(),
        };
        let mut verdict = self.verdict(&self.after(&before));
        if self.review.only_removes_finalizers {
            self.exempt_finalizer_removal(
                &mut verdict,
                &with_resource_list(self.document, before.to_data()),
            );
        } else if verdict
            .findings
            .iter()
            .any(|it| self.may_be_preexisting(it))
        {
            self.exempt_preexisting(&mut verdict, &before);
        }
        verdict
    }

    /// The request's document, with `resources` as these objects are after its write.
    fn after(self, objects: &ClusterObjects) -> Document {
        let mut objects = objects.clone();
        self.write().inspect(|write| write.apply(&mut objects));
        with_resource_list(self.document, objects.to_data())
    }

    /// The findings in these objects with no request at all.
    fn findings_without_request(self, objects: &ClusterObjects) -> Vec<Finding> {
        let document = Document::new(self.document.now, Vec::new(), KeyValues::new());
        self.findings(&with_resource_list(&document, objects.to_data()))
    }

    /// Whether a finding could be exempt as preexisting. One about the request's own object never
    /// is, as under any other rule.
    fn may_be_preexisting(self, finding: &Finding) -> bool {
        let is_own = |addr| self.document.index_of(addr).is_some();
        finding.can_be_waived
            && change_index(&finding.diagnostic.path).is_none()
            && !finding.addr.as_deref().is_some_and(is_own)
    }

    /// Drops the findings that the cluster has without the request.
    fn exempt_preexisting(self, verdict: &mut Verdict, before: &ClusterObjects) {
        let old = self.findings_without_request(before);
        let (mut places, mut words) = (
            FindingCounts::by_position(&old),
            FindingCounts::by_message(&old),
        );
        let mut rewording = LazyCell::new(|| self.rewording(before));
        // A finding that arises even in an empty cluster, such as one about the time, is not
        // exempt.
        let nothing = with_resource_list(self.document, ClusterObjects::default().to_data());
        let mut in_empty_cluster = FindingCounts::by_message(&self.findings(&nothing));
        // A fault in a helper stops whatever reads it, and is reported only there.
        let may_be_stopped = LazyCell::new(|| self.without_cluster().is_none());
        let (old, new): (Vec<_>, Vec<_>) = verdict.findings.drain(..).partition(|finding| {
            self.may_be_preexisting(finding)
                && !in_empty_cluster.take(finding)
                && places.take(finding)
                && (words.take(finding)
                    || rewording.as_mut().is_some_and(|it| it.explains(finding)))
                && !(is_in_helper(finding) && *may_be_stopped)
        });
        verdict.findings = new;
        let mut unattributed = Vec::from_iter(old.into_iter().filter(|it| it.addr.is_none()));
        let is_waived = |finding: &Finding| matches!(finding.effect, FindingEffect::Waived(_));
        if let Some(write) = self.write().filter(|write| !write.removes())
            && !unattributed.is_empty()
            && verdict.findings.iter().all(is_waived)
        {
            unattributed = self
                .judge_with_fault_free_groups(write, before)
                .unwrap_or(unattributed);
            verdict.findings.extend(unattributed);
        }
    }

    fn rewording(self, before: &ClusterObjects) -> Option<Rewording> {
        let key = &self.write()?.key;
        let without = |is_dropped: &dyn Fn(&ObjectKey) -> bool| {
            let kept = before.as_slice().iter().filter(|it| !is_dropped(it.key()));
            self.findings_without_request(&kept.cloned().collect())
        };
        Some(Rewording {
            without_object: FindingCounts::by_message(&without(&|it| it == key)),
            without_kind: FindingCounts::by_position(&without(&|it| it.kind == key.kind)),
        })
    }

    /// Finds the written object's own part in the faults that name no object. The other objects of
    /// its kind are split into the longest consecutive groups that add no such fault, and it is
    /// judged with each. Returns `None` if the search exceeds its budget.
    fn judge_with_fault_free_groups(
        self,
        write: &ObjectWrite,
        before: &ClusterObjects,
    ) -> Option<Vec<Finding>> {
        let others = before.as_slice().iter().filter(|it| *it.key() != write.key);
        let (peers, rest): (Vec<_>, Vec<_>) =
            others.partition(|it| it.key().kind == write.key.kind);
        let with_rest =
            |run: &[_]| ClusterObjects::from_iter(run.iter().chain(&rest).copied().cloned());
        let mut searched = 0;
        let mut faults = |run: &[_]| {
            searched += run.len() + rest.len() + JUDGEMENT_COST;
            let findings = (searched <= MAX_SEARCHED)
                .then(|| self.findings_without_request(&with_rest(run)))?;
            Some(findings.iter().filter(|it| it.addr.is_none()).count())
        };
        let (floor, mut left) = (faults(&[])?, &peers[..]);
        loop {
            // A binary search: the length `sound` adds no fault, and the length `faulty` does.
            let (mut sound, mut faulty, mut known) = (0, left.len() + 1, floor);
            let mut length = left.len();
            while length > sound {
                match faults(&left[..length])? {
                    count if count > floor => faulty = length,
                    count => (sound, known) = (length, count),
                }
                length = sound.midpoint(faulty);
            }
            let mut objects = with_rest(&left[..sound]);
            before
                .get(&write.key)
                .inspect(|&own| objects.insert(own.clone()));
            let mut findings = self.findings(&self.after(&objects));
            findings.retain(|it| it.addr.is_none() || !self.may_be_preexisting(it));
            match left.get(sound.max(1)..) {
                _ if findings.len() > known => return Some(findings),
                None | Some([]) => return Some(Vec::new()),
                Some(next) => left = next,
            }
        }
    }
}

fn is_in_helper(finding: &Finding) -> bool {
    matches!(
        finding.diagnostic.path.0.first(),
        Some(Selector::Special(_))
    )
}
