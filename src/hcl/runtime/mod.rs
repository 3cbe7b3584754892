//! The CUE package `pravo.dev/hcl`: OpenTofu's functions, and the forms of HCL that CUE lacks.

mod blocks;
mod context;
mod data;
mod forms;
mod providers;
mod repetition;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use parking_lot::Mutex;
use pravo_cue::{
    CallFailure, Data, Extension, HostCall, HostFunction, HostValue, HostValueParts, OriginId,
};
use pravo_cue::{Position, Program};

use super::functions::{self, Function};
use super::value::{Error, Type, Value};
use crate::model::{Address, AttrStep, DeclaredTypes};
use crate::providers::Functions;
use blocks::Schemas;
use context::{Clock, RunContext};
use data::HclHostValue;
pub use data::{declared_type, type_of};
use forms::{Arguments, FORMS, Form};

pub const IMPORT_PATH: &str = "pravo.dev/hcl";

/// The field that marks a node or a provider as following HCL's rules.
const MARKER: &str = "$hcl";

/// The extension that implements `pravo.dev/hcl`. Clones share one state.
#[derive(Clone)]
pub struct Runtime(Arc<RuntimeState>);

struct RuntimeState {
    directory: PathBuf,
    preconditions_disabled: AtomicBool,
    clock: Mutex<Clock>,
    functions: Mutex<Functions>,
    schemas: Mutex<Schemas>,
    /// The actual types of the dynamically typed parts of each node's result, where it has any.
    results: Mutex<HashMap<pravo_cue::Path, DeclaredTypes>>,
    /// Compiled templates, by name and text.
    templates: Mutex<HashMap<(String, String), Program>>,
}

/// A member of the package.
#[derive(Clone, Copy)]
enum Member {
    Form(&'static str, Form),
    Function(&'static Function),
}

/// All members. The evaluator calls one by its index here, and index 0 is the adapter of
/// `hcl.block`.
static MEMBERS: LazyLock<Vec<Member>> = LazyLock::new(|| {
    let adapter = Member::Form("block", blocks::adapt);
    let forms = FORMS.iter().map(|&(name, form)| Member::Form(name, form));
    let functions = functions::all().map(Member::Function);
    [adapter]
        .into_iter()
        .chain(forms)
        .chain(functions)
        .collect()
});

impl Member {
    fn name(self) -> &'static str {
        match self {
            Member::Form(name, _) => name,
            Member::Function(function) => function.name,
        }
    }
}

impl Runtime {
    /// Relative paths start from `directory`.
    pub fn new(directory: &Path) -> Runtime {
        Runtime(Arc::new(RuntimeState {
            directory: directory.to_owned(),
            preconditions_disabled: AtomicBool::new(false),
            clock: Mutex::new(Clock::new(Timestamp::now())),
            functions: Mutex::new(Functions::none()),
            schemas: Mutex::default(),
            results: Mutex::default(),
            templates: Mutex::default(),
        }))
    }

    /// Says which types the provider gave to the dynamic parts of a node's next result.
    pub fn declare_result(&self, node: &Address, types: &DeclaredTypes) {
        let mut results = self.0.results.lock();
        if !types.is_empty() {
            results.insert(node.to_path(), types.clone());
        } else if !results.is_empty() {
            results.remove(&node.to_path());
        }
    }

    pub fn disable_preconditions(&self) {
        self.0.preconditions_disabled.store(true, Ordering::Relaxed);
    }

    fn preconditions_are_disabled(&self) -> bool {
        self.0.preconditions_disabled.load(Ordering::Relaxed)
    }

    pub fn use_functions(&self, of_providers: Functions) {
        *self.0.functions.lock() = of_providers;
    }

    /// Sets what `plantimestamp` gives. Passing a seed begins an apply, and from then on
    /// `timestamp`, `uuid` and `bcrypt` have values. Returns whether any function has read the
    /// clock so far.
    pub fn set_clock(&self, planned_at: Timestamp, seed: Option<[u8; 32]>) -> bool {
        let mut clock = self.0.clock.lock();
        (clock.planned_at, clock.apply) = (planned_at, seed.map(|seed| (Timestamp::now(), seed)));
        clock.readings > 0
    }

