//! Keeps users' text on its line.

/// A value must not be able to pass for another line of a report.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        match character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') {
            true => line.extend(character.escape_default()),
            false => line.push(character),
        }
    }
    line
}
