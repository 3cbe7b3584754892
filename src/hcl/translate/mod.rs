//! Translates a module from HCL to CUE, file for file.
//!
//! ```hcl
//! resource "aws_subnet" "private" {
//!   count      = length(var.zones)
//!   cidr_block = cidrsubnet(var.cidr, 8, count.index)
//! }
//! ```
//!
//! ```cue
//! aws_subnet: private: [for count_index in hcl.count(hcl.length(var.zones)) {
//!     $aws.#Resource.aws_subnet & hcl.block({cidr_block: hcl.cidrsubnet(var.cidr, 8, count_index)})
//! }]
//! ```
//!
//! A root's declarations are those of its package. A module's are the fields of a definition,
//! `#Module`, to which a caller gives `input` and `providers`. Anything that has no translation is
//! an error, and one run reports all such errors.

mod backend;
mod calls;
mod cue;
mod expression;
mod layout;
mod lifecycle;
mod loops;
mod providers;
mod refactoring;
mod reference;
mod resources;
mod scope;
mod values;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use pravo_cue::load::{PackageFiles, ParsedFile};
use pravo_cue::{Diagnostic, Diagnostics, Position, Source};

pub use backend::{STATE_SUFFIX, WORKSPACE_STATES};
pub use calls::{ModuleCall, module_calls};
pub use cue::identifier;

use super::runtime;
use super::syntax::{self, Attribute, Block, Expr, File, Kind, source_error};
use crate::model::ProviderSource;
use cue::{Comments, Decl};
use expression::{Operand, Shape};
use layout::{SETTINGS_FILE, with_blank_line};
use scope::{Address, Repetition, Scope};

/// The fields of a package that say where its modules come from, and what it asks of providers.
pub const MODULES: &str = "$modules";
pub const REQUIREMENTS: &str = "$versions";

/// Marks the fields of a root's `input` that `.tfvars` files and the environment give values to.
pub const INPUT_ATTRIBUTE: &str = "tfvar";

pub const TEMPLATE_VARIABLES: &str = "variables";
pub const TEMPLATE_RESULT: &str = "result";

pub const DEFAULT_WORKSPACE: &str = "default";
const WORKSPACE: &str = "$workspace";

pub struct Options {
    pub package: String,
    pub is_root: bool,
    /// Whether people will keep and edit the translation. It then has the HCL's comments, and lists
    /// its modules and provider versions.
    pub is_migration: bool,
    /// The modules that this one calls, by the names of the calls.
    pub callees: BTreeMap<String, Callee>,
    /// Commands must name the root's workspace.
    pub requires_workspace: bool,
    /// The root has workspaces other than the default one.
    pub has_workspaces: bool,
}

pub struct Callee {
    pub import_path: String,
    pub source: String,
    pub version: Option<String>,
    pub interface: Arc<Interface>,
}

/// What a module needs from those who call it.
#[derive(Default)]
pub struct Interface {
    /// The provider configurations that it needs, by their labels in `providers`.
    providers: BTreeMap<String, RequiredProvider>,
    pub uses_workspace: bool,
    /// Its constraints on the versions of providers.
    pub requirements: Vec<(ProviderSource, String)>,
}

/// A provider configuration that a module uses and does not configure itself.
#[derive(Clone)]
struct RequiredProvider {
    configuration: providers::Configuration,
    local_name: String,
    /// The module has an empty block for this provider, so it gets an unconfigured instance of its
    /// own unless the caller passes one.
    has_empty_block: bool,
}

pub struct Translation {
    /// Each is named as its file would be, with no directory.
    pub files: Vec<Arc<Source>>,
    pub interface: Interface,
}

struct Translator<'a> {
    options: &'a Options,
    scope: Scope<'a>,
    providers: providers::Providers<'a>,
    interface: Interface,
    /// For each import path, the name that refers to it, and whether that is the package's own
    /// name.
    imports: BTreeMap<String, (String, bool)>,
    locals: HashMap<String, values::LocalState>,
    errors: Vec<Diagnostic>,
    // The context of the expression being translated.
    bindings: Vec<loops::Binding>,
    repetition: Repetition,
    /// `each.key` need not be a string, as in an `import` block.
    has_any_keys: bool,
    has_self: bool,
    /// The expression is within `try` or `can`, where an error affects the result.
    is_in_try: bool,
    /// The expression is in a variable's `validation`, which reads variables unvalidated.
    is_validating: bool,
    /// The resources and modules that the current block has referred to.
    mentioned: BTreeSet<Address>,
}

