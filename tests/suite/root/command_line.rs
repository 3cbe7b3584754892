//! What all commands share.

use crate::support::{Ran, Scratch, need, program};

#[test]
fn long_flags_take_one_dash_or_two_on_either_side() {
    let scratch = Scratch::new();
    scratch.write("sub/main.cue", "a: 1");
    for arguments in [
        "-chdir=sub -json validate",
        "validate --chdir sub --json",
        "-C sub validate -json",
    ] {
        assert_eq!(scratch.run(arguments).succeeds().json()["valid"], true);
    }
}

#[test]
fn a_habit_from_opentofu_is_answered_with_what_to_do_here() {
    let scratch = Scratch::new();
    for (arguments, advice) in [
        ("plan -target=web", "--only ADDR"),
        ("apply --parallelism=4", "PRAVO_PARALLELISM"),
        ("refresh", "pravo drift"),
    ] {
        scratch.run(arguments).exits(1).says(advice);
    }
    scratch.write("main.tf", "");
    scratch.run("init").succeeds().says("pravo migrate");
}

#[test]
fn an_expression_is_never_taken_for_a_flag() {
    let scratch = Scratch::new();
    scratch.write("main.cue", "limit: 3");
    assert_eq!(scratch.run("eval -e -limit").succeeds().stdout, "-3\n");
}

#[test]
fn a_terminal_is_sent_no_control_character_and_a_pipe_gets_the_data() {
    let script = need!(program("script"));
    let scratch = Scratch::new();
    scratch.write("main.cue", r#"a: "\u001b[2J\u009b""#);
    for arguments in ["eval -e a --raw", "eval --json", "cue export main.cue"] {
        let line = format!("'{}' {arguments}", env!("CARGO_BIN_EXE_pravo"));
        let ran = Ran::of(scratch.program(&script).args(["-qec", &line, "/dev/null"]));
        ran.succeeds().says(r"\u001b[2J\u009b");
    }
    assert_eq!(scratch.run("eval -e a --raw").stdout, "\u{1b}[2J\u{9b}");
}

#[test]
fn misuse_is_exit_1_and_help_is_not() {
    let scratch = Scratch::new();
    scratch
        .run("valdiate")
        .exits(1)
        .says("\nError: ")
        .says("validate");
    scratch.run("").exits(1).says("Usage:");
    scratch
        .run("-C nowhere validate")
        .exits(1)
        .says("cannot enter nowhere");
    for arguments in ["-h", "-help", "help state", "plan --help"] {
        assert!(scratch.run(arguments).succeeds().stdout.contains("Usage:"));
    }
}

#[test]
fn with_json_an_error_is_also_a_document() {
    let scratch = Scratch::new();
    scratch.write("main.cue", "a: 1 & 2");
    let ran = scratch.run("validate --json").exits(6);
    let error = ran.json();
    assert_eq!(
        (&error["code"], &error["kind"]),
        (&6.into(), &"error".into())
    );
    assert_eq!(
        ran.stderr,
        format!("\nError: {}\n", error["message"].as_str().unwrap())
    );
    assert_eq!(
        scratch.run("--json validate --nonsense").exits(1).json()["code"],
        1
    );
}

#[test]
fn a_setting_with_a_wrong_value_is_not_ignored() {
    let mut scratch = Scratch::new();
    scratch.set("PRAVO_LOG", "loud");
    scratch
        .run("version")
        .exits(1)
        .says("PRAVO_LOG is \"loud\"");
}

#[test]
fn bash_completes_commands_and_flags() {
    let scratch = Scratch::new();
    scratch.write(
        "pravo.bash",
        scratch.run("completion bash").succeeds().stdout,
    );
    let script = r#". ./pravo.bash; COMP_WORDS=(pravo "$@"); COMP_CWORD=$#
        _pravo pravo "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
    for (typed, completed) in [
        (["state", "unl"], "unlock\n"),
        (["apply", "--au"], "--auto-approve\n"),
    ] {
        let ran = Ran::of(
            scratch
                .program("bash")
                .args(["-c", script, "bash"])
                .args(typed),
        );
        assert_eq!(ran.succeeds().stdout, completed);
    }
}

#[test]
fn version_names_pravo_and_cue() {
    let expected = format!(
        "pravo {}\nCUE language v0.16.1\n",
        env!("CARGO_PKG_VERSION")
    );
    assert_eq!(Scratch::new().run("version").succeeds().stdout, expected);
}

/// Follows the help from command to command.
fn commands_below(scratch: &Scratch, parent: &str, found: &mut Vec<String>) {
    let help = scratch.run(&format!("{parent} -h")).succeeds().stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let listed = listed
        .take_while(|line| !line.is_empty())
        .filter(|line| !line.starts_with("   "));
    let before = found.len();
    for name in listed
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
    {
        commands_below(scratch, format!("{parent} {name}").trim(), found);
    }
    if found.len() == before {
        found.push(parent.to_owned());
    }
}

#[test]
fn the_manual_lists_every_command() {
    let manual = include_str!("../../../docs/commands.md");
    let mut commands = Vec::new();
    commands_below(&Scratch::new(), "", &mut commands);
    assert!(commands.contains(&"state list".to_owned()));
    commands.retain(|command| !manual.contains(&format!("`{command}")));
    assert_eq!(commands, [""; 0]);
}
