//! Translates expressions.
//!
//! CUE's own operators read best, but they convert nothing and know no sets. So they are written
//! only where the shapes of the operands show that they mean what HCL's do. Everywhere else the
//! translation calls `pravo.dev/hcl`.

use std::str::FromStr;

use bigdecimal::BigDecimal;
use pravo_cue::Position;
use pravo_cue::syntax::descend;
use unicode_normalization::UnicodeNormalization;

use super::Translator;
use super::cue::{self, Decl, Kind as Cue, Label, StringPiece, hcl};
use crate::hcl::functions;
use crate::hcl::syntax::{BinaryOperator, Call, Expr, Kind, TemplatePart, UnaryOperator};
use crate::hcl::value::Type;

/// A literal with more digits, or a larger exponent, is left to `tonumber`.
const MAX_DIGITS: u64 = 30;
/// CUE writes a smaller number with an exponent, and HCL never does.
const MAX_LEADING_ZEROS: i64 = 5;

/// What is known statically of a value's type. A value of any shape may also be null or unknown.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Null,
    Bool,
    Integer,
    Number,
    String,
    /// `Tuple` and `Object` are a list and a struct that CUE's own syntax makes.
    Tuple,
    Object,
    /// `List`, `Map` and `Typed` carry the HCL types that `pravo.dev/hcl` gave them, as do all
    /// their members.
    List,
    Map,
    Typed,
    /// A reference to nodes themselves. A field that held it directly would declare them a second
    /// time, so it goes through `hcl.value`.
    Nodes,
    Any,
}

/// A translated expression and its shape.
#[derive(Clone)]
pub struct Operand {
    pub expr: cue::Expr,
    pub shape: Shape,
}

impl Shape {
    pub fn of(ty: &Type) -> Shape {
        match ty {
            Type::String => Shape::String,
            Type::Number => Shape::Number,
            Type::Bool => Shape::Bool,
            Type::List(_) | Type::Tuple(_) => Shape::List,
            Type::Map(_) | Type::Object(_) => Shape::Map,
            Type::Set(_) | Type::Dynamic => Shape::Typed,
        }
    }

    pub fn is_typed(self) -> bool {
        matches!(self, Shape::List | Shape::Map | Shape::Typed)
    }

    pub fn of_members(self) -> Shape {
        if self.is_typed() {
            Shape::Typed
        } else {
            Shape::Any
        }
    }

    fn is_number(self) -> bool {
        matches!(self, Shape::Integer | Shape::Number)
    }

    fn is_scalar(self) -> bool {
        self.is_number() || matches!(self, Shape::Null | Shape::Bool | Shape::String)
    }

    /// Pairs an expression with this shape.
    pub fn with_expr(self, expr: cue::Expr) -> Operand {
        Operand { expr, shape: self }
    }
}

impl Operand {
    /// The expression as the value of a field or an element.
    pub fn into_value(self) -> cue::Expr {
        self.converted(self.shape != Shape::Nodes, "value")
    }

    pub fn into_bool(self) -> cue::Expr {
        self.converted(self.shape == Shape::Bool, "tobool")
    }

    pub fn into_string(self) -> cue::Expr {
        self.converted(self.shape == Shape::String, "tostring")
    }

    pub fn into_index(self) -> cue::Expr {
        self.converted(self.shape == Shape::Integer, "tonumber")
    }

    /// The expression as the source of a `for` clause.
    pub fn into_items(self) -> cue::Expr {
        self.converted(self.shape.is_typed() || self.shape == Shape::Tuple, "items")
    }

    pub fn into_label(self) -> Label {
        Label::Computed(match self.shape {
            Shape::String => self.expr,
            _ => Cue::String(vec![StringPiece::Value(self.expr)]).into(),
        })
    }

