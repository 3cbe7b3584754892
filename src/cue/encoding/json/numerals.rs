//! Extracts the numbers of a JSON text, so that they can be read exactly. `serde_json` keeps their
//! digits only with `arbitrary_precision`. That feature changes how every crate of a program reads
//! JSON, so this crate cannot turn it on.

/// Replaces each number of valid JSON with a zero, padded so that offsets stay the same. Returns
/// that text and the numbers in order.
pub fn extract(json: &str) -> (String, Vec<String>) {
    let mut blanked = String::with_capacity(json.len());
    let mut numerals = Vec::<String>::new();
    let (mut in_string, mut escaped, mut in_number) = (false, false, false);
    for c in json.chars() {
        in_number &= matches!(c, '0'..='9' | '.' | 'e' | 'E' | '+' | '-');
        if in_number && let Some(numeral) = numerals.last_mut() {
            numeral.push(c);
            blanked.push(' ');
        } else if !in_string && matches!(c, '0'..='9' | '-') {
            in_number = true;
            numerals.push(c.into());
            blanked.push('0');
        } else {
            in_string ^= c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
            blanked.push(c);
        }
    }
    (blanked, numerals)
}
