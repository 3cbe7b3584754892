//! Generates a CUE package from a provider's schemas.
//!
//! The loader finds each type by the layout alone and parses it only on demand: inside a
//! top-level `_#Table: {`, a type opens with one tab and closes with one tab, and every line
//! between has at least two. A description must never be able to break that.

use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use super::{Definition, Error, Schemas};
use crate::model::{
    AttrStep, Attribute, Block, Function, Mode, NestedBlock, Nesting, ProviderSource, Shape, Type,
};

/// The `$lifecycle` definitions that end every package. They embed no other definition. That lets
/// `supplement` add them to an older package, where they allow fields that the old ones lack.
const LIFECYCLE: &str = r#"#Lifecycle: {
	create_before_destroy?: bool
	prevent_destroy?:       bool
	destroy?:               bool
	ignore_changes?: [...string]
	replace_triggered_by?: [..._]
	refresh?: "always" | "never" | =~"^[0-9]+(ms|s|m|h|d)$"
	precondition?: [...#Precondition]
	postcondition?: [...#Postcondition]
}

#DataLifecycle: {
	optional?: bool
	precondition?: [...#Precondition]
	postcondition?: [...#Postcondition]
}

#EphemeralLifecycle: {
	precondition?: [...#Precondition]
	postcondition?: [...#Postcondition]
}

// A condition is a boolean, and a message is a string.
#Precondition: {condition: _, error_message: _}
#Postcondition: {self: _, condition: _, error_message: _}
"#;

/// The third line of a generated file. Raise the number when a check needs more from the package.
const FORMAT: &str = "// Format 2.";

/// The flags of the attribute `@pravo(...)`, which state what a field's CUE type cannot.
pub(super) mod flag {
    pub const READ_ONLY: &str = "read_only";
    pub const OPTIONAL: &str = "optional";
    pub const COMPUTED: &str = "computed";
    pub const REQUIRED: &str = "required";
    pub const MIN_ITEMS: &str = "min_items";
    pub const MAX_ITEMS: &str = "max_items";
    pub const SET: &str = "set";
    pub const SENSITIVE: &str = "sensitive";
    pub const WRITE_ONLY: &str = "write_only";
    pub const DEPRECATED: &str = "deprecated";
}

/// Every flag of `@pravo(...)`.
pub const FLAGS: [&str; 10] = [
    flag::SENSITIVE,
    flag::WRITE_ONLY,
    flag::READ_ONLY,
    flag::OPTIONAL,
    flag::COMPUTED,
    flag::REQUIRED,
    flag::MIN_ITEMS,
    flag::MAX_ITEMS,
    flag::SET,
    flag::DEPRECATED,
];

/// The provider and the version that a file was generated from.
pub fn generated_from(text: &str) -> Option<(ProviderSource, &str)> {
    let header = text.lines().next()?.strip_prefix("// Provider ")?;
    let (source, version) = header.split_once(" v")?;
    Some((source.parse().ok()?, version))
}

/// Whether a file is in the format that `generate` writes.
pub fn is_current(text: &str) -> bool {
    text.lines().nth(2) == Some(FORMAT)
}

/// For a file that an earlier pravo generated, the text of a second file that declares the current
/// `#Lifecycle`. `None` if the file already has it.
pub fn supplement(text: &str) -> Option<String> {
    let (source, _) = generated_from(text).filter(|_| !text.ends_with(LIFECYCLE))?;
    Some(format!("package {}\n\n{LIFECYCLE}", source.package_name()))
}

/// The text of `PACKAGE_gen.cue`.
pub fn generate(
    source: &ProviderSource,
    version: &str,
    schemas: &Schemas,
) -> Result<String, Error> {
    let mut out = Printer::new(Some(source));
    out.line(format_args!("// Provider {source} v{version}"));
    out.line(crate::files::GENERATED_LINE);
    out.line(format_args!("{FORMAT}\n"));
    out.line(format_args!("package {}\n", source.package_name()));
    out.provider(schemas.provider());
    for mode in Mode::ALL {
        out.line("");
        out.open(format_args!("_{}: ", mode.table()), schemas.names(mode));
        for name in schemas.names(mode) {
            out.member(mode, name, &schemas.member(mode, name)?);
        }
        out.close();
        out.line("");
    }
    Ok(format!("{}\n{LIFECYCLE}", out.text))
}

/// One type or function as CUE, for people to read.
pub fn describe(mode: Mode, name: &str, definition: &Definition) -> String {
    let mut out = Printer::new(None);
    out.member(mode, name, definition);
    out.text
}

/// A provider's own configuration as CUE, for people to read.
pub fn describe_provider(config: &Block) -> String {
    let mut out = Printer::new(None);
    out.provider(config);
    out.text
}

struct Printer<'a> {
    /// `None` when printing for people, in which case the `$` fields are left out.
    source: Option<&'a ProviderSource>,
    text: String,
    /// For each open struct, the names of the basic types that its fields shadow.
    scopes: Vec<BTreeSet<&'static str>>,
}

impl<'a> Printer<'a> {
    fn new(source: Option<&'a ProviderSource>) -> Printer<'a> {
        Printer {
            source,
            text: String::new(),
            scopes: Vec::new(),
        }
    }

    fn provider(&mut self, config: &Block) {
        self.comment(&config.description);
        self.open("#Provider: ", config.names());
        if let Some(source) = self.source {
            self.line(r#"$kind:   "provider""#);
            self.line(format_args!("$source: \"{source}\""));
            for meta in ["$version", "$path", "$from"] {
                self.line(format_args!("{meta}?: {}", self.basic("string")));
            }
            self.line(format_args!("$hcl?: {}", self.basic("bool")));
        }
        self.fields(config);
        if self.source.is_some() {
            for table in Mode::ALL.map(Mode::table) {
                self.line(format_args!("{table}: _{table}"));
            }
        }
        self.close();
        self.line("");
    }

    fn member(&mut self, mode: Mode, name: &str, definition: &Definition) {
        let heading = match self.source {
            Some(_) => format!("{}: ", AttrStep::from(name)),
            None => format!("{}: {}: ", mode.table(), AttrStep::from(name)),
        };
        match definition {
            Definition::Function(function) => {
                self.comment(&function.description);
                self.open(heading, []);
                self.meta(mode, name);
                self.signature(function);
            }
            Definition::Type(schema) => {
                self.comment(&schema.block.description);
                self.open(heading, schema.block.names());
                self.meta(mode, name);
                self.fields(&schema.block);
            }
        }
        self.close();
        self.line("");
    }

    /// Writes the `$` fields of a type.
    fn meta(&mut self, mode: Mode, name: &str) {
        let Some(source) = self.source else {
            return;
        };
        let kind = if mode == Mode::Managed {
            "resource"
        } else {
            mode.as_str()
        };
        self.line(format_args!("$kind:   \"{kind}\""));
        self.line(format_args!("$type:   {}", serde_json::Value::from(name)));
        self.line(format_args!("$source: \"{source}\""));
        let string = self.basic("string");
        if matches!(mode, Mode::Managed | Mode::Data) {
            self.line(format_args!("$from?: {string}"));
        }
        if mode == Mode::Managed {
            self.line(format_args!("$import?: {string} | {{...}}"));
        }
        if mode != Mode::Call {
            self.line("$depends_on?: [..._]");
        }
        match mode {
            Mode::Managed => self.line("$lifecycle?: #Lifecycle"),
            Mode::Data => self.line("$lifecycle?: #DataLifecycle"),
            Mode::Ephemeral => self.line("$lifecycle?: #EphemeralLifecycle"),
            Mode::Call => {}
        }
        self.line(format_args!("$hcl?: {}", self.basic("bool")));
    }

    fn signature(&mut self, function: &Function) {
        let fixed = function.parameters.iter().map(|parameter| ("", parameter));
        let parameters = fixed.chain(function.variadic.iter().map(|rest| ("...", rest)));
        let names =
            (parameters.clone()).map(|(dots, parameter)| format!("{dots}{}", parameter.name));
        self.comment(&names.collect::<Vec<_>>().join(", "));
        self.write("args: [");
        for (index, (dots, parameter)) in parameters.enumerate() {
            self.write(format_args!("{}{dots}", if index == 0 { "" } else { ", " }));
            self.ty(&parameter.ty);
            self.or_null(parameter.allow_null && parameter.ty != Type::Dynamic);
        }
        self.line("]");
        self.write("result: ");
        self.ty(&function.result);
        self.or_null(function.result != Type::Dynamic);
        self.line("");
    }

    fn fields(&mut self, block: &Block) {
        for name in block.names().collect::<BTreeSet<_>>() {
            if let Some(attribute) = block.attributes.get(name) {
                self.attribute(name, attribute);
            } else if let Some(nested) = block.blocks.get(name) {
                self.block(name, nested);
            }
        }
    }

    fn block(&mut self, name: &str, nested: &NestedBlock) {
        self.comment(&nested.block.description);
        // A block with group nesting always has a value, so it is never required.
        let required = nested.min_items > 0 && nested.nesting != Nesting::Group;
        let limited = nested.max_items > 0 && !nested.is_single();
        // A generated package keeps even a required block optional. As a regular field, an omitted
        // single block would become an empty one.
        let presence = if required && self.source.is_none() {
            ""
        } else {
            "?"
        };
        self.write(format_args!("{}{presence}: ", AttrStep::from(name)));
        self.nested(nested);
        self.flags([
            (flag::REQUIRED, required),
            (
                &format!("{}={}", flag::MIN_ITEMS, nested.min_items),
                required,
            ),
            (
                &format!("{}={}", flag::MAX_ITEMS, nested.max_items),
                limited,
            ),
            (flag::SET, nested.nesting == Nesting::Set),
            (flag::DEPRECATED, nested.block.deprecated),
        ]);
    }

    fn attribute(&mut self, name: &str, attribute: &Attribute) {
        self.comment(&attribute.description);
        let presence = if attribute.required || attribute.computed {
            ""
        } else {
            "?"
        };
        self.write(format_args!("{}{presence}: ", AttrStep::from(name)));
        match &attribute.shape {
            Shape::Type(ty) => self.ty(ty),
            Shape::Nested(nested) => self.nested(nested),
        }
        self.or_null(attribute.computed && !matches!(attribute.shape, Shape::Type(Type::Dynamic)));
        let has_fallback = attribute.optional && attribute.computed;
        let is_set = match &attribute.shape {
            Shape::Type(ty) => matches!(ty, Type::Set(_)),
            Shape::Nested(nested) => nested.nesting == Nesting::Set,
        };
        self.flags([
            (flag::READ_ONLY, attribute.is_read_only()),
            (flag::OPTIONAL, has_fallback),
            (flag::COMPUTED, has_fallback),
            (flag::SET, is_set),
            (flag::SENSITIVE, attribute.sensitive),
            (flag::WRITE_ONLY, attribute.write_only),
            (flag::DEPRECATED, attribute.deprecated),
        ]);
    }

    fn nested(&mut self, nested: &NestedBlock) {
        let (before, after) = match nested.nesting {
            Nesting::Single | Nesting::Group => (String::new(), ""),
            Nesting::List | Nesting::Set => ("[...".to_owned(), "]"),
            Nesting::Map => (format!("{{[{}]: ", self.basic("string")), "}"),
        };
        self.open(before, nested.block.names());
        self.fields(&nested.block);
        self.close();
        self.write(after);
    }

    fn ty(&mut self, ty: &Type) {
        match ty {
            Type::String => self.write(self.basic("string")),
            Type::Number => self.write(self.basic("number")),
            Type::Bool => self.write(self.basic("bool")),
            Type::Dynamic => self.write("_"),
            Type::List(element) | Type::Set(element) => {
                self.write("[...");
                self.ty(element);
                self.write("]");
            }
            Type::Map(element) => {
                self.write(format_args!("{{[{}]: ", self.basic("string")));
                self.ty(element);
                self.write("}");
            }
            Type::Tuple(elements) => {
                self.write("[");
                for (index, element) in elements.iter().enumerate() {
                    self.write(if index == 0 { "" } else { ", " });
                    self.ty(element);
                }
                self.write("]");
            }
            Type::Object(fields) => {
                self.open("", fields.keys().map(|name| &**name));
                for (name, field) in fields {
                    self.write(format_args!("{}?: ", AttrStep::Key(name.clone())));
                    self.ty(field);
                    self.flags([(flag::SET, matches!(field, Type::Set(_)))]);
                }
                self.close();
            }
        }
    }

    fn or_null(&mut self, nullable: bool) {
        self.write(if nullable { " | null" } else { "" });
    }

    /// Writes the flags that are set as `@pravo(...)`, and ends the field's line.
    fn flags<const N: usize>(&mut self, flags: [(&str, bool); N]) {
        let set: Vec<&str> = flags
            .iter()
            .filter(|(_, set)| *set)
            .map(|(name, _)| *name)
            .collect();
        if !set.is_empty() {
            self.write(format_args!(" @pravo({})", set.join(",")));
        }
        self.line("");
    }

    /// The spelling of a basic type in the current scope. A field called `number` shadows the type,
    /// which must then be written `__number`.
    fn basic(&self, name: &str) -> String {
        let hidden = self.scopes.iter().any(|scope| scope.contains(name));
        format!("{}{name}", if hidden { "__" } else { "" })
    }

    fn comment(&mut self, description: &str) {
        for line in description.lines() {
            let line = line.replace(|c: char| c.is_control() || c == '\u{feff}', " ");
            if !line.trim().is_empty() {
                self.line(format_args!("// {}", line.trim()));
            }
        }
    }

    fn open<'n>(&mut self, before: impl Display, fields: impl IntoIterator<Item = &'n str>) {
        self.line(format_args!("{before}{{"));
        let basic = |field| {
            ["string", "number", "bool"]
                .into_iter()
                .find(|basic| *basic == field)
        };
        self.scopes
            .push(fields.into_iter().filter_map(basic).collect());
    }

    fn close(&mut self) {
        self.scopes.pop();
        self.write("}");
    }

    fn write(&mut self, text: impl Display) {
        if self.text.ends_with('\n') {
            self.text.extend(self.scopes.iter().map(|_| '\t'));
        }
        // Writing to a string cannot fail.
        let _ = write!(self.text, "{text}");
    }

    fn line(&mut self, text: impl Display) {
        self.write(format_args!("{text}\n"));
    }
}
