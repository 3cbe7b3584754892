//! The evaluator behind one value and those that are looked up in it.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::path::follow;
use super::recipe::{FnImporter, Recipe, not_found};
use crate::ir::PackageId;
use crate::load::PackageFiles;
use crate::syntax::descend;
use crate::{Diagnostics, Evaluator, Program, Value};

/// An evaluator frees nothing, so it is replaced once its steps exceed `BASE_STEP_BUDGET` plus
/// `COSTLIEST_QUERY_FACTOR` times those of its costliest query. Endless queries then take bounded
/// memory, and starting again costs little in proportion.
const BASE_STEP_BUDGET: usize = 100_000;
const COSTLIEST_QUERY_FACTOR: usize = 8;

type QueryResult<T> = Result<T, Diagnostics>;

pub struct Session {
    pub recipe: Arc<Recipe>,
    active: Mutex<Option<ActiveEvaluator>>,
}

/// An evaluator with the recipe's value in it, and how much it has been used.
struct ActiveEvaluator {
    evaluator: Evaluator,
    root: Value,
    queries: usize,
    costliest: usize,
}

impl Session {
    pub fn new(recipe: Recipe) -> Session {
        let (recipe, active) = (Arc::new(recipe), Mutex::new(None));
        Session { recipe, active }
    }

    /// Runs a query on the root value. No [`Value`] may outlive the query, since the evaluator may
    /// be replaced after it.
    pub fn query<T>(
        &self,
        run_query: impl Fn(&mut Evaluator, Value) -> QueryResult<T>,
    ) -> QueryResult<T> {
        // The evaluator is taken out of the slot while it is in use, so a panic leaves the slot
        // empty and a poisoned lock can be ignored.
        let mut slot = self.active.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let mut active = slot
                .take()
                .map_or_else(|| ActiveEvaluator::new(&self.recipe), Ok)?;
            let answer = active.query(&run_query);
            match active.evaluator.limit_reached() {
                // Earlier queries used up a part of the limit, so retry with a new evaluator.
                Some(_) if active.queries > 1 => {}
                Some(limit) => return Err(limit.into()),
                None => {
                    *slot = (!active.is_over_budget()).then_some(active);
                    return answer;
                }
            }
        }
    }

    #[cfg(test)]
    pub fn vertices(&self) -> usize {
        let slot = self.active.lock().unwrap();
        slot.as_ref()
            .map_or(0, |active| active.evaluator.counters().vertices)
    }
}

impl ActiveEvaluator {
    fn new(recipe: &Recipe) -> QueryResult<ActiveEvaluator> {
        let mut linker = Linker::default();
        linker.link(recipe)?;
        let program = match linker.program {
            Some(program) => program,
            None => Program::compile(
                &no_files(),
                &mut FnImporter(|path: &str| Err(not_found(path))),
            )?,
        };
        let mut evaluator = Evaluator::new(program);
        let root = make(
            &mut evaluator,
            recipe,
            &linker.packages,
            &mut FxHashMap::default(),
        )?;
        Ok(ActiveEvaluator {
            evaluator,
            root,
            queries: 0,
            costliest: 0,
        })
    }

    fn query<T>(&mut self, run_query: impl Fn(&mut Evaluator, Value) -> T) -> T {
        let before = if self.queries == 0 { 0 } else { self.steps() };
        let answer = run_query(&mut self.evaluator, self.root);
        self.queries += 1;
        self.costliest = self.costliest.max(self.steps() - before);
        answer
    }

    fn steps(&self) -> usize {
        self.evaluator.counters().steps
    }

    /// Whether the evaluator is due to be replaced. Each query counts as a step, since one that
    /// takes none may still intern a name.
    fn is_over_budget(&self) -> bool {
        self.steps() + self.queries > BASE_STEP_BUDGET + COSTLIEST_QUERY_FACTOR * self.costliest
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
    fn link(&mut self, recipe: &Recipe) -> QueryResult<()> {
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
            Recipe::Data(_) | Recipe::Failed(_) => {}
        }
        self.packages.insert(recipe, id);
        Ok(())
    }
}

/// Builds a recipe's value in `evaluator`. `made` holds those of the recipes already built.
fn make(
    evaluator: &mut Evaluator,
    recipe: &Recipe,
    packages: &ByRecipe<Option<PackageId>>,
    made: &mut ByRecipe<Value>,
) -> QueryResult<Value> {
    let key = std::ptr::from_ref(recipe);
    if let Some(&value) = made.get(&key) {
        return Ok(value);
    }
    let value = match recipe {
        Recipe::Package(_) => evaluator.root_of(packages[&key].expect("it was linked")),
        Recipe::Data(data) => evaluator.data(data.clone()),
        Recipe::Failed(cause) => return Err(cause.clone().into()),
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
