//! The lifecycle of every managed type, with the faults that a test may order.

use std::{env, process};

use serde_json::{Value, json};

use crate::messages::*;
use crate::provider::{is_stopped, wait_until};
use crate::schema::{self, SET, SINGLE, attribute, blocks, nested_attribute, number, string};
use crate::value::{decode, encode, error, path, text, unknown};
use crate::{cloud, dynamic};

/// What every reply hands on, and every later request must hand back.
const PRIVATE: &[u8] = b"\x00private\xff";

/// What the plan of a delete hands on instead, if it is told to.
const NOTED: &[u8] = b"noted";

/// Version 0 called the attribute `value` by the name `label`.
pub fn version() -> i64 {
    i64::from(!env::args().any(|argument| argument == "--schema-0"))
}

pub fn schema() -> Schema {
    let settings = vec![
        number("number", "optional"),
        string("zone", "optional computed"),
    ];
    let mut rule = vec![
        number("port", "required"),
        string("note", "optional"),
        string("id", "computed"),
    ];
    let mut members = vec![
        string("name", "required"),
        string("id", "computed"),
        number("revision", "computed"),
        string(["label", "value"][version() as usize], "optional"),
        string("secret", "optional sensitive"),
        string("password", "optional write_only"),
        attribute("tags", json!(["map", "string"]), "optional"),
        attribute("extra", json!("dynamic"), "optional"),
        nested_attribute("settings", SINGLE, "optional", settings),
    ];
    dynamic::extend_schema(&mut members, &mut rule);
    members.push(blocks("rule", SET, (0, 0), rule));
    schema::schema(version(), members)
}

fn name_of(object: &Value) -> &str {
    object["name"]
        .as_str()
        .unwrap_or(text(&object["framework"][0]["name"]))
}

fn identity(object: &Value) -> Option<Identity> {
    Some(Identity {
        data: encode(&json!({"id": object["id"]})),
    })
}

/// The cloud keeps the password, but a state may not.
fn as_state(mut object: Value) -> Value {
    if let Some(password) = object.get_mut("password") {
        *password = Value::Null;
    }
    object
}

fn crash(object: &Value) -> ! {
    eprintln!(
        "{}",
        json!({"@level": "debug", "@message": "a routine log line"})
    );
    eprintln!("panic: cannot handle {object}\n\ngoroutine 1 [running]:");
    process::exit(2)
}

pub fn validate(request: ConfigRequest) -> Verdict {
    let config = decode(&request.config);
    if cloud::setting("validations").is_some() {
        cloud::append("validations", name_of(&config).to_owned());
    }
    let fault = cloud::fault(name_of(&config));
    let diagnostics = match fault.split_once(' ') {
        Some((kind @ ("reject" | "warn"), at)) => {
            let value = config
                .pointer(&format!("/{}", at.replace('.', "/")))
                .unwrap();
            let mut diagnostics = error(at, "Bad value", format!("The server dislikes {value}."));
            diagnostics[0].severity = if kind == "warn" { 2 } else { 1 };
            diagnostics
        }
        _ => Vec::new(),
    };
    Verdict { diagnostics }
}

fn from_raw(raw: Option<RawState>, stored_version: i64) -> Result<Value, Vec<Diagnostic>> {
    let mut state: Value = serde_json::from_slice(&raw.unwrap().json).unwrap();
    dynamic::trace("stored", &state);
    if stored_version < version()
        && let Some(label) = state.as_object_mut().unwrap().remove("label")
    {
        cloud::log(format!("upgrade {}", name_of(&state)));
        state["value"] = label;
    }
    match dynamic::from_stored(&mut state, stored_version) {
        Some(()) => Ok(state),
        None => Err(error(
            "",
            "Unreadable state",
            "It does not fit its version.".into(),
        )),
    }
}

pub fn upgrade(request: UpgradeRequest) -> StateResponse {
    let state = from_raw(request.raw, request.version);
    StateResponse {
        state: state.as_ref().ok().and_then(encode),
        diagnostics: state.err().unwrap_or_default(),
    }
}

