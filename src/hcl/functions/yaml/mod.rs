//! YAML, as OpenTofu reads and writes it.

mod read;
mod write;

use super::Function;
use super::call::*;
use crate::hcl::value::{Type, Value};

pub const FUNCTIONS: &[Function] = &[
    function("yamldecode", &[STRING], |call| read::document(call.text(0))).nullable(),
    function("yamlencode", &[ANY.or_null()], |call| {
        match call.is_wholly_known() {
            true => text(write::document(call.value(0))?),
            false => Ok(Value::unknown(Type::String)),
        }
    })
    .returning(string)
    .nullable(),
];
