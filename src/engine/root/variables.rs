//! Fills `#Env` and `#SecretEnv` from the environment.

use std::collections::{BTreeMap, HashSet};

use pravo_cue::{Data, Diagnostic, Diagnostics, syntax};
use serde::{Deserialize, Serialize};

use super::RootError;
use super::error::fault;
use super::kind::Marker;
use super::specification::Specification;
use crate::model::Address;

/// The environment of the process.
pub type Variables = BTreeMap<String, String>;

/// An `#Env` and the value that it was filled with.
#[derive(Clone, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    default: Option<String>,
    value: String,
}

impl Variable {
    /// Whether it would have another value in this environment.
    pub fn differs_in(&self, variables: &Variables) -> bool {
        let now = variables.get(&self.name).or(self.default.as_ref());
        now.is_some_and(|now| *now != self.value)
    }
}

struct VariableFill<'a> {
    variables: &'a Variables,
    public: Vec<Variable>,
    visited: HashSet<Address>,
    unset: Vec<Diagnostic>,
}

impl Specification {
    /// Fills these variables, and reports all that are unset in one error. Returns those that are
    /// not a `#SecretEnv`.
    pub fn fill_variables(
        &mut self,
        addresses: &[Address],
        variables: &Variables,
    ) -> Result<Vec<Variable>, RootError> {
        let mut filling = VariableFill {
            variables,
            public: Vec::new(),
            visited: HashSet::new(),
            unset: Vec::new(),
        };
        let filled = addresses
            .iter()
            .try_for_each(|address| self.fill_variable(address, &mut filling));
        if filling.unset.is_empty() {
            filled.map(|()| filling.public)
        } else {
            Err(RootError::Unusable(Diagnostics(filling.unset)))
        }
    }

    fn fill_variable(
        &mut self,
        address: &Address,
        filling: &mut VariableFill,
    ) -> Result<(), RootError> {
        if !filling.visited.insert(address.clone()) {
            return Ok(());
        }
        let node = self.at(address)?;
        let at = self.position(node);
        // A variable's name or default may come from another variable, so fill those first.
        for input in self.reads(node).iter().filter(|&input| input != address) {
            let read = self.at(input)?;
            if self.marker(read) != Some(Marker::Env) {
                let message = format!(
                    "{address} reads {input}; a variable may read only tags and #Env values"
                );
                return Err(RootError::invalid(message, at));
            }
            syntax::descend(|| self.fill_variable(input, filling))?;
        }
        let node = self.at(address)?;
        let is_secret = self.marker(node) == Some(Marker::SecretEnv);
        let Some(name) = self.text(node, "name") else {
            let field = self.field(node, "name").unwrap_or(node);
            let message = self.not_concrete(field, &format!("{address}.name"));
            return Err(RootError::invalid(message, at));
        };
        let default = self.text(node, "default");
        let Some(text) = filling.variables.get(&name).or(default.as_ref()).cloned() else {
            let ending = if is_secret {
                ""
            } else {
                ", and there is no default"
            };
            let message = format!("{address}: the environment variable {name} is not set{ending}");
            filling.unset.push(fault(message, at));
            return Ok(());
        };
        if !is_secret {
            filling.public.push(Variable {
                name,
                default: default.clone(),
                value: text.clone(),
            });
        }
        let fields = ["value", "default"].map(|name| self.field(node, name));
        let is_sensitive = (fields.into_iter().flatten()).any(|it| self.cue.is_sensitive(it));
        if is_sensitive {
            for secret in [&text].into_iter().chain(&default) {
                self.secrets.add_declared_text(secret.as_str().into());
            }
        }
        let value = match Data::from(text) {
            text if is_sensitive => Data::Sensitive(text.into()),
            text => text,
        };
        let result = Data::from_iter([("value", value)]);
        self.check_result(address, &result)?;
        self.cue.fill(&address.to_path(), result);
        Ok(())
    }
}
