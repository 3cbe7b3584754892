//! Which API servers are trusted, and the ways that a kubeconfig has to reach one.

use std::io::{BufRead, BufReader, Write, copy};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::thread::spawn;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedKey, DnType, IsCa, Issuer, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::SingleCertAndKey;
use rustls::{ServerConfig, ServerConnection, SupportedProtocolVersion};
use serde_json::{Value, json};

use super::kit::administering;
use super::server::Server;
use crate::policy::kit::each;
use crate::support::{Cluster, Ran, Scratch, need};

fn authority() -> CertificateParams {
    let mut params = CertificateParams::new(["127.0.0.1", "api.test"].map(String::from)).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
}

fn self_signed(params: &CertificateParams) -> CertifiedKey<KeyPair> {
    let signing_key = KeyPair::generate().unwrap();
    let cert = params.self_signed(&signing_key).unwrap();
    CertifiedKey { cert, signing_key }
}

/// By `issuer`, which has the names of [`authority`]. The subject is an administrator.
fn issued(issuer: &CertifiedKey<KeyPair>) -> CertifiedKey<KeyPair> {
    let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    (params.distinguished_name).push(DnType::OrganizationName, "system:masters");
    let issuer = Issuer::new(authority(), &issuer.signing_key);
    let signing_key = KeyPair::generate().unwrap();
    let cert = params.signed_by(&signing_key, &issuer).unwrap();
    CertifiedKey { cert, signing_key }
}

fn trusting(url: &str, trusted: &CertifiedKey<KeyPair>) -> Value {
    json!({"server": url, "certificate-authority-data": BASE64_STANDARD.encode(trusted.cert.pem())})
}

