//! Provider-defined functions, called in the middle of an evaluation.
//!
//! The evaluator cannot await, and may itself be running inside a task. So these providers live on
//! a runtime of their own, and the caller's thread sleeps until the answer comes. They are never
//! configured: the protocol says that a function's result follows from its arguments alone.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, mpsc};

use futures::future::join_all;
use tokio::runtime::{Builder, Runtime};

use super::plugin::lock;
use super::{Error, Installer, Launch, Marked, Package, Provider};
use crate::model::{Function, ProviderSource, Value};

/// Clones share their processes and results. The processes end when the last clone is dropped.
#[derive(Clone)]
pub struct Functions {
    shared: Arc<Shared>,
    paths: Arc<Paths>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum FunctionError {
    /// The function said no to these arguments, and may have quoted them.
    #[error("{0}")]
    Refused(String),
    /// The function could not be asked, which says nothing of what it would answer.
    #[error("{0}")]
    Unavailable(String),
}

type Outcome<T> = Result<T, FunctionError>;
type MakeHost = Box<dyn FnOnce() -> Result<(Installer, Launch), String> + Send>;
type FindPath = Box<dyn Fn(&ProviderSource) -> Option<PathBuf> + Send + Sync>;
/// A provider, and its `$path` if it has one.
type Build = (ProviderSource, Option<PathBuf>);

struct Shared {
    host: LazyLock<Result<(Installer, Launch), String>, MakeHost>,
    running: Mutex<Running>,
}

struct Paths {
    find: FindPath,
    found: Mutex<HashMap<ProviderSource, Option<PathBuf>>>,
}

#[derive(Default)]
struct Running {
    runtime: Option<Runtime>,
    /// A failure to start is kept too, so that a hundred calls do not try a hundred times.
    providers: HashMap<Build, Outcome<Provider>>,
    results: HashMap<(Build, String, Value), Outcome<Value>>,
}

impl Functions {
    /// `host` is asked on first use, so a root that calls no function pays nothing.
    pub fn new(
        host: impl FnOnce() -> Result<(Installer, Launch), String> + Send + 'static,
    ) -> Functions {
        let shared = Shared {
            host: LazyLock::new(Box::new(host)),
            running: Mutex::default(),
        };
        Functions {
            shared: Arc::new(shared),
            paths: Paths::new(Box::new(|_| None)),
        }
    }

    /// Every call fails.
    pub fn none() -> Functions {
        Functions::new(|| Err("no provider function can be called here".into()))
    }

    /// Takes a provider from the path that `find` gives, which is asked once for each.
    pub fn with_paths(
        &self,
        find: impl Fn(&ProviderSource) -> Option<PathBuf> + Send + Sync + 'static,
    ) -> Functions {
        Functions {
            shared: self.shared.clone(),
            paths: Paths::new(Box::new(find)),
        }
    }

    /// Comes from the cached schema, and starts no process.
    pub fn signature(&self, source: &ProviderSource, name: &str) -> Outcome<Arc<Function>> {
        let (package, _) = self.package(&self.build(source)?)?;
        Ok(package.schemas()?.function(name)?)
    }

    /// The result is unknown if an argument is and the function cannot take that.
    pub fn call(&self, source: &ProviderSource, name: &str, arguments: &[Value]) -> Outcome<Value> {
        let arguments = Value::list(arguments.iter().cloned());
        let key = (self.build(source)?, name.to_owned(), arguments);
        let mut running = lock(&self.shared.running);
        if let Some(result) = running.results.get(&key) {
            return result.clone();
        }
        let (build, name, value) = key.clone();
        let provider = match running.providers.get(&build) {
            Some(provider) => provider.clone()?,
            None => {
                // A provider that is not installed yet may be so at the next call, during `init`.
                let (package, launch) = self.package(&build)?;
                let started = running.wait(async move { Provider::start(&package, &launch).await });
                running.providers.entry(build).or_insert(started).clone()?
            }
        };
        let arguments = Marked {
            value,
            sensitive: Vec::new(),
        };
        let result = running.wait(async move { Ok(provider.call(&name, &arguments).await?.value) });
        running.results.entry(key).or_insert(result).clone()
    }

    fn build(&self, source: &ProviderSource) -> Outcome<Build> {
        // Finding a path may evaluate this very call with `Functions::none`, which must end here.
        self.host()?;
        let mut found = lock(&self.paths.found);
        let path = (found.entry(source.clone())).or_insert_with_key(&self.paths.find);
        Ok((source.clone(), path.clone()))
    }

    fn host(&self) -> Outcome<&(Installer, Launch)> {
        self.shared.host.as_ref().map_err(unavailable)
    }

    fn package(&self, (source, path): &Build) -> Outcome<(Package, Launch)> {
        let (installer, launch) = self.host()?;
        let package = installer.select(source, None, path.as_deref());
        Ok((package.map_err(unavailable)?, launch.clone()))
    }
}

impl Paths {
    fn new(find: FindPath) -> Arc<Paths> {
        let found = Mutex::default();
        Arc::new(Paths { find, found })
    }
}

impl Running {
    fn wait<T: Send + 'static>(
        &mut self,
        work: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Outcome<T> {
        let runtime = match &mut self.runtime {
            Some(runtime) => runtime,
            none => {
                let mut builder = Builder::new_multi_thread();
                let built = builder.worker_threads(1).enable_all().build();
                none.insert(built.map_err(unavailable)?)
            }
        };
        let (sender, receiver) = mpsc::channel();
        runtime.spawn(async move { sender.send(work.await).is_ok() });
        Ok(receiver.recv().map_err(unavailable)??)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let providers = std::mem::take(&mut self.providers).into_values();
        let providers: Vec<Provider> = providers.flatten().collect();
        if !providers.is_empty() {
            // Whichever cannot be asked to end is killed when it is dropped.
            drop(
                self.wait(
                    async move { Ok(join_all(providers.iter().map(Provider::shutdown)).await) },
                ),
            );
        }
        // A plain drop would wait for the runtime, which a task may not do.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl From<Error> for FunctionError {
    fn from(error: Error) -> FunctionError {
        match error {
            Error::Rejected(_) => FunctionError::Refused(error.to_string()),
            _ => unavailable(error),
        }
    }
}

fn unavailable(cause: impl ToString) -> FunctionError {
    FunctionError::Unavailable(cause.to_string())
}
