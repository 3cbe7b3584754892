//! `terraform.io/builtin/terraform`, the provider that OpenTofu has inside itself.
//!
//! It runs in this process, but takes and returns the protocol's messages, so that the checks and
//! sensitivity marks for a plugin's responses apply to it too.

mod data;
mod encode;
mod remote_state;

use std::sync::{Arc, LazyLock};

use prost::Message;

pub use self::remote_state::{RemoteOutputs, RemoteState};
use super::plugin::Rpc;
use super::rules::ValueWithTypes;
use super::schemas::ProviderCapabilities;
use super::wire::messages::{
    self, ApplyRequest, ApplyResponse, CallError, CallRequest, CallResponse, ConfigRequest,
    DynamicValue, ImportRequest, ImportResponse, Imported, MoveRequest, MoveResponse, Path,
    PlanRequest, PlanResponse, ReadRequest, ReadResponse, Selector, Severity, StateResponse,
    UpgradeRequest, Verdict,
};
use super::{Diagnostic, wire};
use crate::model::{
    AttrPath, AttrStep, Attribute, Block, DeclaredTypes, ProviderSchema, Schema, Shape, Type,
};

/// Raise this when a resource that an earlier version planned as unchanged might now plan a change.
pub const VERSION: &str = "1.0.0";
pub const REMOTE_STATE: &str = "terraform_remote_state";
const DATA: &str = "terraform_data";

pub const CAPABILITIES: ProviderCapabilities = ProviderCapabilities {
    plans_destroy: false,
    schema_optional: true,
    moves_state: true,
    takes_meta: false,
};

pub static SCHEMA: LazyLock<ProviderSchema> = LazyLock::new(|| ProviderSchema {
    resources: [(DATA.into(), data::schema())].into(),
    data_sources: [(REMOTE_STATE.into(), remote_state::schema())].into(),
    functions: encode::signatures(),
    ..ProviderSchema::default()
});

/// Why a call produced no response. An invalid configuration is not such a failure: it gets a
/// response with diagnostics.
#[derive(Debug, thiserror::Error)]
pub enum BuiltInError {
    #[error("it does not implement that call")]
    Unimplemented,
    #[error(transparent)]
    Message(#[from] prost::DecodeError),
    #[error("{0}")]
    Value(Diagnostic),
    #[error("there is no source of random numbers: {0}")]
    Random(getrandom::Error),
}

#[derive(Clone, Copy, PartialEq)]
enum AttributeUse {
    Required,
    Optional,
    Computed,
}

/// Handles one encoded request, and returns the encoded response.
pub fn handle(rpc: Rpc, request: &[u8]) -> Result<Vec<u8>, BuiltInError> {
    Ok(match rpc {
        Rpc::ValidateProvider | Rpc::Configure | Rpc::ValidateResource | Rpc::Stop => Vec::new(),
        Rpc::ValidateData => validate_data(&Message::decode(request)?)?.encode_to_vec(),
        Rpc::Upgrade => upgrade(Message::decode(request)?).encode_to_vec(),
        Rpc::Read => read(Message::decode(request)?).encode_to_vec(),
        Rpc::Plan => plan(&Message::decode(request)?)?.encode_to_vec(),
        Rpc::Apply => apply(&Message::decode(request)?)?.encode_to_vec(),
        Rpc::Import => import(Message::decode(request)?).encode_to_vec(),
        Rpc::Move => move_in(Message::decode(request)?).encode_to_vec(),
        Rpc::Call => call(&Message::decode(request)?)?.encode_to_vec(),
        _ => return Err(BuiltInError::Unimplemented),
    })
}

/// Marks `output` as sensitive wherever `input` is, since it is a copy.
pub fn mark_copies(sensitive: &mut Vec<AttrPath>) {
    let inputs = sensitive.iter().filter_map(|path| {
        let (first, rest) = path.0.split_first()?;
        (*first == AttrStep::from("input")).then(|| AttrPath([&["output".into()], rest].concat()))
    });
    let outputs: Vec<_> = inputs.collect();
    sensitive.extend(outputs);
}

fn validate_data(request: &ConfigRequest) -> Result<Verdict, BuiltInError> {
    let ty = SCHEMA.data_sources[REMOTE_STATE].ty();
    let config = wire::decode(request.config.as_ref(), ty).map_err(BuiltInError::Value)?;
    let diagnostics = errors(remote_state::validate(&config.value).err());
    Ok(Verdict { diagnostics })
}

fn upgrade(request: UpgradeRequest) -> StateResponse {
    let stored = wire::json::decode(&request.raw.unwrap_or_default().json, data_type());
    StateResponse {
        state: stored.as_ref().ok().and_then(encode),
        diagnostics: errors(stored.err()),
    }
}

/// A `terraform_data` exists only in the state, so a read returns it unchanged.
fn read(request: ReadRequest) -> ReadResponse {
    ReadResponse {
        state: request.state,
        private: request.private,
        ..ReadResponse::default()
    }
}

fn plan(request: &PlanRequest) -> Result<PlanResponse, BuiltInError> {
    let (prior, config) = (decode(&request.prior)?, decode(&request.config)?);
    let (planned, is_replaced) = data::plan(&prior, &config);
    let triggers = is_replaced.then(|| path([data::TRIGGERS]));
    Ok(PlanResponse {
        planned: encode(&planned),
        requires_replace: triggers.into_iter().collect(),
        ..PlanResponse::default()
    })
}

fn apply(request: &ApplyRequest) -> Result<ApplyResponse, BuiltInError> {
    let applied = data::apply(&decode(&request.planned)?).map_err(BuiltInError::Random)?;
    Ok(ApplyResponse {
        state: encode(&applied),
        ..ApplyResponse::default()
    })
}

fn import(request: ImportRequest) -> ImportResponse {
    let imported = Imported {
        state: encode(&data::import(&request.id)),
        type_name: request.type_name,
        ..Imported::default()
    };
    ImportResponse {
        objects: vec![imported],
        ..ImportResponse::default()
    }
}

fn move_in(request: MoveRequest) -> MoveResponse {
    let moved =
        data::from_null_resource(&request.source_type, &request.raw.unwrap_or_default().json);
    MoveResponse {
        state: moved.as_ref().ok().and_then(encode),
        diagnostics: errors(moved.err()),
        ..MoveResponse::default()
    }
}

fn call(request: &CallRequest) -> Result<CallResponse, BuiltInError> {
    let argument = wire::decode(request.arguments.first(), &Type::Dynamic);
    let argument = argument.map_err(BuiltInError::Value)?.value;
    let mut response = CallResponse::default();
    match encode::call(&request.name, &argument) {
        Ok(text) => {
            response.result =
                wire::encode(&text.as_str().into(), &Type::String, DeclaredTypes::none())
        }
        Err(cause) => {
            let (text, argument) = (cause.to_string(), Some(0));
            response.error = Some(CallError { text, argument });
        }
    }
    Ok(response)
}

fn data_type() -> &'static Type {
    SCHEMA.resources[DATA].ty()
}

