//! Finding a registry, logging in to it, and refusing what it should not send.

use std::io::{Cursor, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;

use super::gate::{Gate, answer, header};
use super::{MODULE_FILE, Registry, deps, empty_cache, module_file, out};
use crate::support::{Ran, Scratch, need};

const LIB: &str = "x.test/lib@v0.1.0";
const PASSWORD: &str = "s3cret-word";

#[test]
fn every_form_of_cue_registry_means_what_it_means_to_cue() {
    let registry = need!(Registry::start());
    let host = &registry.host;
    let inline = |entry: &str| {
        format!(
            "inline:defaultRegistry: registry: \"none\", moduleRegistries: \"x.test\": {{{entry}}}"
        )
    };
    let folder = Scratch::new();
    folder.write(
        "r.cue",
        format!("_host: {host:?}\ndefaultRegistry: registry: _host + \"/g\"\n"),
    );
    for setting in [
        format!("{host}/a/b+insecure"),
        format!("simple:{host}/c"),
        format!("x.test=none,x.test/lib={host}/d,x.test/li=none,none"),
        inline(&format!(
            "registry: \"{host}/e\", stripPrefix: true, prefixForTags: \"cue-\""
        )),
        inline(&format!(
            "registry: \"{host}/f\", pathEncoding: \"hashAsRepo\""
        )),
        inline(&format!(
            "registry: \"{host}/f\", pathEncoding: \"hashAsTag\""
        )),
        format!("file:{}", folder.path("r.cue").display()),
    ] {
        let (mut library, mut app) = (registry.module("x.test/lib", ""), registry.user_of_lib(&[]));
        library.set("CUE_REGISTRY", &setting);
        app.set("CUE_REGISTRY", &setting);
        library.write("lib.cue", format!("package lib\nversion: {setting:?}\n"));
        registry.cue(&library, "mod publish v0.1.0").succeeds();
        app.run("mod tidy").succeeds();
        assert_eq!(out(&app), setting);
    }
    let mut app = registry.user_of_lib(&[LIB]);
    for (setting, cause) in [
        (format!("{host}+secure"), "registry 127.0.0.1"),
        (format!("ada:{PASSWORD}@{host}"), "is not of the form"),
        (format!("{host},none"), "two registries"),
        (
            format!("{host},x.test={host}+secure"),
            "both secure and insecure",
        ),
        (inline("registri: \"none\""), "unknown field"),
    ] {
        app.set("CUE_REGISTRY", setting);
        app.run("cue export")
            .exits(1)
            .says(cause)
            .never_says(PASSWORD);
    }
}

fn encoded(password: &str) -> String {
    BASE64_STANDARD.encode(format!("ada:{password}"))
}

/// It wants the password, or with `tokens` a token that it gives for the password. Its refusals
/// repeat what they were sent.
fn guarded(registry: &Registry, tokens: bool) -> Gate {
    Gate::before(&registry.host, move |request| {
        let given = header(request, "authorization").to_owned();
        let has_password = given == format!("Basic {}", encoded(PASSWORD));
        let realm = format!(
            "Bearer realm=\"http://{}/token\",service=\"s\"",
            header(request, "host")
        );
        let challenge = if tokens { &realm } else { "Basic realm=\"r\"" };
        match request.uri.path() {
            "/token" if has_password => answer(200, &[], r#"{"token": "granted"}"#),
            _ if given == "Bearer granted" || has_password && !tokens => None,
            _ => answer(401, &[("www-authenticate", challenge)], given),
        }
    })
}

fn log_in(scratch: &mut Scratch, gate: &Gate, password: &str) {
    scratch.set("CUE_REGISTRY", &gate.host);
    let config = json!({"auths": {&gate.host: {"auth": encoded(password)}}});
    scratch.write("../home/.docker/config.json", config.to_string());
}

#[test]
fn dockers_credentials_open_a_registry_and_are_never_shown() {
    for tokens in [false, true] {
        let registry = need!(Registry::start());
        let gate = guarded(&registry, tokens);
        let (mut library, mut app) = (registry.module("x.test/lib", ""), registry.user_of_lib(&[]));
        library.write("lib.cue", "package lib\nversion: \"private\"\n");
        for (scratch, command) in [(&mut library, "mod publish v0.1.0"), (&mut app, "mod tidy")] {
            scratch.set("CUE_REGISTRY", &gate.host);
            scratch
                .run(command)
                .exits(1)
                .says("401")
                .says("docker login");
            log_in(scratch, &gate, "wrong-word");
            let ran = scratch
                .run(&format!("-vvv {command}"))
                .exits(1)
                .says("were not accepted");
            ran.never_says("wrong-word")
                .never_says(&encoded("wrong-word"));
            log_in(scratch, &gate, PASSWORD);
            scratch.run(command).succeeds();
        }
        assert_eq!(out(&app), "private");
    }
}

#[test]
fn a_credential_helper_or_cues_login_serves_too() {
    let registry = need!(Registry::start());
    registry.publish_lib(&["v0.1.0"]);
    let (gate, mut app) = (guarded(&registry, true), registry.user_of_lib(&[LIB]));
    app.set("CUE_REGISTRY", &gate.host);
    app.set("PATH", format!("{}:/usr/bin:/bin", app.root().display()));
    app.write("../home/.docker/config.json", r#"{"credsStore": "test"}"#);
    app.set("PRAVO_PASSPHRASE", "not the helper's business");
    let helper = |code: u8| {
        let script = format!(
            "#!/bin/sh\ncat >/dev/null\n[ -z \"$PRAVO_PASSPHRASE\" ] || exit 1\necho '{}'\nexit {code}\n",
            json!({"Username": "ada", "Secret": PASSWORD})
        );
        let save = "cat > docker-credential-test && chmod +x docker-credential-test";
        Ran::with_input(app.program("sh").args(["-c", save]), &script).succeeds();
    };
    helper(0);
    assert_eq!(out(&app), "v0.1.0");
    empty_cache(&app);
    helper(1);
    app.run("cue export")
        .exits(1)
        .says("docker-credential-test gave no")
        .never_says(PASSWORD);

    app.set("CUE_CONFIG_DIR", app.root());
    let logins = json!({"registries": {&gate.host: {"access_token": "granted"}}});
    assert_eq!(out(app.write("logins.json", logins.to_string())), "v0.1.0");
}

#[test]
fn credentials_do_not_follow_a_redirect_and_tags_come_in_pages() {
    let registry = need!(Registry::start());
    registry.publish_lib(&["v0.1.0", "v0.2.0"]);
    let storage = Gate::before(&registry.host, |request| {
        match request.uri.path().strip_prefix("/moved") {
            _ if !header(request, "authorization").is_empty() => answer(500, &[], ""),
            Some(path) => answer(307, &[("location", path)], ""),
            None => None,
        }
    });
    let elsewhere = storage.host.clone();
    let gate = Gate::before(&registry.host, move |request| {
        match request.uri.to_string() {
            path if path.contains("/blobs/") => answer(
                307,
                &[("location", &format!("http://{elsewhere}/moved{path}"))],
                "",
            ),
            path if path.contains("lib/tags/list?n=") => {
                let link = ("link", "<list?last=v0.1.0>; rel=\"next\"");
                answer(
                    200,
                    &[link],
                    r#"{"name": "x.test/lib", "tags": ["v0.1.0"]}"#,
                )
            }
            _ => None,
        }
    });
    let mut app = registry.user_of_lib(&[]);
    log_in(&mut app, &gate, PASSWORD);
    app.run("mod tidy").succeeds();
    assert_eq!(out(&app), "v0.2.0");
}

/// Serves `sent` for a zip whose digest is that of `promised`.
fn serving(promised: &[u8], sent: Vec<u8>) -> Gate {
    let digest = format!("sha256:{}", hex::encode(Sha256::digest(promised)));
    let layer = |kind: &str| json!({"mediaType": kind, "digest": digest, "size": promised.len()});
    let layers = [
        layer("application/zip"),
        layer("application/vnd.cue.modulefile.v1"),
    ];
    let config = layer("application/vnd.cue.module.v1+json");
    let manifest = json!({"schemaVersion": 2, "config": config, "layers": layers}).to_string();
    Gate::before("", move |request| {
        match request.uri.path().contains("/blobs/") {
            true => answer(200, &[], sent.clone()),
            false => answer(200, &[], manifest.clone()),
        }
    })
}

fn zip_with(name: &str, size: usize) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file(MODULE_FILE, options).unwrap();
    match name {
        "link" => zip.add_symlink(name, "..", options).unwrap(),
        _ => zip
            .start_file(name, options)
            .map(|()| zip.write_all(&vec![0; size]).unwrap())
            .unwrap(),
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_bad_download_is_refused_and_leaves_nothing() {
    let honest = |zip: Vec<u8>| serving(&zip, zip.clone());
    let mut bomb = zip_with("a", 1);
    // The size in the last entry of the zip's directory.
    let entry = bomb.windows(4).rposition(|it| it == b"PK\x01\x02").unwrap();
    bomb[entry + 24..entry + 28].copy_from_slice(&(501u32 << 20).to_le_bytes());
    let endless = |_: &_| {
        let chunks = futures::stream::repeat_with(|| Ok::<_, String>(vec![b' '; 1 << 16]));
        answer(200, &[], axum::body::Body::from_stream(chunks))
    };
    for (gate, cause) in [
        (honest(zip_with("../out.cue", 1)), "not a name"),
        (honest(zip_with("/out.cue", 1)), "not a name"),
        (honest(zip_with("a\\b.cue", 1)), "not a name"),
        (honest(zip_with("link", 0)), "symbolic link"),
        (
            honest(zip_with("a/cue.mod/module.cue", 1)),
            "only be a directory at the top",
        ),
        (honest(zip_with("cue.mod/Module.cue", 1)), "collide"),
        (
            honest(zip_with("LICENSE", (16 << 20) + 1)),
            "limit of 16 MiB",
        ),
        (honest(bomb), "limit of 500 MiB"),
        (honest(b"no zip".into()), "is refused"),
        (
            serving(b"other", zip_with("a.cue", 1)),
            "has not the digest",
        ),
        (
            Gate::before("", |_| answer(200, &[], "{}")),
            "is not a CUE module",
        ),
        (Gate::before("", endless), "limit of 4 MiB"),
    ] {
        let mut app = Scratch::new();
        app.set("CUE_REGISTRY", &gate.host);
        app.write(MODULE_FILE, module_file("x.test/app", &deps(&[LIB])));
        app.run("cue export x.test/lib").exits(1).says(cause);
        let entries = walkdir::WalkDir::new(app.cue_cache()).into_iter().flatten();
        let files = entries.filter(|it| !it.file_type().is_dir());
        assert_eq!(
            files
                .map(|it| it.file_name().to_owned())
                .collect::<Vec<_>>(),
            ["v0.1.0.lock"]
        );
    }
}
