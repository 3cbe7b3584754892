//! A first `init` in a root whose modules OpenTofu has fetched.

use super::*;
use crate::support::{need, program};

fn block(name: &str, source: &str, version: Option<&str>) -> String {
    let version = version.map_or(String::new(), |it| format!("  version = \"{it}\"\n"));
    format!("module \"{name}\" {{\n  source = \"{source}\"\n{version}}}\n")
}

/// Has OpenTofu fetch the modules of these blocks from `registry`. Use it in `need!`.
fn tofu_get(root: &Scratch, registry: &Registry, blocks: &str) -> Option<Ran> {
    let host = format!(
        "host \"registry.opentofu.org\" {{\n services = {{\"modules.v1\" = \"{}/v1/modules/\"}}\n}}\n",
        registry.url
    );
    std::fs::write(root.home().join("tofurc"), host).unwrap();
    root.write("main.tf", blocks);
    let mut tofu = root.program(program("tofu")?);
    tofu.env("TF_CLI_CONFIG_FILE", root.home().join("tofurc"));
    Some(Ran::of(tofu.arg("get")).succeeds())
}

fn forget_all_but_the_lock(root: &Scratch) {
    forget_packages(root);
    std::fs::remove_dir_all(root.path(".terraform")).unwrap();
}

#[test]
fn each_call_keeps_its_version_and_needs_no_network() {
    let (registry, root) = registry(&["1.0.0"]);
    let old = block("old", "acme/net/aws", Some(">= 1.0"));
    need!(tofu_get(&root, &registry, &old));
    release(&registry, &["1.0.0", "1.1.0"]);
    let both = old + &block("new", "acme/net/aws", Some("1.1.0"));
    need!(tofu_get(&root, &registry, &both));
    release(&registry, &["1.0.0", "1.1.0", "1.2.0"]);

    registry.requests();
    assert_eq!(fetched(&root, "acme/net/aws", Some(">= 1.0")), "1.0.0");
    assert_eq!(registry.requests(), [""; 0]);
    forget_all_but_the_lock(&root);
    assert_eq!(fetched(&root, "acme/net/aws", Some(">= 1.0")), "1.0.0");
    root.run("init --upgrade").succeeds();
    assert_eq!(says(&root), "1.2.0");
}

#[test]
fn two_versions_for_one_constraint_are_not_chosen_between() {
    let (registry, root) = registry(&["1.0.0"]);
    let old = block("old", "acme/net/aws", None);
    need!(tofu_get(&root, &registry, &old));
    release(&registry, &["1.0.0", "1.1.0"]);
    need!(tofu_get(
        &root,
        &registry,
        &(old + &block("new", "acme/net/aws", None))
    ));
    refused(&root, "acme/net/aws", None)
        .says("1.0.0")
        .says("1.1.0");

    root.write(".terraform/modules/modules.json", "{");
    refused(&root, "acme/net/aws", None).says("modules.json is damaged");
}

#[test]
fn a_clone_gives_its_commit_and_only_the_files_of_that() {
    for is_edited in [false, true] {
        let (registry, root) = registry(&[]);
        let repository = Repository::new(&root, "net");
        repository.commit(".hidden", "");
        repository.commit("part/main.tf", &module("first"));
        let source = repository.source("//part?ref=main");
        let blocks = block("a", &source, None) + &block("b", &source, None);
        need!(tofu_get(&root, &registry, &blocks));
        repository.commit("part/main.tf", &module("second"));
        for call in ["a", "b"] {
            let name = if is_edited { "main.tf" } else { "built.zip" };
            root.write(
                &format!(".terraform/modules/{call}/part/{name}"),
                module("edited"),
            );
        }

        let away = repository.folder.with_file_name("away");
        if !is_edited {
            std::fs::rename(&repository.folder, &away).unwrap();
        }
        assert_eq!(fetched(&root, &source, None), "first");
        std::fs::rename(away, &repository.folder).ok();
        forget_all_but_the_lock(&root);
        assert_eq!(fetched(&root, &source, None), "first");
    }
}

#[test]
fn a_registry_s_directory_is_taken_over() {
    let (registry, root) = registry(&["1.0.0"]);
    let text = module("inside");
    registry.put("/whole.zip", zip(&[("top/modules/part/main.tf", &text)]));
    let location = json!({"location": format!("{}/whole.zip//top", registry.url)});
    registry.put(&format!("{MODULE}/1.0.0/download"), location.to_string());
    let source = "acme/net/aws//modules/part";
    need!(tofu_get(&root, &registry, &block("modules", source, None)));
    registry.requests();
    assert_eq!(fetched(&root, source, None), "inside");
    assert_eq!(registry.requests(), [""; 0]);
    let lock = root.read("pravo.lock.cue");
    forget_all_but_the_lock(&root);
    assert_eq!(fetched(&root, source, None), "inside");
    assert_eq!(root.read("pravo.lock.cue"), lock);
}
