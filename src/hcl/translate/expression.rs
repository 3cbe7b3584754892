//! Expressions.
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
use super::cue::{self, Decl, Kind as Cue, Label, Piece, hcl};
use crate::hcl::functions;
use crate::hcl::syntax::{BinaryOperator, Call, Expr, Kind, Part, UnaryOperator};
use crate::hcl::value::Type;

/// A literal with more digits, or a larger exponent, is left to `tonumber`.
const MOST_DIGITS: u64 = 30;
/// CUE writes a smaller number with an exponent, and HCL never does.
const MOST_LEADING_ZEROS: i64 = 5;

/// What is known of a value without evaluating it. It may always be null or unknown instead.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Null,
    Bool,
    Integer,
    Number,
    String,
    /// A list or a struct that CUE's own syntax makes.
    Tuple,
    Object,
    /// These three have the types that `pravo.dev/hcl` gave them, as have all their members.
    List,
    Map,
    Typed,
    /// Nodes themselves, which a field that held them would declare a second time.
    Nodes,
    Any,
}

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

    pub fn has(self, expr: cue::Expr) -> Operand {
        Operand { expr, shape: self }
    }
}

impl Operand {
    /// For a field or an element.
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

    /// For a `for` clause.
    pub fn into_items(self) -> cue::Expr {
        self.converted(self.shape.is_typed() || self.shape == Shape::Tuple, "items")
    }

    pub fn into_label(self) -> Label {
        Label::Computed(match self.shape {
            Shape::String => self.expr,
            _ => Cue::String(vec![Piece::Value(self.expr)]).into(),
        })
    }

    fn converted(&self, is_so: bool, function: &str) -> cue::Expr {
        let (expr, origin) = (self.expr.clone(), self.expr.origin.clone());
        if is_so {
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

    /// For a function of `pravo.dev/hcl`, which takes anything.
    pub(super) fn argument(&mut self, expr: &Expr) -> cue::Expr {
        self.operand(expr).expr
    }

    /// For a form of CUE's that would look at only a part of a literal, and so miss an error in the rest.
    pub(super) fn whole(&mut self, expr: &Expr) -> Operand {
        let operand = self.operand(expr);
        match operand.expr.kind {
            Cue::List(_) if self.is_tried => Shape::List.has(hcl("value", [operand.expr])),
            Cue::Struct(_) if self.is_tried => Shape::Map.has(hcl("value", [operand.expr])),
            _ => operand,
        }
    }

    pub(super) fn operand(&mut self, expr: &Expr) -> Operand {
        let Operand {
            expr: translated,
            shape,
        } = descend(|| match &expr.kind {
            Kind::Null => Shape::Null.has(cue::Expr::literal("null")),
            Kind::Bool(flag) => Shape::Bool.has(cue::Expr::literal(flag)),
            Kind::Number(written) => number(written),
            Kind::Template(parts) => Shape::String.has(self.template(parts)),
            Kind::Tuple(elements) => {
                Shape::Tuple.has(cue::Expr::list(elements.iter().map(|it| self.value(it))))
            }
            Kind::Object(entries) => self.object(entries, &expr.at),
            Kind::Name(name) => self.reference(name, &[], &expr.at),
            Kind::Traversal(start, steps) => match &start.kind {
                Kind::Name(name) => self.reference(name, steps, &expr.at),
                _ => {
                    let start = self.whole(start);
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
                shape.has(hcl("cond", [condition.expr, then.expr, otherwise.expr]))
            }
            Kind::For(it) => self.for_expression(it, &expr.at),
        });
        shape.has(translated.at(&expr.at))
    }

    /// Of equal keys the last counts, where CUE would unify their values.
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
            // pravo has a meaning for some such fields, but not in what a function gives.
            Ok([fields]) if spelled.iter().any(|key| key.starts_with('$')) => {
                Shape::Map.has(hcl("value", [cue::Expr::structure(fields).at(at)]))
            }
            Ok([fields]) => Shape::Object.has(cue::Expr::structure(fields).at(at)),
            Err(groups) => {
                Shape::Map.has(hcl("merge", groups.into_iter().map(cue::Expr::structure)))
            }
        }
    }

    pub(super) fn template(&mut self, parts: &[Part]) -> cue::Expr {
        let pieces = parts.iter().map(|part| match part {
            Part::Text(text) => Piece::Text(text.nfc().collect()),
            Part::Value(value) => match self.argument(value) {
                cue::Expr {
                    kind: Cue::String(ref inner),
                    ..
                } if let [Piece::Text(text)] = &inner[..] => Piece::Text(text.clone()),
                other => Piece::Value(other),
            },
            Part::If(condition, then, otherwise) => {
                let [then, otherwise] = [then, otherwise].map(|it| descend(|| self.template(it)));
                Piece::Value(
                    hcl("cond", [self.argument(condition), then, otherwise]).at(&condition.at),
                )
            }
            Part::For(over, body) => {
                let (clause, body) = self.looping(over, |this| descend(|| this.template(body)));
                let rounds = Cue::List(vec![Decl::comprehension(vec![clause], body)]);
                Piece::Value(hcl("join", [cue::Expr::string(""), rounds.into()]))
            }
        });
        Cue::String(pieces.collect()).into()
    }

    fn call(&mut self, call: &Call, at: &Position) -> Operand {
        let outer = self.is_tried;
        self.is_tried |= call
            .name
            .last()
            .is_some_and(|it| it == "try" || it == "can");
        let mut arguments = Vec::from_iter(call.arguments.iter().map(|it| self.argument(it)));
        self.is_tried = outer;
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
        shape.has(match call.expands {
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
            (UnaryOperator::Not, Shape::Bool) => shape.has(Cue::Unary("!", expr.into()).into()),
            (UnaryOperator::Not, _) => Shape::Bool.has(hcl("not", [expr])),
            (UnaryOperator::Neg, Shape::Integer) if has_literal(operand) => {
                shape.has(Cue::Unary("-", expr.into()).into())
            }
            (UnaryOperator::Neg, _) => Shape::Number.has(hcl("negate", [expr])),
        }
    }

    fn binary(&mut self, operator: BinaryOperator, operands: &[Expr; 2]) -> Operand {
        use BinaryOperator as Op;
        let [left, right] = operands.each_ref().map(|it| self.whole(it));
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
        shape.has(match left.expr.kind {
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

/// Arithmetic with a literal in it has a float's full precision, as CUE's own ints are taken to
/// have. Arithmetic on counts alone has less, which shows in a later quotient.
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
        digits.saturating_add_signed(scale.min(0).saturating_neg()) <= MOST_DIGITS
            && scale - digits as i64 <= MOST_LEADING_ZEROS
    };
    match parsed.filter(is_plain) {
        Some(number) if number.is_integer() => {
            Shape::Integer.has(cue::Expr::literal(number.to_plain_string()))
        }
        Some(number) => Shape::Number.has(cue::Expr::literal(number.to_plain_string())),
        None => Shape::Number.has(hcl("tonumber", [cue::Expr::string(written)])),
    }
}
