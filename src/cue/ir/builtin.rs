//! The functions that CUE code can name.

use crate::Kind;
use crate::stdlib::Function;

#[derive(Clone, Copy)]
pub enum Builtin {
    /// A pure function of concrete data, and the path of its package.
    Library(&'static Function, &'static str),
    /// A function that the evaluator carries out, because it takes values that may not be concrete.
    Native(&'static NativeFunction),
}

pub struct NativeFunction {
    /// Empty for a predeclared function.
    pub package: &'static str,
    pub name: &'static str,
    pub params: &'static [Kind],
    pub result: Kind,
    pub native: Native,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Native {
    Len,
    Close,
    And,
    Or,
    Div,
    Mod,
    Quo,
    Rem,
    Error,
    MatchN,
    MatchIf,
    Concat,
    Repeat,
    FlattenN,
    Drop,
    Take,
    Slice,
    Reverse,
    Contains,
    UniqueItems,
    MinItems,
    MaxItems,
    ListMatchN,
    Sort,
    IsSorted,
    MinFields,
    MaxFields,
    ValidateJson,
    ValidateYaml,
    ValidateYamlPartial,
}

macro_rules! natives {
    ($($package:literal $name:literal ($($param:ident),*) -> $result:ident = $native:ident;)*) => {
        &[$(NativeFunction {
            package: $package,
            name: $name,
            params: &[$(Kind::$param),*],
            result: Kind::$result,
            native: Native::$native,
        }),*]
    };
}

pub static NATIVES: &[NativeFunction] = natives! {
    "" "len" (SIZED) -> INT = Len;
    "" "close" (STRUCT) -> STRUCT = Close;
    "" "and" (LIST) -> ANY = And;
    "" "or" (LIST) -> ANY = Or;
    "" "div" (INT, INT) -> INT = Div;
    "" "mod" (INT, INT) -> INT = Mod;
    "" "quo" (INT, INT) -> INT = Quo;
    "" "rem" (INT, INT) -> INT = Rem;
    "" "error" (STRING) -> NONE = Error;
    "" "matchN" (ANY, ANY, LIST) -> BOOL = MatchN;
    "" "matchIf" (ANY, ANY, ANY, ANY) -> BOOL = MatchIf;
    "list" "Concat" (LIST) -> LIST = Concat;
    "list" "Repeat" (LIST, INT) -> LIST = Repeat;
    "list" "FlattenN" (LIST, INT) -> LIST = FlattenN;
    "list" "Drop" (LIST, INT) -> LIST = Drop;
    "list" "Take" (LIST, INT) -> LIST = Take;
    "list" "Slice" (LIST, INT, INT) -> LIST = Slice;
    "list" "Reverse" (LIST) -> LIST = Reverse;
    "list" "Contains" (LIST, ANY) -> BOOL = Contains;
    "list" "UniqueItems" (LIST) -> BOOL = UniqueItems;
    "list" "MinItems" (LIST, INT) -> BOOL = MinItems;
    "list" "MaxItems" (LIST, INT) -> BOOL = MaxItems;
    "list" "MatchN" (LIST, ANY, ANY) -> BOOL = ListMatchN;
    "list" "Sort" (LIST, STRUCT) -> LIST = Sort;
    "list" "SortStable" (LIST, STRUCT) -> LIST = Sort;
    "list" "IsSorted" (LIST, STRUCT) -> BOOL = IsSorted;
    "struct" "MinFields" (STRUCT, INT) -> BOOL = MinFields;
    "struct" "MaxFields" (STRUCT, INT) -> BOOL = MaxFields;
    "encoding/json" "Validate" (TEXT, ANY) -> BOOL = ValidateJson;
    "encoding/yaml" "Validate" (TEXT, ANY) -> BOOL = ValidateYaml;
    "encoding/yaml" "ValidatePartial" (TEXT, ANY) -> BOOL = ValidateYamlPartial;
};

impl Builtin {
    pub fn native(self) -> Option<Native> {
        match self {
            Builtin::Library(..) => None,
            Builtin::Native(function) => Some(function.native),
        }
    }

    pub fn params(self) -> &'static [Kind] {
        match self {
            Builtin::Library(function, _) => function.params,
            Builtin::Native(function) => function.params,
        }
    }

    pub fn required_params(self) -> usize {
        match self {
            Builtin::Library(function, _) => function.params.len() - function.optional,
            Builtin::Native(function) => function.params.len(),
        }
    }

    pub fn result(self) -> Kind {
        match self {
            Builtin::Library(function, _) => function.result,
            Builtin::Native(function) => function.result,
        }
    }

    /// Whether a call with this many arguments is a validator: a constraint on the function's first
    /// argument, which the call leaves out.
    pub fn validates_with(self, arguments: usize) -> bool {
        let validator = match self {
            Builtin::Library(function, _) => function.validator,
            Builtin::Native(function) => function.result == Kind::BOOL,
        };
        validator && arguments + 1 == self.required_params()
    }
}

impl PartialEq for Builtin {
    fn eq(&self, other: &Builtin) -> bool {
        match (*self, *other) {
            (Builtin::Library(a, _), Builtin::Library(b, _)) => std::ptr::eq(a, b),
            (Builtin::Native(a), Builtin::Native(b)) => std::ptr::eq(a, b),
            _ => false,
        }
    }
}

impl std::fmt::Display for Builtin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (package, name) = match self {
            Builtin::Library(function, package) => (*package, function.name),
            Builtin::Native(function) => (function.package, function.name),
        };
        match package.rsplit('/').next() {
            Some("") | None => f.write_str(name),
            Some(package) => write!(f, "{package}.{name}"),
        }
    }
}
