//! Fetches the schemas of a cluster's custom kinds, to check the field names in rules against.

use std::collections::BTreeMap;

use super::{Action, Cluster, ClusterError, Kind, RequestError};
use crate::policy::Catalog;

const NOT_FOUND: u16 = 404;

impl Cluster {
    /// Adds the schemas of the custom kinds among `kinds` to the catalog. They come from the
    /// cluster's OpenAPI, which every account may read, unlike the CustomResourceDefinitions.
    pub async fn add_schemas<'a>(
        &self,
        kinds: impl IntoIterator<Item = &'a Kind>,
        catalog: &mut Catalog,
    ) -> Result<(), ClusterError> {
        let custom = (kinds.into_iter()).filter(|kind| !catalog.has_built_in(&kind.group));
        let versions = BTreeMap::from_iter(custom.map(|kind| ((&kind.group, &kind.version), kind)));
        for ((group, version), kind) in versions {
            match self
                .get(&format!("/openapi/v3/apis/{group}/{version}"))
                .await
            {
                Ok(document) => _ = catalog.add_openapi(&document),
                // An extension API server need not publish a schema.
                Err(RequestError::Status {
                    code: NOT_FOUND, ..
                }) => {}
                Err(fault) => return Err(fault.during(Action::ReadSchema(kind.clone())).into()),
            }
        }
        Ok(())
    }
}
