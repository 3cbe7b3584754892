//! The manual, run as a reader would run it.
//!
//! A block of code whose first line is a comment with only a file's name is saved as that file. In
//! a `console` block each `$` line is run, and must exit with 0 or with the `# exits N` that it
//! states. The lines below it must be among its output, in order; `…` stands for any text.

use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::{Ran, Scratch, need};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// Gives the number of commands that it ran.
fn follow(page: &str, mut scratch: Scratch) -> usize {
    let binaries = Path::new(env!("CARGO_BIN_EXE_pravo")).parent().unwrap();
    let path = std::env::var("PATH").unwrap();
    scratch.set("PATH", format!("{}:{path}", binaries.display()));
    scratch.set("USER", "ada");
    let file_name = Regex::new(r"^(?://|#) ([\w/-]+\.\w+)\n").unwrap();
    let mut commands = 0;
    for block in page.split("```").skip(1).step_by(2) {
        let (language, text) = block.split_once('\n').unwrap();
        if let Some(name) = file_name.captures(text) {
            scratch.write(&name[1], text);
        } else if language == "console" {
            for step in format!("\n{text}").split("\n$ ").skip(1) {
                let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                run(&scratch, command, shown);
                commands += 1;
            }
        }
    }
    commands
}

fn run(scratch: &Scratch, command: &str, shown: &str) {
    let stated = command.split_once("# exits ");
    let code = stated.map_or(0, |(_, code)| code.parse().unwrap());
    let script = format!("exec 2>&1; set -o pipefail; {command}");
    let ran = Ran::with_input(scratch.program("bash").args(["-c", &script]), "yes\n").exits(code);
    let mut printed = ran.stdout.lines();
    for line in shown.lines().filter(|line| !["", "…"].contains(line)) {
        let pattern = Regex::new(&format!("^{}$", regex::escape(line).replace('…', ".*"))).unwrap();
        assert!(
            printed.any(|found| pattern.is_match(found)),
            "no line {line:?}\n{ran}"
        );
    }
}

#[test]
fn the_readme_leads_to_a_refused_plan() {
    let scratch = need!(Scratch::with_providers(&["local"]));
    assert_eq!(follow(include_str!("../../README.md"), scratch), 4);
}

#[test]
fn the_page_on_hcl_modules_runs_as_written() {
    let scratch = need!(Scratch::with_providers(&["local"]));
    assert_eq!(
        follow(include_str!("../../docs/hcl-modules.md"), scratch),
        2
    );
}

#[test]
fn the_tutorial_runs_as_written() {
    let scratch = need!(Scratch::with_providers(&["local", "random"]));
    assert!(follow(include_str!("../../docs/tutorial.md"), scratch) > 15);
}

#[test]
fn the_pack_s_pages_run_as_written() {
    for (name, least) in [("pack.md", 1), ("from-gatekeeper.md", 3)] {
        let page = fs_err::read_to_string(format!("{PROJECT}/docs/{name}")).unwrap();
        assert!(follow(&page, Scratch::new()) >= least);
    }
}

#[test]
fn the_page_of_functions_runs_as_written() {
    let page = include_str!("../../docs/functions.md");
    assert_eq!(follow(page, Scratch::new()), 2);
}

fn pages() -> Vec<PathBuf> {
    let below = |folder| walkdir::WalkDir::new(Path::new(PROJECT).join(folder));
    let entries = ["README.md", "docs", "examples"]
        .into_iter()
        .flat_map(below);
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .collect()
}

fn has_anchor(page: &Path, anchor: &str) -> bool {
    let slug = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().replace(' ', "-");
        let is_dropped = |c: char| !c.is_alphanumeric() && !"-_".contains(c);
        words.to_lowercase().replace(is_dropped, "")
    };
    let text = fs_err::read_to_string(page).unwrap();
    text.lines()
        .any(|line| line.starts_with('#') && slug(line) == anchor)
}

#[test]
fn every_link_leads_somewhere_and_the_readme_leads_to_every_page() {
    let link = Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let mut faults = Vec::new();
    for page in pages() {
        for found in link.captures_iter(&fs_err::read_to_string(&page).unwrap()) {
            let target = match &found[1] {
                "" => page.clone(),
                file => page.parent().unwrap().join(file),
            };
            if !target.exists()
                || found
                    .get(2)
                    .is_some_and(|it| !has_anchor(&target, it.as_str()))
            {
                faults.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
        let name = page.strip_prefix(PROJECT).unwrap().to_str().unwrap();
        if name.starts_with("docs/") && !include_str!("../../README.md").contains(name) {
            faults.push(format!("README.md does not list {name}"));
        }
    }
    assert_eq!(faults, [""; 0]);
}
