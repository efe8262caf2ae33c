//! What the optimizer did to a program, as text for the terminal and as one HTML page.

mod diagram;
mod graphs;
mod page;

use std::io::{self, Write};

use tensure_driver::outline::{Memory, Outline, Stage};
use tensure_driver::{Explanation, Measurement, Options, ProgramFile, Report};

pub(crate) use self::page::page;

/// How many places of one law are shown.
const MOST_PLACES: usize = 5;
/// How many kernels are listed in the terminal.
const MOST_STAGES: usize = 40;

pub(crate) struct Subject<'a> {
    pub source: &'a ProgramFile,
    /// `main`, with the types of its arguments.
    pub call: &'a str,
    pub options: &'a Options,
    pub explanation: &'a Explanation,
}

/// One figure before and after: its name, both values, and how they compare.
type Row = [String; 4];

fn row(name: &str, before: f64, after: f64, show: impl Fn(f64) -> String) -> Row {
    let change = match before / after {
        _ if before == after => "the same".into(),
        _ if before == 0.0 || after == 0.0 => String::new(),
        ratio if ratio > 1.0 => format!("{}× less", digits(ratio)),
        ratio => format!("{}× more", digits(1.0 / ratio)),
    };
    [name.into(), show(before), show(after), change]
}

fn costs(report: &Report, kernels: Option<&[Outline; 2]>) -> Vec<Row> {
    let Report { before, after, .. } = report;
    let mut rows = vec![
        row("estimated flops", before.flops, after.flops, |flops| scaled(flops, "")),
        row("estimated bytes", before.bytes, after.bytes, |bytes| scaled(bytes, "B")),
    ];
    if before.time > 0.0 {
        // The model's unit of time means nothing by itself.
        let share = |time| format!("{}%", digits(time / before.time * 100.0));
        rows.push(row("estimated time", before.time, after.time, share));
    }
    rows.extend(kernels.map(|[before, after]| {
        ["kernels".into(), before.kernels.to_string(), after.kernels.to_string(), String::new()]
    }));
    rows.extend(report.measurement.map(|Measurement { before, after, .. }| {
        let show = |seconds| format!("{:.2?}", std::time::Duration::from_secs_f64(seconds));
        row("measured time", before.as_secs_f64(), after.as_secs_f64(), show)
    }));
    rows
}

/// How the results compared, if a measurement was asked for.
fn comparison(report: &Report, options: &Options) -> Option<String> {
    options.measure.then(|| match report.measurement {
        Some(Measurement { difference: 0.0, .. }) => {
            "On made-up inputs, the results are the same.".into()
        }
        Some(Measurement { difference, .. }) => {
            format!("On made-up inputs, the results differ by a relative {difference:.1e}.")
        }
        None => "Nothing was timed: a check or a while loop needs real inputs.".into(),
    })
}

/// About three digits.
fn digits(value: f64) -> String {
    let decimals =
        if value.fract() == 0.0 || value >= 100.0 { 0 } else { 1 + usize::from(value < 10.0) };
    format!("{value:.decimals$}")
}

/// With a decimal prefix, as in `1.50 MB`.
fn scaled(value: f64, unit: &str) -> String {
    const PREFIXES: [&str; 7] = ["", "k", "M", "G", "T", "P", "E"];
    let power = ((value.log10() / 3.0) as usize).min(PREFIXES.len() - 1);
    let text = format!("{} {}{unit}", digits(value / 1e3_f64.powi(power as i32)), PREFIXES[power]);
    text.trim_end().into()
}

/// The loops of a stage, as in `4 tiles of 64×256 (exp, add)`.
fn work(stage: &Stage) -> String {
    let loops = stage.loops.iter().map(|nest| {
        let extents: Vec<_> = nest.extents.iter().map(i64::to_string).collect();
        let ops = if nest.ops.is_empty() { "copy".into() } else { nest.ops.join(", ") };
        format!("{} ({ops})", extents.join("×")).trim_start().to_owned()
    });
    let loops = loops.collect::<Vec<_>>().join(", then ");
    stage.tiles.map_or_else(|| loops.clone(), |tiles| format!("{tiles} tiles of {loops}"))
}

fn names(memories: &[Memory]) -> String {
    memories.iter().map(|memory| memory.name.as_str()).collect::<Vec<_>>().join(", ")
}

/// The laws that were used and where, and the costs.
pub(crate) fn summary(out: &mut dyn Write, report: &Report, options: &Options) -> io::Result<()> {
    write_laws(out, report)?;
    write_costs(out, report, None, options)
}

fn write_laws(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    if report.laws.is_empty() {
        return writeln!(out, "No law makes this program cheaper.\n");
    }
    writeln!(out, "laws")?;
    let width = report.laws.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    for (name, places) in &report.laws {
        let mut shown: Vec<_> = places.iter().take(MOST_PLACES).map(ToString::to_string).collect();
        if places.len() > MOST_PLACES {
            shown.push(format!("and {} more", places.len() - MOST_PLACES));
        }
        writeln!(out, "{}", format!("  {name:width$}  {}", shown.join(", ")).trim_end())?;
    }
    writeln!(out)
}

fn write_costs(
    out: &mut dyn Write,
    report: &Report,
    kernels: Option<&[Outline; 2]>,
    options: &Options,
) -> io::Result<()> {
    let header = ["", "before", "after", ""].map(String::from);
    for [name, before, after, change] in [header].into_iter().chain(costs(report, kernels)) {
        writeln!(out, "{}", format!("{name:15}{before:>11}{after:>11}  {change}").trim_end())?;
    }
    comparison(report, options).map_or(Ok(()), |sentence| writeln!(out, "{sentence}"))
}

pub(crate) fn text(out: &mut dyn Write, subject: &Subject) -> io::Result<()> {
    let Explanation { report, kernels, .. } = subject.explanation;
    writeln!(out, "{}\n", subject.call)?;
    write_laws(out, report)?;
    write_costs(out, report, kernels.as_ref(), subject.options)?;
    let Some([_, outline]) = kernels else { return Ok(()) };
    for (title, stages) in [("once", &outline.prologue), ("each call", &outline.call)] {
        if !stages.is_empty() {
            writeln!(out, "\n{title}")?;
        }
        for stage in stages.iter().take(MOST_STAGES) {
            let line = format!("{}{} {}", "  ".repeat(1 + stage.depth), stage.title, work(stage));
            write!(out, "{}", line.trim_end())?;
            if !stage.writes.is_empty() {
                let flow = format!("{} -> {}", names(&stage.reads), names(&stage.writes));
                write!(out, ": {}", flow.trim_start())?;
            }
            writeln!(out)?;
        }
        if stages.len() > MOST_STAGES {
            writeln!(out, "  and {} more", stages.len() - MOST_STAGES)?;
        }
    }
    Ok(())
}
