//! Certificates as JSON text. Reading trusts nothing and refuses what it does not know.
//!
//! A table is `.tsr` text. A large constant that one of the two programs has is not copied: the
//! table takes it as a further parameter. So it does a vector of each symbolic size, since text
//! can define a size in no other way.
//!
//! The certificates of regions are listed side by side, so the text is shallow however deeply they
//! nest.

mod exported;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Map, Value as Json, json};
use tensure_ir::op::{Region, Rule, RuleKind, Source};
use tensure_ir::{
    Builder, DType, Dim, Error, Lazy, Literal, Node, Op, Program, Result, Type, ensure, error,
};

pub use self::exported::Exported;
use crate::checker::{Assumptions, rejected};
use crate::step::{Reason, Step, import};
use crate::{Certificate, Library, Policy, digest};

const VERSION: u64 = 1;
/// A constant with more elements is referred to, if it can be.
const MOST_COPIED: usize = 16;

impl Certificate {
    /// The certificate as text, bound to the two programs and to the laws that it uses.
    pub fn to_json(&self, source: &Program, result: &Program, library: &Library) -> Result<String> {
        self.text(source, result, library, None)
    }

    fn text(
        &self,
        source: &Program,
        result: &Program,
        library: &Library,
        more: Option<(&str, String)>,
    ) -> Result<String> {
        let constants = large_constants([source, result]).into_iter().zip(0..).collect();
        let mut writer = Writer { constants, plain: Plain::default(), regions: vec![] };
        let main = writer.proof(self)?;
        let lines = |items: &[Json]| {
            let items: Vec<_> = items.iter().map(|item| format!("\n    {item}")).collect();
            format!("[{}\n  ]", items.join(","))
        };
        let fields = [
            ("version", VERSION.to_string()),
            ("source", json!(digest::of_program(source)).to_string()),
            ("result", json!(digest::of_program(result)).to_string()),
            ("laws", json!(digest::of_laws(&self.laws(), library)).to_string()),
            ("tested", json!(self.tested(library)).to_string()),
            ("terms", main["terms"].to_string()),
            ("constants", main["constants"].to_string()),
            ("steps", lines(main["steps"].as_array().map_or(&[], |steps| steps))),
            ("regions", lines(&writer.regions)),
        ];
        let fields =
            fields.into_iter().chain(more).map(|(key, value)| format!("  \"{key}\": {value}"));
        Ok(format!("{{\n{}\n}}\n", fields.collect::<Vec<_>>().join(",\n")))
    }

    /// The laws and schemas that it uses and that have no proof.
    fn tested(&self, library: &Library) -> Vec<&str> {
        let (entries, mut used) = (library.entries(), self.laws());
        used.retain(|&name| !entries.iter().any(|entry| entry.name == name && entry.is_proved()));
        used
    }

    /// A law may have been proved since it was marked, but none may pass for proved.
    fn check_marks(&self, json: &Json, library: &Library) -> Result<()> {
        let (marked, used) =
            (each(json, "tested", |name| name.as_str().map(String::from))?, self.laws());
        if !marked.iter().all(|name| used.contains(&name.as_str())) {
            return Err(malformed("tested"));
        }
        let unmarked =
            self.tested(library).into_iter().find(|name| !marked.iter().any(|m| m == name));
        unmarked.map_or(Ok(()), |name| {
            Err(error!(CertificateRejected, "`{name}` is only tested, and is not marked so"))
        })
    }
}

