//! Splits text into nested lists of words, each with its place. It gives them no meaning.

use std::fmt::Write;
use std::sync::Arc;

use tensure_ir::{Error, Location, Result, error};

/// The most levels that lists may nest.
pub(crate) const MAX_DEPTH: usize = 4096;

#[derive(Debug)]
pub struct Form<'s> {
    pub kind: Kind<'s>,
    file: &'s Arc<str>,
    line: u32,
    column: u32,
}

#[derive(Debug)]
pub enum Kind<'s> {
    /// A name, a number or a keyword.
    Word(&'s str),
    /// `|any name|`.
    Quoted(Box<str>),
    /// `"a message"`.
    Text(Box<str>),
    List(Box<[Form<'s>]>),
}

/// Whether an unquoted word would be read as a name.
pub fn is_name(word: &str) -> bool {
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word);
    let digits = unsigned.strip_prefix('.').unwrap_or(unsigned);
    !digits.starts_with(|c: char| c.is_ascii_digit())
        && !matches!(unsigned, "nan" | "inf" | "true" | "false")
        && !word.is_empty()
        && !word.starts_with([':', '#'])
        && !word.contains(|c| ends_word(c) || c.is_control())
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || matches!(c, '(' | ')' | ';' | '"' | '|')
}

/// Writes `text` between two `mark`s, so that the reader gives it back.
pub fn quote(text: &str, mark: char) -> String {
    let mut quoted = String::from(mark);
    for c in text.chars() {
        match c {
            '\n' => quoted += "\\n",
            _ if c == mark || c == '\\' => quoted.extend(['\\', c]),
            _ if c.is_control() => drop(write!(quoted, "{}", c.escape_unicode())),
            _ => quoted.push(c),
        }
    }
    quoted.push(mark);
    quoted
}

impl<'s> Form<'s> {
    pub fn location(&self) -> Location {
        Location::new(self.file.clone(), self.line, self.column)
    }

    /// Locates `error` here, unless it has a place already.
    pub fn blame(&self, error: Error) -> Error {
        error.at(Some(&self.location()))
    }

    pub fn expected(&self, wanted: &str) -> Error {
        let found = match &self.kind {
            Kind::Word(word) => format!("`{}`", word.chars().take(60).collect::<String>()),
            Kind::Quoted(name) => quote(name, '|'),
            Kind::Text(_) => "a string".into(),
            Kind::List(_) => self.head().map_or("a list".into(), |head| format!("`({head} …)`")),
        };
        self.blame(error!(Syntax, "expected {wanted}, but found {found}"))
    }

    pub fn word(&self) -> Option<&'s str> {
        if let Kind::Word(word) = self.kind { Some(word) } else { None }
    }

    pub fn as_name(&self) -> Option<&str> {
        match &self.kind {
            Kind::Word(word) => is_name(word).then_some(word),
            Kind::Quoted(name) => Some(name),
            Kind::Text(_) | Kind::List(_) => None,
        }
    }

    pub fn name(&self) -> Result<&str> {
        self.as_name().ok_or_else(|| self.expected("a name"))
    }

    pub fn text(&self) -> Result<&str> {
        if let Kind::Text(text) = &self.kind { Ok(text) } else { Err(self.expected("a string")) }
    }

    pub fn as_list(&self) -> Option<&[Form<'s>]> {
        if let Kind::List(items) = &self.kind { Some(items) } else { None }
    }

    /// The items of a list; `wanted` describes it, should it be something else.
    pub fn list(&self, wanted: &str) -> Result<&[Form<'s>]> {
        self.as_list().ok_or_else(|| self.expected(wanted))
    }

    /// The two items of a list.
    pub fn pair(&self, wanted: &str) -> Result<&[Form<'s>; 2]> {
        self.list(wanted)?.try_into().map_err(|_| self.expected(wanted))
    }

    /// The word that a list begins with.
    pub fn head(&self) -> Option<&'s str> {
        self.as_list()?.first()?.word()
    }

    pub fn integer(&self) -> Result<i64> {
        let word = self.word().unwrap_or_default();
        word.parse().map_err(|_| match word.strip_prefix(['+', '-']).unwrap_or(word) {
            digits if !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit()) => {
                self.blame(error!(Limit, "this integer is past the limit of 64 bits"))
            }
            _ => self.expected("an integer"),
        })
    }

    pub fn count(&self) -> Result<usize> {
        self.integer()?.try_into().map_err(|_| self.expected("an integer of 0 or more"))
    }
}

