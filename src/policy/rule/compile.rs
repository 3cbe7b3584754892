//! A stored text, compiled and ready to judge.

use std::collections::BTreeSet;
use std::sync::Arc;

use pravo_cue::load::{Importer, PackageFiles, ParsedFile};
use pravo_cue::residual::Residual;
use pravo_cue::syntax::ast::DeclKind;
use pravo_cue::{Class, Diagnostic, Diagnostics, Position, Program, Source};
use sha2::{Digest, Sha256};

use super::hints::{Rules, with_hints};
use super::list::{JUDGING, List};
use super::reads::{Reads, Use};
use super::survey::{Claim, Survey};
use super::text::{Origins, is_standard};
use super::{RuleError, Terms};

/// Cheap to clone.
#[derive(Clone)]
pub struct Policy {
    pub name: String,
    /// The number of the version, for a policy that a state holds.
    pub seq: Option<u64>,
    pub terms: Terms,
    /// A version holds none, so it is the declared policy's.
    pub description: Option<String>,
    pub(in crate::policy) rule: Arc<Rule>,
    /// Set if messages should cite the author's files, not the stored text.
    pub(super) origins: Option<Arc<Origins>>,
}

/// A rule is reduced once, and all that is known of it comes from that one form.
pub(in crate::policy) struct Rule {
    pub file: ParsedFile,
    pub digest: String,
    pub program: Program,
    pub residual: Residual,
    pub reads: Reads,
    pub(super) claims: Vec<Claim>,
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
        let program = match Program::compile(&package, &mut Standalone) {
            Ok(program) => program,
            Err(errors) => {
                let errors = with_hints(errors, Rules::WholeFile);
                return Err(RuleError::Compile { name, errors });
            }
        };
        let residual = program.reduce(&JUDGING);
        let survey = Survey::of(&residual);
        let rule = Rule {
            file,
            digest: digest(text),
            names_references: program.spells("references"),
            names_unknown: program.spells("unknown"),
            program,
            residual,
            reads: survey.reads,
            claims: survey.claims,
            constrains: survey.constrains,
            has_guards: survey.has_guards,
        };
        Ok(Policy {
            name,
            seq,
            terms,
            description: None,
            rule: Arc::new(rule),
            origins: None,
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
        self.rule.reads.resources != Use::None
    }

    /// Whether it is shown the `references` of changes and resources.
    pub fn reads_references(&self) -> bool {
        self.rule.names_references
    }

    /// Whether it is shown the `unknown` of resources.
    pub fn reads_unknown(&self) -> bool {
        self.rule.names_unknown
    }

    /// Whether an input that has no `resources` cannot be judged.
    pub fn needs_resources(&self) -> bool {
        let is_spelled = || self.rule.file.source.text().contains(List::Resources.key());
        self.reads_resources() && (!self.rule.reads.is_unbounded || is_spelled())
    }

    /// The names that the rule compares the `type` of an entry of `resources` with.
    pub fn kinds_in_resources(&self) -> BTreeSet<Arc<str>> {
        let claims = self.rule.claims.iter();
        let own = claims.filter(|claim| claim.place.is_in(List::Resources));
        own.flat_map(Claim::type_names).map(Into::into).collect()
    }

    /// Whether it looks into some entry of `resources` behind a guard that names the type.
    pub fn guards_resources(&self) -> bool {
        let mut claims = self.rule.claims.iter();
        claims.any(|claim| claim.place.is_in(List::Resources) && claim.types().is_some())
    }

    /// The names that the rule compares the `type` of any entry with.
    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.rule.claims.iter().flat_map(Claim::type_names)
    }

    /// Where to point if a finding has no place of its own.
    pub(in crate::policy) fn start(&self) -> Position {
        let mut decls = self.rule.file.ast.decls.iter();
        let first = decls.find(|decl| matches!(decl.kind, DeclKind::Field(_)));
        self.cite(Position {
            source: self.rule.file.source.clone(),
            span: first.map(|decl| decl.span).unwrap_or_default(),
        })
    }

    /// A position in the stored text, as messages should cite it.
    pub(in crate::policy) fn cite(&self, position: Position) -> Position {
        let origin = self.origins.as_ref().and_then(|map| map.of(position.span));
        origin.unwrap_or(position)
    }

    /// Keeps the positions that lie in the rule, as messages should cite them.
    pub(in crate::policy) fn cite_in(&self, diagnostic: &mut Diagnostic) {
        let text = &self.rule.file.source;
        (diagnostic.marks).retain(|mark| Arc::ptr_eq(&mark.position.source, text));
        for mark in &mut diagnostic.marks {
            mark.position = self.cite(mark.position.clone());
        }
        (diagnostic.marks).dedup_by_key(|mark| mark.position.to_string());
        for cause in &mut diagnostic.causes {
            self.cite_in(cause);
        }
    }
}

struct Standalone;

impl Importer for Standalone {
    fn import(&mut self, import_path: &str) -> Result<PackageFiles, Diagnostics> {
        let message = format!("{import_path:?} is not in the standard library");
        Err(Diagnostic::new(Class::Source, message).into())
    }
}
