//! Finding and reading OpenTofu's CLI configuration.

use std::fs;

use super::beside_tofu::Both;
use super::init::place;

/// Installs only from a folder that has this version.
fn mandating(both: &Both, version: &str) -> String {
    place(&both.scratch.path(version), version);
    format!("provider_installation {{\n  filesystem_mirror {{ path = \"{version}\" }}\n}}\n")
}

#[test]
fn each_place_of_the_file_overrides_the_one_before() {
    let mut both = Both::new();
    let home = both.scratch.home();
    fs::remove_file(home.join(".tofurc")).unwrap();
    both.scratch.set("XDG_CONFIG_HOME", home.join("xdg"));
    both.write_at_home("xdg/opentofu/mirror.tfrc", mandating(&both, "2.0.0"));
    both.install("2.0.0");
    // This folder hides the further files below XDG_CONFIG_HOME, but not the main one.
    fs::create_dir_all(home.join(".terraform.d")).unwrap();
    for (file, version) in [
        ("xdg/opentofu/tofurc", "2.1.0"),
        (".terraformrc", "2.2.0"),
        (".tofurc", "2.3.0"),
    ] {
        both.write_at_home(file, mandating(&both, version));
        both.install(version);
    }
    both.write_at_home(".terraform.d/unread.tfrc", "{{{");
    for (variable, version) in [
        ("TERRAFORM_CONFIG", "2.4.0"),
        ("TF_CLI_CONFIG_FILE", "2.5.0"),
    ] {
        both.scratch.write(variable, mandating(&both, version));
        both.scratch.set(variable, variable);
        both.install(version);
    }
}

#[test]
fn only_the_file_and_the_implied_mirror_are_found_from_where_the_command_starts() {
    let mut both = Both::new();
    for file in ["main.cue", "main.tf"] {
        (both.scratch).write(&format!("sub/{file}"), both.scratch.read(file));
    }
    let install = |both: &Both, version: &str| {
        let pravo = both.scratch.run("-C sub init --upgrade");
        for ran in [Some(pravo), both.tofu("-chdir=sub init -upgrade")]
            .into_iter()
            .flatten()
        {
            ran.succeeds().says(&format!("acme/test v{version}"));
        }
    };
    place(&both.scratch.path("terraform.d/plugins"), "2.0.0");
    install(&both, "2.0.0");
    both.scratch.write("rc", mandating(&both, "3.0.0"));
    both.scratch.set("TF_CLI_CONFIG_FILE", "rc");
    place(&both.scratch.path("sub/3.0.0"), "2.5.0");
    install(&both, "2.5.0");
}

#[test]
fn every_way_to_write_the_file_means_the_same() {
    let both = Both::new();
    let plain = mandating(&both, "2.0.0");
    place(&both.scratch.path("3.0.0"), "3.0.0");
    let json = r#"{"provider_installation": {
        "filesystem_mirror": [{"path": "3.0.0", "exclude": ["acme/*"]}],
        "filesystem_mirror": [{"path": "\u0032.0.0", "include": ["*/*/*"]}]
    }}"#;
    let terse = r#"disable_checkpoint = true /* a "quote
        **/ "provider_installation" { dev_overrides { "acme/other" = "/opt" } // }
        oci_mirror { include = ["a.test/*/*"]
          repository_template = "a.test/${ {"b" = "c", "example-namespace" = "d"}["b"] }/${namespace}/${type}" }
        filesystem_mirror { path = "2.0.0", include = ["x/y", "acme/test",] later = 1 } } # é"#;
    for text in [&plain, &plain.replace('\n', "\r\n"), json, terse] {
        both.write_at_home(".tofurc", text);
        both.install("2.0.0");
    }

    // OpenTofu misreads or refuses these.
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved: [Vec<u8>; 7] = [
        format!("{}{plain}", "# \n".repeat(200_000)).into(),
        format!("\u{feff}{plain}").into(),
        format!("\u{feff}// note\n{json}").into(),
        utf16(format!("\u{feff}{plain}")),
        format!("# classic\n{plain}").replace('\n', "\r").into(),
        format!("/*{0}*/ #{0}\n{plain}", "é *".repeat(100_000)).into(),
        r#"{"provider_installation": {"filesystem_mirror": {"path": "2.0.0"}}}"#.into(),
    ];
    for bytes in saved {
        both.write_at_home(".tofurc", bytes);
        both.pravo().succeeds().says("acme/test v2.0.0");
    }
}

