//! Configures the root's providers for commands that need them outside a plan or an apply.

use std::collections::HashMap;

use super::{Result, RunError, Runner};
use crate::model::{Address, Mode};
use crate::providers::Provider;

/// Runs `work` with the provider instances declared at `addresses`. Where their settings read a
/// resource, its recorded values are used.
pub async fn with_instances<T>(
    runner: &Runner,
    addresses: &[Address],
    work: impl AsyncFnOnce(HashMap<Address, Provider>) -> T,
) -> Result<T> {
    runner.evaluation.read_variables(&runner.state)?;
    let mut instances: Vec<_> = runner.evaluation.root().instances().cloned().collect();
    instances.retain(|instance| addresses.contains(&instance.address));
    let snapshot = runner.state.snapshot();
    let known = |at: &Address| (snapshot.resource(at)).filter(|it| it.facts.mode == Mode::Managed);
    runner
        .with_providers(async {
            let inputs = instances.iter().flat_map(|it| it.dependencies.clone());
            runner.prior_values.fill(inputs, known, |_| false).await?;
            let mut providers = HashMap::new();
            for instance in &instances {
                let binding = runner.pool.binding(&instance.key)?;
                if !binding.is_known() {
                    return Err(RunError::ProviderUnknown(instance.address.clone()));
                }
                let provider = runner.pool.provider(&binding).await?;
                providers.insert(instance.address.clone(), provider.clone());
            }
            Ok(work(providers).await)
        })
        .await
}
