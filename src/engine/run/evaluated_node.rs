//! Evaluates a node into what its provider needs.

use std::rc::Rc;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serializer;

use super::evaluation::Evaluation;
use super::graph::closure;
pub use super::object::{object_of, with_object};
use super::pool::{ProviderBinding, ProviderPool};
use super::reporter::Reporter;
use super::{Result, RunError};
use crate::engine::root::{Node, NodeKind, Root};
use crate::model::{
    Address, AttrPath, Mode, ProviderSource, References, Schema, Type, Value, is_sensitive,
};
use crate::providers::{self, MarkedValue, Object, PlanRequest};
use crate::state::{Digest, Facts, Record, Resource, State, Values};

/// A resource, data source or ephemeral resource, evaluated with the results filled in so far.
pub struct EvaluatedNode {
    pub node: Arc<Node>,
    pub mode: Mode,
    pub type_name: String,
    pub binding: Rc<ProviderBinding>,
    pub schema: Arc<Schema>,
    /// The configuration, converted to the schema's types.
    pub config: MarkedValue,
    /// The digest of `config` without its write-only attributes. `None` while that holds an
    /// unknown.
    pub digest: Option<String>,
    /// The nodes that its unknown attributes read.
    pub unknown_inputs: Vec<Address>,
    part_types: Vec<(AttrPath, Type)>,
    /// The nearest dependencies that have records. A node without one, such as a call, is replaced
    /// by its own dependencies.
    pub dependencies: Vec<Address>,
    pub references: References,
    /// Where its provider instance is declared.
    provider_address: Option<Address>,
    /// This field and the next two are copied to the record's fields of the same names, which
    /// describe them.
    provider_claimant: Option<Address>,
    claimants: Vec<Address>,
    imported_sensitive: Vec<AttrPath>,
}

/// Whether the state keeps a record of such a node.
pub fn is_recorded(node: &Node) -> bool {
    matches!(node.mode(), Some(Mode::Managed | Mode::Data)) && !node.lifecycle.optional
}

/// The nearest dependencies of a node that have records. Those without, such as calls, are replaced
/// by their own dependencies.
pub fn recorded_dependencies(root: &Root, node: &Node) -> Vec<Address> {
    let passing = |address: &Address| root.node(address).filter(|node| !is_recorded(node));
    let reached = closure(node.dependencies.iter().cloned(), |address| {
        let needs = passing(address).map(|node| node.dependencies.iter().cloned());
        needs.into_iter().flatten()
    });
    let reached = reached.into_iter();
    reached.filter(|need| passing(need).is_none()).collect()
}

/// The digest of a configuration. Null attributes are left out, so that an attribute added by a new
/// provider version changes no digest.
pub fn digest(configuration: &Value) -> String {
    let entries = configuration.as_map().into_iter().flatten();
    let set = entries.filter(|(_, value)| !value.is_null());
    let mut json = Vec::new();
    let written = serde_json::Serializer::new(&mut json).collect_map(set);
    Digest::of(written.map_or(&[], |()| &json)).to_string()
}

pub fn source_of(record: &Record) -> Result<ProviderSource> {
    let source = &record.resource.facts.provider_source;
    let unreadable = |_| RunError::UnreadableSource(record.address.clone(), source.clone());
    source.parse().map_err(unreadable)
}

impl EvaluatedNode {
    pub fn address(&self) -> &Address {
        &self.node.address
    }

    pub fn request<'a>(&'a self, prior: Option<&'a Object>, replace: bool) -> PlanRequest<'a> {
        PlanRequest {
            type_name: &self.type_name,
            prior,
            config: &self.config,
            part_types: &self.part_types,
            ignore_changes: &self.node.lifecycle.ignore_changes,
            force_replace: replace,
        }
    }

    /// The record of an object that matches this configuration.
    pub fn to_record(&self, object: Object, read_at: Option<Timestamp>) -> Resource {
        let facts = Facts {
            mode: self.mode,
            type_name: self.type_name.clone(),
            provider_source: self.binding.package.source.to_string(),
            provider_key: self.binding.key.clone(),
            provider_address: self.provider_address.clone(),
            provider_claimant: self.provider_claimant.clone(),
            claimants: self.claimants.clone(),
            provider_version: self.binding.package.version.clone(),
            schema_version: 0,
            tainted: false,
            deposed: false,
            dependencies: self.dependencies.clone(),
            references: self.references.clone(),
            lifecycle: self.node.lifecycle.recorded(),
            mark: None,
            read_at,
        };
        let values = Values {
            config_digest: self.digest.clone().unwrap_or_default(),
            provider_config_digest: self.binding.digest.clone(),
            imported_sensitive: self.imported_sensitive.clone(),
            ..Values::default()
        };
        with_object(Resource { facts, values }, object)
    }

