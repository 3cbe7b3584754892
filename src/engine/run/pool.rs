//! The providers of a run. None starts before it is needed.
//!
//! A process is configured once, but an instance can have two configurations in one run: when its
//! endpoint is replaced, old objects are destroyed through the old one. So a process belongs to a
//! [`Binding`], which is an instance together with one configuration.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use futures::future::join_all;
use tokio::sync::OnceCell;

use super::{Result, RunError, Runner, subject};
use crate::engine::root::Instance;
use crate::model::{ProviderSource, Value};
use crate::providers::{self, Installer, Launch, Marked, Package, Provider, Schemas};

/// By source and instance key.
type Bindings = HashMap<(ProviderSource, String), Vec<Rc<Binding>>>;

pub struct Pool {
    pub installer: Installer,
    launch: Launch,
    bindings: RefCell<Bindings>,
}

pub struct Binding {
    pub key: String,
    pub package: Package,
    pub schemas: Arc<Schemas>,
    /// Of the configuration, without what is secret or unknown. It tells of a change, and
    /// never of whose an object is.
    pub digest: String,
    configuration: Marked,
    /// Each cell keeps a failure too, so that ten waiting steps do not try ten times.
    process: OnceCell<Option<Provider>>,
    configured: OnceCell<Option<()>>,
}

impl Binding {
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

impl Pool {
    pub fn new(installer: Installer, launch: Launch) -> Pool {
        Pool {
            installer,
            launch,
            bindings: RefCell::default(),
        }
    }

    pub fn package(&self, instance: &Instance) -> Result<Package> {
        let (version, path) = (instance.version.as_deref(), instance.path.as_deref());
        Ok(self.installer.select(&instance.source, version, path)?)
    }

    fn bind(&self, key: &str, package: Package, configuration: Marked) -> Result<Rc<Binding>> {
        let mut bindings = self.bindings.borrow_mut();
        let known = bindings.entry((package.source.clone(), key.to_owned()));
        let known = known.or_default();
        let same = |binding: &&Rc<Binding>| binding.configuration.value == configuration.value;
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
        let binding = Rc::new(Binding {
            key: key.to_owned(),
            schemas: package.schemas()?,
            package,
            digest: subject::digest(&public),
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

    pub fn bind_unconfigured(&self, key: &str, package: Package) -> Result<Rc<Binding>> {
        let nothing = Marked {
            value: Value::map::<&str>([]),
            sensitive: Vec::new(),
        };
        self.bind(key, package, nothing)
    }

    fn all(&self) -> Vec<Rc<Binding>> {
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
    fn instance(&self, key: &str) -> Result<Arc<Instance>> {
        let instance = self.root().instance(key).cloned();
        instance.ok_or_else(|| RunError::stale([format!("the provider {key} is not declared")]))
    }

    /// A declared instance, with its configuration as the root stands now.
    pub(super) fn binding(&self, key: &str) -> Result<Rc<Binding>> {
        let package = self.pool.package(&*self.instance(key)?)?;
        let configuration = self.root().instance_configuration(key)?;
        let configuration = Marked {
            value: configuration.value,
            sensitive: configuration.sensitive,
        };
        self.pool.bind(key, package, configuration)
    }

    /// A declared instance, for calling functions.
    pub(super) fn unconfigured(&self, key: &str) -> Result<Rc<Binding>> {
        let package = self.pool.package(&*self.instance(key)?)?;
        self.pool.bind_unconfigured(key, package)
    }

    /// The binding's process, which may not be configured yet.
    pub(super) async fn process<'b>(&self, binding: &'b Binding) -> Result<&'b Provider> {
        once(&binding.process, async {
            let started = Provider::start(&binding.package, &self.pool.launch).await;
            started.map_err(|error| self.provider_complaint(&binding.key, &error))
        })
        .await
    }

    pub(super) async fn provider<'b>(&self, binding: &'b Binding) -> Result<&'b Provider> {
        let provider = self.process(binding).await?;
        once(&binding.configured, async {
            let answer = provider.configure(&binding.configuration).await;
            let reply = answer.map_err(|error| self.provider_complaint(&binding.key, &error))?;
            for warning in reply.warnings {
                self.warn(format!("provider {}: {warning}", binding.key));
            }
            Ok(())
        })
        .await?;
        Ok(provider)
    }

    fn provider_complaint(&self, key: &str, error: &providers::Error) -> RunError {
        let name = format!("provider {key}");
        RunError::Provider(super::runner::located(&name, error.diagnostics(), |path| {
            self.root().instance_position(key, path)
        }))
    }
}

/// The first caller runs `first`. If that fails it gets the error, and the others are halted.
async fn once<T>(cell: &OnceCell<Option<T>>, first: impl Future<Output = Result<T>>) -> Result<&T> {
    let mut failure = RunError::Halted;
    let attempt = async || first.await.map_err(|error| failure = error).ok();
    cell.get_or_init(attempt).await.as_ref().ok_or(failure)
}
