//! Which files may embed, and from where.

use std::sync::Arc;

use super::Loader;
use crate::Diagnostics;
use crate::load::embed::{self, EmbedDirectory};
use crate::load::{ParsedFile, find_module, load_error};

impl Loader {
    /// Every file that was embedded, under the name that messages give it.
    pub fn embedded(&self) -> impl Iterator<Item = (String, &[u8])> {
        let files = self.embedded.files.iter();
        files.map(|(path, bytes)| (self.name_of(path), &**bytes))
    }

    pub(super) fn with_embedded(
        &mut self,
        mut file: ParsedFile,
    ) -> Result<ParsedFile, Diagnostics> {
        let Some(extern_position) = embed::find_extern(&file)? else {
            return Ok(file);
        };
        let refuse = |message: &str, hint: &str| {
            Diagnostics::from(
                load_error(message)
                    .at(extern_position.clone(), "here")
                    .with_hint(hint),
            )
        };
        let mut scripts = self.scripts.iter();
        let script = scripts.find(|(_, source)| Arc::ptr_eq(source, &file.source));
        let path = match (script, self.path_of(&file)) {
            (Some((path, _)), _) => {
                std::path::absolute(path).map_err(|it| load_error(it.to_string()))?
            }
            _ if file.ast.package().is_none() => {
                return Err(refuse("@extern needs a package clause", "add one after it"));
            }
            (None, Some(path))
                if path.parent().and_then(find_module).is_some() || self.module.is_some() =>
            {
                path.to_owned()
            }
            (None, path) => {
                let hint = match path {
                    Some(_) => "a module is a directory with a cue.mod/module.cue",
                    None => "a file that is named on its own is in none; name its directory",
                };
                return Err(refuse("cannot embed files when not in a module", hint));
            }
        };
        let folder = EmbedDirectory::new(path.parent().unwrap_or(&path).to_owned(), &self.base)?;
        embed::fill(&mut file, &folder, &mut self.embedded)?;
        Ok(file)
    }
}
