//! Tables of numbers, as people and spreadsheets save them.
//!
//! Titles, a header, comments, empty rows and empty margins are passed over. No row that could be
//! data is: a table with a gap, a stray word or two readings is refused, with the row and the cause.

use std::ops::Range;

use csv::{ReaderBuilder, StringRecord};
use tensure_ir::{Error, Location, Result, error};
use tensure_runtime::Tensor;

use super::numerals::{Evidence, evidence, is_datum, is_formula_error, is_number, spell};
use crate::arguments::Decimal;
use crate::convert::Conversion;

/// How many rows the choice of a separator looks at.
const SAMPLE: usize = 200;
/// A separator that no text holds, for a table of one column.
const NONE: u8 = 0;

pub(crate) struct Table<'a> {
    pub file: &'a str,
    pub decimal: Option<Decimal>,
    /// The rank of the parameter that the table is for.
    pub rank: usize,
}

struct Row {
    line: u32,
    cells: StringRecord,
}

impl Row {
    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim()
    }

    fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(str::trim).filter(|cell| !cell.is_empty())
    }

    /// The columns from its first cell that is not empty to its last.
    fn span(&self) -> Range<usize> {
        let mut filled = (0..self.cells.len()).filter(|&column| !self.cell(column).is_empty());
        let first = filled.next();
        first.map_or(0..0, |first| first..filled.next_back().unwrap_or(first) + 1)
    }

    fn is_numeric(&self) -> bool {
        self.filled().count() > 0 && self.filled().all(is_number)
    }

    /// A lone `""` is how a table of one column marks a missing value.
    fn is_blank(&self) -> bool {
        self.filled().count() == 0 && !(self.cells.len() == 1 && self.cells[0].is_empty())
    }
}

/// The rows of `text` that are not blank. A space as `separator` stands for any run of blanks.
fn rows(text: &str, separator: u8) -> Box<dyn Iterator<Item = Row> + '_> {
    if separator == b' ' {
        let row = |(line, text): (u32, &str)| Row {
            line,
            cells: text.split_ascii_whitespace().collect(),
        };
        return Box::new((1..).zip(text.lines()).map(row).filter(|row| !row.is_blank()));
    }
    let mut builder = ReaderBuilder::new();
    let reader =
        builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // With rows of any length allowed, reading from a string cannot fail.
    let rows = reader.into_records().flatten().map(|cells| {
        // The position is the one before any empty lines.
        let (line, byte) = cells.position().map_or((0, 0), |at| (at.line(), at.byte()));
        let empty =
            text.as_bytes()[byte as usize..].iter().take_while(|&&byte| byte == b'\n').count();
        Row { line: line as u32 + empty as u32, cells }
    });
    Box::new(rows.filter(|row| !row.is_blank()))
}

/// Empties the lines that hold no cells, and gives the separator that Excel's `sep=` line names.
fn without_remarks(text: &str) -> (String, Option<u8>) {
    let named = text
        .lines()
        .next()
        .and_then(|line| line.trim_matches('"').strip_prefix("sep=")?.bytes().next());
    let is_remark = |at, line: &str| {
        at == 0 && named.is_some() || line.starts_with('#') && !is_formula_error(line)
    };
    let lines =
        text.lines().enumerate().map(|(at, line)| if is_remark(at, line) { "" } else { line });
    (lines.flat_map(|line| [line, "\n"]).collect(), named)
}

