//! Puts declarations together into files, with their package clause and imports.

use std::collections::BTreeSet;
use std::sync::Arc;

use pravo_cue::format::quote;
use pravo_cue::{Position, Source, Span};

use super::cue::{self, Decl, DeclKind, Label};
use super::reference::UNVALIDATED;
use super::{DEFAULT_WORKSPACE, MODULES, REQUIREMENTS, Translator, WORKSPACE};

/// The file of a root that has its providers, its modules and the place of its state.
pub const SETTINGS_FILE: &str = "providers";

/// The top-level structs that a file may refer to, and other files declare.
const SHARED: [&str; 8] = [
    "input",
    UNVALIDATED,
    "var",
    "local",
    "data",
    "ephemeral",
    "module",
    "providers",
];

pub fn spaced(mut decls: Vec<Decl>) -> Vec<Decl> {
    if let Some(first) = decls
        .first_mut()
        .filter(|it| it.above.first().is_none_or(|it| !it.is_empty()))
    {
        first.above.insert(0, String::new());
    }
    decls
}

impl Translator<'_> {
    /// The name under which files import a package. `noun` tells it from a field of that name.
    pub(super) fn imported(&mut self, path: &str, package: &str, noun: &str) -> cue::Expr {
        if !self.imports.contains_key(path) {
            let is_taken = |it: &str| {
                self.scope.is_reserved(it) || self.imports.values().any(|(name, _)| name == it)
            };
            let name = match is_taken(package) {
                true => cue::identifier(&format!("{package}_{noun}"), is_taken),
                false => package.to_owned(),
            };
            self.imports
                .insert(path.to_owned(), (name.clone(), name == package));
        }
        cue::Expr::name(&self.imports[path].0)
    }

    /// What no block of the HCL stands for.
    pub(super) fn preamble(&mut self, has_outputs: bool) -> Vec<Decl> {
        let mut decls = spaced(self.needed_providers());
        let string = || cue::Expr::name("string");
        if !self.scope.is_root {
            let meta = [
                ("$from?", string()),
                ("$depends_on?", cue::Expr::literal("[..._]")),
            ];
            // A caller may go on passing what an edit has made needless.
            let passed = [
                ("$workspace?", string()),
                ("providers", cue::Expr::literal("{...}")),
            ];
            let empty = ["input", "output"].map(|it| (it, cue::Expr::structure([])));
            let fields = meta.into_iter().chain(passed).chain(empty);
            decls.extend(spaced(
                fields.map(|(label, it)| Decl::bound(label, it)).collect(),
            ));
        }
        if self.interface.uses_workspace {
            let default = cue::Kind::Unary("*", cue::Expr::string(DEFAULT_WORKSPACE).into());
            let value = match !self.options.requires_workspace {
                true => cue::Expr::from(default).binary("|", string()),
                false => string(),
            };
            decls
                .extend(spaced(vec![Decl::bound(WORKSPACE, value).with_attribute(
                    self.scope.is_root.then_some("@tag(workspace)"),
                )]));
        }
        if self.scope.is_root && has_outputs {
            let fields = [
                Decl::field("name", cue::Expr::name("Name")),
                Decl::field("$hcl", cue::Expr::literal(true)),
            ];
            let output = cue::Expr::name("pravo")
                .member("#Output")
                .binary("&", cue::Expr::structure(fields));
            decls.extend(spaced(vec![
                Decl::bound("[Name=_]", output).within("output"),
            ]));
        }
        decls
    }

    /// `$modules`, which says where the modules that the files import come from.
    pub(super) fn module_sources(&self) -> Vec<Decl> {
        let mut listed = BTreeSet::new();
        let callees = self
            .options
            .callees
            .values()
            .filter(|it| self.options.is_kept && listed.insert(&it.import_path));
        let entries = callees.map(|callee| {
            let source = [
                ("source", Some(&callee.source)),
                ("version", callee.version.as_ref()),
            ];
            let fields = source
                .into_iter()
                .filter_map(|(name, it)| Some(Decl::field(name, cue::Expr::string(it?))));
            let name = callee.import_path.rsplit('/').next().unwrap_or_default();
            Decl::field(name, cue::Expr::structure(fields)).within(MODULES)
        });
        spaced(entries.collect())
    }

    /// A module's declarations are the fields of its `#Module`, but for those that say what it needs.
    pub(super) fn file(&self, name: &str, original: &Arc<Source>, decls: Vec<Decl>) -> Arc<Source> {
        let is_outside = |decl: &Decl| matches!(&decl.kind, DeclKind::Field(Label::Bound(it), ..) if it == MODULES || it == REQUIREMENTS);
        let names = cue::mentioned(&decls);
        let heading = format!(
            "package {}\n{}",
            self.options.package,
            self.import_clause(&names)
        );
        let mut forward = self.forward_declarations(&names, &decls);
        let (mut outside, inside): (Vec<_>, Vec<_>) = decls
            .into_iter()
            .partition(|it| self.scope.is_root || is_outside(it));
        if self.scope.is_root {
            outside.splice(..0, forward);
        } else if !inside.is_empty() {
            forward.extend(if forward.is_empty() {
                inside
            } else {
                spaced(inside)
            });
            let first = forward
                .first_mut()
                .filter(|it| it.above.first().is_some_and(String::is_empty));
            first.map(|it| it.above.remove(0));
            let module = Decl::bound("#Module", cue::Kind::Lines(forward).into());
            outside.extend(spaced(vec![module]));
        }
        let (text, mut originals) = cue::print(&heading, &spaced(outside));
        // What no HCL stands for is put down to the top of the file, never to the translation.
        let top = Position {
            source: original.clone(),
            span: Span::default(),
        };
        originals.push((
            Span {
                start: 0,
                end: u32::MAX,
            },
            top,
        ));
        Source::translated(name, text, originals)
    }

    /// A name is in scope only where a field is declared, and a root's only if it is an identifier.
    fn forward_declarations(&self, names: &BTreeSet<&str>, decls: &[Decl]) -> Vec<Decl> {
        let is_declared = |name: &str| {
            decls
                .iter()
                .any(|it| matches!(&it.kind, DeclKind::Field(Label::Bound(it), ..) if it == name))
        };
        let mut forward = Vec::new();
        for &name in names.iter().filter(|name| !is_declared(name)) {
            let type_name = self
                .scope
                .types()
                .find(|(_, it)| *it == name)
                .map(|(it, _)| it);
            forward.push(match type_name {
                Some(other) if other != name => Decl::bound(
                    &format!("{name}={}", quote(other)),
                    cue::Expr::structure([]),
                ),
                _ if self.scope.is_root => continue,
                _ if name.starts_with('$') => Decl::bound(name, cue::Expr::literal("_")),
                _ if type_name.is_some() || SHARED.contains(&name) => {
                    Decl::bound(name, cue::Expr::structure([]))
                }
                _ => continue,
            });
        }
        forward
    }

    fn import_clause(&self, names: &BTreeSet<&str>) -> String {
        let used = self
            .imports
            .iter()
            .filter(|(_, (name, _))| names.contains(&**name));
        let lines = used.map(|(path, (name, is_own))| match is_own {
            true => quote(path),
            false => format!("{name} {}", quote(path)),
        });
        match &Vec::from_iter(lines)[..] {
            [] => String::new(),
            [only] => format!("\nimport {only}\n"),
            lines => format!("\nimport (\n\t{}\n)\n", lines.join("\n\t")),
        }
    }
}
