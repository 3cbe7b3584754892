//! The values of `$kind`, which mark a struct as something that pravo acts on.

use crate::model::Mode;

pub const MARKER: &str = "$kind";

/// The kind of a struct, as its `$kind` field gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    /// A resource, a data source, or any other node that a provider serves.
    ProviderNode(Mode),
    RemoteOutputs,
    Env,
    SecretEnv,
    EphemeralVariable,
    Output,
    Check,
    Policy,
    Provider,
}

impl Marker {
    const ALL: [(&str, Marker); 12] = [
        ("resource", Marker::ProviderNode(Mode::Managed)),
        ("data", Marker::ProviderNode(Mode::Data)),
        ("ephemeral", Marker::ProviderNode(Mode::Ephemeral)),
        ("call", Marker::ProviderNode(Mode::Call)),
        ("remote_outputs", Marker::RemoteOutputs),
        ("env", Marker::Env),
        ("secret_env", Marker::SecretEnv),
        ("ephemeral_variable", Marker::EphemeralVariable),
        ("output", Marker::Output),
        ("check", Marker::Check),
        ("policy", Marker::Policy),
        ("provider", Marker::Provider),
    ];

    pub fn named(name: &str) -> Option<Marker> {
        let found = Marker::ALL.iter().find(|(known, _)| *known == name);
        found.map(|&(_, marker)| marker)
    }

    /// The names of the kinds whose values come from outside the root.
    pub fn with_results() -> Vec<&'static str> {
        let has_result = |marker| {
            !matches!(
                marker,
                Marker::Output | Marker::Check | Marker::Policy | Marker::Provider
            )
        };
        let all = Marker::ALL.into_iter();
        all.filter_map(|(name, marker)| has_result(marker).then_some(name))
            .collect()
    }

    pub fn is_ephemeral(self) -> bool {
        matches!(
            self,
            Marker::ProviderNode(Mode::Ephemeral) | Marker::SecretEnv | Marker::EphemeralVariable
        )
    }

    pub fn noun(self) -> &'static str {
        match self {
            Marker::ProviderNode(Mode::Managed) => "a resource",
            Marker::ProviderNode(Mode::Data) => "a data source",
            Marker::ProviderNode(Mode::Ephemeral) => "an ephemeral resource",
            Marker::ProviderNode(Mode::Call) => "a function call",
            Marker::RemoteOutputs => "a reader of remote outputs",
            Marker::Env | Marker::SecretEnv => "an environment variable",
            Marker::EphemeralVariable => "an ephemeral variable",
            Marker::Output => "an output",
            Marker::Check => "a check",
            Marker::Policy => "a policy",
            Marker::Provider => "a provider",
        }
    }
}
