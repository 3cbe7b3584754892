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

/// Puts a blank line before the first declaration, unless there is one.
pub fn with_blank_line(mut decls: Vec<Decl>) -> Vec<Decl> {
    if let Some(first) = decls
        .first_mut()
        .filter(|it| it.above.first().is_none_or(|it| !it.is_empty()))
    {
        first.above.insert(0, String::new());
    }
    decls
}

impl Translator<'_> {
    /// Imports a package, and returns the name that refers to it. If the package's own name is
    /// taken, `noun` is appended.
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

    /// The declarations that the translation needs and that no HCL block corresponds to.
    pub(super) fn preamble(&mut self, has_outputs: bool) -> Vec<Decl> {
        let mut decls = with_blank_line(self.declare_required_providers());
        let string = || cue::Expr::name("string");
        if !self.scope.is_root {
            let meta = [
                ("$from?", string()),
                ("$depends_on?", cue::Expr::literal("[..._]")),
            ];
            // These are always allowed, so a caller need not change when the module stops using
            // them.
            let passed = [
                ("$workspace?", string()),
                ("providers", cue::Expr::literal("{...}")),
            ];
            let empty = ["input", "output"].map(|it| (it, cue::Expr::structure([])));
            let fields = meta.into_iter().chain(passed).chain(empty);
            decls.extend(with_blank_line(
                fields.map(|(label, it)| Decl::bound(label, it)).collect(),
            ));
        }
        if self.interface.uses_workspace {
            let default = cue::Kind::Unary("*", cue::Expr::string(DEFAULT_WORKSPACE).into());
            let value = match !self.options.requires_workspace {
                true => cue::Expr::from(default).binary("|", string()),
                false => string(),
            };
            decls.extend(with_blank_line(vec![
                Decl::bound(WORKSPACE, value)
                    .with_attribute(self.scope.is_root.then_some("@tag(workspace)")),
            ]));
        }
        if self.scope.is_root && has_outputs {
            let fields = [
                Decl::field("name", cue::Expr::name("Name")),
                Decl::field("$hcl", cue::Expr::literal(true)),
            ];
            let output = cue::Expr::name("pravo")
                .member("#Output")
                .binary("&", cue::Expr::structure(fields));
            decls.extend(with_blank_line(vec![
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
            .filter(|it| self.options.is_migration && listed.insert(&it.import_path));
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
        with_blank_line(entries.collect())
    }

    /// Prints one file. In a module the declarations become fields of `#Module`, except for
    /// `$modules` and `$versions`.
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
                with_blank_line(inside)
            });
            let first = forward
                .first_mut()
                .filter(|it| it.above.first().is_some_and(String::is_empty));
            first.map(|it| it.above.remove(0));
            let module = Decl::bound("#Module", cue::Kind::Lines(forward).into());
            outside.extend(with_blank_line(vec![module]));
        }
        let (text, mut originals) = cue::print(&heading, &with_blank_line(outside));
        // Generated text maps to the top of the HCL file, so no message points into the
        // translation.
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

    /// Empty declarations for the `names` that this file uses and other files declare. In CUE a
    /// name is in scope only in a struct literal that declares it. A root's top-level fields are
    /// shared between its files, so it needs these only for types whose names are not identifiers.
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
