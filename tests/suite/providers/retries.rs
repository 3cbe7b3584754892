//! Requests that fail for a while, and those that fail for good.

use super::beside_tofu::Both;
use super::registry::{API, Fault, MIRRORED, Registry, package, status, this_platform, zip_path};

fn count(server: &Registry, path: &str) -> usize {
    let requests = server.requests().into_iter();
    requests.filter(|request| request.starts_with(path)).count()
}

#[test]
#[ignore = "slow"]
fn a_busy_or_dropped_request_is_made_again() {
    let both = Both::new();
    for fault in [status("503 Busy"), status("429 Slow"), Fault::Dropped] {
        both.each(|init| {
            both.origin
                .fail(&format!("{API}/versions"), [fault.clone()]);
            both.origin.fail(&zip_path("1.0.0"), [fault.clone()]);
            init().succeeds().says("acme/test v1.0.0");
            assert_eq!(count(&both.origin, &zip_path("1.0.0")), 2);
        });
    }
}

#[test]
fn every_request_survives_an_error_and_a_body_cut_short() {
    let registry = Registry::new();
    registry.publish("1.0.0");
    let build = format!("{API}/1.0.0/download/{}", this_platform().replace('_', "/"));
    for path in [
        "/.well-known/terraform.json",
        &format!("{API}/versions"),
        &build,
        "/files/1.0.0.sums",
        "/files/1.0.0.sig",
        &zip_path("1.0.0"),
    ] {
        registry.fail(path, [status("502 Bad Gateway"), Fault::CutShort]);
    }
    let ran = registry.root("").run("init").succeeds();
    assert_eq!(
        ran.stderr.matches("; trying again in ").count(),
        12,
        "{ran}"
    );
}

#[test]
fn a_mirror_is_asked_again_too() {
    let mirror = Registry::new();
    mirror.mirror("1.0.0", package("BUILD", "mirrored"), &[]);
    for file in ["index.json", "1.0.0.json", "a.zip"] {
        mirror.fail(&format!("{MIRRORED}/{file}"), [Fault::CutShort]);
    }
    let mut scratch = mirror.root("");
    scratch.set("PRAVO_PROVIDER_MIRROR", &mirror.url);
    scratch.run("init").succeeds();
    assert_eq!(count(&mirror, MIRRORED), 6);
}

#[test]
fn what_cannot_succeed_is_asked_once() {
    let both = Both::new();
    for answer in ["400 Bad", "401 Who", "403 No", "404 Gone", "501 Never"] {
        for path in [format!("{API}/versions"), zip_path("1.0.0")] {
            both.each(|init| {
                both.origin.fail(&path, [status(answer)]);
                init().exits(1);
                assert_eq!(count(&both.origin, &path), 1, "{answer}");
            });
        }
    }
}

#[test]
#[ignore = "slow"]
fn retries_end_and_the_cli_configuration_says_when() {
    let mut both = Both::new();
    let (versions, zip) = (format!("{API}/versions"), zip_path("1.0.0"));
    let busy = || vec![status("503 Busy\r\nretry-after: 0"); 9];
    both.origin.fail(&versions, busy());
    both.pravo().exits(1).says("503 Service Unavailable");
    assert_eq!(count(&both.origin, &versions), 5);

    let asks = |both: &Both, path: &str, times| {
        both.each(|init| {
            both.origin.fail(path, busy());
            init().exits(1);
            assert_eq!(count(&both.origin, path), times, "{path}");
        });
        both.origin.fail(path, []);
    };
    both.configure("registry_protocols { retry_count = 0 }");
    asks(&both, &versions, 1);
    both.scratch.set("TF_REGISTRY_DISCOVERY_RETRY", "2");
    both.scratch.set("TF_PROVIDER_DOWNLOAD_RETRY", "1");
    asks(&both, &versions, 3);
    asks(&both, &zip, 2);
    both.configure("provider_installation { direct { download_retry_count = 0 } }");
    asks(&both, &zip, 1);
}

#[test]
fn retry_after_is_honoured_within_its_limit() {
    let (both, path) = (Both::new(), zip_path("1.0.0"));
    let slow_down = |after: &str| {
        let answer = status(format!("429 Slow\r\nretry-after: {after}"));
        both.origin.fail(&path, [answer]);
        both.pravo()
    };
    slow_down("1").succeeds().says("trying again in 1.0s");
    for no_wait in ["Wed, 21 Oct 2015 07:28:00 GMT", "soon", "-1"] {
        slow_down(no_wait).succeeds().says("trying again in 0.");
    }
    for too_long in [
        "61",
        "18446744073709551615",
        "Fri, 01 Jan 2100 00:00:00 GMT",
    ] {
        slow_down(too_long).exits(1).says("and the limit is 60");
        assert_eq!(count(&both.origin, &path), 1);
    }
}
