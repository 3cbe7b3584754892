//! Gives nodes their values without changing any object or record.
//!
//! A resource takes its values from its record, and a data source is read. Function calls,
//! ephemeral resources and remote outputs have no record, so they run in every plan and apply.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use jiff::Timestamp;

use super::evaluated_node::{self, EvaluatedNode};
use super::graph::closure;
use super::pool::ProviderBinding;
use super::{ProviderCall, Result, RunError, Runner};
use crate::engine::root::{Node, NodeKind};
use crate::engine::tfstate::read_remote_state;
use crate::model::{Address, AttrPath, Mode, Type, Value};
use crate::providers::{self, MarkedValue, OpenEphemeral, RemoteState};
use crate::state::Resource;

/// The ephemeral resources that are open.
#[derive(Default)]
pub struct OpenEphemerals {
    in_order: Vec<(Address, Rc<ProviderBinding>, OpenEphemeral)>,
    /// Each node's latest configuration and its index in `in_order`. A node that is visited again
    /// with the same configuration is not opened again.
    latest: HashMap<Address, (Value, usize)>,
}

impl Runner {
    /// Runs a node that has no record. Returns `false` if it has to wait for an unknown input.
    pub(super) async fn run_unrecorded(&self, node: &Arc<Node>) -> Result<bool> {
        match &node.kind {
            NodeKind::RemoteOutputs => self.read_outputs(&node.address).await.map(|()| true),
            NodeKind::Provided {
                mode: Mode::Call,
                type_name,
                instance,
            } => self.call(&node.address, type_name, instance).await,
            _ if node.lifecycle.optional => Ok(self.read_optional(node, false).await?.is_some()),
            NodeKind::Provided { .. } => self.open(&self.evaluate_node(node)?).await,
        }
    }

    async fn call(&self, address: &Address, function: &str, instance: &str) -> Result<bool> {
        self.root().check_ephemeral(address, |_| false)?;
        let written = self.root().configuration(address)?;
        let args = written.value.get("args").cloned();
        let paths = written.sensitive.iter();
        let arguments = MarkedValue {
            value: args.unwrap_or_else(|| Value::list([])),
            sensitive: (paths.map(|path| AttrPath(path.0.iter().skip(1).cloned().collect())))
                .collect(),
        };
        let known = arguments.value.is_known();
        let binding = self.unconfigured(instance)?;
        let result = if known {
            let provider = self.process(&binding).await?;
            let underway = self.start_call(address, ProviderCall::Call, None);
            let answer = provider.call(function, &arguments).await;
            let result = answer.map_err(|error| self.node_error(address, &error))?;
            underway.finish(None);
            result
        } else {
            let secret = !arguments.sensitive.is_empty();
            MarkedValue {
                value: Value::Unknown,
                sensitive: secret.then(AttrPath::default).into_iter().collect(),
            }
        };
        let mut sensitive = result.sensitive;
        (sensitive.iter_mut()).for_each(|path| path.0.insert(0, "result".into()));
        let result = Value::map([("result", result.value)]);
        let declared = binding.schemas.function(function);
        let ty = declared.map_or(Type::Dynamic, |function| function.result.clone());
        let ty = Type::Object([("result".into(), ty)].into());
        self.fill_checked_as(address, &result, &ty, &sensitive)?;
        Ok(known)
    }

    async fn open(&self, evaluated: &EvaluatedNode) -> Result<bool> {
        let address = evaluated.address();
        let known = evaluated.config.value.is_known() && evaluated.binding.is_known();
        let value = if !known {
            self.placeholder(evaluated)?.value
        } else if let Some(value) = self.already_open(evaluated) {
            value
        } else {
            let provider = self.provider(&evaluated.binding).await?;
            let underway = self.start_call(address, ProviderCall::Open, None);
            let answer = provider.open(&evaluated.type_name, &evaluated.config).await;
            let opened = self.accept_reply(address, answer)?;
            underway.finish(None);
            let value = opened.result.value.clone();
            let mut open = self.open_ephemerals.borrow_mut();
            let entry = (evaluated.config.value.clone(), open.in_order.len());
            open.latest.insert(address.clone(), entry);
            (open.in_order).push((address.clone(), evaluated.binding.clone(), opened));
            value
        };
        // No paths are needed: the root treats the whole of an ephemeral value as sensitive.
        self.fill_checked(address, &value, &[])?;
        Ok(known)
    }

    fn already_open(&self, evaluated: &EvaluatedNode) -> Option<Value> {
        let open = self.open_ephemerals.borrow();
        let (config, place) = open.latest.get(evaluated.address())?;
        let (_, binding, opened) = &open.in_order[*place];
        let same = *config == evaluated.config.value && Rc::ptr_eq(binding, &evaluated.binding);
        same.then(|| opened.result.value.clone())
    }

    /// Closes the ephemeral resources in reverse order, as one may use an earlier one's
    /// credentials.
    pub(super) async fn close_ephemerals(&self) {
        for (address, binding, opened) in self.open_ephemerals.take().in_order.into_iter().rev() {
            let closed = async {
                let provider = self.process(&binding).await?;
                self.accept_reply(&address, provider.close(opened).await)
            };
            if let Err(error) = closed.await {
                self.warn(format!("{address} could not be closed: {error}"));
            }
        }
    }

    /// The partly unknown value of a data source or an ephemeral resource that cannot be read yet.
    pub(super) fn placeholder(&self, evaluated: &EvaluatedNode) -> Result<MarkedValue> {
        providers::deferred_read(&evaluated.schema.block, &evaluated.config)
            .map_err(|error| self.node_error(evaluated.address(), &error))
    }

