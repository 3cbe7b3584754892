//! Reads a root: its settings, providers and nodes, and the values that flow between them.
//!
//! Only this module evaluates the root. A run asks it for a node's configuration, has a provider
//! act on that, and *fills* the result back in, so that references to the node read it.

mod age;
mod assume_role;
mod attributes;
mod conditions;
mod configuration;
mod declaration;
mod depends_on;
mod discovery;
mod ephemeral;
mod error;
mod graph;
mod groups;
mod inspection;
mod instances;
mod kind;
mod local_providers;
mod login_variables;
mod meta;
mod moves;
mod outputs;
mod references;
mod results;
mod schema_check;
mod schemas;
mod secrets;
mod settings;
mod specification;
mod tags;
mod triggers;
mod validation;
mod variables;
mod wrong_provider;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use age::Age;
pub use conditions::ConditionKind;
pub use configuration::Configuration;
pub use declaration::Declaration;
pub use error::RootError;
pub use graph::{Node, NodeKind};
pub use inspection::Inspection;
pub use instances::{ProviderInstance, local_names};
pub use moves::Move;

pub use secrets::find_secrets;
pub use settings::{DEFAULT_STATE, Settings, settings};
pub use specification::pravo_package;
pub use tags::PublicTags;
pub use validation::DeclarationCounts;
pub use variables::{Variable, Variables};

use pravo_cue::load::Tags;
use pravo_cue::{Counters, Diagnostics, Position, Selector};

use crate::model::{Address, AttrPath, ProviderSource, Secrets};
use crate::policy::{self, RuleError};
use crate::providers::Functions;
use crate::state::{Digest, Location};
use error::refuse_any;
use graph::Graph;
use kind::Marker;
use specification::Specification;

/// A loaded root: its CUE, the graph of its nodes, and the results filled in so far.
pub struct Root {
    specification: Specification,
    graph: Graph,
    /// The nodes whose results have arrived.
    filled: HashSet<Address>,
    /// The nodes whose results decide which other nodes exist. When one is filled, the graph must
    /// be built again.
    node_generators: HashSet<Address>,
    /// Whether the graph must be built again, as after one of those nodes is filled.
    is_outdated: bool,
    /// The environment, kept for variables that are discovered later. `None` if this command reads
    /// none.
    variables: Option<Variables>,
    /// The `#Env` variables that have been filled, with their values.
    public_variables: Vec<Variable>,
}

/// Loading.
impl Root {
    /// Loads and checks a root, without reading any variable, state or provider.
    pub fn load(directory: &Path, tags: &Tags, functions: &Functions) -> Result<Root, RootError> {
        Root::checked(Specification::load(directory, tags, functions)?)
    }

    fn checked(specification: Specification) -> Result<Root, RootError> {
        let mut root = Root::of(specification);
        root.specification.check_settings()?;
        root.rebuild_graph()?;
        root.refuse_undiscoverable()?;
        Ok(root)
    }

    fn unchecked(directory: &Path, tags: &Tags, functions: &Functions) -> Result<Root, RootError> {
        Specification::load(directory, tags, functions).map(Root::of)
    }

    fn of(specification: Specification) -> Root {
        Root {
            specification,
            graph: Graph::default(),
            filled: HashSet::new(),
            node_generators: HashSet::new(),
            is_outdated: false,
            variables: None,
            public_variables: Vec::new(),
        }
    }

    pub fn settings(&mut self, variables: &Variables) -> Result<Settings, RootError> {
        self.specification.settings(variables)
    }

    /// Fills every `#Env` and `#SecretEnv`, which may reveal more nodes. From now on, the secrets
    /// of the root and of every result filled into it are added to `secrets`.
    pub fn read_variables(
        &mut self,
        variables: &Variables,
        secrets: &Secrets,
    ) -> Result<(), RootError> {
        self.variables = Some(variables.clone());
        self.specification.secrets = secrets.clone();
        self.specification.note_secrets();
        while self.fill_new_variables()? && !self.graph.waiting.is_empty() {
            self.rebuild_graph()?;
        }
        self.refuse_undiscoverable()?;
        self.check_idle_instances()
    }

    /// Rebuilds the graph if new results may have changed it. Returns the nodes that can newly be
    /// scheduled, or whose entry in `$imports` has changed.
    pub fn discover(&mut self) -> Result<Vec<Address>, RootError> {
        if !self.is_outdated {
            return Ok(Vec::new());
        }
        let ready = |root: &Root| -> Vec<Address> {
            let ready = root.nodes().filter(|node| !node.awaits_discovery);
            ready.map(|node| node.address.clone()).collect()
        };
        let before: HashSet<_> = ready(self).into_iter().collect();
        let imports = self.graph.imports.clone();
        self.rebuild_graph()?;
        while self.fill_new_variables()? {
            self.rebuild_graph()?;
        }
        self.refuse_undiscoverable()?;
        let mut now = ready(self);
        now.retain(|at| !before.contains(at) || imports.get(at) != self.graph.imports.get(at));
        Ok(now)
    }

