//! The account of a plan, as the terminal, Markdown and the viewer each give it.

mod agreement;
mod diffs;
mod markdown;
mod workflows;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// What a reader of some Markdown sees.
#[derive(Default)]
struct Rendered {
    /// All of it, with a newline after each block and a bar after each cell.
    text: String,
    /// What is not code, and so open to GitHub's mentions and links.
    prose: String,
    html: String,
    /// The links, images and headings.
    markup: Vec<String>,
}

fn rendered(markdown: &str) -> Rendered {
    let (mut page, mut in_code) = (Rendered::default(), false);
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_GFM;
    for event in Parser::new_ext(markdown, options) {
        match event {
            Event::Text(text) => {
                page.text += &text;
                page.prose += if in_code { "" } else { &text };
            }
            Event::Code(text) => page.text += &text,
            Event::Html(html) | Event::InlineHtml(html) => page.html += &html,
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => page.markup.push("link".into()),
            Event::Start(Tag::Heading { level, .. }) => page.markup.push(level.to_string()),
            Event::End(TagEnd::TableCell) => page.text += " | ",
            Event::End(TagEnd::Strong | TagEnd::Emphasis) => {}
            Event::End(_) | Event::SoftBreak => page.text += "\n",
            _ => {}
        }
    }
    page
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let found = rest.split_once(part);
        rest = found
            .unwrap_or_else(|| panic!("no {part:?} where expected in:\n{text}"))
            .1;
    }
}