pub fn upgrade_identity(request: UpgradeRequest) -> UpgradeIdentityResponse {
    let stored: Value = serde_json::from_slice(&request.raw.unwrap().json).unwrap();
    cloud::log(format!("upgrade identity {}", text(&stored["id"])));
    UpgradeIdentityResponse {
        identity: identity(&stored),
        diagnostics: Vec::new(),
    }
}

pub fn adopt(request: MoveRequest) -> MoveResponse {
    let state = match from_raw(request.raw, request.version) {
        Ok(state) => state,
        Err(diagnostics) => {
            return MoveResponse {
                diagnostics,
                ..MoveResponse::default()
            };
        }
    };
    cloud::log(format!(
        "move {} from {}",
        name_of(&state),
        request.source_type
    ));
    cloud::log(format!("origin {}", request.source_provider));
    MoveResponse {
        state: encode(&state),
        private: request.private,
        identity: identity(&state),
        diagnostics: Vec::new(),
    }
}

pub fn read(request: ReadRequest) -> ReadResponse {
    let prior = decode(&request.state);
    dynamic::trace("read", &prior);
    cloud::log(format!("read {}", text(&prior["id"])));
    if cloud::fault(name_of(&prior)) == "read-error" {
        let diagnostics = error("", "Read failed", "The server is down.".into());
        return ReadResponse {
            diagnostics,
            ..ReadResponse::default()
        };
    }
    let mut found = cloud::get(text(&prior["id"])).unwrap_or_default();
    if version() == 1
        && let Some(label) = found
            .as_object_mut()
            .and_then(|found| found.remove("label"))
    {
        found["value"] = label;
    }
    dynamic::modernise(&mut found);
    if cloud::fault(name_of(&prior)) == "unsteady-read" {
        found["revision"] = json!(process::id());
    }
    ReadResponse {
        identity: identity(&prior),
        state: encode(&as_state(found)),
        private: request.private,
        ..ReadResponse::default()
    }
}

pub fn import(request: ImportRequest) -> ImportResponse {
    let by_identity = request
        .identity
        .map(|identity| text(&decode(&identity.data)["id"]).to_owned());
    let id = by_identity.unwrap_or(request.id);
    cloud::log(format!("import {id}"));
    let imported = cloud::get(&id).map(|object| Imported {
        type_name: request.type_name,
        identity: identity(&object),
        state: encode(&as_state(object)),
        private: PRIVATE.into(),
    });
    ImportResponse {
        objects: imported.into_iter().collect(),
        ..ImportResponse::default()
    }
}

pub fn plan(request: PlanRequest) -> PlanResponse {
    let (prior, proposed) = (decode(&request.prior), decode(&request.proposed));
    dynamic::trace("prior", &prior);
    dynamic::trace("proposed", &proposed);
    dynamic::trace("config", &decode(&request.config));
    let mut response = PlanResponse {
        private: PRIVATE.into(),
        ..PlanResponse::default()
    };
    if !prior.is_null() {
        assert_eq!(request.private, PRIVATE, "the private data was lost");
    }
    if proposed.is_null() {
        cloud::log(format!("plan destroy {}", text(&prior["id"])));
        match cloud::fault(name_of(&prior)).as_str() {
            "refuse-delete" => {
                response.diagnostics = error("", "Protected", "It must stay.".into())
            }
            "note-delete" => response.private = NOTED.into(),
            _ => {}
        }
        return response;
    }
    cloud::log(format!("plan {}", name_of(&proposed)));
    let fault = cloud::fault(name_of(&proposed));
    let mut planned = match fault.as_str() {
        "leak-password" => proposed,
        _ => as_state(proposed),
    };
    if planned != prior {
        plan_computed(&mut planned);
        dynamic::compute(&mut planned, true);
    }
    match fault.as_str() {
        "crash-plan" => crash(&planned),
        "invalid-plan" => planned["value"] = json!("not what was asked"),
        "unsteady-plan" => planned["revision"] = json!(process::id()),
        _ => {}
    }
    // Claimed whether or not it changes, as real providers may.
    let fixed = if planned.get("name").is_some() {
        "name"
    } else {
        "framework.0.name"
    };
    response.requires_replace = vec![path(fixed)];
    response.planned = encode(&planned);
    response
}

