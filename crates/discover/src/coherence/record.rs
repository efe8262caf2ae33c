//! Writes measured kinds and derivations into a law file. Nothing else in the text changes, its
//! comments and layout included.

use std::ops::Range;

use tensure_ir::{Result, error};
use tensure_laws::Law;
use tensure_syntax::reader;

use super::Standing;

/// `text` with the `:by` and `:redundant` of each law as in `standings`.
pub fn record(text: &str, file: &str, standings: &[Standing]) -> Result<String> {
    let name = file.into();
    let forms = reader::read(text, &name)?;
    if forms.first().and_then(reader::Form::head) != Some("version") {
        let error =
            error!(InvalidArgument, "{file} is no law file, so nothing can be recorded in it");
        return Err(error.with_help("write one with `tensure laws export`"));
    }
    let mut recorded = text.to_owned();
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    // From the end, so that an edit moves nothing that is yet to come.
    for (form, span) in forms.iter().zip(spans(text, start..text.len())).rev() {
        let items = form.as_list().unwrap_or_default();
        let spans = spans(text, span.start + 1..span.end - 1);
        let (first_option, options) = match form.head() {
            Some("law") => (7, measured(&items[1], standings).map(Law::kind_options)),
            Some("structure") => (3, None),
            _ => continue,
        };
        let stale = (first_option..items.len()).flat_map(|at| match items[at].word() {
            Some(":by") => at..at + 2,
            Some(":redundant") => at..at + 1,
            _ => 0..0,
        });
        let stale: Vec<_> = stale.map(|at| spans[at].clone()).collect();
        let old: String = stale.iter().map(|span| format!(" {}", &text[span.clone()])).collect();
        if options.as_deref().unwrap_or_default() == old {
            continue;
        }
        // The new options take the place of the first old one, or else come last.
        let mut new = options.unwrap_or_default();
        if stale.is_empty() {
            recorded.insert_str(spans[spans.len() - 1].end, &new);
        }
        for (at, span) in stale.iter().enumerate().rev() {
            if at == 0 && !new.is_empty() {
                recorded.replace_range(span.clone(), &new.split_off(1));
            } else {
                recorded.replace_range(with_blanks_before(text, span), "");
            }
        }
    }
    Ok(recorded)
}

fn measured<'a>(name: &reader::Form, standings: &'a [Standing]) -> Option<&'a Law> {
    let mut laws = standings.iter().map(|standing| &standing.law);
    laws.find(|law| Some(law.name.as_str()) == name.as_name())
}

/// A line break is kept if a comment may end there.
fn with_blanks_before(text: &str, span: &Range<usize>) -> Range<usize> {
    let before = text[..span.start].trim_end();
    let line = before.rsplit(['\n', '\r']).next().unwrap_or_default();
    let ends_comment = line.contains(';') && text[before.len()..span.start].contains(['\n', '\r']);
    (if ends_comment { span.start } else { before.len() })..span.end
}

/// Where each form within `range` lies. The reader has accepted the text.
fn spans(text: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let mut chars = text[range.clone()].char_indices().peekable();
    let (mut spans, mut depth, mut start) = (vec![], 0, 0);
    while let Some((at, next)) = chars.next() {
        if depth == 0 {
            start = at;
        }
        let mut skip =
            |accept: &dyn Fn(char) -> bool| while chars.next_if(|c| accept(c.1)).is_some() {};
        match next {
            ';' => {
                skip(&|c| c != '\n' && c != '\r');
                continue;
            }
            '(' => depth += 1,
            ')' => depth -= 1,
            '"' | '|' => {
                while let Some((_, c)) = chars.next().filter(|c| c.1 != next) {
                    chars.next_if(|_| c == '\\');
                }
            }
            _ if next.is_whitespace() => continue,
            _ => skip(&|c| !c.is_whitespace() && !"();\"|".contains(c)),
        }
        if depth == 0 {
            let end = chars.peek().map_or(range.len(), |next| next.0);
            spans.push(range.start + start..range.start + end);
        }
    }
    spans
}
