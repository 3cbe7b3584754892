//! When a plan may take a provider's earlier word for it that a resource needs no change.
//!
//! The word holds while all that it rested on stands: the configuration, the provider, the files
//! that the configuration names, the objects that it depends on, and the clock as far as the object
//! cares. Nothing here can see a
//! change made outside pravo, so the word also lapses with age.

mod files;
mod times;

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;

pub use files::Files;

use super::subject::Subject;
use super::{Runner, values};
use crate::model::{Address, Mode};
use crate::state::{Mark, Resource, Verification};

/// Why a resource must be read and planned, even if its configuration is as recorded.
pub enum Doubt {
    Marked(Mark),
    Unverified,
    OtherConfiguration,
    ProviderVersion(String, String),
    ProviderConfiguration,
    NoLongerIgnored(String),
    NewDependency(Address),
    /// Each with the attribute that is the cause.
    File(String),
    Directory(String),
    Time(String),
    Lapsed(Duration),
}

/// How long ago `then` was. A time that another machine's clock put ahead is now.
pub fn since(then: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(then).try_into().unwrap_or_default()
}

impl Runner {
    /// The word that an object, as read `at` that time, matches the subject.
    pub(super) fn verification(&self, subject: &Subject, at: Timestamp) -> Option<Verification> {
        let snapshot = self.state.snapshot();
        let needs = subject
            .dependencies
            .iter()
            .filter_map(|at| snapshot.get(at));
        Some(Verification {
            at,
            generations: needs.map(|it| it.version.generation.clone()).collect(),
            config_digest: subject.digest.clone()?,
            provider_version: subject.binding.package.version.clone(),
            provider_config_digest: subject.binding.digest.clone(),
            ignore_changes: subject.node.lifecycle.ignore_changes.clone(),
            files: self.files.named_by(&subject.config.value).files,
        })
    }

    pub(super) fn doubts(
        &self,
        subject: &Subject,
        record: &Resource,
        now: Timestamp,
    ) -> Vec<Doubt> {
        let Resource { facts, values } = record;
        let mut doubts = Vec::from_iter(facts.mark.map(Doubt::Marked));
        let Some(verified) = values.verified.as_ref().filter(|_| facts.read_at.is_some()) else {
            doubts.push(Doubt::Unverified);
            return doubts;
        };
        doubts.extend(changed_terms(subject, verified));
        if subject.digest.as_ref() == Some(&verified.config_digest) {
            let named = self.files.named_by(&subject.config.value);
            let mut attributes = named.files.keys().chain(verified.files.keys());
            let changed =
                attributes.find(|&name| named.files.get(name) != verified.files.get(name));
            doubts.extend(changed.cloned().map(Doubt::File));
            doubts.extend(named.opaque.map(Doubt::Directory));
        } else if subject.digest.as_ref() == Some(&values.config_digest) {
            doubts.push(Doubt::OtherConfiguration);
        }
        // Many objects go with what they belong to, and do not come back with its replacement.
        let snapshot = self.state.snapshot();
        let mut needs = facts.dependencies.iter().filter_map(|at| snapshot.get(at));
        let renewed = needs.find(|need| {
            need.resource.facts.mode == Mode::Managed
                && need.created.as_second() >= verified.at.as_second()
                && !verified.generations.contains(&need.version.generation)
        });
        doubts.extend(renewed.map(|need| Doubt::NewDependency(need.address.clone())));
        let awaited = times::later_than(&values.attributes, verified.at);
        doubts.extend(awaited.map(|attribute| Doubt::Time(attribute.to_owned())));
        let age = since(verified.at, now);
        if self.verify_age.is_exceeded_by(age) {
            doubts.push(Doubt::Lapsed(age));
        }
        doubts
    }
}

/// What has changed around a configuration since it was verified.
fn changed_terms(subject: &Subject, verified: &Verification) -> impl Iterator<Item = Doubt> {
    let (old, new) = (&verified.provider_version, &subject.binding.package.version);
    let ignored = &subject.node.lifecycle.ignore_changes;
    // An ignored edit is part of the digest although it was never applied.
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
    let doubts = [
        (old != new).then(|| Doubt::ProviderVersion(old.clone(), new.clone())),
        (verified.provider_config_digest != subject.binding.digest)
            .then_some(Doubt::ProviderConfiguration),
        lifted.cloned().map(Doubt::NoLongerIgnored),
    ];
    doubts.into_iter().flatten()
}

/// Whether the root asks for nothing other than it did when the record was written or verified.
pub fn is_asked_the_same(subject: &Subject, Resource { facts, values }: &Resource) -> bool {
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
        subject.digest.as_ref() == Some(&terms.config_digest)
            && changed_terms(subject, terms).next().is_none()
    })
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Doubt::Marked(Mark::Drifted) => f.write_str("an earlier read found drift"),
            Doubt::Marked(Mark::Gone) => f.write_str("an earlier read did not find the object"),
            Doubt::Marked(Mark::Unfinished) => {
                f.write_str("an earlier apply did not finish with it")
            }
            Doubt::Unverified => f.write_str("its provider has not confirmed the record"),
            Doubt::OtherConfiguration => {
                f.write_str("its provider last confirmed it under another configuration")
            }
            Doubt::ProviderVersion(old, new) => {
                write!(f, "provider version changed ({old} -> {new})")
            }
            Doubt::ProviderConfiguration => f.write_str("its provider's configuration changed"),
            Doubt::NoLongerIgnored(path) => write!(f, "changes to {path} are no longer ignored"),
            Doubt::NewDependency(need) => write!(f, "{need}, which it depends on, is a new object"),
            Doubt::File(name) => write!(f, "a file that {name} names has changed or gone"),
            Doubt::Directory(name) => {
                write!(f, "{name} names a directory, or a file that cannot be read")
            }
            Doubt::Time(name) => write!(f, "{name} holds a time that was still to come"),
            Doubt::Lapsed(age) => write!(
                f,
                "its provider last confirmed it {} ago, which is past $settings.verify",
                values::rough(*age)
            ),
        }
    }
}
