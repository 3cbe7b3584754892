//! Compiles a package after the packages that it imports.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::scope::{Binding, Names, Referent, Scope};
use super::{Compiler, Context, Program, library};
use crate::ir::{Binder, Code, Expr, Labels, Package, PackageId, Site, Target};
use crate::load::{Importer, PackageFiles, ParsedFile};
use crate::syntax::ast::{DeclKind, Import, LabelKind};
use crate::{Class, Diagnostic, Diagnostics, Position, Span, nearest};

/// How many packages may import one another in a row.
const MAX_IMPORT_DEPTH: usize = 200;

struct Linker<'a> {
    code: Code,
    labels: Labels,
    importer: &'a mut dyn Importer,
    /// The id and declared name of each compiled package, by import path as written.
    compiled: FxHashMap<Arc<str>, (PackageId, Arc<str>)>,
    importing: Vec<Arc<str>>,
}

pub fn compile(
    onto: Program,
    main: &PackageFiles,
    importer: &mut dyn Importer,
) -> Result<(Program, PackageId), Diagnostics> {
    let mut linker = Linker {
        code: Arc::unwrap_or_clone(onto.code),
        labels: onto.labels,
        importer,
        compiled: FxHashMap::default(),
        importing: Vec::new(),
    };
    let id = linker.package(main)?;
    let (code, labels) = (Arc::new(linker.code), linker.labels);
    Ok((Program { code, labels }, id))
}

impl Linker<'_> {
    fn package(&mut self, package: &PackageFiles) -> Result<PackageId, Diagnostics> {
        let id = self.code.packages.push(Package {
            import_path: package.import_path.clone(),
            files: Vec::new(),
            context: None,
        });
        // A package that is linked in a second time keeps its one set of hidden fields.
        let is_same =
            |&other: &PackageId| self.code.packages[other].import_path == package.import_path;
        let owner = self.code.packages.ids().find(is_same).unwrap_or(id);
        let scope = self.top_level_fields(package, owner);
        let mut errors = Vec::new();
        let mut embeds = false;
        for file in &package.files {
            let imports = self.imports(file)?;
            let context = Context {
                package: owner,
                source: self.code.sources.push(file.source.clone()),
                scope: scope.clone(),
            };
            self.code.packages[id].context = Some(context.clone());
            let mut compiler = Compiler::new(&mut self.code, &mut self.labels, context);
            let whole = Span {
                start: 0,
                end: file.source.text().len() as u32,
            };
            compiler.check_extern(&file.ast);
            let literal =
                compiler.scoped(imports, false, |c| c.declarations(&file.ast.decls, false));
            embeds |= literal.embeds;
            let literal = compiler.node(Expr::Struct(literal), whole);
            errors.extend(compiler.finish().err().into_iter().flat_map(|e| e.0));
            self.code.packages[id].files.push(literal);
        }
        for &file in self.code.packages[id].files.iter().filter(|_| embeds) {
            if let Expr::Struct(literal) = &mut self.code.nodes[file].expr {
                literal.site = Site::EmbeddingPackage;
            }
        }
        match errors.is_empty() {
            true => Ok(id),
            false => Err(Diagnostics(errors)),
        }
    }

    /// The scope of the top-level fields of all the files, which every file can refer to. At run
    /// time it uses the environment that the referring file opens. So when the package is unified
    /// with something, a reference to another file's field sees the unified value.
    fn top_level_fields(&mut self, package: &PackageFiles, id: PackageId) -> Arc<Scope> {
        let mut names = Names::default();
        for decl in package.files.iter().flat_map(|file| &file.ast.decls) {
            if let DeclKind::Field(field) = &decl.kind
                && let LabelKind::Ident(name) = &field.label.kind
            {
                let target = Target::Field(self.labels.identifier(name, id));
                names.insert(name.clone(), Binding::local(target, Binder::Package));
            }
        }
        Arc::new(Scope {
            parent: None,
            names,
            has_environment: true,
        })
    }

    fn imports(&mut self, file: &ParsedFile) -> Result<Names, Diagnostics> {
        let mut names = Names::default();
        for import in file.ast.imports() {
            let position = Position {
                source: file.source.clone(),
                span: import.span,
            }
            .original();
            let (meaning, own_name) = self.import(import).map_err(|mut errors| {
                for error in errors.0.iter_mut().filter(|error| error.marks.is_empty()) {
                    *error = error.clone().at(position.clone(), "the import");
                }
                errors
            })?;
            let name = import.name.as_ref().map_or(own_name, |n| n.name.clone());
            let must_use = (&*name != "_").then_some(import.span);
            let shadows_field = file.ast.decls.iter().any(|decl| match &decl.kind {
                DeclKind::Field(field) => {
                    matches!(&field.label.kind, LabelKind::Ident(label) if *label == name)
                }
                _ => false,
            });
            let binding = Binding {
                meaning,
                binder: Binder::Import(import.span),
                must_use,
            };
            if must_use.is_some()
                && (names.insert(name.clone(), binding).is_some() || shadows_field)
            {
                let message = format!("{name} redeclared as imported package name");
                let error = Diagnostic::new(Class::Source, message).at(position, "the import");
                return Err(error.into());
            }
        }
        Ok(names)
    }

    fn import(&mut self, import: &Import) -> Result<(Referent, Arc<str>), Diagnostics> {
        let path = &import.path;
        let source_error = |message: String| Diagnostic::new(Class::Source, message);
        let bare = path.split(':').next().unwrap_or_default();
        if let Some(library) = library::paths().find(|library| *library == bare) {
            let name = library.rsplit('/').next().unwrap_or(library);
            return Ok((Referent::Library(library), name.into()));
        }
        if let Some(extension) = self
            .importer
            .extension()
            .filter(|it| it.import_path() == bare)
        {
            let path = self.code.extension.insert(extension).import_path();
            let name = path.rsplit('/').next().unwrap_or(path);
            return Ok((Referent::Extension(path), name.into()));
        }
        if let Some((id, name)) = self.compiled.get(path) {
            return Ok((Referent::Package(*id), name.clone()));
        }
        if self.importing.contains(path) {
            let chain = self.importing.join(" imports ");
            return Err(source_error(format!("import cycle: {chain} imports {path}")).into());
        }
        if self.importing.len() == MAX_IMPORT_DEPTH {
            let message = format!("imports are nested more than {MAX_IMPORT_DEPTH} deep");
            return Err(Diagnostic::new(Class::Limit, message).into());
        }
        let files = self.importer.import(path).map_err(|mut errors| {
            // Only the standard library has paths that do not begin with a domain.
            if !bare.split('/').next().unwrap_or(bare).contains('.') {
                errors = source_error(format!("{path:?} is not in the standard library")).into();
            }
            if let (Some(meant), Some(error)) =
                (nearest(bare, library::paths()), errors.0.first_mut())
            {
                error.hint.get_or_insert(format!("did you mean {meant:?}?"));
            }
            errors
        })?;
        // Two spellings of one path are one package, with one set of hidden fields.
        let same = |(id, name): &&(PackageId, Arc<str>)| {
            self.code.packages[*id].import_path == files.import_path && **name == *files.name
        };
        let id = match self.compiled.values().find(same) {
            Some((id, _)) => *id,
            None => {
                self.importing.push(path.clone());
                let id = self.package(&files)?;
                self.importing.pop();
                id
            }
        };
        let name: Arc<str> = files.name.as_str().into();
        self.compiled.insert(path.clone(), (id, name.clone()));
        Ok((Referent::Package(id), name))
    }
}
