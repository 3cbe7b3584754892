//! Finds the tags that may be shown, or stored in the clear, beside a plan.
//!
//! A sealed plan holds its tags. But tags may decide where the state is, and the state's key is
//! needed to open the plan. So they are repeated outside the sealed part, except for those that
//! hold a secret.

use std::cell::LazyCell;

use pravo_cue::load::Tags;
use pravo_cue::{Data, Value};
use serde::{Deserialize, Serialize};

use super::specification::Specification;
use super::{Root, Variables};
use crate::hcl::is_input;
use crate::model::Secrets;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublicTags {
    pub tags: Tags,
    /// The names of the sensitive tags without which the state cannot be opened.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs_tags: Vec<String>,
}

impl From<Tags> for PublicTags {
    fn from(tags: Tags) -> PublicTags {
        let needs_tags = Vec::new();
        PublicTags { tags, needs_tags }
    }
}

impl Root {
    /// The root's tags without the secret ones. `None` if none has to be left out.
    pub fn public_tags(&self, variables: &Variables) -> Option<PublicTags> {
        let Specification {
            directory,
            tags: all,
            functions,
            secrets,
            ..
        } = &self.specification;
        let state_under = |tags: &Tags| {
            let mut specification = Specification::load(directory, tags, functions).ok()?;
            specification.settings_as_data(variables)
        };
        let state = LazyCell::new(|| state_under(all));
        let holds_secret = |secrets: &Secrets, text: &str| secrets.mask(text) != text;
        let mut public = PublicTags::from(all.clone());
        for (name, text) in all.assignments() {
            if !holds_secret(secrets, text) {
                continue;
            }
            let is_other = |tag: &String| tag.split_once('=') != Some((name, text));
            let mut others = all.clone();
            others.values.retain(is_other);
            if state_under(&others) != *state {
                // The state's location depends on this tag, so hide it only if it is declared
                // secret. `env=prod` is not a secret just because a sensitive attribute holds
                // "prod" too.
                if !holds_secret(&secrets.declared(), text) {
                    continue;
                }
                public.needs_tags.push(name.to_owned());
            }
            public.tags.values.retain(is_other);
        }
        // The values of HCL input variables are always left out, unless the state's location needs
        // them.
        let mut without_inputs = all.clone();
        without_inputs.variables.retain(|name, _| !is_input(name));
        if without_inputs != *all && state_under(&without_inputs) == *state {
            public.tags.variables = without_inputs.variables;
        }
        public.tags.variables.retain(|name, text| {
            let mut others = all.clone();
            others.variables.remove(name);
            !(is_input(name) || holds_secret(secrets, text)) || state_under(&others) != *state
        });
        (public.tags != *all).then_some(public)
    }
}

impl Specification {
    pub(super) fn state_settings(&mut self) -> Option<Value> {
        let settings = self.settings_block()?;
        self.field(settings, "state")
    }

    /// `$settings.state`, if there is one and it is concrete.
    fn settings_as_data(&mut self, variables: &Variables) -> Option<Data> {
        let state = self.state_settings()?;
        let read = self.reads(state);
        self.fill_variables(&read, variables).ok()?;
        let state = self.state_settings()?;
        self.cue.export(state).ok()
    }
}