    /// Fills the root with a data source's placeholder, for the nodes that read it.
    pub(super) fn fill_placeholder(&self, evaluated: &EvaluatedNode) -> Result<MarkedValue> {
        let (known, ty) = (self.placeholder(evaluated)?, evaluated.schema.ty());
        (self.root()).fill_as(evaluated.address(), &known.value, ty, &known.sensitive);
        Ok(known)
    }

    /// Reads a data source whose configuration is known, and fills the root with the result.
    /// Returns its record and the summaries of the provider's warnings.
    pub(super) async fn read_data(
        &self,
        evaluated: &EvaluatedNode,
    ) -> Result<(Resource, Vec<String>)> {
        let address = evaluated.address();
        let provider = self.provider(&evaluated.binding).await?;
        let underway = self.start_call(address, ProviderCall::Read, None);
        let answer = if provider.is_built_in() {
            let directory = self.root().directory().to_owned();
            let read = async |wanted: &RemoteState| {
                let found = read_remote_state(wanted, &directory, &self.opener).await;
                found.map_err(|cause| cause.to_string())
            };
            provider.read_remote_state(&evaluated.config, read).await
        } else {
            provider
                .read_data(&evaluated.type_name, &evaluated.config)
                .await
        };
        let warnings = warning_summaries(&answer);
        let mut object = self.accept_reply(address, answer)?;
        if let Some(Resource { values, .. }) = self.state.snapshot().resource(address) {
            // Keep the recorded marks: the result may still hold an old secret that the root no
            // longer has.
            let (before, config) = (&values.attributes, &evaluated.config.value);
            let kept = providers::inherited_marks(before, &values.sensitive, config, &object.value);
            object.sensitive.extend(kept);
            object.sensitive.sort();
            object.sensitive.dedup();
        }
        self.add_recorded_marks(evaluated, &object.value, &mut object.sensitive);
        self.fill_object_checked(address, &object)?;
        let resource = evaluated.to_record(object, Some(Timestamp::now()));
        underway.finish(self.id_of(&resource));
        Ok((resource, warnings))
    }

    /// Gives the `wanted` nodes, and all that they read, their values from before any change. These
    /// come from `known`. A data source that is not known is read, unless it `waits` for a change.
    /// Returns the data sources that were read.
    pub(super) async fn fill_prior_values<'k>(
        &self,
        wanted: impl IntoIterator<Item = Address>,
        known: impl Fn(&Address) -> Option<&'k Resource>,
        waits: impl Fn(&Address) -> bool,
    ) -> Result<BTreeMap<Address, Resource>> {
        self.fill_prior_values_with(wanted, known, waits, Err).await
    }

    /// Discovers the nodes that are generated from other nodes' values, using prior values. A
    /// failed read is only a warning, as it may not matter to this run; if it does, a later step
    /// fails.
    pub(super) async fn discover_from_prior_values<'k>(
        &self,
        known: impl Fn(&Address) -> Option<&'k Resource>,
    ) -> Result<()> {
        let go_on = |error| match error {
            RunError::Provider(_) | RunError::NoRemoteOutputs { .. } => {
                self.warn(format!("nodes may be missing, as this failed: {error}"));
                Ok(())
            }
            _ => Err(error),
        };
        loop {
            let awaited = self.root().awaited();
            self.fill_prior_values_with(awaited, &known, |_| false, go_on)
                .await?;
            if self.root().discover()?.is_empty() {
                return Ok(());
            }
        }
    }

    async fn fill_prior_values_with<'k>(
        &self,
        wanted: impl IntoIterator<Item = Address>,
        known: impl Fn(&Address) -> Option<&'k Resource>,
        waits: impl Fn(&Address) -> bool,
        on_failure: impl Fn(RunError) -> Result<()>,
    ) -> Result<BTreeMap<Address, Resource>> {
        let needs = |address: &Address| match self.node(address) {
            Some(node) if known(address).is_none() || !evaluated_node::is_recorded(&node) => {
                node.dependencies.clone()
            }
            _ => Vec::new(),
        };
        let steps: Vec<_> = (closure(wanted, needs).into_iter())
            .map(|address| (address.clone(), needs(&address)))
            .collect();
        let read = RefCell::new(BTreeMap::new());
        let exists = |at: &Address| known(at).is_some() || read.borrow().contains_key(at);
        let recall = async |address: &Address| {
            let Some(node) = self.node(address) else {
                return Ok(());
            };
            if !evaluated_node::is_recorded(&node) {
                self.run_unrecorded(&node).await?;
            } else if let Some(resource) = known(address) {
                self.fill(address, resource);
            } else if node.mode() == Some(Mode::Data) && !waits(address) {
                let evaluated = self.evaluate_node(&node)?;
                let is_known = evaluated.config.value.is_known() && evaluated.binding.is_known();
                if is_known && evaluated.dependencies.iter().all(exists) {
                    let (resource, _) = self.read_data(&evaluated).await?;
                    read.borrow_mut().insert(address.clone(), resource);
                }
            }
            Ok(())
        };
        let step = async |address: &Address, _slot| recall(address).await.or_else(&on_failure);
        self.walk(&steps, step).await?;
        Ok(read.take())
    }
}

/// The summaries of the warnings in an answer, for the plan document.
pub fn warning_summaries<T>(
    answer: &Result<providers::WithWarnings<T>, providers::Error>,
) -> Vec<String> {
    let warnings = answer.iter().flat_map(|reply| &reply.warnings);
    warnings.map(|warning| warning.summary.clone()).collect()
}
