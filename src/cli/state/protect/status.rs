//! `pravo protect status`, which verifies the state and says how it is protected.

use super::{ProtectResult, Protector};
use crate::cli::state::{StateFlags, open_as_far_as_possible};
use crate::state::{Protection, ProtectionStatus, ShareSplit};

impl Protector<'_> {
    pub(super) async fn status(&self, target: &StateFlags) -> ProtectResult {
        let state = open_as_far_as_possible(&self.opener, &self.location(target)?).await?;
        let protection = state.auditor().status().await?;
        (protection.warnings.iter()).for_each(|warning| self.context.warn(warning));
        let lines = lines(&protection).map(|(label, text)| format!("{label:10}  {text}"));
        self.report(lines.join("\n"), serde_json::json!(protection));
        Ok(())
    }
}

fn lines(found: &ProtectionStatus) -> [(&'static str, String); 9] {
    let sealed = match found.state {
        Protection::Sealed => "yes",
        Protection::NoState => "no; there is no state yet",
        Protection::Off => "no",
        Protection::Migrating => "migrating",
        Protection::Unsealing => "unsealing",
    };
    let readers = found.readers.iter().map(|reader| reader.name.clone());
    let recovery = |ShareSplit { needed, shares }| format!("{needed} of {shares} shares");
    let you = match &found.you {
        Some(you) => format!("{} ({})", you.name, you.role),
        None if found.readers.is_empty() => "need no identity".into(),
        None => "not a reader, or without your key".into(),
    };
    let roles = listed((found.readers.iter()).map(|it| format!("{} ({})", it.name, it.role)));
    let roles = match found.roles {
        Some(version) => format!("{roles}; stored as version {version}"),
        None if found.readers.is_empty() => roles,
        None => format!("{roles}; not stored"),
    };
    let counts = &found.signatures;
    let head = (counts.head.iter()).map(|name| format!("head signed by {name}; "));
    let signatures = format!(
        "{}transactions: {} verified, {} by keys not in the file, {} unsigned",
        String::from_iter(head),
        counts.verified,
        counts.key_not_in_file,
        counts.unsigned
    );
    [
        ("Sealed", sealed.into()),
        ("Store", found.store.clone()),
        ("Readers", listed(readers)),
        ("Recovery", found.recovery.map_or("none".into(), recovery)),
        ("You", you),
        ("Roles", roles),
        ("Records", found.records.to_string()),
        ("Signatures", signatures),
        (
            "Unsettled",
            listed(found.unsettled.iter().map(ToString::to_string)),
        ),
    ]
}

fn listed(items: impl Iterator<Item = String>) -> String {
    let items: Vec<_> = items.collect();
    match items.is_empty() {
        true => "none".into(),
        false => items.join(", "),
    }
}
