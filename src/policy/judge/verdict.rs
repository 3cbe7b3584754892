//! Turns a rule's failures into findings, by the policy's level, `on_unknown` and waivers.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pravo_cue::{Class, Data, Diagnostic, Path, Position, Selector, encoding};
use serde::Deserialize;

use super::rule_result::{RuleFailure, RuleResult, WorkCounts, change_index, is_abandoned};
use crate::model::{AttrPath, AttrStep};
use crate::policy::document::Document;
use crate::policy::rule::{EntryList, Level, OnUnknown, Policy, Waiver};

/// Whether an apply follows the judgement. That decides if unknowns and approvals can wait.
#[derive(Clone, Copy)]
pub enum JudgingStage<'a> {
    /// An apply follows, which can count approvals and judge a change again. `waits` tells
    /// whether the unknown at a path in a change's `after` will be known before the change is made.
    BeforeApply {
        waits: &'a (dyn Fn(&str, &AttrPath) -> bool + Sync),
    },
    /// No apply follows, as in `check` and the webhook, so everything must be decided now.
    Final,
}

/// The result of judging one document by one policy.
pub struct Verdict {
    pub policy: Policy,
    pub findings: Vec<Finding>,
    pub approvals: Option<Approvals>,
    /// Each guard of the rule, and whether it was true in a change that the evaluator judged.
    pub(in crate::policy) guards: Vec<(Position, bool)>,
    /// False if the rule has guards, and no entry got past them.
    pub has_matched: bool,
    pub work: WorkCounts,
}

/// A violated or undecided part of a rule, with the effect that the policy's terms give it.
pub struct Finding {
    pub diagnostic: Diagnostic,
    /// The address of the change or resource that the finding is about.
    pub addr: Option<Arc<str>>,
    /// The `name` of each list element on the finding's path that has one.
    pub element_names: Vec<Arc<str>>,
    pub effect: FindingEffect,
    /// When the waiver that would have lifted it expired.
    pub expired: Option<String>,
    /// False if part of the rule was left unjudged, which no waiver or baseline may hide.
    pub can_be_waived: bool,
}

/// What a finding does to the plan.
#[derive(Clone, PartialEq, Eq)]
pub enum FindingEffect {
    Refuses,
    Warns,
    /// The policy's level is `dryrun`, so the finding is only recorded.
    DryRun,
    /// The finding depends on an unknown value, and the apply will judge the change again.
    AwaitsRecheck,
    Waived(Waiver),
}

/// The approvals that rules require before a plan is applied.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approvals {
    /// How many distinct keys must approve.
    pub min: u64,
    /// The lowest role that counts.
    #[serde(default)]
    pub role: Role,
    /// Whether the key that stored the plan counts.
    #[serde(default, rename = "self")]
    pub own: bool,
    /// The policies that require them, each as `NAME@SEQ`.
    #[serde(skip)]
    pub asked_by: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Writer,
    Admin,
}

impl Verdict {
    pub(in crate::policy) fn new(
        policy: Policy,
        outcome: RuleResult,
        document: &Document,
        stage: JudgingStage,
    ) -> Verdict {
        let mut unknowns = ComputedPaths::default();
        let to_finding = |failure| Finding::new(failure, &policy, document, stage, &mut unknowns);
        let mut findings: Vec<_> = outcome.failures.into_iter().map(to_finding).collect();
        let mut approvals = None;
        if let Some(asked) = &outcome.approvals {
            match Approvals::asked(asked, &policy, stage) {
                Ok(asked) => approvals = asked,
                Err(diagnostic) => findings.push(Finding {
                    diagnostic,
                    addr: None,
                    element_names: Vec::new(),
                    effect: FindingEffect::of(policy.terms.level),
                    expired: None,
                    can_be_waived: true,
                }),
            }
        }
        let was_true = outcome.guards.values().any(|(_, was_true)| *was_true);
        Verdict {
            has_matched: outcome.has_matched
                || was_true
                || !findings.is_empty()
                || !policy.rule.has_guards,
            policy,
            findings,
            approvals,
            guards: outcome.guards.into_values().collect(),
            work: outcome.work,
        }
    }

    pub fn findings_with(&self, effect: FindingEffect) -> impl Iterator<Item = &Finding> {
        (self.findings.iter()).filter(move |finding| finding.effect == effect)
    }

    pub fn has_finding_with(&self, effect: FindingEffect) -> bool {
        self.findings_with(effect).next().is_some()
    }
}

impl FindingEffect {
    fn of(level: Level) -> FindingEffect {
        match level {
            Level::Deny => FindingEffect::Refuses,
            Level::Warn => FindingEffect::Warns,
            Level::Dryrun => FindingEffect::DryRun,
        }
    }
}

