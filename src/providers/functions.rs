//! Provider-defined functions, called in the middle of an evaluation.
//!
//! The evaluator cannot await, and may itself be running inside a task. So these providers live on
//! a runtime of their own, and the caller's thread sleeps until the answer comes. They are never
//! configured: the protocol says that a function's result follows from its arguments alone.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, mpsc};

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};

use super::{Error, InstallError, Installer, LaunchOptions, MarkedValue, Package, Provider};
use crate::model::{Function, ProviderSource, Value};

/// Calls provider functions. Clones share their processes and cached results, and the processes end
/// when the last clone is dropped.
#[derive(Clone)]
pub struct Functions {
    shared: Arc<FunctionsInner>,
    paths: Arc<PathCache>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum FunctionError {
    /// The function rejected these arguments. The message may quote them.
    #[error(transparent)]
    Refused(Error),
    /// The function could not be called, so nothing is known about its result.
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
}

/// Why a function could not be called.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("no provider function can be called here")]
    NoHost,
    /// The caller could not say where providers are installed or how they run.
    #[error(transparent)]
    Host(Arc<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Install(Arc<InstallError>),
    #[error(transparent)]
    Provider(Error),
    #[error(transparent)]
    Runtime(Arc<io::Error>),
    /// The task that made the call ended without a result.
    #[error(transparent)]
    NoResult(mpsc::RecvError),
}

type FunctionResult<T> = Result<T, FunctionError>;
type MakeHost = Box<dyn FnOnce() -> Result<(Installer, LaunchOptions), Unavailable> + Send>;
type FindPath = Box<dyn Fn(&ProviderSource) -> Option<PathBuf> + Send + Sync>;
/// A provider, and its `$path` if it has one.
type ProviderKey = (ProviderSource, Option<PathBuf>);

struct FunctionsInner {
    host: LazyLock<Result<(Installer, LaunchOptions), Unavailable>, MakeHost>,
    running: Mutex<RunningProviders>,
}

/// Each provider's `$path`, looked up once.
struct PathCache {
    find: FindPath,
    found: Mutex<HashMap<ProviderSource, Option<PathBuf>>>,
}

#[derive(Default)]
struct RunningProviders {
    runtime: Option<Runtime>,
    /// A failure to start is kept too, so that a hundred calls do not try a hundred times.
    providers: HashMap<ProviderKey, FunctionResult<Provider>>,
    results: HashMap<(ProviderKey, String, Value), FunctionResult<Value>>,
}

impl Functions {
    /// `host` is called on first use, so a root that calls no function pays nothing.
    pub fn new(
        host: impl FnOnce() -> Result<(Installer, LaunchOptions), Unavailable> + Send + 'static,
    ) -> Functions {
        let shared = FunctionsInner {
            host: LazyLock::new(Box::new(host)),
            running: Mutex::default(),
        };
        Functions {
            shared: Arc::new(shared),
            paths: PathCache::new(Box::new(|_| None)),
        }
    }

    /// An instance on which every call fails.
    pub fn none() -> Functions {
        Functions::new(|| Err(Unavailable::NoHost))
    }

    /// A clone that runs each provider from the path that `find` returns for it, if any. `find` is
    /// called once for each provider.
    pub fn with_paths(
        &self,
        find: impl Fn(&ProviderSource) -> Option<PathBuf> + Send + Sync + 'static,
    ) -> Functions {
        Functions {
            shared: self.shared.clone(),
            paths: PathCache::new(Box::new(find)),
        }
    }

    /// A function's signature, from the cached schema.
    pub fn signature(&self, source: &ProviderSource, name: &str) -> FunctionResult<Arc<Function>> {
        let (package, _) = self.package(&self.provider_key(source)?)?;
        Ok(package.schemas()?.function(name)?)
    }

    /// The result is unknown if an argument is unknown and the function does not accept unknowns.
    pub fn call(
        &self,
        source: &ProviderSource,
        name: &str,
        arguments: &[Value],
    ) -> FunctionResult<Value> {
        let arguments = Value::list(arguments.iter().cloned());
        let key = (self.provider_key(source)?, name.to_owned(), arguments);
        let mut running = self.shared.running.lock();
        if let Some(result) = running.results.get(&key) {
            return result.clone();
        }
        let (build, name, value) = key.clone();
        let provider = match running.providers.get(&build) {
            Some(provider) => provider.clone()?,
            None => {
                // This error is not cached: during `init`, the provider may be installed by the
                // next call.
                let (package, launch) = self.package(&build)?;
                let started = running.wait(async move { Provider::start(&package, &launch).await });
                running.providers.entry(build).or_insert(started).clone()?
            }
        };
        let arguments = MarkedValue {
            value,
            sensitive: Vec::new(),
        };
        let result = running.wait(async move { Ok(provider.call(&name, &arguments).await?.value) });
        running.results.entry(key).or_insert(result).clone()
    }

    /// Ends the processes now, for all clones. A later call starts its provider again.
    pub fn shutdown(&self) {
        *self.shared.running.lock() = RunningProviders::default();
    }

    fn provider_key(&self, source: &ProviderSource) -> FunctionResult<ProviderKey> {
        // Finding a path may evaluate this same call again with `Functions::none`. Failing here
        // first stops that recursion.
        self.host()?;
        let mut found = self.paths.found.lock();
        let path = (found.entry(source.clone())).or_insert_with_key(&self.paths.find);
        Ok((source.clone(), path.clone()))
    }

    fn host(&self) -> FunctionResult<&(Installer, LaunchOptions)> {
        Ok(self.shared.host.as_ref().map_err(Unavailable::clone)?)
    }

    fn package(&self, (source, path): &ProviderKey) -> FunctionResult<(Package, LaunchOptions)> {
        let (installer, launch) = self.host()?;
        let package = installer.select(source, None, path.as_deref());
        let package = package.map_err(|cause| Unavailable::Install(cause.into()))?;
        Ok((package, launch.clone()))
    }
}

impl PathCache {
    fn new(find: FindPath) -> Arc<PathCache> {
        let found = Mutex::default();
        Arc::new(PathCache { find, found })
    }
}

impl RunningProviders {
    /// Runs `work` on the providers' own runtime, and blocks this thread until it ends.
    fn wait<T: Send + 'static>(
        &mut self,
        work: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> FunctionResult<T> {
        let runtime = match &mut self.runtime {
            Some(runtime) => runtime,
            none => {
                let mut builder = Builder::new_multi_thread();
                let built = builder.worker_threads(1).enable_all().build();
                none.insert(built.map_err(|cause| Unavailable::Runtime(cause.into()))?)
            }
        };
        let (sender, receiver) = mpsc::channel();
        runtime.spawn(async move { sender.send(work.await).is_ok() });
        Ok(receiver.recv().map_err(Unavailable::NoResult)??)
    }
}

impl Drop for RunningProviders {
    fn drop(&mut self) {
        let providers = std::mem::take(&mut self.providers).into_values();
        let providers: Vec<Provider> = providers.flatten().collect();
        if !providers.is_empty() {
            // A provider that cannot be shut down here is killed when it is dropped.
            drop(
                self.wait(
                    async move { Ok(join_all(providers.iter().map(Provider::shutdown)).await) },
                ),
            );
        }
        // A plain drop would block on the runtime, which is not allowed inside an async task.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl From<Error> for FunctionError {
    fn from(error: Error) -> FunctionError {
        match error {
            Error::Rejected(_) => FunctionError::Refused(error),
            _ => Unavailable::Provider(error).into(),
        }
    }
}
