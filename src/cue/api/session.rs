//! The evaluator behind one value and those that are looked up in it.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::path::follow;
use super::recipe::{Importing, Recipe, not_found};
use crate::ir::PackageId;
use crate::load::PackageFiles;
use crate::syntax::descend;
use crate::{Diagnostics, Evaluator, Program, Value};

/// An evaluator is replaced once it has done this much work, and this many times that of its
/// costliest question. So asking for ever takes bounded memory, and starting again costs little.
const LEAST_WEAR: usize = 100_000;
const COSTLIEST_QUESTIONS: usize = 8;

type Answer<T> = Result<T, Diagnostics>;

pub struct Session {
    pub recipe: Arc<Recipe>,
    started: Mutex<Option<Started>>,
}

struct Started {
    evaluator: Evaluator,
    root: Value,
    questions: usize,
    costliest: usize,
}

impl Session {
    pub fn new(recipe: Recipe) -> Session {
        let (recipe, started) = (Arc::new(recipe), Mutex::new(None));
        Session { recipe, started }
    }

    /// The question gets the root. No [`Value`] may outlive it, since the evaluator may not.
    pub fn ask<T>(&self, question: impl Fn(&mut Evaluator, Value) -> Answer<T>) -> Answer<T> {
        // The slot is empty while it is in use, so even a poisoned one is sound.
        let mut slot = self.started.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let mut started = slot.take().map_or_else(|| Started::new(&self.recipe), Ok)?;
            let answer = started.ask(&question);
            match started.evaluator.limit_reached() {
                // Earlier questions used up a part of the allowance.
                Some(_) if started.questions > 1 => {}
                Some(limit) => return Err(limit.into()),
                None => {
                    *slot = (!started.is_worn()).then_some(started);
                    return answer;
                }
            }
        }
    }

    #[cfg(test)]
    pub fn vertices(&self) -> usize {
        let slot = self.started.lock().unwrap();
        slot.as_ref()
            .map_or(0, |started| started.evaluator.counters().vertices)
    }
}

impl Started {
    fn new(recipe: &Recipe) -> Answer<Started> {
        let mut linker = Linker::default();
        linker.link(recipe)?;
        let program = match linker.program {
            Some(program) => program,
            None => Program::compile(
                &no_files(),
                &mut Importing(|path: &str| Err(not_found(path))),
            )?,
        };
        let mut evaluator = Evaluator::new(program);
        let root = make(
            &mut evaluator,
            recipe,
            &linker.packages,
            &mut FxHashMap::default(),
        )?;
        Ok(Started {
            evaluator,
            root,
            questions: 0,
            costliest: 0,
        })
    }

    fn ask<T>(&mut self, question: impl Fn(&mut Evaluator, Value) -> T) -> T {
        let before = if self.questions == 0 { 0 } else { self.steps() };
        let answer = question(&mut self.evaluator, self.root);
        self.questions += 1;
        self.costliest = self.costliest.max(self.steps() - before);
        answer
    }

    fn steps(&self) -> usize {
        self.evaluator.counters().steps
    }

    /// A question that takes no step may still leave a name behind.
    fn is_worn(&self) -> bool {
        self.steps() + self.questions > LEAST_WEAR + COSTLIEST_QUESTIONS * self.costliest
    }
}

fn no_files() -> PackageFiles {
    PackageFiles {
        import_path: String::new(),
        name: String::new(),
        files: Vec::new(),
    }
}

type ByRecipe<T> = FxHashMap<*const Recipe, T>;

/// Gathers the packages of a recipe in one program. The first is not compiled again.
#[derive(Default)]
struct Linker {
    program: Option<Program>,
    /// Every recipe that was met, with its package if it is one.
    packages: ByRecipe<Option<PackageId>>,
}

impl Linker {
    fn link(&mut self, recipe: &Recipe) -> Answer<()> {
        if self.packages.contains_key(&std::ptr::from_ref(recipe)) {
            return Ok(());
        }
        let mut id = None;
        match recipe {
            Recipe::Package(package) => {
                let (program, own) = match self.program.take() {
                    Some(program) => program.link(&package.files, &mut package.importer())?,
                    None => (package.program.clone(), PackageId::FIRST),
                };
                (self.program, id) = (Some(program), Some(own));
            }
            Recipe::Unified { parts, .. } => {
                descend(|| parts.iter().try_for_each(|part| self.link(&part.recipe)))?;
            }
            Recipe::Data(_) | Recipe::Refused(_) => {}
        }
        self.packages.insert(recipe, id);
        Ok(())
    }
}

fn make(
    evaluator: &mut Evaluator,
    recipe: &Recipe,
    packages: &ByRecipe<Option<PackageId>>,
    made: &mut ByRecipe<Value>,
) -> Answer<Value> {
    let key = std::ptr::from_ref(recipe);
    if let Some(&value) = made.get(&key) {
        return Ok(value);
    }
    let value = match recipe {
        Recipe::Package(_) => evaluator.root_of(packages[&key].expect("it was linked")),
        Recipe::Data(data) => evaluator.data(data.clone()),
        Recipe::Refused(cause) => return Err(cause.clone().into()),
        Recipe::Unified { parts, .. } => {
            let mut values = Vec::new();
            for part in parts {
                let whole = descend(|| make(evaluator, &part.recipe, packages, made))?;
                values.push(follow(evaluator, whole, &part.path.0)?);
            }
            evaluator.unify(&values)
        }
    };
    made.insert(key, value);
    Ok(value)
}
