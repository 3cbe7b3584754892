//! Compiles a rule's stored text into a [`Policy`], and answers what the rule reads.

use std::collections::BTreeSet;
use std::sync::Arc;

use pravo_cue::load::{Importer, PackageFiles, ParsedFile};
use pravo_cue::residual::Residual;
use pravo_cue::syntax::ast::DeclKind;
use pravo_cue::{Class, Diagnostic, Diagnostics, Position, Program, Source};
use sha2::{Digest, Sha256};

use super::analysis::{Claim, RuleAnalysis};
use super::hints::{RuleLocation, with_hints};
use super::list::{EntryList, JUDGING};
use super::reads::{ListUse, RuleReads};
use super::text::{SourceMap, is_standard};
use super::{RuleError, Terms};

/// A compiled rule, with its name and the terms on which it is enforced. It is cheap to clone.
#[derive(Clone)]
pub struct Policy {
    pub name: String,
    /// The number of the version, for a policy that a state holds.
    pub seq: Option<u64>,
    pub terms: Terms,
    /// Comes from the declared policy, since a stored version has no description.
    pub description: Option<String>,
    pub(in crate::policy) rule: Arc<CompiledRule>,
    /// Set if messages should cite the author's files, not the stored text.
    pub(super) source_map: Option<Arc<SourceMap>>,
}

/// A rule's text, its compiled program, and the results of analysing its residual, which is the
/// rule reduced once with placeholders for the document's values.
pub(in crate::policy) struct CompiledRule {
    pub file: ParsedFile,
    pub digest: String,
    pub program: Program,
    pub residual: Residual,
    pub reads: RuleReads,
    pub(super) claims: Vec<Claim>,
    /// Whether some document could fail the rule.
    pub(super) constrains: bool,
    pub has_guards: bool,
    names_references: bool,
    names_unknown: bool,
}

/// The SHA-256 of a stored text, as 64 hex digits.
pub fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

impl Policy {
    pub fn compile(
        name: &str,
        seq: Option<u64>,
        text: &str,
        terms: Terms,
    ) -> Result<Policy, RuleError> {
        let name = name.to_owned();
        let file = match ParsedFile::parse(Source::new(&name, text)) {
            Ok(file) => file,
            Err(errors) => return Err(RuleError::Faulty { name, errors }),
        };
        if let Some(import) = file.ast.imports().find(|import| !is_standard(&import.path)) {
            let path = import.path.to_string();
            return Err(RuleError::Import { name, path });
        }
        let package = PackageFiles {
            import_path: name.clone(),
            name: (file.ast.package()).map_or_else(String::new, |ident| ident.name.to_string()),
            files: vec![file.clone()],
        };
        let program = match Program::compile(&package, &mut NoImports) {
            Ok(program) => program,
            Err(errors) => {
                let errors = with_hints(errors, RuleLocation::WholeFile);
                return Err(RuleError::Compile { name, errors });
            }
        };
        let residual = program.reduce(&JUDGING);
        let analysis = RuleAnalysis::of(&residual);
        let rule = CompiledRule {
            file,
            digest: digest(text),
            names_references: program.has_label_or_string("references"),
            names_unknown: program.has_label_or_string("unknown"),
            program,
            residual,
            reads: analysis.reads,
            claims: analysis.claims,
            constrains: analysis.constrains,
            has_guards: analysis.has_guards,
        };
        Ok(Policy {
            name,
            seq,
            terms,
            description: None,
            rule: Arc::new(rule),
            source_map: None,
        })
    }

    /// `NAME@SEQ`, or the bare name outside a state.
    pub fn label(&self) -> String {
        match self.seq {
            Some(seq) => format!("{}@{seq}", self.name),
            None => self.name.clone(),
        }
    }

    /// Whether the judged document should have `resources`, which is costly to build.
    pub fn reads_resources(&self) -> bool {
        self.rule.reads.resources != ListUse::None
    }

    /// Whether the rule names `references`, and so is shown that key of changes and resources.
    pub fn reads_references(&self) -> bool {
        self.rule.names_references
    }

    /// Whether the rule names `unknown`, and so is shown that key of resources.
    pub fn reads_unknown(&self) -> bool {
        self.rule.names_unknown
    }

    /// Whether an input that has no `resources` cannot be judged.
    pub fn needs_resources(&self) -> bool {
        let is_spelled = || {
            self.rule
                .file
                .source
                .text()
                .contains(EntryList::Resources.key())
        };
        self.reads_resources() && (!self.rule.reads.is_unbounded || is_spelled())
    }

    /// The names that the rule compares the `type` of an entry of `resources` with.
    pub fn kinds_in_resources(&self) -> BTreeSet<Arc<str>> {
        let claims = self.rule.claims.iter();
        let own = claims.filter(|claim| claim.path.is_in(EntryList::Resources));
        own.flat_map(Claim::type_names).map(Into::into).collect()
    }

    /// Whether it looks into some entry of `resources` behind a guard that names the type.
    pub fn guards_resources(&self) -> bool {
        let mut claims = self.rule.claims.iter();
        claims.any(|claim| claim.path.is_in(EntryList::Resources) && claim.types().is_some())
    }

    /// The names that the rule compares the `type` of any entry with.
    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.rule.claims.iter().flat_map(Claim::type_names)
    }

    /// The position of the rule's first field, for a finding that has no position of its own.
    pub(in crate::policy) fn start(&self) -> Position {
        let mut decls = self.rule.file.ast.decls.iter();
        let first = decls.find(|decl| matches!(decl.kind, DeclKind::Field(_)));
        self.source_position(Position {
            source: self.rule.file.source.clone(),
            span: first.map(|decl| decl.span).unwrap_or_default(),
        })
    }

    /// Maps a position in the stored text to the author's file, if that is known.
    pub(in crate::policy) fn source_position(&self, position: Position) -> Position {
        let origin = self
            .source_map
            .as_ref()
            .and_then(|map| map.of(position.span));
        origin.unwrap_or(position)
    }

    /// Drops a diagnostic's marks that are outside the rule, and maps the rest to the author's
    /// files.
    pub(in crate::policy) fn map_to_source(&self, diagnostic: &mut Diagnostic) {
        let text = &self.rule.file.source;
        (diagnostic.marks).retain(|mark| Arc::ptr_eq(&mark.position.source, text));
        for mark in &mut diagnostic.marks {
            mark.position = self.source_position(mark.position.clone());
        }
        (diagnostic.marks).dedup_by_key(|mark| mark.position.to_string());
        for cause in &mut diagnostic.causes {
            self.map_to_source(cause);
        }
    }
}

/// An importer that refuses every import, since a stored rule may use only the standard library.
struct NoImports;

impl Importer for NoImports {
    fn import(&mut self, import_path: &str) -> Result<PackageFiles, Diagnostics> {
        let message = format!("{import_path:?} is not in the standard library");
        Err(Diagnostic::new(Class::Source, message).into())
    }
}
