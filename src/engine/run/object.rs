//! The way between a provider's objects and the state's records.

use crate::engine::tfstate;
use crate::providers::{Dynamics, Object};
use crate::state::{Resource, Values};

pub fn object_of(resource: &Resource) -> Object {
    Object {
        value: resource.values.attributes.clone(),
        dynamics: match tfstate::is_verbatim(&resource.facts) {
            true => Dynamics::Wrapped,
            false => Dynamics::Bare,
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
        private: object.private,
        identity: object.identity,
        identity_version: object.identity_version.cast_unsigned(),
        ..resource.values
    };
    resource
}
