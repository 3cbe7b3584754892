//! Configures the root's providers for commands that need them outside a plan or an apply.

use std::collections::HashMap;

use super::{Result, RunError, Runner};
use crate::model::{Address, Mode};
use crate::providers::Provider;

impl Runner {
    /// Runs `work` with the provider instances declared at `addresses`. Where their settings read a
    /// resource, its recorded values are used.
    pub async fn with_instances<T>(
        &self,
        addresses: &[Address],
        work: impl AsyncFnOnce(HashMap<Address, Provider>) -> T,
    ) -> Result<T> {
        self.read_variables()?;
        let mut instances: Vec<_> = self.root().instances().cloned().collect();
        instances.retain(|instance| addresses.contains(&instance.address));
        let snapshot = self.state.snapshot();
        let known =
            |at: &Address| (snapshot.resource(at)).filter(|it| it.facts.mode == Mode::Managed);
        self.with_providers(async {
            let inputs = instances.iter().flat_map(|it| it.dependencies.clone());
            self.fill_prior_values(inputs, known, |_| false).await?;
            let mut providers = HashMap::new();
            for instance in &instances {
                let binding = self.binding(&instance.key)?;
                if !binding.is_known() {
                    return Err(RunError::ProviderUnknown(instance.address.clone()));
                }
                let provider = self.provider(&binding).await?;
                providers.insert(instance.address.clone(), provider.clone());
            }
            Ok(work(providers).await)
        })
        .await
    }
}
