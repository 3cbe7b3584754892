//! Finds a provider or one of its types by the name that a user typed.

use pravo_cue::nearest;

use super::{ProviderRequirement, SelectedProvider, Setup, SetupError};
use crate::model::{Mode, ProviderSource};
use crate::providers::Package;

/// A resource type, data source, ephemeral resource or function.
pub struct Member {
    pub package: Package,
    pub mode: Mode,
    pub name: String,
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
        let names: Vec<&str> = requirements
            .iter()
            .map(|requirement| &*requirement.local_name)
            .collect();
        let has = if names.is_empty() {
            "none".to_owned()
        } else {
            names.join(", ")
        };
        Err(SetupError::Unknown(format!(
            "the root has no provider {local_name:?}; it has {has}"
        )))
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
            let source = source.map_err(|cause| SetupError::Unknown(cause.to_string()))?;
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
            Some(nearest) => format!("; did you mean {nearest:?}?"),
            None if others.is_empty() => "; outside a root, write NAMESPACE/PROVIDER/TYPE".into(),
            None => String::new(),
        };
        let subject = match scope {
            "" => "no provider of the root has a".to_owned(),
            _ => format!("provider {scope} has no"),
        };
        Err(SetupError::Unknown(format!(
            "{subject} type {name:?}{hint}"
        )))
    }
}
