//! Tells what the guards of a rule made of some entries of a document.
//!
//! A judgement may run a guard several times over, and take results back. So it only notes where
//! each guard ran, and the guards are read again when all is settled.

use indexmap::IndexMap;

use super::audit::Demand;
use super::explain::REDACTED;
use super::fault::Stop;
use super::vertex::{Env, EnvId, VertexId};
use super::{Evaluator, Judging};
use crate::ir::{ExprId, Label};
use crate::{Data, Path, Position, Program};

/// How many runs of one guard are told for each of its results.
const MAX_RUNS: usize = 10;

/// One `if` of a rule.
pub struct Guard {
    pub position: Position,
    pub text: String,
    /// There are none if the judgement did not reach it.
    pub runs: Vec<GuardRun>,
    pub omitted: usize,
}

pub struct GuardRun {
    /// The value that it stands in, below the entry, and the elements of the loops around it.
    pub places: Vec<String>,
    /// `true`, `false`, `undecided` or `an error`.
    pub result: &'static str,
    /// The values that it reads, as `after.size is 20`. None is sensitive.
    pub inputs: Vec<String>,
}

/// Where a guard ran.
#[derive(Clone, Copy)]
pub struct Site {
    pub guard: ExprId,
    pub env: EnvId,
    pub focus: VertexId,
}

impl Program {
    /// The guards as they ran for these entries, or for the document as a whole.
    pub fn trace(&self, document: &Data, options: &Judging, entries: &[Path]) -> Vec<Guard> {
        let mut ev = self.judge_of(document, options);
        ev.judging
            .iter_mut()
            .for_each(|it| it.sites = Some(Vec::new()));
        let root = ev.root().0;
        ev.findings(root, Demand::Concrete);
        let sites = ev.judging.as_mut().and_then(|it| it.sites.take());

        let mut latest = IndexMap::new();
        for site in sites.unwrap_or_default() {
            let entry = ev.entry_of(site);
            if entry.as_ref().is_none_or(|entry| entries.contains(entry)) {
                let keys: Vec<_> = ev.bindings(site.env).map(|env| env.key).collect();
                let key = (site.guard, ev.path_of(site.focus), keys);
                latest.insert(key, (site, entry));
            }
        }
        let untold = |guard| Guard {
            position: ev.code().position(guard),
            text: ev.written(guard),
            runs: Vec::new(),
            omitted: 0,
        };
        let mut guards: IndexMap<_, _> = ev.guards().map(|it| (it, untold(it))).collect();
        for (site, entry) in latest.into_values() {
            if let Some(guard) = guards.get_mut(&site.guard) {
                ev.focused(site.focus, |ev| ev.tell(site, entry, guard));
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

    /// The entry, or copy of one, that a guard stands in or that a loop around it is at.
    fn entry_of(&self, site: Site) -> Option<Path> {
        let outermost_first = Vec::from_iter(self.bindings(site.env)).into_iter().rev();
        let values = [site.focus]
            .into_iter()
            .chain(outermost_first.map(|env| env.value));
        let mut around =
            values.flat_map(|value| self.lineage(self.named_by(value).unwrap_or(value)));
        let entry = around.find(|&above| self.vertices[above].traits.entry)?;
        Some(self.path_of(entry))
    }

    fn tell(&mut self, site: Site, entry: Option<Path>, guard: &mut Guard) {
        let result = match self.tracked(|ev| ev.boolean(site.guard, site.env)).0 {
            Ok(true) => "true",
            Ok(false) => "false",
            Err(Stop::Unknown(_)) => "undecided",
            // Outside the entries it is a template that has not been given its values.
            Err(Stop::Fault(_)) if entry.is_none() && !self.vertices[site.focus].traits.placed => {
                return;
            }
            Err(Stop::Fault(_)) => "an error",
        };
        if guard.runs.iter().filter(|run| run.result == result).count() == MAX_RUNS {
            guard.omitted += 1;
            return;
        }
        let base = entry.unwrap_or_default();
        let element = |env: Env| match self.named_by(env.value).unwrap_or(env.value) {
            _ if env.secret => REDACTED.into(),
            value if self.vertices[value].traits.temporary => self.label_text(env.key),
            value => self.place(value, &base).to_string(),
        };
        let mut places: Vec<_> = self.bindings(site.env).map(element).collect();
        if !self.vertices[site.focus].traits.temporary {
            places.push(self.place(site.focus, &base).to_string());
        }
        places.retain(|place| !place.is_empty());
        places.dedup();
        places.reverse();
        guard.runs.push(GuardRun {
            places,
            result,
            inputs: self.inputs(site.guard, site.env),
        });
    }
}
