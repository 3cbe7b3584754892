//! A running provider, and the calls that can be made to it.

mod apply;
mod call_context;
mod plan;
mod refresh;
mod unmanaged;
mod upgrade;
mod validated;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

pub use self::apply::ApplyOutcome;
use self::call_context::{CAPABILITIES, CallContext};
pub use self::plan::{PlanRequest, PlannedChange};
pub use self::unmanaged::OpenEphemeral;
pub use self::validated::ValidatedConfigs;
use super::plugin::{LaunchOptions, Plugin, Rpc};
use super::rules::TypeSource;
use super::wire::messages::{
    ConfigureRequest, ValidateProviderRequest, ValidateProviderResponse, Verdict,
};
use super::{Error, MarkedValue, Package, ProviderResult, Schemas};
use crate::model::{AttrPath, DynamicEncoding, Mode, Schema, Type, Value};

/// The Terraform version that providers are told. They enable features by it, so it is the version
/// of OpenTofu whose protocol pravo speaks.
const TERRAFORM_VERSION: &str = "1.13.0";

/// One provider process. It is killed when the last clone is dropped, and if pravo dies.
#[derive(Clone)]
pub struct Provider {
    plugin: Arc<Plugin>,
    schemas: Arc<Schemas>,
    /// The provider's own configuration, whose secrets it may quote in any response.
    settings: Arc<OnceLock<MarkedValue>>,
    fully_configured: Arc<AtomicBool>,
    validated: ValidatedConfigs,
}

/// What a record keeps of a real object. Write-only attributes are null.
#[derive(Clone)]
pub struct Object {
    pub value: Value,
    pub dynamic_types: DynamicEncoding,
    pub sensitive: Vec<AttrPath>,
    pub schema_version: i64,
    /// The provider's private data, which is passed back to it unchanged.
    pub private: Vec<u8>,
    pub identity: Option<Value>,
    pub identity_version: i64,
}

impl Object {
    fn type_source<'a>(&'a self, ty: &'a Type) -> TypeSource<'a> {
        TypeSource::new(&self.value, ty, self.dynamic_types.types())
    }

    fn marked(&self) -> MarkedValue {
        MarkedValue {
            value: self.value.clone(),
            sensitive: self.sensitive.clone(),
        }
    }
}

impl Provider {
    pub async fn start(package: &Package, launch: &LaunchOptions) -> Result<Provider, Error> {
        let schemas = package.schemas()?;
        let plugin = match package.executable() {
            Some(executable) => Plugin::start(package.source.short(), executable, launch).await?,
            None => Plugin::built_in(package.source.short(), launch),
        };
        if !schemas.capabilities().schema_optional {
            plugin.call::<()>(Rpc::Schema, ()).await?;
        }
        Ok(Provider {
            plugin: Arc::new(plugin),
            schemas,
            settings: Arc::default(),
            fully_configured: Arc::default(),
            validated: ValidatedConfigs::default(),
        })
    }

    /// Uses `validated` as the cache of validations. It may be shared only among processes with the
    /// same package and configuration.
    pub fn with_validation_cache(self, validated: ValidatedConfigs) -> Provider {
        Provider { validated, ..self }
    }

    /// Configures the provider. This is needed once before any call except validation and
    /// functions, even if there is nothing to configure.
    pub async fn configure(&self, config: &MarkedValue) -> ProviderResult<()> {
        let schema = Schema::new(0, self.schemas.provider().clone(), None);
        let mut context = CallContext::new(self, "", Arc::new(schema));
        let config = context.fit(config)?;
        self.settings.get_or_init(|| MarkedValue {
            value: config.value.clone(),
            sensitive: context.secret_paths().to_vec(),
        });

        let request = ValidateProviderRequest {
            config: context.encode(&config.value),
        };
        let response: ValidateProviderResponse =
            context.call(Rpc::ValidateProvider, request).await?;
        context.take_diagnostics(response.diagnostics)?;

        let request = ConfigureRequest {
            terraform_version: TERRAFORM_VERSION.into(),
            config: context.encode(&config.value),
            capabilities: CAPABILITIES,
        };
        let response: Verdict = context.call(Rpc::Configure, request).await?;
        context.take_diagnostics(response.diagnostics)?;
        (self.fully_configured).store(config.value.is_known(), Ordering::Relaxed);
        context.finish(())
    }

    pub fn is_built_in(&self) -> bool {
        self.plugin.is_built_in()
    }

    /// False if its configuration has unknowns, in which case it cannot reach its objects.
    fn is_fully_configured(&self) -> bool {
        self.fully_configured.load(Ordering::Relaxed)
    }

    /// Has the provider check the configuration of a resource or a data source.
    pub async fn validate(
        &self,
        mode: Mode,
        type_name: &str,
        config: &MarkedValue,
    ) -> ProviderResult<()> {
        let mut context = self.call_context(mode, type_name)?;
        context.validate(mode, config).await?;
        context.finish(())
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
