//! Starts, configures and stops the provider processes of a run. None starts before it is needed.
//!
//! A process is configured once, but an instance can have two configurations in one run: when its
//! endpoint is replaced, old objects are destroyed through the old one. So a process belongs to a
//! [`ProviderBinding`], which is an instance together with one configuration.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use futures::future::join_all;
use tokio::sync::OnceCell;

use super::{Result, RunError, Runner, evaluated_node};
use crate::engine::root::ProviderInstance;
use crate::model::{ProviderSource, Value};
use crate::providers::{self, Installer, LaunchOptions, MarkedValue, Package, Provider, Schemas};

/// The bindings made so far, by provider source and instance key.
type Bindings = HashMap<(ProviderSource, String), Vec<Rc<ProviderBinding>>>;

pub struct ProviderPool {
    pub installer: Installer,
    launch: LaunchOptions,
    bindings: RefCell<Bindings>,
}

/// A provider instance with one configuration, and the process that serves it.
pub struct ProviderBinding {
    pub key: String,
    pub package: Package,
    pub schemas: Arc<Schemas>,
    /// The digest of the configuration without its sensitive and unknown values. It detects a
    /// changed configuration, but is no evidence of which instance owns an object.
    pub digest: String,
    configuration: MarkedValue,
    /// `None` in this cell or the next records a failure, so that waiting steps do not each retry.
    process: OnceCell<Option<Provider>>,
    configured: OnceCell<Option<()>>,
}

impl ProviderBinding {
    pub fn is_known(&self) -> bool {
        self.configuration.value.is_known()
    }

    pub fn takes_settings(&self) -> bool {
        self.schemas.provider().names().next().is_some()
    }

    fn running(&self) -> Option<&Provider> {
        self.process.get()?.as_ref()
    }
}

impl ProviderPool {
    pub fn new(installer: Installer, launch: LaunchOptions) -> ProviderPool {
        ProviderPool {
            installer,
            launch,
            bindings: RefCell::default(),
        }
    }

    pub fn package(&self, instance: &ProviderInstance) -> Result<Package> {
        let (version, path) = (instance.version.as_deref(), instance.path.as_deref());
        Ok(self.installer.select(&instance.source, version, path)?)
    }

    /// The binding for this key and configuration. An existing one is reused, with its process.
    fn bind(
        &self,
        key: &str,
        package: Package,
        configuration: MarkedValue,
    ) -> Result<Rc<ProviderBinding>> {
        let mut bindings = self.bindings.borrow_mut();
        let known = bindings.entry((package.source.clone(), key.to_owned()));
        let known = known.or_default();
        let same =
            |binding: &&Rc<ProviderBinding>| binding.configuration.value == configuration.value;
        if let Some(binding) = known.iter().find(same) {
            return Ok(binding.clone());
        }
        let mut public = configuration.value.clone();
        let unknown = public.unknown_paths();
        for path in configuration.sensitive.iter().chain(&unknown) {
            if let Some(hidden) = public.at_mut(path) {
                *hidden = Value::Null;
            }
        }
        let binding = Rc::new(ProviderBinding {
            key: key.to_owned(),
            schemas: package.schemas()?,
            package,
            digest: evaluated_node::digest(&public),
            configuration,
            process: OnceCell::new(),
            configured: OnceCell::new(),
        });
        known.push(binding.clone());
        Ok(binding)
    }

    pub fn newest(&self, source: &ProviderSource) -> Result<Package> {
        Ok(self.installer.newest(source)?)
    }

    pub fn bind_unconfigured(&self, key: &str, package: Package) -> Result<Rc<ProviderBinding>> {
        let nothing = MarkedValue {
            value: Value::map::<&str>([]),
            sensitive: Vec::new(),
        };
        self.bind(key, package, nothing)
    }

    fn all(&self) -> Vec<Rc<ProviderBinding>> {
        self.bindings.borrow().values().flatten().cloned().collect()
    }

    /// Asks every call in flight to return.
    pub async fn stop(&self) {
        let all = self.all();
        join_all(all.iter().filter_map(|b| b.running()).map(Provider::stop)).await;
    }

    pub fn kill(&self) {
        let all = self.all();
        (all.iter().filter_map(|b| b.running())).for_each(Provider::kill);
    }

    pub async fn shutdown(&self) {
        let all: Vec<_> = self.bindings.take().into_values().flatten().collect();
        let running = all.iter().filter_map(|binding| binding.running());
        join_all(running.map(Provider::shutdown)).await;
    }
}

impl Runner {
    fn instance(&self, key: &str) -> Result<Arc<ProviderInstance>> {
        let instance = self.root().instance(key).cloned();
        instance.ok_or_else(|| RunError::stale([format!("the provider {key} is not declared")]))
    }

    /// A declared instance, configured with the results filled in so far.
    pub(super) fn binding(&self, key: &str) -> Result<Rc<ProviderBinding>> {
        let package = self.pool.package(&*self.instance(key)?)?;
        let configuration = self.root().instance_configuration(key)?;
        let configuration = MarkedValue {
            value: configuration.value,
            sensitive: configuration.sensitive,
        };
        self.pool.bind(key, package, configuration)
    }

    /// A declared instance without its configuration, which is enough for calling functions.
    pub(super) fn unconfigured(&self, key: &str) -> Result<Rc<ProviderBinding>> {
        let package = self.pool.package(&*self.instance(key)?)?;
        self.pool.bind_unconfigured(key, package)
    }

    /// The binding's process, which may not be configured yet.
    pub(super) async fn process<'b>(&self, binding: &'b ProviderBinding) -> Result<&'b Provider> {
        once(&binding.process, async {
            let started = Provider::start(&binding.package, &self.pool.launch).await;
            started.map_err(|error| self.provider_error(&binding.key, &error))
        })
        .await
    }

    /// The binding's process, started and configured.
    pub(super) async fn provider<'b>(&self, binding: &'b ProviderBinding) -> Result<&'b Provider> {
        let provider = self.process(binding).await?;
        once(&binding.configured, async {
            let answer = provider.configure(&binding.configuration).await;
            let reply = answer.map_err(|error| self.provider_error(&binding.key, &error))?;
            for warning in reply.warnings {
                self.warn(format!("provider {}: {warning}", binding.key));
            }
            Ok(())
        })
        .await?;
        Ok(provider)
    }

    fn provider_error(&self, key: &str, error: &providers::Error) -> RunError {
        let name = format!("provider {key}");
        RunError::Provider(super::runner::located(&name, error.diagnostics(), |path| {
            self.root().instance_position(key, path)
        }))
    }
}

/// Initializes `cell` with `first`, once. If that fails, the caller that ran it gets the error and
/// all others get [`RunError::Halted`].
async fn once<T>(cell: &OnceCell<Option<T>>, first: impl Future<Output = Result<T>>) -> Result<&T> {
    let mut failure = RunError::Halted;
    let attempt = async || first.await.map_err(|error| failure = error).ok();
    cell.get_or_init(attempt).await.as_ref().ok_or(failure)
}
