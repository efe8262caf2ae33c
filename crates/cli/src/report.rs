//! Shows an error beside the line of the program that caused it.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal};

use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError};
use miette::{MietteSpanContents, SourceCode, SourceSpan, SpanContents};
use tensure_driver::ProgramFile;
use tensure_ir::{Error, Location, Result};

/// A longer line, such as a large constant, would bury the message.
const MAX_LINE_BYTES: usize = 400;

/// One line of source, and the bytes of it to underline.
#[derive(Debug)]
struct Excerpt<'a> {
    location: &'a Location,
    line: &'a str,
    span: SourceSpan,
}

impl<'a> Excerpt<'a> {
    fn new(source: &'a ProgramFile, location: &'a Location) -> Option<Self> {
        let line = source.text()?.lines().nth((location.line as usize).checked_sub(1)?)?;
        let (start, _) = line.char_indices().nth((location.column as usize).checked_sub(1)?)?;
        let span = (start, form_length(&line[start..])).into();
        (*location.file == source.name() && line.len() <= MAX_LINE_BYTES).then_some(Self {
            location,
            line,
            span,
        })
    }
}

/// The length of the word or the list that `text` begins with, as far as it lies in `text`.
pub(crate) fn form_length(text: &str) -> usize {
    let mut open = 0;
    for (at, c) in text.char_indices() {
        match c {
            '(' if at == 0 || open > 0 => open += 1,
            ')' if open == 1 || at == 0 => return at + 1,
            ')' if open > 1 => open -= 1,
            _ if open == 0 && (c.is_whitespace() || matches!(c, '(' | ')')) => return at,
            _ => {}
        }
    }
    text.len()
}

/// Gives the line and column of the location itself, which counts characters and not bytes.
impl SourceCode for Excerpt<'_> {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let Location { file, line, column, .. } = self.location;
        let (line, column, all) =
            (*line as usize - 1, *column as usize - 1, (0, self.line.len()).into());
        Ok(Box::new(MietteSpanContents::new_named(
            file.to_string(),
            self.line.as_bytes(),
            all,
            line,
            column,
            1,
        )))
    }
}

#[derive(Debug)]
struct Annotated<'a> {
    error: &'a Error,
    excerpt: Option<Excerpt<'a>>,
}

impl Display for Annotated<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.error.location().filter(|_| self.excerpt.is_none()) {
            Some(location) => write!(f, "{location}: {}", self.error.message()),
            None => f.write_str(self.error.message()),
        }
    }
}

impl std::error::Error for Annotated<'_> {}

impl Diagnostic for Annotated<'_> {
    fn code(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.error.code()))
    }

    fn help(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.error.help()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self.excerpt.as_ref()?)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new([LabeledSpan::underline(self.excerpt.as_ref()?.span)].into_iter()))
    }
}

pub(crate) fn render(error: &Error, source: Option<&ProgramFile>) -> String {
    let excerpt =
        source.zip(error.location()).and_then(|(source, place)| Excerpt::new(source, place));
    let has_color = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let theme = if has_color { GraphicalTheme::unicode() } else { GraphicalTheme::none() };
    // Unwrapped, so that a script can search for a path or a counterexample.
    let handler =
        GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).with_links(false);
    let mut text = String::new();
    match handler.render_report(&mut text, &Annotated { error, excerpt }) {
        Ok(()) => text,
        Err(fmt::Error) => format!("{error}\n"),
    }
}
