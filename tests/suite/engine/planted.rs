//! Secrets planted in every way that a root can hold one, and sought in all that pravo prints.
//!
//! The seed chooses the secrets and where each flows. `PLANTED_SEEDS=100..200` runs others.

use base64::prelude::{BASE64_STANDARD, Engine};
use rand::prelude::{Rng, SeedableRng, SliceRandom, StdRng};
use sha2::{Digest, Sha256};

use super::{last_transaction, seal, state_files, tamper};
use crate::providers::fixture::Fixture;
use crate::support::Ran;
use crate::viewer::server::Server;

/// Each declares the secret `§` under the name `¤`, and is followed by what reads it.
const SOURCES: &[(&str, &str)] = &[
    ("¤: § @pravo(sensitive)", "¤"),
    ("_¤: § @pravo(sensitive)", "_¤"),
    ("¤: *§ | string @pravo(sensitive)", "¤"),
    ("¤: §\n¤: _ @pravo(sensitive)", "¤"),
    ("¤: {inner: [§]} @pravo(sensitive)", "¤.inner[0]"),
    (
        "¤: {[string]: string @pravo(sensitive)}\n¤: key: §",
        "¤.key",
    ),
    ("¤: {(\"k\" + \"ey\"): § @pravo(sensitive)}", "¤[\"key\"]"),
    (
        "#¤: {key?: string @pravo(sensitive)}\n¤: #¤ & {key: §}",
        "¤.key",
    ),
    ("#¤: string @pravo(sensitive)\n¤: #¤ & §", "¤"),
    ("¤: [for x in [1] {key: § @pravo(sensitive)}]", "¤[0].key"),
    ("let ¤ = {key: § @pravo(sensitive)}", "¤.key"),
    ("¤: string @tag(¤) @pravo(sensitive)", "¤"),
    ("¤: {key: string @tag(¤)} @pravo(sensitive)", "¤.key"),
    ("¤: string @tag(¤)\n¤: _ @pravo(sensitive)", "¤"),
    (
        "¤: pravo.#Env & {name: \"¤\", value: string @pravo(sensitive)}",
        "¤.value",
    ),
    ("¤: pravo.#Env & {name: \"¤\"} @pravo(sensitive)", "¤.value"),
    (
        "¤: pravo.#Env & {name: \"UNSET\", default: § @pravo(sensitive)}",
        "¤.value",
    ),
    (
        "¤: pravo.#Env & {name: \"UNSET\", default: §, value: _ @pravo(sensitive)}",
        "¤.value",
    ),
    ("¤: #Object & {name: \"¤\", secret: §}", "¤.secret"),
    (
        "¤: #Object & {name: \"¤\", value: § @pravo(sensitive)}",
        "¤.value",
    ),
    (
        "¤: #Object & {name: \"¤\", value: §} @pravo(sensitive)",
        "¤.value",
    ),
    (
        "¤_tag: string @tag(¤)\n¤: #Object & {name: \"¤\", secret: ¤_tag}",
        "¤.secret",
    ),
    (
        "¤: #Object & {name: \"¤\", secret: §, value: \"db://\" + §}",
        "¤.secret",
    ),
    ("¤: #Output & {value: §, sensitive: true}", "¤.value"),
    // Only the provider gives these, from the objects that `plant` makes.
    (
        "¤: $t.#Data.test_object & {id: \"¤\", value: _ @pravo(sensitive)}",
        "¤.value",
    ),
    (
        "¤: $t.#Data.test_object & {id: \"¤\"} @pravo(sensitive)",
        "¤.value",
    ),
    (
        "¤_made: #Object & {name: \"¤_made\", value: § @pravo(sensitive)}\n\
         ¤: $t.#Data.test_object & {id: ¤_made.id}",
        "¤.value",
    ),
    // These may never be recorded, so nothing else reads them.
    (
        "¤: pravo.#SecretEnv & {name: \"¤\"}\n\
         ¤_use: #Object & {name: \"¤_use\", password: ¤.value}",
        "",
    ),
    (
        "¤: pravo.#SecretEnv & {name: \"¤\"}\n\
         $¤: test.#Provider & {$path: \"provider\", token: ¤.value}\n\
         ¤_use: $¤.#Resource.test_object & {name: \"¤_use\"}",
        "",
    ),
    ("¤: #Object & {name: \"¤\", password: §}", ""),
    (
        "$¤: test.#Provider & {$path: \"provider\", token: §}\n\
         ¤_use: $¤.#Resource.test_object & {name: \"¤_use\"}",
        "",
    ),
];

/// Each takes `§` into an object.
const SINKS: &[&str] = &[
    "value: §",
    "value: \"db://shop:\\(§)@host\"",
    "value: \"#!/bin/sh\\nlogin \\(§)\\n\"",
    "value: base64.Encode(null, §)",
    "value: json.Marshal({key: §})",
    "tags: key: §",
    "tags: (§): \"a key\"",
    "tags: {for it in [§] {(it): it}}",
    "extra: [{deep: [§]}, {deep: [\"plain\"]}]",
    "extra: #Join & {_, #of: §}",
];

