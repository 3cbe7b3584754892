//! Gives nodes their values without changing any object or record.
//!
//! A resource takes its values from its record, a data source is read, and a node that has no
//! record is [run](super::unrecorded).

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::evaluated_node::{self, NodeEvaluator};
use super::evaluation::Evaluation;
use super::graph::closure;
use super::object_reader::ObjectReader;
use super::reporter::Reporter;
use super::scheduler::Scheduler;
use super::unrecorded::UnrecordedNodes;
use super::{Result, RunError};
use crate::model::{Address, Mode};
use crate::state::Resource;

/// Fills the root with the values that nodes have before any change.
pub struct PriorValues {
    evaluation: Rc<Evaluation>,
    nodes: Rc<NodeEvaluator>,
    objects: Rc<ObjectReader>,
    reporter: Rc<Reporter>,
    scheduler: Rc<Scheduler>,
    unrecorded: Rc<UnrecordedNodes>,
}

impl PriorValues {
    pub fn new(
        evaluation: &Rc<Evaluation>,
        nodes: &Rc<NodeEvaluator>,
        objects: &Rc<ObjectReader>,
        reporter: &Rc<Reporter>,
        scheduler: &Rc<Scheduler>,
        unrecorded: &Rc<UnrecordedNodes>,
    ) -> PriorValues {
        PriorValues {
            evaluation: evaluation.clone(),
            nodes: nodes.clone(),
            objects: objects.clone(),
            reporter: reporter.clone(),
            scheduler: scheduler.clone(),
            unrecorded: unrecorded.clone(),
        }
    }

    /// Gives the `wanted` nodes, and all that they read, their values from before any change.
    /// `known` supplies the records. A data source without one is read, unless it `waits` for a
    /// change. Returns the data sources that were read.
    pub async fn fill<'k>(
        &self,
        wanted: impl IntoIterator<Item = Address>,
        known: impl Fn(&Address) -> Option<&'k Resource>,
        waits: impl Fn(&Address) -> bool,
    ) -> Result<BTreeMap<Address, Resource>> {
        self.fill_with(wanted, known, waits, Err).await
    }

    /// Discovers the nodes that are generated from other nodes' values, using prior values. A
    /// failed read is only a warning, as it may not matter to this run; if it does, a later step
    /// fails.
    pub async fn discover<'k>(
        &self,
        known: impl Fn(&Address) -> Option<&'k Resource>,
    ) -> Result<()> {
        let warn_and_continue = |error| match error {
            RunError::Provider(_) | RunError::NoRemoteOutputs { .. } => {
                self.reporter
                    .warn(format!("nodes may be missing, as this failed: {error}"));
                Ok(())
            }
            _ => Err(error),
        };
        loop {
            let awaited = self.evaluation.root().awaited();
            self.fill_with(awaited, &known, |_| false, warn_and_continue)
                .await?;
            if self.evaluation.root().discover()?.is_empty() {
                return Ok(());
            }
        }
    }

    async fn fill_with<'k>(
        &self,
        wanted: impl IntoIterator<Item = Address>,
        known: impl Fn(&Address) -> Option<&'k Resource>,
        waits: impl Fn(&Address) -> bool,
        on_failure: impl Fn(RunError) -> Result<()>,
    ) -> Result<BTreeMap<Address, Resource>> {
        let needs = |address: &Address| match self.evaluation.node(address) {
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
        let fill_node = async |address: &Address| {
            let Some(node) = self.evaluation.node(address) else {
                return Ok(());
            };
            if !evaluated_node::is_recorded(&node) {
                self.unrecorded.run(&node).await?;
            } else if let Some(resource) = known(address) {
                self.evaluation.fill(address, resource);
            } else if node.mode() == Some(Mode::Data) && !waits(address) {
                let evaluated = self.nodes.evaluate(&node)?;
                let is_known = evaluated.config.value.is_known() && evaluated.binding.is_known();
                if is_known && evaluated.dependencies.iter().all(exists) {
                    let (resource, _) = self.objects.read_data(&evaluated).await?;
                    read.borrow_mut().insert(address.clone(), resource);
                }
            }
            Ok(())
        };
        let step = async |address: &Address, _slot| fill_node(address).await.or_else(&on_failure);
        self.scheduler.walk(&steps, step).await?;
        Ok(read.take())
    }
}
