//! What a failure means under a policy's terms.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pravo_cue::{Class, Data, Diagnostic, Path, Position, Selector, encoding};
use serde::Deserialize;

use super::outcome::{Effort, Failure, Outcome, change_index, is_abandoned};
use crate::model::{AttrPath, Step};
use crate::policy::document::Document;
use crate::policy::rule::{Level, List, OnUnknown, Policy, Waiver};

/// What can still happen after the judgement.
#[derive(Clone, Copy)]
pub enum Gate<'a> {
    /// An apply follows, which can count approvals and judge a change again. `waits` tells
    /// whether the unknown at a path in a change's `after` will be known before the change is made.
    Plan {
        waits: &'a (dyn Fn(&str, &AttrPath) -> bool + Sync),
    },
    /// Nothing follows.
    Final,
}

/// One policy's answer.
pub struct Verdict {
    pub policy: Policy,
    pub findings: Vec<Finding>,
    pub approvals: Option<Approvals>,
    /// Each guard of the rule, and whether it was true in a change that the evaluator judged.
    pub(in crate::policy) guards: Vec<(Position, bool)>,
    /// False if the rule has guards, and they let nothing through.
    pub has_matched: bool,
    pub effort: Effort,
}

pub struct Finding {
    pub diagnostic: Diagnostic,
    /// Of the change or resource that it is about.
    pub addr: Option<Arc<str>>,
    /// Of the list elements on its path, for those that have a `name`.
    pub element_names: Vec<Arc<str>>,
    pub effect: Effect,
    /// When the waiver that would have lifted it expired.
    pub expired: Option<String>,
    /// If not, some of the rule was left unjudged, which no waiver or baseline may hide.
    pub can_be_lifted: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Effect {
    Refuses,
    Warns,
    /// The policy is a dry run.
    Counts,
    /// The apply judges the change again.
    Waits,
    Waived(Waiver),
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approvals {
    /// Distinct keys.
    pub min: u64,
    /// The lowest role that counts.
    #[serde(default)]
    pub role: Role,
    /// Whether the key that stored the plan counts.
    #[serde(default, rename = "self")]
    pub own: bool,
    /// Each as `NAME@SEQ`.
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
        outcome: Outcome,
        document: &Document,
        gate: Gate,
    ) -> Verdict {
        let mut unknowns = Unknowns::default();
        let weigh = |failure| Finding::new(failure, &policy, document, gate, &mut unknowns);
        let mut findings: Vec<_> = outcome.failures.into_iter().map(weigh).collect();
        let mut approvals = None;
        if let Some(asked) = &outcome.approvals {
            match Approvals::asked(asked, &policy, gate) {
                Ok(asked) => approvals = asked,
                Err(diagnostic) => findings.push(Finding {
                    diagnostic,
                    addr: None,
                    element_names: Vec::new(),
                    effect: Effect::of(policy.terms.level),
                    expired: None,
                    can_be_lifted: true,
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
            effort: outcome.effort,
        }
    }

    pub fn with(&self, effect: Effect) -> impl Iterator<Item = &Finding> {
        (self.findings.iter()).filter(move |finding| finding.effect == effect)
    }

    pub fn has(&self, effect: Effect) -> bool {
        self.with(effect).next().is_some()
    }
}

impl Effect {
    fn of(level: Level) -> Effect {
        match level {
            Level::Deny => Effect::Refuses,
            Level::Warn => Effect::Warns,
            Level::Dryrun => Effect::Counts,
        }
    }
}

impl Finding {
    fn new(
        failure: Failure,
        policy: &Policy,
        document: &Document,
        gate: Gate,
        unknowns: &mut Unknowns,
    ) -> Finding {
        let Failure {
            mut diagnostic,
            addr,
            element_names,
            is_relied_on,
        } = failure;
        if is_relied_on {
            let hint = "the rest of the rule needs this value, so no waiver or baseline lifts this";
            diagnostic.hint.get_or_insert_with(|| hint.to_owned());
        }
        let can_be_lifted = !is_relied_on && !is_abandoned(&diagnostic);
        let change = change_index(&diagnostic.path);
        let mut effect = Effect::of(policy.terms.level);
        if diagnostic.class == Class::Limit {
            let cause = &diagnostic.message;
            diagnostic.message = format!("undecided: the rule ran past a limit: {cause}");
        } else if diagnostic.class == Class::Unknown {
            let is_withheld =
                document.lacks_secrets && !unknowns.cover(unknown_behind(&diagnostic), document);
            let unknown = name_the_unknown(&mut diagnostic, document, is_withheld);
            let subject = change.and_then(|index| document.changes.get(index));
            let can_wait = match (gate, subject, unknown) {
                (Gate::Plan { waits }, Some(change), Some(path)) => waits(&change.addr, &path),
                _ => false,
            };
            effect = match (effect, policy.terms.on_unknown) {
                // The value is there to be known, so leniency toward unknowns does not cover it.
                (effect, _) if is_withheld => effect,
                (Effect::Refuses, OnUnknown::Warn) => Effect::Warns,
                (Effect::Refuses, OnUnknown::Recheck) if can_wait => Effect::Waits,
                (effect, _) => effect,
            };
        }
        let waivable = addr.as_ref().filter(|_| change.is_some() && can_be_lifted);
        let covers = |waiver: &&Waiver| waivable.is_some_and(|addr| waiver.covers(addr));
        let mut waivers = policy.terms.waivers.iter().filter(covers);
        let mut expired = waivers.clone().next_back().map(|old| old.until.clone());
        if let Some(waiver) = waivers.find(|waiver| waiver.is_valid_at(document.now)) {
            (effect, expired) = (Effect::Waived(waiver.clone()), None);
        }
        Finding {
            diagnostic,
            addr,
            element_names,
            effect,
            expired,
            can_be_lifted,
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

/// The path of the value that an undecided failure hangs on.
fn unknown_behind(diagnostic: &Diagnostic) -> &Path {
    let mut paths = diagnostic.causes.iter().map(|cause| &cause.path);
    (paths.find(|path| !path.0.is_empty())).unwrap_or(&diagnostic.path)
}

/// By change, the paths of the values that an apply will compute. Any other unknown may be a
/// secret which the input left out. A change is read once, however many findings it has.
#[derive(Default)]
struct Unknowns(HashMap<usize, HashSet<Vec<Selector>>>);

impl Unknowns {
    fn cover(&mut self, path: &Path, document: &Document) -> bool {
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
    let index = List::Resources.index_in(path)?;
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

/// Makes an undecided failure say which value it hangs on.
/// Returns that value's path in `after`, if it is in the `after` of the failure's own change.
fn name_the_unknown(
    diagnostic: &mut Diagnostic,
    document: &Document,
    is_withheld: bool,
) -> Option<AttrPath> {
    let unknown = unknown_behind(diagnostic).clone();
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
    diagnostic.message = match document.untold.as_ref().filter(|_| is_configuration) {
        Some(untold) => {
            let hints = [Some(untold(owner.as_deref())), diagnostic.hint.take()];
            diagnostic.hint = Some(Vec::from_iter(hints.into_iter().flatten()).join("; "));
            format!("undecided: {value} is not told by the plan")
        }
        None if is_withheld => {
            format!("undecided: {value} is withheld; plan with --withhold-sensitive=false")
        }
        // Baselines know a finding by its message, which gives a resource by its index.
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
        Selector::Field(key) => Some(Step::Key(key.clone())),
        Selector::Index(index) => Some(Step::Index(*index)),
        Selector::Special(_) => None,
    };
    let steps: Vec<_> = (diagnostic.path.0[2..].iter().map(step)).collect::<Option<_>>()?;
    let (side, rest) = steps.split_first()?;
    (*side == Step::from("after")).then(|| AttrPath(rest.to_vec()))
}

impl Approvals {
    /// What a rule put in `approvals`, unless that is malformed.
    pub(super) fn read(asked: &Data) -> Option<Approvals> {
        serde_json::from_str(&encoding::json::write(asked, false)).ok()
    }

    /// The error is a finding: the request is malformed, or nobody will count approvals.
    fn asked(asked: &Data, policy: &Policy, gate: Gate) -> Result<Option<Approvals>, Diagnostic> {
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
        match (gate, policy.terms.level) {
            _ if approvals.min == 0 => Ok(None),
            (Gate::Final, _) => {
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

    /// What satisfies both.
    pub(in crate::policy) fn and(mut self, other: Approvals) -> Approvals {
        self.min = self.min.max(other.min);
        self.role = self.role.max(other.role);
        self.own &= other.own;
        self.asked_by.extend(other.asked_by);
        self
    }
}
