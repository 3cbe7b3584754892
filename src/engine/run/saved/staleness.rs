//! Decides whether a plan is stale. An apply and every command that shows a plan use this one test.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use pravo_cue::load::Tags;

use super::{LoadedPlan, PlanStatus, SavedPlan};
use crate::engine::root::{Root, Variables};
use crate::engine::run::{Result, RunError};
use crate::model::{Address, ProviderSource};
use crate::providers::Installer;
use crate::state::{PlanId, Snapshot, StaleReason};

/// The files and provider versions that a plan depends on. To compare them with a plan's, the root
/// must be loaded with that plan's tags.
pub struct RootFingerprint {
    /// The digest of each file that was loaded.
    pub files: BTreeMap<String, String>,
    pub versions: BTreeMap<ProviderSource, String>,
}

/// Whether a saved plan can still be applied, and if not, why.
pub struct Applicability {
    pub status: PlanStatus,
    /// Why an apply of all that is left would be refused as stale.
    pub reasons: Vec<StaleCause>,
    /// Whether the root failed to load, so that the plan was compared only with the state.
    pub is_unchecked: bool,
}

/// Why a saved plan can no longer be applied.
#[derive(Debug, thiserror::Error)]
pub enum StaleCause {
    #[error("the configuration changed since the plan was made ({0} added)")]
    FileAdded(String),
    #[error("the configuration changed since the plan was made ({0} removed)")]
    FileRemoved(String),
    #[error("the configuration changed since the plan was made ({0} changed)")]
    FileChanged(String),
    #[error("the provider {provider} is version {version}, and the plan was made with {planned}")]
    ProviderVersion {
        provider: ProviderSource,
        version: String,
        planned: String,
    },
    #[error("the provider {0} is not declared")]
    ProviderUndeclared(String),
    #[error("the environment variable {0} changed since the plan was made")]
    Variable(String),
    #[error("the output {name} of {address} changed since the plan was made")]
    RemoteOutput { name: String, address: Address },
    /// The id is `None` for a plan in a file.
    #[error("{} expired at {at}", .id.as_ref().map_or("the plan", PlanId::as_str))]
    Expired { id: Option<PlanId>, at: Timestamp },
    /// The state has changed in a way that affects the plan.
    #[error("{0}")]
    State(StaleReason),
}

impl RootFingerprint {
    pub fn of(root: &Root, installer: &Installer) -> Result<RootFingerprint> {
        let versions = root.instances().map(|instance| {
            let (version, path) = (instance.version.as_deref(), instance.path.as_deref());
            let package = installer.select(&instance.source, version, path)?;
            Ok((package.source, package.version))
        });
        Ok(RootFingerprint {
            versions: versions.collect::<Result<_>>()?,
            files: root.file_digests(),
        })
    }
}

impl SavedPlan {
    /// How the root and the environment differ from those that the plan was made with.
    pub(in crate::engine::run) fn differences_from(
        &self,
        now: &RootFingerprint,
        environment: &Variables,
    ) -> Vec<StaleCause> {
        let names = BTreeSet::from_iter(now.files.keys().chain(self.files.keys()));
        let files = names.into_iter().filter_map(|name| {
            match (self.files.get(name), now.files.get(name)) {
                (old, new) if old == new => None,
                (None, _) => Some(StaleCause::FileAdded(name.clone())),
                (_, None) => Some(StaleCause::FileRemoved(name.clone())),
                _ => Some(StaleCause::FileChanged(name.clone())),
            }
        });
        let providers = now.versions.iter().filter_map(|(source, version)| {
            let planned = self.versions.get(source).filter(|&old| old != version)?;
            Some(StaleCause::ProviderVersion {
                provider: source.clone(),
                version: version.clone(),
                planned: planned.clone(),
            })
        });
        let changed = (self.variables.iter()).filter(|it| it.differs_in(environment));
        let variables = BTreeSet::from_iter(changed.map(|it| &it.name)).into_iter();
        let variables = variables.cloned().map(StaleCause::Variable);
        files.chain(providers).chain(variables).collect()
    }
}

impl LoadedPlan {
    /// The tags with which to load the root for comparing its files. HCL variables that the plan
    /// does not have are unknown, since an apply may be given them.
    pub fn tags_to_load(&self) -> Tags {
        crate::hcl::with_unknown_variables(self.plan.tags.clone())
    }

    /// Compares the plan with the state and the root. `fingerprint` is `None` if the root does not
    /// load.
    pub fn applicability(
        &self,
        snapshot: &Snapshot,
        fingerprint: Option<&RootFingerprint>,
        environment: &Variables,
    ) -> Applicability {
        if self.progress.is_fully_applied() {
            return Applicability {
                status: PlanStatus::Applied,
                reasons: Vec::new(),
                is_unchecked: false,
            };
        }
        let differences = fingerprint.map(|now| self.plan.differences_from(now, environment));
        let mut reasons = differences.unwrap_or_default();
        let expiry = self.expiry();
        let status = match (&expiry, reasons.is_empty()) {
            (Some(_), _) => PlanStatus::Expired,
            (None, false) => PlanStatus::Stale,
            (None, true) => self.progress.status(snapshot),
        };
        reasons.splice(0..0, expiry);
        let in_state = self.progress.expectations().stale_reasons(snapshot);
        reasons.extend(in_state.into_iter().map(StaleCause::State));
        Applicability {
            status,
            reasons,
            is_unchecked: fingerprint.is_none(),
        }
    }

    /// Fails if the state is sealed and the plan's file is not.
    pub fn require_sealed(&self, snapshot: &Snapshot) -> Result<()> {
        match self.unsealed_file.as_ref().filter(|_| snapshot.is_sealed()) {
            Some(file) => Err(RunError::UnsealedPlan(file.clone())),
            None => Ok(()),
        }
    }

    /// Fails as [`LoadedPlan::require_sealed`] does, and if the plan has expired.
    pub(in crate::engine::run) fn require_valid(&self, snapshot: &Snapshot) -> Result<()> {
        self.require_sealed(snapshot)?;
        (self.expiry()).map_or(Ok(()), |expiry| Err(RunError::stale(&[expiry])))
    }

    fn expiry(&self) -> Option<StaleCause> {
        let is_up =
            |expires: &Timestamp| *expires <= Timestamp::now() && !self.progress.is_fully_applied();
        Some(StaleCause::Expired {
            id: self.id.clone(),
            at: self.expires.filter(is_up)?,
        })
    }
}