    /// The expression itself if `is_ready`, and otherwise wrapped in a call of `function`.
    fn converted(&self, is_ready: bool, function: &str) -> cue::Expr {
        let (expr, origin) = (self.expr.clone(), self.expr.origin.clone());
        if is_ready {
            expr
        } else {
            cue::Expr {
                origin,
                ..hcl(function, [expr])
            }
        }
    }
}

impl Translator<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> cue::Expr {
        self.operand(expr).into_value()
    }

    /// Translates an argument of a function of `pravo.dev/hcl`, which needs no conversion.
    pub(super) fn argument(&mut self, expr: &Expr) -> cue::Expr {
        self.operand(expr).expr
    }

    /// Translates an operand of a CUE operation that would evaluate only a part of a literal.
    /// Within `try` or `can`, the literal is evaluated in full, so that an error in the rest is
    /// seen.
    pub(super) fn strict_operand(&mut self, expr: &Expr) -> Operand {
        let operand = self.operand(expr);
        match operand.expr.kind {
            Cue::List(_) if self.is_in_try => Shape::List.with_expr(hcl("value", [operand.expr])),
            Cue::Struct(_) if self.is_in_try => Shape::Map.with_expr(hcl("value", [operand.expr])),
            _ => operand,
        }
    }

    pub(super) fn operand(&mut self, expr: &Expr) -> Operand {
        let Operand {
            expr: translated,
            shape,
        } = descend(|| match &expr.kind {
            Kind::Null => Shape::Null.with_expr(cue::Expr::literal("null")),
            Kind::Bool(flag) => Shape::Bool.with_expr(cue::Expr::literal(flag)),
            Kind::Number(written) => number(written),
            Kind::Template(parts) => Shape::String.with_expr(self.template(parts)),
            Kind::Tuple(elements) => {
                Shape::Tuple.with_expr(cue::Expr::list(elements.iter().map(|it| self.value(it))))
            }
            Kind::Object(entries) => self.object(entries, &expr.at),
            Kind::Name(name) => self.reference(name, &[], &expr.at),
            Kind::Traversal(start, steps) => match &start.kind {
                Kind::Name(name) => self.reference(name, steps, &expr.at),
                _ => {
                    let start = self.strict_operand(start);
                    self.traverse(start, steps)
                }
            },
            Kind::Call(call) => self.call(call, &expr.at),
            Kind::Unary(operator, operand) => self.unary(*operator, operand),
            Kind::Binary(operator, operands) => self.binary(*operator, operands),
            Kind::Conditional(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|it| self.operand(it));
                let is_settled = then.shape == otherwise.shape && then.shape.is_scalar();
                let shape = if is_settled { then.shape } else { Shape::Typed };
                shape.with_expr(hcl("cond", [condition.expr, then.expr, otherwise.expr]))
            }
            Kind::For(it) => self.for_expression(it, &expr.at),
        });
        shape.with_expr(translated.at(&expr.at))
    }

    /// Translates an object literal. In HCL the last of two equal keys wins, where CUE would unify
    /// their values, so keys that may repeat go into separate arguments of `merge`.
    fn object(&mut self, entries: &[(Expr, Expr)], at: &Position) -> Operand {
        let mut groups: Vec<Vec<Decl>> = vec![Vec::new()];
        let (mut spelled, mut follows_computed) = (std::collections::HashSet::new(), false);
        for (key, value) in entries {
            let name = key.as_text().map(|name| name.nfc().collect::<String>());
            let may_repeat =
                follows_computed || name.as_ref().is_none_or(|it| !spelled.insert(it.clone()));
            follows_computed = name.is_none();
            let label =
                name.map_or_else(|| self.operand(key).into_label(), |it| Label::Data(it, ""));
            let whole = Position {
                span: key.at.span.to(value.at.span),
                ..key.at.clone()
            };
            let field = Decl::labelled(label, self.value(value)).at(&whole);
            match groups
                .last_mut()
                .filter(|last| last.is_empty() || !may_repeat)
            {
                Some(last) => last.push(field),
                None => groups.push(vec![field]),
            }
        }
        match <[_; 1]>::try_from(groups) {
            // Some `$` fields are special to pravo, but not in the result of a function.
            Ok([fields]) if spelled.iter().any(|key| key.starts_with('$')) => {
                Shape::Map.with_expr(hcl("value", [cue::Expr::structure(fields).at(at)]))
            }
            Ok([fields]) => Shape::Object.with_expr(cue::Expr::structure(fields).at(at)),
            Err(groups) => {
                Shape::Map.with_expr(hcl("merge", groups.into_iter().map(cue::Expr::structure)))
            }
        }
    }

    pub(super) fn template(&mut self, parts: &[TemplatePart]) -> cue::Expr {
        let pieces = parts.iter().map(|part| match part {
            TemplatePart::Text(text) => StringPiece::Text(text.nfc().collect()),
            TemplatePart::Value(value) => match self.argument(value) {
                cue::Expr {
                    kind: Cue::String(ref inner),
                    ..
                } if let [StringPiece::Text(text)] = &inner[..] => StringPiece::Text(text.clone()),
                other => StringPiece::Value(other),
            },
            TemplatePart::If(condition, then, otherwise) => {
                let [then, otherwise] = [then, otherwise].map(|it| descend(|| self.template(it)));
                StringPiece::Value(
                    hcl("cond", [self.argument(condition), then, otherwise]).at(&condition.at),
                )
            }
            TemplatePart::For(over, body) => {
                let (clause, body) = self.in_loop(over, |this| descend(|| this.template(body)));
                let rounds = Cue::List(vec![Decl::comprehension(vec![clause], body)]);
                StringPiece::Value(hcl("join", [cue::Expr::string(""), rounds.into()]))
            }
        });
        Cue::String(pieces.collect()).into()
    }

    fn call(&mut self, call: &Call, at: &Position) -> Operand {
        let outer = self.is_in_try;
        self.is_in_try |= call
            .name
            .last()
            .is_some_and(|it| it == "try" || it == "can");
        let mut arguments = Vec::from_iter(call.arguments.iter().map(|it| self.argument(it)));
        self.is_in_try = outer;
        let names = Vec::from_iter(call.name.iter().map(String::as_str));
        let name = match names[..] {
            [name] | ["core", name] => name,
            ["provider", "terraform", name] if functions::find(name).is_some() => name,
            ["provider", provider, name] | ["provider", provider, _, name] => {
                let source = self.function_provider(provider, at);
                arguments.splice(..0, [&*source, name].map(cue::Expr::string));
                "provider"
            }
            _ => "",
        };
        let shape = match functions::find(name) {
            _ if name == "provider" && names.len() > 2 || name == "try" && !call.expands => {
                Shape::Typed
            }
            _ if name == "can" && !call.expands => Shape::Bool,
            Some(_) if name == "ephemeralasnull" && self.scope.has_ephemerals() => {
                let message = "ephemeralasnull has no translation beside ephemeral values";
                return self.refuse(message, at);
            }
            Some(_) if matches!(name, "length" | "index") => Shape::Integer,
            Some(function) => function.returns.map_or(Shape::Typed, |ty| Shape::of(&ty())),
            None => {
                let meant = pravo_cue::nearest(name, functions::all().map(|it| it.name));
                let hint = meant
                    .map(|it| format!("; did you mean {it}?"))
                    .unwrap_or_default();
                return self.refuse(
                    format!("there is no function {}{hint}", names.join("::")),
                    at,
                );
            }
        };
        shape.with_expr(match call.expands {
            true => hcl(
                "spread",
                [cue::Expr::string(name)].into_iter().chain(arguments),
            ),
            false => hcl(name, arguments),
        })
    }

    fn unary(&mut self, operator: UnaryOperator, operand: &Expr) -> Operand {
        let Operand { expr, shape } = self.operand(operand);
        match (operator, shape) {
            (UnaryOperator::Not, Shape::Bool) => {
                shape.with_expr(Cue::Unary("!", expr.into()).into())
            }
            (UnaryOperator::Not, _) => Shape::Bool.with_expr(hcl("not", [expr])),
            (UnaryOperator::Neg, Shape::Integer) if has_literal(operand) => {
                shape.with_expr(Cue::Unary("-", expr.into()).into())
            }
            (UnaryOperator::Neg, _) => Shape::Number.with_expr(hcl("negate", [expr])),
        }
    }

    fn binary(&mut self, operator: BinaryOperator, operands: &[Expr; 2]) -> Operand {
        use BinaryOperator as Op;
        let [left, right] = operands.each_ref().map(|it| self.strict_operand(it));
        let are_numbers = left.shape.is_number() && right.shape.is_number();
        let are_integers = left.shape == Shape::Integer && right.shape == Shape::Integer;
        let has_scalar = left.shape.is_scalar() || right.shape.is_scalar();
        let number = if are_integers {
            Shape::Integer
        } else {
            Shape::Number
        };
        let is_exact = are_integers && operands.iter().any(has_literal);
        let (is_native, function, shape) = match operator {
            Op::Plus => (is_exact, "add", number),
            Op::Minus => (is_exact, "subtract", number),
            Op::Mul => (is_exact, "multiply", number),
            Op::Div => (false, "divide", Shape::Number),
            Op::Mod => (false, "modulo", Shape::Number),
            Op::Eq | Op::NotEq => (has_scalar, "equal", Shape::Bool),
            Op::Less => (are_numbers, "less", Shape::Bool),
            Op::LessEq => (are_numbers, "less_or_equal", Shape::Bool),
            Op::Greater => (are_numbers, "greater", Shape::Bool),
            Op::GreaterEq => (are_numbers, "greater_or_equal", Shape::Bool),
            Op::And => (false, "and", Shape::Bool),
            Op::Or => (false, "or", Shape::Bool),
        };
        let is_chain = matches!(operands[0].kind, Kind::Binary(first @ (Op::And | Op::Or), _) if first == operator);
        shape.with_expr(match left.expr.kind {
            Cue::Call(_, earlier) if is_chain => {
                hcl(function, earlier.into_iter().chain([right.expr]))
            }
            _ if is_native => left.expr.binary(operator.as_str(), right.expr),
            _ if operator == Op::NotEq => {
                Cue::Unary("!", hcl(function, [left.expr, right.expr]).into()).into()
            }
            _ => hcl(function, [left.expr, right.expr]),
        })
    }
}

/// Whether some operand is a number literal. Such arithmetic has the full precision that CUE's own
/// ints are taken to have. Arithmetic on counts alone has less, which shows in a later quotient.
fn has_literal(expr: &Expr) -> bool {
    descend(|| match &expr.kind {
        Kind::Number(_) => true,
        Kind::Unary(_, operand) => has_literal(operand),
        Kind::Binary(_, operands) => operands.iter().rev().any(has_literal),
        _ => false,
    })
}

fn number(written: &str) -> Operand {
    let parsed = BigDecimal::from_str(written).ok().map(|it| it.normalized());
    let is_plain = |it: &BigDecimal| {
        let (digits, scale) = (it.digits(), it.fractional_digit_count());
        digits.saturating_add_signed(scale.min(0).saturating_neg()) <= MAX_DIGITS
            && scale - digits as i64 <= MAX_LEADING_ZEROS
    };
    match parsed.filter(is_plain) {
        Some(number) if number.is_integer() => {
            Shape::Integer.with_expr(cue::Expr::literal(number.to_plain_string()))
        }
        Some(number) => Shape::Number.with_expr(cue::Expr::literal(number.to_plain_string())),
        None => Shape::Number.with_expr(hcl("tonumber", [cue::Expr::string(written)])),
    }
}