fn decode(encoded: &Option<DynamicValue>) -> Result<ValueWithTypes, BuiltInError> {
    wire::decode(encoded.as_ref(), data_type()).map_err(BuiltInError::Value)
}

fn encode(object: &ValueWithTypes) -> Option<DynamicValue> {
    wire::encode(&object.value, data_type(), &object.types)
}

fn errors(problem: Option<Diagnostic>) -> Vec<messages::Diagnostic> {
    let error = problem.map(|problem| messages::Diagnostic {
        severity: Severity::Error.into(),
        path: Some(path(problem.path.0.iter().map_while(|step| match step {
            AttrStep::Key(name) => Some(&**name),
            AttrStep::Index(_) => None,
        }))),
        summary: problem.summary,
        detail: problem.detail,
    });
    error.into_iter().collect()
}

fn path<'n>(names: impl IntoIterator<Item = &'n str>) -> Path {
    let steps = names.into_iter().map(|name| messages::Step {
        selector: Some(Selector::Attribute(name.to_owned())),
    });
    Path {
        steps: steps.collect(),
    }
}

/// One field of an object, with its types. It is null if the object has no such field.
fn field_of(object: &ValueWithTypes, name: &str) -> ValueWithTypes {
    ValueWithTypes {
        value: object.value.get(name).cloned().unwrap_or_default(),
        types: object.types.child(&name.into()).clone(),
    }
}

fn schema_of(description: &str, attributes: &[(&str, Type, AttributeUse, &str)]) -> Arc<Schema> {
    let attributes = attributes.iter().map(|(name, ty, presence, description)| {
        let attribute = Attribute {
            shape: Shape::Type(ty.clone()),
            description: (*description).to_owned(),
            required: *presence == AttributeUse::Required,
            optional: *presence == AttributeUse::Optional,
            computed: *presence == AttributeUse::Computed,
            sensitive: false,
            write_only: false,
            deprecated: false,
        };
        (Arc::from(*name), attribute)
    });
    let block = Block {
        attributes: attributes.collect(),
        description: description.to_owned(),
        ..Block::default()
    };
    Arc::new(Schema::new(0, block, None))
}
