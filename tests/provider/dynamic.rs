//! Computed attributes of any type, which `test_object` has under the argument `--dynamic`.

use std::{env, fs};

use serde_json::{Value, json};

use crate::cloud;
use crate::object::version;
use crate::schema::{Member, attribute, strings};
use crate::value::unknown;

fn is_on() -> bool {
    env::args().any(|argument| argument == "--dynamic")
}

fn any(name: &str) -> Member {
    attribute(name, json!("dynamic"), "computed")
}

pub fn extend_schema(object: &mut Vec<Member>, rule: &mut Vec<Member>) {
    if !is_on() {
        return;
    }
    let notes = attribute("notes", json!(["map", "dynamic"]), "computed");
    object.extend([any("status"), notes]);
    match version() {
        0 => object.extend([any("retired"), strings("zones", "computed")]),
        _ => object.push(any("zones")),
    }
    rule.push(any("state"));
}

/// Logs a value as it arrived, with its types.
pub fn trace(what: &str, value: &Value) {
    if is_on() && !value.is_null() {
        cloud::log(format!("sent {what} {value}"));
    }
}

/// Gives each computed attribute that has no value the one in `cloud/computed`, or, in a plan,
/// an unknown. The `state` of a rule is found under its port.
pub fn compute(object: &mut Value, is_plan: bool) {
    let Ok(given) = fs::read("cloud/computed") else {
        return;
    };
    let given: Value = serde_json::from_slice(&given).unwrap();
    let fill = |slot: &mut Value, key: &str| {
        if let Some(value) = given
            .get(key)
            .filter(|_| slot.is_null() || *slot == unknown())
        {
            *slot = if is_plan { unknown() } else { value.clone() };
        }
    };
    for (name, slot) in object.as_object_mut().unwrap() {
        fill(slot, name);
    }
    for rule in object["rule"].as_array_mut().unwrap() {
        let port = rule["port"].to_string();
        fill(&mut rule["state"], &port);
    }
}

/// Turns the dynamic values of a stored state into those of the wire. As a real provider does, it
/// refuses a value that is not as the schema of `stored_version` has it.
pub fn from_stored(state: &mut Value, stored_version: i64) -> Option<()> {
    let mut types = json!({"extra": "dynamic"});
    if is_on() {
        types = json!({
            "extra": "dynamic", "status": "dynamic", "retired": "dynamic",
            "notes": ["map", "dynamic"],
            "rule": ["set", ["object", {"state": "dynamic"}]],
            "zones": if stored_version == 0 { json!(["list", "string"]) } else { json!("dynamic") },
        });
    }
    unwrap(state, &json!(["object", types]))?;
    modernise(state);
    Some(())
}

/// Version 1 has no `retired`, and its `zones` may be of any type.
pub fn modernise(object: &mut Value) {
    if version() == 1
        && let Some(fields) = object.as_object_mut()
        && fields.remove("retired").is_some()
        && !fields["zones"].is_null()
    {
        fields["zones"] = json!([{"$type": ["list", "string"]}, fields["zones"]]);
    }
}

fn unwrap(value: &mut Value, ty: &Value) -> Option<()> {
    match (ty.as_str().or(ty[0].as_str()), &mut *value) {
        (_, Value::Null) => {}
        (Some("dynamic"), stored) => {
            let (declared, mut inner) = (stored.get("type")?, stored.get("value")?.clone());
            unwrap(&mut inner, declared)?;
            *value = json!([{"$type": declared}, inner]);
        }
        (Some(kind @ ("list" | "set" | "tuple")), items) => {
            for (index, item) in items.as_array_mut()?.iter_mut().enumerate() {
                unwrap(
                    item,
                    if kind == "tuple" {
                        &ty[1][index]
                    } else {
                        &ty[1]
                    },
                )?;
            }
        }
        (Some(kind @ ("map" | "object")), entries) => {
            for (key, entry) in entries.as_object_mut()? {
                unwrap(
                    entry,
                    if kind == "object" {
                        &ty[1][key]
                    } else {
                        &ty[1]
                    },
                )?;
            }
        }
        _ => {}
    }
    Some(())
}