fn audit(cluster: &Value, user: &Value) -> Ran {
    let config = json!({
        "current-context": "a",
        "clusters": [{"name": "a", "cluster": cluster}],
        "users": [{"name": "a", "user": user}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
    });
    let scratch = Scratch::new();
    scratch.write("kubeconfig", config.to_string());
    scratch.write("r.cue", each(r#"name: !="default""#));
    scratch.run("policy audit --cluster --kubeconfig kubeconfig -p r.cue --kind Namespace")
}

/// The URL of a proxy that tunnels to `url` alone, and the head of each request to it.
fn proxy(url: &str) -> (String, Receiver<String>) {
    let target = url.strip_prefix("https://").unwrap().to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let (sender, heads) = channel();
    spawn(move || {
        for mut near in listener.incoming().flatten() {
            let lines = BufReader::new(&near).lines().map_while(Result::ok);
            let _ = sender.send(lines.take_while(|line| !line.is_empty()).collect());
            let far = TcpStream::connect(&target).unwrap();
            near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let back = (far.try_clone().unwrap(), near.try_clone().unwrap());
            for (mut from, mut to) in [(near, far), back] {
                spawn(move || copy(&mut from, &mut to));
            }
        }
    });
    (format!("http://ada:p%40ss@{address}"), heads)
}

#[test]
#[ignore = "slow"]
fn a_server_may_present_the_authority_itself() {
    let own = self_signed(&authority());
    let cluster = need!(Cluster::serving(&own));
    let token = json!({"token": Cluster::TOKEN});
    let plain = trusting(&cluster.url, &own);
    let with = |key: &str, value: &str| {
        let mut changed = plain.clone();
        changed[key] = value.into();
        changed
    };
    let reaches = |cluster: &Value, user: &Value| {
        audit(cluster, user).exits(5).says("Namespace/default");
    };
    reaches(&plain, &token);
    reaches(&with("tls-server-name", "api.test"), &token);
    let unverified = json!({"server": cluster.url, "insecure-skip-tls-verify": true});
    reaches(&unverified, &token);

    let admin = issued(&own);
    let (certificate, key) = (admin.cert.pem(), admin.signing_key.serialize_pem());
    let by_certificate = json!({
        "client-certificate-data": BASE64_STANDARD.encode(&certificate),
        "client-key-data": BASE64_STANDARD.encode(&key),
    });
    reaches(&plain, &by_certificate);
    let pair = json!({"clientCertificateData": certificate, "clientKeyData": key});
    for status in [&token, &pair] {
        let version = "client.authentication.k8s.io/v1";
        let answer = json!({"apiVersion": version, "kind": "ExecCredential", "status": status});
        let arguments = json!(["%s", answer.to_string()]);
        let exec = json!({"apiVersion": version, "command": "printf", "args": arguments});
        reaches(&plain, &json!({"exec": exec}));
    }

    let (url, heads) = proxy(&cluster.url);
    reaches(&with("proxy-url", &url), &token);
    let head = heads.try_recv().unwrap();
    assert!(head.contains(&BASE64_STANDARD.encode("ada:p@ss")), "{head}");

    let untrusted = trusting(&cluster.url, &self_signed(&authority()));
    let nobody = json!({"token": Cluster::TOKEN, "as": "nobody"});
    let socks = with("proxy-url", &url.replace("http", "socks5"));
    for (cluster, user, why) in [
        (&untrusted, &token, "invalid peer certificate"),
        (&json!({"server": cluster.url}), &token, "certificate"),
        (
            &with("tls-server-name", "other.test"),
            &token,
            "not valid for name",
        ),
        (&socks, &token, "no http or https URL"),
        (&plain, &json!({"token": "wrong"}), "401"),
        (&plain, &nobody, "forbidden"),
    ] {
        audit(cluster, user).exits(1).says(why).never_says("p%40ss");
    }

    let scratch = administering(&cluster);
    scratch.write("rules/r.cue", super::levels());
    Server::watching(&scratch, "--watch Namespace");
}

/// Whether pravo completes a handshake with a server that shows `shown` and signs with `key`.
fn shakes_hands(
    trusted: &CertifiedKey<KeyPair>,
    shown: &CertifiedKey<KeyPair>,
    key: &KeyPair,
    version: &'static SupportedProtocolVersion,
) -> Result<(), String> {
    #[expect(deprecated, reason = "the product uses ring too")]
    let provider = rustls::crypto::ring::default_provider();
    let builder = ServerConfig::builder_with_provider(provider.into());
    let builder = builder.with_protocol_versions(&[version]).unwrap();
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    let key = builder.crypto_provider().key_provider.load_private_key(key);
    let pair = rustls::sign::CertifiedKey::new(vec![shown.cert.der().clone()], key.unwrap());
    let resolver = Arc::new(SingleCertAndKey::from(pair));
    let config = Arc::new(builder.with_no_client_auth().with_cert_resolver(resolver));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let (sender, handshakes) = channel();
    spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let mut connection = ServerConnection::new(config.clone()).unwrap();
            let _ = sender.send(connection.complete_io(&mut socket).is_ok());
        }
    });
    let ran = audit(&trusting(&url, trusted), &json!({"token": "t"})).exits(1);
    match ran.stderr.contains("invalid peer certificate") {
        true => Err(ran.stderr),
        false if handshakes.try_iter().any(|is_done| is_done) => Ok(()),
        false => panic!("{ran}"),
    }
}

#[test]
fn an_authority_that_is_presented_needs_its_key_and_its_dates() {
    let own = self_signed(&authority());
    let (leaf, untrusted) = (issued(&own), self_signed(&authority()));
    let during = |from, until| {
        let mut params = authority();
        params.not_before = rcgen::date_time_ymd(from, 1, 1);
        params.not_after = rcgen::date_time_ymd(until, 1, 1);
        self_signed(&params)
    };
    let (past, future) = (during(2001, 2002), during(3001, 3002));
    for version in rustls::ALL_VERSIONS {
        for (trusted, shown) in [(&own, &own), (&own, &leaf), (&leaf, &leaf)] {
            shakes_hands(trusted, shown, &shown.signing_key, version).unwrap();
        }
        for (trusted, shown, signer, why) in [
            (&own, &own, &untrusted, "BadSignature"),
            (&own, &untrusted, &untrusted, "CaUsedAsEndEntity"),
            (&untrusted, &leaf, &leaf, "BadSignature"),
            (&past, &past, &past, "expired"),
            (&future, &future, &future, "not valid yet"),
        ] {
            let refusal = shakes_hands(trusted, shown, &signer.signing_key, version).unwrap_err();
            assert!(refusal.contains(why), "{why:?} is not in {refusal:?}");
        }
    }
}