const COMMON: &str = r#"
#Join: {#of: string, "joined \(#of)"}
_used: [base64.Encode(null, ""), json.Marshal(1)]
plain: #Object & {name: "plain", value: "in the open"}
"#;

/// It fails on every value, and so quotes all that it can.
const NOSY: &str =
    "changes: [...{if type == \"test_object\" {after?: {value?: 0, tags?: 0}}, type: _}]";

struct Secret {
    name: String,
    text: String,
    /// The part of it that no encoding but base64 changes.
    core: String,
    is_recorded: bool,
}

struct Garden {
    root: Fixture,
    seed: u64,
    is_sealed: bool,
    /// Those that were rotated too.
    secrets: Vec<Secret>,
    tags: Vec<String>,
}

impl Garden {
    /// Writes the root with new secrets. All else stays as the seed has it.
    fn plant(&mut self, generation: u64) {
        let mut layout = StdRng::seed_from_u64(self.seed);
        let mut random = StdRng::seed_from_u64(self.seed ^ (generation + 1) << 32);
        let mut body = COMMON.to_owned();
        if self.is_sealed {
            body += &format!("nosy: pravo.#Policy & {{level: \"warn\", rule: {NOSY}}}\n");
        }
        self.tags.clear();
        for (place, (source, reference)) in SOURCES.iter().enumerate() {
            let name = format!("s{place}");
            let core = format!("z{:014x}", random.r#gen::<u64>() >> 8);
            let awkward = ["", "", " \"q\"", "\\n", "<&>", "%41", "é😀", "+=x"];
            let text = format!("{core}{}", awkward.choose(&mut random).unwrap());
            let literal = serde_json::to_string(&text).unwrap();
            let mut lines = source.to_string();
            if !reference.is_empty() {
                let sink = SINKS.choose(&mut layout).unwrap().replace('§', reference);
                lines += &format!("\n¤_sink: #Object & {{name: \"¤_sink\", {sink}}}");
                lines += &format!("\n¤_out: #Output & {{value: [{reference}]}}");
            }
            body += &(lines.replace('¤', &name).replace('§', &literal) + "\n");
            if source.contains("@tag") {
                self.tags.extend(["-t".into(), format!("{name}={text}")]);
            }
            if source.contains("id: \"¤\"") {
                let object = serde_json::json!({"id": name, "name": name, "value": text});
                (self.root).write(&format!("cloud/{name}.json"), object.to_string());
            }
            self.root.set(&name, &text);
            self.secrets.push(Secret {
                name,
                text,
                core,
                is_recorded: !reference.is_empty(),
            });
        }
        let imports = "import (\n\t\"encoding/base64\"\n\t\"encoding/json\"\n";
        let main = self.root.declare(&body).read("main.cue");
        self.root
            .write("main.cue", main.replace("import (\n", imports));
    }

    fn present(&self) -> &[Secret] {
        &self.secrets[self.secrets.len() - SOURCES.len()..]
    }

    /// With the tags, if the words end in `TAGS`, and with a reason that quotes every secret.
    fn run(&self, words: &str) -> Ran {
        let mut command = self.root.command(words.trim_end_matches("TAGS"));
        command.args(self.tags.iter().filter(|_| words.ends_with("TAGS")));
        let quoted = self.present().iter().map(|secret| secret.text.as_str());
        command.env("PRAVO_REASON", Vec::from_iter(quoted).join(", "));
        Ran::of(&mut command)
    }

    #[track_caller]
    fn assert_clean(&self, what: &str, text: &str) {
        for secret in &self.secrets {
            let encoded = BASE64_STANDARD.encode(&secret.core[..15]);
            let hashed = hex::encode(&Sha256::digest(&secret.text)[..4]);
            for form in [&secret.core[..10], &encoded, &hashed] {
                let Some(line) = text.lines().find(|line| line.contains(form)) else {
                    continue;
                };
                let (seed, name) = (self.seed, &secret.name);
                panic!("seed {seed}: {what} shows {name} as {form}:\n{line}");
            }
        }
    }

    /// Runs a command once, and expects this exit code.
    #[track_caller]
    fn once(&self, words: &str, code: i32) -> Ran {
        let ran = self.run(words).exits(code);
        self.assert_clean(words, &(ran.stdout.clone() + &ran.stderr));
        ran
    }

    #[track_caller]
    fn in_both_formats(&self, commands: &[&str], code: i32) {
        for words in commands {
            self.once(&format!("-vv {words}"), code);
            self.once(&format!("--json {words}"), code);
        }
    }

    fn look_at_the_plan(&self) {
        let names = self.present().iter().map(|secret| secret.name.as_str());
        let why = format!("why {}_sink TAGS", Vec::from_iter(names).join("_sink,"));
        let plans = ["plan --full --out next.plan TAGS", "show next.plan", &why];
        self.in_both_formats(&plans, 0);
        self.in_both_formats(&["policy test rules/nosy.cue --plan next.plan"], 5);

        let revealed = self.run("show next.plan --json --withhold-sensitive=false");
        for secret in self.present().iter().filter(|secret| secret.is_recorded) {
            // What is read back is unknown until it has been written.
            let is_read_back = self
                .root
                .read("main.cue")
                .contains(&format!("{}_made", secret.name));
            assert!(
                is_read_back || revealed.stdout.contains(&secret.core),
                "{revealed}"
            );
        }
        self.root
            .write("plan.json", revealed.json()["plan"].to_string());
        for format in ["text", "json", "sarif", "junit", "github"] {
            self.once(&format!("check -p rules --format {format} plan.json"), 5);
        }
    }

    fn look_at_the_state(&self) {
        let commands = [
            "eval TAGS",
            "state log TAGS",
            "state log",
            "state graph TAGS",
        ];
        self.in_both_formats(&commands, 0);
        if self.is_sealed {
            self.in_both_formats(&["policy audit TAGS"], 0);
        }
        self.once("output TAGS", 0);
        self.once("state query [resources,outputs] TAGS", 0);
        let recorded = self.once("state list", 0).stdout;
        let some = recorded
            .lines()
            .filter(|address| !address.ends_with("_sink"));
        for address in some.skip(self.seed as usize % 3).step_by(3) {
            self.once(&format!("state show {address}"), 0);
        }
        self.assert_clean("the viewer", &Server::start(&self.root, "").everything());
    }

    /// All that needs no key.
    fn look_at_the_files(&self) {
        self.assert_clean("the plan file", &self.root.read("next.plan"));
        for (path, bytes) in state_files(&self.root) {
            self.assert_clean(&path.to_string_lossy(), &String::from_utf8_lossy(&bytes));
        }
    }
}

fn tend(seed: u64, is_sealed: bool) {
    let mut root = Fixture::new("");
    root.set("PRAVO_DIAGNOSTICS", "rich");
    root.write("rules/nosy.cue", NOSY);
    if is_sealed {
        seal(&mut root, &["admin"]);
    }
    let (secrets, tags) = (Vec::new(), Vec::new());
    let mut garden = Garden {
        root,
        seed,
        is_sealed,
        secrets,
        tags,
    };
    let format = ["--json", "-vv"][usize::from(is_sealed)];
    garden.plant(0);
    garden.in_both_formats(&["validate TAGS", "eval TAGS"], 0);
    garden.look_at_the_plan();
    garden.once(&format!("{format} apply --auto-approve TAGS"), 0);
    garden.look_at_the_state();

    garden.plant(1);
    garden.look_at_the_plan();
    let stored = garden.once("plan --store --json TAGS", 0).json();
    let id = stored["stored"]["id"].as_str().unwrap();
    let (show, pull) = (
        format!("plan show {id}"),
        format!("plan pull {id} next.plan"),
    );
    garden.in_both_formats(&["plan list", &show, &pull], 0);
    if is_sealed {
        garden.once(&format!("plan approve {id} TAGS"), 0);
    }
    garden.once(&format!("{format} apply next.plan"), 0);
    if is_sealed {
        let id = last_transaction(&garden.root)["id"].take();
        let verify = format!("state verify {} --plan next.plan", id.as_str().unwrap());
        garden.in_both_formats(&[&verify], 0);
    }

    let sinks = garden.present().iter().filter(|secret| secret.is_recorded);
    let sinks = Vec::from_iter(sinks.map(|secret| format!("{}_sink", secret.name)));
    sinks
        .iter()
        .for_each(|sink| tamper(&garden.root, sink, "drifted"));
    garden.in_both_formats(&["drift TAGS"], 2);
    for (fault, code) in [
        ("warn value", 0),
        ("reject tags", 1),
        ("reject extra", 1),
        ("", 0),
    ] {
        for sink in &sinks {
            garden.root.fault(sink, fault);
        }
        garden.once("-vv plan --full TAGS", code);
    }
    garden.once("state mv plain renamed TAGS", 0);
    garden.once("state rm renamed TAGS", 0);
    garden.once("import plain plain TAGS", 0);
    let others = [
        "init TAGS",
        "providers TAGS",
        "state list TAGS",
        "state locks TAGS",
        "state dependents s18 TAGS",
        "protect status TAGS",
        "plan gc --dry-run TAGS",
    ];
    garden.in_both_formats(&others, 0);
    garden.in_both_formats(&["plan --destroy TAGS"], 0);
    garden.look_at_the_state();
    garden.once(&format!("{format} destroy --auto-approve TAGS"), 0);

    // Nothing is left that knows these for secrets.
    garden.root.declare("");
    garden.in_both_formats(&["state log --withhold-sensitive=false"], 0);
    if is_sealed {
        garden.look_at_the_files();
    }
}

fn seeds(usual: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("PLANTED_SEEDS") else {
        return usual..usual + 1;
    };
    let (first, end) = range.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn no_command_prints_a_secret() {
    seeds(1).for_each(|seed| tend(seed, false));
}

#[test]
fn a_sealed_state_leaves_none_in_the_clear() {
    seeds(2).for_each(|seed| tend(seed, true));
}