impl Finding {
    fn new(
        failure: RuleFailure,
        policy: &Policy,
        document: &Document,
        stage: JudgingStage,
        unknowns: &mut ComputedPaths,
    ) -> Finding {
        let RuleFailure {
            mut diagnostic,
            addr,
            element_names,
            blocks_other_checks,
        } = failure;
        if blocks_other_checks {
            let hint = "the rest of the rule needs this value, so no waiver or baseline lifts this";
            diagnostic.hint.get_or_insert_with(|| hint.to_owned());
        }
        let can_be_waived = !blocks_other_checks && !is_abandoned(&diagnostic);
        let change = change_index(&diagnostic.path);
        let mut effect = FindingEffect::of(policy.terms.level);
        if diagnostic.class == Class::Limit {
            let cause = &diagnostic.message;
            diagnostic.message = format!("undecided: the rule ran past a limit: {cause}");
        } else if diagnostic.class == Class::Unknown {
            let is_withheld = document.has_withheld_secrets
                && !unknowns.covers(blocking_unknown(&diagnostic), document);
            let unknown = name_the_unknown(&mut diagnostic, document, is_withheld);
            let subject = change.and_then(|index| document.changes.get(index));
            let can_wait = match (stage, subject, unknown) {
                (JudgingStage::BeforeApply { waits }, Some(change), Some(path)) => {
                    waits(&change.addr, &path)
                }
                _ => false,
            };
            effect = match (effect, policy.terms.on_unknown) {
                // A withheld secret could have been supplied, so `on_unknown` does not soften this.
                (effect, _) if is_withheld => effect,
                (FindingEffect::Refuses, OnUnknown::Warn) => FindingEffect::Warns,
                (FindingEffect::Refuses, OnUnknown::Recheck) if can_wait => {
                    FindingEffect::AwaitsRecheck
                }
                (effect, _) => effect,
            };
        }
        let waivable = addr.as_ref().filter(|_| change.is_some() && can_be_waived);
        let covers = |waiver: &&Waiver| waivable.is_some_and(|addr| waiver.covers(addr));
        let mut waivers = policy.terms.waivers.iter().filter(covers);
        let mut expired = waivers.clone().next_back().map(|old| old.until.clone());
        if let Some(waiver) = waivers.find(|waiver| waiver.is_valid_at(document.now)) {
            (effect, expired) = (FindingEffect::Waived(waiver.clone()), None);
        }
        Finding {
            diagnostic,
            addr,
            element_names,
            effect,
            expired,
            can_be_waived,
        }
    }

    pub fn is_undecided(&self) -> bool {
        self.diagnostic.class == Class::Unknown || self.is_abandoned()
    }

    /// Whether a limit, or an input that cannot be read, stopped the judgement.
    pub fn is_abandoned(&self) -> bool {
        is_abandoned(&self.diagnostic)
    }
}

/// The path of the unknown value that an undecided failure depends on.
fn blocking_unknown(diagnostic: &Diagnostic) -> &Path {
    let mut paths = diagnostic.causes.iter().map(|cause| &cause.path);
    (paths.find(|path| !path.0.is_empty())).unwrap_or(&diagnostic.path)
}

/// By change, the paths of the values that an apply will compute. Any other unknown may be a
/// secret which the input left out. A change is read once, however many findings it has.
#[derive(Default)]
struct ComputedPaths(HashMap<usize, HashSet<Vec<Selector>>>);

impl ComputedPaths {
    /// Whether `path` is at or below a value that the apply will compute.
    fn covers(&mut self, path: &Path, document: &Document) -> bool {
        let Some(index) = change_index(path) else {
            return false;
        };
        let (entry, inside) = path.0.split_at(2);
        let known = self.0.entry(index).or_insert_with(|| {
            let mut found = HashSet::new();
            let change = document.value_at(&Path(entry.to_vec()));
            change.inspect(|change| find_unknowns(change, &mut Vec::new(), &mut found));
            found
        });
        (0..=inside.len()).any(|length| known.contains(&inside[..length]))
    }
}

fn find_unknowns(value: &Data, at: &mut Vec<Selector>, found: &mut HashSet<Vec<Selector>>) {
    if let Data::Unknown(_) = value {
        found.insert(at.clone());
    }
    let fields = value.as_struct().unwrap_or_default().iter();
    let fields = fields.map(|(key, field)| (Selector::Field(key.clone()), field));
    let elements = (0..)
        .map(Selector::Index)
        .zip(value.as_list().unwrap_or_default());
    for (step, member) in fields.chain(elements) {
        at.push(step);
        pravo_cue::syntax::descend(|| find_unknowns(member, at, found));
        at.pop();
    }
}

/// The keys that describe a configuration, and not the values that an apply computes.
const CONFIGURATION: [&str; 5] = [
    "references",
    "dependencies",
    "provisioners",
    "modules",
    "providers",
];

