//! `opt` and `verify`: a cheaper program with its certificate, and the replay of one.

use std::io::Write;
use std::path::Path;

use tensure_driver::{Certified, Checked};
use tensure_ir::{Result, error};

use crate::arguments::{Opt, Verify};
use crate::commands::print;
use crate::explain;
use crate::files::{self, Draft};
use crate::report::Source;

pub(crate) fn opt(source: &Checked, opt: &Opt) -> Result<()> {
    let (output, proof) = (opt.output.as_deref(), opt.certificate.as_deref());
    if let Some(proof) = proof {
        ensure_apart(&[&opt.program, proof].into_iter().chain(output).collect::<Vec<_>>())?;
    }
    let options = opt.choices.options()?;
    let Certified { program, certificate, report } = source.optimize(&opt.sizes, &options)?;
    let text = tensure_syntax::print(program.program())?;
    // Neither file is replaced until both are written.
    let drafts = [(proof, &certificate), (output, &text)]
        .into_iter()
        .filter_map(|(path, text)| Some(Draft::new(path?, |file| file.write_all(text.as_bytes()))));
    drafts.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(Draft::commit)?;
    print(|out| match output {
        Some(_) => explain::summary(out, &report, &options),
        None => out.write_all(text.as_bytes()),
    })
}

/// Refuses to write one of the files over another.
fn ensure_apart(paths: &[&Path]) -> Result<()> {
    for (position, path) in paths.iter().enumerate() {
        if paths[..position].iter().any(|earlier| files::coincide(earlier, path)) {
            return Err(error!(
                BadFile,
                "cannot write {}: the command names it twice",
                path.display()
            )
            .with_help("give the program and each output a file of its own"));
        }
    }
    Ok(())
}

pub(crate) fn verify(source: &Checked, verify: &Verify) -> Result<()> {
    let Source { name, text } = Source::read(&verify.optimized)?;
    let optimized = Checked::new(&tensure_syntax::parse(&text, &name)?, false)?;
    let certificate = files::read_text(&verify.certificate)?;
    tensure_driver::verify(&certificate, source, &optimized, &verify.rules.options()?)?;
    print(|out| writeln!(out, "verified: {name} equals {}", verify.program.display()))
}
