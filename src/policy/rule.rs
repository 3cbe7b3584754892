//! A stored text, compiled and ready to judge.

use std::sync::Arc;

use pravo_cue::load::{Importer, PackageFiles, ParsedFile};
use pravo_cue::screen::Screen;
use pravo_cue::syntax::ast::{Decl, DeclKind, Expr, ExprKind};
use pravo_cue::{Class, Diagnostic, Diagnostics, Position, Program, Source, stdlib};
use sha2::{Digest, Sha256};

use super::list::List;
use super::text::{Origins, scope};
use super::{RuleError, Terms, vet};

/// Cheap to clone.
#[derive(Clone)]
pub struct Policy {
    pub name: String,
    /// The number of the version, for a policy that a state holds.
    pub seq: Option<u64>,
    pub terms: Terms,
    /// A version holds none, so it is the declared policy's.
    pub description: Option<String>,
    pub(super) rule: Arc<Rule>,
    /// Set if messages should cite the author's files, not the stored text.
    pub(super) origins: Option<Arc<Origins>>,
}

pub(super) struct Rule {
    pub file: ParsedFile,
    pub screen: Screen,
    pub digest: String,
    pub changes: Use,
    pub resources: Use,
}

/// What a rule does with a list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Use {
    None,
    /// Only `[...T]`, so each element can be judged without the others.
    Templates,
    Whole,
}

impl Rule {
    /// Whether a change or a resource can be judged without any of the others.
    pub fn is_local(&self) -> bool {
        self.changes != Use::Whole && self.resources != Use::Whole
    }

    /// Whether judging the changes leaves the resources still to be judged.
    pub fn takes_resources_in_shares(&self) -> bool {
        self.is_local() && self.resources == Use::Templates
    }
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
            Err(errors) => return Err(RuleError::Compile { name, errors }),
        };
        let resources = match use_of(List::Resources, &file.ast.decls) {
            _ if !vet::names_resources(&file) => Use::None,
            Use::Templates => Use::Templates,
            Use::None | Use::Whole => Use::Whole,
        };
        let rule = Rule {
            changes: use_of(List::Changes, &file.ast.decls),
            resources,
            digest: digest(text),
            screen: Screen::new(program),
            file,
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

    /// Whether the judged document needs `resources`, which is costly to build.
    pub fn names_resources(&self) -> bool {
        self.rule.resources != Use::None
    }

    /// Where to point if a finding has no place of its own.
    pub(super) fn start(&self) -> Position {
        let mut decls = self.rule.file.ast.decls.iter();
        let first = decls.find(|decl| matches!(decl.kind, DeclKind::Field(_)));
        self.cite(Position {
            source: self.rule.file.source.clone(),
            span: first.map(|decl| decl.span).unwrap_or_default(),
        })
    }

    /// A position in the stored text, as messages should cite it.
    pub(super) fn cite(&self, position: Position) -> Position {
        let origin = self.origins.as_ref().and_then(|map| map.of(position.span));
        origin.unwrap_or(position)
    }

    /// Keeps the positions that lie in the rule, as messages should cite them.
    pub(super) fn cite_in(&self, diagnostic: &mut Diagnostic) {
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

pub(super) fn is_standard(import_path: &str) -> bool {
    let path = import_path.split(':').next().unwrap_or(import_path);
    path == "struct" || stdlib::package(path).is_some()
}

struct Standalone;

impl Importer for Standalone {
    fn import(&mut self, import_path: &str) -> Result<PackageFiles, Diagnostics> {
        let message = format!("{import_path:?} is not in the standard library");
        Err(Diagnostic::new(Class::Source, message).into())
    }
}

fn use_of(list: List, decls: &[Decl]) -> Use {
    let reads_list = |decl: &Decl| {
        let mut reads = false;
        (decl.kind).each_child(&mut |child| reads |= scope::mentions(child, list.key()));
        reads
    };
    match decls.iter().any(reads_list) {
        true => Use::Whole,
        false => declared_use(list, decls),
    }
}

fn declared_use(list: List, decls: &[Decl]) -> Use {
    let in_struct = |expr: &Expr| match &expr.kind {
        ExprKind::Struct(block) => declared_use(list, &block.decls),
        _ => Use::Whole,
    };
    let uses = decls.iter().map(|decl| match &decl.kind {
        DeclKind::Field(field) => match field.label.name() {
            Some(name) if &**name != list.key() => Use::None,
            Some(_) if field.alias.is_none() && is_template(&field.value) => Use::Templates,
            _ => Use::Whole,
        },
        DeclKind::Embedding(expr) => in_struct(expr),
        DeclKind::Comprehension(comprehension) => in_struct(&comprehension.body),
        _ => Use::None,
    });
    uses.max().unwrap_or(Use::None)
}

fn is_template(expr: &Expr) -> bool {
    let ExprKind::List(block) = &expr.kind else {
        return false;
    };
    matches!(&block.decls[..], [only] if matches!(only.kind, DeclKind::Ellipsis(_)))
}
