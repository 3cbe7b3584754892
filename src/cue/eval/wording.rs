//! Puts the paths and values of a judged document into words, as its author would name them.

use super::Evaluator;
use super::env::EnvId;
use super::explain::{REDACTED, UNKNOWN, quote, shorten};
use super::fault::{Eval, EvalStop, FaultDetail};
use super::operand::Operand;
use super::vertex::VertexId;
use crate::ir::{Expr, ExprId, Label};
use crate::syntax::descend;
use crate::{Data, Kind, Path};

/// How many values, or alternatives, one sentence names.
pub const MAX_NAMED: usize = 8;
pub const ABSENT: &str = "absent";

impl Evaluator {
    /// The path of a vertex relative to `base`. Inside a let or an operand, it is relative to the
    /// top of that.
    pub(super) fn relative_path(&self, vertex: VertexId, base: &Path) -> Path {
        let mut path = self.path_of(vertex);
        let is_top = |&above: &VertexId| {
            let own = &self.vertices[above];
            own.flags.temporary && own.label == Label::NONE && !own.flags.candidate
        };
        let outer = match self.vertices.ancestors(vertex).find(is_top) {
            Some(top) => self.path_of(top).0.len(),
            None if path.0.starts_with(&base.0) => base.0.len(),
            None => 0,
        };
        path.0.drain(..outer);
        path
    }

    /// The code of an expression, on one line.
    pub(super) fn written(&self, expr: ExprId) -> String {
        on_one_line(self.code().text(expr))
    }

    /// Describes the value that `read` gives, redacted if it is sensitive. The result is `None` if
    /// the read fails for another reason than that the value is absent.
    pub(super) fn describe_read(
        &mut self,
        read: impl FnOnce(&mut Self) -> Eval<Operand>,
    ) -> Option<String> {
        let (value, taint) = self.tracked(read);
        Some(match value {
            _ if taint.is_sensitive() => REDACTED.into(),
            Ok(Operand::Data(data)) => show_data(&data),
            Ok(Operand::Vertex(whole)) => match self.possible_kinds(whole) {
                Kind::LIST => format!("a list of {}", self.count_members(whole)),
                kind => show_kind(kind),
            },
            Err(EvalStop::Unknown(_)) => UNKNOWN.into(),
            Err(EvalStop::Fault(fault)) => match fault.detail {
                FaultDetail::Undefined { .. } | FaultDetail::Absent => ABSENT.into(),
                _ => return None,
            },
        })
    }

    /// Describes each value that an expression reads or gets from a call, as `after.size is 20`.
    pub(super) fn describe_inputs(&mut self, expr: ExprId, env: EnvId) -> Vec<String> {
        let mut parts = Vec::new();
        self.find_inputs(expr, &mut parts);
        parts.retain(|&part| part != expr || !matches!(self.code().expr(expr), Expr::Call(..)));
        let mut inputs = Vec::new();
        for part in parts {
            let value = self.describe_read(|ev| ev.eval(part, env));
            let value = value.as_deref().unwrap_or("an error");
            let input = format!("{} is {value}", self.written(part));
            if !inputs.contains(&input) && inputs.len() < MAX_NAMED {
                inputs.push(input);
            }
        }
        inputs
    }

    fn find_inputs(&self, expr: ExprId, found: &mut Vec<ExprId>) {
        let code = self.code();
        let parts = match code.expr(expr) {
            Expr::Reference { .. } | Expr::Select(..) => return found.push(expr),
            Expr::Index(_, key) => {
                found.push(expr);
                vec![key]
            }
            Expr::Call(_, arguments) => {
                found.push(expr);
                code.operands[arguments].to_vec()
            }
            Expr::Unary(_, operand) | Expr::Slice(operand, ..) | Expr::Fails { operand, .. } => {
                vec![operand]
            }
            Expr::Binary(_, left, right) => vec![left, right],
            Expr::Conjunction(parts) | Expr::Interpolation(_, parts) => {
                code.operands[parts].to_vec()
            }
            Expr::Disjunction(arms) => code.arms[arms].iter().map(|arm| arm.value).collect(),
            _ => return,
        };
        descend(|| (parts.into_iter()).for_each(|part| self.find_inputs(part, found)));
    }
}

/// Code without its line breaks, and without the lines that are comments.
pub fn on_one_line(code: &str) -> String {
    let mut joined = String::new();
    let lines = code.lines().map(str::trim);
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with("//")) {
        joined += match joined.chars().next_back() {
            None | Some('{' | '[' | '(') => "",
            Some(_) if line.starts_with(['}', ']', ')']) => "",
            Some(',' | '&' | '|' | '+') => " ",
            Some(_) => ", ",
        };
        joined += line;
    }
    shorten(joined)
}

pub fn show_data(data: &Data) -> String {
    match data {
        Data::List(elements) => format!("a list of {}", elements.len()),
        Data::Struct(_) => show_kind(Kind::STRUCT),
        atom => quote(atom, false),
    }
}

pub fn show_kind(kind: Kind) -> String {
    match kind {
        Kind::ANY => "any value".into(),
        Kind::NULL => "null".into(),
        Kind::INT => "an int".into(),
        Kind::TEXT => "a string".into(),
        _ if kind == Kind::ANY.without(Kind::NULL) => "any value but null".into(),
        other => format!("a {other}"),
    }
}

/// Joins the first few items, and counts the rest together with `unlisted` more.
pub fn abbreviated_list(items: &[String], unlisted: usize) -> String {
    let named = items[..items.len().min(MAX_NAMED)].join(", ");
    match items.len().saturating_sub(MAX_NAMED) + unlisted {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
