//! Checks a root as far as that needs no state and no provider.

use std::collections::HashSet;

use pravo_cue::Diagnostics;

use super::kind::Marker;
use super::{NodeKind, Root, RootError};
use crate::model::{Address, Mode};
use crate::policy::Catalog;

/// How many of each thing a root declares.
#[derive(Clone, Copy, Debug)]
pub struct DeclarationCounts {
    pub calls: usize,
    pub data_sources: usize,
    pub ephemeral: usize,
    pub outputs: usize,
    /// The number of provider sources, however many instances each has.
    pub providers: usize,
    pub resources: usize,
}

impl Root {
    pub fn validate(&mut self) -> Result<DeclarationCounts, RootError> {
        self.check_configurations()?;
        self.check_groups()?;
        self.output_names()?;
        for declared in self.policies()? {
            declared.policy.vet(&Catalog::default())?;
        }
        let count = |wanted| {
            self.graph
                .markers
                .values()
                .filter(|&&m| m == wanted)
                .count()
        };
        let sources: HashSet<_> = self.instances().map(|instance| &instance.source).collect();
        Ok(DeclarationCounts {
            calls: count(Marker::ProviderNode(Mode::Call)),
            data_sources: count(Marker::ProviderNode(Mode::Data)),
            ephemeral: count(Marker::ProviderNode(Mode::Ephemeral)),
            outputs: count(Marker::Output),
            providers: sources.len(),
            resources: count(Marker::ProviderNode(Mode::Managed)),
        })
    }

    /// Checks every node's configuration, and reports the first error of each.
    pub(super) fn check_configurations(&mut self) -> Result<(), RootError> {
        // An alias is not checked against the schema; the provider that it names is.
        let mut configured: HashSet<_> = self.instances().map(|i| i.address.clone()).collect();
        for unconfigured in self.idle_instances(false) {
            configured.remove(&unconfigured);
        }
        let mut faults = Vec::new();
        for (address, marker) in &self.graph.markers.clone() {
            let specification = &mut self.specification;
            let read = match marker {
                Marker::Provider if !configured.contains(address) => {
                    specification.configuration(address).map(drop)
                }
                Marker::ProviderNode(_) | Marker::Provider | Marker::Output => {
                    self.configuration(address).map(drop)
                }
                Marker::Env | Marker::SecretEnv => {
                    specification.node_field(address, "name").map(drop)
                }
                Marker::RemoteOutputs => specification.node_field(address, "state").map(drop),
                Marker::Check | Marker::Policy | Marker::EphemeralVariable => continue,
            };
            match read {
                Ok(()) => {}
                Err(RootError::Misconfigured(more)) => faults.extend(more.0),
                Err(other) => return Err(other),
            }
        }
        if faults.is_empty() {
            Ok(())
        } else {
            Err(RootError::Misconfigured(Diagnostics(faults)))
        }
    }

    /// Checks the configurations of providers that no node uses, which a run would otherwise never
    /// read.
    pub(super) fn check_idle_instances(&mut self) -> Result<(), RootError> {
        let mut idle = self.idle_instances(true);
        // Skip those that read nodes, whose values may not be there until the run has fetched them.
        idle.retain(|address| {
            self.instances()
                .any(|i| i.address == *address && i.dependencies.is_empty())
        });
        idle.iter()
            .try_for_each(|address| self.configuration(address).map(drop))
    }

    /// The provider instances that no node needs configured, such as those whose functions alone
    /// are called. `with_settings` selects those for which the root sets something, or else the
    /// others, which may leave required settings out.
    fn idle_instances(&mut self, with_settings: bool) -> Vec<Address> {
        let used: HashSet<_> = self
            .nodes()
            .filter_map(|node| match &node.kind {
                NodeKind::Provided { mode, instance, .. } if *mode != Mode::Call => Some(instance),
                _ => None,
            })
            .collect();
        let idle = self
            .instances()
            .filter(|instance| !used.contains(&instance.key));
        let mut idle: Vec<_> = idle.map(|instance| instance.address.clone()).collect();
        idle.retain(|address| self.has_settings(address) == with_settings);
        idle
    }

    fn has_settings(&mut self, provider: &Address) -> bool {
        let specification = &mut self.specification;
        specification.at(provider).is_ok_and(|provider| {
            let mut settings = specification.attributes(provider).into_iter();
            settings.any(|(_, setting)| !specification.cue.is_only_generated(setting))
        })
    }
}
