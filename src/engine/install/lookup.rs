//! Finds a provider or one of its types by the name that a user typed.

use std::fmt;

use pravo_cue::nearest;

use super::{ProviderRequirement, SelectedProvider, Setup, SetupError};
use crate::model::{Mode, ProviderSource, SourceError};
use crate::providers::Package;

/// A resource type, data source, ephemeral resource or function.
pub struct Member {
    pub package: Package,
    pub mode: Mode,
    pub name: String,
}

/// Why a name that the user typed matches no provider or type.
#[derive(Debug, thiserror::Error)]
pub enum LookupError {
    #[error(transparent)]
    Source(SourceError),
    #[error("the root has no provider {name:?}; it has {}", list_or_none(.declared))]
    NoProvider { name: String, declared: Vec<String> },
    #[error("no provider of the root has a type {name:?}{hint}")]
    NoTypeInRoot { name: String, hint: TypeHint },
    #[error("provider {provider} has no type {name:?}{hint}")]
    NoTypeInProvider {
        provider: String,
        name: String,
        hint: TypeHint,
    },
}

/// Advice for a type that was not found. Its text ends the error message.
#[derive(Debug)]
pub enum TypeHint {
    None,
    Nearest(String),
    /// There were no types to search, as happens outside a root.
    NameTheProvider,
}

impl fmt::Display for TypeHint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TypeHint::None => Ok(()),
            TypeHint::Nearest(nearest) => write!(f, "; did you mean {nearest:?}?"),
            TypeHint::NameTheProvider => {
                f.write_str("; outside a root, write NAMESPACE/PROVIDER/TYPE")
            }
        }
    }
}

fn list_or_none(names: &[String]) -> String {
    match names {
        [] => "none".to_owned(),
        _ => names.join(", "),
    }
}

impl Setup<'_> {
    pub fn provider(&self, local_name: &str) -> Result<SelectedProvider, SetupError> {
        self.provider_among(&self.requirements()?.providers, local_name)
    }

    fn provider_among(
        &self,
        requirements: &[ProviderRequirement],
        local_name: &str,
    ) -> Result<SelectedProvider, SetupError> {
        if let Some(requirement) = requirements
            .iter()
            .find(|requirement| requirement.local_name == local_name)
        {
            return Ok(self.select(requirement)?);
        }
        let declared = requirements.iter().map(|it| it.local_name.clone());
        Err(SetupError::Unknown(LookupError::NoProvider {
            name: local_name.to_owned(),
            declared: declared.collect(),
        }))
    }

    /// Finds the types and functions that match each query, which is `TYPE`, `LOCAL_NAME/TYPE` or
    /// `SOURCE/TYPE`. Only the last form works outside a root.
    pub fn members(&self, queries: &[String]) -> Result<Vec<Member>, SetupError> {
        let needs_root = queries.iter().any(|query| query.matches('/').count() < 2);
        let requirements = if needs_root {
            self.requirements()?.providers
        } else {
            Vec::new()
        };
        let mut members = Vec::new();
        for query in queries {
            members.extend(self.members_called(query, &requirements)?);
        }
        Ok(members)
    }

    fn members_called(
        &self,
        query: &str,
        requirements: &[ProviderRequirement],
    ) -> Result<Vec<Member>, SetupError> {
        let (scope, name) = query.rsplit_once('/').unwrap_or(("", query));
        let packages = if scope.is_empty() {
            let selected = requirements
                .iter()
                .map(|requirement| self.select(requirement).map(|found| found.package));
            selected.collect::<Result<_, _>>()?
        } else if scope.contains('/') {
            let source = scope.parse::<ProviderSource>();
            let source = source.map_err(LookupError::Source)?;
            vec![self.installer.newest(&source)?]
        } else {
            vec![self.provider_among(requirements, scope)?.package]
        };

        let mut members = Vec::new();
        for package in packages {
            let schemas = package.schemas()?;
            for mode in Mode::ALL {
                members.extend(schemas.names(mode).map(|name| Member {
                    package: package.clone(),
                    mode,
                    name: name.to_owned(),
                }));
            }
        }
        let (found, others): (Vec<_>, Vec<_>) = members.into_iter().partition(|m| m.name == name);
        if !found.is_empty() {
            return Ok(found);
        }
        let hint = match nearest(name, others.iter().map(|member| &*member.name)) {
            Some(nearest) => TypeHint::Nearest(nearest.to_owned()),
            None if others.is_empty() => TypeHint::NameTheProvider,
            None => TypeHint::None,
        };
        let name = name.to_owned();
        Err(SetupError::Unknown(match scope {
            "" => LookupError::NoTypeInRoot { name, hint },
            _ => LookupError::NoTypeInProvider {
                provider: scope.to_owned(),
                name,
                hint,
            },
        }))
    }
}
