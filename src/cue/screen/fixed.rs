//! The top-level definitions and hidden fields that no document has a say in.
//!
//! A definition must be free of conflicts even before it has its arguments, which is more than the
//! screen can tell. But if it reads nothing of the document, the evaluator need tell it only once.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Clause, Code, Decl, Expr, ExprId, Label, PackageId, StructLiteral, Target};
use crate::{Data, Judging, Program};

/// Each with the number of its declarations. There are none if one of them is at fault.
pub fn fields(program: &Program) -> Vec<(Label, usize)> {
    let code = &program.code;
    let &[file] = &code.packages[PackageId::FIRST].files[..] else {
        return Vec::new();
    };
    let Expr::Struct(literal) = code.expr(file) else {
        return Vec::new();
    };
    let mut declared: FxHashMap<Label, Vec<ExprId>> = FxHashMap::default();
    for decl in &code.decls[literal.decls] {
        if let Decl::Field(label, field) = decl {
            declared.entry(*label).or_default().push(field.value);
        }
    }
    let readers = readers(code, &declared);
    let fixed: FxHashSet<_> = (declared.keys())
        .filter(|&&label| !label.is_regular() && !readers.contains(&Part::Field(label)))
        .collect();
    if fixed.is_empty() {
        return Vec::new();
    }

    let mut alone = program.clone();
    let is_kept = |decl: &&Decl| matches!(decl, Decl::Field(label, _) if fixed.contains(label));
    let kept = code.decls[literal.decls].iter().filter(is_kept).copied();
    let reduced = Arc::make_mut(&mut alone.code);
    reduced.nodes[file].expr = Expr::Struct(StructLiteral {
        decls: reduced.decls.extend(kept),
        embeds: false,
        may_be_scalar: false,
        ..literal
    });
    let judgement = alone.judge(&Data::Struct([].into()), &Judging::default());
    let sound = fixed.iter().filter(|_| judgement.findings.is_empty());
    sound
        .map(|&label| (*label, declared[label].len()))
        .collect()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Field(Label),
    Expr(ExprId),
}

/// The parts that read the document, however indirectly, found in one pass from those that do so
/// themselves. It goes by labels alone, so an inner field named like a top-level one counts as that.
fn readers(code: &Code, declared: &FxHashMap<Label, Vec<ExprId>>) -> FxHashSet<Part> {
    let special = declared.keys().filter(|label| !label.is_regular());
    let mut left: Vec<_> = special.map(|&label| Part::Field(label)).collect();
    let mut users: FxHashMap<_, _> = left.iter().map(|&part| (part, Vec::new())).collect();
    let mut reading = Vec::new();
    while let Some(part) = left.pop() {
        let Some(inner) = uses(code, declared, part) else {
            reading.push(part);
            continue;
        };
        for used in inner {
            let known = users.entry(used).or_insert_with(|| {
                left.push(used);
                Vec::new()
            });
            known.push(part);
        }
    }
    let mut readers = FxHashSet::default();
    while let Some(part) = reading.pop() {
        readers.insert(part);
        reading.extend(users.remove(&part).into_iter().flatten());
    }
    readers
}

/// `None` if the part may read the document itself.
fn uses(code: &Code, declared: &FxHashMap<Label, Vec<ExprId>>, part: Part) -> Option<Vec<Part>> {
    let mut parts = Vec::new();
    match part {
        Part::Field(label) => match declared.get(&label) {
            Some(_) if label.is_regular() => return None,
            values => parts.extend(values.into_iter().flatten()),
        },
        Part::Expr(id) => match code.expr(id) {
            Expr::Reference { to, .. } => match to {
                Target::Field(label) => return Some(vec![Part::Field(label)]),
                Target::Let(value) => parts.push(value),
                Target::DynamicField(_) => return None,
                Target::MatchedField | Target::Value | Target::Key => {}
            },
            Expr::Package(_) | Expr::Deferred(_) => return None,
            expr => push_parts(code, expr, &mut parts),
        },
    }
    Some(parts.into_iter().map(Part::Expr).collect())
}

fn push_parts(code: &Code, expr: Expr, parts: &mut Vec<ExprId>) {
    let decls = match expr {
        Expr::Struct(literal) => literal.decls,
        Expr::List { elements, rest } => {
            parts.extend(rest);
            elements
        }
        Expr::Aliased(inner)
        | Expr::Select(inner, _)
        | Expr::Unary(_, inner)
        | Expr::Bound(_, inner)
        | Expr::Fails { operand: inner, .. } => return parts.push(inner),
        Expr::Index(left, right) | Expr::Binary(_, left, right) => {
            return parts.extend([left, right]);
        }
        Expr::Slice(list, low, high) => {
            return parts.extend([Some(list), low, high].iter().flatten());
        }
        Expr::Conjunction(operands) | Expr::Interpolation(_, operands) => {
            return parts.extend(&code.operands[operands]);
        }
        Expr::Call(callee, arguments) => {
            return parts.extend(code.operands[arguments].iter().chain([&callee]));
        }
        Expr::Disjunction(arms) => return parts.extend(code.arms[arms].iter().map(|a| a.value)),
        Expr::Bottom
        | Expr::Type(_)
        | Expr::Constant(_)
        | Expr::Builtin(_)
        | Expr::Reference { .. }
        | Expr::Package(_)
        | Expr::Deferred(_) => return,
    };
    for decl in &code.decls[decls] {
        match *decl {
            Decl::Field(_, field) => parts.push(field.value),
            Decl::DynamicField(label, field) => parts.extend([label, field.value]),
            Decl::Pattern { filter, value, .. } => parts.extend([filter, value]),
            Decl::Embedding(value) => parts.push(value),
            Decl::Comprehension(id) => {
                let comprehension = &code.comprehensions[id];
                let clauses = code.clauses[comprehension.clauses].iter();
                parts.extend(clauses.map(|&(Clause::For(part) | Clause::If(part))| part));
                parts.push(comprehension.body);
            }
        }
    }
}
