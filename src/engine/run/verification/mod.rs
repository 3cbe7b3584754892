//! Decides whether a plan may skip a resource without asking its provider.
//!
//! A *verification* records that the provider found the object to need no change. It stays valid
//! while its inputs are the same: the configuration, the provider, the files that the configuration
//! names, and the objects that the resource depends on. A later time held by the object, such as an
//! expiry date, also invalidates it. Changes made outside pravo cannot be seen from here, so a
//! verification also expires with age.

mod files;
mod times;

use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;

use super::evaluated_node::EvaluatedNode;
use super::evaluation::Evaluation;
use super::values;
use crate::engine::root::Age;
use crate::model::{Address, Mode};
use crate::state::{Record, RefreshMark, Resource, State, Verification};
use files::LocalFiles;

pub const LAST_CONFIRMED: &str = "its provider last confirmed it ";

/// Why a resource must be read and planned, even if its configuration is as recorded.
#[derive(Clone)]
pub enum RefreshReason {
    Marked(RefreshMark),
    Unverified,
    OtherConfiguration,
    ProviderVersion(String, String),
    ProviderConfiguration,
    NoLongerIgnored(String),
    NewDependency(Address),
    /// This and the next two hold the name of the attribute that is the cause.
    File(String),
    Directory(String),
    Time(String),
    Expired(Duration),
}

/// How long ago `then` was. Zero if it is in the future, as another machine's clock may put it.
pub fn since(then: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(then).try_into().unwrap_or_default()
}

/// Makes verifications, and decides when one has lapsed or a record is due for a refresh.
pub struct Verifier {
    evaluation: Rc<Evaluation>,
    state: Rc<State>,
    /// The root's `$settings.refresh`.
    refresh_age: Age,
    /// The root's `$settings.verify`.
    verify_age: Age,
    files: LocalFiles,
}

impl Verifier {
    pub(super) fn new(
        evaluation: &Rc<Evaluation>,
        state: &Rc<State>,
        refresh_age: Age,
        verify_age: Age,
    ) -> Verifier {
        Verifier {
            evaluation: evaluation.clone(),
            state: state.clone(),
            refresh_age,
            verify_age,
            files: LocalFiles::around(evaluation.root().directory()),
        }
    }

    /// A verification that the object, as read `at` that time, matches the node's configuration.
    /// `None` if the configuration holds an unknown.
    pub(super) fn verification(
        &self,
        evaluated: &EvaluatedNode,
        at: Timestamp,
    ) -> Option<Verification> {
        let snapshot = self.state.snapshot();
        let needs = evaluated
            .dependencies
            .iter()
            .filter_map(|at| snapshot.get(at));
        Some(Verification {
            at,
            generations: needs.map(|it| it.version.generation.clone()).collect(),
            config_digest: evaluated.digest.clone()?,
            provider_version: evaluated.binding.package.version.clone(),
            provider_config_digest: evaluated.binding.digest.clone(),
            ignore_changes: evaluated.node.lifecycle.ignore_changes.clone(),
            files: self.files.named_by(&evaluated.config.value).files,
        })
    }

    /// The reasons why a record's verification cannot be used. Empty if it is still valid.
    pub(super) fn refresh_reasons(
        &self,
        evaluated: &EvaluatedNode,
        record: &Resource,
        now: Timestamp,
    ) -> Vec<RefreshReason> {
        let Resource { facts, values } = record;
        let mut reasons = Vec::from_iter(facts.mark.map(RefreshReason::Marked));
        let Some(verified) = values.verified.as_ref().filter(|_| facts.read_at.is_some()) else {
            reasons.push(RefreshReason::Unverified);
            return reasons;
        };
        reasons.extend(changes_since(evaluated, verified));
        if evaluated.digest.as_ref() == Some(&verified.config_digest) {
            let named = self.files.named_by(&evaluated.config.value);
            let mut attributes = named.files.keys().chain(verified.files.keys());
            let changed =
                attributes.find(|&name| named.files.get(name) != verified.files.get(name));
            reasons.extend(changed.cloned().map(RefreshReason::File));
            reasons.extend(named.unhashable.map(RefreshReason::Directory));
        } else if evaluated.digest.as_ref() == Some(&values.config_digest) {
            reasons.push(RefreshReason::OtherConfiguration);
        }
        // A dependency that was replaced since the verification invalidates it. Many objects are
        // destroyed with their parent, and do not come back with its replacement.
        let snapshot = self.state.snapshot();
        let mut needs = facts.dependencies.iter().filter_map(|at| snapshot.get(at));
        let renewed = needs.find(|need| {
            need.resource.facts.mode == Mode::Managed
                && need.created.as_second() >= verified.at.as_second()
                && !verified.generations.contains(&need.version.generation)
        });
        reasons.extend(renewed.map(|need| RefreshReason::NewDependency(need.address.clone())));
        let awaited = times::later_than(&values.attributes, verified.at);
        reasons.extend(awaited.map(|attribute| RefreshReason::Time(attribute.to_owned())));
        let age = since(verified.at, now);
        if self.verify_age.is_exceeded_by(age) {
            reasons.push(RefreshReason::Expired(age));
        }
        reasons
    }

