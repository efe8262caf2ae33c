//! Programs as ONNX models, and certificates that hold for the model itself.
//!
//! Such a certificate spells its result. The checker proves that equal to the source, exports it
//! again, and compares the outcome with the model that it is given. Nothing in that model is
//! trusted or taken for a description of it.

use tensure_ir::{Error, Program, Result, Type, ensure, error};
use tensure_laws::{Certificate, Exported};
use tensure_onnx::export::{REVISION, difference, export, output_name};

use crate::scope::located;
use crate::{Checked, Model, Options};

impl Checked {
    /// The bytes of an ONNX model that computes the same, at all sizes.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        export(self.program(), self.outputs().unwrap_or_default()).map_err(located)
    }

    /// The program for arguments of these concrete types, with its outputs' names.
    pub fn at(&self, types: &[Type]) -> Result<Self> {
        Ok(self.with_equal(self.specialize(types)?))
    }

    /// The program as one that is bound for an ONNX file, so that [`Checked::optimize`] certifies
    /// the file. An imported one already is.
    pub fn for_onnx(&self) -> Self {
        let numbered = || (0..self.program().results().len()).map(output_name).collect();
        self.clone().with_outputs(self.outputs().map_or_else(numbered, <[_]>::to_vec))
    }
}

/// The text of `certificate`, spelling `result`, and the program that it is bound to.
pub(crate) fn certify(
    certificate: &Certificate,
    source: &Program,
    result: Program,
    options: &Options,
) -> Result<(String, Program)> {
    let (library, result) =
        (options.laws.library(), Exported { program: result, revision: REVISION });
    let (text, program) = certificate.to_json_exported(source, &result, library)?;
    // What was read back is not yet a program that the checker has seen.
    tensure_laws::verify(&text, source, &program, library, options.policy())?;
    Ok((text, program))
}

/// The result that `certificate` spells, once it is proved equal to `source`.
pub(crate) fn proved(
    certificate: &str,
    source: &Checked,
    options: &Options,
) -> Result<Option<Checked>> {
    let plain = source.program().forget_weights()?;
    let Some(Exported { program, revision }) = Exported::read(certificate, &plain)? else {
        return Ok(None);
    };
    ensure!(
        revision == REVISION,
        CertificateRejected,
        "the certificate is for revision {revision} of the ONNX export, which this release lacks"
    );
    tensure_laws::verify(certificate, &plain, &program, options.laws.library(), options.policy())?;
    Ok(Some(source.with_equal(program).for_onnx()))
}

fn another_model(how: &str) -> Error {
    error!(CertificateRejected, "the certificate is for another result: {how}")
        .with_help("verify the model as it was written, before any other tool changed it")
}

/// Whether `found` is `result`, or what the export of `result` is imported as.
pub(crate) fn identify(result: &Checked, found: &Checked, options: &Options) -> Result<()> {
    let plain = found.program().forget_weights()?;
    let is = |other: &Checked| {
        let names = |each: &Checked| {
            each.program().params().iter().map(|param| param.name.clone()).collect::<Vec<_>>()
        };
        let has_names = found.outputs().is_none()
            || (names(found), found.outputs()) == (names(other), other.outputs());
        // A certificate without steps holds only of programs that differ in the order of their nodes.
        let same = |program| {
            Certificate::default().check(&program, &plain, options.laws.library(), options.policy())
        };
        has_names && other.program().forget_weights().and_then(same).is_ok()
    };
    if is(result) || found.outputs().is_some() && is(Model::decode(&result.to_onnx()?)?.program()?)
    {
        return Ok(());
    }
    Err(another_model("the program differs"))
}

/// Replays a certificate that the ONNX `model` equals `source`. Gives `false`, having checked
/// nothing, if the certificate was not made for a model.
pub fn verify_onnx(
    certificate: &str,
    source: &Checked,
    model: Vec<u8>,
    options: &Options,
) -> Result<bool> {
    let Some(result) = proved(certificate, source, options)? else { return Ok(false) };
    difference(result.to_onnx()?, model).map_or(Ok(true), |how| Err(another_model(&how)))
}