impl Options {
    pub fn new(package: &str) -> Options {
        Options {
            package: package.to_owned(),
            is_root: false,
            is_migration: false,
            callees: BTreeMap::new(),
            requires_workspace: false,
            has_workspaces: false,
        }
    }
}

pub fn module(files: &[File], options: &Options) -> Result<Translation, Diagnostics> {
    let mut translator = Translator::new(
        options,
        Scope::of(files, options.is_root).map_err(Diagnostics)?,
    );
    translator.read_providers(files);
    let mut by_name = BTreeMap::<String, (&File, Vec<Decl>)>::new();
    let mut add = |name, file, decls| {
        by_name
            .entry(name)
            .or_insert((file, Vec::new()))
            .1
            .extend(with_blank_line(decls))
    };
    let mut settings = Vec::new();
    for file in files {
        let (own, moved_settings) = translator.declarations(file);
        add(file_name(file), file, own);
        settings.extend(with_blank_line(moved_settings));
    }
    let blocks = || files.iter().flat_map(|file| &file.body.blocks);
    let backends = blocks().flat_map(|it| it.body.blocks_of("backend"));
    if options.has_workspaces && !backends.into_iter().any(|it| it.labels == ["s3"]) {
        settings.push(translator.local_state());
    }
    settings.extend(translator.preamble(blocks().any(|it| it.kind == "output")));
    settings.extend(translator.module_sources());
    if let Some(first) = files.first() {
        add(format!("{SETTINGS_FILE}.cue"), first, settings);
    }
    let files = by_name
        .into_iter()
        .map(|(name, (file, decls))| translator.file(&name, &file.source, decls));
    let files = files.collect();
    translator
        .finish()
        .map(|interface| Translation { files, interface })
}

/// The name of a file's translation. It avoids the names that CUE would leave out of the package:
/// those that begin with `_`, or end as those of tests and tools do.
fn file_name(file: &File) -> String {
    let name = file.source.name().rsplit('/').next().unwrap_or_default();
    let stem = syntax::split_name(name)
        .map_or(name, |(stem, _)| stem)
        .trim_start_matches('_');
    let is_left_out = stem.is_empty()
        || stem.ends_with("_test")
        || stem.ends_with("_tool")
        || stem == "pravo.lock";
    format!("{stem}{}.cue", if is_left_out { "-tf" } else { "" })
}

/// A package whose `result` is the template's value, given its `variables`.
pub fn template(source: &Arc<Source>) -> Result<PackageFiles, Diagnostics> {
    let (template, options) = (syntax::parse_template(source)?, Options::new("template"));
    let mut translator = Translator::new(
        &options,
        Scope {
            is_root: true,
            is_template: true,
            ..Scope::default()
        },
    );
    let decls = vec![
        Decl::bound(TEMPLATE_VARIABLES, cue::Expr::literal("_")),
        Decl::bound(
            TEMPLATE_RESULT,
            cue::hcl("value", [translator.argument(&template)]),
        ),
    ];
    let file = translator.file(source.name(), source, decls);
    translator.finish()?;
    let (import_path, name) = (options.package.clone(), options.package.clone());
    Ok(PackageFiles {
        import_path,
        name,
        files: vec![ParsedFile::parse(file)?],
    })
}

/// A file of a root's package that gives its `input` these values, and these unknowns.
pub fn inputs(
    package: &str,
    values: &[Attribute],
    unknown: &[&str],
) -> Result<ParsedFile, Diagnostics> {
    let options = Options::new(package);
    let mut translator = Translator::new(
        &options,
        Scope {
            is_root: true,
            ..Scope::default()
        },
    );
    let decls = values.iter().map(|it| {
        Decl::field(&it.name, translator.value(&it.value))
            .within("input")
            .at(&it.at)
    });
    let unknown = unknown
        .iter()
        .map(|name| Decl::field(name, cue::hcl("unknown", [])).within("input"));
    let decls = decls.chain(unknown).collect();
    let name = "the values of variables";
    let file = translator.file(name, &Source::new(name, name), decls);
    translator.finish()?;
    ParsedFile::parse(file)
}

