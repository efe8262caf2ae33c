//! The HTML page. It has no script and loads nothing, and all that comes from the user's files
//! goes through [`Escaped`].

use std::io::{self, Write};

use tensure_driver::Explanation;
use tensure_driver::outline::Outline;
use tensure_ir::Location;

use super::diagram::Escaped;
use super::{MOST_PLACES, Subject, comparison, costs, graphs, names, work};
use crate::report::form_length;

/// How much of a line of the source is quoted.
const MOST_QUOTED: usize = 60;
const MOST_ROWS: usize = 400;

pub(crate) fn page(out: &mut dyn Write, subject: &Subject) -> io::Result<()> {
    let Explanation { source, optimized, report, kernels } = subject.explanation;
    let name = subject.source.name();
    let (name, call) = (Escaped(&name), Escaped(subject.call));
    writeln!(
        out,
        r#"<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{name}, optimized by Tensure</title>
<style>{}</style></head><body>
<h1>{name}</h1><p><code>{call}</code></p>"#,
        include_str!("page.css")
    )?;

    writeln!(out, "<h2>Costs of a call</h2>")?;
    let rows = costs(report, kernels.as_ref())
        .into_iter()
        .map(|row| row.map(|cell| Escaped(cell).to_string()));
    table(out, "figures", ["", "Before", "After", ""], rows)?;
    if let Some(sentence) = comparison(report, subject.options) {
        writeln!(out, "<p>{sentence}</p>")?;
    }
    laws(out, subject)?;

    writeln!(out, "<h2>Graphs</h2>")?;
    writeln!(
        out,
        r#"<p class="dim">Data flows downward. An op with no like in the other graph is"#
    )?;
    writeln!(out, r#"<span class="gone">dropped</span> or <span class="new">new</span>."#)?;
    writeln!(out, r#"Hover over a box for its place in the source.</p><div class="pair">"#)?;
    let sides = [("Source", source, optimized, "gone"), ("Optimized", optimized, source, "new")];
    for (title, program, other, class) in sides {
        writeln!(out, "<section><h3>{title}</h3>")?;
        let (diagrams, more) = graphs::of_program(program, other, class);
        for (caption, diagram) in diagrams {
            if !caption.is_empty() {
                writeln!(out, "<h4>{}</h4>", Escaped(caption))?;
            }
            write!(out, "{diagram}")?;
        }
        if more > 0 {
            writeln!(out, r#"<p class="dim">And {more} more bodies of loops and branches.</p>"#)?;
        }
        writeln!(out, "</section>")?;
    }
    writeln!(out, "</div>\n<h2>Kernels</h2>")?;
    match kernels {
        Some(outlines) => {
            writeln!(
                out,
                r#"<p class="dim">A dashed kernel works on constants, and runs once.</p>"#
            )?;
            writeln!(out, r#"<div class="pair">"#)?;
            for (title, outline) in ["Source", "Optimized"].into_iter().zip(outlines) {
                write!(out, "<section><h3>{title}</h3>{}", graphs::of_kernels(outline))?;
                stages(out, outline)?;
                writeln!(out, "</section>")?;
            }
            writeln!(out, "</div>")?;
        }
        None => writeln!(out, "<p>The interpreter runs this program, op by op.</p>")?,
    }
    writeln!(out, "</body></html>")?;
    out.flush()
}

/// The cells are HTML.
fn table<const N: usize>(
    out: &mut dyn Write,
    class: &str,
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    writeln!(out, r#"<table class="{class}"><tr><th>{}</th></tr>"#, header.join("</th><th>"))?;
    let mut rows = rows.into_iter();
    for row in rows.by_ref().take(MOST_ROWS) {
        writeln!(out, "<tr><td>{}</td></tr>", row.join("</td><td>"))?;
    }
    match rows.count() {
        0 => writeln!(out, "</table>"),
        more => writeln!(out, r#"</table><p class="dim">And {more} more.</p>"#),
    }
}

fn laws(out: &mut dyn Write, subject: &Subject) -> io::Result<()> {
    let used = &subject.explanation.report.laws;
    writeln!(out, "<h2>Laws</h2>")?;
    if used.is_empty() {
        return writeln!(out, "<p>No law makes this program cheaper.</p>");
    }
    let lines: Option<Vec<_>> = subject.source.text().map(|text| text.lines().collect());
    let quote = |place: &Location| {
        let Some(lines) = &lines else { return Escaped(&place.to_string()).to_string() };
        let line = lines.get((place.line as usize).wrapping_sub(1)).copied().unwrap_or_default();
        let rest: String =
            line.chars().skip(place.column.saturating_sub(1) as usize).take(MOST_QUOTED).collect();
        format!(
            "{}:{} <code>{}</code>",
            place.line,
            place.column,
            Escaped(&rest[..form_length(&rest)])
        )
    };
    let entries = subject.options.laws.library().entries();
    let rows = used.iter().map(|(name, places)| {
        let entry = entries.iter().find(|entry| entry.name == name);
        let [arithmetic, summary] = entry.map_or_else(Default::default, |entry| {
            [entry.arithmetic.to_string(), Escaped(&entry.summary).to_string()]
        });
        let mut shown: Vec<_> = places.iter().take(MOST_PLACES).map(quote).collect();
        if places.len() > MOST_PLACES {
            shown.push(format!("and {} more", places.len() - MOST_PLACES));
        }
        [format!("<code>{}</code>", Escaped(name)), arithmetic, summary, shown.join("<br>")]
    });
    table(out, "laws", ["Law", "Arithmetic", "What it says", "Where"], rows)
}

fn stages(out: &mut dyn Write, outline: &Outline) -> io::Result<()> {
    let mut count = 0;
    let rows = outline.prologue.iter().chain(&outline.call).map(|stage| {
        count += usize::from(!stage.writes.is_empty());
        let number = if stage.writes.is_empty() { String::new() } else { count.to_string() };
        let title = "\u{2003}".repeat(stage.depth) + &stage.title;
        [number, title, work(stage), names(&stage.reads), names(&stage.writes)]
            .map(|cell| Escaped(cell).to_string())
    });
    table(out, "stages", ["", "Kernel", "Loops", "Reads", "Writes"], rows)
}
