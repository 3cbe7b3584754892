//! The methods of `provider_installation`, and those that are implied without it.

use std::fs;

use super::beside_tofu::{Both, token_of};
use super::fixture::TEST_PROVIDER;
use super::init::place;
use super::registry::{MIRRORED, Registry, package, status, this_platform, zip_name};
use crate::support::need;

fn methods(both: &Both, body: &str) {
    both.configure(&format!("provider_installation {{\n{body}\n}}"));
}

/// A network mirror that has version 0.9.0, and the method that names it.
fn with_mirror() -> (Both, Registry, String) {
    let mut both = Both::new();
    let mirror = Registry::trusted_by(&mut both.scratch);
    mirror.mirror("0.9.0", package("BUILD", "mirrored"), &[]);
    let method = format!("network_mirror {{ url = \"{}/\" }}", mirror.url);
    (both, mirror, method)
}

#[track_caller]
fn assert_installed_without_origin(both: &Both, version: &str) {
    both.each(|init| {
        init().succeeds().says(&format!("acme/test v{version}"));
        assert_eq!(both.origin.requests(), [""; 0]);
    });
}

#[test]
fn a_mandated_mirror_is_all_that_is_asked() {
    let (both, mirror, method) = with_mirror();
    methods(&both, &method);
    assert_installed_without_origin(&both, "0.9.0");
    mirror.fail(
        &format!("{MIRRORED}/index.json"),
        vec![status("404 Gone"); 3],
    );
    both.refuse("does not have that provider");
}

#[test]
fn a_mirror_gets_the_token_of_its_own_host_and_port() {
    let (mut both, mirror, method) = with_mirror();
    let host = mirror.url.trim_start_matches("https://");
    both.scratch.set("TF_TOKEN_127_0_0_1", "of-another-port");
    (both.scratch).set("TF_TOKEN_registry_opentofu_org", "of-origin");
    let credentials = format!("credentials \"{host}\" {{ token = \"of-mirror\" }}");
    both.write_at_home(".terraform.d/mirror.tfrc", credentials);
    methods(&both, &method);
    both.each(|init| {
        init().succeeds();
        let requests = mirror.requests();
        let tokens: Vec<_> = requests.iter().map(|request| token_of(request)).collect();
        assert_eq!(tokens, [Some("of-mirror"), Some("of-mirror"), None]);
    });
}

