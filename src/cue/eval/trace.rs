//! Reports how the guards of a rule evaluated for some entries of a document.
//!
//! A judgement may run a guard several times, and discard the earlier results. So it only notes
//! where each guard ran, and the guards are evaluated again when the judgement is done.

use indexmap::IndexMap;

use super::audit::Strictness;
use super::env::{Env, EnvId};
use super::explain::REDACTED;
use super::fault::EvalStop;
use super::vertex::VertexId;
use super::{Evaluator, JudgeOptions};
use crate::ir::{ExprId, Label};
use crate::{Data, Path, Position, Program};

/// How many runs of one guard are reported for each of its results.
const MAX_RUNS: usize = 10;

/// One `if` of a rule.
pub struct Guard {
    pub position: Position,
    pub text: String,
    /// Its evaluations. There are none if the judgement did not reach it.
    pub runs: Vec<GuardRun>,
    /// How many more runs there were than `runs` lists.
    pub omitted: usize,
}

/// One evaluation of a guard.
pub struct GuardRun {
    /// The path of the value that holds the guard, relative to the entry, and the current elements
    /// of the loops around it.
    pub places: Vec<String>,
    /// `true`, `false`, `undecided` or `an error`.
    pub result: &'static str,
    /// The values that it reads, as `after.size is 20`. Sensitive ones are redacted.
    pub inputs: Vec<String>,
}

/// Where a guard ran.
#[derive(Clone, Copy)]
pub struct GuardSite {
    pub guard: ExprId,
    pub env: EnvId,
    pub focus: VertexId,
}

impl Program {
    /// The guards as they ran for these entries, or for the document as a whole.
    pub fn trace(&self, document: &Data, options: &JudgeOptions, entries: &[Path]) -> Vec<Guard> {
        let mut ev = self.judging_evaluator(document, options);
        let root = ev.root().0;
        let sites = ev.guard_sites(|ev| drop(ev.findings(root, Strictness::Concrete)));

        let mut latest = IndexMap::new();
        for site in sites {
            let entry = ev.entry_of(site);
            if entry.as_ref().is_none_or(|entry| entries.contains(entry)) {
                let keys: Vec<_> = ev.bindings(site.env).map(|env| env.key).collect();
                let key = (site.guard, ev.path_of(site.focus), keys);
                latest.insert(key, (site, entry));
            }
        }
        let without_runs = |guard| Guard {
            position: ev.code().position(guard),
            text: ev.written(guard),
            runs: Vec::new(),
            omitted: 0,
        };
        let mut guards: IndexMap<_, _> = ev.guards().map(|it| (it, without_runs(it))).collect();
        for (site, entry) in latest.into_values() {
            if let Some(guard) = guards.get_mut(&site.guard) {
                ev.focused(site.focus, |ev| ev.record_guard_run(site, entry, guard));
            }
        }
        guards.sort_by(|_, a, _, b| a.position.span.cmp(&b.position.span));
        guards.into_values().collect()
    }
}

impl Evaluator {
    /// The loops and patterns around an environment, innermost first.
    fn bindings(&self, env: EnvId) -> impl Iterator<Item = Env> {
        let around = std::iter::successors(Some(env), |&env| self.envs[env].parent);
        (around.map(|env| self.envs[env])).filter(|env| env.key != Label::NONE)
    }

    /// The entry, or copy of one, that holds a guard or that a loop around it has reached.
    fn entry_of(&self, site: GuardSite) -> Option<Path> {
        let outermost_first = Vec::from_iter(self.bindings(site.env)).into_iter().rev();
        let values = [site.focus]
            .into_iter()
            .chain(outermost_first.map(|env| env.value));
        let mut around = values.flat_map(|value| {
            self.vertices
                .ancestors(self.aliased_document_value(value).unwrap_or(value))
        });
        let entry = around.find(|&above| self.vertices[above].flags.entry)?;
        Some(self.path_of(entry))
    }

    /// Evaluates a guard again at one site, and adds the run to its report.
    fn record_guard_run(&mut self, site: GuardSite, entry: Option<Path>, guard: &mut Guard) {
        let result = match self.tracked(|ev| ev.boolean(site.guard, site.env)).0 {
            Ok(true) => "true",
            Ok(false) => "false",
            Err(EvalStop::Unknown(_)) => "undecided",
            // A guard that fails outside the entries and off the data path is in a template that
            // has not been given its values, so it is not reported.
            Err(EvalStop::Fault(_))
                if entry.is_none() && !self.vertices[site.focus].flags.on_data_path =>
            {
                return;
            }
            Err(EvalStop::Fault(_)) => "an error",
        };
        if guard.runs.iter().filter(|run| run.result == result).count() == MAX_RUNS {
            guard.omitted += 1;
            return;
        }
        let base = entry.unwrap_or_default();
        let element = |env: Env| match self.aliased_document_value(env.value).unwrap_or(env.value) {
            _ if env.secret => REDACTED.into(),
            value if self.vertices[value].flags.temporary => self.label_text(env.key),
            value => self.relative_path(value, &base).to_string(),
        };
        let mut places: Vec<_> = self.bindings(site.env).map(element).collect();
        if !self.vertices[site.focus].flags.temporary {
            places.push(self.relative_path(site.focus, &base).to_string());
        }
        places.retain(|place| !place.is_empty());
        places.dedup();
        places.reverse();
        guard.runs.push(GuardRun {
            places,
            result,
            inputs: self.describe_inputs(site.guard, site.env),
        });
    }
}
