//! Finds the resource types, Kubernetes kinds and apiVersions in a rule that do not exist.

use std::collections::BTreeSet;

use pravo_cue::{Data, Diagnostic};

use super::NameChecker;
use super::spelling::{
    did_you_mean, guess, is_plural, resembles, resembles_or_is_plural, resembles_type,
};
use crate::model::Mode;
use crate::model::api_version::group_of;
use crate::policy::rule::analysis::Claim;
use crate::policy::rule::reads::PathStep;

/// A message, and a hint on what to do if the name is right after all.
type MessageAndHint = (String, Option<&'static str>);

const IF_CUSTOM: &str = "for a custom kind, test its group too, or give its CRD with --schema";
const IF_NEWER: &str =
    "for a newer cluster, give --schema the output of \"kubectl get --raw /openapi/v2\"";
const IF_UNSEEN: &str = "if it does exist, test mode for a data source, or give --schema the output of \"tofu providers schema -json\"";

impl NameChecker<'_> {
    /// Checks a string that the rule compares with an entry's type, kind, group, version,
    /// apiVersion or provisioner.
    pub(super) fn misnamed_type(
        &self,
        claim: &Claim,
        text: &str,
        is_strict: bool,
    ) -> Option<Diagnostic> {
        let is_object = self.catalog.kinds.is_in_use() && !claim.is_alternative;
        let inner = match claim.path.in_values() {
            Some([PathStep::Key(key)]) if is_object => key,
            _ => "",
        };
        let (message, hint) = match (claim.path.in_entry()?, inner) {
            ((_, "type", []), _)
                if self.catalog.has(text) || self.non_type_words.contains(text) =>
            {
                return None;
            }
            ((_, "type", []), _) => {
                (self.provider_type(claim, text, is_strict)).or_else(|| self.kind(claim, text))
            }
            ((_, "group", []), _) if is_object => self.group(text),
            ((_, "version", []), _) if is_object => version(text),
            ((_, "provisioners", [_]), _) => provisioner(text),
            (_, "apiVersion") => self.api_version(claim, text),
            // Some providers' types have a `kind` too.
            (_, "kind") if claim.types().is_none() && !self.catalog.has(text) => {
                self.kind(claim, text)
            }
            _ => None,
        }?;
        let mut fault = self.about_literal(message, text, claim.span);
        fault.hint = hint.map(Into::into);
        Some(fault)
    }

    /// Reports a comparison with built-in groups, none of which has a kind that the guards select.
    pub(super) fn mismatched_group(&self, claim: &Claim, groups: &[Data]) -> Option<Diagnostic> {
        matches!(claim.path.in_entry()?, (_, "group", [])).then_some(())?;
        let (kinds, named) = (&self.catalog.kinds, claim.types_or_kinds()?);
        let groups = Vec::from_iter(groups.iter().filter_map(Data::as_str));
        let own = named.iter().flat_map(|kind| kinds.versions(kind));
        let own = Vec::from_iter(own.map(|(version, _)| group_of(version)));
        // Which kinds `extensions` had before its removal is not known.
        let is_foreign =
            |it: &&str| *it != "extensions" && kinds.is_built_in(it) && !own.contains(it);
        let are_known = named.iter().all(|it| kinds.versions(it).next().is_some());
        let (wrong, right) = (groups.first()?, own.first()?);
        (are_known && groups.iter().all(is_foreign)).then(|| {
            let kinds = named.join(" or ");
            let message = format!("{kinds} is not in the group {wrong:?}, did you mean {right:?}");
            self.about_literal(message, &named[0], claim.span)
        })
    }

    fn provider_type(&self, claim: &Claim, text: &str, is_strict: bool) -> Option<MessageAndHint> {
        let (catalog, samples) = (self.catalog, &self.catalog.samples);
        let no_such_type = |guess| {
            format!(
                "no provider in use has the type {text:?}{}",
                did_you_mean(guess)
            )
        };
        if let Some(bare) = text.strip_prefix("data.") {
            let message = format!("type is never {text:?}; test for {bare:?} and mode == \"data\"");
            return Some((message, None));
        }
        if catalog.has_provider_of(text) {
            let guess = guess(text, catalog.provider_types());
            return (is_strict || guess.is_some()).then(|| (no_such_type(guess), None));
        }
        if let Some(near) = (catalog.provider_types()).find(|name| resembles_type(text, name)) {
            return Some((no_such_type(Some(near.to_owned())), None));
        }
        // Plurals are the usual names of data sources.
        let differs_by_plural = |name: &str| {
            let is_resource = samples.of(name).any(|(mode, _)| mode == Mode::Managed);
            let is_plural_pair = is_plural(name, text) || is_plural(text, name);
            is_resource && is_plural_pair && claim.facts.actions.includes_managed()
        };
        // If the rule names both types, neither is a typo for the other.
        let is_named = |name: &str| {
            (self.claims.iter().flat_map(Claim::type_names)).any(|other| other == name)
        };
        let is_near = |name: &&str| {
            name.contains('_') && (resembles_type(text, name) || differs_by_plural(name))
        };
        let near = samples.names().filter(is_near).find(|it| !is_named(it))?;
        let message = format!("no input has the type {text:?}, did you mean {near:?}");
        Some((message, Some(IF_UNSEEN)))
    }

    /// A name that resembles no kind may be that of a custom one.
    fn kind(&self, claim: &Claim, text: &str) -> Option<MessageAndHint> {
        let kinds = &self.catalog.kinds;
        (kinds.is_in_use() && !text.contains('_')).then_some(())?;
        let is_custom = |api: &str| {
            !kinds.is_built_in(api.split('/').next().unwrap_or(api)) && api.contains('.')
        };
        let is_capitalised = text.starts_with(|c: char| c.is_ascii_uppercase());
        if is_capitalised && claim.facts.apis.iter().any(|api| is_custom(api)) {
            return None;
        }
        let bare = text.rsplit(['/', '.']).next().unwrap_or(text);
        let near = (kinds.names().chain(kinds.seen_kinds()))
            .find(|it| resembles_or_is_plural(bare, it))?;
        let message = format!("Kubernetes has no kind {text:?}, did you mean {near:?}");
        Some((message, is_capitalised.then_some(IF_CUSTOM)))
    }

    /// Checks an API group. An unknown name with a dot may be a custom group, and is accepted.
    fn group(&self, text: &str) -> Option<MessageAndHint> {
        let versions = self.catalog.kinds.api_versions();
        let groups = BTreeSet::from_iter(versions.iter().map(|it| group_of(it)));
        (!groups.contains(text)).then_some(())?;
        let is_meant = |group: &&str| {
            resembles(text, group)
                || group
                    .strip_prefix(text)
                    .is_some_and(|it| it.starts_with('.'))
        };
        let near = match groups.iter().copied().find(is_meant) {
            Some(near) => Some(near.to_owned()),
            None if matches!(text, "core" | "v1") => Some(String::new()),
            None if text.contains('/') => Some(group_of(text).to_owned()),
            None if text.contains('.') => return None,
            None => guess(text, groups.iter().copied()),
        };
        Some((
            format!("Kubernetes has no group {text:?}{}", did_you_mean(near)),
            None,
        ))
    }

    fn api_version(&self, claim: &Claim, text: &str) -> Option<MessageAndHint> {
        let kinds = &self.catalog.kinds;
        let (all, group) = (kinds.api_versions(), group_of(text));
        let named = claim.types_or_kinds().map_or(&[][..], |named| named);
        let own = named.iter().flat_map(|kind| kinds.versions(kind));
        let own = Vec::from_iter(own.map(|(version, _)| version));
        if all.contains(text) {
            // Which kinds a version has had before it became stable is not known.
            let is_stable = !text.contains("alpha") && !text.contains("beta");
            let are_known = named.iter().all(|it| kinds.versions(it).next().is_some());
            let is_foreign = is_stable && are_known && kinds.is_built_in(group);
            let right = own.first().filter(|_| is_foreign && !own.contains(&text))?;
            let kinds = named.join(" or ");
            let message = format!("{kinds} is not in {text:?}, did you mean {right:?}");
            return Some((message, None));
        }
        if text.is_empty() || !kinds.is_built_in(group) && self.group(group).is_none() {
            return None;
        }
        let near = guess(text, own.iter().copied())
            .or_else(|| own.first().map(|&it| it.to_owned()))
            .or_else(|| guess(text, all.iter().map(String::as_str)));
        let message = format!(
            "Kubernetes has no apiVersion {text:?}{}",
            did_you_mean(near)
        );
        Some((message, Some(IF_NEWER)))
    }
}

fn version(text: &str) -> Option<MessageAndHint> {
    let right = text.rsplit('/').next()?.to_lowercase();
    (right != text).then(|| {
        (
            format!("version is never {text:?}, did you mean {right:?}"),
            None,
        )
    })
}

/// Refuses only near misses, since old versions of Terraform had other provisioners.
fn provisioner(text: &str) -> Option<MessageAndHint> {
    let all = ["local-exec", "remote-exec", "file"];
    let near = all
        .iter()
        .find(|it| !all.contains(&text) && resembles_or_is_plural(text, it))?;
    Some((
        format!("no provisioner is named {text:?}, did you mean {near:?}"),
        None,
    ))
}
