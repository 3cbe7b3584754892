//! Finds the fields of a package that are policies.

use std::sync::Arc;

use pravo_cue::{
    Class, Data, Diagnostic, Evaluator, Kind, Path, Position, Presence, Selector, Value, View,
};

const MAX_POLICY_DEPTH: usize = 48;

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// The package exists only for its policies, so anything that might hide one is an error.
    Rules,
    /// The package also has resources, whose results are not known here.
    Root,
}

pub fn find_policies(
    ev: &mut Evaluator,
    value: Value,
    strictness: Strictness,
    found: &mut Vec<Path>,
) -> Result<(), Diagnostic> {
    let is_strict = strictness == Strictness::Rules;
    let path = ev.path(value);
    let refuse = |ev: &mut Evaluator, value, message: &str| {
        let mut error = Diagnostic::new(Class::Source, message);
        error.path = ev.path(value);
        let at = |error: Diagnostic, position: Position| error.at(position, "here");
        Err(ev.positions(value).pop().into_iter().fold(error, at))
    };
    let children = match (ev.view(value), kind_of(ev, value)) {
        (_, Some(kind)) if &*kind == "policy" => {
            found.push(path);
            return Ok(());
        }
        (_, Some(_)) => return Ok(()),
        (View::Failed(error), _) => return Err(error),
        (View::Incomplete(error), _) if is_strict => return Err(error),
        (View::Open(kind), _) if is_strict && kind != Kind::ANY && kind.overlaps(Kind::STRUCT) => {
            return refuse(ev, value, "it is undecided which struct this is");
        }
        _ if path.0.len() > MAX_POLICY_DEPTH => {
            let message = format!("policies are not sought below {MAX_POLICY_DEPTH} levels");
            return if is_strict {
                refuse(ev, value, &message)
            } else {
                Ok(())
            };
        }
        (View::List, _) => ev.elements(value),
        (View::Struct | View::Incomplete(_), _) => {
            let mut children = Vec::new();
            for field in ev.fields(value) {
                match &field.selector {
                    Selector::Field(name)
                        if is_strict && is_stray_rule(ev, &path, name, field.value) =>
                    {
                        let message =
                            "a rule in a package counts only as the rule of a pravo.#Policy";
                        return refuse(ev, field.value, message);
                    }
                    Selector::Field(_) if field.presence == Presence::Regular => {
                        children.push(field.value)
                    }
                    Selector::Field(_) if kind_of(ev, field.value).as_deref() == Some("policy") => {
                        let message = "a policy cannot be an optional or required field";
                        return refuse(ev, field.value, message);
                    }
                    _ => {}
                }
            }
            children
        }
        _ => Vec::new(),
    };
    (children.into_iter()).try_for_each(|child| find_policies(ev, child, strictness, found))
}

/// Whether a field looks like part of a rule but would never be judged, because it is at the top of
/// a package or in a `rule` outside any policy. At the top, names such as `resources` may also be
/// data for the rules.
fn is_stray_rule(ev: &mut Evaluator, parent: &Path, name: &str, value: Value) -> bool {
    let is_top = parent.0.is_empty();
    let in_rule = parent.0.last() == Some(&Selector::Field("rule".into()));
    match name {
        "changes" | "summary" => is_top || in_rule,
        "resources" if is_top => {
            matches!(ev.view(value), View::List)
                && ev.is_template(value)
                && ev.elements(value).is_empty()
        }
        "resources" | "outputs" | "destroy" | "actor" | "stats" | "providers" => in_rule,
        _ => false,
    }
}

fn kind_of(ev: &mut Evaluator, value: Value) -> Option<Arc<str>> {
    let kind = ev.get(value, &Selector::Field("$kind".into()))?;
    match ev.view(kind) {
        View::Scalar(Data::String(kind)) => Some(kind),
        _ => None,
    }
}
