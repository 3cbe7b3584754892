//! `terraform.io/builtin/terraform`, the provider that OpenTofu has inside itself.
//!
//! It runs in this process, but takes and gives the protocol's messages, so that all that checks
//! and marks a plugin's answers applies to it too.

mod data;
mod encode;
mod remote_state;

use std::sync::{Arc, LazyLock};

use prost::Message;

pub use self::remote_state::{RemoteOutputs, RemoteState};
use super::plugin::Rpc;
use super::rules::Typed;
use super::schemas::Abilities;
use super::wire::messages::{
    self, ApplyRequest, ApplyResponse, CallError, CallRequest, CallResponse, ConfigRequest,
    DynamicValue, ImportRequest, ImportResponse, Imported, MoveRequest, MoveResponse, Path,
    PlanRequest, PlanResponse, ReadRequest, ReadResponse, Selector, StateResponse, UpgradeRequest,
    Verdict,
};
use super::{Diagnostic, wire};
use crate::model::{
    AttrPath, Attribute, Block, DeclaredTypes, ProviderSchema, Schema, Shape, Step, Type,
};

/// Raise it when a record that was found unchanged might no longer be.
pub const VERSION: &str = "1.0.0";
pub const REMOTE_STATE: &str = "terraform_remote_state";
const DATA: &str = "terraform_data";
const SEVERITY_ERROR: i32 = 1;

pub const ABILITIES: Abilities = Abilities {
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

/// Why a call has no answer at all. What is wrong with a configuration is an answer.
#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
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
enum Presence {
    Required,
    Optional,
    Computed,
}

pub fn answer(rpc: Rpc, request: &[u8]) -> Result<Vec<u8>, Unanswered> {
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
        _ => return Err(Unanswered::Unimplemented),
    })
}

/// `output` is a copy of `input`, and so is as sensitive.
pub fn mark_copies(sensitive: &mut Vec<AttrPath>) {
    let inputs = sensitive.iter().filter_map(|path| {
        let (first, rest) = path.0.split_first()?;
        (*first == Step::from("input")).then(|| AttrPath([&["output".into()], rest].concat()))
    });
    let outputs: Vec<_> = inputs.collect();
    sensitive.extend(outputs);
}

fn validate_data(request: &ConfigRequest) -> Result<Verdict, Unanswered> {
    let ty = SCHEMA.data_sources[REMOTE_STATE].ty();
    let config = wire::decode(request.config.as_ref(), ty).map_err(Unanswered::Value)?;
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

/// There is no object but the record.
fn read(request: ReadRequest) -> ReadResponse {
    ReadResponse {
        state: request.state,
        private: request.private,
        ..ReadResponse::default()
    }
}

fn plan(request: &PlanRequest) -> Result<PlanResponse, Unanswered> {
    let (prior, config) = (decode(&request.prior)?, decode(&request.config)?);
    let (planned, is_replaced) = data::plan(&prior, &config);
    let triggers = is_replaced.then(|| path([data::TRIGGERS]));
    Ok(PlanResponse {
        planned: encode(&planned),
        requires_replace: triggers.into_iter().collect(),
        ..PlanResponse::default()
    })
}

fn apply(request: &ApplyRequest) -> Result<ApplyResponse, Unanswered> {
    let applied = data::apply(&decode(&request.planned)?).map_err(Unanswered::Random)?;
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
    let moved = data::from_other(&request.source_type, &request.raw.unwrap_or_default().json);
    MoveResponse {
        state: moved.as_ref().ok().and_then(encode),
        diagnostics: errors(moved.err()),
        ..MoveResponse::default()
    }
}

fn call(request: &CallRequest) -> Result<CallResponse, Unanswered> {
    let argument = wire::decode(request.arguments.first(), &Type::Dynamic);
    let argument = argument.map_err(Unanswered::Value)?.value;
    let mut response = CallResponse::default();
    match encode::call(&request.name, &argument) {
        Ok(text) => {
            response.result =
                wire::encode(&text.as_str().into(), &Type::String, DeclaredTypes::none())
        }
        Err(cause) => {
            let (text, argument) = (cause.to_owned(), Some(0));
            response.error = Some(CallError { text, argument });
        }
    }
    Ok(response)
}

fn data_type() -> &'static Type {
    SCHEMA.resources[DATA].ty()
}

fn decode(encoded: &Option<DynamicValue>) -> Result<Typed, Unanswered> {
    wire::decode(encoded.as_ref(), data_type()).map_err(Unanswered::Value)
}

fn encode(object: &Typed) -> Option<DynamicValue> {
    wire::encode(&object.value, data_type(), &object.types)
}

fn errors(problem: Option<Diagnostic>) -> Vec<messages::Diagnostic> {
    let error = problem.map(|problem| messages::Diagnostic {
        severity: SEVERITY_ERROR,
        path: Some(path(problem.path.0.iter().map_while(|step| match step {
            Step::Key(name) => Some(&**name),
            Step::Index(_) => None,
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

/// One field of an object, with its types. It is null if there is none.
fn part(object: &Typed, name: &str) -> Typed {
    Typed {
        value: object.value.get(name).cloned().unwrap_or_default(),
        types: object.types.child(&name.into()).clone(),
    }
}

fn schema_of(description: &str, attributes: &[(&str, Type, Presence, &str)]) -> Arc<Schema> {
    let attributes = attributes.iter().map(|(name, ty, presence, description)| {
        let attribute = Attribute {
            shape: Shape::Type(ty.clone()),
            description: (*description).to_owned(),
            required: *presence == Presence::Required,
            optional: *presence == Presence::Optional,
            computed: *presence == Presence::Computed,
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
