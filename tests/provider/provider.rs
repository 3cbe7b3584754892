//! The provider itself, its data sources, its ephemeral resource and its function.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};
use std::{process, thread};

use serde_json::json;

use crate::messages::*;
use crate::schema::{self, number, string};
use crate::value::{decode, encode, error, text};
use crate::{cloud, framework, object};

static STOPPED: AtomicBool = AtomicBool::new(false);

pub fn schema((): ()) -> SchemaResponse {
    let config = vec![
        string("host", "optional"),
        string("token", "optional sensitive"),
    ];
    let lookup = vec![string("id", "required"), string("value", "computed")];
    let lease = vec![
        string("name", "required"),
        number("renew_after_ms", "optional"),
        string("token", "computed sensitive"),
    ];
    let parameter = |name: &str| Parameter {
        name: name.into(),
        type_json: br#""string""#.into(),
        ..Parameter::default()
    };
    let join = Function {
        parameters: vec![parameter("separator")],
        variadic: Some(parameter("parts")),
        result: Some(Return {
            type_json: br#""string""#.into(),
        }),
        summary: "Joins parts, none of which may be empty.\n\t}\r}".into(),
    };
    SchemaResponse {
        provider: Some(schema::schema(0, config)),
        resources: [
            ("shipa_framework".into(), framework::resource()),
            ("test_object".into(), object::schema()),
            ("test_successor".into(), object::schema()),
        ]
        .into(),
        data_sources: [
            ("shipa_framework".into(), framework::data_source()),
            ("test_object".into(), schema::schema(0, lookup)),
        ]
        .into(),
        ephemeral: [("test_lease".into(), schema::schema(0, lease))].into(),
        functions: [("join".into(), join)].into(),
        capabilities: Some(ServerCapabilities {
            plan_destroy: true,
            get_provider_schema_optional: true,
            move_resource_state: true,
        }),
        ..SchemaResponse::default()
    }
}

pub fn identity_schemas((): ()) -> IdentitySchemasResponse {
    let id = IdentityAttribute {
        name: "id".into(),
        type_json: br#""string""#.into(),
    };
    let identity = IdentitySchema {
        version: object::version(),
        attributes: vec![id],
    };
    IdentitySchemasResponse {
        schemas: [("test_object".into(), identity)].into(),
        diagnostics: Vec::new(),
    }
}

pub fn configure(request: ConfigureRequest) -> Verdict {
    let config = decode(&request.config);
    let (host, token) = (text(&config["host"]), text(&config["token"]));
    cloud::log(format!(
        "configure pid={} host={host} token={token}",
        process::id()
    ));
    let diagnostics = match token.starts_with("bad") {
        true => error(
            "token",
            "Invalid token",
            format!("The server refused {token:?}."),
        ),
        false => Vec::new(),
    };
    Verdict { diagnostics }
}

pub fn stop((): ()) {
    cloud::log("stop".into());
    STOPPED.store(true, Ordering::SeqCst);
}

pub fn is_stopped() -> bool {
    STOPPED.load(Ordering::SeqCst)
}

pub fn wait_until(done: impl Fn() -> bool) {
    while !done() {
        thread::sleep(Duration::from_millis(10));
    }
}

pub fn read_data(request: ReadDataRequest) -> ReadDataResponse {
    let mut result = decode(&request.config);
    let id = text(&result["id"]).to_owned();
    cloud::log(format!("look up {id}"));
    let Some(object) = cloud::get(&id) else {
        let diagnostics = error("id", "Not found", format!("There is no object {id:?}."));
        return ReadDataResponse {
            diagnostics,
            ..ReadDataResponse::default()
        };
    };
    for (name, value) in result.as_object_mut().unwrap() {
        *value = object[name].clone();
    }
    ReadDataResponse {
        state: encode(&result),
        ..ReadDataResponse::default()
    }
}

/// A lease asks to be renewed at most once.
pub fn open(request: ConfigRequest) -> OpenResponse {
    let mut lease = decode(&request.config);
    let name = text(&lease["name"]).to_owned();
    cloud::log(format!("open {name}"));
    lease["token"] = json!(format!("token-of-{name}"));
    let renew_at = lease["renew_after_ms"].as_u64().map(|delay| {
        let moment = SystemTime::UNIX_EPOCH.elapsed().unwrap() + Duration::from_millis(delay);
        Timestamp {
            seconds: moment.as_secs() as i64,
            nanos: moment.subsec_nanos() as i32,
        }
    });
    OpenResponse {
        result: encode(&lease),
        private: name.into_bytes(),
        renew_at,
        ..OpenResponse::default()
    }
}

pub fn renew(request: LeaseRequest) -> RenewResponse {
    let lease = String::from_utf8(request.private).unwrap();
    cloud::log(format!("renew {lease}"));
    RenewResponse {
        private: format!("{lease} renewed").into_bytes(),
        ..RenewResponse::default()
    }
}

pub fn close(request: LeaseRequest) {
    cloud::log(format!(
        "close {}",
        String::from_utf8(request.private).unwrap()
    ));
}

pub fn call(request: CallRequest) -> CallResponse {
    cloud::log(format!("call {}", request.name));
    let arguments: Vec<_> = request
        .arguments
        .into_iter()
        .map(|a| decode(&Some(a)))
        .collect();
    let parts: Vec<&str> = arguments[1..].iter().map(text).collect();
    let error = parts
        .iter()
        .position(|part| part.is_empty())
        .map(|index| CallError {
            text: format!("a part is empty in {parts:?}"),
            argument: Some(index as i64 + 1),
        });
    CallResponse {
        result: encode(&json!(parts.join(text(&arguments[0])))),
        error,
    }
}
