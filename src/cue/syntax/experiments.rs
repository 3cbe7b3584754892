//! CUE's experiments, which change what a file means. Each is refused by its name, whether an
//! attribute asks for it or its syntax is used without one.

use super::token::Kind;

pub fn unsupported(experiment: &str) -> String {
    format!("the experiment {experiment:?} is not supported")
}

/// The error message for `feature`, which only `experiment` allows.
pub fn unsupported_feature(feature: &str, experiment: &str) -> String {
    format!("{} (it allows {feature})", unsupported(experiment))
}

/// The first experiment that a file's attribute asks for, other than those that are now standard.
pub fn asked_for(attribute: &str) -> Option<&str> {
    let names = attribute.strip_prefix("@experiment(")?.strip_suffix(')')?;
    let mut names = names.split(',').map(str::trim);
    names.find(|name| !matches!(*name, "" | "structcmp"))
}

/// The error message for an unexpected token, if some experiment would accept it.
pub fn message_for_token(before: &str, kind: Kind, text: &str) -> Option<String> {
    let follows_try = before
        .strip_suffix("try")
        .is_some_and(|rest| !rest.ends_with(|c: char| c.is_alphanumeric() || "_#$.".contains(c)));
    let follows_question = before.ends_with('?') && !before.ends_with(" ?");
    let (feature, experiment) = match (kind, text) {
        (Kind::Ellipsis, _) => ("'...' after a value", "explicitopen"),
        (Kind::Name, "else" | "otherwise" | "fallback") if before.ends_with('}') => (text, "try"),
        (Kind::Name, "try") => (text, "try"),
        (Kind::Name | Kind::OpenBrace, _) if follows_try => ("try", "try"),
        (Kind::Question, _) => ("'?' after a reference", "try"),
        (Kind::Name | Kind::Literal(_) | Kind::String, _) => return None,
        _ if follows_question => ("'?' after a reference", "try"),
        _ => return None,
    };
    Some(unsupported_feature(feature, experiment))
}
