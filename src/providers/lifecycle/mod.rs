//! A running provider, and everything that can be asked of it.

mod apply;
mod exchange;
mod plan;
mod refresh;
mod transient;
mod upgrade;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

pub use self::apply::Outcome;
use self::exchange::{CAPABILITIES, Exchange};
pub use self::plan::{PlanRequest, Planned};
pub use self::transient::Opened;
use super::plugin::{Launch, Plugin, Rpc};
use super::rules::Origin;
use super::wire::messages::{
    ConfigureRequest, ValidateProviderRequest, ValidateProviderResponse, Verdict,
};
use super::{Answer, Error, Marked, Package, Schemas};
use crate::model::{AttrPath, Dynamics, Mode, Schema, Type, Value};

/// Providers turn features on by this number, so it is that of the OpenTofu whose protocol
/// pravo speaks.
const TERRAFORM_VERSION: &str = "1.13.0";

/// One provider process. It is killed when the last clone is dropped, and if pravo dies.
#[derive(Clone)]
pub struct Provider {
    plugin: Arc<Plugin>,
    schemas: Arc<Schemas>,
    /// Its own configuration, whose secrets it may quote in any reply.
    settings: Arc<OnceLock<Marked>>,
    fully_configured: Arc<AtomicBool>,
}

/// What a record keeps of a real object. Write-only attributes are null.
#[derive(Clone)]
pub struct Object {
    pub value: Value,
    pub dynamics: Dynamics,
    pub sensitive: Vec<AttrPath>,
    pub schema_version: i64,
    /// The provider's own notes, which go back to it unread.
    pub private: Vec<u8>,
    pub identity: Option<Value>,
    pub identity_version: i64,
}

impl Object {
    fn origin<'a>(&'a self, ty: &'a Type) -> Origin<'a> {
        Origin::new(&self.value, ty, self.dynamics.types())
    }

    fn marked(&self) -> Marked {
        Marked {
            value: self.value.clone(),
            sensitive: self.sensitive.clone(),
        }
    }
}

impl Provider {
    pub async fn start(package: &Package, launch: &Launch) -> Result<Provider, Error> {
        let schemas = package.schemas()?;
        let plugin = match package.executable() {
            Some(executable) => Plugin::start(package.source.short(), executable, launch).await?,
            None => Plugin::built_in(package.source.short(), launch),
        };
        if !schemas.abilities().schema_optional {
            plugin.call::<()>(Rpc::Schema, ()).await?;
        }
        Ok(Provider {
            plugin: Arc::new(plugin),
            schemas,
            settings: Arc::default(),
            fully_configured: Arc::default(),
        })
    }

    /// Needed once before anything but validation and function calls, even with nothing to configure.
    pub async fn configure(&self, config: &Marked) -> Answer<()> {
        let schema = Schema::new(0, self.schemas.provider().clone(), None);
        let mut exchange = Exchange::new(self, "", Arc::new(schema));
        let config = exchange.fit(config)?;
        self.settings.get_or_init(|| Marked {
            value: config.value.clone(),
            sensitive: exchange.secret_paths().to_vec(),
        });

        let request = ValidateProviderRequest {
            config: exchange.encode(&config.value),
        };
        let response: ValidateProviderResponse =
            exchange.call(Rpc::ValidateProvider, request).await?;
        exchange.accept(response.diagnostics)?;

        let request = ConfigureRequest {
            terraform_version: TERRAFORM_VERSION.into(),
            config: exchange.encode(&config.value),
            capabilities: CAPABILITIES,
        };
        let response: Verdict = exchange.call(Rpc::Configure, request).await?;
        exchange.accept(response.diagnostics)?;
        (self.fully_configured).store(config.value.is_known(), Ordering::Relaxed);
        exchange.finish(())
    }

    pub fn is_built_in(&self) -> bool {
        self.plugin.is_built_in()
    }

    /// With an unknown in its configuration, it does not know where its objects are.
    fn is_fully_configured(&self) -> bool {
        self.fully_configured.load(Ordering::Relaxed)
    }

    /// Has the provider check the configuration of a resource or a data source.
    pub async fn validate(&self, mode: Mode, type_name: &str, config: &Marked) -> Answer<()> {
        let mut exchange = self.about(mode, type_name)?;
        exchange.validate(mode, config).await?;
        exchange.finish(())
    }

    /// Asks the calls in flight to return soon. Their results still have to be awaited.
    pub async fn stop(&self) {
        // A provider that cannot be asked has no calls left to stop.
        let _ = self.plugin.call::<()>(Rpc::Stop, ()).await;
    }

    /// Lets the process clean up and exit, and kills it if it lingers.
    pub async fn shutdown(&self) {
        self.plugin.shutdown().await;
    }

    pub fn kill(&self) {
        self.plugin.kill();
    }
}
