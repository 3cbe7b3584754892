//! Judges a request among the cluster's objects.
//!
//! Say that the Ingresses `a` and `b` share a host already, under this rule:
//!
//! ```cue
//! _owner: {for r in resources for x in r.values.spec.rules {(x.host): r.addr}}
//! ```
//!
//! It then fails whatever is asked, yet an Ingress with another host must be admitted, and so must
//! the deletion of `b`. So a finding that is there without the request does not count. But a third
//! Ingress with that same host leaves the finding word for word as it was. To catch it, the written
//! object is also tried beside each run of the others that is free of faults.

use std::cell::LazyCell;

use pravo_cue::{Class, Data, Diagnostic, Kind, Selector};

use super::{Case, Tally, with_list};
use crate::policy::document::{Document, Keys};
use crate::policy::input::{ObjectKey, Objects, Write};
use crate::policy::judge::{Effect, Finding, Verdict, change_index};
use crate::policy::report::scope::is_aside;
use crate::policy::rule::Use;

/// How many objects may be judged in the search for runs, where a judgement itself counts as some.
/// A request that is not cleared by then is refused.
const MOST_SEARCHED: usize = 400_000;
const JUDGEMENT_COST: usize = 100;

/// A fault that is mended in part may be worded anew: "shared by a, b, c" becomes "shared by a, b".
struct Rewording {
    without_object: Tally,
    without_kind: Tally,
}

impl Rewording {
    /// Whether the written object has no part in it. That is no excuse if the fault lies in the
    /// lack of such objects, as when a second Ingress loses its Service.
    fn explains(&mut self, finding: &Finding) -> bool {
        self.without_object.take(finding) && !self.without_kind.take(finding)
    }
}

