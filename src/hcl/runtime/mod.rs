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
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use pravo_cue::{Call, Data, Extension, Failure, HostFunction, HostValue, OriginId, Parts};
use pravo_cue::{Position, Program};

use super::functions::{self, Function};
use super::value::{Error, Type, Value};
use crate::model::{Address, DeclaredTypes, Step};
use crate::providers::Functions;
use blocks::Schemas;
use context::{Clock, RunContext};
use data::Host;
pub use data::{declared_type, type_of};
use forms::{Arguments, FORMS, Form};

pub const IMPORT_PATH: &str = "pravo.dev/hcl";

/// The field that says of a node or a provider that it follows HCL's rules.
const MARKER: &str = "$hcl";

/// Clones share everything.
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

struct Shared {
    directory: PathBuf,
    waives_preconditions: AtomicBool,
    clock: Mutex<Clock>,
    functions: Mutex<Functions>,
    schemas: Mutex<Schemas>,
    /// For the nodes whose results have parts of any type.
    results: Mutex<HashMap<pravo_cue::Path, DeclaredTypes>>,
    /// By name and text.
    templates: Mutex<HashMap<(String, String), Program>>,
}

#[derive(Clone, Copy)]
enum Member {
    Form(&'static str, Form),
    Function(&'static Function),
}

/// A member's place here is its number for the evaluator. The first is the adapter of blocks.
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
        Runtime(Arc::new(Shared {
            directory: directory.to_owned(),
            waives_preconditions: AtomicBool::new(false),
            clock: Mutex::new(Clock::new(Timestamp::now())),
            functions: Mutex::new(Functions::none()),
            schemas: Mutex::default(),
            results: Mutex::default(),
            templates: Mutex::default(),
        }))
    }

    /// Says which types the provider gave to the dynamic parts of a node's next result.
    pub fn declare_result(&self, node: &Address, types: &DeclaredTypes) {
        let mut results = lock(&self.0.results);
        if !types.is_empty() {
            results.insert(node.to_path(), types.clone());
        } else if !results.is_empty() {
            results.remove(&node.to_path());
        }
    }

    pub fn waive_preconditions(&self) {
        self.0.waives_preconditions.store(true, Ordering::Relaxed);
    }

    fn waives_preconditions(&self) -> bool {
        self.0.waives_preconditions.load(Ordering::Relaxed)
    }

    pub fn use_functions(&self, of_providers: Functions) {
        *lock(&self.0.functions) = of_providers;
    }

    /// Sets what `plantimestamp` gives. With a seed an apply begins, and from then on `timestamp`,
    /// `uuid` and `bcrypt` have values. Says whether any function has looked at the old setting.
    pub fn set_clock(&self, planned_at: Timestamp, seed: Option<[u8; 32]>) -> bool {
        let mut clock = lock(&self.0.clock);
        (clock.planned_at, clock.apply) = (planned_at, seed.map(|seed| (Timestamp::now(), seed)));
        clock.readings > 0
    }

    fn apply(
        &self,
        function: &Function,
        given: &[Value],
        call: &mut Call,
    ) -> Result<Value, Failure> {
        call.count_steps(given.iter().map(Value::member_count).sum())?;
        let result = function.call(
            given,
            &mut RunContext {
                runtime: self,
                call,
            },
        );
        let result = result.map_err(|error| refusal(function.name, error, given))?;
        Ok(match function.selects {
            true => taken(result, given, call),
            false => made(result, call),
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

    fn call(&self, number: u16, call: &mut Call) -> Result<HostValue, Failure> {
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
            0 => Host::setting(result),
            _ => Host::plain(result),
        })
    }

    fn approximate(&self, number: u16, call: &mut Call) -> HostValue {
        Host::plain(match MEMBERS[usize::from(number)] {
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

    fn assemble(&self, parts: Parts, is_sensitive: bool, origin: Option<OriginId>) -> HostValue {
        let mut value = data::assemble(parts).sensitive_if(is_sensitive);
        value.marks.origin = value.marks.origin.or(origin);
        Host::plain(value)
    }

    fn type_result(
        &self,
        node: &pravo_cue::Path,
        schema: &Position,
        attribute: Option<&str>,
        result: &Data,
        origin: Option<OriginId>,
    ) -> Option<HostValue> {
        let schema = lock(&self.0.schemas).at(schema)?;
        let results = lock(&self.0.results);
        let declared = results.get(node).unwrap_or(DeclaredTypes::none());
        let (ty, declared) = match attribute.map(Step::from) {
            Some(name) => (schema.ty().child(&name)?, declared.child(&name)),
            None => (schema.ty(), declared),
        };
        Some(Host::result(data::declared(result, ty, declared, origin)))
    }
}

/// Nothing that is guarded here can be left half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The cause may quote the operands, so it is left out if any is sensitive.
fn refusal(what: &str, error: Error, operands: &[Value]) -> Failure {
    let message = match operands.iter().any(Value::has_sensitive) {
        true => format!("{what}: the cause is hidden, since a value is sensitive"),
        false => format!("{what}: {error}"),
    };
    match error {
        Error::Invalid(_) => Failure::invalid(message),
        Error::Limit(_) => Failure::limit(message),
    }
}

/// For a result that all the arguments went into.
fn made(mut result: Value, call: &mut Call) -> Value {
    result.marks.origin = result.marks.origin.or_else(|| call.computed());
    result
}

/// For a result that is taken from the arguments. The members of a collection speak for themselves.
fn taken(mut result: Value, given: &[Value], call: &mut Call) -> Value {
    if result.marks.origin.is_none() && result.member_count() == 0 {
        result.marks.origin = match given {
            [only] if let Some(whole) = only.marks.origin => call.part_of(whole),
            _ => call.among(),
        };
    }
    result
}
