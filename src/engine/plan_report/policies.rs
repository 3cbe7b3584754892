//! The policies that a plan adds, edits or removes.

use pravo_cue::Data;

use super::{DiffNode, Secrecy, compare};
use crate::engine::run::{PolicyChange, PolicyEffect};
use crate::model::Value;
use crate::state::{Digest, PolicyVersion};

pub struct PolicyEdit {
    pub name: String,
    pub effect: PolicyEffect,
    /// The version that the plan was made from, or zero.
    pub version: u64,
    /// The digest of the new text.
    pub digest: Digest,
    /// Each side is `None` if the policy does not exist there, or the state no longer has that
    /// version.
    pub before: Option<PolicyContent>,
    pub after: Option<PolicyContent>,
}

/// The signed content of a policy: its rule, and its terms such as the level.
pub struct PolicyContent {
    pub text: String,
    pub terms: serde_json::Value,
}

impl PolicyEdit {
    pub(super) fn new(change: &PolicyChange, old: Option<&PolicyVersion>) -> PolicyEdit {
        let content = |text: &String, terms: &serde_json::Value| {
            (!text.is_empty()).then(|| PolicyContent {
                text: text.clone(),
                terms: terms.clone(),
            })
        };
        let edit = &change.edit;
        PolicyEdit {
            name: edit.name.clone(),
            effect: change.effect,
            version: change.seq,
            digest: Digest::of(edit.text.as_bytes()),
            before: old.and_then(|old| content(&old.text, &old.terms)),
            after: content(&edit.text, &edit.terms),
        }
    }

    /// The words that follow the policy's name, such as "will be added at the level deny".
    pub fn predicate(&self) -> String {
        let level = |side: &Option<PolicyContent>| {
            let level = side.as_ref().and_then(|it| it.terms["level"].as_str());
            level.map(str::to_owned)
        };
        match (level(&self.before), level(&self.after), self.effect) {
            (_, Some(new), PolicyEffect::New) => format!("will be added at the level {new}"),
            (_, _, PolicyEffect::New) => "will be added".to_owned(),
            (_, _, PolicyEffect::Removed) => {
                "will be removed, which only an admin can apply".to_owned()
            }
            (Some(old), Some(new), _) if old != new => {
                format!("will be edited, and go from the level {old} to {new}")
            }
            _ => "will be edited".to_owned(),
        }
    }

    /// The diff of its terms, and of its text under the name `rule`.
    pub fn diff(&self) -> Vec<DiffNode> {
        let sides =
            [&self.before, &self.after].map(|side| side.as_ref().map(PolicyContent::to_data));
        compare(sides.each_ref().map(Option::as_ref), &[], Secrecy::Withhold)
    }
}

impl PolicyContent {
    fn to_data(&self) -> Data {
        let terms = Value::from_json(&self.terms)
            .unwrap_or_default()
            .to_data(&[]);
        let terms = terms.as_struct().unwrap_or_default().iter().cloned();
        (terms.chain([("rule".into(), self.text.as_str().into())])).collect()
    }
}
