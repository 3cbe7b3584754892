//! Explains the conflict that arises when a definition is given the wrong kind of provider.
//!
//! CUE reports it as a conflict in `$source`, among one error for each field that only one has.

use pravo_cue::{Diagnostic, Diagnostics, Path, Selector};

use super::RootError;
use super::discovery::name_of;
use super::error::{fault, listed};
use super::kind::Marker;
use super::specification::Specification;
use crate::model::{Address, ProviderSource};

impl Specification {
    /// The error for these conflicts. If some are wrong providers, only those are reported, since
    /// the rest follow from them.
    pub fn conflict(&mut self, errors: Vec<Diagnostic>) -> RootError {
        let source = Selector::Field("$source".into());
        let holders = errors.iter().filter_map(|error| {
            let (last, holder) = error.path.0.split_last()?;
            (*last == source).then(|| Path(holder.to_vec()))
        });
        let wrong: Vec<_> = holders.filter_map(|at| self.wrong_provider(&at)).collect();
        if wrong.is_empty() {
            RootError::Evaluating(Diagnostics(errors))
        } else {
            RootError::Misconfigured(Diagnostics(wrong))
        }
    }

    fn wrong_provider(&mut self, at: &Path) -> Option<Diagnostic> {
        let value = self.cue.at(at)?;
        let (mut kinds, mut given) = (Vec::new(), None);
        for part in self.cue.copies(value) {
            let source = self.text(part, "$source").and_then(|s| s.parse().ok());
            let Some(source) = source.filter(|_| self.marker(part) == Some(Marker::Provider))
            else {
                continue;
            };
            let kind = ProviderSource::short(&source);
            let address = Address::from_path(&self.cue.path(part));
            given = given.or(address.map(|address| (address, kind.clone())));
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        if kinds.len() < 2 {
            return None;
        }
        let place = name_of(at);
        let message = match given {
            Some((address, kind)) => format!(
                "{place} asks for a {} provider, but was given {address}, which is a {kind} provider",
                listed(kinds.iter().filter(|&other| *other != kind))
            ),
            None => format!(
                "{place} is built from different kinds of provider: {}",
                listed(kinds)
            ),
        };
        Some(fault(message, self.position(value)))
    }
}