impl<'a> Translator<'a> {
    fn new(options: &'a Options, scope: Scope<'a>) -> Translator<'a> {
        let built_in = [(runtime::IMPORT_PATH, "hcl"), ("pravo.dev/pravo", "pravo")];
        Translator {
            options,
            scope,
            providers: providers::Providers::default(),
            interface: Interface::default(),
            imports: built_in
                .map(|(path, name)| (path.to_owned(), (name.to_owned(), true)))
                .into(),
            locals: HashMap::new(),
            errors: Vec::new(),
            bindings: Vec::new(),
            repetition: Repetition::One,
            has_any_keys: false,
            has_self: false,
            is_in_try: false,
            is_validating: false,
            mentioned: BTreeSet::new(),
        }
    }

    fn finish(self) -> Result<Interface, Diagnostics> {
        if self.errors.is_empty() {
            Ok(self.interface)
        } else {
            Err(Diagnostics(self.errors))
        }
    }

    /// Translates a file. The second list has the declarations that move to the settings file.
    fn declarations(&mut self, file: &File) -> (Vec<Decl>, Vec<Decl>) {
        let (mut decls, mut are_settings) = (Vec::new(), Vec::new());
        for block in &file.body.blocks {
            let (own, settings) = match &*block.kind {
                "terraform" => self.settings(block),
                "provider" if self.scope.is_root => (Vec::new(), self.provider_block(block)),
                _ => (self.block(block), Vec::new()),
            };
            // In a migration, blank lines are attached together with the comments.
            let own = if self.options.is_migration {
                own
            } else {
                with_blank_line(own)
            };
            are_settings.extend(
                own.iter()
                    .map(|_| false)
                    .chain(settings.iter().map(|_| true)),
            );
            decls.extend(own.into_iter().chain(settings));
        }
        if self.options.is_migration {
            Comments::attach(file, &mut decls);
        }
        // Settings stay where they are if the file holds nothing else.
        let has_others = file
            .body
            .blocks
            .iter()
            .any(|it| !matches!(&*it.kind, "terraform" | "provider"));
        let mut are_settings = are_settings.into_iter();
        decls
            .into_iter()
            .partition(|_| !(are_settings.next() == Some(true) && has_others))
    }

    fn block(&mut self, block: &Block) -> Vec<Decl> {
        match &*block.kind {
            "variable" => self.variable(block),
            "locals" => vec![self.locals(block)],
            "output" => vec![self.output(block)],
            "provider" => self.provider_block(block),
            "module" => Vec::from_iter(self.module_call(block)),
            "moved" => Vec::from_iter(self.moved(block)),
            "removed" => Vec::from_iter(self.removed(block)),
            "import" => Vec::from_iter(self.import(block)),
            "check" => self.check(block),
            _ => vec![self.resource(block, false)],
        }
    }

    /// Runs `work` in the context of the module's top level, then restores the current context.
    fn at_top_level<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        use std::mem::take;
        let around = (
            take(&mut self.bindings),
            take(&mut self.repetition),
            take(&mut self.mentioned),
        );
        let flags = (
            take(&mut self.has_self),
            take(&mut self.is_validating),
            take(&mut self.is_in_try),
        );
        let result = work(self);
        (self.bindings, self.repetition, self.mentioned) = around;
        (self.has_self, self.is_validating, self.is_in_try) = flags;
        result
    }

    /// Records an error, and returns a placeholder so that translation can go on.
    fn refuse(&mut self, message: impl Into<String>, at: &Position) -> Operand {
        self.errors.push(source_error(message, at));
        Shape::Any.with_expr(cue::Expr::literal("_|_"))
    }

    fn refuse_with<T>(&mut self, message: &str, at: &Position) -> Option<T> {
        self.refuse(message, at);
        None
    }

    /// Records an error for each argument and nested block that is not listed.
    fn allow_only(&mut self, block: &Block, arguments: &[&str], blocks: &[&str]) {
        let (kind, body) = (&block.kind, &block.body);
        for it in body
            .attributes
            .iter()
            .filter(|it| !arguments.contains(&&*it.name))
        {
            self.refuse(
                format!(
                    "the argument {} of a {kind} block has no translation",
                    it.name
                ),
                &it.at,
            );
        }
        for it in body.blocks.iter().filter(|it| !blocks.contains(&&*it.kind)) {
            self.refuse(
                format!("a {} block in a {kind} block has no translation", it.kind),
                &it.at,
            );
        }
    }

    /// The value of a required argument. Records an error if it is missing.
    fn required_argument<'b>(&mut self, block: &'b Block, name: &str) -> Option<&'b Expr> {
        let missing = || format!("this {} block has no {name}", block.kind);
        block
            .body
            .value(name)
            .or_else(|| self.refuse_with(&missing(), &block.at))
    }

    /// The elements of an argument that must be a list literal.
    fn list_elements<'b>(&mut self, attribute: &'b Attribute) -> &'b [Expr] {
        match &attribute.value.kind {
            Kind::Tuple(elements) => elements,
            _ => self
                .refuse_with(
                    &format!("{} takes a list, written out", attribute.name),
                    &attribute.at,
                )
                .unwrap_or_default(),
        }
    }
}
