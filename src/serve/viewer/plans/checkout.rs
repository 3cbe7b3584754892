//! Loads the root with each plan's own tags, to tell whether that plan is stale.

use std::sync::Arc;

use parking_lot::Mutex;
use pravo_cue::load::Tags;

use crate::engine::root::Root;
use crate::engine::run::{Applicability, LoadedPlan, RootFingerprint};
use crate::serve::viewer::root::SourceStamps;
use crate::serve::viewer::{ViewerSettings, Workspace};

/// For each set of tags, the file digests and provider versions that the root now has. An entry is
/// dropped when a file that it was loaded from changes.
#[derive(Default)]
pub struct CheckoutCache(Mutex<Vec<(Tags, SourceStamps, Arc<RootFingerprint>)>>);

impl CheckoutCache {
    /// The root's current fingerprint under these tags. `None` if the root does not load.
    fn root_fingerprint(
        &self,
        tags: Tags,
        settings: &ViewerSettings,
    ) -> Option<Arc<RootFingerprint>> {
        let (mut known, directory) = (self.0.lock(), &settings.directory);
        known.retain(|(_, sources, _)| sources.is_current(directory));
        if let Some((.., root_fingerprint)) = known.iter().find(|it| it.0 == tags) {
            return Some(root_fingerprint.clone());
        }
        let sources = SourceStamps::before_load(directory);
        let root = Root::load(directory, &tags, &settings.functions).ok()?;
        let root_fingerprint = Arc::new(RootFingerprint::of(&root, &settings.installer).ok()?);
        known.push((
            tags,
            sources.with_loaded_files(&root),
            root_fingerprint.clone(),
        ));
        Some(root_fingerprint)
    }
}

impl Workspace {
    /// The plan's status and the reasons why it is stale, as an apply would find them if it were
    /// started in the viewer's directory and environment.
    pub fn applicability(&self, plan: &LoadedPlan) -> Applicability {
        let load = || {
            self.checkouts
                .root_fingerprint(plan.tags_to_load(), &self.settings)
        };
        let root_fingerprint = (!plan.progress.is_fully_applied()).then(load).flatten();
        let snapshot = self.state().snapshot();
        plan.applicability(
            &snapshot,
            root_fingerprint.as_deref(),
            &self.settings.environment,
        )
    }
}
