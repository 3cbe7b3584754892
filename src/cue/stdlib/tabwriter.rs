//! `text/tabwriter`. A tab ends a cell, and a cell is one wider than the widest in the unbroken run
//! of lines that have a cell in its column.

use super::Constants;
use super::function::{CallResult, Param, functions};
use super::size::{check_bytes, check_elements, collect_bounded, footprint};
use crate::Data;

const TABS: [char; 2] = ['\t', '\x0b'];

pub const CONSTANTS: Constants = &[];

functions! {
    Write(data: &Data) -> String = align(&joined(data)?)?;
}

fn joined(data: &Data) -> CallResult<String> {
    check_bytes(footprint(data))?;
    let text = |data| <&[u8]>::convert(data).map(String::from_utf8_lossy);
    match data.as_list() {
        Some(lines) => lines.iter().map(|line| Ok(text(line)? + "\n")).collect(),
        None => Ok(text(data)?.into_owned()),
    }
}

fn align(text: &str) -> CallResult<String> {
    // A tab at the very end of the text does not end a cell.
    let text = text.strip_suffix(TABS).unwrap_or(text);
    let mut out = String::new();
    for (number, page) in text.split('\x0c').enumerate() {
        out.extend((number > 0).then_some('\n'));
        align_page(page, &mut out)?;
    }
    Ok(out)
}

fn align_page(page: &str, out: &mut String) -> CallResult<()> {
    check_elements(page.matches(TABS).count())?;
    let lines: Vec<Vec<&str>> =
        collect_bounded(page.split('\n').map(|line| line.split(TABS).collect()))?;
    let mut widths = Vec::new();
    for (number, cells) in lines.iter().enumerate() {
        let columns = cells.len() - 1;
        widths.truncate(columns);
        for column in widths.len()..columns {
            let run = (lines[number..].iter()).take_while(|cells| column + 1 < cells.len());
            let widest = run.map(|cells| cells[column].chars().count()).max();
            widths.push(widest.unwrap_or(0) + 1);
        }
        check_bytes(out.len() + widths.iter().sum::<usize>())?;
        out.extend((number > 0).then_some('\n'));
        for (cell, width) in cells.iter().zip(&widths) {
            out.push_str(cell);
            out.push_str(&" ".repeat(width - cell.chars().count()));
        }
        out.push_str(cells[columns]);
    }
    Ok(())
}
