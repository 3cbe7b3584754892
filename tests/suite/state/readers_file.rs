use super::estate::{Estate, READERS, Store};
use crate::support::need;

const CHECK: &str = "protect check --allow-local";

#[test]
fn it_reads_the_same_however_it_was_saved() {
    let estate = need!(Estate::bare(Store::Directory));
    let clean = format!(
        "# the team\n\n{} # lead\n{}\n",
        estate.line("ada"),
        estate.line("bob")
    );
    let wide = clean.encode_utf16().flat_map(u16::to_le_bytes);
    let variants: [Vec<u8>; 5] = [
        clean.replace('\n', "\r\n").into(),
        format!("\u{feff}{clean}").into(),
        clean.replace(' ', "\t ").into(),
        clean.trim_end().into(),
        [0xff, 0xfe].into_iter().chain(wide).collect(),
    ];
    for variant in variants {
        estate
            .write(READERS, variant)
            .run(CHECK)
            .succeeds()
            .says("(ada, bob)");
    }
}

#[test]
fn a_fault_is_cited_by_its_line_and_never_quoted() {
    let estate = need!(Estate::bare(Store::Directory));
    let (ada, bob) = (estate.line("ada"), estate.line("bob"));
    let cases = [
        ("AGE-SECRET-KEY-1QQQ".into(), "expected NAME ssh-ed25519"),
        (bob.replacen("bob", "ADA", 1), "the same name"),
        (ada.replacen("ada", "twin", 1), "the same key"),
        (bob.replacen("bob", "Recovery", 1), "reserved"),
        (
            bob.replace("ssh-ed25519", "ssh-rsa"),
            "not an ssh-ed25519 public key",
        ),
        (
            bob.replace(" age1", " AGE-SECRET-KEY-1"),
            "not an age1 public key",
        ),
        (format!("{bob} role:owner"), "only role:reader"),
        ("roles-genesis 12ab".into(), "64 hex digits"),
    ];
    for (line, cause) in cases {
        estate.write(READERS, format!("{ada}\n\n{line}\n"));
        (estate
            .run(CHECK)
            .exits(6)
            .says("readers.txt:3: ")
            .says(cause))
        .never_says("SECRET");
    }
    estate.run("state rm x").exits(6);
    estate.run("state list").succeeds().says("Warning: ");
    estate
        .write(READERS, "#".repeat(70_000))
        .run(CHECK)
        .exits(6)
        .says("64 KiB");

    estate.write("elsewhere.txt", ada).run("version").succeeds();
    estate.remove(READERS);
    std::os::unix::fs::symlink(estate.path("elsewhere.txt"), estate.path(READERS)).unwrap();
    estate
        .run(CHECK)
        .exits(6)
        .says("a link out of its directory");
}

#[test]
fn it_is_sought_up_to_the_top_of_the_repository() {
    let estate = need!(Estate::bare(Store::Directory));
    estate.list(&["ada"]);
    estate.write("roots/edge/notes.txt", "");
    let check = format!("-C roots/edge {CHECK}");
    estate.run(&check).exits(5).says("there is no readers file");
    estate
        .run(&format!("{check} --access-dir ../../.pravo/access"))
        .succeeds();
    estate
        .write(".git/HEAD", "")
        .run(&check)
        .succeeds()
        .says("(ada)");
}

#[test]
fn roots_that_share_it_each_pin_their_own_roles() {
    let estate = need!(Estate::bare(Store::Directory));
    for name in [".git/HEAD", "early/notes.txt", "late/notes.txt"] {
        estate.write(name, "");
    }
    let seal = "protect init --encrypt --yes --allow-local";
    estate.seal(&["ada role:admin", "bob"]);
    estate.run(&format!("-C early {seal}")).succeeds();
    estate.run("protect roles").succeeds();

    estate.run_as("bob", "-C early state list").succeeds();
    estate.run("-C early protect roles").succeeds();
    estate.run(&format!("-C late {seal}")).succeeds();
    assert_eq!(estate.read(READERS).matches("roles-genesis").count(), 2);
    for root in [".", "early", "late"] {
        let status = estate.run_as("bob", &format!("-C {root} protect status"));
        status
            .succeeds()
            .says("stored as version 1")
            .never_says("Warning");
    }
}
