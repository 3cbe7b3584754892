//! Hints for OpenTofu's flags and commands that pravo lacks, each saying what to use instead.

const FLAGS: &[(&str, &str)] = &[
    (
        "target",
        "save a plan with --out FILE, then run \"pravo apply FILE --only ADDR\"",
    ),
    ("input", "leave it out; pravo asks for no variables"),
    (
        "lock",
        "leave it out; an apply locks only the records that it touches",
    ),
    ("parallelism", "set PRAVO_PARALLELISM"),
    ("refresh-only", "run \"pravo drift\""),
    ("recursive", "run \"pravo fmt ./...\""),
    ("backend-config", "set $settings.state in the root"),
];

const COMMANDS: &[(&str, &str)] = &[
    ("console", "run \"pravo eval -e EXPRESSION\""),
    ("force-unlock", "run \"pravo state unlock\""),
    ("graph", "run \"pravo state graph --dot\""),
    ("refresh", "run \"pravo drift\""),
    ("taint", "run \"pravo apply --replace ADDR\""),
    (
        "workspace",
        "use a tag in $settings.state, and pass it with -t",
    ),
];

pub fn flags<'a>() -> impl Iterator<Item = &'a str> {
    FLAGS.iter().map(|(name, _)| *name)
}

/// The hint for `word`, which is a command or a flag with two dashes.
pub fn advice(word: &str) -> Option<&'static str> {
    let (table, name) = match word.strip_prefix("--") {
        Some(name) => (FLAGS, name),
        None => (COMMANDS, word),
    };
    let found = table.iter().find(|(known, _)| *known == name);
    found.map(|(_, advice)| *advice)
}
