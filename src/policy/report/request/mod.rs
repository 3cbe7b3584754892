//! Holds an admission request to rules, so that it answers only for what it does.
//!
//! A finding does not say what caused it. So the request is judged again with one thing changed,
//! such as without its write, and the findings are compared.

mod finalizers;
mod resources;

use std::collections::HashMap;
use std::sync::Arc;

use pravo_cue::{Data, Selector};

use crate::policy::document::Document;
use crate::policy::input::Review;
use crate::policy::judge::{Finding, Gate, Judge, Verdict, Verdicts};
use crate::policy::rule::Policy;

/// One policy, and the request that is held to it.
#[derive(Clone, Copy)]
struct Case<'a> {
    judge: Judge,
    policy: &'a Policy,
    review: &'a Review,
    document: &'a Document,
}

impl Review {
    pub(super) fn judge_by(
        &self,
        judge: Judge,
        policies: &[Policy],
        document: &Document,
    ) -> Verdicts {
        let sees_cluster = self.cluster.is_some() && policies.iter().any(Policy::needs_resources);
        if !sees_cluster && !self.only_finalizes {
            return judge(policies, document, Gate::Final);
        }
        let states = (self.cluster.as_ref()).map(|it| (it, std::cell::LazyCell::new(&*it.states)));
        let verdicts = policies.iter().map(|policy| {
            let case = Case {
                judge,
                policy,
                review: self,
                document,
            };
            match states.as_ref().filter(|_| policy.needs_resources()) {
                Some((view, states)) => (!view.is_written)
                    .then(|| case.without_cluster())
                    .flatten()
                    .unwrap_or_else(|| case.in_cluster(states)),
                None => case.less_finalized(document),
            }
        });
        let mut verdicts = Vec::from_iter(verdicts);
        verdicts.sort_by(|a, b| a.policy.name.cmp(&b.policy.name));
        Verdicts(verdicts)
    }
}

impl Case<'_> {
    fn verdict(self, document: &Document) -> Verdict {
        let policies = std::slice::from_ref(self.policy);
        (self.judge)(policies, document, Gate::Final).0.remove(0)
    }

    fn findings(self, document: &Document) -> Vec<Finding> {
        self.verdict(document).findings
    }
}

fn with_list(document: &Document, resources: Data) -> Document {
    document.clone().with_resources_from(|| Ok(resources))
}

/// Findings, counted by what they have in common with those of another judgement.
struct Tally {
    counts: HashMap<Likeness, usize>,
    is_worded: bool,
}

/// The subject and the place in the rule, and perhaps the path and the words. No index is among
/// them, since entries move when one is added.
type Likeness = (
    Option<Arc<str>>,
    Option<String>,
    Option<(Vec<Selector>, String)>,
);

impl Tally {
    fn by_place(findings: &[Finding]) -> Tally {
        Tally::new(findings, false)
    }

    fn by_wording(findings: &[Finding]) -> Tally {
        Tally::new(findings, true)
    }

    fn new(findings: &[Finding], is_worded: bool) -> Tally {
        let counts = HashMap::new();
        let mut tally = Tally { counts, is_worded };
        for finding in findings {
            *tally.counts.entry(tally.likeness(finding)).or_default() += 1;
        }
        tally
    }

    fn likeness(&self, finding: &Finding) -> Likeness {
        let place = finding.marks().first().map(|it| it.position.to_string());
        let wording = self.is_worded.then(|| {
            let steps = finding.diagnostic.path.0.iter();
            let steps = steps.filter(|step| !matches!(step, Selector::Index(_)));
            (steps.cloned().collect(), finding.fault())
        });
        (finding.addr.clone(), place, wording)
    }

    /// Whether it has one like this, which is then used up.
    fn take(&mut self, finding: &Finding) -> bool {
        let left = self.counts.get_mut(&self.likeness(finding));
        left.filter(|left| **left > 0)
            .map(|left| *left -= 1)
            .is_some()
    }
}
