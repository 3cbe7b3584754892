//! The root as each plan's tags load it, to tell whether that plan is stale.

use std::sync::{Arc, Mutex};

use pravo_cue::load::Tags;

use crate::engine::root::Root;
use crate::engine::run::{Loaded, Premises, Standing};
use crate::serve::viewer::memo::hold;
use crate::serve::viewer::root::Sources;
use crate::serve::viewer::{Settings, Workspace};

#[derive(Default)]
pub struct Checkouts(Mutex<Vec<(Tags, Sources, Arc<Premises>)>>);

impl Checkouts {
    /// `None` if the root does not load.
    fn premises(&self, tags: Tags, settings: &Settings) -> Option<Arc<Premises>> {
        let (mut known, directory) = (hold(&self.0), &settings.directory);
        known.retain(|(_, sources, _)| sources.is_current(directory));
        if let Some((.., premises)) = known.iter().find(|it| it.0 == tags) {
            return Some(premises.clone());
        }
        let sources = Sources::before_load(directory);
        let root = Root::load(directory, &tags, &settings.functions).ok()?;
        let premises = Arc::new(Premises::of(&root, &settings.installer).ok()?);
        known.push((tags, sources.and_those_of(&root), premises.clone()));
        Some(premises)
    }
}

impl Workspace {
    /// As an apply would find it, if that were started where the viewer was.
    pub fn standing(&self, plan: &Loaded) -> Standing {
        let load = || self.checkouts.premises(plan.tags_to_load(), &self.settings);
        let premises = (!plan.progress.is_spent()).then(load).flatten();
        let snapshot = self.state().snapshot();
        plan.standing(&snapshot, premises.as_deref(), &self.settings.environment)
    }
}