    /// The record of an object that may differ from this configuration. It has no configuration
    /// digest, so the next plan cannot skip it.
    pub fn to_unverified_record(&self, object: Object, read_at: Option<Timestamp>) -> Resource {
        let mut resource = self.to_record(object, read_at);
        resource.values.config_digest.clear();
        resource
    }
}

/// Evaluates nodes. Every configuration that it returns conforms to its provider's schema.
pub struct NodeEvaluator {
    evaluation: Rc<Evaluation>,
    pool: Rc<ProviderPool>,
    reporter: Rc<Reporter>,
    state: Rc<State>,
}

impl NodeEvaluator {
    pub fn new(
        evaluation: &Rc<Evaluation>,
        pool: &Rc<ProviderPool>,
        reporter: &Rc<Reporter>,
        state: &Rc<State>,
    ) -> NodeEvaluator {
        NodeEvaluator {
            evaluation: evaluation.clone(),
            pool: pool.clone(),
            reporter: reporter.clone(),
            state: state.clone(),
        }
    }

    pub fn evaluate(&self, node: &Arc<Node>) -> Result<EvaluatedNode> {
        let address = &node.address;
        let NodeKind::Provided {
            mode,
            type_name,
            instance,
        } = &node.kind
        else {
            return Err(RunError::NotDeclared(address.clone()));
        };
        let binding = self.pool.binding(instance)?;
        let complain = |error| self.reporter.node_error(address, &error);
        let schema = binding.schemas.get(*mode, type_name).map_err(complain)?;
        let block = &schema.block;
        let written = self.evaluation.root().configuration(address)?;
        if *mode != Mode::Ephemeral {
            self.evaluation.root().check_ephemeral(address, |path| {
                is_sensitive(path, &block.paths_where(&written.value, &|a| a.write_only))
            })?;
        }
        let config = MarkedValue {
            value: written.value,
            sensitive: written.sensitive,
        };
        let config = providers::fit(block, &config).map_err(complain)?;
        let stored = match block
            .paths_where(&config.value, &|a| a.write_only)
            .is_empty()
        {
            true => config.value.clone(),
            false => providers::without_write_only(block, &config.value),
        };
        let provider_address = self
            .evaluation
            .root()
            .instance(instance)
            .map(|it| it.address.clone());
        let claimants = self.evaluation.root().move_destinations(address);
        let references = self.evaluation.root().references(node);
        Ok(EvaluatedNode {
            references,
            claimants,
            imported_sensitive: (self.state.snapshot().resource(address))
                .map_or_else(Vec::new, |it| it.values.imported_sensitive.clone()),
            provider_claimant: provider_address
                .as_ref()
                .and_then(|at| self.evaluation.successor_instance(at)),
            provider_address,
            node: node.clone(),
            mode: *mode,
            type_name: type_name.clone(),
            digest: stored.is_known().then(|| digest(&stored)),
            binding,
            schema,
            config,
            unknown_inputs: written.unknown_inputs,
            part_types: written.part_types,
            dependencies: self.evaluation.recorded_dependencies(node),
        })
    }

    /// The partly unknown value of a data source or an ephemeral resource that cannot be read yet.
    pub fn placeholder(&self, evaluated: &EvaluatedNode) -> Result<MarkedValue> {
        providers::deferred_read(&evaluated.schema.block, &evaluated.config)
            .map_err(|error| self.reporter.node_error(evaluated.address(), &error))
    }

    /// Fills the root with a data source's placeholder, for the nodes that read it.
    pub fn fill_placeholder(&self, evaluated: &EvaluatedNode) -> Result<MarkedValue> {
        let (known, ty) = (self.placeholder(evaluated)?, evaluated.schema.ty());
        (self.evaluation.root()).fill_as(evaluated.address(), &known.value, ty, &known.sensitive);
        Ok(known)
    }
}
