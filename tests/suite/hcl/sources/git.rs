use super::*;

#[test]
fn a_ref_is_a_branch_a_tag_or_a_commit() {
    let root = Scratch::new();
    let repository = Repository::new(&root, "terraform-aws-net.git");
    let first = repository.commit("main.tf", &module("first"));
    repository.commit("main.tf", &module("tagged"));
    repository.git("tag --annotate --message=release v1");
    repository.git("checkout -b team/side");
    repository.commit("main.tf", &module("side"));
    repository.git("checkout main");
    repository.commit("main.tf", &module("latest"));
    repository.commit("modules/part/main.tf", &module("part"));
    for (rest, text) in [
        ("", "latest"),
        ("?ref=v1&depth=1", "tagged"),
        ("?ref=team/side", "side"),
        (&format!("?ref={first}"), "first"),
        (&format!("?ref={first:.9}"), "first"),
        ("//modules/part?ref=main", "part"),
    ] {
        assert_eq!(fetched(&root, &repository.source(rest), None), text);
        assert!(root.path(".pravo/sources/net/main.tf").exists());
    }
    refused(&root, &repository.source("?ref=v2"), None).says("no branch, tag or commit \"v2\"");
    refused(&root, &repository.source(".gone"), None).says("git failed");
}

#[test]
fn a_branch_stays_at_the_locked_commit_until_an_upgrade() {
    let root = Scratch::new();
    let repository = Repository::new(&root, "net");
    let first = repository.commit("main.tf", &module("first"));
    let source = repository.source("?ref=main");
    fetched(&root, &source, None);
    assert!(root.read("pravo.lock.cue").contains(&first));
    repository.commit("main.tf", &module("second"));
    forget_packages(&root);
    // Nor do the settings of whoever fetches change the files.
    std::fs::write(root.home().join(".gitconfig"), "[core]\nautocrlf = true\n").unwrap();
    assert_eq!(fetched(&root, &source, None), "first");
    root.run("init --upgrade").succeeds();
    assert_eq!(says(&root), "second");
}

#[test]
fn shorthands_lead_where_opentofu_takes_them_and_credentials_are_kept_nowhere() {
    let root = Scratch::new();
    let repository = Repository::new(&root, "acme/net.git");
    repository.commit("main.tf", &module("top"));
    repository.commit("part/main.tf", &module("part"));
    // Each of these hosts is the home directory, and git may use no other protocol.
    let hosts = [
        "https://github.com/",
        "https://bitbucket.org/",
        "ssh://git@example.com/",
        "https://hunter2@example.com/",
    ];
    let hosts = hosts.map(|host| format!("insteadOf = {host}\n")).concat();
    let only_files = "[protocol]\nallow = never\n[protocol \"file\"]\nallow = always\n";
    let settings = format!(
        "[url \"file://{}/\"]\n{hosts}{only_files}",
        root.home().display()
    );
    std::fs::write(root.home().join(".gitconfig"), settings).unwrap();
    for (source, text) in [
        ("github.com/acme/net", "top"),
        ("github.com/acme/net.git//part?ref=main", "part"),
        ("github.com/acme/net/part", "part"),
        ("bitbucket.org/acme/net", "top"),
        ("git@example.com:acme/net.git//part", "part"),
        ("git::git@example.com:acme/net.git?ref=main", "top"),
        ("git::ssh://git@example.com/acme/net.git", "top"),
        ("git::https://hunter2@example.com/acme/net.git", "top"),
    ] {
        assert_eq!(fetched(&root, source, None), text, "{source}");
    }
    assert_nowhere(&root, "hunter2");
}

#[test]
fn what_git_says_of_an_address_holds_no_credentials() {
    let (server, root) = registry(&[]);
    let denial = crate::providers::registry::status("401 Unauthorized\r\nwww-authenticate: Basic");
    server.fail(
        "/net.git/info/refs?service=git-upload-pack",
        vec![denial; 8],
    );
    let mut root = root;
    root.set("GIT_TERMINAL_PROMPT", "0");
    let source = format!("git::{}/net.git", server.url.replace("//", "//hunter2@"));
    refused(&root, &source, None)
        .says("git failed")
        .never_says("hunter2");
}

#[test]
fn links_and_submodules_come_with_a_commit_even_inside_a_hook() {
    let mut root = Scratch::new();
    std::fs::write(
        root.home().join(".gitconfig"),
        "[protocol \"file\"]\nallow = always\n",
    )
    .unwrap();
    Repository::new(&root, "inner").commit("main.tf", &module("inner"));
    let outer = Repository::new(&root, "outer");
    outer.git("submodule add ../inner vendored");
    std::os::unix::fs::symlink("vendored/main.tf", outer.folder.join("main.tf")).unwrap();
    std::os::unix::fs::symlink("..", outer.folder.join("up")).unwrap();
    outer.commit("README", "");
    let (source, up) = (outer.source(""), outer.source("//up"));
    root.set("GIT_DIR", root.home().join("inner/.git"));
    assert_eq!(fetched(&root, &source, None), "inner");
    assert!(!root.path(".pravo/sources/outer/vendored/.git").exists());
    refused(&root, &up, None).says("has no directory");
}

#[test]
fn a_module_calls_its_neighbours_and_other_packages() {
    let (_registry, root) = registry(&["1.0.0", "2.0.0"]);
    let repository = Repository::new(&root, "net");
    repository.commit("shared/main.tf", &module("shared"));
    let calls = r#"
module "near" { source = "../shared" }
module "old" {
  source  = "acme/net/aws"
  version = "1.0.0"
}
module "new" { source = "acme/net/aws" }
"#;
    let text = module("${module.near.says} ${module.old.says} ${module.new.says}");
    repository.commit("top/main.tf", &(text + calls));
    assert_eq!(
        fetched(&root, &repository.source("//top"), None),
        "shared 1.0.0 2.0.0"
    );
}
