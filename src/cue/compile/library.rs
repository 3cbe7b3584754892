//! Names that no file declares: the predeclared ones and the members of the standard library.

use std::sync::Arc;

use num_bigint::BigInt;

use super::{Compiler, Context};
use crate::ir::{Builtin, Expr, NATIVES};
use crate::number::Number;
use crate::stdlib::{self, Member};
use crate::syntax::ast::BinaryOp;
use crate::{Kind, Source, Span, nearest, syntax};

/// The predeclared names that are worth suggesting for a misspelt reference.
pub const COMMON_NAMES: [&str; 9] = [
    "string", "bytes", "bool", "int", "float", "number", "len", "close", "error",
];

/// The members of `list` that are CUE values.
const COMPARERS: [(&str, &str); 3] = [
    ("Comparer", "{T: _, x: T, y: T, less: bool}"),
    ("Ascending", "{T: number | string, x: T, y: T, less: x < y}"),
    (
        "Descending",
        "{T: number | string, x: T, y: T, less: x > y}",
    ),
];

/// The import paths of the standard library.
pub fn paths() -> impl Iterator<Item = &'static str> {
    let with_functions = stdlib::PACKAGES.iter().map(|package| package.path);
    with_functions.chain(["struct"])
}

/// The names of a package's members.
pub fn members(path: &str) -> impl Iterator<Item = &'static str> {
    let natives = NATIVES.iter().filter(move |it| it.package == path);
    let comparers = COMPARERS.iter().filter(move |_| path == "list");
    let package = stdlib::package(path).into_iter();
    (natives.map(|function| function.name))
        .chain(comparers.map(|(name, _)| *name))
        .chain(package.flat_map(stdlib::Package::names))
}

/// The standard package that `name.member` probably means, for a hint about a missing import.
/// `list.items` suggests none, while the misspelt `list.Contain` suggests `list`.
pub fn likely_import(name: &str, member: &str) -> Option<&'static str> {
    let has_it = |path| {
        members(path).any(|known| known == member)
            || member.starts_with(char::is_uppercase) && nearest(member, members(path)).is_some()
    };
    paths().find(|&path| path.rsplit('/').next() == Some(name) && has_it(path))
}

impl Compiler<'_> {
    pub(super) fn predeclared(&mut self, name: &str, span: Span) -> Option<Expr> {
        if name == "__no_sharing" {
            // A hint to cue's own evaluator, which constrains nothing.
            return Some(Expr::Type(Kind::ANY));
        }
        // With a `__` prefix, a predeclared name can be reached even where a field shadows it.
        let name = name.strip_prefix("__").unwrap_or(name);
        Some(Expr::Type(match name {
            "_" => Kind::ANY,
            "string" => Kind::STRING,
            "bytes" => Kind::BYTES,
            "bool" => Kind::BOOL,
            "int" => Kind::INT,
            "float" => Kind::FLOAT,
            "number" => Kind::NUMBER,
            _ => return self.native("", name).or_else(|| self.range(name, span)),
        }))
    }

    fn native(&mut self, package: &str, name: &str) -> Option<Expr> {
        let function = NATIVES
            .iter()
            .find(|function| function.package == package && function.name == name)?;
        Some(self.builtin(Builtin::Native(function)))
    }

    fn builtin(&mut self, builtin: Builtin) -> Expr {
        Expr::Builtin(self.code.builtins.push(builtin))
    }

    /// The bounds that a predeclared name such as `uint8` or `float32` stands for.
    fn range(&mut self, name: &str, span: Span) -> Option<Expr> {
        let int = |value: BigInt| Number::int(value).ok();
        let float = |largest: &str| {
            let largest = Number::parse_literal(largest).ok()?;
            Some((Kind::NUMBER, largest.neg(), Some(largest)))
        };
        let (kind, min, max) = match name {
            "uint" => (Kind::INT, 0.into(), None),
            "rune" => (Kind::INT, 0.into(), Some(0x10_FFFF.into())),
            "float32" => float("3.40282346638528859811704183484516925440e+38")?,
            "float64" => float("1.797693134862315708145274237317043567981e+308")?,
            _ => {
                let (sign, bits) = name.split_once("int")?;
                let size = ["8", "16", "32", "64", "128"]
                    .iter()
                    .position(|b| *b == bits)?;
                let count = BigInt::from(1) << (8 << size);
                let min: BigInt = match sign {
                    "u" => 0.into(),
                    "" => -&count / 2,
                    _ => return None,
                };
                (Kind::INT, int(min.clone())?, int(min + count - 1))
            }
        };
        let mut parts = vec![self.node(Expr::Type(kind), span)];
        for (op, limit) in [
            (BinaryOp::GreaterEqual, Some(min)),
            (BinaryOp::LessEqual, max),
        ] {
            if let Some(limit) = limit {
                let limit = self.constant(limit.into());
                let limit = self.node(limit, span);
                parts.push(self.node(Expr::Bound(op, limit), span));
            }
        }
        Some(Expr::Conjunction(self.code.operands.extend(parts)))
    }

    pub(super) fn library_member(&mut self, path: &'static str, name: &str, span: Span) -> Expr {
        if let Some(expr) = self.native(path, name) {
            return expr;
        }
        let mut comparers = COMPARERS.iter().filter(|_| path == "list");
        if let Some((_, text)) = comparers.find(|(known, _)| *known == name) {
            return self.library_value(Source::new(format!("list.{name}"), *text));
        }
        let package = stdlib::package(path);
        match package.and_then(|package| package.member(name)) {
            Some(Member::Constant(data)) => self.constant(data),
            Some(Member::Function(function)) => self.builtin(Builtin::Library(function, path)),
            None => {
                let expr =
                    self.report_error(span, format!("package {path:?} has no member {name}"));
                self.suggest(nearest(name, members(path)));
                expr
            }
        }
    }

    fn library_value(&mut self, source: Arc<Source>) -> Expr {
        let parsed = match syntax::parse_expression(&source) {
            Ok(parsed) => parsed,
            Err(errors) => {
                self.errors.extend(errors.0);
                return Expr::Bottom;
            }
        };
        let own = Context {
            package: self.context.package,
            source: self.code.sources.push(source),
            scope: Arc::default(),
        };
        let outer = std::mem::replace(&mut self.context, own);
        let compiled = self.expression(&parsed);
        self.context = outer;
        self.code.expr(compiled)
    }
}
