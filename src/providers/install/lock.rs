//! Reads and writes `pravo.lock.cue`, which holds the version and package checksums of each
//! provider, the checksum of each CUE module version, and what each HCL module source resolved to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};
use std::sync::Arc;
use std::{fmt, io};

use pravo_cue::load::{ModuleVersion, read_source};
use pravo_cue::syntax::ast::{Decl, DeclKind, Expr, ExprKind};
use pravo_cue::{Class, Diagnostic, Diagnostics, Position, Source, Span, syntax};
use semver::Version;

use super::{Platform, version};
use crate::atomic_file::write_if_changed;
use crate::model::ProviderSource;

pub const FILE_NAME: &str = crate::files::LOCK_FILE;

#[derive(Clone, Default, PartialEq)]
pub struct LockFile {
    pub providers: BTreeMap<ProviderSource, ProviderPin>,
    pub modules: BTreeMap<ModuleVersion, String>,
    /// The packages of HCL modules, by the name of the folder that holds each.
    pub sources: BTreeMap<String, SourcePin>,
}

/// The package of an HCL module.
#[derive(Clone, Default, PartialEq)]
pub struct SourcePin {
    pub source: String,
    pub constraints: Option<String>,
    pub version: Option<String>,
    pub commit: Option<String>,
    /// Where in the package its registry says that the module is.
    pub directory: Option<String>,
    pub hash: String,
}

/// A provider's locked version, and the checksums of its package for each platform.
#[derive(Clone, PartialEq)]
pub struct ProviderPin {
    pub version: Version,
    pub constraints: Option<String>,
    pub hashes: BTreeMap<Platform, BTreeSet<String>>,
}

impl ProviderPin {
    pub fn new(version: Version) -> ProviderPin {
        ProviderPin {
            version,
            constraints: None,
            hashes: BTreeMap::new(),
        }
    }

    /// Whether a package with these hashes is the locked one. One matching hash is enough. If the
    /// lock has no hashes for the platform yet, any package is accepted.
    pub fn accepts<'h>(
        &self,
        platform: &Platform,
        hashes: impl IntoIterator<Item = &'h String>,
    ) -> bool {
        let pinned = self
            .hashes
            .get(platform)
            .filter(|pinned| !pinned.is_empty());
        pinned.is_none_or(|pinned| hashes.into_iter().any(|hash| pinned.contains(hash)))
    }

    pub fn add(&mut self, platform: &Platform, hashes: impl IntoIterator<Item = String>) {
        self.hashes
            .entry(platform.clone())
            .or_default()
            .extend(hashes);
    }
}

impl LockFile {
    /// A root without the file has an empty lock.
    pub fn read(root: &Path) -> Result<LockFile, Diagnostics> {
        let path = root.join(FILE_NAME);
        if !path.exists() {
            return Ok(LockFile::default());
        }
        let source = read_source(&path, &format!("./{FILE_NAME}"))?;
        let file = syntax::parse(&source)?;
        let reader = LockFileReader(source);
        let mut lock = LockFile::default();
        for (section, entries) in reader.fields(&file.decls)? {
            let is_known = matches!(section, "providers" | "modules" | "sources");
            reader.expect(
                is_known,
                entries.span,
                "only the fields providers, modules and sources",
            )?;
            for (name, entry) in reader.members(entries)? {
                let refuse = |expected| reader.error_at(entry.span, expected);
                if section == "providers" {
                    let source = name.parse().map_err(|_| refuse("a provider source"))?;
                    let is_first = lock.providers.insert(source, reader.pin(entry)?).is_none();
                    reader.expect(is_first, entry.span, "one entry for each provider")?;
                } else if section == "sources" {
                    let is_plain = |b: u8| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_');
                    let is_name = !name.is_empty() && name.bytes().all(is_plain);
                    reader.expect(is_name, entry.span, "a name like s3_bucket")?;
                    let pin = reader.source_pin(entry)?;
                    let is_first = lock.sources.insert(name.to_owned(), pin).is_none();
                    reader.expect(is_first, entry.span, "one entry for each name")?;
                } else {
                    let module = name
                        .parse()
                        .map_err(|_| refuse("a module and its version"))?;
                    let is_first = lock.modules.insert(module, reader.text(entry)?).is_none();
                    reader.expect(is_first, entry.span, "one entry for each module")?;
                }
            }
        }
        Ok(lock)
    }

    pub fn write(&self, root: &Path) -> io::Result<()> {
        write_if_changed(&root.join(FILE_NAME), &self.to_string()).map(drop)
    }
}

/// The file is plain data, so it is read from the syntax tree and never evaluated.
struct LockFileReader(Arc<Source>);

impl LockFileReader {
    fn pin(&self, entry: &Expr) -> Result<ProviderPin, Diagnostic> {
        let members = self.members(entry)?;
        let version = members.iter().find(|(name, _)| *name == "version");
        let (_, version) = version.ok_or_else(|| self.error_at(entry.span, "a field version"))?;
        let parsed = self.text(version)?.parse();
        let mut pin = ProviderPin::new(
            parsed.map_err(|_| self.error_at(version.span, "a version like 1.2.3"))?,
        );
        for &(name, value) in &members {
            match name {
                "version" => self.expect(value.span == version.span, value.span, "one version")?,
                "constraints" => pin.constraints = Some(self.text(value)?),
                "hashes" => {
                    for (platform, hashes) in self.members(value)? {
                        let platform = platform.parse();
                        let platform = platform.map_err(|_| {
                            self.error_at(hashes.span, "a platform like linux_amd64")
                        })?;
                        pin.add(&platform, self.texts(hashes)?);
                    }
                }
                _ => return Err(self.error_at(value.span, "version, constraints or hashes")),
            }
        }
        Ok(pin)
    }

