//! Giving nodes their values without changing anything: from records, by reading data sources,
//! and by running the nodes that have no record and so run in every plan and every apply.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use jiff::Timestamp;

use super::graph::closure;
use super::pool::Binding;
use super::subject::{self, Subject};
use super::{Result, RunError, Runner, Work};
use crate::engine::root::{Node, NodeKind};
use crate::engine::tfstate::read_remote_state;
use crate::model::{Address, AttrPath, Mode, Type, Value};
use crate::providers::{self, Marked, Opened, RemoteState};
use crate::state::Resource;

/// The ephemeral resources that are open.
#[derive(Default)]
pub struct Open {
    in_order: Vec<(Address, Rc<Binding>, Opened)>,
    /// A node that is visited again with the same inputs is not opened again.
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
            _ if node.lifecycle.optional => Ok(self.look_up(node, false).await?.is_some()),
            NodeKind::Provided { .. } => self.open(&self.subject(node)?).await,
        }
    }

    async fn call(&self, address: &Address, function: &str, instance: &str) -> Result<bool> {
        self.root().check_ephemeral(address, |_| false)?;
        let written = self.root().configuration(address)?;
        let args = written.value.get("args").cloned();
        let paths = written.sensitive.iter();
        let arguments = Marked {
            value: args.unwrap_or_else(|| Value::list([])),
            sensitive: (paths.map(|path| AttrPath(path.0.iter().skip(1).cloned().collect())))
                .collect(),
        };
        let known = arguments.value.is_known();
        let binding = self.unconfigured(instance)?;
        let result = if known {
            let provider = self.process(&binding).await?;
            let underway = self.start(address, Work::Call, None);
            let answer = provider.call(function, &arguments).await;
            let result = answer.map_err(|error| self.complaint(address, &error))?;
            underway.finish(None);
            result
        } else {
            let secret = !arguments.sensitive.is_empty();
            Marked {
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
        self.deliver_as(address, &result, &ty, &sensitive)?;
        Ok(known)
    }

    async fn open(&self, subject: &Subject) -> Result<bool> {
        let address = subject.address();
        let known = subject.config.value.is_known() && subject.binding.is_known();
        let value = if !known {
            self.placeholder(subject)?.value
        } else if let Some(value) = self.already_open(subject) {
            value
        } else {
            let provider = self.provider(&subject.binding).await?;
            let underway = self.start(address, Work::Open, None);
            let answer = provider.open(&subject.type_name, &subject.config).await;
            let opened = self.heed(address, answer)?;
            underway.finish(None);
            let value = opened.result.value.clone();
            let mut open = self.open.borrow_mut();
            let entry = (subject.config.value.clone(), open.in_order.len());
            open.latest.insert(address.clone(), entry);
            (open.in_order).push((address.clone(), subject.binding.clone(), opened));
            value
        };
        // The root takes all of an ephemeral value for a secret.
        self.deliver(address, &value, &[])?;
        Ok(known)
    }

    fn already_open(&self, subject: &Subject) -> Option<Value> {
        let open = self.open.borrow();
        let (config, place) = open.latest.get(subject.address())?;
        let (_, binding, opened) = &open.in_order[*place];
        let same = *config == subject.config.value && Rc::ptr_eq(binding, &subject.binding);
        same.then(|| opened.result.value.clone())
    }

    /// Closes them last first: a later one may need an earlier one's credentials.
    pub(super) async fn close_ephemerals(&self) {
        for (address, binding, opened) in self.open.take().in_order.into_iter().rev() {
            let closed = async {
                let provider = self.process(&binding).await?;
                self.heed(&address, provider.close(opened).await)
            };
            if let Err(error) = closed.await {
                self.warn(format!("{address} could not be closed: {error}"));
            }
        }
    }

    /// What is known of a data source or an ephemeral resource that has to wait.
    pub(super) fn placeholder(&self, subject: &Subject) -> Result<Marked> {
        providers::deferred_read(&subject.schema.block, &subject.config)
            .map_err(|error| self.complaint(subject.address(), &error))
    }

    /// Gives the readers of a data source what is known of it without a read.
    pub(super) fn fill_placeholder(&self, subject: &Subject) -> Result<Marked> {
        let (known, ty) = (self.placeholder(subject)?, subject.schema.ty());
        (self.root()).fill_as(subject.address(), &known.value, ty, &known.sensitive);
        Ok(known)
    }

    /// Reads a data source whose configuration is known.
    pub(super) async fn read_data(&self, subject: &Subject) -> Result<(Resource, Vec<String>)> {
        let address = subject.address();
        let provider = self.provider(&subject.binding).await?;
        let underway = self.start(address, Work::Read, None);
        let answer = if provider.is_built_in() {
            let directory = self.root().directory().to_owned();
            let read = async |wanted: &RemoteState| {
                let found = read_remote_state(wanted, &directory, &self.opener).await;
                found.map_err(|cause| cause.to_string())
            };
            provider.read_remote_state(&subject.config, read).await
        } else {
            provider
                .read_data(&subject.type_name, &subject.config)
                .await
        };
        let warnings = summaries(&answer);
        let mut object = self.heed(address, answer)?;
        if let Some(Resource { values, .. }) = self.state.snapshot().resource(address) {
            // It may still hold a secret that the root has rotated, and so forgotten.
            let (before, config) = (&values.attributes, &subject.config.value);
            let kept = providers::inherited_marks(before, &values.sensitive, config, &object.value);
            object.sensitive.extend(kept);
            object.sensitive.sort();
            object.sensitive.dedup();
        }
        self.mark(subject, &object.value, &mut object.sensitive);
        self.deliver_object(address, &object)?;
        let resource = subject.resource(object, Some(Timestamp::now()));
        underway.finish(self.id_of(&resource));
        Ok((resource, warnings))
    }

    /// Gives `wanted`, and all that they read, the values that they have before any change: those
    /// that are `known`. Any other data source is read and returned, unless it `waits` for a change.
    pub(super) async fn recall<'k>(
        &self,
        wanted: impl IntoIterator<Item = Address>,
        known: impl Fn(&Address) -> Option<&'k Resource>,
        waits: impl Fn(&Address) -> bool,
    ) -> Result<BTreeMap<Address, Resource>> {
        self.recall_or(wanted, known, waits, Err).await
    }

    /// Finds the nodes that are made from other nodes' values, as far as those exist today. One that
    /// cannot be read may have nothing to do with this run; if it has, a later step fails on it.
    pub(super) async fn recall_nodes<'k>(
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
            self.recall_or(awaited, &known, |_| false, go_on).await?;
            if self.root().discover()?.is_empty() {
                return Ok(());
            }
        }
    }

    async fn recall_or<'k>(
        &self,
        wanted: impl IntoIterator<Item = Address>,
        known: impl Fn(&Address) -> Option<&'k Resource>,
        waits: impl Fn(&Address) -> bool,
        on_failure: impl Fn(RunError) -> Result<()>,
    ) -> Result<BTreeMap<Address, Resource>> {
        let needs = |address: &Address| match self.node(address) {
            Some(node) if known(address).is_none() || !subject::is_recorded(&node) => {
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
            if !subject::is_recorded(&node) {
                self.run_unrecorded(&node).await?;
            } else if let Some(resource) = known(address) {
                self.fill(address, resource);
            } else if node.mode() == Some(Mode::Data) && !waits(address) {
                let subject = self.subject(&node)?;
                let is_known = subject.config.value.is_known() && subject.binding.is_known();
                if is_known && subject.dependencies.iter().all(exists) {
                    let (resource, _) = self.read_data(&subject).await?;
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
pub fn summaries<T>(answer: &Result<providers::Reply<T>, providers::Error>) -> Vec<String> {
    let warnings = answer.iter().flat_map(|reply| &reply.warnings);
    warnings.map(|warning| warning.summary.clone()).collect()
}