impl Case<'_> {
    /// For a request that leaves the watched objects alone: the verdict, if it is the same whatever
    /// they are. What is found in them or in a helper is not of this request's making.
    pub(super) fn without_cluster(self) -> Option<Verdict> {
        let document = with_list(self.document, Data::Unknown(Kind::LIST));
        let mut verdict = self.verdict(&document);
        let reads_changes = self.policy.rule.reads.changes == Use::Whole;
        verdict
            .findings
            .retain(|finding| reads_changes || !is_aside(&finding.diagnostic));
        verdict.findings.is_empty().then_some(verdict)
    }

    /// The request must be acceptable in every state that the cluster may be in.
    pub(super) fn in_cluster(self, states: &Result<Vec<Objects>, String>) -> Verdict {
        let mut worst: Option<Verdict> = None;
        for objects in states.iter().flatten() {
            let verdict = self.among(objects);
            if verdict.has(Effect::Refuses) {
                return verdict;
            }
            worst = worst.filter(|it| !it.findings.is_empty()).or(Some(verdict));
        }
        worst.unwrap_or_else(|| self.undecided(states.as_ref().err().map_or("", String::as_str)))
    }

    fn undecided(self, why: &str) -> Verdict {
        let finding = Finding {
            diagnostic: Diagnostic::new(Class::Unknown, format!("undecided: {why}")),
            addr: self.document.changes.first().map(|it| it.addr.clone()),
            element_names: Vec::new(),
            // A report goes by the policy's level.
            effect: Effect::Refuses,
            expired: None,
            can_be_lifted: false,
        };
        Verdict {
            policy: self.policy.clone(),
            findings: vec![finding],
            has_matched: true,
            approvals: None,
            guards: Vec::new(),
            effort: Default::default(),
        }
    }

    fn write(&self) -> Option<&Write> {
        let is_watched = self.review.cluster.as_ref().is_some_and(|it| it.is_written);
        self.review.write.as_deref().filter(|_| is_watched)
    }

    fn among(self, objects: &Objects) -> Verdict {
        // To a rule that takes each resource by itself, the others can only show old faults.
        let own = || self.write().and_then(|write| objects.get(&write.key));
        let before = match self.policy.rule.reads.is_local() {
            true => own().cloned().into_iter().collect(),
            false => objects.clone(),
        };
        let mut verdict = self.verdict(&self.after(&before));
        if self.review.only_finalizes {
            self.excuse_finalized(&mut verdict, &with_list(self.document, before.to_data()));
        } else if verdict.findings.iter().any(|it| self.may_be_old(it)) {
            self.excuse_old(&mut verdict, &before);
        }
        verdict
    }

    /// The request, with what it makes of these objects.
    fn after(self, objects: &Objects) -> Document {
        let mut objects = objects.clone();
        self.write().inspect(|write| write.apply(&mut objects));
        with_list(self.document, objects.to_data())
    }

    /// What is wrong with these objects when nobody asks for anything.
    fn at_rest(self, objects: &Objects) -> Vec<Finding> {
        let document = Document::new(self.document.now, Vec::new(), Keys::new());
        self.findings(&with_list(&document, objects.to_data()))
    }

    /// A request answers for all that is wrong with its own object, as under any other rule.
    fn may_be_old(self, finding: &Finding) -> bool {
        let is_own = |addr| self.document.index_of(addr).is_some();
        finding.can_be_lifted
            && change_index(&finding.diagnostic.path).is_none()
            && !finding.addr.as_deref().is_some_and(is_own)
    }

    fn excuse_old(self, verdict: &mut Verdict, before: &Objects) {
        let old = self.at_rest(before);
        let (mut places, mut words) = (Tally::by_place(&old), Tally::by_wording(&old));
        let mut rewording = LazyCell::new(|| self.rewording(before));
        // A rule about the time, say, fails with no object at all.
        let nothing = with_list(self.document, Objects::default().to_data());
        let mut regardless = Tally::by_wording(&self.findings(&nothing));
        // A fault in a helper stops whatever reads it, and is reported only there.
        let may_be_stopped = LazyCell::new(|| self.without_cluster().is_none());
        let (old, new): (Vec<_>, Vec<_>) = verdict.findings.drain(..).partition(|finding| {
            self.may_be_old(finding)
                && !regardless.take(finding)
                && places.take(finding)
                && (words.take(finding)
                    || rewording.as_mut().is_some_and(|it| it.explains(finding)))
                && !(is_in_helper(finding) && *may_be_stopped)
        });
        verdict.findings = new;
        let mut unattributed = Vec::from_iter(old.into_iter().filter(|it| it.addr.is_none()));
        let is_waived = |finding: &Finding| matches!(finding.effect, Effect::Waived(_));
        if let Some(write) = self.write().filter(|write| !write.removes())
            && !unattributed.is_empty()
            && verdict.findings.iter().all(is_waived)
        {
            unattributed = self
                .beside_sound_runs(write, before)
                .unwrap_or(unattributed);
            verdict.findings.extend(unattributed);
        }
    }

    fn rewording(self, before: &Objects) -> Option<Rewording> {
        let key = &self.write()?.key;
        let without = |is_dropped: &dyn Fn(&ObjectKey) -> bool| {
            let kept = before.as_slice().iter().filter(|it| !is_dropped(it.key()));
            self.at_rest(&kept.cloned().collect())
        };
        Some(Rewording {
            without_object: Tally::by_wording(&without(&|it| it == key)),
            without_kind: Tally::by_place(&without(&|it| it.kind == key.kind)),
        })
    }

    /// The written object's own part in faults that name no object. The others of its kind are cut
    /// into the longest runs that add no such fault, and it is tried beside each. `None` if there
    /// are too many runs to try.
    fn beside_sound_runs(self, write: &Write, before: &Objects) -> Option<Vec<Finding>> {
        let others = before.as_slice().iter().filter(|it| *it.key() != write.key);
        let (peers, rest): (Vec<_>, Vec<_>) =
            others.partition(|it| it.key().kind == write.key.kind);
        let with_rest = |run: &[_]| Objects::from_iter(run.iter().chain(&rest).copied().cloned());
        let mut searched = 0;
        let mut faults = |run: &[_]| {
            searched += run.len() + rest.len() + JUDGEMENT_COST;
            let findings = (searched <= MOST_SEARCHED).then(|| self.at_rest(&with_rest(run)))?;
            Some(findings.iter().filter(|it| it.addr.is_none()).count())
        };
        let (floor, mut left) = (faults(&[])?, &peers[..]);
        loop {
            // `sound` is a length that adds no fault, and `faulty` one that does.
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
            findings.retain(|it| it.addr.is_none() || !self.may_be_old(it));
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
