//! Judges an admission request, and keeps only the findings that the request is responsible for.
//!
//! A finding does not say what caused it. So the request is judged again with one thing changed,
//! such as without its write, and the findings are compared.

mod finalizers;
mod resources;

use std::collections::HashMap;
use std::sync::Arc;

use pravo_cue::{Data, Selector};

use crate::policy::document::Document;
use crate::policy::input::AdmissionRequest;
use crate::policy::judge::{Finding, JudgeFn, JudgingStage, Verdict, Verdicts};
use crate::policy::rule::Policy;

/// One policy, and the request that it judges.
#[derive(Clone, Copy)]
struct RequestCheck<'a> {
    judge: JudgeFn,
    policy: &'a Policy,
    review: &'a AdmissionRequest,
    document: &'a Document,
}

impl AdmissionRequest {
    pub(super) fn judge_by(
        &self,
        judge: JudgeFn,
        policies: &[Policy],
        document: &Document,
    ) -> Verdicts {
        let sees_cluster = self.cluster.is_some() && policies.iter().any(Policy::needs_resources);
        if !sees_cluster && !self.only_removes_finalizers {
            return judge(policies, document, JudgingStage::Final);
        }
        let states = (self.cluster.as_ref()).map(|it| (it, std::cell::LazyCell::new(&*it.states)));
        let verdicts = policies.iter().map(|policy| {
            let check = RequestCheck {
                judge,
                policy,
                review: self,
                document,
            };
            match states.as_ref().filter(|_| policy.needs_resources()) {
                Some((view, states)) => (!view.is_written)
                    .then(|| check.without_cluster())
                    .flatten()
                    .unwrap_or_else(|| check.in_cluster(states)),
                None => check.verdict_exempting_finalizers(document),
            }
        });
        let mut verdicts = Vec::from_iter(verdicts);
        verdicts.sort_by(|a, b| a.policy.name.cmp(&b.policy.name));
        Verdicts(verdicts)
    }
}

impl RequestCheck<'_> {
    fn verdict(self, document: &Document) -> Verdict {
        let policies = std::slice::from_ref(self.policy);
        (self.judge)(policies, document, JudgingStage::Final)
            .0
            .remove(0)
    }

    fn findings(self, document: &Document) -> Vec<Finding> {
        self.verdict(document).findings
    }
}

fn with_resource_list(document: &Document, resources: Data) -> Document {
    document.clone().with_resources_from(|| Ok(resources))
}

/// A multiset of findings, for matching those of one judgement with those of another.
struct FindingCounts {
    counts: HashMap<FindingKey, usize>,
    /// Whether the path and the message must match too.
    compares_message: bool,
}

/// A finding's address and its position in the rule, and optionally its path and message. List
/// indices are left out, since entries shift when one is added.
type FindingKey = (
    Option<Arc<str>>,
    Option<String>,
    Option<(Vec<Selector>, String)>,
);

impl FindingCounts {
    fn by_position(findings: &[Finding]) -> FindingCounts {
        FindingCounts::new(findings, false)
    }

    fn by_message(findings: &[Finding]) -> FindingCounts {
        FindingCounts::new(findings, true)
    }

    fn new(findings: &[Finding], compares_message: bool) -> FindingCounts {
        let mut all = FindingCounts {
            counts: HashMap::new(),
            compares_message,
        };
        for finding in findings {
            *all.counts.entry(all.key_of(finding)).or_default() += 1;
        }
        all
    }

    fn key_of(&self, finding: &Finding) -> FindingKey {
        let place = finding.marks().first().map(|it| it.position.to_string());
        let wording = self.compares_message.then(|| {
            let steps = finding.diagnostic.path.0.iter();
            let steps = steps.filter(|step| !matches!(step, Selector::Index(_)));
            (steps.cloned().collect(), finding.raw_message())
        });
        (finding.addr.clone(), place, wording)
    }

    /// Whether a matching finding is left. If so, it is used up.
    fn take(&mut self, finding: &Finding) -> bool {
        let left = self.counts.get_mut(&self.key_of(finding));
        left.filter(|left| **left > 0)
            .map(|left| *left -= 1)
            .is_some()
    }
}
