//! Converts a provider's schema response into the model's schemas.

use std::collections::BTreeMap;
use std::sync::Arc;

use prost::Message;
use prost::bytes::Bytes;

use super::messages;
use crate::model::{
    Attribute, Block, Function, Identity, NestedBlock, Nesting, Parameter, ProviderSchema, Schema,
    Shape, Type,
};
use crate::providers::plugin::Protocol;

/// The limit on nested attributes. They are decoded one level at a time, so prost's own recursion
/// limit does not apply.
const MAX_DEPTH: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error(transparent)]
    Protobuf(#[from] prost::DecodeError),
    #[error(transparent)]
    Type(#[from] serde_json::Error),
    #[error("{0} is not a nesting mode")]
    Nesting(i32),
    #[error("attributes nest more than {MAX_DEPTH} deep")]
    TooDeep,
}

type Result<T> = std::result::Result<T, SchemaError>;

pub fn provider_schema(
    response: messages::SchemaResponse,
    mut identities: BTreeMap<String, messages::IdentitySchema>,
    protocol: Protocol,
) -> Result<ProviderSchema> {
    let mut types = |types: BTreeMap<String, messages::Schema>| {
        let types = types.into_iter().map(|(name, schema)| {
            let identity = identities.remove(&name).map(identity).transpose()?;
            let schema = Schema::new(schema.version, block(schema.block, protocol)?, identity);
            Ok((name, Arc::new(schema)))
        });
        types.collect::<Result<_>>()
    };
    let functions = response.functions.into_iter();
    let functions = functions.map(|(name, declared)| Ok((name, Arc::new(function(declared)?))));
    Ok(ProviderSchema {
        provider: block(response.provider.and_then(|schema| schema.block), protocol)?,
        resources: types(response.resources)?,
        data_sources: types(response.data_sources)?,
        ephemeral: types(response.ephemeral)?,
        functions: functions.collect::<Result<_>>()?,
    })
}

fn block(declared: Option<messages::Block>, protocol: Protocol) -> Result<Block> {
    let declared = declared.unwrap_or_default();
    let blocks = declared.blocks.into_iter().map(|nested| {
        let converted = NestedBlock {
            nesting: nesting(nested.nesting)?,
            block: block(nested.block, protocol)?,
            min_items: nested.min_items.try_into().unwrap_or_default(),
            max_items: nested.max_items.try_into().unwrap_or_default(),
        };
        Ok((nested.name.into(), converted))
    });
    Ok(Block {
        attributes: attributes(declared.attributes, protocol, 0)?,
        blocks: blocks.collect::<Result<_>>()?,
        description: declared.description,
        deprecated: declared.deprecated,
    })
}

fn attributes(
    encoded: Vec<Bytes>,
    protocol: Protocol,
    depth: usize,
) -> Result<BTreeMap<Arc<str>, Attribute>> {
    if depth > MAX_DEPTH {
        return Err(SchemaError::TooDeep);
    }
    let attributes = encoded.into_iter().map(|bytes| {
        let common = messages::Attribute::decode(bytes.clone())?;
        let (nested, write_only) = match protocol {
            Protocol::Five => (None, messages::AttributeRest5::decode(bytes)?.write_only),
            Protocol::Six => {
                let rest = messages::AttributeRest6::decode(bytes)?;
                (rest.nested, rest.write_only)
            }
        };
        let shape = match nested {
            None => Shape::Type(ty(&common.type_json)?),
            Some(nested) => Shape::Nested(NestedBlock {
                nesting: nesting(nested.nesting)?,
                block: Block {
                    attributes: attributes(nested.attributes, protocol, depth + 1)?,
                    ..Block::default()
                },
                min_items: 0,
                max_items: 0,
            }),
        };
        let attribute = Attribute {
            shape,
            description: common.description,
            required: common.required,
            optional: common.optional,
            computed: common.computed,
            sensitive: common.sensitive,
            write_only,
            deprecated: common.deprecated,
        };
        Ok((common.name.into(), attribute))
    });
    attributes.collect()
}

fn nesting(mode: i32) -> Result<Nesting> {
    Ok(
        match messages::Nesting::try_from(mode).unwrap_or_default() {
            messages::Nesting::Single => Nesting::Single,
            messages::Nesting::List => Nesting::List,
            messages::Nesting::Set => Nesting::Set,
            messages::Nesting::Map => Nesting::Map,
            messages::Nesting::Group => Nesting::Group,
            messages::Nesting::Unspecified => return Err(SchemaError::Nesting(mode)),
        },
    )
}

fn identity(declared: messages::IdentitySchema) -> Result<Identity> {
    let attributes = declared.attributes.into_iter();
    let attributes =
        attributes.map(|attribute| Ok((attribute.name.into(), ty(&attribute.type_json)?)));
    Ok(Identity {
        version: declared.version,
        attributes: attributes.collect::<Result<_>>()?,
    })
}

fn function(declared: messages::Function) -> Result<Function> {
    let parameter = |declared: messages::Parameter| {
        Ok(Parameter {
            ty: ty(&declared.type_json)?,
            name: declared.name,
            allow_null: declared.allow_null,
            allow_unknown: declared.allow_unknown,
        })
    };
    let parameters = declared.parameters.into_iter().map(parameter);
    Ok(Function {
        parameters: parameters.collect::<Result<_>>()?,
        variadic: declared.variadic.map(parameter).transpose()?,
        result: ty(&declared.result.unwrap_or_default().type_json)?,
        description: declared.summary,
    })
}

fn ty(json: &[u8]) -> Result<Type> {
    Ok(serde_json::from_slice(json)?)
}
