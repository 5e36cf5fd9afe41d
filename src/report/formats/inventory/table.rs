//! The inventory for a terminal.

use textwrap::core::display_width;

use super::words::{self, HEADINGS, LEGEND, Section};
use crate::report::formats::terminal::{Terminal, defused, printable};
use crate::report::inventory::Inventory;

const WIDEST: usize = 100;
const WIDTHS: [usize; 7] = [40, 4, 7, 14, 7, 10, 11];
const RED: &str = "\u{1b}[31m";
const BOLD: &str = "\u{1b}[1m";
const DIM: &str = "\u{1b}[2m";
const PLAIN: &str = "\u{1b}[0m";

pub fn render(inventory: &Inventory, terminal: Terminal) -> String {
    let terminal = Terminal { width: terminal.width.min(WIDEST), ..terminal };
    let styled = |style: &str, text: String| match terminal.has_colour {
        true => format!("{style}{text}{PLAIN}"),
        false => text,
    };
    let mut lines = vec![styled(BOLD, terminal.wrap(&words::totals(inventory), 0))];
    if !inventory.volumes.is_empty() {
        lines.extend([String::new(), styled(BOLD, row(HEADINGS.map(str::to_uppercase)))]);
    }
    for (title, volumes) in words::groups(inventory) {
        lines.extend([String::new(), styled(BOLD, terminal.wrap(&printable(&title), 0))]);
        for volume in volumes {
            let mut cells = words::cells(volume).map(|it| printable(&it));
            cells[0].insert_str(0, "  ");
            lines.push(if volume.is_exposed() { styled(RED, row(cells)) } else { row(cells) });
            let remarks = words::remarks(volume).into_iter();
            lines.extend(remarks.map(|it| styled(DIM, indented(&it, "    ", "      ", terminal))));
        }
    }
    if !inventory.volumes.is_empty() {
        lines.extend([String::new(), terminal.wrap(LEGEND, 0)]);
    }
    for Section { title, items, steps } in words::sections(inventory) {
        lines.extend([String::new(), styled(BOLD, format!("{title}:"))]);
        lines.extend(items.iter().map(|it| indented(it, "  - ", "    ", terminal)));
        for (number, step) in (1..).zip(steps) {
            lines.push(indented(&step.text, &format!("  {number}. "), "     ", terminal));
            lines.extend(step.commands.iter().map(|it| format!("       {}", printable(it))));
        }
    }
    defused(&(lines.join("\n") + "\n"))
}

/// A cell that is too wide ends its line, so that nothing is cut and the columns stay.
fn row(cells: [String; 7]) -> String {
    let (mut text, mut column) = (String::new(), 0);
    for (cell, width) in cells.into_iter().zip(WIDTHS) {
        column += width + 1;
        text += &match width.checked_sub(display_width(&cell)) {
            Some(rest) => format!("{cell}{} ", " ".repeat(rest)),
            None => format!("{cell}\n{}", " ".repeat(column)),
        };
    }
    text.trim_end().to_owned()
}

fn indented(text: &str, first: &str, rest: &str, terminal: Terminal) -> String {
    let wrapped = terminal.wrap(printable(text).trim_start(), rest.len());
    format!("{first}{}", wrapped.replace('\n', &format!("\n{rest}")))
}
