//! Every reader of users' files, on those files as people really save them.

use crate::support::{Ran, Scratch};

const RULE: &str =
    "// Größe\nchanges: [...{\n\taddr: string\n\terror(\"\\(addr) is refused\")\n}]\n";
const PLAN: &str = include_str!("policy/estate/plan.json");
const MANIFEST: &str = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: café\n";
const BARE_RETURN: &str = "bare carriage return";

/// The same text as editors and shells of several systems write it.
fn variants(text: &str) -> [(&'static str, Vec<u8>); 7] {
    let wide = |unit: fn(u16) -> [u8; 2]| {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        marked.encode_utf16().flat_map(unit).collect()
    };
    [
        ("a byte-order mark", format!("\u{feff}{text}").into()),
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("no final newline", text.trim_end().into()),
        ("blank lines", format!("\n\n{text}\n \n").into()),
        ("trailing spaces", text.replace('\n', "  \n").into()),
        ("UTF-16LE", wide(u16::to_le_bytes)),
        ("UTF-16BE", wide(u16::to_be_bytes)),
    ]
}

/// `run` is given the file's name, and must answer each variant as it does the clean file.
#[track_caller]
fn reads_alike(scratch: &Scratch, name: &str, text: &str, run: impl Fn(&str) -> String) {
    let of = |name: &str, content: &[u8]| {
        scratch.write(name, content);
        let answer = run(name);
        std::fs::remove_file(scratch.path(name)).unwrap();
        answer
    };
    let clean = of(name, text.as_bytes());
    for (variant, content) in variants(text) {
        assert_eq!(of(name, &content), clean, "{name} with {variant}");
    }
    for other in [format!("mes fichiers/é {name}"), name.to_uppercase()] {
        assert_eq!(of(&other, text.as_bytes()), clean, "{other}");
    }
}

/// What `check` finds, without the places, which blank lines move.
fn findings(scratch: &Scratch, arguments: &[&str]) -> String {
    let report = scratch
        .run_args(&[&["check", "--json"], arguments].concat())
        .json();
    let findings = report["findings"].as_array();
    let findings = findings.unwrap_or_else(|| panic!("{report}"));
    assert!(!findings.is_empty());
    let said =
        |it: &serde_json::Value| format!("{} {} {}\n", it["addr"], it["verdict"], it["message"]);
    findings.iter().map(said).collect()
}

#[test]
fn what_check_reads() {
    let scratch = Scratch::new();
    scratch.write("r.cue", RULE).write("m.yaml", MANIFEST);
    scratch.write("d.cue", "changes: [...{type: or(_data.d)}]");
    let check = |arguments: &[&str]| findings(&scratch, arguments);
    let review = r#"{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
        "request": {"uid": "1", "kind": {"kind": "Pod"}, "operation": "DELETE", "name": "é"}}"#;
    for (name, text) in [
        ("plan.json", PLAN),
        ("pod.yaml", MANIFEST),
        ("review.json", review),
    ] {
        reads_alike(&scratch, name, text, |file| check(&["-p", "r.cue", file]));
    }
    reads_alike(&scratch, "rule.cue", RULE, |file| {
        check(&["-p", file, "m.yaml"])
    });
    for (name, text) in [("kinds.json", "[\"Thé\"]\n"), ("kinds.yaml", "- Thé\n")] {
        reads_alike(&scratch, name, text, |file| {
            check(&["-p", "d.cue", "m.yaml", "--data", &format!("d={file}")])
        });
    }
    let baseline = scratch.run("check -p r.cue m.yaml --json").stdout;
    reads_alike(&scratch, "baseline.json", &baseline, |file| {
        check(&["-p", "r.cue", "m.yaml", "--baseline", file])
    });
    scratch.write(
        "review.json",
        review.replace("AdmissionReview", "admissionreview"),
    );
    scratch
        .run("check -p r.cue review.json")
        .exits(1)
        .says("is not an AdmissionReview");
}

#[test]
fn cue_in_a_root_or_by_name() {
    let (scratch, text) = (Scratch::new(), "package p\n\ngröße: 1\nname:   \"café\"\n");
    reads_alike(&scratch, "main.cue", text, |file| {
        let folder = file.rsplit_once('/').map_or(".", |(folder, _)| folder);
        let in_root = scratch.run_args(&["-C", folder, "eval", "-e", "name"]);
        scratch.run_args(&["fmt", file]).succeeds();
        in_root.succeeds().says("café").stdout + &scratch.read(file)
    });
    scratch.write("main.cue", text.replace('\n', "\r"));
    scratch.run("validate").exits(6).says(BARE_RETURN);
}