    fn apply(
        &self,
        function: &Function,
        given: &[Value],
        call: &mut HostCall,
    ) -> Result<Value, CallFailure> {
        call.count_steps(given.iter().map(Value::member_count).sum())?;
        let result = function.call(
            given,
            &mut RunContext {
                runtime: self,
                call,
            },
        );
        let result = result.map_err(|error| operation_failure(function.name, error, given))?;
        Ok(match function.selects {
            true => with_selected_origin(result, given, call),
            false => with_computed_origin(result, call),
        })
    }
}

impl Extension for Runtime {
    fn import_path(&self) -> &'static str {
        IMPORT_PATH
    }

    fn names(&self) -> Vec<&'static str> {
        MEMBERS.iter().map(|member| member.name()).collect()
    }

    fn function(&self, name: &str) -> Option<HostFunction> {
        Some(
            match MEMBERS.iter().position(|member| member.name() == name)? {
                0 => HostFunction::Block {
                    adapter: 0,
                    marker: MARKER,
                },
                number => HostFunction::Plain(number as u16),
            },
        )
    }

    fn call(&self, number: u16, call: &mut HostCall) -> Result<HostValue, CallFailure> {
        let member = MEMBERS[usize::from(number)];
        let (runtime, name) = (self, member.name());
        let mut arguments = Arguments {
            runtime,
            call,
            name,
            is_approximate: false,
        };
        let result = match member {
            Member::Form(_, form) => form(&mut arguments)?,
            Member::Function(function) => self.apply(function, &arguments.all()?, call)?,
        };
        Ok(match number {
            0 => HclHostValue::setting(result),
            _ => HclHostValue::plain(result),
        })
    }

    fn approximate(&self, number: u16, call: &mut HostCall) -> HostValue {
        HclHostValue::plain(match MEMBERS[usize::from(number)] {
            Member::Form(name, form) => forms::approximate(
                &mut Arguments {
                    runtime: self,
                    call,
                    name,
                    is_approximate: true,
                },
                form,
            ),
            Member::Function(_) => Value::unknown(Type::Dynamic),
        })
    }

    fn assemble(
        &self,
        parts: HostValueParts,
        is_sensitive: bool,
        origin: Option<OriginId>,
    ) -> HostValue {
        let mut value = data::assemble(parts).sensitive_if(is_sensitive);
        value.marks.origin = value.marks.origin.or(origin);
        HclHostValue::plain(value)
    }

    fn type_result(
        &self,
        node: &pravo_cue::Path,
        schema: &Position,
        attribute: Option<&str>,
        result: &Data,
        origin: Option<OriginId>,
    ) -> Option<HostValue> {
        let schema = self.0.schemas.lock().at(schema)?;
        let results = self.0.results.lock();
        let declared = results.get(node).unwrap_or(DeclaredTypes::none());
        let (ty, declared) = match attribute.map(AttrStep::from) {
            Some(name) => (schema.ty().child(&name)?, declared.child(&name)),
            None => (schema.ty(), declared),
        };
        Some(HclHostValue::result(data::from_data_with_types(
            result, ty, declared, origin,
        )))
    }
}

/// The failure of the operation `what`. The cause may quote the operands, so it is left out if any
/// is sensitive.
fn operation_failure(what: &str, error: Error, operands: &[Value]) -> CallFailure {
    let message = match operands.iter().any(Value::has_sensitive) {
        true => format!("{what}: the cause is hidden, since a value is sensitive"),
        false => format!("{what}: {error}"),
    };
    match error {
        Error::Invalid(_) => CallFailure::invalid(message),
        Error::Limit(_) => CallFailure::limit(message),
    }
}

/// Sets the origin of a result that was computed from all the arguments, unless it has one.
fn with_computed_origin(mut result: Value, call: &mut HostCall) -> Value {
    result.marks.origin = result.marks.origin.or_else(|| call.computed_origin());
    result
}

/// Sets the origin of a result that was picked out of the arguments, unless it has one. A
/// collection with members gets none, since each member has its own.
fn with_selected_origin(mut result: Value, given: &[Value], call: &mut HostCall) -> Value {
    if result.marks.origin.is_none() && result.member_count() == 0 {
        result.marks.origin = match given {
            [only] if let Some(whole) = only.marks.origin => call.part_of(whole),
            _ => call.some_argument_origin(),
        };
    }
    result
}
