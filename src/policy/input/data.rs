//! Reads any JSON, YAML or TOML file as plain data. Each of its documents becomes a `create`.

use std::sync::Arc;

use pravo_cue::encoding::{toml, yaml};
use pravo_cue::load::has_extension;
use pravo_cue::{Data, Source};

use super::{InputError, InputKind, ReadOptions, braced_documents, not_an_input, object_locations};
use crate::model::{Action, Mode};
use crate::policy::document::{self, Change, ChangeFlags, Document, KeyValues};

const TYPE: &str = "data";

pub fn read(
    source: &Arc<Source>,
    options: &ReadOptions,
) -> Result<(InputKind, Document), InputError> {
    let name = source.name();
    let mut documents = match name {
        _ if has_extension(name, "toml") => vec![yaml::Document {
            line: 1,
            data: toml::read(source)?,
            item_lines: Vec::new(),
        }],
        _ if has_extension(name, "json") => braced_documents(source)?,
        _ => yaml::documents(source)?,
    };
    documents.retain(|document| document.data != Data::Null);
    if documents.is_empty() {
        return Err(not_an_input(name, "it is empty"));
    }
    let (mut changes, mut resources) = (Vec::new(), Vec::new());
    for (yaml::Document { data, .. }, number) in documents.iter().zip(1..) {
        let addr = match documents.len() {
            1 => name.to_owned(),
            _ => format!("{name}#{number}"),
        };
        let values = vec![("values", data.clone())];
        resources.push(document::resource_entry([&addr, TYPE, name], values));
        let sides = vec![("after", data.clone())];
        changes.push(Change {
            addr: addr.into(),
            mode: Mode::Managed,
            type_name: TYPE.into(),
            name: name.into(),
            action: Action::Create,
            flags: ChangeFlags::default(),
            previous: None,
            details: Arc::new(move || Ok(sides.clone())),
        });
    }
    let document = Document::new(options.now, changes, KeyValues::new());
    let document = document.with_resources_from(|| Ok(Data::from_iter(resources)));
    let lines = documents.iter().map(|document| document.line);
    Ok((InputKind::Data(object_locations(name, lines)), document))
}
