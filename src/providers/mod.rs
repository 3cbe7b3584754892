//! Finds, installs and runs provider plugins, and checks that they follow the protocol.
//!
//! Callers deal in [`crate::model`] values. Protobuf and MessagePack stay inside this module.

mod built_in;
mod error;
mod functions;
mod generate;
mod install;
mod lifecycle;
mod plugin;
mod recover;
mod rules;
mod schemas;
mod wire;

pub use built_in::{RemoteOutputs, RemoteState};
pub use error::{Diagnostic, Error, ProviderResult, WithWarnings};
pub use functions::{FunctionError, Functions, Unavailable};
pub use generate::{
    FLAGS, describe, describe_provider, generate, generated_from, is_current, supplement,
};
pub use install::{
    CONNECT_TIMEOUT, LOCK_FILE, LockFile, TOFU_LOCK_FILE, USER_AGENT, hash_of_folder, http_client,
    root_cause, tofu_locked, unpack,
};
pub use install::{
    DownloadEvent, Environment, InstallError, InstallSettings, Installer, Package, Platform,
    UNRELEASED, in_parallel,
};
/// What fetching an HCL module shares with installing a provider.
pub mod download {
    pub use super::install::{
        Constraint, DownloadTarget, Http, InstallProblem, RemoteApi, RequestError, Service,
        SourcePin, Staging, UnmetConstraint, hash_of_sums, host_name, link, module_version, sha256,
        stamp, unpack_any,
    };
}
pub use lifecycle::{
    ApplyOutcome, Object, OpenEphemeral, PlanRequest, PlannedChange, Provider, ValidatedConfigs,
};
pub use plugin::{LaunchOptions, hide_variables};
pub use recover::recover;
pub use rules::{
    MarkedValue, deferred_read, fit, inherited_marks, outside_sets, same_object, without_empties,
    without_write_only,
};
pub use rules::{READ_ONLY, check_configuration, same_value};
pub use schemas::{Definition, Schemas};
pub use wire::{TfstateObject, without_types};

/// Runs asynchronous work from synchronous code, whether or not the caller is inside a runtime.
pub fn block_on<T: Send>(work: impl Future<Output = T> + Send) -> std::io::Result<T> {
    std::thread::scope(|scope| {
        let worker = scope.spawn(|| {
            let mut builder = tokio::runtime::Builder::new_current_thread();
            Ok(builder.enable_all().build()?.block_on(work))
        });
        worker
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