    /// The nodes whose results decide which other nodes exist.
    pub fn awaited(&self) -> Vec<Address> {
        let awaited: BTreeSet<_> = self.graph.awaited().collect();
        awaited.into_iter().cloned().collect()
    }

    /// Fails if some nodes cannot be discovered yet. Until this succeeds, a record without a node
    /// may still turn out to have one.
    pub fn require_all_nodes(&self) -> Result<(), RootError> {
        let mut faults: Vec<_> = self.graph.waiting.iter().map(|w| w.fault.clone()).collect();
        faults.dedup_by(|one, other| one.message == other.message);
        refuse_any(faults)
    }

    /// Finds conflicts anywhere in the root, with the results filled in so far.
    pub fn check(&mut self) -> Result<(), RootError> {
        let policies = self.graph.marked(|marker| marker == Marker::Policy);
        let checks = self.graph.marked(|marker| marker == Marker::Check);
        self.check_outside(&policies, &checks)
    }

    /// Builds the graph anew. Conflicts are reported first, since other errors may follow from
    /// them.
    fn rebuild_graph(&mut self) -> Result<(), RootError> {
        let found = self.specification.discover();
        self.node_generators
            .extend(found.possible_generators.iter().cloned());
        let of = |marker| {
            found
                .marked
                .iter()
                .filter(move |marked| marked.marker == marker)
        };
        let shadowing = of(Marker::Output).filter_map(|o| self.specification.shadowing_fault(o));
        refuse_any(shadowing.collect())?;
        let [policies, checks] = [Marker::Policy, Marker::Check]
            .map(|marker| Vec::from_iter(of(marker).map(|it| it.address.clone())));
        if let Err(conflict) = self.check_outside(&policies, &checks) {
            // CUE sees a `$depends_on` cycle as a structural cycle. The graph's error names its
            // members.
            let graph = is_within_depends_on(&conflict)
                .then(|| Graph::build(&mut self.specification, found, &self.filled));
            return Err(match graph {
                Some(Err(cycle @ RootError::Invalid(_))) => cycle,
                _ => conflict,
            });
        }
        self.graph = Graph::build(&mut self.specification, found, &self.filled)?;
        self.node_generators.extend(self.awaited());
        self.is_outdated = false;
        Ok(())
    }

    /// Finds conflicts outside the rules of `policies` and the assertions of `checks`. A rule can
    /// only be evaluated against a plan, and an assertion that cannot be evaluated is only a
    /// warning.
    fn check_outside(&mut self, policies: &[Address], checks: &[Address]) -> Result<(), RootError> {
        let root = self.specification.cue.root();
        let Err(Diagnostics(mut errors)) = self.specification.cue.check(root, false) else {
            return Ok(());
        };
        let rules: Vec<_> = policies
            .iter()
            .map(|policy| policy.child("rule").to_path())
            .collect();
        errors.retain(|error| !rules.iter().any(|rule| error.path.0.starts_with(&rule.0)));
        errors.retain(|error| {
            !checks
                .iter()
                .any(|at| conditions::is_within_assertion(error, at))
        });
        if errors.is_empty() {
            return Ok(());
        }
        let reasons = self.preconditions_around(&errors);
        Err(self.specification.conflict([reasons, errors].concat()))
    }

    /// Fills the variables that are not filled yet, and returns whether there were any.
    fn fill_new_variables(&mut self) -> Result<bool, RootError> {
        let Some(variables) = &self.variables else {
            return Ok(false);
        };
        let mut new = self
            .graph
            .marked(|marker| matches!(marker, Marker::Env | Marker::SecretEnv));
        new.retain(|address| self.filled.insert(address.clone()));
        (self.public_variables).extend(self.specification.fill_variables(&new, variables)?);
        Ok(!new.is_empty())
    }

    /// Fails if part of the root is too incomplete to tell which nodes it holds. The nodes'
    /// configurations are checked first, since one that lacks the same value gives a better error.
    fn refuse_undiscoverable(&mut self) -> Result<(), RootError> {
        if !self.graph.undiscoverable.is_empty() {
            self.check_configurations()?;
        }
        refuse_any(self.graph.undiscoverable.clone())
    }
}

fn is_within_depends_on(error: &RootError) -> bool {
    let field = Selector::Field(meta::DEPENDS_ON.into());
    matches!(error, RootError::Evaluating(errors) if errors.0.iter().all(|error| error.path.0.contains(&field)))
}

/// What the root declares.
impl Root {
    /// In field order.
    pub fn nodes(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.graph.nodes.values()
    }

