//! The inventory as Markdown.

use itertools::Itertools;

use super::words::{self, HEADINGS, LEGEND, Section};
use crate::report::formats::markup::{escaped, fenced, prose};
use crate::report::inventory::Inventory;

pub fn render(inventory: &Inventory) -> String {
    let mut blocks = vec!["## Storage inventory".to_owned(), prose(&words::totals(inventory))];
    blocks.extend((!inventory.volumes.is_empty()).then(|| LEGEND.to_owned()));
    for (title, volumes) in words::groups(inventory) {
        let mut rows = vec![
            format!("| {} | Why |", HEADINGS.join(" | ")),
            format!("|{}", " --- |".repeat(HEADINGS.len() + 1)),
        ];
        rows.extend(volumes.iter().map(|volume| {
            let cells = words::cells(volume).map(|it| escaped(&it)).join(" | ");
            // In a table, a bar ends the cell even within a code span.
            let mut remarks =
                words::remarks(volume).into_iter().map(|it| prose(&it).replace('|', "\\|"));
            format!("| {cells} | {} |", remarks.join("<br>"))
        }));
        blocks.extend([format!("### {}", escaped(&title)), rows.join("\n")]);
    }
    for Section { title, items, steps } in words::sections(inventory) {
        blocks.push(format!("### {}", escaped(&title)));
        blocks.push(items.iter().map(|it| format!("- {}", prose(it))).join("\n"));
        for step in steps {
            blocks.push(prose(&step.text));
            blocks.extend((!step.commands.is_empty()).then(|| fenced(&step.commands)));
        }
    }
    blocks.join("\n\n") + "\n"
}
