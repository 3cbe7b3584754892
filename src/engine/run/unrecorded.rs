//! Runs the nodes that have no record, and so run in every plan and apply: function calls,
//! ephemeral resources, remote outputs and optional data sources.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::evaluated_node::{EvaluatedNode, NodeEvaluator};
use super::evaluation::Evaluation;
use super::object_reader::ObjectReader;
use super::pool::{ProviderBinding, ProviderPool};
use super::remote::RemoteOutputReader;
use super::reporter::Reporter;
use super::{ProviderCall, Result, RunError};
use crate::engine::root::{ConditionKind, Node, NodeKind};
use crate::model::{Address, AttrPath, Mode, Type, Value};
use crate::providers::{MarkedValue, OpenEphemeral};
use crate::state::Resource;

/// The ephemeral resources that are open.
#[derive(Default)]
struct OpenEphemerals {
    in_order: Vec<(Address, Rc<ProviderBinding>, OpenEphemeral)>,
    /// Each node's latest configuration and its index in `in_order`. A node that is visited again
    /// with the same configuration is not opened again.
    latest: HashMap<Address, (Value, usize)>,
}

/// Runs the nodes that have no record, and keeps ephemeral resources open until `close_ephemerals`.
pub struct UnrecordedNodes {
    evaluation: Rc<Evaluation>,
    nodes: Rc<NodeEvaluator>,
    objects: Rc<ObjectReader>,
    pool: Rc<ProviderPool>,
    remote: Rc<RemoteOutputReader>,
    reporter: Rc<Reporter>,
    open_ephemerals: RefCell<OpenEphemerals>,
}

impl UnrecordedNodes {
    pub fn new(
        evaluation: &Rc<Evaluation>,
        nodes: &Rc<NodeEvaluator>,
        objects: &Rc<ObjectReader>,
        pool: &Rc<ProviderPool>,
        remote: &Rc<RemoteOutputReader>,
        reporter: &Rc<Reporter>,
    ) -> UnrecordedNodes {
        UnrecordedNodes {
            evaluation: evaluation.clone(),
            nodes: nodes.clone(),
            objects: objects.clone(),
            pool: pool.clone(),
            remote: remote.clone(),
            reporter: reporter.clone(),
            open_ephemerals: RefCell::default(),
        }
    }

    /// Runs a node that has no record. Returns `false` if it has to wait for an unknown input.
    pub async fn run(&self, node: &Arc<Node>) -> Result<bool> {
        match &node.kind {
            NodeKind::RemoteOutputs => self.remote.read_outputs(&node.address).await.map(|()| true),
            NodeKind::Provided {
                mode: Mode::Call,
                type_name,
                instance,
            } => self.call(&node.address, type_name, instance).await,
            _ if node.lifecycle.optional => Ok(self.read_optional(node, false).await?.is_some()),
            NodeKind::Provided { .. } => self.open(&self.nodes.evaluate(node)?).await,
        }
    }

    async fn call(&self, address: &Address, function: &str, instance: &str) -> Result<bool> {
        self.evaluation.root().check_ephemeral(address, |_| false)?;
        let written = self.evaluation.root().configuration(address)?;
        let args = written.value.get("args").cloned();
        let paths = written.sensitive.iter();
        let arguments = MarkedValue {
            value: args.unwrap_or_else(|| Value::list([])),
            sensitive: (paths.map(|path| AttrPath(path.0.iter().skip(1).cloned().collect())))
                .collect(),
        };
        let known = arguments.value.is_known();
        let binding = self.pool.unconfigured(instance)?;
        let result = if known {
            let provider = self.pool.process(&binding).await?;
            let call_in_progress = self.reporter.start_call(address, ProviderCall::Call, None);
            let answer = provider.call(function, &arguments).await;
            let result = answer.map_err(|error| self.reporter.node_error(address, &error))?;
            call_in_progress.finish(None);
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
        self.evaluation
            .fill_checked_as(address, &result, &ty, &sensitive)?;
        Ok(known)
    }

    async fn open(&self, evaluated: &EvaluatedNode) -> Result<bool> {
        let address = evaluated.address();
        let known = evaluated.config.value.is_known() && evaluated.binding.is_known();
        let value = if !known {
            self.nodes.placeholder(evaluated)?.value
        } else if let Some(value) = self.already_open(evaluated) {
            value
        } else {
            let provider = self.pool.provider(&evaluated.binding).await?;
            let call_in_progress = self.reporter.start_call(address, ProviderCall::Open, None);
            let answer = provider.open(&evaluated.type_name, &evaluated.config).await;
            let opened = self.reporter.accept_reply(address, answer)?;
            call_in_progress.finish(None);
            let value = opened.result.value.clone();
            let mut open = self.open_ephemerals.borrow_mut();
            let entry = (evaluated.config.value.clone(), open.in_order.len());
            open.latest.insert(address.clone(), entry);
            (open.in_order).push((address.clone(), evaluated.binding.clone(), opened));
            value
        };
        // No paths are needed: the root treats the whole of an ephemeral value as sensitive.
        self.evaluation.fill_checked(address, &value, &[])?;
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
    pub async fn close_ephemerals(&self) {
        for (address, binding, opened) in self.open_ephemerals.take().in_order.into_iter().rev() {
            let closed = async {
                let provider = self.pool.process(&binding).await?;
                self.reporter
                    .accept_reply(&address, provider.close(opened).await)
            };
            if let Err(error) = closed.await {
                self.reporter
                    .warn(format!("{address} could not be closed: {error}"));
            }
        }
    }

    /// Reads an optional data source, unless it `waits` for a change. If the read fails or cannot
    /// be done yet, this returns `None` and the nodes that read the data source get unknown values.
    pub async fn read_optional(&self, node: &Arc<Node>, waits: bool) -> Result<Option<Resource>> {
        let evaluated = self.nodes.evaluate(node)?;
        if !waits && evaluated.config.value.is_known() && evaluated.binding.is_known() {
            match self.read_with_conditions(&evaluated).await {
                Err(error @ (RunError::Provider(_) | RunError::Condition(_))) => {
                    self.reporter.warn(error.to_string())
                }
                read => return read.map(Some),
            }
        }
        self.nodes.fill_placeholder(&evaluated).map(|_| None)
    }

    async fn read_with_conditions(&self, evaluated: &EvaluatedNode) -> Result<Resource> {
        self.evaluation
            .check_conditions_at(evaluated.address(), ConditionKind::Pre)?;
        let (resource, _) = self.objects.read_data(evaluated).await?;
        self.evaluation
            .check_conditions_at(evaluated.address(), ConditionKind::Post)?;
        Ok(resource)
    }
}