struct Reader<'s> {
    rest: &'s str,
    file: &'s Arc<str>,
    line: u32,
    column: u32,
}

/// The top-level forms of `text`.
pub fn read<'s>(text: &'s str, file: &'s Arc<str>) -> Result<Vec<Form<'s>>> {
    let rest = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut reader = Reader { rest, file, line: 1, column: 1 };
    // Each unclosed list, with the forms that came before it.
    let (mut open, mut forms): (Vec<(Form, Vec<Form>)>, Vec<Form>) = (vec![], vec![]);
    while let Some(next) = reader.rest.chars().next() {
        let mut form = reader.here();
        if forms.try_reserve(1).is_err() {
            return Err(form.blame(error!(Limit, "out of memory: this list is too long")));
        }
        match next {
            ';' => drop(reader.take_while(|c| c != '\n' && c != '\r')),
            '(' if open.len() == MAX_DEPTH => {
                let error = error!(Limit, "lists nest past the limit of {MAX_DEPTH} levels");
                return Err(form.blame(error.with_help("name the inner values with `let`")));
            }
            '(' => {
                reader.advance();
                open.push((form, std::mem::take(&mut forms)));
            }
            ')' => {
                reader.advance();
                let stray = || form.blame(error!(Syntax, "this `)` closes nothing"));
                let (mut list, before) = open.pop().ok_or_else(stray)?;
                list.kind = Kind::List(std::mem::replace(&mut forms, before).into());
                forms.push(list);
            }
            '"' | '|' => {
                let text = reader.quoted(next).map_err(|error| form.blame(error))?;
                form.kind = if next == '"' { Kind::Text(text) } else { Kind::Quoted(text) };
                forms.push(form);
            }
            _ if next.is_whitespace() => drop(reader.advance()),
            _ if next.is_control() => {
                return Err(form.blame(error!(Syntax, "the character {next:?} is not allowed")));
            }
            _ => {
                form.kind = Kind::Word(reader.take_while(|c| !ends_word(c) && !c.is_control()));
                forms.push(form);
            }
        }
    }
    match open.pop() {
        Some((list, _)) => Err(list.blame(error!(Syntax, "this `(` is never closed"))),
        None => Ok(forms),
    }
}

impl<'s> Reader<'s> {
    fn here(&self) -> Form<'s> {
        Form { kind: Kind::Word(""), file: self.file, line: self.line, column: self.column }
    }

    fn advance(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next()?;
        self.rest = chars.as_str();
        if next == '\n' || next == '\r' && !self.rest.starts_with('\n') {
            (self.line, self.column) = (self.line.saturating_add(1), 1);
        } else {
            self.column = self.column.saturating_add(1);
        }
        Some(next)
    }

    /// `accept` must not accept the end of a line.
    fn take_while(&mut self, accept: impl Fn(char) -> bool) -> &'s str {
        let (taken, rest) =
            self.rest.split_at(self.rest.find(|c| !accept(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        self.column = self.column.saturating_add(taken.chars().count() as u32);
        taken
    }

    fn quoted(&mut self, mark: char) -> Result<Box<str>> {
        self.advance();
        let mut text = String::new();
        loop {
            match self.advance() {
                None => return Err(error!(Syntax, "this `{mark}` is never closed")),
                Some('\\') => {
                    let place = self.here();
                    let unknown = || place.blame(error!(Syntax, "this escape means nothing"));
                    text.push(self.escape().ok_or_else(unknown)?);
                }
                Some(c) if c == mark => return Ok(text.into()),
                Some(c) => text.push(c),
            }
        }
    }

    fn escape(&mut self) -> Option<char> {
        match self.advance()? {
            'n' => Some('\n'),
            't' => Some('\t'),
            'u' => {
                self.advance().filter(|&c| c == '{')?;
                let code = u32::from_str_radix(self.take_while(|c| c.is_ascii_hexdigit()), 16);
                self.advance().filter(|&c| c == '}')?;
                char::from_u32(code.ok()?)
            }
            c => matches!(c, '\\' | '"' | '|').then_some(c),
        }
    }
}
