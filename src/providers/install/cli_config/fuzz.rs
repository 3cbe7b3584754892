//! Fuzzes the reader of the CLI configuration, using [`crate::fuzz`].

use std::collections::BTreeMap;
use std::path::Path;

use rand::Rng;

use super::{CliConfig, Environment, syntax};
use crate::fuzz::mutate::{self, pick};
use crate::fuzz::{FuzzRng, run_round};

const TOKEN: &str = "s3cret";
const FILES: [&str; 2] = [
    r#"# é
    credentials "a.test" { token = "s3cret" } /* b */
    credentials_helper "vault" { args = ["s3cret"] }
    host "a.test" { services = { "providers.v1" = "/v1/" } }
    provider_installation {
      dev_overrides { "a/b" = "${ {"c" = "d"} }" }
      network_mirror { url = "https://u:s3cret@a.test/" include = ["a.test/*/*"] }
      direct { download_retry_count = 1 }
    }"#,
    r#"{"credentials": {"a.test": {"token": "s3cret"}}, "plugin_cache_dir": "$A\u00e9",
    "provider_installation": {"filesystem_mirror": [{"path": "a", "exclude": ["*/*"]}]}}"#,
];
const WORDS: [&str; 10] = [
    TOKEN, "null", "\"", "\\", "${", "/*", "//", "[", "}", "\u{2028}",
];

#[test]
fn no_error_quotes_a_token() {
    let make = |dice: &mut FuzzRng| {
        let (file, donor) = (*pick(dice, &FILES), *pick(dice, &FILES));
        match dice.gen_bool(0.5) {
            true => mutate::bytes(dice, file.as_bytes()),
            false => mutate::words(dice, file, donor, &WORDS),
        }
    };
    let environment = Environment {
        variables: &BTreeMap::new(),
        user_home: None,
        started_in: Path::new("."),
    };
    run_round(3000, make, |input| {
        let file = syntax::parse(Path::new("tofurc").into(), &String::from_utf8_lossy(input));
        let outcome = file.and_then(|file| CliConfig::default().add(&file, &environment));
        if let Err(error) = &outcome {
            let shown = format!("{error} {error:?}");
            assert!(!shown.contains(TOKEN), "an error quotes the token");
        }
        outcome.is_ok()
    });
}
