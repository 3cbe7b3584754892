//! Redacts, reveals and prints evaluated CUE data.

use pravo_cue::syntax::descend;
use pravo_cue::{Data, encoding};

use super::Context;
use crate::model::Secrets;

/// Prints data as JSON, with the placeholders of a plan document for unknown and sensitive values.
pub fn print_json(data: &Data, context: &Context) {
    let plain = rewritten(data, &|part| match part {
        Data::Unknown(_) => Some(Data::from_iter([("$unknown", Data::Bool(true))])),
        Data::Sensitive(_) => Some(Data::from_iter([("$sensitive", Data::Bool(true))])),
        _ => None,
    });
    context.out_exact(encoding::json::write(&plain, true) + "\n");
}

/// Removes every sensitive mark.
pub fn revealed(data: &Data) -> Data {
    rewritten(data, &|part| match part {
        Data::Sensitive(inner) => Some(revealed(inner)),
        _ => None,
    })
}

/// Marks as sensitive each string or number that contains a known secret.
pub fn with_copies_marked(data: &Data, secrets: &Secrets) -> Data {
    rewritten(data, &|part| {
        let is_copy = match part {
            Data::String(text) => secrets.occur_in(text),
            Data::Number(number) => secrets.occur_in(&number.to_string()),
            _ => false,
        };
        is_copy.then(|| Data::Sensitive(part.clone().into()))
    })
}

pub fn has_unknown(data: &Data) -> bool {
    descend(|| match data {
        Data::Unknown(_) => true,
        Data::Sensitive(inner) => has_unknown(inner),
        Data::List(elements) => elements.iter().any(has_unknown),
        Data::Struct(fields) => fields.iter().any(|(_, field)| has_unknown(field)),
        _ => false,
    })
}

/// Copies `data`, replacing the outermost parts for which `replace` returns a value.
fn rewritten(data: &Data, replace: &dyn Fn(&Data) -> Option<Data>) -> Data {
    descend(|| match (replace(data), data) {
        (Some(replacement), _) => replacement,
        (None, Data::List(elements)) => elements.iter().map(|e| rewritten(e, replace)).collect(),
        (None, Data::Struct(fields)) => fields
            .iter()
            .map(|(name, field)| (name.clone(), rewritten(field, replace)))
            .collect(),
        (None, other) => other.clone(),
    })
}
