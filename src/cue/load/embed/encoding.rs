//! From the bytes of an embedded file to data.

use std::sync::Arc;

use super::super::file::NotText;
use super::super::{decode, load_error};
use crate::encoding::{json, toml, yaml};
use crate::{Data, Diagnostic, Source};

const CHOICES: &str = "type= takes json, yaml, toml, text or binary";

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Json,
    Yaml,
    Toml,
    Text,
    Binary,
}

/// What follows the last dot of a path's last step.
pub fn extension(path: &str) -> Option<&str> {
    let (_, ending) = path.rsplit('/').next()?.rsplit_once('.')?;
    Some(ending)
}

/// The encoding that `kind` states, such as `yaml` or `json+data`, or else the one that the name
/// implies.
pub fn of(name: &str, kind: Option<&str>) -> Result<Encoding, Diagnostic> {
    let refuse = |message: String| load_error(message).with_hint(CHOICES);
    let mut stated = None;
    for word in kind.into_iter().flat_map(|kind| kind.split('+')) {
        let encoding = match word {
            "json" => Encoding::Json,
            "yaml" => Encoding::Yaml,
            "toml" => Encoding::Toml,
            "text" => Encoding::Text,
            "binary" => Encoding::Binary,
            // These name a form of CUE, which makes no difference to data.
            "data" | "dag" | "graph" => continue,
            _ => return Err(refuse(format!("the type {word:?} is not supported"))),
        };
        if stated
            .replace(encoding)
            .is_some_and(|other| other != encoding)
        {
            return Err(refuse("type= names two encodings".to_owned()));
        }
    }
    let implied = match extension(name) {
        Some("json") => Some(Encoding::Json),
        Some("yaml" | "yml") => Some(Encoding::Yaml),
        Some("toml") => Some(Encoding::Toml),
        Some("txt") => Some(Encoding::Text),
        Some("wasm") => Some(Encoding::Binary),
        _ => None,
    };
    let unknown = || refuse(format!("cannot tell from its name how to read {name}"));
    stated.or(implied).ok_or_else(unknown)
}

impl Encoding {
    /// Decodes a file, or gives `None` for YAML with no document. An error has its position in the
    /// message and no mark, so that the file's lines are never shown.
    pub fn decode(self, bytes: &Arc<[u8]>, name: &str) -> Result<Option<Data>, Diagnostic> {
        // cue replaces what is not text with U+FFFD, which would silently corrupt the content.
        let text = || {
            let error = |cause: NotText| load_error(cause.to_string());
            decode(bytes).map_err(|cause| error(cause).with_hint("or embed it with type=binary"))
        };
        let source = || text().map(|text| Source::new(name, text));
        let documents = match self {
            Encoding::Binary => Ok(vec![Data::Bytes(bytes.clone())]),
            Encoding::Text => text().map(|text| vec![Data::String(text.into())]),
            Encoding::Json => source().and_then(|it| Ok(vec![json::read(&it)?])),
            Encoding::Toml => source().and_then(|it| Ok(vec![toml::read(&it)?])),
            Encoding::Yaml => source().and_then(|it| yaml::read(&it)),
        };
        let mut documents = documents.map_err(|mut error| {
            let place = std::mem::take(&mut error.marks).into_iter().next();
            let place = place.map_or_else(|| name.to_owned(), |mark| mark.position.to_string());
            error.message = format!("{place}: {}", error.message);
            error
        })?;
        if documents.len() > 1 {
            let error = load_error(format!("{name} holds more than one document"));
            return Err(error.with_hint("embed it with type=text, and use yaml.UnmarshalStream"));
        }
        Ok(documents.pop())
    }
}

/// The number of values in `data`. Recursion is safe, since the readers limit the depth.
pub fn count(data: &Data) -> usize {
    1 + match data {
        Data::List(elements) => elements.iter().map(count).sum(),
        Data::Struct(fields) => fields.iter().map(|(_, data)| count(data)).sum(),
        _ => 0,
    }
}