impl Table<'_> {
    fn fault(&self, row: &Row, problem: impl std::fmt::Display) -> Error {
        error!(BadFile, "row {}: {problem}", row.line).at(Some(&self.place(row)))
    }

    fn place(&self, row: &Row) -> Location {
        Location::new(self.file, row.line, 0)
    }

    pub fn read(&self, text: &str, conversion: &mut Conversion) -> Result<Tensor> {
        let (text, named) = without_remarks(text);
        let separator = named.map_or_else(|| self.separator(&text), Ok)?;
        let all: Vec<_> = rows(&text, separator).collect();
        let (header, body) = self.body(&all)?;
        let columns = columns(header, body);
        if separator == b',' && self.decimal.is_none() {
            self.ensure_commas_separate(header, body)?;
        }
        let decimal = self.decimal.map_or_else(|| self.decimal_mark(body, separator), Ok)?;

        let mut elements = vec![];
        for row in body {
            for column in columns.clone() {
                let (cell, number) = (row.cell(column), column + 1);
                if cell.is_empty() {
                    let help = "fill it in, with nan if the value is missing, or remove the row";
                    return Err(self
                        .fault(row, format!("column {number} is empty"))
                        .with_help(help));
                }
                let word = spell(cell, decimal).ok_or_else(|| {
                    let problem =
                        self.fault(row, format!("{cell:?} in column {number} is not a number"));
                    problem.with_help("below its header, a table may hold only plain numbers")
                })?;
                elements.push(
                    conversion.word(&word).map_err(|error| error.at(Some(&self.place(row))))?,
                );
            }
            if row.span().end > columns.end {
                return Err(self.fault(
                    row,
                    format!("it has more than the {} columns of the first row", columns.len()),
                ));
            }
        }
        let shape = match (self.rank, body.len(), columns.len()) {
            (0, 1, 1) => vec![],
            (1, 1, length) | (1, length, 1) => vec![length],
            (2, height, width) => vec![height, width],
            (rank, height, width) => {
                let error = error!(
                    ShapeMismatch,
                    "{} has {height} rows of {width} columns, but {rank} axes are needed",
                    self.file
                );
                return Err(
                    error.with_help("if its commas are decimal marks, pass `--decimal comma`")
                );
            }
        };
        Tensor::from_scalars(conversion.dtype, &shape, elements)
    }

    /// The first separator that splits some row into data.
    fn separator(&self, text: &str) -> Result<u8> {
        let splits = |&separator: &u8| {
            let is_data = |row: &Row| row.filled().any(is_datum);
            let data: Vec<_> = rows(text, separator).take(SAMPLE).filter(is_data).collect();
            data.iter().enumerate().any(|(at, row)| {
                let is_clean = row.is_numeric() && !row.filled().any(|cell| cell.ends_with(','));
                // A title can split into anything, so a flawed row counts only if it comes late.
                let is_flawed =
                    separator != b' ' && at >= data.len() / 2 && row.filled().any(is_number);
                row.cells.len() > 1 && (is_clean || is_flawed)
            })
        };
        let candidates = [b'\t', b';', b'|', b' ', b','].into_iter();
        let mut allowed = candidates.filter(|&mark| {
            mark != b',' || self.decimal != Some(Decimal::Comma) || text.contains('"')
        });
        let separator = allowed.find(splits).unwrap_or(NONE);
        if !matches!(separator, b',' | b' ') || separator == b',' && self.decimal.is_some() {
            return Ok(separator);
        }

        // Commas and spaces also occur inside numbers, so this may be one column after all.
        let lines: Vec<_> = rows(text, NONE).take(SAMPLE).collect();
        let first = lines.iter().position(Row::is_numeric).unwrap_or(0);
        let is_column = lines[first..].iter().all(Row::is_numeric);
        let name = lines[..first].last().filter(|above| above.line + 1 == lines[first].line);
        if !is_column || name.is_none_or(|name| name.cell(0).contains(char::from(separator))) {
            return Ok(separator);
        }
        if self.rank == 0 || self.rank == 1 && lines.len() > first + 1 || self.decimal.is_some() {
            return Ok(NONE);
        }
        let split = lines[first..]
            .iter()
            .find(|row| row.cell(0).contains(char::from(separator)))
            .unwrap_or(&lines[first]);
        let problem = format!(
            "{:?} is ambiguous: one number under a header, or several under a title",
            split.cell(0)
        );
        Err(self.fault(split, problem).with_help(
            "pass `--decimal comma` for one number, or leave an empty row under the title",
        ))
    }

    /// The header, if there is one, and the rows of data.
    fn body<'r>(&self, rows: &'r [Row]) -> Result<(Option<&'r Row>, &'r [Row])> {
        let is_text = |row: &Row| row.filled().count() > 0 && !row.filled().any(is_datum);
        let first = rows
            .iter()
            .position(Row::is_numeric)
            .or_else(|| rows.iter().position(|row| !is_text(row)));
        let mut first =
            first.ok_or_else(|| error!(BadFile, "{} has no rows of numbers", self.file))?;
        // A damaged row of data must not pass for a header.
        let width = rows[first].span().len();
        while first > 0
            && !is_text(&rows[first - 1])
            && (rows[first - 1].span().len() > 1 || width == 1)
        {
            first -= 1;
        }
        // Nor must a lone number with a word before it, right under the real header.
        if let [.., name, suspect] = &rows[..first]
            && (width, name.line + 1) == (1, suspect.line)
            && suspect.filled().filter_map(|cell| cell.split_whitespace().last()).any(is_number)
        {
            first -= 1;
        }
        Ok((rows[..first].last(), &rows[first..]))
    }

    /// Refuses two whole numbers under each name, since those may be the halves of decimal ones.
    fn ensure_commas_separate(&self, header: Option<&Row>, body: &[Row]) -> Result<()> {
        let Some(header) = header.filter(|header| header.line + 1 == body[0].line) else {
            return Ok(());
        };
        let names = header.cells.len();
        let is_digits = |cell: &str| cell.bytes().all(|byte| byte.is_ascii_digit());
        let is_halved = |row: &Row| {
            row.cells.len() == 2 * names
                && row.filled().all(|cell| !cell.contains('.'))
                && row.cells.iter().skip(1).step_by(2).all(is_digits)
        };
        if names < 2 || header.filled().count() < names || !body.iter().all(is_halved) {
            return Ok(());
        }
        let problem = format!(
            "it is ambiguous: {names} numbers with decimal commas, or {} under a title",
            2 * names
        );
        Err(self.fault(&body[0], problem).with_help(
            "separate the numbers with semicolons, or pass `--decimal point` if they are whole",
        ))
    }

    fn decimal_mark(&self, body: &[Row], separator: u8) -> Result<Decimal> {
        let (mut settled, mut doubtful): (Option<(Decimal, &str)>, _) = (None, None);
        for (row, cell) in body.iter().flat_map(|row| row.filled().map(move |cell| (row, cell))) {
            match (evidence(cell), settled) {
                (Evidence::Only(mark), Some((other, witness))) if mark != other => {
                    return Err(self.fault(
                        row,
                        format!("{cell:?} and {witness:?} have different decimal marks"),
                    ));
                }
                (Evidence::Only(mark), None) => settled = Some((mark, cell)),
                // Semicolons go with decimal commas, and every other separator with points.
                (Evidence::Either, _) if cell.contains(',') != (separator == b';') => {
                    doubtful.get_or_insert((row, cell));
                }
                _ => {}
            }
        }
        match (settled, doubtful) {
            (Some((mark, _)), _) => Ok(mark),
            (None, None) => Ok(if separator == b';' { Decimal::Comma } else { Decimal::Point }),
            (None, Some((row, cell))) => Err(self
                .fault(
                    row,
                    format!(
                        "{cell:?} is ambiguous: its mark may be a decimal one, or set off thousands"
                    ),
                )
                .with_help("name the decimal mark with `--decimal point` or `--decimal comma`")),
        }
    }
}

/// The columns of data: without empty margins, and without the row numbers that pandas and R save
/// in a first column that has no name.
fn columns(header: Option<&Row>, body: &[Row]) -> Range<usize> {
    let first = body[0].span();
    let start = body
        .iter()
        .filter(|row| row.filled().count() > 0)
        .map(|row| row.span().start)
        .min()
        .unwrap_or(0);
    // A column that has a name is there even if the first row's cell is empty.
    let header = header.filter(|header| header.cells.len() == body[0].cells.len());
    let end = header.map_or(0, |header| header.span().end).max(first.end).max(start + 1);
    let counts_from =
        |base: usize| body.iter().zip(base..).all(|(row, at)| row.cell(start).parse() == Ok(at));
    let is_index = header.is_some_and(|header| header.span() == (start + 1..end))
        && (counts_from(0) || counts_from(1));
    header.map_or(start, |header| start.min(header.span().start)) + usize::from(is_index)..end
}
