//! Guesses from a field's name whether it holds a secret.

use pravo_cue::Data;

/// Words that mark a secret anywhere in a name, whatever its case and separators: `db_password`,
/// `apiKey`.
const SECRET_WORDS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "credential",
    "privatekey",
    "accesskey",
    "accountkey",
    "apikey",
    "encryptionkey",
    "licensekey",
    "masterkey",
    "sharedkey",
    "signingkey",
    "connectionstring",
];

/// These count only as the last word: `http_tokens` and `pass_through` are settings.
const SECRET_ENDING: &[&str] = &["pass", "pwd", "authorization"];

/// A name whose last word is one of these only describes a secret: `secret_id`, `passwordLength`.
const METADATA_ENDINGS: &[&str] = &[
    "arn", "arns", "endpoint", "file", "id", "ids", "length", "name", "names", "path", "policy",
    "ref", "ttl", "type", "validity", "version",
];

pub fn is_secret_name(name: &str) -> bool {
    let letters = name.chars().filter(char::is_ascii_alphanumeric);
    let letters: String = letters.map(|letter| letter.to_ascii_lowercase()).collect();
    let ends_in = |words: &[&str]| {
        words
            .iter()
            .any(|it| it.eq_ignore_ascii_case(last_word(name)))
    };
    let is_token = letters.contains("token") && !letters.ends_with("tokens");
    (is_token || SECRET_WORDS.iter().any(|word| letters.contains(word)) || ends_in(SECRET_ENDING))
        && !ends_in(METADATA_ENDINGS)
}

/// Whether any step of a dotted path is named like a secret.
pub fn leads_to_secret(path: &str) -> bool {
    path.split('.').any(is_secret_name)
}

/// Whether a field of `parent` is named like a secret, or is the value in a pair such as
/// `{name: "DB_PASSWORD", value: "…"}`. A switch such as `manage_password` is no secret.
pub fn suggests_secret(key: &str, field: &Data, parent: &Data) -> bool {
    let label = |key| parent.get(key).and_then(Data::as_str);
    let is_in_pair = || {
        ["name", "key"]
            .into_iter()
            .filter_map(label)
            .any(is_secret_name)
    };
    !matches!(field, Data::Null | Data::Bool(_))
        && (is_secret_name(key) || key == "value" && is_in_pair())
}

fn last_word(name: &str) -> &str {
    let starts_word = |pair: &[u8]| {
        pair[0].is_ascii_punctuation()
            || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
    };
    let before = name.as_bytes().windows(2).rposition(starts_word);
    &name[before.map_or(0, |at| at + 1)..]
}