    /// A record's refresh age: from its node if declared, else from the record, else the root's
    /// default.
    pub(super) fn refresh_age_of(&self, address: &Address, record: &Record) -> Age {
        let own = match self.evaluation.node(address) {
            Some(node) => node.lifecycle.refresh,
            None => (record.resource.facts.lifecycle.refresh.as_ref()).and_then(|a| a.parse().ok()),
        };
        own.unwrap_or(self.refresh_age)
    }

    /// The resources past their refresh age or their verification, the longest unread first.
    pub fn due_for_refresh(&self) -> Vec<Address> {
        let (snapshot, now) = (self.state.snapshot(), Timestamp::now());
        let records = snapshot.records();
        let resources = records.filter(|record| record.resource.facts.mode == Mode::Managed);
        let mut due: Vec<_> = resources
            .filter_map(|record| {
                let Resource { facts, values } = &record.resource;
                let verified = values.verified.as_ref().map(|verified| verified.at);
                let seen = facts.read_at.max(verified);
                let ages = [
                    (self.refresh_age_of(&record.address, record), seen),
                    (self.verify_age, verified),
                ];
                let is_due = ages.into_iter().any(|(age, then)| {
                    then.is_none_or(|then| age.is_exceeded_by(since(then, now)))
                });
                (is_due || facts.mark.is_some()).then(|| (seen, record.address.clone()))
            })
            .collect();
        due.sort();
        due.into_iter().map(|(_, address)| address).collect()
    }

    /// The local file or directory that a string names, if it exists.
    pub(super) fn local_path(&self, text: &str) -> Option<PathBuf> {
        Some(self.files.find(text)?.0)
    }
}

/// The changes to the provider and to `ignore_changes` since a verification was made.
fn changes_since(
    evaluated: &EvaluatedNode,
    verified: &Verification,
) -> impl Iterator<Item = RefreshReason> {
    let (old, new) = (
        &verified.provider_version,
        &evaluated.binding.package.version,
    );
    let ignored = &evaluated.node.lifecycle.ignore_changes;
    // An edit to an ignored attribute is part of the verified digest, although it was never
    // applied. So an entry that is no longer ignored invalidates the verification.
    let is_ignored = |entry: &String| {
        let rests = ignored
            .iter()
            .filter_map(|outer| entry.strip_prefix(outer.as_str()));
        ignored.iter().any(|outer| outer == "*")
            || (rests.into_iter()).any(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    let lifted = verified
        .ignore_changes
        .iter()
        .find(|entry| !is_ignored(entry));
    let reasons = [
        (old != new).then(|| RefreshReason::ProviderVersion(old.clone(), new.clone())),
        (verified.provider_config_digest != evaluated.binding.digest)
            .then_some(RefreshReason::ProviderConfiguration),
        lifted.cloned().map(RefreshReason::NoLongerIgnored),
    ];
    reasons.into_iter().flatten()
}

/// Whether the configuration and the provider are as when the record was written or verified.
pub fn is_unedited(evaluated: &EvaluatedNode, Resource { facts, values }: &Resource) -> bool {
    let as_written = Verification {
        at: Timestamp::MIN,
        config_digest: values.config_digest.clone(),
        provider_version: facts.provider_version.clone(),
        provider_config_digest: values.provider_config_digest.clone(),
        ignore_changes: facts.lifecycle.ignore_changes.clone(),
        files: Default::default(),
        generations: Default::default(),
    };
    values.verified.iter().chain([&as_written]).any(|terms| {
        evaluated.digest.as_ref() == Some(&terms.config_digest)
            && changes_since(evaluated, terms).next().is_none()
    })
}

impl fmt::Display for RefreshReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            RefreshReason::Marked(RefreshMark::Drifted) => {
                f.write_str("an earlier read found drift")
            }
            RefreshReason::Marked(RefreshMark::Gone) => {
                f.write_str("an earlier read did not find the object")
            }
            RefreshReason::Marked(RefreshMark::Unfinished) => {
                f.write_str("an earlier apply did not finish with it")
            }
            RefreshReason::Unverified => f.write_str("its provider has not confirmed the record"),
            RefreshReason::OtherConfiguration => {
                write!(f, "{LAST_CONFIRMED}under another configuration")
            }
            RefreshReason::ProviderVersion(old, new) => {
                write!(f, "provider version changed ({old} -> {new})")
            }
            RefreshReason::ProviderConfiguration => {
                f.write_str("its provider's configuration changed")
            }
            RefreshReason::NoLongerIgnored(path) => {
                write!(f, "changes to {path} are no longer ignored")
            }
            RefreshReason::NewDependency(need) => {
                write!(f, "{need}, which it depends on, is a new object")
            }
            RefreshReason::File(name) => write!(f, "a file that {name} names has changed or gone"),
            RefreshReason::Directory(name) => {
                write!(f, "{name} names a directory, or a file that cannot be read")
            }
            RefreshReason::Time(name) => write!(f, "{name} holds a time that was still to come"),
            RefreshReason::Expired(age) => write!(
                f,
                "{LAST_CONFIRMED}{} ago, which is past $settings.verify",
                values::rough_duration(*age)
            ),
        }
    }
}