#[test]
fn a_state_of_opentofu() {
    let scratch = Scratch::new();
    reads_alike(
        &scratch,
        "old.tfstate",
        include_str!("root/tofu.tfstate"),
        |file| {
            scratch
                .run_args(&["state", "import-tfstate", file])
                .succeeds();
            let edges = scratch.run("state graph").succeeds().says(" -> ").stdout;
            std::fs::remove_dir_all(scratch.path("pravo.state")).unwrap();
            edges
        },
    );
}

#[test]
fn the_files_that_hold_keys() {
    let mut scratch = Scratch::new();
    let made = scratch
        .run("id new --ci --name ada --out ada --json")
        .succeeds();
    let readers = format!("# the team\n{}\n", made.json()["line"].as_str().unwrap());
    scratch.write(".pravo/access/readers.txt", &readers);
    scratch.set("PRAVO_IDENTITY", "ada");
    scratch
        .run("protect init --encrypt --yes --allow-local --recovery 2/2")
        .succeeds();

    let identity = scratch.read("ada");
    let status = |file: &str| {
        Ran::of(
            scratch
                .command("protect status")
                .env("PRAVO_IDENTITY", file),
        )
    };
    reads_alike(&scratch, "copy", &identity, |file| {
        status(file).succeeds().says("ada").stdout
    });
    scratch.write("copy", identity.replace('\n', "\r"));
    status("copy")
        .exits(1)
        .says(BARE_RETURN)
        .never_says("AGE-SECRET");

    let share = scratch.read("recovery-shares/share-1-of-2.txt");
    let recover = |file: &str| {
        let command = "protect recover --yes --share recovery-shares/share-2-of-2.txt --share";
        Ran::of(scratch.command(command).arg(file))
    };
    reads_alike(&scratch, "share.txt", &share, |file| {
        recover(file).succeeds().stderr
    });
    scratch.write("share.txt", share.replace('\n', "\r"));
    recover("share.txt").exits(1).says(BARE_RETURN);

    // A reviewer's editor may show the key as a line of its own, or as part of the comment.
    scratch.write(".pravo/access/readers.txt", readers.replacen('\n', "\r", 1));
    scratch
        .run("protect check --allow-local")
        .exits(6)
        .says(BARE_RETURN);
}

#[test]
fn json_takes_a_carriage_return_for_a_space() {
    let scratch = Scratch::new();
    scratch.write("a.json", "{\r\"a\"\r:\r[1,\r2]\r}\r");
    let ran = scratch.run("cue export a.json -e a[1]");
    assert_eq!(ran.succeeds().stdout, "2\n");
}

const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: a}}";
const NO_PODS: &str = "changes: [...{type: !=\"Pod\"}]";

#[test]
fn a_link_to_nowhere_matters_only_if_it_could_be_a_rule_or_an_input() {
    let scratch = Scratch::new();
    scratch
        .write("rules/pods.cue", NO_PODS)
        .write("in/pod.yaml", POD);
    let link = |name| std::os::unix::fs::symlink("nowhere", scratch.path(name)).unwrap();
    for name in ["rules/.#pods.cue", "in/.#pod.yaml", "in/README.md"] {
        link(name);
    }
    scratch.run("check -p rules in").exits(5);
    for (name, code) in [("in/more", 1), ("in/a.yaml", 1), ("rules/a.cue", 6)] {
        link(name);
        scratch.run("check -p rules in").exits(code).says(name);
    }
}

#[test]
fn what_is_mistaken_for_a_plan_is_named() {
    let scratch = Scratch::new();
    scratch.write("pods.cue", NO_PODS);
    let event = r#"{"@level":"info","@module":"tofu.ui","type":"version"}"#;
    for (text, cause) in [
        (
            &*format!("{event}\n{event}\n"),
            "it is the log of a run with -json",
        ),
        (
            r#"{"version": 4, "lineage": "a", "resources": []}"#,
            "it is a state",
        ),
        (
            r#"{"format_version": "1.2", "resource_changes": [],}"#,
            "invalid JSON",
        ),
    ] {
        scratch.write("input", text);
        scratch.run("check -p pods.cue input").exits(1).says(cause);
    }
}
