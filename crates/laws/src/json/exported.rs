//! The certificate of a result that is exported. A model in another format cannot be read back as
//! the program that it was written from, so the certificate spells that program out, over the
//! source's constants. It is only a witness: the checker treats it as any other result.

use serde_json::{Value as Json, json};
use tensure_ir::{Builder, Program, Result, Type, ensure};

use super::{Plain, Reader, Writer, large_constants, list, malformed, only, parse};
use crate::checker::rejected;
use crate::{Certificate, Library};

pub(super) const FIELD: &str = "onnx";

/// A result as a certificate spells it.
#[derive(Clone, Debug)]
pub struct Exported {
    pub program: Program,
    /// The revision of the exporter that writes it.
    pub revision: u64,
}

impl Certificate {
    /// As [`Certificate::to_json`], for a result that is exported. The text is bound to the program
    /// that comes with it: `result`, with its nodes in the order in which they are read back.
    pub fn to_json_exported(
        &self,
        source: &Program,
        result: &Exported,
        library: &Library,
    ) -> Result<(String, Program)> {
        let constants = large_constants([source; 2]).into_iter().zip(0..).collect();
        let mut writer = Writer { constants, plain: Plain::default(), regions: vec![] };
        let (terms, constants) = writer.table(&result.program)?;
        let field = json!({ "revision": result.revision, "terms": terms, "constants": constants });
        let program = Exported::of(&field, source)?.program;
        Ok((self.text(source, &program, library, Some((FIELD, field.to_string())))?, program))
    }
}

impl Exported {
    /// The result that the certificate in `text` spells, if it spells one. Nothing is verified.
    pub fn read(text: &str, source: &Program) -> Result<Option<Self>> {
        let read = || parse(text)?.get(FIELD).map(|field| Self::of(field, source)).transpose();
        read().map_err(rejected)
    }

    pub(super) fn of(field: &Json, source: &Program) -> Result<Self> {
        only(field, &["revision", "terms", "constants"])?;
        let revision = field["revision"].as_u64().ok_or_else(|| malformed("revision"))?;
        let text = field["terms"].as_str().ok_or_else(|| malformed("terms"))?;
        let constants = large_constants([source; 2]);
        let mut reader = Reader { constants, plain: Plain::default(), regions: vec![] };
        let terms = reader.table(text, list(field, "constants")?)?;
        let fits = terms.param_types() == source.param_types();
        ensure!(fits, CertificateRejected, "the exported program takes other arguments");

        let mut builder = Builder::new();
        builder.inherit(source);
        let params = builder.params_of(source, Type::clone);
        let results = builder.inline(&terms, &params)?;
        Ok(Self { program: builder.finish(&results), revision })
    }
}