#[test]
fn patterns_choose_the_methods() {
    let both = Both::new();
    for (patterns, is_included) in [
        (r#"include = []"#, true),
        (r#"include = ["other/*", "ACME/Test"]"#, true),
        (r#"include = ["*/*"] exclude = ["acme/tes"]"#, true),
        (r#"include = ["Registry.OpenTofu.org:443/acme/*"]"#, true),
        (r#"exclude = ["registry.terraform.io/*/*"]"#, true),
        (r#"include = ["example.com/acme/test"]"#, false),
        (r#"include = ["acme/test"] exclude = ["*/*/*"]"#, false),
        (r#"exclude = ["acme/*"] exclude = ["other/*"]"#, false),
    ] {
        methods(&both, &format!("direct {{ {patterns} }}"));
        match is_included {
            true => both.install("1.0.0"),
            false => both.refuse(".tofurc:1 includes it"),
        }
    }
    methods(&both, "");
    both.refuse("no method of the provider_installation block");
}

#[test]
fn the_newest_version_of_all_methods_comes_from_the_first_that_has_it() {
    let both = Both::new();
    methods(&both, "filesystem_mirror { path = \"vendor\" }\ndirect {}");
    for (vendored, downloads) in [("0.5.0", true), ("1.0.0", false)] {
        place(&both.scratch.path("vendor"), vendored);
        both.each(|init| {
            init().succeeds().says("acme/test v1.0.0");
            assert_eq!(both.origin.requests().concat().contains(".zip"), downloads);
        });
    }
}

#[test]
fn a_method_that_fails_does_not_send_the_download_to_the_next() {
    let (both, mirror, method) = with_mirror();
    methods(
        &both,
        "filesystem_mirror { path = \"unmounted\" }\ndirect {}",
    );
    both.refuse("unmounted");
    methods(&both, &format!("{method}\ndirect {{}}"));
    mirror.fail(&format!("{MIRRORED}/index.json"), vec![status("403 No"); 3]);
    both.refuse("403 Forbidden");
    // One that merely lacks the version does, although OpenTofu stops there too.
    both.pravo().succeeds().says("acme/test v1.0.0");
}

#[test]
fn a_filesystem_mirror_is_read_as_people_lay_it_out() {
    let both = Both::new();
    methods(&both, "filesystem_mirror { path = \"vendor\" }");
    let here = this_platform();
    let lay = |path: String, content: &[u8]| both.scratch.write(&format!("vendor/{path}"), content);
    let zip = package("BUILD", "packed");
    lay(
        format!(
            "registry.terraform.io/acme/test/{}",
            zip_name("9.0.0", &here)
        ),
        &zip,
    );
    both.refuse("vendor does not have that provider");
    lay(
        format!(
            "registry.opentofu.org/Acme/test/{}",
            zip_name("0.1.0", &here)
        ),
        &zip,
    );
    assert_installed_without_origin(&both, "0.1.0");
    let unpacked = place(&both.scratch.path("vendor"), "0.2");
    fs::write(unpacked.with_file_name(".DS_Store"), "").unwrap();
    assert_installed_without_origin(&both, "0.2.0");
}

#[test]
#[ignore = "slow"]
fn a_provider_in_an_implied_mirror_is_never_downloaded() {
    for (data_home, folder) in [
        ("", "../root/terraform.d/plugins"),
        ("", ".terraform.d/plugins"),
        ("", ".local/share/terraform/plugins"),
        ("", "shared/terraform/plugins"),
        ("data", "data/opentofu/plugins"),
        ("data", "data/terraform/plugins"),
    ] {
        let mut both = Both::new();
        let home = both.scratch.home();
        if !data_home.is_empty() {
            both.scratch.set("XDG_DATA_HOME", home.join(data_home));
        }
        let package = place(&home.join(folder), "0.5.0");
        assert_installed_without_origin(&both, "0.5.0");
        fs::rename(&package, package.with_file_name("plan9_386")).unwrap();
        both.refuse("no version is built for");
        methods(&both, "direct {}");
        both.install("1.0.0");
    }
}

#[test]
fn a_cache_does_not_get_round_a_mandated_mirror() {
    let (mut both, mirror, method) = with_mirror();
    for version in ["0.9.0", "2.0.0"] {
        place(&both.scratch.plugins(), version);
    }
    (both.scratch).set("TF_PLUGIN_CACHE_DIR", both.scratch.plugins());
    methods(&both, &method);
    both.each(|init| {
        init().succeeds().says("acme/test v0.9.0");
        assert!(mirror.requests().concat().contains("a.zip"));
    });
}

#[test]
fn a_package_that_is_offered_again_is_not_downloaded_again() {
    let both = Both::new();
    methods(&both, "direct {}");
    both.pravo().succeeds().says("Downloading");
    let lock = both.scratch.read("pravo.lock.cue");
    fs::remove_file(both.scratch.path("pravo.lock.cue")).unwrap();
    let again = both.scratch.run("init");
    again.succeeds().never_says("Downloading");
    assert_eq!(both.scratch.read("pravo.lock.cue"), lock);

    (both.origin).publish_with("1.0.0", |_| package("BUILD", "rebuilt"));
    let upgrade = both.scratch.run("init --upgrade");
    upgrade.succeeds().says("Downloading");
}

#[test]
fn a_locked_package_of_a_filesystem_mirror_needs_no_network() {
    let (both, mirror, method) = with_mirror();
    place(&both.scratch.path("vendor"), "2.0.0");
    methods(
        &both,
        &format!("{method}\nfilesystem_mirror {{ path = \"vendor\" }}"),
    );
    both.pravo().succeeds().says("acme/test v2.0.0");
    mirror.requests();
    both.scratch.run("plan").succeeds().says("1 to add");
    assert_eq!(mirror.requests(), [""; 0]);
}

#[test]
fn what_pravo_cannot_follow_is_refused_where_it_matters() {
    let (mut both, mirror, _) = with_mirror();
    let oci = |pattern| format!("oci_mirror {{ include = [\"{pattern}\"] }}\ndirect {{}}");
    let dev = |source| format!("dev_overrides {{ \"{source}\" = \"/opt\" }}\ndirect {{}}");
    for body in [oci("other/*"), dev("other/test")] {
        methods(&both, &body);
        both.pravo().succeeds();
    }
    for (body, cause) in [
        (oci("acme/*"), "oci_mirror"),
        (dev("acme/test"), "dev_overrides"),
    ] {
        methods(&both, &body);
        both.pravo().exits(1).says(cause).says(".tofurc:2");
        assert_eq!(both.origin.requests(), [""; 0]);
    }

    methods(&both, "direct {}");
    both.pravo().succeeds();
    methods(&both, &dev("acme/test"));
    both.scratch.run("plan").exits(1).says("dev_overrides");

    // The ways out that the messages name.
    let main = both.scratch.read("main.cue");
    let with_path = format!("{main}$t: $path: {:?}\n", *TEST_PROVIDER);
    both.scratch.write("main.cue", with_path);
    both.pravo().succeeds().says("acme/test vdev");
    both.scratch.write("main.cue", main);
    methods(&both, &oci("acme/*"));
    both.scratch.set("PRAVO_PROVIDER_MIRROR", &mirror.url);
    both.pravo().succeeds().says("acme/test v0.9.0");
}

#[test]
fn the_checksum_that_opentofu_publishes_for_a_zip_with_directories_matches() {
    let (both, mirror, method) = with_mirror();
    let zip = package("docs/", "");
    both.origin.publish_with("1.0.0", |_| zip.clone());
    let mut publish = both.scratch.program(need!(crate::support::program("tofu")));
    crate::support::Ran::of(publish.args(["providers", "mirror", "site"])).succeeds();
    let release = both.scratch.read(&format!("site{MIRRORED}/1.0.0.json"));
    let published = release.split('"').find(|text| text.starts_with("h1:"));
    let published = [published.unwrap()];

    methods(&both, &method);
    mirror.mirror("1.0.0", zip, &published);
    assert_installed_without_origin(&both, "1.0.0");
    assert!(!both.scratch.read("pravo.lock.cue").contains(published[0]));
    both.scratch.run("plan").succeeds();
    mirror.mirror("1.0.0", package("other/", ""), &published);
    both.refuse("its checksum is not the published one");
}
