//! Finds the comments of a file that has been parsed.

use pravo_cue::Span;

/// `strings` are the places where a comment's marks are only text. They may lie within one another.
pub fn find(text: &str, mut strings: Vec<Span>) -> Vec<Span> {
    strings.sort();
    let (mut comments, mut strings) = (Vec::new(), strings.into_iter().peekable());
    let mut at = 0;
    while let Some(start) = text
        .get(at..)
        .and_then(|rest| rest.find(['#', '/']))
        .map(|it| at + it)
    {
        while strings
            .next_if(|string| string.end as usize <= start)
            .is_some()
        {}
        if let Some(string) = strings
            .peek()
            .filter(|string| string.start as usize <= start)
        {
            at = string.end as usize;
            continue;
        }
        let rest = &text[start..];
        let length = if rest.starts_with('#') || rest.starts_with("//") {
            rest.find(['\r', '\n']).unwrap_or(rest.len())
        } else if let Some(inside) = rest.strip_prefix("/*") {
            inside
                .find("*/")
                .map_or(rest.len(), |end| end + "/**/".len())
        } else {
            at = start + 1;
            continue;
        };
        at = start + length;
        comments.push(Span {
            start: start as u32,
            end: at as u32,
        });
    }
    comments
}
