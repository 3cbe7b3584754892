//! Replaces secrets with unknown values before a draft from the studio is judged.
//!
//! ```cue
//! for c in letters if strings.HasPrefix(after.password, c) {error(c)}
//! ```
//!
//! This rule quotes nothing that was computed from the password, and still spells it out. So would
//! bare verdicts, one question at a time. Masking messages is therefore not enough for a rule that
//! comes from the page: it is given an unknown in place of each secret.

use std::sync::Arc;

use pravo_cue::Data;

use crate::policy::Document;
use crate::serve::viewer::Result;

/// Whether a rule gets the values that are withheld from the page.
#[derive(Clone, Copy)]
pub enum SecretAccess {
    Granted,
    Denied,
}

/// A copy of a redacted document with an unknown in place of each secret. `None` if it has none.
pub fn hide_secrets(document: &Document) -> Result<Option<Document>> {
    let mut has_secret = false;
    let copy = document.with_values(|_, values| without_secrets(values, &mut has_secret))?;
    Ok(has_secret.then_some(copy))
}

/// Whether a value is marked sensitive and has content to hide, being neither null nor unknown.
pub fn is_withheld(value: &Data) -> bool {
    match value {
        Data::Sensitive(inner) if matches!(**inner, Data::Sensitive(_)) => is_withheld(inner),
        Data::Sensitive(inner) => !matches!(**inner, Data::Null | Data::Unknown(_)),
        _ => false,
    }
}

fn without_secrets(value: &Data, has_secret: &mut bool) -> Data {
    match value {
        _ if is_withheld(value) => {
            *has_secret = true;
            Data::Unknown(value.kind())
        }
        Data::List(elements) => {
            let elements = elements.iter();
            elements.map(|it| without_secrets(it, has_secret)).collect()
        }
        Data::Struct(fields) => {
            let field =
                |(key, it): &(Arc<str>, Data)| (key.clone(), without_secrets(it, has_secret));
            fields.iter().map(field).collect()
        }
        other => other.clone(),
    }
}
