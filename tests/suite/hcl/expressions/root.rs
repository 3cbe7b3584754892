//! The root in which expressions are evaluated, and the files that they read.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rsa::pkcs1::EncodeRsaPrivateKey;
use rsa::pkcs8::{EncodePrivateKey, LineEnding};
use rsa::traits::{PrivateKeyParts, PublicKeyParts};
use rsa::{BigUint, Pkcs1v15Encrypt, RsaPrivateKey};
use ssh_key::Mpint;
use ssh_key::private::{RsaKeypair, RsaPrivateKey as SshPrivateKey};
use ssh_key::public::RsaPublicKey;

pub const PRELUDE: &str = r#"terraform {
  required_providers {
    terraform = { source = "terraform.io/builtin/terraform" }
  }
}

resource "terraform_data" "later" {}

locals {
  never = terraform_data.later.id == ""
  later = {
    string  = local.never ? null : "hello"
    number  = local.never ? null : 2
    bool    = local.never ? null : true
    strings = local.never ? null : tolist(["a", "b"])
    map     = local.never ? null : tomap({ a = "b" })
  }

  template = "Hello, $${name}!"
  passing  = "$${value}"
}
"#;

/// Each tells something of the value `v`. JSON alone does not tell a list from a set or a tuple,
/// and two tuples are equal only if their elements have the same types at every depth.
pub const PROBES: [&str; 7] = [
    "v",
    "try(v == tolist(v), false)",
    "try(v == toset(v), false)",
    "try(v == tomap(v), false)",
    "[v] == [jsondecode(jsonencode(v))]",
    "issensitive(v)",
    "issensitive(jsonencode(v))",
];

/// An expression that gives the answers of the probes as a string, or `"error"`.
pub fn probed(expression: &str, probes: &[&str]) -> String {
    let answers = format!("[for v in [{expression}] : [{}]][0]", probes.join(", "));
    format!("try(nonsensitive(jsonencode({answers})), \"error\")")
}

pub fn files(large_text: String) -> Vec<(&'static str, Vec<u8>)> {
    let list = "# ${title}\n%{ for item in items ~}\n- ${upper(item)}\n%{ endfor ~}\n";
    let mut files = vec![
        ("large.txt", large_text.into()),
        ("small.txt", "one\ntwo\n".into()),
        ("list.tftpl", list.into()),
        ("nested/a.txt", Vec::new()),
        ("nested/é.txt", Vec::new()),
        ("nested/.hidden", Vec::new()),
        ("nested/bytes.bin", vec![0, 0xff, 0xfe]),
        ("nested/deep/marked.txt", "\u{feff}e\u{301}\r\n".into()),
    ];
    files.extend(keys());
    files
}

/// One key in three forms, and a text encrypted for it.
fn keys() -> [(&'static str, Vec<u8>); 4] {
    let mut random: rand::rngs::StdRng = rand::SeedableRng::seed_from_u64(0);
    let key = RsaPrivateKey::new(&mut random, 1024).unwrap();
    let secret = key
        .to_public_key()
        .encrypt(&mut random, Pkcs1v15Encrypt, b"a password");
    let number = |value: &BigUint| Mpint::from_bytes(&value.to_bytes_be()).unwrap();
    let [p, q] = [0, 1].map(|index| number(&key.primes()[index]));
    let private = SshPrivateKey::new(
        number(key.d()),
        number(&key.crt_coefficient().unwrap()),
        p,
        q,
    );
    let public = RsaPublicKey::new(number(key.e()), number(key.n()));
    let pair = RsaKeypair::new(public.unwrap(), private.unwrap()).unwrap();
    let openssh = ssh_key::PrivateKey::from(pair).to_openssh(ssh_key::LineEnding::LF);
    [
        ("secret.base64", STANDARD.encode(secret.unwrap()).into()),
        (
            "pkcs1.pem",
            key.to_pkcs1_pem(LineEnding::LF).unwrap().as_bytes().into(),
        ),
        (
            "pkcs8.pem",
            key.to_pkcs8_pem(LineEnding::CRLF)
                .unwrap()
                .as_bytes()
                .into(),
        ),
        ("openssh.pem", openssh.unwrap().as_bytes().into()),
    ]
}