/// Replays the certificate in `text`. Any failure is `CERTIFICATE_REJECTED`.
pub fn verify(
    text: &str,
    source: &Program,
    result: &Program,
    library: &Library,
    policy: Policy,
) -> Result<()> {
    let replay = || {
        let json = parse(text)?;
        only(
            &json,
            &[
                "version",
                "source",
                "result",
                "laws",
                "tested",
                "terms",
                "constants",
                "steps",
                "regions",
                exported::FIELD,
            ],
        )?;
        for (role, program) in [("source", source), ("result", result)] {
            let bound = json[role] == digest::of_program(program);
            ensure!(bound, CertificateRejected, "the certificate is for another {role} program");
        }

        if let Some(field) = json.get(exported::FIELD) {
            let spelled = Exported::of(field, source)?.program;
            let is_result = spelled == Plain::default().program(result)?;
            ensure!(is_result, CertificateRejected, "the exported program is not the result");
        }

        let constants = large_constants([source, result]);
        let mut reader = Reader { constants, plain: Plain::default(), regions: vec![] };
        let (source, result) = (reader.plain.program(source)?, reader.plain.program(result)?);
        for region in list(&json, "regions")? {
            only(region, &["terms", "constants", "steps"])?;
            let region = reader.proof(region)?;
            reader.regions.push(Some(region));
        }
        let (certificate, _) = reader.proof(&json)?;
        certificate.check(&source, &result, library, policy)?;
        let all_used = reader.regions.iter().all(Option::is_none);
        ensure!(all_used, CertificateRejected, "no step uses one of the certificate's regions");
        let bound = json["laws"] == digest::of_laws(&certificate.laws(), library);
        ensure!(bound, CertificateRejected, "the certificate is for other laws of these names");
        // A certificate without the field says nothing of what is proved.
        json.get("tested").map_or(Ok(()), |_| certificate.check_marks(&json, library))
    };
    replay().map_err(rejected)
}

fn parse(text: &str) -> Result<Json> {
    let json: Json = serde_json::from_str(text.strip_prefix('\u{feff}').unwrap_or(text))
        .map_err(|cause| error!(CertificateRejected, "the certificate is not JSON: {cause}"))?;
    let version = json["version"].as_u64().ok_or_else(|| malformed("version"))?;
    ensure!(
        version == VERSION,
        CertificateRejected,
        "the certificate has version {version}, not {VERSION}"
    );
    Ok(json)
}

/// The large constants of the programs and of their regions, each once, in a fixed order.
fn large_constants(programs: [&Program; 2]) -> Vec<Literal> {
    let large = distinct_nodes(&programs).into_iter().filter_map(|node| match &node.op {
        Op::Source(Source::Constant(literal)) if literal.elements().len() > MOST_COPIED => {
            Some(literal)
        }
        _ => None,
    });
    let mut constants: Vec<_> = large.collect::<FxHashSet<_>>().into_iter().cloned().collect();
    constants
        .sort_by(|a, b| (a.dtype(), a.shape(), a.bytes()).cmp(&(b.dtype(), b.shape(), b.bytes())));
    constants
}

/// The nodes of the programs, and of each distinct program in their regions.
fn distinct_nodes<'p>(programs: &[&'p Program]) -> Vec<&'p Node> {
    let (mut stack, mut visited, mut nodes) = (programs.to_vec(), FxHashSet::default(), vec![]);
    while let Some(program) = stack.pop() {
        nodes.extend(program.nodes());
        for node in program.nodes() {
            if let Op::Region(region) = &node.op {
                stack.extend(region.programs().into_iter().filter(|&body| visited.insert(body)));
            }
        }
    }
    nodes
}

/// Gives all custom derivatives one rule. Rules are compared by identity, which text loses, and
/// they have no bearing on values.
#[derive(Default)]
struct Plain {
    done: FxHashMap<Program, Program>,
}

impl Plain {
    fn program(&mut self, program: &Program) -> Result<Program> {
        static RULE: Lazy<Rule> = Lazy::new(|| Rule::omitted(RuleKind::Jvp));
        if program.nesting() == 0 {
            return Ok(program.clone());
        }
        let mut builder = Builder::new();
        builder.inherit(program);
        let params = builder.params_of(program, Type::clone);
        let results = builder.rewrite(program, &params, |builder, node, args| {
            let Op::Region(region) = &node.op else {
                return builder.apply_all(node.op.clone(), args);
            };
            let mut region = region.map_programs(|body| self.body(body))?;
            if let Region::Custom { rule, .. } = &mut region {
                *rule = RULE.clone();
            }
            builder.apply_all(Op::Region(region), args)
        })?;
        Ok(builder.finish(&results))
    }

