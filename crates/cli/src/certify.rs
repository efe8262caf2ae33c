//! `opt` and `verify`: a cheaper program with its certificate, and the replay of one.

use std::io::{BufWriter, Write};

use tensure_driver::{Certified, Checked, Loaded, ProgramFile};
use tensure_ir::Result;

use crate::arguments::{Opt, Verify};
use crate::explain;
use crate::files::{self, Draft};
use crate::show::print;

pub(crate) fn opt(file: &ProgramFile, source: &Loaded, opt: &Opt) -> Result<()> {
    let (output, proof) = (opt.output.as_deref(), opt.certificate.as_deref());
    let options = opt.choices.options()?;
    let is_onnx = output.is_some_and(|path| file.is_onnx_for(path));
    let checked = if is_onnx { &source.checked.for_onnx() } else { &source.checked };
    let Certified { program, certificate, report } = checked.optimize(&opt.sizes, &options)?;
    let text = || tensure_syntax::print(program.program());
    let of_text = |path, text: &str| Draft::new(path, |file| file.write_all(text.as_bytes()));
    let of_program = |path| match file.is_text_for(path) {
        _ if is_onnx => {
            let model = program.to_onnx()?;
            Draft::new(path, |file| file.write_all(&model))
        }
        true => of_text(path, &text()?),
        false => {
            let image = program.image(&source.calling)?;
            Draft::new(path, |file| image.write(&mut BufWriter::new(file)))
        }
    };
    // Neither file is replaced until both are written.
    let drafts = [proof.map(|path| of_text(path, &certificate)), output.map(of_program)];
    let drafts = drafts.into_iter().flatten().collect::<Result<Vec<_>>>()?;
    drafts.into_iter().try_for_each(Draft::commit)?;
    if output.is_some() {
        return print(|out| explain::summary(out, &report, &options));
    }
    let text = text()?;
    print(|out| out.write_all(text.as_bytes()))
}

pub(crate) fn verify(source: &Checked, verify: &Verify) -> Result<()> {
    let file = ProgramFile::open(&verify.optimized)?.with_laws(&verify.rules.laws)?;
    let (certificate, options) = (files::read_text(&verify.certificate)?, verify.rules.options()?);
    let as_model = |model| tensure_driver::verify_onnx(&certificate, source, model, &options);
    if !file.model_bytes()?.map_or(Ok(false), as_model)? {
        tensure_driver::verify(&certificate, source, &file.load(false)?.checked, &options)?;
    }
    print(|out| writeln!(out, "verified: {} equals {}", file.name(), verify.program.display()))
}
