//! What functions know of the run that calls them: its directory, its times, and templates.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::load::{Importer, PackageFiles};
use pravo_cue::{Class, Diagnostics, Evaluator, Extension, HostCall, Program, Selector, Source};
use sha2::{Digest, Sha256};

use super::Runtime;
use super::data::{HclHostValue, value_of};
use crate::hcl::functions::Context;
use crate::hcl::translate;
use crate::hcl::value::{Content, Entries, Error, Type, Value};

/// How many templates may render one another in a row.
const MAX_TEMPLATE_DEPTH: usize = 1024;

/// The times and the random seed of a run, which impure functions read.
pub struct Clock {
    pub planned_at: Timestamp,
    /// When the apply began, and its random seed.
    pub apply: Option<(Timestamp, [u8; 32])>,
    /// How often a function has read the times or the seed.
    pub readings: usize,
    /// The calls that are rendering templates, outermost first.
    renderers: Vec<String>,
}

/// The [`Context`] of one function call.
pub struct RunContext<'a, 'e> {
    pub runtime: &'a Runtime,
    pub call: &'a mut HostCall<'e>,
}

impl Clock {
    pub fn new(planned_at: Timestamp) -> Clock {
        Clock {
            planned_at,
            apply: None,
            readings: 0,
            renderers: Vec::new(),
        }
    }
}

impl RunContext<'_, '_> {
    /// Reads the clock, and makes the evaluator repeat this call when the host changes it.
    fn read<T>(&mut self, part: impl FnOnce(&Clock) -> T) -> T {
        self.call.watch_host();
        let mut clock = self.runtime.0.clock.lock();
        clock.readings += 1;
        part(&clock)
    }

    /// Identifies this call, also among the iterations of a loop.
    fn site(&self) -> String {
        format!("{} {}", self.call.position(), self.call.site())
    }

    fn program(&self, name: &str, template: &str) -> Result<Program, Diagnostics> {
        let key = (name.to_owned(), template.to_owned());
        if let Some(known) = self.runtime.0.templates.lock().get(&key) {
            return Ok(known.clone());
        }
        let package = translate::template(&Source::new(name, template))?;
        let program = Program::compile(&package, &mut self.runtime.clone())?;
        self.runtime.0.templates.lock().insert(key, program.clone());
        Ok(program)
    }
}

impl Context for RunContext<'_, '_> {
    fn directory(&self) -> &Path {
        &self.runtime.0.directory
    }

    fn planned_at(&mut self) -> Option<Timestamp> {
        Some(self.read(|clock| clock.planned_at))
    }

    fn applied_at(&mut self) -> Option<Timestamp> {
        self.read(|clock| Some(clock.apply?.0))
    }

    /// Derived from the seed and the call site, since a call may be evaluated many times and must
    /// give the same value each time.
    fn entropy(&mut self) -> Option<[u8; 32]> {
        let site = self.site();
        self.read(|clock| {
            let seeded = Sha256::new_with_prefix(clock.apply?.1);
            let sites = clock.renderers.join("\n") + &site;
            Some(seeded.chain_update(sites).finalize().into())
        })
    }

    /// A template sees its variables alone, so it has an evaluator of its own.
    fn render(&mut self, name: &str, template: &str, variables: &Entries) -> Result<Value, Error> {
        let program = self.program(name, template).map_err(template_error)?;
        let (site, clock) = (self.site(), &self.runtime.0.clock);
        let readings = {
            let mut clock = clock.lock();
            if clock.renderers.len() == MAX_TEMPLATE_DEPTH {
                let message = format!("templates are nested more than {MAX_TEMPLATE_DEPTH} deep");
                return Err(Error::Limit(message));
            }
            clock.renderers.push(site);
            clock.readings
        };
        let mut evaluator = Evaluator::new(program);
        let result = pravo_cue::syntax::descend(|| evaluate(&mut evaluator, variables));
        clock.lock().renderers.pop();
        if clock.lock().readings > readings {
            self.call.watch_host();
        }
        let counted = self.call.count_steps(evaluator.counters().steps);
        counted.map_err(|_| Error::Limit("the templates take too many steps".into()))?;
        result.map_err(template_error)
    }
}

fn evaluate(evaluator: &mut Evaluator, variables: &Entries) -> Result<Value, Diagnostics> {
    let variables = Content::Object(variables.clone()).into();
    let given = Value::object([(translate::TEMPLATE_VARIABLES.into(), variables)].into());
    let parts = [
        evaluator.root(),
        evaluator.host_value(HclHostValue::plain(given)),
    ];
    let whole = evaluator.unify(&parts);
    let result = evaluator.get(whole, &Selector::Field(translate::TEMPLATE_RESULT.into()));
    let result = result.map(|it| evaluator.lift(it)).transpose()?.flatten();
    Ok(result.map_or_else(|| Value::unknown(Type::Dynamic), |it| value_of(&it)))
}

fn template_error(errors: Diagnostics) -> Error {
    let Some(first) = errors.0.into_iter().next() else {
        return Error::Invalid("the template has no value".into());
    };
    match first.marks.first() {
        // No position is added, or each enclosing template would add its own to the message.
        _ if first.class == Class::Limit => {
            Error::Limit(first.message.rsplit(": ").next().unwrap_or_default().into())
        }
        Some(mark) => Error::Invalid(format!("{}: {}", mark.position, first.message)),
        None => Error::Invalid(first.message),
    }
}

/// The importer for templates, which may import only `pravo.dev/hcl`.
impl Importer for Runtime {
    fn import(&mut self, path: &str) -> Result<PackageFiles, Diagnostics> {
        let message = format!("a template cannot import {path:?}");
        Err(pravo_cue::Diagnostic::new(Class::Source, message).into())
    }

    fn extension(&self) -> Option<Arc<dyn Extension>> {
        Some(Arc::new(self.clone()))
    }
}
