//! The library as JSON rows, for other rewrite engines, and those rows as a law file again.
//!
//! Each row carries its whole record, and only records are read back. A row whose other fields
//! were edited is refused, so that no edit is silently lost.

use serde_json::{Value as Json, json};
use tensure_ir::{Result, error};
use tensure_syntax::reader;

use crate::law::{Family, SiteForm, write};
use crate::{Atom, Entry, Law, Library};

const VERSION: u64 = 1;

impl Entry<'_> {
    /// The row of `tensure laws list --json`.
    pub fn row(&self) -> Json {
        json!({
            "name": self.name,
            "structure": self.structure,
            "kind": self.kind.name(),
            "arithmetic": self.arithmetic.name(),
            "derivation": self.derivation,
            "evidence": self.evidence(),
            "summary": self.summary,
            "statement": (!self.statement.is_empty()).then_some(self.statement),
        })
    }
}

impl Library {
    /// A row for each atom, law and schema, in that order.
    pub fn rows(&self) -> Result<Vec<Json>> {
        let mut rows: Vec<_> = self.atoms().iter().map(|atom| atom_row(atom)).collect();
        for entry in self.entries() {
            let own = match self.law(entry.name) {
                Some(law) => law_fields(law)?,
                None => json!({ "form": "schema", "record": null }),
            };
            let mut row = entry.row();
            own.as_object().into_iter().flatten().for_each(|(key, value)| row[key] = value.clone());
            rows.push(row);
        }
        rows.iter_mut().for_each(|row| row["version"] = VERSION.into());
        Ok(rows)
    }
}

fn atom_row(atom: &Atom) -> Json {
    json!({
        "form": "atom",
        "name": atom.name,
        "kind": atom.kind.name(),
        "summary": atom.summary,
        "record": atom.record,
    })
}

/// The sides are patterns as egg writes them, with a `?` before each variable.
fn law_fields(law: &Law) -> Result<Json> {
    let file = law.location.file.clone();
    let forms = reader::read(&law.statement, &file)?;
    let [left, _, right, options @ ..] = &forms[..] else {
        return Err(error!(Internal, "`{}` has no sides", law.name));
    };
    let guards = options.chunks_exact(2).filter(|option| option[0].word() == Some(":when"));
    let mut ops = json!({});
    for site in law.sites.iter().filter(|site| Family::named(&site.name).is_none()) {
        if let SiteForm::Op { families, .. } = &site.form {
            ops[format!("?{}", site.name)] = families.iter().map(|family| family.name()).collect();
        }
    }
    Ok(json!({
        "form": "law",
        "left": pattern(law, left),
        "right": pattern(law, right),
        "ops": ops,
        "guards": guards.map(|option| pattern(law, &option[1])).collect::<Vec<_>>(),
        "error": law.error,
        "record": format!("{} {}", law.structure_record(), law.record(" ")),
    }))
}

fn pattern(law: &Law, form: &reader::Form) -> String {
    let Some(items) = form.as_list() else {
        let is_bound = |name| law.sites.iter().any(|site| site.name == name);
        let is_variable = form.as_name().is_some_and(|n| is_bound(n) && Family::named(n).is_none());
        return format!("{}{}", if is_variable { "?" } else { "" }, write(form));
    };
    format!("({})", items.iter().map(|item| pattern(law, item)).collect::<Vec<_>>().join(" "))
}

/// The rows in a file that a user gave for a law file.
pub(crate) struct Rows<'a> {
    file: &'a str,
    rows: Vec<Json>,
}

impl<'a> Rows<'a> {
    /// `None` if `text` is no JSON list.
    pub fn read(text: &str, file: &'a str) -> Result<Option<Self>> {
        let text = text.trim_start_matches('\u{feff}');
        if !text.trim_start().starts_with('[') {
            return Ok(None);
        }
        let rows = serde_json::from_str(text)
            .map_err(|cause| error!(BadFile, "{file} is not a JSON list of rows: {cause}"))?;
        Ok(Some(Self { file, rows }))
    }

    /// The law file of the records. Each is on the line that the export gave its row.
    pub fn text(&self) -> Result<String> {
        let (mut text, file) = (String::from("(version 1)\n"), self.file);
        for (at, row) in self.rows.iter().enumerate() {
            if let Some(version) = row["version"].as_u64().filter(|&version| version != VERSION) {
                let error =
                    error!(Unsupported, "row {at} of {file} has version {version}, not {VERSION}");
                return Err(error.with_help("it needs another release of Tensure"));
            }
            match row["record"].as_str() {
                Some(record) if row["version"] == VERSION => text += record,
                None if row["form"] == "schema" => {}
                _ => {
                    let error =
                        error!(BadFile, "row {at} of {file} lacks its `record` or `version`");
                    return Err(error.with_help("write rows with `tensure laws export --json`"));
                }
            }
            text.push('\n');
        }
        Ok(text)
    }

    /// Checks each row against `stated`, which was read from the records alone.
    pub fn agree_with(&self, stated: &Library) -> Result<()> {
        let (own, file) = (stated.rows()?, self.file);
        for (at, row) in self.rows.iter().enumerate().filter(|row| row.1["record"].is_string()) {
            let twin = own.iter().find(|own| ["name", "form"].iter().all(|&k| own[k] == row[k]));
            let differs = |&key: &&str| {
                twin.is_none_or(|twin| row.get(key).is_some_and(|value| *value != twin[key]))
            };
            let checked = ["name", "arithmetic", "statement", "left", "right", "ops", "guards"];
            if let Some(key) = checked.into_iter().chain(["kind", "derivation"]).find(differs) {
                let error = error!(BadFile, "in row {at} of {file}, `{key}` differs from `record`");
                return Err(error.with_help("edit the record, and remove the other field"));
            }
        }
        Ok(())
    }
}
