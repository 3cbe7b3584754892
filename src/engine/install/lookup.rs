//! Finding a provider or one of its types by the name that a user typed.

use pravo_cue::nearest;

use super::{Selected, Setup, SetupError, Wish};
use crate::model::{Mode, ProviderSource};
use crate::providers::Package;

/// A resource type, data source, ephemeral resource or function.
pub struct Member {
    pub package: Package,
    pub mode: Mode,
    pub name: String,
}

impl Setup<'_> {
    pub fn provider(&self, local_name: &str) -> Result<Selected, SetupError> {
        self.provider_among(&self.wishes()?.providers, local_name)
    }

    fn provider_among(&self, wishes: &[Wish], local_name: &str) -> Result<Selected, SetupError> {
        if let Some(wish) = wishes.iter().find(|wish| wish.local_name == local_name) {
            return Ok(self.select(wish)?);
        }
        let names: Vec<&str> = wishes.iter().map(|wish| &*wish.local_name).collect();
        let has = if names.is_empty() {
            "none".to_owned()
        } else {
            names.join(", ")
        };
        Err(SetupError::Unknown(format!(
            "the root has no provider {local_name:?}; it has {has}"
        )))
    }

    /// Everything called `TYPE`, `LOCAL/TYPE` or `SOURCE/TYPE`. Only the last needs no root.
    pub fn members(&self, queries: &[String]) -> Result<Vec<Member>, SetupError> {
        let needs_root = queries.iter().any(|query| query.matches('/').count() < 2);
        let wishes = if needs_root {
            self.wishes()?.providers
        } else {
            Vec::new()
        };
        let mut members = Vec::new();
        for query in queries {
            members.extend(self.members_called(query, &wishes)?);
        }
        Ok(members)
    }

    fn members_called(&self, query: &str, wishes: &[Wish]) -> Result<Vec<Member>, SetupError> {
        let (scope, name) = query.rsplit_once('/').unwrap_or(("", query));
        let packages = if scope.is_empty() {
            let selected = wishes
                .iter()
                .map(|wish| self.select(wish).map(|found| found.package));
            selected.collect::<Result<_, _>>()?
        } else if scope.contains('/') {
            let source = scope.parse::<ProviderSource>();
            let source = source.map_err(|cause| SetupError::Unknown(cause.to_string()))?;
            vec![self.installer.newest(&source)?]
        } else {
            vec![self.provider_among(wishes, scope)?.package]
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
