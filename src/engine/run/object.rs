//! Converts between a provider's objects and the state's records.

use crate::engine::tfstate;
use crate::model::DynamicEncoding;
use crate::providers::Object;
use crate::state::{Resource, Values};

pub fn object_of(resource: &Resource) -> Object {
    Object {
        value: resource.values.attributes.clone(),
        dynamic_types: match &resource.values.types {
            // An older pravo imported records from a tfstate with their dynamic values wrapped as
            // `{type, value}`, but did not record that encoding.
            DynamicEncoding::Bare if tfstate::is_verbatim(&resource.facts) => {
                DynamicEncoding::Wrapped
            }
            recorded => recorded.clone(),
        },
        sensitive: resource.values.sensitive.clone(),
        schema_version: resource.facts.schema_version.cast_signed(),
        private: resource.values.private.clone(),
        identity: resource.values.identity.clone(),
        identity_version: resource.values.identity_version.cast_signed(),
    }
}

/// `resource`, now holding `object`.
pub fn with_object(mut resource: Resource, object: Object) -> Resource {
    resource.facts.schema_version = object.schema_version.cast_unsigned();
    resource.values = Values {
        attributes: object.value,
        sensitive: object.sensitive,
        types: object.dynamic_types,
        private: object.private,
        identity: object.identity,
        identity_version: object.identity_version.cast_unsigned(),
        ..resource.values
    };
    resource
}