    fn body(&mut self, body: &Program) -> Result<Program> {
        // Programs compare equal whatever their obligations, and those must not be lost.
        let alike = |a: &Program| Assumptions::of(a).cover(body) && Assumptions::of(body).cover(a);
        if let Some(plain) = self.done.get(body).filter(|plain| alike(plain)) {
            return Ok(plain.clone());
        }
        let plain = self.program(body)?;
        self.done.insert(body.clone(), plain.clone());
        Ok(plain)
    }
}

struct Writer {
    constants: FxHashMap<Literal, usize>,
    plain: Plain,
    regions: Vec<Json>,
}

impl Writer {
    fn proof(&mut self, certificate: &Certificate) -> Result<Json> {
        let (terms, constants) = match &certificate.table {
            Some(table) => self.table(table)?,
            None => (String::new(), vec![]),
        };
        let steps =
            certificate.steps.iter().map(|step| self.step(step)).collect::<Result<Vec<_>>>()?;
        Ok(json!({ "terms": terms, "constants": constants, "steps": steps }))
    }

    fn table(&mut self, table: &Program) -> Result<(String, Vec<Json>)> {
        let (table, mut builder, mut used) = (self.plain.program(table)?, Builder::new(), vec![]);
        let params = builder.params_of(&table, Type::clone);
        let terms = builder.rewrite(&table, &params, |builder, node, args| match &node.op {
            Op::Source(Source::Constant(literal)) if self.constants.contains_key(literal) => {
                used.push(json!(self.constants[literal]));
                Ok(vec![
                    builder.param(format!("constant{}", self.constants[literal]), literal.ty()),
                ])
            }
            op => builder.apply_all(op.clone(), args),
        })?;
        for symbol in table.symbols() {
            used.push(json!(*symbol));
            builder.param("size", Type::new(DType::Bool, [Dim::symbol(symbol)]));
        }
        Ok((tensure_syntax::print(&builder.finish(&terms))?, used))
    }

    fn step(&mut self, step: &Step<usize>) -> Result<Json> {
        let mut json = match &step.reason {
            Reason::Law(name) => json!({ "by": "law", "name": name }),
            Reason::Congruence => json!({ "by": "congruence" }),
            Reason::Fold => json!({ "by": "fold" }),
            Reason::Region(certificates) => {
                let mut positions = vec![];
                for certificate in certificates {
                    let proof = self.proof(certificate)?;
                    positions.push(self.regions.len());
                    self.regions.push(proof);
                }
                json!({ "by": "region", "regions": positions })
            }
            Reason::Schema { name, terms, integers, error } => {
                json!({ "by": "schema", "name": name, "terms": terms, "integers": integers, "error": error })
            }
        };
        json["equal"] = json!(step.equal);
        Ok(json)
    }
}

struct Reader {
    constants: Vec<Literal>,
    plain: Plain,
    /// The certificates read so far and not yet used, each with how deeply others nest in it.
    regions: Vec<Option<(Certificate, usize)>>,
}

impl Reader {
    fn proof(&mut self, json: &Json) -> Result<(Certificate, usize)> {
        let text = json["terms"].as_str().ok_or_else(|| malformed("terms"))?;
        let constants = list(json, "constants")?;
        let table =
            (!text.is_empty() || !constants.is_empty()).then(|| self.table(text, constants));
        let table = table.transpose().map_err(|cause| {
            error!(CertificateRejected, "the certificate's terms are damaged: {}", cause.message())
        })?;
        let (mut steps, mut nesting) = (vec![], 0);
        for (number, step) in list(json, "steps")?.iter().enumerate() {
            steps.push(self.step(step, &mut nesting).map_err(|cause| {
                error!(CertificateRejected, "step {number} fails: {}", cause.message())
            })?);
        }
        ensure!(
            nesting <= Program::MAX_NESTING,
            CertificateRejected,
            "its regions nest too deeply"
        );
        Ok((Certificate { table, steps }, nesting))
    }

