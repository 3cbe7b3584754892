//! Starts, configures and stops the provider processes of a run. None starts before it is needed.
//!
//! A process is configured once, but an instance can have two configurations in one run: when its
//! endpoint is replaced, old objects are destroyed through the old one. So a process belongs to a
//! [`ProviderBinding`], which is an instance together with one configuration.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::sync::OnceCell;

use super::evaluation::Evaluation;
use super::reporter::Reporter;
use super::saved::StaleCause;
use super::{Interrupt, Result, RootFingerprint, RunError, evaluated_node};
use crate::engine::catalog::add_schemas;
use crate::engine::root::ProviderInstance;
use crate::model::{ProviderSource, Value};
use crate::policy::Catalog;
use crate::providers::{
    Installer, LaunchOptions, MarkedValue, Package, Provider, Schemas, ValidatedConfigs,
};

/// How long providers have to return after the second interrupt, before they are killed.
const GRACE: Duration = Duration::from_secs(30);

/// The bindings made so far, by provider source and instance key.
type Bindings = HashMap<(ProviderSource, String), Vec<Rc<ProviderBinding>>>;

/// The provider processes of a run. Each is started and configured at most once.
pub struct ProviderPool {
    evaluation: Rc<Evaluation>,
    reporter: Rc<Reporter>,
    installer: Installer,
    launch: LaunchOptions,
    bindings: RefCell<Bindings>,
    /// The configurations that each binding's provider has validated, by the binding's source, key
    /// and settings. They outlive the processes, so that an apply need not repeat its plan's
    /// validations.
    validated: RefCell<HashMap<(ProviderSource, String, Value), ValidatedConfigs>>,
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
    validated: ValidatedConfigs,
    /// This cell and the next hold `None` after a failure, so that the steps which were waiting do
    /// not each try again.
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
    pub(super) fn new(
        evaluation: &Rc<Evaluation>,
        reporter: &Rc<Reporter>,
        installer: Installer,
        launch: LaunchOptions,
    ) -> ProviderPool {
        ProviderPool {
            evaluation: evaluation.clone(),
            reporter: reporter.clone(),
            installer,
            launch,
            bindings: RefCell::default(),
            validated: RefCell::default(),
        }
    }

    pub(super) fn package(&self, instance: &ProviderInstance) -> Result<Package> {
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
        let settings = configuration.value.clone();
        let mut validated = self.validated.borrow_mut();
        let validated = validated.entry((package.source.clone(), key.to_owned(), settings));
        let binding = Rc::new(ProviderBinding {
            validated: validated.or_default().clone(),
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

    pub(super) fn newest(&self, source: &ProviderSource) -> Result<Package> {
        Ok(self.installer.newest(source)?)
    }

    pub(super) fn bind_unconfigured(
        &self,
        key: &str,
        package: Package,
    ) -> Result<Rc<ProviderBinding>> {
        let nothing = MarkedValue {
            value: Value::map::<&str>([]),
            sensitive: Vec::new(),
        };
        self.bind(key, package, nothing)
    }

    fn instance(&self, key: &str) -> Result<Arc<ProviderInstance>> {
        let instance = self.evaluation.root().instance(key).cloned();
        instance.ok_or_else(|| RunError::stale(&[StaleCause::ProviderUndeclared(key.to_owned())]))
    }

    /// A declared instance, configured with the results filled in so far.
    pub(super) fn binding(&self, key: &str) -> Result<Rc<ProviderBinding>> {
        let package = self.package(&*self.instance(key)?)?;
        let configuration = self.evaluation.root().instance_configuration(key)?;
        let configuration = MarkedValue {
            value: configuration.value,
            sensitive: configuration.sensitive,
        };
        self.bind(key, package, configuration)
    }

    /// A declared instance without its configuration, which is enough for calling functions.
    pub(super) fn unconfigured(&self, key: &str) -> Result<Rc<ProviderBinding>> {
        let package = self.package(&*self.instance(key)?)?;
        self.bind_unconfigured(key, package)
    }

    /// The binding's process, which may not be configured yet.
    pub(super) async fn process<'b>(&self, binding: &'b ProviderBinding) -> Result<&'b Provider> {
        once(&binding.process, async {
            let started = Provider::start(&binding.package, &self.launch).await;
            let started = started.map(|it| it.with_validation_cache(binding.validated.clone()));
            started.map_err(|error| self.reporter.instance_error(&binding.key, &error))
        })
        .await
    }

    /// The binding's process, started and configured.
    pub(super) async fn provider<'b>(&self, binding: &'b ProviderBinding) -> Result<&'b Provider> {
        let provider = self.process(binding).await?;
        once(&binding.configured, async {
            let answer = provider.configure(&binding.configuration).await;
            let reply =
                answer.map_err(|error| self.reporter.instance_error(&binding.key, &error))?;
            for warning in reply.warnings {
                self.reporter
                    .warn(format!("provider {}: {warning}", binding.key));
            }
            Ok(())
        })
        .await?;
        Ok(provider)
    }

    /// Runs `work` to its end, unless a third interrupt comes or the grace period after the second
    /// runs out. Then the providers are killed.
    pub(super) async fn unless_abandoned<T>(
        &self,
        interrupt: &Interrupt,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let grace_period = async {
            interrupt.reaches(2).await;
            tokio::join!(self.stop(), tokio::time::sleep(GRACE));
        };
        tokio::select! {
            biased;
            result = work => return result,
            () = interrupt.reaches(3) => {}
            () = grace_period => {}
        }
        self.kill();
        Err(RunError::Abandoned)
    }

    /// The types and attributes of the providers in use, for finding misspellings in rules.
    pub fn catalog(&self) -> Result<Catalog> {
        let mut catalog = Catalog::default();
        let root = self.evaluation.root();
        let by_source: BTreeMap<_, _> = root.instances().map(|i| (&i.source, i)).collect();
        for instance in by_source.into_values() {
            add_schemas(&mut catalog, &self.package(instance)?.schemas()?);
        }
        Ok(catalog)
    }

    pub fn fingerprint(&self) -> Result<RootFingerprint> {
        RootFingerprint::of(&self.evaluation.root(), &self.installer)
    }

    fn all(&self) -> Vec<Rc<ProviderBinding>> {
        self.bindings.borrow().values().flatten().cloned().collect()
    }

    /// Asks every call in flight to return.
    async fn stop(&self) {
        let all = self.all();
        join_all(all.iter().filter_map(|b| b.running()).map(Provider::stop)).await;
    }

    fn kill(&self) {
        let all = self.all();
        (all.iter().filter_map(|b| b.running())).for_each(Provider::kill);
    }

    pub(super) async fn shutdown(&self) {
        let all: Vec<_> = self.bindings.take().into_values().flatten().collect();
        let running = all.iter().filter_map(|binding| binding.running());
        join_all(running.map(Provider::shutdown)).await;
    }
}

/// Initializes `cell` with `first`, once. If that fails, the caller that ran it gets the error and
/// all others get [`RunError::Halted`].
async fn once<T>(cell: &OnceCell<Option<T>>, first: impl Future<Output = Result<T>>) -> Result<&T> {
    let mut failure = RunError::Halted;
    let attempt = async || first.await.map_err(|error| failure = error).ok();
    cell.get_or_init(attempt).await.as_ref().ok_or(failure)
}