    fn source_pin(&self, entry: &Expr) -> Result<SourcePin, Diagnostic> {
        let mut pin = SourcePin::default();
        let mut seen = BTreeSet::new();
        for (name, value) in self.members(entry)? {
            let text = self.text(value)?;
            let expect = |holds, expected| self.expect(holds, value.span, expected);
            expect(seen.insert(name), "each field once")?;
            match name {
                "source" => pin.source = text,
                "constraints" => pin.constraints = Some(text),
                "version" => {
                    expect(version::of_module(&text).is_some(), "a version like 1.2.3")?;
                    pin.version = Some(text);
                }
                "commit" => {
                    let is_hash = matches!(text.len(), 40 | 64) && hex::decode(&text).is_ok();
                    expect(is_hash, "the whole hash of a commit")?;
                    pin.commit = Some(text);
                }
                "directory" => {
                    let mut parts = Path::new(&text).components();
                    let is_inside = parts.all(|part| matches!(part, Component::Normal(_)));
                    expect(is_inside, "a path inside the package")?;
                    pin.directory = Some(text);
                }
                "hash" => pin.hash = text,
                _ => expect(
                    false,
                    "source, constraints, version, commit, directory or hash",
                )?,
            }
        }
        let is_whole = !pin.source.is_empty() && !pin.hash.is_empty();
        self.expect(is_whole, entry.span, "the fields source and hash")?;
        Ok(pin)
    }

    fn fields<'a>(&self, decls: &'a [Decl]) -> Result<Vec<(&'a str, &'a Expr)>, Diagnostic> {
        let field = |decl: &'a Decl| match &decl.kind {
            DeclKind::Field(field) => Some((&**field.label.name()?, &field.value)),
            _ => None,
        };
        let fields = decls
            .iter()
            .map(|decl| field(decl).ok_or_else(|| self.error_at(decl.span, "a field")));
        fields.collect()
    }

    fn members<'a>(&self, value: &'a Expr) -> Result<Vec<(&'a str, &'a Expr)>, Diagnostic> {
        match &value.kind {
            ExprKind::Struct(block) => self.fields(&block.decls),
            _ => Err(self.error_at(value.span, "a struct")),
        }
    }

    fn texts(&self, value: &Expr) -> Result<Vec<String>, Diagnostic> {
        let ExprKind::List(block) = &value.kind else {
            return Err(self.error_at(value.span, "a list"));
        };
        let texts = block.decls.iter().map(|decl| match &decl.kind {
            DeclKind::Embedding(element) => self.text(element),
            _ => Err(self.error_at(decl.span, "a string")),
        });
        texts.collect()
    }

    fn text(&self, value: &Expr) -> Result<String, Diagnostic> {
        match &value.kind {
            ExprKind::String(text) => Ok(text.value.to_string()),
            _ => Err(self.error_at(value.span, "a string")),
        }
    }

    fn expect(&self, holds: bool, span: Span, expected: &str) -> Result<(), Diagnostic> {
        if holds {
            Ok(())
        } else {
            Err(self.error_at(span, expected))
        }
    }

    fn error_at(&self, span: Span, expected: &str) -> Diagnostic {
        let source = self.0.clone();
        Diagnostic::new(Class::Source, format!("expected {expected}"))
            .at(Position { source, span }, "here")
    }
}

impl fmt::Display for LockFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        writeln!(
            f,
            "// This file is maintained by \"pravo init\". Commit it to version control."
        )?;
        for (source, pin) in &self.providers {
            writeln!(f, "\nproviders: \"{source}\": {{")?;
            match &pin.constraints {
                Some(constraints) => {
                    writeln!(f, "\tversion:     \"{}\"", pin.version)?;
                    writeln!(f, "\tconstraints: {}", quoted(constraints))?;
                }
                None => writeln!(f, "\tversion: \"{}\"", pin.version)?,
            }
            writeln!(f, "\thashes: {{")?;
            for (platform, hashes) in &pin.hashes {
                let hashes: Vec<String> = hashes.iter().map(|hash| quoted(hash)).collect();
                writeln!(f, "\t\t\"{platform}\": [{}]", hashes.join(", "))?;
            }
            writeln!(f, "\t}}\n}}")?;
        }
        for (module, hash) in &self.modules {
            writeln!(f, "\nmodules: \"{module}\": {}", quoted(hash))?;
        }
        for (name, pin) in &self.sources {
            let fields = [
                ("source:", Some(&pin.source)),
                ("constraints:", pin.constraints.as_ref()),
                ("version:", pin.version.as_ref()),
                ("commit:", pin.commit.as_ref()),
                ("directory:", pin.directory.as_ref()),
                ("hash:", Some(&pin.hash)),
            ];
            let fields = || {
                fields
                    .iter()
                    .filter_map(|&(label, text)| Some((label, text?)))
            };
            let width = fields().map(|(label, _)| label.len()).max().unwrap_or(0);
            writeln!(f, "\nsources: \"{name}\": {{")?;
            for (label, text) in fields() {
                writeln!(f, "\t{label:width$} {}", quoted(text))?;
            }
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}