    fn table(&mut self, text: &str, constants: &[Json]) -> Result<Program> {
        let open = tensure_syntax::parse(text, "terms")?;
        // Calls could make each of many short tables as large as the parser allows.
        let is_flat = distinct_nodes(&[&open]).len() <= text.len();
        ensure!(is_flat, CertificateRejected, "they expand to more ops than their text spells out");
        let open = self.plain.program(&open)?;
        let (types, mut builder) = (open.param_types(), Builder::new());
        let (own, referred) = types.split_at(types.len().saturating_sub(constants.len()));
        let mut params = builder.params(own.to_vec());
        for json in constants {
            let literal = position(json).and_then(|position| self.constants.get(position));
            params.push(match (literal, json.as_str()) {
                (Some(literal), _) => builder.constant(literal.clone())?,
                (_, Some(symbol)) => {
                    builder.full(&Type::new(DType::Bool, [Dim::symbol(symbol)]), 0.0)?
                }
                _ => return Err(malformed("constants")),
            });
        }
        let fit = params[own.len()..].iter().map(|&param| builder.ty(param)).eq(referred);
        ensure!(fit, CertificateRejected, "they do not take the constants that are listed");
        let values = import(&mut builder, &open, &params)?;
        let terms: Vec<_> = open.results().iter().map(|value| values[value.index()]).collect();
        Ok(builder.finish(&terms))
    }

    fn step(&mut self, json: &Json, nesting: &mut usize) -> Result<Step<usize>> {
        let name = || json["name"].as_str().map(String::from).ok_or_else(|| malformed("name"));
        let (reason, fields): (_, &[_]) = match json["by"].as_str() {
            Some("law") => (Reason::Law(name()?), &["by", "equal", "name"]),
            Some("congruence") => (Reason::Congruence, &["by", "equal"]),
            Some("fold") => (Reason::Fold, &["by", "equal"]),
            Some("region") => {
                let inner =
                    each(json, "regions", |json| self.regions.get_mut(position(json)?)?.take())?;
                *nesting = inner.iter().map(|inner| inner.1 + 1).fold(*nesting, usize::max);
                let certificates = inner.into_iter().map(|inner| inner.0).collect();
                (Reason::Region(certificates), &["by", "equal", "regions"])
            }
            Some("schema") => {
                let (terms, integers) =
                    (each(json, "terms", position)?, each(json, "integers", Json::as_i64)?);
                let error = json["error"].as_f64();
                if error.is_none() && !json["error"].is_null() {
                    return Err(malformed("error"));
                }
                let reason = Reason::Schema { name: name()?, terms, integers, error };
                (reason, &["by", "equal", "name", "terms", "integers", "error"])
            }
            _ => return Err(malformed("by")),
        };
        only(json, fields)?;
        let equal = each(json, "equal", |pair| match &pair.as_array()?[..] {
            [left, right] => position(left).zip(position(right)),
            _ => None,
        })?;
        Ok(Step { reason, equal, location: None })
    }
}

fn malformed(field: &str) -> Error {
    error!(CertificateRejected, "the field `{field}` is missing or damaged")
}

fn position(json: &Json) -> Option<usize> {
    json.as_u64()?.try_into().ok()
}

fn list<'j>(json: &'j Json, field: &str) -> Result<&'j Vec<Json>> {
    json[field].as_array().ok_or_else(|| malformed(field))
}

fn each<T>(json: &Json, field: &str, read: impl FnMut(&Json) -> Option<T>) -> Result<Vec<T>> {
    list(json, field)?.iter().map(read).collect::<Option<_>>().ok_or_else(|| malformed(field))
}

fn only(json: &Json, fields: &[&str]) -> Result<()> {
    let mut keys = json.as_object().into_iter().flat_map(Map::keys);
    match keys.find(|key| !fields.contains(&key.as_str())) {
        Some(key) => Err(error!(CertificateRejected, "the field {key:.40?} is unknown")),
        None => Ok(()),
    }
}
