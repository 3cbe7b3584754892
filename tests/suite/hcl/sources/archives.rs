use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};

use super::*;

fn tar_gz(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (kind, name, content) in entries {
        let mut header = Header::new_old();
        // The builder itself would refuse a name that leads upwards.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, content.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

#[test]
fn a_zip_or_a_tar_gz_is_a_package() {
    let (server, root) = registry(&[]);
    server.put("/net-1.2.zip", zip(&[("main.tf", &module("zip"))]));
    let tar = tar_gz(&[
        (
            EntryType::XGlobalHeader,
            "pax_global_header",
            "16 comment=abcd\n",
        ),
        (EntryType::Directory, "net-0a1b/", ""),
        (EntryType::Regular, "net-0a1b/main.tf", &module("tar")),
    ]);
    server.put("/net.tgz", tar.clone());
    server.put("/tarball?token=hunter2", tar);
    let with_login = server.url.replace("//", "//me:hunter2@");
    for (source, text) in [
        (format!("{with_login}/net-1.2.zip"), "zip"),
        (format!("{}/net.tgz//net-0a1b", server.url), "tar"),
        (
            format!("{}/tarball//*?archive=tar.gz&token=hunter2", server.url),
            "tar",
        ),
    ] {
        assert_eq!(fetched(&root, &source, None), text);
        assert_nowhere(&root, "hunter2");
    }
    assert!(server.requests()[0].contains("Basic "));
    let missing = format!("{with_login}/gone.zip?token=hunter2");
    refused(&root, &missing, None)
        .says("404")
        .never_says("hunter2");
}

#[test]
fn an_archive_writes_only_plain_files_into_its_own_folder() {
    let (server, root) = registry(&[]);
    let whole = tar_gz(&[(EntryType::Regular, "main.tf", &module("x"))]);
    let mut corrupt = whole.clone();
    corrupt[whole.len() - 6] ^= 1;
    for (archive, cause) in [
        (
            tar_gz(&[(EntryType::Regular, "../../../../escaped", "x")]),
            "leads out of",
        ),
        (zip(&[("../../../../escaped", "x")]), "leads out of"),
        (
            tar_gz(&[(EntryType::Symlink, "link", "")]),
            "is a symbolic link",
        ),
        (tar_gz(&[(EntryType::Fifo, "pipe", "")]), "not a plain file"),
        (whole[..whole.len() / 2].to_vec(), "cannot unpack"),
        (corrupt, "cannot unpack"),
        (b"<html>".to_vec(), "neither a zip nor a tar.gz"),
    ] {
        server.put("/net.tar.gz", archive);
        refused(&root, &format!("{}/net.tar.gz", server.url), None).says(cause);
    }
    assert!(!root.path("escaped").exists() && !root.path("pravo.lock.cue").exists());
}
