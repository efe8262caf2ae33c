//! Numbers as people write them in tables: with either decimal mark, and grouped digits.

use std::borrow::Cow;

use crate::arguments::Decimal;

/// `cell` in the plain spelling that programs read, if it is a number under `decimal`.
pub(super) fn spell(cell: &str, decimal: Decimal) -> Option<Cow<'_, str>> {
    let (mark, group) = match decimal {
        Decimal::Point => ('.', ','),
        Decimal::Comma => (',', '.'),
    };
    if !cell.contains(group) && cell.parse::<f64>().is_ok() {
        return Some(cell.into());
    }
    if let Some(flag) = ["true", "false"].into_iter().find(|flag| flag.eq_ignore_ascii_case(cell)) {
        return Some(flag.into());
    }
    let cell = cell.replace('\u{2212}', "-");
    let (sign, unsigned) = cell.split_at(usize::from(cell.starts_with(['+', '-'])));
    let (units, tail) =
        unsigned.split_at(unsigned.find([mark, 'e', 'E']).unwrap_or(unsigned.len()));
    let is_gap = |c| c == group || matches!(c, ' ' | '\u{a0}' | '\u{202f}' | '\'' | '\u{2019}');
    let groups: Vec<_> = units.split(is_gap).collect();
    let leads_well = (1..=3).contains(&groups[0].len()) && !groups[0].starts_with('0');
    let is_grouped =
        groups.len() == 1 || leads_well && groups[1..].iter().all(|group| group.len() == 3);
    let plain = format!("{sign}{}{}", groups.concat(), tail.replacen(mark, ".", 1));
    (is_grouped && !tail.contains(group) && plain.parse::<f64>().is_ok()).then(|| plain.into())
}

pub(super) fn is_number(cell: &str) -> bool {
    spell(cell, Decimal::Point).is_some() || spell(cell, Decimal::Comma).is_some()
}

/// Whether `text` begins with what a spreadsheet shows for a formula that failed.
pub(super) fn is_formula_error(text: &str) -> bool {
    let errors = ["#N/A", "#DIV/0", "#VALUE", "#REF", "#NUM", "#NAME", "#NULL"];
    errors.iter().any(|error| text.starts_with(error))
}

/// Whether `cell` is data, even if damaged or missing, and so cannot be the name of a column.
pub(super) fn is_datum(cell: &str) -> bool {
    let start =
        cell.trim_start_matches(['+', '-', '\u{2212}', '.', '(', '<', '>', '$', '€', '£', ' ']);
    let missing = ["na", "n/a", "null", "none", "-", "?"];
    is_number(cell)
        || is_formula_error(cell)
        || start.starts_with(char::is_numeric)
        || missing.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// What a cell shows of its table's decimal mark.
pub(super) enum Evidence {
    /// It reads the same either way, or not at all.
    Nothing,
    Only(Decimal),
    /// It has two values, as `1,234` does.
    Either,
}

pub(super) fn evidence(cell: &str) -> Evidence {
    if !cell.contains(['.', ',']) {
        return Evidence::Nothing;
    }
    match (spell(cell, Decimal::Point), spell(cell, Decimal::Comma)) {
        (Some(_), Some(_)) => Evidence::Either,
        (Some(_), None) => Evidence::Only(Decimal::Point),
        (None, Some(_)) => Evidence::Only(Decimal::Comma),
        (None, None) => Evidence::Nothing,
    }
}
