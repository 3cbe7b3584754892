//! Decides which modules' source can be used, and explains why not to a user whose rule needed it.

use std::sync::Arc;

use pravo_cue::Data;

use super::index::ModuleId;
use super::{LazyReferences, Resolver, staleness};
use crate::policy::document::{UNKNOWN, strings};
use crate::policy::input::tofu::address::InstanceAddress;
use crate::policy::input::tofu::source::{ModuleSyntax, UnusedReason};

pub type ModuleSource = Result<Arc<ModuleSyntax>, UnusedReason>;

impl Resolver<'_> {
    /// A module's source, if it agrees with the plan.
    pub(super) fn syntax(&mut self, module: ModuleId) -> Option<Arc<ModuleSyntax>> {
        self.source(self.memo.index.modules[module].calls.clone())
            .ok()
    }

    fn source(&mut self, calls: Arc<[Arc<str>]>) -> ModuleSource {
        let plan = self.plan;
        let files = plan.files.as_ref().ok_or(UnusedReason::NotGiven)?;
        let known = self.memo.syntax.entry(calls).or_insert_with_key(|calls| {
            let syntax = files.syntax(&Vec::from_iter(calls.iter().map(|name| &**name)))?;
            let configured = plan
                .configuration
                .as_ref()
                .and_then(|it| it.module(&**calls));
            match configured.is_some_and(|it| staleness::agrees(&syntax, it, plan.is_abridged)) {
                true => Ok(syntax),
                false => Err(UnusedReason::Differs),
            }
        });
        known.clone()
    }

    /// For each module from the root to the instance's, as far as the plan has them: the calls that
    /// lead to it, and the reason if its source is not used.
    fn modules_along<'i>(
        &mut self,
        instance: &InstanceAddress<'i>,
    ) -> Vec<(Vec<&'i str>, Option<UnusedReason>)> {
        let configuration = self.plan.configuration.as_ref();
        let names = instance.modules.iter().map(|(name, _)| *name);
        (0..=names.len())
            .map(|depth| Vec::from_iter(names.clone().take(depth)))
            .take_while(|calls| configuration.is_some_and(|it| it.module(calls).is_some()))
            .map(|calls| {
                let unused = self
                    .source(calls.iter().map(|&name| name.into()).collect())
                    .err();
                (calls, unused)
            })
            .collect()
    }

    /// The `provisioners` of an instance whose block is gone. A `removed` block for it may stand in
    /// any module above it, so they are unknown unless all of those can be read.
    pub(super) fn removal_provisioners(&mut self, instance: &InstanceAddress) -> Data {
        let files = self.plan.files.as_ref();
        let types = self
            .modules_along(instance)
            .into_iter()
            .map(|(calls, unused)| {
                matches!(unused, None | Some(UnusedReason::HasJson)).then_some(())?;
                files?.removal_provisioners(&calls, instance)
            });
        let types: Option<Vec<_>> = types.collect();
        types.map_or(UNKNOWN, |all| strings(&all.concat()))
    }
}

impl LazyReferences {
    /// Says why a fact of the configuration is unknown, for the instance at `address` or for the
    /// plan.
    pub fn hint(&self, address: Option<&str>) -> String {
        let address = match (&self.plan.configuration, address) {
            (None, _) => {
                return "the plan has no configuration; give all that \"tofu show -json\" prints"
                    .into();
            }
            (_, None) => return "the plan's format does not record it".into(),
            (_, Some(address)) => address,
        };
        let modules =
            self.resolve(|resolver| resolver.modules_along(&InstanceAddress::parse(address)));
        let first = modules
            .into_iter()
            .find_map(|(calls, unused)| Some((calls, unused?)));
        let Some((calls, unused)) = first else {
            return "the expression could not be followed through the files of --source, or a local or a module that it reads does not match the plan".into();
        };
        let module = match calls.is_empty() {
            true => "the root module".to_owned(),
            false => format!("module.{}", calls.join(".module.")),
        };
        match unused {
            UnusedReason::NotGiven => {
                "give --source the directory from which the plan was made".into()
            }
            UnusedReason::Unreadable => {
                format!("{module} could not be read under --source; run \"tofu init\" there")
            }
            UnusedReason::HasJson => {
                format!("{module} under --source has a JSON file, which cannot be followed")
            }
            UnusedReason::Differs => format!(
                "{module} under --source does not match the plan; give the checkout that was planned"
            ),
        }
    }
}