    pub fn node(&self, address: &Address) -> Option<&Arc<Node>> {
        self.graph.nodes.get(address)
    }

    pub fn instances(&self) -> impl Iterator<Item = &Arc<ProviderInstance>> {
        self.graph.instances.values()
    }

    pub fn instance(&self, key: &str) -> Option<&Arc<ProviderInstance>> {
        self.graph.instances.get(key)
    }

    pub fn directory(&self) -> &Path {
        &self.specification.directory
    }

    pub fn functions(&self) -> &Functions {
        &self.specification.functions
    }

    pub fn policies(&mut self) -> Result<Vec<policy::DeclaredPolicy>, RootError> {
        let addresses = self.graph.marked(|marker| marker == Marker::Policy);
        let paths: Vec<_> = addresses.iter().map(Address::to_path).collect();
        let Specification {
            cue, main, imports, ..
        } = &mut self.specification;
        let declared =
            policy::declare(cue, &paths, main, imports).map_err(|error| match error {
                RuleError::Declaration(errors) => RootError::Evaluating(errors),
                other => RootError::Rule(other),
            })?;
        self.specification.require_public(&declared)?;
        Ok(declared)
    }

    /// The tags that the root was loaded with. HCL variables from the environment are left out
    /// unless the root declares them.
    pub fn tags(&self) -> &Tags {
        &self.specification.tags
    }

    /// Sets the time that HCL's time functions return. `seed` is given for an apply, and not for a
    /// plan.
    pub fn set_clock(&mut self, planned_at: jiff::Timestamp, seed: Option<[u8; 32]>) {
        if self
            .specification
            .imports
            .packages
            .runtime
            .set_clock(planned_at, seed)
        {
            self.specification.cue.host_changed();
            self.is_outdated = true;
        }
    }

    pub fn evaluator_counters(&self) -> Counters {
        self.specification.cue.counters()
    }

    /// The SHA-256 of every file that was read or embedded, by its name relative to the root.
    pub fn file_digests(&self) -> BTreeMap<String, String> {
        let loader = &self.specification.imports.packages.loader;
        let sources = loader.sources();
        let sources = sources.map(|source| (source.name().to_owned(), source.text().as_bytes()));
        (sources.chain(loader.embedded()))
            .map(|(name, bytes)| {
                let name = name.strip_prefix("./").unwrap_or(&name).to_owned();
                (name, Digest::of(bytes).to_string())
            })
            .collect()
    }

    /// The files and directories that loading looked at. A change to one may change the root.
    pub fn consulted_paths(&self) -> BTreeSet<PathBuf> {
        self.specification.imports.packages.loader.consulted()
    }

    /// The provider version from which each imported package was generated.
    pub fn generated_versions(&self) -> Vec<(ProviderSource, String)> {
        let sources = self
            .specification
            .imports
            .packages
            .loader
            .generated_sources();
        sources
            .filter_map(|source| {
                let (source, version) = crate::providers::generated_from(source.text())?;
                Some((source, version.to_owned()))
            })
            .collect()
    }
}

/// The values of nodes and providers, with the results filled in so far.
impl Root {
    /// Whether a node has disappeared because a value that generated it changed. The graph still
    /// lists it until it is rebuilt.
    pub fn has_disappeared(&mut self, address: &Address) -> bool {
        self.specification.at(address).is_err()
    }

    pub fn instance_configuration(&mut self, key: &str) -> Result<Configuration, RootError> {
        if let Some(fixed) = self.graph.fixed_configurations.get(key) {
            return Ok(fixed.clone());
        }
        let missing = || RootError::invalid(format!("the root has no provider {key}"), None);
        let instance = self.graph.instances.get(key).ok_or_else(missing)?.clone();
        let configuration = self.configuration(&instance.address)?;
        if instance.dependencies.is_empty() && configuration.value.is_known() {
            (self.graph.fixed_configurations).insert(key.to_owned(), configuration.clone());
        }
        Ok(configuration)
    }

    /// The state that a `#RemoteOutputs` reads, and the key of an OpenTofu state in that bucket.
    pub fn remote_state(
        &mut self,
        address: &Address,
    ) -> Result<(Location, Option<String>), RootError> {
        let address = address.child("state");
        let block = self.specification.at(&address)?;
        self.specification
            .remote_location(block, &address.to_string())
    }

    /// Where the user wrote an attribute, or else the nearest thing around it.
    pub fn position(&mut self, address: &Address, attribute: &AttrPath) -> Option<Position> {
        self.specification.position_within(address, attribute)
    }

    pub fn instance_position(&mut self, key: &str, attribute: &AttrPath) -> Option<Position> {
        let instance = self.graph.instances.get(key)?;
        self.specification
            .position_within(&instance.address, attribute)
    }
}
