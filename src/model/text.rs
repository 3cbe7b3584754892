//! Escapes characters with which a user's text could forge or disturb the output around it.

/// Whether a character could move the cursor, break a line, or reorder what is shown. XML takes
/// none of them either.
pub fn is_unsafe(character: char) -> bool {
    let breaks_or_reorders = matches!(
        character,
        '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    );
    character.is_control() || breaks_or_reorders || matches!(character, '\u{fffe}' | '\u{ffff}')
}

/// Escapes unsafe characters, so that a value cannot fake another line of a report or reorder its
/// own.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        match is_unsafe(character) {
            true => line.extend(character.escape_default()),
            false => line.push(character),
        }
    }
    line
}
