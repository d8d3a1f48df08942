//! The answers to look-ups.

use std::collections::BTreeSet;

use lsphook_model::plain::{counted, plain, shorten};
use lsphook_nav::{Definition, Item, Leftover, Place, Question, Relation, Reply};
use serde_json::{Value, json};

use super::printer::{LISTED, Printer, merged, quoted};

const BODY_LINES: usize = 30;
const OUTLINE_LINES: usize = 200;
const LINE_CHARACTERS: usize = 400;

pub fn print(printer: &Printer, question: &Question, reply: Reply) {
    match reply {
        Reply::Definitions { name, definitions: all } => definitions(printer, &name, &all),
        Reply::References { name, references: all, leftovers } => {
            references(printer, &name, &all, &leftovers)
        }
        Reply::Hover { name, place, contents } => {
            let mut lines = vec![printer.line(&place)];
            lines.extend(block(printer, &contents.lines().collect::<Vec<_>>(), LISTED));
            let object =
                merged(printer.place(&place), json!({"symbol": name, "contents": contents}));
            printer.finish(lines, object, None);
        }
        Reply::Items { name, items } => match question {
            Question::Outline(file) => outline(printer, &printer.path(file), &items),
            Question::Related(relation, _) => related(printer, Some(*relation), &name, &items),
            _ => related(printer, None, &name, &items),
        },
        Reply::Change(_) | Reply::Fixes { .. } => unreachable!("no look-up changes anything"),
    }
}

fn block(printer: &Printer, lines: &[impl AsRef<str>], usually: usize) -> Vec<String> {
    let shown = printer.capped(lines, usually);
    let mut block: Vec<_> =
        shown.iter().map(|line| quoted(&shorten(line.as_ref(), LINE_CHARACTERS))).collect();
    if shown.len() < lines.len() {
        block.push(format!(
            "    ... and {} (--limit 0 shows all)",
            counted(lines.len() - shown.len(), "more line")
        ));
    }
    block
}

fn definitions(printer: &Printer, name: &str, all: &[Definition]) {
    let mut lines = Vec::new();
    let mut objects = Vec::new();
    for Definition { place, first_line, body } in printer.capped(all, LISTED) {
        let last_line = first_line + body.len() as u32 - 1;
        let span = if body.len() > 1 {
            format!("  [lines {first_line}-{last_line}]")
        } else {
            String::new()
        };
        lines.push(format!("{}{span}", printer.line(place)));
        // The first line has been shown, unless something stands above the name.
        lines.extend(block(printer, &body[usize::from(*first_line == place.line)..], BODY_LINES));
        let source = printer.capped(body, BODY_LINES).join("\n");
        let extent = json!({"start_line": first_line, "end_line": last_line, "source": source});
        objects.push(merged(printer.place(place), extent));
    }
    printer.finish(
        lines,
        json!({"symbol": name, "count": all.len(), "definitions": objects}),
        None,
    );
}

fn references(printer: &Printer, name: &str, all: &[Place], leftovers: &[Leftover]) {
    let files = all.iter().map(|place| &place.file).collect::<BTreeSet<_>>().len();
    let total = counted(all.len(), "reference");
    let name_shown = plain(name);
    let mut lines = vec![format!("{total} to {name_shown} in {}:", counted(files, "file"))];
    lines.extend(printer.list(all, LISTED, |place| printer.line(place)));
    let listed: Value =
        printer.capped(all, LISTED).iter().map(|place| printer.place(place)).collect();
    let object = json!({"symbol": name, "count": all.len(), "references": listed});
    printer.finish(lines, object, Some(leftovers));
}

/// Without a relation, the result of a search.
fn related(printer: &Printer, relation: Option<Relation>, name: &str, items: &[Item]) {
    let (key, noun, link) = match relation {
        None => ("symbols", "symbol", "matching"),
        Some(Relation::Implementations) => ("implementations", "implementation", "of"),
        Some(Relation::Callers) => ("callers", "call", "of"),
        Some(Relation::Callees) => ("callees", "function", "called by"),
        Some(Relation::Supertypes) => ("supertypes", "supertype", "of"),
        Some(Relation::Subtypes) => ("subtypes", "subtype", "of"),
    };
    let end = if items.is_empty() { '.' } else { ':' };
    let mut lines = vec![format!("{} {link} {}{end}", counted(items.len(), noun), plain(name))];
    lines.extend(printer.list(items, LISTED, |item| {
        let line = printer.line(&item.place);
        match relation {
            Some(Relation::Callers) => format!("{line}  [in {}]", plain(&item.name)),
            // The line shows a plain name well enough.
            _ if item.name.contains(['.', ':']) && !item.place.text.contains(&item.name) => {
                format!("{line}  [{}]", plain(&item.name))
            }
            _ => line,
        }
    }));
    let listed: Value =
        printer.capped(items, LISTED).iter().map(|item| printer.item(item)).collect();
    let subject = if relation.is_some() { "symbol" } else { "query" };
    printer.finish(lines, json!({subject: name, "count": items.len(), key: listed}), None);
}

fn outline(printer: &Printer, file: &str, items: &[Item]) {
    let end = if items.is_empty() { '.' } else { ':' };
    let mut lines = vec![format!("{} has {}{end}", plain(file), counted(items.len(), "symbol"))];
    lines.extend(printer.list(items, OUTLINE_LINES, |Item { place, depth, end_line, .. }| {
        let span =
            if *end_line > place.line { format!("  [to {end_line}]") } else { String::new() };
        let margin = "  ".repeat(*depth as usize);
        plain(&format!("{file}:{}: {margin}{}{span}", place.line, place.text))
    }));
    let one = |item: &Item| {
        merged(printer.item(item), json!({"depth": item.depth, "end_line": item.end_line}))
    };
    let listed: Value = printer.capped(items, OUTLINE_LINES).iter().map(one).collect();
    printer.finish(lines, json!({"file": file, "count": items.len(), "symbols": listed}), None);
}