#[test]
fn a_file_that_cannot_be_used_stops_downloads_and_is_never_quoted() {
    let both = Both::new();
    let token = |value: &str| format!("credentials \"a.test\" {{\n  token = {value}\n}}");
    let methods = |body: &str| format!("provider_installation {{\n  {body}\n}}");
    for (text, cause) in [
        (token("s3cret"), ":2: expected a string in double quotes"),
        (token("\"s3cret"), ":2: expected the quote that closes"),
        (token("“s3cret”"), ":2: expected a name, a bracket, or a"),
        (token(r#""s3cret\q""#), ":2: expected an escape"),
        (token(r#""a" "s3cret""#), ":2: expected a value or a block"),
        (
            r#"{"credentials": {"a.test": "s3cret"}}"#.into(),
            ":1: expected a block in braces",
        ),
        (
            r#"credentials "https://s3cret@a.test" {}"#.into(),
            ":1: expected a block labelled with a host",
        ),
        (methods("network_miror {}"), ":2: expected direct, "),
        (methods("network_mirror {}"), ":2: expected a url in this"),
        (
            methods(r#"network_mirror { url = "s3cret" }"#),
            ":2: expected a url like",
        ),
        (
            methods(r#"direct "a" { exclude = ["*/*"] }"#),
            ":2: expected a method with no label",
        ),
        (
            methods(r#"direct { exclude = "*/*" }"#),
            ":2: expected a list",
        ),
        (
            methods(r#"direct { exclude = ["*/test"] }"#),
            ":2: expected a pattern",
        ),
        (
            methods(r#"direct { exclude = ["acme/t*"] }"#),
            ":2: expected a pattern",
        ),
        (methods("/* direct {}"), ":2: expected the */"),
        (methods("direct {"), ":3: expected a } before the end"),
        (
            methods("direct {}").repeat(2),
            ":3: expected one provider_installation",
        ),
        (
            format!("a = {}", "[".repeat(100_000)),
            ":1: expected at most 32 levels",
        ),
        ("a ".repeat(100_000), ":1: expected at most 32 levels"),
        (
            " ".repeat(2 << 20),
            ": it is larger than the limit of 1 MiB",
        ),
    ] {
        both.write_at_home(".terraform.d/company.tfrc", text);
        let ran = both.pravo().exits(1).never_says("s3cret");
        ran.says(&format!("company.tfrc{cause}"));
        assert_eq!(both.origin.requests(), [""; 0]);
    }
}

#[test]
fn a_missing_file_stops_downloads_but_not_what_is_installed() {
    let mut both = Both::new();
    both.pravo().succeeds();
    both.scratch.set("TF_CLI_CONFIG_FILE", "company.rc");
    both.scratch.run("init").succeeds();
    both.scratch.run("plan").succeeds().says("1 to add");
    both.pravo().exits(1).says("company.rc: No such file");
}

#[test]
fn the_plugin_cache_spares_the_download_of_a_locked_package() {
    let mut both = Both::new();
    both.pravo().succeeds();
    let home = both.scratch.home();
    fs::rename(home.join(".pravo/providers"), home.join("cache")).unwrap();
    for cache in ["$HOME/cache", "${HOME}/$UNSET/cache"] {
        both.configure(&format!("plugin_cache_dir = \"{cache}\""));
        both.origin.requests();
        both.scratch.run("init").succeeds();
        assert_eq!(both.origin.requests(), [""; 0]);
    }
    // The variable comes first, and another build in a cache does not stand in the way.
    place(&both.scratch.plugins(), "1.0.0");
    (both.scratch).set("TF_PLUGIN_CACHE_DIR", both.scratch.plugins());
    both.scratch.run("init").succeeds().says("Downloading");
}

#[test]
fn pravo_reads_the_cache_that_opentofu_has_filled() {
    let both = Both::new();
    both.configure(r#"plugin_cache_dir = "$HOME/../plugins""#);
    crate::support::need!(both.tofu("init")).succeeds();
    both.pravo().succeeds().says("acme/test v1.0.0");
    assert_eq!(both.origin.requests(), [""; 0]);
}

#[test]
fn a_host_block_without_providers_leaves_the_host_without_a_registry() {
    let both = Both::new();
    let modules_only = both.host_block().replace("providers.v1", "modules.v1");
    both.write_at_home(".terraform.d/later.tfrc", modules_only);
    both.refuse("does not have a service providers.v1");
}