/// The address of the change or resource that a path leads into.
fn owner_of(path: &Path, document: &Document) -> Option<Arc<str>> {
    if let Some(index) = change_index(path) {
        return Some(document.changes.get(index)?.addr.clone());
    }
    let index = EntryList::Resources.index_in(path)?;
    let resources = document.resources()?.ok()?;
    Some(
        resources
            .as_list()?
            .get(index)?
            .get("addr")?
            .as_str()?
            .into(),
    )
}

/// Rewrites the message of an undecided failure to name the unknown value that it depends on.
/// Returns that value's path in `after`, if it is in the `after` of the failure's own change.
fn name_the_unknown(
    diagnostic: &mut Diagnostic,
    document: &Document,
    is_withheld: bool,
) -> Option<AttrPath> {
    let unknown = blocking_unknown(diagnostic).clone();
    diagnostic.causes.clear();
    let index = change_index(&unknown);
    let is_own = index.is_some() && index == change_index(&diagnostic.path);
    let owner = owner_of(&unknown, document);
    let inside = &unknown.0[if owner.is_some() { 2 } else { 0 }..];
    let value = match (&owner, Path(inside.to_vec())) {
        _ if inside.is_empty() => "a value".to_owned(),
        (Some(owner), path) if !is_own => format!("{path} of {owner}"),
        (_, path) => path.to_string(),
    };
    let is_configuration =
        matches!(inside.first(), Some(Selector::Field(key)) if CONFIGURATION.contains(&&**key));
    diagnostic.message = match document
        .unknown_config_hint
        .as_ref()
        .filter(|_| is_configuration)
    {
        Some(hint_for) => {
            let hints = [Some(hint_for(owner.as_deref())), diagnostic.hint.take()];
            diagnostic.hint = Some(Vec::from_iter(hints.into_iter().flatten()).join("; "));
            format!("undecided: {value} is not in the plan")
        }
        None if is_withheld => {
            format!("undecided: {value} is withheld; plan with --withhold-sensitive=false")
        }
        // The unknown is in `resources`. Baselines identify a finding by its message, so that keeps
        // the path with the resource's index. The statement names the address instead.
        None if owner.is_some() && index.is_none() => {
            diagnostic.statement = Some(format!("undecided: {value} is known only after apply"));
            format!("undecided: {unknown} is known only after apply")
        }
        None => format!("undecided: {value} is known only after apply"),
    };
    if !is_own {
        return None;
    }
    diagnostic.path = unknown;
    let step = |selector: &Selector| match selector {
        Selector::Field(key) => Some(AttrStep::Key(key.clone())),
        Selector::Index(index) => Some(AttrStep::Index(*index)),
        Selector::Special(_) => None,
    };
    let steps: Vec<_> = (diagnostic.path.0[2..].iter().map(step)).collect::<Option<_>>()?;
    let (side, rest) = steps.split_first()?;
    (*side == AttrStep::from("after")).then(|| AttrPath(rest.to_vec()))
}

impl Approvals {
    /// Parses what a rule put in `approvals`. `None` if it is malformed.
    pub(super) fn read(asked: &Data) -> Option<Approvals> {
        serde_json::from_str(&encoding::json::write(asked, false)).ok()
    }

    /// The approvals that the rule requires. The error becomes a finding: the request is malformed,
    /// no apply follows to count approvals, or the level is not `deny`.
    fn asked(
        asked: &Data,
        policy: &Policy,
        stage: JudgingStage,
    ) -> Result<Option<Approvals>, Diagnostic> {
        let finding = |class, message: String| {
            let mut finding = Diagnostic::new(class, message);
            finding.path = Path(vec![Selector::Field("approvals".into())]);
            finding
        };
        let mut approvals = Approvals::read(asked).ok_or_else(|| {
            let form = r#"{min: int & >=0, role?: "writer" | "admin", self?: bool}"#;
            finding(Class::Conflict, format!("must be {form}"))
        })?;
        let asks = format!("the rule asks for {} approval(s)", approvals.min);
        match (stage, policy.terms.level) {
            _ if approvals.min == 0 => Ok(None),
            (JudgingStage::Final, _) => {
                let message = format!("undecided: {asks}, which only pravo apply can count");
                Err(finding(Class::Unknown, message))
            }
            (_, Level::Warn | Level::Dryrun) => Err(finding(Class::Raised, asks)),
            (_, Level::Deny) => {
                approvals.asked_by.push(policy.label());
                Ok(Some(approvals))
            }
        }
    }

    /// The weakest requirement that satisfies both.
    pub(in crate::policy) fn and(mut self, other: Approvals) -> Approvals {
        self.min = self.min.max(other.min);
        self.role = self.role.max(other.role);
        self.own &= other.own;
        self.asked_by.extend(other.asked_by);
        self
    }
}
