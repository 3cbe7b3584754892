//! Planning and applying, through the binary.

mod afterwards;
mod beside_tofu;
mod conditions;
mod convergence;
mod drift;
mod embedded;
mod faults;
mod forgetting;
mod groups;
mod guards;
mod inputs;
pub mod judged;
mod kubernetes;
mod meta;
mod ordering;
mod outputs;
mod ownership;
mod parts;
mod plan_report;
mod planted;
mod policies;
mod races;
mod real_providers;
mod refresh;
mod rendering;
mod saved;
mod scale;
mod secrets;
mod skipping;
mod stored;
mod triggers;
mod validation;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::providers::fixture::Fixture;
use crate::support::{Ran, Scratch};

#[track_caller]
fn apply(root: &Scratch) -> Ran {
    root.run("apply --auto-approve").succeeds()
}

/// A root of the test provider, already applied, with the log of calls emptied.
#[track_caller]
fn applied(body: &str) -> Fixture {
    let root = Fixture::new(body);
    apply(&root);
    root.write("cloud/calls.log", "");
    root
}

#[track_caller]
fn plan(root: &Scratch, flags: &str) -> Value {
    root.run(&format!("plan --json {flags}")).succeeds().json()
}

/// The entries of a plan, as `create a, delete b`.
fn actions(plan: &Value) -> String {
    let entries = plan["changes"].as_array().unwrap().iter();
    let text = |change: &Value, key: &str| change[key].as_str().unwrap().to_owned();
    let entries = entries.map(|change| text(change, "action") + " " + &text(change, "addr"));
    entries.collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn recorded(root: &Scratch) -> String {
    let listed = root.run("state list").succeeds().stdout;
    listed.lines().collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn last_transaction(root: &Scratch) -> Value {
    root.run("state log --json").succeeds().json()[0].take()
}

/// The changes that the test provider was asked for, in order.
fn changes_made(root: &Fixture) -> String {
    let mut calls = root.calls("");
    calls.retain(|call| {
        ["create ", "update ", "delete "]
            .iter()
            .any(|verb| call.starts_with(verb))
    });
    calls.join(", ")
}

/// Every file of the state, with its bytes.
fn state_files(root: &Scratch) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = walkdir::WalkDir::new(root.path("pravo.state")).into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| Some((path.clone(), std::fs::read(path).ok()?));
    paths.filter_map(read).collect()
}

/// Runs a command that asks, and gives it this answer.
fn answering(root: &Scratch, arguments: &str, answer: &str) -> Ran {
    Ran::with_input(&mut root.command(arguments), &format!("{answer}\n"))
}

/// Runs `work` while an object is not to be found, as behind a server that lags.
fn while_missing<T>(root: &Fixture, id: &str, work: impl FnOnce() -> T) -> T {
    let (there, away) = (root.path(format!("cloud/{id}.json")), root.path("away"));
    std::fs::rename(&there, &away).unwrap();
    let result = work();
    std::fs::rename(away, there).unwrap();
    result
}

/// Changes a real object behind pravo's back.
fn tamper(root: &Fixture, id: &str, value: &str) {
    let mut object = root.object(id).unwrap();
    object["value"] = value.into();
    root.write(&format!("cloud/{id}.json"), object.to_string());
}

/// Seals the state to people given as `NAME` or `NAME role:ROLE`. The first one acts from then on.
fn seal(root: &mut Scratch, people: &[&str]) {
    let lines = people.iter().map(|person| {
        let (name, role) = person.split_once(' ').unwrap_or((person, ""));
        let made = root
            .run(&format!("id new --ci --name {name} --out {name}.id"))
            .succeeds();
        format!("{} {role}\n", made.stdout.lines().last().unwrap().trim())
    });
    root.write(".pravo/access/readers.txt", lines.collect::<String>());
    act_as(root, people[0].split(' ').next().unwrap());
    root.run("protect init --encrypt --yes --allow-local")
        .succeeds();
}

fn act_as(root: &mut Scratch, name: &str) {
    let identity = root.path(format!("{name}.id"));
    root.set("PRAVO_IDENTITY", identity);
}

/// pravo, running beside the test. It is killed if the test ends first.
struct Background {
    command: Command,
    child: Option<Child>,
}

impl Background {
    fn start(root: &Scratch, arguments: &str) -> Background {
        let mut command = root.command(arguments);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = Some(command.spawn().unwrap());
        Background { command, child }
    }

    /// Sends SIGINT, and returns once pravo has said that it heard.
    fn interrupt(&mut self, answer: &str) {
        use std::io::Read;
        let child = self.child.as_mut().unwrap();
        let pid = rustix::process::Pid::from_child(child);
        rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();
        let (mut heard, mut byte) = (Vec::new(), [0]);
        while !heard.ends_with(answer.as_bytes()) {
            child
                .stderr
                .as_mut()
                .unwrap()
                .read_exact(&mut byte)
                .unwrap();
            heard.extend(byte);
        }
    }

    fn wait(mut self) -> Ran {
        let output = self.child.take().unwrap().wait_with_output().unwrap();
        Ran::from_output(&self.command, output)
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }
}