fn plan_computed(planned: &mut Value) {
    if let Some(revision) = planned.get_mut("revision") {
        *revision = unknown();
    }
    for_computed(planned, |_, value| {
        if value.is_null() {
            *value = unknown();
        }
    });
}

/// Visits the computed strings, each with the value that it takes when it is applied.
fn for_computed(object: &mut Value, visit: impl Fn(String, &mut Value)) {
    visit(cloud::free_id(name_of(object)), &mut object["id"]);
    if let Some(zone) = object.pointer_mut("/settings/zone") {
        visit("zone-a".into(), zone);
    }
    for rule in object
        .get_mut("rule")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        visit(format!("rule-{}", rule["port"]), &mut rule["id"]);
    }
}

pub fn apply(request: ApplyRequest) -> ApplyResponse {
    let (prior, mut object) = (decode(&request.prior), decode(&request.planned));
    dynamic::trace("apply", &prior);
    let (verb, subject) = match (prior.is_null(), object.is_null()) {
        (true, _) => ("create", name_of(&object)),
        (_, true) => ("delete", text(&prior["id"])),
        _ => ("update", text(&prior["id"])),
    };
    cloud::log(format!("{verb} {subject}"));
    let name = name_of(if object.is_null() { &prior } else { &object }).to_owned();
    let fault = cloud::fault(&name);
    let expected = if fault == "note-delete" {
        NOTED
    } else {
        PRIVATE
    };
    assert_eq!(request.private, expected, "the private data was lost");
    let failure = |summary| ApplyResponse {
        diagnostics: error("", summary, format!("The server did not {verb} {name}.")),
        ..ApplyResponse::default()
    };
    match (fault.as_str(), verb) {
        ("error", _) | ("delete-error", "delete") => return failure("Request failed"),
        ("error-with-prior", _) => {
            return ApplyResponse {
                state: request.prior,
                private: request.private,
                ..failure("Request failed")
            };
        }
        ("crash", _) => crash(&object),
        ("wait", _) => wait_until(|| cloud::fault(&name) != "wait"),
        ("deaf", _) => wait_until(|| false),
        ("hang", _) => {
            wait_until(is_stopped);
            return failure("Stopped");
        }
        _ => {}
    }
    if object.is_null() {
        cloud::remove(text(&prior["id"]));
        if let Some(other) = cloud::fault(&name).strip_prefix("take ") {
            cloud::remove(other);
        }
        return ApplyResponse::default();
    }

    let _lock = cloud::lock();
    for_computed(&mut object, |made, value| {
        if *value == unknown() {
            *value = json!(made);
        }
    });
    dynamic::compute(&mut object, false);
    if object["revision"] == unknown() {
        object["revision"] = json!(prior["revision"].as_i64().unwrap_or_default() + 1);
    }
    if let Some(password) = object.get_mut("password") {
        *password = decode(&request.config)["password"].take();
    }
    if fault.ends_with("contradict") {
        object["value"] = json!("not what was planned");
    }
    cloud::put(text(&object["id"]), &object);

    let mut state = as_state(object);
    match fault.as_str() {
        "crash-after" => crash(&state),
        "partial" | "unknown" => state["revision"] = unknown(),
        _ => {}
    }
    ApplyResponse {
        state: encode(&state),
        private: request.private,
        identity: identity(&state),
        legacy_type_system: fault.starts_with("legacy"),
        diagnostics: if fault == "partial" {
            failure("Half done").diagnostics
        } else {
            Vec::new()
        },
    }
}
