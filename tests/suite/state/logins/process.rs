//! A `credential_process`.

use super::Account;
use crate::state::estate::APPLY;
use crate::support::{Ran, need, program};

#[test]
fn it_runs_once_for_all_states_and_gets_no_identity() {
    let account = need!(Account::with_files(&["a"]));
    account.configure("[default]; credential_process = env >> seen && cat process.json");
    let output = "package main\nimport \"pravo.dev/pravo\"\no: pravo.#Output & {value: 1}\n";
    account.write("more.cue", output);
    account.run_with("", APPLY).succeeds();
    let remote = format!(
        "pravo.#RemoteOutputs & {{state: {{{}}}}}",
        account.place("edge")
    );
    account.write(
        "more.cue",
        format!("{output}one: {remote}\ntwo: {remote}\n"),
    );
    account.remove("seen");
    let variables = "PRAVO_IDENTITY=key PRAVO_PASSPHRASE=pw MARK=1";
    account.run_with(variables, APPLY).succeeds();
    let seen = account.read("seen");
    assert_eq!(seen.matches("MARK=1").count(), 1);
    assert!(!seen.contains("PRAVO_IDENTITY=") && !seen.contains("PRAVO_PASSPHRASE="));
}

#[test]
fn it_can_ask_at_a_terminal() {
    let (account, script) = (need!(Account::new()), need!(program("script")));
    let asks = "echo Code? >&2 && read code && test $code = 42 && cat process.json";
    account.configure(&format!("[default]; credential_process = {asks}"));
    let mut terminal = account.program(script);
    let command = format!("'{}' state list", env!("CARGO_BIN_EXE_pravo"));
    account.surround(terminal.args(["-qec", &command, "/dev/null"]), "");
    Ran::with_input(&mut terminal, "42\n")
        .succeeds()
        .says("Code?");
    assert_eq!(account.aws.signers(), ["process"]);
}
